"""All that one fit reports: its sheets, and the result that the caller gets."""

from dataclasses import replace

from xlnn.books.base import Book
from xlnn.evaluation.evidence import Evidence
from xlnn.learning import Learnt
from xlnn.model.store.model_sheet import model_sheet
from xlnn.report.command import repeat_command, typed_options
from xlnn.report.data_check import Check, data_check_sheet
from xlnn.report.loss import loss_sheet
from xlnn.report.predictions import fitted_answers, noted_rows, prediction_ranges, predictions_sheet
from xlnn.report.results import FitResult
from xlnn.report.summary.sheet import Origin, summary_sheet
from xlnn.report.verdict import cautions, verdict
from xlnn.settings import Settings
from xlnn.sheet import ASIDE, Block, Sheet, sheet_name
from xlnn.table.base import Roles, Table

_NO_FORMULAS = "The model was trained again without formulas. Add --formulas to fill this sheet."


def planned_sheets(settings: Settings) -> list[str]:
    parts = ["summary", "predictions", "loss", "data check", "model"]
    parts += ["what if"] if settings.formulas else []
    return [sheet_name(settings.name or "", part) for part in parts]


def fit_report(
    book: Book,
    settings: Settings,
    table: Table,
    roles: Roles,
    checked: Check,
    learnt: Learnt,
    evidence: Evidence,
    stored: list[str],
) -> tuple[list[Sheet], FitResult]:
    model, trained = learnt.model, learnt.trained

    def named(part: str) -> str:
        return sheet_name(model.name, part)

    answers = fitted_answers(learnt, roles)
    predictions = predictions_sheet(
        named("predictions"), table, model, answers, settings.apply, live=settings.formulas
    )
    used = replace(settings, sheet=table.sheet, target=model.target)
    used = replace(used, name=None if model.name == table.sheet else model.name)
    origin = Origin(
        table.sheet,
        table.extent,
        table.rows[roles.labelled],
        notices=[*checked.warnings, *trained.warnings, *checked.notes],
        settings=typed_options(used, with_defaults=True),
        command=repeat_command(book.label, used),
    )
    ranges = prediction_ranges(predictions, model) if len(model.classes) == 2 else None
    loss = loss_sheet(named("loss"), trained.log)
    sheets = [
        summary_sheet(named("summary"), learnt, evidence, origin, ranges),
        predictions,
        loss,
        data_check_sheet(named("data check"), checked),
        *_what_if(book, named("what if"), learnt, settings),
        model_sheet(model.name, stored),
    ]
    doubts = noted_rows(table.rows[roles.new], answers.notes[roles.new])
    only_tested = len(evidence.rows) if settings.test_size else 0
    result = FitResult(
        task=model.task,
        target=model.target,
        features=model.features,
        model=model.kind,
        metrics=evidence.metrics,
        rows=checked.rows
        | {"trained": checked.rows["trained"] - only_tested, "held_out": len(evidence.rows)},
        warnings=[*checked.warnings, *trained.warnings, *cautions(model, evidence)],
        notes=[*checked.notes, *(finding.message for finding in doubts)],
        sheets=[sheet.name for sheet in sheets],
        output=book.destination,
        table=predictions.fields,
        baselines={"naive": evidence.naive, "linear": evidence.linear},
        importance=dict(zip(model.features, model.importance, strict=False)),
        verdict=verdict(model, evidence),
        log=loss.fields,
    )
    return sheets, result


def _what_if(book: Book, name: str, learnt: Learnt, settings: Settings) -> list[Sheet]:
    if settings.formulas:
        from xlnn.report.what_if.sheet import what_if_sheet

        return [what_if_sheet(name, learnt.model)]
    # An earlier model's formulas would disagree with every other sheet.
    if any(s.name.casefold() == name.casefold() and s.mark == "result" for s in book.sheets()):
        return [Sheet(name, blocks=(Block(1, 1, [[_NO_FORMULAS]], ASIDE),), gridlines=False)]
    return []
