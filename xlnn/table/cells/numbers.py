"""Numbers as people type them: $1,234.50, 1.234,50, 12%, (45), 45-, $ -, 12 kg and 8:30.

A text is read under both decimal marks. Its column then chooses between the two readings.
"""

import math
import re
from typing import NamedTuple

from xlnn.common.serials import SECONDS_A_DAY

CURRENCY = (
    r"(?:us|au|ca|nz|hk|[acrs])?\$|[€£¥₹₩₽₺₪₫₱฿₦₴¢]|usd|eur|gbp|jpy|cny|rmb|chf|cad|aud|nzd|inr"
    r"|sek|nok|dkk|pln|czk|huf|brl|mxn|zar|sgd|hkd|krw|rs\.?|kr\.?|zł|kč|元|円"
    r"|rub|руб\.?|грн\.?|лв\.?|aed|sar|idr|thb|php|원"
)
_MEASURE = (
    r"[kmμ]?g|lbs?|oz|t|[kcmμn]?m[23]?|mi|miles?|ft[23]?|sq\.? ?(?:ft|m)|in|ha|acres?|[mcd]?l|gal"
    r"|cc|m?s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|days?|weeks?|months?|years?|yrs?"
    r"|km/h|m/s|mph|kph|mpg|rpm|[km]?wh?|b?hp|[km]?v|mah|[kmg]?hz|[kmgt]b|[khm]?pa|bar|psi|k?cal"
    r"|°\s?[cf]?|[km]?ω|ppm|db|pcs|units?"
)
UNIT = re.compile(rf"{CURRENCY}|{_MEASURE}|%", re.IGNORECASE)
MEASURE = re.compile(_MEASURE, re.IGNORECASE)
NUMBER_START = rf"(?:{CURRENCY})(?:\W*[-–—\d]|\W*$)"

_SIGNS = {
    "usd": "$",
    "us$": "$",
    "eur": "€",
    "gbp": "£",
    "jpy": "¥",
    "inr": "₹",
    "rs": "₹",
    "brl": "r$",
    "pln": "zł",
    "czk": "kč",
    "rub": "₽",
    "krw": "₩",
}
_POINTED = frozenset("$£¥₹₩円元원")  # never seen with a decimal comma, but for Quebec's 1,25 $
_SCALES = {"k": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}  # of money
_NUMBER = re.compile(
    rf"(?P<before>[-+(]? ?(?P<currency>{CURRENCY})? ?[-+(]?) ?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)(?P<exponent>e[-+]?\d{1,3})?"
    rf"(?(currency) ?(?P<scale>{'|'.join(_SCALES)})?)"
    rf"(?P<after> ?[-)]? ?(?P<unit>{UNIT.pattern})? ?[-)]?)"
)
_DASH = r"\(?-(?: ?\?\?)?\)?"
_ACCOUNTING_ZERO = re.compile(rf"\(?({CURRENCY}) ?{_DASH}|{_DASH} ?({CURRENCY}|%)")
_NO_CENTS = re.compile(r"(?<=\d)([.,])--?(?!\d)")  # 12,- and CHF 12.-
_CLOCK = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?")
_PUNCTUATION = str.maketrans("−–—‐’‘`٫٬", "----'''.'")


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    western = rf"[1-9]\d{{0,2}}(?P<gap>[{thousands}' ])\d{{3}}(?:(?P=gap)\d{{3}})*"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if thousands == "," else ""
    return re.compile(rf"(?:\d*|{western}{indian})(?:[{decimal}]\d*)?")


_POINT = _grammar(".", ","), str.maketrans("", "", ",' ")
_COMMA = _grammar(",", "."), str.maketrans(",", ".", ".' ")


class Figure(NamedTuple):
    """A typed number's value under each decimal mark, and the unit beside it."""

    point: float  # its value if the decimal mark is a point; NaN if it cannot be
    comma: float
    unit: str = ""


def unit_key(unit: str) -> str:
    """Return one spelling for all those of a currency, such as ₹ for Rs. and INR."""
    unit = unit.removesuffix(".")
    return _SIGNS.get(unit, unit)


def read_clock(text: str) -> float | None:
    """Return a time of day or a duration in seconds."""
    if not (match := _CLOCK.fullmatch(text)):
        return None
    hours = int(match[1])
    if match[4]:
        hours = hours % 12 + (12 if match[4] == "p" else 0)
    return hours * 3600 + int(match[2]) * 60 + float(match[3] or 0)


def read_figure(text: str) -> Figure | None:
    """Read text that is in lower case, with single plain spaces."""
    text = text.translate(_PUNCTUATION)
    if "-" in text:
        text = _NO_CENTS.sub(r"\g<1>00", text).removesuffix("/-")  # Rs 500/-
    if not (match := _NUMBER.fullmatch(text)):
        if zero := _ACCOUNTING_ZERO.fullmatch(text):
            return Figure(0, 0, zero[1] or zero[2])
        if (seconds := read_clock(text.removeprefix("-").removeprefix("+"))) is None:
            return None
        days = (-seconds if text.startswith("-") else seconds) / SECONDS_A_DAY
        return Figure(days, days)
    signs = re.sub(r"[^-+()]", "", match["before"] + match["after"])
    if signs not in ("", "+", "-", "()") or (match["currency"] and match["unit"]):
        return None
    unit = match["currency"] or match["unit"] or ""
    sign = "-" if signs in ("-", "()") else ""
    # Shifting the exponent gives the float nearest to 12.3%, which dividing by 100 may not.
    exponent = int((match["exponent"] or "e0")[1:]) - (2 if unit == "%" else 0)
    exponent += _SCALES.get(match["scale"], 0)
    point, comma = (
        float(f"{sign}{match['digits'].translate(plain)}e{exponent}")
        if grammar.fullmatch(match["digits"])
        else math.nan
        for grammar, plain in (_POINT, _COMMA)
    )
    if unit in _POINTED and match["unit"] != "$" and "," in text and not math.isnan(point):
        comma = math.nan  # nobody writes $1,234 for a dollar and a bit
    return Figure(point, comma, unit) if math.isfinite(point) or math.isfinite(comma) else None
