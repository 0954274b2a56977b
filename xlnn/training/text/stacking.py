"""Weigh a few sets of held-out scores against each other."""

import numpy as np

from xlnn.model.ops import Floats, Indices
from xlnn.training.auto.calibration import solve_weights
from xlnn.training.splits import Plan, stream

_STACKING_SCORES = 150_000  # rows * outputs: enough for a handful of weights
_PSEUDO_ROWS = 1.4  # spread over the classes, so that flawless rows still leave some doubt


def stacking_rows(plan: Plan, outputs: int) -> Indices:
    """The held-out rows, or a sample of them."""
    most = _STACKING_SCORES // outputs
    return np.sort(stream(0, "stacking").permutation(plan.held)[:most])


def nonnegative_weights(
    design: Floats, y: Floats, classify: bool, usual: Floats, precision: Floats
) -> Floats:
    """As `solve_weights`, but a set whose weight would be negative is left out.

    A negative weight could read a row's answer off the dent that holding it out leaves.
    """
    if classify:
        y = (y * len(y) + _PSEUDO_ROWS / max(y.shape[1], 2)) / (len(y) + _PSEUDO_ROWS)
    used, weights = list(range(len(design))), np.zeros(len(design))
    while used:
        prior = precision[np.ix_(used, used)]
        # The prior's mean, given that the other weights are zero.
        mean = np.linalg.solve(prior, precision[used] @ usual).astype(float)
        found = solve_weights(design[used], y, classify, mean, prior)[0]
        if found.min() >= 0:
            weights[used] = found
            break
        del used[found.argmin()]
    return weights
