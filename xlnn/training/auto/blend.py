"""Weigh fitted members by their held-out scores, and join them into one predictor."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import partial

import numpy as np
import torch

from xlnn.common.statistics import thinned
from xlnn.common.wording import first_few
from xlnn.model.chunks import in_chunks
from xlnn.model.ops import NUMPY, Floats
from xlnn.model.predictor import Member, Predictor
from xlnn.training.auto.calibration import solve_weights
from xlnn.training.auto.extrapolation import drift, fit_extrapolation, straight_columns
from xlnn.training.auto.problem import MemberFit, Problem
from xlnn.training.auto.tuning import BlendTuning, MemberKind
from xlnn.training.base import Dataset, LossLog
from xlnn.training.encoding.links import row_losses
from xlnn.training.model_fit import ModelFit

_NORMAL_KURTOSIS = 3
_SUM_TO_ONE = 1e3  # the precision, for each row, that holds the weights' sum at 1
_LEAST_CONFIDENCE = 0.01
_LEAST_PROBABILITY = 1e-6
_TINY = 1e-30  # keeps an exact member's loss above 0
_LOGGED_TRAINING_ROWS, _LOGGED_HELD_ROWS = 1_000, 20_000


@dataclass(frozen=True)
class Blend:
    """A weighted sum of members' scores."""

    problem: Problem
    fits: Sequence[MemberFit]
    weights: tuple[float, ...] = (1.0,)
    line: MemberFit | None = None  # gives the slopes beyond the training range
    trend: float = 0.0  # the share of those slopes that drifting columns keep
    straight: tuple[int, ...] = ()  # the other columns that keep theirs

    def predictor(self, split: int | None = None) -> Predictor:
        """Return the model for new rows, or that of one split."""

        def member(fit: MemberFit) -> Member:
            return fit.member if split is None else fit.fold(split)

        problem, extrapolation = self.problem, None
        if self.line is not None and (self.straight or len(problem.drifting)):
            rows = np.arange(len(problem.y)) if split is None else problem.plan.splits[split].train
            extrapolation = fit_extrapolation(
                problem, member(self.line), rows, self.trend, self.straight
            )
        members = tuple(map(member, self.fits))
        return Predictor(problem.derived, members, self.weights, problem.link, extrapolation)

    def model_fit(self, data: Dataset, log: LossLog | None = None) -> ModelFit:
        """Return the blend as a whole model, with its out-of-fold outputs."""
        predictor, outputs = self.predictor(), self.problem.link(NUMPY, self.scores())
        if len(rest := np.flatnonzero(self.problem.plan.fold < 0)):
            outputs[rest] = predictor.predict(data.x[rest])
        log, exact = log or self._solved_log(), self.fits[0].kind is MemberKind.EXACT_LINE
        return ModelFit(
            predictor, self.predictor, outputs, log, self._description(), exact_line=exact
        )

    @property
    def error(self) -> float:
        """The root of the summed squares by which it misses the held rows."""
        held = self.problem.plan.held
        return float(np.linalg.norm(self.scores()[held] - self.problem.y[held]))

    def scores(self) -> Floats:
        """Return [rows, outputs] of out-of-fold scores; NaN for rows that are never held out."""
        scores = np.tensordot(self.weights, [fit.scores for fit in self.fits], 1)
        if self.line is not None and self.trend:
            scores += self.trend * drift(self.problem, self.line)
        return scores

    def _description(self) -> str:
        if len(self.fits) == 1:
            return f"{self.fits[0].name.capitalize()}."
        pairs = sorted(zip(self.weights, (fit.name for fit in self.fits), strict=True))[::-1]
        parts = (f"{name} ({weight / sum(self.weights):.0%})" for weight, name in pairs)
        return f"A blend of {first_few(parts)}."

    def _solved_log(self) -> LossLog:
        """A model that is solved for, not trained in steps, has a log of one line."""
        problem, fit, loss = self.problem, self.fits[0], self.problem.loss(None)
        rows, held = problem.sample(_LOGGED_TRAINING_ROWS), problem.plan.held
        held = thinned(held, _LOGGED_HELD_ROWS)
        shown = in_chunks(partial(fit.member, NUMPY), problem.columns.x[rows])
        pairs = (shown, problem.y[rows]), (fit.scores[held], problem.y[held].astype(float))
        totals = np.array([loss.totals(*(torch.tensor(a).double() for a in p)) for p in pairs])
        losses, right = (totals[:, 1:] / totals[:, :1]).T[:, :, None]
        accuracy = right if problem.classify else (None, None)
        return LossLog(loss.label, np.ones(1), losses[0], losses[1], accuracy[0], accuracy[1])


