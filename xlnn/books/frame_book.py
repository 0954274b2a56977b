"""A pandas DataFrame as a book of one sheet, with its header in row 1."""

from __future__ import annotations

import datetime as dt
import math
import numbers
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xlnn.books import grids
from xlnn.books.base import Grid, Region, SheetInfo, check_sheet
from xlnn.books.checks import legal_name
from xlnn.errors import DataError
from xlnn.sheet import Area, CellError, Scalar, Sheet

_INFINITE = CellError("#NUM!")  # what Excel shows for a number that it cannot hold


class FrameBook:
    """The `Book` for a DataFrame. It takes no sheets, and the frame is never changed."""

    label = "the DataFrame"
    destination = None
    holds_data = False

    def __init__(self, frame: pd.DataFrame, sheet: str) -> None:
        if frame.empty:
            raise DataError(
                "The DataFrame has no rows or no columns. Pass one that holds the table."
            )
        self._sheet = legal_name(sheet)
        self._columns = [
            *index_columns(frame),
            *((_header(name), frame.iloc[:, at]) for at, name in enumerate(frame.columns)),
        ]

    def sheets(self) -> Sequence[SheetInfo]:
        """Return the one sheet."""
        return [SheetInfo(self._sheet)]

    def regions(self) -> Sequence[Region]:
        """Return the frame as an Excel table, so that its header and edges are not guessed at."""
        area = Area(1, 1, len(self._columns[0][1]) + 1, len(self._columns))
        return [Region("", self._sheet, area, is_table=True)]

    def read(self, sheet: str) -> Grid:
        """Return the cells that the frame would fill on a sheet."""
        check_sheet(sheet, [self._sheet], self.label)
        return self._grid

    def has_additions(self, sheet: str, charts: int) -> bool:
        """Return False, since a frame has only cells."""
        return False

    def is_as_written(self, sheet: str) -> bool:
        """Return False, since xlnn did not write it."""
        return False

    def is_referred_to(self, sheet: str, ignoring: Collection[str]) -> bool:
        """Return False, since a frame has no formulas."""
        return False

    def check_writable(self, names: Sequence[str]) -> None:
        """Accept any names, since nothing is written."""

    def write(self, sheets: Sequence[Sheet], keep: Mapping[str, str] | None = None) -> None:
        """Write nothing."""

    @cached_property
    def _grid(self) -> Grid:
        cells = np.empty((len(self._columns[0][1]) + 1, len(self._columns)), object)
        for at, (name, column) in enumerate(self._columns):
            cells[0, at], cells[1:, at] = name or None, series_cells(column)
        rows, columns = (np.arange(1, count + 1) for count in cells.shape)
        categories = [
            at for at, (_, column) in enumerate(self._columns, 1) if column.dtype == "category"
        ]
        return grids.compact(self._sheet, rows, columns, cells, categories=categories)


def index_columns(frame: pd.DataFrame) -> list[tuple[str, pd.Series[Any]]]:
    """The levels of the index that have a name or hold dates. Others only number the rows."""
    levels = (frame.index.get_level_values(level) for level in range(frame.index.nlevels))
    return [
        ("Date" if level.name is None else _header(level.name), level.to_series())
        for level in levels
        if level.name not in list(frame.columns)
        and (level.name is not None or isinstance(level, pd.DatetimeIndex | pd.PeriodIndex))
    ]


def _header(label: object) -> str:
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def series_cells(column: pd.Series[Any]) -> NDArray[np.object_]:
    """Return a column's values as a sheet would hold them."""
    if column.dtype.kind == "f":
        values = column.to_numpy(float, na_value=np.nan)
        cells = values.astype(object)
        cells[np.isnan(values)], cells[np.isinf(values)] = None, _INFINITE
        return cells
    if column.dtype != object:  # among objects, True and 1 would count as one value
        places, distinct = column.factorize()
        return np.asarray(np.array([*map(_cell, distinct.tolist()), None], object)[places])
    cells = np.full(len(column), None, object)
    filled = column.notna().to_numpy()
    cells[filled] = [_cell(value) for value in column[filled].tolist()]
    return cells


def _cell(value: Any) -> Scalar:
    """Return a value as a sheet would hold it. A time keeps the clock of its own zone."""
    if isinstance(value, str | bool | dt.time):
        return value if value != "" else None
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, dt.timedelta | np.timedelta64):
        return pd.Timedelta(value).to_pytimedelta()
    if isinstance(value, numbers.Integral) and abs(int(value)) > 2**53:
        return str(value)  # a long identifier, which a float would round
    if isinstance(value, numbers.Real | Decimal):
        return float(value) if math.isfinite(value) else _INFINITE
    if isinstance(value, pd.Period | np.datetime64):
        value = value.start_time if isinstance(value, pd.Period) else pd.Timestamp(value)
    if isinstance(value, dt.datetime):
        day, time = value.date(), value.time()
        return day if time == dt.time() else dt.datetime.combine(day, time)
    return value if isinstance(value, dt.date) else str(value)
