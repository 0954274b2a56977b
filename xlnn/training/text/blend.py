"""Any model for a table with text: the word model, blended with a model of the matrix.

That other model is never shown the word scores. A training row's score would come from a word
model that had learnt the held-out rows' answers, and through it those answers could be learnt.
It sees each text's level and components, which no target had a part in.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from xlnn.model.chunks import in_chunks
from xlnn.model.ops import NUMPY, Floats
from xlnn.model.predictor import Link, Predictor
from xlnn.model.text.input import KNOWN_WORDS
from xlnn.model.text.member import WordModel
from xlnn.training.base import Dataset
from xlnn.training.encoding.links import link_targets, row_losses, targets
from xlnn.training.model_fit import ModelFit, by_fold
from xlnn.training.options import TrainingOptions
from xlnn.training.runtime import Runtime
from xlnn.training.splits import Plan
from xlnn.training.text.member import WordFit, fit_words
from xlnn.training.text.stacking import nonnegative_weights, stacking_rows

Recipe = Callable[[Dataset, Plan, TrainingOptions, Runtime], ModelFit]

_NAME = "A linear model of the words"
_USUAL = np.array([0.5, 0.5, 0.0])  # of the other model, the word model and the word scores alone
_PRIOR_ROWS = 5.0  # how many rows' evidence the usual weights are worth
_SUM_TO_ONE = 1e3  # the precision, for each row, that holds the two models' weights at a sum of 1
_CLEAR_Z = 1.0  # standard errors by which the words must help, or they are left out
_LEADING_SHARE = 0.25  # of what the word model explains; with more, the words lead
_WORDS_TIME = 0.5  # of a time limit, at most
_LEAST_WEIGHT = 0.03  # with less, the other model is not worth its time
_LEAST_PROBABILITY = 1e-12


def fit_with_words(
    recipe: Recipe, data: Dataset, plan: Plan, options: TrainingOptions, runtime: Runtime
) -> ModelFit:
    """Fit a recipe's model and the word model on the same folds, and blend them."""
    scores = data.texts[0].score_columns
    link = targets(data, "standard", scores.stop - scores.start)[0]
    alone = options.model == "auto" and _only_words(data)
    with runtime.stage(1.0 if alone else _WORDS_TIME):
        words = fit_words(data, plan, link, options.seed, runtime, report=alone)
    blend = _Blender(data, plan, words, link, alone)
    share = blend.share_of_words()
    if alone:  # which leaves the recipe the average, to fall back on
        data = replace(data, x=np.full_like(data.x, np.nan))
    elif not share:  # then the text would only be noise among the other columns
        data = _with_levels_only(data)
    others = recipe(data, plan, replace(options, light=share >= _LEADING_SHARE), runtime)

    if (weights := blend.weights(others.outputs)) is None:
        # The components have done it all. The word scores still say which words to quote.
        return replace(others, word_scores=words.scores)
    joined, other_fold = _Joiner(words.members, link, blend.centre), others.fold
    fit = replace(
        others,
        predictor=joined(others.predictor, weights, -1),
        fold=lambda split: joined(other_fold(split), weights, split),
        outputs=blend.outputs(others.outputs, weights),
        log=words.log if len(others.log.epoch) == 1 else others.log,
        description=_description(others.description, weights),
        word_scores=words.scores,
        exact_line=False,
    )
    # A straight-line model that could not read would be too easy to beat.
    assert others.line is not None
    assert others.linear is not None
    if (line_weights := blend.weights(others.linear)) is None:
        return fit
    line = joined(others.line, line_weights, -1)
    return replace(fit, line=line, linear=blend.outputs(others.linear, line_weights))


def _only_words(data: Dataset) -> bool:
    """Whether the matrix tells no more than how many words each text has."""
    filled = np.asarray(~np.isnan(data.x).all(0))
    filled[[text.columns.start + KNOWN_WORDS for text in data.texts]] = False
    return not filled.any()


def _with_levels_only(data: Dataset) -> Dataset:
    x = data.x.copy("F")
    for text in data.texts:
        x[:, text.columns][:, KNOWN_WORDS:] = np.nan
    return replace(data, x=x)


