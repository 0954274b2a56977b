"""The outlook sheet: the verdict, the charts, the forecasts by period, and the evidence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xlnn.books.cells import plain
from xlnn.books.number_formats import PERCENT, decimals
from xlnn.common.wording import counted
from xlnn.forecasting.accuracy import Accuracy
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.rows import Floats, Indexes
from xlnn.forecasting.history.grid import SUMS
from xlnn.forecasting.outlook import Outlook
from xlnn.report.forecast import charts
from xlnn.report.forecast.result import ForecastResult
from xlnn.report.forecast.tables import amount_format
from xlnn.report.page import CAUTION, CELL, COLUMNS, HEADLINE, Page
from xlnn.sheet import ASIDE, HEADER, TITLE, Sheet, Style, Value

_CHARTED = 4  # of the largest series
_SERIES_ACROSS, _SERIES_DOWN = 9, 20  # on the page; the whole grid is beside it
_MOST_ACROSS = 200  # series, beyond which even that grid has them down its side
_PERIODS_ON_PAGE = 62
_UNUSUAL = 10
_CHANGE = "+0.0%;-0.0%;0.0%"
_SUMS = ("Total", "All periods")


def outlook_sheet(
    name: str, outlook: Outlook, accuracy: Accuracy | None, result: ForecastResult, source: str
) -> Sheet:
    """`source` says which cells were read."""
    history, page = outlook.history, Page()
    length = counted(history.panel.length, history.panel.calendar.name)
    page.paragraph(f"Outlook for {history.target}", TITLE)
    page.paragraph(f"From {length} in {source}.", ASIDE)
    page.heading("Verdict")
    headline, *details = result.verdict
    page.paragraph(headline, HEADLINE)
    page.paragraph(" ".join(details))
    for warning in result.warnings:
        page.paragraph(warning, CAUTION)

    largest = np.argsort(-rows.or_zero(np.abs(outlook.series.forecast)).sum(1), kind="stable")
    is_partial = _whole_grid(page, outlook)
    if band := outlook.whole:
        title = f"Total {history.target}" if outlook.total else history.target
        past = outlook.past_total if outlook.total else history.panel.values[0]
        end = int(history.panel.ends.max())
        page.wide_chart(charts.history_and_forecast(page, outlook, title, past, band, end))
    _by_period(page, outlook, largest, is_partial)
    _largest_series(page, outlook, largest[:_CHARTED])
    evidence = charts.seasonal_pattern(page, outlook)
    if accuracy:
        _back_test(page, outlook, accuracy)
        evidence.insert(0, charts.error_by_horizon(page, outlook, accuracy))
    page.charts(evidence)
    _drivers(page, outlook)
    _unusual(page, outlook)
    page.heading("What was assumed")
    for note in result.notes:
        page.paragraph(note)
    page.paragraph(
        "Each forecast is the mean of five methods, once the season, the calendar and any drivers "
        "are allowed for. Nine actual values in ten should fall between Low and High. Nothing is "
        "stored: forecast again when there are new rows."
    )
    return page.sheet(name)


def _largest_series(page: Page, outlook: Outlook, largest: Indexes) -> None:
    panel, names = outlook.history.panel, outlook.history.names
    if len(names) == 1:
        return
    page.heading("Each series" if len(names) == len(largest) else "The largest series", keep=18)
    drawn = []
    for series in largest.tolist():
        past, band, end = panel.values[series], outlook.series.of(series), int(panel.ends[series])
        drawn.append(charts.history_and_forecast(page, outlook, names[series], past, band, end))
    page.charts([replace(chart, legend=not outlook.total) for chart in drawn])


def _grid(outlook: Outlook, chosen: Sequence[int]) -> tuple[list[str], list[str], Floats]:
    """Return the names of series and of periods, and the forecasts between them, with totals."""
    history, forecast = outlook.history, outlook.series.forecast
    every = history.names
    names, lines = [every[series] for series in chosen], [forecast[list(chosen)]]
    if total := outlook.total:
        if others := int(outlook.current.sum()) - len(chosen):
            names.append(f"{others:,} more")
            lines.append(total.forecast - rows.or_zero(lines[0]).sum(0))
        names += ["Total", "Low", "High"]
        lines += [total.forecast, total.low, total.high]
    elif len(every) == 1:
        names = ["Forecast", "Low", "High"]
        lines += [outlook.series.low, outlook.series.high]
    periods, values = history.spelling.captions(outlook.ordinals.max(0)), np.vstack(lines)
    if history.combine in SUMS:
        sums = values.sum(1)
        sums[len(sums) - 2 * bool(outlook.whole) :] = np.nan  # ranges do not add up
        periods, values = [*periods, "All periods"], np.column_stack([values, sums])
    return names, periods, values


def _whole_grid(page: Page, outlook: Outlook) -> bool:
    """Put every forecast beside the page, laid out as the data is, unless the page holds it so."""
    history, current = outlook.history, np.flatnonzero(outlook.current).tolist()
    fits = len(current) <= _SERIES_ACROSS and history.panel.horizon <= _PERIODS_ON_PAGE
    if fits and not history.periods_across:
        return False
    down, across, values = _grid(outlook, current)
    if not history.periods_across and len(current) <= _MOST_ACROSS:
        down, across, values = across, down, values.T
    figures = [[name, *map(plain, row)] for name, row in zip(down, values.tolist(), strict=True)]
    page.figures("Every forecast", ["", *across], figures, Style(amount_format(outlook)))
    return True


def _by_period(page: Page, outlook: Outlook, largest: Indexes, is_partial: bool) -> None:
    history = outlook.history
    largest = largest[outlook.current[largest]]
    series_down = history.periods_across or (
        len(largest) > _SERIES_ACROSS and history.panel.horizon <= 2 * COLUMNS
    )
    shown = _SERIES_DOWN if series_down else _SERIES_ACROSS
    chosen = sorted(largest.tolist()) if len(largest) <= shown else largest[: shown - 1].tolist()
    down, across, values = _grid(outlook, chosen)
    if history.panel.horizon > _PERIODS_ON_PAGE:
        across, values = across[:_PERIODS_ON_PAGE], values[:, :_PERIODS_ON_PAGE]
    corner = ", ".join(history.by)
    if not series_down:
        down, across, values = across, down, values.T
        corner = history.panel.calendar.name.capitalize()

    page.heading("Forecast", keep=min(len(down) + 2, 16))
    number_format = amount_format(outlook)
    for columns in np.array_split(np.arange(len(across)), -(-len(across) // (COLUMNS - 1))):
        page.line([corner, *(across[column] for column in columns)], HEADER)
        for name, line in zip(down, values[:, columns].tolist(), strict=True):
            style = replace(CELL, bold=name in _SUMS)
            page.line([name, *map(plain, line)], style, [number_format])
        page.skip()
    if outlook.total:
        page.paragraph(
            "Low and High are the total's own range. It is narrower than the series' ranges added "
            "up, since their errors partly cancel.",
            ASIDE,
        )
    if is_partial:
        page.paragraph(
            "The whole table is to the right of this page, under 'Every forecast'.", ASIDE
        )


def _back_test(page: Page, outlook: Outlook, accuracy: Accuracy) -> None:
    history = outlook.history
    origins = history.spelling.captions([trial.origin for trial in outlook.trials])
    page.heading("How it did from earlier dates", keep=8)
    page.paragraph(
        f"The forecast was made again with only the values up to {', '.join(origins)} in turn"
        + (", and with the drivers as they turned out." if history.drivers else ".")
    )
    lines: list[list[Value]] = []
    for guess in (accuracy.ours, *accuracy.baselines):
        figures = accuracy.metrics(guess)
        lines.append([guess.label, *(figures[key] for key in ("mae", "wape", "rmse", "bias"))])
    header = ["Method", "Typical miss (MAE)", "Share (WAPE)", "Large misses (RMSE)", "Bias"]
    number_format = amount_format(outlook)
    page.table(header, lines, [number_format, PERCENT, number_format, _CHANGE])


def _drivers(page: Page, outlook: Outlook) -> None:
    history, panel = outlook.history, outlook.history.panel
    if not history.drivers:
        return
    page.heading("What the drivers do")
    page.line(["Driver", "Change", "Effect"], HEADER)
    sizes = rows.mean(np.abs(panel.values))[:, 0]
    for place, driver in enumerate(history.drivers):
        spreads = rows.sd(panel.drivers[:, : panel.length, place])[:, 0]
        if not (weights := sizes * (spreads > 0)).any():
            continue
        step = 1.0 if driver.is_flag else _round_step(float(np.median(spreads[weights > 0])))
        effect = np.average(np.expm1(outlook.prediction.effects[:, place] * step), weights=weights)
        change = "From no to yes" if driver.is_flag else f"Up by {step:,.{decimals(step, 1)}f}"
        page.line([driver.name, change, float(effect)], CELL, [None, _CHANGE])
    page.paragraph(
        "These are what went together in the past, which need not be cause and effect.", ASIDE
    )


def _round_step(spread: float) -> float:
    """Return the power of ten that is nearest below a driver's usual movement."""
    return float(10 ** np.floor(np.log10(2 * spread)))


def _unusual(page: Page, outlook: Outlook) -> None:
    history, panel, expected = outlook.history, outlook.history.panel, outlook.prediction.expected
    surprises = rows.or_zero(np.abs(panel.values - expected))
    page.heading("Unusual past periods")
    if not (count := int(np.count_nonzero(surprises))):
        page.paragraph("None stands out from its neighbours and its season.")
        return
    page.paragraph(
        f"{counted(count, 'value')} stood far from what was usual, and had less pull on the "
        f"forecast.{' These are the largest.' if count > _UNUSUAL else ''}"
    )
    names, lines = history.names, []
    for cell in np.argsort(-surprises, axis=None)[: min(count, _UNUSUAL)].tolist():
        series, column = divmod(cell, panel.length)
        when = history.spelling.caption(panel.ends[series] - panel.length + 1 + column)
        lines.append([names[series], when, panel.values[series, column], expected[series, column]])
    header = ["Series", panel.calendar.name.capitalize(), "Actual", "Usual"]
    page.table(header, lines, [None, amount_format(outlook)])
