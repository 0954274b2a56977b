"""How rows are held out: one value that the roles resolve and training obeys."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Validation:
    """The arrays have one entry for each row of the table or dataset that holds this value."""

    folds: int | None = None  # None leaves the number to training
    test_size: float | None = None  # one split instead of folds; 0 holds nothing out
    seed: int = 0
    groups: NDArray[np.int64] | None = None  # rows with the same number are held out together
    time: NDArray[np.float64] | None = None  # held-out rows are later than training rows
    groups_across_time: bool = False  # with a time, also keep a held-out group's past out

    def take(self, rows: NDArray[np.int64] | NDArray[np.bool_]) -> Validation:
        """Return the same scheme for some of the rows."""
        return replace(
            self,
            groups=None if self.groups is None else self.groups[rows],
            time=None if self.time is None else self.time[rows],
        )

    def with_default_folds(self) -> Validation:
        """Return the same scheme without the user's `folds` or `test_size`."""
        return replace(self, folds=None, test_size=None)
