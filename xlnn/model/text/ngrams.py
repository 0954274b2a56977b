"""Turn texts into sparse TF-IDF vectors of hashed n-grams, with numpy alone.

An n-gram is a word, a pair of neighbouring words, or 2 to 4 characters of one word. Its key is a
32-bit hash whose last two bits say which of the three it is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from xlnn.model.ops import Floats, Indices, Numbers
from xlnn.table.cells.words import Hashes, WordKind, Words, batches, folded, mix, split_words

WORD, PAIR, CHARACTERS, SYMBOL = range(4)
_KIND_BITS = 2
_CHARACTER_LENGTHS = (2, 3, 4)
_TEXT_START, _TEXT_END = np.uint64(1), np.uint64(2)  # the first and last word each pair with one
_PADDING = ord(" ")


@dataclass(frozen=True)
class NgramCounts:
    """How often each n-gram occurs in each of a run of texts, in order of text and key."""

    texts: int
    text: NDArray[np.int32]
    key: NDArray[np.uint32]
    count: NDArray[np.uint16]


def count_ngrams(texts: Sequence[str], *, ends: bool = True) -> Iterator[NgramCounts]:
    """Count a batch of texts at a time. Without `ends`, they are taken for parts of longer ones."""
    for batch in batches(texts):
        words = split_words(map(folded, texts[batch]))
        found = [
            (text.astype(np.uint64) << 32) | (hashes >> (32 + _KIND_BITS) << _KIND_BITS) | kind
            for text, hashes, kind in (*_word_ngrams(words, ends), *_character_ngrams(words))
        ]
        both, count = np.unique(np.concatenate(found), return_counts=True)
        text, key = (both >> 32).astype(np.int32), both.astype(np.uint32)
        yield NgramCounts(len(texts[batch]), text, key, count.astype(np.uint16))


def _word_ngrams(words: Words, ends: bool) -> Iterator[tuple[Indices, Hashes, int]]:
    """Each n-gram's text, hash and kind."""
    text, hashes, is_symbol = words.text, words.hashes, words.kind == WordKind.SYMBOL
    yield text[~is_symbol], mix(hashes[~is_symbol], WORD), WORD
    yield text[is_symbol], mix(hashes[is_symbol], SYMBOL), SYMBOL
    first = np.diff(text, prepend=-1) > 0
    before = np.where(first, _TEXT_START, np.roll(hashes, 1))
    kept = ~first | ends
    yield text[kept], mix(mix(before, PAIR), hashes)[kept], PAIR
    last = np.roll(first, -1) & ends
    yield text[last], mix(mix(hashes[last], PAIR), np.asarray(_TEXT_END)), PAIR


def _character_ngrams(words: Words) -> Iterator[tuple[Indices, Hashes, int]]:
    """Each word, or run of unspaced characters, is padded with a space on either side."""
    letters, word = words.letters
    run = (np.cumsum(~words.continues) - 1)[word]
    padded_run = np.repeat(np.arange((~words.continues).sum()), np.bincount(run) + 2)
    padded = np.full(len(padded_run), _PADDING, np.uint64)
    padded[np.arange(len(letters)) + 2 * run + 1] = letters
    text = words.text[~words.continues][padded_run]
    hashes = mix(padded, CHARACTERS)
    for length in _CHARACTER_LENGTHS:
        hashes = mix(hashes[:-1], padded[length - 1 :])
        inside = padded_run[: len(hashes)] == padded_run[length - 1 :]
        yield text[: len(hashes)][inside], hashes[inside], CHARACTERS


