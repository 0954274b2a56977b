"""Read delimited text. Its cells stay text: what they mean is settled a column at a time."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xlnn.books import grids, limits
from xlnn.books.base import Grid, Notice
from xlnn.books.files.text.alignment import align, refuse_gaps
from xlnn.books.files.text.fields import (
    SAMPLE_ROWS,
    Row,
    RowPattern,
    find_delimiter,
    split_at_spaces,
    split_line,
)
from xlnn.books.files.text.quoting import LineError, split_rows
from xlnn.errors import DataError, LimitError, WorkbookError
from xlnn.sheet import MAX_COLUMNS, MAX_ROWS

_SAMPLE = 50_000  # characters
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n"])"?(?:\r\n?|\n)')
_LINE_END = re.compile(r"\r\n?|\n")
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"(?![^\s,;|])')
_WHOLE_LINES = 0.8  # with this share of them split alike, the cells of a column are lines of a file
_FEWEST_SEMICOLONS = 2  # in the header of such lines, if commas have cut them
_OVERHANG = 100  # fields by which a line may outrun 99% of them, before the rest is one cell


def read_text(text: str, label: str, sheet: str) -> Grid:
    """Return the fields of a file's text as the cells of a sheet of this name."""
    if 0 < text.count("\t") == text.count(",\t"):  # the tabs only line the commas up
        text = text.replace(",\t", ", ")
    if hint := _EXCEL_HINT.match(text):
        text, delimiter = text[hint.end() :], hint[1]
    elif label.lower().endswith(".tsv") and "\t" in text[:_SAMPLE]:
        delimiter = "\t"
    else:
        delimiter = find_delimiter(_first_lines(text)) or ","
    _check_lines(text, label)
    try:
        if delimiter == " ":
            rows = split_at_spaces(_LINE_END.split(text))
            refuse_gaps(rows)
        else:
            rows = split_rows(text, delimiter)
        notices = align(rows, delimiter)
    except LineError as error:
        raise WorkbookError(f"'{label}', row {error.row}: {error}") from None
    return text_grid(rows, label, sheet, delimiter=delimiter, notices=notices)


def with_lines_split(grid: Grid) -> Grid:
    """Split a sheet whose only column holds whole lines of a file, as Text to Columns would."""
    if len(grid.rows) < 2 or not (lines := _whole_lines(grid)):
        return grid
    delimiter = find_delimiter(lines[:SAMPLE_ROWS])
    if delimiter is None or delimiter == " ":
        return grid
    sample = [split_line(line, delimiter) for line in lines[:SAMPLE_ROWS]]
    pattern = RowPattern.of(sample)
    alike = [len(row) == pattern.width for row in sample]
    # A first line that is not split heads a column of '1,5' or 'Smith, John', or else is a title.
    if np.mean(alike) < _WHOLE_LINES or not (alike[0] or (pattern.width > 2 and pattern.numeric)):
        return grid
    spaced = np.full(grid.rows[-1], "", object)
    spaced[grid.rows - 1] = lines
    split = read_text(f"sep={delimiter}\n" + "\n".join(spaced), grid.sheet, grid.sheet)
    notice = Notice(f"Each row is one cell, which was split at each {delimiter!r}.", warning=False)
    notices = [*grid.notices, notice, *split.notices]
    return replace(split, hidden_rows=grid.hidden_rows, notices=notices)


def _whole_lines(grid: Grid) -> list[str]:
    """Return each row as one line, if it is one cell or a line that Excel has cut at its commas."""

    def line(cells: list[object]) -> str:
        joined = ",".join("" if cell is None else str(cell) for cell in cells)
        return " ".join((joined.rstrip(",") if len(cells) > 1 else joined).splitlines())

    if grid.cells.shape[1] > 1:
        header, *others = grid.cells[0].tolist()
        semicolons = str(header).count(";")
        if semicolons < _FEWEST_SEMICOLONS or any(cell is not None for cell in others):
            return []
        if any(line(row).count(";") != semicolons for row in grid.cells[:SAMPLE_ROWS].tolist()):
            return []
        _refuse_cut_numbers(grid)
    return [line(row) for row in grid.cells.tolist()]


def _refuse_cut_numbers(grid: Grid) -> None:
    """The 05 of 53,05 has become the number 5."""
    for row, cells in zip(grid.rows.tolist(), grid.cells.tolist(), strict=True):
        if not all(isinstance(cell, str | None) for cell in cells):
            raise DataError(
                f"Sheet '{grid.sheet}', row {row}: lines with semicolons were split at their "
                "decimal commas, which loses digits. Give xlnn the text file itself, or import it "
                "with Data > From Text/CSV and the semicolon as delimiter."
            )


def text_grid(
    rows: list[Row], label: str, sheet: str, *, delimiter: str, notices: Sequence[Notice] = ()
) -> Grid:
    """Return rows of text as a grid. One very long line costs no more than its own fields."""
    lengths = np.fromiter(map(len, rows), int, len(rows))
    width = int(lengths.max(initial=0))
    _check_shape(label, len(rows), width)
    if rows and width > (usual := int(np.quantile(lengths, 0.99, method="higher"))) + _OVERHANG:
        for row in (row for row in rows if len(row) > usual + _OVERHANG):
            row[usual:] = ["", delimiter.join(filter(str.strip, row[usual:]))]
        width = max(map(len, rows))
    limits.check_cells(sheet, len(rows), width)
    for row in rows:
        row += [""] * (width - len(row))
    cells = grids.rectangle(rows, width)
    cells[cells == ""] = None
    numbers = np.arange(1, len(rows) + 1), np.arange(1, width + 1)
    return grids.compact(sheet, *numbers, cells, delimiter=delimiter, notices=notices)


def _first_lines(text: str) -> list[str]:
    """Return at least three rows, however long, each on one line and none cut short."""
    sample = _QUOTED.sub(lambda cell: _LINE_END.sub(" ", cell[0]), text[:_SAMPLE])
    lines = _LINE_END.split(sample)
    if len(lines) <= 4 and len(text) > _SAMPLE:
        return _LINE_END.split(text, 3)[:3]
    return lines[: min(SAMPLE_ROWS, len(lines) - (len(text) > _SAMPLE))]


def _check_lines(text: str, label: str) -> None:
    """Refuse too many rows before they take memory. Line ends inside quotes do not count."""
    if text.count("\n") > MAX_ROWS:
        _check_shape(label, re.sub(r'"[^"]*"', "", text).count("\n"), 1)


def _check_shape(label: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        what = f"{MAX_ROWS:,} rows" if rows > MAX_ROWS else f"{MAX_COLUMNS:,} columns"
        raise LimitError(
            f"'{label}' has more than {what}, which is the limit of an Excel sheet. Split it "
            "into smaller files."
        )
