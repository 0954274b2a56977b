"""What a click means: the sheet, the table and the column that were selected."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from xlnn.books.base import Book
from xlnn.books.references import parse_area
from xlnn.common.names import name_key
from xlnn.errors import DataError
from xlnn.jobs import READ
from xlnn.settings import SETTINGS_SHEET, Settings
from xlnn.sheet import Area
from xlnn.table import read_table
from xlnn.table.locate.choose_sheet import open_source


def holds_data(book: Book, sheet: str) -> bool:
    """Whether this is a worksheet of the user's, and not results or the settings."""
    return name_key(sheet) != name_key(SETTINGS_SHEET) and any(
        info.name == sheet and info.mark != "result" for info in book.sheets()
    )


@dataclass(frozen=True)
class Selection:
    book: Book
    sheet: str
    cell: Area
    island: Area  # the filled cells round it, as Ctrl+A would select them

    def place(self) -> dict[str, Any]:
        """Return the options that lead to the table round the selection."""
        book, island, place = self.book, self.island, {"sheet": self.sheet}
        for region in book.regions():
            if region.is_table and region.sheet == self.sheet and _meet(region.area, self.cell):
                return place | {"range": region.name}
        if island.top == island.bottom or island.left == island.right:  # a title or a note
            return place
        # An island ends at the first blank row, so it only settles which table is meant when the
        # sheet has several.
        with suppress(DataError):
            found = open_source(book, Settings(sheet=self.sheet), ()).found.block
            corners = found.rows[0], found.columns[0], found.rows[-1], found.columns[-1]
            if _meet(Area(*corners), island):
                return place
        return place | {"range": island.address()}

    def options(self, on_sheet: Mapping[str, Any]) -> dict[str, Any]:
        """Return what the selection adds to the options that the settings sheet gives."""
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
            names = {name_key(column.name) for column in table.columns}
            return place if name_key(on_sheet["target"]) in names else {"sheet": self.sheet}
        extent = parse_area(table.extent)
        if extent and table.sheet == self.sheet and self.cell.top >= extent.top:
            for column in table.columns:
                if column.position == self.cell.left:
                    return place | {"target": column.name}
        return place


def _meet(one: Area, other: Area) -> bool:
    rows_meet = one.top <= other.bottom and other.top <= one.bottom
    return rows_meet and one.left <= other.right and other.left <= one.right
