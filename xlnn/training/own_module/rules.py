"""How each ATen operation is spelt in a `Graph`'s steps.

torch itself breaks most operations into the basic ones here. That takes a second of imports, so the
commonest activations and layer norm have rules of their own.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from xlnn.model.graph import FUNCTIONS, Apply, Constant, GraphStep, Pick, Product, Reduce


class UnstorableError(Exception):
    """Says, as a clause, what a module does that a graph cannot."""


def numbered(shape: Sequence[int]) -> Tensor:
    """Return a tensor of this shape that holds 0, 1, 2 and so on."""
    return torch.arange(math.prod(shape)).reshape(list(shape))


@dataclass(frozen=True)
class Traced:
    """A tensor whose numbers lie at `positions` in the flat result of step `source`."""

    source: int
    positions: Tensor

    @property
    def shape(self) -> torch.Size:
        """The shape of the tensor."""
        return self.positions.shape

    def moved(self, move: Callable[[Tensor], Tensor]) -> "Traced":
        """Return the same numbers, rearranged as `move` rearranges their positions."""
        return Traced(self.source, move(self.positions))

    def spread(self, shape: Sequence[int]) -> "Traced":
        """Broadcast to this shape, or take it on where the count of numbers is the same."""
        same = self.positions.numel() == math.prod(shape)
        return self.moved(lambda p: p.reshape(list(shape)) if same else p.expand(list(shape)))


Operand = Traced | Tensor | float


class Builder:
    """Collects steps, and lays values out flat only when a step needs them so."""

    def __init__(self, inputs: int) -> None:
        self.steps: list[GraphStep] = []
        self.widths = [inputs]
        self.constants: dict[bytes, int] = {}  # so that weights used many times are stored once

    def add(self, step: GraphStep, shape: Sequence[int]) -> Traced:
        """Append a step, and return its result in this shape."""
        self.steps.append(step)
        self.widths.append(math.prod(shape))
        return Traced(len(self.steps), numbered(shape))

    def value(self, operand: Operand) -> Traced:
        """Return an operand as a traced tensor. A plain one becomes a constant."""
        if isinstance(operand, Traced):
            return operand
        tensor = torch.as_tensor(operand, dtype=torch.float32)
        values = tensor.flatten().numpy().copy()
        if (key := values.tobytes()) not in self.constants:
            self.constants[key] = self.add(Constant((), values), values.shape).source
        return Traced(self.constants[key], numbered(tensor.shape))

    def flat(self, operand: Operand) -> int:
        """Return a source that holds exactly these numbers, in order."""
        value = self.value(operand)
        positions = value.positions.flatten().numpy().astype(np.int32)
        if np.array_equal(positions, np.arange(self.widths[value.source])):
            return value.source
        return self.add(Pick((value.source,), positions), value.shape).source

    def joined(self, values: Sequence[Traced]) -> Traced:
        """Lay values end to end."""
        sources = list(dict.fromkeys(value.source for value in values))
        starts = dict(
            zip(sources, np.cumsum([0, *(self.widths[s] for s in sources)]), strict=False)
        )
        positions = torch.cat(
            [value.positions.flatten() + starts[value.source] for value in values]
        )
        if len(sources) == 1:
            return Traced(sources[0], positions)
        return self.add(Pick(tuple(sources), positions.numpy().astype(np.int32)), positions.shape)

    def apply(self, function: str, *operands: Operand) -> Traced:
        """Apply one of the graph's functions to operands that broadcast together."""
        values = [self.value(operand) for operand in operands]
        shape = np.broadcast_shapes(*(value.shape for value in values))
        spread = (v if v.positions.numel() == 1 else v.spread(shape) for v in values)
        return self.add(Apply(tuple(map(self.flat, spread)), function), shape)

    def reduce(self, function: str, value: Traced, axes: int | Sequence[int] | None) -> Traced:
        """Reduce over these axes, or over all if none are named, and keep them at length 1."""
        rank = len(value.shape)
        named = [axes] if isinstance(axes, int) else axes or range(rank)
        chosen = sorted(axis % rank for axis in named) if rank else []
        last = value.moved(
            lambda p: p.permute([a for a in range(rank) if a not in chosen] + chosen)
        )
        step = Reduce((self.flat(last),), function, math.prod(value.shape[a] for a in chosen))
        return self.add(step, [1 if a in chosen else n for a, n in enumerate(value.shape)])

    def mean(self, value: Traced, axes: Sequence[int] | None) -> Traced:
        """Average over these axes, and keep them at length 1."""
        total = self.reduce("sum", value, axes)
        return self.apply("div", total, value.positions.numel() / total.positions.numel())

    def product(self, left: Traced | Tensor, right: Traced | Tensor) -> Traced:
        """Multiply two matrices, or two stacks of them."""
        *stack, rows, inner = left.shape
        step = Product((self.flat(left), self.flat(right)), math.prod(stack), inner)
        return self.add(step, [*stack, rows, right.shape[-1]])


