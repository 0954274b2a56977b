"""Excel's objects as the live book reaches them, alike on Windows and on macOS.

Members go by their names in Excel's object model, as VBA spells them. Each use of one is a trip
to another process, so callers keep the objects that they need again.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from xlnn.errors import WorkbookError

T = TypeVar("T")


class LayoutWarning(UserWarning):
    """The cells were written, but Excel refused something about how they are shown."""


class ExcelConstant(int):
    """One of Excel's constants: its number on Windows, with its keyword on macOS."""

    keyword: str

    def __new__(cls, number: int, keyword: str) -> ExcelConstant:
        constant = super().__new__(cls, number)
        constant.keyword = keyword
        return constant


@dataclass(frozen=True)
class Colour:
    """A colour, which each system spells in its own way."""

    code: str  # "#RRGGBB"

    @property
    def channels(self) -> bytes:
        """Red, green and blue."""
        return bytes.fromhex(self.code[1:])


VISIBLE, HIDDEN = ExcelConstant(-1, "sheet_visible"), ExcelConstant(0, "sheet_hidden")
MANUAL, A1_STYLE = ExcelConstant(-4135, "calculation_manual"), ExcelConstant(1, "A1")
FORM_CONTROL = ExcelConstant(8, "shape_type_form_control")
ANSWERS = (VISIBLE, HIDDEN, MANUAL, A1_STYLE, FORM_CONTROL)  # those that `Remote.get` may give


class Remote(Protocol):
    """An object in Excel. A value may be an `ExcelConstant`, a `Colour` or another `Remote`."""

    def get(self, member: str) -> Any:
        """Return a property that is not an object."""

    def put(self, **members: Any) -> None:
        """Set properties, in the order given."""

    def call(self, member: str, **arguments: Any) -> None:
        """Call a method with its first few arguments, in their order. None leaves one out."""

    def part(self, member: str, key: int | str | None = None) -> Remote:
        """Return an object that belongs to this one, or one of a collection of them."""

    def count(self, collection: str) -> int:
        """Return how many objects a collection has."""

    def items(self, collection: str) -> list[Remote]:
        """Return every object of a collection."""


class Connection(Protocol):
    """One open workbook, and the jobs that each system does in its own way."""

    @property
    def app(self) -> Remote:
        """The Application."""

    @property
    def workbook(self) -> Remote:
        """The Workbook."""

    @property
    def window(self) -> Remote:
        """The workbook's front window."""

    def active_sheet(self, owner: Remote) -> Remote | None:
        """Return the sheet that is now in front in the application, or in the workbook."""

    def add_sheet(self, name: str, after: Remote) -> Remote:
        """Add one worksheet. If that fails, none is left behind."""

    def copy_sheet(self, sheet: Remote, after: Remote) -> None:
        """Copy a sheet with all that is on it, under a name of Excel's choosing."""

    def renamed(self, sheet: Remote, name: str) -> Remote:
        """Rename a sheet, and return what now leads to it."""

    def add_links(self, sheet: Remote, links: Iterable[tuple[Remote, str]]) -> None:
        """Have each cell lead to a place in the workbook, and keep its value."""

    def add_hidden_name(self, name: str, formula: str) -> None:
        """Define a name, or give it another formula."""

    def add_chart(self, sheet: Remote, box: tuple[float, float, float, float]) -> Remote:
        """Add an empty chart at (left, top, width, height), in points."""

    def delete_charts(self, sheet: Remote) -> None:
        """Remove every chart from a sheet."""

    def areas(self, cells: Remote) -> list[str]:
        """Return the address of each rectangle of a range."""

    def count_filled(self, cells: Remote) -> float:
        """Count the cells that are not empty."""

    def count_unreadable(self, cells: Remote) -> float:
        """Count the error values that would spoil reading these cells as a block."""

    def refresh_functions(self) -> None:
        """Have the XLNN_ worksheet functions answer from the models as they now are."""


def excel_errors() -> tuple[type[Exception], ...]:
    """Return what is raised when Excel refuses a call, has been closed or cannot be reached."""
    homes = {"pywintypes": "com_error", "appscript": "CommandError", "xlwings": "XlwingsError"}
    return tuple(getattr(sys.modules[home], homes[home]) for home in homes if home in sys.modules)


def error_code(error: Exception) -> int | None:
    """Return the number of a COM error: Excel's own, where COM has wrapped one."""
    match error.args:
        case (_, _, (*_, int(code)), *_) | (int(code), *_):
            return code
    return None


def complaint(error: Exception) -> str:
    """Return Excel's own words, without the numbers that come wrapped round them."""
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


def twice(action: Callable[[], T]) -> T:
    """Do something that does no harm if it is repeated, and try again if Excel refuses."""
    with suppress(*excel_errors()):
        return action()
    return action()


def insist(job: str, action: Callable[[], None]) -> None:
    """Do a step of tidying up. If Excel will not, that is a warning, and the other steps go on."""
    with optional(job):
        twice(action)


@contextmanager
def optional(job: str) -> Iterator[None]:
    """Turn a refusal by Excel into a warning, for a job that the results can do without."""
    try:
        yield
    except excel_errors() as error:
        warnings.warn(f"Excel could not {job}: {complaint(error)}.", LayoutWarning, stacklevel=3)
