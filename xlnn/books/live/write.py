"""Render a `Sheet` on a sheet of an open workbook."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.books import cells as layout
from xlnn.books.cells import Strip
from xlnn.books.live.calls import BETWEEN, LIST, MANUAL_BREAK, STOP, Calls, complaint, excel_errors
from xlnn.books.live.charts import draw_chart
from xlnn.books.live.values import as_typed
from xlnn.books.xlsx.styles import RULE_COLOUR
from xlnn.sheet import MAX_FORMULA, Area, DropDown, Formula, Sheet, Style, address

_BAND = 100_000  # cells entered in one call


class LayoutWarning(UserWarning):
    """The cells were written, but Excel refused something about how they are shown."""


@dataclass(frozen=True)
class Painter:
    calls: Calls
    sheet: Any  # an xlwings Sheet
    date1904: bool

    def wipe(self) -> None:
        """Empty the sheet. Deleting it would turn the formulas that point at it into #REF!."""
        calls, sheet = self.calls, self.sheet
        sheet.visible = True
        calls.put(sheet.api, AutoFilterMode=False)
        for _ in range(len(sheet.charts)):
            sheet.charts(1).delete()
        used = sheet.used_range.api
        rows, columns = calls.part(used, "EntireRow"), calls.part(used, "EntireColumn")
        calls.put(rows, Hidden=False, UseStandardHeight=True)
        calls.put(columns, Hidden=False, UseStandardWidth=True)
        sheet.clear()

    def paint(self, wanted: Sheet) -> None:
        if strips := layout.strips(wanted):
            self._fill(strips)  # before the formats: a cell formatted as text takes no formula
            self._style(styled for strip in strips for styled in _styles(strip))
        for area in _joined(layout.merges(wanted)):
            self._range(area).merge(across=True)
        for width, first, last in _runs(layout.widths(wanted)):
            self._range(Area(1, first, 1, last)).column_width = width
        for height, first, last in _runs(wanted.heights):
            self._range(Area(first, 1, last, 1)).row_height = height
        for drop_down in wanted.drop_downs:
            self._add_drop_down(drop_down)
        if table := layout.table_area(wanted):
            self.calls.call(self._range(table).api, "AutoFilter", Field=1)
        # Results can do without the rest. With no printer, Excel refuses any print layout.
        with _optional(f"freeze the headers or hide the gridlines of sheet '{wanted.name}'"):
            self._set_view(wanted)
        for chart in wanted.charts:
            with _optional(f"finish the chart '{chart.title}' on sheet '{wanted.name}'"):
                draw_chart(self.calls, self.sheet, wanted.name, chart)
        if wanted.print_area:
            with _optional(f"set the print layout of sheet '{wanted.name}'"):
                self._lay_out_pages(wanted.print_area, wanted.page_breaks)
        self.sheet.visible = not wanted.hidden

    def _add_drop_down(self, drop_down: DropDown) -> None:
        calls = self.calls
        rule = self.sheet.range(address(drop_down.row, drop_down.column)).data_validation
        if isinstance(drop_down.choices, Area):  # xlwings would name the workbook in the formula
            kind, alert, operator = map(calls.constant, (LIST, STOP, BETWEEN))
            source = f"={layout.choices_formula(drop_down)}"
            calls.call(
                rule.api, "Add", Type=kind, AlertStyle=alert, Operator=operator, Formula1=source
            )
        else:
            rule.set_list(drop_down.choices)
        calls.put(rule.api, ShowError=drop_down.strict)

    def _set_view(self, wanted: Sheet) -> None:
        """These belong to the window, which applies them to the sheet in front."""
        self.sheet.activate()
        window = self.calls.part(self.sheet.book.api, "Windows", 1)
        self.calls.put(window, FreezePanes=False, Split=False, ScrollRow=1)
        self.calls.put(window, DisplayGridlines=wanted.gridlines)
        if wanted.fields:
            self.calls.put(window, SplitColumn=0, SplitRow=1, FreezePanes=True)

    def _lay_out_pages(self, area: Area, breaks: Sequence[int]) -> None:
        calls, setup = self.calls, self.sheet.page_setup
        calls.call(self.sheet.api, "ResetAllPageBreaks")
        setup.print_area = area.address(fixed=True)
        calls.put(setup.api, Zoom=False, FitToPagesWide=1, FitToPagesTall=False)
        for row in breaks:
            calls.put(self.sheet.range(f"{row}:{row}").api, PageBreak=calls.constant(MANUAL_BREAK))

    def _fill(self, strips: Sequence[Strip]) -> None:
        """Lay the cells out here, and hand them to Excel a band of rows at a time."""
        left, right = min(strip.column for strip in strips), max(strip.column for strip in strips)
        top, end = min(strip.row for strip in strips), max(strip.end for strip in strips)
        step = max(1, _BAND // (right - left + 1))
        for start in range(top, end, step):
            stop = min(start + step, end)
            band = np.full((stop - start, right - left + 1), None, object)
            for strip in strips:
                first, last = max(strip.row, start), min(strip.end, stop)
                if first < last:
                    band[first - start : last - start, strip.column - left] = strip.cells(
                        first, last
                    )
            self._enter(Area(start, left, stop - 1, right), band)

    def _enter(self, area: Area, cells: NDArray[np.object_]) -> None:
        member = "Formula" if Formula in map(type, cells.flat) else "Value"
        typed = [[as_typed(value, self.date1904) for value in row] for row in cells.tolist()]
        alone = {}
        for r, row in enumerate(typed):
            for c, value in enumerate(row):
                if isinstance(value, str) and len(value) > MAX_FORMULA:  # too long for a block
                    alone[address(area.top + r, area.left + c)], row[c] = value, ""
        self.calls.put(self._range(area).api, **{member: typed})
        for cell, text in alone.items():
            self.calls.put(self.sheet.range(cell).api, Value=text)

    def _style(self, styled: Iterable[tuple[Area, Style]]) -> None:
        """Set each trait once for all the neighbouring cells that share it."""
        areas: dict[tuple[str, Any], list[Area]] = defaultdict(list)
        for area, style in styled:
            for trait, value in asdict(style).items():
                if value:
                    areas[trait, value].append(area)
        for (trait, value), parts in areas.items():
            for area in _joined(parts, sideways=True):
                self._set_trait(area, trait, value)

    def _set_trait(self, area: Area, trait: str, value: Any) -> None:
        cells = self._range(area)
        match trait:
            case "number_format":
                self.calls.put(cells.api, NumberFormat=value)
            case "bold" | "italic" | "size":
                setattr(cells.font, trait, value)
            case "colour":
                cells.font.color = value
            case "fill":
                cells.color = value
            case "align":
                cells.horizontal_alignment = value
            case "valign":
                cells.vertical_alignment = value
            case "wrap":
                cells.wrap_text = True
            case "rule":
                sides = ["edge_bottom", *(["inside_horizontal"] if area.bottom > area.top else [])]
                cells.borders.set(sides, line_style="continuous", color=RULE_COLOUR)
            case _:
                raise AssertionError(f"no way to set {trait}")

    def _range(self, area: Area) -> Any:
        return self.sheet.range(area.address())


@contextmanager
def _optional(job: str) -> Iterator[None]:
    # xlwings raises KeyError for a missing series.
    refusals: tuple[type[Exception], ...] = (KeyError, *excel_errors())
    try:
        yield
    except refusals as error:
        warnings.warn(f"Excel could not {job}: {complaint(error)}.", LayoutWarning, stacklevel=3)


def _styles(strip: Strip) -> Iterator[tuple[Area, Style]]:
    """Dates go to Excel as numbers, so each run of them needs a format that shows a date."""
    own = strip.style.number_format
    area = Area(strip.row, strip.column, strip.end - 1, strip.column)
    if isinstance(strip.values, np.ndarray) and strip.values.dtype != object:
        yield area, strip.style
        return
    yield area, replace(strip.style, number_format=None)
    formats: list[str | None] = []
    for value in strip.cells(strip.row, strip.end):
        # Text and blanks look the same in a date's format, so they do not end a run.
        is_neutral = formats and formats[-1] != own and isinstance(value, str | None)
        formats.append(formats[-1] if is_neutral else layout.cell_format(value, own))
    top = strip.row
    for number_format, run in groupby(formats):
        bottom = top + len(list(run)) - 1
        yield replace(area, top=top, bottom=bottom), Style(number_format)
        top = bottom + 1


def _joined(areas: Iterable[Area], *, sideways: bool = False) -> list[Area]:
    """Return fewer rectangles that cover the same cells."""
    found: list[Area] = []
    if sideways:
        for area in sorted(areas, key=lambda area: (area.top, area.bottom, area.left)):
            if found and found[-1] == replace(area, left=found[-1].left, right=area.left - 1):
                area = replace(area, left=found.pop().left)
            found.append(area)
        return _joined(found)
    for area in sorted(areas, key=lambda area: (area.left, area.right, area.top)):
        if found and found[-1] == replace(area, top=found[-1].top, bottom=area.top - 1):
            area = replace(area, top=found.pop().top)
        found.append(area)
    return found


def _runs(sizes: Mapping[int, float]) -> Iterator[tuple[float, int, int]]:
    """Yield (size, first, last) for each run of rows or columns of one size."""
    numbered = enumerate(sorted(sizes))
    for (_, size), run in groupby(numbered, lambda pair: (pair[1] - pair[0], sizes[pair[1]])):
        places = [place for _, place in run]
        yield float(size), places[0], places[-1]
