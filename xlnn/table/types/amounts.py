"""Amounts that only their whole column explains: 14 nights, 500 g, 3h 25m, 63 Lakh, 871 DR, <0.05.

One such cell could be anything, such as the header '2024 Sales' or the seat '12C'. A column of
them, whose words are all of one kind, holds numbers. `ColumnType.unit` keeps that kind.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xlnn.common.statistics import thinned
from xlnn.table.base import Mask
from xlnn.table.cells.numbers import CURRENCY, MEASURE, UNIT, unit_key
from xlnn.table.cells.quantities import Quantity, read_quantity
from xlnn.table.cells.scan import (
    MISSING,
    NUMBER_TEXT,
    WORD,
    ColumnScan,
    distinct,
    plain_text,
    scan_column,
)
from xlnn.table.cells.units import Conversion, conversion
from xlnn.table.header_words import word_set

# Kinds that are no unit. No unit is spelt with these capitals, so none can be taken for one.
SCALED, DURATION, CREDIT_NEGATIVE, DEBIT_NEGATIVE = "Scaled", "Duration", "CR", "DR"
KINDS = {
    SCALED: "Words such as K, million and lakh are multiplied out.",
    DURATION: "They are lengths of time, counted in days as Excel counts them.",
    CREDIT_NEGATIVE: "Credits (CR) are negative.",
    DEBIT_NEGATIVE: "Debits (DR) are negative.",
}

_SCALES = {
    **dict.fromkeys(("k", "thousand", "tsd", "тыс", "千"), 1e3),
    **dict.fromkeys(("万", "萬", "만"), 1e4),
    **dict.fromkeys(("l", "lakh", "lakhs", "lac", "lacs"), 1e5),
    **dict.fromkeys(("m", "mm", "mn", "mln", "mio", "million", "millions", "млн"), 1e6),
    **dict.fromkeys(("cr", "crs", "crore", "crores"), 1e7),
    **dict.fromkeys(("亿", "億", "억"), 1e8),
    **dict.fromkeys(("b", "bn", "mrd", "billion", "billions", "млрд"), 1e9),
}
_CREDITS, _DEBITS = {"cr", "c", "credit", "h"}, {"dr", "db", "d", "debit", "s"}  # Haben, Soll
_TIME_WORDS = word_set("d day days h hr hrs hour hours min s sec secs 分 分钟")

_SAMPLE = 200
_MOST = 0.8  # the share of a column's cells that must be amounts of one kind
_FEWEST_AMOUNTS = 11  # fewer are as well off as labels
_FEWEST_MEASURES = 4  # and fewer of known units are bands, such as '1 month' and '1 year'
_MOST_WORDS = 16
# Plain numbers so many times larger show that a word is a scale. Cr may also be a small credit.
_SCALE_RATIO, _CRORE_RATIO = 10, 1_000
_RUPEE = "₹"


class CrMeaning(NamedTuple):
    """Whether Cr stands for crore or for a credit."""

    kind: str  # SCALED or CREDIT_NEGATIVE
    is_sure: bool


def find_amounts(scan: ColumnScan) -> tuple[ColumnScan, str]:
    """Return the column with such amounts read, if it holds them, and their unit or kind."""
    if not scan.holds(WORD).any() and len(_units_in(scan)) < 2:
        return scan, ""
    sample, amounts, plain = _sampled(scan)
    if len(amounts) + len(plain) < _MOST * len(sample.cells):
        return scan, ""
    # A rare unit may be missing from the sample.
    missed = _units_in(scan) - {word for amount in amounts for _, word in amount.terms}
    amounts += [Quantity((("1", word),), "", "") for word in sorted(missed)]
    unit = _kind(amounts, plain)
    if unit in KINDS and (meaning := meaning_of_cr(scan)):
        unit = meaning.kind
    unbounded = [*plain.tolist(), *(amount.plain for amount in amounts if not amount.bound)]
    is_measured = len(set(unbounded)) >= _FEWEST_AMOUNTS or (plain != np.rint(plain)).any()
    return (read_amounts(scan, unit), unit) if unit or is_measured else (scan, "")


def meaning_of_cr(scan: ColumnScan) -> CrMeaning | None:
    """Judge Cr by the currency, size and cents of the amounts, if no other word is there."""
    sample, amounts, plain = _sampled(scan)
    if not len(plain) or {word for amount in amounts for _, word in amount.terms} != {"cr"}:
        return None
    typed = plain_text(" ".join(map(str, sample.cells)))
    currencies = set(map(unit_key, re.findall(CURRENCY, typed)))
    in_rupees, ratio = _RUPEE in currencies, _size_ratio(amounts, plain)
    if currencies and not in_rupees:
        return CrMeaning(CREDIT_NEGATIVE, is_sure=True)
    if ratio > _CRORE_RATIO:
        return CrMeaning(SCALED, is_sure=True)
    if ratio > _SCALE_RATIO:
        return CrMeaning(SCALED if in_rupees else CREDIT_NEGATIVE, is_sure=False)
    return CrMeaning(CREDIT_NEGATIVE, is_sure=_have_cents(amounts) and not in_rupees)


def _sampled(scan: ColumnScan) -> tuple[ColumnScan, list[Quantity], NDArray[np.float64]]:
    """Return some of a column's filled cells, the amounts among them, and the plain numbers."""
    rows = np.flatnonzero(scan.kinds > MISSING)
    sample = scan.take(thinned(rows, _SAMPLE))
    worded = _with_words(sample)
    amounts = [amount for amount in map(read_quantity, sample.cells[worded]) if amount]
    return sample, amounts, sample.numbers[~worded & ~np.isnan(sample.numbers)]


