"""Write a made-up workbook to forecast: forecast_books.py series|orders SIZE BOOK"""

import sys
from pathlib import Path

import numpy as np

from xlnn.books import new_workbook
from xlnn.sheet import Field, Sheet

MONTHS = 48
random = np.random.default_rng(0)


def labels(prefix, numbers):
    return np.array([f"{prefix} {number}" for number in range(numbers.max() + 1)], object)[numbers]


def series(count):
    time = np.arange(MONTHS)
    shapes = random.uniform([50, -0.004, 0], [5000, 0.01, 0.4], (count, 3))
    level, growth, swing = shapes.T[..., None]
    sales = level * (1 + growth * time) * (1 + swing * np.sin(time * np.pi / 6))
    return {
        "Month": np.tile((np.datetime64("2021-01") + time).astype("M8[us]"), count),
        "Product": labels("Product", np.repeat(np.arange(count), MONTHS)),
        "Sales": (sales * random.lognormal(0, 0.08, sales.shape)).round().ravel(),
    }


def orders(count):
    days = np.datetime64("2021-01-01") + np.sort(random.integers(0, 1400, count))
    return {
        "Order ID": np.arange(count) + 100_000,
        "Order Date": days.astype("M8[us]"),
        "Region": labels("Region", random.integers(0, 8, count)),
        "Product": labels("Product", random.integers(0, 50, count)),
        "Sales": random.gamma(2, 50, count).round(2),
    }


if __name__ == "__main__":
    kind, size, path = sys.argv[1:]
    columns = {"series": series, "orders": orders}[kind](int(size))
    fields = tuple(Field(header, values) for header, values in columns.items())
    new_workbook(Path(path), [Sheet("Data", fields, mark=None)])
