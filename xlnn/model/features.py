"""Turn a table of numbers, dates and category codes into the features that models read."""

import math
from dataclasses import dataclass

import numpy as np

from xlnn.model.ops import Array, Floats, Indices, Numbers, Ops

YEAR = 365.2425  # days
_SOFT_LIMIT = 3


@dataclass(frozen=True)
class Cycle:
    """Where a date falls in a year or a day: the share gone by, then its sine and cosine."""

    column: int
    days: float

    def __call__(self, xp: Ops, x: Array) -> Array:
        turns = x[:, [self.column]] / self.days
        share = turns - xp.floor(turns)
        angle = share * (2 * math.pi)
        return xp.concat([share, xp.sin(angle), xp.sin(angle + math.pi / 2)])


@dataclass(frozen=True)
class Weekday:
    """A category from 0 (Saturday) to 6."""

    column: int

    def __call__(self, xp: Ops, x: Array) -> Array:
        day = xp.floor(x[:, [self.column]])
        return day - xp.floor(day / 7) * 7


@dataclass(frozen=True)
class LevelEffects:
    """What the target tends to be in each level that is too rare for a flag of its own."""

    column: int
    levels: Numbers  # sorted
    effects: Numbers  # [levels, 1 to 4]; any other level gets zeros

    def __call__(self, xp: Ops, x: Array) -> Array:
        return xp.lookup(x[:, [self.column]], self.levels, self.effects)


Derived = Cycle | Weekday | LevelEffects


def with_derived(xp: Ops, x: Array, derived: tuple[Derived, ...]) -> Array:
    """The table, followed by the columns made from it."""
    return xp.concat([x, *(make(xp, x) for make in derived)]) if derived else x


@dataclass(frozen=True)
class Encoder:
    """Four blocks of features, in this order. A blank number counts as its column's `fill`.

    Lines: a number less its centre, over its spread. Flags: 1 for one level of a category.
    Blanks: 1 for a blank. Ramps: a number's way from 0 to 1 through one bin of its range.
    """

    numbers: Indices  # the column of each line
    fill: Floats
    centre: Floats
    spread: Floats
    soft: bool  # whether lines level off towards -3 and 3, so that outliers do no harm
    flag_columns: Indices
    flag_levels: Floats
    blank_columns: Indices
    ramp_lines: Indices  # the line of each ramp
    ramp_low: Floats
    ramp_width: Floats

    def __call__(self, xp: Ops, x: Array) -> Array:
        """[rows, columns] -> [rows, features]."""
        filled = xp.fill(x[:, self.numbers], self.fill)
        lines = (filled - self.centre) / self.spread
        ramps = (filled[:, self.ramp_lines] - self.ramp_low) / self.ramp_width
        return xp.concat(
            [
                level_off(xp, lines) if self.soft else lines,
                xp.equal(x[:, self.flag_columns], self.flag_levels),
                xp.blank(x[:, self.blank_columns]),
                xp.clip(ramps, 0.0, 1.0),
            ]
        )

    @property
    def columns(self) -> Indices:
        """The column that each feature comes from."""
        ramps = self.numbers[self.ramp_lines]
        return np.concatenate([self.numbers, self.flag_columns, self.blank_columns, ramps])


@dataclass(frozen=True)
class QuadraticEncoder(Encoder):
    """An encoder's features, followed by products of pairs of them."""

    left: Indices  # the two features of each product, which are the same one in a square
    right: Indices

    def __call__(self, xp: Ops, x: Array) -> Array:
        features = super().__call__(xp, x)
        return xp.concat([features, features[:, self.left] * features[:, self.right]])

    @property
    def columns(self) -> Indices:
        """The column that each feature comes from; for a product, that of its left factor."""
        own = super().columns
        return np.concatenate([own, own[self.left]])


def level_off(xp: Ops, z: Array) -> Array:
    """A soft clip: nearly z around 0, and never beyond -3 or 3."""
    return z / xp.sqrt(1 + z * z / _SOFT_LIMIT**2)
