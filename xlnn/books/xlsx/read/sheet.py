"""Read one sheet of an .xlsx or .xlsm file.

calamine turns the XML into values, but it is never shown the user's file: it lays a sheet out as
one rectangle, so a stray cell would cost gigabytes, and it looks for parts by their usual names.
It gets a small, regular workbook whose sheets are the scanned pieces, each with its gaps closed.
"""

from __future__ import annotations

import datetime as dt
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from xlnn.books import grids, limits
from xlnn.books.base import Grid
from xlnn.books.xlsx.dialect import Dialect
from xlnn.books.xlsx.markup import escaped
from xlnn.books.xlsx.package import damaged
from xlnn.books.xlsx.read.cell_index import (
    MalformedSheetError,
    Piece,
    SheetIndex,
    hidden_columns,
    index_sheet,
)
from xlnn.books.xlsx.read.formulas import CellFinder, Formulas
from xlnn.books.xlsx.structure import Structure
from xlnn.books.xlsx.styles import NumberFormats
from xlnn.common import serials
from xlnn.sheet import Scalar, column_letters

_OFFICE = Dialect().links
_BATCH = 2 * limits.MEGABYTE
_STRING = re.compile(rb"<(?:[\w.-]{1,40}:)?si[\s/>]")
_WHOLE_NUMBER = re.compile(rb">\s*+(\d{1,9})\s*+</v")
_VALUE = re.compile(rb"<v\b[^<>]*>([^<]*)")


@dataclass(frozen=True)
class _Tile:
    """Cells that fill most of their rectangle."""

    xml: bytes
    rows: NDArray[np.int64]  # the sheet's row for each row in `xml`, from `top` on
    columns: NDArray[np.int64]
    top: int = 1
    left: int = 1


def read_sheet(structure: Structure, name: str, part: str) -> Grid:
    """Return the cells of the sheet that is kept in `part`."""
    package = structure.package
    styles = package.linked(structure.part, "styles")
    formats = NumberFormats(package.tree(styles) if styles else None)
    try:
        found = index_sheet(package.xml_blocks(part), name)
        finder = CellFinder(found)

        def number_format(row: int, column: int) -> str | None:
            return formats.of(finder.xml(row, column))

        with grids.dates_in_range(name):
            cells, types = _values(structure, found, formats)
    except (MalformedSheetError, CalamineError) as error:
        raise damaged(package.label, f"sheet '{name}': {error}") from error
    if dt.time in types:
        _mend_negative_dates(cells, found, formats, structure.date1904)
    unsaved = _unsaved(cells, found, structure.has_placeholders)
    return grids.compact(
        name,
        found.rows,
        found.columns,
        cells,
        unsaved,
        formulas=Formulas(found),
        hidden_rows=found.hidden_rows,
        hidden_columns=hidden_columns(package.xml_blocks(part), found.columns),
        merged=found.merged,
        number_format=number_format,
    )


def _values(
    structure: Structure, found: SheetIndex, formats: NumberFormats
) -> tuple[NDArray[np.object_], set[type]]:
    cells = np.empty((len(found.rows), len(found.columns)), object)
    strings = _shared_strings(structure, found.pieces)

    def convert(pieces: Sequence[Piece]) -> set[type]:
        tiles = [tile for piece in pieces for tile in _tiles(piece)]
        with _workbook(tiles, strings, formats, structure.date1904) as workbook:
            return {
                kind
                for number, tile in enumerate(tiles)
                for kind in _fill(
                    cells,
                    found,
                    tile,
                    workbook.get_sheet_by_name(str(number), load_merged_cells=False),
                )
            }

    # calamine reads the shared strings again for each batch, so a batch has to outweigh them.
    batches = list(_batches(found.pieces, max(_BATCH, 8 * len(strings))))
    if len(batches) < 2:
        return cells, set().union(*map(convert, batches))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(2) as pool:  # calamine lets go of the interpreter while it parses
        return cells, set().union(*pool.map(convert, batches))


