"""Decide which rows each model trains on and which it is tested on."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xlnn.common.wording import counted
from xlnn.errors import DataError, OptionError
from xlnn.model.ops import Floats, Indices
from xlnn.table.base import Mask
from xlnn.table.cells.words import mix
from xlnn.table.validation import Validation
from xlnn.training.base import Dataset
from xlnn.training.forward_folds import forward_folds

FOLDS = 5
# From so many rows, fewer folds take three fifths of the time, for next to no added error.
_LONG_ROWS, _LONG_FOLDS = 50_000, 3
_CHANCE_COPIES = 0.7  # a row is a duplicate if chance would give it fewer copies than this


@dataclass(frozen=True)
class Split:
    """The rows that one model trains on, and those that it is tested on."""

    train: Indices
    held: Indices


@dataclass(frozen=True)
class Plan:
    """The splits of one fit. No row is held out twice."""

    splits: tuple[Split, ...]
    description: str  # a plain sentence for the summary
    duplicate_of: Indices  # for each row, the first row that it repeats; else itself
    leave_one_out: NDArray[np.bool_]  # rows that may be tested on a model of all the other rows
    forward: bool = False  # held-out rows are later than their training rows

    @cached_property
    def fold(self) -> Indices:
        """The split that holds out each row, or -1."""
        fold = np.full(len(self.duplicate_of), -1)
        for number, split in enumerate(self.splits):
            fold[split.held] = number
        return fold

    @property
    def held(self) -> Indices:
        """The rows that some split holds out."""
        return np.flatnonzero(self.fold >= 0)

    @property
    def distinct(self) -> Indices:
        """The rows that repeat no earlier row."""
        return np.flatnonzero(self.duplicate_of == np.arange(len(self.duplicate_of)))

    def share_beyond(self, x: Floats) -> Floats:
        """For each column of `x`, the share of held-out rows outside the first split's range."""
        seen, later = x[self.splits[0].train], x[self.held]
        outside = (later < np.fmin.reduce(seen)) | (later > np.fmax.reduce(seen))
        return np.asarray(outside.mean(0))


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Return random numbers for one purpose.

    The order in which threads run then cannot matter, and a table that was itself made from the
    same seed does not line up with our draws.
    """
    return np.random.default_rng([seed, *purpose.encode()])


def make_plan(data: Dataset) -> Plan:
    """Split the rows as `data.validation` asks."""
    rows, validation = len(data.y), data.validation
    if rows < 2:
        raise DataError(
            f"Only {counted(rows, 'row')} can be learnt from. Fill in the target on more rows."
        )
    duplicate_of = _duplicates(data)
    original = duplicate_of == np.arange(rows)
    nobody = np.zeros(rows, bool)
    if validation.test_size == 0:
        split = Split(np.arange(rows), np.arange(0))
        told = "Every row was used for training, so none tests it."
        return Plan((split,), told, duplicate_of, nobody)
    if validation.time is not None:
        splits = tuple(Split(*pair) for pair in forward_folds(validation.time, validation))
        others = "" if validation.groups is None else ", and only on other groups"
        told = (
            f"{sum(len(split.held) for split in splits):,} of the latest rows were predicted by "
            f"models that had trained on earlier rows only{others}. The model for new rows then "
            f"learnt from all {rows:,}."
        )
        return Plan(splits, told, duplicate_of, nobody, forward=True)
    groups = _kept_together(validation, duplicate_of)
    if validation.groups is None:
        together = "" if original.all() else " Repeated rows were kept together."
    elif (strangers := as_strangers(validation)).all():
        together = " Rows of one group were kept together."
    else:
        together = f" The groups of {strangers.mean():.0%} of the rows were kept together."
    strata = data.y if data.classes else np.zeros(rows)
    splits = _shared_splits(validation, groups, strata) or _splits(validation, groups, strata)
    if validation.test_size is not None:
        (split,) = splits
        told = f"{len(split.held):,} of the {rows:,} rows were held out once, at random."
        return Plan((split,), told + together, duplicate_of, nobody)
    told = (
        f"The rows were dealt into {len(splits)} parts, and each row was predicted by a model "
        "that had not trained on it."
    )
    return Plan(
        splits, told + together, duplicate_of, (np.bincount(groups)[groups] == 1) & original
    )


def shared_fold(
    datasets: Sequence[Dataset], labelled: Sequence[Mask], validation: Validation
) -> Indices:
    """Return one fold for each row of a table, for several targets that have their own blanks.

    Rows that any target keeps together stay together. Each fold has a like share of every target's
    rows and classes. `validation` is the table's, and has no time.
    """
    rows = np.arange(len(labelled[0]))
    own = [
        _kept_together(validation.take(mask), _duplicates(data))
        for data, mask in zip(datasets, labelled, strict=True)
    ]
    groups, before = rows.copy(), np.full(len(rows), -1)
    while (groups != before).any():  # each group takes the lowest number among its rows
        before = groups.copy()
        for first, mask in zip(own, labelled, strict=True):
            lowest = np.full(len(first), len(rows))
            np.minimum.at(lowest, first, groups[mask])
            groups[mask] = lowest[first]
    answers = np.full((len(rows), len(datasets)), -1.0)
    for column, data, mask in zip(answers.T, datasets, labelled, strict=True):
        column[mask] = data.y if data.classes else 0
    known = np.flatnonzero((answers >= 0).any(1))
    strata = np.unique(answers[known], axis=0, return_inverse=True)[1].ravel().astype(float)
    fold = np.full(len(rows), -1)
    for number, split in enumerate(
        _splits(validation.take(known), _first_rows(groups[known]), strata)
    ):
        fold[known[split.held]] = number
    return fold


def _kept_together(validation: Validation, duplicate_of: Indices) -> Indices:
    """For each row, the first of the rows that are held out with it."""
    if validation.groups is None:
        return duplicate_of
    return np.where(as_strangers(validation), _first_rows(validation.groups), duplicate_of)


def _splits(validation: Validation, groups: Indices, strata: Floats) -> tuple[Split, ...]:
    if validation.test_size is None:
        return _folds(validation, groups, strata)
    return (_single_split(groups, validation.test_size, validation),)


def _shared_splits(validation: Validation, groups: Indices, strata: Floats) -> tuple[Split, ...]:
    """The splits that the targets share, or none if they would not be a fair test of this one."""
    fold = validation.fold
    if fold is None or (fold != fold[groups]).any():
        return ()
    count = 1 if validation.test_size else validation.folds or int(fold.max()) + 1
    splits = tuple(
        Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)
    )
    classes, sizes = np.unique(strata, return_counts=True)
    is_fair = all(
        len(s.held) and len(s.train) and np.isin(classes[sizes > 1], strata[s.train]).all()
        for s in splits
    )
    return splits if is_fair else ()


def as_strangers(validation: Validation) -> NDArray[np.bool_]:
    """Return the rows to test as new groups' rows: whole groups, in the share that is expected."""
    assert validation.groups is not None
    _, number, sizes = np.unique(validation.groups, return_inverse=True, return_counts=True)
    order = stream(validation.seed, "strangers").permutation(len(sizes))
    rows_before = sizes[order].cumsum() - sizes[order]
    return np.isin(number, order[rows_before < validation.strangers * len(number)])


