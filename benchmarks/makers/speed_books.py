"""Made-up workbooks for timing: speed_books.py SHAPE OUT

Sheet V2 holds the table, with the target `Sales` last and blank in the last 5% of rows.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from xlnn.books import new_workbook
from xlnn.sheet import Field, Sheet

SHAPES = {
    "small": {"rows": 1_000},
    "large": {"rows": 100_000},
    "full": {"rows": 1_048_575},
    "wide": {"rows": 2_000, "numbers": 496},
    "broad": {"rows": 300, "numbers": 3_996},
    "text": {"rows": 20_000, "numbers": 4, "levels": (3, 8, 20, 50, 200, 1_000, 5_000) * 2},
    "classes": {"rows": 5_000, "classes": 50},
    "heavy": {"rows": 1_000},  # beside 50 MB of other sheets
}


def table(rows, numbers=16, levels=(5, 12, 40), classes=0, seed=7):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, numbers))
    frame = pd.DataFrame(np.exp(0.3 * x + 4).round(2)).add_prefix("x")
    signal = 3 * np.tanh(x[:, 0]) + np.abs(x[:, 1]) * x[:, 2] + (x[:, 3] > 0.5)
    for number, count in enumerate(levels):
        codes = rng.integers(count, size=rows)
        names = [f"Kind {''.join(chr(97 + int(d)) for d in str(k))}" for k in range(count)]
        frame[f"Group {number}"] = np.array(names, object)[codes]
        signal += rng.normal(0, 0.6, count)[codes]
    signal += rng.normal(0, 0.4, rows)
    if classes:
        sales = pd.Series(pd.qcut(signal, classes, labels=False)).map("Band {}".format)
    else:
        sales = pd.Series((200 + 15 * signal).round(2))
    return frame.assign(Sales=sales.where(np.arange(rows) < 0.95 * rows))


def sheet(name, frame):
    def values(column):
        is_number = pd.api.types.is_numeric_dtype(column)
        return column.to_numpy() if is_number else column.to_numpy(object, na_value=None)

    return Sheet(name, tuple(Field(h, values(column)) for h, column in frame.items()), mark=None)


def main(shape, out):
    frame = table(**SHAPES[shape])
    if out.suffix == ".csv":
        frame.to_csv(out, index=False)
    else:
        others = [sheet("Archive", table(410_000, seed=8))] if shape == "heavy" else []
        new_workbook(out, [sheet("V2", frame), *others])


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
