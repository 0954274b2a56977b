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
    groups: NDArray[np.int64] | None = None  # a held-out row's group has no training rows
    time: NDArray[np.float64] | None = None  # held-out rows are later than training rows
    horizon: float | None = None  # how far in that time the rows to predict reach, if known
    strangers: float = 1.0  # the share of the rows to predict whose group is new
    stands_for: str = ""  # the rows that the error is then true of, such as "later rows"
    easier: Validation | None = None  # a second way, whose error is given beside this one's
    # The inputs that tell the time, and the one that names the groups. With the latter, the model
    # that was tested in the `easier` way is kept too, for the groups that it knows.
    time_inputs: tuple[str, ...] = ()
    identity: str | None = None
    # The fold that several targets share for each row, or -1 for one that is never held out.
    fold: NDArray[np.int64] | None = None

    def take(self, rows: NDArray[np.int64] | NDArray[np.bool_]) -> Validation:
        """Return the same scheme for some of the rows."""
        return replace(
            self,
            groups=None if self.groups is None else self.groups[rows],
            time=None if self.time is None else self.time[rows],
            fold=None if self.fold is None else self.fold[rows],
            easier=None if self.easier is None else self.easier.take(rows),
        )

    def with_default_folds(self) -> Validation:
        """Return the same scheme without the user's `folds` or `test_size`."""
        return replace(self, folds=None, test_size=None, fold=None)
