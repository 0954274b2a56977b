"""Choose what to forecast when no target is named."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from xlnn.forecasting.engine.rows import Floats
from xlnn.forecasting.history import measures
from xlnn.table import header_words
from xlnn.table.base import Column, all_whole

_MOST_UNLIKE = 100  # times: columns whose sizes differ by more hold different things
_MOST_FLAGS = 0.2  # a few slow sellers among many products can hold nothing but 0 and 1


def choose_amounts(columns: Sequence[Column], times: Floats) -> list[Column]:
    """Return all the columns of amounts if they are alike, as regions are, or else the chief one.

    Columns that stop while the others go on into future rows are the ones asked for.
    """
    numbers = [column for column in columns if column.type.kind == "number" and column.filled.any()]
    stems = Counter(header_words.split_words(column.name)[0] for column in numbers)
    amounts = [column for column in numbers if not _is_code(column, stems)]
    if len(amounts) < 2:
        return amounts
    ends = {column.name: np.nanmax(times[column.filled], initial=-np.inf) for column in amounts}
    amounts = [column for column in amounts if not measures.is_comparison(column.name)] or amounts
    recent = np.nanmedian(times)  # a column that was given up long ago is not waiting
    latest = max(ends.values())
    waiting = [column for column in amounts if recent <= ends[column.name] < latest]
    if 2 * len(waiting) < len(amounts) and _are_alike(amounts):
        return amounts  # of which a few may be discontinued
    choices = waiting or amounts
    if _are_alike(choices):
        return choices
    plain = [column for column in choices if not measures.is_rate(column) and not _is_flag(column)]
    headlines = [column for column in plain if measures.is_headline(column.name)]
    return [(headlines or plain or choices)[-1]]


def _is_code(column: Column, stems: Counter[str]) -> bool:
    """'Store' or 'Order No' over whole numbers, unless it is 'Store 1' beside 'Store 2'."""
    name = column.name
    if header_words.names_a_period(name):
        return True
    if not (header_words.names_an_identifier(name) or header_words.names_a_category(name)):
        return False
    has_twins = stems[header_words.split_words(name)[0]] > 1
    is_amount = measures.names_a_measure(name) and not header_words.names_a_key(name)
    return not (has_twins or is_amount) and all_whole(column.values[column.filled])


def _is_flag(column: Column) -> bool:
    return bool(np.isin(column.values[column.filled], (0, 1)).all())


def _are_alike(amounts: Sequence[Column]) -> bool:
    """Whether the columns hold one measure of different things, as North and South do."""
    parts = [column for column in amounts if not measures.is_total(column.name)]
    if len(parts) < 2 or not measures.name_one_measure([column.name for column in parts]):
        return False
    sizes = [np.nanmean(np.abs(column.values)) for column in parts]
    similar = np.median(sizes) <= _MOST_UNLIKE * np.quantile(sizes, 0.25, method="lower")
    flags = sum(map(_is_flag, parts))
    rates = {measures.is_rate(column) for column in parts}
    return bool(similar) and len(rates) == 1 and flags < _MOST_FLAGS * len(parts)
