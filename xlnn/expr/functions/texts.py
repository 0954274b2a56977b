"""Operations on text, in which a blank is ""."""

import math
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from xlnn.expr.excel.code import Code, filled
from xlnn.expr.functions.operation import Array, Printer, UnusableError, operation, or_else
from xlnn.sheet import MAX_CELL_TEXT

MAX_COLUMN_TEXT = 200_000_000  # characters in all the different results of one step


def _check_length(length: float, most: int = MAX_CELL_TEXT) -> None:
    if length > most:
        raise UnusableError(
            f"This makes too much text: the limit is {MAX_CELL_TEXT:,} characters in a cell, "
            f"and {MAX_COLUMN_TEXT:,} in a column. Make the text shorter."
        )


def each(function: Callable[..., Any]) -> Callable[..., Array]:
    """Apply a function down columns, once for each different set of values."""

    def compute(*columns: Array) -> Array:
        made = 0

        @lru_cache(maxsize=None, typed=True)  # typed, since True == 1.0
        def once(*values: Any) -> Any:
            nonlocal made
            result = function(*values)
            if isinstance(result, str):
                made += len(result)
                _check_length(len(result))
                _check_length(made, MAX_COLUMN_TEXT)
            return result

        return np.asarray(np.frompyfunc(once, len(columns), 1)(*columns))

    return compute


def trim(text: str) -> str:
    """Excel's TRIM, which also closes up the spaces between words."""
    return " ".join(filter(None, text.split(" ")))


def key(text: str) -> str:
    """What two texts share when they count as equal."""
    return trim(text).lower()


def left(text: str, count: float) -> str:
    """Excel's LEFT."""
    return text[: int(count)] if count >= 0 else ""


def right(text: str, count: float) -> str:
    """Excel's RIGHT."""
    return text[-int(count) :] if count >= 1 else ""


def mid(text: str, start: float, count: float) -> str:
    """Excel's MID, which counts from 1."""
    return left(text[int(start) - 1 :], count) if start >= 1 else ""


def replace(text: str, start: float, count: float, new: str) -> str:
    """Excel's REPLACE, which goes by position."""
    if not (start >= 1 and count >= 0):
        return ""
    return text[: int(start) - 1] + new + text[int(start) - 1 + int(count) :]


def substitute(text: str, old: str, new: str) -> str:
    """Excel's SUBSTITUTE, of every occurrence."""
    if not old:
        return text
    _check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def repeat(text: str, times: float) -> str:
    """Excel's REPT."""
    if not (text and times >= 1):
        return ""
    _check_length(len(text) * int(times))
    return text * int(times)


def find(part: str, text: str, start: float) -> float:
    """Excel's FIND: the position from 1, or NaN."""
    found = text.find(part, int(start) - 1) if part and 1 <= start <= len(text) else -1
    return found + 1 if found >= 0 else math.nan


def looking(test: Callable[[str, str], bool]) -> Callable[..., Array]:
    """A search for a part, which is never found in blank text and ignores case unless `exact`."""

    def look(text: str, part: str, exact: float) -> bool:
        return bool(text) and (test(text, part) if exact else test(text.lower(), part.lower()))

    return each(look)


def _looking_formula(template: str) -> Printer:
    def formula(text: Code, part: Code, exact: Code) -> Code:
        pair = [
            code if exact.text == "TRUE" else filled("LOWER({0})", [code]) for code in (text, part)
        ]
        return filled(f'AND({{2}}<>"",{template})', (*pair, text))

    return formula


def _cutting(template: str) -> Printer:
    return or_else(template, '""', fails=True)


OPERATIONS = [
    operation("&", "tt>t", each(operator.add), "{0}&{1}"),
    operation("+", "tt>t", each(operator.add), "{0}&{1}"),
    operation("str", "t>t", np.asarray, "{0}"),
    operation("len", "t>n", each(len), "LEN({0})"),
    operation("upper", "t>t", each(str.upper), "UPPER({0})"),
    operation("lower", "t>t", each(str.lower), "LOWER({0})"),
    operation("proper", "t>t", each(str.title), "PROPER({0})"),
    operation("trim", "t>t", each(trim), "TRIM({0})"),
    operation("exact", "tt>f", each(operator.eq), "EXACT({0},{1})"),
    operation("left", "tn>t", each(left), _cutting("LEFT({0},{1})"), 1.0),
    operation("right", "tn>t", each(right), _cutting("RIGHT({0},{1})"), 1.0),
    operation("mid", "tnn>t", each(mid), _cutting("MID({0},{1},{2})")),
    operation("replace", "tnnt>t", each(replace), _cutting("REPLACE({0},{1},{2},{3})")),
    operation("rept", "tn>t", each(repeat), _cutting("REPT({0},{1})")),
    operation("substitute", "ttt>t", each(substitute), "SUBSTITUTE({0},{1},{2})"),
    operation("find", "ttn>n?", each(find), 'IF({0}="",NA(),FIND({0},{1},{2}))', 1.0),
    operation(
        "search",  # not printed as Excel's SEARCH, in which * ? and ~ are wildcards
        "ttn>n?",
        each(lambda part, text, start: find(part.lower(), text.lower(), start)),
        'IF({0}="",NA(),FIND(LOWER({0}),LOWER({1}),{2}))',
        1.0,
    ),
    *(
        operation(name, "ttf>f", looking(test), _looking_formula(template), False)
        for name, test, template in (
            ("contains", operator.contains, 'OR({1}="",ISNUMBER(FIND({1},{0})))'),
            ("starts", str.startswith, "EXACT(LEFT({0},LEN({1})),{1})"),
            ("ends", str.endswith, "EXACT(RIGHT({0},LEN({1})),{1})"),
        )
    ),
]
