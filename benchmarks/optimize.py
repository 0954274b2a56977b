"""How near `xlnn optimize` comes to the model's own optimum, and how long it takes.

Each made-up surface has ten inputs: eight fractions, a whole number and a category. The yardstick
is SciPy's differential evolution on the stored model, which is what a user would write instead.
The gap is a share of the way from the median row's prediction up to the better of the two optima.

    python benchmarks/optimize.py [--seeds 1] [--folder KEEP_THE_WORKBOOKS_HERE]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution

import xlnn

ROWS, FRACTIONS, LINES = 400, 8, np.array(["A", "B", "C"])


def bowl(x, centre):
    return -((x - centre) ** 2).sum(1)


def ridge(x, centre):
    return -4 * (np.diff(x - centre, axis=1) ** 2).sum(1) - (x - centre).mean(1) ** 2


def two_hills(x, centre):
    near, far = (((x[:, :3] - c) ** 2).sum(1) for c in (centre[:3], 1.1 - centre[:3]))
    return np.exp(-12 * near) + 0.7 * np.exp(-4 * far) + 0.1 * x[:, 3:].sum(1)


def corner(x, centre):
    return x @ (centre - 0.5) + x[:, 0] * x[:, 1]


def steps(x, centre):
    return (x > centre).sum(1) - 2 * (x[:, 0] > 0.9) + np.sin(6 * x[:, 1])


def as_frame(x):
    """Points whose last two columns are the whole number and the category's number."""
    frame = pd.DataFrame(x[:, :FRACTIONS], columns=[f"x{j}" for j in range(FRACTIONS)])
    return frame.assign(Passes=x[:, -2].round(), Line=LINES[x[:, -1].round().astype(int)])


def made_up(surface, seed):
    rng = np.random.default_rng(seed)
    fractions = rng.random((ROWS, FRACTIONS)).round(3)
    x = np.c_[fractions, rng.integers(21, size=ROWS), rng.integers(3, size=ROWS)]
    y = surface(np.c_[fractions, x[:, -2] / 20], rng.uniform(0.15, 0.85, FRACTIONS + 1))
    y = (y - y.mean()) / y.std() + 0.3 * (x[:, -1] == 1) + rng.normal(0, 0.05, ROWS)
    return x, as_frame(x).assign(Yield=(50 + 10 * y).round(2))


def with_scipy(path, x):
    model = xlnn.load(path)
    found = differential_evolution(
        lambda points: -model.predict(as_frame(points.T))["Predicted Yield"].to_numpy(),
        list(zip(x.min(0), x.max(0), strict=True)),
        integrality=[False] * FRACTIONS + [True, True],
        vectorized=True,
        updating="deferred",
        tol=1e-4,
        polish=False,
        seed=0,
    )
    return -found.fun, model.predict(as_frame(x))["Predicted Yield"].median()


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print("surface    seed  gap    scipy's gap  Python s  command s  scipy s")
        for surface in (bowl, ridge, two_hills, corner, steps):
            for seed in range(arguments.seeds):
                x, frame = made_up(surface, seed)
                path = (arguments.folder or Path(scratch)) / f"{surface.__name__}-{seed}.xlsx"
                if not path.exists():
                    xlnn.fit(frame, output=path)
                result, in_python = timed(xlnn.optimize, path, goal="Yield max")
                command = [sys.executable, "-m", "xlnn", "optimize", path, "--goal", "Yield max"]
                _, as_command = timed(subprocess.run, command, check=True, capture_output=True)
                (theirs, median), in_scipy = timed(with_scipy, path, x)
                ours = result.best["Predicted Yield"][0]
                gaps = [
                    (max(ours, theirs) - v) / (max(ours, theirs) - median) for v in (ours, theirs)
                ]
                print(
                    f"{surface.__name__:<10} {seed:<5} {gaps[0]:<6.2%} {gaps[1]:<12.2%} "
                    f"{in_python:<9.2f} {as_command:<10.2f} {in_scipy:.2f}"
                )


if __name__ == "__main__":
    main()
