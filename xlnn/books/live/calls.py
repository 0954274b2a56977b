"""What xlwings has no call for, asked of Excel directly on Windows and on macOS.

Members go by their names in Excel's object model, as VBA spells them.
"""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from xlnn.errors import WorkbookError

# pywin32 asks in the user's language, in which "0.00" or "COUNTA" may mean something else.
_ENGLISH = 0x409
_GET, _PUT = 2, 4
_CALL = 1 | _GET  # as VBA calls: Excel counts some methods as properties
# Excel turns calls away with these while a cell is being edited or a dialog is open.
_BUSY = {-2147418111, -2147417846, -2146777998}

# AppleScript's names are Excel's with spaces between the words, but for these.
_MAC_NAMES = {
    "Add": "add_data_validation",
    "AutoFilter": "autofilter_range",
    "AutoFilterMode": "autofilter_mode",
    "Date1904": "date_1904",
    "Format": "chart_format",
    "Line": "line_format",
    "Values": "series_values",
}
# Constants, as (the number on Windows, the keyword on macOS).
A1_STYLE = (1, "A1")
BETWEEN = (1, "operator_between")
LIST = (3, "validate_list")
STOP = (1, "valid_alert_stop")
DASHED = (4, "line_dash_style_dash")
LABELS_LOW = (-4134, "tick_label_position_low")
MANUAL_BREAK = (-4135, "page_break_manual")


class Calls(Protocol):
    """`target` and `cells` are the `api` of an xlwings object."""

    def get(self, target: Any, member: str) -> Any: ...

    def put(self, target: Any, **members: Any) -> None: ...

    def call(self, target: Any, member: str, **arguments: Any) -> Any:
        """Call a method with its first few arguments, in their order."""

    def names(self, target: Any, collection: str) -> list[str]: ...

    def part(self, target: Any, member: str, index: int | None = None) -> Any:
        """Return an object that belongs to the target, or one of a collection of them."""

    def constant(self, constant: tuple[int, str]) -> Any: ...

    def count_filled(self, cells: Any) -> float: ...

    def count_unreadable(self, cells: Any) -> float:
        """Count the error values that would spoil reading these cells as a block."""

    def add_sheet(self, book: Any) -> Any:
        """Add one sheet, last, to an xlwings Book, and return it as an xlwings Sheet."""

    def refresh_functions(self) -> None:
        """Have the XLNN_ worksheet functions answer from the models as they now are."""


class WindowsCalls:
    def __init__(self, app: Any) -> None:
        self._app = app.api

    def get(self, target: Any, member: str) -> Any:
        return self._invoke(target, member, _GET)

    def put(self, target: Any, **members: Any) -> None:
        for member, value in members.items():
            self._invoke(target, member, _PUT, value)

    def call(self, target: Any, member: str, **arguments: Any) -> Any:
        return self._invoke(target, member, _CALL, *arguments.values())

    def names(self, target: Any, collection: str) -> list[str]:
        return [item.Name for item in getattr(target, collection)]

    def part(self, target: Any, member: str, index: int | None = None) -> Any:
        return getattr(target, member) if index is None else getattr(target, member)(index)

    def constant(self, constant: tuple[int, str]) -> Any:
        return constant[0]

    def count_filled(self, cells: Any) -> float:
        return float(self._app.WorksheetFunction.CountA(cells))

    def count_unreadable(self, cells: Any) -> float:
        return 0

    def add_sheet(self, book: Any) -> Any:
        # xlwings would move the user's last sheet, and add as many sheets as are selected.
        tabs = book.api.Sheets
        return book.sheets[tabs.Add(None, tabs(tabs.Count), 1).Name]

    def refresh_functions(self) -> None:
        # They name no cell of the model's sheet, so Excel does not know that they depend on it.
        self.call(self._app, "CalculateFull")

    def _invoke(self, target: Any, member: str, how: int, *arguments: Any) -> Any:
        dispatch = target._oleobj_
        while True:
            try:
                number = dispatch.GetIDsOfNames(0, member)
                return dispatch.Invoke(number, _ENGLISH, how, how != _PUT, *arguments)
            except excel_errors() as error:
                code, _, detail, *_ = error.args
                if (detail[5] if detail else code) not in _BUSY:
                    raise
                time.sleep(0.1)


class MacCalls:
    def __init__(self, app: Any) -> None:
        from appscript import k  # type: ignore[import-not-found]

        self._app, self._keywords = app.api, k

    def get(self, target: Any, member: str) -> Any:
        value = getattr(target, mac_name(member)).get()
        return None if value == self._keywords.missing_value else value

    def put(self, target: Any, **members: Any) -> None:
        for member, value in members.items():
            getattr(target, mac_name(member)).set(value)

    def call(self, target: Any, member: str, **arguments: Any) -> Any:
        named = {mac_name(name): value for name, value in arguments.items()}
        return getattr(target, mac_name(member))(**named)

    def names(self, target: Any, collection: str) -> list[str]:
        return list(self.get(self.part(target, collection), "Name"))

    def part(self, target: Any, member: str, index: int | None = None) -> Any:
        found = getattr(target, mac_name(member))
        return found if index is None else found[index]

    def constant(self, constant: tuple[int, str]) -> Any:
        return getattr(self._keywords, constant[1])

    def count_filled(self, cells: Any) -> float:
        return float(self._app.evaluate(name=f"COUNTA({self._reference(cells)})"))

    def count_unreadable(self, cells: Any) -> float:
        # They vanish from the block, or crash Excel.
        return float(self._app.evaluate(name=f"SUMPRODUCT(--ISERROR({self._reference(cells)}))"))

    def add_sheet(self, book: Any) -> Any:
        return book.sheets.add(after=book.sheets[-1])

    def refresh_functions(self) -> None:
        """Excel for Mac has none."""

    def _reference(self, cells: Any) -> str:
        style = self.get(self._app, "ReferenceStyle")
        return str(cells.get_address(external=True, reference_style=style))


def mac_name(member: str) -> str:
    return _MAC_NAMES.get(member) or re.sub(r"(?<!^)(?=[A-Z])", "_", member).lower()


def calls_for(app: Any) -> Calls:
    return MacCalls(app) if sys.platform == "darwin" else WindowsCalls(app)


def excel_errors() -> tuple[type[Exception], ...]:
    """What is raised when Excel refuses a call, has been closed or cannot be reached."""
    homes = {"pywintypes": "com_error", "appscript": "CommandError", "xlwings": "XlwingsError"}
    return tuple(getattr(sys.modules[home], homes[home]) for home in homes if home in sys.modules)


def complaint(error: Exception) -> str:
    """Excel's own words, without the numbers that come wrapped round them."""
    match error.args:
        case (int(), _, (_, _, str(words), *_), *_) | (int(), str(words), *_):
            return words.strip().rstrip(".")
    return str(getattr(error, "errormessage", error)).strip().rstrip(".")


@contextmanager
def explained(job: str) -> Iterator[None]:
    """Turn a refusal by Excel into a message about what was being done."""
    try:
        yield
    except excel_errors() as error:
        raise WorkbookError(
            f"Excel could not {job}: {complaint(error)}. Keep the workbook open, close any dialog "
            "in Excel, and try again. If it keeps happening, run xlnn doctor in a terminal."
        ) from error
