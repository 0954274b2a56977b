"""Fit the few numbers that turn held-out scores into well-weighed, calibrated ones."""

from dataclasses import dataclass

import numpy as np

from xlnn.model.ops import NUMPY, Floats, sigmoid, softmax
from xlnn.training.auto.problem import Problem
from xlnn.training.model_fit import by_fold

MOST_LOGIT_STEP = 6  # a longer Newton step is shortened, as it may overshoot
_NEWTON_STEPS = 25
_CONVERGED = 1e-2  # the largest change in a logit
_OFFSET_PRECISION = 0.5
_CALIBRATION_SCORES = 150_000  # rows * outputs
# The prior on the factors of the scores, of their discriminant, and of the base rates' logits.
_FACTOR_MEANS, _FACTOR_PRECISIONS = (4.0, 0, 1), (0.01, 1, 1e6)
_PSEUDO_COUNT = 0.7  # of each class, in Platt's smoothing of the targets
_SHRINKAGE = 0.1  # of the within-class covariance, towards its mean variance


def solve_weights(
    design: Floats,
    y: Floats,
    classify: bool,
    prior_mean: Floats,
    prior_precision: Floats,
    bias: bool = False,
) -> tuple[Floats, Floats]:
    """Return weights w for a few sets of scores, `design` [sets, rows, outputs], and offsets b.

    Newton's method minimises loss(sum_k w_k design_k + b, y) + (w - mean)' precision (w - mean) / 2
    where the loss is the summed log loss, or half the summed squared error. Without `bias`, b is 0.
    """
    sets, _, outputs = design.shape
    size = sets + outputs if bias else sets
    mean = np.r_[prior_mean, np.zeros(size - sets)]
    precision = _OFFSET_PRECISION * np.eye(size)
    precision[:sets, :sets] = prior_precision
    flat, weights = design.reshape(sets, y.size), mean.copy()

    def scores(w: Floats) -> Floats:
        return np.asarray((w[:sets] @ flat).reshape(y.shape) + (w[sets:] if bias else 0))

    for _ in range(_NEWTON_STEPS):
        fitted = scores(weights)
        jacobian = design  # of the fitted values or probabilities, with respect to w
        if classify:
            fitted = (sigmoid if outputs == 1 else softmax)(NUMPY, fitted)
            jacobian = fitted * (design - (fitted * design).sum(2, keepdims=True))
        hessian, gradient = np.zeros((size, size)), np.zeros(size)
        hessian[:sets, :sets] = jacobian.reshape(flat.shape) @ flat.T
        gradient[:sets] = flat @ (fitted - y).ravel()
        if bias:
            hessian[:sets, sets:] = jacobian.sum(1)
            hessian[sets:, :sets] = hessian[:sets, sets:].T
            hessian[sets:, sets:] = np.diag(fitted.sum(0)) - fitted.T @ fitted
            gradient[sets:] = (fitted - y).sum(0)
        step = np.linalg.lstsq(hessian + precision, gradient + precision @ (weights - mean))[0]
        change = np.abs(scores(step)).max(initial=0)
        weights -= step / (max(1, change / MOST_LOGIT_STEP) if classify else 1)
        if change < _CONVERGED or not classify:
            break
    return weights[:sets], weights[sets:] if bias else np.zeros(outputs)


@dataclass(frozen=True)
class Calibration:
    """An affine map from least-squares fits of 0/1 columns to logits."""

    matrix: Floats
    offset: Floats

    def __call__(self, scores: Floats) -> Floats:
        return scores @ self.matrix + self.offset

    def folded_into(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the weight and the bias that give logits, from [1 + features, outputs]."""
        return weights[1:] @ self.matrix, self(weights[0])


def fit_calibrations(
    problem: Problem, scores: Floats, discriminants: list[Calibration]
) -> list[Calibration]:
    """Fit a calibration for each fold's model and, last, for that of new rows.

    It is a gain, an offset for each class, and a share of that model's discriminant.
    Many classes make many numbers to fit, so each fold's then come from the other folds' rows.
    """
    outputs = problem.y.shape[1]
    rows = problem.sample(_CALIBRATION_SCORES / outputs)
    rows = rows[problem.plan.fold[rows] >= 0]
    scores, y, fold = scores[rows], problem.y[rows].astype(float), problem.plan.fold[rows]
    centre, folds = scores.mean(0), len(problem.plan.splits)
    others = [fold != number for number in range(folds)] + [fold >= 0]
    discriminated = by_fold(fold, scores, discriminants.__getitem__)

    def calibration(number: int) -> Calibration:
        kept, lines = others[number], discriminants[number]
        shares = (y[kept].sum(0) + 0.5) / (kept.sum() + 1)
        base = np.log(shares / (1 - shares) if outputs == 1 else shares)
        design = np.stack([scores - centre, discriminated, np.broadcast_to(base, y.shape)])
        start, prior = np.array(_FACTOR_MEANS), np.diag(_FACTOR_PRECISIONS)
        # Platt's correction: rows that are all told apart still leave a chance of a mistake.
        classes = max(outputs, 2)
        softened = (y[kept] * kept.sum() + _PSEUDO_COUNT) / (kept.sum() + _PSEUDO_COUNT * classes)
        gains, offset = solve_weights(design[:, kept], softened, True, start, prior, bias=True)
        gain, share, _ = gains.clip(0)
        matrix = gain * np.eye(outputs) + share * lines.matrix
        return Calibration(matrix, base + offset - gain * centre + share * lines.offset)

    return (
        [calibration(k) for k in range(folds + 1)]
        if outputs > 2
        else [calibration(folds)] * (folds + 1)
    )


def discriminant(scores: Floats, y: Floats) -> Calibration:
    """Return Fisher's linear discriminant of a model's scores for its own training rows."""
    outputs, centre = y.shape[1], scores.mean(0)
    means = (y.T @ (scores - centre)) / (y.sum(0)[:, None] + 1)
    within = scores - centre - y @ means
    within = within.T @ within / len(y)
    within += np.eye(outputs) * (_SHRINKAGE * np.trace(within) / outputs + 1 / len(y) ** 2)
    matrix = np.linalg.solve(within, means.T)
    return Calibration(matrix, -centre @ matrix - (means * matrix.T).sum(1) / 2)
