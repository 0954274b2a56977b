"""Record what a module does to one row as a `Graph`, by watching torch's ATen operations.

Values are tracked by the memory that they lie in. A view is then only another way to read that
memory, so slices, reshapes, transposes and in-place edits need no rules of their own.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from xlnn.model.graph import Graph, GraphStep
from xlnn.training.own_module.rules import RULES, Builder, Traced, UnstorableError, numbered


def trace(forward: Callable[[Tensor], Tensor], row: Tensor) -> Graph:
    """Trace on a [1, inputs] row. Raises UnstorableError at an operation that a graph lacks."""
    # Fused kernels hide their steps. Wanting gradients turns most off, and these settings the rest.
    onednn = torch.backends.mkldnn.flags(False, None, None, None)
    with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH), onednn:
        row = row.clone().requires_grad_().clone()
        with _Recorder(row) as recorder:
            answer = forward(row)
    builder = recorder.builder
    return _pruned(row.numel(), builder.steps, builder.flat(recorder.read(answer.detach())))


def _memory(tensor: Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def _whole(tensor: Tensor) -> Tensor:
    """All of the memory that a tensor is a view of."""
    return tensor.as_strided([tensor.untyped_storage().nbytes() // tensor.element_size()], [1], 0)


def _places(tensor: Tensor) -> Tensor:
    """Where each of a tensor's numbers lies in its memory."""
    places = numbered(_whole(tensor).shape)
    return places.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


class _Recorder(TorchDispatchMode):
    def __init__(self, row: Tensor) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.builder = Builder(row.numel())
        # Each tensor is kept, so that its memory is never handed out again.
        self.held = {_memory(row): (Traced(0, numbered([row.numel()])), row)}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or else torch imports its compiler, which takes a second

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        if "empty" in name:  # whatever the memory last held must not end up in a workbook
            return func(*args, **kwargs).zero_()
        if func.is_view or name in _NO_ARITHMETIC or not self.tracks([args, kwargs]):
            return func(*args, **kwargs)
        rule = RULES.get(name.removesuffix("_"))
        if rule is None:
            return self.decompose(func, args, kwargs)
        read = [self.read(arg) for arg in args]  # before an in-place operation changes them
        named = {key: self.read(arg) for key, arg in kwargs.items() if key != "out"}
        result = func(*args, **kwargs)
        first, *others = tree_leaves(result)
        self.write(first, rule(self.builder, func, *read, **named))
        for other in others:  # such as the positions that come with a maximum
            self.held[_memory(other)] = (Traced(-1, numbered(_whole(other).shape)), other)
        return result

    def decompose(self, func: Any, args: Sequence[Any], kwargs: Any) -> Any:
        """Run torch's own spelling of an operation in simpler ones."""
        name = func.overloadpacket.__name__
        with self:
            result = func.decompose(*args, **kwargs)
            if result is NotImplemented and func in decomposition_table:
                result = decomposition_table[func](*args, **kwargs)
        if result is not NotImplemented:
            return result
        if name in ("_local_scalar_dense", "item", "equal", "is_nonzero"):
            raise UnstorableError("it reads a tensor's value in Python, as `if` and .item() do")
        raise UnstorableError(f"it uses the operation '{name.strip('_')}'")

    def tracks(self, arguments: Any) -> bool:
        leaves = tree_leaves(arguments)
        return any(isinstance(leaf, Tensor) and _memory(leaf) in self.held for leaf in leaves)

    def read(self, argument: Any) -> Any:
        """Swap each tensor that depends on the row for its `Traced`."""
        if isinstance(argument, list | tuple):
            return [self.read(item) for item in argument]
        if not isinstance(argument, Tensor):
            return argument
        if _memory(argument) not in self.held:
            return argument.detach().clone()
        value, _ = self.held[_memory(argument)]
        if value.source < 0:
            raise UnstorableError("it uses the position of a largest or smallest value")
        return Traced(value.source, value.positions[_places(argument)])

    def write(self, tensor: Tensor, value: Traced | Tensor) -> None:
        whole, places = _whole(tensor), _places(tensor).flatten()
        parts = [self.builder.value(value).spread(tensor.shape)]
        if len(places) < len(whole):
            parts.append(self.builder.value(self.read(whole)))
        order = numbered(whole.shape) + len(places)
        order[places] = numbered(places.shape)
        joined = self.builder.joined(parts)
        self.held[_memory(tensor)] = (Traced(joined.source, joined.positions[order]), tensor)


# These give a new view, or a tensor that takes only its shape from their argument.
_NO_ARITHMETIC = frozenset(
    (
        *("_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"),
        *("squeeze_", "unsqueeze_", "transpose_", "t_", "as_strided_", "detach_"),
        *("zeros_like", "ones_like", "full_like", "rand_like", "randn_like"),
        *("new_zeros", "new_ones", "new_full"),
    )
)


def _pruned(inputs: int, steps: list[GraphStep], answer: int) -> Graph:
    """Keep the steps that lead to the answer."""
    if answer == 0:
        raise UnstorableError("it returns its input unchanged")
    needed = {0, answer}
    for number in range(answer, 0, -1):
        if number in needed:
            needed.update(steps[number - 1].sources)
    renumbered = {old: new for new, old in enumerate(sorted(needed))}
    kept = (steps[number - 1] for number in sorted(needed - {0}))
    return Graph(
        inputs, tuple(replace(s, sources=tuple(renumbered[n] for n in s.sources)) for s in kept)
    )
