"""Find the columns that will not be known when the target is to be predicted."""

from collections.abc import Container

import numpy as np

from xlnn.books.base import Book
from xlnn.common.wording import counted
from xlnn.table.base import Column, Table
from xlnn.table.roles.formula_trace import Tracer
from xlnn.table.roles.target import TargetColumn

_FEWEST_BLANKS = 3
_FEWEST_OF_A_CLASS = 5
_BY_CHANCE = 0.001  # how unlikely it must be that a column's blanks only happen to match


def find_leaks(
    table: Table,
    columns: list[Column],
    target: TargetColumn,
    book: Book | None,
    idle: Container[str],
) -> dict[str, str]:
    """Return, for each such column, how the sheet shows it.

    The `idle` ones only label the rows.
    """
    name = target.column.name
    tracer = Tracer(book, table, target.column) if book else None
    leaks = {}
    # A row with nothing but its label says nothing about any one column.
    blank = {c.name: ~c.filled[target.new] & ~c.unreadable[target.new] for c in columns}
    started = np.sum([~rows for rows in blank.values()], axis=0) > (1 if len(columns) > 3 else 0)
    started &= np.any([~rows for other, rows in blank.items() if other not in idle], axis=0)
    for column in columns:
        count = int(started.sum()) if blank[column.name].all() else 0
        if column.name in target.column.sources:
            leaks[column.name] = f"'{name}' is computed from it."
        elif name in column.sources:
            leaks[column.name] = f"It is computed from '{name}'."
        elif tracer and (cell := tracer.leaking_cell(column)):
            leaks[column.name] = f"Its formulas, as in {cell}, lead back to '{name}'."
        elif count >= _FEWEST_BLANKS and _fills_later(column, target, count):
            leaks[column.name] = (
                f"It is blank in all {counted(int(target.new.sum()), 'row')} where '{name}' is, "
                "so it will not be there when it is needed."
            )
    return leaks


def _fills_later(column: Column, target: TargetColumn, blanks: int) -> bool:
    """Whether it is more than chance that a column is blank in so many rows to predict."""
    filled = column.filled[target.labelled]
    if (1 - filled.mean()) ** blanks < _BY_CHANCE:
        return True
    if target.task == "regression" or filled.sum() < _FEWEST_OF_A_CLASS:
        return False
    # A date of leaving is there for just those who left, however few they are.
    classes = target.column.values[target.labelled]
    return set(classes[filled].tolist()).isdisjoint(classes[~filled].tolist())
