"""Choose how to hold rows out, so that they are as hard as the rows that will be predicted.

Rows to predict show what is wanted: later times, new entities, or both. Without any, whatever would
flatter shuffled folds is assumed to be on its way.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from xlnn.table import header_words
from xlnn.table.dependence.arrays import group_numbers
from xlnn.table.dependence.entities import Grouping
from xlnn.table.dependence.optimism import optimism_about_time, trend_along
from xlnn.table.dependence.search import MOST_TRIED, Search
from xlnn.table.dependence.times import horizon, since_last_row, stretches, tells_the_time
from xlnn.table.dependence.variables import Sample
from xlnn.table.timeline import Timeline

_FEWEST_ROWS = 20
# The optimism that is acted on: when the rows to predict ask for it, and when there are none.
_ASKED_FOR, _ASSUMED_GROUPS, _ASSUMED_TIME = 1.1, 1.3, 1.2
_ASSUMED_LOOSE_GROUPS = 2.0  # that nothing names, and that differ in size
_LEAST_TREND = 0.2  # of the unexplained variance; a later row then misses by a quarter more
_FEW_GAPS = 0.05  # so small a share of blanks among the rows is missing data, and asks nothing
_FEWEST_GROUPS = 4  # that can be held out in turn
_FEWEST_ENTITIES = 10  # fewer are kinds of thing, such as regions or treatments
_MOST_ROWS_OF_ENTITY = 50  # on average, unless it has one row for each time
_LEAST_STRANGERS = 0.05  # share of the rows to predict, beyond what the folds test anyway
_FINER = 1.5  # times as many groups
_MOSTLY, _NEARLY_ALL = 0.6, 0.9
_BY_CHANCE, _ALL_BY_CHANCE = 0.002, 0.05  # that some rows to predict are strangers, or that all are


@dataclass(frozen=True)
class Dependence:
    """What the held-out rows must respect."""

    timeline: Timeline | None = None
    horizon: float | None = None  # how far the rows to predict reach, in the timeline's units
    grouping: Grouping | None = None
    strangers: float = 1.0  # the share of the rows to predict that are of new groups
    assumed: bool = False  # no rows to predict called for it
    known_ones_come: bool = False  # as well as new groups, and it helps to know which they are
    subgroups: Grouping | None = None  # new ones come even within known groups, as pigs in litters
    strangers_are_later: bool = True  # False where drift is slight beside the error on a new group

    @property
    def strangers_timeline(self) -> Timeline | None:
        """The time that the folds respect when they also hold out whole groups."""
        return self.timeline if self.strangers_are_later else None


def find_dependence(search: Search, given_time: Timeline | None, assume: bool) -> Dependence:
    """Return what the folds must respect. `given_time` is the one that the user named.

    `assume` allows a guess at the rows to predict, when the sheet has none.
    """
    sample = search.sample
    if sample.labelled.sum() < _FEWEST_ROWS:
        return Dependence(given_time)
    if sample.new.any():
        timeline = given_time or _later_timeline(search)
        ahead = horizon(timeline, sample) if timeline else None
        grouping, strangers = _new_grouping(search, timeline)
        only_gaps = not sample.new[-1] and sample.new.mean() < _FEW_GAPS
        if timeline or grouping or not only_gaps:
            return Dependence(timeline, ahead, grouping, strangers, known_ones_come=strangers < 1)
    return _assumed(search) if assume else Dependence(given_time)


# What the rows to predict ask for


def _later_timeline(search: Search) -> Timeline | None:
    """The time by which the rows to predict are later."""
    sample = search.sample
    later = [timeline for timeline in search.timelines if horizon(timeline, sample) is not None]
    for timeline in later[:MOST_TRIED]:
        if tells_the_time(timeline) or _orders_rows(search, timeline):
            return timeline
    if sample.new.sum() < _FEWEST_GROUPS:
        return None
    # Each entity's own next row, though others have rows that are later still.
    for timeline in list(filter(tells_the_time, search.timelines))[:MOST_TRIED]:
        for grouping in search.series(timeline):
            own = since_last_row(timeline, sample, grouping.groups)
            if (own.values[sample.new] > 0).mean() > _NEARLY_ALL:
                return own
    return None


def _orders_rows(search: Search, counter: Timeline) -> bool:
    """Whether a number orders the rows, as weeks do, and does not name things, as shops' do."""
    sample = search.sample
    if any(timeline.is_calendar for timeline in search.timelines):
        return False
    if not _is_input(sample, counter):
        return _is_drifting_serial(sample, counter)
    # One row with a room more than any other is a trial, and not the next in a series.
    is_asked = _is_series(counter) or sample.new.sum() >= _FEWEST_GROUPS
    return is_asked and sample.target_follows(counter.values)


