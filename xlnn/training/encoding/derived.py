"""Columns made from others: the calendar of a date, and the effects of rare levels."""

import numpy as np
import torch
from numpy.typing import NDArray

from xlnn.model.features import YEAR, Cycle, Derived, LevelEffects, Weekday, with_derived
from xlnn.model.ops import NUMPY, Floats, Indices
from xlnn.training.base import Dataset
from xlnn.training.encoding.columns import Columns, common_levels, encode
from xlnn.training.splits import Plan, stream

_MOST_LEVELS = 24_000  # level effects kept in one model
_RARE_SHARE = 0.02  # of the rows, which rare levels must hold between them to get effects
_EFFECT_FOLDS = 10
_BETWEEN_LEVELS = (0.02, 0.9)  # the least and most variance that is put down to the levels
_RESIDUAL_DIRECTIONS = 4
_ROUGH_ROWS_PER_FEATURE, _ROUGH_MOST_FEATURES, _ROUGH_PENALTY = 10, 600, 10  # of `unexplained`
_WEEK = 7
_ROUGH_ROWS = 20_000  # that `unexplained` is fitted on
_NEARLY_A_YEAR = 0.9 * YEAR


def derive(
    data: Dataset, y: Floats, plan: Plan | None, most_flags: int, fewest_rows: int = 2
) -> tuple[tuple[Derived, ...], Columns]:
    """Make the calendar columns of dates, and the effects of rare levels.

    A row's own target must not reach its level effect. So in the table that is returned for
    training, each row has the effects that other rows give: those of its split, if it has one.
    """
    derived: list[Derived] = []
    categories = list(data.categories)
    for j, kind in enumerate(data.kinds):
        if kind == "date":
            derived += _calendar(j, data.x[:, j])
    for make in derived:
        categories += [True] if isinstance(make, Weekday) else [False] * 3
    x = np.asfortranarray(with_derived(NUMPY, data.x, tuple(derived)))
    columns = Columns(x, tuple(categories), most_flags, fewest_rows)
    rare = {j: (x[:, j] >= 0) & ~np.isin(x[:, j], common) for j, common in columns.levels.items()}
    rare = {j: rows for j, rows in rare.items() if _worth_effects(x[rows, j], len(x))}
    if not rare:
        return tuple(derived), columns
    residuals = unexplained(columns, y)
    parts = [x]
    for j, rows in rare.items():
        kept = common_levels(x[rows, j], _MOST_LEVELS // len(rare) // residuals.shape[1], 2)
        effects, seen = _level_effects(x[:, j], kept, residuals, plan)
        derived.append(LevelEffects(j, kept.astype(np.int32), effects.astype(np.float16)))
        parts.append(seen)
        categories += [False] * residuals.shape[1]
    return tuple(derived), Columns(NUMPY.concat(parts), tuple(categories), most_flags, fewest_rows)


def _calendar(column: int, dates: Floats) -> list[Derived]:
    dates = dates[~np.isnan(dates)]
    span = np.ptp(dates) if len(dates) else 0
    made: list[Derived] = []
    if span >= _NEARLY_A_YEAR and np.ptp(dates % YEAR) > _WEEK:
        made.append(Cycle(column, YEAR))
    # Monthly and yearly dates fall on any weekday, but it means nothing.
    if (
        span >= _WEEK
        and np.ptp(dates // 1 % _WEEK)
        and np.diff(np.unique(dates // 1)).min() < _WEEK
    ):
        made.append(Weekday(column))
    if span >= 1 and np.ptp(dates % 1) > 1e-4:
        made.append(Cycle(column, 1.0))
    return made


def _worth_effects(codes: Floats, rows: int) -> bool:
    counts = np.bincount(codes.astype(int))
    return bool(counts[counts > 1].sum() > _RARE_SHARE * rows)


def unexplained(columns: Columns, y: Floats, rows: Indices | slice = slice(None)) -> Floats:
    """What a rough straight-line model leaves of the target, in at most four directions."""
    y = y[rows]
    encoder, step, residuals = columns.shaped(0), 1 + len(y) // _ROUGH_ROWS, y - y.mean(0)
    if 0 < len(encoder.columns) < min(len(y) / _ROUGH_ROWS_PER_FEATURE, _ROUGH_MOST_FEATURES):
        x, left = encode(encoder, columns.x[rows]), torch.tensor(residuals, dtype=torch.float32)
        x -= x.mean(0)
        gram = x[::step].T @ x[::step]
        gram.diagonal().add_(_ROUGH_PENALTY)
        residuals = (left - x @ torch.linalg.solve(gram, x[::step].T @ left[::step])).numpy()
    _, directions = np.linalg.eigh(residuals[::step].T @ residuals[::step])
    residuals = residuals @ directions[:, -_RESIDUAL_DIRECTIONS:]
    return np.asarray(residuals / (residuals.std(0) + 1e-12), float)


def _level_effects(
    column: Floats, levels: Indices, residuals: Floats, plan: Plan | None
) -> tuple[Floats, Floats]:
    """Each level's shrunken mean, and for each row the same from other rows only."""
    number = np.where(np.isin(column, levels), np.searchsorted(levels, column), len(levels))

    def totals(rows: Indices | NDArray[np.bool_]) -> tuple[Floats, Floats]:
        sums = [np.bincount(number[rows], part[rows], len(levels) + 1) for part in residuals.T]
        counts = np.bincount(number[rows], minlength=len(levels) + 1)
        listed = np.arange(len(counts)) < len(levels)
        return np.stack(sums, 1, dtype=float) * listed[:, None], counts[:, None].astype(float)

    sums, counts = totals(np.arange(len(column)))
    # The residuals have variance 1. The share of it that lies between levels sets the shrinkage.
    between = (sums**2 - counts)[:-1].sum(0) / (counts * (counts - 1))[:-1].sum()
    prior = 1 / between.clip(*_BETWEEN_LEVELS) - 1
    seen = np.zeros_like(residuals)
    inner_fold = stream(0, "effects").integers(_EFFECT_FOLDS, size=len(column))
    inner_fold = inner_fold if plan is None else inner_fold[plan.duplicate_of]
    parts = [(inner_fold != k, inner_fold == k) for k in range(_EFFECT_FOLDS)]
    for others, rows in parts + [(s.train, s.held) for s in (plan.splits if plan else ())]:
        other_sums, other_counts = totals(others)
        seen[rows] = (other_sums / (other_counts + prior))[number[rows]]
    return (sums / (counts + prior))[:-1], seen
