"""Notice a column that looks like measurements or dates, though its cells could not be read."""

import re
from collections.abc import Iterator

import numpy as np

from xlnn.common.statistics import thinned
from xlnn.table import header_words
from xlnn.table.base import Column, Finding, Mask
from xlnn.table.cells.numbers import UNIT
from xlnn.table.cells.scan import (
    DATE,
    DATE_TEXT,
    MISSING,
    NUMBER,
    NUMBER_TEXT,
    WORD,
    ColumnScan,
    plain_text,
)
from xlnn.table.places import Place, shown

_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    r"(?<![\w.-])(?:"
    rf"{_YEAR}\D{{1,3}}\d\d?\D{{1,3}}\d\d?(?![\d.-]\d)"  # 2024_01_31
    rf"|\d\d?\D{{1,16}}\d{{0,2}}\D{{1,3}}{_YEAR}(?!\d)"  # 31 Ionawr 2024, 31|01|2024
    r"|\d\d?/\d\d?/\d\d(?!\d)|\d\d?:\d\d(?!\d)"
    rf"|(?:19|20)\d{{6}}[t _-]\d{{4,6}}(?!\d)"  # 20240131 0930
    r")|^/date\(|\bago$"
    rf"|^(?:week|wk|kw|w|q|h|fy|p)\W?\d\d?\D{{1,3}}{_YEAR}$"
)
_SHORT = r"\d{1,3}(?:[.,]\d+)*"
_MEASUREMENT = re.compile(
    r"(?<![\w.,/-])\d+[.,]\d+(?![.,]?\d)"  # a number with decimals
    rf"|^\W*{_SHORT}\w{{0,2}} ?(?:[-–/x×*±]|to|of|out of|\+/-) ?\W?{_SHORT}"  # 120/80, 10-15
    rf"(?: ?[x×*] ?{_SHORT})?\D*$"
    rf"|(?<![\w-])\d+ ?(?:{UNIT.pattern})(?<!\d[a-z])(?<! in)(?![\w-])|[$€£¥₹] ?\d"  # 12 kg net
    r"|^(?:[~≈<>≤≥]|ca\.?|c\.|approx\.?|about|around|circa|est\.?) ?\d|^\d+ ?[+*?†]$|\d \d+[/⁄]\d"
    r"|\d°"
)
_SUFFIXED = re.compile(r"^\W?\d+ (\S*[^\W\d]\S*)$")  # '12 bags', '3 pallets'
_LIST = re.compile(r"^\w+(?:(?:, |; ?)\w+)+$")  # ticked choices, such as 1, 5, 8
_SAMPLE = 200
_MOST = 0.6
_FEWEST = 21  # fewer different cells that repeat are learnt well enough as labels
_MOST_WORDS = 3  # of letters, in a measurement. With more, it is a description.
_MOST_SUFFIXES = 5  # more different words after numbers are no units
_LARGEST_PLAIN = 10_000  # larger whole numbers among text are more often codes


def looks_like(name: str, scan: ColumnScan) -> str:
    """Return "dates" or "measurements" if a column of labels seems to hold those, or else ""."""
    rows = np.flatnonzero(scan.kinds > MISSING)
    sample = scan.take(thinned(rows, _SAMPLE))
    texts = [plain_text(str(cell)[:100]) for cell in sample.cells.tolist()]
    if len(set(texts)) < max(5, min(_FEWEST, 0.9 * len(texts))):
        return ""
    if not sample.holds(WORD).any():  # $5 beside €4, or 3 kg beside 2 m
        return (
            "measurements" if sample.units is not None and len({*sample.units} - {""}) > 1 else ""
        )
    if header_words.names_an_identifier(name) and not header_words.may_name_an_amount(name):
        return ""
    words = np.array([len(re.findall(r"[^\W\d]{2,}", text)) for text in texts])
    dated = _matching(re.compile(r"\d") if header_words.names_a_date(name) else _DATE, texts)
    if ((dated & (words <= 2 * _MOST_WORDS)) | sample.holds(DATE, DATE_TEXT)).mean() >= _MOST:
        return "dates"
    if _matching(_LIST, texts).sum() > sample.holds(WORD).sum() / 2:
        return ""
    numbers = sample.numbers
    plain = sample.holds(NUMBER, NUMBER_TEXT) & (np.abs(numbers) < _LARGEST_PLAIN)
    measured = _matching(_MEASUREMENT, texts)
    # 'Cola Zero 330 ml' names a product, but 'about 330 ml' measures one.
    measured &= (words <= _MOST_WORDS) & _matching(re.compile(r"^\W*(?:[^\W\d]+\W*)?\d"), texts)
    measured |= header_words.names_a_measurement(name) & _matching(re.compile(r"^\W*\d"), texts)
    suffixes = [match[1] for match in map(_SUFFIXED.fullmatch, texts) if match]
    if len(set(suffixes)) <= _MOST_SUFFIXES:
        measured |= _matching(_SUFFIXED, texts)
    measured &= ~_matching(re.compile(r"^\d[qh]\W?\d"), texts)  # 1Q24 is a quarter
    return "measurements" if (measured | plain).mean() >= _MOST else ""


def _matching(pattern: re.Pattern[str], texts: list[str]) -> Mask:
    return np.array([pattern.search(text) is not None for text in texts])


def lookalike_findings(column: Column, scan: ColumnScan, place: Place) -> Iterator[Finding]:
    """Yield the warning for such a column, with one of its cells."""
    if not column.looks_like:
        return
    if len(rows := np.flatnonzero(scan.kinds == (WORD if scan.holds(WORD).any() else NUMBER_TEXT))):
        row = next(
            (row for row in rows[:_SAMPLE] if re.search(r"\d", str(scan.cells[row]))), rows[0]
        )
        remedy = (
            "as 2024-01-31" if column.looks_like == "dates" else "as one number each, in one unit"
        )
        yield Finding(
            f"Column '{column.name}' looks like {column.looks_like}, but cells such as "
            f"{place.cell_with(row, shown(scan.cells[row]))} cannot be read, so it is not used "
            f"as {column.looks_like}. Retype them {remedy}, or give {place.dtype('text')} if "
            "they are labels.",
            place.cell(row),
        )
