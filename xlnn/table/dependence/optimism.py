"""Measure cheaply how much shuffled folds would flatter a model.

The surrogate for the real model is a ridge regression on steps of each input, corrected by what it
missed on the nearest training rows and on the row's own group. So it can learn by heart, as the
real one can. It runs on a sample, in a few hundredths of a second.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from xlnn.table.base import Floats, Indexes, Mask
from xlnn.table.dependence.arrays import group_numbers, ranks, squared_distances, turns_often
from xlnn.table.dependence.variables import ColumnVector, Sample

_MOST_ROWS = 600
_MOST_ROWS_OF_GROUP = 60
_MOST_INPUTS = 24
_MOST_LEVELS = 12  # for one label column, and for the classes
_LEVEL_DISTANCE = 0.25  # against a number's whole range
_RAMPS = 5  # for one number column
_TIME_RAMPS = 16
_PENALTY = 0.5
_FOLDS = 5
_ORIGINS = np.linspace(0.5, 0.9, _FOLDS)  # the shares of the rows that forward folds train on
_NEIGHBOURS = 2
_OTHER_GROUP = 1e3  # added to a squared distance, so that a row's own group always comes first
_WINSORISED = (0.01, 0.99)  # quantiles beyond which the target is cut off
_SIGNIFICANT, _CLEAR_DRIFT, _CLEAR_TREND = 2.0, 3.0, 3.5  # standard errors
_STEADY = 0.4  # the greatest rank correlation with time
_STRETCHES, _ROWS_IN_STRETCH = 12, 5
_WEEK, _YEAR = 7, 365.25

_Folds = Sequence[tuple[Mask, Mask]]  # the training rows and the held-out rows of each


def optimism_about_groups(sample: Sample, groups: Indexes) -> float:
    """The error on groups that were never seen, over the error under shuffled folds."""
    model = _Surrogate(sample, groups)
    grouped, shuffled = _group_folds(model.groups), _group_folds(np.arange(len(model.groups)))
    return _ratio(model.losses(grouped), model.losses(shuffled))


def optimism_about_time(
    sample: Sample, time: Floats, groups: Indexes, *, strangers: bool = False
) -> float:
    """The error on later rows, over that on the same rows when trained on as many at random.

    With `strangers`, both are measured on groups that were never seen.
    """
    model = _Surrogate(sample, groups, time)
    time = time[model.rows]
    drift = model.drift(time, known_groups=not strangers)
    if not drift:  # the surrogate would only carry its own noise forward
        return 1.0
    starts = np.unique(np.nanquantile(time, _ORIGINS, method="higher"))
    starts = starts[starts > np.nanmin(time)]
    stretch = np.where(np.isnan(time), 0, np.searchsorted(starts, time, "right"))
    random = np.random.default_rng(0)
    dealt = np.zeros_like(stretch)
    dealt[stretch > 0] = random.permutation(stretch[stretch > 0])
    forward, shuffled = [], []
    for k in range(1, len(starts) + 1):
        others = np.zeros(len(time), bool)
        others[random.permutation(np.flatnonzero(dealt != k))[: (stretch < k).sum()]] = True
        forward.append((stretch < k, stretch == k))
        shuffled.append((others, dealt == k))
    if strangers:
        by_group = _group_folds(model.groups)
        forward, shuffled = _within(forward, by_group), _within(shuffled, by_group)
    measured = _ratio(model.losses(forward), model.losses(shuffled)) if forward else 1.0
    # A rough surrogate can hide drift under its own error. A model blind to it would lose this.
    return max(measured, float((1 - drift) ** -0.5))


def trend_along(sample: Sample, order: Floats) -> float:
    """The share of what all inputs leave unexplained that a steady trend in this order explains.

    It is 0 where the rows were sorted by the target and then numbered: the target seldom turns.
    """
    known = sample.labelled & ~np.isnan(order)
    if not turns_often(sample.target.values[known][np.argsort(order[known])]):
        return 0.0
    model = _Surrogate(replace(sample, labelled=known), np.arange(len(order)))
    left = _residuals(model.design, model.y, np.ones(len(model.y), bool))
    when = ranks(order[model.rows]) - 0.5
    share = float(((when @ left) ** 2).sum() / ((when @ when) * (left**2).sum() + 1e-12))
    return share if share * len(when) > _CLEAR_TREND**2 else 0.0


def _group_folds(groups: Indexes) -> _Folds:
    fold = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS
    return [(fold != k, fold == k) for k in range(_FOLDS)]


def _within(outer: _Folds, inner: _Folds) -> list[tuple[Mask, Mask]]:
    """Folds that keep apart what both of these do."""
    return [(train & kept, held & tested) for train, held in outer for kept, tested in inner]


def _ratio(hard: Floats, easy: Floats) -> float:
    """Of the mean losses on the same rows, or 1 if luck could explain the difference."""
    extra = hard - easy
    if extra.mean() <= _SIGNIFICANT * extra.std() / np.sqrt(len(extra)):
        return 1.0
    return float(hard.mean() / (easy.mean() + 1e-12))


class _Surrogate:
    def __init__(self, sample: Sample, groups: Indexes, time: Floats | None = None) -> None:
        self.rows = rows = _whole_groups(sample.labelled, groups)
        self.groups = group_numbers(groups[rows])
        self.classify = sample.classify
        target = sample.target.values[rows]
        if self.classify:
            self.y = _one_hot(target)
        else:
            target = target.clip(*np.quantile(target, _WINSORISED))[:, None]
            self.y = (target - target.min()) / (np.ptp(target) or 1)
        self.inputs = inputs = _most_telling(sample.inputs, rows, self.y)
        blocks = [block for variable in inputs for block in _features(variable, rows)]
        places = [_coordinates(variable, rows) for variable in inputs]
        if time is not None:
            blocks.append(_ramps(time[rows], min(_TIME_RAMPS, len(rows) // 4)))
            places.append(ranks(time[rows])[:, None] * np.sqrt(len(inputs)))
        nothing = np.zeros((len(rows), 1))  # there may be no inputs
        self.design, points = np.hstack([nothing, *blocks]), np.hstack([nothing, *places])
        self.distances = squared_distances(points, points)
        self.distances += _OTHER_GROUP * (self.groups[:, None] != self.groups)

    def drift(self, time: Floats, known_groups: bool) -> float:
        """The share of what the steady inputs leave unexplained that stretches of time explain."""
        rows, when = self.rows, ranks(time) - 0.5
        blocks = [np.zeros((len(rows), 1))]
        for variable in self.inputs:
            place = ranks(variable.values[rows]) - 0.5
            if abs(place @ when) <= _STEADY * np.linalg.norm(place) * np.linalg.norm(when):
                blocks += _features(variable, rows)
        residuals = _residuals(np.hstack(blocks), self.y, np.ones(len(rows), bool))
        left = (
            [residuals, residuals - _means(residuals, self.groups)] if known_groups else [residuals]
        )
        count = min(_STRETCHES, len(rows) // _ROWS_IN_STRETCH)
        stretch = group_numbers((when + 0.5) * count // 1)
        return max(_share_between(unexplained, stretch) for unexplained in left)

    def losses(self, folds: _Folds) -> Floats:
        """Each held-out row's absolute error or, for classes, its squared error; in row order."""
        misses, hints = np.zeros(self.y.shape), np.zeros((*self.y.shape, 2))
        tested = np.zeros(len(self.y), bool)
        for train, held in folds:
            tested |= held
            if train.sum() <= _NEIGHBOURS:
                continue
            residuals = _residuals(self.design, self.y, train)
            nearest = np.argpartition(self.distances[held][:, train], _NEIGHBOURS - 1, 1)
            kin = self.groups[held, None] == self.groups[train]
            hints[held, :, 0] = residuals[train][nearest[:, :_NEIGHBOURS]].mean(1)
            hints[held, :, 1] = kin @ residuals[train] / kin.sum(1, keepdims=True).clip(1)
            misses[held] = residuals[held]
        misses, hints = misses[tested], hints[tested]
        misses -= hints @ np.linalg.lstsq(hints.reshape(-1, 2), misses.ravel())[0]
        return np.asarray((misses**2 if self.classify else np.abs(misses)).sum(1))