# A rule takes the builder, the operation and the operation's own arguments. It returns the numbers
# of the operation's first result, in order.


def _plain(name: str, b: Builder, func: Any, *operands: Operand) -> Traced:
    return b.apply(name, *operands)


def _scaled(name: str, b: Builder, func: Any, x: Operand, y: Operand, alpha: float = 1) -> Traced:
    return b.apply(name, x, y if alpha == 1 else b.apply("mul", y, alpha))


def _divide(
    b: Builder, func: Any, x: Operand, y: Operand, rounding_mode: str | None = None
) -> Traced:
    ratio = b.apply("div", x, y)
    return b.apply(rounding_mode, ratio) if rounding_mode else ratio


def _round(b: Builder, func: Any, x: Traced, decimals: int = 0) -> Traced:
    return b.apply("div", b.apply("round", b.apply("mul", x, 10.0**decimals)), 10.0**decimals)


def _clamp(
    b: Builder, func: Any, x: Traced, low: Operand | None = None, high: Operand | None = None
) -> Traced:
    x = x if low is None else b.apply("maximum", x, low)
    return x if high is None else b.apply("minimum", x, high)


def _leaky_relu(b: Builder, func: Any, x: Traced, slope: float = 0.01) -> Traced:
    return b.apply("where", b.apply("gt", x, 0), x, b.apply("mul", x, slope))


def _elu(
    b: Builder, func: Any, x: Traced, alpha: float = 1, scale: float = 1, input_scale: float = 1
) -> Traced:
    below = b.apply("mul", b.apply("expm1", b.apply("mul", x, input_scale)), alpha)
    return b.apply("mul", b.apply("where", b.apply("gt", x, 0), x, below), scale)


def _gelu(b: Builder, func: Any, x: Traced, approximate: str = "none") -> Traced:
    if approximate == "tanh":
        cubic = b.apply("add", x, b.apply("mul", b.apply("pow", x, 3), 0.044715))
        gate = b.apply("tanh", b.apply("mul", cubic, math.sqrt(2 / math.pi)))
    else:
        gate = b.apply("erf", b.apply("mul", x, math.sqrt(0.5)))
    return b.apply("mul", b.apply("mul", x, 0.5), b.apply("add", gate, 1))


def _random_relu(
    b: Builder,
    func: Any,
    x: Traced,
    noise: Tensor,
    low: float = 1 / 8,
    high: float = 1 / 3,
    *_: Any,
) -> Traced:
    return _leaky_relu(b, func, x, (low + high) / 2)


def _converted(b: Builder, x: Operand, dtype: torch.dtype | None) -> Traced:
    if dtype == torch.bool:
        return b.apply("ne", x, 0)
    return b.value(x) if dtype is None or dtype.is_floating_point else b.apply("trunc", x)


