"""The design space: what a choice sets, what follows from that, and what the model makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xlnn.common.wording import first_few
from xlnn.errors import DataError, OptionError
from xlnn.model.inputs import UNSEEN
from xlnn.model.model import Model
from xlnn.model.ops import Floats
from xlnn.optimization.computed import Definition, Definitions
from xlnn.optimization.goals import Goal
from xlnn.optimization.identities import Identity, find_identities
from xlnn.optimization.support import Query, Rule, find_rules
from xlnn.optimization.variables import Variable, describe_variable, fixed, split_setting, varied
from xlnn.settings import Settings
from xlnn.table.base import Table
from xlnn.table.selection import no_such_column

MAX_FREE = 100  # variables; the less important ones beyond that keep their typical values
_ENOUGH_COMPLETE = 0.5  # of the rows
_SAMPLE = 5_000  # real rows, from which the rules and the starting points are drawn


class _Request(NamedTuple):
    """One use of option fix or vary."""

    option: str
    column: str
    value: str


@dataclass(frozen=True)
class DesignSpace:
    """Every choice that may be made. The search moves the `searched` variables alone."""

    rows: Table  # the real ones
    variables: tuple[Variable, ...]  # in the sheet's order
    identities: tuple[Identity, ...]
    definitions: tuple[Definition, ...]
    rules: tuple[Rule, ...]
    weights: Floats  # [variables]: each one's share of the importance
    held: tuple[int, ...]  # the variables that were held still without being asked

    @cached_property
    def searched(self) -> list[int]:
        """The variables that are free, and that no identity works out."""
        worked_out = {identity.variable for identity in self.identities}
        return [j for j, v in enumerate(self.variables) if v.is_free and j not in worked_out]

    @cached_property
    def observed(self) -> Floats:
        """[rows, searched]: the real rows, brought within what each variable may take."""
        chosen = [self.variables[j] for j in self.searched]
        return (
            np.array([v.snap(v.observed) for v in chosen])
            .reshape(-1, len(self.variables[0].observed))
            .T
        )

    def points(self, searched: Floats) -> Floats:
        """[points, searched] -> [points, variables]."""
        points = np.empty((len(searched), len(self.variables)), order="F")
        points[:] = [variable.low for variable in self.variables]
        points[:, self.searched] = searched
        for identity in self.identities:
            if self.variables[identity.variable].is_free:
                points[:, identity.variable] = identity(points)
        return points

    def overreach(self, points: Floats) -> Floats:
        """[points]: how far the identities take variables beyond what they may be."""
        total = np.zeros(len(points))
        for identity in self.identities:
            variable, called_for = self.variables[identity.variable], identity(points)
            allowed = called_for.clip(variable.low, variable.high)
            if variable.given and variable.options is not None:
                allowed = variable.snap(called_for)
            slack = 0 if variable.is_free else identity.slack
            beyond = (np.abs(called_for - allowed) - slack).clip(0) / variable.observed.std()
            total += np.nan_to_num(beyond, nan=1)
        return total

    def breaches(self, points: Floats, rules: Sequence[Rule] | None = None) -> Floats:
        """[rules, points]. A value beyond the real rows' range is judged as one at its end."""
        rules = self.rules if rules is None else rules
        inside = np.asfortranarray(points.clip(*self._observed_range))
        return np.array([rule.breach(inside) for rule in rules]).reshape(-1, len(points))

    def table(self, points: Floats) -> Table:
        """Return the points as rows, with the computed columns that need no prediction."""
        columns = tuple(v.column(points[:, j]) for j, v in enumerate(self.variables))
        table = Table("", "", np.arange(len(points)), columns)
        for definition in self.definitions:
            if not definition.targets:
                table = definition.added_to(table)
        return table

    def targets_of(self, goal: Goal) -> set[str]:
        """The targets that a goal rests on, through computed columns too."""
        names = {name for side in goal.expressions for name in side.columns}
        behind = (d.targets for d in self.definitions if d.name in names)
        return set().union(*(side.targets for side in goal.expressions), *behind)

    @cached_property
    def _observed_range(self) -> tuple[Floats, Floats]:
        low, high = np.array([(v.observed.min(), v.observed.max()) for v in self.variables]).T
        return low, high


