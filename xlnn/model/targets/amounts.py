"""Targets that are numbers or dates."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.books.number_formats import DATE, amount_writer, own_format, plain_format
from xlnn.model.inputs import to_dates, to_numbers
from xlnn.model.ops import Floats, Indices
from xlnn.model.targets.base import Guess, Metrics, Speller, Target
from xlnn.table.base import ColumnType, Task

_PERFECT_R2 = 1 - 1e-12  # above this, what is left is rounding error and no miss
_FINEST_MISS = 1e-4  # of the spread; the digits of a smaller one are rounding error
_SMALL_MISS = 10  # whole units would hide the differences between smaller ones


@dataclass(frozen=True)
class NumberTarget(Target):
    """An amount, predicted with a 90% range."""

    spread: float = 1.0  # its standard deviation in training
    number_format: str | None = None  # that of its own cells

    has_ranges = True
    naive_guess = "the average"
    naive_header = "A plain guess"

    def __post_init__(self) -> None:
        if not 0 <= self.spread < math.inf:
            raise ValueError("impossible spread")

    @property
    def task(self) -> Task:
        return "regression"

    def encode(self, values: NDArray[Any]) -> Floats:
        return to_numbers(values)

    def decode(self, y: Floats) -> NDArray[Any]:
        return y

    def decide(self, outputs: Floats) -> Floats:
        return outputs[:, 0]

    def measure(self, y: Floats, outputs: Floats) -> Metrics:
        if not len(y):
            return dict.fromkeys(("rmse", "mae", "r2"))
        squared = float(self.row_losses(y, outputs).mean())
        return {
            "rmse": squared**0.5,
            "mae": float(self.row_misses(y, outputs).mean()),
            "r2": 1 - squared / float(y.var()) if y.var() else None,
        }

    def measure_guess(self, y: Floats, guess: Guess) -> Metrics:
        return self.measure(y, guess.for_loss) | {"mae": self.measure(y, guess.for_miss)["mae"]}

    def error(self, metrics: Metrics) -> float:
        return metrics["mae"] or 0

    @property
    def scale(self) -> float:
        return self.spread

    def row_losses(self, y: Floats, outputs: Floats) -> Floats:
        return (outputs[:, 0] - y) ** 2

    def row_misses(self, y: Floats, outputs: Floats) -> Floats:
        return np.abs(outputs[:, 0] - y)

    def best_constant(self, y: Floats) -> Floats:
        return np.array([y.mean()])

    def closest_constant(self, y: Floats) -> Floats:
        return np.array([np.median(y)])

    def detail_headers(self, qualified: bool) -> list[str]:
        return [f"{end} {self.name}" if qualified else end for end in ("Low", "High")]

    @property
    def column_type(self) -> ColumnType:
        return ColumnType("number")

    @property
    def prediction_format(self) -> str:
        return own_format(self.number_format) or plain_format(self.spread, 4)

    @property
    def detail_format(self) -> str:
        return self.prediction_format

    @property
    def axis_format(self) -> str | None:
        """The number format of a chart's axis, where the target has one of its own."""
        return own_format(self.number_format)

    def miss_format(self, sizes: list[float]) -> str:
        """A number format that tells misses of these sizes apart."""
        usual = self._difference_format
        if min(sizes) < _SMALL_MISS and "%" not in usual:
            return plain_format(
                max(min(sizes), max(sizes) / 1000, self.spread * _FINEST_MISS, 1e-9)
            )
        return usual

    @property
    def _difference_format(self) -> str:
        return self.prediction_format

    @property
    def output_names(self) -> list[str]:
        return [self.name]

    def amount_speller(self, size: float, plus: str = "") -> Speller:
        """Spells differences in the target of about this size, in its own units."""
        return amount_writer(self.number_format, size, plus)

    def figure_speller(self, size: float) -> Speller:
        return self.amount_speller(size)

    def figure(self, metrics: Metrics) -> str:
        miss = 0 if (metrics["r2"] or 0) > _PERFECT_R2 else metrics["mae"] or 0
        return self.amount_speller(miss)(miss)

    def performance(self, metrics: Metrics) -> str:
        return f"typically misses {self.name} by {self.figure(metrics)}"

    def baselines(self, naive: Metrics, linear: Metrics) -> str:
        return (
            f"Guessing the median misses by {self.figure(naive)}, and a straight-line model by "
            f"{self.figure(linear)}."
        )

    def effect_speller(self) -> tuple[float, Speller]:
        step = 10.0 ** (math.floor(math.log10(self.spread or 1)) - 2)
        return step, self.amount_speller(100 * step, plus="+")

    def explained_outputs(self, outputs: Floats) -> Indices:
        return np.zeros(len(outputs), int)


@dataclass(frozen=True)
class DateTarget(NumberTarget):
    """A date, which is learnt as its serial number and missed by days."""

    def decode(self, y: Floats) -> NDArray[Any]:
        return to_dates(y)

    @property
    def column_type(self) -> ColumnType:
        return ColumnType("date")

    @property
    def prediction_format(self) -> str:
        return own_format(self.number_format) or DATE

    @property
    def axis_format(self) -> str:
        return DATE

    @property
    def _difference_format(self) -> str:
        return "0.0"

    def amount_speller(self, size: float, plus: str = "") -> Speller:
        return amount_writer(self.number_format, size, plus, days=True)
