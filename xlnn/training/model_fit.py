"""A whole model with its fold models, before ranges and baselines are added."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from xlnn.model.ops import Floats, Indices
from xlnn.model.predictor import Predictor
from xlnn.training.base import LossLog
from xlnn.training.text_columns import WordScores


@dataclass(frozen=True)
class ModelFit:
    """What fitting `auto` or a named model gives."""

    predictor: Predictor  # for new rows
    fold: Callable[[int], Predictor]  # a model that trained on that split's training rows only
    outputs: Floats  # out of fold, where the plan holds a row out
    log: LossLog
    description: str
    line: Predictor | None = None  # the straight-line baseline, if it came with the fit
    linear: Floats | None = None  # its outputs
    exact_line: bool = False  # whether the rows follow that line all but exactly
    full: Predictor | None = None  # the model that an exportable one stands in for
    full_outputs: Floats | None = None
    warnings: tuple[str, ...] = ()
    word_scores: WordScores | None = None


def by_fold(fold: Indices, x: Floats, model: Callable[[int], Callable[[Floats], Floats]]) -> Floats:
    """Answer for each row of `x` with the model of its fold."""
    order = np.argsort(fold, kind="stable")
    numbers = np.unique(fold).tolist() or [0]
    answers = np.concatenate([model(number)(x[fold == number]) for number in numbers])
    outputs = np.empty_like(answers)
    outputs[order] = answers
    return outputs


def predict_out_of_fold(
    fold: Indices, x: Floats, final: Predictor, fold_model: Callable[[int], Predictor]
) -> Floats:
    """Predict each row with its fold's model, and a row of no fold (-1) with the final one."""
    return by_fold(fold, x, lambda k: (final if k < 0 else fold_model(k)).predict)