def expression_texts(model: Model, settings: Settings) -> dict[str, str]:
    """The `apply` columns that a goal can name: the model's own, and those of this run."""
    given = {c.name: c.expression for c in settings.apply if isinstance(c.expression, str)}
    return given | dict(model.computed)


def design_space(
    model: Model, table: Table, goals: Sequence[Goal], settings: Settings
) -> DesignSpace:
    """Work out what may be chosen, from a table that holds every input of the model."""
    rows = _evidence(model, table)
    sample = _sample(rows)
    texts = expression_texts(model, settings)
    names = [*dict.fromkeys([*table.names, *texts])]
    asked = [_Request("fix", *split_setting(text, names, "fix")) for text in settings.fix]
    asked += [_Request("vary", *split_setting(text, names, "vary")) for text in settings.vary]

    # A column that the model does not read may still be in a goal, if its value is not in doubt.
    settable = {item.name for item in (*model.inputs, *model.sources)}
    settable |= {c.name for c in sample.columns if len(set(c.values[c.filled].tolist())) == 1}
    named = {request.column for request in asked}.intersection(table.names).difference(texts)
    settable |= {name for name in named if _is_typed(rows, name)}
    wanted = {*model.features, *(n for g in goals for side in g.expressions for n in side.columns)}
    definitions = Definitions(model, sample, texts, settable).needed_for(wanted)
    wanted |= {name for definition in definitions for name in definition.expression.columns}
    wanted -= {definition.name for definition in definitions}
    _refuse_unsettable(model, table, wanted, settable)
    variables = {c.name: describe_variable(c) for c in sample.columns if c.name in wanted}
    _refuse_misplaced(model, table, asked, variables, definitions)
    for option, name, text in asked:
        variables[name] = (fixed if option == "fix" else varied)(variables[name], text)

    weights = _weights(model, list(variables), definitions)
    ranked = np.argsort(-weights, kind="stable").tolist()
    chosen, held = _with_some_held(model, list(variables.values()), ranked)
    related = [
        j for j in ranked if chosen[j].given or chosen[j].is_free or chosen[j].item.kind == "date"
    ]
    complete = _in_complete_rows(chosen, sample, related)
    identities = find_identities(complete, sorted(related))
    rules = find_rules(complete, related, {identity.variable for identity in identities})
    space = DesignSpace(
        rows, tuple(chosen), tuple(identities), tuple(definitions), (), weights, held
    )
    if model.query:
        rules.append(Query(lambda points: model.outside_query(space.table(points))))
    return replace(space, rules=tuple(rules))


def _sample(rows: Table) -> Table:
    if len(rows.rows) <= _SAMPLE:
        return rows
    chosen = np.random.default_rng(0).choice(len(rows.rows), _SAMPLE, replace=False)
    return rows.take(np.sort(chosen))


def _in_complete_rows(
    variables: Sequence[Variable], rows: Table, among: Sequence[int]
) -> Sequence[Variable]:
    """A typical value in place of a blank would hide how the variables go together."""
    is_complete = np.ones(len(rows.rows), bool)
    for column in (rows[variables[j].name] for j in among):
        is_complete &= column.filled | column.type.tick
    if is_complete.mean() < _ENOUGH_COMPLETE:
        return variables
    return [replace(variable, observed=variable.observed[is_complete]) for variable in variables]


def _is_typed(table: Table, name: str) -> bool:
    """Whether a column's cells are typed in, rather than formulas."""
    return (int(table.rows[0]), table[name].position) not in table.formulas


