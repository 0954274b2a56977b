"""Carry a blend on in straight lines beyond the range that it trained on."""

import numpy as np

from xlnn.model.members import Network
from xlnn.model.ops import Floats, Indices
from xlnn.model.predictor import Member, Tails
from xlnn.training.auto.problem import MemberFit, Problem

_MOST_COLUMNS = 1_000  # the ranges of more would crowd the stored model


def _slopes(line: Member, width: int) -> Floats:
    """How a straight-line model's first score changes with each column of the table."""
    assert isinstance(line, Network)
    encoder, found = line.encoder, np.zeros(width)
    found[encoder.numbers] = (
        line.nets[0].layers[0].weight[: len(encoder.numbers), 0] / encoder.spread
    )
    return found


def drift(problem: Problem, line: MemberFit) -> Floats:
    """Return [rows, 1]: what the trend adds to each held row after its fold's last training row."""
    x, added = problem.columns.x, np.zeros((len(problem.y), 1))
    if len(problem.drifting) and not problem.classify:
        for number, split in enumerate(problem.plan.splits):
            beyond = np.nan_to_num(x[split.held] - problem.clipped(number, split.held))
            added[split.held, 0] = beyond @ _slopes(line.fold(number), x.shape[1])
    return added


def fit_extrapolation(
    problem: Problem, line: Member, rows: Indices, trend: float, straight: bool
) -> Tails | None:
    """Return slopes beyond the range: for drifting columns, the share `trend` of the line's.

    If a `straight` line does about as well as the blend, every number column gets its slope.
    """
    x = problem.columns.x
    found = _slopes(line, x.shape[1]) * (not problem.classify)
    found[problem.drifting] *= trend
    columns = np.union1d(problem.drifting, np.flatnonzero(found * straight))
    if not len(columns) or x.shape[1] > _MOST_COLUMNS:
        return None
    low, high = np.full(x.shape[1], -np.inf), np.full(x.shape[1], np.inf)
    seen = x[np.ix_(rows, columns)]
    low[columns], high[columns] = np.fmin.reduce(seen), np.fmax.reduce(seen)
    low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
    return Tails(low, high, columns, found[columns, None])
