"""Put new sheets into an open workbook, so that a failure leaves the earlier ones whole.

Excel has no transactions, and deleting a sheet turns every reference to it into #REF!. So a sheet
that is replaced is first written on a draft, and then takes all the draft's cells in one call.
Whenever Python is stopped, each such sheet is therefore wholly old or wholly new. When a call
fails, the sheets that have already been swapped get their old cells back.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from xlnn.books.base import own_names
from xlnn.books.live.canvas import Canvas
from xlnn.books.live.new_sheets import SheetAdder
from xlnn.books.live.remote import (
    A1_STYLE,
    MANUAL,
    Connection,
    Remote,
    excel_errors,
    insist,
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


def put_sheets(
    excel: Connection, survey: Survey, sheets: Sequence[Sheet], keep: Mapping[str, str]
) -> None:
    """Do what `Book.write` describes, to the workbook that `survey` has just listed."""
    replaced = [survey.worksheets.get(sheet.name.lower()) for sheet in sheets]
    with held_still(excel) as settings, ExitStack() as drafts:
        adder = SheetAdder(excel, survey)
        with ExitStack() as undo:
            # Every sheet exists before any is filled: Excel answers a formula that names a
            # missing sheet with a dialog that asks for a file.
            canvases = []
            for sheet, old in zip(sheets, replaced, strict=True):
                if old:
                    canvases.append(Canvas(excel, old.remote, is_new=False))
                else:
                    canvases.append(adder.empty(sheet.name, undo))
                    for name, formula in own_names(sheet).items():
                        _define(excel, sheet.name, name, f"={formula}")
            adder.copies(keep, undo)
            swaps = []
            for sheet, canvas in zip(sheets, canvases, strict=True):
                written = canvas if canvas.is_new else adder.draft(drafts)
                write_cells(written, sheet, survey.date1904)
                if not canvas.is_new:
                    swaps.append((canvas.sheet, written.sheet))
            if swaps:
                _swap(swaps, adder.draft(drafts).sheet, undo)
            for sheet, old in zip(sheets, replaced, strict=True):
                if old:
                    _replace_own_names(excel, old, sheet, undo)
            undo.pop_all()
        for sheet, canvas, old in zip(sheets, canvases, replaced, strict=True):
            if old:
                _clear_remains(old, sheet, was_kept=old.info.name in keep)
            finish(canvas, sheet, was_hidden=bool(old and old.info.hidden))
    with optional("calculate the new sheets"):
        if settings["Calculation"] == MANUAL:  # the user's own choice
            for canvas in canvases:
                canvas.sheet.call("Calculate")
        if any(sheet.hidden for sheet in sheets):
            excel.refresh_functions()


def _swap(swaps: Sequence[tuple[Remote, Remote]], empty: Remote, undo: ExitStack) -> None:
    """Give each sheet the cells of its draft, which then keeps the next sheet's old cells."""
    spare = empty.part("Cells")
    for sheet, draft in swaps:
        old, new = sheet.part("Cells"), draft.part("Cells")
        # Excel copies from and to only the rows that a filter shows, and a table has its own.
        for table in sheet.items("ListObjects"):
            table.call("Unlist")  # formulas that name it then refer to its cells
        if sheet.get("FilterMode"):
            sheet.call("ShowAllData")
        old.call("Copy", Destination=spare)
        put_back = partial(spare.call, "Copy", Destination=old)
        undo.callback(insist, "put an earlier sheet back", put_back)
        new.call("Copy", Destination=old)
        spare = new


def _define(excel: Connection, sheet: str, name: str, formula: str | None) -> None:
    """Give a sheet a hidden name, or with no formula, take it away."""
    if formula is None:
        excel.workbook.part("Names", f"{quoted(sheet)}!{name}").call("Delete")
    else:
        excel.add_hidden_name(f"{quoted(sheet)}!{name}", formula)


def _replace_own_names(excel: Connection, old: OpenSheet, wanted: Sheet, undo: ExitStack) -> None:
    """Give a replaced sheet its new mark and record."""
    formulas = {name: f"={formula}" for name, formula in own_names(wanted).items()}
    for name in old.own_names | formulas:
        if formulas.get(name) != old.own_names.get(name):
            define = partial(_define, excel, old.info.name, name)
            define(formulas.get(name))
            undo.callback(insist, "mark an earlier sheet", partial(define, old.own_names.get(name)))


def _clear_remains(old: OpenSheet, wanted: Sheet, was_kept: bool) -> None:
    """Remove what new cells do not replace. What was the user's is on the copy that was kept."""
    with optional(f"remove all that was on the earlier sheet '{wanted.name}'"):
        if wanted.name != old.info.name:  # in letter case
            old.remote.put(Name=wanted.name)
        if was_kept:
            for shape in reversed(old.attachments()):
                shape.call("Delete")


@contextmanager
def held_still(excel: Connection) -> Iterator[dict[str, object]]:
    """Stop Excel from redrawing, calculating and running macros. Yield the user's own settings."""
    app = excel.app
    settings = {member: app.get(member) for member in _WHILE_WRITING}
    with ExitStack() as stack:
        for member, value in _WHILE_WRITING.items():
            if settings[member] != value:
                restore = partial(app.put, **{member: settings[member]})
                stack.callback(insist, f"put its {member} setting back", restore)
                app.put(**{member: value})
        for owner in (app, excel.workbook):  # another workbook may be in front
            with suppress(*excel_errors()):  # if all are hidden, none is
                stack.callback(_bring_to_front, excel.active_sheet(owner))
        yield settings


def _bring_to_front(sheet: Remote | None) -> None:
    with suppress(*excel_errors()):
        if sheet:
            sheet.call("Activate")
