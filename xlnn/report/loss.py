"""The loss sheet: how training went, as a table and a chart."""

import numpy as np

from xlnn.books.number_formats import PERCENT, plain_format
from xlnn.sheet import Area, Axis, Chart, Field, Sheet
from xlnn.training.base import LossLog

_CHART_ROWS = 17


def loss_sheet(name: str, log: LossLog) -> Sheet:
    """The loss at each epoch, and the accuracy for classes, with a chart of each."""
    is_whole = (log.epoch == np.rint(log.epoch)).all()
    number_format = plain_format(float(np.nanmedian(log.train)), 4)
    fields = [
        Field("Epoch", log.epoch.astype(np.int64) if is_whole else log.epoch.round(2)),
        Field("Train loss", log.train, number_format),
        Field("Validation loss", log.validation, number_format),
    ]
    axes = [("Loss", Axis(log.loss[:1].upper() + log.loss[1:]))]
    if log.train_accuracy is not None and log.validation_accuracy is not None:
        fields.append(Field("Train accuracy", log.train_accuracy, PERCENT))
        fields.append(Field("Validation accuracy", log.validation_accuracy, PERCENT))
        axes.append(("Accuracy", Axis("Share of rows right", "0%", high=1)))
    last, series = len(log.epoch) + 1, 1 if np.isnan(log.validation).all() else 2
    charts = tuple(
        Chart(
            "line",
            f"{title} during training",
            x=Area(2, 1, last, 1),
            y=Area(1, 2 + 2 * i, last, 1 + 2 * i + series),
            x_axis=Axis("Epoch (passes over the rows)"),
            y_axis=axis,
            row=2 + i * _CHART_ROWS,
            column=len(fields) + 2,
            width=560,
            height=320,
            legend=True,
        )
        for i, (title, axis) in enumerate(axes)
    )
    printed = Area(1, 1, max(last, 1 + len(charts) * _CHART_ROWS), len(fields) + 11)
    return Sheet(name, tuple(fields), charts=charts, print_area=printed)
