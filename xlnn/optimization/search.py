"""Minimise a function of mixed variables that is cheap for many points at once.

Trees make a model's surface flat in places and categories have no order, so no gradient is used.
Differential evolution finds the right region, and scans along each variable finish the work.

Constraints get two searches, as the allowed ground may lie in separate pockets. One is a race of
local searches under a rising penalty, which slide along the edges of their own pockets. The other
is an evolution that overlooks ever smaller violations (the epsilon-constrained method of Takahama
and Sakai), and so crosses forbidden ground, though it may end there.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from xlnn.model.ops import Floats, Indices
from xlnn.optimization.variables import Variable


class Costs(NamedTuple):
    """What some points are judged by. In each, lower is better."""

    total: Floats  # decides; any point that breaks a constraint is above all that break none
    objective: Floats  # as if there were no constraints
    violation: Floats  # of the constraints


Cost = Callable[[Floats], Floats]  # [points, variables] -> [points]
Tried = tuple[Floats, Floats]  # points, and their costs

_STARTS = 500  # of each kind: real rows, shuffled rows, and points spread evenly
_POPULATION = 100
_GENERATIONS, _GENERATIONS_A_VARIABLE, _MOST_GENERATIONS = 25, 5, 150
_CONSTRAINED = 2  # times as many generations, where constraints are in the way
_BRIEF = 8  # generations
_LEADERS = (0.5, 0.1)  # the share of the population that draws the others, at the start and the end
_PENALTY = (3, 30)  # the weight of a violation, at the start and the end
_TOLERANT = 0.75  # the share of the generations in which a small violation is overlooked
_TIGHTENING = 3  # the power by which that tolerance falls
_STEP = (0.4, 0.9)  # the range of the differential weight
_RACERS = (200, 3)  # at the start of a race and at its end
_RACE_PENALTY = (0.5, 8.0)  # lenient at first, so that a start which misses a limit can catch up
_STRIDE, _MOMENTUM = 2, 0.5  # how far a trial may follow a racer's heading, and how that lasts
_NUDGED = 0.1  # the chance that a trial only nudges its own point
_NUDGE = (0.005, 0.2)  # the sizes of a nudge, as shares of a variable's range
_RELABEL = 0.1  # the chance that a mutant takes any level of a category
_SCANNED_POINTS = 300  # in one round, along all the variables together
_SCAN = (5, 41)  # the fewest and most along one
_NARROWING = (1, 1, 0.2, 0.03)  # the share of each range that a round scans
_MOST_LEVELS = 200  # in one scan


@dataclass(frozen=True)
class Archive:
    """Every different point that was tried, with its cost, best first."""

    points: Floats
    costs: Floats

    @classmethod
    def of(cls, tried: Sequence[Tried]) -> "Archive":
        """Gather batches of points and their costs."""
        points, costs = (np.concatenate(parts) for parts in zip(*tried, strict=True))
        order = np.argsort(costs, kind="stable")
        points, costs = points[order], costs[order]
        is_new = np.r_[True, (points[1:] != points[:-1]).any(1)]
        return cls(points[is_new], costs[is_new])


def starting_points(
    variables: Sequence[Variable], observed: Floats, rng: np.random.Generator
) -> Floats:
    """Real rows keep the relations among the variables. The others reach what no row has."""
    if not variables:
        return observed[:1]
    real = observed[rng.permutation(len(observed))[:_STARTS]]
    shuffled = rng.permuted(observed[rng.integers(len(observed), size=_STARTS)], axis=0)
    even = np.column_stack([v.spread_out(rng.random(_STARTS)) for v in variables])
    return np.unique(np.concatenate([real, shuffled, even]), axis=0)


def minimize(
    judge: Callable[[Floats], Costs],
    variables: Sequence[Variable],
    starts: Floats,
    rng: np.random.Generator,
) -> Archive:
    """Search from the best of `starts`, and return all that was tried."""
    first = judge(starts)
    tried = [(starts, first.total)]
    if not variables:
        return Archive.of(tried)
    generations = min(_GENERATIONS + _GENERATIONS_A_VARIABLE * len(variables), _MOST_GENERATIONS)
    tempting = first.violation[np.argsort(first.objective)[:_POPULATION]]
    if not tempting.any():
        tried += _evolve(judge, variables, starts, first, generations, _penalised, rng)
    else:
        generations *= _CONSTRAINED
        tried += _race(judge, variables, starts, first, generations, rng)
        # The tolerance starts at what is usual among the points that tempt most.
        rank = partial(_relaxed, float(np.median(tempting)))
        tried += _evolve(judge, variables, starts, first, generations, rank, rng)
    archive = Archive.of(tried)
    finish = refine(lambda points: judge(points).total, variables, archive.points, rng)
    return Archive.of([(archive.points, archive.costs), *finish])


def refine(
    cost: Cost, variables: Sequence[Variable], ranked: Floats, rng: np.random.Generator
) -> list[Tried]:
    """Improve on some good points, best first, by a brief evolution and then by scans."""

    def judge(points: Floats) -> Costs:
        costs = cost(points)
        return Costs(costs, costs, np.zeros(len(costs)))

    starts = ranked[:_POPULATION]
    first = judge(starts)
    tried = [
        (starts, first.total),
        *_evolve(judge, variables, starts, first, _BRIEF, _penalised, rng),
    ]
    return [*tried, *_polish(cost, variables, Archive.of(tried).points[0])]


def _evolve(
    judge: Callable[[Floats], Costs],
    variables: Sequence[Variable],
    starts: Floats,
    first: Costs,
    generations: int,
    rank: Callable[[Costs, float], Floats],
    rng: np.random.Generator,
) -> Iterator[Tried]:
    """Yield each generation's trials. `rank` orders points, given the share of the work done."""
    kept = np.argsort(rank(first, 0), kind="stable")[:_POPULATION]
    population, costs = starts[kept], np.array(first)[:, kept]
    for done in np.linspace(0, 1, generations):
        ranks = rank(Costs(*costs), done)
        leaders = np.argsort(ranks)[: 1 + int(np.interp(done, (0, 1), _LEADERS) * len(ranks))]
        trials = _trials(population, leaders, variables, rng)
        stays = rng.random(len(trials)) < _NUDGED
        trials[stays] = _nudged(population[stays], variables, rng)
        found = judge(trials)
        yield trials, found.total
        wins = rank(found, done) <= ranks
        population[wins], costs[:, wins] = trials[wins], np.array(found)[:, wins]


