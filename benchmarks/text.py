"""Measure learning from text against TF-IDF with a cross-validated linear model.

    python benchmarks/text.py accuracy   error, accuracy and seconds on the text suite
    python benchmarks/text.py speed      the same on one fold of four tasks, in under a minute
    python benchmarks/text.py scale      seconds, memory and stored size for made-up short texts
    python benchmarks/text.py plain      what looking for text costs a table that has none

Seconds are CPU time of fit and predict on one thread, without imports. A task's error is its mean
RMSE or log loss over the folds, and overall errors are geometric means of ratios to TF-IDF's.
"""

import argparse
import json
import resource
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer
from tables import FOLDERS, Split, Task, error, tasks
from threadpoolctl import threadpool_limits

import xlnn
from xlnn.table import from_frame
from xlnn.table.roles.text_inputs import choose_texts

SUITE = FOLDERS["text"]
QUICK = ["product_category", "app_reviews", "bank_queries", "furniture_prices"]
MEASURES = ["error", "accuracy", "cpu_seconds"]


def tfidf(x: pd.DataFrame, texts: list[str], classify: bool) -> Any:
    """Words and characters of each text, beside the ranks and flags of the other columns."""
    shared = {"min_df": 2, "sublinear_tf": True, "dtype": np.float32}
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", **shared)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), **shared)
    ranks = make_pipeline(SimpleImputer(add_indicator=True), QuantileTransformer(n_quantiles=100))
    parts = [
        ("numbers", ranks, list(x.select_dtypes("number"))),
        ("flags", OneHotEncoder(handle_unknown="ignore"), list(x.select_dtypes("category"))),
        *((f"text {n}", make_union(words, letters), name) for n, name in enumerate(texts)),
    ]
    logistic = LogisticRegressionCV(Cs=[1, 5, 25, 125], cv=3, scoring="neg_log_loss")
    model = logistic if classify else RidgeCV(alphas=np.logspace(-2, 2, 9))
    return make_pipeline(ColumnTransformer(parts), model)


def ours(x: pd.DataFrame, texts: list[str], classify: bool) -> Any:
    """xlnn is not told which columns are text."""
    return xlnn.Classifier() if classify else xlnn.Regressor()


def measure(make: Callable[..., Any], task: Task, split: Split, texts: list[str]) -> list[float]:
    x, test = (
        part.assign(**{name: part[name].astype(object).fillna("").astype(str) for name in texts})
        for part in (split.x, split.test)
    )
    start = time.process_time()
    model = make(x, texts, task.classify).fit(x, split.y)
    predicted = model.predict_proba(test) if task.classify else model.predict(test)
    seconds = time.process_time() - start
    accuracy = np.mean(predicted.argmax(1) == split.truth) if task.classify else np.nan
    return [error(split.truth, predicted), accuracy, seconds]


def compare(names: list[str] | None, folds: int, recorded: bool) -> None:
    listed = json.loads((SUITE / "tasks.json").read_text(encoding="utf-8"))
    texts = {entry["name"]: entry["text"] for entry in listed}
    saved = pd.read_csv(SUITE / "folds.csv").set_index(["task", "model", "fold"])[MEASURES]
    rows = []
    for task in tasks("text", names=names):
        for fold, split in zip(range(folds), task.splits(), strict=False):
            rows.append((task.name, "xlnn", *measure(ours, task, split, texts[task.name])))
            if recorded:
                rows.append((task.name, "tfidf", *saved.loc[task.name, "tfidf", fold]))
            else:
                rows.append((task.name, "tfidf", *measure(tfidf, task, split, texts[task.name])))
    means = pd.DataFrame(rows, columns=["task", "model", *MEASURES]).groupby(["task", "model"])
    table = means.mean().unstack()
    ratios = table.xs("xlnn", axis=1, level=1) / table.xs("tfidf", axis=1, level=1)
    print(table.assign(ratio=ratios.error).round(3).to_string())
    errors, times = np.exp(np.log(ratios[["error", "cpu_seconds"]]).mean())
    print(f"Error {errors:.3f} of TF-IDF's (worst {ratios.error.max():.3f}); time {times:.2f}.")
    print(table[["accuracy", "cpu_seconds"]].mean().round(3).to_string())


def short_texts(rows: int, classes: int) -> pd.DataFrame:
    """Eight made-up words a row, of which about two belong to its class."""
    random = np.random.default_rng(0)
    letters = np.array([*"abcdefghijklmnopqrstuvwxyz"])
    words = np.array(["".join(random.choice(letters, n)) for n in random.integers(3, 9, 20_000)])
    label = random.integers(classes, size=rows)
    common = (len(words) ** random.random((rows, 8))).astype(int) - 1  # Zipf's law
    own = 1_000 + label[:, None] * 40 + random.integers(40, size=(rows, 8))
    chosen = words[np.where(random.random((rows, 8)) < 0.25, own, common)]
    return pd.DataFrame({"Text": map(" ".join, chosen), "Class": [f"c{k}" for k in label]})


def scale(sizes: list[int]) -> None:
    """The whole job, with its evidence and reasons, short of writing a workbook."""
    for rows in sorted(sizes):
        frame, start = short_texts(rows, 50), time.process_time()
        result = xlnn.fit(frame, target="Class")
        seconds = time.process_time() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in kB
        print(
            f"{rows:,} texts in 50 classes: {seconds:.1f} s, peak {peak:,.0f} MB, "
            f"{sum(map(len, result.stored)) / 1e6:.2f} MB stored, "
            f"{result.metrics['accuracy']:.1%} right"
        )


def plain() -> None:
    for task in tasks("suite"):
        table = from_frame(next(task.splits()).x)
        names, start = [column.name for column in table.columns], time.process_time()
        found = choose_texts(table, names, np.ones(len(table.rows), bool), formulas=False)
        milliseconds = 1000 * (time.process_time() - start)
        print(f"{task.name:24} {milliseconds:5.1f} ms", *found.by_words)


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("what", choices=["accuracy", "speed", "scale", "plain"])
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--rows", nargs="+", type=int, default=[25_000, 100_000])
    parser.add_argument("--recorded", action="store_true", help="take the suite's TF-IDF figures")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    warm = short_texts(200, 2).assign(Number=np.arange(200) % 7 / 3)
    xlnn.Classifier().fit(warm.drop(columns="Class"), warm.Class)
    with threadpool_limits(1):
        if options.what == "accuracy":
            compare(options.tasks, 3, options.recorded)
        elif options.what == "speed":
            compare(options.tasks or QUICK, 1, options.recorded)
        elif options.what == "scale":
            scale(options.rows)
        else:
            plain()


if __name__ == "__main__":
    main()
