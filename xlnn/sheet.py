"""A sheet to be written, described as data, so that every kind of book renders the same thing.

Rows and columns count from 1, as in Excel. A `str` is always text, whatever it starts with; only
a `Formula` is ever calculated.
"""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Literal

from xlnn.errors import OptionError

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_TEXT = 32_767
MAX_FORMULA = 8_192
MAX_SHEET_NAME = 31
MAX_STEM = MAX_SHEET_NAME - len(" predictions")  # what every part leaves room for
_TELLING_WORD = 6  # characters, with the space before it
_SHORTEST_HEAD = 5


@dataclass(frozen=True)
class CellError:
    """An error value such as #DIV/0!, which is not the same as that text."""

    code: str

    def __str__(self) -> str:
        return self.code


Scalar = (
    str | float | int | bool | dt.datetime | dt.date | dt.time | dt.timedelta | CellError | None
)


@dataclass(frozen=True)
class Formula:
    """A cell that is calculated."""

    text: str  # starts with "=", in English with commas
    value: Scalar  # saved beside it, for readers that do not calculate


Value = Scalar | Formula


def column_letters(column: int) -> str:
    """Return 'AB' for 28."""
    letters = ""
    while column:
        column, digit = divmod(column - 1, 26)
        letters = chr(ord("A") + digit) + letters
    return letters


def column_number(letters: str) -> int:
    """Return 28 for 'AB'."""
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def address(row: int, column: int, *, fixed: bool = False) -> str:
    """Return 'B7', or '$B$7' when fixed."""
    dollar = "$" if fixed else ""
    return f"{dollar}{column_letters(column)}{dollar}{row}"


def sheet_name(name: str, part: str) -> str:
    """Return '<name> <part>'. A long name is shortened, in the same way for every part."""
    if re.search(r"[:\\/?*\[\]\x00-\x1f]|^'", name):
        raise OptionError(
            f"The name '{name}' cannot start a sheet's name: Excel allows none of : \\ / ? * [ ] "
            "and no apostrophe at the start. Give another with --name."
        )
    return f"{shortened(name)} {part}"


def shortened(name: str, room: int = MAX_STEM) -> str:
    """Return as many first words as fit, and the last word too if it is short.

    A short last word, such as 2024 or East, is often all that tells two names apart.
    """
    if text_length(name) <= room:
        return name
    *words, last = re.findall(r"[ _.-]*[^ _.-]+", name) or [name]
    tail = last if words and text_length(last) <= min(_TELLING_WORD, room - _SHORTEST_HEAD) else ""
    room -= text_length(tail)
    fitting: list[str] = [head for head in accumulate(words) if text_length(head) <= room]
    if fitting and 2 * text_length(fitting[-1]) >= room:
        return fitting[-1] + tail
    return (
        name.encode("utf-16-le", "replace")[: 2 * room].decode("utf-16-le", "ignore").rstrip(" _.-")
        + tail
    )


def text_length(text: str) -> int:
    """Return a text's length as Excel counts it, with an emoji as two characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def quoted(sheet: str) -> str:
    """Return a sheet's name as a formula spells it."""
    return "'" + sheet.replace("'", "''") + "'"


@dataclass(frozen=True)
class Area:
    """A rectangle of cells, both corners included."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def height(self) -> int:
        """The number of its rows."""
        return self.bottom - self.top + 1

    @property
    def width(self) -> int:
        """The number of its columns."""
        return self.right - self.left + 1

    @property
    def size(self) -> int:
        """The number of its cells."""
        return self.height * self.width

    def contains(self, row: int, column: int) -> bool:
        """Whether this cell is one of its own."""
        return self.top <= row <= self.bottom and self.left <= column <= self.right

    def overlaps(self, other: Area) -> bool:
        """Whether the two have a cell in common."""
        share_a_row = self.top <= other.bottom and other.top <= self.bottom
        return share_a_row and self.left <= other.right and other.left <= self.right

    def address(self, *, fixed: bool = False) -> str:
        """Return 'B7:C9', or '$B$7:$C$9' when fixed."""
        corners = (self.top, self.left), (self.bottom, self.right)
        return ":".join(address(*corner, fixed=fixed) for corner in corners)


@dataclass(frozen=True)
class Style:
    """How cells look. The typeface is always the workbook's own."""

    number_format: str | None = None
    bold: bool = False
    italic: bool = False
    size: float | None = None  # points
    colour: str | None = None  # "#RRGGBB"
    fill: str | None = None
    align: Literal["left", "center", "right"] | None = None
    valign: Literal["top", "center"] | None = None
    wrap: bool = False
    rule: bool = False  # a thin grey line under the cell


