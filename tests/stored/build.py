"""Add a workbook for each kind of stored model in today's format: python -m tests.stored.build

Run it when a format is released. Workbooks that exist are never rebuilt: they stand for what users
stored with earlier releases.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import xlnn
from tests.made_up import flats, orders, seeds
from tests.made_up_text import chinese_reviews, messages, salaries
from tests.support import workbook
from xlnn.model.store.migrations import FORMAT

FOLDER = Path(__file__).parent


def untidy(rows):
    """A date, blanks, many levels, a threshold and an interaction, to use every part of `auto`."""
    rng = np.random.default_rng(0)
    frame = flats(rows)
    street = rng.integers(120, size=rows)
    frame.insert(0, "Street", [f"Street {chr(65 + k // 12)}{chr(97 + k % 12)}" for k in street])
    frame.insert(
        0, "Seen", pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D")
    )
    frame["Rent"] += 300 * (frame["Area"] > 70) * (frame["Noise"] > 0) + 20 * (street % 5)
    frame.loc[::17, "Area"] = None
    return frame


def own_module(inputs, outputs):
    from torch import nn

    return nn.Sequential(nn.Linear(inputs, 6), nn.BatchNorm1d(6), nn.SiLU(), nn.Linear(6, outputs))


KINDS = {
    "auto-number": (untidy(600), {"group": "none"}),
    "auto-computed": (
        flats(60),
        {"apply": "Size = Area / Area.mean()", "features": "Size,District"},
    ),
    "auto-line": (flats(25), {}),
    "auto-two-classes": (orders(120, shift=-4), {}),
    "auto-many-classes": (seeds(120), {}),
    "auto-formulas": (flats(60), {"formulas": True}),
    "text-classes": (messages(120), {}),
    "text-number": (salaries(120), {}),
    "text-unspaced": (chinese_reviews(80), {}),
    "linear": (flats(40), {"model": "linear"}),
    "logistic": (seeds(60), {"model": "logistic"}),
    "perceptron": (orders(60, labels=(False, True)), {"model": "perceptron"}),
    "mlp": (flats(60), {"model": "mlp", "hidden": "5,3", "activation": "tanh"}),
    "own-module": (orders(60, labels=(0, 1)), {"model": own_module}),
}


if __name__ == "__main__":
    for kind, (frame, options) in KINDS.items():
        path = FOLDER / f"format-{FORMAT}-{kind}.xlsx"
        if not path.exists():
            workbook(V2=frame).save(path)
            xlnn.fit(path, **options)