def inner_plan(data: Dataset) -> Plan:
    """Return folds for the training rows of a single split, of the user's kind if they allow it."""
    wanted = data.validation.with_default_folds()
    for simpler in (wanted, replace(wanted, time=None), replace(wanted, time=None, groups=None)):
        with suppress(DataError):
            if len((plan := make_plan(replace(data, validation=simpler))).splits) > 1:
                return plan
    raise DataError("Too few different rows are left to learn from. Add rows, or hold fewer out.")


def _duplicates(data: Dataset) -> Indices:
    """Return, for each row that was entered more than once, the first of its copies.

    Where the inputs take few values, equal rows come about by chance and will among new rows too.
    Holding those out together would test the model on combinations that it never saw.
    """
    rows = np.arange(len(data.y))
    key = np.zeros(len(rows), np.uint64)
    # A text counts as one column, and not as the many that its words make.
    own = [column for text in data.texts for column in np.r_[text.columns]]
    columns = [column for number, column in enumerate(data.x.T) if number not in own]
    columns += [text.originals.astype(float) for text in data.texts]
    for column in columns:
        key = _hashed(key, column)
    _, same, counts = np.unique(_hashed(key, data.y), return_inverse=True, return_counts=True)
    if counts.max() == 1:
        return rows
    # The log of how many copies each row would have if the columns were independent.
    expected = np.full(len(rows), math.log(len(rows)))
    for column in (*columns, data.y):
        _, value, frequency = np.unique(column, return_inverse=True, return_counts=True)
        expected += np.log((frequency[value] - 1).clip(1) / len(rows))
    copied = (counts[same] > 1) & (expected < math.log(_CHANCE_COPIES))
    # Rows with the same inputs but another target go along, or they would teach the opposite.
    _, first, inputs = np.unique(key, return_index=True, return_inverse=True)
    return np.where((np.bincount(inputs, copied) > 0)[inputs], first[inputs], rows)


def _hashed(key: NDArray[np.uint64], column: Floats) -> NDArray[np.uint64]:
    """Mix a column into each row's hash. All blanks hash alike, and so do 0 and -0."""
    bits = np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)
    return mix(key, bits ^ (bits >> np.uint64(32)))


def _first_rows(groups: Indices) -> Indices:
    """Name each group by its first row."""
    _, first, number = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(first[number])


def _single_split(groups: Indices, share: float, validation: Validation) -> Split:
    """The split of scikit-learn's train_test_split, but a group goes with its first row."""
    order = np.random.RandomState(validation.seed).permutation(len(groups))
    wanted = math.ceil(share * len(groups))
    if validation.groups is not None:
        sizes = np.bincount(groups, minlength=len(groups))[order]
        wanted = min(int(np.searchsorted(sizes.cumsum(), wanted)) + 1, np.flatnonzero(sizes)[-1])
    held = np.isin(groups[order], order[:wanted])
    if held.all() or not held.any():
        raise OptionError(
            f"With test-size {share:g}, no rows are left to {'train' if held.any() else 'test'} "
            "on. Choose another test-size, or drop it."
        )
    return Split(order[~held], order[held])


def _folds(validation: Validation, groups: Indices, strata: Floats) -> tuple[Split, ...]:
    """Stratified group k-fold."""
    first, number, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    what = "different row" if validation.groups is None else "group"
    if len(first) < 2:
        raise DataError(
            f"There is only 1 {what}, so none can be held out. Add more, or drop group."
        )
    usual = _LONG_FOLDS if len(groups) >= _LONG_ROWS else FOLDS
    count = validation.folds or min(usual, len(first))
    if count > len(first):
        raise OptionError(
            f"Option folds is {count}, but there are only {counted(len(first), what)}. "
            f"Give {len(first)} or fewer."
        )
    chance = stream(validation.seed, "folds").random(len(first))
    # Dealing back and forth, in order of size and class, gives each fold a like share of both.
    order = np.lexsort((chance, strata[first], -sizes))
    turn = np.arange(len(first)) % (2 * count)
    fold = np.empty(len(first), int)
    fold[order] = np.minimum(turn, 2 * count - 1 - turn)
    fold = fold[number]
    return tuple(Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count))
