"""Make a `Grid` from cells as a reader hands them over."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import python_calamine
from numpy.typing import NDArray

from xlnn.books import limits
from xlnn.books.base import Grid
from xlnn.errors import WorkbookError
from xlnn.sheet import CellError


def from_calamine(rows: Sequence[Sequence[Any]]) -> tuple[NDArray[np.object_], set[type]]:
    """Return calamine's rows as cells, and the types that were found in them."""
    cells = rectangle(rows, len(rows[0]) if rows else 0)
    types = set(map(type, itertools.chain.from_iterable(rows)))
    if python_calamine.CellError in types:
        for place in places_of(cells, python_calamine.CellError):
            cells[place] = CellError(cells[place].value)
    return cells, types


@contextmanager
def dates_in_range(sheet: str) -> Iterator[None]:
    """Explain calamine's failure on a number that is far too large for its date format."""
    try:
        yield
    except BaseException as error:
        if not isinstance(error, OverflowError) and not is_panic(error):
            raise
        raise WorkbookError(
            f"Sheet '{sheet}' has a number that is too large for its date or time format, so Excel "
            "shows it as #####. Give that cell the General format."
        ) from error


def is_panic(error: BaseException) -> bool:
    """Whether calamine's Rust code gave up. That is no Exception, and cannot be imported."""
    return type(error).__name__ == "PanicException"


def rectangle(rows: Sequence[Iterable[Any]], width: int) -> NDArray[np.object_]:
    """Return rows of equal length as an array of objects."""
    flat = np.fromiter(itertools.chain.from_iterable(rows), object, len(rows) * width)
    return flat.reshape(len(rows), width)


def places_of(cells: NDArray[np.object_], kind: type) -> list[tuple[int, int]]:
    """Return the row and column of each cell of exactly this type."""
    width = cells.shape[1]
    return [divmod(at, width) for at, cell in enumerate(cells.flat) if type(cell) is kind]


def scattered(
    sheet: str,
    rows: NDArray[np.int64],
    columns: NDArray[np.int64],
    values: NDArray[np.object_],
    **details: Any,
) -> Grid:
    """Return the grid of cells that come one by one, each with its row and column."""
    rows, down = np.unique(rows, return_inverse=True)
    columns, across = np.unique(columns, return_inverse=True)
    limits.check_cells(sheet, len(rows), len(columns))
    cells = np.empty((len(rows), len(columns)), object)
    cells[down, across] = values
    return compact(sheet, rows, columns, cells, **details)


def compact(
    sheet: str,
    rows: NDArray[np.int64],
    columns: NDArray[np.int64],
    cells: NDArray[np.object_],
    unsaved: Sequence[tuple[int, int]] = (),
    **details: Any,
) -> Grid:
    """Return a grid without its empty rows and columns. An unsaved formula is not empty."""
    keep_rows, keep_columns = _in_use(cells), _in_use(cells.T)
    if unsaved:
        places = np.array(unsaved)
        keep_rows[rows.searchsorted(places[:, 0])] = True
        keep_columns[columns.searchsorted(places[:, 1])] = True
    if not (keep_rows.all() and keep_columns.all()):
        cells = cells[np.ix_(keep_rows, keep_columns)]
    return Grid(sheet, rows[keep_rows], columns[keep_columns], cells, unsaved=unsaved, **details)


def _in_use(cells: NDArray[np.object_]) -> NDArray[np.bool_]:
    """Say which rows hold anything. Most are settled by their first cells."""
    used: NDArray[np.bool_] = np.not_equal(cells[:, :2], np.array(None)).any(axis=1)
    used[~used] = np.not_equal(cells[~used], np.array(None)).any(axis=1)
    return used
