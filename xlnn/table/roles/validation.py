"""Resolve the options, and the dependence found among the rows, into a `Validation`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from xlnn.common.wording import first_few
from xlnn.settings import Settings
from xlnn.table.base import Finding, Table
from xlnn.table.dependence.entities import Grouping, named_by
from xlnn.table.dependence.schemes import Dependence, find_dependence
from xlnn.table.dependence.search import Search
from xlnn.table.dependence.times import is_usable, outgrown_inputs, serial_number, tells_the_time
from xlnn.table.dependence.variables import ColumnVector, Sample
from xlnn.table.roles.group_and_time import (
    given_group,
    given_time,
    is_repeated_identifier,
    meets_known_ones,
)
from xlnn.table.roles.identifiers import COUNTER, FEATURE, RoleAndReason
from xlnn.table.roles.target import TargetColumn
from xlnn.table.roles.text import describes_rows
from xlnn.table.timeline import Timeline, find_timelines
from xlnn.table.validation import Validation

# The roles of the columns that may tell groups apart or tell the time.
_TELLING = (FEATURE, COUNTER, "identifier", "index", "excluded", "not used")
_ROW_NAMES = (COUNTER, "identifier", "index")
_KNOWN_ONES = FEATURE, "It says whom or what each row is about, and is used as a category."
_HELD_TOGETHER = "group", "Rows that share its value are held out together."


@dataclass(frozen=True)
class HoldOut:
    """How rows are held out, and what that means for the columns."""

    validation: Validation
    group: str | None
    time: str | None
    verdicts: dict[str, RoleAndReason]  # the roles that it changes
    codes: tuple[str, ...]  # the inputs that name known groups
    findings: tuple[Finding, ...]


def given_validation(settings: Settings, table: Table) -> tuple[Validation, str | None]:
    """Return the scheme that the options alone ask for, and the name of the group column."""
    group = given_group(table, settings.group, ())
    grouping = named_by(ColumnVector(group)) if group else None
    dependence = Dependence(given_time(table, settings.time, ()), grouping=grouping)
    return _validation(settings, dependence), group.name if group else None


def choose_hold_out(
    table: Table,
    settings: Settings,
    targets: Sequence[TargetColumn],
    verdicts: Mapping[str, RoleAndReason],
    named: Collection[str],
) -> HoldOut:
    """Make the held-out rows as hard as the rows to predict. `named` are the `features` given."""
    group = given_group(table, settings.group, targets)
    time = given_time(table, settings.time, targets)
    changed = {
        name: _KNOWN_ONES
        for name, (role, _) in verdicts.items()
        if role == "identifier" and any(meets_known_ones(table[name], t) for t in targets)
    }
    roles = {name: role for name, (role, _) in {**verdicts, **changed}.items()}
    variables = [
        ColumnVector(column) for column in table.columns if roles.get(column.name) in _TELLING
    ]
    inputs = tuple(variable for variable in variables if roles[variable.name] == FEATURE)
    row_names = [v for v in variables if roles[v.name] in _ROW_NAMES]
    searches = [_search(settings, target, variables, inputs, row_names) for target in targets]

    found = Dependence(time)
    if settings.test_size != 0:  # the targets share their folds, so the strictest need decides
        each = [find_dependence(search, time, assume=not (group or time)) for search in searches]
        found = max(each, key=lambda one: bool(one.timeline) + bool(one.grouping))
    findings = _findings(found if time is None else replace(found, timeline=None))

    identity = None
    if group:
        found = replace(found, grouping=named_by(ColumnVector(group)))
        changed[group.name] = verdicts[group.name] if group.name in named else _HELD_TOGETHER
    elif found.grouping and searches[0].holds_names(found.grouping):
        name = found.grouping.names[0]
        if roles[name] in (FEATURE, "identifier"):
            identity = name if found.known_ones_come and settings.model == "auto" else None
            if identity or found.strangers < 1 or all(item.name == name for item in inputs):
                changed[name] = _KNOWN_ONES
            elif name not in named and (not found.assumed or name in searches[0].identifiers):
                changed[name] = _HELD_TOGETHER
    if found.timeline:
        series = _numbered_series(searches[0], found.timeline)
        changed = {name: _KNOWN_ONES for name in series if roles[name] == FEATURE} | changed
    codes = tuple(name for name, verdict in changed.items() if verdict is _KNOWN_ONES)
    for name in found.timeline.names if found.timeline else ():
        role, reason = changed.get(name) or verdicts[name]
        changed[name] = role, f"{reason} Held-out rows are later in it than training rows."
    return HoldOut(
        _validation(settings, found, identity),
        ",".join(found.grouping.names) if found.grouping else None,
        ",".join(found.timeline.names) if found.timeline else None,
        changed,
        codes,
        findings,
    )


def _numbered_series(search: Search, timeline: Timeline) -> list[str]:
    """The columns whose numbers only tell a panel's series apart, as a shop's number does."""
    panels = search.panels(timeline)
    return [one.names[0] for one in panels if search.key(one).is_whole and search.holds_names(one)]


def _search(
    settings: Settings,
    target: TargetColumn,
    variables: Sequence[ColumnVector],
    inputs: tuple[ColumnVector, ...],
    row_names: Sequence[ColumnVector],
) -> Search:
    classify = target.task != "regression"
    sample = Sample(inputs, ColumnVector(target.column), classify, target.labelled, target.new)
    columns = [variable.column for variable in variables]
    timelines = []
    if not settings.time:
        timelines = [*find_timelines(columns), *outgrown_inputs(sample)]
        timed = {name for timeline in timelines for name in timeline.names}
        timelines += filter(None, (serial_number(v) for v in row_names if v.name not in timed))
    keys = [] if settings.group else variables
    identifiers = {key.name for key in keys if is_repeated_identifier(key.column, target)}
    timelines = [timeline for timeline in timelines if is_usable(timeline, sample)]
    return Search(sample, timelines, keys, identifiers, partial(_is_text, target))


def _is_text(target: TargetColumn, key: ColumnVector) -> bool:
    return describes_rows(key.column, target.labelled & key.column.filled, target.column.values)


def _validation(settings: Settings, found: Dependence, identity: str | None = None) -> Validation:
    def scheme(timeline: Timeline | None, grouping: Grouping | None, stands_for: str) -> Validation:
        return Validation(
            settings.folds,
            settings.test_size,
            settings.seed,
            groups=np.asarray(grouping.groups, np.int64) if grouping else None,
            time=timeline.values if timeline else None,
            horizon=found.horizon,
            stands_for=stands_for,
            time_inputs=timeline.names if timeline else (),
        )

    easier = None
    if identity:
        rows = f"{'later' if found.timeline else 'more'} rows of a known '{identity}'"
        easier = scheme(found.timeline, found.subgroups, rows)
    elif found.assumed:
        easier = scheme(None, None, "rows that are shuffled in among those it learnt from")
    timeline, grouping = found.strangers_timeline, found.grouping
    hard = scheme(timeline, grouping, _hard_rows(timeline, grouping))
    return replace(hard, strangers=found.strangers, easier=easier, identity=identity)


def _hard_rows(timeline: Timeline | None, grouping: Grouping | None) -> str:
    rows = "later rows" if timeline else "rows"
    if grouping is None:
        return rows
    if grouping.kind == "named":
        return f"{rows} of a new '{grouping.names[0]}'"
    return f"{rows} that have no close relative among those it learnt from"


def _findings(found: Dependence) -> tuple[Finding, ...]:
    """Say what was detected, and how to turn it off."""
    notices = []
    if found.timeline:
        names = first_few(map(repr, found.timeline.names))
        later = "later" if found.assumed or tells_the_time(found.timeline) else "higher"
        why = "The target drifts with" if found.assumed else f"The rows to predict are {later} in"
        notices.append(
            f"{why} {names}, so the model is tested on {later} rows than it learnt from. "
            "Turn this off with --time none."
        )
    if found.grouping:
        names = first_few(map(repr, found.grouping.names), 4)
        which = {
            "named": f"share a {names}",
            "implied": f"agree in {names} seem to be about one thing, and",
            "near-copies": f"are all but copies in {names}",
            "stretches": f"are close in {names}",
        }[found.grouping.kind]
        option = "time" if found.grouping.kind == "stretches" else "group"
        notices.append(
            f"Rows that {which} are held out together as a group, to measure the error on ones "
            f"never seen before. Turn this off with --{option} none."
        )
    return tuple(Finding(notice, warning=False) for notice in notices)
