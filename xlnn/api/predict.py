"""`predict`: score a sheet with a stored model, and review the model on the rows with answers."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from xlnn.api.load import stored_model
from xlnn.api.run import Run, start
from xlnn.evaluation.review.review import Review, TargetReview, review
from xlnn.jobs import PREDICT
from xlnn.model.model import Model
from xlnn.report.decisions.cutoff import refuse_idle_cutoff
from xlnn.report.decisions.review import bases, has_news, outcome, review_findings, review_sheet
from xlnn.report.decisions.shortlist import Ranking
from xlnn.report.predictions import scored_sheet
from xlnn.report.results import PredictResult, TargetResult
from xlnn.report.stale import has_result
from xlnn.sheet import Sheet, sheet_name
from xlnn.table import read_table
from xlnn.table.base import Finding, Table
from xlnn.table.roles.leaks import find_unknown_lags

if TYPE_CHECKING:
    import pandas as pd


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
    return run.write(*report(run, stored_model(run.book, run.settings)))


def report(run: Run, model: Model) -> tuple[list[Sheet], Table, PredictResult]:
    """Score the run's sheet. Return the sheets to write, the table read and the result."""
    book, settings = run.book, run.settings
    refuse_idle_cutoff(settings, [head.task for head in model.heads])
    model = model.with_cutoffs(dict.fromkeys(model.targets, settings.cutoff))
    # Naming the features lets a column that the model does not use be as untidy as it likes.
    settings = replace(settings, features=tuple(i.name for i in (*model.inputs, *model.sources)))
    table = read_table(book, settings, types=dict(model.types), predictions=True)
    lags, about_lags = find_unknown_lags(table, model.features, model.targets, book)
    scored = model.score(table.blanked(lags))
    table = scored.table
    ranking = Ranking.asked(settings, table, [head.target for head in model.heads])
    reviewed = review(scored)

    sheet, doubts = scored_sheet(
        sheet_name(table.sheet, "scored"), scored, bases(reviewed), settings.apply
    )
    unanswered = ~np.all([found.answered for found in reviewed.targets], axis=0)
    sheets, about_top = [sheet], list[Finding]()
    if ranking:
        name = sheet_name(model.name, "top")
        top, about_top = ranking.sheet(name, sheet, table, scored.predictions, unanswered)
        sheets.append(top)
    name = sheet_name(table.sheet, "review")
    if has_news(reviewed) or has_result(book, name):
        sheets.append(review_sheet(name, model, table, reviewed))
    book.check_writable([sheet.name for sheet in sheets])

    findings = [*review_findings(reviewed), *run.notices, *table.findings, *about_lags]
    findings += [*scored.wild_inputs(), *doubts, *about_top]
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
        warnings=[*broken, *(finding.message for finding in findings if finding.warning)],
        notes=[finding.message for finding in findings if not finding.warning],
        table=sheet.fields,
    )
    return sheets, table, result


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
