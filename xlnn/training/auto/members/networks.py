"""The networks of `auto`: one for each fold, averaged for new rows."""

import math
from dataclasses import replace

import numpy as np

from xlnn.common.statistics import thinned
from xlnn.model.features import Encoder
from xlnn.model.members import Network
from xlnn.training.auto.problem import MemberFit, Problem
from xlnn.training.auto.stacks import StackData, StackRecipe, train_stacks
from xlnn.training.auto.tuning import MemberKind
from xlnn.training.encoding.derived import unexplained
from xlnn.training.nets.loop import usual_batch
from xlnn.training.splits import Split

_CHI_SQUARED_MEDIAN = 0.45  # with one degree of freedom
_LATEST_NETWORKS = 3  # trained on every row, when the folds go forward in time


def fit_networks(problem: Problem) -> MemberFit:
    """Train the folds' networks side by side; new rows get the average of those that fit."""
    recipe, tuning = _recipe(problem), problem.tuning
    nets, log = train_stacks(problem, recipe, _stack_data(problem))
    room = tuning.networks.stored_weights // sum(layer.weight.size for layer in nets[0].layers)
    kept = (nets[len(problem.plan.splits) :] or nets)[
        : np.clip(room, 1, tuning.blend.most_averaged)
    ]
    final = Network(recipe.encoder, tuple(kept), problem.options.network.hidden_activation)

    def fold(split: int) -> Network:
        return replace(final, nets=(nets[split],))

    return MemberFit(MemberKind.NETWORKS, final, fold, problem.out_of_fold_scores(fold), log)


def _recipe(problem: Problem) -> StackRecipe:
    options, tuning = problem.options.network, problem.tuning.networks
    rows, outputs = problem.y.shape
    wide = rows > tuning.wide_rows or outputs > tuning.wide_outputs
    width = tuning.wide_width if wide else tuning.width
    if options.scale:
        encoder = problem.columns.plain(options.scale)
    else:
        weights_per_unit = tuning.stored_weights // problem.tuning.blend.most_averaged // width
        encoder = _encoder(problem, room=weights_per_unit - 2 * width - outputs)
    affordable = tuning.stored_weights // 2 // len(encoder.columns)
    first = int(np.clip(affordable, tuning.least_width, width))
    decay = tuning.decay * min(1, tuning.decay_rows / rows)
    base, slope = tuning.long_class_steps if problem.classify else tuning.long_value_steps
    root = math.sqrt(min(rows, tuning.most_rows))
    return StackRecipe(
        encoder,
        options.hidden or ((first, width, width) if rows > tuning.deep_rows else (first, width)),
        steps=int(min(tuning.steps_per_root_row * root, base + slope * root)),
        batch=usual_batch(rows),
        decay=decay if problem.classify else decay * tuning.regression_decay,
    )


def _encoder(problem: Problem, room: int) -> Encoder:
    """Within `room` features: many bins for the informative columns, and few for the rest."""
    columns, tuning, informative = problem.columns, problem.tuning.bins, _informative(problem)
    many = np.clip(tuning.informative_total / max(len(informative), 1), *tuning.informative)
    many = int(min(many, tuning.per_root_row * math.sqrt(len(problem.y))))
    few = min(columns.bins_within(room // 2, tuning.others), many)
    spare = max(room - len(columns.shaped(few).columns), 0)
    many = min(many, few + spare // max(len(informative), 1))
    bins = dict.fromkeys(range(columns.x.shape[1]), few) | dict.fromkeys(informative, many)
    spare -= (many - few) * len(informative)
    for j in _codes(problem, bins):
        if (extra := len(columns.distinct[j]) - bins[j]) <= spare:
            bins[j], spare = bins[j] + extra, spare - extra
    return columns.shaped(bins)


def _codes(problem: Problem, bins: dict[int, int]) -> list[int]:
    """The number columns that act as codes, such as shop numbers: neighbouring values differ."""
    columns, tuning, found = problem.columns, problem.tuning.bins, []
    (fewest, most), (factor, margin) = tuning.code_values, tuning.code_roughness
    most = min(len(problem.plan.distinct) // tuning.rows_per_code, most)
    if not (suspects := [j for j in columns.numbers if bins[j] < len(columns.distinct[j]) <= most]):
        return []
    rows = problem.plan.distinct[:: 1 + len(problem.y) // tuning.code_rows]
    residuals = unexplained(columns, problem.y, rows)[:, -1]
    for j in suspects:
        _, value, counts = np.unique(columns.x[rows, j], return_inverse=True, return_counts=True)
        if len(counts) <= fewest:
            continue
        # The squared z-score of the step between each two neighbouring values' mean residuals.
        steps = np.diff(np.bincount(value, residuals) / counts) ** 2
        steps /= 1 / counts[1:] + 1 / counts[:-1]
        if np.median(steps) > _CHI_SQUARED_MEDIAN * (factor + margin / math.sqrt(len(steps))):
            found.append(j)
    return found


def _informative(problem: Problem) -> list[int]:
    """The number columns whose bins differ in their mean target by more than chance: an F test."""
    tuning, numbers = problem.tuning.bins, problem.columns.numbers
    fewest_rows, most_rows = tuning.screen_rows
    rows, bins = problem.sample(most_rows), tuning.screen_bins
    if len(numbers) <= tuning.screen_columns or len(rows) < fewest_rows:
        return numbers
    y = problem.y[rows] - problem.y[rows].mean(0)
    starts = np.arange(bins) * len(y) // bins
    threshold = tuning.screen_f_ratio * (bins - 1) * y.var(0).sum() * len(y) / bins
    sums = (np.add.reduceat(y[np.argsort(problem.columns.x[rows, j])], starts) for j in numbers)
    return [j for j, part in zip(numbers, sums, strict=True) if (part**2).sum() > threshold]


def _stack_data(problem: Problem) -> StackData:
    """The training rows, followed by a copy of each fold's monitored rows as it would see them."""
    tuning = problem.tuning.networks
    sample = problem.sample(len(problem.y) if problem.options.network.epochs else tuning.most_rows)
    whole = len(sample) == len(problem.y)
    table = problem.columns.x if whole else problem.columns.x[sample]
    tables, targets, splits = [table], [problem.y[sample]], []
    for number, split in enumerate(problem.plan.splits):
        held = thinned(split.held, tuning.monitored_rows)
        places = sum(map(len, tables)) + np.arange(len(held))
        train = np.flatnonzero(np.isin(sample, split.train))
        splits.append(Split(train if len(train) else np.arange(1), places))
        tables.append(problem.clipped(number, held))
        targets.append(problem.y[held])
    if problem.plan.forward:  # no fold has seen the latest rows, so new rows get other networks
        splits += [Split(np.arange(len(sample)), np.arange(0))] * _LATEST_NETWORKS
    return StackData(np.concatenate(tables), np.concatenate(targets), splits)
