"""Fit the margins: a typical miss for each row, what widens it, and how many of it hold 90%."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from xlnn.common.statistics import Z90
from xlnn.model.features import with_derived
from xlnn.model.margins import Lead, Margins
from xlnn.model.members import Layer, Layers, Network
from xlnn.model.ops import NUMPY, Floats, Indices
from xlnn.model.predictor import Link, Predictor
from xlnn.training.auto.members.additive import fit_encoded
from xlnn.training.auto.problem import Problem
from xlnn.training.auto.tuning import MemberKind
from xlnn.training.base import Dataset
from xlnn.training.encoding.columns import Columns
from xlnn.training.options import TrainingOptions
from xlnn.training.ranges.extrapolation import leads, measure_beyond, measure_lead, shortest_lead
from xlnn.training.ranges.held_out import FoldModels
from xlnn.training.ranges.unknowns import as_folds_saw, as_unknowns, measure_lacks, reach
from xlnn.training.runtime import Runtime
from xlnn.training.splits import Plan, Split, stream

COVERAGE = 0.9
_MOST_ROWS = 8_000
_MOST_COLUMNS = 500  # whose training range is kept
_FEWEST_FOR_SIZES, _FEWEST_FOR_TAILS = 40, 19  # held-out rows
_ROWS_FOR_A_COLUMN, _MOST_SIZE_COLUMNS = 4, 200
_MISS_FLOOR = 0.25  # of the mean miss, added before taking logs
_LOG_GAIN = 1.4  # since that flattens the differences between rows
_ROWS_FOR_LEANING = 100  # with so many, a range leans half as far to one side as its misses do
_ROWS_A_PERIOD = 3
_LEAST_UNIT = 0.01  # typical misses; an exact model may have no miss at all
# Of the model of the misses' sizes.
_SIZE_FLAGS, _SIZE_ROWS_A_FLAG = 12, 10
_SIZE_FEATURES, _SIZE_BINS, _PREDICTION_BINS = 100, 3, 8


def fit_margins(
    data: Dataset,
    plan: Plan,
    outputs: Floats,
    fold_model: Callable[[int], Predictor],
    predictor: Predictor,
    runtime: Runtime,
) -> Margins | None:
    """`outputs` are those of the plan's fold models, and `predictor` is the model for new rows."""
    rows = plan.held
    if data.classes or len(rows) < 2:
        return None
    if len(rows) > _MOST_ROWS:
        rows = stream(0, "margins").choice(rows, _MOST_ROWS, replace=False)
    misses = data.y[rows] - outputs[rows, 0]
    x = NUMPY.concat([with_derived(NUMPY, data.x[rows], predictor.derived), outputs[rows]])
    size, logs = _typical_misses(x, data, plan, rows, np.abs(misses), runtime)
    numbers = np.flatnonzero([kind != "category" for kind in data.kinds])[:_MOST_COLUMNS]
    low, high = np.fmin.reduce(data.x)[numbers], np.fmax.reduce(data.x)[numbers]
    varies, sizes = high > low, size(NUMPY, x)
    margins = Margins(size, 1.0, 1.0, numbers[varies], low[varies], high[varies])
    margins = replace(margins, least_size=float(sizes.min()), most_size=float(sizes.max()))
    held = FoldModels(data, plan, outputs, fold_model, predictor.derived, margins)
    margins, ratios = _widened(held, rows, misses / np.exp(logs.clip(sizes.min(), sizes.max())))
    clusters = _clusters(data, plan, rows)
    below, above = _ends(ratios, _independent(ratios, clusters))
    return replace(margins, below=below, above=above)


def held_out_ranges(data: Dataset, plan: Plan, predictor: Predictor, outputs: Floats) -> Floats:
    """[rows, 2]: each row's range, as wide as what its own fold lacked calls for."""
    ends = predictor.ranges(as_folds_saw(data, plan), outputs)
    widenings = predictor.margins.widenings if predictor.margins else ()
    for lead in (widening for widening in widenings if isinstance(widening, Lead)):
        rows = plan.held
        grown = np.sqrt(
            1 + lead.variance(NUMPY, leads(data, plan, rows) / shortest_lead(data, plan))
        )
        ends[rows] = outputs[rows] + (ends[rows] - outputs[rows]) * grown[:, None]
    return np.asarray(predictor.link.bounded(NUMPY, ends))


def _widened(held: FoldModels, rows: Indices, ratios: Floats) -> tuple[Margins, Floats]:
    """Add the widenings, and take them out of the misses of the held-out rows that had a lack."""
    variance, lead = np.ones(len(rows)), None
    data, plan = held.data, held.plan
    if plan.forward and (lead := measure_lead(held)):
        variance += lead.variance(NUMPY, leads(data, plan, rows) / shortest_lead(data, plan))
    lacks = measure_lacks(held, rows, ratios / np.sqrt(variance))
    x = as_folds_saw(data, plan)[rows]
    unit = max(reach(ratios / np.sqrt(variance)), _LEAST_UNIT)
    if unknowns := as_unknowns(lacks, unit):
        variance += unknowns(NUMPY, x)[:, 0]
    ratios = ratios / np.sqrt(variance)
    # The complete rows' reach is only known now, and the widenings are counted in it.
    unit = max(reach(ratios), _LEAST_UNIT)
    telling = [lack.column for lack in sorted(lacks, key=lambda lack: -lack.variance)]
    beyond = measure_beyond(held, list(dict.fromkeys(telling)), unit)
    widenings = (as_unknowns(lacks, unit), beyond, lead)
    return replace(held.margins, widenings=tuple(filter(None, widenings))), ratios


