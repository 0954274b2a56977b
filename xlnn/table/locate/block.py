"""A rectangle of scanned cells, which the search for a table narrows step by step."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.books.base import Grid
from xlnn.sheet import Area
from xlnn.table.base import Indexes, Mask
from xlnn.table.cells.scan import BLANK, NUMBER, WORD, ColumnScan, Kinds, scan_column, stored_kinds

EVERY = slice(None)


@dataclass(frozen=True)
class CellBlock:
    """Its rows and columns are counted from 0; `rows` and `columns` give the sheet's numbers."""

    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    kinds: Kinds  # [rows, columns]
    scans: tuple[ColumnScan, ...]

    @classmethod
    def of(cls, grid: Grid, area: Area | None = None) -> CellBlock:
        """Scan a sheet's cells, or those in one area."""
        rows, columns = _spans(grid.rows, grid.columns, area) if area else (EVERY, EVERY)
        cells = grid.cells[rows, columns]
        kinds = np.asfortranarray(stored_kinds(cells))
        scans = tuple(map(scan_column, cells.T, kinds.T))
        for column, scan in enumerate(scans):
            kinds[:, column] = scan.kinds
        return cls(grid.rows[rows], grid.columns[columns], kinds, scans)

    def take(self, rows: Indexes | slice = EVERY, columns: Indexes | slice = EVERY) -> CellBlock:
        """Return these rows and columns of the block."""
        if not isinstance(rows, slice) and len(rows) and rows[-1] - rows[0] == len(rows) - 1:
            rows = slice(rows[0], rows[-1] + 1)  # a view, which costs nothing
        chosen = np.arange(len(self.columns))[columns]
        scans = tuple(self.scans[column].take(rows) for column in chosen)
        return CellBlock(
            self.rows[rows], self.columns[columns], self.kinds[rows][:, columns], scans
        )

    def within(self, area: Area) -> CellBlock:
        """Return the part that lies in an area of the sheet."""
        return self.take(*_spans(self.rows, self.columns, area))

    def without_blank_rows(self) -> CellBlock:
        """Return the rows that hold anything."""
        return self if self.counts.all() else self.take(np.flatnonzero(self.counts))

    def cells(self, row: int) -> list[Any]:
        """Return one row's cells, with None for blanks."""
        return [None if scan.kinds[row] == BLANK else scan.cells[row] for scan in self.scans]

    def numbers(self, row: int) -> NDArray[np.float64]:
        """Return one row's numbers, with NaN for other cells."""
        return np.array([np.fmin(scan.point[row], scan.comma[row]) for scan in self.scans])

    @property
    def area(self) -> Area:
        """The rectangle of the sheet that it spans."""
        return Area(*map(int, (self.rows[0], self.columns[0], self.rows[-1], self.columns[-1])))

    @cached_property
    def filled(self) -> Mask:
        """Which cells are not blank."""
        return np.asarray(self.kinds != BLANK)

    @cached_property
    def words(self) -> Mask:
        """Which cells hold text that reads as nothing else."""
        return np.asarray(self.kinds == WORD)

    @cached_property
    def values(self) -> Mask:
        """Which cells hold a number, a date, a time or a bool, even as text."""
        return self.kinds >= NUMBER

    @cached_property
    def counts(self) -> Indexes:
        """The number of filled cells in each row."""
        return np.asarray(self.filled.sum(axis=1))

    @cached_property
    def gaps(self) -> NDArray[np.int64]:
        """The number of sheet rows that are skipped above each row."""
        return np.diff(self.rows, prepend=self.rows[:1] - 1) - 1

    @cached_property
    def value_columns(self) -> Mask:
        """Which columns hold numbers or dates more often than words."""
        return np.asarray(self.values.sum(axis=0) >= np.maximum(self.words.sum(axis=0), 1))


def _spans(rows: NDArray[np.int64], columns: NDArray[np.int64], area: Area) -> tuple[slice, slice]:
    return (
        slice(*np.searchsorted(rows, (area.top, area.bottom + 1))),
        slice(*np.searchsorted(columns, (area.left, area.right + 1))),
    )
