"""Comparisons, logic and blanks.

A blank is neither more nor less than anything, and equals nothing. As a condition it counts as no.
"""

import operator
from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np

from xlnn.expr.excel.code import Code, filled
from xlnn.expr.functions.labels import shown
from xlnn.expr.functions.numeric import at_most, equal, less
from xlnn.expr.functions.operation import (
    Array,
    Operation,
    Printer,
    UnusableError,
    operation,
    or_else,
)
from xlnn.expr.functions.texts import each, key


def _trimmed(code: Code) -> Code:
    is_tidy = code.text.count('"') == 2 and code.text[0] == code.text[-1] and " " not in code.text
    return code if is_tidy else filled("TRIM({0})", [code])


def _text_test(template: str) -> Printer:
    """{0} and {1} are the texts without stray spaces."""
    return lambda *codes: filled(template, [*map(_trimmed, codes)])


def _ordering(
    sign: str, numbers: Callable[[Array, Array], Array], texts: Callable[[str, str], bool]
) -> Iterator[Operation]:
    def in_order(a: str, b: str) -> bool:
        return bool(key(a) and key(b)) and texts(key(a), key(b))

    def labels_in_order(a: object, b: object) -> bool:
        if isinstance(a, float) and isinstance(b, float):
            return bool(numbers(np.array(a), np.array(b)))
        return in_order(shown(a), shown(b))

    test = "{0}" + sign + "{1}"
    as_texts = f'AND({{0}}<>"",{{1}}<>"",{test})'
    as_labels = f"IF(OR(ISTEXT({{0}}),ISTEXT({{1}})),TRIM({{0}}){sign}TRIM({{1}}),{test})"
    yield operation(sign, "nn>f", numbers, or_else(test, "FALSE"))
    yield operation(sign, "dd>f", numbers, or_else(test, "FALSE"))
    yield operation(sign, "tt>f", each(in_order), _text_test(as_texts))
    yield operation(sign, "ll>f", each(labels_in_order), or_else(as_labels, "FALSE"))


def _among(text: Array, *choices: Array) -> Array:
    keys = {key(choice[0]) for choice in choices}
    return each(lambda value: key(value) in keys)(text)


def _among_formula(text: Code, *choices: Code) -> Code:
    return filled("OR({*})", [_text_test("{0}={1}")(text, choice) for choice in choices])


def _joining(name: str, combine: Callable[[Array, Array], Array], outline: str) -> Operation:
    def formula(*codes: Code) -> Code:
        return (
            filled(outline.format("{*:FALSE}"), codes) if codes[1:] else codes[0].otherwise("FALSE")
        )

    return operation(name, "f*>f", lambda *flags: reduce(combine, (x == 1 for x in flags)), formula)


def _zero_or_one(numbers: Array) -> Array:
    if ((numbers != 0) & (numbers != 1) & ~np.isnan(numbers)).any():
        raise UnusableError(
            "This holds numbers other than 0 and 1, but a yes or no is needed here. "
            "Compare it with something, as in Width > 20. To join text, use CONCAT.",
            np.abs(np.sign(numbers)),
        )
    return numbers


def _missing(values: Array) -> Array:
    if values.dtype == object:
        return each(lambda value: value in (None, ""))(values).astype(bool)
    return np.asarray(np.isnan(values))


def _fallback_formula(code: Code, other: Code) -> Code:
    other = other.otherwise("NA()")
    return Code(f"IFERROR({code.otherwise('NA()').text},{other.text})", fails=other.fails)


def _for_kind(letter: str) -> Iterator[Operation]:
    is_text = letter == "t"
    yield operation(
        "if",
        f"f{letter}{letter}>{letter}",
        lambda test, yes, no: np.where(test == 1, yes, no),
        "IF({0:FALSE},{1:NA()},{2:NA()})",
    )
    yield operation(
        "iferror",
        f"{letter}{letter}>{letter}",
        lambda value, other: np.where(_missing(value), other, value),
        'IF({0}="",{1},{0})' if is_text else _fallback_formula,
    )
    yield operation(
        "isblank", f"{letter}>f", _missing, '{0}=""' if is_text else lambda x: x.is_blank
    )


_ALIKE = ("nn>f", "dd>f", "ff>f")
OPERATIONS = [
    *_ordering("<", less, operator.lt),
    *_ordering("<=", at_most, operator.le),
    *_ordering(">", lambda a, b: less(b, a), operator.gt),
    *_ordering(">=", lambda a, b: at_most(b, a), operator.ge),
    *(operation("=", kinds, equal, or_else("{0}={1}", "FALSE")) for kinds in _ALIKE),
    *(
        operation("<>", kinds, lambda a, b: ~equal(a, b), or_else("{0}<>{1}", "TRUE"))
        for kinds in _ALIKE
    ),
    operation("=", "tt>f", each(lambda a, b: key(a) == key(b)), _text_test("{0}={1}")),
    operation("<>", "tt>f", each(lambda a, b: key(a) != key(b)), _text_test("{0}<>{1}")),
    operation("among", "t*>f", _among, _among_formula),
    _joining("and", np.logical_and, "AND({})"),
    _joining("or", np.logical_or, "OR({})"),
    _joining("xor", np.logical_xor, "MOD(SUM({}),2)=1"),
    operation("not", "f>f", lambda flag: flag != 1, "NOT({0:FALSE})"),
    operation("bool", "f>f", lambda flag: flag == 1, or_else("{0}", "FALSE")),
    # Where a number could be a slip, as in a filter or beside &, it must be 0 or 1.
    operation("yes or no", "f>f", np.asarray, "{0}"),
    operation("yes or no", "n>f", _zero_or_one, "{0}<>0"),
    *(form for letter in "ndftl" for form in _for_kind(letter)),
]
