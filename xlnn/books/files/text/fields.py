"""What the rows of a text file have in common, and which character parts their fields."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat

import numpy as np

from xlnn.common.statistics import thinned

Row = list[str]

# In the order that settles a tie: the later ones are the commoner inside a cell.
DELIMITERS = ("\t", ";", "|", ",")
_ANY_DELIMITER = re.compile(f"[{''.join(DELIMITERS)}]")
SAMPLE_ROWS = 300
_NUMBER = re.compile(r"""[\s"'(+\-−$€£¥]*[.,]?\d[\d\s.,:/\-]*(?:[eE][-+]?\d+)?[\s"')%€]*""")
_NOTHING = re.compile(r"\W*(?:n/?a|nan|null|none|tbd|n)?\W*", re.IGNORECASE)
_CONTENDER = 0.7  # a delimiter must part this share of the lines that the likeliest one parts
_NEARLY_ALL = 0.9
_COMMENT_MARK = re.compile(r"^[#%] ")  # before the header, as numpy and gnuplot write it
_SPACED_FIELD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')


def is_number(field: str) -> bool:
    """Whether a field is made of digits, as numbers, dates and times are."""
    return _NUMBER.fullmatch(field) is not None


def has_numbers(row: Row) -> bool:
    """Whether a row is more than words, as a header or a title is not."""
    return any(map(is_number, row))


@dataclass(frozen=True)
class RowPattern:
    """What the rows of a table have in common: their length, and where their numbers stand."""

    width: int
    numeric: tuple[int, ...] = ()

    @classmethod
    def of(cls, rows: Sequence[Row]) -> RowPattern:
        """Return the pattern of the commonest rows that have more than one field."""
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return cls(1)
        width = max(widths, key=lambda width: (widths[width], width))
        usual = [row for row in rows if len(row) == width]
        sample = [row for row in thinned(usual, SAMPLE_ROWS) if has_numbers(row)]
        numeric = []
        for place, fields in enumerate(zip(*sample, strict=True)):
            filled = [field for field in fields if not _NOTHING.fullmatch(field)]
            if filled and sum(map(is_number, filled)) >= _NEARLY_ALL * len(filled):
                numeric.append(place)
        return cls(width, tuple(numeric))

    def fits(self, row: Row) -> bool:
        """Whether a row has the usual length, and no words where numbers belong."""
        return len(row) == self.width and all(
            is_number(row[place]) or _NOTHING.fullmatch(row[place]) for place in self.numeric
        )


def split_line(line: str, delimiter: str) -> Row:
    """Return the fields of one line. A quotation mark that is left open ends with the line."""
    if '"' not in line or len(line) > csv.field_size_limit():
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _merit(rows: Sequence[Row]) -> tuple[bool, int, int]:
    """Rank a way of splitting lines: by a header, then whole numbers, then rows of one length."""
    width = RowPattern.of(rows).width
    usual = [row for row in rows if len(row) == width > 1]
    headed = any(not has_numbers(_ANY_DELIMITER.split(",".join(row))) for row in usual[:3])
    return headed, sum(len(field) for row in rows for field in row if is_number(field)), len(usual)


def find_delimiter(lines: Sequence[str]) -> str | None:
    """Return the character that parts the fields: a space for any run of spaces, or else None."""
    lines = [line for line in lines if line.strip()]
    splits = {mark: [split_line(line, mark) for line in lines] for mark in DELIMITERS}
    parted = {mark: sum(len(row) > 1 for row in rows) for mark, rows in splits.items()}
    least = max(1, _CONTENDER * max(parted.values()))
    merits = {mark: _merit(rows) for mark, rows in splits.items() if parted[mark] >= least}
    best = max(merits, key=merits.__getitem__, default=None)
    if best and parted[best] >= len(lines) / 2 and (merits[best][0] or best != ","):
        return best
    spaced = split_at_spaces(lines)
    pattern, merit = RowPattern.of(spaced), _merit(spaced)
    # Two fields may as well be one cell, such as '12 kg'.
    is_table = len(pattern.numeric) >= 2 or (pattern.width > 2 and pattern.numeric and merit[0])
    if not is_table or merit[2] < len(lines) / 2:
        return best
    return best if best and merits[best][:2] >= merit[:2] else " "


def split_at_spaces(lines: Sequence[str]) -> list[Row]:
    """Return the fields of lines whose columns are parted by spaces, or lined up with them."""
    lines = [_COMMENT_MARK.sub("  ", line) for line in lines]
    by_word = [[quoted or bare for quoted, bare in _SPACED_FIELD.findall(line)] for line in lines]
    if len({len(row) for row in by_word if row}) <= 1:
        return by_word
    by_gap = [re.split(r"\s{2,}", line.strip()) for line in lines]

    def merit(rows: list[Row]) -> tuple[bool, int]:
        headed, _, usual = _merit(rows)
        return headed, usual

    return max((by_word, by_gap, _split_at_gutters(lines, by_gap)), key=merit)


def _split_at_gutters(lines: Sequence[str], by_gap: Sequence[Row]) -> list[Row]:
    """Cut where every line of the table has a space, which keeps a blank cell in its place."""
    width = RowPattern.of(by_gap).width
    inside = [at for at, row in enumerate(by_gap) if len(row) >= width > 1]
    if not inside:
        return []
    table = lines[inside[0] : inside[-1] + 1]
    header, body = np.zeros((2, max(map(len, table)) + 1), bool)
    for line, inked in zip(table, chain([header], repeat(body)), strict=False):
        inked[: len(line)] |= np.frombuffer(line.encode("utf-32-le", "replace"), "<u4") != ord(" ")
    inked = header | body
    ends = (np.flatnonzero(inked[:-1] & ~inked[1:]) + 1).tolist()
    cuts = [0]
    for end, after in pairwise(ends):
        # One space may lie within a header, or between each date and its time.
        sides = slice(cuts[-1], end), slice(end, after)
        if not inked[end + 1] or all(ink[side].any() for ink in (header, body) for side in sides):
            cuts.append(end)
    spans = list(zip(cuts, [*cuts[1:], None], strict=True))
    rows = [[line[start:end].strip() for start, end in spans] for line in table]
    return [*_whole(lines[: inside[0]]), *rows, *_whole(lines[inside[-1] + 1 :])]


def _whole(lines: Iterable[str]) -> list[Row]:
    return [[line.strip()] for line in lines]
