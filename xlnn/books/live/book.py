"""A workbook that is open in Excel, reached through xlwings.

Unsaved edits are read. The workbook is never saved and its path is never asked for, so one on
OneDrive or one that was never saved works like any other.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from xlnn.books.base import MARK_NAME, Grid, Region, SheetInfo, check_sheet, mark_in
from xlnn.books.cells import check_fits, check_names
from xlnn.books.live.calls import A1_STYLE, calls_for, excel_errors, explained
from xlnn.books.live.read import read_sheet
from xlnn.books.live.write import Painter
from xlnn.books.references import named_region, parse_area
from xlnn.errors import WorkbookError
from xlnn.sheet import Mark, Sheet, quoted

_SHOWN = -1  # Windows tells hidden from very hidden by number; macOS answers True or False


class LiveBook:
    destination = None
    holds_data = True

    def __init__(self, book: Any) -> None:
        self._book = book
        with explained("find the workbook"):
            self._app, self.label = book.app, str(book.name)
        self._calls = calls_for(self._app)

    def sheets(self) -> list[SheetInfo]:
        with explained(f"list the sheets of '{self.label}'"):
            return [
                SheetInfo(sheet.name, sheet.visible not in (True, _SHOWN), _mark(sheet))
                for sheet in self._book.sheets
            ]

    def regions(self) -> list[Region]:
        with explained(f"list the tables and names of '{self.label}'"):
            tables = [
                Region(
                    table.name, sheet.name, area, True, table.show_headers, int(table.show_totals)
                )
                for sheet in self._book.sheets
                for table in sheet.tables
                if (area := parse_area(table.range.address))
            ]
            names = [(name.name.rpartition("!")[2], name.refers_to) for name in self._book.names]
        # Excel drops the _xlnm prefix that marks its own names in a file.
        own = ("_FilterDatabase", "Print_Area", "Print_Titles", "Criteria", "Extract")
        named = (named_region(name, formula or "") for name, formula in names if name not in own)
        return [*tables, *filter(None, named)]

    def read(self, sheet: str) -> Grid:
        with explained(f"read sheet '{sheet}'"):
            check_sheet(sheet, self._book.sheet_names, self.label)
            return read_sheet(self._calls, self._book.sheets[sheet], sheet, self._date1904())

    def check_writable(self, names: Sequence[str]) -> None:
        marks = {sheet.name: sheet.mark for sheet in self.sheets()}
        with explained(f"look at '{self.label}'"):
            if self._calls.get(self._book.api, "ProtectStructure"):
                raise WorkbookError(
                    f"The structure of '{self.label}' is locked, so no sheet can be added. "
                    "Turn off Review > Protect Workbook."
                )
            tabs = self._calls.names(self._book.api, "Sheets")  # with the chart sheets
            check_names(names, [SheetInfo(tab, mark=marks.get(tab)) for tab in tabs], self.label)
            for tab in (tab for tab in marks if tab.lower() in map(str.lower, names)):
                if self._calls.get(self._book.sheets[tab].api, "ProtectContents"):
                    raise WorkbookError(
                        f"Sheet '{tab}' is protected, so it cannot be replaced. Choose Review > "
                        "Unprotect Sheet there, or give the results another name with --name."
                    )

    def write(self, sheets: Sequence[Sheet]) -> None:
        self.check_writable([sheet.name for sheet in sheets])
        for sheet in sheets:
            check_fits(sheet)
        present = {sheet.name.lower(): sheet.name for sheet in self.sheets()}
        with explained(f"write the results to '{self.label}'"):
            with self._held_still(), ExitStack() as undo:
                # Every sheet exists before any is filled: Excel answers a formula that names a
                # missing sheet with a dialog that asks for a file.
                painters = [
                    self._emptied(sheet, present.get(sheet.name.lower()), undo) for sheet in sheets
                ]
                for sheet, painter in zip(sheets, painters, strict=True):
                    painter.paint(sheet)
                undo.pop_all()
            if self._app.calculation == "manual":  # the user's own choice
                for painter in painters:
                    self._calls.call(painter.sheet.api, "Calculate")
            if any(sheet.hidden for sheet in sheets):
                self._calls.refresh_functions()

    def _emptied(self, wanted: Sheet, old_name: str | None, undo: ExitStack) -> Painter:
        sheet = self._book.sheets[old_name] if old_name else self._calls.add_sheet(self._book)
        painter = Painter(self._calls, sheet, self._date1904())
        if old_name:
            painter.wipe()
        else:
            undo.callback(sheet.delete)
        if wanted.name != old_name:
            sheet.name = wanted.name
        if wanted.mark:
            mark = self._book.names.add(f"{quoted(wanted.name)}!{MARK_NAME}", f'="{wanted.mark}"')
            self._calls.put(mark.api, Visible=False)
        elif old_name:
            next(filter(_is_mark, sheet.names)).delete()
        return painter

    @contextmanager
    def _held_still(self) -> Iterator[None]:
        """Stop Excel from redrawing, calculating and running macros, and put all back after."""
        still = {"screen_updating": False, "enable_events": False, "calculation": "manual"}
        with ExitStack() as stack:
            for setting, value in still.items():
                stack.enter_context(self._app.properties(**{setting: value}))
            # Drop-downs and chart series take references in the style that the user has chosen.
            style = self._calls.get(self._app.api, "ReferenceStyle")
            stack.callback(self._calls.put, self._app.api, ReferenceStyle=style)
            self._calls.put(self._app.api, ReferenceStyle=self._calls.constant(A1_STYLE))
            with suppress(AttributeError, *excel_errors()):  # if all are hidden, none is in front
                for book in (self._app.books.active, self._book):
                    stack.callback(_bring_to_front, book.sheets.active)
            yield

    def _date1904(self) -> bool:
        return bool(self._calls.get(self._book.api, "Date1904"))


def _is_mark(name: Any) -> bool:
    return bool(name.name.rpartition("!")[2].casefold() == MARK_NAME)


def _mark(sheet: Any) -> Mark | None:
    return next((mark_in(name.refers_to) for name in sheet.names if _is_mark(name)), None)


def _bring_to_front(sheet: Any) -> None:
    with suppress(*excel_errors()):
        sheet.activate()
