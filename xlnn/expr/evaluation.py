"""Work out an expression on whole columns."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from xlnn.common.serials import to_moments, to_serials
from xlnn.expr.functions.operation import Array, Kind, UnusableError
from xlnn.expr.functions.operations import CONVERSIONS
from xlnn.expr.steps import TypedStep, plan
from xlnn.expr.syntax.parser import parse
from xlnn.expr.tree import ConstantNode, Expression, PlacedError, Reference

_KIND_OF_DTYPE: dict[str, Kind] = {"f": "number", "i": "number", "M": "date", "b": "flag"}


def evaluate(expression: Expression, values: Mapping[str, Array], rows: int) -> Array:
    """Return one result a row: float64, datetime64[us], bool, or objects.

    Blanks, which include whatever cannot be worked out, are NaN, NaT and None. A bool array
    among `values` is a tick-or-blank column, in which False is the blank.
    """
    try:
        with np.errstate(all="ignore"):
            step = _planned(expression, values)
            return np.broadcast_to(_handed_out(step.kind, _worked_out(step, values)), rows).copy()
    except PlacedError as error:
        raise error.shown_in(expression.text) from None


def with_totals_fixed(expression: Expression, values: Mapping[str, Array]) -> Expression:
    """Return an expression that gives a row the same result whichever rows come with it.

    Each whole-column figure, such as an average, is typed out. And what these values have shown to
    be no slip is not refused later, when a few new rows might make it look like one.
    """
    text, done_from = expression.text, len(expression.text)
    for total in sorted(expression.totals, key=lambda total: -total.end):
        if total.end <= done_from:
            figure = evaluate(replace(expression, root=total.node, condition=False), values, 1)[0]
            if isinstance(figure, np.datetime64):
                typed = "None" if np.isnat(figure) else f'DATEVALUE("{str(figure)[:19]}")'
            else:
                typed = "None" if np.isnan(figure) else f"({float(figure)!r})"
            text, done_from = text[: total.start] + typed + text[total.end :], total.start
    if not expression.condition and _planned(expression, values).is_wary:
        text = f"{text[: expression.start]}IFERROR({text[expression.start :]}, None)"
    return parse(text, sorted(expression.columns), condition=expression.condition)


def _planned(expression: Expression, values: Mapping[str, Array]) -> TypedStep:
    dtypes = {name: values[name].dtype.kind for name in expression.columns}
    return plan(expression, {name: _KIND_OF_DTYPE.get(d, "label") for name, d in dtypes.items()})


def _held(kind: Kind, values: object) -> Array:
    """Values as operations take them. A constant has one row, which numpy repeats as needed."""
    if kind in ("text", "label"):
        return np.atleast_1d(np.asarray(values, dtype=object))
    numbers = np.atleast_1d(np.asarray(values, dtype=float))
    return np.where(np.isinf(numbers), np.nan, numbers)


def _worked_out(step: TypedStep, values: Mapping[str, Array], wary: bool = True) -> Array:
    source = step.source
    if isinstance(source, ConstantNode):
        return _held(step.kind, "" if step.kind == "text" and step.is_blank else source.value)
    if isinstance(source, Reference):
        column = values[source.name]
        return _held(step.kind, to_serials(column) if step.kind == "date" else column)
    arguments = [
        _worked_out(argument, values, wary and not (step.name == "iferror" and place == 0))
        for place, argument in enumerate(step.arguments)
    ]
    try:
        return _held(step.kind, source.compute(*arguments))
    except UnusableError as cause:
        if wary or cause.instead is None:
            raise PlacedError(step.at, str(cause)) from None
        return cause.instead


def _handed_out(kind: Kind, result: Array) -> Array:
    if kind == "number":
        return result + 0.0  # no negative zero
    if kind == "date":
        return to_moments(result)
    if kind == "flag" and not np.isnan(result).any():
        return np.asarray(result == 1)
    return result if kind == "label" else _held("label", CONVERSIONS[kind, "label"].compute(result))
