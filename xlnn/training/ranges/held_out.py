"""The held-out misses of a fit, and what its fold models say when those rows are edited."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlnn.model.features import Derived, with_derived
from xlnn.model.margins import Margins
from xlnn.model.ops import NUMPY, Floats, Indices
from xlnn.model.predictor import Predictor
from xlnn.training.base import Dataset
from xlnn.training.model_fit import by_fold
from xlnn.training.splits import Plan, stream

_POOL = 600  # rows


@dataclass(frozen=True)
class HeldOutRows:
    """The held-out rows of a fit, and the models that did not train on them."""

    data: Dataset
    plan: Plan
    outputs: Floats  # [rows, outputs], out of fold where the plan holds a row out
    fold_model: Callable[[int], Predictor]

    @cached_property
    def pool(self) -> Indices:
        """Held-out rows to edit, in no order. Fold models take time to build, so from few folds."""
        rows = stream(0, "pool").permutation(self.plan.held)
        latest = np.sort(np.argsort(-self.plan.fold[rows], kind="stable")[:_POOL])
        return rows[latest]


@dataclass(frozen=True)
class FoldModels(HeldOutRows):
    """What the measurements of a range's widenings share."""

    derived: tuple[Derived, ...]
    margins: Margins  # so far, only its typical miss counts

    def predict(self, fold: Indices, x: Floats) -> Floats:
        """[rows]: each row's prediction by the model of its fold."""
        return by_fold(fold, x, lambda number: self.fold_model(number).predict)[:, 0]

    def typical_miss(self, x: Floats, values: Floats) -> Floats:
        """[rows]: the unit in which these rows' misses are counted."""
        table = with_derived(NUMPY, x, self.derived)
        return np.asarray(self.margins.typical_miss(NUMPY, table, values[:, None])[:, 0])
