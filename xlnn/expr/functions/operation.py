"""One operation of the language: what it takes, how numpy works it out, and its Excel formula.

The two forms stand side by side, since they must agree. While an expression is worked out,
numbers, dates and flags (yes or no) are float64 with NaN for a blank, text is `str` objects with
"" for a blank, and labels (a category's values) are any plain objects, with None.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from xlnn.expr.excel.code import Code, filled
from xlnn.expr.tree import Plain

Array = NDArray[Any]
Kind = Literal["number", "date", "flag", "text", "label"]
Printer = Callable[..., Code]
MAX_ARGUMENTS = 255  # as in Excel
_KINDS: dict[str, Kind] = {"n": "number", "d": "date", "f": "flag", "t": "text", "l": "label"}


class UnusableError(Exception):
    """The values cannot be used in this way. The message says why, and what to do."""

    def __init__(self, message: str, instead: Array | None = None) -> None:
        super().__init__(message)
        self.instead = instead  # the result inside IFERROR, if this is only a likely slip


@dataclass(frozen=True)
class Operation:
    """One form of a function or an operator."""

    name: str
    takes: tuple[Kind, ...]
    gives: Kind
    compute: Callable[..., Any]
    formula: Printer
    repeats: bool  # whether the last argument may be given again and again
    defaults: tuple[Plain, ...]  # of the last arguments

    @property
    def least(self) -> int:
        """The fewest arguments that it takes."""
        return len(self.takes) - len(self.defaults)

    @property
    def most(self) -> int:
        """The most arguments that it takes."""
        return MAX_ARGUMENTS if self.repeats else len(self.takes)


def operation(
    name: str, signature: str, compute: Callable[..., Any], formula: str | Printer, *defaults: Plain
) -> Operation:
    """The signature 'dn>d' takes a date and a number, and gives a date.

    A * repeats the last argument. A closing ? says that the formula, a template for `filled`, can
    be an error where `compute` gives a blank.
    """
    takes, gives = signature.split(">")
    kinds = tuple(_KINDS[letter] for letter in takes.rstrip("*"))
    if isinstance(template := formula, str):

        def formula(*codes: Code) -> Code:
            return filled(template, codes, fails="?" in gives)

    assert callable(formula)
    return Operation(name, kinds, _KINDS[gives[0]], compute, formula, "*" in takes, defaults)


def or_else(template: str, fallback: str, *, fails: bool = False) -> Printer:
    """A formula that is never blank, since it gives `fallback` instead."""
    return lambda *codes: filled(template, codes, fails=fails).otherwise(fallback)
