"""The few pieces of statistics that reading, training and reporting all use."""

from typing import Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Groups = NDArray[np.int64] | None  # rows with the same number are not independent
Z90 = 1.645  # standard deviations either side of the mean that hold 90% of a normal distribution


class _Sliceable(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: slice, /) -> Self: ...


Items = TypeVar("Items", bound=_Sliceable)


def thinned(items: Items, most: int) -> Items:
    """Return a systematic sample: no more than `most` of the items, at even steps."""
    return items[:: len(items) // most + 1]


def commonest(values: NDArray[Any], most: int, fewest_rows: int = 1) -> NDArray[Any]:
    """Return, in rising order, the `most` commonest values that occur `fewest_rows` times."""
    distinct, counts = np.unique(values, return_counts=True)
    top = np.argsort(-counts, kind="stable")[:most]
    return np.sort(distinct[top[counts[top] >= fewest_rows]])


def standard_error(values: NDArray[Any], groups: Groups) -> float:
    """Of the mean of `values`, given that rows of one group are not independent."""
    centred = values - values.mean()
    sums = centred if groups is None else np.bincount(np.unique_inverse(groups)[1], centred)
    count = len(sums)
    return float(np.sqrt((sums**2).sum() * count / max(count - 1, 1)) / len(values))
