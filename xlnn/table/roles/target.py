"""Choose the columns to predict, and whether each holds amounts or classes."""

import re
from dataclasses import dataclass, replace

import numpy as np

from xlnn.common.wording import counted, first_few
from xlnn.common.yes_no import NO, TICKS, YES
from xlnn.errors import DataError, LimitError, OptionError
from xlnn.settings import Settings
from xlnn.table.base import Column, Finding, Mask, Table, Task, all_whole
from xlnn.table.cells.labels import as_text, label_key
from xlnn.table.cells.scan import MISSING_WORDS, distinct
from xlnn.table.places import about_rows, shown
from xlnn.table.roles.amounts import are_counts
from xlnn.table.roles.wild_values import wild_targets
from xlnn.table.selection import ColumnNames, find_column

MAX_TARGETS = 20
MAX_CLASSES = 1_000
_AMOUNTS = ("number", "date")
_MOST_CODES = 10  # up to so many whole numbers in a row may be codes for classes
_ROWS_A_CODE = 5
_NEARLY_ALL = 0.9
_ASKING = re.compile(r"\?+|tbd|to (?:predict|be (?:predicted|determined))")
_AMBIGUOUS_MARKERS, _RARE = ("na", "none", "nil", "-"), 0.1  # above this share, these are classes
_PICK_ANOTHER = "Name the column to predict with --target."


@dataclass(frozen=True)
class TargetColumn:
    """The column to predict, its task, and which rows have an answer or need one."""

    column: Column
    task: Task
    labelled: Mask
    new: Mask
    reason: str
    findings: list[Finding]


def choose_targets(table: Table, settings: Settings) -> list[TargetColumn]:
    """Return the named columns, or else the default one, each with the task that it calls for."""
    if settings.target is None:
        target = _as_target(
            table, _last_column(table, settings), settings, "It is the last column."
        )
        name = target.column.name
        message = f"Predicting '{name}', the last column. Choose another with --target."
        return [replace(target, findings=[Finding(message, warning=False), *target.findings])]
    columns = _named_columns(table, settings)
    # Beside amounts, a column of labels is classes whatever the task.
    has_amounts = any(column.type.kind in _AMOUNTS for column in columns)
    for_labels = (
        replace(settings, task=None) if has_amounts and settings.task == "regression" else settings
    )
    return [
        _as_target(
            table, c, settings if c.type.kind in _AMOUNTS else for_labels, "It was asked for."
        )
        for c in columns
    ]


def _named_columns(table: Table, settings: Settings) -> list[Column]:
    typed = ColumnNames.of(table).listed(settings.target)
    if len(typed) > MAX_TARGETS:
        raise LimitError(
            f"Option target names {len(typed):,} columns, and the limit is {MAX_TARGETS}. "
            "Train on some of them now, and on the rest under another --name."
        )
    columns: dict[str, Column] = {}
    for column in (find_column(table, name, "target") for name in typed):
        if column.name in columns:
            raise OptionError(f"Option target names '{column.name}' twice. Name it once.")
        columns[column.name] = column
    return list(columns.values())


def _as_target(table: Table, column: Column, settings: Settings, reason: str) -> TargetColumn:
    labelled, unreadable, findings = _known(table, column)
    if not settings.keep_outliers and settings.task in (None, "regression"):
        wild, about_wild = wild_targets(table, column, labelled)
        labelled, unreadable, findings = labelled & ~wild, unreadable | wild, findings + about_wild
    levels = _levels(table, column, labelled)
    task = _task(column, levels, labelled, settings)
    if task != "regression":
        _refuse_too_many(table, column, len(levels), int(labelled.sum()))
        findings += _about_lone_classes(table, column, labelled)
    few = len(levels) <= min(_MOST_CODES, labelled.sum() / 2) or task != "regression"
    if settings.task is None and column.type.kind == "number" and few:
        findings.append(_about_the_task(column, task, levels))
    new = ~labelled & ~unreadable
    return TargetColumn(column, task, labelled, new, reason, findings)


def _known(table: Table, column: Column) -> tuple[Mask, Mask, list[Finding]]:
    """Return the rows whose target is known, and those in which it cannot be read."""
    labelled, findings = column.filled, []
    if column.type.tick and _is_ticked(column):
        labelled = ~column.unreadable
        findings.append(
            Finding(f"A blank in '{column.name}' means no, so no row is left to predict.")
        )
    if (asking := is_asking(column)).any():
        labelled = labelled & ~asking
        mark = shown(column.values[asking.argmax()])
        sentence = f"Took {mark} and the like as a target to predict, in {{rows}}."
        findings.append(about_rows(sentence, table.rows[asking]))
    unreadable = column.unreadable.copy()
    for source in (table[name] for name in sorted(column.needs)):
        unreadable |= source.unreadable
        # A blank is not above 800, but nor is it known to be below.
        if not source.type.tick and (unknown := labelled & ~source.filled).any():
            labelled = labelled & ~unknown
            sentence = f"'{column.name}' is not known where '{source.name}' is blank: {{rows}}."
            findings.append(about_rows(sentence, table.rows[unknown], warning=False))
    if unreadable.any():
        sentence = (
            "Left out {count} whose target cannot be read, neither to learn from nor to predict: "
            "{rows}. Correct each cell, or clear it to have it predicted."
        )
        findings.append(about_rows(sentence, table.rows[unreadable]))
    return labelled, unreadable, findings


