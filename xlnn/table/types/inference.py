"""Decide a column's type from all of its cells."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from xlnn.common.serials import to_moments
from xlnn.common.wording import counted
from xlnn.common.yes_no import NO, YES
from xlnn.table import header_words
from xlnn.table.base import ColumnType, Mask, all_whole
from xlnn.table.cells.dates import NO_DATE, date_of_number
from xlnn.table.cells.labels import (
    as_label,
    as_text,
    case_matters,
    cased_key,
    commonest_labels,
    label_key,
)
from xlnn.table.cells.numbers import MEASURE
from xlnn.table.cells.scan import (
    BLANK,
    BOOL,
    CLOCK,
    DATE,
    DATE_TEXT,
    ERROR,
    MISSING,
    MISSING_WORDS,
    NUMBER,
    NUMBER_TEXT,
    ColumnScan,
    visible,
)
from xlnn.table.types.convert import in_unit

_TYPOS = 0.2  # the share of other text that a column of numbers or dates can hold
_COMPACT_DATES = (19_000_000, 21_000_000)
_FEW = 10  # so few different numbers may be codes
_MOST_SYMBOLS = 1_000  # more labels than this are neither answers nor told apart by case
_MOST_LONE_LABELS, _NEARLY_ALL = 20, 0.9  # more different labels than both make a column of text
_RECURRING = 0.02  # a word among numbers is a label, if it has this share of their count
_PERCENT_RATIO, _ALIKE = 10, 30  # of the bare numbers' size to that of those with a unit
_SERIALS = (20_000, 60_000)
_SIXTEEN_DIGITS = 1e15
_FEWEST_MONTHS = 6  # fewer numbers might all fall on the first of one by chance
_PADDED = re.compile(r"^\s*'?0\d+\s*$", re.MULTILINE)


def infer_type(name: str, scan: ColumnScan) -> tuple[ColumnType, str]:
    """Return the type, without its decimal mark or day order, and the reason for it."""
    telling = scan.kinds > MISSING
    if not (scan.kinds > ERROR).any():
        return ColumnType("number"), "It holds no values."
    if (dates := _dates(name, scan)) is not None and _prevails(dates, telling, scan):
        return ColumnType("date"), _reason("dates", dates, telling, scan, DATE)
    unit = unit_of(scan)
    numbers = scan.holds(NUMBER, NUMBER_TEXT, CLOCK) & in_unit(scan, unit)
    if not _prevails(numbers, telling, scan) or _are_bands(scan, unit, numbers):
        return label_type(scan)
    measured = header_words.names_a_measurement(name) and not header_words.names_an_identifier(name)
    if not measured and _are_codes(scan, numbers):
        kind = label_type(scan)[0].kind
        return ColumnType(kind), "Its digits are codes, such as 00042, and are kept as typed."
    values = scan.numbers[numbers]
    if header_words.names_a_code(name) and all_whole(values) and numbers[telling].all():
        return ColumnType("category"), "Its header names a code, so its numbers are labels."
    if _markers_are_labels(scan, values):
        return label_type(scan)
    if (values == 1).all() and (numbers | (scan.kinds == BLANK)).all() and not numbers.all():
        return label_type(scan)
    return ColumnType("number", unit=unit), _reason("numbers", numbers, telling, scan, NUMBER)


def _dates(name: str, scan: ColumnScan) -> Mask | None:
    """Which cells are dates. Numbers count among dates, as months, or if the header says so."""
    dates, named = scan.holds(DATE, DATE_TEXT), header_words.names_a_date(name)
    named = named or _are_serials_of_months(scan)
    if header_words.names_a_period(name):  # where a smaller number may be a count
        named |= bool((scan.numbers > _COMPACT_DATES[0]).any())
    if not (named or dates.any()) or (all(map(_is_season, scan.cells[dates])) and dates.any()):
        return None
    serials = _could_be_dates(scan)
    if dates.any():
        return dates | serials if named or dates.sum() >= serials.sum() else None
    return serials if serials[scan.holds(NUMBER, NUMBER_TEXT)].all() else None


def _are_serials_of_months(scan: ColumnScan) -> bool:
    """Whether the numbers are Excel's counts of days, each for the first of a month or its last."""
    low, high = np.fmin.reduce(scan.point, initial=np.inf), np.fmax.reduce(scan.point, initial=0)
    if not _SERIALS[0] < low < high < _SERIALS[1]:
        return False
    serials = np.unique(scan.point[~np.isnan(scan.point)])
    firsts = (to_moments(serials + shift) for shift in (0, 1))
    return len(serials) >= _FEWEST_MONTHS and any((d == d.astype("M8[M]")).all() for d in firsts)


def _is_season(cell: object) -> bool:
    """Whether it is like 2010-11, which is no month if the others are 2009-10 and 2011-12."""
    match = re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", str(cell).strip())
    return match is not None and int(match[2]) == int(match[1]) + 1


