"""Category labels: when two spellings are one label, and which spelling stands for it."""

import datetime as dt
import numbers
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.common.yes_no import NO, YES
from xlnn.table.base import Label
from xlnn.table.cells.scan import plain_text, visible

_SYMBOL = re.compile(r"[^\W\d_]{1,2}|(?:([^\W\d_])\1+[ /]?)+|([^\W\d_])/\2")  # Co, Aa, AaBb or A/a
_STRAY = 0.1  # a spelling with a smaller share of its label's cells, or under three, is a slip
_SEXES = {"m", "f", "w"}


def as_text(cell: object) -> str:
    """Return a cell as it would be typed: 12 and not 12.0, a date without its midnight."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    if isinstance(cell, dt.datetime) and cell.time() == dt.time():
        return str(cell.date())
    return str(cell)


def label_key(label: object) -> str:
    """Return what is left of a label once case, spacing and a closing full stop are set aside."""
    key = plain_text(label if type(label) is str else as_text(label))
    if "." not in key[-2:]:
        return key
    if key.endswith(".0") and key[:-2].removeprefix("-").isdecimal():
        return key[:-2]
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def as_label(cell: object) -> Label:
    """Return a cell as a category's label: trimmed text, a bool or a float."""
    if isinstance(cell, str):
        text = visible(cell).strip()
        return {"true": True, "false": False}.get(text.lower(), text)
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, numbers.Real) and abs(float(cell)) < 2**53:
        return float(cell)
    return as_text(cell)


def commonest_labels(
    labels: list[Label], keys: list[str], counts: NDArray[Any]
) -> dict[str, Label]:
    """Return the most used of the labels that share each key; the first, of equals."""
    order = np.argsort(-counts, kind="stable")[::-1].tolist()
    return {keys[place]: labels[place] for place in order}


def case_matters(labels: Sequence[Label], counts: NDArray[Any]) -> bool:
    """Whether some labels are symbols that differ only in case, such as the genotypes AA and Aa.

    They are not where the column is typed carelessly, as 'north' beside 'North' shows.
    """
    spellings: dict[str, Counter[str]] = {}
    for label, count in zip(labels, counts.tolist(), strict=True):
        if isinstance(label, str):
            spellings.setdefault(label_key(label), Counter())[label.rstrip(".")] += count
    if spellings.keys() <= _SEXES:
        return False
    found = False
    for key, uses in spellings.items():
        common = [text for text, count in uses.items() if count >= max(3, _STRAY * uses.total())]
        if len(common) < 2 or key in (*YES, *NO):
            continue
        if not _SYMBOL.fullmatch(key):
            return False
        is_initials = len({*key}) > 1 and all(text.isupper() or text.islower() for text in common)
        found |= not is_initials  # NY and ny
    return found


def cased_key(label: object) -> str:
    """Return a label's key in a column where case matters, as it does in symbols alone."""
    key = label_key(label)
    return str(label) if _SYMBOL.fullmatch(key) and key not in (*YES, *NO) else key


def level_keys(levels: Sequence[object]) -> dict[str, int]:
    """Return the place of each level by its key. Excel turns a typed 02134 into 2134."""
    keys = [label_key(level) for level in levels]
    short = [key.lstrip("0") or "0" if key.isdecimal() else key for key in keys]
    uses = Counter(short)
    unpadded = {key: place for place, key in enumerate(short) if uses[key] == 1}
    twins = Counter(keys)  # AA and Aa are told apart only by their exact spelling
    return unpadded | {key: place for place, key in enumerate(keys) if twins[key] == 1}
