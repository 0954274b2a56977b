"""For each row, the inputs that moved its prediction most.

An input's effect is how far the prediction would move back if that input alone were typical.
"""

import numpy as np
from numpy.typing import NDArray

from xlnn.model.explain import effects
from xlnn.model.model import Head, Model
from xlnn.model.ops import Floats

_SHOWN = 3
_WEIGHED = 8  # of the model's most important inputs
_IDLE = 0.001  # an input with less importance moves nothing
_SLIGHT = 0.05  # of the main reason; less is noise
_CHUNK = 20_000


def reasons(model: Model, head: Head, x: Floats, outputs: Floats) -> NDArray[np.object_]:
    """Texts such as 'Area +12,300; Region -4,100', or None for a thoroughly typical row."""
    inputs = model.ranked(head)[: _WEIGHED if head.importance else 4 * _WEIGHED]
    if head.importance:
        inputs[_SHOWN:] = [j for j in inputs[_SHOWN:] if head.importance[j] > _IDLE]
    slices, explained = [model.slices[j] for j in inputs], head.target.explained_outputs(outputs)
    moved = np.empty((len(x), len(inputs)))
    for start in range(0, len(x), _CHUNK):
        rows = slice(start, start + _CHUNK)
        moves = effects(head.predictor, x[rows], slices, model.typical)
        moved[rows] = moves[np.arange(len(moves)), :, explained[rows]]

    # Effects are rounded to few values, so that each phrase is spelt once however many rows use it.
    unit, spell = head.target.effect_speller()
    top = np.argsort(-np.abs(moved), axis=1)[:, :_SHOWN]
    steps = np.rint(np.take_along_axis(moved, top, 1) / unit).clip(-1e15, 1e15).astype(np.int64)
    steps[np.abs(steps) < _SLIGHT * np.abs(steps[:, :1])] = 0
    keys, where = np.unique(steps * len(inputs) + top, return_inverse=True)
    names = [model.inputs[j].name for j in inputs]
    phrases = [
        f"{names[number]} {spell(step * unit)}; " if step else ""
        for step, number in (divmod(key, len(inputs)) for key in keys.tolist())
    ]
    texts = np.array(phrases, object)[where].reshape(top.shape).sum(1)
    return np.array([text[:-2] or None for text in texts], object)
