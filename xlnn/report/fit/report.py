"""All that one fit reports: its sheets, and the result that the caller gets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.books.base import Book
from xlnn.evaluation.evaluate import Evaluation
from xlnn.learning import Fit, TargetFit
from xlnn.model.model import Model
from xlnn.model.targets import ClassTarget
from xlnn.model_sheet import model_sheet, other_models
from xlnn.report.command import repeat_command, typed_options
from xlnn.report.data_check import Check, data_check_sheet
from xlnn.report.decisions.comparison import comparison_sheet
from xlnn.report.decisions.shortlist import Ranking
from xlnn.report.fit.answers import fitted_answers
from xlnn.report.fit.loss import loss_sheet
from xlnn.report.predictions import (
    PredictionRanges,
    noted_rows,
    prediction_ranges,
    predictions_sheet,
)
from xlnn.report.results import FitResult, TargetResult
from xlnn.report.summary.several import by_target, one_line
from xlnn.report.summary.sheet import Origin, Section, summary_sheet
from xlnn.report.summary.verdict import cautions, verdict
from xlnn.reruns.naming import SheetNames
from xlnn.reruns.previous import Typed
from xlnn.reruns.stale import emptied
from xlnn.settings import Settings
from xlnn.sheet import Sheet
from xlnn.table.base import Table

_FORMULA_PARTS = ["what if", "paste"]
_NO_FORMULAS = "The model was trained again without formulas. Add --formulas to fill this sheet."
_NO_SHORTLIST = "The model was trained again without a shortlist. Add --top to fill this sheet."


@dataclass(frozen=True)
class Destination:
    """Where a fit's sheets go, and what earlier runs left there."""

    label: str  # the source's
    earlier: Book | None
    names: SheetNames
    typed: Typed  # on the earlier summary


def planned_sheets(named: SheetNames, settings: Settings) -> list[str]:
    """The names of the sheets that a fit will write."""
    parts = ["summary", "predictions", "loss", "data check", "model"]
    parts += _FORMULA_PARTS if settings.formulas else []
    parts += ["top"] if settings.top or settings.rank_by else []
    return [*map(named, parts)]


def fit_report(
    destination: Destination,
    settings: Settings,
    table: Table,
    checked: Check,
    learned: Fit,
    evaluations: Sequence[Evaluation],
    stored: list[str],
    ranking: Ranking | None,
) -> tuple[list[Sheet], FitResult]:
    """`stored` is the encoded model, and `evaluations` has one for each target."""
    model, book, named = learned.model, destination.earlier, destination.names
    answers = fitted_answers(learned, table)
    predictions = predictions_sheet(
        named("predictions"), table, model, answers, settings.apply, live=settings.formulas
    )
    sections = [
        Section(fit, evaluation, _cutoff_ranges(predictions, fit), own.prediction.outputs[fit.new])
        for fit, evaluation, own in zip(learned.targets, evaluations, answers.targets, strict=True)
    ]
    about_training = by_target({fit.target.name: fit.trained.warnings for fit in learned.targets})
    used = _as_settled(settings, table, model)
    origin = Origin(
        table,
        predictions.name,
        doubts=[finding.message for finding in checked.findings if finding.undermines],
        notices=[*checked.warnings, *about_training, *checked.notes],
        settings=typed_options(used, with_defaults=True),
        command=repeat_command(destination.label, used),
    )
    loss = loss_sheet(named("loss"), {fit.target.name: fit.trained.log for fit in learned.targets})
    new = np.any([fit.new for fit in learned.targets], axis=0)
    about_rows = noted_rows(table.rows[new], answers.notes[new])
    top = emptied(book, named("top"), _NO_SHORTLIST)
    if ranking:
        each = [own.prediction for own in answers.targets]
        to_predict = {fit.target.name: fit.new for fit in learned.targets}
        shortlist, about_top = ranking.sheet(named("top"), predictions, table, each, to_predict)
        top, about_rows = [shortlist], about_rows + about_top
    sheets = [
        summary_sheet(named("summary"), sections, origin, destination.typed),
        *top,
        predictions,
        loss,
        data_check_sheet(named("data check"), checked),
        *_formula_sheets(book, [*map(named, _FORMULA_PARTS)], model, table, settings),
        model_sheet(named, stored),
    ]
    if others := other_models(book, named):
        sheets.append(comparison_sheet([model, *others]))
    targets = {s.fit.target.name: _target_result(s, settings) for s in sections}
    first = targets[model.target]
    cautioned = {s.fit.target.name: cautions(s.fit.target, s.evaluation) for s in sections}
    lines = first.verdict
    if model.qualified:
        lines = [one_line(s.fit.head, s.evaluation) for s in sections]
    result = FitResult(
        task=first.task,
        target=model.target,
        features=model.features,
        model=first.model,
        metrics=first.metrics,
        targets=targets,
        rows={"read": len(table.rows), **_row_counts(learned.targets, settings)},
        warnings=[*checked.warnings, *about_training, *by_target(cautioned)],
        notes=[*checked.notes, *(finding.message for finding in about_rows)],
        table=predictions.fields,
        baselines=first.baselines,
        importance=first.importance,
        verdict=lines,
        log=loss.fields,
        stored=stored,
    )
    return sheets, result


def _as_settled(settings: Settings, table: Table, model: Model) -> Settings:
    """The options with what xlnn chose filled in, so that they repeat this very run."""
    return replace(
        settings,
        sheet=table.sheet,
        target=tuple(model.targets) if model.qualified else model.target,
        name=None if model.name == table.sheet else model.name,
    )


def _cutoff_ranges(predictions: Sheet, fit: TargetFit) -> PredictionRanges | None:
    if isinstance(fit.target, ClassTarget) and fit.target.is_binary:
        return prediction_ranges(predictions, fit.model, fit.target)
    return None


def _target_result(section: Section, settings: Settings) -> TargetResult:
    fit, evaluation = section.fit, section.evaluation
    return TargetResult(
        task=fit.target.task,
        model=fit.head.kind,
        metrics=evaluation.metrics,
        verdict=verdict(fit.head, evaluation),
        rows=_row_counts([fit], settings),
        baselines={"naive": evaluation.naive, "linear": evaluation.linear},
        importance=dict(zip(fit.model.features, fit.head.importance, strict=False)),
    )


def _row_counts(fits: Sequence[TargetFit], settings: Settings) -> dict[str, int]:
    """How many rows were trained on, predicted and held out, for any of these targets."""
    trained, new, held_out = np.zeros((3, len(fits[0].labelled)), bool)
    for fit in fits:
        held = np.flatnonzero(fit.labelled)[fit.trained.held_out]
        trained |= fit.labelled
        new |= fit.new
        held_out[held] = True
    if settings.test_size:  # then the rows that were held out were only tested on
        trained &= ~held_out
    return {
        "trained": int(trained.sum()),
        "predicted": int(new.sum()),
        "held_out": int(held_out.sum()),
    }


def _formula_sheets(
    book: Book | None, names: list[str], model: Model, table: Table, settings: Settings
) -> list[Sheet]:
    if settings.formulas:
        from xlnn.report.what_if.paste_sheet import paste_sheet
        from xlnn.report.what_if.sheet import what_if_sheet

        what_if, paste = names
        hidden = {column.name for column in table.columns if column.hidden}
        return [what_if_sheet(what_if, model, hidden), paste_sheet(paste, model, hidden)]
    return [sheet for name in names for sheet in emptied(book, name, _NO_FORMULAS)]
