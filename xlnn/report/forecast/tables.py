"""The plain tables of a forecast: of the series, of their total, and of the back-test."""

import numpy as np
from numpy.typing import NDArray

from xlnn.books.number_formats import amount_writer, own_format, plain_format
from xlnn.common.wording import counted, first_few
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.drivers import beyond_history
from xlnn.forecasting.engine.rows import Indexes
from xlnn.forecasting.outlook import Band, Outlook
from xlnn.sheet import Field
from xlnn.table.locate.header_names import unique_names

_SHOWN_WHOLE = 10  # forecasts that are usually smaller get decimals, whatever the column's format
_FEW_PERIODS = 8


def forecast_fields(outlook: Outlook) -> tuple[Field, ...]:
    """Return a row for each series and period ahead."""
    count, horizon = outlook.ordinals.shape
    return _with_unique_headers(
        *_labels(outlook, np.repeat(np.arange(count), horizon)),
        *outlook.history.spelling.fields(outlook.ordinals.ravel()),
        *_band_fields(outlook, outlook.series),
        Field("Note", _notes(outlook).ravel()),
    )


def total_fields(outlook: Outlook) -> tuple[Field, ...]:
    """Return a row for each period ahead; nothing if the series do not add up."""
    if not (band := outlook.whole):
        return ()
    time = outlook.history.spelling.fields(outlook.ordinals.max(0))
    return _with_unique_headers(*time, *_band_fields(outlook, band))


def backtest_fields(outlook: Outlook) -> tuple[Field, ...]:
    """Return a row for each forecast from an earlier date that has met its actual value."""
    if not (trials := outlook.trials):
        return ()
    history, actual = outlook.history, np.array([trial.actual for trial in trials])
    scored = trial, series, step = np.nonzero(~np.isnan(actual))
    origins = np.array([trial.origin for trial in trials])
    return _with_unique_headers(
        *_labels(outlook, series),
        Field("Known until", np.array(history.spelling.captions(origins), object)[trial]),
        *history.spelling.fields(origins[trial] + step + 1),
        Field("Ahead", step + 1),
        Field(f"Forecast {history.target}", np.array([t.forecast for t in trials])[scored]),
        Field(f"Actual {history.target}", actual[scored]),
    )


def amount_format(outlook: Outlook) -> str:
    """Return the column's own format, unless it would round small forecasts away."""
    sizes = np.abs(outlook.series.forecast)
    size = float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 0
    own = own_format(outlook.history.number_format)
    if own and (size >= _SHOWN_WHOLE or "." in own or "%" in own):
        return own
    return "#,##0" if size >= 10 * _SHOWN_WHOLE else plain_format(max(size, 1e-3) if size else 1)


def _labels(outlook: Outlook, series: Indexes) -> list[Field]:
    return [Field(name, np.array(by, object)[series]) for name, by in outlook.history.by.items()]


def _band_fields(outlook: Outlook, band: Band) -> list[Field]:
    columns = {f"Forecast {outlook.history.target}": band.forecast, "Low": band.low}
    columns["High"] = band.high
    number_format = amount_format(outlook)
    return [Field(name, values.ravel(), number_format) for name, values in columns.items()]


def _with_unique_headers(*fields: Field) -> tuple[Field, ...]:
    """A user's column called Note gives way, so that ours keep the names that programs expect."""
    headers = unique_names([field.header for field in fields[::-1]], range(1, len(fields) + 1))
    pairs = zip(headers[::-1], fields, strict=True)
    return tuple(Field(header, field.values, field.number_format) for header, field in pairs)


def series_notes(outlook: Outlook) -> list[str | None]:
    """Return what a reader should know of each series as a whole."""
    history, prediction = outlook.history, outlook.prediction
    panel, calendar = history.panel, history.panel.calendar
    notes: list[str | None] = [None] * len(panel.values)
    ages, enough = prediction.ages[:, 0], max(_FEW_PERIODS, calendar.season)
    for series in np.flatnonzero(prediction.sparse[:, 0]):
        notes[series] = "Mostly zeros: this is the average to expect."
    for series in np.flatnonzero(ages < enough):
        notes[series] = f"Only {counted(int(ages[series]), calendar.name)} of history."
    for series in np.flatnonzero(outlook.discontinued):
        last = panel.ends[series] - (rows.or_zero(panel.values[series, ::-1]) != 0).argmax()
        notes[series] = f"Discontinued: nothing since {history.spelling.caption(last)}."
    for series in np.flatnonzero(rows.count(panel.values) == 0):
        notes[series] = "No history to forecast from."
    return notes


def _notes(outlook: Outlook) -> NDArray[np.object_]:
    history = outlook.history
    notes = np.repeat(np.array(series_notes(outlook), object)[:, None], history.panel.horizon, 1)

    def add(series: int, step: int, text: str) -> None:
        notes[series, step] = f"{notes[series, step] or ''} {text}".strip()

    for series in np.flatnonzero(~np.isnan(history.so_far) & ~outlook.discontinued).tolist():
        reached = float(history.so_far[series])
        add(
            series,
            0,
            f"Unfinished: {amount_writer(history.number_format, reached)(reached)} so far.",
        )
    beyond = beyond_history(history.panel)
    for series, step in np.argwhere(beyond.any(2)).tolist():
        names = first_few(history.drivers[n].name for n in np.flatnonzero(beyond[series, step]))
        add(series, step, f"Outside its history: {names}.")
    return notes