def label_type(scan: ColumnScan) -> tuple[ColumnType, str]:
    """Return the type for a column of labels (text, ticks, yes/no or any), and why."""
    found, places = scan.spellings
    if len(found) > max(_MOST_LONE_LABELS, _NEARLY_ALL * len(places)):
        return ColumnType("text"), "Nearly every cell holds different text."
    keys = [label_key(cell) for cell in found]
    levels = set(keys)
    plain = ColumnType("category"), f"{counted(len(levels), 'different label')}."
    if len(levels) > _MOST_SYMBOLS:
        return plain
    labels, counts = [as_label(cell) for cell in found], np.bincount(places)
    if len(levels) < len(keys) and case_matters(labels, counts):
        reason = f"{len({*map(cased_key, labels)}):,} labels, which case tells apart."
        return ColumnType("category", cased=True), reason
    ticked = len(levels) == 1 and scan.holds(BLANK).any() and not scan.holds(MISSING).any()
    if ticked and levels.isdisjoint(NO):
        reason = f"'{as_text(found[0]).strip()}' means yes, and a blank means no."
        # A model stores its types, and so no text that is in one row only.
        return ColumnType("category", tick=True, mark=keys[0] if len(places) > 1 else ""), reason
    answered = {key for key in levels if not MISSING_WORDS.fullmatch(key)}
    if answered <= {*YES, *NO} and answered & {*YES} and answered & {*NO}:
        meanings = ["yes" if key in YES else "no" if key in NO else "" for key in keys]
        sides = commonest_labels(labels, meanings, counts)
        no, yes = (
            label if isinstance(label, bool) else as_text(label)
            for label in (sides["no"], sides["yes"])
        )
        return ColumnType("category", answers=(no, yes)), "Its cells say yes or no."
    return plain


def unit_of(scan: ColumnScan) -> str:
    """Return the unit that is typed beside the column's numbers."""
    if scan.units is None or not (used := Counter(scan.units[scan.units != ""].tolist())):
        return ""
    unit: str = used.most_common(1)[0][0]
    sizes = np.abs(scan.numbers)
    marked, bare = (sizes[(scan.units == sign) & (sizes > 0)] for sign in (unit, ""))
    ratio = np.median(bare) / np.median(marked) if len(bare) and len(marked) else 1
    if unit == "%":  # among 12 and 15, 13% is 13; among 0.12 and 0.15, it is 0.13
        return unit if ratio > _PERCENT_RATIO else ""
    return unit if 1 / _ALIKE < ratio < _ALIKE else ""  # among 500000 and 750000, 2M is no length


def _prevails(fitting: Mask, telling: Mask, scan: ColumnScan) -> bool:
    """Whether the cells that do not fit are slips, and not labels in their own right."""
    others = telling & ~fitting
    count, odd = int(fitting.sum()), int(others.sum())
    if not odd or count <= odd:
        return count > odd
    repeats = Counter(map(label_key, scan.cells[others].tolist()))
    recurring = max(repeats.values()) >= max(3, _RECURRING * count) and not scan.holds(BOOL).any()
    if recurring and len(set(scan.cells[fitting].tolist())) <= min(_FEW, count / 3):
        return False  # such as 0, 1, 2 and "3+"
    return odd <= _TYPOS * (count + odd) or len(repeats) <= 3


def _could_be_dates(scan: ColumnScan) -> Mask:
    """Which numbers are Excel's count of days for 1954 to 2064, or are like 20240131."""
    numbers = scan.numbers
    found: Mask = (numbers > _SERIALS[0]) & (numbers < _SERIALS[1])
    compact = (numbers > _COMPACT_DATES[0]) & (numbers < _COMPACT_DATES[1])
    found[compact] = [date_of_number(number) != NO_DATE for number in numbers[compact].tolist()]
    return found


def _are_bands(scan: ColumnScan, unit: str, numbers: Mask) -> bool:
    """Whether the cells are labels for bands, such as '36 months', '60 months' or '50-'."""
    if all(str(cell).rstrip().endswith("-") for cell in scan.cells[np.flatnonzero(numbers)[:1000]]):
        return len(np.unique(scan.numbers[numbers])) <= int(numbers.sum()) / 3
    if scan.units is None or not MEASURE.fullmatch(unit) or (scan.units[numbers] == "").any():
        return False
    return len(np.unique(scan.numbers[numbers])) <= min(3, numbers.sum() / 3)


def _markers_are_labels(scan: ColumnScan, values: NDArray[np.float64]) -> bool:
    """Whether words such as 'none' are all that varies, or a common answer among a few numbers."""
    markers = Counter(map(label_key, scan.cells[scan.kinds == MISSING].tolist()))
    if markers.total() < 3 or (different := len(np.unique(values))) > _FEW:
        return False
    common = markers["none"] + markers["nil"] >= max(3, len(values) / 3)
    return different == 1 or (common and different <= len(values) / 3)


def _are_codes(scan: ColumnScan, numbers: Mask) -> bool:
    """Whether the digits would lose something as numbers: leading zeros, or the 16th digit."""
    values, typed = scan.numbers[numbers], scan.kinds == NUMBER_TEXT
    if not typed.any() or not all_whole(values) or (values < 0).any():
        return False
    texts = [visible(str(cell)) for cell in scan.cells[typed].tolist()]
    if values.max() >= _SIXTEEN_DIGITS and all(text.strip().isdecimal() for text in texts):
        return True
    if not (padded := len(_PADDED.findall("\n".join(texts)))):
        return False
    widths = Counter(len(as_text(cell).strip()) for cell in scan.cells[numbers].tolist())
    return max(widths.values()) >= 0.8 * len(values) or padded >= 0.2 * len(values)


def _reason(plural: str, fitting: Mask, telling: Mask, scan: ColumnScan, stored: int) -> str:
    count, total = int(fitting.sum()), int(telling.sum())
    share = "All its values" if count == total else f"{count:,} of its {total:,} values"
    if scan.holds(CLOCK).any():
        return f"{share} are times, counted in days as Excel counts them."
    if stored == DATE and not scan.holds(DATE, DATE_TEXT).any():
        return f"Its header names a date, and {share.lower()} are numbers that stand for dates."
    return "" if count == total else f"{share} are {plural}."
