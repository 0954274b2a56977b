"""Tell the combinations that are like the real rows from those that are not.

A distance to the nearest row would not do: among ten inputs that were set independently, every
corner is far from all rows, and yet the model has good evidence for it. So a rule is made only
where the rows show that inputs go together:

- a `ResidualBand`, where the others predict an input: it stays as near to that as the rows do;
- `EmptyRegions`, where two inputs leave a region empty that chance would have filled;
- a `Neighbourhood`, where three or more have bands: in those inputs, a choice is as near to some
  real row as the rows are to each other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from xlnn.model.ops import Floats, Indices
from xlnn.optimization.variables import Variable
from xlnn.table.base import Mask

_FEWEST_ROWS = 8
_PREDICTABLE = 0.3  # the share of an input's variance, in rows left out, that calls for a band
_PREDICTABLE_ROWS = 10  # with few rows, chance explains about this many rows' worth
_OUTSIDE_BAND = 0.01  # the share of the real rows on either side
_RIDGE = 1e-3
_MOST_FLAGS = 12  # levels of one category in the regressions
_MOST_BINS = 12
_MOST_PAIRED = 40  # variables
_MOST_CELLS = 250_000  # of one grid
_ASSOCIATED = 4.0  # standard deviations of chi-squared above its mean
_MISSED_ROWS = 5.0  # an empty region counts if chance would have put so many rows there
_FEWEST_TOGETHER = 3  # two are covered by their grid
_MOST_NEIGHBOURS = 1_000
_NEAR_ROWS = 0.9  # the share of the real rows that have another within the radius
_LEAST_RADIUS = 0.3  # standard deviations, so that the gaps between crowded rows stay open
_STRAY = 0.05  # a cell with less of its expected rows holds only strays


@dataclass(frozen=True)
class ResidualBand:
    """The range of one variable's residual, given the others."""

    variables: tuple[int, int]  # that one, and the one that says most about it
    terms: tuple[tuple[int, float | None, float], ...]  # (variable, level or None, weight)
    low: float
    high: float

    def breach(self, points: Floats) -> Floats:
        """[points]: how far outside the band each is, in its widths."""
        residual = sum(weight * _feature(points[:, j], level) for j, level, weight in self.terms)
        beyond = np.maximum(self.low - residual, residual - self.high)
        return np.asarray(beyond.clip(0) / (self.high - self.low))


@dataclass(frozen=True)
class EmptyRegions:
    """The cells of two variables' bins that a choice may not be in."""

    variables: tuple[int, int]
    edges: tuple[Floats, Floats]
    is_empty: NDArray[np.bool_]

    def breach(self, points: Floats) -> Floats:
        """[points]: 1 in an empty region, and else 0."""
        rows, columns = (
            np.searchsorted(e, points[:, j])
            for j, e in zip(self.variables, self.edges, strict=True)
        )
        return np.asarray(self.is_empty[rows, columns], float)


@dataclass(frozen=True)
class Neighbourhood:
    """The surroundings of the real rows, in the variables that go together."""

    variables: tuple[int, ...]
    centre: Floats
    spread: Floats
    rows: Floats  # [distinct rows, variables], standardised
    radius: float

    def breach(self, points: Floats) -> Floats:
        """[points]: how far outside each is, in radii."""
        z = (points[:, self.variables] - self.centre) / self.spread
        return np.asarray(
            (np.sqrt(_squared_distances(z, self.rows).min(1)) / self.radius - 1).clip(0)
        )


@dataclass(frozen=True)
class Query:
    """The condition that chose the training rows, which the rules above may not imply."""

    fails: Callable[[Floats], Mask]
    variables: tuple[int, ...] = ()  # none to name: the model's own note says what is wrong

    def breach(self, points: Floats) -> Floats:
        """[points]: 1 where the query would have left the row out, and else 0."""
        return self.fails(points).astype(float)


Rule = ResidualBand | EmptyRegions | Neighbourhood | Query


def find_rules(
    variables: Sequence[Variable], among: Sequence[int], worked_out: set[int]
) -> list[Rule]:
    """Return the rules that the real rows keep. `among` has the most important variables first.

    Those that an identity has `worked_out` would leave a regression no residual.
    """
    among = [j for j in among if np.ptp(variables[j].observed) > 0]
    if len(among) < 2 or len(variables[0].observed) < _FEWEST_ROWS:
        return []
    edges = {j: _edges(variables[j]) for j in among[:_MOST_PAIRED]}
    bins = {j: np.searchsorted(edges[j], variables[j].observed) for j in edges}
    rules: list[Rule] = [*_bands(variables, [j for j in among if j not in worked_out])]
    if len(rules) >= _FEWEST_TOGETHER:
        rules.append(_neighbourhood(variables, tuple(band.variables[0] for band in rules)))
    for a, b in combinations(edges, 2):
        is_empty = _empty_cells(
            bins[a], bins[b], variables[a].is_category, variables[b].is_category
        )
        if is_empty is not None and is_empty.any():
            rules.append(EmptyRegions((a, b), (edges[a], edges[b]), is_empty))
    return rules


