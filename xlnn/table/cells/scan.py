"""Look at every cell once, and note what it could be. Nothing is decided here."""

from __future__ import annotations

import datetime as dt
import numbers
import re
import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from xlnn.common.serials import SECONDS_A_DAY
from xlnn.common.statistics import thinned
from xlnn.sheet import CellError
from xlnn.table.base import Indexes, Mask
from xlnn.table.cells.dates import (
    DATE_START,
    NO_DATE,
    Readings,
    microseconds,
    read_date,
    read_iso,
)
from xlnn.table.cells.numbers import NUMBER_START, Figure, read_figure
from xlnn.table.cells.units import as_typed

# What a cell holds. The kinds from NUMBER up are values, as opposed to words.
BLANK, ERROR, MISSING, WORD, NUMBER, NUMBER_TEXT, CLOCK, DATE, DATE_TEXT, BOOL = range(10)
Kinds = NDArray[np.uint8]
T = TypeVar("T", bound=Hashable)

# These stand for a blank among numbers or dates. Among text they are labels like any other.
_MISSING = (
    r"[-–—−?._*…]+|n[/.]?[ad]\.?|nan|nat|null|none|nil|missing|unknown|tb[acd]|k\.a\.|<na>|\\n"
    r"|\(blank\)|not (?:available|applicable|known)|no data"
)
_ERRORS = (
    "value|ref|name|num|null|spill|calc|wert|bezug|zahl|valeur|nom|nombre|valor|valore|nome|rif"
    "|núm|waarde|verw|naam|getal|знач|ссылка|имя|число"
)
MISSING_WORDS = re.compile(_MISSING)
_WORDS = re.compile(
    rf"(?P<missing>{_MISSING})|(?P<bool>true|false)"
    # A text file spells error values in the language of the Excel that saved it.
    rf"|(?P<error>#(?:n/[abd]|nv|н/д|#+|[¡¿]?(?:[^\W\d]+/0|{_ERRORS})[!?]))"
)
# Rules out nearly all ordinary text in one quick step.
_WORTH_READING = re.compile(
    rf"\W*(?:$|\d|{NUMBER_START}|{DATE_START}|(?:{_WORDS.pattern})\s*$)", re.IGNORECASE
)
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|"  # a terminal's colours
    "[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\u202a-\u202e\ufeff\xad]"
)
_PADDED_DASH = re.compile(r" ?- {2,4}")  # zero, as Excel's Accounting and Comma formats save it
_LONGEST_VALUE = 80
_FEWEST_IN_BULK, _CHUNK = 32, 2048  # cells that are read as plain numbers at once
_GLANCE = 8  # cells that show whether that is worth trying
_PLAIN = {mark: re.compile(rf" ?-?[0-9]+(?:[{mark}][0-9]+)?") for mark in ".,"}
_NOT_THOUSANDS = re.compile(r"[.,](?![0-9]{3}\n)|\n ?-?(?:0|[0-9]{4,})[.,]")


class _KindOfType(dict[type, int]):
    def __missing__(self, cell_type: type) -> int:
        bases: tuple[tuple[Any, int], ...] = (
            (type(None), BLANK),
            (bool | np.bool_, BOOL),
            (dt.time | dt.timedelta, CLOCK),
            (dt.date, DATE),
            (CellError, ERROR),
            (complex, WORD),
            (numbers.Number, NUMBER),
        )
        self[cell_type] = next((kind for base, kind in bases if issubclass(cell_type, base)), WORD)
        return self[cell_type]


_KINDS = _KindOfType()


