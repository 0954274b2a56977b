"""Decide what a period without an amount means: zero, unknown, or that the series has ended."""

import numpy as np

from xlnn.common.wording import counted, first_few
from xlnn.forecasting.calendar import DAY, Calendar
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.rows import Floats, Indexes, Mask
from xlnn.forecasting.history.periods import Periods
from xlnn.table.base import Finding

_LATE = 2  # a series that lacks no more periods than these, or a week of days, is only late
_MOSTLY_ABSENT = 0.5  # a series that lacks more of its periods lists only those with a sale
_OFTEN_ABSENT = 0.1  # and so does one that lacks more than this, if its amounts come close to 0
_CLOSE_TO_ZERO = 0.25  # of its median
_BUSY = 20  # transactions in the usual period; one with none at all was then not recorded
_THIN = 0.5  # of the rows that a rolled-up period usually has
_STEADY = 0.85  # of a series' fullest period: if the usual one has as many rows, none are left out


def with_zeros(sums: Floats, counts: Floats, periods: Periods) -> tuple[Floats, list[Finding]]:
    """Put 0 in the (S, T) sums where no row means that nothing happened."""
    name = periods.calendar.name
    if periods.are_transactions:
        totals = counts.sum(0)
        is_busy = periods.calendar.minutes > DAY and np.median(totals) >= _BUSY
        means_zero = ~((totals == 0) & is_busy)
        finding = Finding(f"Any {name} without a row counts as 0.", warning=False)
    else:
        means_zero = _omits_zeros(sums)
        finding = Finding(f"Any {name} without an amount counts as 0, as the sheet lists no zeros.")
    is_zero = np.isnan(sums) & means_zero & (rows.count(sums) > 0)
    if periods.own and not periods.are_transactions:
        sums = np.where(_thin(counts) & ~means_zero, np.nan, sums)
    return np.where(is_zero, 0.0, sums), [finding] if is_zero.any() else []


def about_gaps(values: Floats, periods: Periods, first: int) -> list[Finding]:
    """Say which periods are unknown. `first` is the period of the first column."""
    if not (gaps := np.isnan(values) & within_life(values)).any():
        return []
    missing = counted(int(gaps.sum()), f"missing {periods.calendar.name}")
    captions = first_few(periods.spelling.captions(first + np.flatnonzero(gaps.any(0))), 3)
    return [Finding(f"Bridged {missing}, in {captions}. If nothing happened then, type 0.")]


def within_life(values: Floats) -> Mask:
    """Return (S, T): the periods from each series' first value to its last."""
    known = ~np.isnan(values)
    started, goes_on = np.maximum.accumulate(known, 1), np.maximum.accumulate(known[:, ::-1], 1)
    return np.asarray(started & goes_on[:, ::-1])


def idle_periods(values: Floats) -> Indexes:
    """Return (S,): how many periods have passed since each series' last value."""
    return np.asarray((~np.isnan(values))[:, ::-1].argmax(1))


def ended(values: Floats, calendar: Calendar) -> Mask:
    """Return (S,): the series that have been without a value for longer than they ever paused."""
    time = np.arange(values.shape[1])
    last_known = np.maximum.accumulate(np.where(np.isnan(values), 0, time), 1)
    longest_pause = ((time - last_known) * within_life(values)).max(1)
    return np.asarray(idle_periods(values) > longest_pause.clip(max(_LATE, calendar.per_week)))


def _omits_zeros(values: Floats) -> Mask:
    """Return (S, 1): the series that seem to list only the periods in which something sold."""
    if (values == 0).any():
        return np.zeros((len(values), 1), bool)
    life = within_life(values).sum(1, keepdims=True)
    absent = (life - rows.count(values)) / np.maximum(life, 1)
    smallest = np.fmin.reduce(np.abs(values), 1, keepdims=True)
    is_small = (smallest == 1) | (smallest <= _CLOSE_TO_ZERO * rows.median(values))
    omits = (absent > _MOSTLY_ABSENT) | ((absent > _OFTEN_ABSENT) & is_small)
    # One program wrote the whole table, so what most series do, the rest do too.
    return np.asarray(omits | (omits.mean() > 0.5))


def _thin(counts: Floats) -> Mask:
    """Return (S, T): the periods that were rolled up from far fewer rows than usual."""
    usual = rows.median(np.where(counts > 0, counts, np.nan))
    return np.asarray((counts < _THIN * usual) & (usual >= _STEADY * counts.max(1, keepdims=True)))
