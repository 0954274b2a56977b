"""What a number format shows, and how to spell an amount as a column's own cells would."""

import math
import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from xlnn.common.serials import FIRST_DAY, LAST_DAY, to_moments

PERCENT = "0.0%"
COUNT = "#,##0"
DATE, MOMENT, TIME, DURATION = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "hh:mm:ss", "[h]:mm:ss"
GROUPED_FROM = 10_000  # below this a number may be a year, which takes no comma
_TIMES = ((1, " days"), (24, " hours"), (1_440, " minutes"), (86_400, " seconds"))


def decimals(size: float, digits: int = 3) -> int:
    """How many decimals show a number of this size to this many digits."""
    return min(max(digits - 1 - math.floor(math.log10(size)), 0), 12) if 0 < size < math.inf else 0


def plain_format(spread: float, digits: int = 3) -> str:
    """A number format for values that differ by about this much."""
    if spread >= 1e15 or 0 < spread < 1e-9:
        return "0.00E+00"
    places = decimals(spread, digits)
    return ("#,##0" if spread >= 1000 else "0") + ("." + "0" * places if places else "")


def own_format(number_format: str | None) -> str | None:
    """A column's format, if it says how to show a number."""
    return None if number_format in (None, "@", "General") else number_format


def currency(number_format: str | None) -> str:
    """The symbol that a format shows, if any. The $ of a locale code such as [$-409] is none."""
    shown = re.sub(r"\[\$([^\]-]*)[^\]]*\]", r"\1", number_format or "")
    return symbol[0] if (symbol := re.search("[$€£¥₹₩₽]", shown)) else ""


def shows_percent(number_format: str | None) -> bool:
    """Whether a format shows 0.12 as 12%. A % sign in quotes or after a backslash is only text."""
    return "%" in re.sub(r'"[^"]*"|\\.', "", number_format or "")


@lru_cache(maxsize=256)
def shows_time(number_format: str | None) -> bool:
    """Whether a number format is for dates, times or durations."""
    bare = re.sub(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]', "", (number_format or "").lower())
    return bool(re.search("[dmyhs]", bare))


def shows_duration(number_format: str) -> bool:
    """Whether a number format shows elapsed time."""
    return bool(re.search(r"\[(h+|m+|s+)\]", number_format, re.IGNORECASE))


def amount_writer(
    number_format: str | None, size: float, plus: str = "", *, days: bool = False
) -> Callable[[float], str]:
    """Return a function that spells differences of about this size between such cells.

    `plus` goes before one that is not negative. With `days`, they are differences between dates.
    """
    pattern = (own_format(number_format) or "").split(";")[0]
    scale, before, after = 1, "", ""
    if days or shows_time(pattern):
        scale, after = next(unit for unit in _TIMES if size * unit[0] >= 2 or unit == _TIMES[-1])
    elif shows_percent(pattern):
        scale, after = 100, " points"
    else:
        before = currency(pattern)
    is_extreme = size >= 1e13 or 0 < size < 1e-8
    spell = ("{:.3g}" if is_extreme else f"{{:,.{decimals(size * scale)}f}}").format
    return lambda value: f"{'-' if value < 0 else plus}{before}{spell(abs(value) * scale)}{after}"


def value_writer(number_format: str | None) -> Callable[[float], str]:
    """Return a function that spells a cell's own value, to about four digits."""
    pattern = (own_format(number_format) or "").split(";")[0]

    def spell(value: float) -> str:
        if re.search("[dy]", pattern, re.IGNORECASE) and shows_time(pattern):
            return str(to_moments(np.array([value]).clip(FIRST_DAY, LAST_DAY))[0])[:10]
        if shows_percent(pattern):
            return percent(value)
        return amount_writer(pattern, abs(value) / (1 if shows_time(pattern) else 10))(value)

    return spell


def edge_writer(number_format: str | None, values: NDArray[np.float64]) -> Callable[[float], str]:
    """Return a function that spells values like these, as briefly as tells them apart."""
    known = values[~np.isnan(values)]
    if shows_percent(number_format):
        return "{:.1%}".format
    if (known == known.round()).all():
        return "{:.0f}".format if np.abs(known).max(initial=0) < GROUPED_FROM else "{:,.0f}".format
    return amount_writer(number_format, float(np.ptp(known)))


def percent(share: float) -> str:
    """Return '12.5%' for 0.125."""
    return f"{share:.1%}"
