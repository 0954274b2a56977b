"""What to expect of each choice: its predictions, how sure they are, and the nearest real row."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from xlnn.model.model import Scored
from xlnn.model.ops import Floats, Indices
from xlnn.model.targets import Prediction
from xlnn.optimization.problem import Measures, SearchProblem
from xlnn.optimization.solve import Solution
from xlnn.optimization.space import DesignSpace

SUREST = 0.99  # a 90% range says too little about the tails to promise more
_DRAWS = 2_000
_RANGE = (0.05, 0.95)
# Added to a variable's importance, in the distance to a real row.
_LEAST_WEIGHT, _FIXED_WEIGHT = 0.02, 1.0


@dataclass(frozen=True)
class Appraisal:
    """The last axis of each array runs over the choices, best first."""

    scored: Scored  # with every head
    measures: Measures
    misses: NDArray[np.bool_]  # [limits, choices]
    ends: Floats  # [2, goals, choices]: the 90% range of each goal's real outcome
    chance: Floats | None  # that the real outcome keeps to the limits; None if none is in doubt
    nearest: Indices  # among the real rows


def appraise(solution: Solution) -> Appraisal:
    """Judge the choices by drawing real outcomes round their predictions."""
    problem, count = solution.problem, len(solution.choices)
    points = problem.space.points(solution.choices)
    table = problem.space.table(points)
    scored = problem.model.score(table)
    measures = problem.measure_table(table, scored.predictions)
    outcomes = problem.measure_table(
        table.take(np.arange(count).repeat(_DRAWS)), _draws(scored.predictions)
    )
    return Appraisal(
        scored,
        measures,
        problem.margins(measures) < 0,
        np.quantile(outcomes.values.reshape(-1, count, _DRAWS), _RANGE, axis=2, method="hazen"),
        _chance(problem, outcomes, count),
        np.array([_nearest(problem.space, scored, choice) for choice in range(count)]),
    )


def _draws(predictions: Sequence[Prediction]) -> list[Prediction]:
    """[choices * draws] of outcomes, each as a prediction that is certain.

    They are a Latin hypercube, so one target's are exact, and the targets err independently.
    """
    shares, rng = (np.arange(_DRAWS) + 0.5) / _DRAWS, np.random.default_rng(0)
    normal = NormalDist()
    widths = np.array([normal.inv_cdf(share) for share in shares]) / normal.inv_cdf(_RANGE[1])
    drawn = []
    for prediction in predictions:
        order, outputs = rng.permutation(_DRAWS), prediction.outputs
        if prediction.ends is None:
            classes = (outputs.cumsum(1)[:, None, :-1] < shares[order, None]).sum(2)
            drawn.append(Prediction(prediction.target, np.eye(outputs.shape[1])[classes.ravel()]))
        else:  # a split normal distribution, whose 90% range is the prediction's own
            below, above = np.abs(prediction.ends - outputs).T[:, :, None]
            values = (outputs + widths[order] * np.where(widths[order] < 0, below, above)).reshape(
                -1, 1
            )
            drawn.append(Prediction(prediction.target, values, values.repeat(2, axis=1)))
    return drawn


def _chance(problem: SearchProblem, outcomes: Measures, count: int) -> Floats | None:
    # No real outcome equals a number exactly.
    counted = [
        not (problem.goals[k].sense == "=" and problem.is_predicted[k]) for k in problem.limits
    ]
    if not any(problem.is_predicted[k] for k in np.array(problem.limits, int)[counted]):
        return None
    margins = problem.margins(outcomes)[counted].min(0).reshape(count, _DRAWS)
    chance = (margins >= 0).mean(1).clip(1 - SUREST, SUREST)
    return np.where(np.isnan(margins).all(1), np.nan, chance)


def _nearest(space: DesignSpace, scored: Scored, choice: int) -> int:
    """The real row that differs least from a choice, above all in what matters to the model."""
    distances = np.zeros(len(space.rows.rows))
    for variable, weight in zip(space.variables, space.weights, strict=True):
        column = space.rows[variable.name]
        if column.type.kind == "text" and not variable.given:
            continue  # only the row that lent its text would match
        real = variable.item.numbers(column.values)
        own = variable.item.numbers(scored.table[variable.name].values)[choice]
        apart = (
            real != own if variable.is_category else (real - own) / (np.ptp(variable.observed) or 1)
        )
        is_fixed = variable.given and not variable.is_free
        extra = _FIXED_WEIGHT if is_fixed else _LEAST_WEIGHT
        distances += (weight + extra) * np.nan_to_num(apart * 1.0, nan=1) ** 2
    return int(distances.argmin())
