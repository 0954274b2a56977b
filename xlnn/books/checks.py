"""What Excel allows of a sheet's name, size, texts and formulas. Every writer checks first."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np

from xlnn.books.base import SheetInfo
from xlnn.books.cells import strips
from xlnn.errors import LimitError, WorkbookError
from xlnn.sheet import (
    MAX_CELL_TEXT,
    MAX_COLUMNS,
    MAX_FORMULA,
    MAX_ROWS,
    MAX_SHEET_NAME,
    ROW,
    Formula,
    Sheet,
    Value,
    address,
    text_length,
)

_MAX_LITERAL = 255  # of text inside a formula
_MAX_NESTING = 64
_NOT_IN_NAMES = re.compile(r"[\\/?*\[\]:\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_LITERAL = re.compile(r'"((?:[^"]|"")*+)"|\'(?:[^\']|\'\')*+\'')


def legal_name(name: str) -> str:
    """Return the nearest name that Excel allows a sheet."""
    name = _NOT_IN_NAMES.sub("_", name).strip("'")[:MAX_SHEET_NAME]
    while text_length(name) > MAX_SHEET_NAME:
        name = name[:-1]
    name = name.rstrip("'")
    return "History_" if name.lower() == "history" else name or "Sheet1"


def check_names(names: Sequence[str], existing: Iterable[SheetInfo], label: str) -> None:
    """Refuse a name that Excel does not allow, or that one of the user's own sheets has.

    `existing` must list chart sheets too. Excel ignores case in the names of sheets.
    """
    theirs = {info.name.lower(): info.name for info in existing if info.mark is None}
    seen = set()
    for name in names:
        if name != legal_name(name):
            raise WorkbookError(
                f"Excel does not allow a sheet to be named {name!r}: a name has 1 to "
                f"{MAX_SHEET_NAME} characters and none of \\ / ? * [ ] :. Choose another --name."
            )
        if name.lower() in theirs or name.lower() in seen:
            raise WorkbookError(
                f"'{label}' already has a sheet named '{theirs.get(name.lower(), name)}', which "
                "is not one that xlnn may replace. Rename that sheet, or give the results another "
                "name with --name."
            )
        seen.add(name.lower())


def would_be_lost(sheet: str, label: str, what: str) -> WorkbookError:
    """Return the refusal to replace a sheet to which the user has added something."""
    return WorkbookError(
        f"Sheet '{sheet}' of '{label}' now holds {what}, which would be lost with the old results. "
        "Move that elsewhere, rename the sheet, or give the results another name with --name."
    )


def check_fits(sheet: Sheet) -> None:
    """Refuse what Excel would cut off or call damaged."""
    for strip in strips(sheet):
        if strip.end - 1 > MAX_ROWS or strip.column > MAX_COLUMNS:
            raise LimitError(
                f"Sheet '{sheet.name}' would not fit in Excel's {MAX_ROWS:,} rows and "
                f"{MAX_COLUMNS:,} columns. Use fewer rows (--rows, --query) or columns (--usecols)."
            )
        if strip.formula:
            longest = Formula(strip.formula.replace(ROW, str(strip.end - 1)), None)
            _check_value(longest, sheet, strip.row, strip.column)
        if not isinstance(strip.values, np.ndarray) or strip.values.dtype.kind in "OU":
            for row, value in enumerate(strip.values, strip.row):
                # Excel counts an emoji as two characters.
                may_be_too_long = isinstance(value, str) and len(value) > MAX_CELL_TEXT // 2
                if may_be_too_long or type(value) is Formula:
                    _check_value(value, sheet, row, strip.column)


def _check_value(value: Value, sheet: Sheet, row: int, column: int) -> None:
    def refuse(what: str, found: int, most: int, remedy: str) -> None:
        if found > most:
            raise LimitError(
                f"Sheet '{sheet.name}', cell {address(row, column)} would hold {what.format(found)}"
                f", and Excel allows {most:,}. {remedy}"
            )

    if isinstance(value, Formula):
        remedy = "Run without --formulas."
        refuse("a formula of {:,} characters", text_length(value.text), MAX_FORMULA, remedy)
        texts = (text.replace('""', '"') for text in _LITERAL.findall(value.text))
        literal = max(map(text_length, texts), default=0)
        refuse("a formula with a text of {:,} characters", literal, _MAX_LITERAL, remedy)
        refuse("a formula with {} nested functions", _nesting(value.text), _MAX_NESTING, remedy)
        value = value.value
    if isinstance(value, str):
        remedy = "Shorten the text, or leave its column out with --usecols."
        refuse("{:,} characters", text_length(value), MAX_CELL_TEXT, remedy)


def _nesting(formula: str) -> int:
    depths, deepest = [0], 0
    for bracket in re.findall(r"\w?\(|\)", _LITERAL.sub("", formula)):
        if bracket != ")":
            depths.append(depths[-1] + (bracket != "("))
            deepest = max(deepest, depths[-1])
        elif len(depths) > 1:
            depths.pop()
    return deepest
