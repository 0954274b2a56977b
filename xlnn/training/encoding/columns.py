"""Fit the feature encoder to the training rows, and apply it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from xlnn.model.features import Encoder
from xlnn.model.ops import NUMPY, Floats, Indices
from xlnn.training.splits import stream

_MUTE = 1e100  # a spread that scales any number to nothing
_SAMPLE = 20_000  # rows that are enough to place quantiles
_CHUNK = 512  # rows encoded at a time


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
            j: common_levels(self.x[:, j], self.most_flags, self.fewest_rows)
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


def common_levels(column: Floats, most: int, fewest_rows: int) -> Indices:
    """Return the commonest levels that have enough rows, in rising order."""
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
