"""Measure what a blank input or an unseen category costs, by hiding it in held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from xlnn.model.inputs import UNSEEN
from xlnn.model.margins import Unknowns
from xlnn.model.ops import Floats, Indices
from xlnn.model.text.input import FIRST_COMPONENT, KNOWN_WORDS
from xlnn.training.base import Dataset
from xlnn.training.ranges.held_out import FoldModels, HeldOutRows
from xlnn.training.splits import Plan

_MOST_INPUTS = 40
_EDITED_ROWS, _ROWS_FOR_ONE = 1_600, (50, 200)
_FEWEST_BLANKS = 20  # held-out rows, whose own misses then say what a blank costs
_SIGNIFICANT = 2.0  # standard errors
SLIGHT = 0.02  # a variance that is not worth storing
_UPPER_QUANTILES = np.linspace(0.84, 0.96, 7)  # their mean is a steadier 90% point


@dataclass(frozen=True)
class Hidable:
    """How the matrix shows that a row lacks an input."""

    columns: slice
    hidden: Floats  # what they then hold
    marker: int  # the column that is NaN for a blank
    unseen: float | None = None  # what the marker holds for a level or a text that is new


@dataclass(frozen=True)
class Lack:
    """What it costs to lack one input in one way."""

    column: int
    unseen: float | None  # the column's value; None for a blank
    variance: float  # in squared typical misses, at the range's end
    shifts: Floats  # how it moves the edited rows' predictions, in typical misses


def reach(ratios: Floats) -> float:
    """How many typical misses hold nine in ten of these."""
    return float(np.quantile(np.abs(ratios), _UPPER_QUANTILES).mean())


def as_folds_saw(data: Dataset, plan: Plan) -> Floats:
    """Return the table with a held-out row's level unseen if its fold did not train on it."""
    x = data.x.copy("F")
    for column, kind in zip(x.T, data.kinds, strict=True):
        if kind == "category":
            levels = np.nan_to_num(column + 1).astype(int)  # 0 is blank or unseen
            for split in plan.splits:
                seen = np.bincount(levels[split.train], minlength=levels.max() + 1) > 0
                column[split.held[~seen[levels[split.held]] & (levels[split.held] > 0)]] = UNSEEN
    return x


def measure_lacks(held: FoldModels, rows: Indices, ratios: Floats) -> list[Lack]:
    """`ratios` are the misses of the held-out `rows`, in typical misses."""
    inputs = [*telling_inputs(held), *_texts(held.data)]
    blanks = [np.isnan(held.data.x[rows, item.marker]) for item in inputs]
    lacks, left = [], ratios.copy()
    for item, blank, cost in zip(inputs, blanks, _costs(held, inputs), strict=True):
        if item.unseen is not None:
            lacks.append(Lack(item.marker, item.unseen, *cost))
        if min(blank.sum(), (~blank).sum()) < _FEWEST_BLANKS:
            lacks.append(Lack(item.marker, None, *cost))
            continue
        usual, raised = reach(left[~blank]), reach(left[blank])
        if raised > usual * (1 + _SIGNIFICANT / np.sqrt(blank.sum())) > 0:
            lacks.append(Lack(item.marker, None, raised**2 - usual**2, np.zeros_like(cost[1])))
            left[blank] *= usual / raised  # columns are often blank together, but count once
    return lacks


def as_unknowns(lacks: Sequence[Lack], unit: float) -> Unknowns | None:
    """Join the lacks that matter. `unit` is the reach of a complete row's range."""
    kept = [lack for lack in lacks if lack.variance > SLIGHT * unit**2]
    blank = [lack for lack in kept if lack.unseen is None]
    unseen = [lack for lack in kept if lack.unseen is not None]
    if not kept:
        return None
    shifts = np.stack([lack.shifts / (np.linalg.norm(lack.shifts) or 1) for lack in blank + unseen])
    correlation = (shifts @ shifts.T).clip(0)  # to lack one more input never makes a row surer
    np.fill_diagonal(correlation, 1)
    spreads = np.sqrt([lack.variance for lack in blank + unseen]) / unit
    return Unknowns(
        np.array([lack.column for lack in blank], int),
        np.array([lack.column for lack in unseen], int),
        np.array([lack.unseen for lack in unseen], float),
        correlation * np.outer(spreads, spreads),
    )


def _texts(data: Dataset) -> Iterator[Hidable]:
    for columns in (text.columns for text in data.texts):
        hidden = np.where(np.arange(columns.stop - columns.start) < FIRST_COMPONENT, np.nan, 0)
        yield Hidable(columns, hidden, columns.start + KNOWN_WORDS, unseen=0.0)


def telling_inputs(held: HeldOutRows) -> list[Hidable]:
    """The inputs that vary, texts aside. Of very many, those that the predictions follow most."""
    data, rows = held.data, held.pool
    plain = np.fmax.reduce(data.x) > np.fmin.reduce(data.x)
    for text in data.texts:
        plain[text.columns] = False
    outputs = held.outputs[rows, 0] - held.outputs[rows, 0].mean()

    def explained(column: int) -> float:
        """The sum of squares between a category's levels, or between a number's quartiles."""
        bins = data.x[rows, column]
        if data.kinds[column] != "category":
            bins = np.searchsorted(np.sort(bins)[:: len(rows) // 4 + 1], bins, "right")
        bins = np.unique(bins, return_inverse=True)[1]
        between = (np.bincount(bins, outputs) ** 2 / np.bincount(bins)).sum()
        return float(between - bins.max() * outputs.var())

    def hidable(column: int) -> Hidable:
        unseen = UNSEEN if data.kinds[column] == "category" else None
        return Hidable(slice(column, column + 1), np.array([unseen or np.nan]), column, unseen)

    kept = np.flatnonzero(plain).tolist()
    if len(kept) > _MOST_INPUTS:
        kept = sorted(kept, key=explained)[-_MOST_INPUTS:]
    return list(map(hidable, kept))


def hide_each(held: HeldOutRows, inputs: Sequence[Hidable]) -> tuple[Indices, Floats]:
    """Some held-out rows, and [1 + inputs, rows, columns]: them whole, then without each input."""
    rows = held.pool[: int(np.clip(_EDITED_ROWS // max(len(inputs), 1), *_ROWS_FOR_ONE))]
    edited = np.tile(held.data.x[rows], (1 + len(inputs), 1, 1))
    for copy, item in zip(edited[1:], inputs, strict=True):
        copy[:, item.columns] = item.hidden
    return rows, edited


def _costs(held: FoldModels, inputs: Sequence[Hidable]) -> list[tuple[float, Floats]]:
    """The variance that hiding each input adds, and the predictions' shifts."""
    data, (rows, edited) = held.data, hide_each(held, inputs)
    x = edited.reshape(-1, data.x.shape[1])
    values = held.predict(np.tile(held.plan.fold[rows], len(edited)), x)
    typical = held.typical_miss(x, values).reshape(len(edited), -1)
    values = values.reshape(typical.shape)
    misses, shifts = (data.y[rows] - values[0]) / typical, (values - values[0]) / typical
    usual = reach(misses[0]) ** 2
    # Each shift is tried both ways, which takes out the luck of whether it met or mended a miss.
    return [
        (reach(np.r_[miss - shift, miss + shift]) ** 2 - usual, shift)
        for miss, shift in zip(misses[1:], shifts[1:], strict=True)
    ]
