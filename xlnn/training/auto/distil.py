"""One small network that imitates the blend, so that it can be written as Excel formulas."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from xlnn.model.chunks import in_chunks
from xlnn.model.members import Network
from xlnn.model.ops import NUMPY, Floats, Indices
from xlnn.model.predictor import Predictor
from xlnn.training.auto.problem import MemberFit, Problem
from xlnn.training.auto.stacks import StackData, StackRecipe, train_stacks
from xlnn.training.auto.tuning import MemberKind
from xlnn.training.splits import Split


def distil(problem: Problem, blend: Predictor, fold: Callable[[int], Predictor]) -> MemberFit:
    """Teach a network to give the blend's answers on made-up rows.

    Each fold's network learns from that fold's blend alone, so its held rows stay unseen.
    """
    tuning, rows, random = problem.tuning.distil, len(problem.y), problem.random("made-up rows")
    room = tuning.cells / problem.columns.x.shape[1] / (len(problem.plan.splits) + 1)
    count = int(np.clip(min(tuning.rows_per_row * rows, room), *tuning.rows))
    teachers = [(fold(k), split) for k, split in enumerate(problem.plan.splits)]
    teachers.append((blend, Split(np.arange(rows), np.arange(0))))
    tables, targets, splits, start = [], [], [], 0
    for number, (teacher, split) in enumerate(teachers):
        made_up = _made_up_rows(problem, split.train, count, random)
        held = split.held[: problem.tuning.networks.monitored_rows]
        tables += [made_up, problem.clipped(number, held)]
        targets += [_answers(teacher, made_up), problem.y[held]]
        splits.append(Split(start + np.arange(count), start + count + np.arange(len(held))))
        start += count + len(held)
    recipe = _recipe(problem)
    data = StackData(np.concatenate(tables), np.concatenate(targets), splits)
    nets, log = train_stacks(problem, recipe, data)

    def member(split: int) -> Network:
        return Network(recipe.encoder, (nets[split],), problem.options.network.hidden_activation)

    scores = problem.out_of_fold_scores(member)
    return MemberFit(MemberKind.DISTILLED, member(-1), member, scores, log)


def _recipe(problem: Problem) -> StackRecipe:
    tuning, rows = problem.tuning.distil, len(problem.y)
    bins = problem.columns.bins_within(tuning.features, min(tuning.bins, math.isqrt(rows)))
    encoder = problem.columns.shaped(bins)
    affordable = tuning.width * tuning.features // max(len(encoder.columns), 1)
    first = int(np.clip(affordable, problem.tuning.networks.least_width, tuning.width))
    return StackRecipe(
        encoder,
        hidden=(first, tuning.width, tuning.width),
        steps=int(np.clip(tuning.steps_per_root_row * math.sqrt(rows), *tuning.steps)),
        batch=tuning.batch,
        decay=float(np.clip(tuning.decay_rows / rows, *tuning.decay)),
    )


def _made_up_rows(
    problem: Problem, rows: Indices, count: int, random: np.random.Generator
) -> Floats:
    """Real rows, and copies in which a few cells come from other rows."""
    x, (least, most) = problem.columns.x, problem.tuning.distil.swapped
    copies = x[np.resize(random.permutation(rows), count)]
    donors = np.take_along_axis(x, random.choice(rows, copies.shape), 0)
    shares = random.uniform(least, most + 0.5 / x.shape[1], (count, 1))  # half a cell more
    return np.where(random.random(copies.shape) < shares, donors, copies)


def _answers(teacher: Predictor, table: Floats) -> Floats:
    """Scores for a value, and probabilities for classes."""
    bare = replace(teacher, derived=(), tails=None)
    if teacher.link.kind == "value":
        return in_chunks(lambda part: bare.scores(NUMPY, part), table)
    return bare.predict(table)[:, int(teacher.link.kind == "sigmoid") :]