def read_amounts(scan: ColumnScan, unit: str) -> ColumnScan:
    """Read again the cells that are amounts of this kind or unit, or limits such as <0.05."""
    measures = _units_in(scan)
    if not scan.holds(WORD).any() and measures <= {unit} and unit not in KINDS:
        return scan
    rows = np.flatnonzero(_with_words(scan))
    cells, places = distinct(scan.cells[rows].tolist())
    amounts = [read_quantity(cell) for cell in cells]
    point, comma, signs = (side[places] for side in _values(amounts, unit))
    bounded = np.array([bool(amount and amount.bound) for amount in amounts], bool)[places]
    done = np.isfinite(point) | np.isfinite(comma)
    rows = rows[done]

    read = replace(scan, kinds=scan.kinds.copy(), point=scan.point.copy(), comma=scan.comma.copy())
    read.kinds[rows], read.point[rows], read.comma[rows] = NUMBER_TEXT, point[done], comma[done]
    read.units = np.full(len(scan.cells), "", object) if scan.units is None else scan.units.copy()
    if unit in KINDS:
        read.units[~np.isin(read.units, list(measures))] = ""  # a currency
    read.units[rows] = "" if unit else signs[done]
    read.bounded = np.zeros(len(scan.cells), bool)
    read.bounded[rows] = bounded[done]
    return read


def _values(
    amounts: Sequence[Quantity | None], unit: str
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.object_]]:
    """Return each amount under each decimal mark, or NaN, and any sign such as $ beside it."""
    parts = [(at, part) for at, amount in enumerate(amounts) for part in _parts(amount, unit)]
    owners = np.array([at for at, _ in parts], np.intp)
    numbers = scan_column(np.array([text for _, (text, _, _) in parts], object))
    scales, offsets = np.array([part[1:] for _, part in parts], float).reshape(-1, 2).T
    shares = np.full(len(amounts), np.nan)
    # Half of a detection limit is the usual stand-in for what lies below it.
    is_below = np.array([bool(amount and {*amount.bound} & {*"<≤"}) for amount in amounts], bool)
    shares[owners] = np.where(is_below[owners], 0.5, 1)
    point, comma = (
        _tidied(np.bincount(owners, side * scales + offsets, len(amounts)) * shares)
        for side in (numbers.point, numbers.comma)
    )
    signs = np.full(len(amounts), "", object)
    if numbers.units is not None:
        signs[owners] = numbers.units
    return point, comma, signs


