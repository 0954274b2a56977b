"""A sheet that an earlier run wrote, and what its user has done to it since."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from xlnn.books.base import Book, Grid, SheetInfo, skim
from xlnn.reruns.checksum import STATED_VALUES, TOLERANCE, Cell, cell_code, grid_checksum
from xlnn.reruns.record import EntryRecord, Record, record_of
from xlnn.sheet import Scalar

Typed = Mapping[str, Scalar]  # what a user typed, by the entries' keys


@dataclass(frozen=True)
class Previous:
    """One of xlnn's sheets as it now stands. Its cells are read only if a question needs them."""

    book: Book
    info: SheetInfo

    @cached_property
    def record(self) -> Record | None:
        """What was noted when it was written."""
        return record_of(self.info)

    @cached_property
    def is_as_written(self) -> bool:
        """Whether no other program has saved it, which spares reading it."""
        return self.book.is_as_written(self.info.name)

    @cached_property
    def headers(self) -> list[str]:
        """The text in row 1, from column A on."""
        grid = self._grid
        if not len(grid.rows) or grid.rows[0] != 1:
            return []
        found = dict(zip(grid.columns.tolist(), grid.cells[0].tolist(), strict=True))
        width = max((column for column, cell in found.items() if cell is not None), default=0)
        return [str(found.get(column) or "") for column in range(1, width + 1)]

    @cached_property
    def typed(self) -> dict[str, Scalar]:
        """What a user typed in the cells that are meant for it, by the entries' keys."""
        found = {}
        for entry in self.record.entries if self.record else ():
            if (entry.default is None or not self.is_as_written) and (cell := self._find(entry)):
                value = self._value(*cell)
                if entry.default is None or abs(cell_code(value) - entry.default) > TOLERANCE:
                    found[entry.key] = value
        return found

    @cached_property
    def is_edited(self) -> bool:
        """Whether it may hold anything of the user's, besides plain values in its entries."""
        if self.is_as_written:
            return False
        if (record := self.record) is None:
            return True
        if self.book.has_additions(self.info.name, record.charts):
            return True
        entries = [cell for entry in record.entries if (cell := self._find(entry))]
        formulas = (self._grid.formulas.get(cell) for cell in entries)
        if any(text and text.upper() not in STATED_VALUES for text in formulas):
            return True
        found = grid_checksum(self._grid, record.table_width, entries)
        return not any(map(found.matches, record.checksums))

    def beside(self, label: str) -> Scalar:
        """Return the value to the right of a label in column A."""
        cell = self._find(EntryRecord("", label, 1, 2, None))
        return self._value(*cell) if cell else None

    @cached_property
    def _grid(self) -> Grid:
        return skim(self.book, self.info.name)

    def _find(self, entry: EntryRecord) -> Cell | None:
        """Find an entry by its label, since rows may have been put in above it."""
        labels = self._grid.cells[:, self._grid.columns == entry.column - 1].ravel().tolist()
        rows = [
            row
            for row, label in zip(self._grid.rows.tolist(), labels, strict=False)
            if isinstance(label, str) and label.split() == entry.label.split()
        ]
        return (min(rows, key=lambda row: abs(row - entry.row)), entry.column) if rows else None

    def _value(self, row: int, column: int) -> Scalar:
        if (formula := self._grid.formulas.get((row, column), "").upper()) in STATED_VALUES:
            return STATED_VALUES[formula]
        found = self._grid.cells[self._grid.rows == row][:, self._grid.columns == column]
        return next(iter(found.ravel().tolist()), None)


def previous_sheets(book: Book | None) -> dict[str, Previous]:
    """Return xlnn's own sheets by their names in lower case."""
    if book is None:
        return {}
    return {info.name.lower(): Previous(book, info) for info in book.sheets() if info.mark}