def _race(
    judge: Callable[[Floats], Costs],
    variables: Sequence[Variable],
    starts: Floats,
    first: Costs,
    generations: int,
    rng: np.random.Generator,
) -> Iterator[Tried]:
    """Successive halving: ever fewer of the best points share each generation's trials."""
    racers, costs, headings = starts, np.array(first), np.zeros_like(starts)
    sizes = np.geomspace(*_RACERS, generations).round().astype(int)
    penalties = np.geomspace(*_RACE_PENALTY, generations)
    for size, penalty in zip(sizes, penalties, strict=True):
        weights = np.array([0, 1, penalty])  # of the total, the objective and the violation
        kept = np.argsort(weights @ costs, kind="stable")[:size]
        racers, costs, headings = racers[kept], costs[:, kept], headings[kept]
        each = max(1, round(_POPULATION / len(kept)))
        parents = np.arange(len(kept)).repeat(each)
        strides = rng.uniform(-_STRIDE, _STRIDE, (len(parents), 1)).clip(0)
        trials = _nudged(racers[parents] + strides * headings[parents], variables, rng)
        found = np.array(judge(trials))
        yield trials, Costs(*found).total
        best = (weights @ found).reshape(-1, each).argmin(1) + each * np.arange(len(kept))
        wins = weights @ found[:, best] <= weights @ costs
        headings[wins] = _MOMENTUM * headings[wins] + trials[best[wins]] - racers[wins]
        racers[wins], costs[:, wins] = trials[best[wins]], found[:, best[wins]]


