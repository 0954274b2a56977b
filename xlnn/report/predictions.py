"""The predictions sheet, and the scored sheet of `xlnn predict`: a plain row for each one read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.books.number_formats import plain_format
from xlnn.common.names import name_key
from xlnn.common.wording import counted, first_few
from xlnn.errors import ExpressionError
from xlnn.expr import parse, to_formula
from xlnn.model.model import Model, Scored
from xlnn.model.targets import ClassTarget, Prediction, Target
from xlnn.report.data_copy import free_header
from xlnn.report.reasons import reasons
from xlnn.settings import Computed
from xlnn.sheet import ROW, Area, Field, Sheet, column_letters, quoted
from xlnn.table import with_computed
from xlnn.table.base import Column, Finding, Table
from xlnn.table.computed import prediction_names

_MOST_FROZEN = 5  # columns; more would leave no room to scroll
_WIDEST_REASONS = 100  # characters


@dataclass(frozen=True)
class TargetAnswers:
    """One target's answer for each row of a table."""

    prediction: Prediction
    basis: NDArray[np.object_]
    reasons: NDArray[np.object_]


@dataclass(frozen=True)
class Answers:
    """What xlnn adds to each row of a table."""

    targets: tuple[TargetAnswers, ...]
    notes: NDArray[np.object_]


@dataclass(frozen=True)
class PredictionRanges:
    """Columns of the predictions sheet, as a formula on another sheet refers to them."""

    basis: str
    actual: str
    probability: str  # of the positive class


def scored_sheet(
    name: str, scored: Scored, bases: Sequence[NDArray[np.object_]], apply: Sequence[Computed]
) -> tuple[Sheet, list[Finding]]:
    """Every row's answers, and the model's own computed columns where the table allows."""
    model, table, x, notes = scored.model, scored.table, scored.x, scored.notes
    targets = (
        TargetAnswers(prediction, basis, reasons(model, head, table, x, prediction.outputs))
        for head, prediction, basis in zip(model.heads, scored.predictions, bases, strict=True)
    )
    answers = Answers(tuple(targets), notes)
    headers = [
        *prediction_names(list(model.targets)),
        *table.names,
        *(item.name for item in apply),
    ]
    apply = [*apply, *model.missing_computed(headers)]
    sheet = predictions_sheet(name, table, model, answers, apply, live=False)
    return sheet, noted_rows(table.rows, notes)


def noted_rows(rows: NDArray[np.int64], notes: NDArray[np.object_]) -> list[Finding]:
    """A finding that names the rows with a note, if there are any."""
    noted = rows[notes.astype(bool)].tolist()
    message = (
        f"The prediction is less sure for {counted(len(noted), 'new row')}: "
        f"{'rows' if noted[1:] else 'row'} {first_few(noted)}. The Note column says why."
    )
    return [Finding(message, warning=False)] if noted else []


def predictions_sheet(
    name: str, table: Table, model: Model, answers: Answers, apply: Sequence[Computed], live: bool
) -> Sheet:
    """The row, its identifier and the answers, then the table. `live` makes formulas of `apply`."""
    added = _added_fields(model, answers)
    predicted = prediction_columns([own.prediction for own in answers.targets])
    table = with_computed(table, apply, predicted)
    placed = {item.name for item in apply if item.position is not None}
    identifier = identifier_column(table, model)
    first = [identifier] if identifier else []
    last = sorted(
        (column for column in table.columns if column is not identifier),
        key=lambda column: column.position is None and column.name not in placed,
    )
    taken = ["Row", *(field.header for field in added)]
    headers = set(table.names)

    def copy(column: Column) -> Field:
        header = column.name
        if free_header(header, taken) != header:
            header = free_header(header, [*taken, *headers])
        is_classes = column.name in model.targets and model.targets[column.name].classes
        values = _class_cells(column) if is_classes else column.cells
        own_format = computed_format(column.values) if column.position is None else None
        return Field(header, values, column.number_format or own_format)

    fields = [Field("Row", table.rows, centred=True), *map(copy, first), *added, *map(copy, last)]
    if live:
        own = set(map(name_key, headers))  # the user's own column wins
        by_header = {
            head.target.header: column
            for head, column in zip(model.heads, predicted, strict=True)
            if name_key(column.name) not in own
        }
        behind = [by_header.get(field.header) for field in added]
        fields = _with_formulas(fields, [None, *first, *behind, *last])
    front, figures = 1 + len(first), len(answers.targets[0].prediction.columns(model.qualified))
    frozen = front + (figures if front + figures <= _MOST_FROZEN else 1)
    return Sheet(name, tuple(fields), frozen_columns=frozen)