def _evidence(model: Model, table: Table) -> Table:
    """The rows that say what the model knows: inside its query and range, with an answer."""
    is_known = ~model.outside_query(table)
    for item in (*model.inputs, *model.sources):
        if item.width == 1 and item.name in table.names:
            numbers = item.numbers(table[item.name].values)
            if item.kind == "category":  # one that only feeds a computed input stores no labels
                is_known &= (numbers != UNSEEN) | (not item.levels)
            else:  # a number that the model reads as blank, since it is wild, is out of range too
                is_inside = (item.low <= numbers) & (numbers <= item.high)
                is_known &= is_inside | ~table[item.name].filled
    if not is_known.any():
        raise DataError(
            f"No row of sheet '{table.sheet}' is like those that the model '{model.name}' learnt "
            "from. Name the sheet that it was trained on with --sheet, or train again."
        )
    answers = [
        column.filled
        for column in table.columns
        if column.name in model.targets and not column.type.tick
    ]
    is_answered = is_known & np.any(answers, axis=0)
    return table.take(np.flatnonzero(is_answered if is_answered.any() else is_known))


def _refuse_unsettable(model: Model, table: Table, wanted: set[str], settable: set[str]) -> None:
    columns = {column.name: column for column in table.columns}
    for name in sorted(wanted):
        if name not in columns or columns[name].position is None:
            raise OptionError(
                f"Column '{name}' cannot be worked out for a new choice. Give it to --apply as an "
                "expression of the sheet's columns, not as a Python function, and train again."
            )
        if name not in settable:
            targets = ",".join([*model.targets, name])
            raise OptionError(
                f"A goal needs '{name}', which the model '{model.name}' neither predicts nor "
                f'predicts from. If it is an outcome, train with --target "{targets}". If it is '
                "yours to choose, give its value with --fix."
            )


def _refuse_misplaced(
    model: Model,
    table: Table,
    asked: Sequence[_Request],
    variables: dict[str, Variable],
    definitions: Sequence[Definition],
) -> None:
    """Refuse a fix or a vary that names anything but a variable, or one variable twice."""
    sources = {d.name: sorted(d.expression.expression.columns) for d in definitions}
    seen = set()
    for option, name, _ in asked:
        if name in model.targets:
            reason = "the model predicts. Make it a goal instead"
        elif name in sources:
            reason = f"is worked out from {first_few(sources[name])}. Set those, or make it a goal"
        elif name in seen:
            reason = "is already fixed or varied. Name it once"
        elif name in variables:
            seen.add(name)
            continue
        elif name in table.names:
            reason = f"the model does not use. Choose from {first_few(variables, 12)}"
        else:
            raise no_such_column(table.sheet, name, option, list(variables))
        raise OptionError(f"Option {option} names '{name}', which {reason}.")


def _weights(model: Model, names: Sequence[str], definitions: Sequence[Definition]) -> Floats:
    """A computed input passes its importance on to the columns that it is made from."""
    equal = [1 / len(model.inputs)] * len(model.inputs)
    shares = np.mean(
        [head.importance if any(head.importance) else equal for head in model.heads], 0
    )
    weights = dict(zip(model.features, shares.tolist(), strict=True))
    for definition in reversed(definitions):
        for source in definition.expression.columns:
            weights[source] = weights.get(source, 0) + weights.get(definition.name, 0)
    return np.array([weights.get(name, 0.0) for name in names])


def _with_some_held(
    model: Model, variables: list[Variable], ranked: Sequence[int]
) -> tuple[list[Variable], tuple[int, ...]]:
    """Nobody can choose a past date or a text by the model, so those stay still unless named."""
    texts = {item.name for item in model.inputs if item.width > 1 or item.type.kind == "text"}
    held, free = [], 0
    for j in ranked:
        variable = variables[j]
        if variable.given or not variable.is_free:
            continue
        if variable.item.kind == "date":
            variables[j] = variable.held_at(variable.high)
        elif variable.name in texts or free == MAX_FREE:
            variables[j] = variable.held_at(variable.item.typical)
        else:
            free += 1
            continue
        held.append(j)
    return variables, tuple(sorted(held))