def _feature(values: Floats, level: float | None) -> Floats:
    return values if level is None else np.asarray(values == level, float)


def _bands(variables: Sequence[Variable], among: Sequence[int]) -> list[ResidualBand]:
    """Regress each number on all the other variables at once, through the precision matrix P.

    Column j's residual is (Z P)[j] / P[j, j], and taking that column out of the design lowers a
    row's leverage by (Z P)[j] ** 2 / P[j, j]. So the leave-one-out residuals cost nothing more.
    """
    features = [(j, level) for j in among for level in _flagged_levels(variables[j])]
    design = np.column_stack([_feature(variables[j].observed, level) for j, level in features])
    rows, centre, spread = len(design), design.mean(0), design.std(0)
    z = (design - centre) / spread
    precision = np.linalg.inv(z.T @ z + _RIDGE * rows * np.eye(len(features)))
    projected = z @ precision
    leverage = (projected * z).sum(1) + 1 / rows
    bands = []
    for k, (j, level) in enumerate(features):
        own = precision[k, k]
        left_out = projected[:, k] / own / (1 - leverage + projected[:, k] ** 2 / own).clip(1e-6)
        explained = 1 - (left_out**2).mean()
        if level is not None or explained < max(_PREDICTABLE, min(_PREDICTABLE_ROWS / rows, 0.8)):
            continue
        weights = precision[k] / own / spread
        low, high = np.quantile(left_out, [_OUTSIDE_BAND, 1 - _OUTSIDE_BAND]) + centre @ weights
        partner = features[
            int(np.abs(np.where(np.arange(len(features)) == k, 0, z[:, k] @ z)).argmax())
        ][0]
        terms = tuple((*feature, w) for feature, w in zip(features, weights.tolist(), strict=True))
        if high > low:
            bands.append(ResidualBand((j, partner), terms, low, high))
    return bands


def _neighbourhood(variables: Sequence[Variable], together: tuple[int, ...]) -> Neighbourhood:
    observed = np.column_stack([variables[j].observed for j in together])
    centre, spread = observed.mean(0), observed.std(0)
    rows = np.unique((observed - centre) / spread, axis=0)
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_NEIGHBOURS]
    apart = _squared_distances(rows, rows)
    np.fill_diagonal(apart, np.inf)
    radius = max(float(np.sqrt(np.quantile(apart.min(1), _NEAR_ROWS))), _LEAST_RADIUS)
    return Neighbourhood(together, centre, spread, rows, radius)


def _squared_distances(points: Floats, rows: Floats) -> Floats:
    """[points, rows]."""
    return np.asarray(
        ((points**2).sum(1)[:, None] + (rows**2).sum(1) - 2 * points @ rows.T).clip(0)
    )


def _flagged_levels(variable: Variable) -> list[float | None]:
    if not variable.is_category:
        return [None]
    levels, counts = np.unique(variable.observed, return_counts=True)
    return list(levels[np.argsort(-counts, kind="stable")[:_MOST_FLAGS]].tolist())


def _edges(variable: Variable) -> Floats:
    """The edges between bins of about equal counts. Each level of a category is a bin."""
    values = np.unique(variable.observed)
    between = (values[1:] + values[:-1]) / 2
    count = int(np.clip(np.sqrt(len(variable.observed) / 2), 3, _MOST_BINS))
    if variable.is_category or len(values) <= count:
        return between
    cuts = np.quantile(variable.observed, np.arange(1, count) / count, method="lower")
    return np.unique(between[np.searchsorted(values, cuts).clip(0, len(between) - 1)])


def _empty_cells(
    a: Indices, b: Indices, a_is_category: bool, b_is_category: bool
) -> NDArray[np.bool_] | None:
    """[bins of a, bins of b]: which cells lie in an empty region. None if the two are unrelated."""
    height, width = int(a.max()) + 1, int(b.max()) + 1
    if height * width > _MOST_CELLS:
        return None
    counts = np.bincount(a * width + b, minlength=height * width).reshape(height, width)
    expected = np.outer(counts.sum(1), counts.sum(0)) / len(a)
    freedom = (height - 1) * (width - 1)
    if ((counts - expected) ** 2 / expected).sum() < freedom + _ASSOCIATED * np.sqrt(2 * freedom):
        return None
    is_held = counts > _STRAY * expected
    if a_is_category and b_is_category:
        return np.asarray(~is_held)
    down, across = _windows(height, a_is_category), _windows(width, b_is_category)
    is_void = (down @ is_held @ across.T == 0) & (down @ expected @ across.T >= _MISSED_ROWS)
    return np.asarray(down.T @ is_void @ across > 0)


def _windows(bins: int, is_category: bool) -> Floats:
    """[windows, bins]: every run of neighbouring bins, or each level by itself."""
    if is_category:
        return np.eye(bins)
    first, last = np.triu_indices(bins)
    return np.asarray(
        (first[:, None] <= np.arange(bins)) & (np.arange(bins) <= last[:, None]), float
    )
