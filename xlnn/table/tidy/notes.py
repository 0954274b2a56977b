"""Find the headings between a table's rows, and the footnotes and stray cells beneath them.

A row is taken for a note only if it holds nothing that fits the columns above it.
"""

import re
from collections import Counter

import numpy as np

from xlnn.table.base import Mask
from xlnn.table.cells.scan import DATE, DATE_TEXT, among
from xlnn.table.locate.block import Block

_NOTE = re.compile(
    r"\s*(?:[*†©]|#\s*[^\W\d]|\(?\d\) |(?:notes?|sources?|nb|n\.b\.|quelle|fuente)\b\s*[:.-])"
    r"|.*:\s*$",
    re.IGNORECASE,
)
_FAR = 20  # blank rows, after which a few cells are strays
_MOST_FOOTNOTES = 200
_LOOK_BACK = 2000


def is_note(cell: object) -> bool:
    return isinstance(cell, str) and bool(_NOTE.match(cell))


def find_notes(body: Block) -> Mask:
    measured = body.value_columns
    if len(measured) == 1 and not measured[0]:
        return np.zeros(len(body.rows), bool)
    notes = _headings(body)
    start = end = len(body.rows)
    while start > max(1, end - _MOST_FOOTNOTES) and not _is_data(body, start - 1):
        start -= 1
    apart = False
    for row in range(start, end):
        # In two columns, a new label by itself is how a row to predict looks.
        apart = apart or body.gaps[row] > (0 if len(measured) > 2 else _FAR) or notes[row - 1]
        notes[row] |= apart or body.words[row, measured].any() or _is_unlike(body, row)
    return notes


def _headings(body: Block) -> Mask:
    """Find the rows that hold one piece of text, of a sort that its column does not."""
    lone = (body.counts == 1) & body.words.any(axis=1)
    headings = np.zeros(len(body.rows), bool)
    wide = np.median(body.counts) > 2
    for column in np.flatnonzero(body.words[lone].any(axis=0)):
        rows, cells = np.flatnonzero(lone & body.words[:, column]), body.scans[column].cells
        others = Counter(cells[~lone & body.filled[:, column]].tolist())
        repeating = len(others) <= others.total() / 2
        for row in rows.tolist():
            text = cells[row]
            if text not in others:
                named = not re.search(r"\d", str(text)) and (row == 0 or body.gaps[row] > 0)
                foreign = body.value_columns[column] or named or (repeating and column == 0)
                headings[row] = is_note(text) or (wide and foreign)
    return headings


def _is_data(body: Block, row: int) -> bool:
    measured, filled = body.value_columns, int(body.counts[row])
    before = slice(max(0, row - _LOOK_BACK), row)
    usual = np.median(body.counts[before])
    sparse, gap = filled <= usual / 2, body.gaps[row]
    if sparse and gap > _FAR:
        return False
    first = int(body.filled[row].argmax())
    known = [
        column
        for column in np.flatnonzero(body.words[row] & ~measured)
        if (body.scans[column].cells[before] == body.scans[column].cells[row]).any()
    ]
    if known:
        return True
    if sparse and body.words[row, first] and _labels_a_figure(body, row, first, before):
        return False
    dated = among(body.kinds[before], DATE, DATE_TEXT).any(axis=0)
    if (body.values[row] & measured & (among(body.kinds[row], DATE, DATE_TEXT) == dated)).any():
        return True
    misplaced = int(body.words[row, measured].sum())
    typo = misplaced == 1 and filled >= max(2, usual) and not gap
    return not is_note(body.scans[first].cells[row]) and (typo or not (sparse or misplaced))


def _labels_a_figure(body: Block, row: int, column: int, before: slice) -> bool:
    """Whether a row starts as 'Tax rate' does, before a figure that belongs to no column."""
    cells = body.scans[column].cells
    if is_note(cells[row]) or body.value_columns[column]:
        return True
    labels = cells[before].tolist()
    apart = body.gaps[max(0, row - 5) : row + 1].any() and not body.gaps[before][:-5].any()
    return bool(apart and body.counts[row] == 2 and len(set(labels)) <= len(labels) / 2)


def _is_unlike(body: Block, row: int) -> bool:
    """Whether a row's first cell is a sentence or a rule, or has no digit where all above do."""
    column = int(body.filled[row].argmax())
    cells = body.scans[column].cells[max(0, row - 50) : row + 1].tolist()
    *usual, words = (len(str(cell).split()) for cell in cells)
    *numbered, has_digit = (bool(re.search(r"\d", str(cell))) for cell in cells)
    if not re.search(r"\w", str(cells[-1])) or (all(numbered) and not has_digit):
        return True
    return is_note(cells[-1]) or bool(words > max(2, 1.5 * float(np.median(usual))))
