"""The one training loop. Its learners go through their rounds in step and keep the same round."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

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

# A round's number -> for each of its steps, the rows as [networks, batch] and the pace.
Batches = Callable[[int], Iterator[tuple[Tensor | slice, float]]]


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
    shown: Tensor | None = None  # training rows to log the loss of; by default, each batch's own
    memory: float = 0.0  # if not 0, the weights that count are a mean over about this many steps
    precision: torch.dtype = torch.float32  # of the arithmetic; `x` may be narrower
    steps: int = 0

    def __post_init__(self) -> None:
        self.weights = self.net.weights.clone() if self.memory else self.net.weights

    def take(self, rows: Tensor | slice) -> tuple[Tensor, Tensor]:
        if isinstance(rows, slice):
            return self.x[None, rows], self.y[None, rows]
        rows = rows.to(self.x.device)
        return torch.embedding(self.x, rows).to(self.precision), torch.embedding(self.y, rows)

    def advance(self, number: int, slowdown: float, stop: Callable[[], bool]) -> Floats:
        """Train for a round. Return `totals` for the training rows and for the held rows."""
        met: list[tuple[Tensor, Tensor]] = []
        for rows, pace in self.batches(number):
            x, y = self.take(rows)
            scores = self.optimizer.step(Batch(x, y, self.loss), pace * slowdown)
            self.steps += 1
            if self.shown is None:
                met.append((scores, y))
            if self.memory:
                self.weights.lerp_(self.net.weights, 1 / min(self.steps, self.memory))
            if stop():
                break
        if self.shown is None:
            train = self.loss.totals(*(torch.cat(part, 1) for part in zip(*met, strict=True)))
        else:
            train = self.measure(self.shown)
        return np.stack([train, self.measure(self.held)])

    def measure(self, rows: Tensor) -> Floats:
        totals = np.zeros(3)
        for start in range(0, rows.shape[1], 1024):
            x, y = self.take(rows[:, start : start + 1024])
            totals += self.loss.totals(self.net.scores(x, self.weights), y)
        return totals


def usual_batch(rows: int) -> int:
    return int(min(256, max(32, 2 ** round(math.log2(2.5 * math.sqrt(rows))))))


def side_by_side(rows: Sequence[Indices], most: int | None = None) -> Tensor:
    """[networks, rows]. Shorter lists start again, and long ones are thinned evenly."""
    width = min(max(map(len, rows)), most or math.inf)
    spread = [part[:: max(len(part) // max(width, 1), 1)] for part in rows]
    return torch.from_numpy(np.stack([np.resize(part, int(width)) for part in spread]))


@dataclass(frozen=True)
class Stopping:
    rounds: int  # at most
    patience: int | None = None  # rounds without a new best; None runs them all and keeps the last
    margin: float = 0.0  # only stop when the loss is this share above the best
    slowdowns: int = 0  # times that running out of patience lowers the pace instead


def run(
    learners: Sequence[Learner],
    stopping: Stopping,
    runtime: Runtime,
    *,
    classify: bool,
    reserve: float = 0.0,
    threaded: bool = False,
    epochs: Callable[[int], float] = float,
) -> LossLog:
    """Train, leave each net with the weights to keep, and return the log.

    `reserve` is the seconds of the time limit that the caller needs afterwards.
    """
    rows = torch.arange(min(len(learners[0].x), 256)).expand(len(learners[0].held), -1)
    count, untrained, _ = learners[0].measure(rows)
    untrained /= count
    if runtime.limit < math.inf:  # each round ends by scoring the held rows, which takes time too
        began, held_rows = time.perf_counter(), sum(one.held.numel() for one in learners)
        learners[0].measure(rows)
        reserve += (time.perf_counter() - began) * held_rows / count / 2
    history: list[Floats] = []
    passes: list[float] = []
    best, best_round, gained_at, slowdowns = math.inf, 0, 0, 0
    for number in range(stopping.rounds):
        # So that the last learner is not the one to go short, each has its share of the time left.
        share = max(min(runtime.left(), 1e9) - reserve, 0) / len(learners)
        jobs = [partial(_advance, one, number, 0.3**slowdowns, share, runtime) for one in learners]
        history.append(_means(runtime.together(jobs) if threaded else [job() for job in jobs]))
        passes.append(epochs(number + 1))
        train, held = history[-1][:, 0]
        watched = held if learners[0].held.numel() else train
        if not math.isfinite(train + watched):
            raise _blown_up(passes[-1])
        runtime.progress((number + 1) / stopping.rounds, math.ceil(passes[-1]), watched)
        if watched < best * (1 - 2e-4) - 1e-12:
            gained_at = number
        if watched < best or stopping.patience is None:
            best, best_round = watched, number
            for learner in learners:
                learner.net.keep(learner.weights)
        if number + 1 < stopping.rounds and runtime.late(reserve):
            break
        stale = stopping.patience is not None and number - gained_at >= stopping.patience
        if stale and watched >= best * (1 + stopping.margin):
            if slowdowns == stopping.slowdowns:
                break
            gained_at, slowdowns = number, slowdowns + 1
    if history[best_round][0, 0] > 100 * max(untrained, 1):
        raise _blown_up(passes[best_round])
    (train_loss, held_loss), (train_right, held_right) = np.array(history).T
    accuracy = (train_right, held_right) if classify else (None, None)
    return LossLog(learners[0].loss.words, np.array(passes), train_loss, held_loss, *accuracy)


def _advance(
    learner: Learner, number: int, slowdown: float, seconds: float, runtime: Runtime
) -> Floats:
    keep = runtime.left() - seconds if runtime.limit < math.inf else 0
    return learner.advance(number, slowdown, partial(runtime.late, keep))


def _means(totals: Sequence[Floats]) -> Floats:
    """[shown or held, loss or accuracy]; NaN where there are no rows."""
    pooled = np.sum(totals, 0)
    return np.asarray(pooled[:, 1:] / np.where(pooled[:, :1], pooled[:, :1], np.nan))


def _blown_up(epoch: float) -> TrainingError:
    return TrainingError(
        f"The loss blew up by epoch {math.ceil(epoch)}: each step overshot, so the errors grew "
        "instead of shrinking. Lower lr (try a tenth of it), or set scale to standard."
    )
