"""Numbers with words after them, as in 14 nights or 3h 25m. Only their column explains them."""

import re
from typing import NamedTuple

from xlnn.table.cells.numbers import CURRENCY
from xlnn.table.cells.scan import (
    plain_text,
)
from xlnn.table.cells.units import as_typed

_NEXT_SMALLER = {"h": "min", "min": "s", "'": '"', "ft": "in"}  # 3h25, 5'11
_LEAD = re.compile(r"(?P<bound>[<>≤≥]=?|=[<>])? ?(?P<sign>[^\d.,]{0,5}\.? ?)(?=[.,]?\d)")
_SIGN = re.compile(rf"[-+(]? ?(?:{CURRENCY})? ?[-+(]? ?")
_TERM = re.compile(
    r"([.,]?\d(?:\d|[.,](?=\d)|[ '](?=\d{3}))*(?:e[-+]?\d+)?\)?) ?([^\d:]*(?:(?<=[mt])[23]\b)?)"
)
_REWRITINGS = (
    (re.compile(r"^(cr|dr)\.? ?(.*\d.*)"), r"\2 \1"),
    (re.compile(r"^pt?(?=\d.*[dhms]$)|(?<=\dd)t(?=\d)"), ""),  # ISO 8601's PT3H25M
    (re.compile(r"^(\d+)[.:](?=\d\d:\d\d:\d\d)"), r"\1d "),  # 2.03:04:05
    (re.compile(r"(?<=[a-z,] )(\d\d?):(\d\d)$"), r"\1h\2min"),  # 2 days 03:04
    (re.compile(r"(?<=[a-z,] )(\d\d?):(\d\d):(\d\d(?:\.\d+)?)$"), r"\1h\2min\3s"),
)
_AROUND_A_WORD = re.compile(rf"^\(|(?:[.,)]| and|(?<=[^\W\d_])\.? ?(?<![a-z])(?:{CURRENCY})| )+$")
_LONGEST = 60


class Quantity(NamedTuple):
    """A cell as numbers, each with the word after it."""

    terms: tuple[tuple[str, str], ...]
    bound: str  # such as "<"
    plain: str  # the text without its bound


def read_quantity(cell: object) -> Quantity | None:
    """Split a cell into numbers and their words, or return None if it holds anything else."""
    if len(text := str(cell)) > _LONGEST:
        return None
    text = plain_text(text).replace("−", "-").replace("’", "'")
    for pattern, replacement in _REWRITINGS:
        text = pattern.sub(replacement, text)
    if not (lead := _LEAD.match(text)) or not _SIGN.fullmatch(lead["sign"]):
        return None
    found = list(_TERM.finditer(text, lead.end()))
    if sum(len(term[0]) for term in found) != len(text) - lead.end():
        return None
    terms = [
        (lead["sign"] + term[1], as_typed(_AROUND_A_WORD.sub("", term[2]), str(cell)))
        for term in found
    ]
    if len(terms) > 1 and not terms[-1][1]:
        if terms[-2][1] == "h" and len(found[-1][1]) == 1:  # 2024 H1 is half a year
            return None
        terms[-1] = terms[-1][0], _NEXT_SMALLER.get(terms[-2][1], "")
    if len(terms) > 1 and not all(word for _, word in terms):
        return None
    return Quantity(tuple(terms), lead["bound"] or "", text[lead.start("sign") :])