def _is_series(counter: Timeline) -> bool:
    """Whether nearly every row has a number of its own."""
    return len(np.unique(counter.values)) > _NEARLY_ALL * len(counter.values)


def _is_drifting_serial(sample: Sample, counter: Timeline) -> bool:
    """Whether the target drifts along a number that the model never sees, such as an order's."""
    return _is_series(counter) and trend_along(sample, counter.values) >= _LEAST_TREND


def _optimism(search: Search, timeline: Timeline, series: Grouping | None) -> float:
    """How much shuffling flatters later rows, when the series that each belongs to is known."""
    series = series or next(iter(search.panels(timeline)), None)
    groups = series.groups if series else group_numbers(timeline.values)
    return optimism_about_time(search.sample, timeline.values, groups)


def _is_input(sample: Sample, timeline: Timeline) -> bool:
    return any(variable.name == timeline.names[0] for variable in sample.inputs)


def _new_grouping(search: Search, timeline: Timeline | None) -> tuple[Grouping | None, float]:
    """The grouping in which the rows to predict are strangers, and the share of them that are."""
    shares = {g: _share_of_strangers(search, g, timeline) for g in search.groupings(timeline)}
    if timeline is None:
        gaps = (stretches(t, search.sample) for t in search.timelines if tells_the_time(t))
        shares |= {grouping: 1.0 for grouping in gaps if grouping}
    found = [grouping for grouping, share in shares.items() if share >= _LEAST_STRANGERS]
    found.sort(key=lambda grouping: shares[grouping] < _MOSTLY)
    chosen = search.most_flattering(dict.fromkeys(found, _ASKED_FOR), shares)
    chosen = chosen or next(filter(search.is_identified, found), None)
    if chosen is None:
        return None, 1.0
    # The other rows to predict may be near a labelled one, or of the same age, by chance.
    one_amount = search.is_amount(chosen)
    by_chance = one_amount or (chosen.kind == "near-copies" and shares[chosen] > _MOSTLY)
    return chosen, 1.0 if by_chance else shares[chosen]


def _share_of_strangers(search: Search, grouping: Grouping, timeline: Timeline | None) -> float:
    """The share of the rows to predict that are of new groups, beyond what folds test anyway."""
    labelled, asked = search.sample.labelled, search.sample.new
    if grouping.kind != "near-copies":  # a blank says nothing of whom a row is about
        filled = [key.column.filled for key in search.keys if key.name in grouping.names]
        asked = asked & np.all(filled, 0)
    usual = grouping.share_alone(labelled)
    if timeline:  # folds that run forward meet the newcomers of their own time
        recent = timeline.values >= np.nanquantile(timeline.values[labelled], _NEARLY_ALL)
        usual = max(usual, grouping.share_unknown(labelled & ~recent, labelled & recent))
    share, groups = grouping.share_unknown(labelled, asked), len(grouping.sizes(labelled))
    chance = _chance(share, max(usual, 1 / labelled.sum()), int(asked.sum()))
    if chance > (_BY_CHANCE if share < 1 else _ALL_BY_CHANCE) or groups < _FEWEST_GROUPS:
        return 0.0
    return (share - usual) / (1 - usual)


