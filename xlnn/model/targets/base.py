"""What every kind of target can do, and a model's answers for one target.

Two arrays recur. `y` is [rows]: values in the user's units, dates as serial numbers, or class
numbers. `outputs` is [rows, 1] of such values, or [rows, classes] of probabilities.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from numpy.typing import NDArray

from xlnn.model.ops import Floats, Indices
from xlnn.table.base import ColumnType, Task

Metrics = dict[str, float | None]  # None where the rows cannot measure one
Speller = Callable[[float], str]


@dataclass(frozen=True)
class Guess:
    """The outputs of the naive baseline. Each measure is given the guess that does best on it."""

    for_loss: Floats  # the average, or the class shares
    for_miss: Floats  # the median, or the class shares


@dataclass(frozen=True)
class Target(ABC):
    """A column to predict: how it is encoded, measured, headed, formatted and spoken of."""

    name: str

    has_ranges: ClassVar[bool]
    naive_guess: ClassVar[str]  # the naive baseline, as a sentence names it
    naive_header: ClassVar[str]  # and as a table does

    @property
    @abstractmethod
    def task(self) -> Task:
        """The kind of problem, as results name it."""

    @property
    def class_count(self) -> int:
        """0 for numbers and dates."""
        return 0

    # From cells to numbers and back

    @abstractmethod
    def encode(self, values: NDArray[Any]) -> Floats:
        """A column's values as `y`. A blank or an unknown class is NaN."""

    @abstractmethod
    def decode(self, y: Floats) -> NDArray[Any]:
        """The inverse of `encode`, for an array of any shape."""

    @abstractmethod
    def decide(self, outputs: Floats) -> Floats:
        """The `y` that is predicted for each row; NaN where the outputs are."""

    # Measures

    @abstractmethod
    def measure(self, y: Floats, outputs: Floats) -> Metrics:
        """The metrics that results report."""

    @abstractmethod
    def measure_guess(self, y: Floats, guess: Guess) -> Metrics:
        """The metrics of the naive baseline."""

    @abstractmethod
    def row_losses(self, y: Floats, outputs: Floats) -> Floats:
        """Each row's squared error or log loss."""

    @abstractmethod
    def row_misses(self, y: Floats, outputs: Floats) -> Floats:
        """Each row's absolute error, or 1 where the likeliest class is wrong."""

    def row_errors(self, y: Floats, outputs: Floats) -> tuple[Floats, ...]:
        """Each row's errors, in the measures on which a stored model is reviewed and compared."""
        return (self.row_misses(y, outputs),)

    @abstractmethod
    def error(self, metrics: Metrics) -> float:
        """What `figure` spells, as an error: the typical miss, or the share of wrong classes."""

    @property
    def scale(self) -> float:
        """The size of its values' differences, against which an error may be mere rounding."""
        return 1.0

    @abstractmethod
    def best_constant(self, y: Floats) -> Floats:
        """[outputs]: the one answer for all rows that has the lowest loss."""

    def closest_constant(self, y: Floats) -> Floats:
        """[outputs]: the one answer for all rows that misses least."""
        return self.best_constant(y)

    # Columns

    @property
    def header(self) -> str:
        """That of the predictions."""
        return f"Predicted {self.name}"

    def digest(self, outputs: Floats, qualified: bool) -> dict[str, NDArray[Any]]:
        """By header, the columns that sum up details too many to take in."""
        return {}

    @abstractmethod
    def detail_headers(self, qualified: bool) -> list[str]:
        """Those of the range or the probabilities. Beside other targets they are `qualified`."""

    @property
    @abstractmethod
    def column_type(self) -> ColumnType:
        """How an expression reads the predictions."""

    @property
    @abstractmethod
    def prediction_format(self) -> str | None:
        """The number format of the predictions."""

    @property
    @abstractmethod
    def detail_format(self) -> str:
        """The number format of the range or the probabilities."""

    @property
    @abstractmethod
    def output_names(self) -> list[str]:
        """What each column of `outputs` stands for, in a chart's legend."""

    # Wording

    @abstractmethod
    def figure_speller(self, size: float) -> Speller:
        """Spells a typical miss or an accuracy of about this size."""

    @abstractmethod
    def figure(self, metrics: Metrics) -> str:
        """The typical miss or the accuracy, such as '$1,200' or '91.5%'."""

    @abstractmethod
    def performance(self, metrics: Metrics) -> str:
        """What a model does, such as 'typically misses Price by $1,200'."""

    @abstractmethod
    def baselines(self, naive: Metrics, linear: Metrics) -> str:
        """A sentence on how the two baselines do."""

    @abstractmethod
    def effect_speller(self) -> tuple[float, Speller]:
        """The step to which an input's effect on an output is rounded, and how it is spelt."""

    @abstractmethod
    def explained_outputs(self, outputs: Floats) -> Indices:
        """[rows]: the column of `outputs` that each row's reasons speak of."""


@dataclass(frozen=True)
class Prediction:
    """A model's answers for one target in some rows. A row of NaN has no answer."""

    target: Target
    outputs: Floats
    ends: Floats | None = None  # [rows, 2]: the 90% range, in the units of `y`

    @cached_property
    def predicted(self) -> NDArray[Any]:
        """[rows] of numbers, dates or class labels."""
        return self.target.decode(self.target.decide(self.outputs))

    @cached_property
    def ranges(self) -> NDArray[Any] | None:
        """[rows, 2]: the 90% range, as numbers or dates."""
        return None if self.ends is None else self.target.decode(self.ends)

    def columns(self, qualified: bool) -> dict[str, NDArray[Any]]:
        """The prediction, then its range or its probabilities, by header."""
        details = self.ranges if self.target.has_ranges else self.outputs
        columns = {self.target.header: self.predicted}
        columns |= self.target.digest(self.outputs, qualified)
        if details is not None:
            columns |= zip(self.target.detail_headers(qualified), details.T, strict=True)
        return columns
