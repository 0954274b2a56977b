"""The `apply` and `query` options: add computed columns, and keep the rows that pass."""

import numbers
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.common.names import name_key
from xlnn.common.wording import counted
from xlnn.errors import DataError, ExpressionError, OptionError
from xlnn.expr import Expression, evaluate, parse, with_totals_fixed
from xlnn.expr.tree import Call, ConstantNode, Node, PlacedError, Reference, walk
from xlnn.settings import Computed, Settings
from xlnn.table.base import Column, Finding, Mask, Table
from xlnn.table.frames import array_column, is_whole, to_frame
from xlnn.table.timeline import find_timelines

PREDICTION = "prediction"
_SKIP_BLANKS = ("iferror", "min", "max", "sum", "average", "count")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_WATCHED_ROWS = 200  # a Python function is watched on so many rows, to see which columns it uses


class _NotYetError(Exception):
    """A computed column needs the prediction, or another column that does."""


def prediction_names(targets: Sequence[str]) -> list[str]:
    """Return what an expression calls the prediction of each target. None named means one."""
    return [f"Predicted {name}" for name in targets] if len(targets) > 1 else [PREDICTION]


def with_computed(
    table: Table, computed: Sequence[Computed], predictions: Sequence[Column] = ()
) -> Table:
    """Add the computed columns that the table still lacks."""
    names = [column.name for column in predictions] or [PREDICTION]
    return _add(table, computed, predictions, names, postpone=False)


def compute_and_filter(
    table: Table, settings: Settings, predicted: Sequence[str], *, postpone: bool
) -> Table:
    """With `postpone`, columns that need any of the `predicted` names wait for `with_computed`."""
    names = table.names
    _refuse_taken_names(names, settings.apply)
    if settings.query is not None:
        with blamed("query"):
            query = parse(
                settings.query, [*names, *(item.name for item in settings.apply)], condition=True
            )
        # Filtering first spares a formula the rows that the query was written to remove.
        if not query.columns <= {*names}:
            table = _add(table, settings.apply, (), predicted, postpone=True)
        table = _filter(table, query)
    return _add(table, settings.apply, (), predicted, postpone=postpone)


def columns_mentioned(
    names: Sequence[str], settings: Settings, predicted: Sequence[str]
) -> set[str]:
    """Return the columns that the expressions use. A Python function may use any."""
    known = [*names, *(item.name for item in settings.apply), *predicted]
    used: set[str] = set()
    sources = [
        ("query", settings.query),
        *((f"apply, '{c.name}'", c.expression) for c in settings.apply),
    ]
    for option, source in sources:
        if callable(source):
            return {*names}
        if source is not None:
            with blamed(option):
                expression = parse(source, known, condition=option == "query")
                _refuse_numbers_that_are_headers(expression, known)
                used |= expression.columns
    return used


def _refuse_numbers_that_are_headers(expression: Expression, names: Sequence[str]) -> None:
    """2024 may be a column. Beside [1] or [2], a small number is plainly meant as one."""
    knows_brackets = any(_NUMBER.fullmatch(name) for name in expression.columns)
    for node in walk(expression.root):
        typed = isinstance(node, ConstantNode) and _NUMBER.match(expression.text, node.at)
        if typed and typed[0] in names and (len(typed[0]) >= 4 or not knows_brackets):
            as_number = typed[0] + ("0" if "." in typed[0] else ".0")
            cause = (
                f"{typed[0]} may be a number or the column of that name. Write [{typed[0]}] for "
                f"the column, or {as_number} for the number."
            )
            raise PlacedError(node.at, cause).shown_in(expression.text)


@contextmanager
def blamed(option: str) -> Iterator[None]:
    """Name the option in any error of its expression."""
    try:
        yield
    except ExpressionError as error:
        raise ExpressionError(f"Option {option}: {error}") from None


