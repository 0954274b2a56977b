"""A made-up table of sales with every kind of input, and the fits that are tried on it."""

import datetime as dt
import math

import numpy as np
import pandas as pd
from openpyxl.utils.datetime import to_excel

from tests.support import workbook

_QUICK = {"epochs": 4, "lr": 0.05, "test_size": 0.4}
_MLP = {"model": "mlp", "hidden": "4,3", **_QUICK}
_APPLY = [
    "Area = Width * Height",
    "Big = Area > Area.mean() or Rush",
    'Zone = IF(Region = "north", "Far", LEFT(Shop, 6))',
    "Month = Day.dt.month + Rush",
    "Gap = ROUND(prediction - Price, 1)",
    'Tag = "=" & Region & Member',
]
# The target and the options of each fit.
JOBS = {
    "auto value": ("Price", {}),
    "auto two": ("Late", {"folds": 2}),
    "auto many": ("Size", {"folds": 2}),
    "linear date": ("Due", {"model": "linear", "folds": 2}),
    "logistic": ("Size", {"model": "logistic", "scale": "minmax", **_QUICK}),
    "perceptron": ("Size", {"model": "perceptron", **_QUICK}),
    "unscaled": ("Late", {**_MLP, "activation": "tanh", "scale": "none", "loss": "cross-entropy"}),
    "computed": ("Price", {**_MLP, "apply": _APPLY, "features": "Height,Big,Zone,Month"}),
}


def sales(target="Price", rows=200, shops=40, seed=0):
    rng = np.random.default_rng(seed)
    width, height = rng.uniform(1, 9, (2, rows)).round(2)
    region = rng.choice(["North", "İzmir\nsouth", "West?", "=1+1", "007"], rows)
    shop = rng.integers(shops, size=rows)
    day = rng.integers(900, size=rows)
    rush, member = rng.random((2, rows)) < 0.4
    score = width * height / 8 + 3 * (region == "North") + np.sin(day / 58) + rush - member
    score += shop % 3 + rng.normal(0, 0.3, rows)
    frame = pd.DataFrame(
        {
            "Width": np.where(rng.random(rows) < 0.1, np.nan, width),
            "Height": height,
            "Region": np.where(rng.random(rows) < 0.1, None, region),
            "Shop": [f"Shop {number}" for number in shop],
            "Day": pd.Timestamp("2022-01-01") + pd.to_timedelta(day, "D"),
            "Rush": np.where(rush, "x", None),
            "Member": np.where(member, "Yes", "No"),
        }
    )
    targets = {
        "Price": (40 * score).clip(0).round(2),
        "Due": frame.Day + pd.to_timedelta((20 * score).round(), "D"),
        "Late": np.where(score > np.quantile(score, 0.93), "Yes", "No"),
        "Size": np.array(["S", "M", "L", "@XL"])[pd.qcut(score, 4, labels=False)],
    }
    return frame.assign(**{target: targets[target]})


def saved(frame, path):
    """Save a frame as the sheet D, with text that starts with = kept as text."""
    book = workbook(D=frame)
    for row in book["D"].iter_rows():
        for cell in row:
            cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    book.save(path)
    return path


def differences(found, expected):
    """The pairs that differ by over 1e-9. LibreOffice may save a date or a flag as a number."""

    def differ(*pair):
        a, b = (to_excel(value) if isinstance(value, dt.date) else value for value in pair)
        if isinstance(a, str) or isinstance(b, str):
            return a != b
        if isinstance(pair[1], dt.date) and b < 61:  # before March 1900, programs differ by a day
            return abs(a - b) > 1
        return not math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9)

    return [
        pair for pair in zip(found, expected, strict=True) if pair[0] != pair[1] and differ(*pair)
    ]
