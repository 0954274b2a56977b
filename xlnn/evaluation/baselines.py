"""Whether a model's lead over a simpler one is real."""

import numpy as np

from xlnn.evaluation.metrics import Z90, Groups, standard_error
from xlnn.learning import TargetFit
from xlnn.model.ops import Floats
from xlnn.model.targets import Target

# Both are shares of the baseline's error.
_WORTH_HAVING = 0.01
_BEYOND_LUCK = 0.75  # however few the rows


def fair_guess(fit: TargetFit, naive: Floats) -> Floats:
    """The naive baseline that a model has to beat, in place of its held-out outputs `naive`.

    Holding rows out pulls the others' average away from them, so that it is too easy to beat.
    """
    if fit.data.validation.time is not None:
        return naive
    return np.broadcast_to(fit.target.best_constant(fit.data.y), naive.shape)


def beats(target: Target, y: Floats, ours: Floats, theirs: Floats, groups: Groups) -> bool:
    """Whether the lead of our outputs is worth having and is more than luck.

    Either measure will do: a few huge or overconfident misses can hide a steady lead in the loss.
    """
    rounding = 1e-9 * float(y.std())
    for measure in (target.row_losses, target.row_misses):
        own, other = measure(y, ours), measure(y, theirs)
        lead, error = float((other - own).mean()), float(other.mean())
        luck = min(Z90 * standard_error(other - own, groups), _BEYOND_LUCK * error)
        if lead > max(luck, _WORTH_HAVING * error, rounding):
            return True
    return False
