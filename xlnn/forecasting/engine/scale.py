"""Take logarithms, so that seasons and drivers, which multiply a series, can be added up."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.rows import TINY, Floats, Mask

SPARSE_SHARE = 0.25  # a series with more zeros than this is intermittent
# The shift lifts each value to this share of the series' size at the time, or to the size of its
# noise if that is more. Nearer to 0, a logarithm would magnify the noise.
SMALLEST_SHARE = 0.1
NEARBY = 12  # periods, or a cycle if that is more, that give the size at a time
LINEAR_SHIFT = 5.0  # standard deviations; so far from 0, a logarithm is almost a straight line


@dataclass(frozen=True)
class LogScale:
    """z = log((y + shift) / unit). Every field is a column, (S, 1)."""

    shift: Floats
    unit: Floats
    sparse: Mask
    signed: Mask  # has been below 0, so may be forecast there

    @classmethod
    def of(cls, values: Floats, cycle: int) -> LogScale:
        """Choose each series' scale. Sparse and signed series get a nearly linear one."""
        size = rows.mean(np.abs(values))
        size = np.where(size > 0, size, TINY)
        lowest = np.where(np.isnan(values), size, values).min(1, keepdims=True)
        sparse = (values == 0).sum(1, keepdims=True) > SPARSE_SHARE * rows.count(values)
        signed = lowest < 0
        nearby = rows.moving_mean(np.abs(values), max(cycle, NEARBY)) + TINY * size
        shares = values / nearby
        noise = rows.mean(np.abs(shares[:, cycle:] - shares[:, :-cycle]))
        floor = np.maximum(SMALLEST_SHARE, noise) * nearby
        lift = rows.or_zero(floor - values).max(1, keepdims=True).clip(min=0)
        linear = LINEAR_SHIFT * rows.sd(values) + size - lowest
        shift = np.where(sparse | signed, linear, lift)
        return cls(shift, size + shift, sparse, signed)

    def forward(self, values: Floats) -> Floats:
        """Return z."""
        return np.asarray(np.log((values + self.shift) / self.unit))

    def back(self, ratios: Floats) -> Floats:
        """Return y from exp(z). What was never negative stays so."""
        values = ratios * self.unit - self.shift
        return np.where(self.signed, values, np.maximum(values, 0))
