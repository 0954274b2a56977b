"""Know the rows that a model trained on when they come again, without keeping them.

A row is known by a hash of its inputs. Where rows are so alike that new ones would often share a
hash, it is also known by its identifier, and by the rows above it.
"""

import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from xlnn.model.model import Model
from xlnn.model.ops import Floats
from xlnn.model.reference import Fingerprints, TrainingRecord
from xlnn.table import label_key
from xlnn.table.base import Column, Mask, Table

Hashes = NDArray[np.uint64]

_UNIQUE = 0.01  # a share of repeated hashes that needs no further way to tell rows apart
_TOO_ALIKE = 0.25  # beyond this share, a match says too little to be kept
_CONTEXTS = (1, 3, 7, 15, 31)
_WIDE_COLUMNS, _WIDE_DECIMALS = 6, 2  # what is hashed of a slice of computed numbers
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_BEYOND_CHANCE = 3.0  # standard deviations
_LONGEST_CONTEXT = 63
_DATE_DECIMALS = 5  # about a second


def row_hashes(model: Model, x: Floats) -> Hashes:
    """[rows]: a hash of each row's inputs, which survives being saved as text."""
    hashes = np.zeros(len(x), np.uint64)
    for item, columns in zip(model.inputs, model.slices, strict=True):
        block = x[:, columns]
        if item.width > 1:
            block = block[:, :_WIDE_COLUMNS].round(_WIDE_DECIMALS)
        for column in block.T:
            # Single precision sets the last digits aside. Dates need them: they hold the time.
            kept = column.round(_DATE_DECIMALS) if item.kind == "date" else _single(column)
            hashes = _mixed(hashes, np.nan_to_num(kept + 0.0, nan=np.inf).view(np.uint64))
    return hashes


def checksum(hashes: Hashes) -> int:
    """A number for these rows that does not depend on their order."""
    return int(hashes.sum() >> np.uint64(32))


def take_fingerprints(
    hashes: Hashes, trained: Mask, identifier: Column | None
) -> tuple[Fingerprints, ...]:
    """Return each way in which the `trained` rows can be known again."""

    def taken(name: str | None = None, context: int = 0) -> Fingerprints:
        keys = np.sort(_keys(hashes, identifier if name else None, context)[trained])
        # Good-Turing: a new row repeats an old one about as often as an old one repeats another.
        same = keys[1:] == keys[:-1]
        chance = float((np.r_[same, False] | np.r_[False, same]).mean())
        return Fingerprints(keys, chance, name, context)

    def candidates() -> Iterator[Fingerprints]:
        yield (plain := taken())
        if plain.chance <= _UNIQUE:
            return
        if identifier is not None:
            yield taken(identifier.name)
        in_context = (taken(context=context) for context in _CONTEXTS)
        yield next(
            (found for found in in_context if found.chance <= _UNIQUE),
            taken(context=_LONGEST_CONTEXT),
        )

    return tuple(found for found in candidates() if found.chance <= _TOO_ALIKE)


def known_rows(reference: TrainingRecord, hashes: Hashes, table: Table, answered: Mask) -> Mask:
    """Return the rows of a table that the model trained on."""
    if answered.sum() == reference.rows and checksum(hashes[answered]) == reference.checksum:
        return answered
    best = np.zeros(len(hashes), bool)
    for prints in reversed(reference.fingerprints):  # of equals, the most exact wins
        identifier = table.find(prints.identifier) if prints.identifier else None
        if prints.identifier and identifier is None:
            continue
        matched = _matched(prints, _keys(hashes, identifier, prints.context), answered)
        by_chance = prints.chance * len(hashes)
        if matched.sum() > max(by_chance + _BEYOND_CHANCE * by_chance**0.5, best.sum()):
            best = matched
    return best


def _matched(prints: Fingerprints, keys: NDArray[np.uint32], answered: Mask) -> Mask:
    """Each stored hash stands for one row: the first that has it, and an answer if any has."""
    order = np.lexsort((~answered, keys))
    keys = keys[order]
    stored = prints.hashes.searchsorted(keys, "right") - prints.hashes.searchsorted(keys)
    matched = np.zeros(len(keys), bool)
    matched[order] = np.arange(len(keys)) - keys.searchsorted(keys) < stored
    return matched if prints.chance <= _UNIQUE else matched & answered


def _keys(hashes: Hashes, identifier: Column | None, context: int) -> NDArray[np.uint32]:
    keys = hashes
    if identifier is not None:
        labels = (label_key(label).encode(errors="replace") for label in identifier.values.tolist())
        keys = _mixed(keys, np.fromiter(map(zlib.crc32, labels), np.uint64, len(keys)))
    padded = np.r_[np.zeros(context, np.uint64), hashes]
    for start in range(context):
        keys = _mixed(keys, padded[start : start + len(keys)])
    return (keys >> np.uint64(32)).astype(np.uint32)


def _single(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


def _mixed(hashes: Hashes, values: Hashes) -> Hashes:
    """Multiply and shift twice, as SplitMix does, so that each bit moves all the others."""
    mixed = hashes + values + _MULTIPLIER
    for _ in range(2):
        mixed = (mixed ^ (mixed >> np.uint64(31))) * _MULTIPLIER
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))
