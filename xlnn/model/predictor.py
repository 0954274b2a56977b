"""The numeric part of a trained model: a matrix of inputs in, outputs and ranges out."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from xlnn.model.chunks import in_chunks
from xlnn.model.features import Derived, with_derived
from xlnn.model.forest import Forest
from xlnn.model.members import Kernel, Network, Own
from xlnn.model.ops import NUMPY, Array, Floats, Indices, Ops, sigmoid, softmax
from xlnn.model.text.member import WordModel

Member = Network | Kernel | Forest | Own | WordModel


@dataclass(frozen=True)
class Link:
    """From scores to outputs: values in the user's units, or a probability for each class."""

    kind: Literal["value", "sigmoid", "softmax"]
    centre: float = 0.0
    spread: float = 1.0
    floor: float | None = None  # 0 for a target that was never negative
    ceiling: float | None = None  # 100%, for a share

    def __call__(self, xp: Ops, scores: Array) -> Array:
        if self.kind == "softmax":
            return softmax(xp, scores)
        if self.kind == "sigmoid":
            second = sigmoid(xp, scores)
            return xp.concat([1 - second, second])
        return self.bounded(xp, scores * self.spread + self.centre)

    def bounded(self, xp: Ops, values: Array) -> Array:
        """Hold values between the floor and the ceiling."""
        if self.floor is None and self.ceiling is None:
            return values
        return xp.clip(values, self.floor, self.ceiling)


@dataclass(frozen=True)
class Tails:
    """Straight lines that carry the scores on beyond the range seen in training."""

    low: Floats  # for each column of the table; infinite where it has no tail
    high: Floats
    columns: Indices  # those with a tail
    slopes: Floats  # [columns, 1]

    def split(self, xp: Ops, x: Array) -> tuple[Array, Array]:
        """The table held within the range, and the scores that the rest adds."""
        inside = xp.clip(x, self.low, self.high)
        beyond = xp.fill((x - inside)[:, self.columns], np.zeros(len(self.columns)))
        return inside, xp.affine(beyond, self.slopes, np.zeros(1))


@dataclass(frozen=True)
class Margins:
    """How far the truth may lie from a prediction."""

    size: Network  # the table and then the prediction -> the log of a typical miss
    below: float  # the range's ends, in typical misses
    above: float
    columns: Indices  # the number columns and the range that each had in training
    low: Floats
    high: Floats

    def __call__(self, xp: Ops, x: Array, values: Array) -> Array:
        """[rows, 2]: the ends of the range round `values`, which are [rows, 1]."""
        numbers = x[:, self.columns]
        beyond = (numbers - xp.clip(numbers, self.low, self.high)) / (self.high - self.low)
        beyond = xp.fill(beyond, np.zeros(len(self.columns)))
        # No held-out row can tell how wrong the model is out there, so this is a rule of thumb.
        doubt = xp.sqrt(1 + 4 * xp.row_sum(beyond * beyond))
        miss = xp.exp(self.size(xp, xp.concat([x, values]))) * doubt
        return values + miss * np.array([-self.below, self.above])


@dataclass(frozen=True)
class Predictor:
    """Takes `x` as `Dataset` describes it. A row's outputs depend on that row alone."""

    derived: tuple[Derived, ...]
    members: tuple[Member, ...]
    weights: tuple[float, ...]
    link: Link
    tails: Tails | None = None
    margins: Margins | None = None

    @property
    def exportable(self) -> bool:
        """Whether `forward` keeps to the operations that Excel formulas can express."""
        return all(isinstance(member, Network) for member in self.members)

    def forward(self, xp: Ops, x: Array) -> Array:
        """[rows, columns] -> outputs, as `predict` gives them, in any kind of array."""
        return self.link(xp, self.scores(xp, x))

    def scores(self, xp: Ops, x: Array) -> Array:
        """[rows, scores]: the members' weighted sum, as scaled values or logits."""
        table, parts = with_derived(xp, x, self.derived), []
        if self.tails is not None:
            table, beyond = self.tails.split(xp, table)
            parts.append(beyond)
        for weight, member in zip(self.weights, self.members, strict=True):
            parts.append(member(xp, table) if weight == 1 else member(xp, table) * weight)
        return sum(parts[1:], parts[0])

    def predict(self, x: Floats) -> Floats:
        """[rows, 1] of values, or [rows, classes] of probabilities."""
        return in_chunks(partial(self.forward, NUMPY), x)

    def ranges(self, x: Floats, outputs: Floats) -> Floats:
        """[rows, 2]: the 90% range round each value. NaN if too few rows were held out."""
        if self.margins is None:
            return np.full((len(x), 2), np.nan)
        return in_chunks(partial(self.ends, NUMPY), x, outputs)

    def ends(self, xp: Ops, x: Array, values: Array) -> Array:
        """The forward pass of `ranges`, for a predictor that has margins."""
        assert self.margins is not None
        return self.link.bounded(xp, self.margins(xp, with_derived(xp, x, self.derived), values))
