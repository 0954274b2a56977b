"""Test a model whose settings may have fitted the held-out rows, by tuning it anew in each fold.

`auto` tunes a few settings on all rows. That flatters it only where the rows are few, and either
the columns many, so that some follow the target by chance, or the folds run forward, so that it has
seen how the trend went on.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from xlnn.model.ops import Floats
from xlnn.training.base import Dataset
from xlnn.training.model_fit import ModelFit
from xlnn.training.splits import Plan

_FEWEST_TO_TUNE = 16  # training rows
_MOST_WIDE_ROWS, _MOST_FORWARD_ROWS = 300, 500
_FEWEST_COLUMNS, _ROWS_FOR_A_COLUMN = 8, 5
# The lead over a constant guess, in standard errors. Less claims nothing, and more is no luck.
_DOUBTFUL_LEAD = (1.0, 5.0)


def tuning_may_flatter(data: Dataset, plan: Plan, outputs: Floats) -> bool:
    """Whether these held-out outputs are worth the five more fits of `nested_validation`."""
    if len(plan.splits) < 2 or min(len(split.train) for split in plan.splits) < _FEWEST_TO_TUNE:
        return False
    return len(data.y) <= _MOST_FORWARD_ROWS if plan.forward else _may_be_luck(data, plan, outputs)


def _may_be_luck(data: Dataset, plan: Plan, outputs: Floats) -> bool:
    """Whether tuning alone could have given these held-out outputs their lead over a guess."""
    rows, columns = data.x.shape
    many_columns = columns >= max(_FEWEST_COLUMNS, rows / _ROWS_FOR_A_COLUMN)
    if not many_columns or rows > _MOST_WIDE_ROWS:
        return False
    y = data.ideal_outputs
    leads = ((y - y.mean(0)) ** 2 - (y - outputs) ** 2).sum(1)[plan.held]
    error = leads.std() / np.sqrt(len(leads))
    return bool(_DOUBTFUL_LEAD[0] * error < leads.mean() < _DOUBTFUL_LEAD[1] * error)


def nested_validation(fit: ModelFit, plan: Plan, fit_split: Callable[[Plan], ModelFit]) -> ModelFit:
    """Keep the model for new rows, but take the held-out answers from fits that never saw them."""
    fits = [fit_split(replace(plan, splits=(split,))) for split in plan.splits]

    def held_out(outputs_of: Callable[[ModelFit], Floats | None]) -> Floats | None:
        if (outputs := outputs_of(fit)) is None:
            return None
        outputs = outputs.copy()
        for split, own in zip(plan.splits, map(outputs_of, fits), strict=True):
            if own is not None:
                outputs[split.held] = own[split.held]
        return outputs

    outputs = held_out(lambda one: one.outputs)
    assert outputs is not None
    return replace(
        fit,
        fold=lambda number: fits[number].predictor,
        outputs=outputs,
        linear=held_out(lambda one: one.linear),
        full_outputs=held_out(lambda one: one.full_outputs),
    )
