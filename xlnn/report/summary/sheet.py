"""The summary sheet: a verdict, the evidence for it, and how to repeat the run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xlnn.common.wording import counted, first_few
from xlnn.evaluation.evidence import Evidence
from xlnn.learning import Learnt
from xlnn.model.model import label_text
from xlnn.report.page import CELL, Page
from xlnn.report.predictions import prediction_format
from xlnn.report.summary import charts, classes
from xlnn.report.summary.equation import equation
from xlnn.report.units import PERCENT, plain_format
from xlnn.report.verdict import cautions, verdict
from xlnn.sheet import ASIDE, HEADER, TITLE, Chart, Sheet, Style, Value

_MEASURES = {
    "mae": ("Typical miss (MAE)", "The average size of a miss. Lower is better."),
    "rmse": ("Large misses (RMSE)", "Counts big misses more. Lower is better."),
    "r2": ("Variation explained (R²)", "1 is perfect; 0 is no better than the average."),
    "accuracy": ("Right answers (accuracy)", "The share of rows given their true class."),
    "log_loss": ("Surprise (log loss)", "Judges the probabilities. Lower is better."),
    "auc": ("Ranking (AUC)", "1 is perfect; 0.5 is a coin toss."),
}
_CAUTION = Style(colour="#9C2A00", fill="#FDF0E6")
_SUSPECTS = 10
_RESPONSES = 4


@dataclass(frozen=True)
class Origin:
    """Where a model's rows came from and what it was asked to do."""

    sheet: str
    extent: str
    rows: NDArray[np.int64]  # the sheet's number for each labelled row
    notices: Sequence[str]  # what was left out or assumed
    settings: Sequence[tuple[str, str]]
    command: str


def summary_sheet(
    name: str,
    learnt: Learnt,
    evidence: Evidence,
    origin: Origin,
    ranges: classes.PredictionRanges | None,
) -> Sheet:
    model, page = learnt.model, Page()
    page.paragraph(f"Predicting {model.target}", TITLE)
    page.paragraph(
        f"From {first_few(model.features, 8)}, in {counted(len(origin.rows), 'row')} of sheet "
        f"'{origin.sheet}' ({origin.extent}).",
        ASIDE,
    )
    page.heading("Verdict")
    headline, *details = verdict(model, evidence)
    page.paragraph(headline, Style(bold=True, size=12))
    page.paragraph(" ".join(details))
    for caution in cautions(model, evidence):
        page.paragraph(caution, _CAUTION)
    _measures(page, learnt, evidence)
    overview = _overview(page, learnt, evidence)
    importance: list[Chart] = []
    if any(model.importance) and len(model.inputs) > 1:
        # It fills the last row of charts here, or else opens those of the columns.
        (overview if len(overview) % 2 else importance).append(charts.importance(page, model))
    page.charts(overview)
    if len(evidence.rows) and ranges:
        classes.cutoff(page, model, evidence, ranges)
    elif len(evidence.rows) and model.classes:
        classes.confusion(page, model, evidence)
    _responses(page, learnt, evidence, importance)
    equation(page, learnt)
    _suspects(page, learnt, evidence, origin)
    _method(page, learnt, origin)
    return page.sheet(name)


def _measures(page: Page, learnt: Learnt, evidence: Evidence) -> None:
    guess = "Commonest class" if learnt.model.classes else "The average"
    columns = {"This model": evidence.metrics, "Straight line": evidence.linear}
    columns[guess] = evidence.naive
    if evidence.on_training_rows is not None:
        columns = {"Training rows": evidence.on_training_rows}
    misses = "0.0" if learnt.model.target_is_date else prediction_format(learnt.model)
    sizes = [metrics.get("mae") or 0 for metrics in columns.values()]
    if min(sizes) < 10 and "%" not in misses:  # whole units would hide the differences
        misses = plain_format(max(min(sizes), max(sizes) / 1000, 1e-9))
    formats = {"mae": misses, "rmse": misses, "accuracy": PERCENT}
    page.skip()
    page.line(["Measure", *columns], HEADER)
    for key, (label, meaning) in _MEASURES.items():
        if key in evidence.metrics:
            figures = [metrics[key] for metrics in columns.values()]
            row = page.line([label, *figures], CELL, [formats.get(key, "0.000")])
            page.remark(row, len(columns) + 2, meaning)


