"""The worksheet functions, as the wrappers in vba/XlnnFunctions.bas call them.

Each takes the stored model (its checksum, or all its cells), whether the workbook counts dates
from 1904, and then the formula's own arguments. Each returns rows of cells in which every number
is a float, and an int is the number of an Excel error.
"""

# ruff: noqa: N802
from __future__ import annotations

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
from xlnn.model.model import Model
from xlnn.model.store.format import decode
from xlnn.table import label_key

Answer = tuple[NDArray[Any], NDArray[np.int64]]  # cells, and each row's error or 0

SEND_MODEL = 0  # asks the wrapper for the model's cells, which are too many to send every time
_KEPT_MODELS = 8
_LONGEST_TEXT = 255  # Excel refuses an array that holds a longer one
_NO_ANSWER: Answer = np.zeros((1, 1)), np.array([NOT_AVAILABLE])
_models: OrderedDict[str, Model] = OrderedDict()  # by checksum


def _worksheet_function(answer: Callable[[Model, Any, Any, Any], Answer]) -> Any:
    """Make a function that xlwings can call of one that is given the decoded model."""

    def function(stored: Any, date1904: Any, given: Any, headers: Any, outcome: Any) -> Any:
        try:
            model = _model(stored)
            if model is None:
                return [[SEND_MODEL]]
            return _for_excel(*answer(model, given, headers, outcome), bool(date1904))
        except StoredModelError:
            return [[REFERENCE]]
        except XlnnError:
            return [[VALUE]]
        except Exception:  # a cell has no room for the details
            logging.exception("%s failed.", answer.__name__)
            return [[VALUE]]

    # "raw" spares a block xlwings' cell-by-cell cleaning, which also turns errors into blanks.
    declared = xw.ret("raw")(function)
    for name in ("stored", "date1904", "given", "headers", "outcome"):
        declared = xw.arg(name, "raw")(declared)
    declared.__name__, declared.__doc__ = answer.__name__, answer.__doc__
    return xw.func(declared)


@_worksheet_function
def XLNN_PREDICT(model: Model, inputs: Any, headers: Any, _: Any) -> Answer:
    """The predicted number, date or class of each row."""
    prediction, errors = score_block(model, model.heads[0], inputs, headers)
    return prediction.predicted[:, None], errors


@_worksheet_function
def XLNN_PROBABILITY(model: Model, inputs: Any, headers: Any, outcome: Any) -> Answer:
    """The probability of the classes asked for, or else of every class."""
    keys = [label_key(label) for label in model.classes]
    wanted = keys if outcome is None else [label_key(label) for label in block(outcome).flat]
    if not keys or not set(wanted) <= set(keys):
        return _NO_ANSWER
    prediction, errors = score_block(model, model.heads[0], inputs, headers)
    return prediction.outputs[:, [keys.index(key) for key in wanted]], errors


@_worksheet_function
def XLNN_RANGE(model: Model, inputs: Any, headers: Any, _: Any) -> Answer:
    """The low and high ends of each row's 90% range."""
    prediction, errors = score_block(model, model.heads[0], inputs, headers, ranges=True)
    if prediction.ranges is None:
        return _NO_ANSWER
    return prediction.ranges, errors


@_worksheet_function
def XLNN_METRIC(model: Model, metric: Any, *_: Any) -> Answer:
    """An error measured on held-out rows, or the model's target, inputs or classes."""
    facts: dict[str, Any] = {"target": model.target, "inputs": model.features}
    facts |= {"classes": model.classes or None, **model.metrics}
    by_key = {name_key(name.replace("_", " ")): fact for name, fact in facts.items()}
    found = by_key.get(name_key(str(metric).replace("_", " ")))
    return _NO_ANSWER if found is None else (block(found), np.zeros(1, np.int64))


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


def _for_excel(cells: NDArray[Any], errors: NDArray[np.int64], date1904: bool) -> list[list[Any]]:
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
