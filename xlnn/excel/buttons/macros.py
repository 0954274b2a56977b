"""What the buttons do. Whatever happens, the user gets at most one plain message box."""

from __future__ import annotations

import logging
import time
import warnings
from contextlib import suppress
from typing import Any

import filelock
import xlwings as xw

from xlnn.books.base import Grid
from xlnn.books.live.book import LiveBook
from xlnn.books.live.com import patiently
from xlnn.books.live.remote import VISIBLE, LayoutWarning, excel_errors, explained
from xlnn.books.references import parse_area
from xlnn.common.names import name_key
from xlnn.common.wording import counted
from xlnn.errors import OptionError, XlnnError
from xlnn.excel.buttons.click import Click
from xlnn.excel.buttons.selection import Selection, holds_data
from xlnn.excel.places import log_file, user_folder
from xlnn.jobs import JOBS, Button, Job
from xlnn.report.data_check import Check
from xlnn.settings import OPTIONS, SETTINGS_SHEET
from xlnn.settings_sheet import missing_rows, read_settings_sheet, settings_sheet
from xlnn.sheet import Area, address

_STATUS_SECONDS = 0.25
# A taller message box has its OK button below the screen.
_MOST_LINES, _MOST_CHARACTERS = 24, 1_800


def press(click: Click) -> None:
    """Do a button's job, and tell the user how it went."""
    workbook = patiently(_find, click.workbook)
    if workbook is None:  # closed while Python was starting
        for app in xw.apps:
            app.status_bar = False
        return
    app, mode = workbook.app, "info"
    try:
        # The system frees the lock if this process dies, so a crash cannot jam the buttons.
        with filelock.FileLock(user_folder() / "running.lock", timeout=0):
            lines = _Press(_ReadOnce(workbook), click).run()
    except filelock.Timeout:
        lines = ["xlnn is still working on the last click. Its progress is in the status bar."]
    except XlnnError as error:
        lines, mode = [str(error)], "critical"
        if "--" in lines[0]:
            lines.append("In Excel, click Settings to give an option that starts with --.")
    except Exception:
        logging.exception("The %s button failed.", click.action)
        lines = [f"xlnn stopped on a fault of its own. The details are in {log_file()}."]
        mode = "critical"
    if lines:
        with suppress(*excel_errors()):  # macOS gives up on a box that is left open
            app.alert(_fitted(lines), title="xlnn", mode=mode)


def _find(name: str) -> Any:
    """The Excel in front comes first. Looking a workbook up by its path can fail on OneDrive."""
    # Asked for one by name, xlwings would take a busy Excel's answer for "no such workbook".
    return next((book for app in xw.apps for book in app.books if book.name == name), None)


def _fitted(lines: list[str]) -> str:
    shown, room = [], _MOST_CHARACTERS
    for line in lines[:_MOST_LINES]:
        if room > 0:
            shown.append(line if len(line) <= room else line[:room] + "…")
            room -= len(line)
    if left := len(lines) - len(shown):
        shown.append(f"({counted(left, 'more line')})")
    return "\n".join(shown)


def _check_lines(checked: Check) -> list[str]:
    """A message box cannot line up the table that a terminal shows."""
    columns = [f"{column.name}: {column.type}, {column.role}" for column in checked.columns]
    doubts = [f"Warning: {warning}" for warning in checked.warnings]
    return [*checked.overview(), *doubts, *checked.notes, "", *columns]


class _ReadOnce(LiveBook):
    """Finding the selected column and doing the job both need the same cells."""

    def __init__(self, book: Any) -> None:
        super().__init__(book)
        self._grids: dict[str, Grid] = {}

    def read(self, sheet: str) -> Grid:
        if sheet not in self._grids:
            self._grids[sheet] = super().read(sheet)
        return self._grids[sheet]


