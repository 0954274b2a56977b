"""What xlnn notes on each sheet that it writes, so that the next run knows what it finds there.

A record is JSON, packed with zlib and spelt in base64. It comes back from a workbook, so it is
untrusted: one that cannot be read counts as missing.
"""

from __future__ import annotations

import base64
import json
import zlib
from dataclasses import astuple, dataclass
from typing import Any

from xlnn.books.base import Book, SheetInfo
from xlnn.reruns.checksum import Checksum
from xlnn.sheet import MAX_ROWS

Subject = tuple[str, ...]

_VERSION = 1
_LARGEST = 1 << 20  # bytes, unpacked


@dataclass(frozen=True)
class Owner:
    """The run that a family of sheets belongs to."""

    job: str
    name: str  # in full, as in `--name`
    stem: str  # what its sheets' names start with
    subject: Subject  # tells apart the runs that would take the same name
    model: str = ""  # the name of the workbook's own model that the sheets come from, if they do
    options: tuple[tuple[str, str], ...] | None = None  # those that repeat it, if any can


@dataclass(frozen=True)
class EntryRecord:
    """Where a cell meant for editing was, and what xlnn put in it."""

    key: str
    label: str  # the text to its left
    row: int
    column: int
    default: float | None  # its `cell_code`; None if it holds what a user typed before


@dataclass(frozen=True)
class Record:
    """One sheet, as it was written."""

    sheet: str  # its name then. A sheet that was renamed or copied since is the user's.
    owner: Owner
    checksums: tuple[Checksum, ...]  # if it matches any, it is unedited
    table_width: int
    headers: int  # `headers_checksum` of its table
    charts: int
    entries: tuple[EntryRecord, ...]
    is_emptied: bool = False  # whether it only says that its results went out of date

    def encode(self) -> str:
        """Return the text for `Sheet.record`."""
        checksums = [[c.total.real, c.total.imag, c.cells] for c in self.checksums]
        data = [
            *(_VERSION, self.sheet, astuple(self.owner)),
            *(checksums, self.table_width, self.headers),
            *(self.charts, [astuple(entry) for entry in self.entries], self.is_emptied),
        ]
        packed = zlib.compress(json.dumps(data, separators=(",", ":")).encode())
        return base64.b64encode(packed).decode()


def headers_checksum(headers: list[str]) -> int:
    """Return a number that changes when a table's columns do."""
    return zlib.crc32(json.dumps(headers).encode())


def record_of(info: SheetInfo) -> Record | None:
    """Return a sheet's record. A sheet from xlnn 0.1 has none."""
    try:
        return _decode(info.record)
    except (ValueError, TypeError, OverflowError, RecursionError, zlib.error):
        return None


def records(book: Book | None) -> list[Record]:
    """Return the records of the sheets that still have the name that xlnn gave them."""
    found = ((info, record_of(info)) for info in (book.sheets() if book else ()) if info.mark)
    return [
        record for info, record in found if record and record.sheet.lower() == info.name.lower()
    ]


def _decode(text: str) -> Record:
    data = json.loads(zlib.decompressobj().decompress(base64.b64decode(text), _LARGEST))
    version, sheet, owner, checksums, table_width, headers, charts, entries, is_emptied = data
    if version != _VERSION:
        raise ValueError(f"record version {version}")
    job, name, stem, subject, model, options = owner
    subject = tuple(map(str, subject))
    if options is not None:
        options = tuple((str(label), str(value)) for label, value in options)
    return Record(
        str(sheet),
        Owner(str(job), str(name), str(stem), subject, str(model), options),
        tuple(Checksum(complex(float(x), float(y)), abs(int(cells))) for x, y, cells in checksums),
        int(table_width),
        int(headers),
        int(charts),
        tuple(_entry(*entry) for entry in entries),
        bool(is_emptied),
    )


def _entry(key: Any, label: Any, row: Any, column: Any, default: Any) -> EntryRecord:
    if not all(0 < int(number) <= MAX_ROWS for number in (row, column)):
        raise ValueError("an entry lies off the sheet")
    default = None if default is None else float(default)
    return EntryRecord(str(key), str(label), int(row), int(column), default)
