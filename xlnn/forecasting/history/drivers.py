"""Choose the drivers: the other columns that the sheet fills in for the periods to come."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from xlnn.common.wording import first_few
from xlnn.errors import OptionError
from xlnn.forecasting.calendar import Ordinals
from xlnn.forecasting.engine.rows import Floats, Mask, interpolated, median, or_zero
from xlnn.forecasting.history.keys import Labels
from xlnn.forecasting.history.records import Records
from xlnn.settings import Settings
from xlnn.table import header_words
from xlnn.table.base import Column, Finding, Table
from xlnn.table.cells.labels import as_text
from xlnn.table.cells.periods import read_period
from xlnn.table.selection import find_column

MOST_DRIVERS = 30
_MOST_LEVELS = 12
_LEAST_ROWS = 3  # of a label, for it to have an effect of its own
_COUNTING = 0.99999  # a correlation with time
_WEEKDAYS = header_words.word_set("mon tue wed thu fri sat sun")
_MARKS = 0.5  # a column that is blank more often than this marks events, and a blank means none


@dataclass(frozen=True)
class Driver:
    """One number for each row. A column of labels gives a driver for each but its commonest."""

    name: str
    values: Floats
    is_flag: bool  # 0 or 1


def choose_drivers(
    table: Table, columns: Sequence[Column], records: Records, future: Mask, settings: Settings
) -> tuple[list[Driver], list[Finding]]:
    """Return the drivers among `columns`, for records of which those in `future` are to come."""
    excluded = {find_column(table, name, "exclude").name for name in settings.exclude}
    asked = [find_column(table, name, "features").name for name in settings.features or ()]
    drivers: list[Driver] = []
    used, absent = [], []
    for column in columns:
        if column.name in excluded or (
            column.name not in asked if asked else _is_no_driver(column)
        ):
            continue
        column = column.take(records.rows)
        if not asked and _is_the_calendar(column, records.ordinals):
            continue
        marks_events = column.type.tick or 0 < column.filled[~future].mean() < _MARKS
        if not (column.filled[future].any() or (marks_events and future.any())):
            absent += [column.name] if column.type.kind == "number" or column.name in asked else []
        elif found := [d for d in _encoded(column, marks_events) if _varies(d.values[~future])]:
            drivers += found
            used.append(column.name)
    if len(drivers) > MOST_DRIVERS:
        raise OptionError(
            f"The future rows give {len(drivers):,} drivers, and the limit is {MOST_DRIVERS}. "
            "Name those that matter with --features."
        )
    findings = []
    if used:
        message = f"Used {first_few(map(repr, used), 8)}, as given on the future rows."
        findings.append(Finding(message, warning=False))
    if absent:
        message = (
            f"Did not use {first_few(map(repr, absent))}. A driver needs its coming values, on "
            "rows with future dates and a blank target."
        )
        findings.append(Finding(message, warning=bool(asked or future.any())))
    return drivers, findings


def about_unknown(coming: Floats, drivers: list[Driver]) -> list[Finding]:
    """Warn of the drivers that lack some of their (S, H, D) coming values."""
    names = [drivers[place].name for place in np.flatnonzero(np.isnan(coming).any((0, 1)))]
    message = (
        f"Some periods to come give no {first_few(map(repr, names))}. There, a yes or no is taken "
        "as usual, and a number as it last was."
    )
    return [Finding(message)] if names else []


def filled(driven: Floats, drivers: list[Driver]) -> Floats:
    """Fill in the unknown values of (S, T + H, D) drivers."""
    for place, driver in enumerate(drivers):
        values = driven[..., place]
        usual = or_zero(median(values)) if driver.is_flag else interpolated(values)
        driven[..., place] = np.where(np.isnan(values), usual, values)
    return driven


def _is_no_driver(column: Column) -> bool:
    """Dates, identifiers and parts of the date say nothing that the calendar does not."""
    name = column.name
    is_calendar = header_words.names_a_period(name) or "weekday" in header_words.split_words(name)
    return column.type.kind == "date" or is_calendar or header_words.names_an_identifier(name)


def _encoded(column: Column, marks_events: bool) -> Iterator[Driver]:
    if column.type.kind == "number":
        values = np.nan_to_num(column.values) if marks_events else column.values
        yield Driver(column.name, values, bool(np.isin(values[~np.isnan(values)], (0, 1)).all()))
        return
    if column.type.answers and not column.type.tick:
        yes = np.array([label == column.type.answers[1] for label in column.values.tolist()], float)
        yield Driver(column.name, np.where(column.filled | marks_events, yes, np.nan), True)
        return
    labels = Labels.of(column)
    counts = np.bincount(labels.codes)
    usual = int(counts.argmax())
    others = [level for level in range(len(counts)) if level != usual]
    common = [n for n in others if counts[n] >= _LEAST_ROWS and labels.levels[n] is not None]
    if column.type.tick or (
        counts[usual] > _MARKS * len(labels.codes) and len(common) < len(others)
    ):
        # The names of holidays, each too rare to learn from, all mean "not an ordinary day".
        marked = column.filled if marks_events else column.filled & (labels.codes != usual)
        yield Driver(column.name, marked * 1.0, True)
    elif len(counts) <= _MOST_LEVELS:
        for level in common:
            name = f"{column.name} = {as_text(labels.levels[level])}"
            yield Driver(name, (labels.codes == level) * 1.0, True)


def _varies(values: Floats) -> bool:
    known = values[~np.isnan(values)]
    return bool(len(known)) and known.min() < known.max()


def _is_the_calendar(column: Column, ordinals: Ordinals) -> bool:
    """Whether it only counts the periods, or names their months or weekdays."""
    if column.type.kind == "number":
        values, times = column.values[column.filled], ordinals[column.filled]
        varies = _varies(values) and np.ptp(times) > 0
        return bool(varies and abs(np.corrcoef(values, times)[0, 1]) > _COUNTING)
    labels = [as_text(label) for label in set(column.values.tolist()) - {None}]
    names = [
        read_period(label) or label[:3].casefold() in _WEEKDAYS for label in labels[:_MOST_LEVELS]
    ]
    return len(names) > _LEAST_ROWS and all(names)
