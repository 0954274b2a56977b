"""Turn a tree of frozen dataclasses and arrays into bytes and back, without pickle.

The bytes are a line of JSON followed by the arrays' raw contents. Reading is led by the type hints
of the class asked for, so the bytes can never name anything else to build.
"""

import json
import math
import types
import typing
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, Literal, TypeVar

import numpy as np

T = TypeVar("T")
_ARRAY_KINDS = frozenset("biuf")
_hints = cache(typing.get_type_hints)


def to_bytes(value: object) -> bytes:
    arrays = bytearray()

    def plain(item: object) -> object:
        if is_dataclass(item):
            content = {field.name: plain(getattr(item, field.name)) for field in fields(item)}
            return {"$": type(item).__name__, **content}
        if isinstance(item, np.ndarray):
            assert item.dtype.kind in _ARRAY_KINDS
            dtype, start = item.dtype.newbyteorder("<"), len(arrays)
            arrays.extend(item.astype(dtype).tobytes())
            return {"$": "array", "dtype": dtype.str, "shape": item.shape, "start": start}
        if isinstance(item, tuple):
            return [plain(element) for element in item]
        return item.item() if isinstance(item, np.generic) else item

    return json.dumps(plain(value), separators=(",", ":")).encode() + b"\n" + arrays


def from_bytes(data: bytes, kind: type[T]) -> T:
    """Raise ValueError if the bytes do not hold a `kind`."""
    line, _, arrays = data.partition(b"\n")
    try:
        return typing.cast(T, _Reader(arrays).build(json.loads(line), kind))
    except (KeyError, TypeError, OverflowError, RecursionError, SyntaxError) as error:
        raise ValueError(repr(error)) from error


class _Reader:
    def __init__(self, arrays: bytes) -> None:
        self.arrays = arrays
        self.position = 0

    def build(self, item: Any, hint: Any) -> Any:
        hint = _matching(item, hint)
        if isinstance(item, list):
            parts = typing.get_args(hint)
            each = parts[:1] * len(item) if parts[-1] is Ellipsis else parts
            return tuple(self.build(*pair) for pair in zip(item, each, strict=True))
        if not isinstance(item, dict):
            return item
        if item["$"] == "array":
            return self.array(item)
        hints = _hints(hint)
        return hint(
            **{key: self.build(part, hints[key]) for key, part in item.items() if key != "$"}
        )

    def array(self, item: dict[str, Any]) -> np.ndarray[Any, Any]:
        dtype, shape = np.dtype(str(item["dtype"])), [int(size) for size in item["shape"]]
        # Arrays lie end to end, so no bytes can be made to stand for many arrays.
        if dtype.kind not in _ARRAY_KINDS or item["start"] != self.position:
            raise ValueError("misplaced array")
        if not all(0 <= size <= max(len(self.arrays), 2**16) for size in shape):
            raise ValueError("impossible shape")
        array = np.frombuffer(self.arrays, dtype, math.prod(shape), self.position)
        self.position += array.nbytes
        return array.reshape(shape).copy()


def _matching(item: Any, hint: Any) -> Any:
    """Return the member of a (possibly union) hint that a JSON value stands for."""
    for option in _options(hint):
        origin = typing.get_origin(option) or option
        if isinstance(item, dict):
            tag = "array" if origin is np.ndarray else _class_name(origin)
            fits = item["$"] == tag
        elif origin is Literal:
            fits = item in typing.get_args(option)
        else:
            fits = origin is (tuple if isinstance(item, list) else type(item))
            fits = fits or (origin is float and type(item) is int and abs(item) < 2**63)
        if fits:
            return option
    raise ValueError(f"expected {hint}")


def _class_name(hint: Any) -> str | None:
    return hint.__name__ if isinstance(hint, type) and is_dataclass(hint) else None


def _options(hint: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    return typing.get_args(hint) if is_union else (hint,)
