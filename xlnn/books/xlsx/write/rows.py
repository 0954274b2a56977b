"""The XML of a sheet's rows, made a column at a time so that a million rows stay cheap."""

from __future__ import annotations

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from xlnn.books.cells import Strip, cell_format, plain
from xlnn.books.xlsx.markup import exact
from xlnn.books.xlsx.styles import StyleBook
from xlnn.common.serials import MARCH_1900, to_cell_serial, to_serials
from xlnn.sheet import ROW, CellError, Formula, Style, Value, column_letters

# The newer errors, such as #SPILL!, cannot be stored as plain values.
ERRORS = frozenset(("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"))
_CELLS_AT_ONCE = 30_000
_FEWEST_ROWS = 64  # at once, since each column has a cost of its own in a very wide sheet
_CUT = b"\0"


def storable(value: Any, date1904: bool) -> str | float | bool | CellError | None:
    """Return a value as one of the four kinds that a cell holds."""
    value = plain(value)
    if isinstance(value, dt.date | dt.time | dt.timedelta):
        return to_cell_serial(value, date1904)
    if isinstance(value, float) and math.isinf(value):
        return CellError("#NUM!")
    if value is None or isinstance(value, int | float):
        return value
    return value if isinstance(value, CellError) and value.code in ERRORS else str(value)


class RowWriter:
    """Turns strips of cells into the XML of a sheet's rows."""

    def __init__(self, styles: StyleBook, shared: Mapping[str, int], date1904: bool) -> None:
        self._styles, self._shared, self._date1904 = styles, shared, date1904

    def rows(self, strips: Sequence[Strip], heights: Mapping[int, float]) -> Iterator[bytes]:
        """Yield the rows in order, in bands within which the same strips run side by side."""
        starting = defaultdict(list)
        for number, strip in enumerate(strips):
            starting[strip.row].append(number)
        edges = {
            *starting,
            *(strip.end for strip in strips),
            *heights,
            *(row + 1 for row in heights),
        }
        running: list[int] = []
        for top, end in pairwise(sorted(edges)):
            running = sorted(n for n in running + starting[top] if strips[n].end > top)
            by_column = {strips[number].column: strips[number] for number in running}
            band = [by_column[column] for column in sorted(by_column)]
            height = f' ht="{min(heights[top], 409):g}" customHeight="1"' if top in heights else ""
            if heights.get(top) == 0:
                height = ' hidden="1"'
            step = max(_CELLS_AT_ONCE // (len(band) + 1) + 1, _FEWEST_ROWS)
            for start in range(top, end, step) if band or height else ():
                yield self._band(band, start, min(start + step, end), height)

    def _band(self, band: Sequence[Strip], start: int, end: int, height: str) -> bytes:
        # A row is its number, repeated between the pieces of text that run from one address's
        # digits to the next's. So two joined items a cell are enough.
        numbers = [b"%d" % row for row in range(start, end)]
        openings = [*(f'<c r="{column_letters(strip.column)}' for strip in band), "</row>"]
        first = [b'<row r="', b"", f'"{height}>{openings[0]}'.encode()]
        stride = len(first) + 2 * len(band)
        items = (first + [b""] * (2 * len(band))) * len(numbers)
        items[1::stride] = numbers
        for at, strip in enumerate(band):
            items[3 + 2 * at :: stride] = numbers
            items[4 + 2 * at :: stride] = self._column(strip, start, end, openings[at + 1].encode())
        return b"".join(items)

    def _column(self, strip: Strip, start: int, end: int, after: bytes) -> list[bytes]:
        """Return each cell from the end of its address on, followed by `after`."""
        values = strip.values[start - strip.row : end - strip.row]
        style = self._attribute(strip.style)
        numbers = self._as_numbers(values)
        if numbers is not None and not strip.formula:
            return _numbers(numbers, style.encode(), after)
        cells: Sequence[Any] = values if isinstance(values, Sequence) else values.tolist()
        if strip.formula:
            pieces = [exact(piece) for piece in strip.formula[1:].split(ROW)]
            results = replace(strip, formula=None).cells(start, end)
            return [
                self._cell(result, strip.style, style, str(row).join(pieces)) + after
                for row, result in enumerate(results, start)
            ]
        if isinstance(values, np.ndarray) and values.dtype.kind == "M":
            cells = strip.cells(start, end)

        def render(value: Value) -> bytes:
            if isinstance(value, Formula):
                text = exact(value.text[1:])
                return self._cell(value.value, strip.style, style, text) + after
            return self._cell(value, strip.style, style) + after

        # Values repeat, but 1, 1.0 and True are one key, so the types must not be mixed.
        alike = len(set(map(type, cells)) - {str, type(None)}) < 2 and Formula not in map(
            type, cells
        )
        return list(map(cache(render) if alike and len(cells) > 20 else render, cells))

    def _as_numbers(self, values: NDArray[Any] | Sequence[Value]) -> NDArray[Any] | None:
        """Return the values as an array of finite numbers and NaN, if they are that."""
        numbers: NDArray[Any] | None = None
        if not isinstance(values, np.ndarray) or values.dtype == object:
            if len(values) > 20 and set(map(type, values)) <= {float, type(None)}:
                numbers = np.array(values, float)
        elif values.dtype.kind == "M":
            numbers = to_serials(values.astype("datetime64[us]"), self._date1904)
            if (numbers < MARCH_1900).any():  # early dates need `to_cell_serial`
                return None
        elif values.dtype.kind in "fi":
            numbers = np.ascontiguousarray(values, f"{values.dtype.kind}8")
        return None if numbers is None or np.isinf(numbers).any() else numbers

    def _attribute(self, style: Style) -> str:
        number = self._styles.number(style)
        return f'" s="{number}"' if number else '"'

    def _cell(self, value: Value, style: Style, start: str, formula: str = "") -> bytes:
        if type(value) is not str:
            value = plain(value)
            if (number_format := cell_format(value, style.number_format)) != style.number_format:
                start = self._attribute(replace(style, number_format=number_format))
            value = storable(value, self._date1904)
        if formula:
            kind, text = _typed("" if value is None else value)
            return f"{start}{kind}><f>{formula}</f><v>{text}</v></c>".encode()
        if value is None:
            return f"{start}/>".encode()
        if isinstance(value, str):
            if value in self._shared:
                return f'{start} t="s"><v>{self._shared[value]}</v></c>'.encode()
            space = ' xml:space="preserve"' if value != value.strip() or "\n" in value else ""
            return f'{start} t="inlineStr"><is><t{space}>{exact(value)}</t></is></c>'.encode()
        kind, text = _typed(value)
        return f"{start}{kind}><v>{text}</v></c>".encode()


def _typed(value: Value) -> tuple[str, str]:
    if isinstance(value, bool):
        return ' t="b"', f"{value:d}"
    if isinstance(value, CellError):
        return ' t="e"', value.code
    if isinstance(value, str):
        return ' t="str"', exact(value)
    return "", repr(value).removesuffix(".0")


def _numbers(numbers: NDArray[Any], start: bytes, after: bytes) -> list[bytes]:
    # orjson prints the shortest digits that read back exactly, ten times as fast as repr.
    digits = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b","
    opening = start + b"><v>"
    text = opening + digits.replace(b".0,", b",").replace(
        b",", b"</v></c>" + after + _CUT + opening
    )
    if b"null" in digits:
        text = text.replace(b"><v>null</v></c>", b"/>")
    return text.split(_CUT)[:-1]
