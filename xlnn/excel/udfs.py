"""The worksheet functions, as the wrappers in vba/XlnnFunctions.bas call them.

One that uses a model takes the stored model (its checksum, or all its cells), whether the workbook
counts dates from 1904, and then the formula's own arguments. Each returns rows of cells in which
every number is a float, and an int is the number of an Excel error.
"""

# ruff: noqa: N802
from __future__ import annotations

import functools
import inspect
import logging
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
import xlwings as xw
from numpy.typing import NDArray

from xlnn.common.names import name_key
from xlnn.common.serials import to_serials
from xlnn.errors import StoredModelError, XlnnError
from xlnn.excel.functions.scoring import NOT_AVAILABLE, NUMBER, REFERENCE, VALUE, block, score_block
from xlnn.model.model import Head, Model
from xlnn.model.store.format import decode
from xlnn.table import label_key
from xlnn.table.cells.labels import as_text

Rows = list[list[Any]]
Answer = tuple[NDArray[Any], NDArray[np.int64]]  # cells, and each row's error or 0

SEND_MODEL = 0  # asks the wrapper for the model's cells, which are too many to send every time
_KEPT_MODELS = 8
_LONGEST_TEXT = 255  # Excel refuses an array that holds a longer one
_NO_ANSWER: Answer = np.zeros((1, 1)), np.array([NOT_AVAILABLE])
_models: OrderedDict[str, Model] = OrderedDict()  # by checksum


def _worksheet_function(function: Callable[..., Rows]) -> Any:
    """Declare a function to xlwings, and have it answer with an error where it would raise one."""

    @functools.wraps(function)
    def guarded(*arguments: Any) -> Rows:
        try:
            return function(*arguments)
        except StoredModelError:
            return [[REFERENCE]]
        except XlnnError:
            return [[VALUE]]
        except Exception:  # a cell has no room for the details
            logging.exception("%s failed.", function.__name__)
            return [[VALUE]]

    # "raw" spares a block xlwings' cell-by-cell cleaning, which also turns errors into blanks.
    declared = xw.ret("raw")(guarded)
    for name in inspect.signature(function).parameters:
        declared = xw.arg(name, "raw")(declared)
    return xw.func(declared)


def _model_function(answer: Callable[[Model, list[Head], Any, Any, Any], Answer]) -> Any:
    """Make a worksheet function of one that is given the model and the targets to choose from."""

    def function(
        stored: Any, date1904: Any, given: Any, headers: Any, outcome: Any, target: Any = None
    ) -> Rows:
        model = _model(stored)
        if model is None:
            return [[SEND_MODEL]]
        wanted = None if target in (None, "") else name_key(as_text(target))
        heads = [head for head in model.heads if wanted in (None, name_key(head.target.name))]
        found = answer(model, heads, given, headers, outcome) if heads else _NO_ANSWER
        return _for_excel(*found, bool(date1904))

    function.__name__, function.__doc__ = answer.__name__, answer.__doc__
    return _worksheet_function(function)


@_model_function
def XLNN_PREDICT(model: Model, heads: list[Head], inputs: Any, headers: Any, _: Any) -> Answer:
    """The predicted number, date or class of each row."""
    prediction, errors = score_block(model, heads[0], inputs, headers)
    return prediction.predicted[:, None], errors


@_model_function
def XLNN_PROBABILITY(
    model: Model, heads: list[Head], inputs: Any, headers: Any, outcome: Any
) -> Answer:
    """The probability of the classes asked for, or else of every class."""
    for head in heads:
        keys = [label_key(label) for label in head.classes]
        wanted = keys if outcome is None else [label_key(label) for label in block(outcome).flat]
        if keys and set(wanted) <= set(keys):
            prediction, errors = score_block(model, head, inputs, headers)
            return prediction.outputs[:, [keys.index(key) for key in wanted]], errors
    return _NO_ANSWER


@_model_function
def XLNN_RANGE(model: Model, heads: list[Head], inputs: Any, headers: Any, _: Any) -> Answer:
    """The low and high ends of each row's 90% range."""
    prediction, errors = score_block(model, heads[0], inputs, headers, ranges=True)
    if prediction.ranges is None:
        return _NO_ANSWER
    return prediction.ranges, errors


@_model_function
def XLNN_METRIC(model: Model, heads: list[Head], metric: Any, *_: Any) -> Answer:
    """An error measured on held-out rows, or the model's targets, inputs or classes."""
    head = heads[0]
    facts: dict[str, Any] = {"target": head.target.name, "targets": list(model.targets)}
    facts |= {"inputs": model.features, "classes": head.classes or None, **head.metrics}
    by_key = {name_key(name.replace("_", " ")): fact for name, fact in facts.items()}
    found = by_key.get(name_key(str(metric).replace("_", " ")))
    return _NO_ANSWER if found is None else (block(found), np.zeros(1, np.int64))


@_worksheet_function
def XLNN_FORECAST(date1904: Any, values: Any, dates: Any, ahead: Any, details: Any) -> Rows:
    """A series' next values. With `details`, each has its time before it and its range after."""
    from xlnn.excel.functions.series import forecast_block

    return forecast_block(values, dates, ahead, details, bool(date1904))


def _model(stored: Any) -> Model | None:
    """Return the model with this checksum or these cells, decoding each model only once."""
    if isinstance(stored, str):
        if stored in _models:
            _models.move_to_end(stored)
        return _models.get(stored)
    lines = block(stored)[:, 0].tolist()
    model = decode(lines)
    _models[lines[1]] = model
    if len(_models) > _KEPT_MODELS:
        _models.popitem(last=False)
    return model


def _for_excel(cells: NDArray[Any], errors: NDArray[np.int64], date1904: bool) -> Rows:
    if cells.dtype.kind == "M":
        cells = to_serials(cells, date1904)
    if cells.dtype == object:
        rows = [[_label(cell) for cell in row] for row in cells.tolist()]
    else:
        rows = cells.astype(np.float64).tolist()
        errors = np.where(errors | np.isfinite(cells).all(axis=1), errors, NUMBER)
    for row in np.flatnonzero(errors).tolist():
        rows[row] = [int(errors[row])] * cells.shape[1]
    return rows


def _label(cell: Any) -> str | bool | float:
    if isinstance(cell, str):
        return cell[:_LONGEST_TEXT]
    return cell if isinstance(cell, bool) else float(cell)
