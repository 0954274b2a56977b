"""What training takes and gives back. Importing this module does not import torch."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from xlnn.model.ops import Floats
from xlnn.model.predictor import Predictor
from xlnn.model.targets import Guess
from xlnn.table.validation import Validation
from xlnn.training.text_columns import TextColumn, WordScores

Progress = Callable[[float, int, float], None]  # share of the work done, epoch, loss


@dataclass(frozen=True)
class Dataset:
    """The labelled rows, as numbers."""

    # [rows, columns]. NaN is blank. A date is an Excel serial number (days since 1899-12-30). A
    # category is its level's number, counted from 0; at prediction time -1 is an unseen level.
    x: Floats
    kinds: tuple[Literal["number", "date", "category"], ...]
    y: Floats  # [rows]: values in the user's units, or class numbers counted from 0
    classes: int  # 0 for regression
    validation: Validation = field(default_factory=Validation)
    texts: tuple[TextColumn, ...] = ()
    ceiling: float | None = None  # for a target that is a share, the value that stands for 100%
    names: tuple[str, ...] = ()  # of the input that owns each column

    @property
    def categories(self) -> tuple[bool, ...]:
        """Whether each column is a category."""
        return tuple(kind == "category" for kind in self.kinds)

    @property
    def ideal_outputs(self) -> Floats:
        """[rows, outputs]: what a faultless model would give, so the values or one-hot classes."""
        return np.eye(self.classes)[self.y.astype(int)] if self.classes else self.y[:, None]

    def columns_of(self, names: Collection[str]) -> list[int]:
        """Return the columns that these inputs own."""
        return [column for column, name in enumerate(self.names) if name in names]

    def take(self, rows: NDArray[np.int64]) -> Dataset:
        """Return some of the rows."""
        validation, texts = self.validation.take(rows), tuple(t.take(rows) for t in self.texts)
        return replace(self, x=self.x[rows], y=self.y[rows], validation=validation, texts=texts)

    def for_familiar(self) -> Dataset:
        """Return the dataset of the model for known groups, which has word scores of its own."""
        return replace(self, texts=tuple(text.for_familiar() for text in self.texts))

    def with_word_scores(self, learnt: WordScores | None) -> Dataset:
        """Fill in the word scores of each text input, which are blank during training."""
        if learnt is None:
            return self
        x = self.x.copy("F")
        for text, scores in zip(self.texts, learnt.by_row, strict=True):
            x[:, text.score_columns] = scores
        return replace(self, x=x)


@dataclass(frozen=True)
class LossLog:
    """The loss, and for classes the accuracy, at each epoch or checkpoint."""

    loss: str  # what is measured, in plain words, for a chart's axis
    epoch: Floats
    train: Floats
    validation: Floats  # NaN when no rows are held out
    train_accuracy: Floats | None = None
    validation_accuracy: Floats | None = None


@dataclass(frozen=True)
class HeldOutTest:
    """The held-out outputs under one of a model's two validation schemes."""

    stands_for: str  # the rows that its error is true of, such as "later rows"
    rows: NDArray[np.int64]  # the held-out rows of the dataset
    outputs: Floats  # for those rows


@dataclass(frozen=True)
class Trained:
    """Outputs are [rows, 1] in the user's units, or [rows, classes] of probabilities."""

    model: str  # "auto", "linear", "mlp", ...
    description: str  # a plain sentence: what was fitted or blended
    validation: str  # a plain sentence: how rows were held out
    predictor: Predictor  # for new rows
    outputs: Floats  # for each row, from models that did not train on it where `held_out`
    fold: NDArray[np.int64]  # the split that holds out each row, or -1
    ranges: Floats | None  # [rows, 2]: the 90% range round `outputs`; None for classes
    naive: Floats  # outputs of the training rows' average or class shares, held out alike
    median: Floats  # the same with their median
    linear: Floats  # outputs of a straight-line model, held out alike
    log: LossLog
    # (row numbers in the dataset, edited copies of those rows) -> outputs from models that did not
    # train on those rows. It may use the cheapest good part of a blend.
    predict_held_out: Callable[[NDArray[np.int64], Floats], Floats]
    full_outputs: Floats | None = None  # with `formulas`: those of the model that it stands in for
    warnings: tuple[str, ...] = ()
    # For each text input, the held-out rows whose text their model never met.
    new_texts: tuple[NDArray[np.bool_], ...] = ()
    word_scores: WordScores | None = None  # None if there is no text, or it is of no help
    familiar_word_scores: WordScores | None = None  # those of `predictor.familiar`
    trials: tuple[HeldOutTest, ...] = ()  # the cautious way and then the easier, if there were two

    @property
    def held_out(self) -> NDArray[np.bool_]:
        """Whether each row's outputs are from a model that did not train on it."""
        return self.fold >= 0

    def guess(self, rows: NDArray[np.int64] | NDArray[np.bool_]) -> Guess:
        """Return the naive baseline's outputs for some of the rows."""
        return Guess(self.naive[rows], self.median[rows])
