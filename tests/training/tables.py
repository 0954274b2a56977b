"""Made-up tables for the training tests, and ways to score a fit."""

from dataclasses import fields, is_dataclass, replace

import numpy as np

from xlnn.model.store.codec import build, parse, to_bytes
from xlnn.model.store.tags import TAGS
from xlnn.settings import Settings
from xlnn.table.validation import Validation
from xlnn.training.base import Dataset
from xlnn.training.train import train

NOISE = 0.3


def numbers(x, y, classes=0, **more):
    x = np.asarray(x, float).reshape(len(y), -1)
    return Dataset(x, ("number",) * x.shape[1], np.asarray(y, float), classes, Validation(**more))


def curved(rows, classes=0, seed=0):
    """A slope, a wave, a product and a category, with a few blanks."""
    random = np.random.default_rng(seed)
    x = np.c_[random.normal(size=(rows, 4)), random.integers(4, size=rows)]
    y = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 0] * x[:, 2] + x[:, 4] % 2
    y += random.normal(0, NOISE, rows)
    x[::13, 3] = np.nan
    if classes:
        y = np.digitize(y, np.linspace(-1, 2, classes + 1)[1:-1]).astype(float)
    return Dataset(x, ("number",) * 4 + ("category",), y, classes)


def held_out_by(data, **scheme):
    return replace(data, validation=replace(data.validation, **scheme))


def fit(data, **options):
    scheme = {name: options[name] for name in ("folds", "test_size", "seed") if name in options}
    return train(held_out_by(data, **scheme), Settings(**options))


def error(data, outputs, rows=slice(None)):
    """RMSE or log loss."""
    y, outputs = data.y[rows], outputs[rows]
    if data.classes:
        return -np.log(outputs[np.arange(len(y)), y.astype(int)]).mean()
    return np.sqrt(np.mean((outputs[:, 0] - y) ** 2))


def held_error(data, trained, outputs=None):
    return error(data, trained.outputs if outputs is None else outputs, trained.held_out)


def fresh_error(trained, fresh):
    return error(fresh, trained.predictor.predict(fresh.x))


def arrays(item):
    """Every array in a predictor."""
    if isinstance(item, np.ndarray):
        yield item
    elif is_dataclass(item):
        for field in fields(item):
            yield from arrays(getattr(item, field.name))
    elif isinstance(item, tuple):
        for part in item:
            yield from arrays(part)


def stored_and_read(item):
    return build(parse(to_bytes(item, TAGS)), type(item), TAGS)
