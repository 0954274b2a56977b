"""Split a scorecard by segment, by size and by period, to show where a model errs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xlnn.books.number_formats import edge_writer
from xlnn.common.statistics import commonest
from xlnn.evaluation.scorecard import Scorecard
from xlnn.model.inputs import Input, label_text
from xlnn.model.model import Head, Model
from xlnn.model.ops import Floats, Indices
from xlnn.model.targets import DateTarget, NumberTarget

_MOST_SPLITS = 2
_MOST_LEVELS = 8
_MOST_BANDS = 5
_MOST_PERIODS = 18
_FEWEST_ROWS = 5  # in a level that is shown by itself
_ROWS_A_BAND = 10
_UNITS = ("D", "W", "M", "3M", "Y")  # of numpy's dates, from the finest


@dataclass(frozen=True)
class Breakdown:
    """A scorecard for each value of one thing."""

    by: str
    parts: list[tuple[str, Scorecard]]


def by_segment(model: Model, head: Head, x: Floats, card: Scorecard) -> list[Breakdown]:
    """By the categories that matter most, or else by bands of the main number."""
    ranked = [(model.inputs[j], x[:, model.slices[j].start]) for j in model.ranked(head)]
    found: list[Breakdown] = []
    for item, column in ranked:
        if item.kinds == ("category",) and len(found) < _MOST_SPLITS:
            found += _by_level(item, column, card)
    for item, column in ranked:
        if item.kinds == ("number",) and not found:
            spell = edge_writer(item.number_format, column)
            return _by_band(item.name, column, spell, card)
    return found


def by_size(card: Scorecard) -> list[Breakdown]:
    """By the prediction. By the answer, any model would seem to miss both ends."""
    target, predicted = card.target, card.outputs[:, 0]
    if not isinstance(target, NumberTarget) or isinstance(target, DateTarget):
        return []
    return _by_band(target.header, predicted, edge_writer(target.number_format, predicted), card)


def by_period(name: str, dates: NDArray[np.datetime64], card: Scorecard) -> list[Breakdown]:
    """By the finest of days, weeks, months, quarters and years that leaves rows in each."""
    if not (known := ~np.isnat(dates)).any():
        return []
    most = int(np.clip(known.sum() // _FEWEST_ROWS, 2, _MOST_PERIODS))
    for unit in _UNITS:
        periods, places = np.unique_inverse(dates[known].astype(f"datetime64[{unit}]"))
        if len(periods) <= most:
            break
    labels = [f"From {period}" if unit in ("W", "3M") else str(period) for period in periods]
    return _split(name, labels, places, card.take(known))


def by_position(rows: NDArray[np.int64], card: Scorecard) -> list[Breakdown]:
    """By stretches of the sheet, which stand in for time where there is no date."""
    return _by_band("Row", rows.astype(float), "{:.0f}".format, card)


def _by_level(item: Input, column: Floats, card: Scorecard) -> list[Breakdown]:
    shown = commonest(column[column >= 0], _MOST_LEVELS, _FEWEST_ROWS)
    places = np.where(np.isin(column, shown), shown.searchsorted(column), len(shown))
    labels = [*map(label_text, item.shown(shown)), "All others"]
    return _split(item.name, labels, places, card)


def _by_band(
    name: str, values: Floats, spell: Callable[[float], str], card: Scorecard
) -> list[Breakdown]:
    known = ~np.isnan(values)
    values, bands = values[known], min(_MOST_BANDS, int(known.sum()) // _ROWS_A_BAND)
    if bands < 2:
        return []
    edges = np.unique(np.quantile(values, np.arange(1, bands) / bands, method="lower"))
    places = np.unique_inverse(edges.searchsorted(values))[1]
    labels = []
    for band in range(places.max() + 1):
        low, high = spell(values[places == band].min()), spell(values[places == band].max())
        labels.append(low if low == high else f"{low} to {high}")
    return _split(name, labels, places, card.take(known))


def _split(name: str, labels: Sequence[str], places: Indices, card: Scorecard) -> list[Breakdown]:
    parts = [(label, card.take(places == place)) for place, label in enumerate(labels)]
    parts = [part for part in parts if len(part[1].y)]
    return [Breakdown(name, parts)] if len(parts) > 1 else []
