"""Inputs that, alone, predict the target almost exactly, and so may be made from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.learning import TargetFit
from xlnn.model.ops import Floats
from xlnn.model.targets import Metrics, Target
from xlnn.settings import Settings

_GIVEN_AWAY = 0.03  # a column gives the target away if, alone, it leaves this share of naive error
_WORTH_A_LOOK = 3 * _GIVEN_AWAY  # the whole model must leave no more than this
_SAMPLE = 2_000
_FEWEST_FOR_CLASSES = 20  # rows; among fewer, a column may part the classes by chance
_SUSPECTS, _LEAST_IMPORTANCE = 3, 0.1


@dataclass(frozen=True)
class Giveaway:
    """Inputs that each give the target away."""

    columns: tuple[str, ...]
    without: Metrics  # of a quick model on the other columns


def find_giveaway(
    fit: TargetFit, settings: Settings, importance: Floats, rng: np.random.Generator
) -> Giveaway | None:
    """Fit a quick model on each of the most important inputs alone, if the model is that good."""
    target, data, trained = fit.target, fit.data, fit.trained
    held = trained.held_out
    if (
        _error_left(target, data.y[held], trained.outputs[held], trained.naive[held])
        > _WORTH_A_LOOK
    ):
        return None
    if target.class_count and len(data.y) < _FEWEST_FOR_CLASSES:
        return None
    # Not at the top: `predict` loads this module too, and must not load the training code.
    from xlnn.training.train import quick_outputs

    rows = np.sort(rng.permutation(len(data.y))[:_SAMPLE])
    sample = data.take(rows)
    # A few test rows could be lucky.
    sample = replace(sample, validation=sample.validation.with_default_folds())

    def quick(inputs: Sequence[int]) -> tuple[Floats, Floats, Floats]:
        """The held-out targets, a model's outputs from these inputs, and the naive ones."""
        columns = np.r_[*(fit.model.slices[number] for number in inputs)]
        kinds = tuple(data.kinds[j] for j in columns)
        narrow = replace(sample, x=sample.x[:, columns], kinds=kinds)
        outputs, kept = quick_outputs(narrow, settings)
        return sample.y[kept], outputs[kept], trained.naive[rows][kept]

    leading = np.argsort(-importance)[:_SUSPECTS].tolist()
    suspects = [j for j in leading if importance[j] > _LEAST_IMPORTANCE]
    guilty = [j for j in suspects if _error_left(target, *quick([j])) <= _GIVEN_AWAY]
    if not guilty:
        return None
    others = [j for j in range(len(importance)) if j not in guilty]
    y, outputs = quick(others)[:2] if others else (data.y[held], trained.naive[held])
    return Giveaway(tuple(fit.model.inputs[j].name for j in guilty), target.measure(y, outputs))


def _error_left(target: Target, y: Floats, outputs: Floats, naive: Floats) -> float:
    """The share of the naive baseline's wrong classes, or of its squared error, that remains."""
    errors = target.row_misses if target.class_count else target.row_losses
    return float(errors(y, outputs).sum() / (errors(y, naive).sum() or 1))
