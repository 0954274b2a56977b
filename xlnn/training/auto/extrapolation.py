"""Carry a blend on in straight lines beyond the range that it trained on."""

from collections.abc import Sequence

import numpy as np

from xlnn.model.members import Network
from xlnn.model.ops import Floats, Indices
from xlnn.model.predictor import Member, Tails
from xlnn.training.auto.problem import MemberFit, Problem
from xlnn.training.encoding.columns import quantiles

_CLEAR_GAIN = 4  # in mean squared misses: two standard errors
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


def straight_columns(problem: Problem, line: MemberFit, scores: Floats) -> tuple[int, ...]:
    """Return the columns whose slopes may carry a blend with these out-of-fold scores on.

    A column with a long tail may get a value many times its highest, and so a huge prediction.
    It keeps its slope only if that brought the held rows beyond their fold's range clearly nearer.
    """
    x, misses = problem.columns.x, (problem.y - scores)[:, 0]
    reach = problem.tuning.blend.long_tail
    long = [j for j, known in enumerate(problem.columns.known) if _has_long_tail(known, reach)]
    gains = np.zeros(len(long))
    for number, split in enumerate(problem.plan.splits if long else ()):
        seen, held = x[:, long][split.train], x[:, long][split.held]
        beyond = np.nan_to_num(held - held.clip(np.fmin.reduce(seen), np.fmax.reduce(seen)))
        added = beyond * _slopes(line.fold(number), x.shape[1])[long]
        before = misses[split.held, None]
        gains += (before**2 - (before - added) ** 2).sum(0)
    chance = _CLEAR_GAIN * np.nanmean(misses**2)
    unproven = {j for j, gain in zip(long, gains, strict=True) if gain <= chance}
    return tuple(j for j in range(x.shape[1]) if j not in unproven)


def _has_long_tail(known: Floats, reach: float) -> bool:
    """Whether sorted values span more than `reach` times what their middle nine tenths do."""
    if not len(known):
        return False
    low, high = quantiles(known, np.array([0.05, 0.95]))
    return bool(known[-1] - known[0] > reach * (high - low))


def fit_extrapolation(
    problem: Problem, line: Member, rows: Indices, trend: float, straight: Sequence[int]
) -> Tails | None:
    """Return slopes beyond the range: for drifting columns, the share `trend` of the line's.

    The `straight` columns get the line's whole slope.
    """
    x = problem.columns.x
    found = _slopes(line, x.shape[1]) * (not problem.classify)
    found[problem.drifting] *= trend
    columns = np.union1d(problem.drifting, np.intersect1d(np.flatnonzero(found), straight)).astype(
        int
    )
    if not len(columns) or x.shape[1] > _MOST_COLUMNS:
        return None
    low, high = np.full(x.shape[1], -np.inf), np.full(x.shape[1], np.inf)
    seen = x[np.ix_(rows, columns)]
    low[columns], high[columns] = np.fmin.reduce(seen), np.fmax.reduce(seen)
    low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
    return Tails(low, high, columns, found[columns, None])
