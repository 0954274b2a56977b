"""Measure whether what `xlnn fit` says of its own errors holds on rows that it never saw.

Ordinary tables: each split's training rows go through `xlnn.fit` as a file, with the test rows
below them and their answers blank. The stored model then predicts the test rows.

  reported     the reported RMSE or log loss over the one on the test rows; 1 is honest
  covered      the share of test rows inside their 90% range
  covered top  the same, for the third of the rows with the highest predictions
  calibration  the mean gap between the likeliest class's probability and how often it is right,
               in ten bins of equal size
  by chance    the gap that true probabilities would show on so few rows
  formulas     the test error with `formulas` over the one without

With --dependent, panels, time-ordered tables and repeated measurements, whose fresh rows are of new
entities or at later times. Each is fitted with those rows on the sheet, and again without them.

  error        the typical miss on the fresh rows over the reported one; 0.6 to 1.5 is honest
  covered      the share of fresh rows inside their 90% range
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from dependent_tables import HALVES, DependentTable, dependent_tables
from tables import FOLDERS, Split, Task, error, tasks

import xlnn

RATIOS = ["reported", "formulas"]
HONEST = (0.6, 1.5)


def fit_and_predict(
    known: pd.DataFrame, fresh: pd.DataFrame, on_sheet: bool, **options: object
) -> tuple[dict[str, float], pd.DataFrame]:
    """Return the reported errors and the fresh rows' prediction columns."""
    with tempfile.TemporaryDirectory() as folder:
        source, book = Path(folder, "rows.csv"), Path(folder, "fitted.xlsx")
        (pd.concat([known, fresh]) if on_sheet else known).to_csv(source, index=False)
        result = xlnn.fit(source, output=book, **options)
        return result.metrics, xlnn.load(book).predict(fresh)


def fit_and_test(task: Task, split: Split, **options: object) -> tuple[float, pd.DataFrame]:
    """Return the reported error and the test rows' prediction columns."""
    kind = "classification" if task.classify else "regression"
    known = split.x.assign(answer=split.y)
    metrics, predicted = fit_and_predict(known, split.test, on_sheet=True, task=kind, **options)
    return metrics["log_loss" if task.classify else "rmse"], predicted


def outputs(task: Task, predicted: pd.DataFrame) -> np.ndarray:
    return predicted.filter(regex=r"^P\(" if task.classify else "^Predicted ").to_numpy(float)


def inside(truth: np.ndarray, predicted: pd.DataFrame) -> np.ndarray:
    return (predicted["Low"].to_numpy() <= truth) & (truth <= predicted["High"].to_numpy())


def calibration_gap(sureness: np.ndarray, right: np.ndarray) -> float:
    bins = np.array_split(np.argsort(sureness), 10)
    return float(np.mean([abs(sureness[rows].mean() - right[rows].mean()) for rows in bins]))


def measure(task: Task, formulas: bool, every_fold: bool) -> dict[str, float]:
    splits = list(task.splits(every_fold))
    reported, tested = zip(*(fit_and_test(task, split) for split in splits), strict=True)

    def mean_error(frames: list[pd.DataFrame]) -> float:
        pairs = zip(splits, frames, strict=True)
        return float(np.mean([error(split.truth, outputs(task, rows)) for split, rows in pairs]))

    found = {"reported": np.mean(reported) / mean_error(tested)}
    truth, pooled = np.concatenate([split.truth for split in splits]), pd.concat(tested)
    values = outputs(task, pooled)
    if task.classify:
        sureness = values.max(1)
        draws = np.random.default_rng(0).random((200, len(truth))) < sureness
        found["calibration"] = calibration_gap(sureness, values.argmax(1) == truth)
        found["by chance"] = np.mean([calibration_gap(sureness, right) for right in draws])
    else:
        covered = inside(truth, pooled)
        found["covered"] = covered.mean()
        found["covered top"] = covered[values[:, 0] >= np.quantile(values, 2 / 3)].mean()
    if formulas:
        small = [fit_and_test(task, split, formulas=True)[1] for split in splits]
        found["formulas"] = mean_error(small) / mean_error(tested)
    return found


def measure_dependent(table: DependentTable) -> dict[tuple[str, str], float]:
    truth, found = table.fresh[table.target].to_numpy(), {}
    for way, on_sheet in (("on the sheet", True), ("not on it", False)):
        fresh = table.fresh.drop(columns=table.target)
        metrics, predicted = fit_and_predict(table.known, fresh, on_sheet)
        miss = np.abs(predicted[f"Predicted {table.target}"].to_numpy() - truth).mean()
        found[way, "error"] = miss / metrics["mae"]
        found[way, "covered"] = inside(truth, predicted).mean()
    return found


def report_dependent(halves: list[str], names: list[str] | None) -> pd.DataFrame:
    rows = {}
    for table in (table for half in halves for table in dependent_tables(half, names)):
        print(table.name, file=sys.stderr, flush=True)
        rows[f"{table.name} ({table.kind})"] = measure_dependent(table)
    found = pd.DataFrame(rows).T
    errors, mean = found.loc[:, (slice(None), "error")], found.mean()
    mean[errors.columns] = np.exp(np.log(errors).mean())
    found.loc["mean"] = mean
    found.loc["share honest"] = errors.apply(lambda ratios: ratios.between(*HONEST)).mean()
    found.loc["share not too good"] = (errors <= HONEST[1]).mean()
    return found


def report_ordinary(options: argparse.Namespace) -> pd.DataFrame:
    rows = {}
    for task in tasks(*options.sets, names=options.tasks):
        print(task.name, file=sys.stderr, flush=True)
        rows[task.name] = measure(task, not options.no_formulas, options.all_folds)
    table = pd.DataFrame(rows).T
    ratios = table.columns.intersection(RATIOS)
    overall = table.mean()
    overall[ratios] = np.exp(np.log(table[ratios]).mean())
    table.loc["overall"] = overall
    return table


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sets", nargs="+", choices=FOLDERS, default=["suite"])
    parser.add_argument("--tasks", nargs="+", metavar="NAME", help="default: all in the sets")
    parser.add_argument("--no-formulas", action="store_true", help="skip the second, slower fit")
    parser.add_argument("--all-folds", action="store_true", help="test on all five, for less luck")
    parser.add_argument("--dependent", nargs="+", choices=HALVES, help="these halves instead")
    options = parser.parse_args()
    if options.dependent:
        table = report_dependent(options.dependent, options.tasks)
    else:
        table = report_ordinary(options)
    print(table.to_string(float_format="{:.3f}".format, na_rep=""))


if __name__ == "__main__":
    main()
