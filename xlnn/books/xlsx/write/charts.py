"""The XML of native charts. Each carries its values, for viewers that do not read the cells."""

from __future__ import annotations

import datetime as dt
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from xlnn.books.cells import Strip, cell_format, column_cells
from xlnn.books.xlsx.dialect import Dialect
from xlnn.books.xlsx.markup import DECLARATION, escaped
from xlnn.books.xlsx.write.rows import storable
from xlnn.sheet import GUIDE_COLOUR, SERIES_COLOURS, Area, Axis, Chart, address, quoted

EMU_PER_PIXEL = 9_525
_EMU_PER_POINT = 12_700
_TITLE, _LABEL, _AXIS, _GRID = "#262626", "#595959", "#BFBFBF", "#E7E7E7"
_X, _Y = 1001, 1002  # the ids of the axes
_FIRST_YEAR = 1904  # that every workbook can show as a date
_MONTHLY = 29  # days between dates, from which on an axis counts in months
_DATE_LABELS = 6
_MANY_DOTS, _VERY_MANY_DOTS = 100, 1_000
_CROWDED_OPACITY = 65  # per cent
_LONGEST_TITLE = 255  # that Excel allows
_NO_LINE = "<a:ln><a:noFill/></a:ln>"


def drawing_xml(charts: Sequence[Chart], link_ids: Sequence[str], dialect: Dialect) -> str:
    """Return the part that places a sheet's charts."""
    frames = "".join(
        f"<xdr:oneCellAnchor><xdr:from><xdr:col>{chart.column - 1}</xdr:col>"
        f"<xdr:colOff>0</xdr:colOff><xdr:row>{chart.row - 1}</xdr:row><xdr:rowOff>0</xdr:rowOff>"
        f'</xdr:from><xdr:ext cx="{round(chart.width * EMU_PER_PIXEL)}" '
        f'cy="{round(chart.height * EMU_PER_PIXEL)}"/><xdr:graphicFrame macro="">'
        f'<xdr:nvGraphicFramePr><xdr:cNvPr id="{number + 1}" name="Chart {number}" '
        f'descr="{escaped(chart.title)}"/><xdr:cNvGraphicFramePr/></xdr:nvGraphicFramePr>'
        '<xdr:xfrm><a:off x="0" y="0"/><a:ext cx="0" cy="0"/></xdr:xfrm>'
        f'<a:graphic><a:graphicData uri="{dialect.drawing("chart")}">'
        f'<c:chart xmlns:c="{dialect.drawing("chart")}" xmlns:r="{dialect.links}" r:id="{link}"/>'
        "</a:graphicData></a:graphic></xdr:graphicFrame><xdr:clientData/></xdr:oneCellAnchor>"
        for number, (chart, link) in enumerate(zip(charts, link_ids, strict=True), 1)
    )
    return (
        f'{DECLARATION}<xdr:wsDr xmlns:xdr="{dialect.drawing("spreadsheetDrawing")}" '
        f'xmlns:a="{dialect.drawing("main")}">{frames}</xdr:wsDr>'
    )


