"""A user's own network as plain arithmetic, so that predicting never runs the user's code.

A graph is the work done for one row. Every value in it is a flat list of numbers, so a row's answer
cannot depend on other rows, and the cost of a graph is known before it runs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.errors import StoredModelError
from xlnn.model.ops import Floats

MAX_STEPS = 20_000
MAX_CELLS = 2**22  # numbers worked out for one row; also the most that are held at once
MAX_PRODUCTS = 2**27  # multiplications in one row's matrix products


def _erf(x: Floats) -> Floats:
    """numpy has no erf. This is Abramowitz and Stegun's 7.1.26, good to 1.5e-7."""
    t = 1 / (1 + 0.3275911 * np.abs(x))
    terms = np.polyval([1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0], t)
    return np.asarray(np.sign(x) * (1 - terms * np.exp(-x * x)))


FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {  # by name and number of arguments
    ("abs", 1): np.abs,
    ("atan", 1): np.arctan,
    ("ceil", 1): np.ceil,
    ("cos", 1): np.cos,
    ("erf", 1): _erf,
    ("exp", 1): np.exp,
    ("expm1", 1): np.expm1,
    ("floor", 1): np.floor,
    ("log", 1): np.log,
    ("log1p", 1): np.log1p,
    ("neg", 1): np.negative,
    ("round", 1): np.rint,
    ("sigmoid", 1): lambda x: 1 / (1 + np.exp(-x)),
    ("sign", 1): np.sign,
    ("sin", 1): np.sin,
    ("sqrt", 1): np.sqrt,
    ("tanh", 1): np.tanh,
    ("trunc", 1): np.trunc,
    ("add", 2): np.add,
    ("sub", 2): np.subtract,
    ("mul", 2): np.multiply,
    ("div", 2): np.divide,
    ("pow", 2): np.power,
    ("maximum", 2): np.maximum,
    ("minimum", 2): np.minimum,
    ("eq", 2): np.equal,
    ("ne", 2): np.not_equal,
    ("lt", 2): np.less,
    ("le", 2): np.less_equal,
    ("gt", 2): np.greater,
    ("ge", 2): np.greater_equal,
    ("where", 3): np.where,
}
REDUCTIONS: dict[str, Callable[..., Any]] = {
    "sum": np.sum,
    "prod": np.prod,
    "max": np.max,
    "min": np.min,
}


def _require(holds: object) -> None:
    if not holds:
        raise StoredModelError("The stored network is damaged. Run fit again to replace it.")


# Each step names earlier values as its `sources`: value 0 is the row, and value n is the result of
# step n. `width` checks the step against its sources' widths and gives its own. `run` takes arrays
# of [rows, width], or of [1, width] for what is the same in every row.


@dataclass(frozen=True)
class Constant:
    """Numbers that are the same for every row, such as a layer's weights."""

    sources: tuple[int, ...]  # none
    values: NDArray[np.float32]

    def width(self, widths: list[int]) -> int:
        _require(not widths and self.values.ndim == 1)
        return len(self.values)

    def run(self) -> Floats:
        return self.values.astype(np.float64)[None]


@dataclass(frozen=True)
class Apply:
    """A function of each number. A source that is one number wide serves them all."""

    sources: tuple[int, ...]
    function: str

    def width(self, widths: list[int]) -> int:
        _require((self.function, len(widths)) in FUNCTIONS and len({1, *widths}) <= 2)
        return max(widths)

    def run(self, *values: Floats) -> Floats:
        return np.asarray(FUNCTIONS[self.function, len(values)](*values), np.float64)


@dataclass(frozen=True)
class Pick:
    """Numbers by position among the sources laid end to end: any slice, join or transpose."""

    sources: tuple[int, ...]
    positions: NDArray[np.int32]

    def width(self, widths: list[int]) -> int:
        _require(self.positions.ndim == 1 and self.positions.dtype.kind == "i")
        _require(len(self.positions) and self.positions.min() >= 0)
        _require(int(self.positions.max()) < sum(widths))
        return len(self.positions)

    def run(self, *values: Floats) -> Floats:
        rows = max(map(len, values))
        whole = [np.broadcast_to(value, (rows, value.shape[1])) for value in values]
        return (np.hstack(whole) if len(whole) > 1 else whole[0]).take(self.positions, 1)


