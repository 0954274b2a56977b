"""Draw a sheet's charts as native charts in an open workbook."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import cycle

from xlnn.books import cells
from xlnn.books.live.canvas import Canvas
from xlnn.books.live.remote import Colour, ExcelConstant, Remote, optional
from xlnn.books.number_formats import shows_time
from xlnn.sheet import GUIDE_COLOUR, SERIES_COLOURS, Area, Axis, Chart, Sheet, address, quoted

_TYPES = {
    "scatter": ExcelConstant(-4169, "xyscatter"),
    "line": ExcelConstant(4, "line_chart"),
    "column": ExcelConstant(51, "column_clustered"),
    "bar": ExcelConstant(57, "bar_clustered"),
}
_SCATTER_LINE = ExcelConstant(75, "xy_scatter_lines_no_markers")
_BY_COLUMNS = ExcelConstant(2, "by_columns")
_X_AXIS, _Y_AXIS = ExcelConstant(1, "category_axis"), ExcelConstant(2, "value_axis")
_CIRCLE, _DASHED = ExcelConstant(8, "marker_style_circle"), ExcelConstant(-4115, "dash")
_BELOW = ExcelConstant(-4107, "legend_position_bottom")
_LABELS_LOW = ExcelConstant(-4134, "tick_label_position_low")
_AT_MAXIMUM = ExcelConstant(2, "axis_crosses_maximum")
_DOT_SIZE = 4
_POINTS_PER_PIXEL = 0.75
_LONGEST_TITLE = 255


def draw_charts(canvas: Canvas, sheet: Sheet) -> None:
    """Draw each chart of the sheet. One that Excel refuses is a warning."""
    left_of = cache(lambda column: canvas.range(address(1, column)).get("Left"))
    top_of = cache(lambda row: canvas.range(address(row, 1)).get("Top"))
    strips = cells.strips(sheet)
    linked = linked_formats(sheet, strips)
    for chart in sheet.charts:
        with optional(f"finish the chart '{chart.title}' on sheet '{sheet.name}'"):
            size = chart.width * _POINTS_PER_PIXEL, chart.height * _POINTS_PER_PIXEL
            box = left_of(chart.column), top_of(chart.row), *size
            drawn = canvas.excel.add_chart(canvas.sheet, box)
            _outline(drawn, chart, canvas.range(chart.y.address()))
            _plot(drawn, chart, sheet.name)
            _label(drawn, chart, strips, linked)
            if sheet.fields:
                drawn.put(PlotVisibleOnly=False)  # or the sheet's filter would thin it out


def linked_formats(sheet: Sheet, strips: Sequence[cells.Strip]) -> dict[Area, str]:
    """Return the number formats to give the charts' cells that have none.

    An axis shows its cells' format, and cells take one in fewer calls than axes do.
    """
    found = {}
    for chart in sheet.charts:
        for axis, area in ((chart.x_axis, chart.x), (chart.y_axis, _values(chart))):
            own = {
                strip.style.number_format
                for strip in strips
                if area.left <= strip.column <= area.right and strip.row <= area.top < strip.end
            }
            is_free = own <= {None, axis.number_format}
            if axis.number_format and is_free and not shows_time(axis.number_format):
                found[area] = axis.number_format
    return found


def _values(chart: Chart) -> Area:
    return replace(chart.y, top=chart.y.top + 1)


def _marks(chart: Chart) -> list[str]:
    """Return how each series is drawn."""
    usual = "dots" if chart.kind == "scatter" else "line"
    return [*chart.marks, *[usual] * (chart.y.width - len(chart.marks))]


def _chart_type(chart: Chart) -> ExcelConstant:
    is_all_lines = chart.kind == "scatter" and "dots" not in _marks(chart)
    return _SCATTER_LINE if is_all_lines else _TYPES[chart.kind]


def _outline(drawn: Remote, chart: Chart, source: Remote) -> None:
    """Give the chart its titles, its legend, its type and a series for each column."""
    # Told how many rows and columns are labels, Excel guesses nothing. It begins as a line chart,
    # as a scatter would take the first column for its x values.
    drawn.call(
        "ChartWizard",
        Source=source,
        Gallery=_TYPES["line"],
        Format=None,
        PlotBy=_BY_COLUMNS,
        CategoryLabels=0,
        SeriesLabels=1,
        HasLegend=chart.legend,
        Title=_title(chart.title),
        CategoryTitle=_title(chart.x_axis.title),
        ValueTitle=_title(chart.y_axis.title),
    )
    drawn.put(ChartType=_chart_type(chart))
    if not chart.title:  # Excel would show the name of a lone series
        drawn.put(HasTitle=False)
    if chart.legend:
        drawn.part("Legend").put(Position=_BELOW)


def _plot(drawn: Remote, chart: Chart, sheet: str) -> None:
    colours = cycle(SERIES_COLOURS)
    for index, column in enumerate(range(chart.y.left, chart.y.right + 1)):
        series = drawn.part("SeriesCollection", index + 1)
        name = address(chart.y.top, column, fixed=True)
        values = replace(_values(chart), left=column, right=column)
        places = name, chart.x.address(fixed=True), values.address(fixed=True)
        references = ",".join(f"{quoted(sheet)}!{place}" for place in places)
        series.put(Formula=f"=SERIES({references},{index + 1})")
        mark = _marks(chart)[index]
        _paint(series, chart, mark, Colour(GUIDE_COLOUR if mark == "guide" else next(colours)))


def _paint(series: Remote, chart: Chart, mark: str, colour: Colour) -> None:
    if chart.kind in ("column", "bar"):
        series.part("Interior").put(Color=colour)
    elif mark == "dots":
        series.put(MarkerStyle=_CIRCLE, MarkerSize=_DOT_SIZE)
        series.put(MarkerForegroundColor=colour, MarkerBackgroundColor=colour)
    else:
        if _chart_type(chart) == _TYPES["scatter"]:
            series.put(ChartType=_SCATTER_LINE)
        line = series.part("Border")
        line.put(Color=colour)
        if mark == "guide":
            line.put(LineStyle=_DASHED)


def _label(
    drawn: Remote, chart: Chart, strips: Sequence[cells.Strip], linked: Mapping[Area, str]
) -> None:
    """Set what the axes need beyond Excel's own choices."""
    is_scatter = chart.kind == "scatter"
    x, y = _scale(chart.x_axis) if is_scatter else {}, _scale(chart.y_axis)
    # An axis crosses the other at zero, and its labels would sit among the values below that.
    if _goes_below_zero(chart.y_axis, _values(chart), strips):
        x["TickLabelPosition"] = _LABELS_LOW
    if is_scatter and _goes_below_zero(chart.x_axis, chart.x, strips):
        y["TickLabelPosition"] = _LABELS_LOW
    if chart.kind == "bar":  # Excel starts at the bottom, and reversing takes the scale to the top
        x |= {"ReversePlotOrder": True, "Crosses": _AT_MAXIMUM}
    for which, axis, area, members in (
        (_X_AXIS, chart.x_axis, chart.x, x),
        (_Y_AXIS, chart.y_axis, _values(chart), y),
    ):
        needs_format = axis.number_format not in (None, linked.get(area))
        if members or needs_format:
            native = drawn.part("Axes", which)
            native.put(**members)
            if needs_format:
                native.part("TickLabels").put(NumberFormat=axis.number_format)


def _scale(axis: Axis) -> dict[str, float]:
    ends = {"MinimumScale": axis.low, "MaximumScale": axis.high}
    return {
        member: float(end)
        for member, end in ends.items()
        if end is not None and math.isfinite(end) and axis.low != axis.high
    }


def _goes_below_zero(axis: Axis, area: Area, strips: Sequence[cells.Strip]) -> bool:
    if axis.low is not None:
        return axis.low < 0
    return any(
        isinstance(cell, int | float) and cell < 0
        for column in range(area.left, area.right + 1)
        for cell in cells.column_cells(strips, column, area.top, area.bottom)
    )


def _title(text: str) -> str | None:
    """A title that starts with "=" would be taken for a link to a cell."""
    return (f" {text}" if text.startswith("=") else text)[:_LONGEST_TITLE] or None
