"""Folds that run forward in time: each tests a window of rows on a model of the rows before it.

A window reaches as far ahead as the rows to predict do. Long windows overlap, and then share their
rows out, so that no row is held out twice.
"""

import math

import numpy as np

from xlnn.errors import DataError, OptionError
from xlnn.model.ops import Floats, Indices
from xlnn.table.validation import Validation

_FOLDS = 5
# Shares of the rows: those that may be tested, and a window's usual, least and greatest.
_LATER, _USUAL_WINDOW, _LEAST_WINDOW, _MOST_WINDOW = 0.5, 0.1, 0.03, 0.4
_FEWEST_IN_WINDOW = 20  # rows; a short horizon alone would test too few


def forward_folds(time: Floats, validation: Validation) -> list[tuple[Indices, Indices]]:
    """Return each fold's training rows and held-out rows. A row without a time only trains."""
    moments = np.unique(time[~np.isnan(time)])
    if len(moments) < 2:
        raise DataError(
            "The time column holds fewer than two different times, so no rows are later than "
            "others. Choose another column, or set time to none."
        )
    if (validation.folds or 0) >= len(moments) and not validation.test_size:
        raise OptionError(
            f"Option folds is {validation.folds}, but the time column holds only {len(moments)} "
            f"different times. Give {len(moments) - 1} or fewer."
        )
    step = np.where(np.isnan(time), -1, np.searchsorted(moments, time))
    starts, ends = _windows(step, _steps_ahead(moments, validation.horizon), validation)
    # The windows that hold a row run from `first` to `last`. Rows take turns among them.
    first, last = np.searchsorted(ends, step, "right"), np.searchsorted(starts, step, "right") - 1
    turn = np.argsort(np.argsort(step, kind="stable"))
    fold = np.where(first <= last, first + turn % (last - first + 1).clip(1), -1)
    groups = np.arange(len(step))
    if validation.groups is not None:
        # A newcomer is tested in its window. A group with a past is tested by one fold only, which
        # does without that past: if all folds did, none would have rows to train on.
        groups = np.unique(validation.groups, return_inverse=True)[1]
        arrival = np.full(groups.max() + 1, len(moments))
        np.minimum.at(arrival, groups, step)
        own = np.random.default_rng(validation.seed).permutation(len(arrival))[groups]
        own %= len(starts) if len(starts) > 1 else _FOLDS
        in_own_window = np.where((first <= own) & (own <= last), own, -1)
        fold = np.where((fold >= 0) & (arrival[groups] >= starts[fold]), fold, in_own_window)
    folds = []
    for number, start in enumerate(starts):
        held = fold == number
        train = (step < start) & ~np.isin(groups, groups[held])
        if held.any() and train.any():
            folds.append((np.flatnonzero(train), np.flatnonzero(held)))
    if not folds:
        raise DataError(
            "There are too few groups to hold rows out by both group and time. Set one of the two "
            "to none."
        )
    return folds


def _steps_ahead(moments: Floats, horizon: float | None) -> int | None:
    """The horizon, in usual steps between the later moments."""
    if horizon is None:
        return None
    usual = np.diff(moments[len(moments) // 2 - 1 :]).mean()
    return int(np.clip(round(horizon / usual), 1, len(moments)))


def _windows(step: Indices, ahead: int | None, validation: Validation) -> tuple[Indices, Indices]:
    """The first step of each window, and the step after its last."""
    steps = np.sort(step[step >= 0])
    rows, end = len(steps), steps[-1] + 1
    if validation.test_size:
        start = steps[rows - math.ceil(validation.test_size * rows)]
        return np.array([max(start, 1)]), np.array([end])
    count, by_group = validation.folds or _FOLDS, validation.groups is not None
    share = _USUAL_WINDOW * _FOLDS / count
    if ahead is not None:
        share = min(share, max(_FEWEST_IN_WINDOW / rows, _LEAST_WINDOW))
    if by_group:  # a window then tests only some of its rows
        share = min(share * count, _MOST_WINDOW)
    share = max(share, min((steps >= end - (ahead or 0)).mean(), _MOST_WINDOW))
    tested = np.linspace(min(share * count, _LATER), share, count)
    starts = steps[rows - np.ceil(tested * rows - 1e-9).astype(int)].clip(1)
    length = end - starts[-1] if by_group or share * count > _LATER + 1e-9 else 0
    if not by_group:
        # Rows of one time are never parted, so each window needs a first time of its own.
        count = validation.folds or min(max(len(np.unique(starts)), 2), end - 1)
        starts = starts if validation.folds else np.resize(np.unique(starts), count)
        order = np.arange(count)
        starts = np.maximum.accumulate(starts - order).clip(1, end - count) + order
    return starts, np.maximum(starts + length, np.append(starts[1:], end))
