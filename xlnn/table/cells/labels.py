"""Category labels: when two spellings are one label, and which spelling stands for it."""

import datetime as dt
import numbers
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.table.base import Label
from xlnn.table.cells.scan import plain_text


def as_text(cell: object) -> str:
    """Return a cell as it would be typed: 12 and not 12.0, a date without its midnight."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    if isinstance(cell, dt.datetime) and cell.time() == dt.time():
        return str(cell.date())
    return str(cell)


def label_key(label: object) -> str:
    """Return what is left of a label once case, spacing and a closing full stop are set aside."""
    key = plain_text(as_text(label))
    if key.endswith(".0") and key[:-2].removeprefix("-").isdecimal():
        return key[:-2]
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def as_label(cell: object) -> Label:
    """Return a cell as a category's label: trimmed text, a bool or a float."""
    if isinstance(cell, str):
        text = cell.strip()
        return {"true": True, "false": False}.get(text.lower(), text)
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, numbers.Real) and abs(float(cell)) < 2**53:
        return float(cell)
    return as_text(cell)


def commonest(labels: list[Label], keys: list[str], counts: NDArray[Any]) -> dict[str, Label]:
    """Return the most used of the labels that share each key; the first, of equals."""
    order = np.argsort(-counts, kind="stable")[::-1].tolist()
    return {keys[place]: labels[place] for place in order}


def level_keys(levels: Sequence[object]) -> dict[str, int]:
    """Return the place of each level by its key. Excel turns a typed 02134 into 2134."""
    keys = [label_key(level) for level in levels]
    short = [key.lstrip("0") or "0" if key.isdecimal() else key for key in keys]
    uses = Counter(short)
    unpadded = {key: place for place, key in enumerate(short) if uses[key] == 1}
    return unpadded | {key: place for place, key in enumerate(keys)}