@dataclass
class ColumnScan:
    """One column's cells, with each reading that they allow."""

    cells: NDArray[np.object_]
    kinds: Kinds
    point: NDArray[np.float64]  # as a number with a decimal point, else NaN
    comma: NDArray[np.float64]  # the same array, unless some number is typed as text
    dates: NDArray[np.datetime64] | None = None  # [rows, ORDERS]
    units: NDArray[np.object_] | None = None
    bounded: Mask | None = None  # the numbers that stand for a limit, such as <0.05

    def take(self, rows: Indexes | slice) -> ColumnScan:
        """Return these rows alone."""
        point = self.point[rows]
        return ColumnScan(
            self.cells[rows],
            self.kinds[rows],
            point,
            point if self.comma is self.point else self.comma[rows],
            None if self.dates is None else self.dates[rows],
            None if self.units is None else self.units[rows],
            None if self.bounded is None else self.bounded[rows],
        )

    def holds(self, *kinds: int) -> Mask:
        """Which cells are of any of these kinds."""
        return among(self.kinds, *kinds)

    @cached_property
    def spellings(self) -> tuple[list[Any], Indexes]:
        """The different cells, other than blanks and errors, and each one's place among them."""
        items = self.cells[self.kinds > ERROR].tolist()
        if not (self.holds(BOOL).any() and self.holds(NUMBER).any()):
            return distinct(items)
        # To Python, True and 1 are the same key.
        pairs, places = distinct([(item, isinstance(item, bool)) for item in items])
        return [item for item, _ in pairs], places

    @property
    def numbers(self) -> NDArray[np.float64]:
        """The cells as numbers. Where either decimal mark would do, the commoner one is taken."""
        if self.comma is self.point:
            return self.point
        usual, other = sorted((self.point, self.comma), key=lambda read: np.isnan(read).sum())
        return np.where(np.isnan(usual), other, usual)


def among(kinds: Kinds, *wanted: int) -> Mask:
    """Which of `kinds` are any of those wanted."""
    found: Mask = kinds == wanted[0]
    for kind in wanted[1:]:
        found |= kinds == kind
    return found


def distinct(items: Sequence[T]) -> tuple[list[T], Indexes]:
    """Return the different items in order of appearance, and each item's place among them."""
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return list(places), np.fromiter(map(places.__getitem__, items), np.intp, len(items))


def plain_text(text: str) -> str:
    """Return text in lower case, with single plain spaces and no wide or invisible characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    return " ".join(visible(text).casefold().split())


def visible(text: str) -> str:
    """Return text without control characters and others that take up no room."""
    return text if text.isprintable() else _INVISIBLE.sub("", text)


def stored_kinds(cells: NDArray[np.object_]) -> Kinds:
    """Return each cell's kind by how it is stored, so that all text is a WORD."""
    kinds = bytearray(map(_KINDS.__getitem__, map(type, cells.flat)))
    return np.frombuffer(kinds, np.uint8).reshape(cells.shape)


def scan_column(cells: NDArray[np.object_], kinds: Kinds | None = None) -> ColumnScan:
    """Read each cell in every way that it allows. `kinds` are its `stored_kinds`, if known."""
    kinds = stored_kinds(cells) if kinds is None else kinds.copy()
    point = np.full(len(cells), np.nan)
    scan = ColumnScan(cells, kinds, point, point)
    present = kinds.tobytes()
    if NUMBER in present:
        stored = kinds == NUMBER
        np.copyto(point, cells, "unsafe", where=stored)
        if (unusable := stored & ~np.isfinite(point)).any():
            kinds[unusable] = np.where(np.isnan(point[unusable]), BLANK, ERROR)
            point[unusable] = np.nan
    if CLOCK in present:
        point[kinds == CLOCK] = [_days(cell) for cell in cells[kinds == CLOCK]]
    if DATE in present:
        moments, places = distinct(cells[kinds == DATE].tolist())
        stamps = np.fromiter(map(microseconds, moments), np.int64, len(moments))
        _set_dates(scan, np.flatnonzero(kinds == DATE), stamps[places, None])
    if WORD in present:
        rows = np.flatnonzero(kinds == WORD)
        if len(rows) > _FEWEST_IN_BULK:
            for start in range(0, len(rows), _CHUNK):
                _scan_plain_numbers(scan, rows[start : start + _CHUNK])
        _scan_texts(scan, np.flatnonzero(kinds == WORD))
    return scan


def _days(clock: dt.time | dt.timedelta) -> float:
    if isinstance(clock, dt.time):
        clock = dt.datetime.combine(dt.date.min, clock, None) - dt.datetime.min
    return clock.total_seconds() / SECONDS_A_DAY


