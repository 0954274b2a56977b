"""The summary sheet: a verdict, the evidence for it, and how to repeat the run."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.books.number_formats import PERCENT
from xlnn.common.wording import counted, first_few
from xlnn.evaluation.evaluate import Evaluation
from xlnn.evaluation.segments import by_segment, by_size
from xlnn.learning import TargetFit
from xlnn.model.ops import Floats
from xlnn.model.targets import ClassTarget, NumberTarget
from xlnn.report.breakdowns import breakdown_table, figure_lines
from xlnn.report.measures import measures_table
from xlnn.report.page import CAUTION, HEADLINE, Page
from xlnn.report.predictions import PredictionRanges, identifier_column
from xlnn.report.summary import charts, classes
from xlnn.report.summary.equation import equation
from xlnn.report.summary.gains import gains_chart, gains_section
from xlnn.report.summary.several import by_target, one_line
from xlnn.report.summary.verdict import cautions, figures
from xlnn.report.summary.words import word_lists
from xlnn.reruns.previous import Typed
from xlnn.sheet import ASIDE, TITLE, Chart, Sheet, Style, Value, address
from xlnn.table.base import Table

_Columns = Mapping[str, NDArray[Any]]
_SUSPECTS = 10
_FEWEST_FOR_SEGMENTS = 20
_RESPONSES = 4
_LEAST_CHARTED = 0.005  # of the importance


@dataclass(frozen=True)
class Origin:
    """Where a model's rows came from and what it was asked to do."""

    table: Table
    predictions: str  # the name of the predictions sheet
    doubts: Sequence[str]  # the warnings about the data that undo the headline
    notices: Sequence[str]  # what was left out or assumed
    settings: Sequence[tuple[str, str]]
    command: str


@dataclass(frozen=True)
class Section:
    """What the summary tells of one target."""

    fit: TargetFit
    evaluation: Evaluation
    ranges: PredictionRanges | None  # the cells that the cut-off of two classes is tried on
    new_outputs: Floats  # for the rows to predict


def summary_sheet(name: str, sections: Sequence[Section], origin: Origin, typed: Typed) -> Sheet:
    """Several targets get a line each at the top, and then a section each."""
    fits, page = [section.fit for section in sections], Page(typed)
    model = fits[0].model
    known = int(np.any([fit.labelled for fit in fits], axis=0).sum())
    page.paragraph(f"Predicting {first_few(model.targets)}", TITLE)
    page.paragraph(
        f"From {first_few(model.features, 8)}, in {counted(known, 'row')} of sheet "
        f"'{origin.table.sheet}' ({origin.table.extent}). Run on {dt.date.today()}.",
        ASIDE,
    )
    _predicted(page, np.any([fit.new for fit in fits], axis=0), origin)
    if len(sections) > 1:
        _opening(page, sections)
    for section in sections:
        if len(sections) > 1:
            page.title(section.fit.target.name)
        else:
            page.heading("Verdict")
        _section(page, section, origin)
    _method(page, fits, origin)
    return page.sheet(name)


def _predicted(page: Page, new: NDArray[np.bool_], origin: Origin) -> None:
    """Say how many rows were predicted, and lead to the first."""
    count = int(new.sum())
    done = f"Predicted {counted(count, 'new row')}" if count else "No row was left blank to predict"
    page.paragraph(f"{done}: see sheet '{origin.predictions}'.")
    page.link(page.row - 1, origin.predictions, address(int(new.argmax()) + 2, 1))


def _opening(page: Page, sections: Sequence[Section]) -> None:
    page.heading("Verdict")
    for section in sections:
        head, evaluation = section.fit.head, section.evaluation
        doubts = cautions(head.target, evaluation)
        line = " ".join([*doubts, one_line(head, evaluation)])
        page.paragraph(line, CAUTION if doubts else Style(bold=True))


