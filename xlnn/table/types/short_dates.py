"""Dates that leave out their year or their century, which only the whole column can supply."""

import datetime as dt
import re
from calendar import isleap
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xlnn.common.statistics import thinned
from xlnn.table import header_words
from xlnn.table.base import EXCEL_CENTURY, ColumnType, Indexes
from xlnn.table.cells.calendar_words import is_english_month, month_languages, month_number
from xlnn.table.cells.scan import DATE_TEXT, MISSING, WORD, ColumnScan, plain_text, scan_column

Dates = NDArray[np.datetime64]

NO_YEAR = 1600  # stands for a missing year until it is chosen. It has a 29 February.
UNCHOSEN = f"{NO_YEAR}-01"
_WORD, _DAY = r"(?P<word>[^\W\d_]{3,12})\.?", r"(?P<number>\d\d?|\d{4})(?:st|nd|rd|th|er|\.)?"
_WEEKDAY = r"(?:[a-z]{3,9},? )?"
_WORD_FIRST = re.compile(rf"{_WEEKDAY}{_WORD}(?P<mark>[-/' ]+){_DAY}")
_NUMBER_FIRST = re.compile(rf"{_WEEKDAY}{_DAY}(?P<mark>[-/ ]?)(?:of |de )?{_WORD}")
_DAY_AND_MONTH = re.compile(r"\d\d?(?P<mark>[-/])\d\d?|\d\d?\.\d\d?\.")
_IDEOGRAPHS = re.compile(r"(\d\d?)[月월] ?(\d\d?)[日일]")
_SAMPLE = 2_000
_GLANCE = 20
_MOST = 0.8
_TYPOS = 0.04  # the share of the words that may be no month
_LONGEST = 40  # characters
_CALENDAR = 6  # so many different months are no codes by chance
_OUT_OF_ORDER = 0.1  # the share of steps that may go backwards in rows that are in order
_WIDEST_ARC = 95  # years; two-digit ones that span more leave no gap to begin at
_SOON, _LATEST = 10, 40  # years from now by which dates in the future start, and end


class _MonthAndNumber(NamedTuple):
    """A cell such as Mar-24, 24-Mar or SET-10."""

    word: str
    number: str
    could_be_year: bool
    word_first: bool


def _parse(cell: object) -> _MonthAndNumber | None:
    text = plain_text(str(cell)[:_LONGEST])
    if not (match := _WORD_FIRST.fullmatch(text) or _NUMBER_FIRST.fullmatch(text)):
        return None
    could_be_year = len(match["number"]) > 1 and bool(match["mark"])
    return _MonthAndNumber(match["word"], match["number"], could_be_year, match.re is _WORD_FIRST)


def find_short_dates(
    name: str, scan: ColumnScan, *, asked: bool
) -> tuple[ColumnScan, ColumnType | None]:
    """Settle whether cells such as Mar-24 are days, months or codes.

    Return the column as so read, and its type if that is not what each cell alone suggests.
    """
    if not scan.holds(WORD, DATE_TEXT).any():
        return scan, None
    rows = np.flatnonzero(scan.kinds > MISSING)
    glance = scan.cells[thinned(rows, _GLANCE)].tolist()
    yearless = ColumnType("date", yearless_from=UNCHOSEN)
    texts = [plain_text(str(cell)[:_LONGEST]) for cell in glance]
    named = asked or header_words.names_a_date(name)
    patterns = [_IDEOGRAPHS, *([_DAY_AND_MONTH] if named else [])]
    if np.mean([any(p.fullmatch(text) for p in patterns) for text in texts]) >= _MOST:
        return read_short_dates(scan, yearless), yearless
    if np.mean([_parse(cell) is not None for cell in glance]) < _MOST:
        return scan, None
    cells = [cell for cell in map(_parse, scan.cells[rows[:_SAMPLE]]) if cell]
    words = Counter(cell.word for cell in cells)
    if not scan.holds(DATE_TEXT).any() and len(words) < 2 and not is_english_month(cells[0].word):
        return scan, None  # 'Store 12'
    dated = [cell for cell in cells if month_number(cell.word)]
    months = np.array([month_number(cell.word) for cell in dated], int)
    numbers = np.array([int(cell.number) for cell in dated], int)
    if len(words) > 1 and (months == numbers).all():
        return _as_words(scan), None  # 01-Jan, 02-Feb
    are_days = bool(dated) and _are_days(dated, months, numbers)
    steps = months * 31 + numbers if are_days else numbers * 12 + months
    if not _are_dates(words, steps, named=named):
        return _as_words(scan), None
    if are_days:
        return read_short_dates(scan, yearless), yearless
    if dated[0].word_first or len(dated[0].number) == 4:
        return scan, None
    year_first = ColumnType("date", day_order="ymd")  # 24-Mar, as Excel writes March 2024
    return read_short_dates(scan, year_first), year_first


def _are_dates(words: Counter[str], steps: NDArray[np.int64], *, named: bool) -> bool:
    """Whether the words are the months of one language, and not codes such as SET and MAG."""
    others = [count for word, count in words.items() if not month_number(word)]
    if not len(steps) or sum(others) > max(1, _TYPOS * words.total()):
        return False
    names = [word for word in words if month_number(word)]
    if all(map(is_english_month, names)):
        return True
    if not set.intersection(*map(month_languages, names)):
        return False
    is_series = len(names) > 1 and len(np.unique(steps)) > np.ptp(steps) / 2
    return named or len(names) >= _CALENDAR or min(map(len, names)) > 3 or bool(is_series)