def _last_column(table: Table, settings: Settings) -> Column:
    for given in (*(settings.features or ()), *settings.exclude):
        find_column(table, given, "features or exclude")  # refuses a misspelt name
    if (name := ColumnNames.of(table).default_target(table.index, settings)) is None:
        raise OptionError(f"No column of sheet '{table.sheet}' is left to predict. {_PICK_ANOTHER}")
    return table[name]


def is_asking(column: Column) -> Mask:
    """Which labels say that the class is not yet known."""
    if column.values.dtype != object:
        return np.zeros(len(column.values), bool)
    labels, places = distinct(column.values.tolist())
    keys = ["" if label is None else label_key(label) for label in labels]
    asking = {key for key in keys if _ASKING.fullmatch(key)}
    markers = {key for key in keys if MISSING_WORDS.fullmatch(key)}
    # Beside two answers, N/A is no third. But NA may be a region, None a grade and - a sign.
    if len(answers := {*keys} - markers - asking - {""}) == 2 and markers:
        shares = dict(zip(keys, np.bincount(places) / len(places), strict=True))
        common = {key for key in _AMBIGUOUS_MARKERS if shares.get(key, 0) > _RARE or "+" in answers}
        asking |= markers if answers <= {*YES, *NO} else markers - common
    return np.array([key in asking for key in keys])[places]


def _is_ticked(column: Column) -> bool:
    """Whether its mark is a tick. Beside 'Yes' or 1, a blank may as well be a row to predict."""
    return label_key(column.cells[column.filled.argmax()]).strip("\ufe0f") in TICKS


def _levels(table: Table, column: Column, labelled: Mask) -> list[object]:
    levels = list(column.levels(labelled))
    where = f"Column '{column.name}'" + (f" of sheet '{table.sheet}'" if table.sheet else "")
    if not levels:
        raise DataError(
            f"{where} has no values to learn from. Fill it in for the rows whose answer is known. "
            f"If it is the wrong column, name the one to predict with --target."
        )
    if len(levels) == 1:
        value = shown(column.cells[labelled.argmax()])
        hint = " If a blank means no, type No in those cells." if column.type.tick else ""
        raise DataError(
            f"{where} never varies: every value is {value}, so there is nothing to learn.{hint} "
            "Add rows with other values, or name another column with --target."
        )
    return levels


def _task(column: Column, levels: list[object], labelled: Mask, settings: Settings) -> Task:
    classes: Task = "binary" if len(levels) == 2 else "multiclass"
    amounts = column.type.kind in _AMOUNTS
    if settings.task == "regression" and not amounts:
        raise OptionError(
            f"Task regression predicts a number, but column '{column.name}' holds labels such as "
            f"{shown(column.values[column.filled.argmax()])}. Drop --task, or name a "
            "column of numbers with --target."
        )
    if settings.task == "binary" and len(levels) > 2:
        raise OptionError(
            f"Task binary takes two classes, but column '{column.name}' has {len(levels):,} "
            "different values. Give --task classification, or drop --task."
        )
    if settings.task:
        return "regression" if settings.task == "regression" else classes
    if not amounts:
        return classes
    if column.type.kind == "date":
        return "regression"
    numbers, frequencies = np.unique(column.values[labelled], return_counts=True)
    whole, rows = all_whole(numbers), frequencies.sum()
    if settings.model in ("logistic", "perceptron") or settings.loss in ("bce", "cross-entropy"):
        return classes if len(levels) == 2 or (whole and rows >= 2 * len(levels)) else "regression"
    if settings.loss is not None:
        return "regression"
    if len(levels) == 2:
        return classes if rows > 3 or set(numbers) == {0, 1} else "regression"
    in_a_row = whole and numbers[0] in (0, 1) and numbers[-1] - numbers[0] == len(levels) - 1
    codes = in_a_row and len(levels) <= min(_MOST_CODES, rows / _ROWS_A_CODE)
    if not codes or settings.model == "linear" or are_counts(column.name, frequencies):
        return "regression"
    return classes


def _refuse_too_many(table: Table, column: Column, classes: int, rows: int) -> None:
    if classes > MAX_CLASSES:
        raise LimitError(
            f"Column '{column.name}' has {classes:,} different values, and the limit is "
            f"{MAX_CLASSES:,} classes. Gather them into fewer, or name another --target."
        )
    if classes > max(2, _NEARLY_ALL * rows):
        raise DataError(
            f"Column '{column.name}' of sheet '{table.sheet}' has {classes:,} different values in "
            f"{counted(rows, 'row')}, so no class has examples to learn from. {_PICK_ANOTHER}"
        )


def _about_lone_classes(table: Table, column: Column, labelled: Mask) -> list[Finding]:
    labels, places = distinct(column.values[labelled].tolist())
    lone = np.flatnonzero(np.bincount(places)[places] == 1)
    if not len(lone):
        return []
    rows = table.rows[labelled]
    named = first_few(f"{shown(labels[places[row]])} (row {rows[row]})" for row in lone)
    message = (
        f"A class with one row cannot be learnt or tested, and '{column.name}' has {named}. "
        "Correct it if it is a typo, or add more rows of it."
    )
    return [Finding(message)]


def _about_the_task(column: Column, task: Task, levels: list[object]) -> Finding:
    values = first_few(map(as_text, levels), _MOST_CODES)
    if task == "regression":
        choice = "amounts (regression). For classes, give --task classification"
    else:
        choice = f"classes ({task}). For amounts, give --task regression"
    return Finding(f"'{column.name}' holds only {values}, taken as {choice}.", warning=False)
