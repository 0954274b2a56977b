"""How the model does on texts that it never met, where others repeat and so are easier."""

from dataclasses import dataclass

import numpy as np

from xlnn.learning import TargetFit
from xlnn.model.ops import Floats
from xlnn.model.targets import Metrics
from xlnn.training.text_columns import TextColumn

_REPEATED_SHARE = 0.05  # of the rows; fewer repeats hardly move the figures
_FEWEST_ROWS = 10


@dataclass(frozen=True)
class NewTexts:
    """The held-out rows whose text in one column was not among their model's training rows."""

    column: str
    rows: int
    metrics: Metrics | None  # None if they are too few to tell


def measure_new_texts(fit: TargetFit, importance: Floats) -> NewTexts | None:
    """For the text input that matters most of those in which texts repeat, if there is one."""
    starts = [columns.start for columns in fit.model.slices]
    repeating = {
        starts.index(column.columns.start): new
        for column, new in zip(fit.data.texts, fit.trained.new_texts, strict=True)
        if _repeats(column)
    }
    if not repeating:
        return None
    number = max(repeating, key=lambda j: importance[j])
    new = repeating[number]
    enough = new.sum() >= _FEWEST_ROWS
    metrics = fit.target.measure(fit.data.y[new], fit.trained.outputs[new]) if enough else None
    return NewTexts(fit.model.inputs[number].name, int(new.sum()), metrics)


def _repeats(column: TextColumn) -> bool:
    texts = column.wording[column.wording > 0]
    return bool(len(np.unique(texts)) < (1 - _REPEATED_SHARE) * len(texts))
