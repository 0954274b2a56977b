"""Penalised linear models of a sparse design, for every split at once, by conjugate gradients.

Each split has its own weights, and a row outside its training rows adds nothing to its gradient.
A step costs two products with the design, so time grows in proportion to the text.

Scores are [rows, splits, outputs] and weights [features, splits, outputs].
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from xlnn.training.runtime import Runtime
from xlnn.training.text.design import Design

_GROUP_CELLS = 6_000_000  # scores that are worked on together; more would leave the cache
_GROUPS_AT_ONCE = 2  # each needs several copies of its scores, however many cores there are
_DAMPED_DIRECTIONS = 16
_LONGEST_MOVE = 4.0  # of any logit in one step, beyond which the curvature is no guide
_FEWEST_STEPS = 2  # however late it is
_TINY = 1e-20


@dataclass(frozen=True)
class Objective:
    """Minimise the training rows' summed loss + penalty / 2 * |weights / scale|^2."""

    y: Tensor  # [rows, outputs]: values, 0/1, or one column for each class
    logistic: bool  # log loss; otherwise half the squared error
    penalty: float
    steps: int
    scale: Tensor | None = None  # [features, splits, 1]: how large each weight is expected to be

    def expected(self, scores: Tensor) -> Tensor:
        """The values or probabilities that scores stand for."""
        if not self.logistic:
            return scores
        return scores.sigmoid() if self.y.shape[1] == 1 else scores.softmax(2)


class Solver:
    """Fits models of one design. `trained` is [rows, splits, 1], and 1 for a training row."""

    def __init__(
        self, design: Design, trained: Tensor, runtime: Runtime, random: np.random.Generator
    ) -> None:
        self.design, self.trained, self.runtime, self._random = design, trained, runtime, random

    def baseline(self, y: Tensor, logistic: bool) -> Tensor:
        """[splits, outputs]: the scores that predict the training rows' mean. Weights add to it."""
        sums, rows = self.trained[:, :, 0].T @ y, self.trained.sum(0)
        if not logistic:
            return sums / rows
        shares = (sums + 0.5) / (rows + 1)
        return shares.logit() if y.shape[1] == 1 else shares.log()

    def groups(self, outputs: int) -> list[slice]:
        """The runs of splits that are worked on together."""
        rows, splits, _ = self.trained.shape
        size = max(_GROUP_CELLS // (rows * outputs), 1)
        return [slice(start, start + size) for start in range(0, splits, size)]

    def solve(self, objective: Objective, watch: Callable[[Tensor], None] | None = None) -> Tensor:
        """The weights. After each step, `watch` is shown the scores of the first few splits."""
        groups = self.groups(objective.y.shape[1])
        descents = [_Descent(self, objective, splits) for splits in groups]
        for step in range(objective.steps):
            # Every split takes as many steps, so that the held-out ones speak for the last.
            if step >= _FEWEST_STEPS and self.runtime.out_of_time():
                break
            for first in range(0, len(descents), _GROUPS_AT_ONCE):
                self.runtime.together([d.step for d in descents[first : first + _GROUPS_AT_ONCE]])
            if watch:
                watch(descents[0].scores)
        weights = torch.cat([descent.weights for descent in descents], 1)
        return weights if objective.scale is None else weights * objective.scale

    @cached_property
    def preconditioner(self) -> Callable[[Tensor], Tensor]:
        """Common n-grams make a few directions far steeper than the rest. This levels them."""
        vectors, sizes = self.design.main_directions(_DAMPED_DIRECTIONS, self._random)
        damped = vectors * (1 - (sizes[-1] / sizes) ** 2)

        def levelled(gradient: Tensor) -> Tensor:
            flat = gradient.flatten(1)
            return torch.addmm(flat, damped, vectors.T @ flat, alpha=-1).view_as(gradient)

        return levelled


class _Descent:
    """Polak-Ribiere conjugate gradients for some splits, with a Newton step along each line."""

    def __init__(self, solver: Solver, objective: Objective, splits: slice) -> None:
        self.design, self.objective = solver.design, objective
        self.precondition, self.trained = solver.preconditioner, solver.trained[:, splits]
        self.scale = None if objective.scale is None else objective.scale[:, splits]
        baseline = solver.baseline(objective.y, objective.logistic)[splits]
        self.scores = baseline.repeat(len(objective.y), 1, 1)
        self.weights = baseline.new_zeros(sum(self.design.widths), *baseline.shape)
        self._last: tuple[Tensor, Tensor, Tensor] | None = None

    def step(self) -> None:
        objective, expected = self.objective, self.objective.expected(self.scores)
        residuals = (objective.y[:, None] - expected).mul_(self.trained)
        downhill = self._scaled(self.design.transposed_times(residuals))
        downhill.sub_(self.weights, alpha=objective.penalty)
        direction = self._conjugate(downhill)
        moves = self.design.times(self._scaled(direction))
        curvature = self._curvature(expected, moves)
        curvature += objective.penalty * _dot(direction, direction)
        length = _dot(downhill, direction) / (curvature + _TINY)
        if objective.logistic:
            reach = (
                torch.maximum(moves.amax(0), -moves.amin(0)).amax(1, keepdim=True) * length.abs()
            )
            length /= (reach / _LONGEST_MOVE).clamp_min(1)
        self.weights.addcmul_(direction, length)
        self.scores.addcmul_(moves, length)

    def _scaled(self, weights: Tensor) -> Tensor:
        return weights if self.scale is None else weights * self.scale

    def _conjugate(self, downhill: Tensor) -> Tensor:
        direction = self.precondition(downhill)
        slope = _dot(downhill, direction)
        if self._last is not None:
            last_downhill, last_slope, last_direction = self._last
            kept = (slope - _dot(last_downhill, direction)) / (last_slope + _TINY)
            direction.addcmul_(last_direction, kept.clamp_min(0))
        self._last = downhill, slope, direction
        return direction

    def _curvature(self, expected: Tensor, moves: Tensor) -> Tensor:
        """[splits, 1]: the loss's second derivative as the scores go along `moves`."""
        moves = moves * self.trained
        if not self.objective.logistic:
            return _dot(moves, moves)
        # The variance of a row's moves, under its probabilities.
        weighted = expected * moves
        return _dot(weighted, moves) - weighted.sum(2, keepdim=True).square().sum(0)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    """[splits, 1]."""
    return (a * b).sum(0).sum(1, keepdim=True)
