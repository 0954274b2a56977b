"""Read each row's time from a table: a date, a year with its month, quarter or week, or a count."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from xlnn.common.serials import to_serials
from xlnn.errors import OptionError
from xlnn.table import header_words
from xlnn.table.base import Column, ColumnType, Floats, Table, all_whole
from xlnn.table.cells.periods import (
    EARLIEST_SHORT_YEAR,
    IN_A_YEAR,
    Period,
    SpeltPeriod,
    read_part,
    read_period,
)
from xlnn.table.cells.scan import distinct
from xlnn.table.selection import ColumnNames, find_column

_YEARS = (1800, 2200)
_FOUR_WEEKS = 13  # such periods in a year
_DAYS_IN_A_MONTH = 31
_FEWEST_COUNTS = 4
_EVEN_STEPS = 0.8  # the least share of a counter's steps that are of its smallest size
_NOMINAL_YEAR = 2001  # it starts on a Monday
_HOURS = frozenset(("hour", "hr", "time", "stunde", "uhrzeit", "heure", "hora", "ora"))
_MOST_LABELS = 5_000


@dataclass(frozen=True)
class Timeline:
    """A time for each row of a table, read from one column or from several."""

    names: tuple[str, ...]
    values: Floats  # the date serial of each period's first day, or a count. NaN is unknown.
    is_calendar: bool = True  # False for a count, which may be of anything
    per: Period | None = None  # the finest part that the columns name; None for dates and counts
    has_year: bool = True  # False for bare months or quarters, whose years are made up


@dataclass(frozen=True)
class _Part:
    """A column that may divide a year."""

    column: Column
    numbers: Floats  # from 1
    per: Period


def find_timelines(columns: Sequence[Column]) -> list[Timeline]:
    """Return what may tell the time: dates, then years with their parts, then counters."""
    columns = [column for column in columns if not header_words.names_an_origin(column.name)]
    hours = next((column for column in columns if _is_hour(column)), None)
    found = [_of_date(column, hours) for column in columns if column.type.kind == "date"]
    found += [timeline for column in columns if (timeline := _of_labels(column))]
    columns = [_in_figures(column) for column in columns]
    if years := [column for column in columns if _is_year(column)]:
        parts = [part for column in columns if (part := _as_part(column, named=False))]
        found += [_of_year(year, parts) for year in years]
    used = {name for timeline in found for name in timeline.names}
    return found + [_of_one_column(c) for c in columns if c.name not in used and _is_counter(c)]


def read_timeline(columns: Sequence[Column]) -> Timeline | None:
    """Return the time that these columns tell between them, or None if they tell none."""
    dates = [column for column in columns if column.type.kind == "date"]
    if len(columns) == 2 and len(dates) == 1:
        timeline = _of_date(dates[0], next((c for c in columns if _is_hour(c)), None))
        return timeline if len(timeline.names) == 2 else None
    if len(columns) == 1 and (labelled := _of_labels(columns[0])):
        return labelled
    columns = [_in_figures(column) for column in columns]
    years = [column for column in columns if _is_year(column)]
    if len(columns) == 1 and not years:
        return _of_one_column(columns[0]) if columns[0].type.kind in ("date", "number") else None
    if len(years) != 1:
        return None
    others = [column for column in columns if column is not years[0]]
    timeline = _of_year(years[0], [part for c in others if (part := _as_part(c, named=True))])
    return timeline if len(timeline.names) == len(columns) else None


def undated_timeline(column: Column, others: Sequence[Column] = ()) -> Timeline | None:
    """Read bare months, quarters or weeks, such as Nov, Dec, Jan.

    A year begins wherever they wrap, unless a label among `others` changes there too: then the
    next series begins.
    """
    if column.values.dtype != object or not (part := _spelt_part(column)):
        return None
    known = ~np.isnan(part.numbers)
    numbers, count = part.numbers[known], IN_A_YEAR[part.per]
    steps = np.diff(numbers, prepend=numbers[0] - 1)
    if ((steps > 1) | (steps == -1)).mean() > 1 - _EVEN_STEPS:
        return None  # they are labels in no order
    wraps, restarts = steps < 0, np.zeros(len(steps), bool)
    for labels in (other.values[known] for other in others if other is not column):
        changes = labels != np.roll(labels, 1)
        if not changes[1:][~wraps[1:]].any():
            restarts |= changes
    years = np.cumsum(wraps)
    years = (years - np.maximum.accumulate(years * restarts)).astype(float)
    values = np.full(len(known), np.nan)
    if part.per == "week":
        values[known] = _first_days(np.array(_NOMINAL_YEAR), 0) + 7 * (52 * years + numbers - 1)
    else:
        values[known] = _first_days(_NOMINAL_YEAR + years, (numbers - 1) * 12 / count)
    return Timeline((column.name,), values, per=part.per, has_year=False)


def named_timeline(table: Table, option: str) -> Timeline:
    """Return the time that option `time` names, such as `Date` or `Year,Month`, or refuse it."""
    columns = [find_column(table, name, "time") for name in ColumnNames.of(table).listed(option)]
    if timeline := read_timeline(columns):
        return timeline
    if len(columns) > 1:
        raise OptionError(
            f"Option time is '{option}', but those columns are not a year with its month, quarter "
            "or week. Name such a pair, or one column of dates."
        )
    name = columns[0].name
    raise OptionError(
        f"Option time takes a column of dates or numbers, but '{name}' holds text. Name another, "
        f'name the year too, as in --time "Year,{name}", or give --dtype "{name}=date" to see '
        "which cell is no date."
    )


def _of_one_column(column: Column) -> Timeline:
    if column.type.kind == "date":
        return Timeline((column.name,), to_serials(column.values))
    return Timeline((column.name,), np.asarray(column.values, np.float64), is_calendar=False)


def _is_hour(column: Column) -> bool:
    """Whether it holds the time of day: hours from 0 to 24, or Excel's fractions of a day."""
    words = header_words.split_words(column.name)
    if column.type.kind != "number" or words[0] not in _HOURS or {*words[1:]} - {"of", "day"}:
        return False
    values = _distinct(column)
    return len(values) > 1 and values[0] >= 0 and values[-1] <= (24 if all_whole(values) else 1)


