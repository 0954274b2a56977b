"""A target that is one of several classes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.books.number_formats import PERCENT, percent
from xlnn.model.inputs import label_text
from xlnn.model.ops import Floats, Indices
from xlnn.model.targets.base import Guess, Metrics, Speller, Target
from xlnn.table import label_key
from xlnn.table.base import ColumnType, Label, Task

EVEN_CUTOFF = 0.5  # at which the likelier of two classes is predicted
_MANY_CLASSES = 5
_LEAST_PROBABILITY = 1e-15  # keeps a log loss finite


@dataclass(frozen=True)
class ClassTarget(Target):
    """A label, predicted with a probability for each class."""

    classes: tuple[Label, ...]
    # Of two classes, this one is predicted when its probability is at least the cut-off.
    positive: int = 1
    cutoff: float = EVEN_CUTOFF

    has_ranges = False
    naive_guess = "the commonest class"
    naive_header = "Commonest class"

    def __post_init__(self) -> None:
        if len(self.classes) < 2 or self.positive not in (0, 1):
            raise ValueError("impossible classes")

    @property
    def is_binary(self) -> bool:
        """Whether there are just two classes, so that a cut-off chooses between them."""
        return len(self.classes) == 2

    @property
    def task(self) -> Task:
        return "binary" if self.is_binary else "multiclass"

    @property
    def class_count(self) -> int:
        return len(self.classes)

    def encode(self, values: NDArray[Any]) -> Floats:
        exact = {label: float(number) for number, label in enumerate(self.classes)}
        by_key = {label_key(label): number for label, number in exact.items()}

        def number(value: object) -> float:
            label = as_class(value)
            return exact[label] if label in exact else by_key.get(label_key(label), np.nan)

        cells = values.tolist()
        numbers = {cell: number(cell) for cell in set(cells) if cell is not None and cell == cell}
        return np.array([numbers.get(cell, np.nan) for cell in cells], float)

    def decode(self, y: Floats) -> NDArray[Any]:
        labels = np.array([*self.classes, None], object)
        return labels.take(np.nan_to_num(y, nan=len(self.classes)).astype(int))

    def decide(self, outputs: Floats) -> Floats:
        return np.where(np.isnan(outputs[:, 0]), np.nan, self.chosen(outputs))

    def chosen(self, outputs: Floats) -> Indices:
        """The number of the class that is predicted for each row."""
        if not self.is_binary:
            return np.asarray(outputs.argmax(1))
        flagged = outputs[:, self.positive] >= self.cutoff
        return np.where(flagged, self.positive, 1 - self.positive)

    def measure(self, y: Floats, outputs: Floats) -> Metrics:
        metrics: Metrics = {
            "accuracy": float((self.chosen(outputs) == y).mean()) if len(y) else None,
            "log_loss": float(self.row_losses(y, outputs).mean()) if len(y) else None,
        }
        if self.is_binary:
            metrics["auc"] = _area_under_roc(y == 1, outputs[:, 1])
        return metrics

    def measure_guess(self, y: Floats, guess: Guess) -> Metrics:
        # Under a cut-off that was lowered for a rare class, the guess would be that class.
        return replace(self, cutoff=EVEN_CUTOFF).measure(y, guess.for_loss)

    def error(self, metrics: Metrics) -> float:
        return 1 - (metrics["accuracy"] or 0)

    def row_errors(self, y: Floats, outputs: Floats) -> tuple[Floats, ...]:
        # The share of wrong classes is blind to a rare class, and to false confidence.
        return self.row_misses(y, outputs), self.row_losses(y, outputs)

    def row_losses(self, y: Floats, outputs: Floats) -> Floats:
        given = outputs[np.arange(len(y)), y.astype(int)]
        return np.asarray(-np.log(given.clip(_LEAST_PROBABILITY)))

    def row_misses(self, y: Floats, outputs: Floats) -> Floats:
        return np.asarray(outputs.argmax(1) != y, float)

    def best_constant(self, y: Floats) -> Floats:
        return np.bincount(y.astype(int), minlength=len(self.classes)) / len(y)

    def digest(self, outputs: Floats, qualified: bool) -> dict[str, NDArray[Any]]:
        if len(self.classes) < _MANY_CLASSES:
            return {}
        others = np.nan_to_num(outputs)
        others[np.arange(len(others)), others.argmax(1)] = -1
        confidence, suffix = outputs.max(1), f" {self.name}" if qualified else ""
        second = self.decode(np.where(np.isnan(confidence), np.nan, others.argmax(1)))
        return {f"Confidence{suffix}": confidence, f"Second choice{suffix}": second}

    def detail_headers(self, qualified: bool) -> list[str]:
        prefix = f"{self.name} = " if qualified else ""
        return [f"P({prefix}{name})" for name in self.output_names]

    @property
    def column_type(self) -> ColumnType:
        are_numbers = all(type(label) in (int, float) for label in self.classes)
        return ColumnType("number" if are_numbers else "category")

    @property
    def prediction_format(self) -> None:
        return None

    @property
    def detail_format(self) -> str:
        return PERCENT

    @property
    def output_names(self) -> list[str]:
        return [label_text(label) for label in self.classes]

    def figure_speller(self, size: float) -> Speller:
        return percent

    def figure(self, metrics: Metrics) -> str:
        return percent(metrics["accuracy"] or 0)

    def performance(self, metrics: Metrics) -> str:
        return f"gets {self.name} right {self.figure(metrics)} of the time"

    def baselines(self, naive: Metrics, linear: Metrics) -> str:
        return (
            f"Always guessing the commonest class gets {self.figure(naive)}, and a straight-line "
            f"model {self.figure(linear)}."
        )

    def effect_speller(self) -> tuple[float, Speller]:
        return 0.01, _points

    def explained_outputs(self, outputs: Floats) -> Indices:
        if self.is_binary:
            return np.full(len(outputs), self.positive)
        return self.chosen(np.nan_to_num(outputs))


def as_class(value: object) -> Label:
    """The class that a cell's value stands for: 1.0 is 1, and a date is its text."""
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    return value if isinstance(value, str | int) else str(value).removesuffix(" 00:00:00")


def roc_curve(is_case: NDArray[np.bool_], score: Floats) -> tuple[Floats, Floats]:
    """The shares of false alarms and of cases found, as the cut-off falls."""
    order = np.argsort(-score)
    ends = np.flatnonzero(np.r_[np.diff(score[order]) != 0, True])  # tied scores move together
    found = np.cumsum(is_case[order])[ends]
    alarms = ends + 1 - found
    return np.r_[0, alarms / max(alarms[-1], 1)], np.r_[0, found / max(found[-1], 1)]


def _area_under_roc(is_case: NDArray[np.bool_], score: Floats) -> float | None:
    if is_case.all() or not is_case.any():
        return None
    alarms, found = roc_curve(is_case, score)
    return float(np.trapezoid(found, alarms))


def _points(probability: float) -> str:
    points = round(100 * probability)
    return f"{points:+} point{'' if abs(points) == 1 else 's'}"
