"""One small network that imitates the blend, so that it can be written as Excel formulas."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from xlnn.model.chunks import in_chunks
from xlnn.model.members import Network
from xlnn.model.ops import NUMPY, Floats, Indices
from xlnn.model.predictor import Predictor
from xlnn.settings import Settings
from xlnn.training.auto.problem import Fitted, Problem
from xlnn.training.nets.networks import activation
from xlnn.training.nets.stacks import Lessons, Recipe, train_stacks
from xlnn.training.splits import Split

_FEATURES = 420
_MOST_CELLS = 20_000_000  # of made-up rows


def distil(
    problem: Problem, settings: Settings, blend: Predictor, fold: Callable[[int], Predictor]
) -> Fitted:
    """Each fold's network learns from that fold's blend alone, so its held rows stay unseen."""
    rows, random = len(problem.y), problem.random("made-up rows")
    room = _MOST_CELLS / problem.columns.x.shape[1] / (len(problem.plan.splits) + 1)
    count = int(np.clip(min(10 * rows, room), 6000, 40_000))
    count = int(np.clip(3000 * problem.runtime.left(), 200, count))
    lessons = [(fold(k), split) for k, split in enumerate(problem.plan.splits)]
    lessons.append((blend, Split(np.arange(rows), np.arange(0))))
    tables, targets, splits, start = [], [], [], 0
    for number, (teacher, split) in enumerate(lessons):
        made_up, held = _made_up_rows(problem, split.train, count, random), split.held[:4000]
        tables += [made_up, problem.within(number, held)]
        targets += [_answers(teacher, made_up), problem.y[held]]
        splits.append(Split(start + np.arange(count), start + count + np.arange(len(held))))
        start += count + len(held)
    bins = problem.columns.bins_within(_FEATURES, min(32, math.isqrt(rows)))
    encoder = problem.columns.shaped(bins)
    width = int(np.clip(32 * _FEATURES // max(len(encoder.columns), 1), 4, 32))
    steps = int(np.clip(25 * math.sqrt(rows), 700, 4000))
    recipe = Recipe(encoder, (width, 32, 32), steps, 128, decay=min(max(60 / rows, 0.01), 0.15))
    taught = Lessons(np.concatenate(tables), np.concatenate(targets), splits)
    nets, log = train_stacks(problem, settings, recipe, taught)

    def member(split: int) -> Network:
        return Network(encoder, (nets[split],), activation(settings))

    name = "one small neural network"
    return Fitted(name, member(-1), member, problem.held_scores(member), log)


def _made_up_rows(
    problem: Problem, rows: Indices, count: int, random: np.random.Generator
) -> Floats:
    """Real rows, and copies in which a few cells come from other rows."""
    x = problem.columns.x
    copies = x[np.resize(random.permutation(rows), count)]
    donors = np.take_along_axis(x, random.choice(rows, copies.shape), 0)
    shares = random.uniform(-0.1, 0.25 + 0.5 / x.shape[1], (count, 1))
    return np.where(random.random(copies.shape) < shares, donors, copies)


def _answers(teacher: Predictor, table: Floats) -> Floats:
    """Scores for a value, and probabilities for classes."""
    bare = replace(teacher, derived=(), tails=None)
    if teacher.link.kind == "value":
        return in_chunks(lambda part: bare.scores(NUMPY, part), table)
    return bare.predict(table)[:, int(teacher.link.kind == "sigmoid") :]
