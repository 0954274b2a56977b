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
from xlnn.training.auto.calibration import (
    MOST_LOGIT_STEP,
    Calibration,
    discriminant,
    fit_calibrations,
)
from xlnn.training.auto.problem import MemberFit, Problem
from xlnn.training.auto.tuning import MemberKind
from xlnn.training.model_fit import by_fold

_REFIT_STEPS = 3  # of Newton's, from the logistic fit of all rows to that of a fold


class Ridge:
    """Least squares for all outputs at once or, if `logistic`, each class against the rest.

    With X the design [rows, columns], each output's weights w minimise
    loss(X w, y) + sum(penalty * (w - prior_mean) ** 2) / 2.
    """

    def __init__(self, design: Tensor, y: Tensor, penalty: Tensor, logistic: bool) -> None:
        self.design, self.y, self.penalty, self.logistic = design, y.T, penalty, logistic
        self.weights = penalty.new_zeros(len(self.y), design.shape[1])
        self.prior_mean = torch.zeros_like(self.weights)
        if logistic:
            self.weights[:, 0] = self.y.mean(1).logit(1e-3)

    @cached_property
    def gram(self) -> Tensor:
        """X' X, as [1, columns, columns]."""
        return (self.design.T @ self.design).double()[None]

    def scores(self, weights: Tensor) -> Tensor:
        """Return X w, as [outputs, rows]."""
        return weights.to(self.design.dtype) @ self.design.T

    def derivatives(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Return the loss's negative gradient and its second derivative, for each score."""
        if not self.logistic:
            return self.y - scores, scores.new_ones(1, scores.shape[1])
        probabilities = scores.sigmoid()
        return self.y - probabilities, probabilities * (1 - probabilities)

    def hessian(self, curvature: Tensor, rows: Tensor | slice = slice(None)) -> Tensor:
        """Return X' diag(curvature) X over these rows, as [outputs, columns, columns]."""
        design = self.design[rows]
        return torch.stack([(design.T * part) @ design for part in curvature[:, rows]]).double()

    def newton(self, weights: Tensor, left_out: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Take one step on all rows but those left out; return the weights and H's Cholesky factor.

        The step is H^-1 (X' residuals - penalty * (w - prior_mean)), with H = hessian + penalty.
        """
        residuals, curvature = self.derivatives(self.scores(weights))
        if left_out is not None:
            residuals[:, left_out] = 0
        if self.logistic:
            if left_out is not None:
                curvature[:, left_out] = 0
            hessian = self.hessian(curvature)
        else:
            hessian = self.gram - (0 if left_out is None else self.hessian(curvature, left_out))
        factor = cholesky(hessian + self.penalty.diag())
        descent = (residuals @ self.design).double() - self.penalty * (weights - self.prior_mean)
        if self.logistic:
            step = torch.cholesky_solve(descent[:, :, None], factor)[:, :, 0]
            step /= (self.scores(step).abs().amax(1, keepdim=True) / MOST_LOGIT_STEP).clamp_min(1)
        else:
            step = torch.cholesky_solve(descent.T, factor[0]).T
        return weights + step, factor

    def leave_one_out(self, factor: Tensor) -> Tensor:
        """Return [rows, outputs]: each row's scores, were it taken out.

        That is s - v * residual / (1 - v * curvature), with v = x' H^-1 x for the row x. It is
        exact for least squares, and one Newton step for classes.
        """
        scores = self.scores(self.weights)
        residuals, curvature = self.derivatives(scores)
        lower = factor.to(self.design.dtype)
        solved = (torch.linalg.solve_triangular(part, self.design.T, upper=False) for part in lower)
        variance = torch.stack([part.square_().sum(0) for part in solved])
        return (scores - variance * residuals / (1 - variance * curvature).clamp_min(1e-9)).T

    def without(self, left_out: Indices) -> Tensor:
        """Return the weights that the other rows give."""
        weights = self.weights
        for _ in range(_REFIT_STEPS if self.logistic else 1):
            weights = self.newton(weights, torch.from_numpy(left_out))[0]
        return weights


def cholesky(matrix: Tensor) -> Tensor:
    """Return the lower factor, with the least jitter that makes up for rounding."""
    factor, failed = torch.linalg.cholesky_ex(matrix)
    share = torch.finfo(matrix.dtype).eps
    while failed.any() and share < 10:
        share *= 10
        diagonal = matrix.diagonal(dim1=-2, dim2=-1).abs().amax(-1, keepdim=True)
        jittered = matrix.clone()
        jittered.diagonal(dim1=-2, dim2=-1).add_(share * diagonal + 1e-30)
        factor, failed = torch.linalg.cholesky_ex(jittered)
    return torch.as_tensor(factor)


def cross_validate(
    kind: MemberKind,
    problem: Problem,
    sample: Indices,
    ridge: Ridge,
    factor: Tensor,
    member: Callable[[Tensor, Calibration], Member],
    clip: bool = True,
) -> MemberFit:
    """Add fold models and out-of-fold scores to a solved ridge of the rows in `sample`.

    `factor` is that of its last Newton step, and `member` makes a model of a ridge's weights.
    """
    outputs, folds = problem.y.shape[1], len(problem.plan.splits)
    trained = [np.isin(sample, split.train) for split in problem.plan.splits]
    # By least squares alone, a class that lies between two others never comes out top. Without
    # the discriminant, the straight-line baseline's log loss is 1.4 to 1.5 times as high on the
    # benchmark's tables of 13 and 32 classes, which would flatter the model beside it.
    discriminate = outputs > 2 and not ridge.logistic

    @cache
    def weights(split: int) -> Tensor:
        return ridge.without(np.flatnonzero(~trained[split])) if split < folds else ridge.weights

    known = np.full(problem.y.shape, np.nan)
    identity = Calibration(np.eye(outputs), np.zeros(outputs))
    # Leave-one-out scores are one smooth function less a dent at each row's own class, and a
    # discriminant would read the class off that dent.
    if problem.plan.leave_one_out.any() and not discriminate:
        alone = ridge.leave_one_out(factor)
        alone = functional.logsigmoid(alone) if ridge.logistic and outputs > 1 else alone
        known[sample] = alone.numpy()
        known[~problem.plan.leave_one_out] = np.nan
    scores = problem.out_of_fold_scores(lambda split: member(weights(split), identity), known, clip)
    calibrations = [identity] * (folds + 1)
    if problem.classify and not ridge.logistic:
        discriminants = [Calibration(0 * identity.matrix, identity.offset)] * (folds + 1)
        for split, rows in enumerate([*trained, sample >= 0] if discriminate else ()):
            fitted = ridge.scores(weights(split)).T.numpy()
            discriminants[split] = discriminant(fitted[rows], problem.y[sample[rows]])
        calibrations = fit_calibrations(problem, scores, discriminants)
        scores = by_fold(problem.plan.fold, scores, calibrations.__getitem__)
    final = member(ridge.weights, calibrations[-1])
    return MemberFit(kind, final, lambda split: member(weights(split), calibrations[split]), scores)