def _fill(
    cells: NDArray[np.object_], found: SheetIndex, tile: _Tile, sheet: CalamineSheet
) -> set[type]:
    """Put a tile's values in their places, and return their types."""
    values, types = grids.from_calamine(sheet.to_python(preserve_errors=True, empty_as_none=True))
    top, left = sheet.start or (tile.top - 1, tile.left - 1)
    rows = tile.rows[max(top + 1 - tile.top, 0) :][: values.shape[0]]
    columns = tile.columns[max(left + 1 - tile.left, 0) :][: values.shape[1]]
    if (len(rows), len(columns)) != values.shape:
        raise MalformedSheetError("a cell is out of place")
    down = found.rows.searchsorted(rows).clip(max=len(found.rows) - 1)
    across = found.columns.searchsorted(columns).clip(max=len(found.columns) - 1)
    real_rows, real_columns = found.rows[down] == rows, found.columns[across] == columns
    if not (real_rows.all() and real_columns.all()):
        values = values[np.ix_(real_rows, real_columns)]
    cells[np.ix_(down[real_rows], across[real_columns])] = values
    return types


def _batches(pieces: Sequence[Piece], size: int) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    held = 0
    for piece in pieces:
        batch.append(piece)
        held += len(piece.xml)
        if held >= size or piece is pieces[-1]:
            yield batch
            batch, held = [], 0


def _is_dense(rows: int, columns: int, cells: int) -> bool:
    return rows * columns <= 20 * cells + 2_000


def _tiles(piece: Piece) -> Iterator[_Tile]:
    top, left = int(piece.rows.min()), int(piece.columns.min())
    bottom, right = int(piece.rows.max()), int(piece.columns.max())
    if _is_dense(bottom - top + 1, right - left + 1, len(piece.rows)):
        yield _Tile(piece.xml, np.arange(top, bottom + 1), np.arange(left, right + 1), top, left)
    else:
        yield from _closed_up(piece, np.arange(len(piece.rows)))


