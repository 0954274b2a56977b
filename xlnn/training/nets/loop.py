"""The one training loop. Its learners go through their rounds in step and keep the same round."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from xlnn.errors import TrainingError
from xlnn.model.ops import Floats, Indices
from xlnn.training.base import LossLog
from xlnn.training.nets.losses import Loss
from xlnn.training.nets.networks import Net
from xlnn.training.nets.optimizers import Batch, Optimizer
from xlnn.training.runtime import Runtime

# For each step, the rows as [networks, batch] and the factor on the learning rate.
Round = Iterator[tuple[Tensor | slice, float]]
Batches = Callable[[int], Round]  # of a round's number

_BATCH_PER_ROOT_ROW, _BATCH_RANGE = 2.5, (32, 256)
_EVALUATED_ROWS = 1024  # at a time
_PROBE_ROWS = 256  # that show the loss before training
_STEPS_PER_TURN = 16  # under a time limit
_LEAST_GAIN = 2e-4  # the share by which a loss must fall to renew the patience
_LR_CUT = 0.3
_DIVERGED = 100  # times the loss before training


@dataclass
class Learner:
    """A network or a stack of them, with its rows. Row numbers are [networks, rows]."""

    net: Net
    optimizer: Optimizer
    loss: Loss
    x: Tensor
    y: Tensor
    batches: Batches
    held: Tensor
    logged: Tensor | None = None  # training rows to log the loss of; by default, each batch's own
    averaging: float = 0.0  # if not 0, the weights that count are a mean of about this many steps
    precision: torch.dtype = torch.float32  # of the arithmetic; `x` may be narrower
    steps: int = 0
    _batch_results: list[tuple[Tensor, Tensor]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.weights = self.net.weights.clone() if self.averaging else self.net.weights

    def train(self, steps: Round, most: int | None, lr_factor: float, runtime: Runtime) -> bool:
        """Take at most this many of the steps. Return whether there may be more."""
        before = self.steps
        for rows, scheduled in islice(steps, most):
            runtime.check_cancelled()
            x, y = self._take(rows)
            scores = self.optimizer.step(Batch(x, y, self.loss), scheduled * lr_factor)
            self.steps += 1
            if self.logged is None:
                self._batch_results.append((scores, y))
            if self.averaging:
                self.weights.lerp_(self.net.weights, 1 / min(self.steps, self.averaging))
        return self.steps - before == most

    def end_round(self) -> Floats:
        """Return `Loss.totals` for the round's training rows and for the held rows, as [2, 3]."""
        if self.logged is None:
            scores, y = (torch.cat(part, 1) for part in zip(*self._batch_results, strict=True))
            self._batch_results.clear()
            return np.stack([self.loss.totals(scores, y), self.evaluate(self.held)])
        return np.stack([self.evaluate(self.logged), self.evaluate(self.held)])

    def evaluate(self, rows: Tensor) -> Floats:
        """Return `Loss.totals` for these rows."""
        totals = np.zeros(3)
        for start in range(0, rows.shape[1], _EVALUATED_ROWS):
            x, y = self._take(rows[:, start : start + _EVALUATED_ROWS])
            totals += self.loss.totals(self.net.forward(x, self.weights), y)
        return totals

    def _take(self, rows: Tensor | slice) -> tuple[Tensor, Tensor]:
        if isinstance(rows, slice):
            return self.x[None, rows], self.y[None, rows]
        rows = rows.to(self.x.device)
        return torch.embedding(self.x, rows).to(self.precision), torch.embedding(self.y, rows)


def usual_batch(rows: int) -> int:
    """Return a batch size for this many rows: a power of two that grows with their root."""
    size = 2 ** round(math.log2(_BATCH_PER_ROOT_ROW * math.sqrt(rows)))
    return int(np.clip(size, *_BATCH_RANGE))


