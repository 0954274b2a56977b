"""The columns in which to look for dependence, and the groupings that they offer."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xlnn.common.statistics import thinned
from xlnn.table.dependence.arrays import group_numbers, is_constant_within, joint_groups
from xlnn.table.dependence.entities import Grouping, implied_groupings, named_by
from xlnn.table.dependence.near_copies import near_copies
from xlnn.table.dependence.optimism import optimism_about_groups
from xlnn.table.dependence.variables import ColumnVector, Sample
from xlnn.table.timeline import Timeline

MOST_TRIED = 3  # timelines, or groupings of one kind, whose optimism is measured
_PREFERENCE = 0.75  # an earlier candidate wins if it has this share of the best one's score
_MOST_ATTRIBUTES = 100
_ONE_FOR_EACH_TIME = 0.98  # the least share of a panel's rows that are alone in their cell
_FEWEST_CODES = 10


@dataclass(frozen=True)
class Search:
    """An option that is given, or turned off, leaves its list empty."""

    sample: Sample
    timelines: Sequence[Timeline]
    keys: Sequence[ColumnVector]  # the columns that may tell groups apart
    identifiers: Collection[str]  # keys whose header says that they name a person or a thing
    is_text: Callable[[ColumnVector], bool]  # whether a key's words describe its rows

    def key(self, grouping: Grouping) -> ColumnVector:
        """The first of a grouping's columns."""
        return next(key for key in self.keys if key.name == grouping.names[0])

    def is_identified(self, grouping: Grouping) -> bool:
        """Whether a header says that its groups are people or things."""
        return grouping.kind == "named" and grouping.names[0] in self.identifiers

    def holds_names(self, grouping: Grouping) -> bool:
        """Whether a column names its groups and measures nothing, be it in words or by codes."""
        if grouping.kind != "named":
            return False
        key = self.key(grouping)
        if self.is_identified(grouping) or key.is_label:
            return not self.is_text(key)
        if not key.is_whole or len(key.distinct) < _FEWEST_CODES:
            return False
        collected = grouping.was_collected_by_group(self.sample.labelled)
        is_entity = collected or grouping.has_attribute(self.keys)
        return is_entity and not self.sample.target_follows(key.values)

    def is_amount(self, grouping: Grouping) -> bool:
        """Whether its groups are the values of one measure, such as an age."""
        is_number = grouping.kind == "named" and not self.key(grouping).is_label
        return is_number and not self.holds_names(grouping)

    def panels(self, timeline: Timeline) -> list[Grouping]:
        """The columns that tell apart the several rows of each time."""
        return self.series(timeline) if _is_shared(timeline) else []

    def series(self, timeline: Timeline) -> list[Grouping]:
        """The columns whose groups have no two rows of one time, those with fewest groups first."""
        rows, moments = self.sample.labelled, group_numbers(timeline.values)
        keys = [key for key in self.keys if key.is_label or key.is_whole]
        found = [
            grouping
            for grouping in (named_by(key) for key in keys if key.name not in timeline.names)
            if np.median(grouping.sizes(rows)) > 2
            and len(np.unique(joint_groups(grouping.groups, moments)[rows]))
            > _ONE_FOR_EACH_TIME * rows.sum()
        ]
        return sorted(found, key=lambda grouping: len(grouping.sizes(rows)))[:MOST_TRIED]

    def groupings(self, timeline: Timeline | None) -> Iterator[Grouping]:
        """Every way in which the rows may belong together, other than by their time."""
        sample, keys = self.sample, self.keys
        if timeline:
            keys = [key for key in keys if key.name not in timeline.names]
            if _is_shared(timeline):
                moments = group_numbers(timeline.values)
                keys = [key for key in keys if not is_constant_within(key.values, moments)]
        for key in sorted(keys, key=lambda k: (k.name not in self.identifiers, not k.is_label)):
            if (grouping := named_by(key)).repeats(sample.labelled):
                yield grouping
        inputs = {variable.name for variable in sample.inputs}
        attributes = [key for key in keys if key.name in inputs]
        attributes = thinned(attributes, _MOST_ATTRIBUTES)
        yield from implied_groupings(sample, attributes)
        if copies := near_copies(sample, attributes):
            yield copies

    def most_flattering(
        self, least: Mapping[Grouping, float], shares: Mapping[Grouping, float] | None = None
    ) -> Grouping | None:
        """The grouping that shuffled folds would gain most from, if its optimism reaches its least.

        `shares` are those of the rows to predict that are of new groups; by default, all.
        Names come first. One amount that seems to name things is more likely one of their
        attributes, so it comes last.
        """
        names = [grouping for grouping in least if self.holds_names(grouping)]
        others = [grouping for grouping in least if grouping.kind != "named"]
        amounts = [grouping for grouping in least if grouping not in (*names, *others)]
        tried = [grouping for kind in (names, others, amounts) for grouping in kind[:MOST_TRIED]]
        optimism = {g: optimism_about_groups(self.sample, g.groups) for g in tried}
        optimism = {
            grouping: 1 + (found - 1) * (shares[grouping] if shares else 1)
            for grouping, found in optimism.items()
            if found >= least[grouping]
        }
        good_enough = _PREFERENCE * max(optimism.values(), default=0)
        return next((g for g, found in optimism.items() if found >= good_enough), None)


def _is_shared(timeline: Timeline) -> bool:
    """Whether most times have several rows."""
    return len(np.unique(timeline.values)) <= len(timeline.values) / 2
