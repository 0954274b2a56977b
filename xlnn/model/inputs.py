"""What a model knows about each input column, and how a column's values become numbers.

A model reads one matrix of [rows, columns]. Each input owns a slice of its columns, in order.
Whatever shuffles, explains or drops an input does so to its whole slice.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, repeat
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from xlnn.common.serials import FIRST_DAY, LAST_DAY, SECONDS_A_DAY, to_moments, to_serials
from xlnn.model.ops import Floats
from xlnn.table import label_key, level_keys
from xlnn.table.base import Column, ColumnType, Label, Mask
from xlnn.table.plausible import Plausible

MAX_LEVELS = 10_000  # rarer ones count as unseen, which keeps the stored model small
FEWEST_ROWS = 2  # that must hold a label before it is stored
UNSEEN = -1.0
Kind = Literal["number", "date", "category"]  # of a column of the matrix


def to_numbers(values: NDArray[Any]) -> Floats:
    """Numbers as they are, and dates as Excel's serial numbers."""
    return to_serials(values) if values.dtype.kind == "M" else np.asarray(values, np.float64)


def to_dates(days: Floats) -> NDArray[np.datetime64]:
    """The inverse of `to_numbers`, to the second, within the years that Excel can show."""
    return to_moments(np.rint(days.clip(FIRST_DAY, LAST_DAY) * SECONDS_A_DAY) / SECONDS_A_DAY)


def in_order(labels: set[Label]) -> tuple[Label, ...]:
    """Numbers by size, then text as pandas would sort it."""
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def label_text(label: object) -> str:
    """A class or level as a sheet shows it."""
    if isinstance(label, bool):
        return str(label).upper()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


@dataclass(frozen=True)
class Input:
    """A number, a date or a category, which takes one column of the matrix.

    A wider input overrides `kinds`, `typical_columns`, `encode` and `doubts`.
    """

    name: str
    type: ColumnType
    typical: float  # the median, or the number of the commonest level
    low: float = 0.0  # the range seen in training, for numbers and dates
    high: float = 0.0
    levels: tuple[Label, ...] = ()
    has_blanks: bool = False
    number_format: str | None = None
    plausible: Plausible | None = None  # any other number is read as blank
    has_rare_levels: bool = False  # labels in training that are not among `levels`

    @property
    def kind(self) -> Kind:
        """How the matrix holds it. Text is a category there."""
        return "category" if self.type.kind == "text" else self.type.kind

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """What each column of its slice holds."""
        return (self.kind,)

    @property
    def width(self) -> int:
        """How many columns of the matrix it owns."""
        return len(self.kinds)

    @property
    def typical_columns(self) -> Floats:
        """[width]: its slice of a typical row, from which reasons are measured."""
        return np.array([self.typical], float)

    def encode(self, values: NDArray[Any]) -> Floats:
        """[rows, width]: its slice, from a column's values."""
        return self.numbers(values)[:, None]

    def doubts(self, block: Floats) -> Iterator[tuple[Mask, str]]:
        """The rows of its slice that make a prediction less sure, and how a note goes on."""
        column = block[:, 0]
        yield np.isnan(column), "is blank"
        if self.kind == "category":
            seldom = ", or too seldom to learn from" if self.has_rare_levels else ""
            yield column == UNSEEN, f"was not seen in training{seldom}"
        else:
            yield column < self.low, "is below the training range"
            yield column > self.high, "is above the training range"

    def without_labels(self) -> "Input":
        """Return a category with none of its text, and any other input as it is."""
        return replace(self, typical=np.nan, levels=()) if self.levels else self

    @cached_property
    def _codes(self) -> dict[str, float]:
        return {key: float(code) for key, code in level_keys(self.levels).items()}

    def numbers(self, values: NDArray[Any]) -> Floats:
        """[rows]: NaN for a blank, a serial number for a date and a level's number for a label."""
        if self.kind != "category":
            numbers = to_numbers(values)
            return self.plausible.blanked(numbers) if self.plausible else numbers
        labels = values.tolist()
        known = {label for label in set(labels) if label is not None and label == label}
        codes = {label: self._codes.get(label_key(label), UNSEEN) for label in known}
        if self.type.cased:
            codes |= {level: code for code, level in enumerate(self.levels) if level in known}
        return np.fromiter(map(codes.get, labels, repeat(np.nan)), np.float64, len(labels))

    def shown(self, numbers: Floats) -> list[Any]:
        """The inverse of `numbers`, as cells would hold it."""
        if self.kind == "category":
            return [self.levels[int(code)] for code in numbers]
        return list((to_dates(numbers) if self.kind == "date" else numbers).tolist())


def input_slices(inputs: Sequence[Input]) -> list[slice]:
    """The columns of the matrix that each input owns."""
    return [slice(*ends) for ends in pairwise(accumulate((i.width for i in inputs), initial=0))]


def input_matrix(inputs: Sequence[Input], values: Sequence[NDArray[Any]]) -> Floats:
    """[rows, columns], as `Dataset.x` describes it, from the values of each input."""
    blocks = [item.encode(column).T for item, column in zip(inputs, values, strict=True)]
    return np.concatenate(blocks).T  # each column lies together in memory


def describe_input(
    column: Column,
    rows: Mask,
    plausible: Plausible | None = None,
    *,
    fewest_rows: int = FEWEST_ROWS,
) -> Input:
    """Learn an input from the labelled rows.

    A label in fewer than `fewest_rows` counts as unseen. One row teaches next to nothing, and its
    label, such as a name, should not travel with a stored model.
    """
    values = column.values[rows]
    if column.type.kind in ("category", "text"):
        counts = Counter(values.tolist())
        has_blanks = counts.pop(None, 0) > 0
        common = counts.most_common(MAX_LEVELS)
        levels = in_order({label for label, count in common if count >= fewest_rows})
        typical = levels.index(common[0][0]) if levels else np.nan
        item = Input(column.name, column.type, float(typical), levels=levels, has_blanks=has_blanks)
        return replace(item, has_rare_levels=len(levels) < len(counts))
    numbers = plausible.blanked(values) if plausible else to_numbers(values)
    known = np.sort(numbers[~np.isnan(numbers)])
    low, typical, high = known[[0, len(known) // 2, -1]].tolist() if len(known) else [np.nan] * 3
    has_blanks = len(known) < len(numbers)
    return Input(
        column.name,
        column.type,
        typical,
        low,
        high,
        (),
        has_blanks,
        column.number_format,
        plausible,
    )
