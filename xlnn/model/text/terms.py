"""Which words of a text move a prediction, and which way.

A term's effect is the word score of a text that is that term alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.model.ops import Floats, Indices
from xlnn.model.text.input import TextInput
from xlnn.model.text.ngrams import count_ngrams
from xlnn.table.cells.words import batches, distinct_texts, folded, split_words
from xlnn.table.roles.text import FEWEST_CELLS

DOWN, UP = range(2)  # the sides of a number; those of classes are the classes
_SLIGHT = 0.3  # of a row's strongest word; a weaker one is not quoted
_LONGEST_TERM = 40  # characters


@dataclass(frozen=True)
class _Terms:
    """The terms of some texts. `text` and `term` have an item for each word of each text."""

    text: Indices  # rising
    term: Indices
    spellings: NDArray[np.object_]  # for each term, as the texts have it
    word: Indices  # for each term; the same for those that differ in case alone
    effects: Floats  # [terms, sides]


def own_words(
    item: TextInput, target: int, values: NDArray[Any], sides: Indices, signs: Floats, most: int
) -> list[list[str]]:
    """For each row, those of its words that move it furthest towards one of the sides.

    A sign of -1 asks for those that move it furthest away.
    """
    texts, text = distinct_texts(values)
    terms = _find_terms(item, target, texts)
    starts = np.searchsorted(terms.text, np.arange(len(texts) + 1))
    counts = np.diff(starts)[text]
    row, first = np.arange(len(text)).repeat(counts), (counts.cumsum() - counts).repeat(counts)
    place = np.arange(len(row)) - first
    term = terms.term[starts[text][row] + place]
    push = terms.effects[term, sides[row]] * signs[row]
    order = np.lexsort((-push, row))
    term, push = term[order], push[order]
    kept = (place < most) & (push > 0) & (push >= _SLIGHT * push[first])
    words: list[list[str]] = [[] for _ in text]
    for number, spelling in zip(row[kept].tolist(), terms.spellings[term[kept]], strict=True):
        words[number].append(spelling)
    return words


def telling_words(item: TextInput, target: int, values: NDArray[Any], most: int) -> list[list[str]]:
    """For each class, the words that speak most for it; or those that lower and raise a number.

    A word counts for more the more texts hold it. One that is too rare to be stored is not listed.
    """
    texts, text = distinct_texts(values)
    terms = _find_terms(item, target, texts)
    word, cells = terms.word[terms.term], np.bincount(text, minlength=len(texts))
    holders = np.bincount(word, minlength=len(terms.word))
    is_common = np.bincount(word, cells[terms.text], len(terms.word)) >= FEWEST_CELLS
    uses = np.bincount(terms.term, minlength=len(terms.word))
    by_use = np.argsort(-uses, kind="stable")
    usual = by_use[np.unique(terms.word[by_use], return_index=True)[1]]  # each word's spelling
    usual = usual[(is_common & (holders > 0))[terms.word[usual]]]
    weights = terms.effects[usual] * np.log1p(holders[terms.word[usual], None])
    lists = []
    for weight in weights.T:
        best = np.argsort(-weight, kind="stable")[:most]
        best = best[weight[best] > _SLIGHT * weight.max(initial=0)]
        lists.append(terms.spellings[usual[best]].tolist())
    return lists


def _find_terms(item: TextInput, target: int, texts: Sequence[str]) -> _Terms:
    numbers: dict[str, int] = {}
    text_parts, term_parts = [], []
    for batch in batches(texts):
        terms = split_words(texts[batch]).terms()
        _, first, same = np.unique(terms.hashes, return_index=True, return_inverse=True)
        found = [numbers.setdefault(t[:_LONGEST_TERM], len(numbers)) for t in terms.spelt(first)]
        text_parts.append(terms.text + batch.start)
        term_parts.append(np.array(found, int)[same])
    spellings = list(numbers)
    effects = item.vocabulary.bags(count_ngrams(spellings, ends=False)) @ item.scores[target].matrix
    if effects.shape[1] > 1:
        effects -= effects.mean(1, keepdims=True)
    else:
        effects = np.hstack([-effects, effects])
    words: dict[str, int] = {}
    word = np.array([words.setdefault(folded(term), len(words)) for term in spellings], int)
    text, term = np.concatenate(text_parts), np.concatenate(term_parts)
    # A text has each word once, in its first spelling.
    once = np.unique(text * len(words) + word[term], return_index=True)[1]
    return _Terms(text[once], term[once], np.array(spellings, object), word, effects)