def _set_dates(scan: ColumnScan, rows: Indexes, stamps: NDArray[np.int64]) -> None:
    if scan.dates is None:
        scan.dates = np.full((len(scan.cells), 3), NO_DATE).view("datetime64[us]")
    scan.dates[rows] = stamps.view("datetime64[us]")


def _set_numbers(scan: ColumnScan, rows: Indexes, point: NDArray[Any], comma: NDArray[Any]) -> None:
    if scan.comma is scan.point:
        scan.comma = scan.point.copy()
    scan.point[rows], scan.comma[rows] = point, comma
    scan.kinds[rows] = NUMBER_TEXT


def _scan_plain_numbers(scan: ColumnScan, rows: Indexes) -> None:
    """Read in bulk the unadorned numbers that fill text files. The rest is left as it is."""
    texts = list(map(str, scan.cells[rows].tolist()))
    sample = thinned(texts, _GLANCE)
    if not any(pattern.fullmatch(text) for text in sample for pattern in _PLAIN.values()):
        return
    joined = "\n".join(texts)
    mark = "," if joined.count(",") > joined.count(".") else "."
    parsed = None
    if not joined.encode(errors="replace").translate(None, b"0123456789-\n" + mark.encode()):
        parsed = _floats(texts, mark)
    if parsed is None:
        plain = np.fromiter(map(bool, map(_PLAIN[mark].fullmatch, texts)), bool, len(texts))
        rows = rows[plain]
        texts = list(map(str, scan.cells[rows].tolist()))
        joined, parsed = "\n".join(texts), _floats(texts, mark)
    if parsed is None or (mark in joined and not _NOT_THOUSANDS.search(f"\n{joined}\n")):
        return
    other = np.where(parsed == np.rint(parsed), parsed, np.nan)
    _set_numbers(scan, rows, *((parsed, other) if mark == "." else (other, parsed)))


def _floats(texts: list[str], mark: str) -> NDArray[np.float64] | None:
    if mark == ",":
        texts = [text.replace(",", ".") for text in texts]
    try:
        parsed = np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        return None
    return parsed if np.isfinite(parsed).all() else None


def _scan_texts(scan: ColumnScan, rows: Indexes) -> None:
    texts, places = distinct(list(map(str, scan.cells[rows].tolist())))
    kinds = np.full(len(texts), WORD, np.uint8)
    figures: list[Figure] = []
    dates: list[Readings] = []
    for place, text in enumerate(texts):
        if len(text) > _LONGEST_VALUE:
            text = text.strip()
        if len(text) > _LONGEST_VALUE or not _WORTH_READING.match(text):
            continue
        if text[4:5] == text[7:8] == "-" and (date := read_iso(text)):
            kinds[place] = DATE_TEXT
            dates.append(date)
            continue
        text = "0" if _PADDED_DASH.fullmatch(text) else plain_text(text).removeprefix("'")
        if not text:
            kinds[place] = BLANK
        elif figure := read_figure(text):
            kinds[place] = NUMBER_TEXT
            if figure.unit.startswith("m"):
                figure = figure._replace(unit=as_typed(figure.unit, texts[place]))
            figures.append(figure)
        elif word := _WORDS.fullmatch(text):
            kinds[place] = MISSING if word["missing"] else BOOL if word["bool"] else ERROR
        elif date := read_date(text):
            kinds[place] = DATE_TEXT
            dates.append(date)
    scan.kinds[rows] = kinds[places]

    def cells_of(kind: int) -> tuple[Indexes, Indexes]:
        chosen = kinds[places] == kind
        return rows[chosen], (np.cumsum(kinds == kind) - 1)[places[chosen]]

    if dates:
        where, which = cells_of(DATE_TEXT)
        _set_dates(scan, where, np.array(dates, np.int64)[which])
    if figures:
        where, which = cells_of(NUMBER_TEXT)
        point, comma, units = zip(*figures, strict=True)
        _set_numbers(scan, where, np.array(point)[which], np.array(comma)[which])
        if any(units):
            scan.units = np.full(len(scan.cells), "", object)
            scan.units[where] = np.array(units, object)[which]
