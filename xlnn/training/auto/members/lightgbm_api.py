"""The few calls of LightGBM's C API that boosting needs.

`import lightgbm` brings in scikit-learn, SciPy and pandas, which takes longer than a small fit
does in all. Its shared library alone loads in milliseconds, and works without Python's lock.
"""

import ctypes
import weakref
from collections.abc import Mapping
from ctypes import byref, c_int, c_int64, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from runpy import run_path
from typing import Self

import numpy as np

from xlnn.errors import TrainingError
from xlnn.model.ops import Floats, Indices, Numbers

Parameters = Mapping[str, object]  # by LightGBM's own names

_FLOAT32, _FLOAT64 = 0, 1  # C_API_DTYPE_*
_COLUMN_MAJOR = 0
_HELD_OUT = 1  # the number of a booster's first validation set
_TEXT_BYTES = 2**22  # a first guess


def is_available() -> bool:
    """Whether LightGBM loads. It needs an OpenMP runtime, which macOS does not come with."""
    try:
        _library()
    except (OSError, ImportError):
        return False
    return True


@cache
def _library() -> ctypes.CDLL:
    package = find_spec("lightgbm")  # finds it without importing it
    if package is None or package.origin is None:
        raise ImportError("lightgbm is not installed")
    # The package's own module that loads the library, wherever this installation keeps it.
    library: ctypes.CDLL = run_path(str(Path(package.origin).with_name("libpath.py")))["_LIB"]
    library.LGBM_GetLastError.restype = ctypes.c_char_p
    return library


def _call(function: str, *arguments: object) -> None:
    if getattr(_library(), f"LGBM_{function}")(*arguments):
        raise TrainingError(f"LightGBM failed: {_library().LGBM_GetLastError().decode()}")


def _text(parameters: Parameters) -> bytes:
    return " ".join(f"{name}={value}" for name, value in parameters.items()).encode()


def _pointer(array: Numbers) -> c_void_p:
    return array.ctypes.data_as(c_void_p)


class BinnedRows:
    """A LightGBM dataset: rows with each column cut into bins, and their labels."""

    def __init__(self, parameters: Parameters) -> None:
        self.parameters, self.handle = _text(parameters), c_void_p()
        weakref.finalize(self, _library().LGBM_DatasetFree, self.handle)

    @classmethod
    def of(cls, x: Floats, labels: Floats, parameters: Parameters) -> Self:
        """Bin a table. The parameters also serve every booster that learns from it."""
        rows, x, y = cls(parameters), np.asfortranarray(x, float), labels.astype(np.float32)
        matrix = _pointer(x), _FLOAT64, *x.shape, _COLUMN_MAJOR
        _call("DatasetCreateFromMat", *matrix, rows.parameters, None, byref(rows.handle))
        _call("DatasetSetField", rows.handle, b"label", _pointer(y), len(y), _FLOAT32)
        return rows

    def take(self, numbers: Indices) -> "BinnedRows":
        """Return the rows with these ascending numbers, in the same bins."""
        part, numbers = BinnedRows({}), numbers.astype(np.int32)
        part.parameters = self.parameters
        chosen = _pointer(numbers), len(numbers)
        _call("DatasetGetSubset", self.handle, *chosen, self.parameters, byref(part.handle))
        return part


class Booster:
    """Gradient-boosted trees in training: one more tree for each output in each round."""

    def __init__(self, train: BinnedRows, held: BinnedRows | None, seed: int) -> None:
        self.rows, self.handle = (train, held), c_void_p()  # the rows must outlive the booster
        weakref.finalize(self, _library().LGBM_BoosterFree, self.handle)
        parameters = train.parameters + b" " + _text({"seed": seed})
        _call("BoosterCreate", train.handle, parameters, byref(self.handle))
        if held is not None:
            _call("BoosterAddValidData", self.handle, held.handle)

    def grow(self, rounds: int) -> None:
        """Add some rounds of trees."""
        for _ in range(rounds):
            _call("BoosterUpdateOneIter", self.handle, byref(c_int()))

    def held_loss(self) -> float:
        """Return the objective's mean over the held rows."""
        loss = ctypes.c_double()
        _call("BoosterGetEval", self.handle, _HELD_OUT, byref(c_int()), byref(loss))
        return loss.value

    def trees(self, rounds: int) -> str:
        """Return the first rounds in LightGBM's text format: a tree for each round and output."""
        room, needed = 0, c_int64(_TEXT_BYTES)
        while room < needed.value:
            room = needed.value
            text = ctypes.create_string_buffer(room)
            into = c_int64(room), byref(needed), text
            _call("BoosterSaveModelToString", self.handle, 0, rounds, 0, *into)
        return text.value.decode()
