"""The kinds of model that a blend is made of. Each maps a table to scores of [rows, outputs]."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from xlnn.model.chunks import CACHED_CELLS
from xlnn.model.features import Encoder
from xlnn.model.graph import Graph
from xlnn.model.ops import Array, Floats, Indices, Numbers, Ops, sigmoid

Activation = Literal["relu", "leaky-relu", "tanh", "sigmoid", "silu", "gelu", "none"]
LEAK = 0.01
if TYPE_CHECKING:
    Weights = Array  # tensors while in training
else:
    Weights = Numbers  # the stored form is read by these hints


def activate(xp: Ops, name: Activation, x: Array) -> Array:
    """Apply an activation function to each number."""
    match name:
        case "relu":
            return xp.clip(x, 0.0, None)
        case "leaky-relu":
            return xp.clip(x, 0.0, None) + xp.clip(x, None, 0.0) * LEAK
        case "tanh":
            return xp.tanh(x)
        case "sigmoid":
            return sigmoid(xp, x)
        case "silu":
            return x * sigmoid(xp, x)
        case "gelu":
            return x * (1 + xp.erf(x / math.sqrt(2))) / 2
        case "none":
            return x


@dataclass(frozen=True)
class Layer:
    """x @ weight + bias."""

    weight: Weights  # [inputs, outputs]
    bias: Weights  # [outputs]


def steps(
    xp: Ops, layers: Sequence[Layer], activation: Activation, x: Array
) -> Iterator[tuple[Array, Array]]:
    """A network's forward pass: what goes into each layer, and what comes out of it."""
    for number, layer in enumerate(layers):
        given = activate(xp, activation, x) if number else x
        x = xp.affine(given, layer.weight, layer.bias)
        yield given, x


def forward(xp: Ops, layers: Sequence[Layer], activation: Activation, x: Array) -> Array:
    """[rows, features] -> [rows, outputs]. The last layer has no activation."""
    return list(steps(xp, layers, activation, x))[-1][1]


@dataclass(frozen=True)
class Layers:
    """The weights of one network."""

    layers: tuple[Layer, ...]


@dataclass(frozen=True)
class Network:
    """The average of one or more networks that read the same features."""

    encoder: Encoder
    nets: tuple[Layers, ...]
    activation: Activation = "none"
    against_rest: bool = False  # each output is the log odds of one class against all others

    def __call__(self, xp: Ops, x: Array) -> Array:
        features = self.encoder(xp, x)
        first, *others = (forward(xp, net.layers, self.activation, features) for net in self.nets)
        scores = sum(others, first) / len(self.nets) if others else first
        return xp.log(sigmoid(xp, scores)) if self.against_rest else scores


@dataclass(frozen=True)
class OwnModule:
    """The user's own module."""

    encoder: Encoder
    graph: Graph

    def __call__(self, xp: Ops, x: Floats) -> Array:
        return self.graph(self.encoder(xp, x))


@dataclass(frozen=True)
class Kernel:
    """Scores from a row's nearness to made-up centres, in a space of stretched columns."""

    encoder: Encoder
    slopes: Floats  # how far each feature moves a row...
    axes: Indices  # ...along which coordinate
    centres: Numbers  # [centres, coordinates]
    smoothness: float  # from 0, a peak at each centre, to 1, a dome
    head: Layer  # nearness to each centre, then the coordinates -> scores

    def places(self, xp: Ops, x: Floats) -> Floats:
        """[rows, coordinates]: on each axis, the sum of its features times their slopes."""
        order = np.argsort(self.axes, kind="stable")
        moves = (self.encoder(xp, x) * self.slopes).T[order]
        starts = np.flatnonzero(np.diff(self.axes[order], prepend=-1))
        return np.asarray(np.add.reduceat(moves, starts).T)

    def __call__(self, xp: Ops, x: Floats) -> Array:
        place, centres = self.places(xp, x), self.centres.astype(float)
        bumps, slopes = np.split(self.head.weight, [len(centres)])
        blocks = np.array_split(place, 1 + len(x) * len(centres) // CACHED_CELLS)
        near = [nearness(xp, block, centres, self.smoothness) @ bumps for block in blocks]
        return np.concatenate(near) + xp.affine(place, slopes, self.head.bias)


def nearness(xp: Ops, places: Array, centres: Array, smoothness: float) -> Array:
    """[places, centres]: a mix of the Matern kernels of order 1/2 and 3/2.

    At a Euclidean distance d it is (1 + smoothness * d) * exp(-d), worked out in place.
    """
    squares = xp.affine(places, -2 * centres.T, xp.row_sum(centres * centres).T)
    squares += xp.row_sum(places * places)
    distance = xp.sqrt(xp.clip(squares, 1e-12, None))
    near = distance * smoothness
    near += 1
    near /= xp.exp(distance)
    return near
