"""Single values on their way from Excel and back to it."""

from __future__ import annotations

import math
import re

from xlnn.books.live.remote import error_code
from xlnn.books.xlsx.write.rows import storable
from xlnn.sheet import MAX_CELL_TEXT, CellError, Formula

_COM_ERRORS = 2146828288  # COM takes this from the number that CVErr gives an error
_OVERFLOW_CODES = (-2147352566, -2146828282)  # DISP_E_OVERFLOW, and VBA's error 6
_ERRORS = {
    2000: "#NULL!",
    2007: "#DIV/0!",
    2015: "#VALUE!",
    2023: "#REF!",
    2029: "#NAME?",
    2036: "#NUM!",
    2042: "#N/A",
    2043: "#GETTING_DATA",
    2045: "#SPILL!",
    2046: "#CONNECT!",
    2047: "#BLOCKED!",
    2048: "#UNKNOWN!",
    2049: "#FIELD!",
    2050: "#CALC!",
    2051: "#BUSY!",
}
_FILE_PREFIXES = re.compile(r"""("[^"]*"|'[^']*')|\b_xl(?:fn|ws|pm)\.""")


def error_number(value: int) -> int:
    """Return CVErr's number for an error value as COM hands it over."""
    return value + _COM_ERRORS


def cell_error(value: int | str) -> CellError:
    """Return the error with this COM number, or the one that a cell shows as this text."""
    code = _ERRORS.get(error_number(value), "") if isinstance(value, int) else value
    return CellError(code if code in _ERRORS.values() else "#VALUE!")


def is_overflow(error: Exception) -> bool:
    """Whether Excel, or pywin32 after it, could not make a date of a cell's number."""
    return isinstance(error, ValueError | OverflowError) or error_code(error) in _OVERFLOW_CODES


def as_typed(value: object, date1904: bool) -> str | float | bool:
    """Return what to enter in a cell so that it holds this value. Excel parses what it is given."""
    if type(value) is float and math.isfinite(value):  # most cells
        return value
    if isinstance(value, Formula):
        return _FILE_PREFIXES.sub(r"\1", value.text)
    match stored := storable(value, date1904):
        case None | "":
            return ""
        case str():
            # An apostrophe keeps text as it is. A full cell has no room for one, and needs it
            # only if it could be taken for a formula.
            is_full = len(stored) >= MAX_CELL_TEXT and stored[0] not in "=+-@'"
            return stored if is_full else f"'{stored}"
        case CellError():
            return stored.code
        case _:
            return stored if isinstance(stored, bool) else float(stored)
