"""Arithmetic on whole columns, as a spreadsheet does it. NaN is blank."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from xlnn.expr.excel.code import Code, filled
from xlnn.expr.functions.operation import Array, Printer, operation


def equal(a: Array, b: Array) -> Array:
    """Spreadsheets compare about 15 digits, so that 0.1 + 0.2 equals 0.3."""
    near = np.abs(a - b) < np.minimum(np.abs(a), np.abs(b)) * 2.0**-48
    whole = (a == np.rint(a)) & (b == np.rint(b))
    return np.asarray((a == b) | (near & ~whole))


def less(a: Array, b: Array) -> Array:
    """a < b, unless Excel would call them equal."""
    return np.asarray((a < b) & ~equal(a, b))


def at_most(a: Array, b: Array) -> Array:
    """a <= b, or as near as Excel calls equal."""
    return np.asarray((a < b) | equal(a, b))


def subtract(a: Array, b: Array) -> Array:
    """a - b, which is exactly 0 where Excel would call them equal."""
    return np.where(equal(a, b), 0.0, a - b)


def floor(x: Array) -> Array:
    """0.29 * 100 is a hair under 29 in binary, and must not round down to 28."""
    return np.where(equal(x, np.rint(x)), np.rint(x), np.floor(x))


def ceiling(x: Array) -> Array:
    """Round up, with the tolerance of `floor`."""
    return -floor(-x)


def rounding(to_whole: Callable[[Array], Array]) -> Callable[[Array, Array], Array]:
    """Round sizes at a decimal place, and keep the signs."""

    def rounded(x: Array, digits: Array) -> Array:
        digits = np.clip(np.trunc(digits), -300, 300)
        scale = 10.0 ** np.abs(digits)
        scaled = np.where(digits < 0, np.abs(x) / scale, np.abs(x) * scale)
        size = np.where(digits < 0, to_whole(scaled) * scale, to_whole(scaled) / scale)
        return np.where(scaled >= 2.0**52, x, np.sign(x) * size)

    return rounded


def modulo(a: Array, b: Array) -> Array:
    """The remainder, with the divisor's sign as in both Excel and Python."""
    return subtract(a, b * floor(a / b))


def power(base: Array, exponent: Array) -> Array:
    """Raise to a power. A blank in either gives a blank."""
    # Python's nan ** 0 and 1 ** nan are 1.
    return np.where(np.isnan(base + exponent), np.nan, np.power(base, exponent))


def logarithm(x: Array, base: Array) -> Array:
    """The logarithm to any base above 0."""
    return np.where(base > 0, np.log10(x) / np.log10(base), np.nan)


def total(*columns: Array) -> Array:
    """Add up each row, with blanks as 0."""
    return reduce(np.add, map(np.nan_to_num, columns))


def count(*columns: Array) -> Array:
    """Count each row's numbers."""
    return total(*(1.0 - np.isnan(column) for column in columns))


def down_column(figure: Callable[..., Any], least: int = 1) -> Callable[..., Any]:
    """A figure of the filled cells of a column; blank when there are fewer than `least`."""

    def compute(column: Array, *more: Array) -> Any:
        filled = column[~np.isnan(column)]
        return figure(filled, *more) if len(filled) >= least else np.nan

    return compute


def quantile(column: Array, share: Array) -> Any:
    """A column's quantile, interpolated as PERCENTILE does it."""
    valid = (share >= 0) & (share <= 1)
    return np.where(valid, np.quantile(column, np.where(valid, share, 0)), np.nan)


def _power_formula(base: Code, exponent: Code) -> Code:
    """Unlike numpy, Excel refuses 0^0, and finds some odd roots of negative numbers."""
    if (base.number or 0) > 0 or (exponent.number and exponent.number.is_integer()):
        template = "{0}^{1}"
    elif exponent.number:
        template = "IF({0}<0,NA(),{0}^{1})"
    else:
        template = "IF({1}=0,1+0*{0},IF(AND({0}<0,{1}<>INT({1})),NA(),{0}^{1}))"
    return filled(template, (base, exponent), fails=True)


def _count_formula(*codes: Code) -> Code:
    return filled("SUM({*})", [filled("IF({0},0,1)", [code.is_blank]) for code in codes])


def _average_formula(*codes: Code) -> Code:
    return filled("{0}/{1}", (filled("SUM({*:0})", codes), _count_formula(*codes)), fails=True)


