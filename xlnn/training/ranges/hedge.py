"""Measure how much less sure of a class to be without an input, by hiding it in held-out rows."""

from functools import partial

import numpy as np

from xlnn.model.chunks import in_chunks
from xlnn.model.margins import Hedge
from xlnn.model.ops import NUMPY, Floats
from xlnn.training.model_fit import by_fold
from xlnn.training.ranges.held_out import HeldOutRows
from xlnn.training.ranges.unknowns import SLIGHT, Lack, as_unknowns, hide_each, telling_inputs

_FEWEST_ROWS = 20
_FEWEST_BLANKS = 5  # training rows, from which the model has learnt what a blank means
_PROBIT = np.pi / 8  # the mean of sigmoid(N(m, v)) is nearly sigmoid(m / sqrt(1 + v * pi / 8))
_LEAST_SCALE = 0.05


def fit_hedge(held: HeldOutRows) -> Hedge | None:
    """Return None if no input matters enough. A text that says nothing is unsure by itself."""
    inputs = telling_inputs(held)
    if len(held.pool) < _FEWEST_ROWS or not inputs:
        return None
    rows, edited = hide_each(held, inputs)
    scores = by_fold(
        np.tile(held.plan.fold[rows], len(edited)),
        edited.reshape(-1, edited.shape[-1]),
        lambda number: partial(in_chunks, partial(held.fold_model(number).scores, NUMPY)),
    ).reshape(len(edited), len(rows), -1)
    if scores.shape[-1] > 1:  # only the differences between the classes' logits count
        scores -= scores.mean(-1, keepdims=True)
    blank, unseen = [], []
    for item, hidden in zip(inputs, scores[1:], strict=True):
        variance, shift = _calibration(scores[0], hidden)
        if variance <= SLIGHT:
            continue
        moves = scores[0] - hidden
        moves = (moves - moves.mean(0)).ravel()
        if np.isnan(held.data.x[:, item.marker]).sum() < _FEWEST_BLANKS:
            blank.append((Lack(item.marker, None, variance, moves), shift))
        if item.unseen is not None:
            unseen.append((Lack(item.marker, item.unseen, variance, moves), shift))
    if not (unknowns := as_unknowns([lack for lack, _ in blank + unseen], unit=1.0)):
        return None
    return Hedge(unknowns, np.stack([shift for _, shift in blank + unseen]))


def _calibration(whole: Floats, hidden: Floats) -> tuple[float, Floats]:
    """The variance and shift with which the `hidden` logits give the `whole` ones' mean chances.

    Both are [rows, scores]. The whole logits are taken to scatter normally round a line in the
    hidden ones. Its slope is held to 1, as inputs that stand in for this one may be blank too.
    """
    x, y = hidden - hidden.mean(0), whole - whole.mean(0)
    slope = np.clip((x * y).sum() / ((x * x).sum() + 1e-9), 0, 1)
    count = whole.shape[1]
    of_a_difference = 2 * count / (count - 1) if count > 1 else 1
    damping = np.sqrt(1 + _PROBIT * of_a_difference * ((y - slope * x) ** 2).mean())
    scale = max(float(slope / damping), _LEAST_SCALE)
    return scale**-2 - 1, whole.mean(0) / (damping * scale) - hidden.mean(0)
