"""90% ranges: learn where the held-out misses are large, then size the range to cover them."""

import math
from dataclasses import replace

import numpy as np

from xlnn.model.features import with_derived
from xlnn.model.members import Layer, Layers, Network
from xlnn.model.ops import NUMPY, Floats, Indices
from xlnn.model.predictor import Link, Margins, Predictor
from xlnn.training.auto.members.additive import fit_encoded
from xlnn.training.auto.problem import Problem
from xlnn.training.auto.tuning import MemberKind
from xlnn.training.base import Dataset
from xlnn.training.encoding import Columns
from xlnn.training.options import TrainingOptions
from xlnn.training.runtime import Runtime
from xlnn.training.splits import Plan, Split, stream

COVERAGE = 0.9
_MOST_ROWS = 8_000
_MOST_COLUMNS = 500  # whose training range is kept


def fit_margins(
    data: Dataset, held: Indices, outputs: Floats, predictor: Predictor, runtime: Runtime
) -> Margins | None:
    if data.classes or len(held) < 2:
        return None
    if len(held) > _MOST_ROWS:
        held = stream(0, "margins").choice(held, _MOST_ROWS, replace=False)
    misses = data.y[held] - outputs[held, 0]
    x = NUMPY.concat([with_derived(NUMPY, data.x[held], predictor.derived), outputs[held]])
    size, typical = _typical_misses(x, data, np.abs(misses), runtime)
    below, above = _ends(misses / typical)
    numbers = np.flatnonzero([kind != "category" for kind in data.kinds])[:_MOST_COLUMNS]
    low, high = np.fmin.reduce(data.x)[numbers], np.fmax.reduce(data.x)[numbers]
    varies = high > low
    return Margins(size, below, above, numbers[varies], low[varies], high[varies])


def _typical_misses(
    x: Floats, data: Dataset, misses: Floats, runtime: Runtime
) -> tuple[Network, Floats]:
    """An additive model of the misses' logs, and each row's miss as the other rows expect it."""
    rows, last = len(misses), x.shape[1] - 1
    usual = float(misses.mean() + 1e-14 * np.abs(data.y).max()) + 1e-300
    # Few misses cannot show what many columns do to them. Blank columns give no features.
    if rows < 40 or last > min(rows / 4, 200):
        x = np.where((np.arange(last + 1) == last) & (rows >= 40), x, np.nan)
    categories = tuple(kind == "category" for kind in data.kinds)
    columns = Columns(x, categories + (False,) * (last + 1 - len(categories)), 12, 10)
    bins = dict.fromkeys(range(last), columns.bins_within(100, 3))
    encoder = columns.shaped(bins | {last: min(8, math.isqrt(rows) // 3)})
    logs = np.log(misses / usual + 0.25)
    centre, spread = float(logs.mean()), float(logs.std()) + 1e-9
    everyone = np.arange(rows)
    plan = Plan((Split(everyone[:0], everyone),), "", everyone, np.ones(rows, bool))
    y = (logs[:, None] - centre) / spread
    problem = Problem((), columns, Link("value"), y, plan, TrainingOptions(), runtime)
    fitted = fit_encoded(problem, encoder, MemberKind.ADDITIVE)
    assert isinstance(fitted.member, Network)
    layer = fitted.member.nets[0].layers[0]
    # Adding a constant before taking logs flattened the differences between rows.
    gain, offset = 1.4 * spread, centre + math.log(usual)
    layers = Layers((Layer(layer.weight * gain, layer.bias * gain + offset),))
    return replace(fitted.member, nets=(layers,)), np.exp(fitted.scores[:, 0] * gain + offset)


def _ends(ratios: Floats) -> tuple[float, float]:
    """How many typical misses the range reaches below and above the prediction."""
    count = len(ratios)
    if count < 19:  # too few to have seen the tails: Student's t, near enough
        reach = math.sqrt(np.mean(ratios**2)) * (1.645 + 1.5 / count + 2.2 / count**2)
        return reach, reach
    tails = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    low, high = np.quantile(ratios, tails, method="weibull")
    even = np.quantile(np.abs(ratios), COVERAGE, method="weibull")
    lean = count / (count + 100)
    return max(lean * -low + (1 - lean) * even, 0.0), max(lean * high + (1 - lean) * even, 0.0)
