"""Render a `Sheet` on an openpyxl Worksheet."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any

from openpyxl.cell import Cell
from openpyxl.chart.chartspace import ChartSpace
from openpyxl.chart.reader import read_chart
from openpyxl.styles import Alignment, Border, PatternFill, Side
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.hyperlink import Hyperlink
from openpyxl.worksheet.page import PageMargins
from openpyxl.worksheet.pagebreak import Break
from openpyxl.worksheet.properties import PageSetupProperties
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.xml.functions import fromstring

from xlnn.books.base import is_own_name, own_names
from xlnn.books.cells import cell_format, merges, strips, table_area, widths
from xlnn.books.xlsx.dialect import Dialect
from xlnn.books.xlsx.markup import coded_controls
from xlnn.books.xlsx.styles import RULE_COLOUR, argb
from xlnn.books.xlsx.write.charts import ChartWriter
from xlnn.books.xlsx.write.rows import storable
from xlnn.books.xlsx.write.worksheet import MARGINS, UNHIDDEN_WIDTH
from xlnn.sheet import (
    CellError,
    Formula,
    Sheet,
    Style,
    Value,
    address,
    column_letters,
    quoted,
)

_CENTIMETRES_PER_PIXEL = 2.54 / 96


def render(sheet: Sheet, target: Worksheet, date1904: bool) -> None:
    """Give an empty worksheet the sheet's cells, layout, names and charts."""
    cells = strips(sheet)
    painted: dict[Style, Any] = {}
    for strip in cells:
        looks: dict[str | None, Any] = {}
        for row, value in enumerate(strip.cells(strip.row, strip.end), strip.row):
            cell: Any = target.cell(row, strip.column)
            _set_value(cell, value, date1904)
            code = cell_format(value, strip.style.number_format)
            if code not in looks:
                style = replace(strip.style, number_format=code)
                looks[code] = painted[style] = painted.get(style) or _paint(cell, style)
            cell._style = copy(looks[code])  # setting fonts and fills cell by cell is 20x slower
    for area in merges(sheet):
        target.merge_cells(area.address())
    for column, width in widths(sheet).items():
        target.column_dimensions[column_letters(column)].width = width or UNHIDDEN_WIDTH
        target.column_dimensions[column_letters(column)].hidden = not width
    for row, height in sheet.heights.items():
        target.row_dimensions[row].height = height or None
        target.row_dimensions[row].hidden = not height
    if table := table_area(sheet):
        target.freeze_panes = address(2, sheet.frozen_columns + 1)
        target.auto_filter.ref = table.address()
    for link in sheet.links:
        at = address(link.row, link.column)
        target[at].hyperlink = Hyperlink(at, location=f"{quoted(link.sheet)}!{link.cell}")
    for drop_down in sheet.drop_downs:
        validation = DataValidation(
            "list",
            drop_down.choices.address(fixed=True),
            allow_blank=True,
            showErrorMessage=drop_down.strict,
            sqref=address(drop_down.row, drop_down.column),
        )
        target.add_data_validation(validation)
    target.sheet_view.showGridLines = sheet.gridlines
    for name in [*filter(is_own_name, target.defined_names)]:
        del target.defined_names[name]
    for name, formula in own_names(sheet).items():
        target.defined_names.add(DefinedName(name, hidden=True, attr_text=formula))
    _set_page(sheet, target)
    typeface = Cell(target, 1, 1).font.name or "Calibri"
    _add_charts(sheet, target, ChartWriter(sheet.name, cells, Dialect(), date1904, typeface))


def _set_value(cell: Any, value: Value, date1904: bool) -> None:
    if isinstance(value, Formula):
        cell.value = coded_controls(value.text)
        return
    stored = storable(value, date1904)
    if isinstance(stored, str):
        # Past the setter, which takes "=1+1" for a formula and "#N/A" for an error.
        cell._value, cell.data_type = coded_controls(stored), "s"
    elif isinstance(stored, CellError):
        cell.value = stored.code
    else:
        cell.value = value


def _paint(cell: Any, style: Style) -> Any:
    """Style one cell, and return the style in the form that other cells can share."""
    cell._style = None
    if style.bold or style.italic or style.size or style.colour:
        font = copy(cell.font)
        font.b, font.i, font.sz = style.bold, style.italic, style.size or font.sz
        font.color = argb(style.colour) if style.colour else font.color
        cell.font = font
    if style.fill:
        cell.fill = PatternFill("solid", fgColor=argb(style.fill))
    if style.rule:
        cell.border = Border(bottom=Side("thin", color=argb(RULE_COLOUR)))
    if style.align or style.valign or style.wrap:
        cell.alignment = Alignment(style.align, style.valign, wrap_text=style.wrap or None)
    cell.number_format = style.number_format or "General"
    return cell._style


def _set_page(sheet: Sheet, target: Worksheet) -> None:
    target.page_margins = PageMargins(**MARGINS)
    if sheet.print_area:
        target.print_area = sheet.print_area.address()
        target.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
        target.page_setup.fitToHeight = 0
    for row in sheet.page_breaks:
        target.row_breaks.append(Break(id=row - 1))


def _add_charts(sheet: Sheet, target: Worksheet, writer: ChartWriter) -> None:
    """Have openpyxl load the XML that a file gets, so that the two cannot look different."""
    for chart in sheet.charts:
        tree: Any = fromstring(writer.xml(chart).encode())
        space: Any = ChartSpace.from_tree(tree)
        drawn = read_chart(space)  # type: ignore[no-untyped-call]
        drawn.graphical_properties, drawn.visible_cells_only = space.spPr, False
        drawn.width = chart.width * _CENTIMETRES_PER_PIXEL
        drawn.height = chart.height * _CENTIMETRES_PER_PIXEL
        target.add_chart(drawn, address(chart.row, chart.column))
