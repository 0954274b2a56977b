"""`forecast`: continue the series on a sheet, and test that from earlier dates."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from xlnn.api.run import Report, start
from xlnn.books.base import takes_sheets
from xlnn.errors import DataError
from xlnn.forecasting.accuracy import measure
from xlnn.forecasting.history.measures import is_total
from xlnn.forecasting.history.read import FEWEST_PERIODS, read_history
from xlnn.forecasting.outlook import make_outlook
from xlnn.jobs import FORECAST
from xlnn.report.forecast.report import forecast_result, forecast_sheets, planned_sheets
from xlnn.report.forecast.result import ForecastResult
from xlnn.report.forecast.tables import total_fields
from xlnn.settings import Settings, parse_options
from xlnn.sheet import Field
from xlnn.table import read_table
from xlnn.table.base import Column, Table
from xlnn.table.cells.scan import scan_column
from xlnn.table.places import Place
from xlnn.table.types.columns import build_column

_SERIALS = (10_000, 100_000)  # bare numbers between these are Excel's dates, 1927 to 2173


def forecast(
    source: object, *, defaults: Mapping[str, object] | None = None, **options: Any
) -> ForecastResult:
    """Forecast a sheet's series, and add `<name> forecast` and `<name> outlook` to the book.

    `defaults` are options that rank below the settings sheet.
    """
    run = start(FORECAST, source, options, defaults)
    table = read_table(run.book, run.settings)
    history = read_history(table, run.settings)
    names, about_name = run.names_for_targets(table, [history.target])
    run.book.check_writable(planned_sheets(names))

    outlook = make_outlook(history)
    accuracy = measure(history.panel, outlook.trials)
    used = [history.target, *history.by, *(driver.name for driver in history.drivers)]
    findings = [*run.notices, *about_name, *table.findings, *table.about_hidden(used)]
    result = forecast_result(outlook, accuracy, findings)
    if not takes_sheets(run.book):
        return result
    sheets = forecast_sheets(names, table, outlook, accuracy, result)
    return run.write(Report(names, sheets, table, result))


def forecast_values(
    values: Sequence[object], dates: Sequence[object] | None = None, ahead: object = None
) -> list[Field]:
    """Forecast one series of bare cells. Return the time, `Forecast`, `Low` and `High`.

    Without `dates`, the values are numbered from 1.
    """
    if dates is None:
        values = _up_to_the_last_period(values)
        dates = range(1, len(values) + 1)
    if len(dates) != len(values):
        raise DataError(
            f"There are {len(values):,} values but {len(dates):,} dates. Give a date for each."
        )
    time = _column("Time", dates)
    if time.type.kind == "number" and time.filled.any():
        serials = time.values[time.filled]
        if _SERIALS[0] < serials.min() and serials.max() < _SERIALS[1]:
            time = _column("Date", dates)  # the header that has numbers read as dates
    amounts = _column("Value", values)
    _check_typing(dates, time, amounts)
    table = Table("", "", np.arange(1, len(values) + 1), (time, amounts))
    options = parse_options({"time": time.name, "target": "Value", "ahead": ahead})
    when, middle, *ends = total_fields(make_outlook(read_history(table, Settings(**options))))
    return [when, replace(middle, header="Forecast"), *ends]


def _up_to_the_last_period(values: Sequence[object]) -> Sequence[object]:
    """Without dates, nothing else tells blank cells or a total at the end from periods."""
    column = _column("Value", values)
    known = np.flatnonzero(column.filled)
    if column.type.kind != "number" or len(known) <= FEWEST_PERIODS:
        return values
    *earlier, last = column.values[known]
    if np.count_nonzero(earlier) >= FEWEST_PERIODS and math.isclose(last, sum(earlier)):
        return values[: known[-2] + 1]
    return values[: np.flatnonzero(column.filled | column.unreadable)[-1] + 1]


def _check_typing(dates: Sequence[object], time: Column, amounts: Column) -> None:
    """Refuse a mistyped cell, since there is nowhere to say that it was passed over."""
    below_headers = np.cumsum(amounts.filled) > 0
    totals = np.array([isinstance(cell, str) and is_total(cell) for cell in dates], bool)
    bad_dates = time.unreadable & amounts.filled & ~totals
    bad_amounts = amounts.unreadable & time.filled & below_headers
    if len(places := np.flatnonzero(bad_dates | bad_amounts)):
        raise DataError(f"Value {places[0] + 1:,} or its date cannot be read. Correct or clear it.")


def _column(name: str, cells: Sequence[object]) -> Column:
    place = Place("", name, None, np.arange(1, len(cells) + 1))
    return build_column(scan_column(np.array(cells, object)), place)
