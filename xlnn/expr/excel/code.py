"""Pieces of Excel formula, put together with the brackets and the blank checks that they need."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

_TIGHTNESS = {"=": 1, "<": 1, ">": 1, "&": 2, "+": 3, "-": 3, "*": 4, "/": 4, "^": 5, "%": 6}
_WHOLE = 9  # a cell, a constant or a function's result
_SLOT = re.compile(r"\{(\d|\*)(?::([^}]*))?\}")
_MOST_IN_QUOTES = 120  # Excel takes 255 UTF-16 units, and a character may need two


class Code(NamedTuple):
    """The text of a formula. Its value counts as blank when it is an error or a need is not met."""

    text: str
    tightness: int = _WHOLE  # of its loosest operator
    needs: tuple[str, ...] = ()  # tests of cells, such as ISNUMBER(B2)
    fails: bool = False  # whether it can be an error even so

    @property
    def number(self) -> float | None:
        """Its value, if it is just a number."""
        return float(self.text) if re.fullmatch(r"-?[\d.]+", self.text) else None

    @property
    def needs_met(self) -> str:
        """The formula that tests all its needs."""
        return f"AND({','.join(self.needs)})" if len(self.needs) > 1 else self.needs[0]

    @property
    def is_blank(self) -> Code:
        """The formula that tests whether its value is blank."""
        if self.fails:
            return Code(f"ISERROR({self.otherwise('NA()').text})")
        return Code(f"NOT({self.needs_met})" if self.needs else "FALSE")

    def otherwise(self, fallback: str) -> Code:
        """The same value, but `fallback` in place of a blank."""
        error = fallback == "NA()"
        if self.text == "NA()":
            return Code(fallback, fails=error)
        text = f"IFERROR({self.text},{fallback})" if self.fails and not error else self.text
        if self.needs:
            text = f"IF({self.needs_met},{text},{fallback})"
        return self if text == self.text else Code(text, fails=error)


BLANK = Code("NA()", fails=True)


def number_code(number: float) -> Code:
    """A number, with every digit."""
    text = repr(float(number) + 0.0).removesuffix(".0").upper()
    return Code(text, _TIGHTNESS["-"] if number < 0 else _WHOLE)


def text_code(text: str) -> Code:
    """Quoted text, which stays text whatever it holds."""
    parts = []
    for part in re.findall(rf"[\0-\x1f]|[^\0-\x1f]{{1,{_MOST_IN_QUOTES}}}", text) or [""]:
        if "" < part < " ":
            parts.append(f"CHAR({ord(part)})" if part != "\0" else '""')
        else:
            parts.append('"' + part.replace('"', '""') + '"')
    return Code("&".join(parts), _WHOLE if len(parts) == 1 else _TIGHTNESS["&"])


class _Slot(NamedTuple):
    argument: int | None  # None stands for every argument
    fallback: str | None
    least_tightness: int  # of an argument that needs no brackets here
    then: str  # the template's text up to the next slot


@cache
def _parsed(template: str) -> tuple[str, list[_Slot], int]:
    """A template's text up to its first slot, its slots, and its own tightness."""
    start, *parts = _SLOT.split(template)
    slots: list[_Slot] = []
    before = start
    for index, fallback, then in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        # After a leading minus a power needs brackets, since in Excel -2^2 is 4.
        left = _TIGHTNESS["%"] if not slots and start == "-" else _TIGHTNESS.get(before[-1:], 0)
        least = max(left + 1, _TIGHTNESS.get(then[:1], 0))
        slots.append(_Slot(None if index == "*" else int(index), fallback, least, then))
        before = then
    outside, count = _SLOT.sub("x", template), 1
    while count:
        outside, count = re.subn(r'\([^()]*\)|"[^"]*"', "", outside)
    return start, slots, min((_TIGHTNESS.get(sign, _WHOLE) for sign in outside), default=_WHOLE)


def filled(template: str, arguments: Sequence[Code], *, fails: bool = False) -> Code:
    """Fill in a template such as 'MAX({0},{1:0})', with brackets only where they are needed.

    {0} is blank when its argument is; {1:0} reads a blank as 0; {*} is every argument.
    """
    if template == "{0}":
        return arguments[0]
    text, slots, tightness = _parsed(template)
    needs: tuple[str, ...] = ()
    for index, fallback, least, then in slots:
        shown = []
        for code in arguments if index is None else (arguments[index],):
            code = code.otherwise(fallback) if fallback else code
            shown.append(code.text if code.tightness >= least else f"({code.text})")
            needs, fails = needs + code.needs, fails or code.fails
        text += ",".join(shown) + then
    return Code(text, tightness, needs and tuple(dict.fromkeys(needs)), fails)


def nesting(formula: str) -> int:
    """How deep the functions of a formula are nested. Excel allows 64."""
    open_calls, deepest = [0], 0
    for token in re.findall(r'"[^"]*"|\w?\(|\)', formula):
        if token == ")":
            open_calls.pop()
        elif not token.startswith('"'):
            open_calls.append(open_calls[-1] + len(token) - 1)
            deepest = max(deepest, open_calls[-1])
    return deepest
