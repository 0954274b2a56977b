"""Follow formulas: from an input back to the target, and from the target to its inputs."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xlnn.books.base import Book, Region
from xlnn.books.references import mentioned
from xlnn.common.names import name_key
from xlnn.sheet import Area, address, quoted
from xlnn.table.base import Column, Mask, Table
from xlnn.table.cells.labels import as_text

Cell = tuple[str, int, int]  # sheet, row, column

_SAMPLE = 40  # formulas are filled down, so a few cells of a column speak for it
_SAMPLE_OF_RANGE = 3  # cells followed from each column of a range that a formula reads
_MOST_CELLS = 20_000  # followed from one column
_OUT_OF_ORDER = 0.25  # dates that turn back less often than this are in order, as in a panel
_LOOKED_UP = 0.8  # the share of its values that a lookup of earlier targets must repeat
_LONGEST_LAG = 13  # rows
_PREDICTION = re.compile(r"\bXLNN_[A-Z_]+\(", re.IGNORECASE)
_TEXT = re.compile(r'"(?:[^"]|"")*"')
_PLACE_ONLY = re.compile(r"\b(?:ROWS?|COLUMNS?)\([^()]*\)", re.IGNORECASE)
_STRUCTURED = re.compile(
    r"(?<![\w.\]])([\w.\\]*)\[((?:[^\[\]']|'.|\[(?:[^\[\]']|'.)*\])*)\](?![\w.]+!)"
)
_LOOKUP = re.compile(r"(?<=VLOOKUP\()([^,()]*),\s*([^,()]+),\s*(\d+)\s*(?=[,)])", re.IGNORECASE)


class Reads(Enum):
    """What an input's formulas can read of the target."""

    TARGET = auto()  # in the cell's own row, or a later one
    EARLIER_TARGET = auto()  # a lag
    PREDICTIONS = auto()  # xlnn's own, which were learnt from the target


@dataclass(frozen=True)
class Reach:
    """What a column's formulas read of the target, and where."""

    reads: Reads
    cell: str  # the address of one that does


