"""A checksum of a sheet's cells that survives sorting, and a save by another program.

A hash would not: LibreOffice keeps 15 digits of a number and openpyxl 16, and each spells formulas
in its own way. So every cell is given a code that moves smoothly with its number. A row's codes,
weighted by column, add up to an angle, and the checksum is the sum of the unit vectors at the
rows' angles. Rounding moves that sum by next to nothing, an edit moves it by far more, and the
order of the rows does not matter.
"""

from __future__ import annotations

import math
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.books.base import Grid
from xlnn.books.cells import Strip, strips
from xlnn.books.xlsx.write.rows import storable
from xlnn.common.serials import MARCH_1900, to_serials
from xlnn.sheet import ROW, CellError, Formula, Sheet

Codes = NDArray[np.float64]
Cell = tuple[int, int]

TOLERANCE = 2e-12  # for one cell: well above the rounding of a 15th digit or of a millisecond
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # its multiples give each column a weight of its own
_POSITIVE, _NEGATIVE, _ZERO = 0.7, 2.9, 5.3  # arbitrary, so that no number has a blank's code, 0
_SPACING = bytes(range(33))  # with control codes, which programs drop or change
_SPELLING = _SPACING + b"0123456789$@()"
# What may change in a formula with no edit: where another sheet is, and a function's prefix.
_ELSEWHERE = re.compile(r"(?:'(?:[^']|'')++'|\b[\w.]++)![\w$:]*|_XL\w+\.")
_CONSTANT = re.compile(r"(?<![\w$.])(\d+\.?\d*(?:E[+-]?\d+)?)")
STATED_VALUES = {"TRUE()": True, "FALSE()": False}  # LibreOffice saves these values as formulas


@dataclass(frozen=True)
class Checksum:
    """The sum of a sheet's rows, and how many cells went into it."""

    total: complex
    cells: int

    def matches(self, other: Checksum) -> bool:
        """Whether the two differ by no more than rounding."""
        if self.cells != other.cells:
            return False
        return abs(self.total - other.total) < TOLERANCE * math.sqrt(self.cells + 1)


def sheet_checksums(sheet: Sheet, left_out: Sequence[Cell]) -> tuple[Checksum, ...]:
    """Return each checksum that `grid_checksum` may find if nobody edits the sheet.

    openpyxl's `data_only` turns formulas into their saved results, or into blanks if none is saved.
    """
    forms = [cells := strips(sheet)]
    if any(map(_has_formulas, cells)):
        forms += ([_data_only(s, has_results=saved) for s in cells] for saved in (True, False))
    return tuple(_strips_checksum(form, len(sheet.fields), left_out) for form in forms)


def _has_formulas(strip: Strip) -> bool:
    if strip.formula or isinstance(strip.values, np.ndarray):
        return bool(strip.formula)
    return Formula in map(type, strip.values)


def _data_only(strip: Strip, *, has_results: bool) -> Strip:
    if not _has_formulas(strip):
        return strip
    values = [
        (cell.value if has_results else None) if isinstance(cell, Formula) else cell
        for cell in strip.cells(strip.row, strip.end)
    ]
    return replace(strip, values=values, formula=None)


def _strips_checksum(
    cells: Sequence[Strip], table_width: int, left_out: Sequence[Cell]
) -> Checksum:
    height = max((strip.end for strip in cells), default=0)
    by_column: dict[int, list[Strip]] = {}
    for strip in cells:
        by_column.setdefault(strip.column, []).append(strip)

    def codes(column: int) -> Codes:
        found = np.zeros(height)
        for strip in by_column[column]:
            found[strip.row : strip.end] = _strip_codes(strip)
        return found

    columns = ((column, codes(column)) for column in by_column)
    return _checksum(np.arange(height), columns, table_width, left_out)


