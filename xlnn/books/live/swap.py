"""Put new sheets into an open workbook, so that a failure leaves the earlier ones whole.

Excel has no transactions, and deleting a sheet turns every reference to it into #REF!. So a sheet
that is replaced is first written on a draft, and then takes all the draft's cells in one call.
Whenever Python is stopped, each such sheet is therefore wholly old or wholly new. When a call
fails, the sheets that have already been swapped get their old cells back.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count

from xlnn.books.base import MARK_NAME
from xlnn.books.live.canvas import Canvas
from xlnn.books.live.remote import (
    A1_STYLE,
    MANUAL,
    Connection,
    Remote,
    excel_errors,
    optional,
)
from xlnn.books.live.survey import OpenSheet, Survey
from xlnn.books.live.write import finish, write_cells
from xlnn.sheet import Sheet, quoted

_WHILE_WRITING = {
    "ScreenUpdating": False,
    "EnableEvents": False,
    "Calculation": MANUAL,
    "DisplayAlerts": False,  # or Excel asks before it deletes a draft
    "CopyObjectsWithCells": False,  # charts stay on their own sheet
    "ReferenceStyle": A1_STYLE,  # drop-downs and chart series take references in this style
}


def put_sheets(excel: Connection, survey: Survey, sheets: Sequence[Sheet]) -> None:
    """Add the sheets last, or replace in place those of the same names."""
    replaced = [survey.worksheets.get(sheet.name.lower()) for sheet in sheets]
    with _held_still(excel) as settings, ExitStack() as drafts:
        adder = _SheetAdder(excel, survey, drafts)
        with ExitStack() as undo:
            # Every sheet exists before any is filled: Excel answers a formula that names a
            # missing sheet with a dialog that asks for a file.
            canvases = [
                Canvas(excel, old.remote, is_new=False) if old else adder.sheet(sheet, undo)
                for sheet, old in zip(sheets, replaced, strict=True)
            ]
            swaps = []
            for sheet, canvas in zip(sheets, canvases, strict=True):
                written = canvas if canvas.is_new else adder.draft()
                write_cells(written, sheet, survey.date1904)
                if not canvas.is_new:
                    swaps.append((canvas.sheet, written.sheet))
            if swaps:
                _swap(swaps, adder.draft().sheet, undo)
            undo.pop_all()
        for sheet, canvas, old in zip(sheets, canvases, replaced, strict=True):
            if old:
                _relabel(excel, old, sheet)
            finish(canvas, sheet, was_hidden=bool(old and old.info.hidden))
    with optional("calculate the new sheets"):
        if settings["Calculation"] == MANUAL:  # the user's own choice
            for canvas in canvases:
                canvas.sheet.call("Calculate")
        if any(sheet.hidden for sheet in sheets):
            excel.refresh_functions()


class _SheetAdder:
    """Adds empty sheets after the workbook's last."""

    def __init__(self, excel: Connection, survey: Survey, drafts: ExitStack) -> None:
        self._excel, self._drafts = excel, drafts
        self._last = excel.workbook.part("Sheets", len(survey.tabs))
        taken = {tab.name.lower() for tab in survey.tabs}
        names = (f"xlnn draft {number}" for number in count(1))
        self._draft_names = (name for name in names if name not in taken)

    def sheet(self, wanted: Sheet, undo: ExitStack) -> Canvas:
        """Add a sheet that stays, unless `undo` is unwound."""
        canvas = self._add(wanted.name, undo)
        if wanted.mark:
            _mark(self._excel, wanted)
        return canvas

    def draft(self) -> Canvas:
        """Add a sheet that goes when the write ends."""
        return self._add(next(self._draft_names), self._drafts)

    def _add(self, name: str, removal: ExitStack) -> Canvas:
        self._last = sheet = self._excel.add_sheet(name, after=self._last)
        removal.callback(_insist, f"remove sheet '{name}'", partial(sheet.call, "Delete"))
        return Canvas(self._excel, sheet, is_new=True)


def _swap(swaps: Sequence[tuple[Remote, Remote]], empty: Remote, undo: ExitStack) -> None:
    """Give each sheet the cells of its draft, which then keeps the next sheet's old cells."""
    spare = empty.part("Cells")
    for sheet, draft in swaps:
        old, new = sheet.part("Cells"), draft.part("Cells")
        if sheet.get("FilterMode"):  # Excel copies from and to only the rows that a filter shows
            sheet.call("ShowAllData")
        old.call("Copy", Destination=spare)
        put_back = partial(spare.call, "Copy", Destination=old)
        undo.callback(_insist, "put an earlier sheet back", put_back)
        new.call("Copy", Destination=old)
        spare = new


def _mark(excel: Connection, sheet: Sheet) -> None:
    excel.add_hidden_name(f"{quoted(sheet.name)}!{MARK_NAME}", f'="{sheet.mark}"')


def _relabel(excel: Connection, old: OpenSheet, wanted: Sheet) -> None:
    """Give a replaced sheet the letter case of its new name, and its new mark."""
    with optional(f"rename or mark sheet '{wanted.name}'"):
        if wanted.name != old.info.name:
            old.remote.put(Name=wanted.name)
        if not wanted.mark:
            excel.workbook.part("Names", f"{quoted(wanted.name)}!{MARK_NAME}").call("Delete")
        elif wanted.mark != old.info.mark:
            _mark(excel, wanted)


@contextmanager
def _held_still(excel: Connection) -> Iterator[dict[str, object]]:
    """Stop Excel from redrawing, calculating and running macros. Yield the user's own settings."""
    app = excel.app
    settings = {member: app.get(member) for member in _WHILE_WRITING}
    with ExitStack() as stack:
        for member, value in _WHILE_WRITING.items():
            if settings[member] != value:
                restore = partial(app.put, **{member: settings[member]})
                stack.callback(_insist, f"put its {member} setting back", restore)
                app.put(**{member: value})
        for owner in (app, excel.workbook):  # another workbook may be in front
            with suppress(*excel_errors()):  # if all are hidden, none is
                stack.callback(_bring_to_front, excel.active_sheet(owner))
        yield settings


def _bring_to_front(sheet: Remote | None) -> None:
    with suppress(*excel_errors()):
        if sheet:
            sheet.call("Activate")


def _insist(job: str, action: Callable[[], None]) -> None:
    """Do a step of tidying up, trying twice. If it fails, the other steps are still done."""
    try:
        action()
    except excel_errors():
        with optional(job):
            action()