def _are_days(
    cells: list[_MonthAndNumber], months: NDArray[np.int64], numbers: NDArray[np.int64]
) -> bool:
    """Whether the numbers are days of the month, as opposed to years."""
    if ((numbers < 1) | (numbers > 31)).any():
        return False
    if not all(cell.could_be_year for cell in cells):
        return True
    as_days, as_years = _disorder(months * 31 + numbers), _disorder(numbers * 12 + months)
    if as_days != as_years and min(as_days, as_years) <= _OUT_OF_ORDER * len(cells):
        return as_days < as_years
    fills_a_month = numbers.min() <= 7 and numbers.max() >= 28
    few_months = len(np.unique(months)) <= 2 and len(np.unique(numbers)) >= 8
    return bool(fills_a_month or few_months or (not cells[0].word_first and np.ptp(numbers) > 9))


def _disorder(values: NDArray[np.int64]) -> int:
    """Count the steps against the usual direction."""
    steps = np.diff(values)
    return int(min((steps > 0).sum(), (steps < 0).sum()))


def _as_words(scan: ColumnScan) -> ColumnScan:
    kinds = np.where(scan.kinds == DATE_TEXT, WORD, scan.kinds).astype(np.uint8)
    return replace(scan, kinds=kinds)


def read_short_dates(scan: ColumnScan, type: ColumnType) -> ColumnScan:
    """Read again the cells that have no year, or that are like 24-Mar, if the type has such."""
    if not type.yearless_from and not (type.day_order == "ymd" and scan.holds(WORD).any()):
        return scan

    def respelt(cell: str) -> str:
        text = plain_text(cell)
        parts = _parse(cell)
        if parts and not type.yearless_from:
            return f"{parts.word}-{parts.number}"
        if parts and len(parts.number) <= 2:
            return f"{parts.number} {parts.word} {NO_YEAR}"
        if type.yearless_from and (figures := _DAY_AND_MONTH.fullmatch(text)):
            return f"{text}{figures['mark'] or ''}{NO_YEAR}"
        return _IDEOGRAPHS.sub(rf"{NO_YEAR}-\1-\2", text) if _IDEOGRAPHS.fullmatch(text) else cell

    cells, typed = scan.cells.copy(), scan.holds(WORD, DATE_TEXT)
    spellings = {cell: respelt(str(cell)) for cell in set(cells[typed].tolist())}
    cells[typed] = [spellings[cell] for cell in cells[typed].tolist()]
    return replace(scan_column(cells), cells=scan.cells)


def with_years_chosen(type: ColumnType, name: str, scan: ColumnScan, dates: Dates) -> ColumnType:
    """Choose the year of dates that have none, or the century of those with two digits."""
    today = dt.date.today()
    if type.yearless_from:
        dates = dates[_years(dates) == NO_YEAR]
        months = dates.astype("M8[M]").astype(int) % 12
        first, last = _arc(months, 12) if len(months) else (0, 0)
        if last - first == 11:  # all year round, from wherever rows that are in order begin
            first = int(months[0]) if not _disorder((months - months[0]) % 12) else 0
        year = today.year - bool((months < first).any())
        while (dates == np.datetime64(f"{NO_YEAR}-02-29")).any() and not isleap(year + (first > 1)):
            year -= 1
        return replace(type, yearless_from=f"{year}-{first + 1:02}")
    if not len(rows := _short_years(scan, dates)):
        return type
    first, last = _arc(_years(dates[rows]) % 100, 100)
    is_origin = header_words.names_an_origin(name)
    if last - first > _WIDEST_ARC:  # no gap shows where the years begin
        return replace(type, century_from=today.year - 99 if is_origin else EXCEL_CENTURY)
    if is_origin:
        century = 2000 if 2000 + last <= today.year else 1900
    else:
        is_near = 2000 + first <= today.year + _SOON and 2000 + last <= today.year + _LATEST
        century = 2000 if is_near else 1900
    first, last = century + first, century + last
    return replace(type, century_from=first - (99 - (last - first)) // 2)


def with_years(type: ColumnType, scan: ColumnScan, dates: Dates) -> Dates:
    """Move dates into the twelve months, or the hundred years, that the type has chosen."""
    if type.yearless_from:
        rows = np.flatnonzero(_years(dates) == NO_YEAR)
        start, period = np.datetime64(type.yearless_from, "M"), 12
    elif type.century_from != EXCEL_CENTURY:
        rows = _short_years(scan, dates)
        start, period = np.datetime64(f"{type.century_from}-01", "M"), 1200
    else:
        return dates
    months = dates[rows].astype("M8[M]")
    dates[rows] = start + (months - start).astype(int) % period + (dates[rows] - months)
    return dates


def _years(dates: Dates) -> NDArray[np.int64]:
    return dates.astype("M8[Y]").astype(np.int64) + 1970


def _short_years(scan: ColumnScan, dates: Dates) -> Indexes:
    """Return the rows whose year is typed with two digits."""
    rows = np.flatnonzero((scan.kinds == DATE_TEXT) & ~np.isnat(dates))

    def are_short(rows: Indexes) -> list[bool]:
        pairs = zip(_years(dates[rows]).tolist(), scan.cells[rows].tolist(), strict=True)
        return [str(year) not in plain_text(str(cell)) for year, cell in pairs]

    return rows[are_short(rows)] if any(are_short(thinned(rows, _GLANCE))) else rows[:0]


def _arc(values: NDArray[np.int64], period: int) -> tuple[int, int]:
    """Return the ends of the shortest stretch of a cycle that holds all the values.

    The second may pass `period`: for the years 98, 99 and 03 they are 98 and 103.
    """
    used = np.unique(values)
    gaps = np.diff(used, prepend=used[-1] - period)
    first = int(used[gaps.argmax()])
    return first, first + period - int(gaps.max())