def choose_blend(problem: Problem, line: MemberFit, fits: Sequence[MemberFit]) -> Blend:
    """Weigh the members by their out-of-fold scores, and choose how the blend extrapolates."""
    tuning = problem.tuning.blend
    rows = problem.sample(tuning.scores / problem.y.shape[1])
    rows = rows[problem.plan.fold[rows] >= 0]
    scores, y = np.stack([fit.scores[rows] for fit in fits]), problem.y[rows]
    ahead, choices = drift(problem, line)[rows], []
    for trend in tuning.trends if ahead.any() else (0.0,):
        weights = _weights(problem, fits, scores, y - trend * ahead)
        error = np.linalg.norm(np.tensordot(weights, scores, 1) + trend * ahead - y)
        choices.append((error, trend, weights))
    error, trend, weights = min(choices, key=lambda choice: float(choice[0]))
    line_error = np.linalg.norm(line.scores[rows] - y)
    enough = tuning.straight_enough + len(rows) ** -0.5
    kept = [fit for fit, weight in zip(fits, weights, strict=True) if weight]
    blend = Blend(problem, kept, tuple(weights[weights > 0].tolist()), line, trend)
    if problem.classify or line_error >= enough * error:
        return blend
    return replace(blend, straight=straight_columns(problem, line, blend.scores()))


def earns_weight(problem: Problem, fits: Sequence[MemberFit], newcomer: MemberFit) -> bool:
    """Whether a member would get enough weight to matter, to judge by the rows it has scored."""
    rows, fits = np.flatnonzero(~np.isnan(newcomer.scores[:, 0])), [*fits, newcomer]
    if len(rows) < problem.tuning.blend.fewest_judged:
        return True
    scores = np.stack([fit.scores[rows] for fit in fits])
    weights = _weights(problem, fits, scores, problem.y[rows])
    return bool(weights[-1] >= problem.tuning.blend.least_judged_share * weights.sum())


def _weights(problem: Problem, fits: Sequence[MemberFit], scores: Floats, y: Floats) -> Floats:
    """Weights of 0 or more for `scores` [members, rows, outputs].

    They sum to 1 for values; for classes their sum sets the confidence. A member that is clearly
    best is kept alone. Otherwise the lightest is dropped until each one left is worth its time,
    and all fit in the stored model.
    """
    tuning, classify = problem.tuning.blend, problem.classify
    losses = np.stack([row_losses(problem.link, part, y, _LEAST_PROBABILITY) for part in scores])
    losses += _TINY
    errors = losses.mean(1)
    # Few rows cannot tell the members apart, so the weights lean towards what is usual...
    usual = np.array([dict(tuning.members)[fit.kind] for fit in fits])
    usual *= (errors.min() / errors) ** tuning.loss_power
    precision, sum_precision = tuning.prior_rows, 0.0
    if not classify:  # ...the more so if a few huge misses would decide them.
        kurtosis = np.mean(losses[errors.argmin()] ** 2) / errors.min() ** 2
        precision = precision * errors.min() * max(kurtosis / _NORMAL_KURTOSIS, 1)
        sum_precision = _SUM_TO_ONE * len(y)
    large = len(problem.y) >= tuning.large_rows
    least = tuning.least_weight_large if large else tuning.least_weight
    sizes = np.array([_stored_bytes(fit.member) for fit in fits])
    room = tuning.stored_bytes - _stored_bytes(problem.derived)
    used = [int(errors.argmin())] if _has_clear_best(losses, tuning) else list(range(len(scores)))
    while True:
        prior = usual[used] / usual[used].sum(), precision * np.eye(len(used)) + sum_precision
        found = solve_weights(scores[used], y, classify, *prior)[0]
        if len(used) == 1 or (found.min() > least and sizes[used].sum() <= room):
            break
        del used[found.argmin()]
    weights = np.zeros(len(scores))
    weights[used] = found.clip(_LEAST_CONFIDENCE) if classify else found / found.sum()
    return weights


def _has_clear_best(losses: Floats, tuning: BlendTuning) -> bool:
    """Whether one member's `losses` [members, rows] are far below all others', beyond chance."""
    best = losses.mean(1).argmin()
    excess = np.delete(losses - losses[best], best, 0)
    chance = tuning.clear_z * excess.std(1) / np.sqrt(excess.shape[1])
    far = (tuning.clear_factor - 1) * losses[best].mean()
    return bool((excess.mean(1) > np.maximum(chance, far)).all())


def _stored_bytes(item: object) -> int:
    if isinstance(item, np.ndarray):
        return item.nbytes
    if is_dataclass(item):
        return sum(_stored_bytes(getattr(item, field.name)) for field in fields(item))
    return sum(map(_stored_bytes, item)) if isinstance(item, tuple) else 0
