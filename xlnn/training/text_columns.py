"""The text of a table's rows, and what is learnt from it. This module does not import torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.model.ops import Floats, Indices
from xlnn.model.text.input import FIRST_COMPONENT, TextInput
from xlnn.model.text.ngrams import Bags, NgramWeights
from xlnn.table.base import Mask

_MOST_COPIES = 5  # more rows of one wording follow a pattern, and their numbers may matter


@dataclass(frozen=True)
class CountedText:
    """A text input that has learnt no target yet, with its column's different texts."""

    item: TextInput
    bags: Bags
    block: Floats  # [texts, width]: the slice of each
    text: Indices  # the number of each row's text; 0 for a blank
    wording: Indices  # for each row, that of the first text with the same words
    stored_bytes: int


@dataclass(frozen=True)
class TextColumn:
    """One text input, as the training of one target sees it."""

    bags: Bags  # of the column's different texts
    text: Indices  # the number of each row's text; 0 for a blank
    wording: Indices  # for each row, that of the first text with the same words
    columns: slice  # of the matrix, that the input owns
    score_columns: slice  # among them, this target's word scores
    familiar_columns: slice  # and those of its second model, for known groups, if it has one
    spare_bytes: int  # of the stored model, that all the texts leave to each predictor

    @property
    def vector_columns(self) -> slice:
        """The columns of the matrix that hold its components and word scores."""
        return slice(self.columns.start + FIRST_COMPONENT, self.columns.stop)

    @property
    def originals(self) -> Indices:
        """For each row, the text of which its own may be a retyped copy."""
        is_rare = np.bincount(self.wording)[self.wording] <= _MOST_COPIES
        return np.where(is_rare, self.wording, self.text)

    def take(self, rows: Indices | Mask) -> "TextColumn":
        """Return some of the rows."""
        return replace(self, text=self.text[rows], wording=self.wording[rows])

    def for_familiar(self) -> "TextColumn":
        """Return the input as the target's model for known groups sees it."""
        return replace(self, score_columns=self.familiar_columns)

    def unmet(self, train: Indices, held: Indices) -> Indices:
        """Those of the held rows that have a text, worded as no training row's is."""
        return held[~np.isin(self.wording[held], np.append(self.wording[train], 0))]

    def scores(self, weights: NgramWeights) -> Floats:
        """[rows, outputs]: the rows' word scores under these weights."""
        used, text = np.unique(self.text, return_inverse=True)
        return (self.bags.take(used) @ weights.matrix)[text]


@dataclass(frozen=True)
class WordScores:
    """What one target learnt from the n-grams. Each field has an item for each text input."""

    weights: tuple[NgramWeights, ...]  # for new rows
    by_row: tuple[Floats, ...]  # [rows, outputs], under the weights of each row's own split


def carried_over(
    texts: Sequence[TextColumn], tested: WordScores | None, last: WordScores | None
) -> WordScores | None:
    """Every row's scores under the `tested` weights, with the `last` weights for new rows."""
    if tested is None or last is None:
        return None
    by_row = (text.scores(weights) for text, weights in zip(texts, tested.weights, strict=True))
    return WordScores(last.weights, tuple(by_row))
