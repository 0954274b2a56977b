"""What the members of a blend are given, and what each gives back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from torch import Tensor

from xlnn.common.wording import counted
from xlnn.model.chunks import in_chunks
from xlnn.model.features import Derived
from xlnn.model.members import Network
from xlnn.model.ops import NUMPY, Floats, Indices
from xlnn.model.predictor import Link, Member
from xlnn.training.auto.tuning import TUNING, MemberKind, Tuning
from xlnn.training.base import Dataset, LossLog
from xlnn.training.encoding.columns import Columns
from xlnn.training.encoding.derived import derive
from xlnn.training.encoding.links import targets
from xlnn.training.nets.losses import LOSSES, Loss, choose_loss
from xlnn.training.options import TrainingOptions
from xlnn.training.runtime import Runtime
from xlnn.training.splits import Plan, stream

_FULL_SIZE_BYTES = 500_000  # with less room beside a text, the members are made smaller
_LIGHT_MEMBERS, _LIGHT_STEPS = (MemberKind.NETWORKS, MemberKind.ADDITIVE), 0.5
_LEAST_PROBABILITY = 1e-4
_NAMES = {
    MemberKind.AVERAGE: "the average, since no input varies",
    MemberKind.LINE: "a straight-line model",
    MemberKind.EXACT_LINE: "a straight line that the rows follow all but exactly",
    MemberKind.QUADRATIC: "a quadratic surface: the inputs, their squares and their products",
    MemberKind.ADDITIVE: "a curve for each column",
    MemberKind.KERNEL: "a model that leans on similar rows",
    MemberKind.TREES: "decision trees",
    MemberKind.DISTILLED: "one small neural network",
}


@dataclass(frozen=True)
class Problem:
    """The table, the target and the splits, as every member sees them."""

    derived: tuple[Derived, ...]
    columns: Columns
    link: Link
    y: Floats  # [rows, outputs]: the standardised value, 0/1, or one column for each class
    plan: Plan
    options: TrainingOptions
    runtime: Runtime
    tuning: Tuning = TUNING

    @property
    def classify(self) -> bool:
        """Whether scores are logits."""
        return self.link.kind != "value"

    def random(self, purpose: str) -> np.random.Generator:
        """Return the random numbers of one purpose."""
        return stream(self.options.seed, purpose)

    def sample(self, most: float) -> Indices:
        """Return at most this many rows, in order."""
        if len(self.y) <= most:
            return np.arange(len(self.y))
        return np.sort(self.random("sample").choice(len(self.y), int(most), replace=False))

    def loss(self, name: str | None) -> Loss:
        """Return log loss for classes, and else the named loss or squared error."""
        outputs = self.y.shape[1]
        if self.classify:
            return LOSSES["bce" if outputs == 1 else "cross-entropy"]
        loss = LOSSES[name or "mse"]
        return replace(loss, label=f"{loss.label} (scaled target)")

    def inverse_link(self, means: Tensor) -> Tensor:
        """Return the scores that predict these means of `y`."""
        if not self.classify:
            return means
        return (
            means.logit(_LEAST_PROBABILITY)
            if self.y.shape[1] == 1
            else (means + _LEAST_PROBABILITY).log()
        )

    @cached_property
    def drifting(self) -> Indices:
        """The columns that move on with time, so that later rows lie outside their range."""
        if not self.plan.forward:
            return np.arange(0)
        drifts = self.plan.share_beyond(self.columns.x) > self.tuning.features.drifting_share
        return np.flatnonzero(drifts & ~np.array(self.columns.categories))

    def clipped(self, split: int, rows: Indices) -> Floats:
        """Return these rows, with the drifting columns held within the split's training range."""
        table = self.columns.x[rows]
        if len(self.drifting) and len(rows):
            seen = self.columns.x[np.ix_(self.plan.splits[split].train, self.drifting)]
            low, high = np.fmin.reduce(seen), np.fmax.reduce(seen)
            table[:, self.drifting] = table[:, self.drifting].clip(low, high)
        return table

    def out_of_fold_scores(
        self, fold: Callable[[int], Member], known: Floats | None = None, clip: bool = True
    ) -> Floats:
        """Score each held row with its fold's model, unless it is `known`. The others are NaN."""
        scores = np.full(self.y.shape, np.nan) if known is None else known
        for number, split in enumerate(self.plan.splits):
            if len(rows := split.held[np.isnan(scores[split.held, 0])]):
                self.runtime.check_cancelled()
                table = self.clipped(number, rows) if clip else self.columns.x[rows]
                scores[rows] = in_chunks(partial(fold(number), NUMPY), table)
        return scores


@dataclass(frozen=True)
class MemberFit:
    """One member of a blend, with its fold models and their out-of-fold scores."""

    kind: MemberKind
    member: Member  # for new rows
    fold: Callable[[int], Member]  # trained on that split's training rows only
    scores: Floats  # [rows, outputs]; NaN for rows that are never held out
    log: LossLog | None = None

    @property
    def name(self) -> str:
        """What the summary calls it."""
        if self.kind is MemberKind.NETWORKS:
            assert isinstance(self.member, Network)
            return counted(len(self.member.nets), "neural network")
        return _NAMES[self.kind]


def make_problem(data: Dataset, plan: Plan, options: TrainingOptions, runtime: Runtime) -> Problem:
    """Derive the columns and scale the target, once for all members."""
    outputs = choose_loss(options.network.loss, data.classes)[1]
    link, y = targets(data, "standard", outputs)
    flags = TUNING.features.all_flags // max(data.kinds.count("category"), 1)
    derived, columns = derive(data, y, plan, int(np.clip(flags, *TUNING.features.flags)))
    tuning = _beside_text(TUNING, data, options.light) if data.texts else TUNING
    return Problem(derived, columns, link, y, plan, options, runtime, tuning)


def _beside_text(tuning: Tuning, data: Dataset, light: bool) -> Tuning:
    """Text has had its share of the stored model, and may have done much of the work."""
    tuning = _within(tuning, data.texts[0].spare_bytes)
    if not light:
        return tuning
    members = tuple(member for member in tuning.blend.members if member[0] in _LIGHT_MEMBERS)
    steps = _LIGHT_STEPS * tuning.networks.steps_per_root_row
    networks = replace(tuning.networks, steps_per_root_row=steps)
    return replace(tuning, blend=replace(tuning.blend, members=members), networks=networks)


def _within(tuning: Tuning, room: int) -> Tuning:
    """To fit into `room` bytes, keep fewer of the folds' models and fewer of the kernel's rows."""
    blend, networks, trees, kernel = tuning.blend, tuning.networks, tuning.trees, tuning.kernel
    share = min(room / _FULL_SIZE_BYTES, 1)
    kept = max(int(share * blend.most_averaged), 1)
    weights = networks.stored_weights * kept // blend.most_averaged
    return replace(
        tuning,
        blend=replace(blend, stored_bytes=min(blend.stored_bytes, room), most_averaged=kept),
        networks=replace(networks, stored_weights=weights),
        trees=replace(trees, stored_leaves=int(share * trees.stored_leaves)),
        kernel=replace(kernel, stored_numbers=int(share * kernel.stored_numbers)),
    )
