"""What every writer needs to know of a `Sheet`: which value goes where, and how wide it is."""

from __future__ import annotations

import datetime as dt
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.books.base import Grid
from xlnn.books.number_formats import DATE, DURATION, MOMENT, TIME, shows_time
from xlnn.common.serials import SECONDS_A_DAY
from xlnn.common.statistics import thinned
from xlnn.sheet import (
    HEADER,
    ROW,
    Area,
    Block,
    Field,
    Formula,
    Sheet,
    Style,
    Value,
)

_MILLISECONDS_A_DAY = SECONDS_A_DAY * 1000
_TOP_ROWS, _SAMPLE = 200, 40  # cells from which a column's width is judged
# Widths, in characters.
_NARROWEST, _WIDEST_COPY, _WIDEST = 9, 30, 255
_FILTER_BUTTON, _LONGEST_NUMBER = 4, 12
_BOLD = 1.1  # a header's characters are so many times as wide


@dataclass(frozen=True)
class Strip:
    """Cells one under the other, in one style."""

    row: int
    column: int
    values: NDArray[Any] | Sequence[Value]
    style: Style
    formula: str | None = None  # as for a `Field`

    @property
    def end(self) -> int:
        """The row after the last."""
        return self.row + len(self.values)

    def cells(self, start: int, end: int) -> Sequence[Value]:
        """Return the values of these rows of the sheet as Python objects; NaN is None."""
        values = self.values[start - self.row : end - self.row]
        if isinstance(values, np.ndarray):
            values = (values.astype("M8[us]") if values.dtype.kind == "M" else values).tolist()
        cells = [plain(value) for value in values]
        if not self.formula:
            return cells
        return [
            Formula(self.formula.replace(ROW, str(row)), value)
            for row, value in enumerate(cells, start)
        ]


def plain(value: Any) -> Any:
    """Return numpy's scalars as Python's, and NaN and NaT as None."""
    if isinstance(value, np.generic):
        value = (value.astype("M8[us]") if isinstance(value, np.datetime64) else value).item()
    return None if value != value else value


def strips(sheet: Sheet) -> list[Strip]:
    """Return all the cells of a sheet. Where two strips overlap, the later one wins."""
    found = []
    for column, field in enumerate(sheet.fields, 1):
        found.append(Strip(1, column, [field.header], HEADER))
        style = Style(field_format(field), align="center" if field.centred else None)
        found.append(Strip(2, column, field.values, style, field.formula))
    for block in sheet.blocks:
        row = block.row
        for _, run in itertools.groupby(block.rows, len):
            rows = list(run)
            columns = list(zip(*rows, strict=True))
            columns += [(None,) * len(rows)] * (block.span - 1)
            found += (
                Strip(row, at, cells, block.style) for at, cells in enumerate(columns, block.column)
            )
            row += len(rows)
    return [_to_the_millisecond(strip) for strip in found if len(strip.values)]


def _to_the_millisecond(strip: Strip) -> Strip:
    """Readers round a number that shows as a time, each in its own way, unless it is round."""

    def rounded(days: Any) -> Any:
        return np.rint(days * _MILLISECONDS_A_DAY) / _MILLISECONDS_A_DAY

    values = strip.values
    if not shows_time(strip.style.number_format):
        return strip
    if isinstance(values, np.ndarray):
        return replace(strip, values=rounded(values)) if values.dtype.kind == "f" else strip
    return replace(strip, values=[float(rounded(v)) if type(v) is float else v for v in values])


def copy_of(grid: Grid, name: str) -> Sheet:
    """Return a sheet with the grid's cells at their own addresses."""
    blocks = [
        Block(
            int(grid.rows[down.start]),
            int(grid.columns[across.start]),
            grid.cells[down, across].tolist(),
        )
        for down, across in itertools.product(_runs(grid.rows), _runs(grid.columns))
    ]
    fitted = {
        column: min(_fitting_width(Field("", cells[:_TOP_ROWS])) + 1, _WIDEST_COPY)
        for column, cells in zip(grid.columns.tolist(), grid.cells.T, strict=True)
    }
    fitted |= dict.fromkeys(grid.hidden_columns, 0)
    return Sheet(name, blocks=tuple(blocks), widths=fitted, mark="data")


