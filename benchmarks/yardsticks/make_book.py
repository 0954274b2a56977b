"""Write a made-up sales workbook for timing: make_book.py OUT.xlsx ROWS [--columns N] [--seed S].

Sheet V2 holds numbers, three text columns and then the target `Sales`, blank on the last 5%.
"""

import argparse

import numpy as np
import pandas as pd


def make_table(rows: int, columns: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns - 4))
    table = pd.DataFrame((50 + 10 * x).round(2)).add_prefix("x")
    sales = (
        30 * x[:, 0] + 20 * np.sin(2 * x[:, 1]) + 15 * x[:, 2] * x[:, 3] + rng.normal(0, 5, rows)
    )
    for name, levels in {"Region": 4, "Channel": 7, "Product": 25}.items():
        codes = rng.integers(levels, size=rows)
        table[name] = [f"{name} {chr(65 + code)}" for code in codes]
        sales += rng.normal(0, 10, levels)[codes]
    table["Sales"] = np.where(np.arange(rows) < 0.95 * rows, (500 + sales).round(2), np.nan)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("rows", type=int)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    table = make_table(args.rows, args.columns, args.seed)
    table.to_excel(args.out, sheet_name="V2", index=False, engine="xlsxwriter")
