"""Print an expression as an Excel 2016 formula that gives what `evaluate` gives."""

import re
from collections.abc import Mapping

import numpy as np

from xlnn.common.serials import to_moments
from xlnn.expr.excel.code import BLANK, Code, filled, nesting, number_code, text_code
from xlnn.expr.functions import labels
from xlnn.expr.functions.operation import MAX_ARGUMENTS, Kind
from xlnn.expr.functions.operations import TOTALS
from xlnn.expr.steps import TypedStep, plan
from xlnn.expr.tree import ConstantNode, Expression, PlacedError, Plain, Reference
from xlnn.sheet import MAX_FORMULA, ROW

_KINDS: dict[str, Kind] = {"number": "number", "date": "date", "tick": "flag"}
_MOST_NESTING = 64


def to_formula(expression: Expression, cells: Mapping[str, str], kinds: Mapping[str, str]) -> str:
    """Return the formula, given each column's cell in this row and its `ColumnType.kind`.

    The kind of a tick-or-blank column is "tick". A blank result is "". A whole-column figure reads
    the whole of its cell's column. What is too large for Excel raises ExpressionError.
    """
    try:
        step = plan(
            expression, {name: _KINDS.get(kinds[name], "label") for name in expression.columns}
        )
        formula = "=" + _printed(step, cells).otherwise('""').text
        # ROW becomes a row's number, of up to seven digits.
        if len(formula) + 6 * formula.count(ROW) > MAX_FORMULA or nesting(formula) > _MOST_NESTING:
            raise _too_large(step)
    except PlacedError as error:
        raise error.shown_in(expression.text) from None
    return formula


def _too_large(step: TypedStep) -> PlacedError:
    return PlacedError(
        step.at,
        f"As an Excel formula this would pass Excel's limit of {MAX_FORMULA:,} characters, "
        f"{_MOST_NESTING} levels or {MAX_ARGUMENTS} arguments. "
        "Split it into several computed columns.",
    )


def _printed(step: TypedStep, cells: Mapping[str, str]) -> Code:
    source = step.source
    if isinstance(source, ConstantNode):
        return _constant(step.kind, source.value)
    if isinstance(source, Reference):
        cell = cells[source.name]
        if step.is_tick:
            return labels.ticked(cell)
        return Code(cell, needs=(f'{cell}<>""' if step.kind == "label" else f"ISNUMBER({cell})",))
    if source.name == "iferror" and step.arguments[1].is_blank:
        return _printed(step.arguments[0], cells)
    arguments = [_printed(argument, cells) for argument in step.arguments]
    if source.name in TOTALS:
        arguments[0] = _whole_column(step.arguments[0], cells)
    code = source.formula(*arguments)
    if len(code.text) > MAX_FORMULA or len(arguments) > MAX_ARGUMENTS:
        raise _too_large(step)
    return code


def _whole_column(step: TypedStep, cells: Mapping[str, str]) -> Code:
    if not isinstance(step.source, Reference):
        raise PlacedError(step.at, "Excel's formulas can total only a column of numbers or dates.")
    return Code(re.sub(rf"\$?([A-Z]+)\$?[\d{ROW}]+$", r"$\1:$\1", cells[step.source.name]))


def _constant(kind: Kind, value: Plain) -> Code:
    if value is None:
        return text_code("") if kind == "text" else BLANK
    if isinstance(value, str):
        return text_code(value)
    if isinstance(value, bool):
        return Code(str(value).upper())
    return _date(value) if kind == "date" else number_code(value)


def _date(serial: float) -> Code:
    """By its parts, since some workbooks count their days from 1904."""
    when = to_moments(np.array([serial]))[0].item()
    if when.year < 1900:
        return number_code(serial)
    day = Code(f"DATE({when.year},{when.month},{when.day})")
    time = Code(f"TIME({when.hour},{when.minute},{when.second})")
    return filled("{0}+{1}", (day, time)) if serial % 1 else day