def _reduced(
    name: str, b: Builder, func: Any, x: Traced, axes: Any = None, *_: Any, **__: Any
) -> Traced:
    return b.mean(x, axes) if name == "mean" else b.reduce(name, x, axes)


def _variance(
    b: Builder, func: Any, x: Traced, axes: Any = None, correction: float | None = None, **_: Any
) -> Traced:
    gaps = b.apply("sub", x, b.mean(x, axes))
    total = b.reduce("sum", b.apply("mul", gaps, gaps), axes)
    count = x.positions.numel() / total.positions.numel()
    return b.apply("div", total, count - (1 if correction is None else correction))


def _layer_norm(
    b: Builder,
    func: Any,
    x: Traced,
    shape: list[int],
    gain: Operand | None,
    bias: Operand | None,
    eps: float,
) -> Traced:
    axes = range(-len(shape), 0)
    gaps = b.apply("sub", x, b.mean(x, axes))
    spread = b.apply("sqrt", b.apply("add", b.mean(b.apply("mul", gaps, gaps), axes), eps))
    x = b.apply("div", gaps, spread)
    x = x if gain is None else b.apply("mul", x, gain)
    return x if bias is None else b.apply("add", x, bias)


def _add_product(
    b: Builder, func: Any, bias: Operand, x: Traced, y: Traced, beta: float = 1, alpha: float = 1
) -> Traced:
    bias = bias if beta == 1 else b.apply("mul", bias, beta)
    return _scaled("add", b, func, bias, b.product(x, y), alpha)


def _rearranged(b: Builder, func: Any, x: Traced | Tensor, *rest: Any, **named: Any) -> Traced:
    """An operation that only moves numbers shows how by moving their positions."""
    given = [item for part in rest for item in (part if isinstance(part, list) else [part])]
    if any(isinstance(item, Traced) for item in given):
        raise UnstorableError("it looks numbers up by an input's value, as an embedding does")
    return b.value(x).moved(lambda p: func(p.double(), *rest, **named).long())


def _concatenated(b: Builder, func: Any, parts: list[Traced | Tensor], axis: int = 0) -> Traced:
    values = [b.value(part) for part in parts if math.prod(part.shape)]
    joined = b.joined(values)
    pieces = torch.split(joined.positions, [value.positions.numel() for value in values])
    shaped = [piece.reshape(value.shape) for piece, value in zip(pieces, values, strict=True)]
    return Traced(joined.source, torch.cat(shaped, axis))


def _padded(b: Builder, func: Any, x: Traced, padding: list[int], fill: float = 0) -> Traced:
    places = functional.pad(numbered(x.shape), padding, value=-1)
    return b.joined([x, b.value(fill)]).moved(lambda p: p[places])