@dataclass(frozen=True)
class ChartWriter:
    """Draws the charts of one sheet."""

    sheet: str
    strips: Sequence[Strip]
    dialect: Dialect
    date1904: bool
    typeface: str

    def xml(self, chart: Chart) -> str:
        """Return the whole part for one chart."""
        typeface = f'<a:defRPr><a:latin typeface="{escaped(self.typeface)}"/></a:defRPr>'
        legend = f"<c:legend>{_set(legendPos='b', overlay=0)}{_labels()}</c:legend>"
        legend = legend if chart.legend else ""
        return (
            f'{DECLARATION}<c:chartSpace xmlns:c="{self.dialect.drawing("chart")}" '
            f'xmlns:a="{self.dialect.drawing("main")}">'
            f"{_set(date1904=int(self.date1904), roundedCorners=0)}<c:chart>"
            f"{_title(chart.title, 12, _TITLE, bold=True)}"
            f"{_set(autoTitleDeleted=int(not chart.title))}"
            f"<c:plotArea><c:layout/>{self._plot(chart)}{self._axes(chart)}"
            f"<c:spPr><a:noFill/></c:spPr></c:plotArea>{legend}"
            f"{_set(plotVisOnly=0, dispBlanksAs='gap')}</c:chart>"
            f"<c:spPr>{_fill('#FFFFFF')}{_line('#D9D9D9')}</c:spPr>"
            f"{_text(typeface)}</c:chartSpace>"
        )

    def _plot(self, chart: Chart) -> str:
        colours = itertools.cycle(SERIES_COLOURS)
        columns = range(chart.y.left, chart.y.right + 1)
        usual = {"scatter": "dots", "line": "line"}.get(chart.kind, "bars")
        marks = itertools.chain(chart.marks if usual != "bars" else (), itertools.repeat(usual))
        series = "".join(
            self._series(chart, column, mark, GUIDE_COLOUR if mark == "guide" else next(colours))
            for column, mark in zip(columns, marks, strict=False)
        )
        series, axes = _set(varyColors=0) + series, _set(axId=_X) + _set(axId=_Y)
        if chart.kind == "scatter":
            return (
                f"<c:scatterChart>{_set(scatterStyle='lineMarker')}{series}{axes}</c:scatterChart>"
            )
        if chart.kind == "line":
            lines = _set(grouping="standard") + series + _set(marker=1)
            return f"<c:lineChart>{lines}{axes}</c:lineChart>"
        kind = _set(barDir="bar" if chart.kind == "bar" else "col", grouping="clustered")
        # Strict files spell percentages in a way that Office may not read, so they get none.
        gap = "" if self.dialect.strict else _set(gapWidth=45)
        return f"<c:barChart>{kind}{series}{gap}{axes}</c:barChart>"

    def _series(self, chart: Chart, column: int, mark: str, colour: str) -> str:
        number = column - chart.y.left
        name = self._reference(Area(chart.y.top, column, chart.y.top, column), "str")
        y = Area(chart.y.top + 1, column, max(chart.y.bottom, chart.y.top + 1), column)
        points = y.height
        if mark == "bars":
            look = f"<c:spPr>{_fill(colour)}{_NO_LINE}</c:spPr>{_set(invertIfNegative=0)}"
        elif mark == "dots" or points == 1:
            opacity = None if points < _MANY_DOTS or self.dialect.strict else _CROWDED_OPACITY
            size = 6 if points < _MANY_DOTS else 4 if points < _VERY_MANY_DOTS else 3
            look = (
                f"<c:spPr>{_NO_LINE}</c:spPr><c:marker>"
                f"{_set(symbol='circle', size=size)}"
                f"<c:spPr>{_fill(colour, opacity)}{_NO_LINE}</c:spPr></c:marker>"
            )
        else:
            line = _line(colour, 1.25, dashed=True) if mark == "guide" else _line(colour, 2)
            look = f"<c:spPr>{line}</c:spPr><c:marker>{_set(symbol='none')}</c:marker>"
        across, up = ("xVal", "yVal") if chart.kind == "scatter" else ("cat", "val")
        x = self._reference(chart.x, "num" if chart.kind == "scatter" else None)
        return (
            f"<c:ser>{_set(idx=number, order=number)}<c:tx>{name}</c:tx>{look}"
            f"<c:{across}>{x}</c:{across}>"
            f"<c:{up}>{self._reference(y, 'num')}</c:{up}>"
            f"{'' if mark == 'bars' else _set(smooth=0)}</c:ser>"
        )

    def _reference(self, area: Area, kind: str | None) -> str:
        """Refer to cells as "num" or "str"; with None, as whichever they are."""
        cells = column_cells(self.strips, area.left, area.top, area.bottom)
        values = {at: storable(cell, self.date1904) for at, cell in enumerate(cells)}
        values = {at: value for at, value in values.items() if value is not None}
        numbers = {at: value for at, value in values.items() if type(value) in (int, float)}
        kind = kind or ("num" if len(numbers) == len(values) else "str")
        points = "".join(
            f'<c:pt idx="{at}"><c:v>{escaped(str(value))}</c:v></c:pt>'
            for at, value in (numbers if kind == "num" else values).items()
        )
        shown = cell_format(cells[0], None) if cells else None
        code = f"<c:formatCode>{shown or 'General'}</c:formatCode>" if kind == "num" else ""
        place = (
            area.address(fixed=True) if len(cells) > 1 else address(area.top, area.left, fixed=True)
        )
        return (
            f"<c:{kind}Ref><c:f>{escaped(quoted(self.sheet))}!{place}</c:f><c:{kind}Cache>{code}"
            f"{_set(ptCount=len(cells))}{points}</c:{kind}Cache></c:{kind}Ref>"
        )

    def _axes(self, chart: Chart) -> str:
        if chart.kind == "scatter":
            between = _set(crossBetween="midCat")
            x = _axis(chart.x_axis, _X, "b", gridlines=True)
            y = _axis(chart.y_axis, _Y, "l", gridlines=True)
            return f"<c:valAx>{x}{between}</c:valAx><c:valAx>{y}{between}</c:valAx>"
        lying = chart.kind == "bar"
        names = Axis(chart.x_axis.title, chart.x_axis.number_format)
        x = _axis(names, _X, "l" if lying else "b", reverse=lying, level=chart.kind == "line")
        # With the first bar on top, the far end of the bars' axis is the bottom.
        y = _axis(chart.y_axis, _Y, "b" if lying else "l", gridlines=True, at_far_end=lying)
        y += _set(crossBetween="midCat" if chart.kind == "line" else "between")
        cells = column_cells(self.strips, chart.x.left, chart.x.top, chart.x.bottom)
        dates = [cell for cell in cells if isinstance(cell, dt.date) and cell.year >= _FIRST_YEAR]
        if chart.kind == "line" and len(dates) == len(cells) > 1:  # as Excel itself would choose
            return f"<c:dateAx>{x}{_time_units(dates)}</c:dateAx><c:valAx>{y}</c:valAx>"
        x += _set(auto=0, lblAlgn="ctr")
        if chart.kind == "line" and (step := _label_step(len(cells))) > 1:
            x += _set(tickLblSkip=step, tickMarkSkip=step)
        elif lying:
            x += _set(tickLblSkip=1)
        return f"<c:catAx>{x}{_set(noMultiLvlLbl=0)}</c:catAx><c:valAx>{y}</c:valAx>"