def _refuse_taken_names(names: Sequence[str], computed: Sequence[Computed]) -> None:
    taken = {name_key(name) for name in names}
    for item in computed:
        if name_key(item.name) in taken:
            raise OptionError(
                f"Option apply makes a column '{item.name}', but there already is one of that "
                "name. Give the new column another name."
            )
        taken.add(name_key(item.name))


def _operands(columns: Mapping[str, Column], expression: Expression) -> dict[str, NDArray[Any]]:
    """The language takes an array of bools for a tick-or-blank column."""
    used = (columns[name] for name in expression.columns)
    return {column.name: column.filled if column.type.tick else column.values for column in used}


def fails_query(table: Table, text: str, names: Sequence[str]) -> Mask:
    """Which rows a query on columns of these names leaves out, as far as their cells can tell.

    A condition on a column that is missing or blank, as a target is, counts against no row. Nor
    does one on time count against later rows: they are what a model is for.
    """
    columns = {column.name: column for column in table.columns}
    failed = np.zeros(len(table.rows), bool)
    with suppress(ExpressionError):  # the new table's cells may be of another type
        query = parse(text, names, condition=True)
        for node in _conjuncts(query.root):
            used = frozenset(item.name for item in walk(node) if isinstance(item, Reference))
            if used <= columns.keys():
                part = replace(query, root=node, columns=used)
                fails = ~evaluate(part, _operands(columns, part), len(failed))
                known = [columns[name].filled | columns[name].type.tick for name in used]
                later = _are_later([columns[name] for name in used], ~fails)
                failed |= np.all([fails, ~later, *known], axis=0)
    return failed


def _are_later(columns: Sequence[Column], than: Mask) -> Mask:
    """The rows after all of some others, if these columns tell a date between them."""
    for timeline in find_timelines(columns):
        if timeline.is_calendar and timeline.has_year and len(timeline.names) == len(columns):
            return timeline.values > np.nanmax(timeline.values[than], initial=-np.inf)
    return np.zeros(len(than), bool)


def _conjuncts(node: Node) -> list[Node]:
    if isinstance(node, Call) and node.name == "and":
        return [part for argument in node.arguments for part in _conjuncts(argument)]
    return [node]


def _filter(table: Table, query: Expression) -> Table:
    columns = {column.name: column for column in table.columns}
    if late := sorted(query.columns - columns.keys()):
        raise OptionError(
            f"Option query uses '{late[0]}', which is worked out from the prediction. Rows are "
            "chosen before anything is predicted, so filter on other columns."
        )
    count = len(table.rows)
    operands = _operands(columns, query)
    with blamed("query"):
        kept = np.flatnonzero(evaluate(query, operands, count))
        fixed = with_totals_fixed(query, operands).text
    if not len(kept):
        raise DataError(
            f"No rows are left: none of the {counted(count, 'row')} of sheet '{table.sheet}' "
            f"passes the query {query.text}. Loosen the query, or drop it."
        )
    finding = Finding(f"The query keeps {len(kept):,} of {counted(count, 'row')}.", warning=False)
    return replace(table.take(kept), findings=(*table.findings, finding), query=fixed)


def _add(
    table: Table,
    computed: Sequence[Computed],
    extra: Sequence[Column],
    predicted: Sequence[str],
    *,
    postpone: bool,
) -> Table:
    if not computed:
        return table
    columns = {column.name: column for column in (*extra, *table.columns)}
    present = set(map(name_key, columns))
    late = [name for name in predicted if name_key(name) not in present]
    for item in computed:
        if item.name in columns and item.name not in predicted:
            continue
        try:
            columns[item.name] = _work_out(item, table, columns, late)
        except _NotYetError:
            if not postpone:
                raise OptionError(
                    f"Option apply, '{item.name}': there is no prediction here to work it out "
                    "from. Use it with fit or predict."
                ) from None
            late.append(item.name)
    made = [item.name for item in computed]
    order = [column.name for column in table.columns if column.name not in made]
    for item in computed:
        others = [name for name in order if name != table.index]  # as DataFrame.insert counts
        if (item.position or 0) > len(others):
            raise OptionError(
                f"Option apply puts '{item.name}' at position {item.position}, but the positions "
                f"there run from 0 to {len(others)}."
            )
        last = item.position is None or item.position == len(others)
        order.insert(len(order) if last else order.index(others[item.position or 0]), item.name)
    return replace(table, columns=tuple(columns[name] for name in order if name in columns))


