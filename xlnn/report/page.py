"""Lay a report out from top to bottom on one printed page's width.

The figures behind its charts go to the right of the page, outside the printed area.
"""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from xlnn.reruns.previous import Typed
from xlnn.sheet import (
    ASIDE,
    EDITABLE,
    HEADER,
    HEADING,
    LINK_COLOUR,
    MAX_CELL_TEXT,
    Area,
    Axis,
    Block,
    Chart,
    ChartKind,
    EditableCell,
    Hyperlink,
    SeriesMark,
    Sheet,
    Style,
    Value,
    address,
)

COLUMNS = 7
_WIDTHS = (28, 16, 16, 17, 15, 15, 15)
_LINE = 15  # points
_TALLEST = 409
_PAGE = 880  # the points of height that fit on A4 or Letter once the width is scaled to fit
_CHART_COLUMNS, _CHART_ROWS = (1, 4), 16
_CHART_WIDTH, _WIDE_CHART, _CHART_HEIGHT = 425, 860, 312  # pixels
_LONGEST_NAME = 28
TEXT = Style(wrap=True, valign="top")
CELL = Style(rule=True, valign="center")
HEADLINE = Style(bold=True, size=12)
CAUTION = Style(colour="#9C2A00", fill="#FDF0E6")
_HEADING_LINE, _GAP = 20, 9  # points
_USUAL_SIZE = 11  # points, of a style that gives none
_LETTERS_A_DIGIT = 1.08  # widths count digits, and letters that are not bold are narrower
_MOST_KEPT_TOGETHER = 14  # lines of a table
_FIGURES_WIDTH = 18
_FIRST_WIDE = 0x2E80  # CJK characters, from here on, take two widths


