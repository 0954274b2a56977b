"""Which inputs are spread otherwise than they were in training."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from xlnn.common.statistics import commonest, thinned
from xlnn.model.inputs import Input
from xlnn.model.model import Model
from xlnn.model.ops import Floats, Indices
from xlnn.model.reference import Histogram

_BINS = 10
_SAMPLE = 10_000
_FEWEST_IN_A_BIN = 5
_FEWEST_ROWS = 20
_BY_CHANCE = 0.01  # for all inputs together
_WORTH_TELLING = 0.15  # the share of rows that would have to move to another bin


@dataclass(frozen=True)
class Shift:
    """An input that has changed by more than luck explains."""

    item: Input
    marks: tuple[float, ...]  # as `Histogram` has them
    before: Floats  # the share of rows in each bin
    now: Floats
    median: float  # of the new values; NaN if they are all blank

    @property
    def moved(self) -> float:
        """The total variation distance: the share of rows that lie in another bin."""
        return float(np.abs(self.now - self.before).sum() / 2)


def histograms(model: Model, x: Floats) -> tuple[Histogram | None, ...]:
    """Describe each plain input. A date has none: later rows are expected to be later."""
    sample = thinned(x, _SAMPLE)
    return tuple(
        _histogram(item, sample[:, columns.start])
        if item.kinds in (("number",), ("category",))
        else None
        for item, columns in zip(model.inputs, model.slices, strict=True)
    )


def find_shifts(model: Model, stored: tuple[Histogram | None, ...], x: Floats) -> list[Shift]:
    """Return the inputs that have shifted in the rows `x`, the furthest first."""
    tested = [j for j, histogram in enumerate(stored) if histogram]
    if len(x) < _FEWEST_ROWS or not tested:
        return []
    threshold = NormalDist().inv_cdf(1 - _BY_CHANCE / len(tested))
    shifts = []
    for j in tested:
        item, column, histogram = model.inputs[j], x[:, model.slices[j].start], stored[j]
        assert histogram is not None
        before, now = np.array(histogram.counts), _counts(item, histogram.marks, column)
        known = column[~np.isnan(column)]
        median = float(np.median(known)) if len(known) else np.nan
        shift = Shift(item, histogram.marks, before / before.sum(), now / now.sum(), median)
        if shift.moved >= _WORTH_TELLING and _homogeneity_z(before, now) > threshold:
            shifts.append(shift)
    return sorted(shifts, key=lambda shift: -shift.moved)


def _histogram(item: Input, column: Floats) -> Histogram:
    known = np.sort(column[~np.isnan(column)])
    if item.kind == "category":
        marks = commonest(known[known >= 0], _BINS, _FEWEST_IN_A_BIN)
    else:
        bins = min(_BINS, len(known) // _FEWEST_IN_A_BIN)
        marks = np.unique(known[np.arange(1, bins) * len(known) // max(bins, 1)])
    edges = tuple(marks.tolist())
    return Histogram(edges, tuple(_counts(item, edges, column).tolist()))


def _counts(item: Input, marks: tuple[float, ...], column: Floats) -> Indices:
    bins = np.searchsorted(marks, column)
    if item.kind == "category":
        bins[~np.isin(column, marks)] = len(marks)
    bins[np.isnan(column)] = len(marks) + 1
    return np.bincount(bins, minlength=len(marks) + 2)


def _homogeneity_z(before: Indices, now: Indices) -> float:
    """Pearson's chi-squared test of two samples, as a normal deviate by Wilson and Hilferty."""
    observed = np.array([before, now], float)[:, before + now > 0]
    expected = np.outer(observed.sum(1), observed.sum(0)) / observed.sum()
    freedom = max(observed.shape[1] - 1, 1)
    statistic = float(((observed - expected) ** 2 / expected).sum())
    variance = 2 / (9 * freedom)
    return float(((statistic / freedom) ** (1 / 3) - 1 + variance) / variance**0.5)
