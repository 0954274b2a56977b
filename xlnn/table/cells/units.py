"""How units of one kind convert. pint knows them, and is loaded when a column mixes some."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

# Cells are read in lower case, and spell some units in ways that pint does not.
_ALIASES = {
    spelling: name
    for name, spellings in (
        *(("gram", "gm gms gr"), ("kg", "kgs kilo kilos"), ("μg", "mcg"), ("t", "mt")),
        *(("stone", "st"), ("liter", "ltr ltrs lt"), ("foot", "' ′"), ("inch", "\" '' ′′ ins")),
        *(("year", "y"), ("month", "mo mos mth mths"), ("week", "wk wks"), ("hour", "std")),
        *(("minute", "mn mins"), ("kph", "kmh kmph"), ("hp", "bhp"), ("mV", "mv"), ("mAh", "mah")),
        *(
            ("degC", "°c"),
            ("degF", "°f"),
            ("day", "天"),
            ("hour", "小时 時間"),
            ("minute", "分 分钟"),
            ("second", "秒"),
        ),
        ("μg/kg", "ppb"),
        ("count", "pc pcs unit units"),
    )
    for spelling in spellings.split()
}
_CAPITALISED = {"w": "W", "wh": "Wh", "v": "V", "hz": "Hz", "pa": "Pa", "b": "B", "j": "J"}
_PREFIXED = re.compile(rf"([kmgt]?)({'|'.join(_CAPITALISED)}|bps|ah)")
_SPELLING = re.compile(r"[^\W\d]{1,20}[23]?(?:/[^\W\d]{1,20}[23]?)?")  # no sums for pint to do


class Conversion(NamedTuple):
    """An amount in one unit, times `scale` plus `offset`, is that amount in another."""

    scale: float
    offset: float = 0.0


@lru_cache(maxsize=1024)
def conversion(unit: str, base: str) -> Conversion | None:
    """Return how one unit converts to another, or None unless they are known and of one kind."""
    if unit == base:
        return Conversion(1)
    names = [_pint_name(word) for word in (unit, base)]
    if not all(names):
        return None
    import pint

    try:
        zero, one = (_registry().Quantity(x, names[0]).to(names[1]).magnitude for x in (0.0, 1.0))
    except (pint.PintError, ValueError, TypeError, AssertionError):
        return None
    return Conversion(one - zero, zero)


def _pint_name(word: str) -> str | None:
    word = re.sub(r"^sq(?:uare)?\.? ?(\w+)$", r"\g<1>2", word).replace(" ", "")
    word = _ALIASES.get(word, word)
    if prefixed := _PREFIXED.fullmatch(word):
        prefix = prefixed[1] if prefixed[1] == "k" else prefixed[1].upper()
        word = prefix + _CAPITALISED.get(prefixed[2], prefixed[2].replace("ah", "Ah"))
    return re.sub(r"([23])", r"**\1", word) if _SPELLING.fullmatch(word) else None


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