class _Press:
    def __init__(self, book: LiveBook, click: Click) -> None:
        self._book, self._app, self._click = book, book.excel.app, click
        self._next_status = 0.0

    def run(self) -> list[str]:
        try:
            with explained("carry on"), warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", LayoutWarning)
                self._app.put(StatusBar="xlnn: reading the sheet")
                lines = self._act(self._book)
        finally:
            with suppress(*excel_errors()):
                self._app.put(StatusBar=False)
        return lines + [f"Warning: {w.message}" for w in caught if w.category is LayoutWarning]

    def _act(self, book: LiveBook) -> list[str]:
        for job in JOBS.values():
            if job.button and job.button.label.lower() == self._click.action:
                return self._do(job, job.button, book)
        return self._settings(book)

    def _do(self, job: Job, button: Button, book: LiveBook) -> list[str]:
        options = self._options(button, book)
        if job.reports_progress:
            options["progress"] = self._progress
        try:
            result = job.run(book, **options)
        except XlnnError as error:
            if button.needs != "series" or "sheet" in options:
                raise
            # The click came from a result sheet or the settings, so the table may be the wrong one.
            remedy = f"select a cell in it, and click {button.label} again"
            raise OptionError(f"{error}\nTo choose the table, {remedy}.") from error
        if isinstance(result, Check):
            return _check_lines(result)
        visible = {info.name for info in book.sheets() if not info.hidden}
        if shown := next((name for name in result.sheets if name in visible), None):
            self._show(shown)
        return list(result.lines())

    def _options(self, button: Button, book: LiveBook) -> dict[str, Any]:
        """Return the arguments that the selection stands for."""
        if button.needs == "table":
            selection = self._selection(book)
            if selection is None:
                raise OptionError(
                    "Select a cell in the table that has the rows to predict, and click "
                    f"{button.label} again."
                )
            return selection.place()
        if button.needs == "model":
            return {}
        on_sheet = read_settings_sheet(book, OPTIONS)
        if button.needs == "series" and (selection := self._selection(book)):
            if name_key(on_sheet.get("sheet", selection.sheet)) != name_key(selection.sheet):
                on_sheet = {}  # it describes another table
            selected = selection.options(on_sheet, as_series=True)
            return {"sheet": selection.sheet, "defaults": selected}
        selected = self._selected(book, on_sheet)
        has_target = "target" in selected | on_sheet or (not selected and "sheet" in on_sheet)
        if button.needs == "target" and not has_target:
            raise OptionError(
                "Select a cell in the column to predict, on the sheet that holds your table, and "
                f"click {button.label} again. Or click Settings and fill in target."
            )
        return {"defaults": selected}

    def _settings(self, book: LiveBook) -> list[str]:
        names = (sheet.name for sheet in book.sheets())
        name = next((name for name in names if name_key(name) == name_key(SETTINGS_SHEET)), None)
        if name is None:
            selected: dict[str, object] = {}
            with suppress(XlnnError):  # the settings may be just what it takes to read the table
                selected = self._selected(book, {})
            book.write([settings_sheet(selected)])
        elif missing := missing_rows(book.read(name)):
            book.add_cells(missing)
        self._show(name or SETTINGS_SHEET)
        return []

    def _show(self, name: str) -> None:
        sheet = self._book.worksheet(name)
        sheet.put(Visible=VISIBLE)
        self._book.excel.workbook.call("Activate")
        sheet.call("Activate")

    def _selected(self, book: LiveBook, on_sheet: dict[str, Any]) -> dict[str, object]:
        selection = self._selection(book)
        return selection.options(on_sheet) if selection else {}

    def _selection(self, book: LiveBook) -> Selection | None:
        """Return what was selected, if it was a cell on a sheet of data."""
        click = self._click
        cell = Area(click.row, click.column, click.row, click.column)
        if not click.row or not holds_data(book, click.sheet):
            return None
        island = cell
        with suppress(*excel_errors()):  # a protected sheet does not say
            cells = book.worksheet(click.sheet).part("Range", address(click.row, click.column))
            island = parse_area(cells.part("CurrentRegion").get("Address")) or cell
        return Selection(book, click.sheet, cell, island, click.blocks)

    def _progress(self, share: float, epoch: int, loss: float) -> None:
        if time.monotonic() >= self._next_status:
            state = f"{share:.0%} done, epoch {epoch}, loss {loss:.4g}"
            self._app.put(StatusBar=f"xlnn: training, {state}")
            self._next_status = time.monotonic() + _STATUS_SECONDS
