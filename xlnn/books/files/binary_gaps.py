"""Close up the empty rows and columns of .xls and .xlsb sheets, before calamine reads them.

calamine takes memory for every cell up to the furthest one, a gigabyte for a stray cell at IV65536.
So each row and column in a sheet's records is renumbered by its rank among those in use.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

# Record types, from [MS-XLS] and [MS-XLSB].
_BOF, _EOF, _FILE_PASS, _BOUND_SHEET, _DIMENSIONS, _MUL_RK = 0x809, 0xA, 0x2F, 0x85, 0x200, 0xBD
_XLS_CELLS = frozenset((0x6, _MUL_RK, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E))
_ROW_HEADER, _SHEET_DIMENSIONS, _END_SHEET_DATA, _BUNDLE_SHEET = 0, 148, 146, 156
_XLSB_CELLS = frozenset((*range(2, 12), 62))
_COLUMN_INFO, _XLSB_COLUMN_INFO, _BEGIN_SHEET_DATA = 0x7D, 60, 145
_XLS_COLUMNS = 256
_HEADER = struct.Struct("<HH")
_XLS_COLUMN, _XLSB_COLUMN = struct.Struct("<5H"), struct.Struct("<4IH")  # as `_if_hidden` takes it
_XLS_EXTENT, _XLSB_EXTENT = struct.Struct("<IIHH2x"), struct.Struct("<4I")  # rows, then columns
_TRUSTED_FROM = 1 << 20  # bytes. A smaller sheet is walked whatever size it claims to have.


@dataclass(frozen=True)
class Numbering:
    """The sheet's own number, from 0, for each row and column that calamine sees."""

    rows: NDArray[np.int64]
    columns: NDArray[np.int64]


@dataclass
class _Offsets:
    """Where a sheet's records hold row and column numbers."""

    rows: list[int] = field(default_factory=list)
    columns: list[int] = field(default_factory=list)
    runs: list[tuple[int, int]] = field(default_factory=list)  # of first and last columns


def close_up_xls(stream: bytearray) -> dict[int, Numbering]:
    """Renumber a Workbook stream in place. Return the numberings by each sheet's position."""
    starts, ends = _xls_sheets(stream)
    found = {start: _xls_sheet(stream, start, end) for start, end in ends.items()}
    return {place: numbering for place, start in enumerate(starts) if (numbering := found[start])}


def hidden_in_xls(stream: bytearray) -> dict[int, list[range]]:
    """Return the hidden columns, counted from 1, by each sheet's position."""
    starts, ends = _xls_sheets(stream)
    found: dict[int, list[range]] = {start: [] for start in ends}
    for start, end in ends.items():
        for kind, at, size in _xls_records(stream, start, end):
            if kind == _DIMENSIONS:  # the cells follow
                break
            if kind == _COLUMN_INFO and size >= _XLS_COLUMN.size:
                found[start] += _if_hidden(*_XLS_COLUMN.unpack_from(stream, at))
    return {place: found[start] for place, start in enumerate(starts)}


def hidden_in_xlsb(part: bytearray) -> list[range]:
    """Return the hidden columns of a worksheet part, counted from 1."""
    found = []
    for kind, at, size in _xlsb_records(part):
        if kind == _BEGIN_SHEET_DATA:
            break
        if kind == _XLSB_COLUMN_INFO and size >= _XLSB_COLUMN.size:
            found += _if_hidden(*_XLSB_COLUMN.unpack_from(part, at))
    return found


def _if_hidden(first: int, last: int, width: int, style: int, flags: int) -> list[range]:
    return [range(first + 1, last + 2)] if flags & 1 or not width else []


def _xls_sheets(stream: bytearray) -> tuple[list[int], dict[int, int]]:
    """Return the sheets' starts, and each start's end. An encrypted workbook shows none."""
    starts = []
    for kind, at, _ in _xls_records(stream, 0):
        if kind == _FILE_PASS:
            return [], {}
        if kind == _BOUND_SHEET:
            starts.append(int.from_bytes(stream[at : at + 4], "little"))
    return starts, dict(pairwise([*sorted({*starts}), len(stream)]))


def _xls_records(
    stream: bytearray, at: int, end: int | None = None
) -> Iterator[tuple[int, int, int]]:
    """Yield the type, offset and length of each record of a substream, without its charts'."""
    depth, end = 0, min(end or len(stream), len(stream))
    while at + _HEADER.size <= end:
        kind, size = _HEADER.unpack_from(stream, at)
        at += _HEADER.size
        depth += (kind == _BOF) - (kind == _EOF)
        if depth <= 0 or at + size > end:
            return
        if depth == 1:
            yield kind, at, size
        at += size


