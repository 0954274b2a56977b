"""Measure the Excel side, through xlwings' Windows engine over the tests' in-memory Excel.

    python benchmarks/excel.py [--rows 1000 10000 30000]

Times are for Python alone. What Excel and COM add can be measured only in Excel.
"""

import argparse
import datetime as dt
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import xlnn
from tests.excel import stand_in
from xlnn.books import new_workbook, open_book
from xlnn.sheet import Field, Sheet

BLOCK = 10_000
seconds_in_excel = [0.0]


def table(rows):
    """Made-up data: seven numbers, two categories, a date and the target."""
    random = np.random.default_rng(0)
    x = random.normal(size=(7, rows)).round(4)
    kinds = random.integers(0, 6, (2, rows))
    days = random.integers(0, 900, rows)
    y = 3 * x[0] + x[1] * x[2] + np.sin(2 * x[3]) + kinds[0] + days / 300 + random.normal(size=rows)
    names = np.array(["North", "South", "East", "West", "Centre", "Abroad"], object)
    fields = (
        *(Field(f"Size {n}", column) for n, column in enumerate(x, 1)),
        *(Field(f"Kind {n}", names[column]) for n, column in enumerate(kinds, 1)),
        Field("Day", np.datetime64("2022-01-01", "us") + days * np.timedelta64(1, "D")),
        Field("Sales", y.round(2)),
    )
    return Sheet("V2", fields, mark=None)


def leave_out_the_stand_in():
    def timed(method):
        def call(*arguments, **named):
            start = time.perf_counter()
            try:
                return method(*arguments, **named)
            finally:
                seconds_in_excel[0] += time.perf_counter() - start

        return call

    for name in ("GetIDsOfNames", "Invoke"):
        setattr(stand_in.RawDispatch, name, timed(getattr(stand_in.RawDispatch, name)))


def seconds(job, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter() - seconds_in_excel[0]
        job()
        times.append(time.perf_counter() - seconds_in_excel[0] - start)
    return statistics.median(times)


def fits(folder, sizes):
    print(" Rows x 11  Calls to Excel  of them look-ups  On a rerun  Live fit    File")
    for rows in sizes:
        path = folder / f"{rows}.xlsx"
        new_workbook(path, [table(rows)])
        _, workbook = stand_in.start(path)
        stand_in.calls.clear()
        live = seconds(lambda workbook=workbook: xlnn.fit(workbook))
        first = stand_in.calls.copy()
        xlnn.fit(workbook)
        rerun = stand_in.calls.total() - first.total()
        on_file = seconds(lambda path=path: xlnn.fit(path))
        counts = f"{first.total():15,} {first['GetIDsOfNames']:17} {rerun:11,}"
        print(f"{rows:10,} {counts} {live:7.1f} s {on_file:5.1f} s")


def functions(path, folder):
    stored = tuple(map(tuple, open_book(path).read("V2 model").cells.tolist()))
    new_workbook(folder / "block.xlsx", [table(BLOCK)])
    frame = xlnn.read(folder / "block.xlsx")
    headers, *rows = (
        tuple(as_com(cell) for cell in row)
        for row in open_book(folder / "block.xlsx").read("V2").cells.tolist()
    )

    def predict(block, model=stored[1][0]):
        arguments = (model, False, tuple(block), (headers,), None)
        return stand_in.server.CallUDF("xlnn.excel.udfs", "XLNN_PREDICT", arguments)

    first = seconds(lambda: predict(rows[:1], stored))
    model = xlnn.load(path)
    assert np.allclose(np.ravel(predict(rows)), model.predict(frame)["Predicted Sales"])
    print(f"XLNN_PREDICT, first call, which decodes the model: {first * 1e3:.0f} ms")
    print(f"XLNN_PREDICT, one row, warm: {seconds(lambda: predict(rows[:1]), 301) * 1e3:.2f} ms")
    print(f"XLNN_PREDICT, {BLOCK:,} rows: {seconds(lambda: predict(rows), 7) * 1e3:.0f} ms")
    print(
        f"load(...).predict, the same rows: {seconds(lambda: model.predict(frame), 7) * 1e3:.0f} ms"
    )


def as_com(cell):
    is_date = isinstance(cell, dt.date)
    return dt.datetime(cell.year, cell.month, cell.day, tzinfo=dt.UTC) if is_date else cell


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 10_000, 30_000])
    sizes = parser.parse_args().rows
    leave_out_the_stand_in()
    with stand_in.connected(), tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        new_workbook(folder / "warm.xlsx", [table(100)])
        xlnn.fit(folder / "warm.xlsx")  # so that no timing includes the imports
        fits(folder, sizes)
        functions(folder / f"{sizes[0]}.xlsx", folder)


if __name__ == "__main__":
    main()
