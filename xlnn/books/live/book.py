"""A workbook that is open in Excel, reached through xlwings.

Unsaved edits are read. The workbook is never saved and its path is never asked for, so one on
OneDrive or one that was never saved works like any other.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any

from xlnn.books.base import Grid, Region, SheetInfo, check_sheet
from xlnn.books.checks import check_fits, check_names, would_be_lost
from xlnn.books.live.apple import AppleConnection
from xlnn.books.live.canvas import Canvas
from xlnn.books.live.com import ComConnection
from xlnn.books.live.read import read_sheet
from xlnn.books.live.remote import Connection, Remote, explained
from xlnn.books.live.survey import OpenSheet, Survey
from xlnn.books.live.swap import held_still, put_sheets
from xlnn.books.live.write import write_cells
from xlnn.errors import WorkbookError
from xlnn.sheet import Sheet


def connect(book: Any) -> Connection:
    """Return this system's connection to an xlwings Book."""
    if sys.platform == "darwin":
        from appscript import k

        return AppleConnection(book, k)
    return ComConnection(book)


class LiveBook:
    """The `Book` for one job on an xlwings Book.

    It lists the sheets and names once, and again when it writes: the user works on meanwhile.
    """

    destination = None
    holds_data = True

    def __init__(self, book: Any) -> None:
        with explained("find the workbook"):
            self.excel = connect(book)
            self.label = str(self.excel.workbook.get("Name"))
        self._survey = Survey(self.excel.workbook)

    def sheets(self) -> list[SheetInfo]:
        """Return the worksheets in their order."""
        with explained(f"list the sheets of '{self.label}'"):
            return [sheet.info for sheet in self._survey.worksheets.values()]

    def regions(self) -> list[Region]:
        """Return the Excel tables and named ranges."""
        with explained(f"list the tables and names of '{self.label}'"):
            return self._survey.regions

    def worksheet(self, name: str) -> Remote:
        """Return Excel's own object for a sheet."""
        return self.excel.workbook.part("Worksheets", name)

    def read(self, sheet: str) -> Grid:
        """Return a sheet's cells as they now are."""
        return self._read(sheet, skim=False)

    def skim(self, sheet: str) -> Grid:
        """Return a sheet's values and formulas alone, in a few calls."""
        return self._read(sheet, skim=True)

    def has_additions(self, sheet: str, charts: int) -> bool:
        """Whether a sheet has a note, a picture or a shape, or more charts than these."""
        with explained(f"look at sheet '{sheet}'"):
            found = self._survey.worksheets[sheet.lower()]
            if not (shapes := found.remote.count("Shapes")):
                return False
            drawn = found.remote.count("ChartObjects")
            return drawn > charts or (shapes > drawn and len(found.attachments()) > drawn)

    def is_as_written(self, sheet: str) -> bool:
        """Return False: an open sheet can be changed without a trace."""
        return False

    def is_referred_to(self, sheet: str, ignoring: Collection[str]) -> bool:
        """Whether a name or formula mentions the sheet, or a chart or PivotTable might."""
        mention = re.compile(re.escape(sheet.replace("'", "''")) + "'?[!:]", re.IGNORECASE)
        passed_over = {name.lower() for name in (sheet, *ignoring)}
        with explained(f"look for references to sheet '{sheet}'"):
            survey = self._survey
            others = [other for key, other in survey.worksheets.items() if key not in passed_over]
            names = (name for name in survey.names if name.scope.lower() not in passed_over)
            formulas = chain(
                (name.formula for name in names),
                (text for other in others for text in self.skim(other.info.name).formulas.values()),
            )
            return (
                len(survey.tabs) > len(survey.worksheets)
                or any(other.may_draw_on_other_sheets() for other in others)
                or any(map(mention.search, formulas))
            )

    def check_writable(self, names: Sequence[str]) -> None:
        """Raise what `write` would for sheets of these names."""
        with explained(f"look at '{self.label}'"):
            if self.excel.workbook.get("ProtectStructure"):
                raise WorkbookError(
                    f"The structure of '{self.label}' is locked, so no sheet can be added. "
                    "Turn off Review > Protect Workbook."
                )
            check_names(names, self._survey.tabs, self.label)
            for name in names:
                if old := self._survey.worksheets.get(name.lower()):
                    self._check_replaceable(old)

    def write(self, sheets: Sequence[Sheet], keep: Mapping[str, str] | None = None) -> None:
        """Add or replace the sheets. If that fails, the earlier ones are left whole."""
        for sheet in sheets:
            check_fits(sheet)
        self._survey = Survey(self.excel.workbook)
        self.check_writable([sheet.name for sheet in sheets])
        survey, self._survey = self._survey, Survey(self.excel.workbook)
        with explained(f"write the results to '{self.label}'"):
            put_sheets(self.excel, survey, sheets, keep or {})

    def add_cells(self, sheet: Sheet) -> None:
        """Write on empty cells of the existing sheet of this name, unless it is protected."""
        with explained(f"add to sheet '{sheet.name}'"):
            remote = self._survey.worksheets[sheet.name.lower()].remote
            if not remote.get("ProtectContents"):
                with held_still(self.excel):
                    canvas = Canvas(self.excel, remote, is_new=False)
                    write_cells(canvas, sheet, self._survey.date1904)

    def _read(self, sheet: str, *, skim: bool) -> Grid:
        check_sheet(sheet, [info.name for info in self.sheets()], self.label)
        with explained(f"read sheet '{sheet}'"):
            remote = self._survey.worksheets[sheet.lower()].remote
            return read_sheet(self.excel, remote, sheet, self._survey.date1904, skim=skim)

    def _check_replaceable(self, old: OpenSheet) -> None:
        if old.remote.get("ProtectContents"):
            raise WorkbookError(
                f"Sheet '{old.info.name}' is protected, so it cannot be replaced. Choose Review > "
                "Unprotect Sheet there, or give the results another name with --name."
            )
        if old.remote.count("PivotTables"):
            raise would_be_lost(old.info.name, self.label, "a PivotTable")