def ngram_kind(keys: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """WORD, PAIR, CHARACTERS or SYMBOL."""
    return np.asarray(keys % 2**_KIND_BITS)


@dataclass(frozen=True)
class Bags:
    """A sparse matrix of [texts, n-grams], in compressed rows."""

    starts: NDArray[np.int64]  # where each text's entries begin, and where the last one's end
    ngrams: NDArray[np.int32]
    values: NDArray[np.float32]
    known_words: Floats  # how many of each text's words are in the vocabulary
    width: int  # the number of n-grams

    def take(self, texts: Indices) -> "Bags":
        """Return the bags of some texts, whose numbers must rise."""
        if len(texts) == len(self.known_words):
            return self
        sizes, kept = np.diff(self.starts), np.zeros(len(self.known_words), bool)
        kept[texts] = True
        entries, starts = kept.repeat(sizes), np.r_[0, sizes[texts].cumsum()]
        parts = self.ngrams[entries], self.values[entries], self.known_words[texts]
        return Bags(starts, *parts, self.width)

    def __matmul__(self, weights: NDArray[np.float32]) -> Floats:
        product = np.zeros((len(self.starts) - 1, weights.shape[1]), np.float32)
        # A text at a time, the gathered weights stay in the cache: faster than whole-array steps.
        for row, (start, end) in zip(product, pairwise(self.starts.tolist()), strict=True):
            np.dot(self.values[start:end], weights.take(self.ngrams[start:end], 0), out=row)
        return product.astype(float)


@dataclass(frozen=True)
class Vocabulary:
    """The n-grams that a model knows."""

    keys: Numbers  # sorted
    rarity: Numbers  # each one's inverse document frequency
    usual_norms: Floats  # [2]: of a training text's vector of words, and of characters

    def __post_init__(self) -> None:
        if self.keys.ndim != 1 or self.rarity.shape != self.keys.shape:
            raise ValueError("a rarity for each key is needed")
        if self.usual_norms.shape != (2,):
            raise ValueError("two norms are needed")

    def weighted(self, counts: NgramCounts) -> tuple[Indices, Indices, Floats, Floats]:
        """The text, number and TF-IDF of each known n-gram, and norms of [texts, 2] parts."""
        ngram = np.searchsorted(self.keys, counts.key)
        known = np.append(self.keys, 0).astype(np.uint32)[ngram] == counts.key
        known &= ngram < len(self.keys)
        text, ngram = counts.text[known], ngram[known]
        values = (1 + np.log(counts.count[known], dtype=float)) * self.rarity[ngram]
        squares = np.bincount(2 * text + self._part[ngram], values**2, 2 * counts.texts)
        return text, ngram, values, np.sqrt(squares).reshape(-1, 2)

    def bags(self, batched: Iterator[NgramCounts] | Sequence[NgramCounts]) -> Bags:
        """The vectors of some texts. One of the usual length has a norm of 1.

        Words and characters are scaled apart, each by the geometric mean of its own norm and the
        usual one. So a long text counts for more than a short one, but not in proportion.
        """
        sizes, ngrams, scaled, known_words = [np.zeros(1, np.int64)], [], [], []
        is_word = ngram_kind(self.keys) == WORD
        for counts in batched:
            text, ngram, values, norms = self.weighted(counts)
            values /= np.sqrt(2 * norms * self.usual_norms)[text, self._part[ngram]]
            sizes.append(np.bincount(text, minlength=counts.texts))
            ngrams.append(ngram.astype(np.int32))
            scaled.append(values.astype(np.float32))
            known_words.append(np.bincount(text, is_word[ngram], counts.texts))
        starts = np.concatenate(sizes).cumsum()
        known = np.concatenate(known_words, dtype=float)
        return Bags(starts, np.concatenate(ngrams), np.concatenate(scaled), known, len(self.keys))

    @cached_property
    def _part(self) -> Indices:
        return np.asarray(ngram_kind(self.keys) == CHARACTERS, np.intp)


@dataclass(frozen=True)
class NgramWeights:
    """A matrix of [n-grams, outputs] in a byte a number."""

    steps: Numbers
    step_size: Numbers  # for each n-gram

    def __post_init__(self) -> None:
        if self.steps.ndim != 2 or self.step_size.shape != self.steps.shape[:1]:
            raise ValueError("a step size for each n-gram is needed")

    @classmethod
    def of(cls, weights: Numbers) -> "NgramWeights":
        """Round each n-gram's weights to 255 even steps."""
        most = np.iinfo(np.int8).max
        size = (np.abs(weights).max(1, initial=1e-20) / most).astype(np.float32)
        return cls(np.rint(weights / size[:, None]).astype(np.int8), size)

    @property
    def outputs(self) -> int:
        """The number of weights for each n-gram."""
        return int(self.steps.shape[1])

    @cached_property
    def matrix(self) -> NDArray[np.float32]:
        """The weights as numbers again."""
        return np.asarray(self.steps * self.step_size[:, None], np.float32)
