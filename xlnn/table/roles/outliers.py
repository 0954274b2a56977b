"""Find the numbers that are no measurements: codes for "unknown", and slipped decimal points.

Both stand alone beyond a gap. A heavy tail has gaps too, but they grow steadily towards its end,
so a gap counts only when the spacing of the values before it cannot explain it.
"""

import re
from collections.abc import Iterator

import numpy as np

from xlnn.common.statistics import thinned
from xlnn.table.base import Floats, Indexes, Mask
from xlnn.table.dependence.arrays import ranks

_CODE = re.compile(r"-1|-9|-?9+[789](\.9+|\.25)?")  # -99, 999, 9998, 999.9, -999.25
_FEWEST_VALUES = 10
_ORIGIN = 0.1  # the quantile from which distances into the opposite tail are measured
_MOST_SPACINGS = 100  # from which a tail's weight is estimated
_LIGHTEST_TAIL = 0.1  # tied values have no spacing, which would make any gap look impossible
_BY_CHANCE = 1e-3
_BY_CHANCE_IF_PLAIN = 1e-2  # where the value is spelt like a code, or the gap is plainly too wide
_MOST_SLIPS = 0.01  # as a share of the values; more are a population of their own
_FEW_SLIPS = 3  # however short the column
_USUAL_RATIO, _SLIP_RATIO = 2.0, 6.0  # to what a row calls for: no other above, and a slip at least
_ROWS_A_TERM, _MOST_FITTED = 5, 1_000
_CODE_GAP = 3.0  # gaps are ratios of distances from the origin
_SLIP_GAP = 5.0
_PLAIN_GAP = 30.0  # beyond this, a value need not be a tenfold of an ordinary one
_TINY_GAP = 20.0
_APART_GAP = 1.5
_NEIGHBOURS = 10
_SPACINGS_IN_NEIGHBOURS = 1.93  # the scales of an exponential tail that they span: 1/2 + ... + 1/10
_CHARM_PRICES = 0.3  # where this share of the values ends in 9, 999 is a price


def find_codes(values: Floats) -> tuple[float, ...]:
    """Return the values, such as -999 or 9999, that stand for "unknown" in a column."""
    known = np.sort(values[~np.isnan(values)])
    if not (_leading_codes(known[:1]) or _leading_codes(known[-1:])):
        return ()
    levels = np.unique(known)
    low, high = _leading_codes(levels), _leading_codes(levels[::-1])
    codes: list[float] = []
    for sign, outermost_first in ((-1, low), (1, high)):
        # 99 may be an ordinary value under a code of 999, so the longest run is tried first.
        for count in range(len(outermost_first), 0, -1):
            rest = known[~np.isin(known, [*codes, *outermost_first[:count]])]
            if _is_detached(outermost_first[count - 1], rest, sign):
                codes += outermost_first[:count]
                break
    return tuple(sorted(codes))


def _leading_codes(levels: Floats) -> list[float]:
    codes = []
    for value in levels[:3].tolist():
        if not _CODE.fullmatch(f"{value:.15g}"):
            break
        codes.append(value)
    return codes


def _is_detached(code: float, rest: Floats, sign: int) -> bool:
    """Whether a value that is spelt like a code lies apart from the sorted rest."""
    levels = np.unique(rest)
    if len(rest) < _FEWEST_VALUES or len(levels) < 2 or sign * code < 0:
        return False
    sample = thinned(levels, 50).tolist()
    if np.mean([f"{value:.15g}".endswith("9") for value in sample]) >= _CHARM_PRICES:
        return False
    if code == -1:  # beside 0, 1 and 2 it is just the next number; beside 18, 19 and 20 it is not
        spacing = np.diff(levels[:_NEIGHBOURS]).mean()
        return bool(levels[0] > 0 and levels[0] > _NEIGHBOURS * spacing)
    if code < 0 <= levels[0]:
        return True
    tail = _distances(np.r_[np.sort(sign * rest), sign * code])
    return _gap(tail, 1) >= _CODE_GAP and _chance_of_gap(tail, 1) < _BY_CHANCE_IF_PLAIN


def find_slips(values: Floats) -> Mask:
    """Return which values are a power of ten away from all the others."""
    rows = np.flatnonzero(np.isfinite(values))
    slips = np.zeros(len(values), bool)
    if len(rows) < _FEWEST_VALUES:
        return slips
    rows = rows[np.argsort(values[rows])]
    if not _has_room_for_a_gap(values[rows]):
        return slips
    for outermost_first, tail, least_gap in _tails(values, rows):
        for count in _detached_counts(tail, len(rows), least_gap):
            suspects, rest = np.split(values[outermost_first], [count])
            far = _gap(tail, count) >= _PLAIN_GAP and suspects.all()
            if far or _are_tenfolds(suspects, rest.min(), rest.max()):
                slips[outermost_first[:count]] = True
                break
    return slips


