"""Tell where the rows to predict lie in time: after the labelled rows, or in long gaps."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from xlnn.common.statistics import thinned
from xlnn.table import header_words
from xlnn.table.base import Floats, Indexes
from xlnn.table.dependence.arrays import group_numbers
from xlnn.table.dependence.entities import Grouping
from xlnn.table.dependence.variables import ColumnVector, Sample
from xlnn.table.timeline import Timeline

_FEWEST_TIMES = 4
_GLANCE = 50  # rows, which rule out most identifiers quickly
_FILLED = 0.9  # the least share of the labelled rows that have a time
_BY_CHANCE = 0.001
_BY_CHANCE_IF_MANY = 0.1  # will do when many of the rows to predict are later
_MANY = 1 / 3
_MOST_DRAWN = 50  # rows; the chance is nil by then
_LONG_GAP = 2.0  # the median distance to a labelled row, in usual steps between those


def is_usable(timeline: Timeline, sample: Sample) -> bool:
    """Whether nearly every labelled row has a time, and there are several."""
    known = _known(timeline.values[sample.labelled])
    return len(known) >= _FILLED * sample.labelled.sum() and len(np.unique(known)) >= _FEWEST_TIMES


def tells_the_time(timeline: Timeline) -> bool:
    """Whether it is a time for certain, and not just a number that goes up."""
    return timeline.is_calendar or header_words.names_a_period(timeline.names[0])


def outgrown_inputs(sample: Sample) -> list[Timeline]:
    """The amounts in which the rows to predict are above all others, as if they were later."""
    if sample.new.sum() < _FEWEST_TIMES:
        return []
    amounts = [v for v in sample.inputs if v.column.type.kind == "number"]
    return [
        Timeline((amount.name,), amount.values, is_calendar=False)
        for amount in amounts
        if (amount.values[sample.new] > np.fmax.reduce(amount.values[sample.labelled])).mean()
        >= _FILLED
    ]


def serial_number(identifier: ColumnVector) -> Timeline | None:
    """The order of identifiers that go up down the sheet, as 1041 or INV-2024-0017 do."""
    values = identifier.values
    if identifier.is_label:
        labels = identifier.column.values
        if not _rises(_digits(thinned(labels, _GLANCE))):
            return None
        values = _digits(labels)
    if not _rises(values):
        return None
    order = np.where(np.isnan(values), np.nan, group_numbers(values))
    return Timeline((identifier.name,), order, is_calendar=False)


def _digits(labels: NDArray[np.object_]) -> Floats:
    return np.array([float(re.sub(r"[^0-9]", "", str(label)) or "nan") for label in labels])


def _rises(values: Floats) -> bool:
    """Either way, since a sheet may keep its newest row at the top."""
    steps = np.diff(values)
    return bool(max((steps > 0).sum(), (steps < 0).sum()) > _FILLED * len(steps))


def horizon(timeline: Timeline, sample: Sample) -> float | None:
    """How far ahead the rows to predict reach, or None if they are no later than chance has it."""
    past, asked = _known(timeline.values[sample.labelled]), _known(timeline.values[sample.new])
    if len(asked) <= sample.new.sum() / 2 or not len(past):
        return None
    latest = past.max()
    leads = asked[asked > latest] - latest
    if not len(leads):
        # The rest of this year is later too, though its number is the same.
        this_period = asked.min() == latest and len(np.unique(past)) > _FEWEST_TIMES + 1
        return 0.0 if this_period and (past == latest).mean() ** len(asked) < _BY_CHANCE else None
    # The chance that, among rows in no order, the last so many would all be rows to predict.
    drawn = np.arange(min(len(leads), _MOST_DRAWN))
    chance = np.prod((len(asked) - drawn) / (len(asked) + len(past) - drawn))
    many = (asked >= latest).mean() >= _MANY
    if asked.min() < latest and chance > (_BY_CHANCE_IF_MANY if many else _BY_CHANCE):
        return None
    # One far row should not set the test for all: evenly spread leads reach twice their median.
    return float(min(leads.max(), 2 * np.median(leads)))


def since_last_row(timeline: Timeline, sample: Sample, groups: Indexes) -> Timeline:
    """Count time from the last labelled row of each group, as for each patient's next visit."""
    last = np.full(groups.max() + 1, np.nan)
    np.fmax.at(last, groups[sample.labelled], timeline.values[sample.labelled])
    return replace(timeline, values=timeline.values - last[groups])


def stretches(timeline: Timeline, sample: Sample) -> Grouping | None:
    """If the rows to predict lie in long gaps, cut time into stretches as long as those.

    A held-out row is then as far from its nearest training row as a row to predict is.
    """
    past = np.unique(_known(timeline.values[sample.labelled]))
    asked = _known(timeline.values[sample.new])
    after = np.searchsorted(past, asked).clip(1, len(past) - 1)
    distances = np.minimum(np.abs(asked - past[after - 1]), np.abs(asked - past[after]))
    if not len(asked) or np.median(distances) < _LONG_GAP * np.diff(past).mean():
        return None
    # Half the rows of a stretch lie within a quarter of its length from one of its ends.
    length = min(4 * np.median(distances), np.ptp(past) / _FEWEST_TIMES)
    return Grouping(
        "stretches", timeline.names, group_numbers((timeline.values - past[0]) // length)
    )


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]
