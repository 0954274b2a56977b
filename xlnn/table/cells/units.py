"""How units of one kind convert. pint knows them, and is loaded when a column mixes some."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

# Cells are read in lower case, but for `as_typed`, and spell some units as pint does not.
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
# Both milli and mega are in use before these. 'ML' and 'MM' are only ml and mm in capitals.
_TWO_WAY = ("W", "Wh", "V", "VA", "Hz", "Pa", "J", "Ω", "Bq", "eV")
_CAPITALISED = {symbol.casefold(): symbol for symbol in (*_TWO_WAY, "B", "Ah", "bps")}
_CAPITALISED |= {"ohm": "Ω", "ohms": "Ω"}
_PREFIXED = re.compile(rf"([kmgt]?)({'|'.join(_CAPITALISED)})")
_MILLI_OR_MEGA = re.compile(rf"(?<![^\W\d])([mM])({'|'.join(_TWO_WAY)}|\u2126|[oO]hms?)(?![^\W\d])")
_SPELLING = re.compile(r"[^\W\d]{1,20}[23]?(?:/[^\W\d]{1,20}[23]?)?")  # no sums for pint to do


class Conversion(NamedTuple):
    """An amount in one unit, times `scale` plus `offset`, is that amount in another."""

    scale: float
    offset: float = 0.0


def as_typed(unit: str, cell: str) -> str:
    """Return a cell's lower-case unit, with its case back if that tells milli from mega."""
    if unit.startswith("m") and (found := _MILLI_OR_MEGA.search(cell)):
        before, symbol, after = unit.partition(found[0].casefold())
        if symbol and not before:
            return found[1] + _CAPITALISED[symbol[1:]] + after
    return unit


@lru_cache(maxsize=1024)
def conversion(unit: str, base: str) -> Conversion | None:
    """Return how one unit converts to another, or None unless they are known and of one kind."""
    if unit in (base, base.lower()) or base == unit.lower():  # mw may stand for mW or for MW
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
        word = prefix + _CAPITALISED[prefixed[2]]
    return re.sub(r"([23])", r"**\1", word) if _SPELLING.fullmatch(word) else None


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
