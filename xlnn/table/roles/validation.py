"""Resolve the options and the chosen columns into the `Validation` that training obeys."""

import numpy as np
from numpy.typing import NDArray

from xlnn.common.serials import to_serials
from xlnn.settings import Settings
from xlnn.table.base import Column
from xlnn.table.validation import Validation


def resolve_validation(settings: Settings, group: Column | None, time: Column | None) -> Validation:
    """Return how the table's rows are held out, given its group and time columns."""
    return Validation(
        settings.folds,
        settings.test_size,
        settings.seed,
        None if group is None else _group_numbers(group),
        None if time is None else _times(time),
        groups_across_time=bool(settings.group),
    )


def _group_numbers(column: Column) -> NDArray[np.int64]:
    """Number each group by its first row. A row with a blank is a group of its own."""
    first: dict[object, int] = {}
    return np.array(
        [
            row if key is None or key != key else first.setdefault(key, row)
            for row, key in enumerate(column.values.tolist())
        ]
    )


def _times(column: Column) -> NDArray[np.float64]:
    if column.type.kind == "date":
        return to_serials(column.values)
    if column.values.dtype == object:  # labels, such as "2024-Q1", run in their sorted order
        labels = sorted(set(column.values[column.filled]), key=lambda v: (isinstance(v, str), v))
        ranks = {label: float(rank) for rank, label in enumerate(labels)}
        return np.array([ranks.get(label, np.nan) for label in column.values])
    return np.asarray(column.values, np.float64)
