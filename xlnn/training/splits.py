"""Decide which rows each model trains on and which it is tested on."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from xlnn.common.wording import counted
from xlnn.errors import DataError, OptionError
from xlnn.model.ops import Floats, Indices
from xlnn.settings import Settings
from xlnn.training.base import Dataset

FOLDS = 5


@dataclass(frozen=True)
class Split:
    train: Indices
    held: Indices


@dataclass(frozen=True)
class Plan:
    """No row is held out twice."""

    splits: tuple[Split, ...]
    description: str
    twins: Indices  # for each row, the first row that it repeats; else itself
    alone: NDArray[np.bool_]  # rows that may be tested on a model of all the other rows
    forward: bool = False

    @property
    def fold(self) -> Indices:
        """The split that holds out each row, or -1."""
        fold = np.full(len(self.twins), -1)
        for number, split in enumerate(self.splits):
            fold[split.held] = number
        return fold

    @property
    def held(self) -> Indices:
        return np.flatnonzero(self.fold >= 0)

    @property
    def distinct(self) -> Indices:
        return np.flatnonzero(self.twins == np.arange(len(self.twins)))


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Random numbers for one purpose.

    The order in which threads run then cannot matter, and a table that was itself made from the
    same seed does not line up with our draws.
    """
    return np.random.default_rng([seed, *purpose.encode()])


def make_plan(data: Dataset, settings: Settings) -> Plan:
    rows = len(data.y)
    if rows < 2:
        raise DataError(
            f"Only {counted(rows, 'row')} can be learnt from. Fill in the target on more rows."
        )
    twins = _twins(data)
    nobody = np.zeros(rows, bool)
    if settings.test_size == 0:
        split = Split(np.arange(rows), np.arange(0))
        return Plan((split,), "Every row was used for training, so none tests it.", twins, nobody)
    if data.time is not None:
        return _forward(data, data.time, settings, twins)
    groups = twins if data.groups is None else _first_rows(data.groups)
    together = " Repeated rows were kept together." if (twins != np.arange(rows)).any() else ""
    if data.groups is not None:
        together = " Rows of one group were kept together."
    if settings.test_size is not None:
        split = _one_split(groups, data.groups is not None, settings.test_size, settings.seed)
        told = f"{len(split.held):,} of the {rows:,} rows were held out once, at random."
        return Plan((split,), told + together, twins, nobody)
    splits = _folds(data, groups, settings)
    told = (
        f"The rows were dealt into {len(splits)} parts, and each row was predicted by a model "
        "that had not trained on it."
    )
    return Plan(
        splits,
        told + together,
        twins,
        (np.bincount(groups)[groups] == 1) & (twins == np.arange(rows)),
    )


def part(data: Dataset, rows: Indices) -> Dataset:
    groups = None if data.groups is None else data.groups[rows]
    time = None if data.time is None else data.time[rows]
    return replace(data, x=data.x[rows], y=data.y[rows], groups=groups, time=time)


def inner_plan(data: Dataset, seed: int) -> Plan:
    """Folds within the training rows of a single split, of the user's kind if they allow it."""
    for simpler in (data, replace(data, time=None), replace(data, time=None, groups=None)):
        with suppress(DataError):
            if len((plan := make_plan(simpler, Settings(seed=seed))).splits) > 1:
                return plan
    raise DataError("Too few different rows are left to learn from. Add rows, or hold fewer out.")


def _twins(data: Dataset) -> Indices:
    """Find rows that were entered more than once.

    Where the inputs take few values, equal rows come about by chance and will among new rows too.
    Holding those out together would test the model on combinations that it never saw.
    """
    rows = np.arange(len(data.y))
    key = np.zeros(len(rows), np.uint64)
    for column in data.x.T:
        key = _mixed(key, column)
    _, same, counts = np.unique(_mixed(key, data.y), return_inverse=True, return_counts=True)
    if counts.max() == 1:
        return rows
    expected = np.full(len(rows), math.log(len(rows)))
    for column in (*data.x.T, data.y):
        _, value, frequency = np.unique(column, return_inverse=True, return_counts=True)
        expected += np.log((frequency[value] - 1).clip(1) / len(rows))
    # Rows with the same inputs but another target go along, or they would teach the opposite.
    _, first, inputs = np.unique(key, return_index=True, return_inverse=True)
    repeated = np.bincount(inputs, (counts[same] > 1) & (expected < math.log(0.7))) > 0
    return np.where(repeated[inputs], first[inputs], rows)


