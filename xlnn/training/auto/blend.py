"""Weigh fitted members by their held-out scores, and join them into one predictor."""

from collections.abc import Sequence
from dataclasses import dataclass, is_dataclass
from functools import partial

import numpy as np
import torch

from xlnn.common.wording import first_few
from xlnn.model.chunks import in_chunks
from xlnn.model.ops import NUMPY, Floats, sigmoid, softmax
from xlnn.model.predictor import Member, Predictor
from xlnn.training.auto.calibration import solve_weights
from xlnn.training.auto.extrapolation import drift, fit_tails
from xlnn.training.auto.problem import Fitted, Problem
from xlnn.training.base import Dataset, LossLog
from xlnn.training.outcome import Outcome

_STORED_BYTES = 1_200_000  # of the members and the derived columns


@dataclass(frozen=True)
class Blend:
    problem: Problem
    fits: Sequence[Fitted]
    weights: tuple[float, ...] = (1.0,)
    line: Fitted | None = None  # gives the tails their slopes
    trend: float = 0.0
    straight: bool = False

    def predictor(self, split: int | None = None) -> Predictor:
        """The model for new rows, or that of one split."""

        def member(fit: Fitted) -> Member:
            return fit.member if split is None else fit.fold(split)

        problem, tails = self.problem, None
        if self.line is not None and (self.straight or len(problem.drifting)):
            rows = np.arange(len(problem.y)) if split is None else problem.plan.splits[split].train
            tails = fit_tails(problem, member(self.line), rows, self.trend, self.straight)
        members = tuple(map(member, self.fits))
        return Predictor(problem.derived, members, self.weights, problem.link, tails)

    def outcome(self, data: Dataset, log: LossLog | None = None) -> Outcome:
        scores = np.tensordot(self.weights, [fit.scores for fit in self.fits], 1)
        if self.line is not None and self.trend:
            scores += self.trend * drift(self.problem, self.line)
        predictor, outputs = self.predictor(), self.problem.link(NUMPY, scores)
        if len(rest := np.flatnonzero(self.problem.fold < 0)):
            outputs[rest] = predictor.predict(data.x[rest])
        return Outcome(predictor, self.predictor, outputs, log or self._solved_log(), self._told())

    def _told(self) -> str:
        if len(self.fits) == 1:
            return f"{self.fits[0].name.capitalize()}."
        pairs = sorted(zip(self.weights, (fit.name for fit in self.fits), strict=True))[::-1]
        parts = (f"{name} ({weight / sum(self.weights):.0%})" for weight, name in pairs)
        return f"A blend of {first_few(parts)}."

    def _solved_log(self) -> LossLog:
        """A model that is solved for, not trained in steps, has a log of one line."""
        problem, fit, loss = self.problem, self.fits[0], self.problem.loss(None)
        rows, held = problem.sample(1000), problem.plan.held
        held = held[:: 1 + len(held) // 20_000]
        shown = in_chunks(partial(fit.member, NUMPY), problem.columns.x[rows])
        pairs = (shown, problem.y[rows]), (fit.scores[held], problem.y[held].astype(float))
        totals = np.array([loss.totals(*(torch.tensor(a).double() for a in p)) for p in pairs])
        losses, right = (totals[:, 1:] / totals[:, :1]).T[:, :, None]
        accuracy = right if problem.classify else (None, None)
        return LossLog(loss.words, np.ones(1), losses[0], losses[1], accuracy[0], accuracy[1])


def choose_blend(problem: Problem, line: Fitted, favoured: Sequence[tuple[Fitted, float]]) -> Blend:
    """Each member comes with the weight that it usually earns."""
    rows = problem.sample(400_000 / problem.y.shape[1])
    rows = rows[problem.fold[rows] >= 0]
    scores, y = np.stack([fit.scores[rows] for fit, _ in favoured]), problem.y[rows]
    favour = np.array([usual for _, usual in favoured])
    sizes = np.array([_stored_bytes(fit.member) for fit, _ in favoured])
    sizes = sizes / (_STORED_BYTES - _stored_bytes(problem.derived))
    ahead, choices = drift(problem, line)[rows], []
    for trend in (0.0, 0.5, 1.0) if ahead.any() else (0.0,):
        weights = _weights(scores, y - trend * ahead, problem.classify, favour, sizes)
        error = np.linalg.norm(np.tensordot(weights, scores, 1) + trend * ahead - y)
        choices.append((error, trend, weights))
    error, trend, weights = min(choices, key=lambda choice: float(choice[0]))
    straight = not problem.classify and np.linalg.norm(line.scores[rows] - y) < 1.1 * error
    kept = [fit for (fit, _), weight in zip(favoured, weights, strict=True) if weight]
    return Blend(problem, kept, tuple(weights[weights > 0].tolist()), line, trend, bool(straight))


def _weights(scores: Floats, y: Floats, classify: bool, favour: Floats, sizes: Floats) -> Floats:
    """Weights of 0 or more. They sum to 1 for values; for classes their sum sets the confidence.

    `sizes` are shares of the room in the stored model.
    """
    link = (sigmoid if y.shape[1] == 1 else softmax) if classify else lambda xp, values: values
    squares = np.stack([((link(NUMPY, part) - y) ** 2).sum(1) for part in scores]) + 1e-30
    errors = squares.mean(1)
    # Few rows cannot tell the members apart, so the weights lean towards what is usual...
    usual, pull, ties = favour * (errors.min() / errors) ** 1.5, 50.0, 0.0
    if not classify:  # ...the more so if a few huge misses would decide them.
        kurtosis = np.mean(squares[errors.argmin()] ** 2) / errors.min() ** 2
        pull, ties = pull * errors.min() * max(kurtosis / 3, 1), 1e3 * len(y)
    least = 0.03 if len(y) < 50_000 else 0.08  # each member costs time on every row
    used = list(range(len(scores)))
    while True:
        prior = pull * np.eye(len(used)) + ties
        found = solve_weights(scores[used], y, classify, usual[used] / usual[used].sum(), prior)[0]
        if len(used) == 1 or (found.min() > least and sizes[used].sum() <= 1):
            break
        del used[found.argmin()]
    weights = np.zeros(len(scores))
    weights[used] = found.clip(0.01) if classify else found / found.sum()
    return weights


def _stored_bytes(item: object) -> int:
    if isinstance(item, np.ndarray):
        return item.nbytes
    parts = vars(item).values() if is_dataclass(item) else item if isinstance(item, tuple) else ()
    return sum(map(_stored_bytes, parts))