def _section(page: Page, section: Section, origin: Origin) -> None:
    fit, evaluation, ranges = section.fit, section.evaluation, section.ranges
    model, head, target = fit.model, fit.head, fit.target
    for caution in (*origin.doubts, *cautions(target, evaluation)):
        page.paragraph(caution, CAUTION)
    headline, *details = figures(head, evaluation)
    page.paragraph(headline, HEADLINE)
    page.paragraph(" ".join(details))
    _measures(page, fit, evaluation)
    hidden = {column.name for column in origin.table.columns if column.hidden}
    overview = _overview(page, fit, evaluation, origin.table)
    importance: list[Chart] = []
    if any(head.importance) and len(model.inputs) > 1:
        # It fills the last row of charts here, or else opens those of the columns.
        (overview if len(overview) % 2 else importance).append(charts.importance(page, fit))
    page.charts(overview)
    _responses(page, fit, evaluation, importance, hidden)
    if evaluation.beats_naive:
        word_lists(page, fit, origin.table)
    if len(evaluation.rows) and isinstance(target, ClassTarget):
        if ranges:
            gains_section(page, target, evaluation.card, section.new_outputs[:, target.positive])
            classes.cutoff(page, target, evaluation, ranges)
        else:
            classes.confusion(page, target, evaluation)
    _in_practice(page, fit, evaluation, hidden)
    _suspects(page, fit, evaluation, origin)
    if not any(item.levels and item.name in hidden for item in model.inputs):
        equation(page, fit)
    if len(evaluation.rows) and isinstance(target, ClassTarget):
        page.heading("How good the probabilities are", keep=18)
        page.charts([draw(page, target, evaluation) for draw in (charts.roc, charts.calibration)])


def _measures(page: Page, fit: TargetFit, evaluation: Evaluation) -> None:
    columns = {"This model": evaluation.metrics, "Straight line": evaluation.linear}
    columns[fit.target.naive_header] = evaluation.naive
    if evaluation.on_training_rows is not None:
        columns = {"Training rows": evaluation.on_training_rows}
    measures_table(page, fit.target, columns)
    if evaluation.on_training_rows is None and fit.target.has_ranges:
        page.paragraph("The plain guess is the median for MAE, and else the average.", ASIDE)


def _in_practice(page: Page, fit: TargetFit, evaluation: Evaluation, hidden: set[str]) -> None:
    """The figures that a manager asks for."""
    card = evaluation.card
    if len(card.y) < _FEWEST_FOR_SEGMENTS:
        return
    segments = by_segment(fit.model, fit.head, fit.data.x[evaluation.rows], card)
    breakdowns = [
        *(breakdown for breakdown in segments if breakdown.by not in hidden),
        *by_size(card),
    ]
    if breakdowns or fit.target.has_ranges:
        page.heading("The error in practice", keep=10)
    if fit.target.has_ranges:
        figure_lines(page, card)
    for breakdown in breakdowns:
        breakdown_table(page, card, breakdown)


def _overview(page: Page, fit: TargetFit, evaluation: Evaluation, table: Table) -> list[Chart]:
    target, inputs, found = fit.target, fit.model.inputs, []
    complete = ~np.isnan(fit.data.x).any(1)
    drawable = complete.any() and all(item.kind in ("number", "date") for item in inputs)
    drawable = drawable and not any(table[item.name].hidden for item in inputs[:2])
    if isinstance(target, NumberTarget) and not table[target.name].hidden:
        if drawable and len(inputs) == 1:
            found.append(charts.fitted_line(page, fit, target))
        if len(evaluation.rows):
            found.append(charts.predicted_against_actual(page, target, evaluation))
    elif isinstance(target, ClassTarget):
        if drawable and len(inputs) == 2:
            found.append(charts.class_map(page, fit, target))
        if target.is_binary and (evaluation.y == target.positive).any():
            found.append(gains_chart(page, target, evaluation.card))
    return found


