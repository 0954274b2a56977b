"""From a table and the options to a `History`: series on one calendar, ready to forecast."""

from dataclasses import dataclass

import numpy as np

from xlnn.books.number_formats import shows_percent
from xlnn.common.wording import counted
from xlnn.errors import LimitError
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.panel import Panel
from xlnn.forecasting.engine.rows import Floats, Indexes, Mask
from xlnn.forecasting.history import gaps
from xlnn.forecasting.history.combining import about_combining, adds_up, choose_combine
from xlnn.forecasting.history.drivers import Driver, about_unknown, choose_drivers, filled
from xlnn.forecasting.history.grid import SUMS, Combine, PeriodGrid
from xlnn.forecasting.history.layout import LongTable, to_long
from xlnn.forecasting.history.records import Records, read_records, series_name, too_little_history
from xlnn.forecasting.history.spelling import Spelling
from xlnn.settings import Settings
from xlnn.sheet import MAX_ROWS
from xlnn.table.base import Column, Finding, Table
from xlnn.table.header_words import names_a_percentage

FEWEST_PERIODS = 4
MOST_PERIODS = 2_600  # the latest are used: seven years of days, or six weeks if that is more
MOST_CELLS = 25_000_000  # series times periods, times one more than the drivers
_LEAST_WEEKS = 6
_WITHOUT_A_SEASON = 3  # periods ahead


@dataclass(frozen=True)
class History:
    """The series of a table. Arrays have a row for each."""

    panel: Panel
    target: str
    number_format: str | None
    by: dict[str, list[object]]  # by column, the label of each series
    drivers: tuple[Driver, ...]
    spelling: Spelling
    combine: Combine
    adds_up: bool  # whether the sum of the series means anything
    ceiling: float  # that no forecast may pass
    ended: Mask  # its rows stopped well before the others'
    so_far: Floats  # what an unfinished last period has reached; NaN without one
    periods_across: bool
    findings: tuple[Finding, ...]

    @property
    def names(self) -> list[str]:
        """Each series' labels as one text; the target's name for a lone series."""
        labels = zip(*self.by.values(), strict=True)
        return [series_name(list(own)) for own in labels] or [self.target]


def read_history(table: Table, settings: Settings) -> History:
    """Read the series, or say why the table holds none."""
    long = to_long(table, settings)
    records = read_records(long, settings)
    calendar, spelling = records.periods.calendar, records.periods.spelling
    first, last, findings = _span(long, records)
    length, combine = last - first + 1, choose_combine(long, records, settings.combine)
    drivers, about_drivers = _drivers(long, records, last, settings)
    is_unfinished = bool(_last_known(records).max() > last)
    horizon = settings.ahead or _horizon(records, last + is_unfinished, length, is_unfinished)
    _check_size(records.count, length + horizon, horizon, len(drivers))

    cells = PeriodGrid(records.series, records.ordinals - first, (records.count, length + horizon))
    combined, counts = _combined(records, cells, combine), cells.count(records.values)[:, :length]
    findings += about_combining(long, records, counts, combine, settings.combine)
    values, is_sum = combined[:, :length], combine in SUMS
    if is_sum:
        values, about_zeros = gaps.with_zeros(values, counts, records.periods)
        findings += about_zeros
    findings += gaps.about_gaps(values, records.periods, first)

    lags = _own_ends(records, values, last)
    ended = gaps.ended(values, calendar) & (lags == 0)
    driven: Floats = np.empty((*cells.shape, 0))
    if drivers:
        driven = np.stack([cells.combine(driver.values, "mean") for driver in drivers], -1)
        about_drivers += about_unknown(driven[~ended & (lags == 0), length:], drivers)
        driven = filled(driven, drivers)
    may_grow = is_sum and not is_unfinished
    panel = Panel(calendar, _delayed(values, lags), last - lags, _delayed(driven, lags), may_grow)
    so_far = np.full(len(values), np.nan)
    if is_sum and is_unfinished:
        so_far = rows.or_zero(combined[:, length])
    return History(
        panel=panel,
        target=long.target.name,
        number_format=long.target.number_format,
        by=records.by,
        drivers=tuple(drivers),
        spelling=spelling,
        combine=combine,
        adds_up=adds_up(long, records, combine),
        ceiling=np.inf if is_sum and counts.max() > 1 else _ceiling(long.target),
        ended=ended,
        so_far=so_far,
        periods_across=long.periods_across,
        findings=(*records.findings, *findings, *about_drivers),
    )


