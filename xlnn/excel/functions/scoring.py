"""Score a block of cells for a worksheet function, as `predict` would score them on a sheet."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.books.live.values import error_number
from xlnn.common.names import name_key
from xlnn.common.serials import EPOCH
from xlnn.errors import DataError
from xlnn.expr import parse
from xlnn.model.model import Head, Model
from xlnn.model.targets import Prediction
from xlnn.table import convert
from xlnn.table.base import Column, ColumnType, Table
from xlnn.table.locate.header_names import header_text, unique_names

Cells = NDArray[np.object_]

VALUE, REFERENCE, NUMBER, NOT_AVAILABLE = 2015, 2023, 2036, 2042  # CVErr's numbers for errors
_ERROR_NUMBERS = range(2000, 2100)
_NO_DAY = EPOCH.date()  # COM's date for a bare time of day


def block(argument: Any) -> Cells:
    """Return a cell, a row or rows of cells as a rectangle."""
    return np.array(argument, object, ndmin=2)


def score_block(
    model: Model, head: Head, inputs: Any, headers: Any, *, ranges: bool = False
) -> tuple[Prediction, NDArray[np.int64]]:
    """Return one target's answers, and for each row the error that takes their place, or 0.

    A formula has no Note column in which to say that it passed over a cell, so a row that holds
    an error value or a typing mistake gets an error.
    """
    cells, names = _laid_out(model, block(inputs), None if headers is None else block(headers))
    places = {name_key(name): at for at, name in enumerate(names)}
    errors = np.zeros(len(cells), np.int64)
    columns = []
    for name, kind in _needed(model, names, places):
        column = plain_cells(cells[:, places[name_key(name)]], errors)
        values, unreadable = convert(kind, column)
        errors[unreadable & (errors == 0)] = VALUE
        columns.append(Column(name, None, kind, values, column, unreadable, ""))
    errors[_blank_rows(cells)] = NOT_AVAILABLE
    table = Table("", "", np.arange(len(cells)), tuple(columns))
    return model.score(table, heads=[head], ranges=ranges).predictions[0], errors


def _laid_out(model: Model, cells: Cells, headers: Cells | None) -> tuple[Cells, list[str]]:
    """Return one case a row, and the columns' names. A single case may also run downwards."""
    names = model.features
    if headers is not None:
        texts = [header_text(cell) for cell in _row(headers)]
        names = unique_names(texts, range(1, len(texts) + 1))
    runs_down = cells.shape[1] == 1 if headers is None else headers.shape[1] == 1
    if runs_down and len(cells) == len(names):
        cells = cells.T
    if cells.shape[1] != len(names):
        raise DataError(f"There are {cells.shape[1]} columns for {len(names)} headers.")
    return cells, names


def _row(headers: Cells) -> Cells:
    return plain_cells(headers.ravel(), np.zeros(headers.size, np.int64))


def _needed(
    model: Model, names: Sequence[str], places: dict[str, int]
) -> list[tuple[str, ColumnType]]:
    """Return the given columns that are inputs, or that a computed input is made from."""
    wanted = {name_key(item.name): (item.name, item.type) for item in model.inputs}
    if not wanted.keys() <= places.keys():
        types = {name_key(name): kind for name, kind in model.types}
        computed = model.missing_computed(names)
        known = [*names, *(item.name for item in computed)]
        for item in reversed(computed):
            if name_key(item.name) in wanted:
                for source in parse(str(item.expression), known).columns:
                    kind = types.get(name_key(source), ColumnType("number"))
                    wanted.setdefault(name_key(source), (source, kind))
    return [found for key, found in wanted.items() if key in places]


def plain_cells(column: Cells, errors: NDArray[np.int64]) -> Cells:
    """Return cells as a book hands them over, and note the rows that hold error values."""
    if set(map(type, column)) <= {float, str, bool, type(None)}:
        return column
    column = column.copy()
    for row, cell in enumerate(column):
        if isinstance(cell, dt.datetime):  # COM gives it a time zone that the cell does not have
            is_time = cell.date() == _NO_DAY
            column[row] = cell.time() if is_time else dt.datetime.combine(cell.date(), cell.time())
        elif type(cell) is int:
            is_error = error_number(cell) in _ERROR_NUMBERS
            column[row] = None if is_error else float(cell)
            errors[row] = errors[row] or is_error * error_number(cell)
    return column


def _blank_rows(cells: Cells) -> NDArray[np.intp]:
    rows = np.arange(len(cells))
    for column in cells.T:
        rows = rows[[cell is None or cell == "" for cell in column[rows]]]
        if not len(rows):
            break
    return rows