def side_by_side(rows: Sequence[Indices], most: int | None = None) -> Tensor:
    """Return [networks, rows]. Shorter lists start again, and long ones are thinned evenly."""
    width = min(max(map(len, rows)), most or math.inf)
    spread = [part[:: max(len(part) // max(width, 1), 1)] for part in rows]
    return torch.from_numpy(np.stack([np.resize(part, int(width)) for part in spread]))


@dataclass(frozen=True)
class Stopping:
    """When training ends. A round is an epoch, or the stretch between two checkpoints."""

    rounds: int  # at most
    patience: int | None = None  # rounds without a new best; None runs them all and keeps the last
    tolerance: float = 0.0  # only stop when the loss is this share above the best
    lr_cuts: int = 0  # times that running out of patience lowers the learning rate instead


def train_learners(
    learners: Sequence[Learner],
    stopping: Stopping,
    runtime: Runtime,
    *,
    classify: bool,
    threaded: bool = False,
    epochs: Callable[[int], float] = float,
) -> LossLog:
    """Train, leave each net with the weights to keep, and return the log.

    `epochs` gives the passes over the rows that a number of rounds have made.
    """
    probe = torch.arange(min(len(learners[0].x), _PROBE_ROWS)).expand(len(learners[0].held), -1)
    count, total, _ = learners[0].evaluate(probe)
    initial_loss = total / count
    history: list[Floats] = []
    passes: list[float] = []
    best, best_round, gained_at, lr_cuts = math.inf, 0, 0, 0
    for number in range(stopping.rounds):
        history.append(_train_round(learners, number, _LR_CUT**lr_cuts, runtime, threaded))
        passes.append(epochs(number + 1))
        train, held = history[-1][:, 0]
        monitored = held if learners[0].held.numel() else train
        if not math.isfinite(train + monitored):
            raise _diverged(passes[-1])
        runtime.progress((number + 1) / stopping.rounds, math.ceil(passes[-1]), monitored)
        if monitored < best * (1 - _LEAST_GAIN) - 1e-12:
            gained_at = number
        if monitored < best or stopping.patience is None:
            best, best_round = monitored, number
            for learner in learners:
                learner.net.keep(learner.weights)
        if number + 1 < stopping.rounds and runtime.out_of_time():
            break
        stale = stopping.patience is not None and number - gained_at >= stopping.patience
        if stale and monitored >= best * (1 + stopping.tolerance):
            if lr_cuts == stopping.lr_cuts:
                break
            gained_at, lr_cuts = number, lr_cuts + 1
    if history[best_round][0, 0] > _DIVERGED * max(initial_loss, 1):
        raise _diverged(passes[best_round])
    (train_loss, held_loss), (train_right, held_right) = np.array(history).T
    accuracy = (train_right, held_right) if classify else (None, None)
    return LossLog(learners[0].loss.label, np.array(passes), train_loss, held_loss, *accuracy)


def _train_round(
    learners: Sequence[Learner], number: int, lr_factor: float, runtime: Runtime, threaded: bool
) -> Floats:
    """Return the round's means as [training or held rows, loss or accuracy]; NaN for no rows."""
    # Under a time limit the learners take short turns, so that the deadline finds them level.
    turn = _STEPS_PER_TURN if runtime.timed else None
    jobs = [partial(one.train, one.batches(number), turn, lr_factor, runtime) for one in learners]
    while any(runtime.together(jobs) if threaded else [job() for job in jobs]):
        if runtime.out_of_time():
            break
    ends = [one.end_round for one in learners]
    pooled = np.sum(runtime.together(ends) if threaded else [end() for end in ends], 0)
    return np.asarray(pooled[:, 1:] / np.where(pooled[:, :1], pooled[:, :1], np.nan))


def _diverged(epoch: float) -> TrainingError:
    return TrainingError(
        f"The loss blew up by epoch {math.ceil(epoch)}: each step overshot, so the errors grew "
        "instead of shrinking. Lower lr (try a tenth of it), or set scale to standard."
    )
