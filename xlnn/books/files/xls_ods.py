"""Read .xls, .xlsb and .ods files, of which calamine gives the values and little else."""

from __future__ import annotations

import io
import struct
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import python_calamine as calamine
from numpy.typing import NDArray

from xlnn.books import grids, limits
from xlnn.books.base import Grid, Region, SheetInfo, check_sheet
from xlnn.books.files import binary_gaps
from xlnn.books.files.ods_gaps import close_up_ods, hidden_in_ods, restore_gaps
from xlnn.books.xlsx.package import Package, damaged, encrypted
from xlnn.errors import LimitError
from xlnn.sheet import Area

_SECTOR, _FAT_SECTORS_AT = 512, 44  # in the header of the container of an .xls file
_XLSB_WORKBOOK = "xl/workbook.bin"


class OlderSource:
    """An .xls, .xlsb or .ods workbook, loaded once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._numberings: dict[int, binary_gaps.Numbering] = {}  # by each sheet's position
        self._hidden: dict[int, list[range]] = {}  # columns, likewise
        # Loaded once, because calamine parses every sheet of an .xls or .ods when it opens one.
        with self._explained():
            self._workbook = calamine.CalamineWorkbook.from_filelike(self._contents())

    def sheets(self) -> Sequence[SheetInfo]:
        """Return the worksheets, without chart and macro sheets."""
        return [
            SheetInfo(sheet.name, hidden=sheet.visible != calamine.SheetVisibleEnum.Visible)
            for sheet in self._workbook.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]

    def regions(self) -> Sequence[Region]:
        """Return nothing, since calamine gives no ranges for these formats."""
        return []

    def read(self, sheet: str) -> Grid:
        """Return a sheet's values and hidden columns, and its merged cells if those are known."""
        check_sheet(sheet, self._workbook.sheet_names, self._path.name)
        grid = self._cells(sheet)
        spans = self._hidden.get(self._workbook.sheet_names.index(sheet), [])
        hidden = [at for at in grid.columns.tolist() if any(at in span for span in spans)]
        return replace(grid, hidden_columns=hidden)

    def _cells(self, sheet: str) -> Grid:
        with self._explained():
            try:
                found = self._workbook.get_sheet_by_name(sheet, load_merged_cells=True)
                merged = found.merged_cell_ranges
            except calamine.MergedCellsNotSupported:  # an .ods file
                found = self._workbook.get_sheet_by_name(sheet, load_merged_cells=False)
                merged = None
        with grids.dates_in_range(sheet):
            rows, columns, cells = _filled_rows(found)
        if merged is None:
            return restore_gaps(sheet, rows, columns, cells)
        if numbering := self._numberings.get(self._workbook.sheet_names.index(sheet)):
            if (rows > len(numbering.rows)).any() or (columns > len(numbering.columns)).any():
                raise damaged(self._path.name, f"the records of sheet '{sheet}' disagree")
            rows, columns = numbering.rows[rows - 1] + 1, numbering.columns[columns - 1] + 1
        areas = [Area(*(at + 1 for at in (*start, *end))) for start, end in merged]
        return grids.compact(sheet, rows, columns, cells, merged=areas)

    def _contents(self) -> io.BytesIO:
        if not zipfile.is_zipfile(self._path):
            size = self._path.stat().st_size
            limits.check_unpacked(self._path.name, size, size)
            return self._xls_closed_up(io.BytesIO(self._path.read_bytes()))
        contents = io.BytesIO()
        with self._path.open("rb") as file:
            package = Package(file, self._path.name)
            for part in package.parts():
                package.check_size(part)
            if "content.xml" in package:
                content = b"".join(package.blocks("content.xml"))
                self._hidden = hidden_in_ods(content)
                package.put("content.xml", [close_up_ods(content)])
            elif _XLSB_WORKBOOK in package:
                self._close_up_xlsb(package)
            package.save(contents)
        contents.seek(0)
        return contents

    def _xls_closed_up(self, contents: io.BytesIO) -> io.BytesIO:
        import olefile

        # What olefile cannot follow is left as it is, for calamine to read or refuse.
        with suppress(OSError, ValueError, LookupError, struct.error):
            closed_up = io.BytesIO(data := contents.getvalue())
            if _SECTOR * struct.unpack_from("<I", data, _FAT_SECTORS_AT)[0] > len(data):
                raise ValueError("olefile would follow a false count until memory ran out")
            container = olefile.OleFileIO(closed_up, raise_defects=olefile.DEFECT_INCORRECT)
            name = "Workbook" if container.exists("Workbook") else "Book"
            stream = bytearray(container.openstream(name).read())
            self._hidden = binary_gaps.hidden_in_xls(stream)
            if len(stream) < container.minisectorcutoff:  # olefile follows these two to their ends
                _check_chain(container.fat, container.root.isectStart)
                _check_chain(container.minifat, container.root.kids_dict[name.lower()].isectStart)
            numberings = binary_gaps.close_up_xls(stream)
            container.write_stream(name, bytes(stream))
            self._numberings, contents = numberings, closed_up
        contents.seek(0)
        return contents

    def _close_up_xlsb(self, package: Package) -> None:
        parts = {link.id: link.target for link in package.links(_XLSB_WORKBOOK, "worksheet")}
        workbook = bytearray().join(package.blocks(_XLSB_WORKBOOK))
        for position, link in enumerate(binary_gaps.xlsb_sheet_links(workbook)):
            if link in parts and parts[link] in package:
                records = bytearray().join(package.blocks(parts[link]))
                self._hidden[position] = binary_gaps.hidden_in_xlsb(records)
                if numbering := binary_gaps.close_up_xlsb(records):
                    self._numberings[position] = numbering
                    package.put(parts.pop(link), [bytes(records)])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except calamine.PasswordError as error:
            raise encrypted(self._path.name) from error
        except BaseException as error:
            if not (isinstance(error, calamine.CalamineError | OSError) or grids.is_panic(error)):
                raise
            if "limit exceeded" not in str(error):
                raise damaged(self._path.name, error) from error
            raise LimitError(
                f"A sheet of '{self._path.name}' spans more than {limits.MAX_CELLS:,} cells. Save "
                "the file as .xlsx, where empty rows and columns do not count."
            ) from error


def _check_chain(table: Sequence[int], sector: int) -> None:
    for _ in range(len(table) + 1):
        if sector >= len(table):
            return
        sector = table[sector]
    raise ValueError("a chain of sectors runs in a circle")


def _filled_rows(
    sheet: calamine.CalamineSheet,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.object_]]:
    """Return the numbers of the rows and columns, and the cells of the rows that hold any."""
    rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.start else ()
    filled = {at: row for at, row in enumerate(rows, 1) if row.count(None) < len(row)}
    cells, types = grids.from_calamine(list(filled.values()))
    for place in grids.places_of(cells, int) if int in types else ():
        cells[place] = float(cells[place])
    left = sheet.start[1] if sheet.start else 0
    return np.array(list(filled), np.int64), np.arange(cells.shape[1]) + left + 1, cells
