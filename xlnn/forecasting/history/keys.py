"""Find the columns that tell series apart, and the series that only total others."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from xlnn.forecasting.engine.rows import Floats, Indexes, Mask
from xlnn.forecasting.history.measures import is_total
from xlnn.table.base import Column, all_whole
from xlnn.table.cells.labels import as_text
from xlnn.table.cells.scan import distinct
from xlnn.table.dependence.arrays import joint_groups

_SAMPLE_ROWS, _SAMPLE_TIMES = 20_000, 8  # the search looks at whole times, and at least so many
_MOST_CANDIDATES, _MOST_COLUMNS = 9, 4
_OF_CHANCE = 0.25  # a key leaves at most this share of the repeats that random times would give
_LEAST_REPEATS = 2.0  # expected by chance, for their absence to mean anything
_MATCHING = 0.9  # the share of a total's periods that must add up
_ROUNDING = 0.005  # of the total
_LEAST_MATCHES = 3


@dataclass(frozen=True)
class Labels:
    """A column's different values in order of appearance, and each row's place among them."""

    name: str
    levels: list[object]
    codes: Indexes

    @classmethod
    def of(cls, column: Column) -> "Labels":
        """Blanks are a level too, and whole numbers lose their decimal point."""
        values = np.where(column.filled, column.values.astype(object), np.array(None))
        levels, codes = distinct(values.tolist())
        plain = [int(v) if isinstance(v, float) and v.is_integer() else v for v in levels]
        return cls(column.name, plain, codes)


def joined(labels: Sequence[Labels], rows: Indexes) -> Indexes:
    """Number the rows' combinations of labels from 0, in order of the labels' appearance."""
    codes = np.zeros(len(rows), np.intp)
    for label in labels:
        codes = joint_groups(codes, label.codes[rows])
    return codes


def find_key(columns: Sequence[Column], times: Indexes, rows: Indexes) -> list[Labels] | None:
    """Return the columns that, with the time, make each row unique; None for transactions.

    An order number does that too, so rows must be far more unique than chance would make them.
    Of the keys that pass, the best leaves the fewest repeats and holes.
    """
    stride = max(1, min(len(rows) // _SAMPLE_ROWS, (int(times.max()) + 1) // _SAMPLE_TIMES))
    sampled = times % stride == 0
    times, rows = times[sampled] // stride, rows[sampled]
    best: list[Labels] | None = None
    least = _flaws(np.zeros_like(times), times)
    if least is not None:
        best = []
    if least == 0:
        return best
    candidates = _candidates(columns, rows)
    for size in range(1, _MOST_COLUMNS + 1):
        for key in combinations(candidates, size):
            flaws = _flaws(joined(key, np.arange(len(rows))), times)
            if flaws is not None and (least is None or flaws < least):
                best, least = list(key), flaws
        if least == 0:
            break
    by_name = {column.name: column for column in columns}
    chosen = {label.name for label in best or ()}
    return None if best is None else [Labels.of(c) for n, c in by_name.items() if n in chosen]


def is_key(labels: Sequence[Labels], times: Indexes, rows: Indexes) -> bool:
    """Whether these columns, with the time, make each row unique beyond chance."""
    return bool(labels) and _flaws(joined(labels, rows), times) is not None


def total_rows(key: Sequence[Labels], times: Indexes, rows: Indexes, values: Floats) -> Mask:
    """Return which of `rows` belong to a series that is the sum of others at the same time."""
    series = joined(key, rows)
    totals = np.zeros(len(rows), bool)
    named = np.zeros(len(rows), bool)
    for label in key:
        named |= np.array([is_total(as_text(level)) for level in label.levels])[label.codes[rows]]
    # A subtotal agrees with its parts in all labels but one, and the grand total in none.
    groupings = [[other for other in key if other is not label] for label in key]
    for shared in [*groupings, []] if len(key) > 1 else groupings:
        cells = joint_groups(joined(shared, rows), times)
        amounts = np.where(totals | np.isnan(values), 0, values)
        parts = amounts * ~named
        rest = np.bincount(cells, parts)[cells] - parts
        members = np.bincount(cells, parts != 0)[cells] - (parts != 0)
        slack = np.where(named, _ROUNDING * np.abs(amounts) + np.sqrt(members) / 2, 0)
        adds_up = np.isclose(amounts, rest, rtol=_ROUNDING / 100, atol=slack)
        tested = amounts != 0
        matches = np.bincount(series, tested & adds_up & (members > 1 - named))
        enough = np.maximum(_MATCHING * np.bincount(series, tested), _LEAST_MATCHES)
        totals |= (matches >= enough)[series]
    return totals


def _candidates(columns: Sequence[Column], rows: Indexes) -> list[Labels]:
    """Labels come before whole numbers, so that they win a tie."""
    labels = [column.take(rows) for column in columns if column.values.dtype == object]
    numbers = [column.take(rows) for column in columns if column.type.kind == "number"]
    usable = [*labels, *(column for column in numbers if all_whole(column.values))]
    found = [label for label in map(Labels.of, usable) if 1 < len(label.levels) <= len(rows) / 2]
    return found[:_MOST_CANDIDATES]


def _flaws(series: Indexes, times: Indexes) -> int | None:
    """Count the repeated rows and the holes of these series; None if chance could do as well."""
    periods = int(times.max()) + 1
    cells = np.unique(series * periods + times)
    repeats, sizes = len(times) - len(cells), np.bincount(series)
    by_chance = (sizes - periods * (1 - (1 - 1 / periods) ** sizes)).sum()
    is_tiny = len(sizes) == 1 and not repeats
    if not is_tiny and (by_chance < _LEAST_REPEATS or repeats > _OF_CHANCE * by_chance):
        return None
    steps = np.diff(cells)[np.diff(cells // periods) == 0]
    return repeats + int((steps - 1).sum())
