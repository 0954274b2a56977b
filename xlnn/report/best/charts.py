"""The charts of the best sheet: a goal along one input, with the others as in the best choice."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xlnn.books.number_formats import currency, shows_percent, shows_time
from xlnn.model.inputs import label_text
from xlnn.optimization.appraisal import Appraisal
from xlnn.optimization.problem import IMPOSSIBLE
from xlnn.optimization.solve import MATTERS, Solution
from xlnn.report.axes import fitted_axis, input_axis
from xlnn.report.best.table import goal_format
from xlnn.report.page import short
from xlnn.sheet import Axis, Value

_MOST_CHARTS, _MOST_GOALS = 4, 3
_BARS = 10
_RULED_OUT = "Ruled out"


@dataclass(frozen=True)
class Profile:
    """One chart's figures and labels."""

    title: str
    header: list[Value]
    rows: list[list[Value]]
    x_axis: Axis
    y_axis: Axis
    is_bars: bool


def profiles(solution: Solution, appraisal: Appraisal) -> Iterator[Profile]:
    """For the first goals that rest on a prediction, along the inputs that move them most."""
    problem, found = solution.problem, solution.profiles
    numbers = [n for n in (*problem.objectives, *problem.limits) if problem.is_predicted[n]]
    first_of_label = {problem.goals[number].label: number for number in reversed(numbers)}
    numbers = [number for number in numbers if number in first_of_label.values()][:_MOST_GOALS]
    hidden = {column.name for column in problem.space.rows.columns if column.hidden}
    may_show = [problem.space.variables[j].name not in hidden for j in problem.space.searched]
    for number in numbers:
        effects = np.where(may_show, found.effects[number], 0)
        ranked = np.argsort(-effects, kind="stable")[: max(2, _MOST_CHARTS // len(numbers))]
        charted = [int(j) for j in ranked if effects[j] >= MATTERS]
        if charted:
            shown = found.measures.values[
                number, np.isin(found.moved, charted) & (found.tiers < IMPOSSIBLE)
            ]
            own = goal_format(problem, appraisal, number)
            says_unit = shows_percent(own) or shows_time(own) or currency(own)
            y_axis = fitted_axis(problem.goals[number].label, shown, own if says_unit else None)
            yield from (_profile(solution, number, j, y_axis) for j in charted)


def _profile(solution: Solution, number: int, j: int, y_axis: Axis) -> Profile:
    problem, found = solution.problem, solution.profiles
    item, goal = problem.space.variables[problem.space.searched[j]].item, problem.goals[number]
    own = (found.moved == j) & (found.tiers < IMPOSSIBLE)
    x, y, tiers = found.choices[own, j], found.measures.values[number, own], found.tiers[own]
    best = int(np.flatnonzero(x == solution.choices[0, j])[0])
    is_open = tiers <= tiers[best]
    if item.kind == "category":
        order = np.lexsort(
            (-found.measures.gains[number, own], ~is_open, np.arange(len(x)) != best)
        )[:_BARS]
        labels = [short(label_text(level)) for level in item.shown(x)]
        bars: list[list[Value]] = [
            [labels[k] + ("" if is_open[k] else " (ruled out)"), float(y[k])] for k in order
        ]
        title = f"{short(goal.label)} by {short(item.name)}"
        return Profile(title, [item.name, goal.label], bars, Axis(short(item.name)), y_axis, True)
    # The dashed line runs on to the first open point, so that the curve has no gap.
    is_dashed = np.convolve(~is_open, np.ones(3))[1:-1] > 0
    series = {"Allowed": is_open, "Best": np.arange(len(x)) == best}
    series |= {_RULED_OUT: is_dashed} if is_dashed.any() else {}
    rows: list[list[Value]] = [
        [float(x[k]), *(float(y[k]) if drawn[k] else None for drawn in series.values())]
        for k in range(len(x))
    ]
    title = f"{short(goal.label)} as {short(item.name)} varies"
    return Profile(title, [item.name, *series], rows, input_axis(item, x), y_axis, False)
