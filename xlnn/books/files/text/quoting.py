"""Split delimited text into rows, so that no quotation mark can swallow the rows after it.

A file that follows the CSV standard is read by it. In any other, each line that breaks the standard
is read alone, and must then look like the table's other rows.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xlnn.books.files.text.fields import SAMPLE_ROWS, Row, RowPattern, has_numbers, split_line

_BACKSLASH = re.compile(r'(\\[\\"])|\\')
_OPEN_QUOTE = (
    'a quotation mark (") leaves it unclear where the cells end. Close it, or take it out.'
)
_SWALLOWED = 0.8  # with this share of its lines like whole rows, a long cell is no cell
_FEWEST_DELIMITERS = 4  # in lines without numbers, fewer may be the commas of an address


class LineError(Exception):
    """A line of the file can be read in more than one way."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row  # counted from 1


@dataclass(frozen=True)
class _Record:
    """A row that breaks the standard or runs over several lines."""

    row: int
    lines: list[str]
    is_valid: bool


def split_rows(text: str, delimiter: str) -> list[Row]:
    """Return the fields of each row, or raise a `LineError`."""
    if '"' in text:
        text = _without_formula_quotes(text, delimiter)
    lines = io.StringIO(text, newline="").readlines()
    if '"' not in text:
        return [line.rstrip("\r\n").split(delimiter) for line in lines]
    rows, odd = _by_the_standard(lines, delimiter)
    if not odd:
        return rows
    if '\\"' in text:
        escaped = [_BACKSLASH.sub(lambda found: found[1] or r"\\", line) for line in lines]
        other_rows, other_odd = _by_the_standard(escaped, delimiter, "\\")
        if _damage(other_odd) < _damage(odd):
            rows, odd = other_rows, other_odd
    pattern = RowPattern.of(rows)
    if pattern.width == 1:  # no line follows the standard
        sample = [line.rstrip("\r\n") for line in lines[:SAMPLE_ROWS]]
        pattern = RowPattern.of([split_line(line, delimiter) for line in sample])
    valid = [record for record in odd if record.is_valid]
    swallowing = [record for record in valid if _are_rows(record.lines, delimiter, pattern)]
    # Beside many true cells of several lines, one that looks like two rows does so by chance.
    if len(valid) > 2 * len(swallowing):
        swallowing = [record for record in swallowing if len(record.lines) > 2]
    odd = sorted([*swallowing, *(r for r in odd if not r.is_valid)], key=lambda record: record.row)
    return list(_mended(rows, odd, delimiter, pattern))


def _without_formula_quotes(text: str, delimiter: str) -> str:
    """Excel shows ="00123" as 00123, which is how exports keep leading zeros."""
    if '="' not in text:
        return text
    edge = rf"[^\r\n{re.escape(delimiter)}]"
    formula = rf'(?<!{edge})(?:="([^"\r\n]*)"|"=""([^"\r\n]*)""")(?!{edge})'
    return re.sub(formula, r'"\1\2"', text)


def _by_the_standard(
    lines: Sequence[str], delimiter: str, escape: str | None = None
) -> tuple[list[Row], list[_Record]]:
    """Return the rows, and the doubtful ones among them. One that is not valid is left empty."""
    rows: list[Row] = []
    odd = []
    start = 0
    while start < len(lines):
        offset, rest = start, map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(
            rest, delimiter=delimiter, escapechar=escape, skipinitialspace=True, strict=True
        )
        try:
            for row in reader:
                end = offset + reader.line_num
                if end > start + 1:
                    odd.append(_Record(len(rows), list(lines[start:end]), is_valid=True))
                rows.append(row)
                start = end
        except csv.Error:
            odd.append(_Record(len(rows), [lines[start]], is_valid=False))
            rows.append([])
            start += 1
    return rows, odd


def _damage(odd: Sequence[_Record]) -> tuple[int, int]:
    return sum(not record.is_valid for record in odd), len(odd)


def _line_alone(line: str, delimiter: str, pattern: RowPattern) -> Row | None:
    """Return the reading of a line with stray quotation marks that is like the other rows."""
    line, mark = line.rstrip("\r\n"), re.escape(delimiter)
    readings = []
    # A field is quoted if marks stand at both its ends: first with any marks between, as in
    # "12" pipe", and then only with doubled ones.
    for inside in (rf'(?:[^"]|"(?! *(?:{mark}|$)))*+', r'(?:[^"]|"")*+'):
        field = rf'{mark}(?: *"({inside})" *(?={mark}|$)|([^{mark}]*))'
        found = re.findall(field, delimiter + line)
        readings.append([quoted.replace('""', '"') or bare for quoted, bare in found])
    readings.append(line.split(delimiter))
    of_usual_width = [row for row in readings if len(row) == pattern.width]
    return max(of_usual_width, key=pattern.fits, default=None)


def _are_rows(lines: Sequence[str], delimiter: str, pattern: RowPattern) -> bool:
    """Whether each line of a cell that runs over several is like a whole row."""
    rows = [_line_alone(line, delimiter, pattern) for line in lines if line.strip()]
    alike = sum(row is not None and pattern.fits(row) for row in rows)
    telling = pattern.numeric or alike * (pattern.width - 1) >= _FEWEST_DELIMITERS
    return bool(telling) and alike >= max(2, _SWALLOWED * len(rows))


def _mended(
    rows: Sequence[Row], odd: Sequence[_Record], delimiter: str, pattern: RowPattern
) -> Iterator[Row]:
    done = added = 0
    for record in odd:
        yield from rows[done : record.row]
        for number, line in enumerate(record.lines, record.row + added + 1):
            row = _line_alone(line, delimiter, pattern)
            if row is None or any(row[place].startswith('"') for place in pattern.numeric):
                row = line.rstrip("\r\n").split(delimiter)
                is_remark = len(row) == 1 or (pattern.numeric and not has_numbers(row))
                if '"' in line and not is_remark:
                    raise LineError(number, _OPEN_QUOTE)
            yield row
        done, added = record.row + 1, added + len(record.lines) - 1
    yield from rows[done:]