def _of_date(column: Column, hours: Column | None) -> Timeline:
    """Add the time of day to dates that have none, and that repeat."""
    days = _of_one_column(column)
    known = days.values[~np.isnan(days.values)]
    if hours is None or not all_whole(known) or 2 * len(np.unique(known)) > len(known):
        return days
    per_day = 24 if all_whole(_distinct(hours)) else 1
    return Timeline((column.name, hours.name), days.values + np.nan_to_num(hours.values) / per_day)


def _read_labels(column: Column) -> tuple[list[SpeltPeriod], NDArray[np.intp]] | None:
    """Return the period of each different label, if each names a year, and each row's label."""
    if column.type.kind == "date" or not column.filled.any():
        return None
    filled = column.values[column.filled]
    if column.type.kind == "number" and header_words.names_a_period(column.name):
        hundredths = np.round(filled * 100, 6)  # 2024.01 is 202401
        if all_whole(hundredths) and np.isin(hundredths % 100, range(1, 13)).all():
            filled = hundredths
    has_digits = re.search(r"\d\d", str(filled[0]))  # which spares looking up foreign months
    if not has_digits or not (first := read_period(filled[0])) or first.year is None:
        return None
    if column.type.kind == "number" and (first.per == "year" or not all_whole(filled)):
        return None
    labels, places = distinct(filled.tolist())
    periods = [read_period(label) for label in labels[:_MOST_LABELS]]
    found = [period for period in periods if period and period.year is not None]
    return (found, places) if len(found) == len(labels) > 1 else None


def _with_numbers(
    column: Column, numbers: Sequence[int | None], places: NDArray[np.intp]
) -> Column:
    values = np.full(len(column.values), np.nan)
    values[column.filled] = np.array(numbers, float)[places]
    return replace(column, type=ColumnType("number"), values=values)


def _in_figures(column: Column) -> Column:
    """Turn a column of years such as FY24 or 2023/24 into numbers."""
    if (read := _read_labels(column)) and all(period.per == "year" for period in read[0]):
        return _with_numbers(column, [period.year for period in read[0]], read[1])
    return column


def _of_labels(column: Column) -> Timeline | None:
    """Read one column that gives both the year and its part, as 202401 or 'FY24 Q1' does."""
    if not (read := _read_labels(column)):
        return None
    periods, places = read
    kinds = {period.per for period in periods}
    per: Period = "week" if kinds == {"month", "week"} else periods[0].per  # 202401 to 202452
    if per == "year" or (len(kinds) > 1 and per != "week"):
        return None
    years = _with_numbers(column, [period.year for period in periods], places)
    numbers = _with_numbers(column, [period.number for period in periods], places)
    return replace(_of_year(years, [_Part(column, numbers.values, per)]), names=(column.name,))


def _distinct(column: Column) -> Floats:
    """The sorted values of a column of numbers; none for any other."""
    return np.unique(column.values[column.filled] if column.type.kind == "number" else [])


