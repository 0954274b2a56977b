"""The cells that a model's formulas start from, and how each becomes the number the model reads."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.errors import ExpressionError
from xlnn.expr import Expression, evaluate, parse, to_formula
from xlnn.model.inputs import Input, to_dates
from xlnn.model.model import Model
from xlnn.model.ops import Floats
from xlnn.table import convert
from xlnn.table.base import ColumnType

# Added to a workbook's own count of days, which may start in 1904, this gives xlnn's.
EPOCH_SHIFT = "(36526-DATE(2000,1,1))"
_LONGEST_ADDRESS = "$XFD$1048576"
Values = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Entry:
    """A column that the user can edit, or one that is computed from those."""

    name: str
    type: ColumnType
    item: Input | None  # None for a computed column that only other computed ones read
    edited: frozenset[str]  # the editable entries that it follows: itself, if it is one
    expression: Expression | None = None
    hidden: bool = False  # on the data sheet, and so its values must not show


def entries(model: Model, hidden: Collection[str] = ()) -> list[Entry]:
    """Each entry comes after those that it is computed from.

    A computed input that no formula can give, such as a Python function's, is edited directly.
    """
    types, texts = dict(model.types), dict(model.computed)
    items = {item.name: item for item in (*model.inputs, *model.sources)}
    known = {
        name: Entry(name, item.type, item, frozenset([name]))
        for name, item in items.items()
        if name not in texts
    }
    for name, text in texts.items():
        if expression := _printable(text, list(types), known):
            edited = frozenset().union(*(known[used].edited for used in expression.columns))
            known[name] = Entry(name, types[name], items.get(name), edited, expression)
        elif item := items.get(name):
            known[name] = Entry(name, item.type, item, frozenset([name]))
    needed = set(model.features)
    for entry in reversed(known.values()):
        if entry.name in needed and entry.expression:
            needed |= entry.expression.columns
    place = {name: number for number, name in enumerate(types)}
    editable = [entry for entry in known.values() if not entry.expression]
    editable.sort(key=lambda entry: place.get(entry.name, 0))
    computed = [entry for entry in known.values() if entry.expression]
    listed = (entry for entry in (*editable, *computed) if entry.name in needed)
    return [replace(entry, hidden=entry.name in hidden) for entry in listed]


def _printable(text: str, headers: Sequence[str], known: Mapping[str, Entry]) -> Expression | None:
    try:
        expression = parse(text, headers)
        if expression.totals or not expression.columns <= known.keys():
            return None
        computed_formula(expression, known, dict.fromkeys(expression.columns, _LONGEST_ADDRESS))
    except ExpressionError:
        return None
    return expression


def computed_formula(
    expression: Expression, known: Mapping[str, Entry], cells: Mapping[str, str]
) -> str:
    """Return a computed entry's formula, given the cell of each entry that it reads."""
    kinds = {name: known[name].type.formula_kind for name in expression.columns}
    labels = (name for name, kind in kinds.items() if kind in ("category", "text"))
    return to_formula(expression, {**cells, **{n: _trimmed(cells[n]) for n in labels}}, kinds)


def _trimmed(cell: str) -> str:
    """A label without outer spaces, as `predict` reads it. TRIM alone would turn 7 into "7"."""
    return f'IF(OR({cell}="",LEFT({cell})=" ",RIGHT({cell})=" "),TRIM({cell}),{cell})'


def typed(item: Input, numbers: Floats) -> NDArray[Any]:
    """The column whose cells the model reads as these numbers."""
    if item.kind == "category":
        labels = [item.levels[int(code)] if code >= 0 else None for code in numbers.tolist()]
        return np.array(labels, bool if item.type.tick else object)
    return to_dates(numbers) if item.kind == "date" else numbers


def case_values(listed: Sequence[Entry], changes: Mapping[str, Floats], cases: int) -> Values:
    """Every entry's value in each case. `changes` are numbers as the model reads them."""
    values: Values = {}
    for entry in listed:
        if entry.expression:
            result = evaluate(entry.expression, values, cases)
            as_read = result.dtype.kind == {"number": "f", "date": "M"}.get(entry.type.kind)
            values[entry.name] = (
                result if as_read else convert(entry.type, result.astype(object))[0]
            )
        elif item := entry.item:
            values[entry.name] = typed(item, changes.get(entry.name, np.full(cases, item.typical)))
    return values


def reading(item: Input, cell: str) -> str:
    """The formula for the number that a cell of a number or a date holds; "" for a blank."""
    if item.kind == "date":
        return f'=IF(ISNUMBER({cell}),{cell}+{EPOCH_SHIFT},"")'
    number = f"{cell}*1"
    if plausible := item.plausible:
        limits = [("<", plausible.low), (">", plausible.high), *(("=", c) for c in plausible.codes)]
        wild = [f"{number}{sign}{limit:.15G}" for sign, limit in limits if np.isfinite(limit)]
        number = f'IF(OR({",".join(wild)}),"",{number})'
    return f'=IF(OR(ISNUMBER({cell}),ISLOGICAL({cell})),{number},"")'
