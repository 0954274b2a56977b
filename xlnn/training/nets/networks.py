"""Networks in training. All the weights of one lie in a single flat tensor, as do their gradients.

On a small table the cost of a step is the number of calls into torch. So several networks of one
shape train as a stack, and gradients are worked out directly in place of autograd's bookkeeping.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Protocol, cast

import torch
from torch import Tensor

from xlnn.errors import OptionError
from xlnn.model.members import LEAK, Activation, Layer, Layers, forward, steps
from xlnn.model.ops import Array, Floats, Ops
from xlnn.settings import Settings
from xlnn.training.nets.losses import Loss


class Net(Protocol):
    """What the training loop needs. Inputs are [networks, rows, features]."""

    weights: Tensor
    gradient: Tensor

    def scores(self, x: Tensor, weights: Tensor) -> Tensor: ...

    def backward(self, x: Tensor, y: Tensor, loss: Loss) -> Tensor:
        """Fill `gradient` for the mean loss of each network, and return the scores."""

    def keep(self, weights: Tensor) -> None:
        """Remember these as the best weights so far."""


class TorchOps(Ops):
    """The operations that layers and kernels use, on tensors or stacks of them."""

    def affine(self, x: Array, weight: Array, bias: Array) -> Array:
        return (torch.baddbmm if x.dim() == 3 else torch.addmm)(bias, x, weight)

    def clip(self, x: Array, low: Floats | float | None, high: Floats | float | None) -> Array:
        return x.clamp(low, high)

    def row_sum(self, x: Array) -> Array:
        return x.sum(1, keepdim=True)

    def exp(self, x: Array) -> Array:
        return x.exp()

    def sqrt(self, x: Array) -> Array:
        return x.sqrt()

    def tanh(self, x: Array) -> Array:
        return x.tanh()

    def erf(self, x: Array) -> Array:
        return x.erf()


TORCH = TorchOps()
_aten = torch.ops.aten
# (gradient after the activation, its input, its output) -> gradient before it
_BACKWARD: dict[Activation, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "relu": lambda g, x, y: _aten.threshold_backward.default(g, y, 0),
    "leaky-relu": lambda g, x, y: _aten.leaky_relu_backward(g, x, LEAK, False),
    "tanh": lambda g, x, y: _aten.tanh_backward(g, y),
    "sigmoid": lambda g, x, y: _aten.sigmoid_backward(g, y),
    "silu": lambda g, x, y: _aten.silu_backward(g, x),
    "gelu": lambda g, x, y: _aten.gelu_backward(g, x),
    "none": lambda g, x, y: g,
}


def activation(settings: Settings) -> Activation:
    return cast(Activation, settings.activation or "relu")


def check_size(sizes: Sequence[int], settings: Settings) -> None:
    """Refuse, before training, a network that the workbook could not hold."""
    weights = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
    most, where = (900_000, "as formulas") if settings.formulas else (10_000_000, "in a workbook")
    if weights > most:
        raise OptionError(
            f"This network has {weights:,} weights, and at most {most:,} can be kept {where}. "
            "Give fewer or narrower layers in hidden."
        )


class Stack:
    """Several plain networks of one shape.

    With `columns` (the source of each feature), each network also learns one gain for each column,
    which lets it turn down a useless column's features all at once. `precision` is that of the
    arithmetic; the weights themselves are always float32.
    """

    def __init__(
        self,
        count: int,
        sizes: Sequence[int],
        activation: Activation,
        device: torch.device,
        columns: Tensor | None = None,
        precision: torch.dtype = torch.float32,
    ) -> None:
        self.activation = activation
        self.columns = None if columns is None else columns.to(device)
        gains = 0 if columns is None else int(columns.max()) + 1
        self.shapes = [(count, *pair) for pair in pairwise(sizes)]
        self.shapes += [(count, 1, size) for size in sizes[1:]] + [(count, gains, 1)]
        total = sum(map(math.prod, self.shapes))
        self.weights, self.gradient = torch.zeros(2, total, dtype=torch.float32, device=device)
        self.layers, self.gains = self.parts(self.weights)
        self.slopes, self.gain_slopes = self.parts(self.gradient)
        self.gains += 1
        self.kept = self.weights
        self.narrow = precision != torch.float32
        if self.narrow:
            self.narrow_weights, self.narrow_gradient = self.weights.new_zeros(
                2, total, dtype=precision
            )
            self.narrow_layers = self.parts(self.narrow_weights)[0]
            self.narrow_slopes = self.parts(self.narrow_gradient)[0]

    def parts(self, flat: Tensor) -> tuple[list[Layer], Tensor]:
        """Views of a flat tensor as layers and gains."""
        pieces = flat.split_with_sizes([math.prod(shape) for shape in self.shapes])
        *views, gains = (piece.view(s) for piece, s in zip(pieces, self.shapes, strict=True))
        depth = len(views) // 2
        return [Layer(*pair) for pair in zip(views[:depth], views[depth:], strict=True)], gains

    def _gained(self, weights: Tensor) -> list[Layer]:
        (first, *others), gains = self.parts(weights)
        if self.columns is not None:
            first = Layer(first.weight * gains.index_select(1, self.columns), first.bias)
        return [first, *others]

    def scores(self, x: Tensor, weights: Tensor) -> Tensor:
        layers = [Layer(a.weight.to(x.dtype), a.bias.to(x.dtype)) for a in self._gained(weights)]
        return torch.as_tensor(forward(TORCH, layers, self.activation, x), dtype=torch.float32)

    def backward(self, x: Tensor, y: Tensor, loss: Loss) -> Tensor:
        layers, slopes, first = self.layers, self.slopes, self.layers[0]
        if self.narrow:
            self.narrow_weights.copy_(self.weights)
            layers, slopes = self.narrow_layers, self.narrow_slopes
        if self.columns is not None:
            gains = self.gains.index_select(1, self.columns)
            layers = [Layer((first.weight * gains).to(x.dtype), layers[0].bias), *layers[1:]]
        trace = list(steps(TORCH, layers, self.activation, x))
        scores: Tensor = trace[-1][1].float()
        g = loss.slope(scores, y).div_(x.shape[1]).to(x.dtype)
        for number in reversed(range(len(layers))):
            given = trace[number][0]
            torch.bmm(given.mT, g, out=slopes[number].weight)
            torch.sum(g, 1, keepdim=True, out=slopes[number].bias)
            if number:
                weight = layers[number].weight.mT
                g = g * weight if g.shape[2] == 1 else torch.bmm(g, weight)
                g = _BACKWARD[self.activation](g, trace[number - 1][1], given)
        if self.narrow:
            self.gradient.copy_(self.narrow_gradient)
        if self.columns is not None:
            slope = self.slopes[0].weight
            by_feature = (slope * first.weight).sum(2)
            self.gain_slopes.zero_()[:, :, 0].index_add_(1, self.columns, by_feature)
            slope *= gains
        return scores

    def keep(self, weights: Tensor) -> None:
        self.kept = weights.clone()

    def export(self) -> list[Layers]:
        """The kept weights of each network, as numpy arrays."""
        layers = [(a.weight.cpu().numpy(), a.bias.cpu().numpy()) for a in self._gained(self.kept)]
        return [
            Layers(tuple(Layer(weight[k], bias[k, 0]) for weight, bias in layers))
            for k in range(self.shapes[0][0])
        ]
