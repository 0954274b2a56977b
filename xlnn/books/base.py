"""What every kind of book offers: its sheets, their cells, and a way to add sheets."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from xlnn.common.wording import suggestion
from xlnn.errors import WorkbookError
from xlnn.sheet import Area, Mark, Sheet

# The sheet-level defined name that marks a sheet as ours. It refers to its `Mark` as a text
# constant, and follows the sheet through renames and through saves by other programs.
MARK_NAME = "xlnn_sheet"


def mark_in(formula: str | None) -> Mark | None:
    """Return the mark that a defined name's formula spells, if it spells one."""
    marks: dict[str, Mark] = {'"result"': "result", '"data"': "data"}
    return marks.get((formula or "").strip().removeprefix("="))


@dataclass(frozen=True)
class SheetInfo:
    """A worksheet's name and state, known without reading its cells."""

    name: str
    hidden: bool = False
    mark: Mark | None = None  # None: xlnn did not write it


@dataclass(frozen=True)
class Region:
    """An Excel table, or a defined name that refers to one rectangle."""

    name: str
    sheet: str
    area: Area  # with the header and totals rows
    is_table: bool = False
    has_header: bool = True
    totals_rows: int = 0


@dataclass(frozen=True)
class Notice:
    """Something that was assumed in making cells of a file."""

    message: str
    warning: bool = True


@dataclass(frozen=True)
class Grid:
    """The cells of one sheet. Empty rows and columns are left out, so distance costs nothing."""

    sheet: str
    rows: NDArray[np.int64]  # the sheet's number for each row of `cells`, rising
    columns: NDArray[np.int64]
    cells: NDArray[np.object_]  # [rows, columns] of Scalar; None is blank
    # By (row, column) on the sheet, without the "=". It may work out its values only when asked.
    formulas: Mapping[tuple[int, int], str] = field(default_factory=dict)
    unsaved: Sequence[tuple[int, int]] = ()  # formula cells with no saved result
    hidden_rows: Sequence[int] = ()
    merged: Sequence[Area] = ()
    # The format of the cell at (row, column), None for General. Ask about few cells.
    number_format: Callable[[int, int], str | None] = lambda row, column: None
    delimiter: str | None = None  # set for a text file, whose cells are all text
    notices: Sequence[Notice] = ()
    categories: Sequence[int] = ()  # the columns that a DataFrame holds as categories


def check_sheet(name: str, names: Sequence[str], label: str) -> None:
    """Refuse a sheet's name that is not among the book's."""
    if name not in names:
        raise WorkbookError(f"'{label}' has no sheet named '{name}'. {suggestion(name, names)}")


class Book(Protocol):
    """A workbook that can be read and can take new sheets, wherever it is kept."""

    @property
    def label(self) -> str:
        """What messages call this book, such as its file name."""

    @property
    def destination(self) -> str | None:
        """The path that `write` writes to; None for a book in memory or in Excel."""

    @property
    def holds_data(self) -> bool:
        """Whether the book that `write` writes to has the sheets that are read.

        If not, as for a .csv, `write` adds a copy of each sheet that was read, marked "data",
        unless it is given a sheet of that name.
        """

    def sheets(self) -> Sequence[SheetInfo]:
        """Return the worksheets in their order."""

    def regions(self) -> Sequence[Region]:
        """Return the Excel tables, and the defined names that refer to one rectangle."""

    def read(self, sheet: str) -> Grid:
        """Return the cells of the sheet with exactly this name."""

    def check_writable(self, names: Sequence[str]) -> None:
        """Raise what `write` would for sheets of these names, before any time is spent."""

    def write(self, sheets: Sequence[Sheet]) -> None:
        """Add the sheets last, or replace in place the marked sheets of the same names.

        An unmarked sheet is never replaced.
        """


def takes_sheets(book: Book) -> bool:
    """Whether `write` puts sheets anywhere. For a DataFrame with no output, it does not."""
    return book.holds_data or book.destination is not None
