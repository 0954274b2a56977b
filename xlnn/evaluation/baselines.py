"""Whether a model's lead over a simpler one is real."""

import numpy as np

from xlnn.common.statistics import Groups, standard_error
from xlnn.learning import TargetFit
from xlnn.model.ops import Floats
from xlnn.model.targets import Guess, Target

# Both are shares of the baseline's error.
_WORTH_HAVING = 0.01
_BEYOND_LUCK = 0.75  # however few the rows
_Z_OF_EITHER = 1.96  # Bonferroni's: luck passes one of the two measures at most once in 20 times


def fair_guess(fit: TargetFit, naive: Guess) -> Guess:
    """The naive baseline that a model has to beat, in place of its held-out outputs `naive`.

    Holding rows out pulls the others' average away from them, so that it is too easy to beat.
    """
    if fit.data.validation.time is not None:
        return naive
    constants = fit.target.best_constant(fit.data.y), fit.target.closest_constant(fit.data.y)
    return Guess(*(np.broadcast_to(constant, naive.for_loss.shape) for constant in constants))


def beats(target: Target, y: Floats, ours: Floats, theirs: Guess, groups: Groups) -> bool:
    """Whether the lead of our outputs is worth having and is more than luck.

    Either measure will do: a few huge or overconfident misses can hide a steady lead in the loss.
    """
    rounding = 1e-9 * float(y.std())
    rivals = (target.row_losses, theirs.for_loss), (target.row_misses, theirs.for_miss)
    for measure, rival in rivals:
        own, other = measure(y, ours), measure(y, rival)
        lead, error = float((other - own).mean()), float(other.mean())
        luck = min(_Z_OF_EITHER * standard_error(other - own, groups), _BEYOND_LUCK * error)
        if lead > max(luck, _WORTH_HAVING * error, rounding):
            return True
    return False
