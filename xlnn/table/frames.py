"""Tables to and from pandas, which is imported only when one of these is called."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from xlnn.common.names import Headers
from xlnn.errors import DataError
from xlnn.table.base import Column, ColumnType, Table, all_whole
from xlnn.table.cells.labels import as_text
from xlnn.table.cells.scan import BLANK, WORD, scan_column
from xlnn.table.locate.header_names import header_text, unique_names
from xlnn.table.places import Place
from xlnn.table.types.columns import build_column
from xlnn.table.types.inference import label_type

if TYPE_CHECKING:
    import pandas as pd


def array_column(name: str, array: NDArray[Any]) -> Column:
    """Make a column of values that were worked out, in which text is only ever text."""
    if array.dtype.kind in "fiuM":
        return _typed_column(name, array)
    scan = scan_column(array.astype(object))
    texts = np.array([isinstance(cell, str) for cell in scan.cells.tolist()], bool)
    place = Place("", name, None, np.arange(len(array)))
    if not texts.any():
        return build_column(scan, place)
    scan.kinds[texts & (scan.kinds != BLANK)] = WORD
    return build_column(scan, place, stored=replace(label_type(scan)[0], tick=False))


def _typed_column(name: str, array: NDArray[Any]) -> Column:
    dated = array.dtype.kind == "M"
    values = array.astype("datetime64[us]" if dated else np.float64)
    infinite = np.zeros(len(values), bool) if dated else np.isinf(values)
    if infinite.any():
        values[infinite] = np.nan
    type = ColumnType("date" if dated else "number")
    return Column(name, None, type, values, values, infinite, reason="")


def from_frame(frame: pd.DataFrame, types: Mapping[str, ColumnType] | None = None) -> Table:
    """Read a DataFrame as if it stood on a sheet with its header in row 1."""
    import pandas as pd

    from xlnn.books.frame_book import series_cells

    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"Expected a pandas DataFrame, not {type(frame).__name__}.")
    rows = np.arange(2, len(frame) + 2)
    given = _frame_columns(frame, types or {})
    headers = Headers(list(given))
    stored = {headers.find(name): (name, type) for name, type in (types or {}).items()}
    columns = []
    for position, (header, series) in enumerate(given.items(), 1):
        name, wanted = stored.get(header, (header, None))
        if isinstance(series.dtype, pd.DatetimeTZDtype):
            series = series.dt.tz_localize(None)
        if wanted is None and isinstance(series.dtype, pd.CategoricalDtype):
            wanted = ColumnType("category")
        kind = {"f": "number", "i": "number", "u": "number", "M": "date"}.get(series.dtype.kind)
        if kind and (wanted is None or wanted.kind == kind):
            array = series.to_numpy() if kind == "date" else series.to_numpy(float, na_value=np.nan)
            column = _typed_column(name, array)
        else:
            place = Place("", name, None, rows - 1)
            column = build_column(scan_column(series_cells(series)), place, stored=wanted)
        columns.append(replace(column, position=position))
    return Table("", "", rows, tuple(columns))


def _frame_columns(frame: pd.DataFrame, wanted: Iterable[str]) -> dict[str, pd.Series[Any]]:
    """Return the columns by header, and the levels of the index that stand for `wanted` ones."""
    from xlnn.books.frame_book import index_columns

    labels = [" ".join(map(as_text, c if isinstance(c, tuple) else [c])) for c in frame.columns]
    names = unique_names([header_text(label) for label in labels], range(1, len(labels) + 1))
    columns = {name: frame.iloc[:, at] for at, name in enumerate(names)}
    headers = Headers(names)
    missing = Headers([name for name in wanted if headers.find(name) is None])
    levels = {header_text(name): level for name, level in index_columns(frame)}
    return columns | {name: level for name, level in levels.items() if missing.find(name)}


def to_frame(table: Table, *, keep_index_column: bool = False) -> pd.DataFrame:
    """Rows keep the labels they had before `rows` and `query`, as they would in pandas."""
    import pandas as pd

    frame = pd.DataFrame({column.name: _series(column) for column in table.columns}, copy=False)
    if table.index is not None:
        return frame.set_index(table.index, drop=not keep_index_column)
    return frame if table.places is None else frame.set_axis(pd.Index(table.places))


def _series(column: Column) -> pd.Series[Any]:
    import pandas as pd

    values, dtype = column.values, column.dtype
    if dtype == "object" or (dtype is None and (column.type.tick or _holds_times(column))):
        values = np.where(column.filled, column.cells.astype(object), np.array(None))
    if values.dtype == object:
        items = values.tolist()
        if set(map(type, items)) != {str}:
            items = [_plain(item) for item in items]
        series = pd.Series(items, dtype=object if dtype in ("object", "str") else None)
        if dtype == "str":  # before pandas 3, astype would turn blanks into the text 'nan'
            return series.infer_objects()
    elif dtype is None and column.position is not None and is_whole(column):
        series = pd.Series(values.astype(np.int64))
    else:
        series = pd.Series(values)
    return series if dtype is None else series.astype(pd.api.types.pandas_dtype(dtype))


def is_whole(column: Column) -> bool:
    """Whether it holds whole numbers with no blanks, which pandas would keep as integers."""
    values = column.values
    if column.type.kind != "number" or "float" in (column.dtype or ""):
        return False
    return all_whole(values) and bool((np.abs(values) < 2**63).all())


def _holds_times(column: Column) -> bool:
    cells = column.cells
    if column.type.kind != "number" or cells.dtype != object:
        return False
    return all(isinstance(cell, dt.time | dt.timedelta) for cell in cells[column.filled])


def _plain(item: object) -> object:
    if isinstance(item, float) and item.is_integer():
        return int(item)
    return np.nan if item is None else item
