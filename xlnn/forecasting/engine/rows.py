"""Statistics along the rows of a (series, time) array in which NaN is an unknown value.

None of them warns of an empty row, as numpy's own `nan` functions do.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Indexes = NDArray[np.intp]

TINY = 1e-9  # keeps divisions finite; the engine's values are scaled to about 1
MAD_TO_SD = 1.4826  # a normal distribution's standard deviation over its median absolute deviation


def or_zero(values: Floats) -> Floats:
    """Return the values with 0 for each unknown."""
    return np.where(np.isnan(values), 0.0, values)


def count(values: Floats) -> Indexes:
    """Return how many values each row knows, as a column."""
    return np.asarray((~np.isnan(values)).sum(1, keepdims=True))


def mean(values: Floats, weights: Floats | float = 1.0) -> Floats:
    """Return each row's weighted mean as a column; 0 for an empty row."""
    weights = ~np.isnan(values) * weights
    total = (or_zero(values) * weights).sum(1, keepdims=True)
    return np.asarray(total / np.maximum(weights.sum(1, keepdims=True), TINY**2))


def sd(values: Floats) -> Floats:
    """Return each row's standard deviation as a column."""
    return np.sqrt(mean((values - mean(values)) ** 2))


def median(values: Floats) -> Floats:
    """Return the median along the last axis, which is kept; NaN where nothing is known."""
    ordered, known = np.sort(values), (~np.isnan(values)).sum(-1, keepdims=True)
    lower = np.take_along_axis(ordered, np.maximum(known - 1, 0) // 2, -1)
    return np.asarray((lower + np.take_along_axis(ordered, known // 2, -1)) / 2)


def robust_sd(errors: Floats) -> Floats:
    """Return a column of spreads about 0 that a few wild errors hardly move.

    The mean absolute error is a floor for rows in which most errors are 0.
    """
    size = np.abs(errors)
    return np.asarray(np.fmax(MAD_TO_SD * median(size), mean(size)) + TINY)


def _windows(values: Floats, width: int, before: int) -> tuple[Indexes, Indexes]:
    """Return where each value's window starts and stops. It slides inwards at a row's ends."""
    length, first = values.shape[1], (~np.isnan(values)).argmax(1)[:, None]
    start = np.maximum(np.minimum(np.arange(length) - before, length - width), first)
    return start, np.minimum(start + width, length)


def moving_mean(values: Floats, width: int) -> Floats:
    """Return the centred moving mean; near a row's ends, that of the nearest full window."""
    rows = np.arange(len(values))[:, None]
    sums, counts = np.zeros((2, len(values), values.shape[1] + 1))
    np.cumsum(or_zero(values), 1, out=sums[:, 1:])
    np.cumsum(~np.isnan(values), 1, out=counts[:, 1:])
    total, known = np.zeros((2, *values.shape))
    for before in {width // 2, (width - 1) // 2}:  # an even width has two centres
        start, stop = _windows(values, width, before)
        total += sums[rows, stop] - sums[rows, start]
        known += counts[rows, stop] - counts[rows, start]
    return np.asarray(total / np.where(known > 0, known, np.nan))


def moving_median(values: Floats, width: int) -> Floats:
    """Return the centred moving median, whose windows are placed as in `moving_mean`."""
    padded = np.pad(values, ((0, 0), (0, width - 1)), constant_values=np.nan)
    medians = median(np.lib.stride_tricks.sliding_window_view(padded, width, 1))[..., 0]
    return np.take_along_axis(medians, _windows(values, width, width // 2)[0], 1)


def interpolated(values: Floats) -> Floats:
    """Fill gaps along straight lines, and both ends with the nearest known value."""
    known, time = ~np.isnan(values), np.arange(values.shape[1])
    if known.all():
        return values
    before = np.maximum.accumulate(np.where(known, time, -1), 1)
    after = np.minimum.accumulate(np.where(known, time, len(time))[:, ::-1], 1)[:, ::-1]
    before, after = np.where(before < 0, after, before), np.where(after == len(time), before, after)
    left, right = (np.take_along_axis(values, at.clip(0, time[-1]), 1) for at in (before, after))
    return or_zero(left + (right - left) * (time - before) / np.maximum(after - before, 1))


def trailing_mean(values: Floats, width: int) -> Floats:
    """Return the mean of the known values among the last `width`, at each time."""
    sums, counts = or_zero(values).cumsum(1), (~np.isnan(values)).cumsum(1)
    sums[:, width:] -= sums[:, :-width].copy()
    counts[:, width:] -= counts[:, :-width].copy()
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def group_sums(values: Floats, groups: NDArray[np.int64], size: int) -> Floats:
    """Return (S, size) sums of each row's known values by group; `groups` broadcasts to them."""
    cells = np.broadcast_to(groups + size * np.arange(len(values))[:, None], values.shape)
    sums = np.bincount(cells.ravel(), or_zero(values).ravel(), size * len(values))
    return sums.reshape(-1, size).astype(float)


def group_counts(values: Floats, groups: NDArray[np.int64], size: int) -> Floats:
    """Return (S, size): how many values each row knows in each group."""
    return group_sums(~np.isnan(values) * 1.0, groups, size)


def group_means(values: Floats, groups: NDArray[np.int64], size: int) -> Floats:
    """Return (S, size) means of each row's known values by group; 0 for an empty group."""
    return group_sums(values, groups, size) / np.maximum(group_counts(values, groups, size), 1)


def ungrouped(by_group: Floats, groups: NDArray[np.int64]) -> Floats:
    """Return each group's value at every time that belongs to it: the reverse of grouping."""
    return by_group[np.arange(len(by_group))[:, None], groups]
