"""The table of the best sheet: a row for each choice, with its inputs and then what to expect."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from xlnn.books.number_formats import PERCENT, own_format, plain_format
from xlnn.common.names import name_key
from xlnn.common.wording import first_few
from xlnn.optimization.appraisal import Appraisal
from xlnn.optimization.problem import SearchProblem
from xlnn.optimization.solve import Solution
from xlnn.report.data_copy import DATA_SUFFIX
from xlnn.report.predictions import prediction_fields
from xlnn.sheet import Field
from xlnn.table.base import Column

CHANCE = "Chance of meeting the limits"


def best_fields(solution: Solution, appraisal: Appraisal) -> list[Field]:
    """The inputs, the prediction columns, the other goals, and the evidence for each choice."""
    problem, scored = solution.problem, appraisal.scored
    rows = problem.space.rows
    added = [
        f for prediction in scored.predictions for f in prediction_fields(problem.model, prediction)
    ]
    added += _goal_fields(problem, appraisal)
    if appraisal.chance is not None:
        added.append(Field(CHANCE, appraisal.chance, "0%"))
    added.append(Field("Nearest row", rows.rows[appraisal.nearest]))
    added += [
        Field(f"{column.name} in that row", column.values[appraisal.nearest], column.number_format)
        for column in rows.columns
        if column.name in problem.model.targets and not column.hidden
    ]
    added.append(Field("Note", _notes(solution, appraisal)))
    taken = {name_key(field.header) for field in added}
    places = {column.name: place for place, column in enumerate(rows.columns)}
    inputs = sorted(scored.table.columns, key=lambda column: places.get(column.name, len(places)))
    return [*(_input_field(column, taken) for column in inputs), *added]


def goal_format(problem: SearchProblem, appraisal: Appraisal, number: int) -> str:
    """The number format of a goal's quantity."""
    goal = problem.goals[number]
    outputs = [
        (problem.model.targets[o.target].target, o.detail) for o in goal.quantity.outputs.values()
    ]
    are_chances = outputs and all(not target.has_ranges for target, _ in outputs)
    if are_chances and goal.label.startswith("P(") and not goal.quantity.columns:
        return PERCENT
    if goal.name and outputs:
        return outputs[0][0].detail_format
    columns = (c for c in problem.space.rows.columns if c.name == goal.name)
    own = next((own_format(column.number_format) for column in columns), None)
    return own or plain_format(float(np.abs(appraisal.measures.values[number]).max()), 4)


def _input_field(column: Column, taken: set[str]) -> Field:
    header = column.name + DATA_SUFFIX if name_key(column.name) in taken else column.name
    values = column.values
    if (
        values.dtype.kind == "f"
        and (np.abs(values) < 2**53).all()
        and (values == values.round()).all()
    ):
        values = values.astype(np.int64)
    return Field(header, values, column.number_format)


def _goal_fields(problem: SearchProblem, appraisal: Appraisal) -> Iterator[Field]:
    """The quantities that no other column shows, such as Price * Units."""
    shown = set(appraisal.scored.table.names)
    for number, goal in enumerate(problem.goals):
        if goal.label in shown or goal.name in goal.quantity.outputs:
            continue
        shown.add(goal.label)
        number_format = goal_format(problem, appraisal, number)
        yield Field(goal.label, appraisal.measures.values[number], number_format)
        heads = [problem.model.targets[name] for name in problem.space.targets_of(goal)]
        if heads and all(head.target.has_ranges for head in heads):
            low, high = appraisal.ends[:, number]
            yield Field(f"Low {goal.label}", low, number_format)
            yield Field(f"High {goal.label}", high, number_format)


def _notes(solution: Solution, appraisal: Appraisal) -> NDArray[np.object_]:
    problem, space = solution.problem, solution.problem.space
    notes = [[note] if note else [] for note in appraisal.scored.notes.tolist()]
    for number, misses in zip(problem.limits, appraisal.misses, strict=True):
        for choice in np.flatnonzero(misses):
            notes[choice].append(f"misses {problem.goals[number].text}")
    breaches = space.breaches(space.points(solution.choices), solution.waived)
    for rule, breach in zip(solution.waived, breaches, strict=True):
        names = first_few(space.variables[j].name for j in sorted(rule.variables))
        for choice in np.flatnonzero(breach) if names else ():
            notes[choice].append(f"no real row combines {names} like this")
    return np.array(["; ".join(dict.fromkeys(own)) or None for own in notes], object)
