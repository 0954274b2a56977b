"""How far the truth may lie from a prediction, and how much farther for what its row lacks.

A range is a multiple of the row's typical miss. Each kind of lack adds a variance, counted in units
of a complete row's own.
"""

from dataclasses import dataclass

import numpy as np

from xlnn.model.members import Network
from xlnn.model.ops import Array, Floats, Indices, Ops

# Even a model of the right shape is less sure of it far out: a whole range out, it has 5 times the
# variance. No held-out row can show that part.
_FAR_OUT = 4


@dataclass(frozen=True)
class Unknowns:
    """The variance that blank inputs and unseen categories add."""

    blank_columns: Indices
    unseen_columns: Indices
    unseen_values: Floats  # what each of those holds for a level or a text that is new
    covariance: Floats  # of the errors that each causes; inputs that stand in for each other add up

    def __call__(self, xp: Ops, x: Array) -> Array:
        lacks = self.lacks(xp, x)
        return xp.row_sum(lacks * xp.affine(lacks, self.covariance, np.zeros(len(self.covariance))))

    def lacks(self, xp: Ops, x: Array) -> Array:
        """[rows, lacks]: 1 where a row has that one. The blanks come first."""
        unseen = xp.equal(x[:, self.unseen_columns], self.unseen_values)
        return xp.concat([xp.blank(x[:, self.blank_columns]), unseen])


@dataclass(frozen=True)
class Hedge:
    """Makes a row's probabilities less sure for its blank inputs and unseen categories."""

    unknowns: Unknowns
    shifts: Floats  # [lacks, scores]: what each adds to the logits, before they are damped

    def __call__(self, xp: Ops, x: Array, logits: Array) -> Array:
        shift = xp.affine(self.unknowns.lacks(xp, x), self.shifts, np.zeros(self.shifts.shape[1]))
        return (logits + shift) / xp.sqrt(1 + self.unknowns(xp, x))


@dataclass(frozen=True)
class Beyond:
    """The variance that numbers outside the training range add."""

    columns: Indices
    low: Floats
    high: Floats
    below: Floats  # the miss that each unit below `low` adds
    above: Floats

    def __call__(self, xp: Ops, x: Array) -> Array:
        numbers = xp.fill(x[:, self.columns], self.low)
        misses = xp.clip(self.low - numbers, 0.0, None) * self.below
        misses = misses + xp.clip(numbers - self.high, 0.0, None) * self.above
        return xp.row_sum(misses * misses)


@dataclass(frozen=True)
class Lead:
    """The variance that a later date adds. Misses grow as a power of the lead."""

    lead: Network  # the table -> the time since the last training row, in shortest leads
    power: float  # 0 for noise round a known curve, 1/2 for a random walk, 1 for a wrong trend

    def __call__(self, xp: Ops, x: Array) -> Array:
        return self.variance(xp, self.lead(xp, x))

    def variance(self, xp: Ops, lead: Array) -> Array:
        """Return the variance that these leads add; none up to the shortest."""
        return xp.exp(xp.log(xp.clip(lead, 1.0, None)) * (2 * self.power)) - 1


@dataclass(frozen=True)
class Margins:
    """The two ends of the 90% range."""

    size: Network  # the table and then the prediction -> the log of a typical miss
    below: float  # the range's ends, in typical misses
    above: float
    columns: Indices  # the number columns and the range that each had in training
    low: Floats
    high: Floats
    least_size: float | None = None  # what `size` gave the held-out rows
    most_size: float | None = None
    widenings: tuple[Unknowns | Beyond | Lead, ...] = ()

    def __call__(self, xp: Ops, x: Array, values: Array) -> Array:
        """[rows, 2]: the ends of the range round `values`, which are [rows, 1]."""
        numbers = x[:, self.columns]
        beyond = (numbers - xp.clip(numbers, self.low, self.high)) / (self.high - self.low)
        beyond = xp.fill(beyond, np.zeros(len(self.columns)))
        variance = 1 + _FAR_OUT * xp.row_sum(beyond * beyond)
        for widening in self.widenings:
            variance = variance + widening(xp, x)
        miss = self.typical_miss(xp, x, values) * xp.sqrt(variance)
        return values + miss * np.array([-self.below, self.above])

    def typical_miss(self, xp: Ops, x: Array, values: Array) -> Array:
        """[rows, 1], were each row complete."""
        size = self.size(xp, xp.concat([x, values]))
        if self.most_size is not None:
            size = xp.clip(size, self.least_size, self.most_size)
        return xp.exp(size)