def _overview(page: Page, learnt: Learnt, evidence: Evidence) -> list[Chart]:
    model, found = learnt.model, []
    complete = ~np.isnan(learnt.data.x).any(1)
    drawable = complete.any() and all(item.kind != "category" for item in model.inputs)
    if drawable and len(model.inputs) == 1 and not model.classes:
        found.append(charts.fitted_line(page, learnt))
    if drawable and len(model.inputs) == 2 and model.classes:
        found.append(charts.class_map(page, learnt))
    if len(evidence.rows) and model.classes:
        found += [charts.roc(page, model, evidence), charts.calibration(page, model, evidence)]
    elif len(evidence.rows):
        found.append(charts.predicted_against_actual(page, model, evidence))
    return found


def _responses(page: Page, learnt: Learnt, evidence: Evidence, first: list[Chart]) -> None:
    model, top = learnt.model, []
    has_fitted_line = not model.classes and learnt.data.kinds in (("number",), ("date",))
    if evidence.beats_naive and not has_fitted_line:
        top = [j for j in model.ranked()[: _RESPONSES - len(first)] if model.importance[j] > 0.005]
    if top:
        page.heading("How the main columns move the prediction", keep=20)
        page.paragraph(
            "An effect is that of changing one column alone. It is what the model has learnt, "
            "and need not be a cause.",
            ASIDE,
        )
    page.charts([*first, *(charts.response(page, learnt, j) for j in top)])


def _suspects(page: Page, learnt: Learnt, evidence: Evidence, origin: Origin) -> None:
    """The labelled rows that disagree most with a model that did not train on them."""
    model, y, outputs = learnt.model, evidence.y, evidence.outputs
    ranges = learnt.trained.ranges
    if not evidence.beats_naive:
        return
    shown: dict[str, NDArray[np.generic]]
    if ranges is None:
        given = outputs[np.arange(len(y)), y.astype(int)]
        chosen, names = model.chosen(outputs), np.array([*map(label_text, model.classes)], object)
        surprise = np.where((chosen != y) & (given < 0.5), 1 - given, 0)
        shown = {
            "Actual": names[y.astype(int)],
            "Predicted": names[chosen],
            "Chance of actual": given,
        }
        formats = [None, None, PERCENT]
    else:
        low, high = ranges[evidence.rows].T
        beyond = np.maximum(low - y, y - high)
        surprise = np.where(beyond > 1e-6 * y.std(), beyond / (high - low).clip(1e-300), 0)
        shown = {"Actual": y, "Predicted": outputs[:, 0], "Low": low, "High": high}
        formats = [prediction_format(model)]
    worst = np.argsort(-surprise, kind="stable")[:_SUSPECTS]
    worst = worst[surprise[worst] > 0]
    if len(worst):
        page.heading("Rows that look most wrong", keep=len(worst) + 2)
        page.paragraph(
            f"Check these on sheet '{origin.sheet}': some may be typing mistakes.", ASIDE
        )
        columns = [origin.rows[evidence.rows], *shown.values()]
        rows: list[Sequence[Value]] = [*zip(*(c[worst].tolist() for c in columns), strict=True)]
        page.table(["Row", *shown], rows, formats)


def _method(page: Page, learnt: Learnt, origin: Origin) -> None:
    page.heading("How this was made", keep=len(origin.notices) + 9)
    for text in (learnt.trained.description, learnt.trained.validation, *origin.notices):
        page.paragraph(text)
    settings = "; ".join(f"{name} {value}" for name, value in origin.settings)
    page.paragraph(f"Settings used: {settings}.")
    page.paragraph("To repeat this run:", ASIDE)
    page.paragraph(origin.command, Style(fill="#F2F2F2"))
