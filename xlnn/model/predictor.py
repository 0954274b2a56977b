"""The numeric part of a trained model: a matrix of inputs in, outputs and ranges out."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from xlnn.model.chunks import in_chunks
from xlnn.model.features import Derived, with_derived
from xlnn.model.forest import Forest
from xlnn.model.inputs import UNSEEN
from xlnn.model.margins import Hedge, Margins
from xlnn.model.members import Kernel, Network, OwnModule
from xlnn.model.ops import NUMPY, Array, Floats, Indices, Ops, sigmoid, softmax
from xlnn.model.text.member import WordModel

Member = Network | Kernel | Forest | OwnModule | WordModel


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
class Familiar:
    """A second predictor, for the rows of a customer, or of a time, that it met in training."""

    column: int  # the category that names them, or the time
    predictor: "Predictor"
    until: float | None = None  # the last time that it knows

    def knows(self, xp: Ops, x: Array) -> Array:
        """[rows, 1]: 1 for those rows, and 0 for the others."""
        name = x[:, [self.column]]
        if self.until is not None:
            return 1 * xp.equal(xp.clip(name, self.until, None), np.array([self.until]))
        return 1 - xp.equal(xp.fill(name, np.array([UNSEEN])), np.array([UNSEEN]))

    def choose(self, xp: Ops, x: Array, own: Array, others: Array) -> Array:
        """Take its own answers for the rows that it knows."""
        knows = self.knows(xp, x)
        return own * knows + others * (1 - knows)


@dataclass(frozen=True)
class Predictor:
    """Takes `x` as `Dataset` describes it. A row's outputs depend on that row alone."""

    derived: tuple[Derived, ...]
    members: tuple[Member, ...]
    weights: tuple[float, ...]
    link: Link
    tails: Tails | None = None
    margins: Margins | None = None
    familiar: Familiar | None = None
    hedge: Hedge | None = None

    @property
    def exportable(self) -> bool:
        """Whether `forward` keeps to the operations that Excel formulas can express."""
        own = all(isinstance(member, Network) for member in self.members)
        return own and (self.familiar is None or self.familiar.predictor.exportable)

    def forward(self, xp: Ops, x: Array) -> Array:
        """[rows, columns] -> outputs, as `predict` gives them, in any kind of array."""
        outputs = self.outputs(xp, x, self.scores(xp, x))
        if self.familiar is None:
            return outputs
        return self.familiar.choose(xp, x, self.familiar.predictor.forward(xp, x), outputs)

    def outputs(self, xp: Ops, x: Array, scores: Array) -> Array:
        """What these scores of the rows of `x` stand for."""
        return self.link(xp, scores if self.hedge is None else self.hedge(xp, x, scores))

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
        ends = self.link.bounded(xp, self.margins(xp, with_derived(xp, x, self.derived), values))
        if self.familiar is None or self.familiar.predictor.margins is None:
            return ends
        return self.familiar.choose(xp, x, self.familiar.predictor.ends(xp, x, values), ends)
