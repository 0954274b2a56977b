"""Networks in training. All the weights of one lie in a single flat tensor, as do their gradients.

On a small table the cost of a step is the number of calls into torch. So several networks of one
shape train as a stack, and gradients are worked out directly in place of autograd's bookkeeping,
which takes 1.4 times as long for auto's usual stack and 1.7 times for the default mlp.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Protocol

import torch
from torch import Tensor

from xlnn.errors import OptionError
from xlnn.model.members import LEAK, Activation, Layer, Layers, forward, steps
from xlnn.model.ops import Array, Floats, Ops
from xlnn.training.nets.losses import Loss

_MOST_WEIGHTS = 10_000_000
_MOST_WEIGHTS_IN_FORMULAS = 900_000


class Net(Protocol):
    """What the training loop needs. Inputs are [networks, rows, features]."""

    weights: Tensor
    gradient: Tensor

    def forward(self, x: Tensor, weights: Tensor) -> Tensor:
        """Return the scores that these weights give, as [networks, rows, outputs]."""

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


def check_size(sizes: Sequence[int], formulas: bool) -> None:
    """Refuse, before training, a network that the workbook could not hold."""
    weights = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
    most, where = (
        (_MOST_WEIGHTS_IN_FORMULAS, "as formulas") if formulas else (_MOST_WEIGHTS, "in a workbook")
    )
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
        self.layer_gradients, self.gain_gradients = self.parts(self.gradient)
        self.gains += 1
        self.kept = self.weights
        self.mixed = precision != torch.float32  # then the arithmetic is on low-precision copies
        if self.mixed:
            self.low_weights, self.low_gradient = self.weights.new_zeros(2, total, dtype=precision)
            self.low_layers = self.parts(self.low_weights)[0]
            self.low_layer_gradients = self.parts(self.low_gradient)[0]

    def parts(self, flat: Tensor) -> tuple[list[Layer], Tensor]:
        """Return views of a flat tensor as layers and gains."""
        pieces = flat.split_with_sizes([math.prod(shape) for shape in self.shapes])
        *views, gains = (piece.view(s) for piece, s in zip(pieces, self.shapes, strict=True))
        depth = len(views) // 2
        return [Layer(*pair) for pair in zip(views[:depth], views[depth:], strict=True)], gains

    def _gained(self, weights: Tensor) -> list[Layer]:
        (first, *others), gains = self.parts(weights)
        if self.columns is not None:
            first = Layer(first.weight * gains.index_select(1, self.columns), first.bias)
        return [first, *others]

    def forward(self, x: Tensor, weights: Tensor) -> Tensor:
        """Return the scores that these weights give, as [networks, rows, outputs]."""
        layers = [Layer(a.weight.to(x.dtype), a.bias.to(x.dtype)) for a in self._gained(weights)]
        return torch.as_tensor(forward(TORCH, layers, self.activation, x), dtype=torch.float32)

    def backward(self, x: Tensor, y: Tensor, loss: Loss) -> Tensor:
        """Fill `gradient` for each network's mean loss by backpropagation; return the scores.

        With a layer's input A [networks, rows, in], its weight W [networks, in, out], and the
        gradient D [networks, rows, out] of its output Z = A W + b:

            dW = A' D        db = D summed over rows        D before = (D W') * activation'

        The first layer uses W * g, with g the gain of each feature's column. So its dW is scaled
        by g, and dg is the sum of W * (A' D) over the column's features and the layer's units.
        """
        layers, gradients, first = self.layers, self.layer_gradients, self.layers[0]
        if self.mixed:
            self.low_weights.copy_(self.weights)
            layers, gradients = self.low_layers, self.low_layer_gradients
        if self.columns is not None:
            gains = self.gains.index_select(1, self.columns)
            layers = [Layer((first.weight * gains).to(x.dtype), layers[0].bias), *layers[1:]]
        inputs, outputs = zip(*steps(TORCH, layers, self.activation, x), strict=True)
        scores: Tensor = outputs[-1].float()
        delta = loss.gradient(scores, y).div_(x.shape[1]).to(x.dtype)
        for number in reversed(range(len(layers))):
            torch.bmm(inputs[number].mT, delta, out=gradients[number].weight)
            torch.sum(delta, 1, keepdim=True, out=gradients[number].bias)
            if number:
                weight = layers[number].weight.mT
                delta = delta * weight if delta.shape[2] == 1 else torch.bmm(delta, weight)
                delta = _BACKWARD[self.activation](delta, outputs[number - 1], inputs[number])
        if self.mixed:
            self.gradient.copy_(self.low_gradient)
        if self.columns is not None:
            gradient = self.layer_gradients[0].weight
            by_feature = (gradient * first.weight).sum(2)
            self.gain_gradients.zero_()[:, :, 0].index_add_(1, self.columns, by_feature)
            gradient *= gains
        return scores

    def keep(self, weights: Tensor) -> None:
        """Remember these as the best weights so far."""
        self.kept = weights.clone()

    def export(self) -> list[Layers]:
        """Return the kept weights of each network, as numpy arrays."""
        layers = [(a.weight.cpu().numpy(), a.bias.cpu().numpy()) for a in self._gained(self.kept)]
        return [
            Layers(tuple(Layer(weight[k], bias[k, 0]) for weight, bias in layers))
            for k in range(self.shapes[0][0])
        ]
