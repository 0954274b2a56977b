"""For each row, the inputs that moved its prediction most.

An input's effect is how far the prediction would move back if that input alone were average.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from xlnn.model.explain import effects, find_average
from xlnn.model.model import Head, Model
from xlnn.model.ops import Floats
from xlnn.model.text.input import TextInput
from xlnn.model.text.terms import UP, own_words
from xlnn.report.values import spelt_values
from xlnn.table.base import Column, Indexes, Table

_SHOWN = 3
_QUOTED = 3  # words of one text
_WEIGHED = 8  # of the model's most important inputs
_IDLE = 0.001  # an input with less importance moves nothing
_SLIGHT = 0.05  # of the main reason; less is noise
_CHUNK = 20_000
_AVERAGED = 1_000  # training rows that stand for the average row


def with_averages(model: Model, x: Floats) -> Model:
    """Return the model with what its reasons need to know of the average of these rows."""
    sample = x[np.random.default_rng(0).permutation(len(x))[:_AVERAGED]]

    def measured(head: Head) -> Head:
        inputs = _weighed_inputs(model, head)
        slices = [model.slices[j] for j in inputs]
        found = find_average(head.predictor, sample, slices, model.typical)
        shares = np.zeros(len(model.inputs))
        offsets = np.zeros((len(model.inputs), found.offsets.shape[1]))
        shares[inputs], offsets[inputs] = found.shares, found.offsets
        return replace(head, average=replace(found, shares=shares, offsets=offsets))

    return replace(model, heads=tuple(map(measured, model.heads)))


def reasons(
    model: Model, head: Head, table: Table, x: Floats, outputs: Floats
) -> NDArray[np.object_]:
    """Texts such as 'Area = 140: +12,300; Region = West: -4,100', or None for an average row."""
    inputs = _weighed_inputs(model, head)
    moved = _effects(model, head, inputs, x, outputs)
    unit, spell = head.target.effect_speller()
    top = np.argsort(-np.abs(moved), axis=1)[:, :_SHOWN]
    steps = np.rint(np.take_along_axis(moved, top, 1) / unit).clip(-1e15, 1e15).astype(np.int64)
    steps[np.abs(steps) < _SLIGHT * np.abs(steps[:, :1])] = 0

    # Effects are rounded to few values, so that each is spelt once however many rows have it.
    sizes, where = np.unique(steps, return_inverse=True)
    amounts = np.array([f": {spell(size * unit)}; " for size in sizes.tolist()], object)
    phrases = np.where(steps != 0, amounts[where.reshape(steps.shape)], "")
    for place, j in enumerate(inputs):
        rows, ranks = np.nonzero((top == place) & (steps != 0))
        item = model.inputs[j]
        column = table.find(item.name)
        assert column is not None  # the table has been scored
        if column.hidden:
            subjects = np.full(len(rows), item.name, object)
        elif isinstance(item, TextInput):
            signs = np.sign(steps[rows, ranks])
            subjects = _quotations(model, head, item, column.take(rows), outputs[rows], signs)
        else:
            subjects = _subjects(item.name, column, rows)
        phrases[rows, ranks] = subjects + phrases[rows, ranks]
    return np.array([text[:-2] or None for text in phrases.sum(1)], object)


def _subjects(name: str, column: Column, rows: Indexes) -> NDArray[np.object_]:
    """What a reason is about in each of these rows, such as 'Contract = Monthly'."""
    return np.asarray(f"{name} = " + spelt_values(column, rows))


def _quotations(
    model: Model, head: Head, item: TextInput, column: Column, outputs: Floats, signs: Floats
) -> NDArray[np.object_]:
    """Such as 'Message ("charged", "twice")': the row's own words that push the way it moved."""
    sides = head.target.explained_outputs(outputs) if head.classes else np.full(len(signs), UP)
    target = list(model.targets).index(head.target.name)
    found = own_words(item, target, column.values, sides, signs, _QUOTED)
    subjects = np.array([f"""{item.name} ("{'", "'.join(words)}")""" for words in found], object)
    wordless = np.flatnonzero([not words for words in found])
    subjects[wordless] = _subjects(item.name, column, wordless)
    return subjects


def _weighed_inputs(model: Model, head: Head) -> list[int]:
    inputs = model.ranked(head)[: _WEIGHED if head.importance else 4 * _WEIGHED]
    if head.importance:
        inputs[_SHOWN:] = [j for j in inputs[_SHOWN:] if head.importance[j] > _IDLE]
    return inputs


def _effects(model: Model, head: Head, inputs: list[int], x: Floats, outputs: Floats) -> Floats:
    """[rows, inputs]: each input's effect on the output that the row's reasons speak of."""
    slices, explained = [model.slices[j] for j in inputs], head.target.explained_outputs(outputs)
    average = head.average and head.average.of(inputs)
    moved = np.empty((len(x), len(inputs)))
    for start in range(0, len(x), _CHUNK):
        rows = slice(start, start + _CHUNK)
        moves = effects(head.predictor, x[rows], slices, model.typical, average)
        moved[rows] = moves[np.arange(len(moves)), :, explained[rows]]
    return moved
