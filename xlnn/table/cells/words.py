"""Split texts into words, in any script, for all the texts at once.

A word is a run of letters, a run of digits or one symbol. In a script that is written without
spaces, each character is a word. Stored models rely on these rules and on the hashes.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.table.base import Indexes, Mask
from xlnn.table.cells.labels import as_text

Hashes = NDArray[np.uint64]

MAX_CHARACTERS = 2_000  # of one cell; the rest of it is not read
_BATCH_CHARACTERS = 100_000  # keeps the arrays of one batch in the processor's cache
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_SHORTEST_IN_CODE = 4  # letters that still make a word when they touch a digit, as in TESCO2041
_APOSTROPHES = (ord("'"), ord("’"))


class WordKind(IntEnum):
    """What a word is made of."""

    SPACE = 0
    LETTERS = 1
    DIGITS = 2
    SYMBOL = 3
    IDEOGRAPH = 4  # Chinese and Japanese
    UNSPACED_LETTER = 5  # Thai, Lao, Tibetan, Burmese and Khmer


_UNSPACED_BLOCKS = (
    (0x0E00, 0x109F, WordKind.UNSPACED_LETTER),
    (0x1780, 0x17FF, WordKind.UNSPACED_LETTER),
    (0x3040, 0x30FF, WordKind.IDEOGRAPH),
    (0x3400, 0x9FFF, WordKind.IDEOGRAPH),
    (0x20000, 0x3FFFF, WordKind.IDEOGRAPH),
)
# About how many characters make a word that a reader would recognise.
_TERM_LENGTHS = {WordKind.IDEOGRAPH: 2, WordKind.UNSPACED_LETTER: 4}


def mix(state: Hashes | np.uint64, value: NDArray[Any] | int) -> Hashes:
    """Stir a value into a 64-bit hash."""
    stirred = (state ^ np.asarray(value, np.uint64)) * _GOLDEN_RATIO
    return np.asarray(stirred ^ (stirred >> np.uint64(29)))


@dataclass(frozen=True)
class Words:
    """The words of some texts, in order. Every array but `points` has an item for each word."""

    joined: str  # the texts, each followed by a space
    points: NDArray[np.uint32]  # the code points of `joined`
    start: Indexes  # in `joined`
    length: Indexes
    kind: NDArray[np.uint8]
    text: Indexes  # the number of the text that holds the word

    @cached_property
    def letters(self) -> tuple[NDArray[np.uint32], Indexes]:
        """The characters of all the words end to end, and the word of each."""
        word = np.repeat(np.arange(len(self.start)), self.length)
        skipped = self.start - (self.length.cumsum() - self.length)
        return self.points[np.arange(len(word)) + skipped[word]], word

    @cached_property
    def hashes(self) -> Hashes:
        """Equal for equal words."""
        letters, word = self.letters
        firsts = self.length.cumsum() - self.length
        place = np.arange(len(word)) - firsts[word]
        return np.add.reduceat(mix(mix(_GOLDEN_RATIO, letters), place), firsts)

    @cached_property
    def continues(self) -> Mask:
        """Which words are unspaced characters that directly follow another."""
        follows = np.zeros(len(self.start), bool)
        unspaced = self.kind >= WordKind.IDEOGRAPH
        follows[1:] = unspaced[1:] & unspaced[:-1] & (np.diff(self.start) == 1)
        return follows

    def terms(self) -> "Words":
        """The words that mean something alone: no numbers, symbols or single letters.

        Unspaced text gives every run of a few characters, so those terms overlap. None starts
        with a vowel sign or a tone mark.
        """
        length = np.where((self.kind == WordKind.LETTERS) & (self.length > 1), self.length, 0)
        run = np.cumsum(~self.continues)
        left_in_run = np.searchsorted(run, run, "right") - np.arange(len(run))
        for kind, size in _TERM_LENGTHS.items():
            whole = (self.kind == kind) & ((left_in_run >= size) | ~self.continues)
            length[whole] = left_in_run[whole].clip(max=size)
        kept = length > 0
        thai = np.flatnonzero(kept & (self.kind == WordKind.UNSPACED_LETTER))
        kept[thai] = [self.joined[start].isalpha() for start in self.start[thai].tolist()]
        parts = self.start[kept], length[kept], self.kind[kept], self.text[kept]
        return Words(self.joined, self.points, *parts)

    def spelt(self, words: Indexes) -> list[str]:
        """These words as they stand in their texts."""
        spans = zip(self.start[words].tolist(), self.length[words].tolist(), strict=True)
        return [self.joined[start : start + length] for start, length in spans]


def folded(text: str) -> str:
    """Set aside case, and the different ways in which Unicode can write one character."""
    return unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]).casefold().replace("’", "'")


def split_words(texts: Iterable[str]) -> Words:
    """Split texts as they are. Fold them first if case should not matter."""
    cut = [text[:MAX_CHARACTERS] for text in texts]
    joined = " ".join([*cut, ""])
    points = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    present = np.unique(points)
    kind_of = np.zeros(points.max(initial=0) + 1, np.uint8)
    kind_of[present] = [character_kind(point) for point in present.tolist()]
    kinds = kind_of[points]
    between_letters = (np.roll(kinds, 1) == WordKind.LETTERS) & (
        np.roll(kinds, -1) == WordKind.LETTERS
    )
    kinds[between_letters & np.isin(points, _APOSTROPHES)] = WordKind.LETTERS
    edges = np.flatnonzero((kinds != np.roll(kinds, 1)) | (kinds >= WordKind.SYMBOL))
    is_word = kinds[edges] != WordKind.SPACE
    start, length = edges[is_word], np.diff(edges, append=len(points))[is_word]
    ends = np.cumsum([len(text) + 1 for text in cut])
    return Words(joined, points, start, length, kinds[start], np.searchsorted(ends, start, "right"))


def batches(texts: Sequence[str]) -> Iterator[slice]:
    """Cut the texts into runs of a bounded length. There is always at least one run."""
    sizes = np.fromiter(map(len, texts), np.intp, len(texts)).clip(1, MAX_CHARACTERS)
    starts = [0, *(np.flatnonzero(np.diff(sizes.cumsum() // _BATCH_CHARACTERS)) + 1).tolist()]
    return map(slice, starts, [*starts[1:], len(texts)])


def distinct_texts(values: NDArray[Any]) -> tuple[list[str], Indexes]:
    """A column's different texts, and the number of each row's. Text 0 is the blank."""
    numbers = {"": 0}
    cells = ("" if cell is None or cell != cell else as_text(cell) for cell in values.tolist())
    rows = np.fromiter((numbers.setdefault(text, len(numbers)) for text in cells), np.intp)
    return list(numbers), rows


def wordings(texts: Sequence[str]) -> Indexes:
    """For each text, the number of the first one that has the same words.

    Case, order, punctuation, numbers and codes are set aside: 'Tesco 2041' repeats 'TESCO*77X'.
    A text that has nothing else repeats no other.
    """
    sums = np.zeros(len(texts), np.uint64)
    for batch in batches(texts):
        words = split_words(map(folded, texts[batch]))
        is_digits, end = words.kind == WordKind.DIGITS, words.start + words.length
        in_code = np.isin(words.start, end[is_digits]) | np.isin(end, words.start[is_digits])
        in_code &= (words.kind == WordKind.LETTERS) & (words.length < _SHORTEST_IN_CODE)
        kept = ~(is_digits | in_code | (words.kind == WordKind.SYMBOL))
        np.add.at(sums[batch], words.text[kept], mix(words.hashes[kept], 0))
    _, first, same = np.unique(sums, return_index=True, return_inverse=True)
    return np.where(sums == 0, np.arange(len(texts)), first[same])


@cache
def character_kind(point: int) -> WordKind:
    """The kind of word that the character at a code point belongs to."""
    category = unicodedata.category(chr(point))[0]
    if category in "LM":  # marks, such as Hindi's vowel signs, are part of their word
        blocks = (kind for first, last, kind in _UNSPACED_BLOCKS if first <= point <= last)
        return next(blocks, WordKind.LETTERS)
    return {"N": WordKind.DIGITS, "Z": WordKind.SPACE, "C": WordKind.SPACE}.get(
        category, WordKind.SYMBOL
    )
