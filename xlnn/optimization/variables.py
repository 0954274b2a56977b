"""The columns that a choice sets, and the values that each may take.

A point is a row of numbers, one for each variable: dates as serial numbers, and labels as their
place among the variable's levels.
"""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.books.number_formats import decimals
from xlnn.common.names import Headers
from xlnn.errors import OptionError
from xlnn.model.inputs import Input, describe_input, to_dates
from xlnn.model.ops import Floats
from xlnn.optimization.typed_values import read_amount, read_label
from xlnn.settings.values import as_names
from xlnn.table.base import Column, ColumnType

_FINEST = 10  # decimals
_FEWEST_STEPS = 100  # across a range of fractions, if the data's own decimals give fewer
_SMALL_COUNT = 12  # whole numbers that span no more, such as cylinders, keep to those in the data
_RANGE_SIGN = re.compile(r":|\.\.|\s+to\s+", re.IGNORECASE)


@dataclass(frozen=True)
class Variable:
    """One column that a choice sets."""

    item: Input  # as the real rows have it
    observed: Floats  # [rows]: the real rows, with the typical value for a blank
    resolution: int  # the decimals of the real rows; 0 for whole numbers
    low: float
    high: float
    options: Floats | None = None  # sorted; the only values that it may take
    given: bool = False  # whether fix or vary names it

    @property
    def name(self) -> str:
        """Its column's header."""
        return self.item.name

    @property
    def is_category(self) -> bool:
        """Whether its values are labels, which have no order."""
        return self.item.kind == "category"

    @property
    def is_free(self) -> bool:
        """Whether it has more than one value to choose from."""
        return self.high > self.low

    @property
    def decimals(self) -> int:
        """To how many decimals a choice is made."""
        if not self.resolution:
            return 0
        span = self.high - self.low
        return min(max(self.resolution, decimals(span / _FEWEST_STEPS, 1)), decimals(span, 4))

    def held_at(self, value: float) -> "Variable":
        """Return it with one value to take."""
        return replace(self, low=value, high=value, options=np.array([value]))

    def snap(self, values: Floats) -> Floats:
        """Return the nearest values that it may take."""
        if self.options is None:
            return values.round(self.decimals).clip(self.low, self.high)
        return self.options[np.searchsorted((self.options[1:] + self.options[:-1]) / 2, values)]

    def spread_out(self, shares: Floats) -> Floats:
        """Return the values that lie these shares, from 0 to 1, of the way through its range."""
        if self.options is None:
            return self.snap(self.low + shares * (self.high - self.low))
        count = len(self.options)
        return self.options.take((shares * count).astype(int), mode="clip")

    def column(self, values: Floats) -> Column:
        """Return the column whose cells hold these values."""
        item = self.item
        if self.is_category:
            labels = np.array([*item.levels, None], object)
            cells = labels[np.nan_to_num(values, nan=len(item.levels)).astype(int)]
        else:
            cells = to_dates(values) if item.kind == "date" else values
        return replace(Column.of(item.name, item.type, cells), number_format=item.number_format)


def describe_variable(column: Column) -> Variable:
    """Return a variable that may take any value in the range of the column's rows."""
    if column.type.kind == "text":
        column = replace(column, type=ColumnType("category"))
    item = describe_input(column, np.ones(len(column.values), bool), fewest_rows=1)
    observed = np.nan_to_num(item.numbers(column.values), nan=item.typical)
    resolution = next(
        (d for d in range(_FINEST) if np.allclose(observed.round(d), observed, 1e-12, 0)), _FINEST
    )
    if "float" in (column.dtype or ""):
        resolution = max(resolution, 1)
    low, high = float(observed.min()), float(observed.max())
    is_listed = item.kind == "category" or (not resolution and high - low <= _SMALL_COUNT)
    options = np.unique(observed) if is_listed or not high > low else None
    return Variable(item, observed, resolution, low, high, options)


def split_setting(text: str, names: Sequence[str], option: str) -> tuple[str, str]:
    """Return the column and the value of 'NAME = VALUE'. The name is as typed if it is unknown."""
    headers = Headers(names)
    readings = [
        (text[: sign.start()].strip(), text[sign.end() :].strip())
        for sign in re.finditer("==?", text)
    ]
    if not readings:
        example = "Line = A" if option == "fix" else "Temp = 40:80"
        raise OptionError(
            f"Option {option} takes a header and a value, such as '{example}', not '{text[:200]}'."
        )
    for typed, value in readings:
        if name := headers.find(typed) or headers.find(typed.strip("[]`")):
            return name, value
    return readings[0]


def fixed(variable: Variable, text: str) -> Variable:
    """Apply option fix."""
    return replace(variable.held_at(_value(variable, text, "fix")), given=True)


def varied(variable: Variable, text: str) -> Variable:
    """Apply option vary: a range such as 40:80, either end of which may be left out, or a list."""
    if ends := _ends(variable, text):
        low, high = ends
        if not variable.resolution:
            low, high = float(math.ceil(low)), float(math.floor(high))
        if low > high:
            whole = ", which takes whole numbers" if ends[0] <= ends[1] else ""
            raise OptionError(
                f"Option vary gives an empty range, {text}, to '{variable.name}'{whole}. Give a "
                "lower end and then a higher one, such as 40:80."
            )
        ranged = replace(variable, low=low, high=high, options=None, given=True)
        return ranged if ranged.is_free else ranged.held_at(low)
    try:
        listed = as_names(text)
    except (ValueError, csv.Error):
        raise OptionError(
            f"Option vary gives '{variable.name}' an empty range. Give one such as 40:80, or "
            "list its values, such as A,B."
        ) from None
    options = np.unique([_value(variable, value, "vary") for value in listed])
    return replace(variable, low=options[0], high=options[-1], options=options, given=True)


def _ends(variable: Variable, text: str) -> tuple[float, float] | None:
    if variable.is_category:
        return None
    for sign in _RANGE_SIGN.finditer(text):  # a time of day has colons of its own
        typed = text[: sign.start()], text[sign.end() :]
        low, high = (
            read_amount(end, variable.item.type) if end.strip() else own
            for end, own in zip(typed, (variable.low, variable.high), strict=True)
        )
        if low is not None and high is not None:
            return low, high
    return None


def _value(variable: Variable, text: str, option: str) -> float:
    item = variable.item
    if variable.is_category:
        return float(read_label(text, item.type, item.levels, item.name))
    if (number := read_amount(text, item.type)) is None:
        wanted = f"a range of {item.kind}s, as LOW:HIGH" if option == "vary" else f"a {item.kind}"
        raise OptionError(f"Option {option} needs {wanted} for '{item.name}', not '{text[:200]}'.")
    return number