def find_slips_for_their_rows(values: Floats, inputs: Floats) -> Mask:
    """Return which of the highest values are about ten times what their rows' `inputs` call for.

    One zero too many leaves only a narrow gap among the values, but a wide one among their ratios
    to a line that is fitted to the logs of the others. `inputs` is [rows, numbers].
    """
    rising, few = np.argsort(values), _most_slips(len(values))
    rest, highest = rising[:-few], values[rising[-few - 1 :]]
    enough = len(rest) >= max(_FEWEST_VALUES, _ROWS_A_TERM * inputs.shape[1])
    if not enough or values.min() <= 0 or (highest[1:] / highest[:-1]).max() < _APART_GAP:
        return np.zeros(len(values), bool)
    design = np.ones((len(values), 1 + inputs.shape[1]))
    for term, column in zip(design.T, inputs.T, strict=False):
        term[:] = ranks(column)
    fitted = thinned(rest, _MOST_FITTED)
    ratios = values / np.exp(design @ np.linalg.lstsq(design[fitted], np.log(values[fitted]))[0])
    slips = (ratios > _SLIP_RATIO) & (values > highest[0])
    if not slips.any() or ratios[~slips].max() > _USUAL_RATIO:
        return np.zeros(len(values), bool)
    return np.asarray(slips & (_chance_of_gap(np.sort(ratios)[::-1], slips.sum()) < _BY_CHANCE))


def stands_apart(values: Floats, rest: Floats) -> Mask:
    """Return which values lie well beyond all the rest, if not far enough to be slips."""
    if not len(rest):
        return np.zeros(len(values), bool)
    low, high = rest.min(), rest.max()
    margin = (_APART_GAP - 1) * (high - low)
    is_tiny = (values > 0) & (values * _TINY_GAP < low * _APART_GAP)
    return np.asarray((values > high + margin) | (values < low - margin) | is_tiny)


def _has_room_for_a_gap(rising: Floats) -> bool:
    """Whether any of the `_tails` reaches far enough to hold a slip. This quickly clears most."""
    few, origin = _most_slips(len(rising)), int(_ORIGIN * len(rising))
    high, high_inner, high_origin, low, low_inner, low_origin = rising[
        [-1, -1 - few, -1 - origin, 0, few, origin]
    ].tolist()
    return bool(
        high - low_origin >= _SLIP_GAP * (high_inner - low_origin)
        or high_origin - low >= _SLIP_GAP * (high_origin - low_inner)
        or 0 < _TINY_GAP * low <= low_inner
    )


def _tails(values: Floats, rising: Indexes) -> Iterator[tuple[Indexes, Floats, float]]:
    """Yield each tail's rows and distances, outermost first, and the gap that a slip leaves."""
    ordered = values[rising]
    yield rising[::-1], _distances(ordered), _SLIP_GAP
    yield rising, _distances(-ordered[::-1]), _SLIP_GAP
    # 250 for 250,000 is near the others, but its reciprocal is far from theirs.
    if ordered[0] > 0 and _stops_short_of_zero(ordered):
        yield rising, 1 / ordered, _TINY_GAP


def _stops_short_of_zero(rising: Floats) -> bool:
    """Whether the lowest values are unlikely to be just the end of a tail that trails down to zero.

    Such a tail thins out exponentially. It must leave the gap, and then land so near to zero.
    """
    steps = rising[1 : _most_slips(len(rising)) + 1] / rising[: _most_slips(len(rising))]
    first = rising[int(steps.argmax()) + 1 :][:_NEIGHBOURS]
    scale = (first[-1] - first[0]) / _SPACINGS_IN_NEIGHBOURS
    return not scale or bool(np.exp(-first[0] / scale) / steps.max() < _BY_CHANCE)


def _most_slips(values: int) -> int:
    return max(_FEW_SLIPS, int(_MOST_SLIPS * values))


def _distances(rising: Floats) -> Floats:
    """How far the values reach from near the other end, the furthest first."""
    distances = rising[::-1] - rising[int(_ORIGIN * len(rising))]
    return np.asarray(distances[distances > 0])


def _detached_counts(tail: Floats, values: int, least_gap: float) -> list[int]:
    """The numbers of outermost values that lie beyond a gap, the largest first."""
    most = min(_most_slips(values), len(tail) - _FEWEST_VALUES + 2)
    counts = np.arange(1, max(most, 0) + 1)
    # Several values beyond one gap look more like a population, so their gap must be wider.
    wide = counts[tail[counts - 1] >= least_gap * np.sqrt(counts) * tail[counts]]
    return [
        count
        for count in wide[::-1].tolist()
        if _chance_of_gap(tail, count)
        < (_BY_CHANCE_IF_PLAIN if _gap(tail, count) >= _PLAIN_GAP else _BY_CHANCE)
    ]


def _gap(tail: Floats, count: int) -> float:
    return float(tail[count - 1] / tail[count]) if len(tail) > count else 1.0


def _chance_of_gap(tail: Floats, count: int) -> float:
    """The p-value of the gap after the first `count` distances, in a Pareto tail like the rest.

    There, i * log(d[i] / d[i + 1]) is exponential with the tail index as its mean. With Hill's
    estimate h of that index from k spacings, a log gap g has the p-value (1 + g / (k * h)) ** -k.
    """
    rest = tail[count:]
    spacings = min(len(rest) // 2, _MOST_SPACINGS)
    if not spacings:
        return 1.0
    index = max(float(np.log(rest[:spacings] / rest[spacings]).mean()), _LIGHTEST_TAIL)
    return float((1 + np.log(_gap(tail, count)) / (spacings * index)) ** -spacings)


def _are_tenfolds(suspects: Floats, low: float, high: float) -> bool:
    """Whether moving its decimal point would put each suspect among the others."""
    moved = suspects[:, None] * 10.0 ** np.r_[-9:0, 1:10]
    return bool(suspects.all() and ((moved >= low) & (moved <= high)).any(1).all())
