"""Fit the feature encoder and the derived columns to training rows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from xlnn.model.features import YEAR, Cycle, Derived, Encoder, LevelEffects, Weekday, with_derived
from xlnn.model.ops import NUMPY, Floats, Indices
from xlnn.model.predictor import Link
from xlnn.training.base import Dataset
from xlnn.training.splits import Plan, stream

_MUTE = 1e100  # a spread that scales any number to nothing
_SAMPLE = 20_000  # rows that are enough to place quantiles
_MOST_LEVELS = 24_000  # level effects kept in one model
_CHUNK = 512  # rows encoded at a time
_RARE_SHARE = 0.02  # of the rows, which rare levels must hold between them to get effects
_EFFECT_FOLDS = 10
_BETWEEN_LEVELS = (0.02, 0.9)  # the least and most variance that is put down to the levels
_RESIDUAL_DIRECTIONS = 4
_ROUGH_ROWS_PER_FEATURE, _ROUGH_MOST_FEATURES, _ROUGH_PENALTY = 10, 600, 10  # of `unexplained`
_WEEK = 7


@dataclass(frozen=True)
class Columns:
    """A table with its derived columns, and what its training rows show of each."""

    x: Floats
    categories: tuple[bool, ...]
    most_flags: int  # for one category
    fewest_rows: int = 2  # in a level that gets a flag

    @cached_property
    def known(self) -> list[Floats]:
        """Each column's values without the blanks, sorted; a sample of them in a long column."""
        known = []
        for column in self.x.T:
            values = column[~np.isnan(column)]
            if len(values) > _SAMPLE:
                picks = stream(0, "quantiles").integers(len(values), size=_SAMPLE)
                values = np.r_[values.min(), values[picks], values.max()]
            known.append(np.sort(values))
        return known

    @cached_property
    def distinct(self) -> list[Floats]:
        """The different values of each column, sorted."""
        return [values[np.diff(values, prepend=-np.inf) > 0] for values in self.known]

    @cached_property
    def levels(self) -> dict[int, Indices]:
        """The levels that get flags, by column."""
        return {
            j: _common_levels(self.x[:, j], self.most_flags, self.fewest_rows)
            for j in np.flatnonzero(self.categories).tolist()
        }

    @cached_property
    def blanks(self) -> list[int]:
        """The columns that are blank in some rows, but not in all."""
        blank = np.isnan(self.x)
        return [int(j) for j in np.flatnonzero(blank.any(0) & ~blank.all(0))]

    @cached_property
    def numbers(self) -> list[int]:
        """The number columns with more than two values."""
        kinds = enumerate(zip(self.categories, self.distinct, strict=True))
        return [j for j, (category, values) in kinds if not category and len(values) > 2]

    @cached_property
    def width(self) -> int:
        """The number of features without any ramps."""
        return len(self.shaped(0).columns)

    def plain(self, scale: str) -> Encoder:
        """What a hand-written script does: each number scaled, and a flag for each level."""
        numbers = [j for j, known in enumerate(self.known) if len(known) and not self.categories[j]]
        fill = [float(np.median(self.known[j])) for j in numbers]
        scales = [scaling(self.x[:, j], scale) for j in numbers]
        if scale != "none":  # a constant's weight is never trained, so it must never count
            scales = [
                (centre, spread if len(self.distinct[j]) > 1 else _MUTE)
                for j, (centre, spread) in zip(numbers, scales, strict=True)
            ]
        flags = [(j, level) for j, levels in self.levels.items() for level in levels]
        lines = [(j, value, *pair) for j, value, pair in zip(numbers, fill, scales, strict=True)]
        return _encoder(lines, False, flags, self.blanks, [])

    def shaped(self, bins: int | dict[int, int], soft: bool = True) -> Encoder:
        """Robust lines with ramps between quantiles; one flag for a column of two values."""
        lines: list[tuple[int, float, float, float]] = []
        flags, ramps = [], []
        for j, (known, distinct) in enumerate(zip(self.known, self.distinct, strict=True)):
            if len(distinct) == 2 and (soft or self.categories[j]):
                flags.append((j, distinct[int(known[len(known) // 2] == distinct[0])]))
            elif self.categories[j]:
                flags += [(j, level) for level in self.levels[j]] if len(distinct) > 1 else []
            elif len(distinct) > 1:
                low, middle, high = quantiles(known, np.array([0.25, 0.5, 0.75]))
                knots = _knots(known, distinct, bins if isinstance(bins, int) else bins[j])
                ramps += [(len(lines), a, b - a) for a, b in pairwise(knots)]
                lines.append((j, middle, middle, high - low or known.std() or 1.0))
        return _encoder(lines, soft, flags, self.blanks, ramps)

    def bins_within(self, features: int, most: int) -> int:
        """The most bins for each number column that keep an encoder to about this many features."""
        spare = features - self.width
        bins = min(most, spare // max(len(self.numbers), 1))
        return bins if bins >= 2 else 0


def scaling(column: Floats, scale: str) -> tuple[float, float]:
    """The centre and the spread, as scikit-learn's scalers take them."""
    known = column[~np.isnan(column)]
    if scale == "none" or not len(known):
        return 0.0, 1.0
    low, width = float(known.min()), float(np.ptp(known))
    if scale == "minmax" or not width:
        return low, width or 1.0
    shares = (known - low) / width  # so that huge numbers do not overflow when squared
    return low + width * float(shares.mean()), width * float(shares.std())


def quantiles(ordered: Floats, shares: Floats) -> Floats:
    """Return quantiles of values that are already sorted."""
    return np.interp(np.multiply(shares, len(ordered) - 1), np.arange(len(ordered)), ordered)


def _knots(known: Floats, distinct: Floats, bins: int) -> Floats:
    if not bins:
        return known[:0]
    if bins >= len(distinct):
        return distinct
    knots = np.unique(quantiles(known, np.arange(bins + 1) / bins))
    if len(knots) <= bins // 2 + 1:  # most rows share a few values, so also cut between the others
        cuts = np.linspace(0, len(distinct) - 1, bins // 2 + 1).round().astype(int)
        knots = np.union1d(knots, distinct[cuts])
    return knots


def _common_levels(column: Floats, most: int, fewest_rows: int) -> Indices:
    counts = np.bincount(column[column >= 0].astype(int))
    common = np.argsort(-counts, kind="stable")[:most]
    return np.sort(common[counts[common] >= fewest_rows])


def _encoder(
    lines: list[tuple[int, float, float, float]],
    soft: bool,
    flags: list[tuple[int, float]],
    blanks: list[int],
    ramps: list[tuple[int, float, float]],
) -> Encoder:
    numbers, fill, centre, spread = np.array(lines, float).reshape(-1, 4).T
    flag_columns, levels = np.array(flags, float).reshape(-1, 2).T
    ramp_lines, low, width = np.array(ramps, float).reshape(-1, 3).T
    return Encoder(
        numbers=numbers.astype(np.int32),
        fill=fill,
        centre=centre,
        spread=spread,
        soft=soft,
        flag_columns=flag_columns.astype(np.int32),
        flag_levels=levels,
        blank_columns=np.array(blanks, np.int32),
        ramp_lines=ramp_lines.astype(np.int32),
        ramp_low=low,
        ramp_width=width,
    )


def encode(
    encoder: Encoder,
    x: Floats,
    dtype: torch.dtype = torch.float32,
    mean: Tensor | None = None,
    scale: Tensor | None = None,
) -> Tensor:
    """Return (features - mean) * scale, made in chunks so that no float64 copy is ever held."""
    features = torch.empty(len(x), len(encoder.columns), dtype=dtype)
    for start in range(0, len(x), _CHUNK):
        part = torch.from_numpy(encoder(NUMPY, np.asfortranarray(x[start : start + _CHUNK])))
        if mean is not None and scale is not None:
            part.sub_(mean).mul_(scale)
        features[start : start + _CHUNK] = part
    return features


def targets(data: Dataset, scale: str, outputs: int) -> tuple[Link, Floats]:
    """The link from scores to outputs, and the scores or 0/1 columns to learn."""
    if data.classes:
        link = Link("sigmoid" if outputs == 1 else "softmax")
        return link, link_targets(link, data.y, data.classes)
    centre, spread = scaling(data.y, scale)
    link = Link("value", centre, spread, floor(data), data.ceiling)
    return link, link_targets(link, data.y, 0)


def floor(data: Dataset) -> float | None:
    """Return the least value to predict: 0 for a target that is never negative."""
    return 0.0 if not data.classes and data.y.min() >= 0 else None


def link_targets(link: Link, y: Floats, classes: int) -> Floats:
    """Return the target as [rows, outputs]: scaled values, 0/1, or one column for each class."""
    if link.kind == "softmax":
        return np.asarray(np.eye(classes, dtype=np.float32)[y.astype(int)])
    return (y[:, None] - link.centre) / link.spread


def derive(
    data: Dataset, y: Floats, plan: Plan | None, most_flags: int, fewest_rows: int = 2
) -> tuple[tuple[Derived, ...], Columns]:
    """Make the calendar columns of dates, and the effects of rare levels.

    A row's own target must not reach its level effect. So in the table that is returned for
    training, each row has the effects that other rows give: those of its split, if it has one.
    """
    derived: list[Derived] = []
    categories = [kind == "category" for kind in data.kinds]
    for j, kind in enumerate(data.kinds):
        if kind == "date":
            derived += _calendar(j, data.x[:, j])
    for make in derived:
        categories += [True] if isinstance(make, Weekday) else [False] * 3
    x = np.asfortranarray(with_derived(NUMPY, data.x, tuple(derived)))
    columns = Columns(x, tuple(categories), most_flags, fewest_rows)
    rare = {j: (x[:, j] >= 0) & ~np.isin(x[:, j], common) for j, common in columns.levels.items()}
    rare = {j: rows for j, rows in rare.items() if _worth_effects(x[rows, j], len(x))}
    if not rare:
        return tuple(derived), columns
    residuals = unexplained(columns, y)
    parts = [x]
    for j, rows in rare.items():
        kept = _common_levels(x[rows, j], _MOST_LEVELS // len(rare) // residuals.shape[1], 2)
        effects, seen = _level_effects(x[:, j], kept, residuals, plan)
        derived.append(LevelEffects(j, kept.astype(np.int32), effects.astype(np.float16)))
        parts.append(seen)
        categories += [False] * residuals.shape[1]
    return tuple(derived), Columns(NUMPY.concat(parts), tuple(categories), most_flags, fewest_rows)


def _calendar(column: int, dates: Floats) -> list[Derived]:
    dates = dates[~np.isnan(dates)]
    span = np.ptp(dates) if len(dates) else 0
    made: list[Derived] = []
    if span >= 0.9 * YEAR and np.ptp(dates % YEAR) > _WEEK:
        made.append(Cycle(column, YEAR))
    # Monthly and yearly dates fall on any weekday, but it means nothing.
    if (
        span >= _WEEK
        and np.ptp(dates // 1 % _WEEK)
        and np.diff(np.unique(dates // 1)).min() < _WEEK
    ):
        made.append(Weekday(column))
    if span >= 1 and np.ptp(dates % 1) > 1e-4:
        made.append(Cycle(column, 1.0))
    return made


def _worth_effects(codes: Floats, rows: int) -> bool:
    counts = np.bincount(codes.astype(int))
    return bool(counts[counts > 1].sum() > _RARE_SHARE * rows)


def unexplained(columns: Columns, y: Floats, rows: Indices | slice = slice(None)) -> Floats:
    """What a rough straight-line model leaves of the target, in at most four directions."""
    y = y[rows]
    encoder, step, residuals = columns.shaped(0), 1 + len(y) // _SAMPLE, y - y.mean(0)
    if 0 < len(encoder.columns) < min(len(y) / _ROUGH_ROWS_PER_FEATURE, _ROUGH_MOST_FEATURES):
        x, left = encode(encoder, columns.x[rows]), torch.tensor(residuals, dtype=torch.float32)
        x -= x.mean(0)
        gram = x[::step].T @ x[::step]
        gram.diagonal().add_(_ROUGH_PENALTY)
        residuals = (left - x @ torch.linalg.solve(gram, x[::step].T @ left[::step])).numpy()
    directions = np.linalg.eigh(residuals[::step].T @ residuals[::step])[1][
        :, -_RESIDUAL_DIRECTIONS:
    ]
    residuals = residuals @ directions
    return np.asarray(residuals / (residuals.std(0) + 1e-12), float)


def _level_effects(
    column: Floats, levels: Indices, residuals: Floats, plan: Plan | None
) -> tuple[Floats, Floats]:
    """Each level's shrunken mean, and for each row the same from other rows only."""
    number = np.where(np.isin(column, levels), np.searchsorted(levels, column), len(levels))

    def totals(rows: Indices | NDArray[np.bool_]) -> tuple[Floats, Floats]:
        sums = [np.bincount(number[rows], part[rows], len(levels) + 1) for part in residuals.T]
        counts = np.bincount(number[rows], minlength=len(levels) + 1)
        listed = np.arange(len(counts)) < len(levels)
        return np.stack(sums, 1, dtype=float) * listed[:, None], counts[:, None].astype(float)

    sums, counts = totals(np.arange(len(column)))
    # The residuals have variance 1. The share of it that lies between levels sets the shrinkage.
    between = (sums**2 - counts)[:-1].sum(0) / (counts * (counts - 1))[:-1].sum()
    prior = 1 / between.clip(*_BETWEEN_LEVELS) - 1
    seen = np.zeros_like(residuals)
    inner_fold = stream(0, "effects").integers(_EFFECT_FOLDS, size=len(column))
    inner_fold = inner_fold if plan is None else inner_fold[plan.duplicate_of]
    parts = [(inner_fold != k, inner_fold == k) for k in range(_EFFECT_FOLDS)]
    for others, rows in parts + [(s.train, s.held) for s in (plan.splits if plan else ())]:
        other_sums, other_counts = totals(others)
        seen[rows] = (other_sums / (other_counts + prior))[number[rows]]
    return (sums / (counts + prior))[:-1], seen
