"""Predictions beside their answers, and the figures that a manager asks of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlnn.model.ops import Floats, Indices
from xlnn.model.targets import ClassTarget, DateTarget, Metrics, Target
from xlnn.table.base import Mask

CLOSE = 0.1  # a miss within this share of the actual value
_ONE_SIGN = 0.95  # percentages mean little for amounts that often cross zero
_DOMINANT = 0.8  # beside a class with this share, accuracy says little


@dataclass(frozen=True)
class Detection:
    """How well the rare classes are found."""

    common: int  # the number of the one class that is not rare
    cases: int
    flags: int
    hits: int


@dataclass(frozen=True)
class Scorecard:
    """Rows that a model did not train on. `y` and `outputs` are as `Target` describes them."""

    target: Target
    y: Floats
    outputs: Floats
    ends: Floats | None = None  # [rows, 2]: each row's range

    def take(self, rows: Indices | Mask) -> Scorecard:
        """Return some of the rows."""
        ends = None if self.ends is None else self.ends[rows]
        return Scorecard(self.target, self.y[rows], self.outputs[rows], ends)

    @cached_property
    def metrics(self) -> Metrics:
        """The target's own metrics, on these rows."""
        return self.target.measure(self.y, self.outputs)

    # Amounts

    @cached_property
    def misses(self) -> Floats:
        """Each row's absolute error."""
        return self.target.row_misses(self.y, self.outputs)

    @property
    def median_miss(self) -> float:
        """The median absolute error."""
        return float(np.median(self.misses))

    @property
    def bias(self) -> float:
        """By how much the predictions are too high on average."""
        return float((self.outputs[:, 0] - self.y).mean())

    @property
    def coverage(self) -> float | None:
        """The share of the answers that lie inside their ranges."""
        if self.ends is None or np.isnan(self.ends).all():
            return None
        return float(((self.ends[:, 0] <= self.y) & (self.y <= self.ends[:, 1])).mean())

    @property
    def has_percentages(self) -> bool:
        """Whether a miss can be told as a share of the actual value."""
        if not self.target.has_ranges or isinstance(self.target, DateTarget) or not self.y.any():
            return False
        return bool(max((self.y >= 0).mean(), (self.y <= 0).mean()) >= _ONE_SIGN)

    @property
    def relative_miss(self) -> float | None:
        """All misses as a share of all actual values (WAPE), which a zero cannot upset."""
        total = float(np.abs(self.y).sum())
        return float(self.misses.sum()) / total if total else None

    @property
    def share_close(self) -> float:
        """The share of the predictions that are within `CLOSE` of their answers."""
        return float((self.misses <= CLOSE * np.abs(self.y)).mean())

    # Classes

    @property
    def detection(self) -> Detection | None:
        """None unless one class holds nearly all of the rows."""
        if not isinstance(self.target, ClassTarget) or not len(self.y):
            return None
        counts = np.bincount(self.y.astype(int))
        if not _DOMINANT * len(self.y) <= counts.max() < len(self.y):
            return None
        common, chosen = int(counts.argmax()), self.target.chosen(self.outputs)
        cases, flags = self.y != common, chosen != common
        hits = int((cases & (chosen == self.y)).sum())
        return Detection(common, int(cases.sum()), int(flags.sum()), hits)

    def gains(self) -> Floats:
        """[rows + 1]: for two classes, the cases among the 0, 1, 2, ... likeliest rows."""
        assert isinstance(self.target, ClassTarget)
        _, places, counts = np.unique(
            -self.outputs[:, self.target.positive], return_inverse=True, return_counts=True
        )
        # Rows with one probability come in no order, so they share their cases.
        cases = np.bincount(places, self.y == self.target.positive)
        return np.concatenate([[0.0], np.repeat(cases / counts, counts).cumsum()])
