"""Choose the n-grams, levels and components of a text input. No target has a part in this."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from xlnn.common.statistics import thinned
from xlnn.model.inputs import MAX_LEVELS, in_order
from xlnn.model.ops import Floats, Indices
from xlnn.model.text.input import FIRST_COMPONENT, LEVEL, TextInput
from xlnn.model.text.ngrams import (
    WORD,
    Bags,
    NgramCounts,
    NgramWeights,
    Vocabulary,
    count_ngrams,
    ngram_kind,
)
from xlnn.table.base import Column, Label, Mask
from xlnn.table.cells.words import distinct_texts, wordings
from xlnn.table.roles.text import FEWEST_CELLS
from xlnn.training.runtime import one_thread
from xlnn.training.splits import stream
from xlnn.training.text.design import MOST_NGRAMS, Design, SparseBlock
from xlnn.training.text_columns import CountedText

_COMPONENTS = 16
_LONGEST_LABEL = 60  # characters; a longer text is a passage
_REPEATING_ROWS = 0.2  # the share of the rows that levels must cover to be worth keeping
_LEVELS_SHARE = 0.25  # of an input's room, at most
_RARITY_POWER = 0.75  # the plain inverse document frequency trusts rare n-grams too much
_KEY_BYTES, _STEP_SIZE_BYTES = 6, 4  # stored for each n-gram; the second, for each table of weights
# Where room is short, a word is kept before the many runs of characters that say the same.
_WORD_WORTH = 10
_NORM_BATCHES = 8  # that are enough to find the usual norms


def has_levels(column: Column, rows: Mask) -> bool:
    """Whether whole texts repeat enough to be learnt as labels too."""
    return bool(_repeated_labels(column, rows))


def describe_text(
    column: Column, rows: Mask, class_counts: Sequence[int], room: int, *, with_components: bool
) -> CountedText:
    """Learn an input from the labelled `rows`, so that it can be stored in `room` bytes."""
    texts, text = distinct_texts(column.values)
    outputs = [count if count > 2 else 1 for count in class_counts]
    levels, level_bytes = _levels(column, rows, int(room * _LEVELS_SHARE))
    components = _COMPONENTS if with_components else 0
    ngram_bytes = _KEY_BYTES + sum(width + _STEP_SIZE_BYTES for width in (components, *outputs))
    # A passage counts once however often it was pasted. A label counts once for each cell.
    cells = np.bincount(text[rows], minlength=len(texts))
    cells = np.where(np.fromiter(map(len, texts), int) <= _LONGEST_LABEL, cells, cells > 0)
    counted = list(count_ngrams(texts))
    vocabulary = _vocabulary(counted, cells, min((room - level_bytes) // ngram_bytes, MOST_NGRAMS))
    bags = vocabulary.bags(counted)
    directions, places = _components(bags, text[rows], components)
    item = TextInput(
        name=column.name,
        type=column.type,
        typical=np.nan,
        levels=levels,
        has_blanks=bool(cells[0]),
        vocabulary=vocabulary,
        components=directions,
        scores=tuple(NgramWeights.of(np.zeros((bags.width, width))) for width in outputs),
        average=np.zeros(FIRST_COMPONENT - 1 + directions.outputs + sum(outputs)),
    )
    unlearnt = np.full((len(texts), sum(outputs)), np.nan)
    block = np.column_stack([item.surface(texts, bags), places, unlearnt])
    average = np.nan_to_num(block[text[rows], LEVEL + 1 :]).mean(0)
    stored = level_bytes + bags.width * ngram_bytes
    wording = wordings(texts)[text]
    return CountedText(replace(item, average=average), bags, block, text, wording, stored)


def _repeated_labels(column: Column, rows: Mask) -> list[Label]:
    """The commonest first."""
    counts = Counter(column.values[rows & column.filled].tolist())
    common = {
        label: count
        for label, count in counts.most_common(MAX_LEVELS)
        if count >= FEWEST_CELLS and len(str(label)) <= _LONGEST_LABEL
    }
    return list(common) if sum(common.values()) >= _REPEATING_ROWS * counts.total() else []


def _levels(column: Column, rows: Mask, room: int) -> tuple[tuple[Label, ...], int]:
    """As many of the repeated labels as there is room for, and the bytes that they take."""
    labels = _repeated_labels(column, rows)
    sizes = np.cumsum([0, *(len(str(label).encode(errors="replace")) for label in labels)])
    count = int(np.searchsorted(sizes, room, "right")) - 1
    return in_order({*labels[:count]}), int(sizes[count])


def _vocabulary(counted: Sequence[NgramCounts], cells: Indices, most: int) -> Vocabulary:
    """The commonest n-grams that enough cells hold. `cells` is how many each text counts for."""
    tallies, first = [], 0
    for counts in counted:
        keys, number = np.unique(counts.key, return_inverse=True)
        weights = cells[first + counts.text]
        tallies.append((keys, np.bincount(number, weights > 0), np.bincount(number, weights)))
        first += counts.texts
    all_keys, all_holders, all_cells = map(np.concatenate, zip(*tallies, strict=True))
    keys, number = np.unique(all_keys, return_inverse=True)
    in_texts, in_cells = np.bincount(number, all_holders), np.bincount(number, all_cells)
    kept = np.flatnonzero(in_cells >= FEWEST_CELLS)
    worth = in_cells[kept] * np.where(ngram_kind(keys[kept]) == WORD, _WORD_WORTH, 1)
    kept = np.sort(kept[np.argsort(-worth, kind="stable")[:most]])
    rarity = (1 + np.log((cells > 0).sum() / in_texts[kept])) ** _RARITY_POWER
    vocabulary = Vocabulary(keys[kept], rarity.astype(np.float16), np.ones(2))
    # Only the labelled texts, so that the rows to predict have no part in the model.
    starts = np.cumsum([0, *(counts.texts for counts in counted)])
    useful = [n for n in range(len(counted)) if cells[starts[n] : starts[n + 1]].any()]
    norms = [
        vocabulary.weighted(counted[n])[-1][cells[starts[n] : starts[n + 1]] > 0]
        for n in thinned(useful, _NORM_BATCHES)
    ]
    squares = np.concatenate(norms) ** 2
    usual = np.sqrt(squares.sum(0) / (squares > 0).sum(0).clip(1))
    return replace(vocabulary, usual_norms=usual)


def _components(bags: Bags, text: Indices, count: int) -> tuple[NgramWeights, Floats]:
    """Latent semantic analysis: the rows' leading right singular vectors, and each bag's place."""
    texts = len(bags.known_words)
    if not (bags.width and count):
        return NgramWeights.of(np.zeros((bags.width, 0))), np.zeros((texts, 0))
    with one_thread():
        design = Design([SparseBlock(bags, text)], torch.zeros(len(text), 0))
        vectors = design.main_directions(count, stream(0, "components"))[0]
    directions = NgramWeights.of(vectors.numpy())
    return directions, bags @ directions.matrix
