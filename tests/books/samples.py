"""Made-up sheets that use everything a `Sheet` can hold."""

import datetime as dt

import numpy as np

from xlnn.sheet import (
    EDITABLE,
    HEADING,
    ROW,
    TITLE,
    Area,
    Axis,
    Block,
    CellError,
    Chart,
    DropDown,
    Field,
    Formula,
    Sheet,
    Style,
)


def objects(*values):
    return np.fromiter(values, object, len(values))


def plain_sheet(name, rows, mark="result"):
    return Sheet(name, blocks=(Block(1, 1, rows),), mark=mark)


def data_sheet(name="Data", rows=60):
    """A user's own sheet, in which Cost follows from Width and Region."""
    random = np.random.default_rng(0)
    width = random.uniform(1, 9, rows).round(2)
    region = random.choice(["East", "West"], rows).astype(object)
    cost = (3 * width + 5 * (region == "West") + random.normal(0, 0.3, rows)).round(2)
    fields = Field("Width", width), Field("Region", region), Field("Cost", cost, "#,##0.00")
    return Sheet(name, fields, mark=None)


def results(scale=1.0, name="V2"):
    """Sheets like those of a fit. Every number depends on `scale`."""
    epochs = np.arange(1, 41)
    loss = Sheet(
        f"{name} loss",
        (
            Field("Epoch", epochs),
            Field("Train loss", scale / epochs, "0.0000"),
            Field("Validation loss", scale / epochs + 0.1, "0.0000"),
        ),
        charts=(
            Chart(
                "line",
                "Loss",
                Area(2, 1, 41, 1),
                Area(1, 2, 41, 3),
                Axis("Epoch"),
                Axis("Loss", "0.0"),
                2,
                5,
                legend=True,
            ),
        ),
    )
    predictions = Sheet(
        f"{name} predictions",
        (
            Field("Row", np.array([2, 3, 4])),
            Field("Day", np.array(["2024-01-31", "NaT", "1999-12-31"], "datetime64[us]")),
            Field("Note", objects("=1+1", " <a & b> ", CellError("#N/A"))),
            Field("Predicted", np.array([1.5, np.nan, 0.1 + 0.2]) * scale, '#,##0.00 "kr"'),
            Field("Twice", np.array([4.0, 6.0, 8.0]), formula=f"=A{ROW}*2"),
            Field("Odd", np.array([False, True, False])),
        ),
    )
    points = [
        [x - 5.0, scale * (x - 5 + (x * 7 % 5 - 2) / 2), scale * (x - 5.0)] for x in range(20)
    ]
    effects = [["Width", 0.6 * scale], ["Region & town", 0.3 * scale], ["Age", -0.05 * scale]]
    bars = Area(2, 24, 4, 24), Area(1, 25, 4, 25), Axis("Input"), Axis("Share", "0%")
    summary = Sheet(
        f"{name} summary",
        blocks=(
            Block(1, 1, [["Cost, predicted"]], TITLE),
            Block(
                2, 1, [["A long verdict that wraps. " * 6]], Style(wrap=True, valign="top"), span=8
            ),
            Block(3, 1, [["Error", scale], ["Fitted", dt.datetime(2024, 5, 6, 7, 8, 9)]], HEADING),
            Block(5, 2, [["East"], [Formula('=B5&"!"', "East!")]], EDITABLE),
            Block(1, 20, [["Actual", "Predicted", "Perfect"], *points]),
            Block(1, 24, [["Input", "Share"], *effects]),
            Block(1, 27, [["East", "West"]]),
        ),
        charts=(
            Chart(
                "scatter",
                "Predicted & actual",
                Area(2, 20, 21, 20),
                Area(1, 21, 21, 22),
                Axis("Actual"),
                Axis("Predicted", "#,##0"),
                8,
                1,
                marks=("dots", "guide"),
            ),
            Chart("bar", "What mattered", *bars, 25, 1),
            Chart("column", "What mattered", *bars, 42, 1),
        ),
        drop_downs=(
            DropDown(5, 2, Area(1, 27, 1, 28), strict=True),
            DropDown(5, 3, Area(2, 24, 4, 24)),
        ),
        widths={1: 14, 2: 24},
        heights={2: 48, 7: 6},
        gridlines=False,
        print_area=Area(1, 1, 58, 8),
        page_breaks=(42,),
    )
    model = Sheet(f"{name} model", blocks=(Block(1, 1, [[f"weights {scale}"]]),), hidden=True)
    return [summary, predictions, loss, model]
