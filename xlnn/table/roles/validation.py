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
from xlnn.table.dependence.times import is_usable, outgrown_inputs, tells_the_time
from xlnn.table.dependence.variables import Sample, Variable
from xlnn.table.roles.group_and_time import (
    given_group,
    given_time,
    is_repeated_identifier,
    meets_known_ones,
)
from xlnn.table.roles.identifiers import COUNTER, FEATURE, Verdict
from xlnn.table.roles.target import TargetColumn
from xlnn.table.roles.text import describes_rows
from xlnn.table.timeline import Timeline, find_timelines
from xlnn.table.validation import Validation

# The roles of the columns that may tell groups apart or tell the time.
_TELLING = (FEATURE, COUNTER, "identifier", "index", "excluded", "not used")
_KNOWN_ONES = FEATURE, "It says whom or what each row is about, and is used as a category."
_HELD_TOGETHER = "group", "Rows that share its value are held out together."


@dataclass(frozen=True)
class HoldOut:
    """How rows are held out, and what that means for the columns."""

    validation: Validation
    group: str | None
    time: str | None
    verdicts: dict[str, Verdict]  # the roles that it changes
    codes: tuple[str, ...]  # the inputs that name known groups
    findings: tuple[Finding, ...]


def given_validation(settings: Settings, table: Table) -> tuple[Validation, str | None]:
    """Return the scheme that the options alone ask for, and the name of the group column."""
    group = given_group(table, settings.group, ())
    grouping = named_by(Variable(group)) if group else None
    dependence = Dependence(given_time(table, settings.time, ()), grouping=grouping)
    return _validation(settings, dependence), group.name if group else None


def choose_hold_out(
    table: Table,
    settings: Settings,
    targets: Sequence[TargetColumn],
    verdicts: Mapping[str, Verdict],
    named: Collection[str],
) -> HoldOut:
    """Make the held-out rows as hard as the rows to predict. `named` are the `features` given."""
    group, time = (
        given_group(table, settings.group, targets),
        given_time(table, settings.time, targets),
    )
    variables = [Variable(c) for c in table.columns if verdicts.get(c.name, ("",))[0] in _TELLING]
    known = [
        variable.name
        for variable in variables
        if verdicts[variable.name][0] == "identifier"
        and any(meets_known_ones(variable.column, target) for target in targets)
    ]
    changed = dict.fromkeys(known, _KNOWN_ONES)
    inputs = tuple(v for v in variables if v.name in known or verdicts[v.name][0] == FEATURE)
    searches = [_search(settings, target, variables, inputs) for target in targets]
    found = Dependence(time)
    if settings.test_size != 0:
        each = [find_dependence(search, time, assume=not (group or time)) for search in searches]
        found = max(each, key=lambda one: bool(one.timeline) + bool(one.grouping))
    findings = _findings(found if time is None else replace(found, timeline=None))

    search, identity = searches[0], None
    if group:
        found = replace(found, grouping=named_by(Variable(group)))
    grouping, timeline = found.grouping, found.timeline
    if grouping and (group or search.holds_names(grouping)):
        name = grouping.names[0]
        may_be_input = verdicts[name][0] in (FEATURE, "identifier")
        has_other_inputs = any(variable.name != name for variable in inputs)
        if found.known_ones_come and may_be_input and settings.model == "auto":
            identity = name
        if identity or (
            may_be_input and not group and (found.strangers < 1 or not has_other_inputs)
        ):
            changed[name] = _KNOWN_ONES
        elif name not in named and (group or not found.assumed or name in search.identifiers):
            changed[name] = _HELD_TOGETHER
    for panel in search.panels(timeline) if timeline else ():
        name = panel.names[0]
        if (
            verdicts[name][0] == FEATURE
            and search.key(panel).is_whole
            and search.holds_names(panel)
        ):
            changed.setdefault(name, _KNOWN_ONES)
    codes = [name for name, verdict in changed.items() if verdict is _KNOWN_ONES]
    for name in timeline.names if timeline else ():
        role, reason = changed.get(name) or verdicts[name]
        changed[name] = role, f"{reason} Held-out rows are later in it than training rows."
    return HoldOut(
        _validation(settings, found, identity),
        ",".join(grouping.names) if grouping else None,
        ",".join(timeline.names) if timeline else None,
        changed,
        tuple(codes),
        findings,
    )


def _search(
    settings: Settings,
    target: TargetColumn,
    variables: Sequence[Variable],
    inputs: tuple[Variable, ...],
) -> Search:
    classify = target.task != "regression"
    sample = Sample(inputs, Variable(target.column), classify, target.labelled, target.new)
    columns = [variable.column for variable in variables]
    timelines = [] if settings.time else [*find_timelines(columns), *outgrown_inputs(sample)]
    keys = [] if settings.group else variables
    identifiers = {key.name for key in keys if is_repeated_identifier(key.column, target)}
    timelines = [timeline for timeline in timelines if is_usable(timeline, sample)]
    return Search(sample, timelines, keys, identifiers, partial(_is_text, target))


def _is_text(target: TargetColumn, key: Variable) -> bool:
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
