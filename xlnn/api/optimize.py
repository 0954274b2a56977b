"""`optimize`: find the inputs that best meet some goals, by a stored model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from xlnn.api.load import stored_model
from xlnn.api.run import start
from xlnn.books.base import Book
from xlnn.errors import OptionError
from xlnn.jobs import OPTIMIZE
from xlnn.model.model import Model
from xlnn.optimization.appraisal import appraise
from xlnn.optimization.goals import parse_goals
from xlnn.optimization.solve import solve
from xlnn.optimization.space import design_space, expression_texts
from xlnn.report.best.sheet import OptimizeResult, best_report
from xlnn.settings import Settings
from xlnn.sheet import sheet_name
from xlnn.table import read_table, with_computed
from xlnn.table.base import Table


def optimize(
    source: object, *, defaults: Mapping[str, object] | None = None, **options: Any
) -> OptimizeResult:
    """Find the choices that best meet each `goal`, and write them to `<name> best`.

    The model's data sheet says which combinations are realistic. `defaults` are options that rank
    below the settings sheet.
    """
    run = start(OPTIMIZE, source, options, defaults)
    book, settings = run.book, run.settings
    model = stored_model(book, settings)
    if not settings.goal:
        raise OptionError(
            f"Say what to aim for with option goal, such as '{_example(model)} max'. Each goal "
            "ends in max, min, = value, <= value or >= value."
        )
    name = sheet_name(model.name, "best")
    book.check_writable([name])
    table = _data_sheet(book, settings, model)
    names = [*dict.fromkeys([*(c.name for c in table.columns), *expression_texts(model, settings)])]
    goals = parse_goals(settings.goal, table, [head.target for head in model.heads], names)

    solution = solve(model, design_space(model, table, goals, settings), goals, settings.seed)
    findings = [*run.notices, *(finding for finding in table.findings if finding.warning)]
    sheet, result = best_report(name, solution, appraise(solution), findings)
    return run.write([sheet], table, result)


def _example(model: Model) -> str:
    target = model.heads[0].target
    return target.name if target.has_ranges else target.detail_headers(model.qualified)[-1]


def _data_sheet(book: Book, settings: Settings, model: Model) -> Table:
    """Read the sheet that is named, or else the one that the model is named after."""
    is_there = any(sheet.name == model.name and sheet.mark != "result" for sheet in book.sheets())
    if is_there and settings.sheet is None and settings.range is None:
        settings = replace(settings, sheet=model.name)
    settings = replace(settings, features=tuple(i.name for i in (*model.inputs, *model.sources)))
    table = read_table(book, settings, types=dict(model.types), predictions=True)
    table = with_computed(table, model.missing_computed([c.name for c in table.columns]), None)
    model.input_columns(table)  # refuses a table that lacks one
    return table
