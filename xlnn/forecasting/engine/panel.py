"""Many series on one calendar: all that a forecast may know."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from xlnn.forecasting.calendar import WEEK, YEAR, Calendar, Ordinals
from xlnn.forecasting.engine.rows import Floats, Indexes


@dataclass(frozen=True)
class Panel:
    """Each row is a series, and ends on that series' own last period.

    Shapes in the engine are written with S series, T past periods, H periods ahead and D drivers.
    """

    calendar: Calendar
    values: Floats  # (S, T); NaN before a series starts, and in its gaps
    ends: Ordinals  # (S,) the period in each row's last column
    drivers: Floats  # (S, T + H, D); NaN where unknown
    may_be_unfinished: bool = True  # the values are sums, and the last may still be growing

    @property
    def length(self) -> int:
        """T."""
        return int(self.values.shape[1])

    @property
    def horizon(self) -> int:
        """H."""
        return int(self.drivers.shape[1]) - self.length

    @property
    def ordinals(self) -> Ordinals:
        """The period of each past and future column: (S, T + H), or one row if all are alike."""
        ends = self.ends[:1] if (self.ends == self.ends[0]).all() else self.ends
        return ends[:, None] + np.arange(1 - self.length, self.horizon + 1)

    def phases(self, cycle: int) -> Ordinals:
        """Return the place of each of `ordinals` in a cycle of that many periods."""
        return self.phases_of(self.ordinals, cycle)

    def phases_of(self, ordinals: Ordinals, cycle: int) -> Ordinals:
        """Return the place of any periods in the cycle.

        A year is no whole number of weeks. Each week takes the place nearest to it in the year
        that ends with the history, so that a 53rd week does not shift the others.
        """
        calendar = self.calendar
        if calendar.unit == "M" or calendar.minutes < WEEK or calendar.is_nominal:
            return ordinals % cycle
        places = (ordinals - self.ends.max()) % (YEAR / calendar.step)
        return np.asarray(np.rint(places).astype(np.int64) % cycle)

    def take(self, series: Indexes) -> Panel:
        """Return some of the series."""
        values, drivers = self.values[series], self.drivers[series]
        return replace(self, values=values, ends=self.ends[series], drivers=drivers)

    def as_of(self, origin: int, horizon: int) -> Panel:
        """Return the panel as it was known at an earlier period. Drivers stay known further on."""
        length = self.length - int((self.ends[self.ends > origin] - origin).min())
        periods = np.arange(origin + 1 - length, origin + 1 + horizon)
        values = self.during(self.values, periods[:length])
        ends = np.full_like(self.ends, origin)
        return replace(self, values=values, ends=ends, drivers=self.during(self.drivers, periods))

    def during(self, array: Floats, periods: Ordinals) -> Floats:
        """Return `values` or `drivers` for the same periods in every row; NaN where unknown."""
        columns = periods - self.ends[:, None] + self.length - 1
        taken = array[np.arange(len(array))[:, None], columns.clip(0, array.shape[1] - 1)]
        taken[(columns < 0) | (columns >= array.shape[1])] = np.nan
        return np.asarray(taken)
