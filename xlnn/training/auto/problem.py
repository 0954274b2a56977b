"""What the members of a blend are given, and what each gives back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from torch import Tensor

from xlnn.model.chunks import in_chunks
from xlnn.model.features import Derived
from xlnn.model.ops import NUMPY, Floats, Indices
from xlnn.model.predictor import Link, Member
from xlnn.training.base import Dataset, LossLog
from xlnn.training.encoding import Columns, derive, targets
from xlnn.training.nets.losses import LOSSES, Loss
from xlnn.training.runtime import Runtime
from xlnn.training.splits import Plan, stream

MOST_AVERAGED = 5  # of the folds' models, for new rows
_MOST_FLAGS = 64  # for one category
_ALL_FLAGS = 600


@dataclass(frozen=True)
class Problem:
    derived: tuple[Derived, ...]
    columns: Columns
    link: Link
    y: Floats  # [rows, outputs]: the standardised value, 0/1, or one column for each class
    plan: Plan
    seed: int
    runtime: Runtime

    @property
    def classify(self) -> bool:
        return self.link.kind != "value"

    @cached_property
    def fold(self) -> Indices:
        return self.plan.fold

    def random(self, purpose: str) -> np.random.Generator:
        return stream(self.seed, purpose)

    def sample(self, most: float) -> Indices:
        """At most this many rows, in order."""
        if len(self.y) <= most:
            return np.arange(len(self.y))
        return np.sort(self.random("sample").choice(len(self.y), int(most), replace=False))

    def loss(self, name: str | None) -> Loss:
        outputs = self.y.shape[1]
        if self.classify:
            return LOSSES["bce" if outputs == 1 else "cross-entropy"]
        loss = LOSSES[name or "mse"]
        return replace(loss, words=f"{loss.words} (scaled target)")

    def guess(self, means: Tensor) -> Tensor:
        """The scores that predict these means of `y`."""
        if not self.classify:
            return means
        return means.logit(1e-4) if self.y.shape[1] == 1 else (means + 1e-4).log()

    @cached_property
    def drifting(self) -> Indices:
        """The columns that move on with time, so that later rows lie outside their range."""
        if not self.plan.forward:
            return np.arange(0)
        x, split = self.columns.x, self.plan.splits[0]
        seen, later = x[split.train], x[self.plan.held]
        outside = (later < np.fmin.reduce(seen)) | (later > np.fmax.reduce(seen))
        return np.flatnonzero((outside.mean(0) > 0.3) & ~np.array(self.columns.categories))

    def within(self, split: int, rows: Indices) -> Floats:
        """These rows, with the drifting columns held within the split's training range."""
        table = self.columns.x[rows]
        if len(self.drifting) and len(rows):
            seen = self.columns.x[np.ix_(self.plan.splits[split].train, self.drifting)]
            low, high = np.fmin.reduce(seen), np.fmax.reduce(seen)
            table[:, self.drifting] = table[:, self.drifting].clip(low, high)
        return table

    def held_scores(
        self, fold: Callable[[int], Member], known: Floats | None = None, within: bool = True
    ) -> Floats:
        """Score each held row with its fold's model, unless it is `known`. The others are NaN."""
        scores = np.full(self.y.shape, np.nan) if known is None else known
        for number, split in enumerate(self.plan.splits):
            if len(rows := split.held[np.isnan(scores[split.held, 0])]):
                self.runtime.left()
                table = self.within(number, rows) if within else self.columns.x[rows]
                scores[rows] = in_chunks(partial(fold(number), NUMPY), table)
        return scores


@dataclass(frozen=True)
class Fitted:
    name: str  # for the summary
    member: Member  # for new rows
    fold: Callable[[int], Member]  # trained on that split's training rows only
    scores: Floats  # held out; NaN for rows that never are
    log: LossLog | None = None


def pose(
    data: Dataset, plan: Plan, seed: int, runtime: Runtime, outputs: int | None = None
) -> Problem:
    link, y = targets(data, "standard", outputs or (data.classes if data.classes > 2 else 1))
    flags = _ALL_FLAGS // max(data.kinds.count("category"), 1)
    derived, columns = derive(data, y, plan, min(_MOST_FLAGS, max(flags, 12)))
    return Problem(derived, columns, link, y, plan, seed, runtime)
