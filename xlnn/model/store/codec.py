"""Turn a tree of frozen dataclasses and arrays into bytes and back, without pickle.

The bytes are a line of JSON followed by the arrays' raw contents. Reading takes two steps, so that
a migration can come between them: `parse` gives a tree of dicts, lists and arrays, and `build`
gives objects. It is led by type hints and a closed table of tags, so the bytes can never name
anything else to build.
"""

import json
import math
import types
import typing
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, Literal, TypeVar

import numpy as np

T = TypeVar("T")
Tags = Mapping[str, type]
TAG = "$"  # the key under which an object names its class
_ARRAY = "array"
_ARRAY_KINDS = frozenset("biuf")
_LONGEST_EMPTY_AXIS = 2**16  # of an array that holds no bytes
_hints = cache(typing.get_type_hints)


def to_bytes(value: object, tags: Tags) -> bytes:
    """Each dataclass in `value` must have a tag."""
    tag_of, arrays = {kind: tag for tag, kind in tags.items()}, bytearray()

    def plain(item: object) -> object:
        if is_dataclass(item):
            content = {field.name: plain(getattr(item, field.name)) for field in fields(item)}
            return {TAG: tag_of[type(item)], **content}
        if isinstance(item, np.ndarray):
            assert item.dtype.kind in _ARRAY_KINDS
            dtype, start = item.dtype.newbyteorder("<"), len(arrays)
            arrays.extend(item.astype(dtype).tobytes())
            return {TAG: _ARRAY, "dtype": dtype.str, "shape": item.shape, "start": start}
        if isinstance(item, tuple):
            return [plain(element) for element in item]
        return item.item() if isinstance(item, np.generic) else item

    return json.dumps(plain(value), separators=(",", ":")).encode() + b"\n" + arrays


def parse(data: bytes) -> Any:
    """Return the JSON tree, with each array in the place of its description."""
    line, _, arrays = data.partition(b"\n")
    position = 0

    def with_array(item: dict[str, Any]) -> object:
        nonlocal position
        if item[TAG] != _ARRAY:
            return item
        dtype, shape = np.dtype(str(item["dtype"])), [int(size) for size in item["shape"]]
        # Arrays lie end to end, so no bytes can be made to stand for many arrays.
        if dtype.kind not in _ARRAY_KINDS or item["start"] != position:
            raise ValueError("misplaced array")
        if not all(0 <= size <= max(len(arrays), _LONGEST_EMPTY_AXIS) for size in shape):
            raise ValueError("impossible shape")
        array = np.frombuffer(arrays, dtype, math.prod(shape), position)
        position += array.nbytes
        return array.reshape(shape).copy()

    return json.loads(line, object_hook=with_array)


def build(tree: Any, kind: type[T], tags: Tags) -> T:
    """Return the `kind` that a parsed tree holds. A field that it lacks takes its default."""

    def built(item: Any, hint: Any) -> Any:
        if type(item) is hint:
            return item
        found = _matching(item, hint, tags)
        if isinstance(item, list):
            parts = typing.get_args(found)
            each = parts[:1] * len(item) if parts[-1] is Ellipsis else parts
            return tuple(built(*pair) for pair in zip(item, each, strict=True))
        if isinstance(item, dict):
            stored = tags[item[TAG]]
            hints = _hints(stored)
            return stored(**{k: built(part, hints[k]) for k, part in item.items() if k != TAG})
        return item

    return typing.cast(T, built(tree, kind))


def options(hint: Any) -> tuple[Any, ...]:
    """The members of a union, or else the hint alone."""
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    return typing.get_args(hint) if is_union else (hint,)


@cache
def _with_origins(hint: Any) -> tuple[tuple[Any, Any], ...]:
    return tuple((option, typing.get_origin(option) or option) for option in options(hint))


def _matching(item: Any, hint: Any, tags: Tags) -> Any:
    """Return the member of a (possibly union) hint that a parsed value stands for."""
    for option, origin in _with_origins(hint):
        if isinstance(item, dict):
            fits = is_dataclass(origin) and origin in tags[item[TAG]].__mro__
        elif origin is Literal:
            fits = isinstance(item, str | int) and item in typing.get_args(option)
        else:
            fits = origin is (tuple if isinstance(item, list) else type(item))
            fits = fits or (origin is float and type(item) is int and abs(item) < 2**63)
        if fits:
            return option
    raise ValueError(f"expected {hint}")
