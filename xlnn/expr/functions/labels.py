"""Conversions between kinds, most of all of labels, which may be text, numbers or flags."""

import math
import re
from collections.abc import Callable

import numpy as np

from xlnn.common.yes_no import NO, TRUE_IN_EXPRESSIONS, UNTICKED
from xlnn.expr.excel.code import Code, filled
from xlnn.expr.functions.dates import iso_text
from xlnn.expr.functions.operation import Array, UnusableError, operation, or_else
from xlnn.expr.functions.texts import each, key

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)", re.ASCII)


def shown(label: object) -> str:
    """Return a label as Excel would join it to text."""
    if isinstance(label, bool | np.bool_):
        return "TRUE" if label else "FALSE"
    if isinstance(label, float):
        return "" if math.isnan(label) else f"{label + 0.0:.15g}".upper()
    return "" if label is None else str(label)


def number(label: object) -> float:
    """Return the number that a label spells, or NaN."""
    if isinstance(label, str):
        return float(label) if _NUMBER.fullmatch(label.strip(" ")) else math.nan
    return float(label) if isinstance(label, float | int | np.number | np.bool_) else math.nan


def flag(label: object) -> float:
    """Return 1 for a label that says yes, 0 for one that says no, or NaN."""
    word = key(shown(label))
    return 1.0 if word in TRUE_IN_EXPRESSIONS else 0.0 if word in NO else math.nan


def converted(convert: Callable[[object], float], complaint: str) -> Callable[[Array], Array]:
    """Labels that do not convert are blank, but a column in which none does is a likely slip."""

    def compute(labels: Array) -> Array:
        values = each(convert)(labels).astype(float)
        if np.isnan(values).all() and (example := next(filter(None, map(shown, labels)), None)):
            raise UnusableError(f"This holds text such as '{example[:40]}', {complaint}", values)
        return values

    return compute


def added(left: object, right: object) -> object:
    """+ joins two texts, and adds anything else."""
    if isinstance(left, str) and isinstance(right, str):
        return left + right
    result = number(left) + number(right)
    return result if math.isfinite(result) else None


def _text_formula(code: Code) -> Code:
    is_cell = code.needs == (f'{code.text}<>""',)  # which is "" by itself when it is empty
    return filled('{0}&""', [Code(code.text) if is_cell else code.otherwise('""')])


def _one_of(words: tuple[str, ...]) -> str:
    return f'ISNUMBER(FIND("|"&LOWER(TRIM({{0}}))&"|","|{"|".join(words)}|"))'


def ticked(cell: str) -> Code:
    """Whether a cell of a tick-or-blank column says yes."""
    return filled(f"IF(ISLOGICAL({{0}}),{{0}},NOT({_one_of(('', *UNTICKED))}))", [Code(cell)])


def _as_flag(number: float) -> bool | None:
    return None if math.isnan(number) else bool(number)


_NOT_A_NUMBER = "which is not a number. To compare it with text, put that text in quotes."
_NOT_A_FLAG = (
    'which is neither yes nor no. Compare it with something, as in Region = "West". '
    "To join text, use CONCAT."
)
# VALUE follows the user's decimal mark, which 1/2 shows, and without E0 takes 1-2 for a date.
_DIGITS = 'SUBSTITUTE(SUBSTITUTE(TRIM({0}),",","x"),".",MID(1/2,2,1))'
_NUMBER_FORMULA = f'IF(ISTEXT({{0}}),VALUE({_DIGITS}&"E0"),{{0}}*1)'
_FLAG_FORMULA = (
    f"IF(ISLOGICAL({{0}}),{{0}},IF({_one_of(TRUE_IN_EXPRESSIONS)},TRUE,"
    f"IF({_one_of(NO)},FALSE,NA())))"
)
_ISO_FORMULA = 'YEAR({0})&"-"&TEXT(MONTH({0}),"00")&"-"&TEXT(DAY({0}),"00")'

CONVERSIONS = [
    operation("", "f>n", np.asarray, "{0}*1"),
    operation("", "l>n?", converted(number, _NOT_A_NUMBER), _NUMBER_FORMULA),
    operation("", "n>f", lambda x: np.abs(np.sign(x)), "{0}<>0"),
    operation("", "l>f?", converted(flag, _NOT_A_FLAG), _FLAG_FORMULA),
    operation("", "n>t", each(shown), or_else('{0}&""', '""')),
    operation("", "d>t", iso_text, or_else(_ISO_FORMULA, '""')),
    operation(
        "", "f>t", each(lambda x: shown(_as_flag(x))), or_else('IF({0},"TRUE","FALSE")', '""')
    ),
    operation("", "l>t", each(shown), _text_formula),
    operation("", "n>l", each(lambda x: None if math.isnan(x) else x), "{0}"),
    operation("", "f>l", each(_as_flag), "{0}"),
    operation("", "t>l?", each(lambda text: text or None), 'IF({0}="",NA(),{0})'),
]
OPERATIONS = [
    operation("+", "ll>l?", each(added), "IF(AND(ISTEXT({0}),ISTEXT({1})),{0}&{1},{0}+{1})"),
    operation("value", "n>n", np.asarray, "{0}"),
    operation("value", "d>n", np.asarray, "{0}"),
    operation("value", "l>n?", each(number), _NUMBER_FORMULA),
    operation("isnumber", "n>f", np.isfinite, lambda code: filled("NOT({0})", [code.is_blank])),
    operation("isnumber", "d>f", np.isfinite, lambda code: filled("NOT({0})", [code.is_blank])),
    operation(
        "isnumber",
        "l>f",
        each(lambda label: isinstance(label, float)),
        or_else("AND(ISNUMBER({0}),NOT(ISLOGICAL({0})))", "FALSE"),
    ),
    operation("istext", "l>f", each(lambda x: isinstance(x, str)), or_else("ISTEXT({0})", "FALSE")),
]
