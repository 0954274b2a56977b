"""Find rows that are all but copies of each other, as when one thing is measured twice."""

from collections.abc import Sequence

import numpy as np

from xlnn.table.base import Floats, Indexes
from xlnn.table.dependence.arrays import ranks, squared_distances
from xlnn.table.dependence.entities import Grouping
from xlnn.table.dependence.variables import ColumnVector, Sample

_FEWEST_VALUES = 20  # in a column that counts as continuous
_QUERIES = 64  # rows whose neighbours are looked at
_NEIGHBOURS = 24
_GAP_BY_CHANCE, _LEAST_WITH_GAP = 0.12, 0.35  # shares of the rows
_LEAST_GAP = 1.5  # the next neighbour after a row's copies is at least so many times as far away
_FARTHER = 2.0  # rows to predict are unlike the others if their nearest is this many times as far
_NO_DISTANCE = 1e-4
_BLOCK = 1_500  # rows that are compared with each other at once
_LARGEST_GROUP = 0.15  # share of the rows
_SHRINK = 0.75  # of the radius, each time that a group grows too large


def near_copies(sample: Sample, variables: Sequence[ColumnVector]) -> Grouping | None:
    """Link the rows that are much closer to each other than a new row would be to any.

    The rows to predict show how far that is. Without them, a gap in the distances does.
    """
    amounts = [v for v in variables if v.column.type.kind == "number"]
    amounts = [v for v in amounts if len(v.distinct) >= _FEWEST_VALUES]
    if len(amounts) < 2:
        return None
    points = np.stack([ranks(variable.values) for variable in amounts], 1)
    # Exact copies are left to the search for attributes. On a grid of values they come by chance.
    known = points[sample.labelled]
    fingerprints = (known * np.random.default_rng(0).random(len(amounts))).sum(1)
    known = known[np.unique(fingerprints, return_index=True)[1]]
    if len(known) <= _NEIGHBOURS + 1 or not (radius := _radius(known, points[sample.new])):
        return None
    first, second, distance = _close_pairs(points, radius)
    while True:
        groups = _components(len(points), first[distance <= radius], second[distance <= radius])
        if np.bincount(groups).max() <= _LARGEST_GROUP * len(points) or radius < _NO_DISTANCE:
            break
        radius *= _SHRINK
    grouping = Grouping("near-copies", tuple(variable.name for variable in amounts), groups)
    return grouping if grouping.repeats(sample.labelled) else None


def _radius(known: Floats, new: Floats) -> float | None:
    own = _nearest(known, known)[:, 1:]  # a row's nearest is itself
    if len(new):
        far = float(np.median(_nearest(new, known)[:, 0]))
        if far > _FARTHER * np.median(own[:, 0]):
            return far * _SHRINK
    # Among scattered rows in d dimensions, the distance to the k-th nearest grows as k ** (1 / d),
    # and the second is g times as far as the first with a chance of g ** -d.
    growth = np.median(own[:, -1] / (own[:, _NEIGHBOURS // 2 - 1] + _NO_DISTANCE))
    gap = max(_GAP_BY_CHANCE ** -np.log2(max(growth, 1)), _LEAST_GAP)
    jumps = own[:, 1:] / (own[:, :-1] + _NO_DISTANCE)
    has_gap, place = jumps.max(1) > gap, jumps.argmax(1)
    if has_gap.mean() < _LEAST_WITH_GAP:
        return None
    last_copy, next_row = (np.median(own[has_gap, place[has_gap] + k]) for k in (0, 1))
    return float(last_copy + next_row) / 2


def _nearest(queries: Floats, points: Floats) -> Floats:
    """[some queries, neighbours]: the distances to the nearest points, the least first."""
    queries = queries[np.random.default_rng(0).permutation(len(queries))[:_QUERIES]]
    blocks = np.array_split(points, 1 + len(points) // (2 * _BLOCK))  # each stays in the cache
    squares = [
        np.partition(squared_distances(queries, block), _NEIGHBOURS, 1)[:, : _NEIGHBOURS + 1].copy()
        for block in blocks
    ]
    return np.sqrt(np.sort(np.hstack(squares))[:, : _NEIGHBOURS + 1])


def _close_pairs(points: Floats, radius: float) -> tuple[Indexes, Indexes, Floats]:
    """Pairs within the radius, and their distances.

    Close rows are also close along the main axis, so only overlapping blocks along it are compared.
    """
    centred = points - points.mean(0)
    order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1])
    found = []
    for start in range(0, max(len(order) - _BLOCK // 2, 1), _BLOCK // 2):
        rows = order[start : start + _BLOCK]
        squares = squared_distances(points[rows], points[rows])
        first, second = np.nonzero(np.triu(squares <= radius**2, 1))
        closest = np.argsort(squares[first, second])[: _NEIGHBOURS * len(rows)]
        first, second = first[closest], second[closest]
        found.append((rows[first], rows[second], np.sqrt(squares[first, second])))
    first, second, distance = map(np.concatenate, zip(*found, strict=True))
    return first, second, distance


def _components(rows: int, first: Indexes, second: Indexes) -> Indexes:
    """Number each row by the first row that a chain of pairs joins it to."""
    root = np.arange(rows)
    while (root[first] != root[second]).any():
        ends = root[first], root[second]
        np.minimum.at(root, np.maximum(*ends), np.minimum(*ends))
        while (root != root[root]).any():
            root = root[root]
    return root