def identifier_column(table: Table, model: Model) -> Column | None:
    """The column that tells a reader which row is which, if this table has it."""
    name = table.index or model.identifier
    return table.find(name) if name else None


def prediction_ranges(sheet: Sheet, model: Model, target: ClassTarget) -> PredictionRanges:
    """Where the predictions sheet keeps what the cut-off of two classes is tried on."""
    headers = [field.header for field in sheet.fields]
    last_added = headers.index(_own_header("Main reasons", model, model.heads[-1].target))
    taken = ["Row", *headers[headers.index(model.heads[0].target.header) : last_added + 1]]

    def cells(header: str) -> str:
        column = headers.index(header) + 1
        area = Area(2, column, len(sheet.fields[0].values) + 1, column)
        return f"{quoted(sheet.name)}!{area.address(fixed=True)}"

    probability = target.detail_headers(model.qualified)[target.positive]
    basis = _own_header("Basis", model, target)
    return PredictionRanges(*map(cells, (basis, free_header(target.name, taken), probability)))


def _own_header(header: str, model: Model, target: Target) -> str:
    """Beside other targets, each has a column of this kind under its own name."""
    return f"{header} {target.name}" if model.qualified else header


def prediction_fields(model: Model, prediction: Prediction) -> list[Field]:
    """One target's prediction, then its range or its probabilities, each in its format."""
    target = prediction.target
    (header, predicted), *details = prediction.columns(model.qualified).items()
    return [
        Field(header, predicted, target.prediction_format),
        *(
            Field(header, values, None if values.dtype == object else target.detail_format)
            for header, values in details
        ),
    ]


def _added_fields(model: Model, answers: Answers) -> list[Field]:
    figures, bases, explanations = [], [], []
    for answer in answers.targets:
        target = answer.prediction.target
        figures += prediction_fields(model, answer.prediction)
        bases.append(Field(_own_header("Basis", model, target), answer.basis, centred=True))
        header = _own_header("Main reasons", model, target)
        explanations.append(Field(header, answer.reasons, widest=_WIDEST_REASONS))
    return [*figures, *bases, Field("Note", answers.notes), *explanations]


def prediction_columns(predictions: Sequence[Prediction]) -> list[Column]:
    """Each target's predictions, under the name that `apply` expressions use."""
    names, columns = prediction_names([own.target.name for own in predictions]), []
    for name, prediction in zip(names, predictions, strict=True):
        kind, values = prediction.target.column_type, prediction.predicted
        if kind.kind == "number":
            values = np.asarray(values, float)
        columns.append(Column.of(name, kind, values))
    return columns


def _class_cells(column: Column) -> NDArray[Any]:
    """Each class in its one spelling, and errors as text, so that formulas can count classes."""
    if not column.unreadable.any():
        return column.values
    cells = column.values.astype(object)
    cells[column.values != column.values] = None
    cells[column.unreadable] = [str(cell) for cell in column.cells[column.unreadable]]
    return cells


def computed_format(values: NDArray[Any]) -> str | None:
    """A number format for values that xlnn worked out."""
    if values.dtype.kind != "f":
        return None
    known = values[np.isfinite(values)]
    if (known == known.round()).all():
        return None
    size = float(np.median(np.abs(known)))
    return "#,##0.00" if size >= 10 else plain_format(size or 1.0, 4)


def _with_formulas(fields: list[Field], columns: Sequence[Column | None]) -> list[Field]:
    """`columns` holds the column behind each field that an expression can name."""
    named = {column.name: (i, column) for i, column in enumerate(columns) if column}
    cells = {name: f"{column_letters(i + 1)}{ROW}" for name, (i, _) in named.items()}
    kinds = {name: c.type.formula_kind for name, (_, c) in named.items()}
    fields = list(fields)
    for at, computed in named.values():
        if computed.expression is not None:
            expression = parse(computed.expression, list(named))
            with suppress(ExpressionError):  # too long for Excel: the values alone are still right
                fields[at] = replace(fields[at], formula=to_formula(expression, cells, kinds))
            # A formula must see the typed value, and not a number that was typed as text.
            for i, column in (named[name] for name in expression.columns):
                fields[i] = replace(fields[i], values=column.values)
    return fields