def _is_year(column: Column) -> bool:
    if column.type.kind != "number" or not column.filled.any():
        return False
    years = column.values[column.filled]
    in_full = _YEARS[0] <= years.min() and years.max() <= _YEARS[1]
    two_figures = years.min() >= EARLIEST_SHORT_YEAR and years.max() < 100
    two_figures = two_figures and header_words.names_a_period(column.name)
    two_figures = two_figures and header_words.names_a_year(column.name)
    return all_whole(years) and bool(in_full or two_figures)


def _is_counter(column: Column) -> bool:
    """Whether it goes up in even steps, as 1, 2, 3 does, or its header says that it is a period."""
    values = _distinct(column)
    if len(values) < _FEWEST_COUNTS:
        return False
    steps = np.diff(values)
    even = all_whole(values) and (steps == steps.min()).mean() >= _EVEN_STEPS
    return bool(even or header_words.names_a_period(column.name))


def _as_part(column: Column, named: bool) -> _Part | None:
    """Plain numbers need to be named, by the user or by their header, unless they run 1 to 12."""
    if column.values.dtype == object:
        return _spelt_part(column)
    values = _distinct(column)
    if not len(values) or not all_whole(values) or values[0] < 1:
        return None
    if named or header_words.names_a_period(column.name) or values.tolist() == [*range(1, 13)]:
        for per, count in IN_A_YEAR.items():
            if values[-1] <= count:
                return _Part(column, column.values, per)
    return None


def _spelt_part(column: Column) -> _Part | None:
    """Read labels such as Mar, März, Q3 or Week 7."""
    labels = column.values.tolist()
    different = set(labels) - {None}
    if not 1 < len(different) <= 2 * IN_A_YEAR["week"]:
        return None
    read = {label: read_part(str(label).casefold().strip(" .")) for label in different}
    periods = {per for _, per in read.values()}
    if len(periods) > 1 or (per := periods.pop()) is None:
        return None
    numbers = {label: number for label, (number, _) in read.items()}
    return _Part(column, np.array([numbers.get(label, np.nan) for label in labels], float), per)


def _of_year(year: Column, parts: Sequence[_Part]) -> Timeline:
    """Join a year to its best part. Months lead, since a day of the month looks like a week."""
    years = np.where(year.values < 100, year.values + 1900, year.values)
    by_period = {part.per: part for part in reversed(parts)}
    part = by_period.get("month") or by_period.get("week") or by_period.get("quarter")
    if part is None:
        return Timeline((year.name,), _first_days(years, 0), per="year")
    names = (year.name, part.column.name)
    years = years + (part.numbers < _first_of_year(years, part.numbers))
    if part.per == "week":
        fourth = _first_days(years, 0) + 3  # 4 January is in week 1; serial 2 is a Monday
        is_four_weekly = np.nanmax(part.numbers) == _FOUR_WEEKS and len(_distinct(year)) > 1
        days = 28 if is_four_weekly and part.column.name[:1] in "Pp" else 7
        return Timeline(names, fourth - (fourth - 2) % 7 + days * (part.numbers - 1), per="week")
    starts = _first_days(years, (part.numbers - 1) * 12 / IN_A_YEAR[part.per])
    day = by_period.get("week")
    if part.per == "month" and day and np.nanmax(day.numbers) <= _DAYS_IN_A_MONTH:
        return Timeline((*names, day.column.name), starts + day.numbers - 1, per="day")
    return Timeline(names, starts, per=part.per)


def _first_of_year(years: Floats, numbers: Floats) -> float:
    """The part with which the sheet's years begin: 4 for financial years from April to March."""
    as_listed, backwards = np.arange(len(years)), np.arange(len(years))[::-1]
    by_year = (rows[np.argsort(years[rows], kind="stable")] for rows in (as_listed, backwards))
    for rows in (as_listed, *by_year):
        turns, steps = np.flatnonzero(np.diff(years[rows]) == 1), np.diff(numbers[rows])
        firsts = numbers[rows[turns + 1]]
        runs_on = len(turns) and (firsts == firsts[0]).all() and (steps[turns] == 1).all()
        if runs_on and (steps[steps != 0] == 1).mean() > 0.5:  # rows in no order show nothing
            return float(firsts[0])
    return 1.0


def _first_days(years: Floats, months: Floats | float) -> Floats:
    """The date serial of the first day of each month, counted from 0 in its year."""
    return to_serials(np.datetime64("1970-01") + ((years - 1970) * 12 + months).astype("m8[M]"))
