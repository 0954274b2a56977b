"""Lay rows out by series and period."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from xlnn.forecasting.calendar import Ordinals
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.rows import Floats, Indexes

Combine = Literal["sum", "mean", "last", "count"]
SUMS = ("sum", "count")  # of which periods, too, can be added up


@dataclass(frozen=True)
class PeriodGrid:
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
