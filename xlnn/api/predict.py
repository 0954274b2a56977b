"""`predict`: score a sheet with a stored model, and review the model on the rows with answers."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from xlnn.api.load import read_for_model, stored_model
from xlnn.api.run import Report, Run, start
from xlnn.books.base import Book
from xlnn.evaluation.changes import changes_since_training
from xlnn.evaluation.review.review import Review, TargetReview, review
from xlnn.jobs import PREDICT
from xlnn.model.model import Model
from xlnn.report.data_copy import free_header
from xlnn.report.decisions.cutoff import refuse_idle_cutoff
from xlnn.report.decisions.review import bases, has_news, outcome, review_findings, review_sheet
from xlnn.report.decisions.shortlist import Ranking
from xlnn.report.predictions import scored_sheet
from xlnn.report.results import PredictResult, TargetResult
from xlnn.reruns.naming import SheetNames, sheet_names
from xlnn.reruns.previous import previous_sheets
from xlnn.reruns.stale import has_result
from xlnn.sheet import Field, Sheet
from xlnn.table.base import Finding, notes_in, warnings_in
from xlnn.table.roles.leaks import find_unknown_lags

if TYPE_CHECKING:
    import pandas as pd

_SCORED_BY = "Scored by"


def predict(source: object, **options: Any) -> pd.DataFrame:
    """Score a sheet with a stored model into `<sheet> scored`, and return that sheet's table.

    The frame's `attrs` hold the rest of the result, such as `achieved` and `holds`.
    """
    result = score(source, **options)
    result.predictions.attrs |= result.as_dict()
    return result.predictions


def score(
    source: object, *, defaults: Mapping[str, object] | None = None, **options: Any
) -> PredictResult:
    """Do what `predict` does, and return the whole result."""
    run = start(PREDICT, source, options, defaults, from_sheet=_from_settings_sheet)
    return run.write(report(run, stored_model(run.book, run.settings)))


def report(run: Run, model: Model) -> Report[PredictResult]:
    """Score the run's sheet. A refit calls this too, to refresh what it made."""
    book, settings = run.book, run.settings
    refuse_idle_cutoff(settings, [head.task for head in model.heads])
    model = model.with_cutoffs(dict.fromkeys(model.targets, settings.cutoff))
    table = read_for_model(book, settings, model)
    lags, about_lags = find_unknown_lags(table, model.features, model.targets, book)
    scored = model.score(table.blanked(lags))
    table = scored.table
    ranking = Ranking.asked(settings, table, [head.target for head in model.heads])
    reviewed = review(scored)

    earlier = run.earlier()
    names = run.names_for_model(table, table.sheet, model.name, partial(_is_others, earlier, model))
    sheet, doubts = scored_sheet(names("scored"), scored, bases(reviewed), settings.apply)
    sheet = _signed(sheet, model, settings.model_from)
    unanswered = {found.head.target.name: ~found.answered for found in reviewed.targets}
    sheets, about_top = [sheet], list[Finding]()
    if ranking:
        name = sheet_names(earlier, model.name)("top")
        top, about_top = ranking.sheet(name, sheet, table, scored.predictions, unanswered)
        sheets.append(top)
    name = names("review")
    if has_news(reviewed) or has_result(earlier, name):
        sheets.append(review_sheet(name, model, table, reviewed))
    book.check_writable([sheet.name for sheet in sheets])

    findings = [
        *review_findings(reviewed),
        *changes_since_training(scored),
        *run.notices,
        *table.findings,
        *about_lags,
    ]
    findings += [*table.about_hidden(model.features), *scored.wild_inputs(), *doubts, *about_top]
    targets = {found.head.target.name: _target(found, reviewed) for found in reviewed.targets}
    broken = [line for found in targets.values() if found.holds is False for line in found.verdict]
    verdicts = [found.holds for found in targets.values() if found.holds is not None]
    result = PredictResult(
        task=model.task,
        target=model.target,
        features=model.features,
        model=model.heads[0].kind,
        metrics=model.metrics,
        achieved=targets[model.target].achieved,
        holds=all(verdicts) if verdicts else None,
        rows={"read": len(table.rows), "trained": 0, "predicted": len(table.rows)},
        targets=targets,
        warnings=[*broken, *warnings_in(findings)],
        notes=notes_in(findings),
        table=sheet.fields,
    )
    return Report(names, sheets, table, result)


def _is_others(book: Book | None, model: Model, names: SheetNames) -> bool:
    """Whether xlnn 0.1 scored a sheet of these names for another target."""
    earlier = previous_sheets(book).get(names("scored").lower())
    if earlier is None or earlier.record:
        return False
    return model.heads[0].target.header not in earlier.headers


def _signed(sheet: Sheet, model: Model, holder: object) -> Sheet:
    """Return the scored sheet with a last column that names its model."""
    name = f"{model.name} in {Path(holder).name}" if isinstance(holder, str) else model.name
    header = free_header(_SCORED_BY, [field.header for field in sheet.fields], " (xlnn)")
    column = Field(header, np.full(len(sheet.fields[0].values), name, object))
    return replace(sheet, fields=(*sheet.fields, column))


def _target(found: TargetReview, reviewed: Review) -> TargetResult:
    head = found.head
    return TargetResult(
        task=head.task,
        model=head.kind,
        metrics=head.metrics,
        verdict=outcome(found, reviewed),
        achieved=found.card.metrics if len(found.card.y) else None,
        holds=found.holds,
    )


def _from_settings_sheet(given: Collection[str]) -> set[str]:
    """The settings sheet describes training, and another table is laid out in its own way."""
    own = {"name", "cutoff", "top", "rank_by"}
    return own if {"sheet", "range"} & {*given} else own | {"sheet", "range", "header"}