class Tracer:
    """Follows references from cell to cell, through names, tables and other sheets."""

    def __init__(self, book: Book, table: Table, target: Column, new: Mask) -> None:
        self._book, self._table, self._target, self._new = book, table, target, new
        self._formulas: dict[str, Mapping[tuple[int, int], str]] = {table.sheet: table.formulas}
        self._cells: dict[str, NDArray[np.int64]] = {}
        self._headers: dict[str, dict[str, int]] = {}
        self._lookups: dict[str, bool] = {}
        self._harmless: set[tuple[str, Area]] = set()

    def reach(self, column: Column) -> Reach | None:
        """Return the worst that a column's formulas read of the target, if they read it at all."""
        found = None
        # The earliest row has nothing before it, so a moving average is often started from itself.
        earliest = self._table.rows[-1 if self._is_newest_first else 0]
        for cell in self._sampled_cells(column):
            _, row, position = cell
            if _PREDICTION.search(self._table.formulas[row, position]):
                return Reach(Reads.PREDICTIONS, address(row, position))
            for sheet, area in self._followed(cell):
                if sheet in self._result_sheets:
                    return Reach(Reads.PREDICTIONS, address(row, position))
                if self._holds_target(sheet, area) and row != earliest:
                    is_earlier = area.top > row if self._is_newest_first else area.bottom < row
                    if not is_earlier and not self._repeats_earlier_targets(column):
                        return Reach(Reads.TARGET, address(row, position))
                    found = Reach(Reads.EARLIER_TARGET, address(row, position))
        return found

    def unknown_lags(self, column: Column) -> Mask:
        """Return the rows in which a lag reads a target that is blank."""
        blank = self._table.rows[self._new]
        unknown = np.zeros(len(self._new), bool)
        # A gap in the history spoils the lags of the few rows on either side of it.
        near = np.convolve(self._new, np.ones(2 * _LONGEST_LAG + 1))[_LONGEST_LAG:-_LONGEST_LAG]
        for place in np.flatnonzero(near):
            cell = int(self._table.rows[place]), column.position or 0
            if cell in self._table.formulas:
                # A lookup searches the whole column, so only its empty result shows a miss.
                is_empty = not column.filled[place] or column.values[place] == 0
                unknown[place] = any(
                    self._holds_target(sheet, area)
                    and (is_empty or not area.top <= cell[0] <= area.bottom)
                    and blank.searchsorted(area.top) < blank.searchsorted(area.bottom, "right")
                    for sheet, area in self._followed((self._table.sheet, *cell))
                )
        return unknown

    def sources_of_target(self) -> tuple[str, ...]:
        """Return the columns from which the target's formulas work it out, within each row."""
        positions: set[int] = set()
        for cell in self._sampled_cells(self._target):
            for sheet, area in self._followed(cell, afresh=True):
                if sheet == self._table.sheet and area.top == area.bottom == cell[1]:
                    positions.update(range(area.left, area.right + 1))
        positions.discard(self._target.position or 0)
        return tuple(c.name for c in self._table.columns if c.position in positions)

    def _repeats_earlier_targets(self, column: Column) -> bool:
        """Whether its values show a lag that its formulas hide, as in SUMIFS(D:D,A:A,A5-1)."""
        if column.name not in self._lookups:
            step = -1 if self._is_newest_first else 1
            values, targets = column.values[::step].tolist(), self._target.values[::step].tolist()
            first = {target: row for row, target in reversed(list(enumerate(targets)))}
            rows = [row for row, value in enumerate(values) if value and value == value]
            lags = sum(first.get(values[r], r) < r and values[r] != targets[r] for r in rows)
            # Among few different targets, any value repeats an earlier one.
            is_telling = 2 * len(first) > len(targets)
            self._lookups[column.name] = is_telling and lags > _LOOKED_UP * len(rows)
        return self._lookups[column.name]

    def _sampled_cells(self, column: Column) -> Iterator[Cell]:
        if column.position is None or not self._table.formulas:
            return
        rows = self._table.rows
        area = Area(int(rows[0]), column.position, int(rows[-1]), column.position)
        for cell in self._formula_cells(self._table.sheet, area, _SAMPLE):
            if cell[1] in rows:
                yield cell

    def _followed(self, start: Cell, afresh: bool = False) -> Iterator[tuple[str, Area]]:
        """Yield the areas that a cell depends on. Unless `afresh`, skip those known as harmless."""
        waiting, seen, is_harmless = [start], set[tuple[str, Area]](), True
        # A chain such as a running total passes each column again and again. A few are enough.
        visits: Counter[tuple[str, int]] = Counter()
        while waiting and len(seen) < _MOST_CELLS:
            for sheet, area in self._references(waiting.pop()):
                if (sheet, area) in seen or (not afresh and (sheet, area) in self._harmless):
                    continue
                yield sheet, area
                seen.add((sheet, area))
                if sheet in self._result_sheets or self._holds_target(sheet, area):
                    is_harmless = False
                    continue
                for cell in self._formula_cells(sheet, area, _SAMPLE_OF_RANGE):
                    visits[sheet, cell[2]] += 1
                    if visits[sheet, cell[2]] <= _SAMPLE:
                        waiting.append(cell)
        if is_harmless:
            self._harmless |= seen

    def _holds_target(self, sheet: str, area: Area) -> bool:
        rows, column = self._table.rows, self._target.position or 0
        target = Area(int(rows[0]), column, int(rows[-1]), column)
        return sheet == self._table.sheet and area.overlaps(target)

    @cached_property
    def _is_newest_first(self) -> bool:
        """Whether time runs up the sheet, as its dates show, or else its rows to predict."""
        for column in self._table.columns:
            if column.type.kind == "date":
                dates = column.values[column.filled]
                falls, rises = (dates[1:] < dates[:-1]).sum(), (dates[1:] > dates[:-1]).sum()
                if min(falls, rises) < _OUT_OF_ORDER * (falls + rises):
                    return bool(falls > rises)
        return bool(self._new[0] and not self._new[-1])

    @cached_property
    def _result_sheets(self) -> set[str]:
        names = {info.name for info in self._book.sheets() if info.mark == "result"}
        return names - {self._table.sheet}

    def _formula_cells(self, sheet: str, area: Area, most: int) -> Iterator[Cell]:
        """Yield up to `most` formula cells from each column of an area, evenly spread."""
        if sheet not in self._formulas:
            self._formulas[sheet] = self._book.read(sheet).formulas
        if area.size == 1:
            if (area.top, area.left) in self._formulas[sheet]:
                yield sheet, area.top, area.left
            return
        if sheet not in self._cells:
            cells = np.fromiter(self._formulas[sheet], np.dtype((np.int64, 2))).reshape(-1, 2)
            self._cells[sheet] = np.ascontiguousarray(cells[np.lexsort(cells.T)].T)
        rows, columns = self._cells[sheet]
        start, stop = columns.searchsorted((area.left, area.right + 1))
        while start < stop:
            column = int(columns[start])
            down = rows[start : columns.searchsorted(column + 1)]
            start += len(down)
            down = down[slice(*down.searchsorted((area.top, area.bottom + 1)))]
            for place in np.linspace(0, len(down) - 1, min(most, len(down))).astype(int):
                yield sheet, int(down[place]), column

    @cached_property
    def _sheets(self) -> dict[str, str]:
        return {info.name.casefold(): info.name for info in self._book.sheets()}

    def _region(self, name: str, sheet: str) -> Region | None:
        found = [r for r in self._book.regions() if r.name.casefold() == name.casefold()]
        return next((region for region in found if region.sheet == sheet), next(iter(found), None))

    def _references(self, cell: Cell) -> Iterator[tuple[str, Area]]:
        sheet, row, column = cell
        formula = _PLACE_ONLY.sub("0", _TEXT.sub('""', self._formulas[sheet][row, column]))
        formula = _STRUCTURED.sub(lambda match: self._as_cells(match, cell), formula)
        formula = _LOOKUP.sub(lambda match: self._looked_up(match, sheet), formula)
        yield from self._areas(formula, sheet)

    def _areas(self, formula: str, sheet: str) -> Iterator[tuple[str, Area]]:
        for there, what in mentioned(formula):
            if isinstance(what, Area):
                if name := self._sheets.get((there or sheet).casefold()):
                    yield name, what
            elif what and (region := self._region(what, sheet)):
                yield region.sheet, region.area

    def _looked_up(self, match: re.Match[str], sheet: str) -> str:
        """VLOOKUP reads only two columns of its range."""
        for there, area in self._areas(match[2], sheet):
            columns = (area.left, area.left + int(match[3]) - 1)
            parts = (Area(area.top, column, area.bottom, column).address() for column in columns)
            return ",".join([match[1], *(f"{quoted(there)}!{part}" for part in parts)])
        return match[0]

    def _as_cells(self, match: re.Match[str], cell: Cell) -> str:
        """Spell a reference such as Sales[@Cost] or [[#This Row],[Cost]:[Tax]] as cells."""
        sheet, row, _ = cell
        region = self._region(match[1], sheet) if match[1] else self._table_around(cell)
        if region is None:
            return match[0]
        parts = re.findall(r"\[((?:[^\[\]']|'.)*)\]", match[2]) or [match[2].removeprefix("@")]
        names = [re.sub(r"'(.)", r"\1", part) for part in parts if part and part[0] != "#"]
        headers = self._table_headers(region)
        columns = [headers[key] for key in map(name_key, names) if key in headers]
        area = region.area
        if "#headers" in match[2].casefold() or len(columns) < len(names):
            return "0"
        this_row = match[2].startswith("@") or "#this row" in match[2].casefold()
        top, bottom = (row, row) if this_row else (area.top, area.bottom)
        cells = Area(top, min(columns, default=area.left), bottom, max(columns, default=area.right))
        return f"{quoted(region.sheet)}!{cells.address()}"

    def _table_around(self, cell: Cell) -> Region | None:
        sheet, row, column = cell
        for region in self._book.regions():
            if region.is_table and region.sheet == sheet and region.area.contains(row, column):
                return region
        return None

    def _table_headers(self, region: Region) -> dict[str, int]:
        if region.name not in self._headers:
            area = region.area
            own = [(column.name, column.position or 0) for column in self._table.columns]
            pairs = [pair for pair in own if area.left <= pair[1] <= area.right]
            starts_inside = area.top < self._table.rows[0] <= area.bottom
            was_read = region.sheet == self._table.sheet and starts_inside
            if not was_read or len(pairs) < area.width:
                grid = self._book.read(region.sheet)
                cells = grid.cells[grid.rows == area.top].ravel().tolist()
                pairs = list(zip(map(as_text, cells), grid.columns.tolist(), strict=False))
            self._headers[region.name] = {
                name_key(name): column
                for name, column in pairs
                if area.left <= column <= area.right
            }
        return self._headers[region.name]
