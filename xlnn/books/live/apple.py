"""Excel for Mac, through the Apple events of xlwings' appscript."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from xlnn.books.live.remote import ANSWERS, Colour, ExcelConstant, Remote

# AppleScript's names are Excel's with spaces between the words, but for these.
_TERMS = {
    "Activate": "activate_object",
    "Add": "add_data_validation",
    "AutoFilter": "autofilter_range",
    "AutoFilterMode": "autofilter_mode",
    "Charts": "chart_sheets",
    "Copy": "copy_range",
    "Date1904": "date_1904",
    "Font": "font_object",
    "Interior": "interior_object",
    "Left": "left_position",
    "Legend": "legend_object",
    "Names": "named_items",
    "PageSetup": "page_setup_object",
    "Range": "range_object",
    "ShowTotals": "total",
    "Size": "font_size",
    "Unlist": "convert_to_range",
}
_EVERY_CELL = "A1:XFD1048576"


@dataclass(frozen=True)
class AppleObject:
    """The `Remote` of macOS."""

    reference: Any  # an appscript Reference, which finds its object afresh at each use
    keywords: Any  # appscript.k

    def get(self, member: str) -> Any:
        if member == "Address":
            return self.reference.get_address()
        if member == "RefersTo":  # Excel gives it only along with the other properties
            return self.reference.properties().get(self.keywords.references)
        value = getattr(self.reference, "shape_type" if member == "Type" else _term(member)).get()
        if value == self.keywords.missing_value:
            return None
        known = (item for item in ANSWERS if value == self._sent(item))
        return next(known, value)

    def put(self, **members: Any) -> None:
        for member, value in members.items():
            getattr(self.reference, _term(member)).set(self._sent(value))

    def call(self, member: str, **arguments: Any) -> None:
        given = {_term(name): self._sent(v) for name, v in arguments.items() if v is not None}
        getattr(self.reference, _term(member))(**given)

    def part(self, member: str, key: int | str | None = None) -> AppleObject:
        own, sent = self.reference, self._sent(key)
        match member, key:
            case ("Cells", None) | ("Range", str()):
                found = own.cells[key or _EVERY_CELL]
            case "SpecialCells", _:
                found = own.special_cells(type=sent)
            case "Borders", _:
                found = own.get_border(which_border=sent)
            case "Axes", _:
                axis = own.get_axis(axis_type=sent, which_axis=self.keywords.primary_axis)
                # Excel answers with a place in its list of axes that is really an id.
                found = own.axes.ID(int(axis.AS_aemreference._key))
            case _, None:
                found = getattr(own, _term(member))
            case _:
                found = getattr(own, _term(member))[key]
        return AppleObject(found, self.keywords)

    def count(self, collection: str) -> int:
        return len(self.items(collection))

    def items(self, collection: str) -> list[Remote]:
        names = self.part(collection).get("Name") or ()
        # Places shift when something is added or deleted, but names and shapes may be spelt alike.
        keys = range(1, len(names) + 1) if collection in ("Names", "Shapes") else names
        return [self.part(collection, key) for key in keys]

    def _sent(self, value: Any) -> Any:
        match value:
            case AppleObject():
                return value.reference
            case ExcelConstant():
                return getattr(self.keywords, value.keyword)
            case Colour():
                return list(value.channels)
        return value


class AppleConnection:
    """The `Connection` of macOS."""

    def __init__(self, book: Any, keywords: Any) -> None:
        self._keywords = keywords
        self.workbook = AppleObject(book.api, keywords)
        self.app = AppleObject(book.app.api, keywords)
        self.window = self.workbook.part("Windows", 1)

    def active_sheet(self, owner: Remote) -> Remote | None:
        # A reference to the active sheet would follow whichever is in front later.
        book = self.workbook
        if owner is self.app:
            book = self.app.part("Workbooks", self.app.part("ActiveWorkbook").get("Name"))
        return book.part("Sheets", book.part("ActiveSheet").get("Name"))

    def add_sheet(self, name: str, after: Any) -> Remote:
        sheet = self.workbook.reference.make(new=self._keywords.worksheet, at=after.reference.after)
        try:
            return self.renamed(AppleObject(sheet, self._keywords), name)
        except BaseException:
            sheet.delete()
            raise

    def copy_sheet(self, sheet: Any, after: Any) -> None:
        sheet.reference.copy_worksheet(after_=after.reference)

    def renamed(self, sheet: Remote, name: str) -> Remote:
        sheet.put(Name=name)
        return self.workbook.part("Worksheets", name)

    def add_links(self, sheet: Remote, links: Iterable[tuple[Any, str]]) -> None:
        k = self._keywords
        for cell, place in links:
            properties = {k.address: "", k.sub_address: place}
            cell.reference.make(new=k.hyperlink, at=cell.reference, with_properties=properties)

    def add_hidden_name(self, name: str, formula: str) -> None:
        workbook, k = self.workbook.reference, self._keywords
        properties = {k.references: formula, k.name: name}
        workbook.make(new=k.named_item, at=workbook, with_properties=properties).visible.set(False)

    def add_chart(self, sheet: Any, box: tuple[float, float, float, float]) -> Remote:
        own, k = sheet.reference, self._keywords
        properties = dict(zip((k.left_position, k.top, k.width, k.height), box, strict=True))
        frame = own.make(new=k.chart_object, at=own, with_properties=properties)
        return AppleObject(own.chart_objects[frame.name.get()].chart, k)

    def delete_charts(self, sheet: Remote) -> None:
        for frame in sheet.items("ChartObjects"):
            frame.call("Delete")

    def areas(self, cells: Remote) -> list[str]:
        return re.split("[,;] ?", cells.get("Address"))

    def count_filled(self, cells: Remote) -> float:
        return self._evaluate("COUNTA({})", cells)

    def count_unreadable(self, cells: Remote) -> float:
        # They vanish from the block, or crash Excel.
        return self._evaluate("SUMPRODUCT(--ISERROR({}))", cells)

    def refresh_functions(self) -> None:
        """Excel for Mac has none."""

    def _evaluate(self, formula: str, cells: Any) -> float:
        style = self.app.reference.reference_style.get()
        place = cells.reference.get_address(external=True, reference_style=style)
        return float(self.app.reference.evaluate(name=formula.format(place)))


def _term(member: str) -> str:
    return _TERMS.get(member) or re.sub(r"(?<!^)(?=[A-Z])", "_", member).lower()
