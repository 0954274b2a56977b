"""The steps of each job, in order. Every door (command line, button, Python) calls these.

A `source` is a path, an openpyxl Workbook or an xlwings Book. Options are those of
`xlnn.settings.Settings`, and outrank the workbook's `xlnn settings` sheet.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xlnn.books import open_book
from xlnn.books.base import Book
from xlnn.common.wording import first_few
from xlnn.errors import DataError, OptionError
from xlnn.evaluation.evidence import weigh
from xlnn.learning import learn
from xlnn.model.model import Model
from xlnn.model.store.format import decode, encode
from xlnn.model.store.model_sheet import load_model
from xlnn.report.data_check import Check, check_table, table_lines
from xlnn.report.data_copy import data_copies
from xlnn.report.fit_report import fit_report, planned_sheets
from xlnn.report.predictions import scored_sheet
from xlnn.report.results import FitResult, Result
from xlnn.settings import OPTIONS, SETTINGS_SHEET, Command, Settings, parse_options
from xlnn.settings_sheet import read_settings_sheet
from xlnn.sheet import sheet_name
from xlnn.table import assign_roles, read_table, to_frame
from xlnn.table.base import Finding
from xlnn.training.base import Progress

if TYPE_CHECKING:
    import pandas as pd


def read(source: object, **options: Any) -> pd.DataFrame:
    """Return the tidied table that `fit` would learn from."""
    book, settings, _ = _open(source, "read", options)
    return to_frame(read_table(book, settings, predictions=not options.get("apply")))


def check(source: object, *, defaults: Mapping[str, object] | None = None, **options: Any) -> Check:
    """Say how a sheet is understood. Nothing is trained or written."""
    book, settings, notices = _open(source, "check", options, defaults)
    table = read_table(book, settings, predictions=True)
    try:
        roles = assign_roles(table, settings, book)
    except DataError as error:  # seeing the columns is the way to choose another target
        raise DataError("\n".join([str(error), "", *table_lines(table)])) from None
    return check_table(table, roles, notices)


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
    book, settings, notices = _open(source, "fit", options, defaults)
    table = read_table(book, settings, predictions=True)
    roles = assign_roles(table, settings, book)
    settings = replace(settings, name=settings.name or table.sheet)
    book.check_writable(planned_sheets(settings))

    learnt = learn(table, roles, settings, progress)
    evidence = weigh(learnt, settings)
    measured = tuple(evidence.metrics.items())
    stored = encode(replace(learnt.model, importance=evidence.importance, measured=measured))
    # From here on the model is the one read back, so the sheets and `predict` cannot disagree.
    learnt = replace(learnt, model=decode(stored))

    checked = check_table(table, roles, notices)
    sheets, result = fit_report(book, settings, table, roles, checked, learnt, evidence, stored)
    book.write([*data_copies(book, table), *sheets])
    return result


def predict(source: object, **options: Any) -> pd.DataFrame:
    """Score a sheet with a stored model into `<sheet> scored`, and return that sheet's table."""
    return score(source, **options).predictions


def score(
    source: object, *, defaults: Mapping[str, object] | None = None, **options: Any
) -> Result:
    """Do what `predict` does, and return the whole result."""
    book, settings, notices = _open(source, "predict", options, defaults)
    model = load_model(_model_book(book, settings), settings.name, hint=settings.sheet)
    # Naming the features lets a column that the model does not use be as untidy as it likes.
    settings = replace(settings, features=tuple(i.name for i in (*model.inputs, *model.sources)))
    table = model.complete(read_table(book, settings, types=dict(model.types), predictions=True))
    x = model.table_matrix(table)
    name = sheet_name(table.sheet, "scored")
    book.check_writable([name])

    sheet, doubts = scored_sheet(name, table, model, x, settings.apply)
    book.write([*data_copies(book, table), sheet])
    findings = [*notices, *table.findings, *doubts]
    return Result(
        task=model.task,
        target=model.target,
        features=model.features,
        model=model.kind,
        metrics=model.metrics,
        rows={"read": len(x), "trained": 0, "predicted": len(x)},
        warnings=[finding.message for finding in findings if finding.warning],
        notes=[finding.message for finding in findings if not finding.warning],
        sheets=[name],
        output=book.destination,
        table=sheet.fields,
    )


def load(source: object, name: str | None = None) -> Model:
    """Return a book's stored model. The name is optional when it holds only one."""
    return load_model(_model_book(open_book(source), Settings()), name)


def _open(
    source: object,
    command: Command,
    options: Mapping[str, object],
    defaults: Mapping[str, object] | None = None,
) -> tuple[Book, Settings, list[Finding]]:
    """Open a book and rank the options: defaults, then its settings sheet, then arguments."""
    given = parse_options(options, command)
    if given.get("json"):
        raise OptionError("Option json is for the command line. In Python, call result.as_dict().")
    book = open_book(source, output=given.get("output"))
    on_sheet = read_settings_sheet(book, _taken_from_sheet(command, given))
    settings = Settings(**parse_options(defaults or {}, command) | on_sheet | given)
    labels = first_few((OPTIONS[name].label for name in on_sheet), 30)
    notice = Finding(f"Took {labels} from sheet '{SETTINGS_SHEET}'.", warning=False)
    return book, settings, [notice] if on_sheet else []


def _taken_from_sheet(command: Command, given: Collection[str]) -> set[str]:
    wanted = {name for name, option in OPTIONS.items() if command in option.commands}
    if command == "predict":  # the sheet describes training, and another table is laid out anew
        wanted = {"name"} if {"sheet", "range"} & {*given} else {"name", "sheet", "range", "header"}
    if "folds" in given or "test_size" in given:  # either one settles how rows are held out
        wanted -= {"folds", "test_size"}
    return wanted - {*given}


def _model_book(book: Book, settings: Settings) -> Book:
    """A file that cannot take sheets has its models in the workbook beside it."""
    if settings.model_from:
        return open_book(settings.model_from)
    if not book.holds_data and book.destination and Path(book.destination).exists():
        return open_book(book.destination)
    return book
