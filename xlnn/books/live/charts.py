"""Draw a `Chart` as a native chart in an open workbook."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import cycle
from typing import Any

from xlnn.books.live.calls import DASHED, LABELS_LOW, Calls
from xlnn.sheet import GUIDE_COLOUR, SERIES_COLOURS, Axis, Chart, address, quoted

_TYPES = {
    "scatter": "xy_scatter",
    "line": "line",
    "column": "column_clustered",
    "bar": "bar_clustered",
}
_POINTS_PER_PIXEL = 0.75
_LONGEST_TITLE = 255


def draw_chart(calls: Calls, sheet: Any, name: str, chart: Chart) -> None:
    drawn = sheet.charts.add(
        width=chart.width * _POINTS_PER_PIXEL,
        height=chart.height * _POINTS_PER_PIXEL,
        chart_type=_TYPES[chart.kind],
        source=sheet.range(chart.y.address()),
        plot_by="columns",
        anchor=sheet.range(address(chart.row, chart.column)),
    )
    colours = cycle(SERIES_COLOURS)
    for index, column in enumerate(range(chart.y.left, chart.y.right + 1)):
        series = drawn.series(index + 1)
        # Excel guesses which cells are names, and takes a class called 1 for a value.
        values = replace(chart.y, top=chart.y.top + 1, left=column, right=column)
        calls.put(
            series.api,
            Values=sheet.range(values.address()).api,
            Name=f"={quoted(name)}!{address(chart.y.top, column, fixed=True)}",
        )
        usual = "dots" if chart.kind == "scatter" else "line"
        mark = chart.marks[index] if index < len(chart.marks) else usual
        _paint(calls, series, chart.kind, mark, GUIDE_COLOUR if mark == "guide" else next(colours))
    drawn.set_x_axis_values(sheet.range(chart.x.address()))
    calls.put(drawn.api[1], PlotVisibleOnly=False)  # or a filter on the sheet would thin it out
    drawn.title = _title(chart.title)
    if chart.legend:
        drawn.legend.position = "bottom"
    else:
        drawn.legend.visible = False
    _label(calls, drawn.category_axis, chart.x_axis, has_scale=chart.kind == "scatter")
    _label(calls, drawn.value_axis, chart.y_axis, has_scale=True)
    if chart.kind == "bar":  # Excel starts at the bottom, and reversing takes the scale to the top
        drawn.category_axis.set(reverse_order=True, crosses="maximum")


def _paint(calls: Calls, series: Any, kind: str, mark: str, colour: str) -> None:
    if kind in ("column", "bar"):
        series.set(fill_color=colour)
    elif mark == "dots":
        series.set(
            marker_style="circle",
            marker_size=4,
            marker_foreground_color=colour,
            marker_background_color=colour,
        )
    else:
        if kind == "scatter":
            series.chart_type = "xy_scatter_lines_no_markers"
        series.line_color = colour
        if mark == "guide":
            line = calls.part(calls.part(series.api, "Format"), "Line")
            calls.put(line, DashStyle=calls.constant(DASHED))


def _label(calls: Calls, drawn: Any, axis: Axis, *, has_scale: bool) -> None:
    drawn.title = _title(axis.title)
    native = drawn.api
    # Or the labels would sit in the middle of a chart that has values below zero.
    calls.put(native, TickLabelPosition=calls.constant(LABELS_LOW))
    if axis.number_format:
        calls.put(calls.part(native, "TickLabels"), NumberFormat=axis.number_format)
    for member, end in (("MinimumScale", axis.low), ("MaximumScale", axis.high)):
        if has_scale and end is not None and math.isfinite(end) and axis.low != axis.high:
            calls.put(native, **{member: float(end)})


def _title(text: str) -> str | None:
    """A title that starts with "=" would be taken for a link to a cell."""
    return (f" {text}" if text.startswith("=") else text)[:_LONGEST_TITLE] or None
