"""See that each field of a text file stands under its own header."""

import re
from collections.abc import Sequence
from itertools import groupby

from xlnn.books.base import Notice
from xlnn.books.files.text.fields import (
    SAMPLE_ROWS,
    Row,
    RowPattern,
    has_numbers,
    is_number,
    split_line,
)
from xlnn.books.files.text.quoting import LineError
from xlnn.common.wording import counted, first_few

_SPLIT_CELL = re.compile(r"\0\W?\d{1,3}\0\d{3}(?:\.\d+)?\0|[^\W\d]\.?\0 [^\W\d]")


def align(rows: list[Row], delimiter: str) -> list[Notice]:
    """Mend in place the rows that can be read in only one way, and refuse the others."""
    if len(set(map(len, rows))) <= 1:
        return []
    pattern = RowPattern.of(rows)
    _split_quoted_lines(rows, delimiter, pattern)
    first = next((at for at, row in enumerate(rows) if _is_data(row, pattern)), None)
    if first is None:
        return []
    header = _header(rows, first, pattern)
    if header is not None and len(rows[header]) < pattern.width:
        return _under_a_short_header(rows, header, pattern)
    top = max(first - 1, 0) if header is None else header
    width = max(pattern.width, len(rows[top]))  # rows may lack their last, blank, fields
    joined = []
    for at in _long_rows(rows, top + 1, width, pattern):
        if not _has_only_remarks_beside(rows[at], pattern):
            rows[at] = _rejoined(rows, at, delimiter, pattern)
            joined.append(at + 1)
    message = (
        f"Took '{delimiter}' as part of a label in {counted(len(joined), 'row')} with more fields "
        f"than the header: {'rows' if joined[1:] else 'row'} {first_few(joined)}."
    )
    return [Notice(message)] if joined else []


def refuse_gaps(rows: Sequence[Row]) -> None:
    """Refuse a row whose fields have moved left, as they do where spaces alone mark a blank."""
    pattern = RowPattern.of(rows)
    full = [at for at, row in enumerate(rows) if _is_data(row, pattern)]
    for at in range(full[0], full[-1]) if full else ():
        missing = pattern.width - len(rows[at])
        is_short = 0 < missing < pattern.width / 2 and has_numbers(rows[at])
        if is_short and not pattern.fits(rows[at] + [""] * missing):
            raise LineError(
                at + 1,
                f"there are {len(rows[at])} fields where the other rows have {pattern.width}. "
                "Type NA for each blank.",
            )


def _split_quoted_lines(rows: list[Row], delimiter: str, pattern: RowPattern) -> None:
    """Excel puts a whole line in quotes when it saves one that it had not split."""
    for at, row in enumerate(rows):
        is_one_cell = len(row) == 1 and delimiter in row[0] and row[0].isprintable()
        if is_one_cell and _is_data(fields := split_line(row[0], delimiter), pattern):
            rows[at] = fields


def _is_data(row: Row, pattern: RowPattern) -> bool:
    return pattern.fits(row) and (has_numbers(row) or not pattern.numeric)


def _header(rows: Sequence[Row], first: int, pattern: RowPattern) -> int | None:
    """Return the row of words above the first row of data that is likeliest to be its header."""
    if not pattern.numeric:  # a first line that is one short, over a row whose labels recur
        recur = all(
            any(row[at : at + 1] == [rows[first][at]] for row in rows[first + 1 : SAMPLE_ROWS])
            for at in range(1, pattern.width)
        )
        return 0 if first == 1 and len(rows[0]) == pattern.width - 1 > 1 and recur else None
    worded = [at for at in range(first) if len(rows[at]) > 1 and not has_numbers(rows[at])]
    if full := [at for at in worded if len(rows[at]) >= pattern.width]:
        return full[-1]
    # A short line may be a title, unless the data follows it directly.
    is_close = worded and all(any(row) for row in rows[worded[-1] : first])
    return worded[-1] if is_close and len(rows[worded[-1]]) >= pattern.width / 2 else None


def _under_a_short_header(rows: list[Row], header: int, pattern: RowPattern) -> list[Notice]:
    names = len(rows[header])
    body = [at for at in range(header + 1, len(rows)) if len(rows[at]) == pattern.width]
    if not (longer := [at for at in body if any(map(str.strip, rows[at][names:]))]):
        return []  # each line ends in a delimiter
    labels = [rows[at][0].strip() for at in body]
    name_rows = len(set(labels)) == len(labels) and not any(
        is_number(label) and not label.replace("-", "").isdecimal() for label in labels
    )
    has_rows_of_its_length = any(len(row) == names for row in rows[header + 1 : body[-1]])
    if names != pattern.width - 1 or not name_rows or has_rows_of_its_length:
        raise LineError(
            longer[0] + 1,
            f"there are {pattern.width} fields, but the header in row {header + 1} has {names}. "
            "Give each column a header, or put quotes round the cells that hold the delimiter.",
        )
    rows[header].insert(0, "")
    message = (
        f"The header in row {header + 1} is one field short, so the first column is taken to name "
        "the rows, as R and pandas write them."
    )
    return [Notice(message, warning=labels[0] not in ("0", "1"))]


def _long_rows(rows: Sequence[Row], start: int, width: int, pattern: RowPattern) -> list[int]:
    """Return the table's rows that are too long, without footnotes and the rows of other tables."""
    if max(map(len, rows)) <= width:
        return []
    found = []
    for filled, run in groupby(range(start, len(rows)), lambda at: any(rows[at])):
        section = list(run)
        is_lone_row = len(section) == 1 and pattern.numeric
        if filled and (is_lone_row or any(len(rows[at]) == pattern.width for at in section)):
            found += [at for at in section if len(rows[at]) > width]
    return [at for at in found if sum(map(is_number, rows[at])) >= len(pattern.numeric) / 2]


def _has_only_remarks_beside(row: Row, pattern: RowPattern) -> bool:
    """Whether a long row's own fields are in their places, whatever follows them."""
    own, extra = row[: pattern.width], row[pattern.width :]
    if not pattern.fits(own):
        return False
    # In '1,234,5,' the blank may be the last field, pushed along by a thousands comma.
    if len(extra) == 1 and not extra[0].strip() and _SPLIT_CELL.search("\0".join(["", *own, ""])):
        return False
    ends_in_a_number = pattern.width - 1 in pattern.numeric
    return not extra[0].strip() or (ends_in_a_number and not has_numbers(extra))


def _rejoined(rows: Sequence[Row], at: int, delimiter: str, pattern: RowPattern) -> Row:
    """Join the pieces of a label, if there is just one label that they can belong to."""
    row = rows[at]
    pieces = len(row) - pattern.width + 1
    readings = [
        [*row[:start], delimiter.join(row[start : start + pieces]), *row[start + pieces :]]
        for start in range(pattern.width)
        if start not in pattern.numeric and not has_numbers(row[start : start + pieces])
    ]
    if len(fitting := list(filter(pattern.fits, readings))) != 1:
        raise LineError(
            at + 1,
            f"there are {len(row):,} fields where the other rows have {pattern.width:,}. Put "
            f"quotes round the cell that holds '{delimiter}', or take the extra field out.",
        )
    return fitting[0]