def _clusters(data: Dataset, plan: Plan, rows: Indices) -> Indices:
    """The same number for held-out rows whose misses go together."""
    if data.validation.groups is not None:
        return np.unique(data.validation.groups[rows], return_inverse=True)[1]
    return plan.fold[rows] if plan.forward and len(plan.splits) > 1 else np.arange(len(rows))


def _typical_misses(
    x: Floats, data: Dataset, plan: Plan, rows: Indices, misses: Floats, runtime: Runtime
) -> tuple[Network, Floats]:
    """An additive model of the misses' logs, and each row's log as the other rows expect it.

    `x` is the table of the held-out `rows`, followed by their predictions.
    """
    count, last = len(rows), x.shape[1] - 1
    usual = float(misses.mean() + 1e-14 * np.abs(data.y).max()) + 1e-300
    everyone, groups = np.arange(count), data.validation.take(rows).groups
    if groups is None and (time := data.validation.take(rows).time) is not None:
        periods, period = np.unique(time, return_inverse=True)
        # Rows of one period miss alike, so they tell as much as one row.
        groups = period if 1 < len(periods) <= count / _ROWS_A_PERIOD else None
    tests = Plan((Split(everyone[:0], everyone),), "", everyone, np.ones(count, bool))
    if groups is not None:  # a new group's miss cannot be told from those of its own rows
        _, first, number = np.unique(groups, return_index=True, return_inverse=True)
        half = stream(0, "sizes").permutation(len(first))[number] % 2 == 0
        halves = tuple(Split(everyone[side], everyone[~side]) for side in (half, ~half))
        tests = Plan(halves, "", first[number], np.zeros(count, bool))
    # Few misses cannot show what many columns do to them, and those of one stretch of time say
    # little of the next. Blank columns give no features.
    distinct = len(tests.distinct)
    too_many = last > min(distinct / _ROWS_FOR_A_COLUMN, _MOST_SIZE_COLUMNS)
    if distinct < _FEWEST_FOR_SIZES or too_many or plan.forward:
        x = np.where((np.arange(last + 1) == last) & (count >= _FEWEST_FOR_SIZES), x, np.nan)
    categories = data.categories
    columns = Columns(
        x, categories + (False,) * (last + 1 - len(categories)), _SIZE_FLAGS, _SIZE_ROWS_A_FLAG
    )
    bins = dict.fromkeys(range(last), columns.bins_within(_SIZE_FEATURES, _SIZE_BINS))
    encoder = columns.shaped(bins | {last: min(_PREDICTION_BINS, math.isqrt(distinct) // 3)})
    logs = np.log(misses / usual + _MISS_FLOOR)
    centre, spread = float(logs.mean()), float(logs.std()) + 1e-9
    y = (logs[:, None] - centre) / spread
    problem = Problem((), columns, Link("value"), y, tests, TrainingOptions(), runtime)
    fitted = fit_encoded(problem, encoder, MemberKind.ADDITIVE)
    assert isinstance(fitted.member, Network)
    layer = fitted.member.nets[0].layers[0]
    gain, offset = _LOG_GAIN * spread, centre + math.log(usual)
    layers = Layers((Layer(layer.weight * gain, layer.bias * gain + offset),))
    return replace(fitted.member, nets=(layers,)), fitted.scores[:, 0] * gain + offset


def _independent(ratios: Floats, clusters: Indices) -> float:
    """How many independent misses would tell as much as these: Kish's effective sample size."""
    centred = ratios - ratios.mean()
    between = float((np.bincount(clusters, centred) ** 2).sum())
    effective = len(ratios) * float(centred @ centred) / between if between else len(ratios)
    return float(np.clip(effective, len(np.unique(clusters)), len(ratios)))


def _student(count: float) -> float:
    """Student's t for a 90% range, near enough."""
    return Z90 + 1.5 / count + 2.2 / count**2


def _ends(ratios: Floats, independent: float) -> tuple[float, float]:
    """How many typical misses the range reaches below and above the prediction."""
    if len(ratios) < _FEWEST_FOR_TAILS:
        both = math.sqrt(np.mean(ratios**2)) * _student(independent)
        return both, both
    tails = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    low, high = np.quantile(ratios, tails, method="weibull")
    even = np.quantile(np.abs(ratios), COVERAGE, method="weibull")
    lean = independent / (independent + _ROWS_FOR_LEANING)
    ends = lean * np.array([-low, high]) + (1 - lean) * even
    below, above = (ends.clip(0) * _student(independent) / _student(len(ratios))).tolist()
    return below, above
