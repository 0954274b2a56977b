"""Find the rows that head a block of cells."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from xlnn.common.names import name_key
from xlnn.sheet import Area
from xlnn.table.base import Indexes, Mask
from xlnn.table.cells.labels import label_key
from xlnn.table.cells.remarks import STATISTIC, is_note
from xlnn.table.cells.scan import BLANK
from xlnn.table.locate.block import CellBlock
from xlnn.table.locate.header_names import FILLERS, header_text
from xlnn.table.locate.row_signs import (
    describes_columns,
    holds_units,
    numbers_columns,
    recurs,
    unseen_words,
    values_are_names,
)

_SAMPLE = 400  # rows that are enough to show what the columns hold
_MOST_HEADER_ROWS = 3
_FULL = 0.7  # a row with over this share of the usual number of cells is no title
_NEARBY = 10  # rows beneath the likely header in which the expected names are looked for
_LONGEST_GROUP_NAME = 40
_MOST_STATISTICS = 20  # rows of them above a header
_FEWEST_ANSWERS = 3


@dataclass(frozen=True)
class Heading:
    """Which rows of a block are its header, and where its data starts."""

    rows: tuple[int, ...]  # of the block; none if the table has no header
    first_data: int
    units: int | None = None  # a row of units or column numbers beneath the names

    def moved_up(self, by: int) -> "Heading":
        """Return the same heading in a block that has lost its first rows."""
        units = None if self.units is None else self.units - by
        return Heading(tuple(row - by for row in self.rows), self.first_data - by, units)


def find_heading(
    block: CellBlock, merged: Sequence[Area], *, required: bool = False, known: Collection[str] = ()
) -> Heading:
    """`required` takes the first full row whatever it holds. `known` are keys of likely names."""
    top = block.take(slice(_SAMPLE))
    usual = float(np.median(top.counts[len(top.rows) // 3 :]))
    full = (top.counts > _FULL * usual) & (top.counts >= min(2, top.counts.max()))
    if not top.value_columns.any():  # a header may lack the name of a first column of row names
        full |= ~top.filled[:, 0] & (top.counts >= max(2, usual - 1))
    first_full = int(full.argmax())
    main = 0 if required and full[0] else _main_row(top, first_full, full)
    if known and not required:
        main = _named_row(top, main, first_full, known)
    if main is None and not required:
        start = first_full
        while start and top.values[start - 1, top.value_columns].any():
            start -= 1
        return Heading((), start)
    rows = [first_full if main is None else main]
    # 1, 2, 3 in the first row, and the names beneath them.
    numbers_come_first = numbers_columns(top, rows[0]) and top.words[rows[0] + 1].all()
    if numbers_come_first and not required:
        return Heading((rows[0] + 1,), rows[0] + 2)
    while len(rows) < _MOST_HEADER_ROWS and _groups_columns(top, rows[0] - 1, merged):
        rows.insert(0, rows[0] - 1)
    while rows[-1] + 2 < len(top.rows):
        below = rows[-1] + 1
        if holds_units(top, below) or numbers_columns(top, below):
            return Heading(tuple(rows), below + 1, below)
        if len(rows) == _MOST_HEADER_ROWS or not _continues_header(top, below):
            break
        rows.append(below)
    return Heading(tuple(rows), rows[-1] + 1)


def wide_titles(block: CellBlock, known: Collection[str] = ()) -> int:
    """Count the rows above the header, if one is a title with cells enough to pass for it.

    Such a title reaches past the table's edge, was cut at its commas, or has a blank row beneath.
    """
    top = block.take(slice(_SAMPLE))
    last_filled = len(block.rows) - 1 - block.filled[::-1].argmax(axis=0)  # of each column
    for row in range(1, min(_NEARBY, len(top.rows) - 2)):
        inside = last_filled >= row
        if any({*top.cells(row)} - {None} <= {*top.cells(at)} for at in range(row)):
            break  # a copy of the header, which may lack the target
        overhangs = top.filled[:row, ~inside].sum(axis=1)
        is_cut = [_is_cut_sentence(top, at) and not _is_cut_sentence(top, row) for at in range(row)]
        is_title = (overhangs > 0) | is_cut | (row == 1 and top.gaps[row] > 0)
        if (top.counts[:row][~is_title] > _FULL * inside.sum()).any():
            continue  # a row above fits the table, and may head it
        if not is_title.any() or any(
            _matches(top, at, known) > _matches(top, row, known) for at in range(row)
        ):
            continue
        # One name over an empty column may be the header's, and one word among figures a typo.
        fewest_signs = 1 if any(is_cut) or overhangs.max() > 1 else 2
        table = top.take(slice(row, None), np.flatnonzero(inside))
        if _signs_of_names(table) >= fewest_signs:
            return row
    return 0


def _is_cut_sentence(top: CellBlock, row: int) -> bool:
    """Whether each cell but the first starts with the space that followed a comma."""
    cells = (scan.cells[row] for scan in top.scans[1:] if scan.kinds[row] != BLANK)
    return top.counts[row] > 1 and all(str(cell).startswith(" ") for cell in cells)


def _signs_of_names(table: CellBlock) -> int:
    """Count the first row's words that are unlike their columns, if it could be a whole header."""
    names = {label_key(cell) for cell in table.cells(0) if cell is not None}
    if not table.filled[0, 1:].all() or len(names) < table.counts[0] or holds_units(table, 0):
        return 0
    if table.values[0].any():
        return int(table.values[0].sum()) if values_are_names(table, 0) else 0
    if recurs(table, 0) or describes_columns(table, 0):
        return 0
    return int((table.words[0] & table.value_columns | unseen_words(table, 0)).sum())


