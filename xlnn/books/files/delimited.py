"""Read a .csv or .tsv file. Its cells stay text: what they mean is settled a column at a time."""

from __future__ import annotations

import csv
import io
import itertools
import locale
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import chardet
import clevercsv
import numpy as np

from xlnn.books import grids, limits
from xlnn.books.base import Grid
from xlnn.errors import LimitError, WorkbookError
from xlnn.sheet import MAX_COLUMNS, MAX_ROWS

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Only the code page that Excel would use here. A stray accent cannot tell code pages apart: given
# the choice, "£5" reads as "Ł5" and "Größe" as Chinese.
_CODE_PAGE = locale.getencoding() if locale.getencoding().lower().startswith("cp") else "cp1252"
_DELIMITERS = [",", ";", "\t", "|"]
_SAMPLE = 20_000
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n"])"?[\r\n]')


def read_text(path: Path, sheet: str) -> Grid:
    """Return a text file's fields as the cells of a sheet of this name."""
    _check_size(path, sheet)
    try:
        return _parse(_decoded(path), path, sheet)
    except UnicodeError as error:
        raise _not_text(path) from error


def _parse(text: io.TextIOWrapper, path: Path, sheet: str) -> Grid:
    sample = text.read(_SAMPLE) + text.readline(_SAMPLE)
    text.seek(0)
    if hint := _EXCEL_HINT.match(sample):
        delimiter = hint[1]
        text.readline()
    elif path.suffix.lower() == ".tsv" and "\t" in sample:
        delimiter = "\t"
    else:
        dialect = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=_DELIMITERS)
        delimiter = (dialect and dialect.delimiter) or ","
    rows = _rows(text, delimiter, path, sheet)
    width = max(map(len, rows), default=0)
    for row in rows:
        row += [""] * (width - len(row))
    cells = grids.rectangle(rows, width)
    cells[cells == ""] = None
    numbers = np.arange(1, len(rows) + 1), np.arange(1, width + 1)
    return grids.compact(sheet, *numbers, cells, delimiter=delimiter)


def _decoded(path: Path) -> io.TextIOWrapper:
    data = path.read_bytes()
    guess = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=(*_UNICODE, _CODE_PAGE),
        no_match_encoding=_CODE_PAGE,
    )
    if guess["encoding"] is None:
        raise _not_text(path)
    return io.TextIOWrapper(io.BytesIO(data), guess["encoding"], newline="")


def _not_text(path: Path) -> WorkbookError:
    return WorkbookError(
        f"'{path.name}' is not text in an encoding that xlnn knows. Open it in Excel and save it "
        "as CSV UTF-8."
    )


def _rows(lines: Iterable[str], delimiter: str, path: Path, sheet: str) -> list[list[str]]:
    rows: list[list[str]] = []
    width = 0
    # The empty line at the end comes back as a row unless a quotation mark has swallowed it.
    with suppress(csv.Error):
        for row in csv.reader(itertools.chain(lines, ["\n"]), delimiter=delimiter):
            if len(row) > width or (row and len(rows) % 4_096 == 0):
                width = max(width, len(row))
                _check_shape(path, sheet, len(rows) + 1, width)
            rows.append(row)
        if not rows.pop():
            return rows
    raise WorkbookError(
        f"'{path.name}', row {len(rows) + 1}: a cell never ends. Look for a quotation mark (\") "
        "that is not closed."
    )


def _check_size(path: Path, sheet: str) -> None:
    if (size := path.stat().st_size) > limits.MAX_TEXT_FILE:
        raise LimitError(
            f"'{path.name}' is {size // limits.MEGABYTE:,} MB, and the limit for a text file is "
            f"{limits.MAX_TEXT_FILE // limits.MEGABYTE:,} MB. Split it into smaller files."
        )
    rows = quotes = 0
    with path.open("rb") as file:
        while block := file.read(limits.MEGABYTE):
            text = np.frombuffer(block, np.uint8)
            marks = np.flatnonzero(text == ord('"'))
            in_quotes = (marks.searchsorted(np.flatnonzero(text == ord("\n"))) + quotes) % 2
            rows, quotes = rows + int((in_quotes == 0).sum()), quotes + len(marks)
            # In UTF-16 other characters hold the same byte, so there the parser does the counting.
            _check_shape(path, sheet, 0 if b"\0" in block else rows, 1)


def _check_shape(path: Path, sheet: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        what = f"{MAX_ROWS:,} rows" if rows > MAX_ROWS else f"{MAX_COLUMNS:,} columns"
        raise LimitError(
            f"'{path.name}' has more than {what}, which is the limit of an Excel sheet. Split it "
            "into smaller files."
        )
    limits.check_cells(sheet, rows, columns)
