"""Made-up tables whose best choices are known."""

import numpy as np
import pandas as pd

import xlnn
from tests.support import workbook


def trained(frame, **options):
    """A workbook that holds the table and a model of it."""
    book = workbook(Data=frame)
    xlnn.fit(book, **options)
    return book


def cars(rows=200, seed=0):
    """Heavy cars have big engines. Speed would be highest in a light car with a huge one."""
    rng = np.random.default_rng(seed)
    weight = rng.uniform(800, 2400, rows).round()
    engine = (weight / 500 + rng.normal(0, 0.25, rows)).round(2)
    speed = 150 + 30 * engine - 0.05 * weight + rng.normal(0, 1, rows)
    return pd.DataFrame({"Weight": weight, "Engine": engine, "Speed": speed.round(1)})


def mixtures(rows=120, seed=0):
    """The shares add up to 100. Strength would be highest with all of everything."""
    rng = np.random.default_rng(seed)
    cement, sand, _ = (100 * rng.dirichlet([3, 3, 3], rows)).round(1).T
    frame = pd.DataFrame({"Cement": cement, "Sand": sand, "Water": (100 - cement - sand).round(1)})
    strength = 60 - ((cement - 45) / 8) ** 2 - ((sand - 30) / 8) ** 2
    return frame.assign(Strength=(strength + rng.normal(0, 0.3, rows)).round(2))


def sales(rows=150, seed=0):
    """Units = 200 - 20 Price, so revenue is highest at a price of 5, and profit at 6."""
    rng = np.random.default_rng(seed)
    price = rng.uniform(2, 9, rows).round(2)
    units = 200 - 20 * price + rng.normal(0, 2, rows)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.permutation(rows), "D")
    return pd.DataFrame({"Day": day, "Price": price, "Unit cost": 2, "Units": units.round(1)})


def plots(rows=120, seed=0):
    """Crop rises with Area and falls with Width, so the best plot is a long one."""
    rng = np.random.default_rng(seed)
    width, length = rng.uniform(2, 10, (2, rows)).round(1)
    crop = width * length - 6 * width + rng.normal(0, 0.5, rows)
    return pd.DataFrame({"Width": width, "Length": length, "Crop": crop.round(1)})