def _main_row(top: CellBlock, first_full: int, full: Mask) -> int | None:
    """Return the row above the data with the most words over columns of values."""
    measured = top.take(slice(first_full, None)).value_columns
    words, values = top.words[:, measured].sum(axis=1), top.values[:, measured].sum(axis=1)
    data = full & (values > words)
    if not data.any():
        return None if _is_like_the_rest(top, first_full) else first_full
    first = int(data.argmax())
    if (beneath := _beneath_statistics(top, first, words, measured)) is not None:
        return beneath
    wide = top.counts >= min(2, top.counts.max())
    # A lone word above a column of values heads it, where one in the first column is a title.
    wide |= ~top.filled[:, 0] & (len(top.columns) == 2)
    scores = np.where(wide & (words > 0), top.counts + words, 0)[:first]
    best = np.flatnonzero((scores > 0) & (scores == scores.max(initial=0))).tolist()
    while len(best) > 1 and _is_preamble(top, best[0], best[1]):
        best.pop(0)
    # 'Sales', 'in euros' above 'Town', 2022, 2023, 2024.
    only_titles_above = not best or top.counts[best[0]] < top.counts[first] - 1
    if only_titles_above and values_are_names(top, first):
        return first
    if best:
        return int(best[0])
    # 'Shop', 'Size', 10, 25: mostly numbers, but with a word that no column of values would hold.
    has_names = words[first] and not measured.all() and not _is_like_the_rest(top, first)
    return first if has_names else None


