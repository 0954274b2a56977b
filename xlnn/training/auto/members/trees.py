"""Boosted trees, for sharp thresholds. The folds' trees grow side by side in the same tensors."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from xlnn.model.members import Forest
from xlnn.model.ops import Floats, Indices
from xlnn.training.auto.problem import MemberFit, Problem
from xlnn.training.auto.tuning import MemberKind
from xlnn.training.encoding import Columns, quantiles

_STORED_LEAVES = 85_000
_MOST_ROWS = 25_000
_RATE = 0.2


@dataclass(frozen=True)
class _Questions:
    """For each column, questions of the form `low < value <= high`. A blank answers no."""

    columns: Indices
    low: Floats  # [columns, questions]
    high: Floats
    bins: Tensor  # [columns, rows]: rows in one bin answer all of the column's questions alike
    ordered: Tensor  # [columns]: question q takes the bins up to q, and not bin q alone


def _questions(columns: Columns, x: Floats, size: int) -> _Questions:
    used = [j for j, seen in enumerate(columns.distinct) if len(seen) + (j in columns.blanks) > 1]
    low, high = np.full((2, len(used), size), -np.inf)
    bins = np.zeros((len(used), len(x)), np.uint8)
    for place, j in enumerate(used):
        if columns.categories[j]:
            counts = np.bincount(columns.known[j].astype(int))
            marks = np.sort(np.argsort(-counts, kind="stable")[: size - 1]).astype(float)
            low[place, : len(marks)], high[place, : len(marks)] = marks - 0.5, marks
            answered = np.isin(x[:, j], marks)
        else:
            marks = np.r_[_cuts(columns.known[j], columns.distinct[j], size - 2), np.inf]
            high[place] = np.pad(marks, (0, size - len(marks)), "edge")
            answered = ~np.isnan(x[:, j])
        bins[place] = np.where(answered, np.searchsorted(marks, x[:, j]), size - 1)
    ordered = ~np.array(columns.categories)[used]
    return _Questions(np.array(used), low, high, torch.from_numpy(bins), torch.from_numpy(ordered))


def _cuts(known: Floats, distinct: Floats, most: int) -> Floats:
    """Midway between neighbouring values, spread evenly over the rows and then over the values."""
    middles = distinct[:-1] / 2 + distinct[1:] / 2
    if len(middles) <= most:
        return middles
    by_rows = np.searchsorted(middles, quantiles(known, np.arange(1, most + 1) / (most + 1)))
    by_rows = np.unique(by_rows.clip(max=len(middles) - 1))
    by_values = np.linspace(0, len(middles) - 1, most - len(by_rows)).round().astype(int)
    return middles[np.union1d(by_rows, by_values)]


def fit_trees(problem: Problem) -> MemberFit | None:
    random, outputs = problem.random("trees"), problem.y.shape[1]
    sample = random.permutation(problem.sample(_MOST_ROWS / max(1, outputs / 4)))
    size = int(np.clip(min(800 / problem.columns.x.shape[1], len(sample) / 8), 32, 256))
    asked = _questions(problem.columns, problem.columns.x[sample], size)
    masks = [np.isin(sample, split.train) for split in problem.plan.splits]
    folds = len(masks)
    masks += [np.ones(len(sample), bool)] * problem.plan.forward
    train = torch.from_numpy(np.stack(masks)).float()[:, None]
    y = train.new_tensor(problem.y[sample].T)
    bias = problem.inverse_link((y * train).sum(2) / train.sum(2).clamp_min(1))
    scores = bias[:, :, None].repeat(1, 1, len(sample))
    held = np.flatnonzero(problem.fold[sample] >= 0)
    tested = torch.from_numpy(problem.fold[sample][held]), slice(None), torch.from_numpy(held)
    depth = 5 - (len(sample) < 400) + (len(sample) > 2500) - (outputs > 2) - (outputs > 12)
    rounds = int(np.clip(2.6 * math.sqrt(len(sample)), 40, 260))
    rounds = min(
        rounds, _STORED_LEAVES // problem.tuning.blend.most_averaged // 2**depth // outputs
    )
    damping = 0.3 if problem.classify else 1.0
    loss, best, kept, trees = problem.loss(None), math.inf, 0, []
    known = np.full(problem.y.shape, np.nan)
    for number in range(1, rounds + 1):
        if problem.runtime.out_of_time() or number > kept + 10:
            break
        pulls = _pulls(scores, y, problem.classify).mul_(train)
        questions, leaf = _grow(asked, pulls, depth, damping, random)
        values = _leaves(pulls, leaf, depth, damping)
        scores += values.gather(2, leaf[:, None].expand_as(scores))
        trees.append((questions, values))
        if number % 5 == 0 and (now := float(loss.value(scores[tested], y.T[held]))) < best:
            best, kept, known[sample[held]] = now, number, scores[tested].numpy()
    if not kept:
        return None
    chosen, leaves = (torch.stack(part, 1).numpy() for part in zip(*trees[:kept], strict=True))

    def forest(*numbers: int) -> Forest:
        used, questions = np.unique(chosen[list(numbers)].reshape(-1, depth), return_inverse=True)
        shares = leaves[list(numbers)].reshape(-1, outputs, 2**depth) / len(numbers)
        return Forest(
            asked.columns[used // size].astype(np.int32),
            asked.low.ravel()[used],
            asked.high.ravel()[used],
            questions.astype(np.uint16),
            shares.swapaxes(1, 2).astype(np.float16),
            bias[list(numbers)].mean(0).double().numpy(),
        )

    final = (
        forest(folds)
        if problem.plan.forward
        else forest(*range(min(folds, problem.tuning.blend.most_averaged)))
    )
    return MemberFit(MemberKind.TREES, final, forest, problem.out_of_fold_scores(forest, known))


def _pulls(scores: Tensor, y: Tensor, classify: bool) -> Tensor:
    """[folds, 2 * outputs + 1, rows]: each row's residuals, its curvatures, and a 1 to count it."""
    one = torch.ones_like(scores[:, :1])
    if not classify:
        return torch.cat([y - scores, one, one], 1)
    chances = scores.sigmoid() if scores.shape[1] == 1 else scores.softmax(1)
    return torch.cat([y - chances, chances * (1 - chances), one], 1)