class _Blender:
    """Weighs the word model against a model of the same folds, in the word model's units."""

    def __init__(self, data: Dataset, plan: Plan, words: WordFit, link: Link, alone: bool) -> None:
        self.link, self.alone, self.classify = link, alone, bool(data.classes)

        def scorer(split: int) -> Callable[[Floats], Floats]:
            return partial(in_chunks, partial(words.members[split], NUMPY))

        x = data.with_word_scores(words.scores).x
        self.total = by_fold(plan.fold, x, scorer)
        self.direct = np.sum(words.scores.by_row, 0)
        self.centre = self.direct.mean(0, dtype=float)
        self.direct -= self.centre
        self.rows = stacking_rows(plan, self.total.shape[1])
        self.y = link_targets(link, data.y[self.rows], data.classes)
        wordless = x[self.rows]
        for text in data.texts:
            wordless[:, text.score_columns] = x[:, text.score_columns].mean(0)
        self.wordless = by_fold(plan.fold[self.rows], wordless, scorer)  # for `rows` alone

    def share_of_words(self) -> float:
        """How much of what the word model explains is lost with average texts; 0 if by chance."""
        total = self.total[self.rows]
        own, wordless = self._losses(total), self._losses(self.wordless)
        if not _is_clear(wordless - own):
            return 0.0
        naive = self._losses(np.broadcast_to(total.mean(0), total.shape))
        lost = (wordless - own).mean()
        return float(lost / max((naive - own).mean(), lost))

    def weights(self, outputs: Floats) -> Floats | None:
        """Weights as in `_USUAL`, or None if the words do not help a model with these outputs."""
        rows, y = self.rows, self.y
        design = np.stack([self._scores(outputs[rows]), self.total[rows], self.direct[rows]])
        precision = _PRIOR_ROWS * np.eye(len(design))
        if not self.classify:
            precision *= np.mean((design[0] - y) ** 2) + 1e-12
            precision[:2, :2] += _SUM_TO_ONE * len(y)
        weights = np.array([0.0, 1.0, 0.0])
        if not (self.alone and self.classify):  # then the word model's own gains have done it all
            weights = nonnegative_weights(design, y, self.classify, _USUAL, precision)
        if weights[0] < _LEAST_WEIGHT:
            weights[:2] = 0, weights[:2].sum()
        lead = self._losses(design[0]) - self._losses(np.tensordot(weights, design, 1))
        return weights if _is_clear(lead) else None

    def outputs(self, outputs: Floats, weights: Floats) -> Floats:
        """The blend's held-out outputs, from the other model's."""
        scores = weights[0] * self._scores(outputs)
        scores += weights[1] * self.total + weights[2] * self.direct
        return np.asarray(self.link(NUMPY, scores))

    def _scores(self, outputs: Floats) -> Floats:
        """The inverse of the link."""
        if not self.classify:
            return (outputs - self.link.centre) / self.link.spread
        logs = np.log(outputs.clip(_LEAST_PROBABILITY))
        return np.asarray(np.diff(logs) if self.link.kind == "sigmoid" else logs)

    def _losses(self, scores: Floats) -> Floats:
        return row_losses(self.link, scores, self.y, _LEAST_PROBABILITY)


@dataclass(frozen=True)
class _Joiner:
    """Adds each split's word model to another model. Unlike `_Blender`, it holds no rows."""

    members: tuple[WordModel, ...]
    link: Link
    centre: Floats  # [outputs]: of the word scores

    def __call__(self, others: Predictor, weights: Floats, split: int) -> Predictor:
        """The blend keeps the other model's link, which may have other units."""
        share, gain, direct = weights.tolist()
        ours, theirs, fitted = self.link, others.link, self.members[split]
        unit = np.array([ours.spread / theirs.spread])
        if ours.kind != theirs.kind:  # two classes with a logit each: ours is that of the second
            unit = np.array([0.0, 1.0])
        shift = (ours.centre - theirs.centre) * (1 - share) / theirs.spread
        offset = (gain * fitted.offset - direct * self.centre) * unit + shift
        member = replace(fitted, gain=gain * unit, direct_gain=direct * unit, offset=offset)
        if not share:
            return replace(others, members=(member,), weights=(1.0,), tails=None)
        tails = others.tails and replace(others.tails, slopes=others.tails.slopes * share)
        shares = (*(weight * share for weight in others.weights), 1.0)
        return replace(others, members=(*others.members, member), weights=shares, tails=tails)


def _is_clear(lead: Floats) -> bool:
    """Whether the rows' gains in loss are more than luck."""
    return bool(lead.mean() > _CLEAR_Z * lead.std() / len(lead) ** 0.5)


def _description(others: str, weights: Floats) -> str:
    if not weights[0]:
        return f"{_NAME}."
    share = 1 - weights[0] / weights.sum()
    return f"{_NAME} ({share:.0%}), with {others[0].lower()}{others[1:]}"