def _extreme_formula(function: str, never_chosen: str) -> Printer:
    def formula(*codes: Code) -> Code:
        best = filled(f"{function}({{*:{never_chosen}}})", codes)
        if any(not code.needs and not code.fails for code in codes):
            return best
        return filled(
            "IF(AND({0}),NA(),{1})", (filled("{*}", [c.is_blank for c in codes]), best), fails=True
        )

    return formula


_ALWAYS_DEFINED = (np.abs, np.sign, floor, np.tanh, np.arctan, np.degrees, np.radians)
_OF_ONE_NUMBER: dict[str, Callable[[Array], Array]] = {
    "abs": np.abs, "sign": np.sign, "int": floor, "sqrt": np.sqrt, "exp": np.exp, "ln": np.log,
    "log10": np.log10, "sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin,
    "acos": np.arccos, "atan": np.arctan, "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh,
    "degrees": np.degrees, "radians": np.radians,
}  # fmt: skip
_OF_A_COLUMN = {
    "sum": down_column(np.sum, 0),
    "count": down_column(len, 0),
    "average": down_column(np.mean),
    "median": down_column(np.median),
    "stdev": down_column(partial(np.std, ddof=1), 2),
    "var": down_column(partial(np.var, ddof=1), 2),
    "stdevp": down_column(np.std),
    "varp": down_column(np.var),
}

OPERATIONS = [
    operation("+", "nn>n", lambda a, b: subtract(a, -b), "{0}+{1}"),
    operation("-", "nn>n", subtract, "{0}-{1}"),
    operation("*", "nn>n", np.multiply, "{0}*{1}"),
    operation("/", "nn>n?", np.divide, "{0}/{1}"),
    operation("//", "nn>n?", lambda a, b: floor(a / b), "INT({0}/{1})"),
    operation("mod", "nn>n?", modulo, "MOD({0},{1})"),
    operation(
        "quotient", "nn>n?", lambda a, b: np.sign(a / b) * floor(abs(a / b)), "TRUNC({0}/{1})"
    ),
    operation("negative", "n>n", np.negative, "-{0}"),
    operation("percent", "n>n", lambda x: x / 100, "{0}%"),
    operation("power", "nn>n", power, _power_formula),
    *(
        operation(
            name, "n>n" if compute in _ALWAYS_DEFINED else "n>n?", compute, name.upper() + "({0})"
        )
        for name, compute in _OF_ONE_NUMBER.items()
    ),
    operation("log", "nn>n?", logarithm, "LOG({0},{1})", 10.0),
    operation(
        "atan2",
        "nn>n",
        lambda x, y: np.arctan2(y + 0.0, x + 0.0),
        "IF(AND({0}=0,{1}=0),0,ATAN2({0},{1}))",
    ),
    operation("round", "nn>n", rounding(lambda x: floor(x + 0.5)), "ROUND({0},{1})"),
    operation("roundup", "nn>n", rounding(ceiling), "ROUNDUP({0},{1})", 0.0),
    operation("trunc", "nn>n", rounding(floor), "ROUNDDOWN({0},{1})", 0.0),
    operation("floor", "n>n", floor, "INT({0})"),
    operation("floor", "nn>n?", lambda x, step: floor(x / step) * step, "INT({0}/{1})*{1}"),
    operation("ceiling", "n>n", ceiling, "0-INT(0-{0})"),
    operation("ceiling", "nn>n?", lambda x, step: ceiling(x / step) * step, "0-INT(0-{0}/{1})*{1}"),
    # Several values of one row, of which the blank ones are skipped
    operation("sum", "n*>n", total, "SUM({*:0})"),
    operation("count", "n*>n", count, _count_formula),
    operation("average", "n*>n", lambda *x: total(*x) / count(*x), _average_formula),
    *(
        operation(
            name,
            signature,
            lambda *x, pick=pick: reduce(pick, x),
            _extreme_formula(name.upper(), end),
        )
        for name, pick, end in (("min", np.fmin, "1E+307"), ("max", np.fmax, "-1E+307"))
        for signature in ("n*>n", "d*>d")
    ),
    # Figures for a whole column, whose formulas are given that column
    *(
        operation(f"column {name}", "n>n?", compute, name.upper() + "({0})")
        for name, compute in _OF_A_COLUMN.items()
    ),
    *(
        operation(
            f"column {name}",
            signature,
            down_column(pick),
            f"IF(COUNT({{0}})=0,NA(),{name.upper()}({{0}}))",
        )
        for name, pick in (("min", np.min), ("max", np.max))
        for signature in ("n>n?", "d>d?")
    ),
    operation("column percentile", "nn>n?", down_column(quantile), "PERCENTILE({0},{1})"),
]
