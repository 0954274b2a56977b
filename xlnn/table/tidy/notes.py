"""Find the headings between a table's rows, and the footnotes and stray cells beneath them.

A row is taken for a note only if it holds nothing that fits the columns above it.
"""

import re
from collections import Counter

import numpy as np

from xlnn.table.base import Mask
from xlnn.table.cells.remarks import is_note
from xlnn.table.cells.scan import DATE, DATE_TEXT, among
from xlnn.table.locate.block import CellBlock

_FAR = 20  # blank rows, after which a few cells are strays
_MOST_FOOTNOTES = 200
_LOOK_BACK = 2000  # rows that show what is usual in a column
_NEIGHBOURS = 50  # rows that show how a column's labels are spelt
_CLOSING_ROWS = 5  # a blank row among so many last rows sets them apart from the table
_SHORT_WORDS, _SHORT_CHARACTERS = 2, 20  # a label with more of either is a phrase
_PHRASE_SHARE, _FEWEST_PHRASES = 0.1, 3  # different phrases, in a column of free text


def find_notes(body: CellBlock) -> Mask:
    """Return the rows that are headings within the table or notes beneath it."""
    measured = body.value_columns
    if len(measured) == 1 and not measured[0]:  # one column of text, in which anything fits
        return np.zeros(len(body.rows), bool)
    notes = _headings(body)
    start = end = len(body.rows)
    while start > max(1, end - _MOST_FOOTNOTES) and not _is_data(body, start - 1):
        start -= 1
    # In two columns, a new label by itself is how a row to predict looks.
    usual_gap = 0 if len(measured) > 2 else _FAR
    set_apart = False
    for row in range(start, end):
        set_apart = set_apart or body.gaps[row] > usual_gap or notes[row - 1]
        words_among_figures = body.words[row, measured].any()  # 'ask Finance' under Sales
        notes[row] |= set_apart or words_among_figures or _is_unlike_its_column(body, row)
    return notes


def _headings(body: CellBlock) -> Mask:
    """Find the rows that hold one piece of text, of a sort that its column does not."""
    lone = (body.counts == 1) & body.words.any(axis=1)
    headings = np.zeros(len(body.rows), bool)
    is_wide = np.median(body.counts) > 2
    for column in np.flatnonzero(body.words[lone].any(axis=0)).tolist():
        rows, cells = np.flatnonzero(lone & body.words[:, column]), body.scans[column].cells
        others = Counter(cells[~lone & body.filled[:, column]].tolist())
        # 'Second half' among dates, or in a first column that says only North and South.
        among_values = body.value_columns[column]
        among_few_labels = column == 0 and len(others) <= others.total() / 2
        if not is_wide and _is_free_text(body, column, slice(_LOOK_BACK)):
            rows = rows[(rows == 0) | (body.gaps[rows] > 0)]  # a message may read like a note
        for row in rows.tolist():
            text = cells[row]
            if text not in others:
                # 'Europe' after a blank row, above France and Spain. 'A-1042' would be a new ID.
                opens_a_section = (row == 0 or body.gaps[row] > 0) and not _has_digit(text)
                is_foreign = among_values or among_few_labels or opens_a_section
                headings[row] = is_note(text) or (is_wide and is_foreign)
    return headings


def _is_data(body: CellBlock, row: int) -> bool:
    """Whether one of the last rows holds something that fits the columns above it."""
    measured, filled = body.value_columns, int(body.counts[row])
    before = slice(max(0, row - _LOOK_BACK), row)
    usual = np.median(body.counts[before])
    is_sparse, gap = filled <= usual / 2, body.gaps[row]
    if is_sparse and gap > _FAR:  # a 7 in row 5,000
        return False
    if _repeats_a_label(body, row, before):
        return True
    first = int(body.filled[row].argmax())
    may_be_a_case = usual <= 2 or not body.gaps[max(0, row - _CLOSING_ROWS) : row + 1].any()
    if may_be_a_case and _continues_free_text(body, row, first, before):
        return True
    if is_sparse and body.words[row, first] and _labels_a_figure(body, row, first, before):
        return False
    if _has_a_fitting_value(body, row, before):
        return True
    misplaced = int(body.words[row, measured].sum())
    has_one_typo = misplaced == 1 and filled >= max(2, usual) and not gap  # 'Elm St', 'l2'
    has_new_labels = not is_sparse and not misplaced  # 'green', 'oval', with the target blank
    return not is_note(body.scans[first].cells[row]) and (has_one_typo or has_new_labels)


def _repeats_a_label(body: CellBlock, row: int, before: slice) -> bool:
    """'North', where North stands higher up in the same column."""
    scans = (body.scans[column] for column in np.flatnonzero(body.words[row] & ~body.value_columns))
    return any((scan.cells[before] == scan.cells[row]).any() for scan in scans)


def _continues_free_text(body: CellBlock, row: int, column: int, before: slice) -> bool:
    """A message by itself, beneath other messages, is a row to predict, whatever its length."""
    cells = body.scans[column].cells
    if body.counts[row] > 1 or not body.words[row, column] or is_note(cells[row]):
        return False
    return _is_free_text(body, column, before)


def _is_free_text(body: CellBlock, column: int, rows: slice) -> bool:
    texts = {*body.scans[column].cells[rows][body.words[rows, column]].tolist()}
    phrases = sum(len(t.split()) > _SHORT_WORDS or len(t) > _SHORT_CHARACTERS for t in texts)
    is_wordy = phrases >= max(_FEWEST_PHRASES, _PHRASE_SHARE * len(texts))
    return is_wordy and not body.value_columns[column]


def _has_a_fitting_value(body: CellBlock, row: int, before: slice) -> bool:
    """A number beneath numbers or a date beneath dates, but not a printing date beneath Sales."""
    dated_columns = among(body.kinds[before], DATE, DATE_TEXT).any(axis=0)
    same_kind = among(body.kinds[row], DATE, DATE_TEXT) == dated_columns
    return bool((body.values[row] & body.value_columns & same_kind).any())


def _labels_a_figure(body: CellBlock, row: int, column: int, before: slice) -> bool:
    """'Tax rate' beside 0.2, a figure that belongs to no column."""
    cells = body.scans[column].cells
    if is_note(cells[row]) or body.value_columns[column]:
        return True
    labels = cells[before].tolist()
    follows_a_gap = body.gaps[max(0, row - _CLOSING_ROWS) : row + 1].any()
    table_has_gaps = body.gaps[before][:-_CLOSING_ROWS].any()
    among_few_labels = len(set(labels)) <= len(labels) / 2
    return bool(follows_a_gap and not table_has_gaps and body.counts[row] == 2 and among_few_labels)


def _is_unlike_its_column(body: CellBlock, row: int) -> bool:
    """Whether a row's first cell is spelt as none of those above it is."""
    column = int(body.filled[row].argmax())
    *above, cell = body.scans[column].cells[max(0, row - _NEIGHBOURS) : row + 1].tolist()
    is_a_rule = not re.search(r"\w", str(cell))  # '-----'
    lacks_the_digits = all(map(_has_digit, above)) and not _has_digit(cell)  # 'End' under 'A-17'
    if is_a_rule or lacks_the_digits or is_note(cell):
        return True
    usual_words = float(np.median([len(str(other).split()) for other in above]))
    return len(str(cell).split()) > max(2, 1.5 * usual_words)  # 'All figures are provisional'


def _has_digit(cell: object) -> bool:
    return bool(re.search(r"\d", str(cell)))
