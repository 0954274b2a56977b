"""`predict`: score a sheet with a stored model."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from xlnn.api.load import stored_model
from xlnn.api.run import start
from xlnn.jobs import PREDICT
from xlnn.model.model import Head
from xlnn.report.predictions import scored_sheet
from xlnn.report.results import PredictResult, TargetResult
from xlnn.sheet import sheet_name
from xlnn.table import read_table
from xlnn.table.roles.leaks import find_unknown_lags

if TYPE_CHECKING:
    import pandas as pd


def predict(source: object, **options: Any) -> pd.DataFrame:
    """Score a sheet with a stored model into `<sheet> scored`, and return that sheet's table."""
    return score(source, **options).predictions


def score(
    source: object, *, defaults: Mapping[str, object] | None = None, **options: Any
) -> PredictResult:
    """Do what `predict` does, and return the whole result."""
    run = start(PREDICT, source, options, defaults, from_sheet=_from_settings_sheet)
    book, settings = run.book, run.settings
    model = stored_model(book, settings)
    # Naming the features lets a column that the model does not use be as untidy as it likes.
    settings = replace(settings, features=tuple(i.name for i in (*model.inputs, *model.sources)))
    table = read_table(book, settings, types=dict(model.types), predictions=True)
    lags, about_lags = find_unknown_lags(table, model.features, model.targets, book)
    scored = model.score(table.blanked(lags))
    table = scored.table
    name = sheet_name(table.sheet, "scored")
    book.check_writable([name])

    sheet, doubts = scored_sheet(name, scored, settings.apply)
    findings = [*run.notices, *table.findings, *about_lags, *scored.wild_inputs(), *doubts]
    result = PredictResult(
        task=model.task,
        target=model.target,
        features=model.features,
        model=model.heads[0].kind,
        metrics=model.metrics,
        rows={"read": len(table.rows), "trained": 0, "predicted": len(table.rows)},
        targets={name: _promised(head) for name, head in model.targets.items()},
        warnings=[finding.message for finding in findings if finding.warning],
        notes=[finding.message for finding in findings if not finding.warning],
        table=sheet.fields,
    )
    return run.write([sheet], table, result)


def _promised(head: Head) -> TargetResult:
    verdict = []
    if any(value is not None for value in head.metrics.values()):
        verdict = [
            f"On rows held out in training, the model {head.target.performance(head.metrics)}."
        ]
    return TargetResult(task=head.task, model=head.kind, metrics=head.metrics, verdict=verdict)


def _from_settings_sheet(given: Collection[str]) -> set[str]:
    """The settings sheet describes training, and another table is laid out in its own way."""
    return {"name"} if {"sheet", "range"} & {*given} else {"name", "sheet", "range", "header"}