def _leaves(pulls: Tensor, leaf: Tensor, depth: int, damping: float) -> Tensor:
    """[folds, outputs, leaves]: a short Newton step for each leaf."""
    sums = pulls.new_zeros(*pulls.shape[:2], 2**depth)
    sums.scatter_add_(2, leaf[:, None].expand_as(pulls), pulls)
    residuals, curvature, rows = torch.split(sums, pulls.shape[1] // 2, 1)
    # A leaf of one or two rows would store what is particular to them.
    return residuals / (curvature + damping) * (rows > 2) * _RATE


def _grow(
    asked: _Questions, pulls: Tensor, depth: int, damping: float, random: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """One tree a fold: its questions [folds, depth], and each row's leaf [folds, rows]."""
    (folds, _, rows), outputs = pulls.shape, pulls.shape[1] // 2
    width, size = asked.low.shape
    # Each tree is shaped on some of the rows and columns, which is faster and overfits less.
    count = min(int(0.6 * rows), 2000)
    start = int(random.integers(rows - count + 1))
    some = slice(start, start + count)
    columns = torch.from_numpy(random.permutation(width)[: min(max(-(-width // 2), 3), 16)])
    part = pulls[:, :-1, some]
    if outputs > 1:
        residuals, curvature = part[:, :outputs], part[:, outputs:].mean(1, keepdim=True)
        if outputs > 3:  # three random mixtures of the classes say enough about a question
            residuals = part.new_tensor(random.standard_normal((3, outputs))) @ residuals
        part = torch.cat([residuals, curvature], 1)
    part = part.transpose(0, 1)[None].expand(len(columns), -1, -1, -1)
    bins = asked.bins[columns, some].long()[:, None, None]
    ordered = asked.ordered[columns].float().view(-1, 1, 1, 1, 1)
    leaf, chosen = bins.new_zeros(folds, rows), []
    for level in range(depth):
        # [columns, residuals and curvature, folds, leaves so far * bins]
        sums = part.new_zeros(*part.shape[:3], 2**level * size)
        sums.scatter_add_(3, bins.add(leaf[:, some], alpha=size).expand_as(part), part)
        sums = sums.view(*part.shape[:3], -1, size)
        running = sums.cumsum(4)
        yes = sums.lerp_(running, ordered)
        gains = _fit(running[..., -1:] - yes, damping).add_(_fit(yes, damping)).sum(2)
        gains[..., -1] = -1  # the last bin holds the blanks, which no question takes
        best = gains.transpose(0, 1).flatten(1).argmax(1)
        column, question = columns[best // size], best % size
        chosen.append(column * size + question)
        last = question.byte()[:, None]
        first, mine = last * ~asked.ordered[column, None], asked.bins[column]
        leaf.add_(leaf).add_((mine >= first) & (mine <= last))
    return torch.stack(chosen, 1), leaf


def _fit(sums: Tensor, damping: float) -> Tensor:
    """What leaves would take off the loss, from their residuals' sums and then their curvature."""
    squares = sums[:, :-1].square()
    return (squares.sum(1) if squares.shape[1] > 1 else squares[:, 0]).div_(sums[:, -1] + damping)
