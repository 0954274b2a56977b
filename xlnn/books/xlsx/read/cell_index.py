"""One pass over a sheet's XML, which finds where its cells and formulas are.

The rows are cut into pieces of about half a megabyte, and pieces without values are dropped, so
formatting down to the last row costs no memory. Tags are found with numpy, not parsed one by one.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xlnn.books import limits
from xlnn.books.references import parse_area
from xlnn.books.xlsx.markup import attributes, is_true
from xlnn.sheet import MAX_COLUMNS, MAX_ROWS, Area, column_letters

Int32s = NDArray[np.int32]

_START = re.compile(rb"<([\w.-]{1,40}:)?sheetData\b[^<>]*>")
_ROW_OR_CELL = re.compile(rb"<(row|c)(?=[\s/>])([^<>]*?)(/?)>")
_HIDDEN_ROW = re.compile(rb'<row r="(\d{1,7})"[^<>]*?\shidden="(?:1|true)"')
_COLUMNS = re.compile(rb"<(?:[\w.-]{1,40}:)?col\s[^<>]*>")
_MERGED = re.compile(rb"""mergeCell\s[^<>]*?ref=["']([\w$:]+)""")
_ASIDES = re.compile(rb"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)", re.DOTALL)
_LONGEST_RUN = 32 * limits.MEGABYTE  # of XML without the start of a row


class MalformedSheetError(Exception):
    """The XML is not a sheet's; the caller knows which file to blame."""


@dataclass(frozen=True)
class Piece:
    """Whole rows of XML, and one entry for each cell in them that has a value or a formula."""

    xml: bytes
    starts: Int32s  # where the cell's tag starts in `xml`
    rows: Int32s
    columns: NDArray[np.int16]
    has_formula: NDArray[np.bool_]

    def cell(self, index: int) -> bytes:
        """Return the XML of one cell, up to its closing tag."""
        start = int(self.starts[index])
        end = int(self.starts[index + 1]) if index + 1 < len(self.starts) else len(self.xml)
        return self.xml[start:end].partition(b"</c>")[0]


@dataclass(frozen=True)
class SheetIndex:
    """Where a sheet's cells are in its XML, and what the XML says of its layout."""

    pieces: list[Piece]
    rows: NDArray[np.int64]  # those in use, rising
    columns: NDArray[np.int64]
    hidden_rows: list[int]
    merged: list[Area]


def index_sheet(blocks: Iterable[bytes], sheet: str) -> SheetIndex:
    """Index the cells of a sheet whose XML comes in blocks of any size."""
    pieces: list[Piece] = []
    hidden: list[int] = []
    used_rows, used_columns = np.zeros(MAX_ROWS + 1, bool), np.zeros(MAX_COLUMNS + 1, bool)
    last_row = 0
    tail = bytearray()
    for xml in _runs_of_rows(iter(blocks), tail):
        last_start = xml.rfind(b"<row")
        numbered = re.match(rb'<row r="(\d{1,7})"', xml[last_start : last_start + 20])
        if numbered and b"</c" not in xml:
            last_row = int(numbered[1])
            continue
        piece = _index(xml) if numbered else None
        if numbered and piece:
            last_row = int(numbered[1])
        else:
            xml, last_row = _regular(xml, last_row)
            piece = _index(xml)
        if piece is None:
            raise MalformedSheetError("a cell has no valid address")
        if len(piece.starts):
            pieces.append(piece)
            used_rows[piece.rows] = used_columns[piece.columns] = True
            in_use = int(np.count_nonzero(used_rows)), int(np.count_nonzero(used_columns))
            limits.check_cells(sheet, *in_use)
            if b"hidden=" in xml:
                hidden += map(int, _HIDDEN_ROW.findall(xml))
    areas = (parse_area(area.decode()) for area in _MERGED.findall(tail))
    return SheetIndex(
        pieces,
        np.flatnonzero(used_rows),
        np.flatnonzero(used_columns),
        [row for row in hidden if row <= MAX_ROWS and used_rows[row]],
        [area for area in areas if area],
    )


def hidden_columns(blocks: Iterable[bytes], used: NDArray[np.int64]) -> list[int]:
    """Return those of the used columns that the XML above the cells hides, or gives no width."""
    head = b""
    for block in blocks:
        head += block
        if _START.search(head) or len(head) > _LONGEST_RUN:
            break
    hidden = np.zeros(MAX_COLUMNS + 1, bool)
    for tag in map(attributes, _COLUMNS.findall(head.partition(b"sheetData")[0])):
        with suppress(KeyError, ValueError):
            if is_true(tag.get(b"hidden")) or float(tag[b"width"]) == 0:
                hidden[int(tag[b"min"]) : int(tag[b"max"]) + 1] = True
    return list(used[hidden[used]].tolist())


