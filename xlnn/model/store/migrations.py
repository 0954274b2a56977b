"""Bring the parsed tree of a model in an older format up to today's, one format at a time.

A migration sees dicts, lists and arrays, never today's classes, so it holds however they change.
"""

from collections.abc import Callable
from typing import Any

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
    head = {TAG: "Head", "target": target, **taken("kind", "predictor", "importance", "measured")}
    return model | {"heads": [head]}


_MIGRATIONS: dict[int, Callable[[Tree], Tree]] = {1: _from_1}  # by the format that each one reads
FORMAT = max(_MIGRATIONS) + 1


def migrate(model: Tree, version: int) -> Tree:
    """Return the tree of a model in format `version` as format `FORMAT` has it."""
    for number in range(version, FORMAT):
        model = _MIGRATIONS[number](model)
    return model
