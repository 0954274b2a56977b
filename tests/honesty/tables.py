"""Made-up tables whose rows depend on each other, and a trial of a model on fresh rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import xlnn

rng = np.random.default_rng


def firms(seed, numbers, rows=8):
    """Several rows for each firm, in no order. Most of Score is the firm's own."""
    random, numbers = rng(seed), np.asarray(numbers)
    firm = random.permutation(numbers.repeat(random.poisson(rows, len(numbers)) + 1))
    own, age, staff = rng(99).normal(size=(3, 1000))[:, firm]
    spend = random.uniform(0, 10, len(firm)).round(1)
    score = 120 + 10 * own - 3 * spend + random.normal(0, 2, len(firm))
    return pd.DataFrame(
        {"Who": [f"Q{k}" for k in firm], "Age": (45 + 10 * age).round()}
        | {"Staff": (170 + 12 * staff).round(), "Spend": spend, "Score": score.round(1)}
    )


def specimens(seed, count, copies=1):
    """Each specimen is measured several times, with slightly different readings."""
    random = rng(seed)
    x = random.normal(size=(count, 4))
    strength = 2 * x[:, 0] + np.sin(2 * x[:, 1]) + random.normal(0, 1.5, count)
    which = random.permutation(np.arange(count).repeat(copies))
    readings = pd.DataFrame(x[which] + random.normal(0, 0.04, (len(which), 4))).add_prefix("M")
    return readings.assign(Strength=strength[which] + random.normal(0, 0.2, len(which))).round(3)


def houses(seed, count):
    """Independent rows. The best possible typical miss on Price is 12,000."""
    random = rng(seed)
    area, rooms = random.uniform(40, 200, count).round(), random.integers(1, 6, count)
    town = random.integers(0, 15, count)
    price = 50_000 + 2_000 * area + 8_000 * rooms + 30_000 * rng(7).normal(size=15)[town]
    price = (price + random.normal(0, 15_000, count)).round(-2)
    return pd.DataFrame(
        {"Area": area, "Rooms": rooms, "Town": [f"T{k}" for k in town], "Price": price}
    )


def random_walk(seed, days):
    random = rng(seed)
    promo = random.uniform(0, 10, days).round(1)
    sales = 200 + random.normal(0, 2, days).cumsum() + 2 * promo + random.normal(0, 1, days)
    dates = pd.date_range("2022-01-01", periods=days)
    return pd.DataFrame({"When": dates, "Promo": promo, "Sales": sales.round(1)})


def accounts(months=26):
    """Each customer has a level of their own, and all grow."""
    random, dates = rng(0), pd.date_range("2022-01-01", periods=months, freq="MS")
    level = random.uniform(100, 2500, 25)
    rows = [
        (f"C{customer:02}", date, round(level[customer] + 4 * month + random.uniform(0, 20)))
        for month, date in enumerate(dates)
        for customer in range(25)
    ]
    return pd.DataFrame(rows, columns=["Customer", "Month", "Sales"])


def with_blank_answers(known, fresh):
    return pd.concat([known, fresh.iloc[:, :-1]], ignore_index=True)


@dataclass
class FreshTrial:
    result: object
    miss: float  # the mean, on the fresh rows
    covered: float

    @property
    def ratio(self):
        return self.miss / self.result.metrics["mae"]

    def assert_honest(self):
        assert 0.6 < self.ratio < 1.5, (self.miss, self.result.verdict)
        assert self.covered > 0.78, self.covered


def tried(result, fresh):
    """Predict the last column of fresh rows with the model of a fit."""
    predicted, truth = xlnn.load(result).predict(fresh.iloc[:, :-1]), fresh.iloc[:, -1]
    miss = (predicted[f"Predicted {truth.name}"] - truth).abs().mean()
    return FreshTrial(result, miss, truth.between(predicted.Low, predicted.High).mean())


def trial(known, fresh, on_sheet=True, **options):
    sheet = with_blank_answers(known, fresh) if on_sheet else known
    return tried(xlnn.fit(sheet, **options), fresh.reset_index(drop=True))