def _mixed(key: NDArray[np.uint64], column: Floats) -> NDArray[np.uint64]:
    """Stir a column into each row's hash."""
    bits = np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)
    key = (key ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return key ^ (key >> np.uint64(29))


def _first_rows(groups: Indices) -> Indices:
    """Name each group by its first row."""
    _, first, number = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(first[number])


def _one_split(groups: Indices, grouped: bool, share: float, seed: int) -> Split:
    """The split of scikit-learn's train_test_split, but a group goes with its first row."""
    order = np.random.RandomState(seed).permutation(len(groups))
    wanted = math.ceil(share * len(groups))
    if grouped:
        sizes = np.bincount(groups, minlength=len(groups))[order]
        wanted = min(int(np.searchsorted(sizes.cumsum(), wanted)) + 1, np.flatnonzero(sizes)[-1])
    held = np.isin(groups[order], order[:wanted])
    if held.all() or not held.any():
        raise OptionError(
            f"With test-size {share:g}, no rows are left to {'train' if held.any() else 'test'} "
            "on. Choose another test-size, or drop it."
        )
    return Split(order[~held], order[held])


def _folds(data: Dataset, groups: Indices, settings: Settings) -> tuple[Split, ...]:
    first, number, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    what = "different row" if data.groups is None else "group"
    if len(first) < 2:
        raise DataError(
            f"There is only 1 {what}, so none can be held out. Add more, or drop group."
        )
    count = settings.folds or min(FOLDS, len(first))
    if count > len(first):
        raise OptionError(
            f"Option folds is {count}, but there are only {counted(len(first), what)}. "
            f"Give {len(first)} or fewer."
        )
    chance = stream(settings.seed, "folds").random(len(first))
    # Dealing in order of size and class gives each fold a like share of both.
    order = np.lexsort((chance, data.y[first] * bool(data.classes), -sizes))
    turn = np.arange(len(first)) % (2 * count)
    fold = np.empty(len(first), int)
    fold[order] = np.minimum(turn, 2 * count - 1 - turn)
    fold = fold[number]
    return tuple(Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count))


def _forward(data: Dataset, time: Floats, settings: Settings, twins: Indices) -> Plan:
    """Cut the later rows into stretches, each tested on a model of all that came before it."""
    known = np.sort(time[~np.isnan(time)])
    moments = np.unique(known)
    if len(moments) < 2:
        raise DataError(
            "The time column holds fewer than two different times, so no rows are later than "
            "others. Choose another column, or set time to none."
        )
    count = 1 if settings.test_size else settings.folds or min(FOLDS, len(moments) - 1)
    if count >= len(moments):
        raise OptionError(
            f"Option folds is {count}, but the time column holds only {len(moments)} different "
            f"times. Give {len(moments) - 1} or fewer."
        )
    later = math.ceil((settings.test_size or 0.5) * len(known))
    starts = np.searchsorted(moments, known[len(known) - later + np.arange(count) * later // count])
    # Rows of one time are never parted, so each stretch needs a first time of its own.
    steps = np.arange(count)
    starts = np.maximum.accumulate(starts - steps).clip(1, len(moments) - count) + steps
    edges = [*moments[starts], np.inf]
    splits = []
    for start, end in pairwise(edges):
        train, held = ~(time >= start), (time >= start) & (time < end)
        if data.groups is not None and settings.group:
            train &= ~np.isin(data.groups, data.groups[held])
        if not train.any():
            raise OptionError(
                "Every group of the earlier rows comes back in later ones, so rows cannot be held "
                "out by both group and time. Set one of the two to none."
            )
        splits.append(Split(np.flatnonzero(train), np.flatnonzero(held)))
    told = (
        f"The latest {sum(len(split.held) for split in splits):,} of the {len(time):,} rows were "
        "predicted by models that had trained on earlier rows only. The model for new rows then "
        "learnt from them all."
    )
    return Plan(tuple(splits), told, twins, np.zeros(len(time), bool), forward=True)
