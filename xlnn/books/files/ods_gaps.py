"""Close up the empty rows and columns of an .ods file before calamine reads it, and undo that."""

from __future__ import annotations

import datetime as dt
import re
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from xlnn.books import grids
from xlnn.books.base import Grid
from xlnn.books.xlsx.markup import attributes

# An .ods file counts its empty rows and cells, and calamine would fill memory with them. So a
# long gap is swapped for one cell of text that says how long it is.
_GAP = "\ufdd0"  # a character that Unicode keeps out of all text
_GAP_CELL = b'<table:table-cell office:value-type="string" office:string-value="%b%b%b"/>'
_EMPTY_ROWS = re.compile(
    rb'<table:table-row\b[^<>]*?number-rows-repeated="(\d{4,7})"[^<>]*>'
    rb"(?:<table:table-cell\b(?![^<>]*value)[^<>]*/>)*+</table:table-row>"
)
_EMPTY_CELLS = re.compile(
    rb'<table:table-cell\b(?=[^<>]*?number-columns-repeated="(\d{3,5})")(?![^<>]*value)[^<>]*/>'
    rb"(?!</table:table-row>)"
)
# calamine hands over a duration of a day or more as the file spells it.
_LONG_DURATION = re.compile(r"PT(\d{2,7})H(\d\d)M(\d\d(?:\.\d+)?)S")
_TABLE_OR_COLUMN = re.compile(rb"<table:table(-column)?[\s/>][^<>]*+")


def hidden_in_ods(content: bytes) -> dict[int, list[range]]:
    """Return the hidden columns, counted from 1, by each sheet's position."""
    found: dict[int, list[range]] = defaultdict(list)
    position, column = -1, 1
    for tag in _TABLE_OR_COLUMN.finditer(content):
        if not tag[1]:
            position, column = position + 1, 1
            continue
        options = attributes(tag[0])
        repeats = options.get(b"table:number-columns-repeated", b"1")[:7]
        span = range(column, column := column + (int(repeats) if repeats.isdigit() else 1))
        if options.get(b"table:visibility", b"visible") != b"visible":
            found[position].append(span)
    return found


def close_up_ods(content: bytes) -> bytes:
    """Return content.xml with one cell in place of each long run of empty rows or cells."""

    def gap(direction: bytes, found: re.Match[bytes]) -> bytes:
        return _GAP_CELL % (_GAP.encode(), direction, found[1])

    content = _EMPTY_ROWS.sub(
        lambda rows: b"<table:table-row>%b</table:table-row>" % gap(b"v", rows), content
    )
    return _EMPTY_CELLS.sub(lambda cells: gap(b">", cells), content)


def restore_gaps(
    sheet: str, rows: NDArray[np.int64], columns: NDArray[np.int64], cells: NDArray[np.object_]
) -> Grid:
    """Undo `close_up_ods`: take out the cells that stand for gaps, and move what follows them."""
    down, across = np.zeros(len(rows), np.int64), np.zeros(cells.shape, np.int64)
    for row, column in grids.places_of(cells, str):
        if gap := re.fullmatch(f"{_GAP}([v>])([0-9]{{3,7}})", cells[row, column]):
            if gap[1] == "v":
                down[row] = int(gap[2]) - 1
            else:
                across[row, column] = int(gap[2]) - 1
            cells[row, column] = None
        elif long := _LONG_DURATION.fullmatch(cells[row, column]):
            hours, minutes, seconds = map(float, long.groups())
            cells[row, column] = dt.timedelta(hours=hours, minutes=minutes, seconds=seconds)
    filled = np.nonzero(np.not_equal(cells, np.array(None)))
    places = (rows + down.cumsum())[filled[0]], (columns + across.cumsum(axis=1))[filled]
    return grids.scattered(sheet, *places, cells[filled])