def _runs(numbers: NDArray[np.int64]) -> list[slice]:
    """Return the stretches within which the numbers rise by one."""
    starts = np.flatnonzero(np.diff(numbers, prepend=-1) != 1).tolist()
    return [slice(*ends) for ends in itertools.pairwise([*starts, len(numbers)])]


def column_cells(cells: Iterable[Strip], column: int, top: int, bottom: int) -> list[Value]:
    """Return one column's values from `top` to `bottom`, with formulas as their results."""
    found: list[Value] = [None] * (bottom - top + 1)
    for strip in cells:
        start, end = max(strip.row, top), min(strip.end, bottom + 1)
        if strip.column == column and start < end:
            found[start - top : end - top] = strip.cells(start, end)
    return [cell.value if isinstance(cell, Formula) else cell for cell in found]


def merges(sheet: Sheet) -> Iterator[Area]:
    """Yield the cells that the sheet's blocks merge."""
    for block in sheet.blocks:
        for row in range(block.row, block.row + len(block.rows)) if block.span > 1 else ():
            yield Area(row, block.column, row, block.column + block.span - 1)


def table_area(sheet: Sheet) -> Area | None:
    """Return the cells that the sheet's table fills, header included."""
    if not sheet.fields:
        return None
    return Area(1, 1, 1 + max(len(field.values) for field in sheet.fields), len(sheet.fields))


def field_format(field: Field) -> str | None:
    """Return a field's number format. Dates always get one that shows them as dates."""
    if field.values.dtype.kind != "M" or shows_time(field.number_format):
        return field.number_format
    moments = field.values[~np.isnat(field.values)]
    return DATE if (moments == moments.astype("M8[D]")).all() else MOMENT


def cell_format(value: Value, number_format: str | None) -> str | None:
    """Return the format to write: a date must never show, or read back, as a bare number."""
    if isinstance(value, Formula):
        value = value.value
    if not isinstance(value, dt.date | dt.time | dt.timedelta) or shows_time(number_format):
        return number_format
    if isinstance(value, dt.datetime):
        return DATE if value.time() == dt.time() else MOMENT
    return DATE if isinstance(value, dt.date) else TIME if isinstance(value, dt.time) else DURATION


def widths(sheet: Sheet) -> dict[int, float]:
    """Return the widths asked for, and one that fits each of the table's other columns."""
    fitted = {
        column: _fitting_width(field)
        for column, field in enumerate(sheet.fields, 1)
        if column not in sheet.widths
    }
    return {
        column: min(width, _WIDEST) for column, width in sorted({**fitted, **sheet.widths}.items())
    }


def _fitting_width(field: Field) -> float:
    values, number_format = field.values, field_format(field)
    sample = thinned(values, _SAMPLE)
    if values.dtype.kind in "fi" and len(finite := values[np.isfinite(values)]):
        sample = np.array([finite.min(), finite.max(), *finite[:3]])
    cells = Strip(0, 0, sample, Style()).cells(0, len(sample))
    longest = max((_shown_length(cell, number_format) for cell in cells), default=0)
    return min(
        max(len(field.header) * _BOLD + _FILTER_BUTTON, longest + 2, _NARROWEST), field.widest
    )


def _shown_length(value: Value, number_format: str | None) -> int:
    number_format = cell_format(value, number_format)
    if value is None or isinstance(value, str | bool):
        return len(str(value or ""))
    if number_format and shows_time(number_format):
        return len(number_format) + 2 + 5 * len(re.findall("mmmm|dddd", number_format))
    if number_format and isinstance(value, int | float):
        return len(f"{value:,.0f}") + min(len(number_format.partition(";")[0]), _LONGEST_NUMBER)
    return min(len(str(value)), _LONGEST_NUMBER)
