"""Find the columns, and the cells, that will not be known when the target is to be predicted."""

import re
from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass

import numpy as np

from xlnn.books.base import Book
from xlnn.common.wording import counted, first_few
from xlnn.table.base import Column, Finding, Mask, Table
from xlnn.table.cells.labels import label_key
from xlnn.table.places import about_rows, shown
from xlnn.table.roles.formula_trace import Reads, Tracer
from xlnn.table.roles.target import TargetColumn

_FEWEST_ROWS = 3  # to predict; in fewer, one column may just have been overlooked
_FEWEST_OF_A_CLASS = 5
_BY_CHANCE = 0.001  # how unlikely it must be that the rows to predict only happen to be alike
_FEWEST_AMOUNTS = 10  # different values, among which a zero stands out
_RARE_ZERO = 0.02
_MOST_STATES = 3  # such as Won and Lost, beside which a third label means "not yet"
_NOT_YET = re.compile(r"[\W_]*|tb[acd]|n/?a|pending|open|unknown|in progress|not yet.*|to be .*")


@dataclass(frozen=True)
class Leaks:
    """What the sheet shows of one target."""

    columns: dict[str, str]  # for each, how the sheet shows that it is a leak
    sources: tuple[str, ...]  # the columns from which the target's own formulas work it out


def find_leaks(
    table: Table,
    columns: list[Column],
    target: TargetColumn,
    book: Book | None,
    idle: Container[str],
) -> Leaks:
    """Judge these columns. The `idle` ones only label the rows."""
    name = target.column.name
    tracer = Tracer(book, table, target.column, target.new) if book else None
    reasons = _missing_later(columns, target, idle)
    for column in columns:
        reach = tracer.reach(column) if tracer else None
        if column.name in target.column.sources:
            reasons[column.name] = f"'{name}' is computed from it."
        elif name in column.sources:
            reasons[column.name] = f"It is computed from '{name}'."
        elif reach and reach.reads is Reads.TARGET:
            reasons[column.name] = f"Its formulas, as in {reach.cell}, lead back to '{name}'."
        elif reach and reach.reads is Reads.PREDICTIONS:
            reasons[column.name] = f"Its formulas, as in {reach.cell}, read xlnn's own predictions."
    in_order = {column.name: reasons[column.name] for column in columns if column.name in reasons}
    return Leaks(in_order, tracer.sources_of_target() if tracer else ())


def about_leaks(left_out: Mapping[str, str], used: Mapping[str, str]) -> list[Finding]:
    """Return the warnings about leaks, given each one's reason. Those with one reason share one."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(f"'{name}'")
    findings = []
    for reason, names in by_reason.items():
        message = f"column {names[0]}. {reason} To use it"
        if names[1:]:
            message = (
                f"columns {first_few(names, 12)}. {reason.replace('It ', 'Each ', 1)} To use one"
            )
        findings.append(Finding(f"Left out {message} all the same, name it in --features."))
    for name, reason in used.items():
        doubt = "The error that is reported may be too good to be true."
        findings.append(
            Finding(f"Column '{name}' is used as asked. {reason} {doubt}", undermines=True)
        )
    return findings


def find_unknown_lags(
    table: Table, inputs: Collection[str], targets: Collection[str], book: Book | None
) -> tuple[dict[str, Mask], list[Finding]]:
    """Return the cells, by input, that look back at a blank target. Excel shows a false 0 there."""
    unknown: dict[str, Mask] = {}
    findings: list[Finding] = []
    if book is None or not table.formulas:
        return unknown, findings
    for target in (c for c in table.columns if c.name in targets):
        tracer = Tracer(book, table, target, ~target.filled & ~target.unreadable)
        for column in (c for c in table.columns if c.name in inputs):
            if tracer.reach(column) and (rows := tracer.unknown_lags(column)).any():
                unknown[column.name] = rows | unknown.get(column.name, False)
                sentence = (
                    f"Read '{column.name}' as blank where its formula looks back at a blank "
                    f"'{target.name}': {{rows}}."
                )
                findings.append(about_rows(sentence, table.rows[rows]))
    return unknown, findings


def _missing_later(
    columns: list[Column], target: TargetColumn, idle: Container[str]
) -> dict[str, str]:
    """The columns that hold a blank or a placeholder in every row to predict."""
    inputs = [column for column in columns if column.name not in idle]
    # A row with nothing but its label says nothing about any one column.
    started = target.new & np.any([column.filled for column in inputs], axis=0)
    if not (count := int(started.sum())):
        return {}
    missing = {
        column.name: _message(column, target)
        for column in inputs
        if _is_constant(column, target.new) and _stands_in(column, target, count)
    }
    # Where most inputs are missing together, as next month's other regions are, one row shows it.
    # But only the first or the last: one in the middle is a record that was never filled in.
    is_next = target.new[0] or target.new[-1]
    is_plain = count >= _FEWEST_ROWS or (is_next and len(missing) >= max(2, len(inputs) / 2))
    return missing if is_plain and len(missing) < len(inputs) else {}


def _is_constant(column: Column, rows: Mask) -> bool:
    """Whether these rows hold one value at most, beside any blanks."""
    values = column.values[rows & column.filled]
    return bool((values == values[:1]).all())


def _later_value(column: Column, target: TargetColumn) -> object:
    """The one value of the rows to predict, or None if they are all blank."""
    return next(iter(column.values[target.new & column.filled][:1].tolist()), None)


def _stands_in(column: Column, target: TargetColumn, count: int) -> bool:
    """Whether what all `count` rows to predict hold stands in for a value that comes later."""
    value = _later_value(column, target)
    alike = ~column.filled if value is None else ~column.filled | (column.values == value)
    share = float(alike[target.labelled].mean())
    is_unlikely = share**count < _BY_CHANCE
    if value is None:
        # Every box left unticked is a choice, and no gap.
        is_gap = is_unlikely and not column.type.tick
        return is_gap or _parts_the_classes(alike, target)
    if is_unlikely and _parts_the_classes(alike, target):
        return True
    return is_unlikely and _is_placeholder(column, value, target)


def _is_placeholder(column: Column, value: object, target: TargetColumn) -> bool:
    """A zero among amounts, or a label such as Pending that no row with an answer has."""
    known = target.labelled & column.filled
    same, levels = column.values[known] == value, len(column.levels(known))
    if column.type.kind == "number":
        if target.column.type.kind == "number":  # Total is rightly 0 where Quantity is
            same &= target.column.values[known] != 0
        return value == 0 and levels >= _FEWEST_AMOUNTS and bool(same.mean() < _RARE_ZERO)
    if column.type.kind == "date" or same.any():
        return False
    return levels <= _MOST_STATES or bool(_NOT_YET.fullmatch(label_key(value)))


def _parts_the_classes(alike: Mask, target: TargetColumn) -> bool:
    """A date of leaving is there for just those who left, however few they are."""
    alike, classes = alike[target.labelled], target.column.values[target.labelled]
    if target.task == "regression" or (~alike).sum() < _FEWEST_OF_A_CLASS or not alike.any():
        return False
    return set(classes[alike].tolist()).isdisjoint(classes[~alike].tolist())


def _message(column: Column, target: TargetColumn) -> str:
    value, count = _later_value(column, target), int(target.new.sum())
    rows = "the row" if count == 1 else f"all {counted(count, 'row')}"
    if value is None:
        found = f"It is blank in {rows} where '{target.column.name}' is"
    else:
        found = f"It holds only {shown(value)} in {rows} where '{target.column.name}' is blank"
    return f"{found}, so it will not be there when it is needed."
