"""What training minimises, and its gradient with respect to a network's scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional

from xlnn.errors import OptionError
from xlnn.model.ops import Floats


@dataclass(frozen=True)
class Loss:
    """A loss function. Scores are values, or logits for classes."""

    label: str  # for a chart's axis
    value: Callable[[Tensor, Tensor], Tensor]  # of [rows, outputs] scores and targets: the mean
    gradient: Callable[[Tensor, Tensor], Tensor]  # of the sum over rows, for each score

    def totals(self, scores: Tensor, y: Tensor) -> Floats:
        """Return the number of rows, their summed loss and, for classes, the right answers."""
        scores, y = scores.flatten(0, -2), y.flatten(0, -2)
        right = (scores > 0) == (y > 0.5) if y.shape[1] == 1 else scores.argmax(1) == y.argmax(1)
        return np.array([len(y), len(y) * float(self.value(scores, y)), int(right.sum())])


LOSSES = {
    "mse": Loss("Mean squared error", functional.mse_loss, lambda s, y: (s - y).mul_(2)),
    "mae": Loss("Mean absolute error", functional.l1_loss, lambda s, y: (s - y).sign_()),
    "huber": Loss("Huber loss", functional.huber_loss, lambda s, y: (s - y).clamp_(-1, 1)),
    "bce": Loss(
        "Log loss", functional.binary_cross_entropy_with_logits, lambda s, y: s.sigmoid().sub_(y)
    ),
    "cross-entropy": Loss("Log loss", functional.cross_entropy, lambda s, y: s.softmax(-1).sub_(y)),
}


def choose_loss(name: str | None, classes: int) -> tuple[Loss, int]:
    """Return the loss, and the number of scores that a network gives for it."""
    if not classes:
        allowed, target = ["mse", "mae", "huber"], "a number"
    elif classes == 2:
        allowed, target = ["bce", "cross-entropy"], "one of two classes"
    else:
        allowed, target = ["cross-entropy"], f"one of {classes} classes"
    name = name or allowed[0]
    if name not in allowed:
        raise OptionError(
            f"The target is {target}, and the loss {name} cannot measure that. "
            f"Set loss to {' or '.join(allowed)}, or change task."
        )
    return LOSSES[name], classes if name == "cross-entropy" else 1