def _time_units(dates: Sequence[dt.date]) -> str:
    """Return a date axis' unit, and a round step that leaves room for each label."""
    days = (dates[-1] - dates[0]).days
    if days / (len(dates) - 1) < _MONTHLY:
        step = 7 * math.ceil(days / 7 / _DATE_LABELS)
        return _set(auto=0, baseTimeUnit="days", majorUnit=max(step, 1), majorTimeUnit="days")
    least = days / _MONTHLY / _DATE_LABELS
    least = max(least, days / (len(dates) - 1) / 31)
    step = next((n for n in (1, 2, 3, 6) if n >= least), 12 * math.ceil(least / 12))
    return _set(auto=0, baseTimeUnit="months", majorUnit=step, majorTimeUnit="months")


def _label_step(points: int) -> int:
    """Return a round step that leaves about ten labels."""
    power = 10 ** max(int(math.log10(max(points, 1) / 12)), 0)
    return min(next(power * n for n in (1, 2, 5, 10, 20) if points <= 12 * power * n), 30_000)


def _axis(
    axis: Axis,
    number: int,
    side: str,
    gridlines: bool = False,
    reverse: bool = False,
    at_far_end: bool = False,
    level: bool = False,
) -> str:
    ends = {"max": axis.high, "min": axis.low}
    bounds = {end: float(at) for end, at in ends.items() if at is not None and math.isfinite(at)}
    if bounds.get("min", -math.inf) >= bounds.get("max", math.inf):
        bounds = {}
    return (
        f"{_set(axId=number)}<c:scaling>"
        f"{_set(orientation='maxMin' if reverse else 'minMax', **bounds)}</c:scaling>"
        f"{_set(delete=0, axPos=side)}"
        + (
            f"<c:majorGridlines><c:spPr>{_line(_GRID)}</c:spPr></c:majorGridlines>"
            if gridlines
            else ""
        )
        + _title(axis.title, 10, _LABEL, upright=side == "l")
        + f'<c:numFmt formatCode="{escaped(axis.number_format or "General")}" '
        f'sourceLinked="{int(not axis.number_format and not gridlines)}"/>'
        # Labels go by the plot's edge; beside the axis they would sit among negative values.
        f"{_set(majorTickMark='none', minorTickMark='none')}"
        f"{_set(tickLblPos='nextTo' if at_far_end else 'low')}"
        f"<c:spPr>{_line(_AXIS)}</c:spPr>{_labels(level)}"
        f"{_set(crossAx=_X + _Y - number, crosses='max' if at_far_end else 'autoZero')}"
    )


def _set(**settings: object) -> str:
    return "".join(f'<c:{name} val="{value}"/>' for name, value in settings.items())


def _fill(colour: str, opacity: int | None = None) -> str:
    alpha = f'<a:alpha val="{opacity * 1000}"/>' if opacity else ""
    return f'<a:solidFill><a:srgbClr val="{colour[1:]}">{alpha}</a:srgbClr></a:solidFill>'


def _line(colour: str, points: float = 0.75, dashed: bool = False) -> str:
    dash = '<a:prstDash val="dash"/>' if dashed else ""
    return f'<a:ln w="{round(points * _EMU_PER_POINT)}">{_fill(colour)}{dash}<a:round/></a:ln>'


def _text(font: str, level: bool = False) -> str:
    # A turn too small to see: at exactly 0, LibreOffice crams in every label.
    turn = ' rot="-100" vert="horz"' if level else ""
    return (
        f"<c:txPr><a:bodyPr{turn}/><a:lstStyle/><a:p><a:pPr>{font}</a:pPr>"
        '<a:endParaRPr lang="en-US"/></a:p></c:txPr>'
    )


def _labels(level: bool = False) -> str:
    return _text(f'<a:defRPr sz="900" b="0">{_fill(_LABEL)}</a:defRPr>', level)


def _title(text: str, size: int, colour: str, bold: bool = False, upright: bool = False) -> str:
    if not text:
        return ""
    turn = ' rot="-5400000" vert="horz"' if upright else ""
    font = f'sz="{size}00" b="{bold:d}">{_fill(colour)}'
    text = " ".join(text.split())
    shown = text if len(text) <= _LONGEST_TITLE else text[: _LONGEST_TITLE - 1] + "…"
    return (
        f"<c:title><c:tx><c:rich><a:bodyPr{turn}/><a:lstStyle/><a:p><a:pPr><a:defRPr {font}"
        f'</a:defRPr></a:pPr><a:r><a:rPr lang="en-US" {font}</a:rPr><a:t>{escaped(shown)}</a:t>'
        f"</a:r></a:p></c:rich></c:tx>{_set(overlay=0)}</c:title>"
    )