def _work_out(
    item: Computed, table: Table, columns: Mapping[str, Column], late: Sequence[str]
) -> Column:
    if callable(item.expression):
        so_far = replace(table, columns=tuple(columns.values()))
        values, used = _call(item.name, item.expression, so_far, late)
        column = replace(array_column(item.name, values), reason="A Python function computes it.")
        needed, whole = used, all(isinstance(value, numbers.Integral) for value in values.tolist())
    else:
        with blamed(f"apply, '{item.name}'"):
            expression = parse(item.expression, [*columns, *late])
            if not expression.columns.isdisjoint(late):
                raise _NotYetError
            operands, used = _operands(columns, expression), set(expression.columns)
            column = replace(
                array_column(item.name, evaluate(expression, operands, len(table.rows))),
                reason=f"It is computed as {item.expression}.",
                expression=with_totals_fixed(expression, operands).text,
            )
        needed = _needed(expression.root) - _tested_for_blanks(expression.root)
        # As in pandas, sums and products of whole numbers are whole, and quotients are not.
        amounts = [columns[name] for name in used if columns[name].type.kind == "number"]
        whole = all(map(is_whole, amounts)) and not re.search(r"[/%]|\.\d", item.expression)
    return replace(
        column,
        dtype="int64" if whole and is_whole(column) else None,
        sources=frozenset(used).union(*(columns[name].sources for name in used)),
        needs=frozenset(needed).union(*(columns[name].needs for name in needed)),
    )


def _needed(node: Node) -> set[str]:
    """Return the columns that a result rests on in every row."""
    if not isinstance(node, Call):
        return {node.name} if isinstance(node, Reference) else set()
    arguments = node.arguments[:1] if node.name == "if" else node.arguments
    return set() if node.name in _SKIP_BLANKS else set().union(*map(_needed, arguments))


def _tested_for_blanks(root: Node) -> set[str]:
    def is_test(call: Call) -> bool:
        constants = [item.value for item in call.arguments if isinstance(item, ConstantNode)]
        return call.name == "isblank" or (call.name in ("=", "<>") and constants in ([""], [None]))

    tests = [node for node in walk(root) if isinstance(node, Call) and is_test(node)]
    return {node.name for test in tests for node in walk(test) if isinstance(node, Reference)}


def _call(
    name: str, function: Callable[[Any], Any], table: Table, late: Sequence[str]
) -> tuple[NDArray[Any], set[str]]:
    import pandas as pd

    used: set[str] = set()

    class Watched(pd.Series):
        def __getitem__(self, key: Any) -> Any:
            used.update(map(str, key if isinstance(key, list) else [key]))
            return super().__getitem__(key)

    frame = to_frame(table, keep_index_column=True)
    results = np.empty(len(frame), object)
    for place, (_, row) in enumerate(frame.iterrows()):
        try:
            results[place] = function(Watched(row) if place < _WATCHED_ROWS else row)
        except Exception as error:
            missing = (
                error.name if isinstance(error, AttributeError) else next(iter(error.args), "")
            )
            if isinstance(error, AttributeError | KeyError) and missing in late:
                raise _NotYetError from None
            raise ExpressionError(
                f"Option apply, '{name}': the function failed on row {table.rows[place]} with "
                f"{type(error).__name__}: {error}"
            ) from error
    results[pd.isna(results)] = None
    return results, used & {*frame.columns}
