"""A book that is an openpyxl Workbook in memory. Saving it is the caller's business."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from openpyxl import Workbook
from openpyxl.utils.datetime import MAC_EPOCH
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.worksheet import Worksheet

from xlnn.books import grids
from xlnn.books.base import Grid, Region, SheetInfo, check_sheet, is_own_name, sheet_info
from xlnn.books.cells import plain
from xlnn.books.checks import check_fits, check_names, would_be_lost
from xlnn.books.number_formats import shows_time
from xlnn.books.openpyxl_sheet import render
from xlnn.books.references import named_region, parse_area, renamed
from xlnn.books.xlsx.markup import decoded_controls
from xlnn.common.serials import from_cell_serial
from xlnn.errors import WorkbookError
from xlnn.sheet import (
    Area,
    CellError,
    Sheet,
    column_number,
)


class MemoryBook:
    """The `Book` for an openpyxl Workbook, which its owner saves."""

    label = "the workbook"
    destination = None
    holds_data = True

    def __init__(self, workbook: Workbook) -> None:
        if workbook.write_only:
            raise WorkbookError(
                "A write-only Workbook cannot be read. Save it and pass the file's path instead."
            )
        self._workbook = workbook

    def sheets(self) -> Sequence[SheetInfo]:
        """Return the worksheets in their order."""
        return [_info(sheet) for sheet in self._workbook.worksheets]

    def regions(self) -> Sequence[Region]:
        """Return the Excel tables and named ranges."""
        sheets: list[Any] = self._workbook.worksheets
        tables = [
            Region(
                table.displayName,
                sheet.title,
                area,
                is_table=True,
                has_header=table.headerRowCount != 0,
                totals_rows=table.totalsRowCount or 0,
            )
            for sheet in sheets
            for table in getattr(sheet, "tables", {}).values()
            if (area := parse_area(table.ref))
        ]
        named = (
            named_region(name.name, name.attr_text or "")
            for scope in (self._workbook, *sheets)
            for name in scope.defined_names.values()
            if not name.hidden
        )
        titles = {sheet.title for sheet in sheets}
        return tables + [region for region in named if region and region.sheet in titles]

    def read(self, sheet: str) -> Grid:
        """Return the cells that the sheet would have once saved."""
        check_sheet(sheet, [info.name for info in self.sheets()], self.label)
        source: Any = self._workbook[sheet]
        filled = {
            (cell.row, cell.column): cell for cell in _cells(source) if cell.value is not None
        }
        places = np.array(list(filled), np.int64).reshape(-1, 2)
        formulas = {
            place: _formula(cell) for place, cell in filled.items() if cell.data_type == "f"
        }
        heights = getattr(source, "row_dimensions", {})
        merged = source.merged_cells.ranges if hasattr(source, "merged_cells") else ()

        def number_format(row: int, column: int) -> str | None:
            code = filled[row, column].number_format if (row, column) in filled else None
            return None if code == "General" else code

        return grids.scattered(
            sheet,
            places[:, 0],
            places[:, 1],
            np.fromiter(map(_value, filled.values()), object, len(filled)),
            unsaved=sorted(formulas),
            formulas=formulas,
            hidden_rows=[
                row
                for row in np.unique(places[:, 0]).tolist()
                if row in heights and heights[row].hidden
            ],
            hidden_columns=_hidden_columns(source),
            merged=[
                Area(area.min_row, area.min_col, area.max_row, area.max_col) for area in merged
            ],
            number_format=number_format,
        )

    def has_additions(self, sheet: str, charts: int) -> bool:
        """Whether a sheet has a note, a picture or a web link, or more charts than these."""
        source: Any = self._workbook[sheet]
        has_note = any(
            cell.comment is not None or (cell.hyperlink and cell.hyperlink.target)
            for cell in _cells(source)
        )
        return has_note or bool(source._images) or len(source._charts) > charts

    def is_as_written(self, sheet: str) -> bool:
        """Return False: a sheet in memory can be changed without a trace."""
        return False

    def is_referred_to(self, sheet: str, ignoring: Collection[str]) -> bool:
        """Whether a formula, name, chart or PivotTable outside these sheets refers to a sheet."""
        workbook: Any = self._workbook
        others = [
            workbook[title] for title in workbook.sheetnames if title not in (sheet, *ignoring)
        ]
        scopes = [workbook, *workbook.worksheets]
        texts = [name.attr_text for scope in scopes for name in scope.defined_names.values()]
        texts += (reference.f for other in others for reference in _chart_references(other))
        for other in (other for other in others if isinstance(other, Worksheet)):
            texts += (_formula(cell) for cell in _cells(other) if cell.data_type == "f")
            sources = (pivot.cache.cacheSource.worksheetSource for pivot in vars(other)["_pivots"])
            texts += (f"{source.sheet}!" for source in sources if source)
        mention = re.compile(re.escape(sheet.rpartition("'")[2]) + "'?!", re.IGNORECASE)
        return any(mention.search(text or "") for text in texts)

    def check_writable(self, names: Sequence[str]) -> None:
        """Raise what `write` would for sheets of these names."""
        workbook = self._workbook
        if workbook.read_only:
            raise WorkbookError(
                "A Workbook loaded with read_only=True cannot take new sheets. Load it without "
                "that option, or pass the file's path instead."
            )
        if workbook.security and workbook.security.lockStructure:
            raise WorkbookError(
                "The workbook has a locked structure, so it cannot take new sheets. Unlock it, or "
                "pass the file's path with another file as the output."
            )
        charts = [SheetInfo(sheet.title) for sheet in workbook.chartsheets]
        check_names(names, [*self.sheets(), *charts], self.label)
        replaced = {name.lower() for name in names}
        for sheet in workbook.worksheets:
            if sheet.title.lower() in replaced and vars(sheet)["_pivots"]:
                raise would_be_lost(sheet.title, self.label, "a PivotTable")

    def write(self, sheets: Sequence[Sheet], keep: Mapping[str, str] | None = None) -> None:
        """Add the sheets last, or replace in place the marked sheets of the same names."""
        self.check_writable([sheet.name for sheet in sheets])
        for sheet in sheets:
            check_fits(sheet)
        workbook, kept = self._workbook, {old.lower(): new for old, new in (keep or {}).items()}
        for sheet in sheets:
            titles = [title.lower() for title in workbook.sheetnames]
            position = titles.index(sheet.name.lower()) if sheet.name.lower() in titles else None
            old: Any = None if position is None else workbook[workbook.sheetnames[position]]
            is_active = old is not None and old is workbook.active
            if old is not None:
                workbook.remove(old)
            target = workbook.create_sheet(sheet.name, position)
            if old is not None:
                target.defined_names = old.defined_names
                target.sheet_properties.codeName = old.sheet_properties.codeName
            if sheet.name.lower() in kept:
                _put_back(workbook, old, kept)
            target.sheet_view.tabSelected = is_active
            target.sheet_state = "hidden" if sheet.hidden and not is_active else "visible"
            render(sheet, target, date1904=workbook.epoch == MAC_EPOCH)


def _info(sheet: Any) -> SheetInfo:
    names = {key: name.attr_text for key, name in sheet.defined_names.items() if is_own_name(key)}
    return sheet_info(sheet.title, sheet.sheet_state != "visible", names)


def _hidden_columns(sheet: Any) -> list[int]:
    found: list[int] = []
    for letter, columns in getattr(sheet, "column_dimensions", {}).items():
        if columns.hidden or columns.width == 0:
            found += range(column_number(letter), (columns.max or column_number(letter)) + 1)
    return sorted(found)


def _chart_references(sheet: Any) -> Iterator[Any]:
    """Yield each object whose `f` is the cells that a chart draws."""
    plots = (plot for chart in sheet._charts for plot in chart._charts)
    for series in (series for plot in plots for series in plot.series):
        for data in (series.tx, series.cat, series.val, series.xVal, series.yVal):
            yield from filter(None, (getattr(data, kind, None) for kind in ("numRef", "strRef")))


def _put_back(workbook: Any, sheet: Any, kept: Mapping[str, str]) -> None:
    """Add a removed sheet last, under the name that `kept` gives it."""
    sheet.title = kept[sheet.title.lower()]
    workbook._add_sheet(sheet)
    own = {key: copy(name) for key, name in sheet.defined_names.items() if is_own_name(key)}
    sheet.defined_names = type(sheet.defined_names)(own)
    sheet.sheet_properties.codeName, sheet.sheet_view.tabSelected = None, False
    for reference in _chart_references(sheet):
        reference.f = renamed(reference.f or "", kept)
    for cell in _cells(sheet):
        if cell.data_type == "f" and isinstance(cell.value, str):
            cell.value = renamed(cell.value, kept)
        if cell.hyperlink and cell.hyperlink.location:
            cell.hyperlink.location = renamed(cell.hyperlink.location, kept)


def _cells(sheet: Any) -> Iterator[Any]:
    if isinstance(sheet, Worksheet):
        # iter_rows would create every cell up to a stray one, in the caller's workbook.
        yield from vars(sheet)["_cells"].values()
    else:
        sheet.reset_dimensions()
        for row in sheet.iter_rows():
            yield from row


def _value(cell: Any) -> Any:
    """Return what reading the cell from a saved file would give."""
    value = plain(cell.value)
    if value is None or cell.data_type == "f":
        return None
    if cell.data_type == "n":
        if not (cell.has_style and shows_time(cell.number_format)):
            return float(value)
        value = from_cell_serial(float(value), cell.parent.parent.epoch == MAC_EPOCH)
    if isinstance(value, dt.datetime):
        day, time = value.date(), value.time()
        return day if time == dt.time() else dt.datetime.combine(day, time)
    if cell.data_type == "e":
        return CellError(value)
    return decoded_controls(str(value)) if cell.data_type == "s" else value


def _formula(cell: Any) -> str:
    text = cell.value.text if isinstance(cell.value, ArrayFormula) else cell.value
    return text.removeprefix("=") if isinstance(text, str) else ""