def _chance(share: float, usual: float, rows: int) -> float:
    """Chernoff's bound on the chance that so large a share of the rows would be strangers."""
    if share <= usual:
        return 1.0
    divergence = share * math.log(share / usual)
    if share < 1:
        divergence += (1 - share) * math.log((1 - share) / (1 - usual))
    return math.exp(-rows * divergence)


# What is assumed when there are none


def _assumed(search: Search) -> Dependence:
    """Whichever of repeated entities and drift would flatter shuffled folds."""
    sample = replace(search.sample, new=np.zeros_like(search.sample.new))
    search = replace(search, sample=sample)
    calendar = next((timeline for timeline in search.timelines if timeline.is_calendar), None)
    panels = [grouping.names for grouping in search.panels(calendar)] if calendar else []
    entities = [
        grouping
        for grouping in search.groupings(calendar)
        if _may_be_entities(search, grouping, is_panel=grouping.names in panels)
    ]
    least = {grouping: _least_optimism(search, grouping) for grouping in entities}
    grouping = search.most_flattering(least)
    identified = next(filter(search.is_identified, entities), None)
    series = grouping or identified
    running = [timeline for timeline in search.timelines if _runs_on(sample, timeline, series)]
    drifting = (t for t in running[:MOST_TRIED] if _optimism(search, t, series) >= _ASSUMED_TIME)
    timeline = next(drifting, None)
    found = Dependence(
        timeline, grouping=grouping or identified, assumed=bool(timeline or grouping)
    )
    if grouping and timeline:
        optimism = optimism_about_time(sample, timeline.values, grouping.groups, strangers=True)
        found = replace(found, strangers_are_later=optimism >= _ASSUMED_TIME)
    if grouping is None:
        return found
    count = len(grouping.sizes(sample.labelled))
    if timeline:  # a series' neighbours in time are near-copies, which forward folds part anyway
        entities = [other for other in entities if other.kind != "near-copies"]
    finer = {g: least[g] for g in entities if len(g.sizes(sample.labelled)) >= _FINER * count}
    return replace(found, known_ones_come=True, subgroups=search.most_flattering(finer))


def _may_be_entities(search: Search, grouping: Grouping, is_panel: bool) -> bool:
    """Whether new groups are to be expected, as new patients are and new regions are not."""
    if search.is_identified(grouping):
        return True
    rows = search.sample.labelled
    sizes = grouping.sizes(rows)
    if len(sizes) < _FEWEST_ENTITIES or (sizes.mean() > _MOST_ROWS_OF_ENTITY and not is_panel):
        return False
    if grouping.kind != "named":
        return True
    collected = grouping.was_collected_by_group(rows)
    if search.holds_names(grouping):
        return is_panel or collected or grouping.has_attribute(search.keys)
    if header_words.names_a_measurement(grouping.names[0]):  # each day's hours are no entities
        return False
    return is_panel or (collected and grouping.has_attribute(search.keys))


def _least_optimism(search: Search, grouping: Grouping) -> float:
    """Many an ordinary table has clumps of like rows, which its later rows will fall into too."""
    loose = grouping.kind != "named" and not grouping.was_collected_by_group(search.sample.labelled)
    return _ASSUMED_LOOSE_GROUPS if loose else _ASSUMED_GROUPS


def _runs_on(sample: Sample, timeline: Timeline, grouping: Grouping | None) -> bool:
    """Whether later rows are to be expected, though none is on the sheet."""
    if timeline.is_calendar:
        return True
    name, times = timeline.names[0], np.unique(timeline.values[sample.labelled])
    if grouping and (name in grouping.names or len(times) < len(grouping.sizes(sample.labelled))):
        return False  # it numbers the entities, or each one's visits
    if header_words.names_a_period(name):
        return not (times % 1).any()
    if not _is_input(sample, timeline):
        return _is_drifting_serial(sample, timeline)
    counts_rows = bool((np.diff(timeline.values) > 0).all())
    return counts_rows and not header_words.names_a_measurement(name)
