"""The networks of `auto`: one for each fold, averaged for new rows."""

import math
from dataclasses import replace

import numpy as np

from xlnn.common.wording import counted
from xlnn.model.features import Encoder
from xlnn.model.members import Network
from xlnn.settings import Settings
from xlnn.training.auto.problem import MOST_AVERAGED, Fitted, Problem
from xlnn.training.encoding import unexplained
from xlnn.training.nets.loop import usual_batch
from xlnn.training.nets.networks import activation
from xlnn.training.nets.stacks import Lessons, Recipe, train_stacks
from xlnn.training.splits import Split

_STORED_WEIGHTS = 240_000
_MOST_ROWS = 250_000  # the steps would not get through more
_MOST_CODES = 400
_WATCHED_ROWS = 4_000  # of each fold, to choose the checkpoint


def fit_nets(problem: Problem, settings: Settings) -> Fitted:
    recipe = _recipe(problem, settings)
    nets, log = train_stacks(problem, settings, recipe, _lessons(problem, settings))
    room = _STORED_WEIGHTS // sum(layer.weight.size for layer in nets[0].layers)
    kept = (nets[len(problem.plan.splits) :] or nets)[: min(max(room, 1), MOST_AVERAGED)]
    final = Network(recipe.encoder, tuple(kept), activation(settings))

    def fold(split: int) -> Network:
        return replace(final, nets=(nets[split],))

    return Fitted(counted(len(kept), "neural network"), final, fold, problem.held_scores(fold), log)


def _recipe(problem: Problem, settings: Settings) -> Recipe:
    rows, outputs = problem.y.shape
    width = 64 if rows > 50_000 or outputs > 12 else 32
    if settings.scale:
        encoder = problem.columns.plain(settings.scale)
    else:
        encoder = _encoder(problem, _STORED_WEIGHTS // MOST_AVERAGED // width - 2 * width - outputs)
    first = int(np.clip(_STORED_WEIGHTS // 2 // len(encoder.columns), 4, width))
    return Recipe(
        encoder,
        settings.hidden or (first, *[width] * (2 if rows > 2500 else 1)),
        steps=int(14 * math.sqrt(min(rows, 80_000))),
        batch=usual_batch(rows),
        decay=1.5 * min(1, 1000 / rows) * (1 if problem.classify else 0.3),
    )


def _encoder(problem: Problem, room: int) -> Encoder:
    """Many bins for the columns that tell something of the target alone, and few for the rest."""
    columns, telling = problem.columns, _telling(problem)
    bins = int(min(max(320 / max(len(telling), 1), 8), 48, 1.2 * math.sqrt(len(problem.y))))
    few = min(columns.bins_within(room // 2, 4), bins)
    spare = max(room - len(columns.shaped(few).columns), 0)
    bins = min(bins, few + spare // max(len(telling), 1))
    chosen = dict.fromkeys(range(columns.x.shape[1]), few) | dict.fromkeys(telling, bins)
    spare -= (bins - few) * len(telling)
    for j in _jagged(problem, chosen):
        if (extra := len(columns.distinct[j]) - chosen[j]) <= spare:
            chosen[j], spare = chosen[j] + extra, spare - extra
    return columns.shaped(chosen)


def _jagged(problem: Problem, bins: dict[int, int]) -> list[int]:
    """The number columns that act as codes, such as shop numbers: neighbouring values differ."""
    columns, found = problem.columns, []
    most = min(len(problem.plan.distinct) / 4, _MOST_CODES)
    if not (suspects := [j for j in columns.numbers if bins[j] < len(columns.distinct[j]) <= most]):
        return []
    rows = problem.plan.distinct[:: 1 + len(problem.y) // 30_000]
    left = unexplained(columns, problem.y, rows)[:, -1]
    for j in suspects:
        _, value, counts = np.unique(columns.x[rows, j], return_inverse=True, return_counts=True)
        steps = np.diff(np.bincount(value, left) / counts) ** 2 / (1 / counts[1:] + 1 / counts[:-1])
        # By chance alone, the median of these would be 0.45.
        if len(steps) > 12 and np.median(steps) > 0.45 * (1.3 + 7 / math.sqrt(len(steps))):
            found.append(j)
    return found


def _telling(problem: Problem) -> list[int]:
    """The number columns whose stretches differ in their mean target by more than chance."""
    rows, numbers = problem.sample(5000), problem.columns.numbers
    if len(numbers) <= 8 or len(rows) < 600:
        return numbers
    y, count = problem.y[rows] - problem.y[rows].mean(0), 8
    starts = np.arange(count) * len(y) // count
    chance = (count - 1) * y.var(0).sum() * len(y) / count
    sums = (np.add.reduceat(y[np.argsort(problem.columns.x[rows, j])], starts) for j in numbers)
    return [j for j, part in zip(numbers, sums, strict=True) if (part**2).sum() > 2.2 * chance]


def _lessons(problem: Problem, settings: Settings) -> Lessons:
    sample = problem.sample(len(problem.y) if settings.epochs else _MOST_ROWS)
    whole = len(sample) == len(problem.y)
    table = problem.columns.x if whole else problem.columns.x[sample]
    tables, targets, splits = [table], [problem.y[sample]], []
    for number, split in enumerate(problem.plan.splits):
        held = split.held[:: 1 + len(split.held) // _WATCHED_ROWS]
        places = sum(map(len, tables)) + np.arange(len(held))
        train = np.flatnonzero(np.isin(sample, split.train))
        splits.append(Split(train if len(train) else np.arange(1), places))
        tables.append(problem.within(number, held))
        targets.append(problem.y[held])
    if problem.plan.forward:  # no fold has seen the latest rows, so new rows get other networks
        splits += [Split(np.arange(len(sample)), np.arange(0))] * 3
    return Lessons(np.concatenate(tables), np.concatenate(targets), splits)
