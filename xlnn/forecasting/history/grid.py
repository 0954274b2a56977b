"""Lay rows out by series and period, and decide what each empty cell means."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from xlnn.forecasting.calendar import Ordinals
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.rows import Floats, Indexes, Mask

Combine = Literal["sum", "mean", "last", "count"]

LATE_PERIODS = 2  # a series that lacks no more than these, or a week of days, is only late
_MOSTLY_ABSENT = 0.5  # a series that lacks more of its periods lists only those with a sale
_OFTEN_ABSENT = 0.1  # and so does one that lacks more than this, if its amounts come close to 0
_CLOSE_TO_ZERO = 0.25  # of its median
_BUSY = 20  # transactions in the usual period; one with none at all was then not recorded
_THIN = 0.5  # of the rows that a rolled-up period usually has


@dataclass(frozen=True)
class Grid:
    """Where each row falls among S series and T periods."""

    series: Indexes
    columns: Ordinals  # outside 0 to T for a row that falls in no period
    shape: tuple[int, int]

    def count(self, values: Floats) -> Floats:
        """Return (S, T): how many of the rows' values are known."""
        return self._sums(~np.isnan(values) * 1.0)

    def combine(self, values: Floats, how: Combine) -> Floats:
        """Return (S, T) sums, or else means; NaN where no value is known."""
        counts = self.count(values)
        sums = np.where(counts > 0, self._sums(rows.or_zero(values)), np.nan)
        return sums / np.maximum(counts, 1) if how == "mean" else sums

    def latest(self, values: Floats, order: Ordinals) -> Floats:
        """Blank every value but those that come last in their cell by `order`."""
        cells = self.series * (self.shape[1] + 2) + self.columns.clip(-1, self.shape[1]) + 1
        last = np.full(cells.max() + 1, order.min())
        np.maximum.at(last, cells[~np.isnan(values)], order[~np.isnan(values)])
        return np.where(order == last[cells], values, np.nan)

    def _sums(self, values: Floats) -> Floats:
        count, length = self.shape
        inside = (self.columns >= 0) & (self.columns < length)
        cells = self.series[inside] * length + self.columns[inside]
        return np.bincount(cells, values[inside], count * length).reshape(self.shape).astype(float)


def within_life(values: Floats) -> Mask:
    """Return (S, T): the periods from each series' first value to its last."""
    known = ~np.isnan(values)
    return np.asarray(
        np.maximum.accumulate(known, 1) & np.maximum.accumulate(known[:, ::-1], 1)[:, ::-1]
    )


def omits_zeros(values: Floats) -> Mask:
    """Return (S, 1): the series that seem to list only the periods in which something sold."""
    if (values == 0).any():
        return np.zeros((len(values), 1), bool)
    absent = 1 - rows.count(values) / np.maximum(within_life(values).sum(1, keepdims=True), 1)
    smallest = np.fmin.reduce(np.abs(values), 1, keepdims=True)
    is_small = (smallest == 1) | (smallest <= _CLOSE_TO_ZERO * rows.median(values))
    omits = (absent > _MOSTLY_ABSENT) | ((absent > _OFTEN_ABSENT) & is_small)
    # One program wrote the whole table, so what most series do, the rest do too.
    return np.asarray(omits | (omits.mean() > 0.5))


def unrecorded(counts: Floats) -> Mask:
    """Return (T,): the periods without one transaction, in a log that is otherwise busy."""
    totals = counts.sum(0)
    return np.asarray((totals == 0) & (np.median(totals) >= _BUSY))


def thin(counts: Floats) -> Mask:
    """Return (S, T): the periods that were rolled up from far fewer rows than usual."""
    return np.asarray(counts < _THIN * rows.median(np.where(counts > 0, counts, np.nan)))


def idle_periods(values: Floats) -> Indexes:
    """Return (S,): how many periods have passed since each series' last value."""
    return np.asarray((~np.isnan(values))[:, ::-1].argmax(1))


def longest_gap(values: Floats) -> Indexes:
    """Return (S,): the longest run of unknown periods between two known ones."""
    time = np.arange(values.shape[1])
    last_known = np.maximum.accumulate(np.where(np.isnan(values), 0, time), 1)
    return np.asarray(((time - last_known) * within_life(values)).max(1))
