"""Bring any layout into one form: a row for each amount, with its time and its labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.common.names import name_key
from xlnn.common.wording import counted, first_few
from xlnn.errors import DataError, OptionError
from xlnn.forecasting.history import measures
from xlnn.forecasting.history.amounts import choose_amounts
from xlnn.forecasting.history.unpivot import period_columns, period_header, stacked
from xlnn.settings import Settings
from xlnn.table import header_words
from xlnn.table.base import Column, Finding, Table
from xlnn.table.cells.labels import label_key
from xlnn.table.frames import array_column
from xlnn.table.places import shown
from xlnn.table.selection import ColumnNames, find_column
from xlnn.table.timeline import Timeline, find_timelines, named_timeline, undated_timeline

_AMOUNT, _SERIES, _COUNT = "Value", "Series", "Count"  # headers for columns that the sheet lacks


@dataclass(frozen=True)
class LongTable:
    """A table with one amount in each row."""

    table: Table
    timeline: Timeline
    target: Column
    findings: tuple[Finding, ...] = ()
    periods_across: bool = False  # on the sheet, each period had a column
    series_column: str | None = None  # holds the headers, if on the sheet each series had a column
    counts_rows: bool = False

    @property
    def others(self) -> list[Column]:
        """The columns that are neither the time nor the target."""
        taken = {*self.timeline.names, self.target.name}
        return [column for column in self.table.columns if column.name not in taken]

    @property
    def where(self) -> str:
        """How a message about the whole table starts."""
        return _where(self.table)


def to_long(table: Table, settings: Settings) -> LongTable:
    """Find the time and the amounts, and stack the amounts if they fill several columns."""
    headers = ColumnNames.of(table)
    asked = headers.listed(settings.target)
    targets = [headers.find(name) for name in asked]
    timelines = sure_timelines([column for column in table.columns if column.name not in targets])
    periods = period_columns(table, timelines)
    if periods and all(target is None or target in periods for target in targets):
        return _from_periods_across(table, periods, asked[0] if targets == [None] else "", settings)

    timeline, findings = _time(table, timelines, settings)
    columns = [find_column(table, name, "target") for name in asked]
    if not columns:
        free = [] if settings.combine == "count" else _free_columns(table, timeline, settings)
        columns = choose_amounts(free, timeline.values)
        findings += _about_the_target(columns, settings)
    if not columns or settings.combine == "count":
        return _counted(LongTable(table, timeline, table.columns[0], tuple(findings)), columns)
    for column in columns:
        _check_target(table, column, timeline)
    if len(columns) == 1:
        return LongTable(table, timeline, columns[0], tuple(findings))

    names = [column.name for column in columns]
    kept = [column for column in table.columns if column.name not in names]
    title = " ".join(measures.common_words([n for n in names if not measures.is_total(n)] or [""]))
    title = title if title and not header_words.names_a_category(title) else _AMOUNT
    long = stacked(table, dict(zip(names, names, strict=True)), kept, (_SERIES, title))
    timeline = replace(timeline, values=np.repeat(timeline.values, len(names)))
    *_, series, amount = long.columns
    return LongTable(long, timeline, amount, tuple(findings), series_column=series.name)


def _where(table: Table) -> str:
    return f"Sheet '{table.sheet}'" if table.sheet else "The table"


def sure_timelines(columns: Sequence[Column]) -> list[Timeline]:
    """Amounts can look like years and identifiers like counts, so those need their header."""

    def is_sure(timeline: Timeline) -> bool:
        name = timeline.names[0]
        if not timeline.is_calendar:
            return header_words.names_a_period(name)
        if timeline.per != "year" or header_words.names_a_year(name):
            return True
        years = np.unique(timeline.values[~np.isnan(timeline.values)])
        return len(years) > 1 and bool(np.median(np.diff(years)) < 2 * 365)

    found = [timeline for timeline in find_timelines(columns) if is_sure(timeline)]
    if any(timeline.is_calendar for timeline in found):
        return found
    return [timeline for c in columns if (timeline := undated_timeline(c, columns))] + found


def _time(
    table: Table, found: Sequence[Timeline], settings: Settings
) -> tuple[Timeline, list[Finding]]:
    if settings.time is not None and name_key(settings.time) != "none":
        named = (t for t in found if name_key(",".join(t.names)) == name_key(settings.time))
        return next(named, None) or named_timeline(table, settings.time), []
    if not found:
        raise DataError(
            f"{_where(table)} has no column of dates, months or years, so there is nothing to "
            "forecast along. Add one, or name it with --time. To predict a column from the others "
            "instead, use xlnn fit."
        )
    # A date that each series has only one of, such as its launch, is not its time.
    spreads = [len(np.unique(timeline.values)) for timeline in found]
    timeline = next(t for t, n in zip(found, spreads, strict=True) if 2 * n >= max(spreads))
    names = first_few(map(repr, timeline.names))
    remedy = " Choose another with --time." if len(found) > 1 else ""
    return timeline, [Finding(f"Took the time from {names}.{remedy}", warning=False)]


def _from_periods_across(
    table: Table, periods: dict[str, str], title: str, settings: Settings
) -> LongTable:
    names = table.names
    first = names.index(next(iter(periods)))
    kept = [
        column
        for place, column in enumerate(table.columns)
        if column.name not in periods and (place < first or column.values.dtype == object)
    ]
    shared = [] if [*periods] == [*periods.values()] else measures.common_words([*periods])
    header = period_header([*periods.values()])
    if settings.time and "," not in settings.time and settings.time not in names:
        header = settings.time
    table = _rows_called(table, kept, title) if title else table
    kept = [table[column.name] for column in kept]
    long = stacked(table, periods, kept, (header, title or " ".join(shared) or _AMOUNT))
    *labels, period, amount = long.columns
    partners = [column for column in labels if column.type.kind != "date"]
    dated = (
        t for t in sure_timelines([period, *partners]) if period.name in t.names and t.has_year
    )
    if not (
        timeline := next(dated, None) or undated_timeline(period, [array_column("", long.rows)])
    ):
        raise DataError(
            f"{_where(table)} has periods for headers, but {first_few(map(repr, periods), 3)} "
            "are not all spelt alike. Retype them one way, such as Jan 2024."
        )
    message = f"Took {counted(len(periods), 'column')}, '{names[first]}' to '{[*periods][-1]}', "
    message += "as periods"
    if skipped := [n for n in names if n not in periods and n not in (c.name for c in kept)]:
        message += f", and left out {first_few(map(repr, skipped))}"
    return LongTable(long, timeline, amount, (Finding(f"{message}.", warning=False),), True)


def _free_columns(table: Table, timeline: Timeline, settings: Settings) -> list[Column]:
    """Return the columns that no option has given another use."""
    headers = ColumnNames.of(table)
    named = (*headers.listed(settings.by), *(settings.features or ()), *settings.exclude)
    taken = {*timeline.names, table.index, *map(headers.find, named)}
    return [column for column in table.columns if column.name not in taken]


def _rows_called(table: Table, columns: Sequence[Column], title: str) -> Table:
    """Keep the rows with this label, such as Revenue among Costs; all of them if none has it."""
    for column in columns:
        called = [label_key(label) == label_key(title) for label in column.values.tolist()]
        if any(called):
            return table.take(np.flatnonzero(called))
    return table


def _about_the_target(columns: Sequence[Column], settings: Settings) -> list[Finding]:
    if len(columns) > 1:
        message = f"Took {first_few(repr(column.name) for column in columns)} as a series each."
    elif columns:
        message = f"Forecasting '{columns[0].name}'."
    elif settings.combine != "count":
        message = "No column holds amounts, so the rows are counted."
    else:
        return []
    return [Finding(f"{message} Choose another column with --target.", warning=False)]


def _counted(long: LongTable, columns: Sequence[Column]) -> LongTable:
    """Make the target a 1 for each row, or for each row in which the named column is filled."""
    filled = columns[0].filled if columns else np.ones(len(long.table.rows), bool)
    ones = array_column(columns[0].name if columns else _COUNT, np.where(filled, 1.0, np.nan))
    return replace(long, target=ones, counts_rows=True)


def _check_target(table: Table, column: Column, timeline: Timeline) -> None:
    if column.name in timeline.names:
        raise OptionError(f"'{column.name}' cannot be both the time and the target.")
    if not column.filled.any():
        raise DataError(
            f"{_where(table)} has no values under '{column.name}' to forecast from. Fill in the "
            "past periods, or name another column with --target."
        )
    if column.type.kind != "number":
        raise DataError(
            f"{_where(table)}: a forecast is of amounts, but '{column.name}' holds "
            f"{shown(column.cells[column.filled.argmax()])} and the like. Name a column of numbers "
            "with --target, or count the rows with --combine count."
        )