def _runs_of_rows(blocks: Iterator[bytes], tail: bytearray) -> Iterator[bytes]:
    """Yield the rows without their namespace prefix, and leave what follows them in `tail`."""
    held = b""
    while not (start := _START.search(held)):
        if (block := next(blocks, None)) is None:
            return
        held = held[-200:] + block
    prefix = start[1] or b""
    rest = bytearray(held[start.end() :])
    searched = 0
    finished = start[0].endswith(b"/>")
    while not finished:
        end = rest.find(b"</" + prefix + b"sheetData", searched)
        finished = end >= 0
        if (cut := end if finished else rest.rfind(b"<" + prefix + b"row", searched)) > 0:
            rows = bytes(memoryview(rest)[:cut])
            del rest[:cut]
            yield (
                rows.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</") if prefix else rows
            )
        if not finished:
            if (block := next(blocks, None)) is None or len(rest) > _LONGEST_RUN:
                raise MalformedSheetError("its rows never end")
            searched = max(len(rest) - 60, 0)
            rest += block
    tail += rest
    for block in blocks:
        if len(tail) < _LONGEST_RUN:
            tail += block


def _index(xml: bytes) -> Piece | None:
    """Locate the filled cells; None unless the XML is spelt as Excel spells it."""
    text = np.frombuffer(xml + bytes(24), np.uint8)
    tags = np.flatnonzero(text == ord("<"))
    initials = text[1:].take(tags)
    if (initials == ord("!")).any() or (initials == ord("?")).any():
        return None
    if not _all_start(text, tags[(initials == ord("r")) & _is(text, tags, 2, "o")], b'<row r="'):
        return None
    cells = np.flatnonzero(initials[:-1] == ord("c"))
    inside = initials.take(cells + 1)
    filled = (inside == ord("v")) | (inside == ord("f")) | (inside == ord("i"))
    starts = tags.take(cells[filled])
    has_formula = inside[filled] == ord("f")
    # Rich text has <color> and <charset> tags, which <vertAlign>, <family> or <i> may follow.
    real = text[2:].take(starts) < ord("A")
    if not real.all():
        starts, has_formula = starts[real], has_formula[real]
    if not _all_start(text, starts, b'<c r="'):
        return None
    columns, at = _number(text, starts + 6, "A", 26, 3)
    rows, at = _number(text, at, "0", 10, 7)
    valid = (text.take(at) == ord('"')) & (rows > 0) & (rows <= MAX_ROWS)
    if not (valid & (columns > 0) & (columns <= MAX_COLUMNS)).all():
        return None
    return Piece(xml, starts.astype(np.int32), rows, columns.astype(np.int16), has_formula)


def _is(
    text: NDArray[np.uint8], at: NDArray[np.intp], offset: int, letter: str
) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = text[offset:].take(at) == ord(letter)
    return found


def _all_start(text: NDArray[np.uint8], at: NDArray[np.intp], start: bytes) -> bool:
    return all(_is(text, at, offset, chr(start[offset])).all() for offset in range(2, len(start)))


def _number(
    text: NDArray[np.uint8], at: NDArray[np.intp], first: str, base: int, most: int
) -> tuple[Int32s, NDArray[np.intp]]:
    """Read a column's letters or a row's digits at each place, and say where they end."""
    value = np.zeros(len(at), np.int32)
    for _ in range(most):
        digit = text.take(at) - np.uint8(ord(first))
        more = digit < base
        if not more.any():
            break
        value = np.where(more, value * base + digit + (first == "A"), value)
        at = at + more
    return value, at


def _regular(xml: bytes, row: int) -> tuple[bytes, int]:
    """Respell rows as Excel would: other programs may leave addresses out, or put them last."""
    column = 0

    def without_markup(aside: re.Match[bytes]) -> bytes:
        text = aside[1] or b""
        return text.replace(b"&", b"&amp;").replace(b"<", b"&lt;").replace(b">", b"&gt;")

    def respell(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        found = attributes(tag[2])
        place = found.get(b"r", b"").decode("latin-1")
        if tag[1] == b"row":
            row, column = int(place) if re.fullmatch("[0-9]{1,7}", place) else row + 1, 0
            hidden = b' hidden="1"' if is_true(found.get(b"hidden")) else b""
            return b'<row r="%d"%b%b>' % (row, hidden, tag[3])
        area = parse_area(place) if place else Area(row, column + 1, row, column + 1)
        if area is None:
            raise MalformedSheetError(f"there is no cell {place[:20]!r}")
        column = area.left
        kept = b"".join(b' %b="%b"' % (name, found[name]) for name in (b"s", b"t") if name in found)
        return b'<c r="%b%d"%b%b>' % (column_letters(column).encode(), area.top, kept, tag[3])

    return _ROW_OR_CELL.sub(respell, _ASIDES.sub(without_markup, xml)), row
