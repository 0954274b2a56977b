"""Read a sheet of an open workbook, in a number of calls that does not grow with its rows."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.books.base import Grid
from xlnn.books.limits import check_cells
from xlnn.books.live.remote import Connection, ExcelConstant, Remote, excel_errors
from xlnn.books.live.values import cell_error, is_overflow
from xlnn.books.number_formats import shows_duration, shows_time
from xlnn.books.references import parse_area
from xlnn.common.serials import from_cell_serial, to_span
from xlnn.sheet import MAX_ROWS, Area

Cells = NDArray[np.object_]

_PIECE = 500_000  # cells in one call; macOS times out on a few million
_SMALL = 20_000  # cells that are cheaper to read than to ask about
_DENSE = 1 / 8  # the share of filled cells from which an area is read whole
_WIDE = 32  # columns; a sparse area with more is halved across
_FORMAT_QUESTIONS = 32  # for one column of mixed formats
_FORMAT_GROUPS = 12  # into which columns of mixed formats are cut, to ask about each
_VISIBLE_CELLS = ExcelConstant(12, "cell_type_visible")
_types: Any = np.frompyfunc(type, 1, 1)


def read_sheet(
    excel: Connection, sheet: Remote, name: str, date1904: bool, *, skim: bool = False
) -> Grid:
    """Return the cells of a worksheet. Formulas and formats are fetched only when asked for.

    With `skim`, it spares the many calls that find times of day, merges and what is hidden.
    """
    reader = _Reader(excel, sheet, date1904, skim)
    used = parse_area(sheet.part("UsedRange").get("Address"))
    assert used is not None
    pieces = []
    rows = columns = np.empty(0, np.int64)
    for area in reader.filled_parts(used):
        piece = reader.piece(area)
        pieces.append(piece)
        rows, columns = np.union1d(rows, piece.rows), np.union1d(columns, piece.columns)
        check_cells(name, len(rows), len(columns))
    cells = np.full((len(rows), len(columns)), None, object)
    for piece in pieces:
        places = np.ix_(rows.searchsorted(piece.rows), columns.searchsorted(piece.columns))
        cells[places] = piece.cells
    formulas = _Formulas(reader, pieces)
    grid = Grid(name, rows, columns, cells, formulas, number_format=reader.number_format)
    if skim:
        return grid
    hidden = [reader.hidden(piece.area) for piece in pieces]
    return replace(
        grid,
        hidden_rows=sorted({row for found, _ in hidden for row in found}),
        hidden_columns=sorted({column for _, found in hidden for column in found}),
        merged=list(dict.fromkeys(area for p in pieces for area in reader.merged(p.area))),
    )


@dataclass(frozen=True)
class _Piece:
    """An area's cells, without its empty rows and columns."""

    area: Area
    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    cells: Cells


