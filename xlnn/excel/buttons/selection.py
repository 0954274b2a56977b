"""What a click means: the sheet, the table and the column that were selected."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from xlnn.books.base import Book
from xlnn.books.references import parse_area
from xlnn.common.names import name_key
from xlnn.errors import DataError
from xlnn.forecasting.history.layout import sure_timelines
from xlnn.jobs import READ
from xlnn.settings import SETTINGS_SHEET, Settings
from xlnn.sheet import Area
from xlnn.table import read_table
from xlnn.table.base import Column, Table
from xlnn.table.locate.choose_sheet import open_source
from xlnn.table.selection import ColumnNames


def holds_data(book: Book, sheet: str) -> bool:
    """Whether this is a worksheet of the user's, and not results or the settings."""
    return name_key(sheet) != name_key(SETTINGS_SHEET) and any(
        info.name == sheet and info.mark != "result" for info in book.sheets()
    )


@dataclass(frozen=True)
class Selection:
    """The active cell on a sheet of data, and what is selected with it."""

    book: Book
    sheet: str
    cell: Area
    island: Area  # the filled cells round it, as Ctrl+A would select them
    blocks: Sequence[Area] = ()  # all that is selected

    def place(self) -> dict[str, Any]:
        """Return the options that lead to the table round the selection."""
        book, island, place = self.book, self.island, {"sheet": self.sheet}
        for region in book.regions():
            if region.is_table and region.sheet == self.sheet and region.area.overlaps(self.cell):
                return place | {"range": region.name}
        if island.height == 1 or island.width == 1:  # a title or a note
            return place
        # An island ends at the first blank row, so it only settles which table is meant when the
        # sheet has several.
        with suppress(DataError):
            found = open_source(book, Settings(sheet=self.sheet), ()).found.block
            if found.area.overlaps(island):
                return place
        return place | {"range": island.address()}

    def options(self, on_sheet: Mapping[str, Any], *, as_series: bool = False) -> dict[str, Any]:
        """Return what the selection adds to the options that the settings sheet gives.

        With `as_series`, only amounts beside dates are targets.
        """
        if name_key(on_sheet.get("sheet", self.sheet)) != name_key(self.sheet):
            return {}
        if "range" in on_sheet and "target" in on_sheet and not parse_area(on_sheet["range"]):
            return {}  # a named range says which sheet it is on
        place = {"sheet": self.sheet} if {"range", "header"} & {*on_sheet} else self.place()
        if "target" in on_sheet and "range" not in place:
            return place
        reading = {key: value for key, value in on_sheet.items() if key in READ.options}
        table = read_table(self.book, Settings(**place | reading), predictions=True)
        if "target" in on_sheet:  # then a table without it cannot be the one that is meant
            asked = ColumnNames.of(table).listed(on_sheet["target"])
            is_there = {*map(name_key, asked)} <= {*map(name_key, table.names)}
            return place if is_there else {"sheet": self.sheet}
        columns = _amounts(table, self._columns(table)) if as_series else self._columns(table)
        return place | {"target": tuple(column.name for column in columns)} if columns else place

    def _columns(self, table: Table) -> list[Column]:
        """Return the table's selected columns. Selecting them all chooses only the active one."""
        extent = parse_area(table.extent)
        if extent is None or table.sheet != self.sheet:
            return []
        blocks = [block for block in self.blocks or [self.cell] if block.bottom >= extent.top]
        positions = {column.position: column for column in table.columns if column.position}
        selected = [at for at in positions if any(b.left <= at <= b.right for b in blocks)]
        if len(selected) == len(positions):
            selected = [at for at in selected if at == self.cell.left]
        return [positions[at] for at in selected]


def _amounts(table: Table, selected: list[Column]) -> list[Column]:
    """Return those that hold numbers, if another column holds the time."""
    times = {name for timeline in sure_timelines(table.columns) for name in timeline.names}
    return [c for c in selected if times and c.type.kind == "number" and c.name not in times]
