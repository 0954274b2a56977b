"""The columns that follow from others, by an `apply` expression or by a formula on the sheet."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.books.references import with_areas_replaced
from xlnn.errors import ExpressionError
from xlnn.expr import evaluate, parse
from xlnn.model.expressions import ModelExpression
from xlnn.model.model import Model
from xlnn.model.targets import Prediction
from xlnn.sheet import Area
from xlnn.table import convert
from xlnn.table.base import Column, Table
from xlnn.table.frames import array_column

_THIS_ROW = re.compile(r"[\w.]*\[\[#This Row\],\s*(\[[^\]]*\])\]", re.IGNORECASE)
_CHECKED_ROWS = 200
_AGREEING = 0.9  # of the rows; a few cells may have been typed over


@dataclass(frozen=True)
class Definition:
    """How one column is worked out."""

    name: str
    expression: ModelExpression
    real: Column | None  # the column in the real rows, unless it needs predictions to exist
    targets: frozenset[str]  # those whose predictions it rests on, through other columns too

    def added_to(self, table: Table, predictions: Sequence[Prediction] = ()) -> Table:
        """Return the table with this column at its end."""
        values = self.expression.values(table, predictions)
        if self.real is None or values.dtype.kind in "fM":
            column = array_column(self.name, values)
        else:  # the model knows labels in the spelling that it read
            labels, unreadable = convert(self.real.type, values.astype(object))
            column = replace(Column.of(self.name, self.real.type, labels), unreadable=unreadable)
        column = replace(column, number_format=self.real.number_format if self.real else None)
        return replace(table, columns=(*table.columns, column))


class Definitions:
    """Finds how the columns that are asked for are worked out, each after those that it needs."""

    def __init__(
        self, model: Model, table: Table, texts: Mapping[str, str], settable: Collection[str]
    ) -> None:
        """`texts` are the `apply` expressions. A formula must rest on `settable` columns."""
        self._table, self._texts, self._settable = table, texts, settable
        self._targets = [head.target for head in model.heads]
        self._columns = {column.name: column for column in table.columns}
        self._names = [*{**self._columns, **texts}]
        self._visited = set(model.targets)
        self.found: dict[str, Definition] = {}

    def needed_for(self, names: Iterable[str]) -> list[Definition]:
        """Return the definitions behind these columns, in an order to work them out in."""
        needed = set(names)
        for name in sorted(needed):
            self._visit(name)
        for definition in reversed(self.found.values()):
            if definition.name in needed:
                needed |= definition.expression.columns
        return [definition for definition in self.found.values() if definition.name in needed]

    def _visit(self, name: str) -> None:
        if name in self._visited:
            return
        self._visited.add(name)
        text = self._texts.get(name) or self._formula(self._columns[name])
        if text is None:
            return
        try:
            expression = ModelExpression.parse(text, self._names, self._targets)
        except ExpressionError:  # the sheet has the column, but not what it was made from
            return
        for source in sorted(expression.columns):
            self._visit(source)
        behind = [self.found[source] for source in expression.columns if source in self.found]
        targets = frozenset(expression.targets).union(*(other.targets for other in behind))
        is_known = all(s in self.found or s in self._settable for s in expression.columns)
        is_circular = bool(targets) and name in self._settable  # an input made from a target
        if (is_known or name in self._texts) and not is_circular:
            self.found[name] = Definition(name, expression, self._columns.get(name), targets)

    def _formula(self, column: Column) -> str | None:
        """The column's formula as an expression, if that gives what its cells hold."""
        table = self._table
        middle = int(table.rows[len(table.rows) // 2])
        formula = table.formulas.get((middle, column.position or 0))
        if formula is None:
            return None
        headers = {other.position: f"[{other.name}]" for other in table.columns}

        def spell(area: Area) -> str:
            cells = [headers.get(position) for position in range(area.left, area.right + 1)]
            if not area.top == area.bottom == middle or None in cells:
                raise ExpressionError("It reads cells outside its own row of the table.")
            return ", ".join(map(str, cells))

        try:
            text = with_areas_replaced(_THIS_ROW.sub(r"\1", formula), spell).removeprefix("=")
            expression = parse(text, list(self._columns))
            operands = {
                name: self._columns[name].values[:_CHECKED_ROWS] for name in expression.columns
            }
            held = column.values[:_CHECKED_ROWS]
            results = evaluate(expression, operands, len(held))
        except ExpressionError:
            return None
        if results.dtype.kind == held.dtype.kind == "f":
            agrees = np.isclose(results, held, rtol=1e-6, atol=0, equal_nan=True)
        else:
            agrees = convert(column.type, results.astype(object))[0] == held
        is_rule = expression.columns and not expression.totals and agrees.mean() >= _AGREEING
        return text if is_rule and column.name not in expression.columns else None
