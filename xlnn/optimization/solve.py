"""Find the best choice, and a few others that are nearly as good and really different."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from xlnn.common.wording import first_few
from xlnn.errors import OptionError
from xlnn.model.chunks import one_blas_thread
from xlnn.model.model import Model
from xlnn.model.ops import Floats, Indices
from xlnn.optimization.goals import Goal
from xlnn.optimization.problem import IMPOSSIBLE, TIER, Measures, SearchProblem, tiers
from xlnn.optimization.search import Archive, Costs, minimize, refine, scans, starting_points
from xlnn.optimization.space import DesignSpace
from xlnn.optimization.support import Rule
from xlnn.optimization.variables import Variable
from xlnn.table.base import Mask

CHOICES = 5
MATTERS = 0.05  # of the largest effect that any variable has on a goal
# The share of its range by which a variable that matters sets two choices apart: first, and then.
_APART = (0.1, 0.02)
_LEAST_SCALE = 0.05  # of an objective's spread, where the others cost it less
_PROFILE_POINTS = 25


@dataclass(frozen=True)
class Profiles:
    """The goals along each searched variable, with the others as in the best choice."""

    choices: Floats
    moved: Indices  # the searched variable that each of those changes
    measures: Measures
    tiers: Floats
    # [goals, searched]: how far each moves a goal, as a share of the most that any does.
    effects: Floats


@dataclass(frozen=True)
class Solution:
    """What the search found."""

    problem: SearchProblem
    choices: Floats  # [choices, searched], best first
    profiles: Profiles
    alone: Floats | None  # [objectives]: with several, the value that each can reach by itself
    waived: tuple[Rule, ...]  # the rules that fix and vary left no way to keep


def solve(model: Model, space: DesignSpace, goals: Sequence[Goal], seed: int) -> Solution:
    """Search the design space. The same seed gives the same choices."""
    problem = SearchProblem(model, space, tuple(goals), np.ones(len(goals)))
    if not problem.heads:
        raise OptionError(
            f"No goal speaks of what the model predicts. Add one on {first_few(model.targets)}."
        )
    rng, variables = np.random.default_rng(seed), _searched(space)
    with one_blas_thread(), np.errstate(all="ignore"):
        starts = starting_points(variables, space.observed, rng)
        problem, waived = _attainable(problem.with_spreads(starts), starts, rng)
        alone = None
        if len(problem.objectives) > 1:
            problem, alone, winners = _with_ideal(problem, starts, rng)
            starts = np.concatenate([winners, starts])
        archive = minimize(problem.judge, variables, starts, rng)
        if tiers(archive.costs[0]) == IMPOSSIBLE:
            raise _impossible(space)
        profiles = _profiles(problem, archive.points[0])
        choices = _distinct(problem, archive, profiles.effects.max(0, initial=0) >= MATTERS, rng)
        if (choices[0] != archive.points[0]).any():
            profiles = _profiles(problem, choices[0])
    return Solution(problem, choices, profiles, alone, waived)


def _searched(space: DesignSpace) -> list[Variable]:
    return [space.variables[j] for j in space.searched]


def _attainable(
    problem: SearchProblem, starts: Floats, rng: np.random.Generator
) -> tuple[SearchProblem, tuple[Rule, ...]]:
    """Drop the rules that fix and vary leave no way to keep, so that the goals still count."""
    space = problem.space

    def faults(choices: Floats) -> Costs:
        points = space.points(choices)
        total = TIER * space.overreach(points) + space.breaches(points).sum(0)
        return Costs(total, total, np.zeros(len(total)))

    if faults(starts).total.min() == 0:
        return problem, ()
    nearest = minimize(faults, _searched(space), starts, rng).points[:1]
    is_broken = space.breaches(space.points(nearest))[:, 0] > 0
    kept, waived = (tuple(compress(space.rules, chosen)) for chosen in (~is_broken, is_broken))
    return replace(problem, space=replace(space, rules=kept)), waived


def _with_ideal(
    problem: SearchProblem, starts: Floats, rng: np.random.Generator
) -> tuple[SearchProblem, Floats, Floats]:
    """Solve for each objective alone. Return the scaled problem, their values and their choices."""
    winners = []
    for number in problem.objectives:
        kept = [number, *problem.limits]
        single = replace(
            problem, goals=tuple(problem.goals[k] for k in kept), spreads=problem.spreads[kept]
        )
        winners.append(minimize(single.judge, _searched(problem.space), starts, rng).points[0])
    measures = problem.measure(np.array(winners))
    payoff = measures.gains[problem.objectives]  # [objective, the one that was pursued]
    scales = np.maximum(np.ptp(payoff, axis=1), _LEAST_SCALE * problem.spreads[problem.objectives])
    scaled = replace(problem, ideal=payoff.max(1), scales=scales)
    return scaled, measures.values[problem.objectives, payoff.argmax(1)], np.array(winners)


def _impossible(space: DesignSpace) -> OptionError:
    involved = {
        int(j) for identity in space.identities for j in (*identity.sources, identity.variable)
    }
    names = first_few((space.variables[j].name for j in sorted(involved)), 12)
    if not names:
        return OptionError(
            "The goals cannot all be worked out for any one choice. Look for a division by zero "
            "or a blank."
        )
    return OptionError(
        f"In every row, {names} follow from each other, as shares that add up do. Options fix and "
        "vary leave no way to keep to that. Loosen them, or leave one of these columns free."
    )


def _profiles(problem: SearchProblem, best: Floats) -> Profiles:
    variables = _searched(problem.space)
    choices, moved = (
        scans(variables, best, _PROFILE_POINTS) if variables else (best[None], np.array([-1]))
    )
    measures, found = problem.measure(choices), tiers(problem.cost(choices))
    effects = np.zeros((len(problem.goals), len(variables)))
    for j in range(len(variables)):
        effects[:, j] = np.ptp(measures.values[:, (moved == j) & (found < IMPOSSIBLE)], axis=1)
    effects /= effects.max(1, keepdims=True, initial=1e-300)
    return Profiles(choices, moved, measures, found, effects)


def _distinct(
    problem: SearchProblem, archive: Archive, matters: Mask, rng: np.random.Generator
) -> Floats:
    """Take the best choice that differs enough from those taken, until there are enough.

    No choice is offered that has a worse kind of fault than the best one.
    """
    variables = _searched(problem.space)
    tier = tiers(archive.costs[0])
    candidates = archive.points[tiers(archive.costs) <= tier]
    spans = np.array([1 if v.is_category else v.high - v.low for v in variables])
    taken = [candidates[0]]
    for gaps in (
        *(np.where(matters, share * spans, np.inf) for share in _APART),
        np.zeros(len(spans)),
    ):

        def is_apart(choices: Floats, gaps: Floats = gaps) -> Mask:
            differences = np.abs(choices[:, None] - np.array(taken))
            return np.asarray(((differences >= gaps) & (differences > 0)).any(2).all(1))

        def cost(choices: Floats) -> Floats:
            return np.where(is_apart(choices), problem.cost(choices), np.inf)

        while len(taken) < CHOICES and (apart := is_apart(candidates)).any():
            taken.append(Archive.of(refine(cost, variables, candidates[apart], rng)).points[0])
    choices = np.array(taken).reshape(len(taken), -1)
    return np.asarray(choices[np.argsort(problem.cost(choices), kind="stable")])
