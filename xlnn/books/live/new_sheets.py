"""Add sheets to an open workbook, each with the way to take it out again."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from itertools import count, permutations

from xlnn.books.live.canvas import Canvas
from xlnn.books.live.remote import Connection, ExcelConstant, Remote, insist, twice
from xlnn.books.live.survey import Survey
from xlnn.sheet import quoted

_PART_OF_CELL = ExcelConstant(2, "part")


class SheetAdder:
    """Adds sheets after the workbook's last. Unwinding `removal` deletes a sheet again."""

    def __init__(self, excel: Connection, survey: Survey) -> None:
        self._excel, self._survey = excel, survey
        self._last = excel.workbook.part("Sheets", len(survey.tabs))
        self._taken = {tab.name.lower() for tab in survey.tabs}

    def empty(self, name: str, removal: ExitStack) -> Canvas:
        """Add an empty sheet."""
        sheet = self._excel.add_sheet(name, after=self._last)
        removal.callback(insist, f"remove sheet '{name}'", partial(sheet.call, "Delete"))
        self._last = sheet
        self._taken.add(name.lower())
        return Canvas(self._excel, sheet, is_new=True)

    def draft(self, removal: ExitStack) -> Canvas:
        """Add an empty sheet under a name that says it is not meant to stay."""
        names = (f"xlnn draft {number}" for number in count(1))
        return self.empty(next(name for name in names if name not in self._taken), removal)

    def copies(self, names: Mapping[str, str], removal: ExitStack) -> None:
        """Copy whole sheets to their new names. Formulas among them go to the copies."""
        copied = {old: self._copy(old, new, removal) for old, new in names.items()}
        for holder, old in permutations(names, 2):
            reference = old if re.fullmatch(r"\w+", old) else quoted(old)
            copied[holder].part("Cells").call(
                "Replace",
                What=f"{reference}!".replace("~", "~~"),  # which escapes wildcards
                Replacement=f"{quoted(names[old])}!",
                LookAt=_PART_OF_CELL,
            )

    def _copy(self, old: str, new: str, removal: ExitStack) -> Remote:
        self._excel.copy_sheet(self._survey.worksheets[old.lower()].remote, after=self._last)
        sheet = twice(self._find_copy)
        with ExitStack() as unnamed:
            unnamed.callback(insist, f"remove a copy of '{old}'", partial(sheet.call, "Delete"))
            self._last = self._excel.renamed(sheet, new)
            unnamed.pop_all()
        removal.callback(insist, f"remove sheet '{new}'", partial(self._last.call, "Delete"))
        self._taken.add(new.lower())
        return self._last

    def _find_copy(self) -> Remote:
        """Excel does not hand a copy over, and puts it before any hidden sheets at the end."""
        sheets = reversed(self._excel.workbook.items("Worksheets"))
        return next(sheet for sheet in sheets if sheet.get("Name").lower() not in self._taken)