HEADER = Style(bold=True, colour="#FFFFFF", fill="#1F3864", valign="center")
TITLE = Style(bold=True, size=16, colour="#1F3864")
HEADING = Style(bold=True, size=12, colour="#1F3864")
ASIDE = Style(italic=True, colour="#595959")
EDITABLE = Style(colour="#0000C0", fill="#FFF8DC", rule=True)
SERIES_COLOURS = (
    *("#2F6DB5", "#E07B22", "#3A9A5B", "#C23B3B", "#8064A2"),
    *("#8C6239", "#D36BA8", "#2AA7B8", "#A9A922", "#595959"),
)
LINK_COLOUR = "#0563C1"
GUIDE_COLOUR = "#8C8C8C"


@dataclass(frozen=True)
class Block:
    """A small rectangle of values in one style."""

    row: int
    column: int
    rows: Sequence[Sequence[Value]]
    style: Style = Style()
    span: int = 1  # above 1, each row holds one value, merged across this many columns


@dataclass(frozen=True)
class Field:
    """One column of the plain table that starts at A1; it may be a million rows long."""

    header: str
    # float64 (NaN is blank), int64, bool, datetime64 (NaT is blank), or objects that are Scalars.
    values: NDArray[Any]
    number_format: str | None = None  # dates get a date format without one
    # Makes each cell a formula whose saved result is its value. ROW stands for the row's number.
    formula: str | None = None
    centred: bool = False  # keeps it clear of a neighbour that is aligned towards it
    widest: int = 60  # characters


ROW = "\0"  # no formula can hold this character, whatever text users put in it


@dataclass(frozen=True)
class Axis:
    """One axis of a chart. An end that is None is left to Excel."""

    title: str
    number_format: str | None = None
    low: float | None = None
    high: float | None = None


ChartKind = Literal["scatter", "line", "column", "bar"]
SeriesMark = Literal["dots", "line", "guide"]


@dataclass(frozen=True)
class Chart:
    """A native chart of cells on its own sheet. Blank cells leave a gap."""

    kind: ChartKind  # a bar chart lists its first row on top
    title: str
    x: Area  # one column, without a header: positions or category names
    y: Area  # one column a series, each under its name
    x_axis: Axis
    y_axis: Axis
    row: int  # the cell under the top left corner
    column: int
    width: int = 480  # pixels
    height: int = 300
    # For a scatter, one a series. A guide is a dashed grey line. Other series take
    # SERIES_COLOURS in order.
    marks: tuple[SeriesMark, ...] = ()
    legend: bool = False


@dataclass(frozen=True)
class DropDown:
    """A cell that offers a list of choices."""

    row: int
    column: int
    choices: Area  # on the same sheet. A typed list would need the separator of Excel's language.
    strict: bool = False  # whether anything else is refused


@dataclass(frozen=True)
class Hyperlink:
    """A cell that leads to a cell of another sheet when it is clicked."""

    row: int
    column: int
    sheet: str
    cell: str = "A1"


@dataclass(frozen=True)
class EditableCell:
    """A cell meant for editing, with a label to its left. A rerun carries over what was typed."""

    key: str  # the same in every run, wherever the cell is
    row: int
    column: int
    # Whether the job has put the user's own value here. With None, it leaves that to the write.
    is_typed: bool | None = None


# A "result" is xlnn's own sheet, and "data" is its copy of input that could not take new sheets.
Mark = Literal["result", "data"]


@dataclass(frozen=True)
class Sheet:
    """Everything on one sheet, and how it is shown and printed."""

    name: str
    fields: tuple[Field, ...] = ()  # headers in row 1 in the HEADER style, frozen, with a filter
    blocks: tuple[Block, ...] = ()  # never on the cells of `fields`
    charts: tuple[Chart, ...] = ()
    drop_downs: tuple[DropDown, ...] = ()
    links: tuple[Hyperlink, ...] = ()
    entries: tuple[EditableCell, ...] = ()
    frozen_columns: int = 0  # of `fields`
    widths: Mapping[int, float] = field(default_factory=dict)  # by column, in characters; 0 hides
    heights: Mapping[int, float] = field(default_factory=dict)  # by row, in points; 0 hides
    gridlines: bool = True
    print_area: Area | None = None  # printed one page wide
    page_breaks: tuple[int, ...] = ()  # rows that start a printed page
    hidden: bool = False
    mark: Mark | None = "result"  # None hands the sheet to the user: it is never replaced
    record: str = ""  # what `xlnn.reruns` notes of it; kept with the mark
    results_known: bool = True  # if not, its formulas are saved without their values