def _tidied(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Drop the last bits that multiplying leaves, so that 1.17 crore is 11,700,000."""
    return np.array([float(f"{number:.15g}") for number in numbers.tolist()])


def _units_in(scan: ColumnScan) -> set[str]:
    return set() if scan.units is None else set(filter(MEASURE.fullmatch, set(scan.units.tolist())))


def _with_words(scan: ColumnScan) -> Mask:
    """Which cells are text, or a number with a unit of measure."""
    worded: Mask = scan.kinds == WORD
    for unit in _units_in(scan):
        worded |= scan.units == unit
    return worded


def _kind(amounts: Sequence[Quantity], plain: NDArray[np.float64]) -> str:
    """Return the kind or unit of nearly all these amounts, beside some plain numbers."""
    amounts = [amount for amount in amounts if amount.terms[0][1]]
    firsts = Counter(amount.terms[0][1] for amount in amounts)
    words = {word for amount in amounts for _, word in amount.terms}
    if not firsts or len(words) > _MOST_WORDS:
        return ""
    usual = firsts.most_common(1)[0][0]
    usual = next((word for word in firsts if word != usual == word.lower()), usual)  # MW, not mw
    variety = len({amount.terms for amount in amounts}) + len(np.unique(plain))
    is_compound = any(len(amount.terms) > 1 for amount in amounts)

    def prevails(unit: str) -> bool:
        return sum(bool(_parts(amount, unit)) for amount in amounts) >= _MOST * len(amounts)

    if not is_compound and (kind := _kind_of_money(amounts, firsts, plain)):
        is_plainly_money = max(map(len, firsts)) > 1 or variety >= _FEWEST_AMOUNTS
        return kind if is_plainly_money and variety >= _FEWEST_MEASURES else ""
    if not is_compound and firsts[usual] + firsts[usual[:-1]] == len(amounts):
        return usual if _is_own_unit(usual, amounts, plain) else ""
    could_be_codes = not is_compound and max(map(len, words)) == 1  # 12m, 14t
    if variety < (_FEWEST_AMOUNTS if could_be_codes else _FEWEST_MEASURES):
        return ""
    if is_compound and words & _TIME_WORDS and prevails(DURATION):
        return DURATION
    if words & _TIME_WORDS and usual == "m":
        usual = "min"
    # pint also knows 'am' and 'pm', as lengths.
    is_known = any(len(word) > 2 or MEASURE.fullmatch(word) or word == "'" for word in words)
    if not is_known or not prevails(usual):
        return ""
    if not (others := [word for word in sorted(words - {usual}) if _conversion(word, usual)]):
        return usual if _is_own_unit(usual, amounts, plain) else ""
    return _unit_of_plain([usual, *others], amounts, plain) if len(plain) > len(amounts) else usual


def _unit_of_plain(
    units: Sequence[str], amounts: Sequence[Quantity], plain: NDArray[np.float64]
) -> str:
    """Return the unit in which the amounts are like the plain numbers: inches for 5'4" among 70."""

    def misfit(unit: str) -> float:
        parts = [part for amount in amounts for part in _parts(amount, unit)[:1]]
        numbers = scan_column(np.array([text for text, *_ in parts], object)).numbers
        sizes = _typical_size(numbers * [scale for _, scale, _ in parts]), _typical_size(plain)
        return max(sizes) / min(sizes) if all(sizes) else np.inf

    best = min(units, key=misfit)
    return best if misfit(best) < _SCALE_RATIO else ""


def _typical_size(numbers: NDArray[np.float64]) -> float:
    sizes = np.abs(numbers[np.isfinite(numbers) & (numbers != 0)])
    return float(np.median(sizes)) if len(sizes) else 0.0


def _size_ratio(amounts: Sequence[Quantity], plain: NDArray[np.float64]) -> float:
    """Return how many times larger the plain numbers are than those that a word follows."""
    numbers = scan_column(np.array([amount.terms[0][0] for amount in amounts], object)).numbers
    return _typical_size(plain) / (_typical_size(numbers) or np.inf)


def _have_cents(amounts: Sequence[Quantity]) -> bool:
    return all(re.search(r"[.,]\d\d\)?$", amount.terms[0][0]) for amount in amounts)


def _kind_of_money(
    amounts: Sequence[Quantity], words: Counter[str], plain: NDArray[np.float64]
) -> str:
    """Return the kind, if the words are scales or the two sides of a ledger."""
    if words.keys() <= _SCALES.keys():
        # 2M alone among 500000 and 750000 may be anything, but 2K is 2000.
        scales = {_SCALES[word] for word in words if not MEASURE.fullmatch(word)}
        far_smaller = _size_ratio(amounts, plain) > _SCALE_RATIO
        if scales and (far_smaller or len({_SCALES[word] for word in words}) > 1):
            return SCALED
    if not words.keys() <= _CREDITS | _DEBITS:
        return ""
    if min(map(len, words)) == 1 and (len(words) == 1 or not _have_cents(amounts)):
        return ""  # 21.55 C, seats 12C and 14D, or 1.5 h and 30 s
    # The side that is marked, among plain amounts, is the exception.
    return CREDIT_NEGATIVE if len(plain) and words.keys() <= _CREDITS else DEBIT_NEGATIVE


def _is_own_unit(word: str, amounts: Sequence[Quantity], plain: NDArray[np.float64]) -> bool:
    """Whether a word that is on no list follows the number in nearly every cell."""
    if UNIT.fullmatch(word) or not re.fullmatch(r"[^\W\d]\S*", word):
        return False
    stands_apart = (
        len(word) > 2 or word in ("k", "bn") or not word.isascii() or f" {word}" in amounts[0].plain
    )
    is_varied = len({amount.terms for amount in amounts}) >= _FEWEST_AMOUNTS
    return stands_apart and is_varied and len(amounts) >= _MOST * (len(amounts) + len(plain))


def _parts(amount: Quantity | None, unit: str) -> list[tuple[str, float, float]]:
    """Return the numbers that add up to an amount, each with its scale and offset."""
    if amount is None:
        return []
    if not unit or unit == "%" or re.fullmatch(CURRENCY, unit):
        return [(amount.plain, 1, 0)] if amount.bound else []
    conversions = [_conversion(word, unit) for _, word in amount.terms]
    if not all(conversions):
        return []
    return [(text, *by) for (text, _), by in zip(amount.terms, conversions, strict=True) if by]


def _conversion(word: str, unit: str) -> Conversion | None:
    if word in ("", unit) or (len(word) > 2 and word == unit[:-1]):  # it may be in the singular
        return Conversion(1)
    if unit in (CREDIT_NEGATIVE, DEBIT_NEGATIVE):
        negative = _CREDITS if unit == CREDIT_NEGATIVE else _DEBITS
        return Conversion(-1 if word in negative else 1) if word in _CREDITS | _DEBITS else None
    if unit == SCALED or (unit in _SCALES and not MEASURE.fullmatch(unit)):
        return Conversion(_SCALES[word] / _SCALES.get(unit, 1)) if word in _SCALES else None
    unit = "day" if unit == DURATION else unit
    if word in ("m", "w") and conversion(unit, "day"):
        is_long = word == "w" or (conversion(unit, "day") or (0,))[0] > 1
        word = "week" if word == "w" else "month" if is_long else "min"
    return conversion(word, unit)