def _span(long: LongTable, records: Records) -> tuple[int, int, list[Finding]]:
    """Return the first and last whole period to learn from."""
    periods, known = records.periods, ~np.isnan(records.values)
    calendar, caption = periods.calendar, periods.spelling.caption
    first, last = int(records.ordinals[known].min()), int(records.ordinals[known].max())
    starts_late, ends_early = periods.cut_short(records.dates[known])
    findings = []
    if starts_late:
        message = f"Left out {caption(first)}, which the rows cover only in part."
        findings.append(Finding(message, warning=False))
    if ends_early:
        message = (
            f"The rows stop on {records.dates[known].max().astype('M8[D]')}, part of the way "
            f"through the {calendar.name} of {caption(last)}. It is forecast, and not learnt from."
        )
        findings.append(Finding(message))
    first, last = first + starts_late, last - ends_early
    inside = known & (records.ordinals >= first) & (records.ordinals <= last)
    if (count := len(np.unique(records.ordinals[inside]))) < FEWEST_PERIODS:
        found = f"{counted(count, f'whole {calendar.name}')}, and needs {FEWEST_PERIODS}"
        remedy = ", or give a shorter period with --per" if periods.own else ""
        raise too_little_history(long, found, remedy)
    if last - first >= (most := max(MOST_PERIODS, _LEAST_WEEKS * calendar.per_week)):
        first = last - most + 1
        findings.append(Finding(f"Used the last {counted(most, calendar.name)}.", warning=False))
    if calendar.open_slots:
        message = "Some days or hours of the week never have a row, so they are not forecast."
        findings.append(Finding(message, warning=False))
    return first, last, findings


def _combined(records: Records, cells: PeriodGrid, combine: Combine) -> Floats:
    """Return each period's amount. A last balance is summed over the accounts in its series."""
    if combine != "last":
        return cells.combine(records.values, combine)
    order = np.argsort(records.dates, kind="stable").argsort()
    if not records.periods.are_transactions and len(records.key) > len(records.by):
        order = records.dates.astype(np.int64)
    return cells.combine(cells.latest(records.values, order), combine)


def _drivers(
    long: LongTable, records: Records, last: int, settings: Settings
) -> tuple[list[Driver], list[Finding]]:
    future = records.ordinals > _last_known(records)[records.series]
    if not (future & (records.ordinals > last)).any():
        if records.periods.are_transactions and not settings.features:
            return [], []  # nobody expects an order's other columns to be used
        future[:] = False
    candidates = [column for column in long.others if column.name not in records.key]
    return choose_drivers(long.table, candidates, records, future, settings)


def _last_known(records: Records) -> Indexes:
    last = np.full(records.count, records.ordinals.min() - 1)
    known = ~np.isnan(records.values)
    np.maximum.at(last, records.series[known], records.ordinals[known])
    return last


def _horizon(records: Records, latest: int, length: int, is_unfinished: bool) -> int:
    """Reach the last future row. Without any, go one season on, but no further than the past."""
    if (asked := int(records.ordinals.max()) - latest) > 0:
        return asked + is_unfinished
    has_blank_days = records.dates.max() > records.dates[~np.isnan(records.values)].max()
    if is_unfinished and has_blank_days and not records.periods.are_transactions:
        return 1
    season = records.periods.calendar.season
    return min(season if season > 1 else _WITHOUT_A_SEASON, length)


def _check_size(count: int, periods: int, horizon: int, drivers: int) -> None:
    if count * horizon >= MAX_ROWS or count * periods * (drivers + 1) > MOST_CELLS:
        raise LimitError(
            f"{count:,} series of {periods:,} periods, {horizon:,} of them ahead, are too many: a "
            f"forecast has at most {MAX_ROWS - 1:,} rows, and is made from {MOST_CELLS:,} values. "
            "Name fewer columns with --by, a longer period with --per, or fewer with --ahead."
        )


def _own_ends(records: Records, values: Floats, last: int) -> Indexes:
    """Return how long before the others each series ends, if it is to be forecast from there.

    The sheet asks for that by giving it as many future rows as the others have.
    """
    final_row = np.full(records.count, records.ordinals.min())
    np.maximum.at(final_row, records.series, records.ordinals)
    idle, asked = gaps.idle_periods(values), records.ordinals.max() - last
    return np.asarray(idle * (final_row - (last - idle) == asked) * (asked > 0))


def _delayed(array: Floats, lags: Indexes) -> Floats:
    """Move each row so many periods to the right."""
    for row in np.flatnonzero(lags):
        array[row] = np.roll(array[row], lags[row], 0)
        array[row, : lags[row]] = np.nan
    return array


def _ceiling(target: Column) -> float:
    """A percentage that has never passed 100% is a share of something, and cannot."""
    if shows_percent(target.number_format):
        wholes = [1.0]
    elif "%" in f"{target.number_format}{target.type.unit}":  # as text, so that 12% is 12
        wholes = [100.0]
    else:
        wholes = [1.0, 100.0] if names_a_percentage(target.name) else []
    return next((whole for whole in wholes if np.nanmax(target.values) <= whole), np.inf)
