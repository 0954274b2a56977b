"""Boosted trees as plain arrays, evaluated for many trees and rows at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from xlnn.model.chunks import CACHED_CELLS
from xlnn.model.ops import Array, Floats, Indices, Numbers, Ops

MOST_LEAVES = 256  # so that a leaf's number is one byte


@dataclass(frozen=True)
class Forest:
    """The average of one or more boosted models. Each sums a tree for each round and output.

    A tree is stored as it grew. All rows start in leaf 0, and split s puts a question to the rows
    of one leaf: those that answer no move to leaf s + 1. A smaller tree is padded with splits of
    leaves that are empty.
    """

    columns: Indices  # a question: is this column's value above `low` and no more than `high`?
    low: Floats
    high: Floats
    blank: Numbers  # the answer of a blank
    questions: Numbers  # [models, rounds, outputs, splits]
    parents: Numbers  # the same shape: the leaf that each split divides
    leaves: Numbers  # [models, rounds, outputs, splits + 1]
    bias: Floats  # [outputs]

    def __post_init__(self) -> None:
        *trees, splits = self.questions.shape
        shapes = self.parents.shape, self.leaves.shape
        if shapes != (self.questions.shape, (*trees, splits + 1)) or splits >= MOST_LEAVES:
            raise ValueError("misshapen trees")

    def __call__(self, xp: Ops, x: Floats) -> Array:
        models, rounds, outputs, size = self.leaves.shape
        leaf = self._leaf_numbers(x).reshape(models * rounds, outputs, len(x))
        first_leaves = np.arange(0, self.leaves.size, size).reshape(len(leaf), outputs, 1)
        sums, step = np.zeros((outputs, len(x))), 1 + CACHED_CELLS // (1 + outputs * len(x))
        for start in range(0, len(leaf), step):
            some = slice(start, start + step)
            sums += self._values.take(first_leaves[some] + leaf[some]).sum(0)
        return sums.T / models + self.bias

    @cached_property
    def _values(self) -> Floats:
        return self.leaves.astype(float).ravel()

    def of_models(self, chosen: slice) -> Self:
        """Return the average of some of the models, with only the questions that they ask."""
        asked, questions = np.unique(self.questions[chosen], return_inverse=True)
        return replace(
            self,
            columns=self.columns[asked],
            low=self.low[asked],
            high=self.high[asked],
            blank=self.blank[asked],
            questions=questions.astype(self.questions.dtype),
            parents=self.parents[chosen],
            leaves=self.leaves[chosen],
        )

    def _rows_that_say_no(self, x: Floats) -> Numbers:
        """[questions, rows / 8]: a bit for each row."""
        parts, step = [], 1 + CACHED_CELLS // (1 + len(x))
        for start in range(0, len(self.columns) or 1, step):
            some = slice(start, start + step)
            values = x.T[self.columns[some]]
            yes = (values > self.low[some, None]) & (values <= self.high[some, None])
            yes |= np.isnan(values) & self.blank[some, None]
            parts.append(np.packbits(~yes, axis=1))
        return np.concatenate(parts)

    def _leaf_numbers(self, x: Floats) -> Numbers:
        """[trees, rows]. A set of rows is held as one bit for each, so eight move at a time."""
        no, size = self._rows_that_say_no(x), self.leaves.shape[-1]
        trees = np.arange(self.leaves.size // size)
        questions = self.questions.reshape(len(trees), size - 1).T
        parents = self.parents.reshape(len(trees), size - 1).T
        rows = np.zeros((size, len(trees), no.shape[1]), np.uint8)  # those in each leaf
        rows[0] = 0xFF
        for split, (question, parent) in enumerate(zip(questions, parents, strict=True)):
            divided = rows[parent, trees]
            moved = np.bitwise_and(divided, no.take(question, 0), out=rows[split + 1])
            rows[parent, trees] = divided ^ moved
        # A row's leaf number has bit b set if the row is in any leaf whose number has.
        leaf = np.zeros((len(trees), len(x)), np.uint8)
        for bit in reversed(range((size - 1).bit_length())):
            having = np.bitwise_or.reduce(rows[np.arange(size) >> bit & 1 == 1])
            leaf += leaf
            leaf += np.unpackbits(having, axis=1, count=len(x))
        return leaf
