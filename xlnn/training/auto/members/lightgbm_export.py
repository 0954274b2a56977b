"""Turn the trees of LightGBM's text format into a `Forest`, which needs numpy alone.

LightGBM numbers splits and leaves in the order that they grew, as `Forest` does: the left child
keeps its parent's leaf number, and the right child of split s is leaf s + 1.
"""

import re
from collections.abc import Sequence

import numpy as np

from xlnn.model.forest import Forest
from xlnn.model.ops import Floats, Indices

# The bits of a split's `decision_type`.
_CATEGORICAL, _BLANKS_GO_LEFT, _SAW_BLANKS = 1, 2, 8
_WORD_BITS = 32  # in a word of the set of levels that go left


def to_forest(models: Sequence[str], outputs: int, medians: Floats) -> Forest:
    """Return the models' average. Where a column had no blanks, a blank counts as its median."""
    trees, sizes = "".join(models), [_joined(model, "num_leaves") for model in models]
    counts = np.zeros((len(models), max(map(len, sizes))), int)  # of each tree's leaves
    for row, own in zip(counts, sizes, strict=True):
        row[: len(own)] = own
    is_leaf = np.arange(counts.max()) < counts[..., None]
    is_split = is_leaf[..., 1:]

    leaves = np.zeros(is_leaf.shape, np.float16)
    leaves[is_leaf] = _joined(trees, "leaf_value")
    # A split divided the leaf that is reached from it by going left. Leaf n is written ~n.
    left = np.broadcast_to(~np.arange(1, counts.max()), is_split.shape).copy()
    left[is_split] = _joined(trees, "left_child")
    while (left >= 0).any():
        left = np.where(left < 0, left, np.take_along_axis(left, left.clip(0), -1))
    asked, numbers = _distinct(_questions(trees, medians))
    questions = np.zeros(is_split.shape, np.min_scalar_type(len(asked)))
    questions[is_split] = numbers

    by_output = len(models), counts.shape[1] // outputs, outputs
    splits = is_split.shape[-1]
    return Forest(
        columns=asked[:, 0].astype(np.int32),
        low=asked[:, 1].copy(),
        high=asked[:, 2].copy(),
        blank=asked[:, 3].astype(bool),
        questions=questions.reshape(*by_output, splits),
        parents=(~left).astype(np.uint8).reshape(*by_output, splits),
        leaves=leaves.reshape(*by_output, splits + 1),
        bias=np.zeros(outputs),  # LightGBM adds it to the first trees' leaves
    )


def _questions(trees: str, medians: Floats) -> Floats:
    """[splits, 4]: the column, low, high and blank of a question whose yes goes left."""
    column = _joined(trees, "split_feature").astype(np.int32)
    decision, high = _joined(trees, "decision_type").astype(int), _joined(trees, "threshold")
    low = np.full(len(high), -np.inf)
    blank = np.where(
        decision & _SAW_BLANKS, decision & _BLANKS_GO_LEFT > 0, medians[column] <= high
    )
    categorical, levels = decision & _CATEGORICAL > 0, _levels(trees)
    low[categorical], high[categorical], blank[categorical] = levels - 0.5, levels, False
    return np.column_stack([column, low, high, blank])


def _distinct(questions: Floats) -> tuple[Floats, Indices]:
    """The different questions, and the number of each among them."""
    as_bytes = questions.view(f"V{questions.itemsize * 4}")[:, 0]  # far quicker to sort than rows
    _, first, numbers = np.unique(as_bytes, return_index=True, return_inverse=True)
    return questions[first], numbers


def _levels(trees: str) -> Indices:
    """The one level that each split of a category names: the bit in the last word of its set."""
    words = np.diff(_joined(trees, "cat_boundaries").astype(int))
    words = words[words > 0]  # each tree's boundaries start again from 0
    last_words = _joined(trees, "cat_threshold")[words.cumsum() - 1]
    return np.asarray((words - 1) * _WORD_BITS + np.log2(last_words).round().astype(int))


def _joined(trees: str, name: str) -> Floats:
    """The numbers on every tree's line of this name, end to end."""
    return np.array(" ".join(re.findall(f"\n{name}=(.*)", trees)).split(), float)
