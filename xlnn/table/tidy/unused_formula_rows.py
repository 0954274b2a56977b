"""Clear what formulas show where they were filled down past the data that they work on.

A column of `=C2*D2` shows 0 in every row that is yet to be typed, and those zeros are no data.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.books.references import mentioned
from xlnn.sheet import Area
from xlnn.table.base import Indexes, Mask
from xlnn.table.cells.scan import BLANK, ERROR
from xlnn.table.locate.block import CellBlock

_FormulaTexts = Mapping[tuple[int, int], str]

_THIS_ROW = re.compile(r"\[@|#This Row", re.IGNORECASE)
_MINDS_BLANKS = re.compile(r'ISBLANK|ISNUMBER|COUNT|[=>]\s*""', re.IGNORECASE)
_FEWEST_ROWS = 3
_ALWAYS = 0.98


def find_unused_formula_cells(
    body: CellBlock, headers: Sequence[str], formulas: _FormulaTexts
) -> Mask:
    """Return the cells, as [rows, columns], that are worked out from cells yet to be typed."""
    ends = _ends(body)
    if not formulas:
        return _by_values(body, ends)
    unused = np.zeros(body.filled.shape, bool)
    reader = _RowFormulas(body, headers, formulas)
    for row in range(len(body.rows) - 1, 0, -1):
        if reader.is_unused(row):
            unused[row] = body.filled[row]
        elif (ends <= row).any():
            unused[row] = reader.resting_on(row, ends <= row)
        else:
            break
    return unused


def _ends(body: CellBlock) -> Indexes:
    """Return the row in which each column stops, if it is full down to there."""
    count = len(body.rows)
    ends = count - body.filled[::-1].argmax(axis=0)
    for column in np.flatnonzero(ends < count):
        end = ends[column]
        steps = np.diff(body.scans[column].point[:end])
        # Sorting a table by a column also puts its blanks last, but leaves its neighbours full.
        is_sorted = ((steps >= 0).all() or (steps <= 0).all()) and (ends < count).sum() == 1
        if is_sorted or count - end < 2 or body.filled[:end, column].mean() < _ALWAYS:
            ends[column] = count
    return np.asarray(ends)


def _show_nothing(body: CellBlock, row: int) -> Mask:
    return np.asarray((body.numbers(row) == 0) | (body.kinds[row] == ERROR))


def _by_values(body: CellBlock, ends: Indexes) -> Mask:
    """Without their formulas, they are told by being all there is in the last rows."""
    unused = np.zeros(body.filled.shape, bool)
    start = int(ends[0])
    rows = range(start, len(body.rows))
    few = 2 * body.filled[start:].any(axis=0).sum() <= len(ends)
    if few and len(rows) >= _FEWEST_ROWS:
        unused[start:] = body.filled[start:] & all(
            _show_nothing(body, row)[body.filled[row]].all() for row in rows
        )
    return unused


@dataclass(frozen=True)
class _RowFormulas:
    body: CellBlock
    headers: Sequence[str]
    formulas: _FormulaTexts

    def is_unused(self, row: int) -> bool:
        """Whether a row has only formulas that show nothing, as links to empty rows do."""
        number, filled = int(self.body.rows[row]), self.body.filled[row]
        worked_out = all((number, int(c)) in self.formulas for c in self.body.columns[filled])
        return worked_out and bool(_show_nothing(self.body, row)[filled].all())

    def resting_on(self, row: int, blanks: Mask) -> Mask:
        """Which cells of a row read these blanks, or cells to their left that do."""
        number, empty = int(self.body.rows[row]), blanks.copy()
        for place in np.flatnonzero(self.body.filled[row]):
            formula = self.formulas.get((number, int(self.body.columns[place])))
            if formula and not _MINDS_BLANKS.search(formula):
                empty[place] = any(empty[read].all() for read in self._reads(formula, number))
        return np.asarray(empty & ~blanks)

    def _reads(self, formula: str, row: int) -> list[Mask]:
        """Return the columns of each reference to the formula's own row."""
        columns = self.body.columns
        reads = [
            (columns >= area.left) & (columns <= area.right)
            for sheet, area in mentioned(formula)
            if not sheet and isinstance(area, Area) and area.top == area.bottom == row
        ]
        if _THIS_ROW.search(formula):
            names = re.findall(r"\[@?([^\[\]]+)\]", formula)
            reads += [np.array(self.headers) == name for name in names]
        return [read for read in reads if read.any()]


def cleared(body: CellBlock, cells: Mask) -> CellBlock:
    """Return the block with these cells blank, and without the rows that this empties."""
    scans = []
    for scan, rows in zip(body.scans, cells.T, strict=True):
        if rows.any():
            scan = scan.take(np.arange(len(rows)))  # a copy
            scan.cells[rows], scan.kinds[rows] = None, BLANK
            scan.point[rows] = scan.comma[rows] = np.nan
            if scan.dates is not None:
                scan.dates[rows] = np.datetime64("NaT")
        scans.append(scan)
    kinds = np.where(cells, np.uint8(BLANK), body.kinds)
    return replace(body, kinds=kinds, scans=tuple(scans)).without_blank_rows()
