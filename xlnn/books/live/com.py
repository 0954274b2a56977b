"""Excel for Windows, through COM's own IDispatch.

Every call passes through `ComObject.invoke`. xlwings' wrappers would ask in the user's language,
give up on some of the answers of a busy Excel, and make several trips where one does.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from xlnn.books.live.remote import Colour, ExcelConstant, Remote, error_code, excel_errors

# In the user's own language "0.00", "COUNTA" or the comma of "A1,C3" may mean something else.
ENGLISH = 0x409
_GET, _PUT = 2, 4
_CALL = 1 | _GET  # as VBA calls: Excel counts some methods as properties
# Excel turns a call away unmade with these, while a cell is being edited or a dialog is open:
# RPC_E_CALL_REJECTED, RPC_E_SERVERCALL_RETRYLATER and VBA_E_IGNORE.
BUSY_CODES = (-2147418111, -2147417846, -2146777998)
_BUSY_SECONDS = 0.1
_LONGEST_ADDRESS = 230  # Excel cuts an address short at a whole area before 255 characters
_KINDS = {
    **dict.fromkeys(("Worksheet.Range()", "Worksheet.Cells", "Worksheet.UsedRange"), "Range"),
    **dict.fromkeys(("Workbook.Worksheets.Item()", "Workbook.Sheets.Add()"), "Worksheet"),
    **dict.fromkeys(("Range.SpecialCells()", "Range.MergeArea", "Range.CurrentRegion"), "Range"),
}


def patiently(action: Callable[..., Any], *arguments: Any) -> Any:
    """Call Excel, waiting for as long as it is busy."""
    while True:
        try:
            return action(*arguments)
        except excel_errors() as error:
            if error_code(error) not in BUSY_CODES:
                raise
            time.sleep(_BUSY_SECONDS)


@dataclass(frozen=True, eq=False)
class ComObject:
    """The `Remote` of Windows."""

    dispatch: Any  # a PyIDispatch
    kind: str  # the members that led to it: objects of one kind number their members alike
    member_ids: dict[tuple[str, str], int]  # shared by all, as looking one up is a trip too

    def get(self, member: str) -> Any:
        return self.invoke(member, _GET)

    def put(self, **members: Any) -> None:
        for member, value in members.items():
            self.invoke(member, _PUT, value)

    def call(self, member: str, **arguments: Any) -> None:
        self.invoke(member, _CALL, *arguments.values())

    def part(self, member: str, key: int | str | None = None) -> ComObject:
        return self.made_by(member) if key is None else self.made_by(member, key)

    def count(self, collection: str) -> int:
        return int(self.made_by(collection).get("Count"))

    def items(self, collection: str) -> list[Remote]:
        every = self.made_by(collection)
        return [every.made_by("Item", number + 1) for number in range(every.get("Count"))]

    def made_by(self, member: str, *arguments: Any) -> ComObject:
        """Return the object that a property or a method gives."""
        dispatch = self.invoke(member, _CALL, *arguments)
        path = f"{self.kind}.{member}()" if arguments else f"{self.kind}.{member}"
        return ComObject(dispatch, _KINDS.get(path, path), self.member_ids)

    def invoke(self, member: str, how: int, *arguments: Any) -> Any:
        """Make one call, in English."""
        if (key := (self.kind, member)) not in self.member_ids:
            self.member_ids[key] = patiently(self.dispatch.GetIDsOfNames, 0, member)
        call = self.member_ids[key], ENGLISH, how, how != _PUT
        return patiently(self.dispatch.Invoke, *call, *map(_variant, arguments))


class ComConnection:
    """The `Connection` of Windows."""

    def __init__(self, book: Any) -> None:
        self.workbook = ComObject(book.api._oleobj_, "Workbook", {})
        self.app = self.workbook.part("Application")
        self._frames: Callable[[ComObject], ComObject] = cache(lambda on: on.part("ChartObjects"))

    @cached_property
    def window(self) -> Remote:
        return self.workbook.part("Windows", 1)

    def active_sheet(self, owner: Any) -> Remote | None:
        sheet: ComObject = owner.part("ActiveSheet")
        return None if sheet.dispatch is None else sheet

    def add_sheet(self, name: str, after: Remote) -> Remote:
        # Without a count, Excel adds as many sheets as are selected.
        sheet = self._sheets.made_by("Add", None, after, 1)
        try:
            sheet.put(Name=name)
        except BaseException:
            sheet.call("Delete")
            raise
        return sheet

    def copy_sheet(self, sheet: Remote, after: Remote) -> None:
        sheet.call("Copy", Before=None, After=after)

    def renamed(self, sheet: Remote, name: str) -> Remote:
        sheet.put(Name=name)
        return sheet

    def add_links(self, sheet: Remote, links: Iterable[tuple[Remote, str]]) -> None:
        every = sheet.part("Hyperlinks")
        for cell, place in links:
            every.call("Add", Anchor=cell, Address="", SubAddress=place)

    def add_hidden_name(self, name: str, formula: str) -> None:
        self._names.call("Add", Name=name, RefersTo=formula, Visible=False)

    def add_chart(self, sheet: Any, box: tuple[float, float, float, float]) -> Remote:
        return self._frames(sheet).made_by("Add", *box).part("Chart")

    def delete_charts(self, sheet: Any) -> None:
        frames = self._frames(sheet)
        if frames.get("Count"):  # Excel refuses to delete none
            frames.call("Delete")

    def areas(self, cells: Remote) -> list[str]:
        address: str = cells.get("Address")
        if len(address) < _LONGEST_ADDRESS:
            return address.split(",")
        return [area.get("Address") for area in cells.items("Areas")]

    def count_filled(self, cells: Remote) -> float:
        return float(self._functions.invoke("CountA", _CALL, cells))

    def count_unreadable(self, cells: Remote) -> float:
        return 0

    def refresh_functions(self) -> None:
        # They name no cell of the model's sheet, so Excel does not know that they depend on it.
        self.app.call("CalculateFull")

    @cached_property
    def _sheets(self) -> ComObject:
        return self.workbook.part("Sheets")

    @cached_property
    def _names(self) -> ComObject:
        return self.workbook.part("Names")

    @cached_property
    def _functions(self) -> ComObject:
        return self.app.part("WorksheetFunction")


def _variant(value: Any) -> Any:
    match value:
        case None:  # which pywin32 would send as Null
            return sys.modules["pythoncom"].ArgNotFound
        case ComObject():
            return value.dispatch
        case ExcelConstant():
            return int(value)
        case Colour():
            return int.from_bytes(value.channels, "little")
    return value
