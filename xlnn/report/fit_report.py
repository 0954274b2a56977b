"""All that one fit reports: its sheets, and the result that the caller gets."""

from collections.abc import Sequence
from dataclasses import replace

from xlnn.books.base import Book
from xlnn.evaluation.evaluate import Evaluation
from xlnn.learning import Fit
from xlnn.model.model import Model
from xlnn.model.targets import ClassTarget
from xlnn.model_sheet import model_sheet
from xlnn.report.command import repeat_command, typed_options
from xlnn.report.data_check import Check, data_check_sheet
from xlnn.report.loss import loss_sheet
from xlnn.report.predictions import fitted_answers, noted_rows, prediction_ranges, predictions_sheet
from xlnn.report.results import FitResult
from xlnn.report.summary.sheet import Origin, summary_sheet
from xlnn.report.verdict import cautions, verdict
from xlnn.settings import Settings
from xlnn.sheet import ASIDE, Block, Sheet, sheet_name
from xlnn.table.base import Table

_NO_FORMULAS = "The model was trained again without formulas. Add --formulas to fill this sheet."


def planned_sheets(settings: Settings) -> list[str]:
    """The names of the sheets that a fit will write."""
    parts = ["summary", "predictions", "loss", "data check", "model"]
    parts += ["what if"] if settings.formulas else []
    return [sheet_name(settings.name or "", part) for part in parts]


def fit_report(
    book: Book,
    settings: Settings,
    table: Table,
    checked: Check,
    learned: Fit,
    evaluations: Sequence[Evaluation],
    stored: list[str],
) -> tuple[list[Sheet], FitResult]:
    """`stored` is the encoded model, and `evaluations` has one for each target."""
    (fit,), (evaluation,) = learned.targets, evaluations
    model, head, target, trained = fit.model, fit.head, fit.target, fit.trained

    def named(part: str) -> str:
        return sheet_name(model.name, part)

    answers = fitted_answers(fit)
    predictions = predictions_sheet(
        named("predictions"), table, model, answers, settings.apply, live=settings.formulas
    )
    used = replace(settings, sheet=table.sheet, target=target.name)
    used = replace(used, name=None if model.name == table.sheet else model.name)
    origin = Origin(
        table.sheet,
        table.extent,
        table.rows[fit.labelled],
        notices=[*checked.warnings, *trained.warnings, *checked.notes],
        settings=typed_options(used, with_defaults=True),
        command=repeat_command(book.label, used),
    )
    ranges = None
    if isinstance(target, ClassTarget) and target.is_binary:
        ranges = prediction_ranges(predictions, model, target)
    loss = loss_sheet(named("loss"), trained.log)
    sheets = [
        summary_sheet(named("summary"), fit, evaluation, origin, ranges),
        predictions,
        loss,
        data_check_sheet(named("data check"), checked),
        *_what_if(book, named("what if"), model, settings),
        model_sheet(model.name, stored),
    ]
    doubts = noted_rows(table.rows[fit.new], answers.notes[fit.new])
    only_tested = len(evaluation.rows) if settings.test_size else 0
    result = FitResult(
        task=target.task,
        target=target.name,
        features=model.features,
        model=head.kind,
        metrics=evaluation.metrics,
        rows=checked.rows
        | {"trained": checked.rows["trained"] - only_tested, "held_out": len(evaluation.rows)},
        warnings=[*checked.warnings, *trained.warnings, *cautions(target, evaluation)],
        notes=[*checked.notes, *(finding.message for finding in doubts)],
        sheets=[sheet.name for sheet in sheets],
        output=book.destination,
        table=predictions.fields,
        baselines={"naive": evaluation.naive, "linear": evaluation.linear},
        importance=dict(zip(model.features, head.importance, strict=False)),
        verdict=verdict(head, evaluation),
        log=loss.fields,
    )
    return sheets, result


def _what_if(book: Book, name: str, model: Model, settings: Settings) -> list[Sheet]:
    if settings.formulas:
        from xlnn.report.what_if.sheet import what_if_sheet

        return [what_if_sheet(name, model)]
    # An earlier model's formulas would disagree with every other sheet.
    if any(s.name.casefold() == name.casefold() and s.mark == "result" for s in book.sheets()):
        return [Sheet(name, blocks=(Block(1, 1, [[_NO_FORMULAS]], ASIDE),), gridlines=False)]
    return []
