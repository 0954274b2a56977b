"""Tell the columns that only name or count the rows from those that describe them."""

import numpy as np
from numpy.typing import NDArray

from xlnn.common.statistics import thinned
from xlnn.table import header_words
from xlnn.table.base import Column, Mask, Table, all_whole
from xlnn.table.dependence.arrays import turns_often
from xlnn.table.locate.header_names import unnamed
from xlnn.table.roles.target import TargetColumn
from xlnn.table.roles.text import describes_rows

RoleAndReason = tuple[str, str]  # a role in a word or two, and the reason

FEATURE, COUNTER = "feature", "row counter"
_NEARLY_ALL = 0.9
_MANY = 30  # rows
_SAMPLE = 200
_PHRASE_WORDS = 4  # on average; names and codes have fewer
_YEARS = (1800, 2200)
_LEAST_SERIAL = 1000  # a count that starts from here on numbers documents, as invoice 1001 does
_DENSE = 1.1  # a counter with holes spans less than this many times its rows
_LEAST_CORRELATION = 0.3
_SIGNIFICANT = 3.5  # standard errors


def why_unusable(table: Table, column: Column, target: TargetColumn) -> RoleAndReason | None:
    """Return why nothing can be learnt from a column, if that is so."""
    known = target.labelled & (~column.unreadable if column.type.tick else column.filled)
    values = column.values[known]
    if not len(values):
        return "empty", "It has no values in the rows to learn from."
    if (values == values[0]).all():
        return "constant", "It has the same value in every row to learn from."
    if column.type.kind == "number":
        return _numbers_rows(table, column, target)
    if column.type.kind == "date" or not (verdict := _names_rows(column, known)):
        return None
    if column.looks_like:
        return "unreadable", f"It looks like {column.looks_like}, but its cells cannot be read."
    return None if describes_rows(column, known, target.column.values) else verdict


def _names_rows(column: Column, known: Mask) -> RoleAndReason | None:
    count, different = int(known.sum()), len(column.levels(known))
    if different <= count / 2 or count < 3:
        return None
    sample = thinned(column.values[known], _SAMPLE).tolist()
    if np.mean([len(str(label).split()) for label in sample]) >= _PHRASE_WORDS:
        return "free text", "It holds too few phrases to learn from their words."
    if different > _NEARLY_ALL * count:
        return "identifier", "Nearly every row has a different one."
    return None


def _numbers_rows(table: Table, column: Column, target: TargetColumn) -> RoleAndReason | None:
    values, name = column.values[column.filled], column.name
    if len(values) < 3 or header_words.names_a_year(name) or not all_whole(values):
        return None
    if _like_codes(values, name) and len(np.unique(values)) > _NEARLY_ALL * len(values):
        return "identifier", "Its header names an identifier, and nearly every row has its own."
    are_years = values.min() >= _YEARS[0] and values.max() <= _YEARS[1]
    if header_words.names_a_measurement(name) or are_years:
        return None
    if _counts_rows(table, column) and (_is_headless(column) or not _sets_a_trend(column, target)):
        return COUNTER, "It counts the rows."
    beside_headers = not any(map(_is_headless, table.columns[1:]))
    if _is_headless(column) and beside_headers and len(np.unique(values)) == len(values) >= _MANY:
        return "identifier", "It comes first, has no header, and every row has its own."
    return None


def _is_headless(column: Column) -> bool:
    return column.position is not None and column.name == unnamed(column.position)


def _counts_rows(table: Table, column: Column) -> bool:
    filled = column.filled
    values = column.values[filled]
    places = (np.arange(len(filled)) if table.places is None else table.places)[filled]
    rows, steps, first = table.rows[filled], np.diff(values), values[0] - places[0]
    in_step = any(np.array_equal(steps, np.diff(count)) for count in (places, rows))
    if in_step and (first in (0, 1) or first >= _LEAST_SERIAL or values[0] == rows[0]):
        return True
    # Deleting rows leaves holes in a counter. Shuffled, it could as well be a rank.
    dense = _is_headless(column) or values[-1] - values[0] < _DENSE * len(values)
    return bool(len(values) >= _MANY and values[0] in (0, 1) and dense and (steps > 0).all())


def _sets_a_trend(column: Column, target: TargetColumn) -> bool:
    """Whether the target drifts along a count, as along weeks or floors in any language.

    It does so too where the rows were sorted by it and then numbered, but then it seldom turns.
    """
    if target.task != "regression" or target.column.type.kind != "number":
        return False
    known = target.labelled & column.filled
    counts, amounts = column.values[known], target.column.values[known]
    if not turns_often(amounts):
        return False
    strength = abs(np.corrcoef(counts, amounts)[0, 1])
    return bool(strength > max(_LEAST_CORRELATION, _SIGNIFICANT / np.sqrt(len(counts))))


def _like_codes(values: NDArray[np.float64], name: str) -> bool:
    """'Reynolds number' is a measurement; 'Part number' is told from it by its even width."""
    if header_words.may_name_an_amount(name):
        width = len(f"{values.min():.0f}") == len(f"{values.max():.0f}")
        return bool((np.diff(values) > 0).all() or width or values.max() < 2 * len(values))
    if header_words.names_a_key(name):
        return True
    even = bool(values.max() < 10 * max(values.min(), len(values)))
    return (
        even
        and header_words.names_an_identifier(name)
        and not header_words.names_a_measurement(name)
    )
