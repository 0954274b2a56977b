"""Bring the parsed tree of a model in an older format up to today's, one format at a time.

A migration sees dicts, lists and arrays, never today's classes, so it holds however they change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from xlnn.model.store.codec import TAG

Tree = dict[str, Any]


def _from_1(model: Tree) -> Tree:
    """Format 1 had one target, whose facts lay in the model itself. They become a head."""

    def taken(*names: str) -> Tree:
        return {name: model.pop(name) for name in names}

    name, is_date = model.pop("target"), model.pop("target_is_date")
    del model["task"]  # the target tells it now
    classes, amounts = taken("classes", "positive", "cutoff"), taken("spread", "number_format")
    if classes["classes"]:
        target = {TAG: "ClassTarget", "name": name, **classes}
    else:
        target = {TAG: "DateTarget" if is_date else "NumberTarget", "name": name, **amounts}
    members = model["predictor"]["members"]
    members[:] = [_from_oblivious(one) if one[TAG] == "Forest" else one for one in members]
    head = {TAG: "Head", "target": target, **taken("kind", "predictor", "importance", "measured")}
    return model | {"heads": [head]}


def _from_oblivious(forest: Tree) -> Tree:
    """Format 1's trees put one question to all the leaves of a level, which is a split for each.

    A leaf's number there had a bit for each yes, the first level's highest. Here it has a bit for
    each no, the first level's lowest.
    """
    leaves = forest["leaves"].swapaxes(1, 2)[None]  # [1, trees, outputs, 2 ** depth]
    depth, numbers = forest["questions"].shape[1], np.arange(leaves.shape[-1])
    old_numbers = sum((~numbers >> level & 1) << (depth - 1 - level) for level in range(depth))
    levels = np.log2(numbers[1:]).astype(int)  # of the split that makes each leaf
    questions = np.broadcast_to(forest["questions"][:, None], (*leaves.shape[:-1], depth))
    questions = questions[..., levels]
    return forest | {
        "blank": np.zeros(len(forest["columns"]), bool),
        "questions": questions,
        "parents": np.broadcast_to((numbers[1:] - 2**levels).astype(np.uint8), questions.shape),
        "leaves": leaves[..., old_numbers],
    }


_MIGRATIONS: dict[int, Callable[[Tree], Tree]] = {1: _from_1}  # by the format that each one reads
FORMAT = max(_MIGRATIONS) + 1


def migrate(model: Tree, version: int) -> Tree:
    """Return the tree of a model in format `version` as format `FORMAT` has it."""
    for number in range(version, FORMAT):
        model = _MIGRATIONS[number](model)
    return model