@dataclass(frozen=True)
class Reduce:
    """One number for each run of `length` numbers."""

    sources: tuple[int, ...]
    function: str
    length: int

    def width(self, widths: list[int]) -> int:
        _require(self.function in REDUCTIONS and len(widths) == 1)
        _require(self.length > 0 and widths[0] % self.length == 0)
        return widths[0] // self.length

    def run(self, value: Floats) -> Floats:
        return np.asarray(REDUCTIONS[self.function](value.reshape(len(value), -1, self.length), 2))


@dataclass(frozen=True)
class Product:
    """A stack of matrix products: [stack, m, inner] times [stack, inner, n]."""

    sources: tuple[int, ...]
    stack: int
    inner: int

    def width(self, widths: list[int]) -> int:
        _require(len(widths) == 2 and self.stack > 0 and self.inner > 0)
        _require(not any(width % (self.stack * self.inner) for width in widths))
        return math.prod(widths) // (self.stack * self.inner**2)

    def run(self, left: Floats, right: Floats) -> Floats:
        right = right.reshape(len(right), self.stack, self.inner, -1)
        if len(right) == self.stack == 1:  # one large product is far quicker than one a row
            return np.asarray(left.reshape(-1, self.inner) @ right[0, 0]).reshape(len(left), -1)
        product = left.reshape(len(left), self.stack, -1, self.inner) @ right
        return np.asarray(product).reshape(len(product), -1)


GraphStep = Constant | Apply | Pick | Reduce | Product


@dataclass(frozen=True)
class Graph:
    """Call it on [rows, inputs] for [rows, outputs]. The last step gives the answer."""

    inputs: int
    steps: tuple[GraphStep, ...]

    def __post_init__(self) -> None:
        _require(self.inputs > 0 and self.steps)
        sized = zip(self.steps, self._widths[1:], strict=True)
        products = sum(width * step.inner for step, width in sized if isinstance(step, Product))
        if len(self.steps) > MAX_STEPS or self._cells > MAX_CELLS or products > MAX_PRODUCTS:
            raise StoredModelError(
                f"The network is too large to store: one row may take {MAX_STEPS:,} steps, "
                f"{MAX_CELLS:,} numbers and {MAX_PRODUCTS:,} multiplications. Fit a smaller one."
            )

    @cached_property
    def _widths(self) -> list[int]:
        widths = [self.inputs]
        for step in self.steps:
            _require(all(0 <= source < len(widths) for source in step.sources))
            # Capped, so that a chain of products cannot make a number too long to work with.
            widths.append(min(step.width([widths[s] for s in step.sources]), 2**62))
            _require(widths[-1] > 0)
        return widths

    @cached_property
    def _cells(self) -> int:
        cells = self.inputs
        for step, width in zip(self.steps, self._widths[1:], strict=True):
            cells += 0 if isinstance(step, Constant) else width
            if isinstance(step, Pick) and len(step.sources) > 1:
                cells += sum(self._widths[source] for source in step.sources)
        return cells

    @property
    def outputs(self) -> int:
        """How many numbers it gives for a row."""
        return self._widths[-1]

    def __call__(self, x: NDArray[Any]) -> Floats:
        _require(x.ndim == 2 and x.shape[1] == self.inputs)
        answers, rows = np.empty((len(x), self.outputs)), MAX_CELLS // self._cells
        # As in torch, both sides of a `where` are worked out, and the unused one may overflow.
        with np.errstate(all="ignore"):
            constants = {
                n: step.run() for n, step in enumerate(self.steps) if isinstance(step, Constant)
            }
            for start in range(0, len(x), rows):
                values = [np.asarray(x[start : start + rows], np.float64)]
                for n, step in enumerate(self.steps):
                    sources = (values[source] for source in step.sources)
                    values.append(constants[n] if n in constants else step.run(*sources))
                answers[start : start + rows] = values[-1]
        return answers