def _beneath_statistics(top: CellBlock, first: int, words: Indexes, measured: Mask) -> int | None:
    """Return the header, if the first rows of figures only sum up the table beneath it.

    `words` counts, in each row, the words that stand over the `measured` columns.
    """
    end = min(first + _MOST_STATISTICS, len(top.rows) // 2) + 1
    for row in range(first + 1, end):
        if words[row] <= measured.sum() / 2:
            continue
        if len({label_key(cell) for cell in top.cells(row) if cell is not None}) < top.counts[row]:
            continue  # 'closed', 'closed', 'closed'
        figures = first + np.flatnonzero(top.values[first:row].any(axis=1))
        labels = [
            [str(cell) for cell in top.cells(at) if isinstance(cell, str)]
            for at in figures.tolist()
        ]
        are_named = np.mean([any(map(STATISTIC.search, texts)) for texts in labels]) >= 0.5
        # Under a header of their own, or beside one word that is a typo, figures are data.
        stand_alone = not (words[:first] >= words[row]).any() and words[row] > 1
        return row if are_named or (stand_alone and not recurs(top, row)) else None
    return None


def _is_preamble(top: CellBlock, row: int, rival: int) -> bool:
    """Whether a row is a line such as 'Author: Finance', with the header at `rival`."""
    if recurs(top, rival) or top.values[rival].any() or holds_units(top, rival):
        return False
    blank_row_between = top.gaps[row + 1 : rival + 1].any()
    as_wide_as_the_table = top.value_columns.tolist() == [True, True]  # 'Author', 'Finance'
    return bool(blank_row_between or as_wide_as_the_table) or is_note(top.cells(row)[0])


def _named_row(
    top: CellBlock, main: int | None, first_full: int, known: Collection[str]
) -> int | None:
    """Return a row that holds more of the expected names than `main` does, or else `main`."""
    matches = partial(_matches, top, known=known)
    if main is None and matches(first_full):
        return first_full
    best = max(range(min(len(top.rows), (main or first_full) + _NEARBY)), key=matches)
    return best if matches(best) > max(1, 0 if main is None else matches(main)) else main


def _matches(top: CellBlock, row: int, known: Collection[str]) -> int:
    return len({name_key(header_text(cell)) for cell in top.cells(row)} & {*known})


def _is_like_the_rest(top: CellBlock, row: int) -> bool:
    """Whether a row of words is data. 'Male', 'Smoker', 'Churn' is not, for its last word."""
    return recurs(top, row) and not unseen_words(top, row).any()


def _groups_columns(top: CellBlock, row: int, merged: Sequence[Area]) -> bool:
    """Whether a row names groups of the columns beneath it, and is not a title."""
    if row < 0 or top.gaps[row + 1]:
        return False
    filled = np.flatnonzero(top.filled[row])
    texts = [header_text(cell) for cell in top.cells(row) if cell is not None]
    if any(is_note(text) or len(text) > _LONGEST_GROUP_NAME for text in texts):
        return False
    if top.values[row].any() and top.values[row, top.value_columns].all():
        return False  # a figure over each column sums it up
    number, (left, right) = top.rows[row], top.columns[[0, -1]]
    merges = [area for area in merged if area.top == number]
    not_only_at_the_left = bool(filled[-1] > 0)  # where a title would stand
    # 'Size' merged over 'Width' and 'Height'. A title is merged over the whole table.
    merged_over_some = any(area.left > left or area.right < right for area in merges)
    if merged_over_some and not_only_at_the_left:
        return True
    beneath = [name_key(header_text(cell)) for cell in top.cells(row + 1)]
    names_repeat_beneath = len(set(beneath)) < len(beneath)  # Q1, Q2, Q1, Q2
    stands_over_a_blank = not top.filled[row + 1, filled].all()  # 'Region', merged downwards
    if names_repeat_beneath or stands_over_a_blank:
        return not_only_at_the_left
    is_spaced_out = len(filled) > 1 and filled[-1] >= len(filled)  # 'Size', blank, 'Price', blank
    return bool(is_spaced_out and top.words[row, filled].all())


def _continues_header(top: CellBlock, row: int) -> bool:
    """Whether a row holds the lower halves of the names above it."""
    if top.gaps[row]:
        return False
    above = [name_key(header_text(cell)) for cell in top.cells(row - 1)]
    names_span_columns = "" in above[1:] or len(set(above)) < len(above)  # 'Sales', blank
    if top.values[row].any():  # 2023, 2024 beneath 'Sales'
        return names_span_columns and values_are_names(top, row)
    is_repeated = top.cells(row) == top.cells(row - 1)
    if not is_repeated and _is_survey_heading(top, row, names_span_columns):
        return True
    words_over_values = int(top.words[row, top.value_columns].sum())  # 'Price' beneath 'Unit'
    if not words_over_values or recurs(top, row) or is_repeated:
        return False
    # 'closed', 'closed', 'closed' is a first row of data.
    varies = len({label_key(cell) for cell in top.cells(row) if cell is not None}) > 1
    return varies and (names_span_columns or words_over_values > 1)


def _is_survey_heading(top: CellBlock, row: int, names_span_columns: bool) -> bool:
    """Whether a row holds what surveys put beneath a name: its question, or its choices."""
    over_values = top.words[row, top.value_columns].any()
    if not over_values and top.filled[row, top.value_columns].any():
        return False
    if any(header_text(cell).casefold() in FILLERS for cell in top.cells(row)):
        return not recurs(top, row) or bool(unseen_words(top, row).any())
    unseen = int(unseen_words(top, row).sum())
    if describes_columns(top, row) and (over_values or unseen) and not recurs(top, row):
        return True
    # With no figure to show it, a short label over each of three columns of answers does.
    is_all_strange = unseen >= max(_FEWEST_ANSWERS, _FULL * top.counts[row])
    return not over_values and (is_all_strange or (unseen > 0 and names_span_columns))
