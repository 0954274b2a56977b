"""Signs of what one row near the top of a block is: names, units, descriptions or data."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from xlnn.table.base import Mask
from xlnn.table.cells.labels import label_key
from xlnn.table.cells.numbers import UNIT
from xlnn.table.cells.scan import DATE, DATE_TEXT, MISSING, among, plain_text
from xlnn.table.locate.block import CellBlock
from xlnn.table.locate.header_names import header_text

_GLANCE = 30  # rows that show whether a row of values is like the data
_ROWS_A_LABEL = 4  # on average, in a column of a few labels
_SENTENCE_WORDS = 4
_YEARS = (1700, 2100)


def recurs(top: CellBlock, row: int) -> bool:
    """Whether a row's words turn up again beneath it, as labels do and names do not."""
    columns = np.flatnonzero(top.words[row] & ~top.value_columns)
    if not len(columns):
        return False
    same = np.array([top.scans[c].cells[row + 1 :] == top.scans[c].cells[row] for c in columns])
    if len(columns) > 1:
        same = same[:, ~same.all(axis=0)]  # a repeated header proves nothing
    return bool(same.any(axis=1).mean() > 0.5)


def unseen_words(top: CellBlock, row: int) -> Mask:
    """Which of a row's words stand over a few labels that all repeat, and are none of them."""
    found = np.zeros(len(top.columns), bool)
    for column in np.flatnonzero(top.words[row] & ~top.value_columns).tolist():
        cell, *below = top.scans[column].cells[row:][top.filled[row:, column]].tolist()
        uses = Counter(map(label_key, below[1:]))  # the next may be part of the header too
        repeat = uses.total() >= _ROWS_A_LABEL * len(uses) > 0 and min(uses.values()) > 1
        found[column] = repeat and label_key(cell) not in uses
    return found


def values_are_names(top: CellBlock, row: int) -> bool:
    """Whether a row's values are years, dates or even steps that head the columns."""
    columns = np.flatnonzero(top.values[row])
    below = top.take(slice(row + 1, row + _GLANCE), columns)
    if not len(below.rows):
        return False
    if among(top.kinds[row, columns], DATE, DATE_TEXT).all():  # Jan-24, Feb-24 over amounts
        return len(columns) > 1 and not among(below.kinds, DATE, DATE_TEXT).any()
    numbers = top.numbers(row)[columns]
    later = np.array([scan.numbers for scan in below.scans])  # [columns, rows]
    steps, steps_below = np.diff(numbers), np.diff(later[:, 0])
    beside_names = bool(top.words[row, top.value_columns].any())  # 'Price', 10, 20, 50
    if are_years(numbers).all():
        return _years_are_names(steps, later, beside_names)
    if beside_names and len(steps) > 1 and (steps > 0).all():
        return not (steps_below > 0).all()
    # 0, 1, 2 as pandas numbers columns, or 400, 410, 420, 430 nm.
    enough_steps = len(steps) >= (2 if numbers[0] == 0 else 3)
    if not (enough_steps and steps[0] > 0 and np.allclose(steps, steps[0])):
        return False
    return not np.isclose(steps_below, steps_below[0]).all() and not recurs(top, row)


def _years_are_names(
    steps: NDArray[np.float64], later: NDArray[np.float64], beside_names: bool
) -> bool:
    """Judge a row of years by the steps between them, and by the numbers beneath."""
    # 2021, 2022, 2023, over rows that do not count up in the same way.
    consecutive = len(steps) > 1 and (steps == 1).all()
    if consecutive and (np.diff(later, axis=0) != 1).mean() > 0.9:
        return True
    close = len(steps) > 0 and (np.abs(steps) <= 10).all() and steps.all()  # 2024, 2019
    rising = len(steps) > 2 and (steps > 0).all()  # 1900, 1950, 1975, 2000
    return bool(are_years(later).mean() <= 0.5 and (close or rising or beside_names))


def are_years(numbers: NDArray[np.float64]) -> Mask:
    """Which numbers could be years."""
    first, last = _YEARS
    return np.asarray((numbers >= first) & (numbers <= last) & (numbers == np.rint(numbers)))


def holds_units(top: CellBlock, row: int) -> bool:
    """Whether a row is like 'kg', '(per day)', '-'."""
    if top.values[row].any() or not top.filled[row, top.value_columns].any():
        return False
    texts = [plain_text(header_text(cell)) for cell in top.cells(row)]
    dashes = top.kinds[row] == MISSING
    units = np.array([bool(UNIT.fullmatch(t) or re.fullmatch(r"[(\[].*[)\]]", t)) for t in texts])
    has_a_label = (top.words[row] & ~top.value_columns & ~units).any()  # 'North', '-', '-'
    if has_a_label or recurs(top, row):
        return False
    return bool((units | dashes).sum() >= top.counts[row] / 2)


def numbers_columns(top: CellBlock, row: int) -> bool:
    """Whether a row runs 1, 2, 3 across a form, over columns of text too."""
    if row + 2 >= len(top.rows) or len(top.columns) < 3 or top.value_columns.all():
        return False
    counts = np.abs(top.numbers(row))  # (2) reads as -2
    return np.array_equal(counts, np.arange(len(counts)) + 1)


def describes_columns(top: CellBlock, row: int) -> bool:
    """Whether a row holds questions, descriptions or a program's tags, as opposed to names."""
    texts = [header_text(cell) for cell in top.cells(row) if cell is not None]
    tags = sum(text.startswith(("{", "#")) for text in texts)
    sentences = sum("?" in text or len(text.split()) >= _SENTENCE_WORDS for text in texts)
    return tags > len(texts) / 2 or sentences >= max(1, min(2, len(texts) / 2))
