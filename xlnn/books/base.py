"""What every kind of book offers: its sheets, their cells, and a way to add sheets."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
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
_RECORD_NAME = "xlnn_record_"  # with a number: names like the mark that hold the sheet's record
_RECORD_PIECE = 240  # characters in each, since a formula's text holds 255


@dataclass(frozen=True)
class SheetInfo:
    """A worksheet's name and state, known without reading its cells."""

    name: str
    hidden: bool = False
    mark: Mark | None = None  # None: xlnn did not write it
    record: str = ""


def is_own_name(name: str) -> bool:
    """Whether a sheet-level defined name is one of those that `own_names` gives."""
    return name.lower() == MARK_NAME or name.lower().startswith(_RECORD_NAME)


def own_names(sheet: Sheet) -> dict[str, str]:
    """Return the hidden names that hold a sheet's mark and record, each with its formula."""
    if sheet.mark is None:
        return {}
    starts = range(0, len(sheet.record), _RECORD_PIECE)
    pieces = (sheet.record[start : start + _RECORD_PIECE] for start in starts)
    texts = {f"{_RECORD_NAME}{number}": piece for number, piece in enumerate(pieces, 1)}
    return {name: f'"{text}"' for name, text in {MARK_NAME: sheet.mark, **texts}.items()}


def sheet_info(name: str, hidden: bool, names: Mapping[str, str | None]) -> SheetInfo:
    """Return a sheet's state. `names` holds the formulas of its own defined names."""
    texts = {
        key.lower(): (formula or "").strip().removeprefix("=").strip('"')
        for key, formula in names.items()
    }
    marks: dict[str, Mark] = {"result": "result", "data": "data"}
    pieces = (texts.get(f"{_RECORD_NAME}{number}", "") for number in range(1, len(texts)))
    return SheetInfo(name, hidden, marks.get(texts.get(MARK_NAME, "")), "".join(pieces))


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
    hidden_columns: Sequence[int] = ()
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

    def has_additions(self, sheet: str, charts: int) -> bool:
        """Whether a sheet has a note, a picture or a shape, or more charts than these."""

    def is_as_written(self, sheet: str) -> bool:
        """Whether it is certain, without reading it, that only xlnn has ever saved a sheet."""

    def is_referred_to(self, sheet: str, ignoring: Collection[str]) -> bool:
        """Whether a formula, name, chart or PivotTable may refer to a sheet from outside it.

        What is on the sheets named in `ignoring` does not count.
        """

    def check_writable(self, names: Sequence[str]) -> None:
        """Raise what `write` would for sheets of these names, before any time is spent."""

    def write(self, sheets: Sequence[Sheet], keep: Mapping[str, str] | None = None) -> None:
        """Add the sheets last, or replace in place the marked sheets of the same names.

        An unmarked sheet is never replaced. Each replaced sheet that is named in `keep` stays,
        last, under its new name there. References to it go to the sheet that replaces it, except
        those on sheets that are kept.
        """


def skim(book: Book, sheet: str) -> Grid:
    """Return a sheet's values and formulas, by a quicker way than `read` if the book has one.

    Times of day may come as numbers, and what is merged or hidden may be left unsaid.
    """
    read: Callable[[str], Grid] = getattr(book, "skim", book.read)
    return read(sheet)


def takes_sheets(book: Book) -> bool:
    """Whether `write` puts sheets anywhere. For a DataFrame with no output, it does not."""
    return book.holds_data or book.destination is not None