def _xls_sheet(stream: bytearray, start: int, end: int) -> Numbering | None:
    offsets = _Offsets()
    for kind, at, size in _xls_records(stream, start, end):
        if kind in _XLS_CELLS and size >= 6:
            offsets.rows.append(at)
            offsets.columns.append(at + 2)
            if kind == _MUL_RK:
                offsets.runs.append((at + 2, at + size - 2))
        elif kind == _DIMENSIONS:
            is_whole = size == _XLS_EXTENT.size
            if is_whole and _is_dense(_XLS_EXTENT.unpack_from(stream, at), end - start):
                return None
            stream[at : at + size] = bytes(size)  # calamine would reserve room by it
    return _renumbered(stream, offsets, "<u2")


def xlsb_sheet_links(workbook: bytearray) -> list[str]:
    """Return the id of each sheet's relationship, in the order of the sheets."""
    links = []
    for kind, at, size in _xlsb_records(workbook):
        if kind == _BUNDLE_SHEET:
            record = workbook[at : at + size]  # a state, an id, the link's length, and the link
            length = int.from_bytes(record[8:12], "little")
            links.append(record[12 : 12 + 2 * length].decode("utf-16-le", "replace"))
    return links


def close_up_xlsb(part: bytearray) -> Numbering | None:
    """Renumber a worksheet part in place."""
    offsets, row = _Offsets(), None
    for kind, at, size in _xlsb_records(part):
        if kind == _ROW_HEADER and size >= 4:
            row = at
        elif kind in _XLSB_CELLS and size >= 4 and row is not None:
            offsets.columns.append(at)
            if offsets.rows[-1:] != [row]:
                offsets.rows.append(row)
        elif kind == _SHEET_DIMENSIONS and size == _XLSB_EXTENT.size:
            if _is_dense(_XLSB_EXTENT.unpack_from(part, at), len(part)):
                return None
            part[at : at + size] = bytes(size)
    return _renumbered(part, offsets, "<u4")


def _xlsb_records(part: bytearray) -> Iterator[tuple[int, int, int]]:
    """Yield the type, offset and length of each record, up to the end of a sheet's cells."""
    at = 0
    while at < len(part):
        kind, at = _varint(part, at)
        size, at = _varint(part, at)
        if kind == _END_SHEET_DATA or at + size > len(part):
            return
        yield kind, at, size
        at += size


def _varint(data: bytearray, at: int) -> tuple[int, int]:
    """Return a number of up to four bytes of seven bits each, and the offset after it."""
    value = 0
    for count, byte in enumerate(data[at : at + 4]):
        value |= (byte & 0x7F) << (7 * count)
        if byte < 0x80:
            return value, at + count + 1
    return value, at + 4


def _is_dense(dimensions: tuple[int, ...], size: int) -> bool:
    """Whether a large sheet spans no more cells than it has bytes, and so is not worth a walk."""
    top, bottom, left, right = dimensions
    return size > _TRUSTED_FROM and 1 < (bottom - top + 1) * (right - left + 1) <= size


def _renumbered(data: bytearray, offsets: _Offsets, dtype: str) -> Numbering | None:
    if not offsets.rows:
        return None
    raw = np.frombuffer(data, np.uint8)

    def bytes_at(places: list[int]) -> NDArray[np.intp]:
        return np.array(places, np.intp)[:, None] + np.arange(np.dtype(dtype).itemsize)

    def numbers_at(places: list[int]) -> NDArray[np.int64]:
        return raw[bytes_at(places)].view(dtype)[:, 0].astype(np.int64)

    firsts, lasts = ([run[end] for run in offsets.runs] for end in (0, 1))
    runs = set(zip(numbers_at(firsts).tolist(), numbers_at(lasts).tolist(), strict=True))
    spanned = (np.arange(first, last + 1) for first, last in runs if last < _XLS_COLUMNS)
    rows = np.unique(numbers_at(offsets.rows))
    columns = np.unique(np.concatenate([numbers_at(offsets.columns), *spanned]))
    for places, used in ((offsets.rows, rows), ([*offsets.columns, *lasts], columns)):
        ranks = used.searchsorted(numbers_at(places)).astype(dtype)
        raw[bytes_at(places)] = ranks[:, None].view(np.uint8)
    return Numbering(rows, columns)