def _convolved(
    b: Builder, func: Any, x: Traced, weight: Tensor, bias: Tensor | None, *how: Any
) -> Traced:
    stride, padding, dilation, transposed, _, groups = how
    if transposed or isinstance(weight, Traced) or weight.dim() > 4:
        raise UnstorableError("it uses a convolution other than a plain Conv1d or Conv2d")
    places = numbered(x.shape).double() + 1  # so that padding, which is 0, finds the zero in front
    kernel = list(weight.shape[2:])
    if len(kernel) == 1:
        places, kernel = places.unsqueeze(2), [1, *kernel]
        stride, padding, dilation = [1, *stride], [0, *padding], [1, *dilation]
    windows = functional.unfold(places, tuple(kernel), dilation, padding, stride).long()
    windows = torch.unflatten(windows, 1, (groups, -1)).permute(1, 0, 3, 2).flatten(1, 2)
    patches = b.joined([b.value(0), x]).moved(lambda p: p[windows])
    filters = weight.reshape(groups, len(weight) // groups, -1).transpose(1, 2)
    # From [groups, images * places, filters] to [images, channels, places].
    result = b.product(patches, filters).moved(
        lambda p: torch.unflatten(p, 1, (x.shape[0], -1)).permute(1, 0, 3, 2).flatten(1, 2)
    )
    return result if bias is None else b.apply("add", result, bias[:, None])


def _pool_matrix(func: Any, x: Traced, *rest: Any) -> Tensor:
    """[places, windows]: what each place of one channel gives to each window."""
    height, width = x.shape[-2:]
    pooled = func(torch.eye(height * width).reshape(-1, 1, height, width), *rest)
    return torch.as_tensor(pooled[0] if isinstance(pooled, tuple) else pooled).flatten(1)


def _average_pooled(b: Builder, func: Any, x: Traced, *rest: Any) -> Traced:
    matrix = _pool_matrix(func, x, *rest)
    return b.product(x.moved(lambda p: p.reshape(-1, len(matrix))), matrix)


def _max_pooled(b: Builder, func: Any, x: Traced, *rest: Any) -> Traced:
    matrix = _pool_matrix(func, x, *rest)
    inside, places = matrix.T.topk(int(matrix.sum(0).max()))
    places = places.where(inside > 0, places[:, :1])  # a short window repeats one of its places
    return b.reduce("max", x.moved(lambda p: p.reshape(-1, len(matrix))[:, places]), -1)


_MOVES = ("index", "index_select", "gather", "embedding", "flip", "roll", "repeat")
_PADS = ("reflection_pad1d", "reflection_pad2d", "replication_pad1d", "replication_pad2d")

RULES: dict[str, Callable[..., Traced]] = {
    **{name: partial(_plain, name) for name, _ in FUNCTIONS},
    **{name: partial(_scaled, name) for name in ("add", "sub")},
    **{name: partial(_reduced, name) for name in ("sum", "prod", "mean", "max", "min")},
    **dict.fromkeys((*_MOVES, *_PADS), _rearranged),
    **dict.fromkeys(("mm", "bmm"), lambda b, func, x, y: b.product(x, y)),
    **dict.fromkeys(("addmm", "baddbmm"), _add_product),
    **dict.fromkeys(("avg_pool2d", "_adaptive_avg_pool2d"), _average_pooled),
    **dict.fromkeys(("max_pool2d_with_indices", "adaptive_max_pool2d"), _max_pooled),
    **dict.fromkeys(("copy", "fill"), lambda b, func, old, new, *_: b.value(new)),
    **dict.fromkeys(("clamp", "clamp_min"), _clamp),
    "clamp_max": lambda b, func, x, high: b.apply("minimum", x, high),
    "relu": lambda b, func, x: b.apply("maximum", x, 0),
    "hardtanh": lambda b, func, x, low=-1, high=1: _clamp(b, func, x, low, high),
    "leaky_relu": _leaky_relu,
    "elu": _elu,
    "gelu": _gelu,
    "native_layer_norm": _layer_norm,
    "rrelu_with_noise": _random_relu,
    "rsqrt": lambda b, func, x: b.apply("pow", x, -0.5),
    "reciprocal": lambda b, func, x: b.apply("div", 1, x),
    "div": _divide,
    "round": _round,
    "zero": lambda b, func, x: b.value(0),
    "clone": lambda b, func, x, **_: x,
    "_to_copy": lambda b, func, x, dtype=None, **_: _converted(b, x, dtype),
    "convert_element_type": lambda b, func, x, dtype: _converted(b, x, dtype),
    # Truth values are held as 0 and 1.
    **dict.fromkeys(("logical_not", "bitwise_not"), lambda b, func, x: b.apply("eq", x, 0)),
    **dict.fromkeys(("logical_and", "bitwise_and"), partial(_plain, "minimum")),
    **dict.fromkeys(("logical_or", "bitwise_or"), partial(_plain, "maximum")),
    **dict.fromkeys(("amax", "any"), partial(_reduced, "max")),
    **dict.fromkeys(("amin", "all"), partial(_reduced, "min")),
    "var": _variance,
    "cat": _concatenated,
    "constant_pad_nd": _padded,
    "convolution": _convolved,
}
