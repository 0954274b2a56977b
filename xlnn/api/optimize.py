"""`optimize`: find the inputs that best meet some goals, by a stored model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from xlnn.api.load import read_for_model, stored_model
from xlnn.api.run import Report, Run, start
from xlnn.errors import OptionError
from xlnn.jobs import FIT, OPTIMIZE
from xlnn.model.model import Model
from xlnn.optimization.appraisal import appraise
from xlnn.optimization.goals import parse_goals
from xlnn.optimization.solve import solve
from xlnn.optimization.space import design_space, expression_texts
from xlnn.report.best.sheet import OptimizeResult, best_report
from xlnn.reruns.naming import owners_by_name
from xlnn.table import with_computed
from xlnn.table.base import Table


def optimize(
    source: object, *, defaults: Mapping[str, object] | None = None, **options: Any
) -> OptimizeResult:
    """Find the choices that best meet each `goal`, and write them to `<name> best`.

    The model's data sheet says which combinations are realistic. `defaults` are options that rank
    below the settings sheet.
    """
    run = start(OPTIMIZE, source, options, defaults)
    return run.write(report(run, stored_model(run.book, run.settings)))


def report(run: Run, model: Model) -> Report[OptimizeResult]:
    """Search for the run's goals. A refit calls this too, to refresh what it made."""
    book, settings = run.book, run.settings
    if not settings.goal:
        raise OptionError(
            f"Say what to aim for with option goal, such as '{_example(model)} max'. Each goal "
            "ends in max, min, = value, <= value or >= value."
        )
    table = _data_sheet(run, model)
    named = run.names_for_model(table, model.name, model.name)
    book.check_writable([named("best")])
    names = [*dict.fromkeys([*table.names, *expression_texts(model, settings)])]
    goals = parse_goals(settings.goal, table, [head.target for head in model.heads], names)

    solution = solve(model, design_space(model, table, goals, settings), goals, settings.seed)
    findings = [*run.notices, *(finding for finding in table.findings if finding.warning)]
    findings += table.about_hidden(model.features)
    sheet, result = best_report(named("best"), solution, appraise(solution), findings)
    return Report(named, [sheet], table, result)


def _example(model: Model) -> str:
    target = model.heads[0].target
    return target.name if target.has_ranges else target.detail_headers(model.qualified)[-1]


def _data_sheet(run: Run, model: Model) -> Table:
    """Read the sheet that is named, or else the one that the model learnt from."""
    book, settings = run.book, run.settings
    fitted = owners_by_name(run.earlier(), FIT.name).get(model.name.lower())
    source = fitted.subject[0] if fitted and fitted.subject else model.name
    is_there = any(sheet.name == source and sheet.mark != "result" for sheet in book.sheets())
    if is_there and settings.sheet is None and settings.range is None:
        settings = replace(settings, sheet=source)
    table = read_for_model(book, settings, model)
    table = with_computed(table, model.missing_computed(table.names))
    model.input_columns(table)  # refuses a table that lacks one
    return table
