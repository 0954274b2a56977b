"""Which numbers in a column are real values, and not codes for "unknown" or slips of the hand."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Plausible:
    """Stored with an input, so that training and every later prediction read it alike."""

    low: float = -math.inf
    high: float = math.inf
    codes: tuple[float, ...] = ()

    def rejects(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Return which values are wild. A blank is not."""
        return (values < self.low) | (values > self.high) | np.isin(values, self.codes)

    def blanked(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the values, with a blank in place of each wild one."""
        return np.where(self.rejects(values), np.nan, values)
