"""Record the layout of today's stored format: python -m tests.stored.schema

A format is released once `python -m tests.stored.build` has written its workbooks. From then on
its record is never written again, so a change to what is stored needs a new number.
"""

import dataclasses
import sys
import typing
from pathlib import Path

import numpy as np

from xlnn.model.store.codec import options
from xlnn.model.store.migrations import FORMAT
from xlnn.model.store.tags import TAGS

FOLDER = Path(__file__).parent


def record_path(folder=FOLDER):
    return folder / f"schema-{FORMAT}.txt"


def is_released(number, folder=FOLDER):
    return any(folder.glob(f"format-{number}-*.xlsx"))


def schema(tags=TAGS):
    """A line for each stored field. Classes go by their tags, so renaming one changes nothing."""
    lines = []
    for tag, kind in sorted(tags.items()):
        hints = typing.get_type_hints(kind)
        for field in dataclasses.fields(kind):
            default = "" if field.default is dataclasses.MISSING else f" = {field.default!r}"
            lines.append(f"{tag}.{field.name}: {spelt(hints[field.name], tags)}{default}\n")
    return "".join(lines)


def spelt(hint, tags):
    if len(options(hint)) > 1:
        return " | ".join(sorted(spelt(option, tags) for option in options(hint)))
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Literal:
        return " | ".join(sorted(map(repr, parts)))
    if origin is tuple:
        return f"[{', '.join('...' if part is ... else spelt(part, tags) for part in parts)}]"
    if dataclasses.is_dataclass(origin):
        found = sorted(tag for tag, kind in tags.items() if issubclass(kind, origin))
        assert found, f"{origin.__name__} needs a tag in xlnn/model/store/tags.py"
        return " | ".join(found)
    plain = {np.ndarray: "array", type(None): "null", str: "text", bool: "bool"}
    return (plain | {int: "int", float: "float"})[origin]


def record(folder=FOLDER):
    if is_released(FORMAT, folder):
        sys.exit(f"Format {FORMAT} is released. Add a migration, which raises the number.")
    record_path(folder).write_text(schema(), encoding="utf-8")


if __name__ == "__main__":
    record()
