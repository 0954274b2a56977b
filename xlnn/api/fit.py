"""`fit`: train on a sheet, judge the model on held-out rows, and report."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from xlnn.api.refresh import refresh
from xlnn.api.run import Report, Run, start, with_findings
from xlnn.evaluation.evaluate import evaluate, with_evaluations
from xlnn.evaluation.review.review import remember
from xlnn.forecasting.advice import forecast_advice
from xlnn.jobs import FIT
from xlnn.learning import describe_targets, learn
from xlnn.model.chunks import one_blas_thread
from xlnn.model.store.format import decode, encode
from xlnn.model_sheet import released_model, typed_on_summary
from xlnn.report.data_check import check_table
from xlnn.report.decisions.cutoff import refuse_idle_cutoff
from xlnn.report.decisions.shortlist import Ranking
from xlnn.report.fit.report import Destination, fit_report, planned_sheets
from xlnn.report.reasons import with_averages
from xlnn.report.results import FitResult
from xlnn.reruns.naming import SheetNames
from xlnn.table import assign_roles, read_table
from xlnn.table.base import Finding, Table
from xlnn.training.base import Progress
from xlnn.typed_cells import with_typed_cutoffs


@one_blas_thread()
def fit(
    source: object,
    *,
    progress: Progress | None = None,
    defaults: Mapping[str, object] | None = None,
    **options: Any,
) -> FitResult:
    """Train a model on a sheet, and add the result sheets to the book.

    `progress` is called with the share done, the epoch and the loss. `defaults` are options that
    rank below the settings sheet.
    """
    run = start(FIT, source, options, defaults)
    book, settings = run.book, run.settings
    table = read_table(book, settings, predictions=True)
    roles = assign_roles(table, settings, book)
    destination, about_name = _destination(run, table, [target.name for target in roles.targets])
    settings = replace(settings, name=destination.names.owner.name)
    book.check_writable(planned_sheets(destination.names, settings))
    refuse_idle_cutoff(settings, [target.task for target in roles.targets])
    ranking = Ranking.asked(settings, table, describe_targets(table, roles))

    learned = learn(table, roles, settings, progress)
    cutoffs = dict.fromkeys(learned.model.targets, settings.cutoff)
    learned = learned.with_model(
        with_typed_cutoffs(learned.model, destination.typed).with_cutoffs(cutoffs)
    )
    evaluations = [evaluate(target, settings) for target in learned.targets]
    model = with_evaluations(learned.model, evaluations)
    model = with_averages(model, learned.targets[0].x[roles.labelled])
    identifier = table[roles.identifier] if roles.identifier else None
    reference = remember(model, learned.targets[0].x, roles.labelled, identifier)
    # Only the what if sheet needs the labels behind a computed input, so none is stored.
    sources = tuple(item.without_labels() for item in model.sources)
    stored = encode(
        replace(model, reference=reference, identifier=roles.identifier, sources=sources)
    )
    # From here on the model is the one read back, so the sheets and `predict` cannot disagree.
    learned = learned.with_model(replace(decode(stored), sources=model.sources))

    checked = check_table(table, roles, [*run.notices, *about_name, *forecast_advice(table, roles)])
    sheets, result = fit_report(
        destination, settings, table, checked, learned, evaluations, stored, ranking
    )
    refreshed, findings = refresh(run, learned.model, [sheet.name for sheet in sheets])
    report = Report(destination.names, sheets, table, with_findings(result, findings))
    return run.write(report, refreshed)


def _destination(run: Run, table: Table, targets: list[str]) -> tuple[Destination, list[Finding]]:
    earlier = run.earlier()

    def has_other_targets(names: SheetNames) -> bool:
        model = released_model(earlier, names)
        return model is not None and [*model.targets] != targets

    names, findings = run.names_for_targets(table, targets, has_other_targets)
    return Destination(run.book.label, earlier, names, typed_on_summary(earlier, names)), findings
