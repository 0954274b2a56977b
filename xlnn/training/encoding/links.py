"""The target as the scores that a model learns, and the link that turns them back."""

import numpy as np

from xlnn.model.ops import NUMPY, Floats
from xlnn.model.predictor import Link
from xlnn.training.base import Dataset
from xlnn.training.encoding.columns import scaling


def targets(data: Dataset, scale: str, outputs: int) -> tuple[Link, Floats]:
    """The link from scores to outputs, and the scores or 0/1 columns to learn."""
    if data.classes:
        link = Link("sigmoid" if outputs == 1 else "softmax")
        return link, link_targets(link, data.y, data.classes)
    centre, spread = scaling(data.y, scale)
    link = Link("value", centre, spread, floor(data), data.ceiling)
    return link, link_targets(link, data.y, 0)


def floor(data: Dataset) -> float | None:
    """Return the least value to predict: 0 for a target that is never negative."""
    return 0.0 if not data.classes and data.y.min() >= 0 else None


def link_targets(link: Link, y: Floats, classes: int) -> Floats:
    """Return the target as [rows, outputs]: scaled values, 0/1, or one column for each class."""
    if link.kind == "softmax":
        return np.asarray(np.eye(classes, dtype=np.float32)[y.astype(int)])
    return (y[:, None] - link.centre) / link.spread


def row_losses(link: Link, scores: Floats, y: Floats, least_probability: float) -> Floats:
    """Return [rows] of squared errors or log losses. `y` is as `link_targets` gives it."""
    if link.kind == "value":
        return np.asarray(((scores - y) ** 2).sum(1))
    classes = np.hstack([1 - y, y]) if link.kind == "sigmoid" else y
    return np.asarray(-np.log((link(NUMPY, scores) * classes).sum(1).clip(least_probability)))