def _residuals(design: Floats, y: Floats, train: Mask) -> Floats:
    """What a ridge regression of the training rows leaves of each row's target."""
    design, y = design - design[train].mean(0), y - y[train].mean(0)
    gram = design[train].T @ design[train] + _PENALTY * np.eye(design.shape[1])
    return np.asarray(y - design @ np.linalg.solve(gram, design[train].T @ y[train]))


def _means(values: Floats, groups: Indexes) -> Floats:
    """For each row of [rows, columns], the mean of its group."""
    sums = np.stack([np.bincount(groups, column) for column in values.T], 1)
    return np.asarray((sums / np.bincount(groups)[:, None])[groups])


def _share_between(residuals: Floats, groups: Indexes) -> float:
    """The share of the variance that lies between groups, or 0 if chance could explain it.

    The test is an analysis of variance, with Wilson and Hilferty's approximation to chi-squared.
    """
    means, freedom = _means(residuals, groups), int(groups.max())
    if not freedom:
        return 0.0
    within = ((residuals - means) ** 2).sum() / (len(groups) - freedom - 1) + 1e-12
    ratio, variance = (means**2).sum() / freedom / within, 2 / (9 * freedom)
    if np.cbrt(ratio) <= 1 - variance + _CLEAR_DRIFT * np.sqrt(variance):
        return 0.0
    excess = freedom * (ratio - 1)
    return float(excess / (excess + len(groups)))  # omega squared


