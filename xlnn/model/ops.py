"""The few operations in which every forward pass is written.

A forward pass takes an `Ops` and an array of [rows, columns]. Besides these methods it uses only
`+ - * /`, unary minus and `array[:, column_numbers]`, with numbers and numpy vectors as the other
operand. So one function predicts with numpy, trains with torch and prints Excel formulas: each
overrides these methods for its own kind of array.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = Any  # numpy, torch or symbolic
Floats = NDArray[np.float64]
Numbers = NDArray[Any]  # stored weights, in the narrowest type that holds them
Indices = NDArray[np.signedinteger[Any]]


class Ops:
    """The operations on numpy arrays. A blank is NaN, and stays blank through arithmetic."""

    def blank(self, x: Array) -> Array:
        """1 where blank, else 0."""
        return np.isnan(x)

    def fill(self, x: Array, values: Floats) -> Array:
        """Put each column's value in its blanks."""
        return np.where(np.isnan(x), values, x)

    def equal(self, x: Array, values: Floats) -> Array:
        """1 where a cell equals its column's value, else 0; 0 for a blank."""
        return x == values

    def lookup(self, x: Array, keys: Numbers, table: Numbers) -> Array:
        """[rows, 1] -> the row of `table` at the matching one of the sorted keys, else zeros."""
        places = np.searchsorted(keys, x[:, 0]).clip(0, len(keys) - 1)
        return table[places].astype(float) * (keys[places] == x[:, 0])[:, None]

    def clip(self, x: Array, low: Floats | float | None, high: Floats | float | None) -> Array:
        """Hold each number between two bounds, either of which may be missing."""
        return np.clip(x, low, high)

    def concat(self, parts: Sequence[Array]) -> Array:
        """Side by side."""
        return np.concatenate([part.T for part in parts], dtype=float).T

    def affine(self, x: Array, weight: Array, bias: Array) -> Array:
        """x @ weight + bias, with a weight of [inputs, outputs]."""
        product = x @ weight.astype(x.dtype)
        product += bias
        return product

    def row_max(self, x: Array) -> Array:
        """[rows, 1]."""
        return x.max(1, keepdims=True)

    def row_sum(self, x: Array) -> Array:
        """[rows, 1]."""
        return x.sum(1, keepdims=True)

    def floor(self, x: Array) -> Array:
        return np.floor(x)

    def sqrt(self, x: Array) -> Array:
        return np.sqrt(x)

    def exp(self, x: Array) -> Array:
        return np.exp(x)

    def log(self, x: Array) -> Array:
        return np.log(x)

    def sin(self, x: Array) -> Array:
        return np.sin(x)

    def tanh(self, x: Array) -> Array:
        return np.tanh(x)

    def erf(self, x: Array) -> Array:
        return np.vectorize(math.erf, otypes=[x.dtype])(x)


NUMPY = Ops()


def sigmoid(xp: Ops, x: Array) -> Array:
    """Log odds -> probabilities."""
    return 1 / (1 + xp.exp(-xp.clip(x, -80.0, 80.0)))


def softmax(xp: Ops, x: Array) -> Array:
    """[rows, classes] of logits -> probabilities that add up to 1 in each row."""
    odds = xp.exp(x - xp.row_max(x))
    return odds / xp.row_sum(odds)
