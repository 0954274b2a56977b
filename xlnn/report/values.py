"""Spell a column's values inside a sentence, much as its cells show them."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.books.number_formats import GROUPED_FROM, currency, shows_percent, shows_time
from xlnn.common.serials import SECONDS_A_DAY
from xlnn.common.wording import first_few
from xlnn.model.inputs import label_text
from xlnn.report.page import short
from xlnn.table.base import Column, Indexes

_BLANK = "blank"
_EXAMPLES = 3
_SAMPLE = 20_000  # rows in which the commonest labels are sought


def spelt_values(column: Column, rows: Indexes) -> NDArray[np.object_]:
    """Return the text of the column's value in each of these rows."""
    values = column.values[rows]
    if values.dtype == object:
        return np.array([*map(lru_cache(None, typed=True)(_label), values.tolist())], object)
    distinct, where = np.unique(values, return_inverse=True)
    spell = _date if values.dtype.kind == "M" else _number_speller(column)
    texts = [
        _BLANK if value != value or value is None else spell(value) for value in distinct.tolist()
    ]
    return np.asarray(np.array(texts, object)[where])


def range_or_examples(column: Column) -> str:
    """Return '40 to 200' for numbers and dates, and the commonest labels of anything else."""
    values = column.values
    if values.dtype == object:
        counts = Counter(values[:_SAMPLE].tolist())
        counts.pop(None, None)
        labels = [_label(label) for label, _ in counts.most_common(_EXAMPLES + 1)]
        if len(labels) <= _EXAMPLES:
            return first_few(labels)
        return ", ".join([*labels[:_EXAMPLES], "..."])
    if not len(filled := np.flatnonzero(column.filled)):
        return ""
    ends = filled[[values[filled].argmin(), values[filled].argmax()]]
    return " to ".join(dict.fromkeys(spelt_values(column, ends).tolist()))


def _label(label: object) -> str:
    if label is None or label != label:
        return _BLANK
    # A semicolon parts one reason from the next.
    return short(" ".join(label_text(label).replace(";", ",").split()))


def _date(moment: Any) -> str:
    return str(moment)[:16].removesuffix(" 00:00")


def _number_speller(column: Column) -> Callable[[float], str]:
    if shows_time(column.number_format):
        return _duration
    is_percent = shows_percent(column.number_format)
    scale, symbol, unit = 100 if is_percent else 1, currency(column.number_format), column.type.unit
    after = "%" if is_percent or unit == "%" else f" {unit}" if unit else ""

    def spell(number: float) -> str:
        size = abs(number) * scale
        digits = f"{size:,.0f}" if GROUPED_FROM <= size < 1e15 else f"{size:.5g}"
        return f"{'-' if number < 0 else ''}{symbol}{digits}{after}"

    return spell


def _duration(days: float) -> str:
    minutes, seconds = divmod(round(abs(days) * SECONDS_A_DAY), 60)
    text = f"{'-' if days < 0 else ''}{minutes // 60}:{minutes % 60:02}"
    return f"{text}:{seconds:02}" if seconds else text
