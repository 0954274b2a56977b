"""A column of text as an input: what is stored of it, and the slice that it gives the matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.model.inputs import UNSEEN, Input, Kind
from xlnn.model.ops import Floats
from xlnn.model.text.ngrams import Bags, NgramWeights, Vocabulary, count_ngrams
from xlnn.table.base import Mask
from xlnn.table.cells.words import distinct_texts

LEVEL, KNOWN_WORDS, FIRST_COMPONENT = range(3)


@dataclass(frozen=True, kw_only=True)
class TextInput(Input):
    """Free text, a messy label or a list of ticked choices. Its slice holds, in this order:

    - the number of its level, for whole texts that repeat often enough to be `levels`, or NaN;
    - the log of 1 + the number of words in it that the model knows, or NaN for a blank;
    - its components: where it lies along the main directions in which the texts differ. No target
      had a part in those, so any model may learn from them;
    - for each target, its word scores, which only that target's `WordModel` reads.
    """

    vocabulary: Vocabulary
    components: NgramWeights
    scores: tuple[NgramWeights, ...]  # one for each target, then for each one's `Familiar` model
    average: Floats  # of the training rows' slices, after the level

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """What each column of its slice holds."""
        number: tuple[Kind] = ("number",)
        return ("category", *number * len(self.average))

    @property
    def typical_columns(self) -> Floats:
        """[width]: the average text, which is no level."""
        return np.concatenate([[np.nan], self.average])

    def score_columns(self, target: int) -> slice:
        """The columns of its slice that hold one target's word scores."""
        first = FIRST_COMPONENT + sum(w.outputs for w in (self.components, *self.scores[:target]))
        return slice(first, first + self.scores[target].outputs)

    def encode(self, values: NDArray[Any]) -> Floats:
        """[rows, width]: its slice, from a column's values."""
        texts, rows = distinct_texts(values)
        bags = self.vocabulary.bags(count_ngrams(texts))
        return np.column_stack([self.surface(texts, bags), bags @ self.weights])[rows]

    def surface(self, texts: list[str], bags: Bags) -> Floats:
        """[texts, 2]: the level and the known words of what `distinct_texts` gave."""
        block = np.column_stack([np.full(len(texts), np.nan), np.log1p(bags.known_words)])
        if self.levels:
            levels = self.numbers(np.array(texts, object))
            block[:, LEVEL] = np.where(levels == UNSEEN, np.nan, levels)
        block[0] = np.nan  # the blank
        return block

    def doubts(self, block: Floats) -> Iterator[tuple[Mask, str]]:
        """A text that was never seen is nothing unusual, as long as some of its words were."""
        yield np.isnan(block[:, KNOWN_WORDS]), "is blank"
        strange = np.isnan(block[:, LEVEL]) & (block[:, KNOWN_WORDS] == 0)
        yield strange, "has no word that the model knows"

    @cached_property
    def weights(self) -> NDArray[np.float32]:
        """[n-grams, columns]: from a bag to the components and the word scores."""
        return np.hstack([weights.matrix for weights in (self.components, *self.scores)])

    def __post_init__(self) -> None:
        tables = (self.components, *self.scores)
        if any(len(table.steps) != len(self.vocabulary.keys) for table in tables):
            raise ValueError("weights for another vocabulary")
        if self.average.shape != (FIRST_COMPONENT - 1 + sum(t.outputs for t in tables),):
            raise ValueError("an average of another slice")
