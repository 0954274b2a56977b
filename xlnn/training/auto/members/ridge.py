"""Penalised regression by Newton's method, with held-out scores at little extra cost.

The first column of a design is the intercept. Weights are [outputs, columns].
"""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from xlnn.model.ops import Indices
from xlnn.model.predictor import Member
from xlnn.training.auto.calibration import Odds, discriminant, fit_odds
from xlnn.training.auto.problem import Fitted, Problem
from xlnn.training.outcome import by_fold


class Ridge:
    """Least squares for all outputs at once or, if `logistic`, each class against the rest."""

    def __init__(self, design: Tensor, y: Tensor, penalty: Tensor, logistic: bool) -> None:
        self.design, self.y, self.penalty, self.logistic = design, y.T, penalty, logistic
        self.weights = penalty.new_zeros(len(self.y), design.shape[1])
        self.anchor = torch.zeros_like(self.weights)  # what the penalty pulls towards
        if logistic:
            self.weights[:, 0] = self.y.mean(1).logit(1e-3)

    @cached_property
    def gram(self) -> Tensor:
        return (self.design.T @ self.design).double()[None]

    def scores(self, weights: Tensor) -> Tensor:
        return weights.to(self.design.dtype) @ self.design.T

    def pulls(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's residual and curvature."""
        if not self.logistic:
            return self.y - scores, scores.new_ones(1, scores.shape[1])
        chances = scores.sigmoid()
        return self.y - chances, chances * (1 - chances)

    def hessian(self, curvature: Tensor, rows: Tensor | slice = slice(None)) -> Tensor:
        design = self.design[rows]
        return torch.stack([(design.T * part) @ design for part in curvature[:, rows]]).double()

    def newton(self, weights: Tensor, left_out: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """One step, on all rows but those left out. Also returns the Hessian's Cholesky factor."""
        residuals, curvature = self.pulls(self.scores(weights))
        if left_out is not None:
            residuals[:, left_out] = 0
        if self.logistic:
            if left_out is not None:
                curvature[:, left_out] = 0
            hessian = self.hessian(curvature)
        else:
            hessian = self.gram - (0 if left_out is None else self.hessian(curvature, left_out))
        factor = cholesky(hessian + self.penalty.diag())
        gradient = (residuals @ self.design).double() - self.penalty * (weights - self.anchor)
        if self.logistic:
            step = torch.cholesky_solve(gradient[:, :, None], factor)[:, :, 0]
            step /= (self.scores(step).abs().amax(1, keepdim=True) / 6).clamp_min(1)
        else:
            step = torch.cholesky_solve(gradient.T, factor[0]).T
        return weights + step, factor

    def leave_one_out(self, factor: Tensor) -> Tensor:
        """[rows, outputs]: each row's scores, were it taken out. One Newton step for classes."""
        scores = self.scores(self.weights)
        residuals, curvature = self.pulls(scores)
        lower = factor.to(self.design.dtype)
        solved = (torch.linalg.solve_triangular(part, self.design.T, upper=False) for part in lower)
        variance = torch.stack([part.square_().sum(0) for part in solved])
        return (scores - variance * residuals / (1 - variance * curvature).clamp_min(1e-9)).T

    def without(self, left_out: Indices) -> Tensor:
        weights = self.weights
        for _ in range(3 if self.logistic else 1):
            weights = self.newton(weights, torch.from_numpy(left_out))[0]
        return weights


def cholesky(matrix: Tensor) -> Tensor:
    """Rounding can leave a Gram matrix short of positive, so add as little as will mend that."""
    factor, failed = torch.linalg.cholesky_ex(matrix)
    share = torch.finfo(matrix.dtype).eps
    while failed.any() and share < 10:
        share *= 10
        diagonal = matrix.diagonal(dim1=-2, dim2=-1).abs().amax(-1, keepdim=True)
        lifted = matrix.clone()
        lifted.diagonal(dim1=-2, dim2=-1).add_(share * diagonal + 1e-30)
        factor, failed = torch.linalg.cholesky_ex(lifted)
    return torch.as_tensor(factor)


def ridge_fitted(
    name: str,
    problem: Problem,
    sample: Indices,
    ridge: Ridge,
    factor: Tensor,
    member: Callable[[Tensor, Odds], Member],
    within: bool = True,
) -> Fitted:
    """Hold out a solved ridge of these rows. `member` makes a model of weights."""
    outputs, folds = problem.y.shape[1], len(problem.plan.splits)
    trained = [np.isin(sample, split.train) for split in problem.plan.splits]
    # By least squares alone, a class that lies between two others never comes out top.
    discriminate = outputs > 2 and not ridge.logistic

    @cache
    def weights(split: int) -> Tensor:
        return ridge.without(np.flatnonzero(~trained[split])) if split < folds else ridge.weights

    known, odds = np.full(problem.y.shape, np.nan), Odds(np.eye(outputs), np.zeros(outputs))
    # Leave-one-out scores are one smooth function less a dent at each row's own class, and a
    # discriminant would read the class off that dent.
    if problem.plan.leave_one_out.any() and not discriminate:
        alone = ridge.leave_one_out(factor)
        alone = functional.logsigmoid(alone) if ridge.logistic and outputs > 1 else alone
        known[sample] = alone.numpy()
        known[~problem.plan.leave_one_out] = np.nan
    scores = problem.held_scores(lambda split: member(weights(split), odds), known, within)
    each = [odds] * (folds + 1)
    if problem.classify and not ridge.logistic:
        parted = [Odds(0 * odds.matrix, odds.offset)] * (folds + 1)
        for split, rows in enumerate([*trained, sample >= 0] if discriminate else ()):
            fitted = ridge.scores(weights(split)).T.numpy()
            parted[split] = discriminant(fitted[rows], problem.y[sample[rows]])
        each = fit_odds(problem, scores, parted)
        scores = by_fold(problem.fold, scores, each.__getitem__)
    final = member(ridge.weights, each[-1])
    return Fitted(name, final, lambda split: member(weights(split), each[split]), scores)
