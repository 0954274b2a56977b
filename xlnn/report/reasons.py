"""For each row, the inputs that moved its prediction most.

An input's effect is how far the prediction would move back if that input alone were typical.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from xlnn.model.explain import effects
from xlnn.model.model import Model
from xlnn.model.ops import Floats
from xlnn.report.units import amount_writer

_SHOWN = 3
_WEIGHED = 8  # of the model's most important inputs
_IDLE = 0.001  # an input with less importance moves nothing
_SLIGHT = 0.05  # of the main reason; less is noise
_CHUNK = 20_000


def _points(probability: float) -> str:
    points = round(100 * probability)
    return f"{points:+} point{'' if abs(points) == 1 else 's'}"


def reasons(model: Model, x: Floats, outputs: Floats) -> NDArray[np.object_]:
    """Texts such as 'Area +12,300; Region -4,100', or None for a thoroughly typical row."""
    columns = model.ranked()[: _WEIGHED if model.importance else 4 * _WEIGHED]
    if model.importance:
        columns[_SHOWN:] = [j for j in columns[_SHOWN:] if model.importance[j] > _IDLE]
    typical = np.array([item.typical for item in model.inputs])
    watched = model.chosen(np.nan_to_num(outputs)) if model.classes else np.zeros(len(x), int)
    moved = np.empty((len(x), len(columns)))
    for start in range(0, len(x), _CHUNK):
        rows = slice(start, start + _CHUNK)
        moves = effects(model.predictor, x[rows], columns, typical)
        moved[rows] = moves[np.arange(len(moves)), :, watched[rows]]

    # Effects are rounded to few values, so that each phrase is spelt once however many rows use it.
    spell: Callable[[float], str]
    if model.classes:
        unit, spell = 0.01, _points
    else:
        unit = 10.0 ** (np.floor(np.log10(model.spread or 1)) - 2)
        spell = amount_writer(model, 100 * unit, plus="+")
    top = np.argsort(-np.abs(moved), axis=1)[:, :_SHOWN]
    steps = np.rint(np.take_along_axis(moved, top, 1) / unit).clip(-1e15, 1e15).astype(np.int64)
    steps[np.abs(steps) < _SLIGHT * np.abs(steps[:, :1])] = 0
    keys, where = np.unique(steps * len(columns) + top, return_inverse=True)
    names = [model.inputs[j].name for j in columns]
    phrases = [
        f"{names[column]} {spell(step * unit)}; " if step else ""
        for step, column in (divmod(key, len(columns)) for key in keys.tolist())
    ]
    texts = np.array(phrases, object)[where].reshape(top.shape).sum(1)
    return np.array([text[:-2] or None for text in texts], object)
