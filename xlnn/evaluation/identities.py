"""Find the inputs of which a target is just a sum, a difference, a product or a ratio.

A sum is a straight line in the inputs and a product is one in their logarithms, so one sparse
regression finds both. It must fit nearly every row up to rounding; a few may have been typed over.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from xlnn.model.ops import Floats

_FEWEST_ROWS = 8
_ROWS_A_TERM = 4
_MOST_TERMS = 40
_MOST_PAIRED = 12  # inputs whose products are tried as terms of a sum
_MOST_BLANK = 0.3  # the share of rows in which a term may be undefined
_TYPED_OVER = 0.05  # the share of rows that need not fit
# What may be left over, as a share of the target's spread. Whole weights are evidence too.
_EXACT, _EXACT_IF_WHOLE = 0.01, 0.03
_NEARLY_WHOLE = 0.02
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class _Candidates:
    """The terms on offer for a straight line that gives `y`."""

    values: Floats  # [rows, terms]; NaN or infinite where a term is undefined
    sources: list[tuple[int, ...]]  # the inputs that each term is made from
    y: Floats


def find_identity(x: Floats, y: Floats) -> tuple[int, ...]:
    """Return two or more columns of `x` [rows, numbers] from which `y` follows exactly, or none."""
    with np.errstate(all="ignore"):
        for terms in _candidates(x, y):
            used = {column for term in _exact_terms(terms) for column in terms.sources[term]}
            if len(used) > 1:
                return tuple(sorted(used))
    return ()


def _candidates(x: Floats, y: Floats) -> Iterator[_Candidates]:
    singles: list[tuple[int, ...]] = [(column,) for column in range(x.shape[1])]
    filled = np.nan_to_num(x)  # a sheet counts a blank as zero
    yield _Candidates(filled, singles, y)

    # A discount or a tax enters a product as 1 - rate or 1 + rate, as a share or in percent.
    factors, sources = [x], [*singles]
    for whole in (1, 100):
        rates = np.flatnonzero((filled.min(0) >= 0) & (filled.max(0) <= whole))
        rates = rates[filled.max(0)[rates] > whole / 100]
        factors += [1 - filled[:, rates] / whole, 1 + filled[:, rates] / whole]
        sources += 2 * [(column,) for column in rates.tolist()]
    logs = np.log(np.abs(np.hstack(factors)))
    yield _Candidates(logs, sources, np.log(np.abs(y)))
    # A margin is 1 - Cost / Sales, and a growth rate This / Last - 1.
    share = y if np.median(np.abs(y)) < 1 else y / 100
    for ratio in (1 - share, 1 + share):
        if np.median(np.abs(share)) < 1 and (ratio >= 0).all():
            yield _Candidates(logs, sources, np.log(ratio))

    if 2 < x.shape[1] <= _MOST_PAIRED:  # Price * Quantity - Cost
        pairs = list(combinations(range(x.shape[1]), 2))
        products = np.column_stack([filled[:, a] * filled[:, b] for a, b in pairs])
        yield _Candidates(np.hstack([filled, products]), [*singles, *pairs], y)


def _exact_terms(terms: _Candidates) -> list[int]:
    """The fewest terms of a line that fits, or none."""
    known = np.isfinite(terms.y)
    defined = np.isfinite(terms.values[known])
    if len(defined) < _FEWEST_ROWS:
        return []
    usable = np.flatnonzero(defined.mean(0) >= 1 - _MOST_BLANK)
    values, y = terms.values[np.ix_(known, usable)], terms.y[known]
    if not (chosen := _stepwise(np.where(defined[:, usable], values, 0), y)):
        return []
    rows = defined[:, usable[chosen]].all(1)
    if rows.sum() < max(_FEWEST_ROWS, _ROWS_A_TERM * len(chosen)):
        rows = np.ones(len(y), bool)
    design, y = np.where(defined[:, usable], values, 0)[rows][:, chosen], y[rows]
    weights, left = _trimmed_fit(design, y)
    needed = np.abs(weights) * design.std(0) > max(2 * left, _EXACT / 20) * y.std()
    if left > _EXACT_IF_WHOLE or not needed.any():
        return []
    weights, left = _trimmed_fit(design[:, needed], y)
    is_whole = (np.abs(weights - weights.round()) < _NEARLY_WHOLE).all() and weights.round().all()
    # With free weights, enough related inputs come close to anything.
    fits = left <= (_EXACT_IF_WHOLE if is_whole else _EXACT / len(weights) ** 2)
    return list(usable[chosen][needed].tolist()) if fits else []


def _stepwise(values: Floats, y: Floats) -> list[int]:
    """Forward selection: add the term that explains most of what is left, until nothing is."""
    values = values - values.mean(0)
    values /= np.linalg.norm(values, axis=0) + np.finfo(float).tiny
    left = y - y.mean()
    total, chosen = float(left @ left), list[int]()
    while len(chosen) < min(_MOST_TERMS, len(y) // _ROWS_A_TERM):
        norms = np.einsum("ij,ij->j", values, values)
        gains = np.where(norms > _NEGLIGIBLE, (left @ values) ** 2 / norms, 0)
        if not len(gains) or not gains.max() > _NEGLIGIBLE * total:
            break
        chosen.append(best := int(gains.argmax()))
        direction = values[:, best] / np.sqrt(norms[best])
        left -= direction * (direction @ left)
        values -= np.outer(direction, direction @ values)
    return chosen


def _trimmed_fit(design: Floats, y: Floats) -> tuple[Floats, float]:
    """Least trimmed squares. Return the weights, and the residuals' spread as a share of y's."""
    spreads = design.std(0) + np.finfo(float).tiny
    scaled = np.column_stack([(design - design.mean(0)) / spreads, np.ones(len(y))])
    kept = np.arange(len(y))
    for _ in range(3):
        weights = np.linalg.lstsq(scaled[kept], y[kept])[0]
        misses = np.abs(scaled @ weights - y)
        kept = np.argsort(misses)[: len(y) - int(_TYPED_OVER * len(y))]
    # Absolute sizes, because in squares a few huge values would make any fit look exact.
    spread = np.abs(y[kept] - np.median(y[kept])).mean()
    return weights[:-1] / spreads, float(misses[kept].mean() / spread) if spread else np.inf
