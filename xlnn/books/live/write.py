"""Render a `Sheet` on a sheet of an open workbook, in few calls."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.books import cells
from xlnn.books.cells import Strip
from xlnn.books.live.canvas import Canvas, joined, joined_sideways
from xlnn.books.live.charts import draw_charts, linked_formats
from xlnn.books.live.remote import HIDDEN, VISIBLE, Colour, ExcelConstant, Remote, optional
from xlnn.books.live.values import as_typed
from xlnn.books.xlsx.styles import RULE_COLOUR
from xlnn.sheet import MAX_FORMULA, Area, Formula, Hyperlink, Sheet, Style, address, quoted

_BAND = 100_000  # cells entered in one call
_WIDTH_STEP = 4  # characters: fitted widths are rounded up, so that many columns share a call

_ACROSS = {
    "left": ExcelConstant(-4131, "horizontal_align_left"),
    "center": ExcelConstant(-4108, "horizontal_align_center"),
    "right": ExcelConstant(-4152, "horizontal_align_right"),
}
_DOWN = {
    "top": ExcelConstant(-4160, "vertical_alignment_top"),
    "center": ExcelConstant(-4108, "vertical_alignment_center"),
}
_BOTTOM_EDGE, _BETWEEN_ROWS = (
    ExcelConstant(9, "edge_bottom"),
    ExcelConstant(12, "inside_horizontal"),
)
_CONTINUOUS = ExcelConstant(1, "continuous")
_LIST, _STOP = ExcelConstant(3, "validate_list"), ExcelConstant(1, "valid_alert_stop")
_BETWEEN = ExcelConstant(1, "operator_between")
_MANUAL_BREAK = ExcelConstant(-4135, "page_break_manual")


def write_cells(canvas: Canvas, wanted: Sheet, date1904: bool) -> None:
    """Give empty cells their values, styles, sizes and drop-downs."""
    if strips := cells.strips(wanted):
        _fill(canvas, strips, date1904)  # first: a cell formatted as text takes no formula
        styled = [pair for strip in strips for pair in _styles(strip)]
        styled += [(area, Style(code)) for area, code in linked_formats(wanted, strips).items()]
        _style(canvas, styled)
    canvas.at_once(cells.merges(wanted), lambda at: canvas.range(at).call("Merge", Across=True))
    widths = {
        column: width if column in wanted.widths else _WIDTH_STEP * math.ceil(width / _WIDTH_STEP)
        for column, width in cells.widths(wanted).items()
    }
    _size(canvas, "ColumnWidth", {Area(1, at, 1, at): width for at, width in widths.items()})
    _size(canvas, "RowHeight", {Area(at, 1, at, 1): size for at, size in wanted.heights.items()})
    for drop_down in wanted.drop_downs:
        rule = canvas.range(address(drop_down.row, drop_down.column), "Validation")
        source = f"={drop_down.choices.address(fixed=True)}"
        rule.call("Add", Type=_LIST, AlertStyle=_STOP, Operator=_BETWEEN, Formula1=source)
        if not drop_down.strict:
            rule.put(ShowError=False)


def finish(canvas: Canvas, wanted: Sheet, was_hidden: bool) -> None:
    """Add what the results can do without. Whatever Excel refuses of it is a warning."""
    sheet, where = canvas.sheet, f"sheet '{wanted.name}'"
    if was_hidden and not wanted.hidden:
        with optional(f"show {where}"):
            sheet.put(Visible=VISIBLE)
    if table := cells.table_area(wanted):
        with optional(f"add the filter to {where}"):
            if not canvas.is_new:
                sheet.put(AutoFilterMode=False)
            canvas.range(table.address()).call("AutoFilter", Field=1)
    if not wanted.hidden:
        with optional(f"freeze the headers or hide the gridlines of {where}"):
            _set_view(canvas, wanted)
    if wanted.links:
        with optional(f"add the links to {where}"):
            canvas.excel.add_links(sheet, (_link(canvas, link) for link in wanted.links))
    if not canvas.is_new:
        with optional(f"remove the earlier charts of {where}"):
            canvas.excel.delete_charts(sheet)
    draw_charts(canvas, wanted)
    if wanted.print_area:
        with optional(f"set the print layout of {where}"):  # refused when there is no printer
            _lay_out_pages(canvas, wanted.print_area, wanted.page_breaks)
    if wanted.hidden and not was_hidden:
        with optional(f"hide {where}"):
            sheet.put(Visible=HIDDEN)


def _link(canvas: Canvas, link: Hyperlink) -> tuple[Remote, str]:
    return canvas.range(address(link.row, link.column)), f"{quoted(link.sheet)}!{link.cell}"


def _set_view(canvas: Canvas, wanted: Sheet) -> None:
    """These belong to the window, which applies them to the sheet in front."""
    window = canvas.excel.window
    view: dict[str, Any] = {}
    if not canvas.is_new:
        view |= {"FreezePanes": False, "Split": False, "ScrollRow": 1, "ScrollColumn": 1}
    if not (canvas.is_new and wanted.gridlines):
        view["DisplayGridlines"] = wanted.gridlines
    if view or wanted.fields:
        canvas.sheet.call("Activate")
        window.put(**view)
    if wanted.fields:
        window.put(SplitColumn=wanted.frozen_columns, SplitRow=1, FreezePanes=True)


def _lay_out_pages(canvas: Canvas, area: Area, breaks: Sequence[int]) -> None:
    if not canvas.is_new:
        canvas.sheet.call("ResetAllPageBreaks")
    one_page_wide = {"Zoom": False, "FitToPagesWide": 1, "FitToPagesTall": False}
    canvas.sheet.part("PageSetup").put(PrintArea=area.address(fixed=True), **one_page_wide)
    for row in breaks:
        canvas.range(f"{row}:{row}").put(PageBreak=_MANUAL_BREAK)


def _fill(canvas: Canvas, strips: Sequence[Strip], date1904: bool) -> None:
    """Lay the cells out here, and hand them to Excel a band of rows at a time."""
    left, right = min(strip.column for strip in strips), max(strip.column for strip in strips)
    top, end = min(strip.row for strip in strips), max(strip.end for strip in strips)
    step = max(1, _BAND // (right - left + 1))
    for start in range(top, end, step):
        stop = min(start + step, end)
        band = np.full((stop - start, right - left + 1), None, object)
        for strip in strips:
            first, last = max(strip.row, start), min(strip.end, stop)
            if first < last:
                band[first - start : last - start, strip.column - left] = strip.cells(first, last)
        _enter(canvas, Area(start, left, stop - 1, right), band, date1904)


def _enter(canvas: Canvas, area: Area, band: NDArray[np.object_], date1904: bool) -> None:
    member = "Formula" if Formula in map(type, band.flat) else "Value"
    typed = [[as_typed(value, date1904) for value in row] for row in band.tolist()]
    alone = {}
    for r, row in enumerate(typed):
        for c, value in enumerate(row):
            if isinstance(value, str) and len(value) > MAX_FORMULA:  # too long for a block
                alone[address(area.top + r, area.left + c)], row[c] = value, ""
    canvas.range(area.address()).put(**{member: typed})
    for cell, text in alone.items():
        canvas.range(cell).put(Value=text)


def _size(canvas: Canvas, member: str, sizes: Mapping[Area, float]) -> None:
    def resize(size: float, place: str) -> None:
        canvas.range(place).put(**{member: float(size)})

    for size in sorted(set(sizes.values())):
        alike = (area for area in sizes if sizes[area] == size)
        canvas.at_once(joined_sideways(alike), partial(resize, size))


def _style(canvas: Canvas, styled: Iterable[tuple[Area, Style]]) -> None:
    """Set each trait once for all the cells that share it."""
    areas: dict[tuple[str, Any], list[Area]] = defaultdict(list)
    for area, style in styled:
        for trait, value in asdict(style).items():
            if value:
                areas[trait, value].append(area)
    for (trait, value), parts in areas.items():
        parts = joined(joined_sideways(parts))
        if trait == "rule":
            canvas.at_once(parts, partial(_rule, canvas, _BOTTOM_EDGE))
            tall = (area for area in parts if area.bottom > area.top)  # others have no inside
            canvas.at_once(tall, partial(_rule, canvas, _BETWEEN_ROWS))
        else:
            canvas.at_once(parts, partial(_set_trait, canvas, trait, value))


def _rule(canvas: Canvas, side: ExcelConstant, place: str) -> None:
    canvas.range(place).part("Borders", side).put(Color=Colour(RULE_COLOUR), LineStyle=_CONTINUOUS)


def _set_trait(canvas: Canvas, trait: str, value: Any, place: str) -> None:
    match trait:
        case "number_format":
            canvas.range(place).put(NumberFormat=value)
        case "bold" | "italic" | "size":
            canvas.range(place, "Font").put(**{trait.capitalize(): value})
        case "colour":
            canvas.range(place, "Font").put(Color=Colour(value))
        case "fill":
            canvas.range(place, "Interior").put(Color=Colour(value))
        case "align":
            canvas.range(place).put(HorizontalAlignment=_ACROSS[value])
        case "valign":
            canvas.range(place).put(VerticalAlignment=_DOWN[value])
        case "wrap":
            canvas.range(place).put(WrapText=True)
        case _:
            raise AssertionError(f"no way to set {trait}")


def _styles(strip: Strip) -> Iterator[tuple[Area, Style]]:
    """Dates go to Excel as numbers, so each run of them needs a format that shows a date."""
    own = strip.style.number_format
    area = Area(strip.row, strip.column, strip.end - 1, strip.column)
    if isinstance(strip.values, np.ndarray) and strip.values.dtype != object:
        yield area, strip.style
        return
    yield area, replace(strip.style, number_format=None)
    formats: list[str | None] = []
    for value in strip.cells(strip.row, strip.end):
        # Text and blanks look the same in a date's format, so they do not end a run.
        is_neutral = formats and formats[-1] != own and isinstance(value, str | None)
        formats.append(formats[-1] if is_neutral else cells.cell_format(value, own))
    top = strip.row
    for number_format, run in groupby(formats):
        bottom = top + len(list(run)) - 1
        yield replace(area, top=top, bottom=bottom), Style(number_format)
        top = bottom + 1