class Page:
    """Each method adds below what is there; `sheet` gives the result."""

    def __init__(self, typed: Typed | None = None) -> None:
        """`typed` holds what a user typed in the entries of the sheet that this one replaces."""
        self.row = 1
        self._typed = typed or {}
        self._entries: list[EditableCell] = []
        self._links: list[Hyperlink] = []
        self._blocks: list[Block] = []
        self._charts: list[Chart] = []
        self._heights: dict[int, float] = {}
        self._widths: dict[int, float] = dict(enumerate((*_WIDTHS, 6), 1))
        self._breaks: list[int] = []
        self._used = 0.0
        self._figures_column = COLUMNS + 2

    def heading(self, text: str, keep: int = 4) -> None:
        """Start a section, on a new printed page unless `keep` more lines fit under it."""
        self.skip()
        self._keep_together(_HEADING_LINE + keep * _LINE)
        self._blocks.append(Block(self.row, 1, [[text]], replace(HEADING, rule=True), COLUMNS))
        self._advance(_HEADING_LINE)

    def title(self, text: str) -> None:
        """Start a part of the report that has sections of its own."""
        self.skip()
        self._keep_together(_PAGE / 3)
        self.paragraph(text, replace(HEADER, size=14))

    def paragraph(self, text: str, style: Style = TEXT) -> None:
        """Add text that wraps across the whole page."""
        style = replace(style, wrap=True, valign="top")
        text = short(text, MAX_CELL_TEXT)
        scale = (style.size or _USUAL_SIZE) / _USUAL_SIZE
        width = sum(_WIDTHS) / scale * (1 if style.bold else _LETTERS_A_DIGIT)
        self._blocks.append(Block(self.row, 1, [[text]], style, COLUMNS))
        self._advance(min(wrapped_height([text], [width]) * scale + 2, _TALLEST))

    def table(
        self,
        header: Sequence[Value] | None,
        rows: Sequence[Sequence[Value]],
        formats: Sequence[str | None] = (),
    ) -> int:
        """Add a table whose columns after the first take these formats. Return its first row."""
        self._keep_together(min(len(rows) + 1, _MOST_KEPT_TOGETHER) * _LINE)
        if header:
            self.line(header, HEADER)
        first = self.row
        for row in rows:
            self.line(row, CELL, formats)
        return first

    def line(
        self, values: Sequence[Value], style: Style = CELL, formats: Sequence[str | None] = ()
    ) -> int:
        """Add a label and the values to its right. Return their row."""
        style = replace(style, wrap=True)
        self._blocks.append(Block(self.row, 1, [values[:1]], replace(style, align="left")))
        for i, value in enumerate(values[1:]):
            number_format = formats[min(i, len(formats) - 1)] if formats else None
            self.put(self.row, i + 2, value, replace(style, number_format=number_format))
        self._advance(wrapped_height(values, _WIDTHS))
        return self.row - 1

    def labelled_text(self, label: str, text: str) -> None:
        """Add a label, and text that runs across the rest of its row."""
        style = replace(CELL, wrap=True, align="left")
        self._blocks.append(Block(self.row, 1, [[label]], style))
        self._blocks.append(Block(self.row, 2, [[text]], style, COLUMNS - 1))
        self._advance(wrapped_height([label, text], [_WIDTHS[0], sum(_WIDTHS[1:])]))

    def put(self, row: int, column: int, value: Value, style: Style) -> None:
        """Set one cell, aligned right, without moving down the page."""
        self._blocks.append(Block(row, column, [[value]], replace(style, align="right")))

    def entry(
        self,
        key: str,
        label: str,
        default: float,
        remark: str = "",
        number_format: str | None = None,
        *,
        is_fixed: bool = False,
    ) -> tuple[str, float]:
        """Add a number to edit. Return its address, and what it holds: the user's own, if any.

        With `is_fixed`, the run has already chosen between the two, and `default` is its choice.
        """
        typed = self._typed.get(key)
        value = typed if isinstance(typed, float) and not is_fixed else default
        # A cleared cell is filled again. What is no number is left for the write to carry over.
        is_settled = key in self._typed and (typed is None or isinstance(typed, float))
        is_typed = typed == value if is_settled else None
        row = self.line([label])
        self.put(row, 2, value, replace(EDITABLE, number_format=number_format))
        self._entries.append(EditableCell(key, row, 2, is_typed))
        if remark:
            self.remark(row, 3, remark, rule=False)
        return address(row, 2, fixed=True), value

    def link(self, row: int, sheet: str, cell: str) -> None:
        """Make the first cell of a row that is already there lead to a cell of another sheet."""
        self._links.append(Hyperlink(row, 1, sheet, cell))
        self._blocks = [
            replace(block, style=replace(block.style, colour=LINK_COLOUR))
            if (block.row, block.column) == (row, 1)
            else block
            for block in self._blocks
        ]

    def remark(self, row: int, column: int, text: str, *, rule: bool = True) -> None:
        """Explain a line, in the rest of its row."""
        style = replace(ASIDE, rule=rule, valign="center")
        self._blocks.append(Block(row, column, [["  " + text]], style, COLUMNS - column + 1))

    def skip(self) -> None:
        """Leave a narrow empty row."""
        self._advance(_GAP)

    def figures(
        self, title: str, header: Sequence[Value], rows: Sequence[Sequence[Value]], style: Style
    ) -> tuple[Area, Area]:
        """Put a table beside the page. Return its first column, and the others with headers."""
        left, right = self._figures_column, self._figures_column + len(header) - 1
        self._blocks += [
            Block(1, left, [[title]], ASIDE),
            Block(2, left, [header], Style(bold=True, rule=True, align="right")),
            Block(3, left, [row[:1] for row in rows], Style(align="right")),
            Block(3, left + 1, [row[1:] for row in rows], style),
        ]
        self._widths |= dict.fromkeys(range(left, right + 1), _FIGURES_WIDTH)
        self._figures_column = right + 2
        return Area(3, left, len(rows) + 2, left), Area(2, left + 1, len(rows) + 2, right)

    def chart_of(
        self,
        title: str,
        header: Sequence[Value],
        rows: Sequence[Sequence[Value]],
        *axes: Axis,
        kind: ChartKind = "scatter",
        number_format: str | None = None,
        marks: Sequence[SeriesMark] = (),
        legend: bool = False,
    ) -> Chart:
        """Put figures beside the page, and return their chart for `charts` to place."""
        x, y = self.figures(title, header, rows, Style(number_format))
        x_axis, y_axis = axes
        return Chart(kind, title, x, y, x_axis, y_axis, 0, 0, marks=tuple(marks), legend=legend)

    def next_figures(self) -> tuple[int, int]:
        """The row and column at which the next `figures` will put its first row."""
        return 3, self._figures_column

    def charts(self, charts: Sequence[Chart]) -> None:
        """Place charts two abreast."""
        for start in range(0, len(charts), 2):
            self._chart_row(charts[start : start + 2], _CHART_WIDTH)

    def wide_chart(self, chart: Chart) -> None:
        """Place a chart across the whole page."""
        self._chart_row([chart], _WIDE_CHART)

    def sheet(self, name: str) -> Sheet:
        """Return all that was added, as a sheet."""
        return Sheet(
            name,
            blocks=tuple(self._blocks),
            charts=tuple(self._charts),
            links=tuple(self._links),
            entries=tuple(self._entries),
            widths=self._widths,
            heights=self._heights,
            gridlines=False,
            print_area=Area(1, 1, self.row, COLUMNS),
            page_breaks=tuple(self._breaks),
        )

    def _chart_row(self, charts: Sequence[Chart], width: int) -> None:
        self._keep_together(_CHART_ROWS * _LINE + _GAP)
        self.skip()
        for chart, column in zip(charts, _CHART_COLUMNS, strict=False):
            sized = replace(chart, width=width, height=_CHART_HEIGHT)
            self._charts.append(replace(sized, row=self.row, column=column))
        for _ in range(_CHART_ROWS):
            self._advance(_LINE)

    def _advance(self, height: float) -> None:
        self._keep_together(height)
        self._heights[self.row] = height
        self._used += height
        self.row += 1

    def _keep_together(self, height: float) -> None:
        if self._used and self._used + height > _PAGE:
            self._breaks.append(self.row)
            self._used = 0


def short(text: str, most: int = _LONGEST_NAME) -> str:
    """Cut a text to this length. By default it then fits a chart."""
    return text if len(text) <= most else text[: most - 1] + "…"


def wrapped_height(values: Sequence[Value], widths: Sequence[float]) -> float:
    """The points that a row needs. Excel does not fit the height of merged cells by itself."""
    pairs = zip(values, widths, strict=False)
    lines = max((_lines(text, width) for text, width in pairs if isinstance(text, str)), default=1)
    return min(lines * _LINE + 1, _TALLEST)


def _lines(text: str, width: float) -> int:
    wide = sum(ord(character) >= _FIRST_WIDE for character in text)
    width = math.floor(width * len(text) / (len(text) + wide)) if text else width
    return sum(len(textwrap.wrap(part, int(width))) or 1 for part in text.split("\n"))
