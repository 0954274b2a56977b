"""Measures of error. Outputs are [rows, 1] of values or [rows, classes] of probabilities."""

import numpy as np
from numpy.typing import NDArray

from xlnn.model.ops import Floats

Metrics = dict[str, float | None]


def row_losses(y: Floats, outputs: Floats) -> Floats:
    """Each row's squared error or log loss."""
    if outputs.shape[1] == 1:
        return (outputs[:, 0] - y) ** 2
    return np.asarray(-np.log(outputs[np.arange(len(y)), y.astype(int)].clip(1e-15)))


def regression_metrics(y: Floats, outputs: Floats) -> Metrics:
    if not len(y):
        return dict.fromkeys(("rmse", "mae", "r2"))
    squared = float(row_losses(y, outputs).mean())
    return {
        "rmse": squared**0.5,
        "mae": float(np.abs(outputs[:, 0] - y).mean()),
        "r2": 1 - squared / float(y.var()) if y.var() else None,
    }


def class_metrics(y: Floats, outputs: Floats, chosen: NDArray[np.intp]) -> Metrics:
    metrics: Metrics = {
        "accuracy": float((chosen == y).mean()) if len(y) else None,
        "log_loss": float(row_losses(y, outputs).mean()) if len(y) else None,
    }
    if outputs.shape[1] == 2:
        metrics["auc"] = _auc(y == 1, outputs[:, 1])
    return metrics


def roc_curve(is_case: NDArray[np.bool_], score: Floats) -> tuple[Floats, Floats]:
    """The shares of false alarms and of cases found, as the cut-off falls."""
    order = np.argsort(-score)
    ends = np.flatnonzero(np.r_[np.diff(score[order]) != 0, True])  # tied scores move together
    found = np.cumsum(is_case[order])[ends]
    alarms = ends + 1 - found
    return np.r_[0, alarms / max(alarms[-1], 1)], np.r_[0, found / max(found[-1], 1)]


def _auc(is_case: NDArray[np.bool_], score: Floats) -> float | None:
    if is_case.all() or not is_case.any():
        return None
    alarms, found = roc_curve(is_case, score)
    return float(np.trapezoid(found, alarms))


def standard_error(values: Floats, groups: NDArray[np.int64] | None) -> float:
    """Of the mean of `values`, given that rows of one group are not independent."""
    centred = values - values.mean()
    sums = centred if groups is None else np.bincount(np.unique_inverse(groups)[1], centred)
    count = len(sums)
    return float(np.sqrt((sums**2).sum() * count / max(count - 1, 1)) / len(values))
