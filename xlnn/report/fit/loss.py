"""The loss sheet: how training went, as a table and a chart."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from xlnn.books.number_formats import PERCENT, plain_format
from xlnn.report.page import short
from xlnn.sheet import Area, Axis, Chart, Field, Sheet
from xlnn.training.base import LossLog

_CHART_ROWS = 17
_CHART_COLUMNS = 10


def loss_sheet(name: str, logs: Mapping[str, LossLog]) -> Sheet:
    """The loss at each epoch, and the accuracy for classes, with a chart of each.

    `logs` are by target. Several stand side by side, with their names in the headers.
    """
    fields: list[Field] = []
    charts: list[Chart] = []
    longest = max(len(log.epoch) for log in logs.values())
    for target, log in logs.items():
        suffix = f" {target}" if len(logs) > 1 else ""
        charts += _charts(log, len(fields) + 1, f"{short(target)}: " if suffix else "")
        fields += [_padded(replace(f, header=f.header + suffix), longest) for f in _fields(log)]
    placed = tuple(
        replace(chart, row=2 + i * _CHART_ROWS, column=len(fields) + 2)
        for i, chart in enumerate(charts)
    )
    bottom = 1 + max(longest, len(charts) * _CHART_ROWS)
    printed = Area(1, 1, bottom, len(fields) + 1 + _CHART_COLUMNS)
    return Sheet(name, tuple(fields), charts=placed, print_area=printed)


def _fields(log: LossLog) -> list[Field]:
    is_whole = (log.epoch == np.rint(log.epoch)).all()
    number_format = plain_format(float(np.nanmedian(log.train)), 4)
    fields = [
        Field("Epoch", log.epoch.astype(np.int64) if is_whole else log.epoch.round(2)),
        Field("Train loss", log.train, number_format),
        Field("Validation loss", log.validation, number_format),
    ]
    if log.train_accuracy is not None and log.validation_accuracy is not None:
        fields.append(Field("Train accuracy", log.train_accuracy, PERCENT))
        fields.append(Field("Validation accuracy", log.validation_accuracy, PERCENT))
    return fields


def _padded(field: Field, length: int) -> Field:
    blanks = np.full(length - len(field.values), np.nan)
    return replace(field, values=np.r_[field.values, blanks]) if len(blanks) else field


def _charts(log: LossLog, left: int, prefix: str) -> list[Chart]:
    """The charts, not yet placed, of a log whose fields start in column `left`."""
    axes = [("Loss", Axis(log.loss[:1].upper() + log.loss[1:]))]
    if log.train_accuracy is not None and log.validation_accuracy is not None:
        axes.append(("Accuracy", Axis("Share of rows right", "0%", high=1)))
    last, series = len(log.epoch) + 1, 1 if np.isnan(log.validation).all() else 2
    return [
        Chart(
            "line",
            f"{prefix}{title} during training",
            x=Area(2, left, last, left),
            y=Area(1, left + 1 + 2 * i, last, left + 2 * i + series),
            x_axis=Axis("Epoch (passes over the rows)"),
            y_axis=axis,
            row=1,
            column=1,
            width=560,
            height=320,
            legend=True,
        )
        for i, (title, axis) in enumerate(axes)
    ]
