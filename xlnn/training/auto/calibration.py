"""Fit the few numbers that turn held-out scores into well-weighed, calibrated ones."""

from dataclasses import dataclass

import numpy as np

from xlnn.model.ops import NUMPY, Floats, sigmoid, softmax
from xlnn.training.auto.problem import Problem
from xlnn.training.outcome import by_fold


def solve_weights(
    design: Floats, y: Floats, classify: bool, start: Floats, prior: Floats, bias: bool = False
) -> tuple[Floats, Floats]:
    """Weights for a few sets of scores [sets, rows, outputs], pulled towards `start`.

    With `bias`, each output also gets an offset. Returns the weights and the offsets.
    """

    sets, _, outputs = design.shape
    size = sets + outputs * bias
    start = np.r_[start, np.zeros(size - sets)]
    pull = 0.5 * np.eye(size)
    pull[:sets, :sets] = prior
    flat, weights = design.reshape(sets, y.size), start.copy()

    def scores(w: Floats) -> Floats:
        return np.asarray((w[:sets] @ flat).reshape(y.shape) + (w[sets:] if bias else 0))

    for _ in range(25):
        fitted = scores(weights)
        curved = design
        if classify:
            fitted = (sigmoid if outputs == 1 else softmax)(NUMPY, fitted)
            curved = fitted * (design - (fitted * design).sum(2, keepdims=True))
        hessian, gradient = np.zeros((size, size)), np.zeros(size)
        hessian[:sets, :sets] = curved.reshape(flat.shape) @ flat.T
        gradient[:sets] = flat @ (fitted - y).ravel()
        if bias:
            hessian[:sets, sets:] = curved.sum(1)
            hessian[sets:, :sets] = hessian[:sets, sets:].T
            hessian[sets:, sets:] = np.diag(fitted.sum(0)) - fitted.T @ fitted
            gradient[sets:] = (fitted - y).sum(0)
        step = np.linalg.lstsq(hessian + pull, gradient + pull @ (weights - start))[0]
        reach = np.abs(scores(step)).max(initial=0)
        weights -= step / (max(1, reach / 6) if classify else 1)
        if reach < 1e-2 or not classify:
            break
    return weights[:sets], weights[sets:] if bias else np.zeros(outputs)


@dataclass(frozen=True)
class Odds:
    """Turns least-squares fits of 0/1 columns into log odds."""

    matrix: Floats
    offset: Floats

    def __call__(self, scores: Floats) -> Floats:
        return scores @ self.matrix + self.offset

    def on(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weight and the bias that give log odds, from [1 + features, outputs]."""
        return weights[1:] @ self.matrix, self(weights[0])


def fit_odds(problem: Problem, scores: Floats, parted: list[Odds]) -> list[Odds]:
    """Odds for each fold's model and, last, for that of new rows, from held-out scores.

    They are a gain, an offset for each class, and a share of that model's discriminant in `parted`.
    Many classes make many numbers to fit, so each fold's then come from the other folds' rows.
    """
    outputs = problem.y.shape[1]
    rows = problem.sample(150_000 / outputs)
    rows = rows[problem.fold[rows] >= 0]
    scores, y, fold = scores[rows], problem.y[rows].astype(float), problem.fold[rows]
    centre, folds = scores.mean(0), len(problem.plan.splits)
    others = [fold != number for number in range(folds)] + [fold >= 0]
    discriminated = by_fold(fold, scores, parted.__getitem__)

    def odds(number: int) -> Odds:
        kept, lines = others[number], parted[number]
        shares = (y[kept].sum(0) + 0.5) / (kept.sum() + 1)
        base = np.log(shares / (1 - shares) if outputs == 1 else shares)
        design = np.stack([scores - centre, discriminated, np.broadcast_to(base, y.shape)])
        start, prior = np.array([4.0, 0, 1]), np.diag([0.01, 1, 1e6])
        # Platt's correction: rows that are all told apart still leave a chance of a mistake.
        classes = max(outputs, 2)
        softened = (y[kept] * kept.sum() + 0.7) / (kept.sum() + 0.7 * classes)
        gains, offset = solve_weights(design[:, kept], softened, True, start, prior, bias=True)
        gain, share, _ = gains.clip(0)
        matrix = gain * np.eye(outputs) + share * lines.matrix
        return Odds(matrix, base + offset - gain * centre + share * lines.offset)

    return [odds(k) for k in range(folds + 1)] if outputs > 2 else [odds(folds)] * (folds + 1)


def discriminant(scores: Floats, y: Floats) -> Odds:
    """Fisher's linear discriminant of a model's scores for its own training rows."""
    outputs, centre = y.shape[1], scores.mean(0)
    means = (y.T @ (scores - centre)) / (y.sum(0)[:, None] + 1)
    within = scores - centre - y @ means
    within = within.T @ within / len(y)
    within += np.eye(outputs) * (0.1 * np.trace(within) / outputs + 1 / len(y) ** 2)
    matrix = np.linalg.solve(within, means.T)
    return Odds(matrix, -centre @ matrix - (means * matrix.T).sum(1) / 2)
