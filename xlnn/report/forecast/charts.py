"""The charts of an outlook. Each puts its figures beside the page."""

import calendar as gregorian
from collections.abc import Sequence
from typing import Final

import numpy as np

from xlnn.books.cells import plain
from xlnn.books.number_formats import PERCENT
from xlnn.forecasting.accuracy import Accuracy
from xlnn.forecasting.calendar import DAY, WEEK, Ordinals
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.rows import Floats
from xlnn.forecasting.outlook import Band, Outlook
from xlnn.report.forecast.tables import amount_format
from xlnn.report.page import Page, short
from xlnn.sheet import Axis, Chart, ChartKind, Style, Value

_SHOWN_HORIZONS, _SHOWN_SEASONS, _LEAST_SHOWN = 4, 4, 48  # how much of the past is drawn
_MARKS: Final = ("line", "line", "guide", "guide")  # actual, forecast, low and high
_FAINT = 0.005  # a seasonal swing below this share of the level is none
_MOST_COLUMNS = 31  # a longer cycle is drawn as a line


def history_and_forecast(
    page: Page, outlook: Outlook, title: str, past: Floats, band: Band, end: int
) -> Chart:
    """Draw one series, which ends at period `end`, and its forecast between its range's ends."""
    history = outlook.history
    calendar, horizon = history.panel.calendar, history.panel.horizon
    past = past[(~np.isnan(past)).argmax() :]
    past = past[-max(_SHOWN_HORIZONS * horizon, _SHOWN_SEASONS * calendar.season, _LEAST_SHOWN) :]
    lines = np.full((len(past) + horizon, 4), np.nan)
    lines[: len(past), 0] = past
    lines[len(past) - 1, 1:] = past[-1]  # so that the forecast grows out of the history
    lines[len(past) :, 1:] = np.column_stack([band.forecast, band.low, band.high])
    periods = end + np.arange(1 - len(past), horizon + 1)
    # Excel's date axis has no hours, and a count of periods has no dates.
    is_dated = calendar.minutes >= DAY and not calendar.is_nominal
    when = (
        history.spelling.dates(periods).tolist() if is_dated else history.spelling.captions(periods)
    )
    number_format = amount_format(outlook)
    header = ["Period", "Actual", "Forecast", "Low", "High"]
    x, y = page.figures(title, header, _rows(when, lines), Style(number_format))
    time = Axis("", history.spelling.date_format if is_dated else None)
    amounts = Axis(short(history.target), number_format)
    return Chart("line", short(title), x, y, time, amounts, 0, 0, marks=_MARKS, legend=True)


def seasonal_pattern(page: Page, outlook: Outlook) -> list[Chart]:
    """Draw how far each place in the cycle lies from the average; nothing if there is no season."""
    panel = outlook.history.panel
    season = outlook.prediction.season[~outlook.discontinued]
    if not outlook.history.adds_up:
        season = season / (rows.mean(np.abs(season)) + rows.TINY)
    pattern = rows.or_zero(season).sum(0)
    if (level := abs(pattern.mean())) == 0 or np.ptp(pattern) < _FAINT * level:
        return []
    periods = panel.ends.max() + 1 + np.arange(len(pattern))
    places, names = _places(outlook, periods)
    shares = (pattern - pattern.mean()) / level
    phases = panel.phases_of(periods, len(pattern))
    figures = _rows([names[n] for n in places], shares[phases[places], None])
    title, header = "Seasonal pattern", ["", "Against the average"]
    axes = Axis(""), Axis("Against the average", "+0%;-0%;0%")
    kind: ChartKind = "column" if len(pattern) <= _MOST_COLUMNS else "line"
    return [page.chart_of(title, header, figures, *axes, kind=kind, number_format=PERCENT)]


def error_by_horizon(page: Page, outlook: Outlook, accuracy: Accuracy) -> Chart:
    """Draw the typical miss of the forecast and of the baselines, by how far ahead they look."""
    guesses = (accuracy.ours, *accuracy.baselines)
    misses = np.column_stack([accuracy.by_horizon(guess) for guess in guesses])
    ahead = f"{outlook.history.panel.calendar.name.capitalize()}s ahead"
    header = [ahead, *(guess.label.replace("The same as ", "As ") for guess in guesses)]
    number_format = amount_format(outlook)
    title, figures = "Error at each horizon", _rows(range(1, len(misses) + 1), misses)
    axes = Axis(ahead), Axis("Typical miss", number_format, low=0)
    return page.chart_of(
        title, header, figures, *axes, kind="line", number_format=number_format, legend=True
    )


def _places(outlook: Outlook, periods: Ordinals) -> tuple[list[int], list[str]]:
    """Name the periods of one cycle, and order them from January or from Monday."""
    calendar = outlook.history.panel.calendar
    dates = outlook.history.spelling.dates(periods).tolist()
    if calendar.is_nominal:
        return list(range(len(periods))), outlook.history.spelling.captions(periods)
    if calendar.minutes < WEEK:
        keys = [
            (date.weekday() * (len(periods) == calendar.per_week), date.time()) for date in dates
        ]
        days = [gregorian.day_abbr[date.weekday()] for date in dates]
        hours = [f"{date:%H:%M}" for date in dates]
        names = (
            hours if len(periods) < calendar.per_week else list(map("{} {}".format, days, hours))
        )
        names = days if calendar.minutes == DAY else names
    else:
        keys = [(date.month, date.day) for date in dates]
        names = [
            f"{date:%b}" if calendar.unit == "M" else f"{date.day} {date:%b}" for date in dates
        ]
        if len(periods) == 4:
            names = [f"Q{(date.month + 2) // 3}" for date in dates]
    return sorted(range(len(periods)), key=keys.__getitem__), names


def _rows(labels: Sequence[Value], values: Floats) -> list[list[Value]]:
    return [[label, *map(plain, row)] for label, row in zip(labels, values.tolist(), strict=True)]