def _whole_groups(labelled: Mask, groups: Indexes) -> Indexes:
    """A sample of the labelled rows that keeps groups whole, unless they are very large."""
    random = np.random.default_rng(0)
    rows = random.permutation(np.flatnonzero(labelled))
    if len(rows) > _MOST_ROWS:
        order = random.permutation(groups.max() + 1)[groups[rows]]
        rows, order = rows[np.argsort(order, kind="stable")], np.sort(order)
        place_in_group = np.arange(len(rows)) - np.searchsorted(order, order)
        most = max(_MOST_ROWS_OF_GROUP, _MOST_ROWS // len(np.unique(order)))
        rows = rows[place_in_group < most][:_MOST_ROWS]
    return np.sort(rows)


def _most_telling(
    inputs: Sequence[ColumnVector], rows: Indexes, y: Floats
) -> Sequence[ColumnVector]:
    def explained(variable: ColumnVector) -> float:
        x = _coordinates(variable, rows)
        x = x - x.mean(0)
        return float((((x.T @ y) ** 2).sum(1) / ((x**2).sum(0) + 1e-9)).sum())

    return inputs if len(inputs) <= _MOST_INPUTS else sorted(inputs, key=explained)[-_MOST_INPUTS:]


def _coordinates(variable: ColumnVector, rows: Indexes) -> Floats:
    """[rows, 1 or more]: coordinates in which near rows are alike."""
    values = variable.values[rows]
    return _one_hot(values) * _LEVEL_DISTANCE if variable.is_label else ranks(values)[:, None]


def _features(variable: ColumnVector, rows: Indexes) -> Iterator[Floats]:
    values = variable.values[rows]
    yield _one_hot(values) if variable.is_label else _ramps(values, _RAMPS)
    if variable.is_date:  # the weekday and the season
        days = np.nan_to_num(values)
        angle = days * (2 * np.pi / _YEAR)
        yield np.column_stack([_one_hot(days // 1 % _WEEK), np.sin(angle), np.cos(angle)])


def _one_hot(values: Floats) -> Floats:
    levels, counts = np.unique(values, return_counts=True)
    return np.asarray(values[:, None] == levels[np.argsort(-counts)[:_MOST_LEVELS]], float)


def _ramps(values: Floats, count: int) -> Floats:
    """[rows, count]: each value's way from 0 to 1 through equal shares of the rows."""
    return (ranks(values)[:, None] * count - np.arange(count)).clip(0, 1)