@dataclass(frozen=True)
class _Reader:
    excel: Connection
    sheet: Remote
    date1904: bool
    skim: bool
    _formats: dict[Area, str] = field(default_factory=dict)  # where all cells have the same one
    _ranges: dict[Area, Remote] = field(default_factory=dict)

    def filled_parts(self, area: Area) -> Iterator[Area]:
        """Cut an area into parts worth reading. A stray cell makes the used range vast."""
        if area.size <= _SMALL:
            yield area
        elif filled := self.excel.count_filled(self._cells(area)):
            is_dense = filled >= _DENSE * area.size
            if is_dense and area.size <= _PIECE:
                yield area
            else:
                for half in _halves(area, side_by_side=area.width > _WIDE and not is_dense):
                    yield from self.filled_parts(half)

    def piece(self, area: Area) -> _Piece:
        cells = self._values(area)
        is_empty_text = cells == ""
        cells[is_empty_text] = None
        # Skimming keeps the place of a formula that shows nothing.
        filled = np.not_equal(cells, np.array(None)) | (is_empty_text & self.skim)
        rows, columns = np.flatnonzero(filled.any(1)), np.flatnonzero(filled.any(0))
        return _Piece(area, rows + area.top, columns + area.left, cells[np.ix_(rows, columns)])

    def number_format(self, row: int, column: int) -> str | None:
        known = (text for area, text in self._formats.items() if area.contains(row, column))
        text = next(known, None) or self._format(Area(row, column, row, column))
        return None if text == "General" else text

    def hidden(self, area: Area) -> tuple[set[int], set[int]]:
        """Return the area's hidden rows and its hidden columns."""
        rows, columns = set(range(area.top, area.bottom + 1)), set(range(area.left, area.right + 1))
        try:
            shown = self.excel.areas(self._cells(area).part("SpecialCells", _VISIBLE_CELLS))
        except excel_errors():  # the sheet is protected, or none of these cells is shown
            whole = {at: Area(1, at, MAX_ROWS, at) for at in columns}
            return set(), {at for at in columns if self.get(whole[at], "Hidden")}
        for part in filter(None, map(parse_area, shown)):
            rows.difference_update(range(part.top, part.bottom + 1))
            columns.difference_update(range(part.left, part.right + 1))
        return rows, columns

    def merged(self, area: Area) -> Iterator[Area]:
        is_merged = self.get(area, "MergeCells")  # None when only some cells are
        if is_merged is False:
            return
        if is_merged:
            corner = self._cells(replace(area, bottom=area.top, right=area.left))
            first = parse_area(corner.part("MergeArea").get("Address"))
            if first and first.bottom >= area.bottom and first.right >= area.right:
                yield first
                return
        for half in _halves(area, side_by_side=area.width > area.height):
            yield from self.merged(half)

    def get(self, area: Area, member: str) -> Any:
        return self._cells(area).get(member)

    def block(self, area: Area, member: str) -> Cells:
        return np.array(self.get(area, member), object).reshape(area.height, area.width)

    def _format(self, area: Area) -> str | None:
        """Return the number format that these cells share, if they do."""
        text: str | None = self.get(area, "NumberFormat")
        if text is not None:
            self._formats[area] = text
        return text

    def _cells(self, area: Area) -> Remote:
        if area not in self._ranges:
            self._ranges[area] = self.sheet.part("Range", area.address())
        return self._ranges[area]

    def _value_types(self, area: Area) -> Cells:
        """Return the type that Value gives each cell."""
        try:
            return np.asarray(_types(self.block(area, "Value")))
        except Exception as error:
            if not is_overflow(error):
                raise
        if area.size == 1:  # a number too large for the date format that it is in
            return np.full((1, 1), float)
        parts = [self._value_types(half) for half in _halves(area, side_by_side=area.width > 1)]
        return np.concatenate(parts, axis=1 if area.width > 1 else 0)

    def _values(self, area: Area) -> Cells:
        if errors := self.excel.count_unreadable(self._cells(area)):
            return self._values_among_errors(area, errors)
        # Value rounds currency to four decimals, and Value2 does not tell dates from numbers.
        cells, typed = self.block(area, "Value2"), self._value_types(area)
        kinds = _types(cells)
        seen: set[Any] = set(typed.flat)
        is_date = np.isin(typed, [kind for kind in seen if issubclass(kind, dt.date)])
        cells[is_date] = [from_cell_serial(serial, self.date1904) for serial in cells[is_date]]
        is_error = np.equal(kinds, np.array(int))
        cells[is_error] = [cell_error(code) for code in cells[is_error]]
        is_number = np.equal(kinds, np.array(float)) & ~is_date
        if is_number.any() and not self.skim:
            self._find_times(cells, is_number, area)
        return cells

    def _values_among_errors(self, area: Area, errors: float) -> Cells:
        if errors == area.size:
            return np.asarray(np.frompyfunc(cell_error, 1, 1)(self.block(area, "StringValue")))
        parts = [self._values(half) for half in _halves(area, side_by_side=area.width > 1)]
        return np.concatenate(parts, axis=1 if area.width > 1 else 0)

    def _find_times(self, cells: Cells, is_number: NDArray[np.bool_], area: Area) -> None:
        """Excel hands over a time of day as a plain number, so only its format gives it away."""
        groups = [np.flatnonzero(is_number.any(0))]
        for columns in groups:
            runs = [np.flatnonzero(is_number[:, columns].any(1))]
            for rows in runs:
                left, right = area.left + columns[[0, -1]]
                top, bottom = area.top + rows[[0, -1]]
                if text := self._format(Area(top, left, bottom, right)):
                    self._read_as(text, cells, is_number, np.ix_(rows, columns))
                elif len(columns) > 1:
                    groups += np.array_split(columns, min(len(columns), _FORMAT_GROUPS))
                elif len(runs) < _FORMAT_QUESTIONS:
                    runs += np.array_split(rows, 2)

    def _read_as(self, text: str, cells: Cells, is_number: NDArray[np.bool_], where: Any) -> None:
        """Turn numbers into the times or durations that their format shows, if it does."""
        if not shows_time(text):
            return
        part, numbers = cells[where], is_number[where]
        if shows_duration(text):
            part[numbers] = [to_span(days) for days in part[numbers]]
        else:
            part[numbers] = [from_cell_serial(serial, self.date1904) for serial in part[numbers]]
        cells[where] = part


class _Formulas(Mapping[tuple[int, int], str]):
    """A sheet's formulas, fetched when they are first asked for."""

    def __init__(self, reader: _Reader, pieces: list[_Piece]) -> None:
        self._reader, self._pieces = reader, pieces

    def __getitem__(self, cell: tuple[int, int]) -> str:
        return self._found[cell]

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

    @cached_property
    def _found(self) -> dict[tuple[int, int], str]:
        found = {}
        for piece in self._pieces:
            area = piece.area
            if self._reader.get(area, "HasFormula") is False:
                continue
            values = np.full((area.height, area.width), None, object)
            values[np.ix_(piece.rows - area.top, piece.columns - area.left)] = piece.cells
            for (row, column), text in np.ndenumerate(self._reader.block(area, "Formula")):
                # Text that only looks like a formula is its own value.
                if str(text).startswith("=") and text != values[row, column]:
                    found[area.top + row, area.left + column] = text[1:]
        return found


def _halves(area: Area, *, side_by_side: bool) -> tuple[Area, Area]:
    if side_by_side:
        middle = (area.left + area.right) // 2
        return replace(area, right=middle), replace(area, left=middle + 1)
    middle = (area.top + area.bottom) // 2
    return replace(area, bottom=middle), replace(area, top=middle + 1)
