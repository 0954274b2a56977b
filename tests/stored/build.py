"""Add a workbook for each kind of stored model in today's format: python -m tests.stored.build

Run it when a format is released. Workbooks that exist are never rebuilt: they stand for what users
stored with earlier releases.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import xlnn
from tests.honesty.tables import firms
from tests.made_up import flats, orders, seeds, trials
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


def drifting(rows):
    """A wandering level with a few gaps and no later rows, for which two predictors are kept."""
    level = 100 + np.cumsum(np.random.default_rng(0).normal(1, 5, rows))
    level[5 :: rows // 10] = np.nan
    return pd.DataFrame({"Day": pd.date_range("2024-01-01", periods=rows), "Sales": level.round(1)})


def unanswered(frame):
    """Blank the last column of the last ten rows."""
    return pd.concat([frame[:-10], frame[-10:].drop(columns=frame.columns[-1])])


def half_strangers(frame):
    """Of the ten rows to predict, five are of known firms and five of new ones."""
    return frame.assign(Who=[*frame["Who"][:-5], *(f"New {number}" for number in range(5))])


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
    "text-classes": (unanswered(messages(120)), {}),
    "text-number": (unanswered(salaries(120)), {}),
    "text-unspaced": (unanswered(chinese_reviews(80)), {}),
    "several-targets": (trials(60), {"target": "Yield,Cost,Grade"}),
    "known-groups": (half_strangers(unanswered(firms(0, range(30)))), {"target": "Score"}),
    "drift": (drifting(700), {}),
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