def _penalised(costs: Costs, done: float) -> Floats:
    return costs.objective + float(np.interp(done, (0, 1), _PENALTY)) * costs.violation


def _relaxed(loosest: float, costs: Costs, done: float) -> Floats:
    tolerance = loosest * max(1 - done / _TOLERANT, 0) ** _TIGHTENING
    return np.where(costs.violation <= tolerance, costs.objective, costs.total)


def _polish(cost: Cost, variables: Sequence[Variable], point: Floats) -> list[Tried]:
    """Scan each variable from a point, move to what is best, and repeat ever more closely."""
    tried = [(point[None], cost(point[None]))]
    count = int(np.clip(_SCANNED_POINTS // len(variables), *_SCAN))
    for share in _NARROWING:
        so_far = Archive.of(tried)
        point = so_far.points[0]
        scanned, moved = scans(variables, point, count, share)
        costs = cost(scanned)
        # Where the variables act apart, their best moves can all be made at once.
        bests = [
            int(np.flatnonzero(moved == j)[costs[moved == j].argmin()])
            for j in range(len(variables))
        ]
        joint = np.tile(point, (len(variables), 1))
        for place, best in enumerate(sorted(bests, key=lambda best: costs[best])):
            if costs[best] < so_far.costs[0]:
                joint[place:, moved[best]] = scanned[best, moved[best]]
        tried += [(scanned, costs), (joint, cost(joint))]
    return tried


def scans(
    variables: Sequence[Variable], point: Floats, count: int, share: float = 1
) -> tuple[Floats, Indices]:
    """Return copies of a point with one variable changed, and which variable that is in each.

    Each takes about `count` values in rising order, within a `share` of its range either way.
    """
    values = []
    for variable, own in zip(variables, point, strict=True):
        if variable.is_category:
            steps = variable.spread_out(np.linspace(0, 1, _MOST_LEVELS))
        else:
            reach = share * (variable.high - variable.low)
            ends = max(variable.low, own - reach), min(variable.high, own + reach)
            steps = variable.snap(np.linspace(*ends, count))
        values.append(np.unique(np.append(steps, own)))
    moved = np.arange(len(variables)).repeat([len(steps) for steps in values])
    scanned = np.tile(point, (len(moved), 1))
    scanned[np.arange(len(moved)), moved] = np.concatenate(values)
    return scanned, moved


def _nudged(points: Floats, variables: Sequence[Variable], rng: np.random.Generator) -> Floats:
    """Small random moves, by which each point explores its own pocket of allowed ground."""
    smallest, largest = _NUDGE
    sizes = smallest * (largest / smallest) ** rng.random((len(points), 1))
    moves = sizes * rng.normal(size=points.shape) * (rng.random(points.shape) < 0.5)
    return np.column_stack(
        [
            own
            if variable.is_category
            else variable.snap(own + move * (variable.high - variable.low))
            for variable, own, move in zip(variables, points.T, moves.T, strict=True)
        ]
    )


def _trials(
    population: Floats, leading: Indices, variables: Sequence[Variable], rng: np.random.Generator
) -> Floats:
    """One generation of DE/current-to-pbest/1/bin, with its two rates drawn for each point."""
    size, width = len(population), len(variables)
    leaders = population[rng.choice(leading, size)]
    one, other = population[rng.integers(size, size=(2, size))]
    mutants = population + rng.uniform(*_STEP, (size, 1)) * (leaders - population + one - other)
    for j, variable in enumerate(variables):
        if variable.is_category:
            inherited = np.where(rng.random(size) < 0.5, leaders[:, j], one[:, j])
            relabelled = variable.spread_out(rng.random(size))
            mutants[:, j] = np.where(rng.random(size) < _RELABEL, relabelled, inherited)
        else:
            mutants[:, j] = variable.snap(mutants[:, j])
    crosses = rng.random((size, width)) < np.sqrt(rng.random((size, 1)))
    crosses[np.arange(size), rng.integers(width, size=size)] = True
    return np.where(crosses, mutants, population)
