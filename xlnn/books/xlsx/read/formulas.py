"""The formulas of an indexed sheet, worked out from its XML only when they are asked for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xlnn.books.references import moved, parse_area
from xlnn.books.xlsx.markup import attributes, unescaped
from xlnn.books.xlsx.read.cell_index import Piece, SheetIndex
from xlnn.sheet import MAX_COLUMNS, Area

_FORMULA = re.compile(rb"<f\b([^<>]*)>([^<]*)")
_FILLS_RANGE = re.compile(rb"<f\s[^<>]*?\bref\s*=")
_STRIDE = MAX_COLUMNS + 1


def _places(piece: Piece) -> NDArray[np.int64]:
    """Return one number for each cell, which rises in reading order."""
    return piece.rows.astype(np.int64) * _STRIDE + piece.columns


class CellFinder:
    """Finds the XML of any cell of a sheet."""

    def __init__(self, sheet: SheetIndex) -> None:
        self._pieces = sheet.pieces
        self._tops = np.array([piece.rows.min() for piece in sheet.pieces])
        self._bottoms = np.array([piece.rows.max() for piece in sheet.pieces])
        self._rows: dict[int, dict[int, tuple[Piece, int]]] = {}

    def xml(self, row: int, column: int) -> bytes:
        """Return one cell's XML, or nothing for an empty cell."""
        if row not in self._rows:
            if len(self._rows) == _ROWS_KEPT:
                self._rows.clear()
            self._rows[row] = self._cells_in_row(row)
        piece, index = self._rows[row].get(column, (None, 0))
        return b"" if piece is None else piece.cell(index)

    def _cells_in_row(self, row: int) -> dict[int, tuple[Piece, int]]:
        """Return each cell's piece and its place there, by its column."""
        found: dict[int, tuple[Piece, int]] = {}
        for number in np.flatnonzero((self._tops <= row) & (row <= self._bottoms)):
            piece = self._pieces[number]
            indexes = np.flatnonzero(piece.rows == row)
            for column, index in zip(
                piece.columns[indexes].tolist(), indexes.tolist(), strict=True
            ):
                found.setdefault(column, (piece, index))
        return found


class Formulas(Mapping[tuple[int, int], str]):
    """Each cell that a formula fills, including every cell of a shared or an array formula."""

    def __init__(self, sheet: SheetIndex) -> None:
        self._sheet = sheet

    def __len__(self) -> int:
        return len(self._cells[0])

    def __iter__(self) -> Iterator[tuple[int, int]]:
        rows, columns = np.divmod(self._cells[0], _STRIDE)
        return zip(rows.tolist(), columns.tolist(), strict=True)

    def __contains__(self, cell: object) -> bool:
        return isinstance(cell, tuple) and self._find(*cell) is not None

    def __getitem__(self, cell: tuple[int, int]) -> str:
        if (found := self._find(*cell)) is None:
            raise KeyError(cell)
        _, pieces, indexes = self._cells
        options, text = _parse(self._sheet.pieces[pieces[found]].cell(indexes[found]))
        if not text and options.get(b"si") in self._ranges[0]:
            row, column, text = self._ranges[0][options[b"si"]]
            return moved(text, cell[0] - row, cell[1] - column)
        return text

    def _find(self, row: int, column: int) -> int | None:
        places, place = self._cells[0], int(row) * _STRIDE + int(column)
        found = int(places.searchsorted(place))
        return found if found < len(places) and places[found] == place else None

    @cached_property
    def _ranges(self) -> tuple[dict[bytes, tuple[int, int, str]], list[tuple[Area, int, int]]]:
        """Return the shared formulas by their id, and each array with the cell that holds it."""
        shared, arrays = {}, []
        for number, piece in enumerate(self._sheet.pieces):
            for found in _FILLS_RANGE.finditer(piece.xml) if piece.has_formula.any() else ():
                index = int(piece.starts.searchsorted(np.int32(found.start()))) - 1
                options, text = _parse(piece.cell(index)) if index >= 0 else ({}, "")
                area = parse_area(options.get(b"ref", b"").decode("latin-1"))
                if text and b"si" in options:
                    shared[options[b"si"]] = int(piece.rows[index]), int(piece.columns[index]), text
                elif area and area.size > 1:
                    arrays.append((area, number, index))
        return shared, arrays

    @cached_property
    def _cells(self) -> NDArray[np.int64]:
        """Return [place, piece, index in the piece] of each cell's formula, in reading order."""
        found = [np.empty((3, 0), np.int64)]
        for number, piece in enumerate(self._sheet.pieces):
            if len(indexes := np.flatnonzero(piece.has_formula)):
                found.append(
                    np.stack(np.broadcast_arrays(_places(piece)[indexes], number, indexes))
                )
        rows, columns = self._sheet.rows, self._sheet.columns
        room = len(rows) * len(columns)  # arrays cannot overlap, whatever a damaged file says
        for area, number, index in self._ranges[1]:
            down = rows[slice(*rows.searchsorted([area.top, area.bottom + 1]))]
            across = columns[slice(*columns.searchsorted([area.left, area.right + 1]))]
            if (room := room - len(down) * len(across)) >= 0:
                places = (down[:, None] * _STRIDE + across).ravel()
                found.append(np.stack(np.broadcast_arrays(places, number, index)))
        cells = np.concatenate(found, axis=1)
        return np.ascontiguousarray(cells[:, np.unique(cells[0], return_index=True)[1]])


_ROWS_KEPT = 8  # every column asks for its format in the same few rows


def _parse(cell: bytes) -> tuple[dict[bytes, bytes], str]:
    found = _FORMULA.search(cell)
    if not found:
        return {}, ""
    return attributes(found[1]), "" if found[1].endswith(b"/") else unescaped(found[2])
