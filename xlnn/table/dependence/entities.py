"""Find sets of rows that are about one thing: named by a column, or implied by its attributes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from xlnn.common.statistics import thinned
from xlnn.table.base import Floats, Indexes, Mask
from xlnn.table.dependence.arrays import is_constant_within, joint_groups
from xlnn.table.dependence.variables import ColumnVector, Sample

_SEEDS = 6  # columns from which the search for attributes starts
_PAIRS = 2_000  # of rows that share a seed's value, on which other columns are compared
_FIRST_AGREEMENT = 0.12  # beyond chance. Most pairs that share one attribute are still strangers.
_LATER_AGREEMENT = 0.6
_SIGNIFICANT = 6.0  # standard errors; thousands of pairs of columns may be tried
_MOST_BY_CHANCE = 0.35  # share of a row's companions that independent columns would give it too
_LEAST_REPEATED = 0.25  # share of the rows that have another of their entity
_BALANCED = 0.35  # variance over mean of the group sizes; rows drawn one by one give 1 or more
_GLANCE = 200  # rows, which rule out most columns quickly
_OF_ONE_SIZE = 0.55  # share of the rows; drawn one by one, at most 0.37 are in groups of one size
_CONTIGUOUS = 1.1  # runs of rows for each group


@dataclass(frozen=True, eq=False)
class Grouping:
    """A number for each row of the table, the same for rows that may be about one thing."""

    kind: Literal["named", "implied", "near-copies", "stretches"]
    names: tuple[str, ...]  # the column that names the thing, or those in which its rows are close
    groups: Indexes

    def sizes(self, rows: Mask) -> Indexes:
        """How many of these rows each group has, for the groups that have any."""
        counts = np.bincount(self.groups[rows])
        return counts[counts > 0]

    def share_unknown(self, known: Mask, rows: Mask) -> float:
        """The share of `rows` whose group has no row among `known`."""
        seen = np.bincount(self.groups[known], minlength=self.groups.max() + 1) > 0
        return float((~seen[self.groups[rows]]).sum() / max(rows.sum(), 1))

    def share_alone(self, rows: Mask) -> float:
        """The share of rows with no other of their group: how often shuffling tests a stranger."""
        return float((self.sizes(rows) == 1).sum() / rows.sum())

    def repeats(self, rows: Mask) -> bool:
        """Whether enough rows share a group for it to matter."""
        return 1 - self.share_alone(rows) >= _LEAST_REPEATED

    def was_collected_by_group(self, rows: Mask) -> bool:
        """Whether groups are of one size, or stand together, as rows drawn one by one are not."""
        sizes = self.sizes(rows)
        runs = 1 + np.count_nonzero(np.diff(self.groups[rows]))
        spare = sizes.mean() - 1  # a group that is seen has one row for certain
        rows_by_size = np.bincount(sizes, sizes) * (np.bincount(sizes) > 2)
        of_one_size = rows_by_size[2:].max(initial=0) >= _OF_ONE_SIZE * rows.sum()
        return bool(
            of_one_size or sizes.var() < _BALANCED * spare or runs <= _CONTIGUOUS * len(sizes)
        )

    def has_attribute(self, variables: Sequence[ColumnVector]) -> bool:
        """Whether another column holds an amount that belongs to the group, as an age does."""
        amounts = (v for v in variables if not v.is_label and v.name not in self.names)
        return any(
            len(amount.distinct) > 2
            and is_constant_within(amount.values[:_GLANCE], self.groups[:_GLANCE])
            and is_constant_within(amount.values, self.groups)
            and amount.column.filled.mean() > 0.5
            for amount in amounts
        )


def named_by(variable: ColumnVector) -> Grouping:
    """Group the rows by one column's values."""
    return Grouping("named", (variable.name,), variable.groups)


def implied_groupings(sample: Sample, variables: Sequence[ColumnVector]) -> list[Grouping]:
    """Find sets of columns whose values repeat together far more often than chance would have it.

    Age and Staff each repeat by chance. That rows of one Age also have one Staff shows a company.
    """
    rows = len(sample.labelled)
    repeating = [variable for variable in variables if 1 < len(variable.distinct) < rows]
    if len(repeating) < 2:
        return []
    groups = np.stack([variable.groups for variable in repeating])
    # [columns, rows]: the chance that another row has this row's value
    chance = np.stack([_companions(numbers) / (rows - 1) for numbers in groups])
    seeds = [j for j in np.argsort(chance.mean(1)) if (chance[j] > 0).mean() >= _LEAST_REPEATED]
    found: list[Grouping] = []
    for seed in seeds[:_SEEDS]:
        if any(repeating[seed].name in grouping.names for grouping in found):
            continue
        columns, joint = _attributes(int(seed), groups, chance)
        grouping = Grouping("implied", tuple(repeating[j].name for j in sorted(columns)), joint)
        if len(columns) > 1 and grouping.repeats(sample.labelled):
            companions, expected = _companions(joint), (rows - 1) * chance[columns].prod(0)
            if np.median(expected[companions > 0] / companions[companions > 0]) < _MOST_BY_CHANCE:
                found.append(grouping)
    return found


def _companions(groups: Indexes) -> Indexes:
    """For each row, how many others its group has."""
    return np.bincount(groups)[groups] - 1


def _attributes(seed: int, groups: Indexes, chance: Floats) -> tuple[list[int], Indexes]:
    """Add to a column, one by one, those in which its groups' rows agree beyond chance.

    `groups` and `chance` are [columns, rows]. Returns the columns, and the groups that they make.
    """
    columns, joint = [seed], groups[seed]
    shuffled = np.random.default_rng(0).permutation(len(joint))
    while True:
        order = shuffled[np.argsort(joint[shuffled], kind="stable")]
        pairs = np.flatnonzero(np.diff(joint[order]) == 0)
        pairs = thinned(pairs, _PAIRS)
        first, second = order[pairs], order[pairs + 1]
        agree, expected = groups[:, first] == groups[:, second], chance[:, first]
        excess = agree.sum(1) - expected.sum(1)
        agreement = excess / ((1 - expected).sum(1) + 1)  # Cohen's kappa
        agreement[excess < _SIGNIFICANT * np.sqrt((expected * (1 - expected)).sum(1) + 1)] = 0
        agreement[columns] = 0
        # Columns that part no pair cost nothing, so they are all taken at once.
        added = np.flatnonzero(agree.all(1) & (agreement > 0)).tolist() or [int(agreement.argmax())]
        settled = joint.max() > groups[seed].max()
        if agreement[added[0]] < (_LATER_AGREEMENT if settled else _FIRST_AGREEMENT):
            return columns, joint
        columns += added
        for column in added:
            joint = joint_groups(joint, groups[column])
