"""Groups, ranks and distances of columns that are held as numbers, in which NaN is a blank."""

import numpy as np
from numpy.typing import NDArray

from xlnn.table.base import Floats, Indexes

_FEWEST_TURNS = 0.15  # share of the steps from row to row, both up and down


def group_numbers(values: NDArray[np.number]) -> Indexes:
    """Number the distinct values from 0, in order. Each NaN has a number of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def joint_groups(first: Indexes, second: Indexes) -> Indexes:
    """Number the rows so that those share a number which share one in both."""
    return group_numbers(first * (second.max(initial=0) + 1) + second)


def is_constant_within(values: Floats, groups: Indexes) -> bool:
    """Whether the rows of each group hold one value between them, blanks aside."""
    filled = ~np.isnan(values)
    of_group = np.zeros(groups.max() + 1)
    of_group[groups[filled]] = values[filled]
    return bool((of_group[groups[filled]] == values[filled]).all())


def ranks(values: Floats) -> Floats:
    """Each value's place among the others, from 0 to 1. A blank is in the middle."""
    filled = ~np.isnan(values)
    _, number, counts = np.unique(values[filled], return_inverse=True, return_counts=True)
    places = np.full(len(values), 0.5)
    places[filled] = ((counts.cumsum() - counts / 2) / max(filled.sum(), 1))[number]
    return places


def turns_often(values: Floats) -> bool:
    """Whether they step both up and down, as they do not where the rows were sorted by them."""
    steps = np.diff(values)
    return bool(min((steps > 0).sum(), (steps < 0).sum()) > _FEWEST_TURNS * len(steps))


def squared_distances(first: Floats, second: Floats) -> Floats:
    """[rows of first, rows of second]."""
    squares = first @ (-2 * second.T)
    squares += (first**2).sum(1)[:, None]
    squares += (second**2).sum(1)
    return np.asarray(squares.clip(0, out=squares))
