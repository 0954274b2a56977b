"""Measure how misses grow beyond the training range, and with the time since its last row."""

from collections.abc import Sequence

import numpy as np

from xlnn.common.statistics import Z90
from xlnn.model.margins import Beyond, Lead
from xlnn.model.members import Layer, Layers, Network
from xlnn.model.ops import NUMPY, Floats, Indices
from xlnn.training.base import Dataset
from xlnn.training.encoding.columns import Columns
from xlnn.training.ranges.held_out import FoldModels
from xlnn.training.splits import Plan, stream

_MOST_COLUMNS = 5
_OUTER_SHARE = 0.4  # of a column's values at either end, which stand in for those beyond it
_OUTER_ROWS = 24
_DRIFTS = 0.1  # the share of held-out rows that lie beyond the first fold's range in such a column
_LATER_ROWS = 120  # for each fold
_SHORTEST_LEAD = 0.1  # the quantile of the held-out rows' leads
_MISS_FLOOR = 0.25  # of the mean, added before taking logs
_LOG_GAIN = 1.4  # makes up for that
_CLOCK_LEVELS, _CLOCK_ROWS = 60, 2_000
_CLOCK_ERROR = 0.05  # of the time's spread, if the inputs are to tell it


def measure_beyond(held: FoldModels, columns: Sequence[int], unit: float) -> Beyond | None:
    """Pretend that training had stopped short of each end of the first few number columns.

    The outer held-out rows are predicted at that cut, and carried on from it just as the model
    carries on from the true end. That moves them from their own predictions, the more the farther.
    `unit` is the reach of a complete row's range.
    """
    x, kinds = held.data.x, held.data.kinds
    of_texts = {j for text in held.data.texts for j in np.r_[text.columns].tolist()}
    columns = [j for j in columns if j not in of_texts]
    columns = [j for j in columns if kinds[j] == "number" and not _drifts(held, j)][:_MOST_COLUMNS]
    if not columns:
        return None
    low, high = np.fmin.reduce(x[:, columns]), np.fmax.reduce(x[:, columns])
    probes = [_probe(held, j, side) for j in columns for side in (-1, 1)]
    folds = np.concatenate(
        [np.tile(held.plan.fold[rows], len(edited)) for rows, _, edited in probes]
    )
    tables = [edited.reshape(-1, x.shape[1]) for _, _, edited in probes]
    answers = held.predict(folds, np.concatenate(tables))
    slopes = []
    for (rows, distance, _), values in zip(
        probes, np.split(answers, np.cumsum([len(table) for table in tables])[:-1]), strict=True
    ):
        own, at_cut, at_end, past_end = values.reshape(4, -1)
        shifts = (at_cut + past_end - at_end - own) / held.typical_miss(x[rows], own)
        slopes.append(np.linalg.norm(shifts) / (np.linalg.norm(distance) or 1))
    below, above = np.reshape(slopes, (-1, 2)).T * Z90 / unit
    return Beyond(np.array(columns), low, high, below, above)


def _drifts(held: FoldModels, column: int) -> bool:
    """Whether later rows often lie beyond the range, so that their misses already show the cost."""
    return held.plan.forward and bool(held.plan.share_beyond(held.data.x[:, column]) > _DRIFTS)


def _probe(held: FoldModels, column: int, side: int) -> tuple[Indices, Floats, Floats]:
    """The outer rows at one end, their distances from the cut, and four versions of each."""
    values = side * held.data.x[:, column]
    end = np.nanmax(values)
    cut = min(np.nanquantile(values, 1 - _OUTER_SHARE), values[values < end].max())
    rows = held.pool[values[held.pool] > cut][:_OUTER_ROWS]
    distance = values[rows] - cut
    edited = np.tile(held.data.x[rows], (4, 1, 1))
    for copy, place in zip(edited[1:], (cut, end, end + distance), strict=True):
        copy[:, column] = side * place
    return rows, distance, edited


def leads(data: Dataset, plan: Plan, rows: Indices, fold: Indices | None = None) -> Floats:
    """The time to each row from the last training row of a fold: by default, of its own."""
    time = data.validation.time
    assert time is not None
    origins = np.array([np.fmax.reduce(time[split.train]) for split in plan.splits])
    return np.asarray(time[rows] - origins[plan.fold[rows] if fold is None else fold])


def shortest_lead(data: Dataset, plan: Plan) -> float:
    """The lead below which a range narrows no further, since few held-out rows had less."""
    return float(np.quantile(leads(data, plan, plan.held), _SHORTEST_LEAD))


def measure_lead(held: FoldModels) -> Lead | None:
    """Let each fold's model predict all later rows, and fit a power of the lead to its misses.

    Returns None if the inputs do not tell the time.
    """
    data, shortest = held.data, shortest_lead(held.data, held.plan)
    if not shortest > 0 or (clock := _clock(held, shortest)) is None:
        return None
    later = [_later_rows(held, number) for number in range(len(held.plan.splits))]
    rows, fold = np.concatenate(later), np.repeat(np.arange(len(later)), list(map(len, later)))
    values = held.predict(fold, data.x[rows])
    ratios = np.abs(data.y[rows] - values) / held.typical_miss(data.x[rows], values)
    log_miss = np.log(ratios + _MISS_FLOOR * np.median(ratios) + 1e-300)
    log_lead = np.log((leads(data, held.plan, rows, fold) / shortest).clip(1))
    # Within folds, since an early one has both less to learn from and longer leads.
    log_lead -= (np.bincount(fold, log_lead) / np.bincount(fold))[fold]
    power = _LOG_GAIN * (log_lead @ log_miss) / (log_lead @ log_lead + 1)
    return Lead(clock, float(np.clip(power, 0, 1)))


def _later_rows(held: FoldModels, number: int) -> Indices:
    """A sample of the rows that a fold could have been tested on, however far ahead."""
    validation, split = held.data.validation, held.plan.splits[number]
    assert validation.time is not None
    later = validation.time >= validation.time[split.held].min()
    if validation.groups is not None:
        later &= ~np.isin(validation.groups, validation.groups[split.train])
    return stream(number, "later").permutation(np.flatnonzero(later))[:_LATER_ROWS]


def _clock(held: FoldModels, unit: float) -> Network | None:
    """One layer that reads the time since the last row, in this unit, from the time inputs."""
    data, time = held.data, held.data.validation.time
    assert time is not None
    rows = stream(0, "clock").permutation(np.flatnonzero(~np.isnan(time)))[:_CLOCK_ROWS]
    columns = data.columns_of(data.validation.time_inputs)
    if not columns:
        return None
    x = np.full((len(rows), max(columns) + 1), np.nan)
    x[:, columns] = data.x[rows][:, columns]
    categories = data.categories[: x.shape[1]]
    encoder = Columns(x, categories, _CLOCK_LEVELS, 1).shaped(0, soft=False)
    design = np.column_stack([encoder(NUMPY, x), np.ones(len(rows))])
    lead = (time[rows] - np.nanmax(time)) / unit
    weights = np.linalg.lstsq(design, lead)[0]
    if (design @ weights - lead).std() > _CLOCK_ERROR * lead.std():
        return None
    return Network(encoder, (Layers((Layer(weights[:-1, None], weights[-1:]),)),))
