"""Keep a table's columns where they were, so that whatever points at them still finds them.

Moving the columns back is safer than rewriting the user's formulas: it also serves VLOOKUP's
column numbers, INDIRECT and charts, and it changes nothing on the user's own sheets.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from xlnn.books.cells import table_area
from xlnn.books.references import with_columns
from xlnn.sheet import ROW, Area, Chart, Field, Formula, Sheet, Value

Placed = TypeVar("Placed", bound=Any)  # anything with a row and a column
_ROW_2 = "0000002"  # stands for ROW while a formula is parsed: row 2, spelt as nothing else is


@dataclass(frozen=True)
class ColumnShift:
    """Where the columns of one sheet go."""

    sheet: str
    places: tuple[int, ...]  # the new number of each column of its table
    growth: int  # how far what stands beside the table moves to the right
    bottom: int  # the table's last row. What starts beneath it stays.

    def column(self, row: int, column: int) -> int:
        """Return the new column of something that starts in this cell."""
        if row > self.bottom:
            return column
        return self.places[column - 1] if column <= len(self.places) else column + self.growth

    def area(self, area: Area) -> Area:
        """Return the area with its first and last columns moved."""
        left, right = (self.column(area.top, edge) for edge in (area.left, area.right))
        return replace(area, left=left, right=right)


def pinned(sheets: Sequence[Sheet], name: str, headers: Sequence[str]) -> list[Sheet]:
    """Return the sheets, with the table of the one named laid out under these headers.

    A column that is gone stays as an empty one, and new columns come last.
    """
    sheet = next(sheet for sheet in sheets if sheet.name == name)
    table = table_area(sheet)
    assert table is not None
    order = [*headers, *(field.header for field in sheet.fields if field.header not in headers)]
    places = tuple(order.index(field.header) + 1 for field in sheet.fields)
    shift = ColumnShift(name, places, len(order) - len(places), table.bottom)
    fields = [Field(header, np.full(table.bottom - 1, np.nan)) for header in order]
    for place, field in zip(places, sheet.fields, strict=True):
        fields[place - 1] = field
    laid_out = _moved(replace(sheet, fields=tuple(fields)), shift)
    return [_following(laid_out if other is sheet else other, shift) for other in sheets]


def _moved(sheet: Sheet, shift: ColumnShift) -> Sheet:
    """Move all else that has a place on the sheet."""

    def move(items: Sequence[Placed]) -> tuple[Placed, ...]:
        return tuple(replace(item, column=shift.column(item.row, item.column)) for item in items)

    leading = shift.places[: sheet.frozen_columns]
    charts = (
        replace(chart, x=shift.area(chart.x), y=shift.area(chart.y))
        for chart in sheet.charts
        if _holds_together(chart, shift)
    )
    return replace(
        sheet,
        blocks=move(sheet.blocks),
        charts=move(list(charts)),
        drop_downs=move(sheet.drop_downs),
        entries=move(sheet.entries),
        links=move(sheet.links),
        widths={shift.column(1, column): width for column, width in sheet.widths.items()},
        frozen_columns=sum(place == at for at, place in enumerate(leading, 1)),
    )


def _holds_together(chart: Chart, shift: ColumnShift) -> bool:
    """A chart's series must be neighbours, or it would draw the wrong columns."""
    columns = [shift.column(chart.y.top, at) for at in range(chart.y.left, chart.y.right + 1)]
    return bool((np.diff(columns) == 1).all())


def _following(sheet: Sheet, shift: ColumnShift) -> Sheet:
    """Point a sheet's formulas at the columns' new places."""

    def follow(formula: str) -> str:
        return with_columns(formula, sheet.name, shift.sheet, shift.area)

    def cell(value: Value) -> Value:
        return replace(value, text=follow(value.text)) if isinstance(value, Formula) else value

    fields = (
        replace(field, formula=follow(field.formula.replace(ROW, _ROW_2)).replace(_ROW_2, ROW))
        if field.formula
        else field
        for field in sheet.fields
    )
    blocks = (
        replace(block, rows=[[cell(value) for value in row] for row in block.rows])
        for block in sheet.blocks
    )
    return replace(sheet, fields=tuple(fields), blocks=tuple(blocks))
