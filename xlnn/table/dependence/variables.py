"""A table's columns as numbers, with the rows to learn from and those to predict."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlnn.common.serials import to_serials
from xlnn.table.base import Column, Floats, Indexes, Mask, all_whole
from xlnn.table.dependence.arrays import (
    group_numbers,
)

_SIGNIFICANT_ORDER = 2.5  # standard errors of von Neumann's ratio
_CLEAR_ORDER = 0.3  # of the ratio's value by chance; enough however few the groups


@dataclass(frozen=True)
class ColumnVector:
    """One column, on every row of the table."""

    column: Column

    @property
    def name(self) -> str:
        """The column's header."""
        return self.column.name

    @property
    def is_label(self) -> bool:
        """Whether it holds labels, as opposed to numbers or dates."""
        return bool(self.column.values.dtype == object)

    @property
    def is_date(self) -> bool:
        """Whether it holds dates."""
        return self.column.type.kind == "date"

    @property
    def is_whole(self) -> bool:
        """Whether it holds whole numbers, as opposed to fractions, dates or labels."""
        return self.column.type.kind == "number" and all_whole(self.distinct)

    @cached_property
    def values(self) -> Floats:
        """Numbers, date serials, or labels numbered as they first appear. NaN is blank."""
        values = self.column.values
        if not self.is_label:
            return to_serials(values) if self.is_date else np.asarray(values, np.float64)
        labels = values.tolist()
        numbers = {label: float(number) for number, label in enumerate(dict.fromkeys(labels))}
        numbers[None] = np.nan
        return np.fromiter(map(numbers.__getitem__, labels), np.float64, len(labels))

    @cached_property
    def groups(self) -> Indexes:
        """The same number for rows of the same value. Each blank has a number of its own."""
        return group_numbers(self.values)

    @cached_property
    def distinct(self) -> Floats:
        """The values that occur, sorted."""
        return np.unique(self.values[~np.isnan(self.values)])


@dataclass(frozen=True)
class Sample:
    """What the search for dependence looks at."""

    inputs: tuple[ColumnVector, ...]
    target: ColumnVector
    classify: bool
    labelled: Mask
    new: Mask

    def target_follows(self, values: Floats) -> bool:
        """Whether neighbouring values have like targets, as weeks do and shop numbers do not.

        Von Neumann's ratio of the means, taken in the values' order, is 2 when they have no order.
        """
        rows = self.labelled & ~np.isnan(values)
        groups = group_numbers(values[rows])
        means = np.bincount(groups, self.target.values[rows]) / np.bincount(groups)
        limit = max(1 - _SIGNIFICANT_ORDER / np.sqrt(len(means)), _CLEAR_ORDER)
        return len(means) > 1 and bool((np.diff(means) ** 2).mean() < 2 * means.var() * limit)
