"""Decide what each column is for: the target, an input, or only carried to the output."""

from collections.abc import Mapping, Sequence

import numpy as np

from xlnn.books.base import Book
from xlnn.common.wording import first_few
from xlnn.errors import DataError, OptionError
from xlnn.settings import Settings
from xlnn.table.base import Column, Finding, Roles, Table, TargetRole
from xlnn.table.roles.group_and_time import is_repeated_identifier
from xlnn.table.roles.identifiers import COUNTER, FEATURE, RoleAndReason, why_unusable
from xlnn.table.roles.leaks import about_leaks, find_leaks, find_unknown_lags
from xlnn.table.roles.target import TargetColumn, choose_targets
from xlnn.table.roles.text_inputs import choose_texts, with_new_texts_held_out
from xlnn.table.roles.validation import choose_hold_out
from xlnn.table.roles.wild_values import about_wild_inputs, plausible_inputs
from xlnn.table.selection import find_column

LEAK = "leak"


def assign_roles(table: Table, settings: Settings, book: Book | None) -> Roles:
    """Without a book there are no formulas to follow."""
    targets = choose_targets(table, settings)
    predicted = {target.column.name for target in targets}
    others = [column for column in table.columns if column.name not in predicted]
    named = _named(table, settings.features or (), "features", predicted)
    excluded = _named(table, settings.exclude, "exclude", predicted)
    if both := sorted(named & excluded):
        raise OptionError(
            f"Column '{both[0]}' is in both features and exclude. Take it out of one."
        )
    candidates = [column for column in others if column.name not in excluded]
    idle = _idle(table, candidates, targets)
    traced = [find_leaks(table, candidates, target, book, idle) for target in targets]
    # The inputs are shared, so a leak for one target is left out for all.
    leaks = {name: why for found in reversed(traced) for name, why in found.columns.items()}

    verdicts: dict[str, RoleAndReason] = {}
    for column in others:
        if column.name in named:
            verdicts[column.name] = FEATURE, "It was asked for."
        elif column.name in excluded:
            verdicts[column.name] = "excluded", "It is named in exclude."
        elif named:
            verdicts[column.name] = "not used", "It is not named in features."
        else:
            verdicts[column.name] = _verdict(table, column, targets, leaks, idle)
    _keep_the_only_input(verdicts)
    hold_out = choose_hold_out(table, settings, targets, verdicts, named)
    verdicts |= hold_out.verdicts

    features = tuple(name for name, (role, _) in verdicts.items() if role == FEATURE)
    if not features:
        raise _no_features(table, targets, verdicts)
    labelled = np.any([target.labelled for target in targets], axis=0)
    ordinary = tuple(name for name in features if name not in hold_out.codes)
    texts = choose_texts(table, ordinary, labelled, settings.formulas)
    verdicts |= dict.fromkeys(texts.by_words, (FEATURE, "It is used as text, by its words."))
    verdicts |= dict.fromkeys(texts.left_out, ("not used", "Formulas cannot read its words."))
    features = tuple(name for name in features if name not in texts.left_out)
    findings = [finding for target in targets for finding in target.findings]
    lags, about_lags = find_unknown_lags(table, features, predicted, book)
    plausible = {}
    if not settings.keep_outliers:
        plausible = plausible_inputs(table.blanked(lags), ordinary, predicted, labelled)
    findings += [*_about(verdicts, leaks), *about_lags, *about_wild_inputs(table, plausible)]
    new = np.any([target.new for target in targets], axis=0) & ~labelled
    worded = [] if settings.group else [table[name] for name in texts.by_words]
    validation, about_texts = with_new_texts_held_out(hold_out.validation, worded, labelled, new)
    findings += [*texts.findings, *hold_out.findings, *about_texts]
    verdicts |= {target.column.name: ("target", target.reason) for target in targets}
    reasons = {column.name: verdicts[column.name] for column in table.columns}
    return Roles(
        tuple(
            TargetRole(t.column.name, t.task, t.labelled, t.new, formula_sources=found.sources)
            for t, found in zip(targets, traced, strict=True)
        ),
        features,
        reasons,
        validation,
        hold_out.group,
        hold_out.time,
        tuple(findings),
        plausible,
        lags,
        texts.by_words,
        hold_out.codes,
    )


def _named(table: Table, names: tuple[str, ...], option: str, targets: set[str]) -> set[str]:
    found = {find_column(table, name, option).name for name in names}
    if both := sorted(found & targets):
        raise OptionError(
            f"Column '{both[0]}' is to be predicted, so it cannot be in {option}. "
            "Take it out, or name another --target."
        )
    return found


def _idle(
    table: Table, columns: Sequence[Column], targets: Sequence[TargetColumn]
) -> dict[str, RoleAndReason]:
    """Return why no target can learn from a column, for each column of which that is so."""
    idle = {}
    for column in columns:
        first, *others = (why_unusable(table, column, target) for target in targets)
        if first and all(others):
            idle[column.name] = first
    return idle


def _verdict(
    table: Table,
    column: Column,
    targets: Sequence[TargetColumn],
    leaks: Mapping[str, str],
    idle: Mapping[str, RoleAndReason],
) -> RoleAndReason:
    if column.name == table.index:
        return "index", "It labels the rows."
    if column.position is None:
        return "computed", "A computed column is an input only when it is named in features."
    if column.name in leaks:
        return LEAK, leaks[column.name]
    if column.name in idle:
        return idle[column.name]
    if any(is_repeated_identifier(column, target) for target in targets):
        return "identifier", "It says whom or what each row is about, and repeats."
    is_date = column.type.kind == "date"
    return FEATURE, "It is used as a trend, a season and a day of the week." if is_date else ""


def _keep_the_only_input(verdicts: dict[str, RoleAndReason]) -> None:
    if all(role != FEATURE for role, _ in verdicts.values()):
        for name in [name for name, (role, _) in verdicts.items() if role == COUNTER][-1:]:
            verdicts[name] = FEATURE, "It rises like a row counter, but it is the only input."


def _about(verdicts: Mapping[str, RoleAndReason], leaks: Mapping[str, str]) -> list[Finding]:
    findings = about_leaks(
        {name: why for name, why in leaks.items() if verdicts[name][0] == LEAK},
        {name: why for name, why in leaks.items() if verdicts[name][0] == FEATURE},
    )
    carried = [
        f"'{name}' ({role})"
        for name, (role, _) in verdicts.items()
        if role in ("identifier", COUNTER, "constant", "empty", "free text")
    ]
    if carried:
        findings.append(Finding(f"Not used as inputs: {first_few(carried, 8)}.", warning=False))
    return findings


def _no_features(
    table: Table, targets: Sequence[TargetColumn], verdicts: Mapping[str, RoleAndReason]
) -> DataError:
    roles = first_few(f"'{name}' ({role})" for name, (role, _) in verdicts.items())
    why = f"Left out: {roles}. To use one anyway, name it in --features."
    if not roles:
        why = "Add the columns that it depends on."
    names = first_few(f"'{target.column.name}'" for target in targets)
    return DataError(f"Sheet '{table.sheet}' has no column to predict {names} from. {why}")