def _responses(
    page: Page, fit: TargetFit, evaluation: Evaluation, first: list[Chart], hidden: set[str]
) -> None:
    model, top = fit.model, []
    has_fitted_line = fit.target.has_ranges and fit.data.kinds in (("number",), ("date",))
    if evaluation.beats_naive and not has_fitted_line:
        plain = [j for j in model.ranked(fit.head) if model.inputs[j].width == 1]
        plain = [j for j in plain if model.inputs[j].name not in hidden]
        top = [j for j in plain if fit.head.importance[j] > _LEAST_CHARTED]
        top = top[: _RESPONSES - len(first)]
    if top:
        page.heading("How the main columns move the prediction", keep=20)
        page.paragraph(
            "An effect is that of changing one column alone. It is what the model has learnt, "
            "and need not be a cause.",
            ASIDE,
        )
    page.charts([*first, *charts.responses(page, fit, top)])


def _suspects(page: Page, fit: TargetFit, evaluation: Evaluation, origin: Origin) -> None:
    """The labelled rows that disagree most with a model that did not train on them."""
    if not evaluation.beats_naive or origin.table[fit.target.name].hidden:
        return
    if isinstance(fit.target, ClassTarget):
        surprise, shown = _wrong_classes(fit.target, evaluation)
        formats = [None, None, PERCENT]
    else:
        assert fit.trained.ranges is not None
        surprise, shown = _beyond_ranges(fit.trained.ranges[evaluation.rows], evaluation)
        shown = {header: fit.target.decode(values) for header, values in shown.items()}
        formats = [fit.target.prediction_format]
    worst = np.argsort(-surprise, kind="stable")[:_SUSPECTS]
    worst = worst[surprise[worst] > 0]
    if len(worst):
        page.heading("Rows that look most wrong", keep=len(worst) + 2)
        page.paragraph(
            f"Check these on sheet '{origin.table.sheet}': some may be typing mistakes. "
            "A row's number leads to its cell.",
            ASIDE,
        )
        places = np.flatnonzero(fit.labelled)[evaluation.rows[worst]]
        header, columns = ["Row"], [origin.table.rows[places]]
        if (identifier := identifier_column(origin.table, fit.model)) and not identifier.hidden:
            header.append(identifier.name)
            columns.append(identifier.cells[places])
            formats.insert(0, identifier.number_format)
        columns += [values[worst] for values in shown.values()]
        rows: list[Sequence[Value]] = [*zip(*(c.tolist() for c in columns), strict=True)]
        first, table = page.table([*header, *shown], rows, formats), origin.table
        column = table[fit.target.name].position or 1
        for row, number in enumerate(table.rows[places].tolist(), first):
            page.link(row, table.sheet, address(number, column))


def _wrong_classes(target: ClassTarget, evaluation: Evaluation) -> tuple[Floats, _Columns]:
    """How surprising each held-out row's class is, or 0, and the columns that show it."""
    actual, chosen = evaluation.y.astype(int), target.chosen(evaluation.outputs)
    given = evaluation.outputs[np.arange(len(actual)), actual]
    names = np.array(target.output_names, object)
    shown = {"Actual": names[actual], "Predicted": names[chosen], "Chance of actual": given}
    return np.where((chosen != actual) & (given < 0.5), 1 - given, 0), shown


def _beyond_ranges(ranges: Floats, evaluation: Evaluation) -> tuple[Floats, _Columns]:
    """By how many widths each held-out row lies outside its range, and the columns that show it."""
    y, (low, high) = evaluation.y, ranges.T
    beyond = np.maximum(low - y, y - high)
    surprise = np.where(beyond > 1e-6 * y.std(), beyond / (high - low).clip(1e-300), 0)
    return surprise, {"Actual": y, "Predicted": evaluation.outputs[:, 0], "Low": low, "High": high}


def _method(page: Page, fits: Sequence[TargetFit], origin: Origin) -> None:
    page.heading("How this was made", keep=len(origin.notices) + 9)
    methods = {fit.target.name: (fit.trained.description, fit.trained.validation) for fit in fits}
    for text in (*by_target(methods), *origin.notices):
        page.paragraph(text)
    settings = "; ".join(f"{name} {value}" for name, value in origin.settings)
    page.paragraph(f"Settings used: {settings}.")
    page.paragraph("To repeat this run:", ASIDE)
    page.paragraph(origin.command, Style(fill="#F2F2F2"))
