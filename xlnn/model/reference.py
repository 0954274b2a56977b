"""What a model remembers of its training, so that later rows can be compared with it.

None of it is a row: there are hashes of whole rows' inputs, counts by bin, and sums of errors.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xlnn.model.ops import Floats


@dataclass(frozen=True)
class Fingerprints:
    """One way to know the training rows again."""

    hashes: NDArray[np.uint32]  # sorted, one for each row
    chance: float  # that a new row has one of them all the same
    identifier: str | None = None  # a column that was hashed with the inputs
    context: int = 0  # how many rows above each row were hashed with it

    def __post_init__(self) -> None:
        if self.hashes.ndim != 1 or not 0 <= self.chance <= 1 or not 0 <= self.context < 1_000:
            raise ValueError("impossible fingerprints")


@dataclass(frozen=True)
class Histogram:
    """How one input was spread. The last count is that of blanks."""

    # For a number, the upper edge of each bin but the last. For a category, the levels that have
    # a bin of their own; the next bin holds all others.
    marks: tuple[float, ...]
    counts: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.counts) != len(self.marks) + 2 or min(self.counts) < 0 or not any(self.counts):
            raise ValueError("impossible histogram")


@dataclass(frozen=True)
class TrainingRecord:
    """The rows that all of a model's targets learnt from."""

    day: str  # of the fit, as 2025-01-31
    rows: int
    checksum: int  # of all their hashes, in any order
    fingerprints: tuple[Fingerprints, ...]
    histograms: tuple[Histogram | None, ...]  # one for each input


@dataclass(frozen=True)
class Estimate:
    """A mean over held-out rows."""

    mean: float
    error: float  # its standard error


@dataclass(frozen=True)
class Promise:
    """How wrong a head was on held-out rows, and how sure that is."""

    rows: int
    estimates: tuple[Estimate, ...]  # of each of `Target.row_errors`
    # The last of those errors, summed over fixed batches of rows. Two models with the same
    # `pairing` were tested on the same rows, and can be compared batch by batch.
    batches: Floats
    pairing: int
    cutoff: float | None = None  # of two classes: the one at which the accuracy was measured

    def __post_init__(self) -> None:
        if self.rows < 1 or not self.estimates or self.batches.ndim != 1:
            raise ValueError("impossible promise")
        if self.cutoff is not None and not 0 <= self.cutoff <= 1:
            raise ValueError("impossible cut-off")