def grid_checksum(grid: Grid, table_width: int, left_out: Sequence[Cell]) -> Checksum:
    """The first `table_width` columns may have been sorted apart from the rest."""
    cells = grid.cells
    if grid.formulas:
        cells = cells.copy()
        places = np.array(list(grid.formulas))
        down, across = grid.rows.searchsorted(places[:, 0]), grid.columns.searchsorted(places[:, 1])
        inside = (down < cells.shape[0]) & (across < cells.shape[1])
        formulas = np.array([Formula(f"={text}", None) for text in grid.formulas.values()])
        cells[down[inside], across[inside]] = formulas[inside]
    columns = zip(grid.columns.tolist(), map(_codes, cells.T), strict=True)
    return _checksum(grid.rows, columns, table_width, left_out)


def _checksum(
    rows: NDArray[np.int64],
    columns: Iterable[tuple[int, Codes]],
    table_width: int,
    left_out: Sequence[Cell],
) -> Checksum:
    angles, count = np.zeros((2, len(rows))), 0  # of the table, and of what lies beside it
    for column, codes in columns:
        codes[np.isin(rows, [row for row, at in left_out if at == column])] = 0
        turned = codes * _weight(column)
        angles[int(column > table_width)] += turned - math.tau * np.rint(turned / math.tau)
        count += int(np.count_nonzero(codes))
    return Checksum(complex((np.exp(1j * angles[angles != 0]) - 1).sum()), count)


def _weight(place: int) -> float:
    return 1 + place * _GOLDEN_RATIO % 1


def _strip_codes(strip: Strip) -> Codes:
    values = strip.values
    if strip.formula:
        return np.full(len(values), _formula_code(strip.formula.replace(ROW, "2")))
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        serials = to_serials(values.astype("datetime64[us]"))
        return _codes(
            strip.cells(strip.row, strip.end) if (serials < MARCH_1900).any() else serials
        )
    return _codes(values)


def _codes(values: NDArray[Any] | Sequence[object]) -> Codes:
    is_numeric = isinstance(values, np.ndarray) and values.dtype.kind in "fiu"
    if is_numeric or set(map(type, values)) <= {float, type(None)}:
        numbers = np.array(values, float)
        if not np.isinf(numbers).any():
            with np.errstate(divide="ignore"):
                codes = np.log(np.abs(numbers)) + np.where(numbers > 0, _POSITIVE, _NEGATIVE)
            return np.where(numbers == 0, _ZERO, np.where(np.isnan(numbers), 0, codes))
    code = lru_cache(maxsize=None, typed=True)(cell_code)
    return np.fromiter(map(code, values), float, len(values))


def cell_code(value: object) -> float:
    """Return a number that stands for a cell's value, good to `TOLERANCE`. A blank's is 0."""
    if isinstance(value, str):
        return _text_code(value, _SPACING)
    if isinstance(value, Formula):
        return _formula_code(value.text)
    stored = storable(value, date1904=False)
    if stored is None:
        return 0.0
    if isinstance(stored, str | bool | CellError):
        return _text_code(str(stored), _SPACING)
    return _number_code(stored)


def _number_code(number: float) -> float:
    if not number:
        return _ZERO
    return math.log(abs(number)) + (_POSITIVE if number > 0 else _NEGATIVE)


def _text_code(text: str, ignored: bytes) -> float:
    return zlib.crc32(text.encode(errors="replace").translate(None, ignored)) / 2**32 * math.tau


def _formula_code(formula: str) -> float:
    """Functions, operators, columns and constants count. Rows do not, since sorting moves them."""
    text = formula.removeprefix("=").upper()
    if text in STATED_VALUES or text.startswith("#"):
        return cell_code(STATED_VALUES.get(text, text))
    pieces = _CONSTANT.split(_ELSEWHERE.sub("", text))
    # LibreOffice keeps 20 decimals of a constant, so a small one may lose most of its digits.
    constants = [math.log1p(min(float(constant), 1e308)) for constant in pieces[1::2]]
    return _text_code("=" + "".join(pieces[::2]), _SPELLING) + math.fsum(constants)
