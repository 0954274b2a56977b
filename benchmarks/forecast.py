"""Measure `xlnn forecast`. Set OMP_NUM_THREADS=1 for fair times.

    forecast.py suite            errors on the 17 tasks in ../shared/forecast, beside the peers'
    forecast.py unseen PYTHON    the same on 16 tasks that it was never tuned on
    forecast.py speed PYTHON     the whole command beside a pandas and statsforecast script
    forecast.py scale            time and memory on a million orders, and on 20,000 series

PYTHON is an interpreter with statsforecast, python-calamine and openpyxl. It needs an environment
of its own, since statsforecast holds pandas below 3.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from speed import HERE, MAKERS, PYTHON, SCRIPTS, XLNN, built, middle, on_copy

SHARED = HERE.parent.parent / "shared" / "forecast"
UNSEEN = HERE / "data" / "forecast"
FORECAST = [*XLNN, "forecast", "BOOK"]


def score(folder):
    """Give each task to `xlnn.forecast` as a user would: one table, with blank future rows."""
    sys.path.insert(0, str(SHARED))
    import pandas as pd
    import peers

    import xlnn

    def forecaster(task):
        table = pd.concat([task.past, task.future], ignore_index=True)
        result = xlnn.forecast(table, target="value", time="date", by="series")
        rows = result.forecast.assign(series=result.forecast.series.astype(str))
        # A series that totals the others is left out of the rows, and given as their total.
        totals = [result.total.assign(series=name) for name in {*table.series} - {*rows.series}]
        rows = pd.concat([rows, *totals]).sort_values(["series", "date"])
        return rows[["Low", "Forecast value", "High"]].to_numpy().reshape(-1, task.horizon, 3)

    scores = pd.concat([pd.read_csv(folder / "peers.csv"), peers.run(folder, "xlnn", forecaster)])
    ours, base = (scores[scores.peer == peer].set_index("task") for peer in ("xlnn", "auto-ets"))
    for column in ("mase", "pinball"):
        ours[column] /= base[column]
    print(ours[["mase", "pinball", "coverage", "total", "cpu_seconds"]].round(2).to_string())
    print(peers.summary(scores).round(3).to_string())


def suite():
    score(SHARED / "suite")


def unseen(python):
    if not (UNSEEN / "peers.csv").exists():
        subprocess.run([*PYTHON, MAKERS / "forecast_tasks.py", UNSEEN], check=True)
        peers = ["seasonal-naive", "auto-ets", "auto-theta"]
        subprocess.run([python, "-B", SHARED / "peers.py", UNSEEN, *peers], check=True)
    score(UNSEEN)


def book(kind, size):
    return built(f"{kind}-{size}.xlsx", *PYTHON, MAKERS / "forecast_books.py", kind, size, "OUT")


def speed(python):
    script = [python, SCRIPTS / "forecast_peer.py", "BOOK"]
    print("| Series | Script | xlnn | Times faster | Script memory | xlnn memory |")
    with tempfile.TemporaryDirectory() as folder:
        for size, repeats in ((24, 3), (1_000, 1)):
            source = book("series", size)
            turns = [
                [on_copy(source, folder, c)[0] for c in (script, FORECAST)] for _ in range(repeats)
            ]
            (slow, heavy), (fast, light) = map(middle, zip(*turns, strict=True))
            times = f"{slow:.2f} s | {fast:.2f} s | {slow / fast:.1f}"
            print(f"| {size:,} | {times} | {heavy:.0f} MB | {light:.0f} MB |")


def scale():
    print("| Sheet | Time | Memory |")
    with tempfile.TemporaryDirectory() as folder:
        for kind, sizes in (("orders", (100_000, 1_000_000)), ("series", (2_000, 20_000))):
            command = FORECAST + (["--by", "Region,Product"] if kind == "orders" else [])
            for size in sizes:
                (seconds, memory), _ = on_copy(book(kind, size), Path(folder), command)
                print(f"| {size:,} {kind} | {seconds:.1f} s | {memory:,.0f} MB |")


if __name__ == "__main__":
    commands = {command.__name__: command for command in (suite, unseen, speed, scale)}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        raise SystemExit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
