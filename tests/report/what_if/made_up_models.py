"""Models with random weights, which reach parts of the forward pass that a small fit may not."""

from dataclasses import replace

import numpy as np

from xlnn.model.features import Encoder, LevelEffects
from xlnn.model.inputs import Input
from xlnn.model.members import Layer, Layers, Network
from xlnn.model.model import Head, Model
from xlnn.model.predictor import Link, Predictor, Tails
from xlnn.model.targets import ClassTarget, NumberTarget
from xlnn.table.base import ColumnType


def _network(lines, category, levels, widths, activation, nets=1):
    rng = np.random.default_rng(len(lines))
    zeros = np.zeros(len(lines))
    flags = np.full(levels, category), np.arange(levels, dtype=float)
    ramps = np.array([0, 0]), np.array([0, 0.4]), np.array([0.4, 0.6])
    encoder = Encoder(
        np.array(lines), zeros, zeros + 0.5, zeros + 2, True, *flags, np.array(lines), *ramps
    )
    shapes = list(zip((len(encoder.columns), *widths), widths, strict=False))

    def layer(shape):
        return Layer(
            rng.normal(size=shape).astype(np.float16), rng.normal(size=shape[1]).astype(np.float32)
        )

    return Network(
        encoder, tuple(Layers(tuple(map(layer, shapes))) for _ in range(nets)), activation
    )


def made_up_model(numbers=2, levels=3, classes=0, hidden=4, activation="gelu"):
    """Number columns x0, x1, ... and the category Kind, which matters most."""
    inputs = [Input(f"x{j}", ColumnType("number"), 0.5, 0.0, 1.0) for j in range(numbers)]
    names = tuple(f"Level {k}" for k in range(levels))
    inputs.append(Input("Kind", ColumnType("category"), 0.0, levels=names))
    network = _network([*range(numbers)], numbers, levels, (hidden, classes or 1), activation)
    predictor = Predictor((), (network,), (1.0,), Link("softmax" if classes else "value"))
    labels = tuple(f"Class {k}" for k in range(classes))
    target = ClassTarget("y", labels) if classes else NumberTarget("y")
    head = Head(target, "mlp", predictor, importance=(*[1.0] * numbers, 2.0))
    return Model("M", tuple(inputs), (head,), tuple((item.name, item.type) for item in inputs))


def intricate_model(activation, classes):
    """A blend of averaged networks, with level effects, tails and a floor."""
    model = made_up_model(classes=classes)
    effects = LevelEffects(2, np.array([0, 2], np.int32), np.array([[1, -2], [3, 4]], np.float16))
    deep = _network([0, 1, 3, 4], 2, 2, (3, 2, classes or 1), activation, nets=2)
    members = replace(deep, against_rest=bool(classes)), *model.heads[0].predictor.members
    high = np.array([1, *[np.inf] * 4])
    tails = Tails(-high, high, np.array([0]), np.array([[-3.0]]))
    link = Link("softmax") if classes else Link("value", 50.0, 7.0, floor=0.0)
    predictor = Predictor((effects,), members, (0.7, 0.3), link, tails)
    return replace(model, heads=(replace(model.heads[0], predictor=predictor),))
