"""Compare the default model with CatBoost, LightGBM and a linear model on real tables.

A task's error is its mean RMSE or log loss over its test folds, and its time is that of fit and
predict. Models take turns on each fold, so the time ratios of one run are comparable. Overall
figures are geometric means of ratios to CatBoost; lower is better.
"""

import argparse
import subprocess
import sys
import time
import warnings

import accuracy_models
import numpy as np
import pandas as pd
from accuracy_models import LARGE, PEERS, fit_predict
from tables import ACCURACY_SETS, DATA, Task, error, tasks
from threadpoolctl import threadpool_limits

SAVED = DATA / "results.csv"
KEY = ["set", "task", "model"]
MEASURES = ["error", "wall", "cpu"]
MODELS = ("xlnn", *PEERS)


def measure(task: Task, models: list[str], threads: int) -> pd.DataFrame:
    """Return each model's mean error and seconds per fold."""
    rows = []
    for split in task.splits():
        for name in models:
            cpu, wall = time.process_time(), time.perf_counter()
            predicted = fit_predict(name, split.x, split.y, split.test, task.classify, threads)
            cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
            rows.append((task.set, task.name, name, error(split.truth, predicted), wall, cpu))
    means = pd.DataFrame(rows, columns=KEY + MEASURES).groupby(KEY, as_index=False).mean()
    return means.assign(threads=threads)


def saved() -> pd.DataFrame:
    return pd.read_csv(SAVED) if SAVED.exists() else pd.DataFrame(columns=KEY)


def save(results: pd.DataFrame) -> None:
    DATA.mkdir(exist_ok=True)
    merged = pd.concat([saved(), results]).drop_duplicates(KEY, keep="last")
    merged.to_csv(SAVED, index=False, float_format="%.6g")


def run(task: Task, options: argparse.Namespace) -> pd.DataFrame:
    """Measure the models on one task, but for those whose saved results may stand."""
    old = saved()
    reusable = {"none": (), "peers": PEERS, "all": MODELS}[options.reuse]
    old = old[(old["task"] == task.name) & old["model"].isin(set(options.models) & set(reusable))]
    if not (missing := [name for name in options.models if name not in set(old["model"])]):
        return old
    print(f"{task.set} {task.name}", file=sys.stderr, flush=True)
    new = measure(task, missing, options.threads)
    save(new)
    return pd.concat([old, new]) if len(old) else new


def peak_memory(model: str, threads: int) -> float:
    command = [sys.executable, accuracy_models.__file__, model, str(threads)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)


def show(results: pd.DataFrame, chosen: list[Task]) -> None:
    models = [name for name in MODELS if name in set(results["model"])]
    wide = results.set_index(KEY)[MEASURES].astype(float).unstack("model")
    wide = wide.loc[[(task.set, task.name) for task in chosen]]
    if "catboost" not in models or len(models) == 1:
        print(wide.to_string(float_format="{:.4g}".format))
        return
    others = [name for name in models if name != "catboost"]
    ratios = pd.concat(
        {m: wide[m][others].div(wide[m]["catboost"], axis=0) for m in MEASURES}, axis=1
    )
    own = pd.concat({"catboost": wide.xs("catboost", axis=1, level="model")}, axis=1)
    print("CatBoost's error and seconds per fold, then each model's ratio to them\n")
    per_task = pd.concat([own.map("{:.5g}".format), ratios], axis=1)
    print(per_task.to_string(float_format="{:.3f}".format))

    errors = ratios["error"].groupby("set", sort=False)
    overall = np.exp(np.log(ratios).groupby("set", sort=False).mean()).stack("model")
    overall["worst error"] = errors.max().stack()
    overall["worst wall"] = ratios["wall"].groupby("set", sort=False).max().stack()
    overall["wins"] = errors.agg(lambda ratio: f"{(ratio < 1).sum()} of {len(ratio)}").stack()
    print("\nOverall, against CatBoost\n")
    print(overall.to_string(float_format="{:.3f}".format))
    if results["threads"].nunique() > 1:
        print("\nSaved results used another number of threads: compare cpu, not wall.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=ACCURACY_SETS, default=["tune", "report"])
    parser.add_argument("--tasks", nargs="+", metavar="NAME", help="default: all in the sets")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--reuse",
        nargs="?",
        choices=("none", "peers", "all"),
        const="peers",
        default="none",
        help="take the peers' results, or all, from earlier runs where there are any",
    )
    parser.add_argument(
        "--memory",
        nargs="*",
        choices=MODELS,
        help="whose peak memory to measure; default: xlnn's, unless tasks are chosen or reused",
    )
    options = parser.parse_args()
    chosen = tasks(*options.sets, names=options.tasks)
    if options.memory is None:
        whole = "xlnn" in options.models and options.reuse == "none" and not options.tasks
        options.memory = ["xlnn"] if whole else []

    # First, while this process is small: a child's peak starts from its parent's.
    peaks = {model: peak_memory(model, options.threads) for model in options.memory}
    warnings.simplefilter("ignore")
    warm = pd.DataFrame({"a": np.arange(40.0) % 7})
    for name in options.models:  # keeps imports and first calls out of the timings
        fit_predict(name, warm, np.arange(40) % 2, warm, True, options.threads)
    with threadpool_limits(options.threads):
        show(pd.concat([run(task, options) for task in chosen]), chosen)
    for model, peak in peaks.items():
        print(f"\nPeak memory of {model} at {LARGE[0]:,} x {LARGE[1]}: {peak:.2f} GB")


if __name__ == "__main__":
    main()
