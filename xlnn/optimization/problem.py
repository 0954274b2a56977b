"""Turn the goals into one cost for each choice, for the search to minimise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xlnn.errors import ExpressionError
from xlnn.model.model import Head, Model
from xlnn.model.ops import Floats
from xlnn.model.targets import Prediction
from xlnn.optimization.goals import Goal
from xlnn.optimization.search import Costs
from xlnn.optimization.space import DesignSpace
from xlnn.table.base import Table

# A choice is judged first on whether it can exist, then on whether it is like the real rows, then
# on the limits, and last on the objectives. Each of the first three has a tier of costs.
TIER = 1e6
MISSES_LIMITS, UNLIKE, IMPOSSIBLE = 1, 2, 3
_WITHIN_TIER = TIER / 10
_TIE_BREAK = 1e-4  # the weight of the objectives among choices that miss the limits alike
_KNOWN_LIMIT = 100  # how much more a limit on the inputs alone weighs than one on a prediction
_CLOSE_ENOUGH = 0.002  # of a prediction's spread, for a goal of equality
_ROUNDING = 1e-9


def tiers(costs: Floats) -> Floats:
    """Return the tier of each cost: 0 for a choice that has no fault."""
    return np.rint(costs / TIER)


@dataclass(frozen=True)
class Measures:
    """The goals, worked out for some choices. Each array is [goals, choices]."""

    values: Floats
    gains: Floats  # as `Goal.gains` gives them


@dataclass(frozen=True)
class SearchProblem:
    """Goals in a design space. Choices are [choices, searched variables]."""

    model: Model
    space: DesignSpace
    goals: tuple[Goal, ...]
    spreads: Floats  # [goals]: how much each one's gain differs among ordinary choices
    ideal: Floats | None = None  # [objectives]: the gain that each can reach by itself...
    scales: Floats | None = None  # ...and how much of that the others can cost it

    @cached_property
    def heads(self) -> list[Head]:
        """Those that some goal rests on."""
        names = set().union(*map(self.space.targets_of, self.goals))
        return [head for head in self.model.heads if head.target.name in names]

    @cached_property
    def objectives(self) -> list[int]:
        """The places of the goals that ask for the most or the least."""
        return [number for number, goal in enumerate(self.goals) if goal.is_objective]

    @cached_property
    def limits(self) -> list[int]:
        """The places of the other goals."""
        return [number for number, goal in enumerate(self.goals) if not goal.is_objective]

    @cached_property
    def is_predicted(self) -> list[bool]:
        """Whether each goal rests on a prediction."""
        return [bool(self.space.targets_of(goal)) for goal in self.goals]

    def with_spreads(self, choices: Floats) -> "SearchProblem":
        """Return the problem with its goals scaled by these ordinary choices."""
        spreads = []
        for goal, gains in zip(self.goals, self.measure(choices).gains, strict=True):
            known = gains[np.isfinite(gains)]
            if not len(known):
                raise ExpressionError(
                    f"The goal '{goal.text}' cannot be worked out for any choice. Look for a "
                    "division by zero or a blank."
                )
            low, high = np.quantile(known, [0.05, 0.95])
            spreads.append(high - low or np.ptp(known) or abs(high) or 1.0)
        return replace(self, spreads=np.array(spreads))

    def measure(self, choices: Floats) -> Measures:
        """Predict for the choices, and work out the goals."""
        return self._measure_points(self.space.points(choices))

    def measure_table(self, table: Table, predictions: Sequence[Prediction]) -> Measures:
        """Work out the goals for rows of the design space, given their predictions."""
        for definition in self.space.definitions:
            if definition.targets:
                table = definition.added_to(table, predictions)
        values, gains = np.empty((2, len(self.goals), len(table.rows)))
        for number, goal in enumerate(self.goals):
            values[number] = goal.quantity.numbers(table, predictions)
            bounds = (
                goal.bound
                if isinstance(goal.bound, float)
                else goal.bound.numbers(table, predictions)
            )
            gains[number] = goal.gains(values[number], bounds)
        return Measures(values, gains)

    def margins(self, measures: Measures) -> Floats:
        """[limits, choices]: the room that each limit leaves, in spreads. Below 0 it is missed."""
        return (measures.gains / self.spreads[:, None] + self._allowances[:, None])[self.limits]

    def judge(self, choices: Floats) -> Costs:
        """Return what the search goes by."""
        points = self.space.points(choices)
        measures = self._measure_points(points)
        margins = self.margins(measures)
        objective = np.nan_to_num(self._objective(measures, margins)).clip(
            -_WITHIN_TIER, _WITHIN_TIER
        )
        weights = np.where(self.is_predicted, 1, _KNOWN_LIMIT)[self.limits]
        shortfalls = np.nan_to_num(-margins).clip(0)
        unlike, overreach = self.space.breaches(points).sum(0), self.space.overreach(points)
        is_blank = ~np.isfinite(measures.gains).all(0)
        faults = {
            MISSES_LIMITS: weights @ shortfalls,
            UNLIKE: unlike,
            IMPOSSIBLE: overreach + is_blank,
        }
        total, tie_break = objective, _TIE_BREAK * np.tanh(objective)
        for tier, fault in faults.items():
            total = np.where(
                fault > 0, tier * TIER + fault.clip(0, _WITHIN_TIER) + tie_break, total
            )
        return Costs(total, objective, shortfalls.sum(0) + unlike + overreach + TIER * is_blank)

    def cost(self, choices: Floats) -> Floats:
        """[choices]: lower is better."""
        return self.judge(choices).total

    def _measure_points(self, points: Floats) -> Measures:
        table = self.space.table(points)
        scored = self.model.score(table, heads=self.heads, ranges=self._needs_ranges)
        return self.measure_table(table, scored.predictions)

    def _objective(self, measures: Measures, margins: Floats) -> Floats:
        gains = measures.gains[self.objectives]
        if self.ideal is not None and self.scales is not None:
            # Compromise programming: the distance from having every objective at its best.
            shortfalls = (self.ideal[:, None] - gains) / self.scales[:, None]
            return np.asarray(
                np.linalg.norm(shortfalls.clip(0), axis=0) + _TIE_BREAK * shortfalls.sum(0)
            )
        if self.objectives:
            scaled = gains / self.spreads[self.objectives, None]
            return np.asarray(-np.arcsinh(scaled).sum(0))  # in order still, and within the tier
        # With limits alone, the best choice leaves the most room for the model to be wrong.
        return np.asarray(-margins[np.array(self.is_predicted)[self.limits]].min(0))

    @cached_property
    def _allowances(self) -> Floats:
        by_sense = {"=": _CLOSE_ENOUGH, "<": -_ROUNDING, ">": -_ROUNDING}
        return np.array([by_sense.get(goal.sense, _ROUNDING) for goal in self.goals])

    @cached_property
    def _needs_ranges(self) -> bool:
        sides = [side for goal in self.goals for side in goal.expressions]
        sides += [definition.expression for definition in self.space.definitions]
        return any(output.detail is not None for side in sides for output in side.outputs.values())