def _closed_up(piece: Piece, cells: NDArray[np.intp]) -> Iterator[_Tile]:
    """Give these cells new addresses, without the empty rows and columns between them."""
    rows, down = np.unique(piece.rows[cells].astype(np.int64), return_inverse=True)
    columns, across = np.unique(piece.columns[cells].astype(np.int64), return_inverse=True)
    if not _is_dense(len(rows), len(columns), len(cells)):
        yield from _closed_up(piece, cells[down < len(rows) // 2])
        yield from _closed_up(piece, cells[down >= len(rows) // 2])
        return
    letters = [column_letters(column + 1).encode() for column in range(len(columns))]
    xml = b"".join(
        b'<c r="%b%d"%b</c>' % (letters[column], row + 1, piece.cell(index).split(b'"', 2)[2])
        for index, row, column in zip(cells.tolist(), down.tolist(), across.tolist(), strict=True)
    )
    yield _Tile(b"<row>%b</row>" % xml, rows, columns)


def _shared_strings(structure: Structure, pieces: Sequence[Piece]) -> bytes:
    """Return the shared strings, with blanks for those that a small sheet cannot be using."""
    package = structure.package
    part = package.linked(structure.part, "sharedStrings")
    if part is None or not pieces:
        return b"<sst></sst>"
    if package.size(part) < limits.MEGABYTE + 8 * sum(len(piece.xml) for piece in pieces):
        return b"".join(package.xml_blocks(part))
    numbers = {int(number) for piece in pieces for number in _WHOLE_NUMBER.findall(piece.xml)}
    wanted = sorted(numbers, reverse=True)
    kept: list[bytes] = []
    written = passed = 0
    held = b""
    for block in package.xml_blocks(part):
        if not wanted:
            break
        held += block
        if not (first := _STRING.search(held)):
            held = held[-50:]
            continue
        closing = b"</" + first[0][1:-1] + b">"
        empty = first[0][:-1] + b"/>"
        *strings, held = (
            held[first.start() :].replace(empty, first[0][:-1] + b">" + closing).split(closing)
        )
        while wanted and wanted[-1] < passed + len(strings):
            number = wanted.pop()
            kept += b"<si/>" * (number - written), strings[number - passed], closing
            written = number + 1
        passed += len(strings)
    return b"<sst>%b</sst>" % b"".join(kept)


def _workbook(
    tiles: Sequence[_Tile], strings: bytes, formats: NumberFormats, date1904: bool
) -> CalamineWorkbook:
    def links(kind: str, targets: Sequence[str]) -> str:
        listed = "".join(
            f'<Relationship Id="{number}" Type="{_OFFICE}/{kind}" Target="{target}"/>'
            for number, target in enumerate(targets)
        )
        return f"<Relationships>{listed}</Relationships>"

    parts = [f"worksheets/{number}.xml" for number in range(len(tiles))]
    sheets = "".join(f'<sheet name="{number}" r:id="{number}"/>' for number in range(len(tiles)))
    codes = "".join(
        f'<numFmt numFmtId="{number}" formatCode="{escaped(code)}"/>'
        for number, code in formats.custom.items()
    )
    styles = "".join(f'<xf numFmtId="{number}"/>' for number in formats.by_style)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("_rels/.rels", links("officeDocument", ["xl/workbook.xml"]))
        archive.writestr("xl/_rels/workbook.xml.rels", links("worksheet", parts))
        archive.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{_OFFICE}"><workbookPr date1904="{date1904:d}"/>'
            f"<sheets>{sheets}</sheets></workbook>",
        )
        archive.writestr(
            "xl/styles.xml",
            f"<styleSheet><numFmts>{codes}</numFmts><cellXfs>{styles}</cellXfs></styleSheet>",
        )
        archive.writestr("xl/sharedStrings.xml", strings)
        for part, tile in zip(parts, tiles, strict=True):
            xml = b"<worksheet><sheetData>%b</sheetData></worksheet>" % tile.xml
            archive.writestr(f"xl/{part}", xml)
    file.seek(0)
    return CalamineWorkbook.from_filelike(file)


def _mend_negative_dates(
    cells: NDArray[np.object_], found: SheetIndex, formats: NumberFormats, date1904: bool
) -> None:
    """calamine takes a negative number of days for a time of day, and drops the days."""
    for piece in found.pieces:
        minus = [sign.start() for sign in re.finditer(b"<v>-", piece.xml)]
        indexes = piece.starts.searchsorted(minus) - 1
        down = found.rows.searchsorted(piece.rows[indexes])
        across = found.columns.searchsorted(piece.columns[indexes])
        for at, cell in enumerate(cells[down, across]):
            if type(cell) is dt.time:
                xml = piece.cell(indexes[at])
                cells[down[at], across[at]] = _negative_date(xml, formats.of(xml), date1904)


def _negative_date(xml: bytes, number_format: str | None, date1904: bool) -> Scalar:
    days = None
    with suppress(ValueError, IndexError, OverflowError):
        days = float(_VALUE.findall(xml)[0])
        span = serials.to_span(days)
        if not re.search("[dy]", number_format or "d", re.IGNORECASE):
            return span
        moment = serials.epoch(date1904) + span
        return moment if span % serials.DAY else moment.date()
    return days


def _unsaved(
    cells: NDArray[np.object_], found: SheetIndex, placeholders: bool
) -> list[tuple[int, int]]:
    """List the formulas without a saved result, and blank the zeros that stand in for one."""
    if not (pieces := [piece for piece in found.pieces if piece.has_formula.any()]):
        return []
    rows = np.concatenate([piece.rows[piece.has_formula] for piece in pieces])
    columns = np.concatenate([piece.columns[piece.has_formula] for piece in pieces])
    down, across = found.rows.searchsorted(rows), found.columns.searchsorted(columns)
    values = cells[down, across]
    missing = np.equal(values, np.array(None))
    if placeholders:
        # XlsxWriter stores the results it is given, so a zero among other results is real.
        zero = np.array([type(value) is float and value == 0 for value in values])
        missing |= ~np.isin(columns, columns[~zero & ~missing])
        cells[down[missing], across[missing]] = None
    return list(zip(rows[missing].tolist(), columns[missing].tolist(), strict=True))
