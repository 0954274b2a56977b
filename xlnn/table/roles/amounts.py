"""What a target's numbers stand for: counts or codes for classes, and shares of a whole."""

import numpy as np
from numpy.typing import NDArray

from xlnn.books.number_formats import shows_percent
from xlnn.table import header_words
from xlnn.table.base import Column

_MOST_MISSED = 3  # rows that would have had the next value up, had a tail of counts gone on
_THIN_TAIL = 0.02  # the most that the highest count holds of the rows, however many they are
_CHANCE_RISE = 2  # standard deviations by which a frequency may exceed its neighbour's by chance
_PILE_ROWS, _PILE_FACTOR = 3, 3  # a pile has so many rows, and so many times a usual value's


def are_counts(name: str, frequencies: NDArray[np.intp]) -> bool:
    """Whether whole numbers in a row, with these frequencies, are counts and not classes.

    Counts thin out, as 400, 160, 35 and 5 rows do. Codes stop short, as 50, 50 and 50 do, or go up
    and down. A header that says which they are has the last word.
    """
    if header_words.names_a_count(name) != header_words.names_a_class(name):
        return header_words.names_a_count(name)
    *_, before, last = frequencies
    ends_thin = last * last / before <= _MOST_MISSED or last <= _THIN_TAIL * frequencies.sum()
    tail = frequencies[1 + frequencies[1:].argmax() :]  # a spare heap of zeros is usual in counts
    falls = np.diff(tail) <= _CHANCE_RISE * np.sqrt(tail[1:] + tail[:-1])
    return bool(ends_thin and last < frequencies.max() / 2 and falls.all())


def whole_of_share(column: Column, values: NDArray[np.float64]) -> float | None:
    """Return the number that stands for 100%, which is 1 or 100, if these values are shares.

    They lie between 0 and that number, and they pile up at it or are shown or headed as shares.
    """
    if column.type.kind != "number" or values.min() < 0 or values.max() > 100:
        return None
    whole = 1.0 if values.max() <= 1 and column.type.unit != "%" else 100.0
    if shows_percent(column.number_format):
        return whole if whole == 1 else None  # 1.2 is shown as 120%
    frequencies = np.unique(values, return_counts=True)[1]
    pile = max(_PILE_ROWS, _PILE_FACTOR * float(np.median(frequencies)))
    piles_up = np.count_nonzero(values == whole) >= pile
    headed = header_words.names_a_percentage(column.name) or (
        whole == 1 and header_words.names_a_share(column.name)
    )
    return whole if piles_up or headed or column.type.unit == "%" else None
