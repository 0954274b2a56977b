"""Tell the columns that are read by their words from plain categories and from identifiers.

Only the cells decide, never the header, so the rules hold in any language.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.table.base import Column, Indexes, Mask
from xlnn.table.cells.words import WordKind, character_kind, folded, split_words

FEWEST_CELLS = 3  # that must hold a word before it is stored or quoted, so that none is private
_SAMPLE = 2_000  # rows that are enough to judge a column by
_SEPARATORS = re.compile(r"[;,|/+\n、，；]")
# 'ann@example.com', 'Ann Smith <ann@example.com>', or several of those
_EMAILS = re.compile(r"(?:(?:[^<>@]{1,40}<)?[^\s<>@]{1,64}@[^\s<>@;,]++>?[\s;,]*+)++")
_FEWEST_COMBINATIONS = 6  # of ticked choices; fewer are as well learnt one by one
_FEWEST_LABELS = 12
_FEWEST_SHARED_WORDS = 3
_PHRASE_WORDS = 4  # on average; names and codes have fewer
_COMPOUND_WORDS = 1.5  # on average, in labels that are put together from words
_EVERYWHERE = 0.9  # a word in this share of the labels, as in 'Shop 1' and 'Shop 2', says nothing
_BUILT_OF_SHARED_WORDS = 0.6  # of the words in all the different labels
_SOME_SHARED_WORDS = 0.15
_RARE_LABEL, _RARE_ROWS = 5, 0.03  # rows of one label, and the share of rows that such labels have
_TARGET_BINS, _SHUFFLES, _CLEAR_Z = 4, 30, 5.0


@dataclass(frozen=True)
class _WordUse:
    """How the different labels of a column use words."""

    labels: int
    words: int  # in all of them, without those that nearly every one has
    label: Indexes  # with `word`: each pair of a label and a shared word in it
    word: Indexes
    spaced: bool  # unlike web addresses or 'TESCO*2041'

    @classmethod
    def of(cls, labels: Sequence[str]) -> "_WordUse":
        terms = split_words(map(folded, labels)).terms()
        numbers = np.unique(terms.hashes, return_inverse=True)[1]
        word, label = np.divmod(np.unique(numbers * len(labels) + terms.text), len(labels))
        holders = np.bincount(word)[word]
        varying = holders < _EVERYWHERE * len(labels)
        shared = (holders >= FEWEST_CELLS) & varying
        renumbered = np.unique(word[shared], return_inverse=True)[1]
        # Unspaced terms overlap, so about every other one is a word.
        words = int(varying.sum()) - int((terms.kind != WordKind.LETTERS).sum()) // 2
        return cls(len(labels), max(words, 1), label[shared], renumbered, not _are_tokens(labels))

    @property
    def are_phrases(self) -> bool:
        return self.spaced and self.words >= _PHRASE_WORDS * self.labels

    @property
    def are_compounds(self) -> bool:
        """Whether they are put together from a stock of words."""
        several = self.spaced and self.words >= _COMPOUND_WORDS * self.labels
        return several and self.shared >= _BUILT_OF_SHARED_WORDS

    @property
    def shared(self) -> float:
        """The share of the words that several labels have; 0 if they are only a handful."""
        enough = self.word.max(initial=0) + 1 >= _FEWEST_SHARED_WORDS
        return len(self.word) / self.words if enough else 0.0


def holds_text(column: Column, rows: Mask) -> bool:
    """Whether its words say more than its whole labels do.

    That is so of free text; of ticked choices, such as 'Email; Phone'; of labels that are built
    of common words, such as 'Senior Data Analyst'; and of many rare labels that share some words,
    such as 'TESCO STORES 2041'.
    """
    if column.type.kind not in ("category", "text") or column.dtype == "category":
        return False
    sampled = dict.fromkeys(column.values[_sample(rows)].tolist())
    labels = [label for label in sampled if isinstance(label, str)]
    if len(labels) >= _FEWEST_COMBINATIONS and _are_ticked_choices(labels):
        return True
    if len(labels) < _FEWEST_LABELS or _are_codes_or_emails(labels):
        return False
    use = _WordUse.of(labels)
    if use.are_phrases or use.are_compounds:
        return True
    if use.shared < _SOME_SHARED_WORDS:
        return False
    counts = np.array([*Counter(column.values[rows & column.filled].tolist()).values()])
    return bool(counts[counts < _RARE_LABEL].sum() >= _RARE_ROWS * counts.sum())


def is_read_by_words(column: Column, rows: Mask) -> bool:
    """Whether an input is text. Labels that never repeat can only be learnt from their parts."""
    if holds_text(column, rows):
        return True
    return column.type.kind == "text" and hardly_repeats(column, rows, _EVERYWHERE)


def hardly_repeats(column: Column, rows: Mask, share: float = 0.5) -> bool:
    """Whether the different labels number more than this share of the filled cells."""
    labels = column.values[rows & column.filled].tolist()
    return len(labels) >= _FEWEST_LABELS and len({*labels}) > share * len(labels)


def describes_rows(column: Column, rows: Mask, answers: NDArray[Any]) -> bool:
    """Whether a column of text says what its rows are like, and does not merely name them.

    Phrases do. But 'Red Shirt' and 'Ann Smith' look alike, so shorter text does only if rows that
    share a word have alike `answers`, which are a target's values in every row of the table.
    """
    if not holds_text(column, rows):
        return False
    sample = _sample(rows)
    pairs = zip(column.values[sample].tolist(), sample.tolist(), strict=True)
    row_of = {label: row for label, row in pairs if isinstance(label, str)}
    use = _WordUse.of(list(row_of))
    if use.are_phrases or _are_ticked_choices(list(row_of)):
        return True
    return _words_tell(use, _bins(answers[list(row_of.values())]))


def _sample(rows: Mask) -> Indexes:
    numbers = np.flatnonzero(rows)
    if len(numbers) <= _SAMPLE:
        return numbers
    return np.random.default_rng(0).choice(numbers, _SAMPLE, replace=False)


def _are_codes_or_emails(labels: Sequence[str]) -> bool:
    """Codes, such as 'INV-2041', are all of one length."""
    nearly_all = _EVERYWHERE * len(labels)
    if sum("@" in label and bool(_EMAILS.fullmatch(label)) for label in labels) >= nearly_all:
        return True
    return max(Counter(map(len, labels)).values()) >= nearly_all and _are_tokens(labels)


def _are_tokens(labels: Sequence[str]) -> bool:
    """Whether they hold no space, in a script that uses spaces."""
    unbroken = [label for label in labels if len(label.split(maxsplit=1)) < 2]
    unspaced = sum(
        max(map(character_kind, map(ord, label))) >= WordKind.IDEOGRAPH
        for label in unbroken
        if not label.isascii()
    )
    return len(unbroken) - unspaced >= _EVERYWHERE * len(labels)


def _are_ticked_choices(labels: Sequence[str]) -> bool:
    lists = [_SEPARATORS.split(label) for label in labels]
    choices = {choice.strip().casefold() for parts in lists for choice in parts}
    joined = sum(len(parts) > 1 for parts in lists)
    if joined < len(labels) / 2 or len(choices) > len(labels) / 2 + 1:
        return False
    if max(Counter(map(len, lists)).values()) >= _EVERYWHERE * len(labels):  # as in 'Smith, Ann'
        return False
    are_named = sum(any(map(str.isalpha, choice)) for choice in choices) > len(choices) / 2
    return are_named or max(map(len, lists)) > 2  # '1;3;5', but not '3/4'


def _bins(answers: NDArray[Any]) -> Indexes:
    """A number for each class, or for each of a few equal shares of the amounts."""
    if answers.dtype == object:
        return np.unique(answers.astype(str), return_inverse=True)[1]
    values, number = np.unique(answers, return_inverse=True)
    return number if len(values) <= _FEWEST_LABELS else number * _TARGET_BINS // len(values)


def _words_tell(use: _WordUse, bins: Indexes) -> bool:
    """A permutation test of the chi-squared statistic of words against bins."""
    sizes, holders = np.bincount(bins), np.bincount(use.word)

    def statistic(bin_of_label: Indexes) -> float:
        pairs = use.word * len(sizes) + bin_of_label[use.label]
        cells, counts = np.unique(pairs, return_counts=True)
        return float((counts**2 / holders[cells // len(sizes)] / sizes[cells % len(sizes)]).sum())

    random = np.random.default_rng(0)
    by_chance = np.array([statistic(random.permutation(bins)) for _ in range(_SHUFFLES)])
    return bool(statistic(bins) > by_chance.mean() + _CLEAR_Z * by_chance.std() + 1e-9)
