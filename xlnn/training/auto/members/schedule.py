"""The batches and the pace of `auto`'s networks."""

import math
import threading
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from xlnn.model.ops import Indices
from xlnn.settings import Settings
from xlnn.training.nets.loop import Batches
from xlnn.training.runtime import Runtime

_CHECKPOINTS = 12
_BLOCK = 64  # batches drawn at a time


class Schedule:
    """A short warm-up, then the full pace, which falls to zero as the steps run out.

    Under a time limit there are as many steps as the speed so far allows.
    """

    def __init__(
        self, steps: int, per_epoch: int, settings: Settings, runtime: Runtime, reserve: float
    ) -> None:
        self.rounds, self.steps = _rounds(settings.epochs, steps, per_epoch)
        self.wanted, self.steady = self.steps, settings.lr is not None
        self.runtime, self.reserve = runtime, reserve
        self.timed = runtime.limit < math.inf and not settings.epochs
        self.ends, self.began, self.lock = [0], 0.0, threading.Lock()

    def end(self, number: int) -> int:
        """The step that ends a round. It is settled once, so that every stack takes as many."""
        with self.lock:
            if number + 1 == len(self.ends):
                done = self.ends[-1]
                if self.timed and done:
                    self._fit_in_time(done)
                end = max(done + 1, round(self.steps * (number + 1) / self.rounds))
                if self.timed and not done:  # a short first round shows how long a step takes
                    end, self.began = min(end, 16), self.runtime.left()
                self.ends.append(end)
            return self.ends[number + 1]

    def _fit_in_time(self, done: int) -> None:
        left = self.runtime.left()
        affordable = done * (1 + (left - self.reserve) / max(self.began - left, 1e-6))
        self.steps = int(max(min(affordable, self.wanted), done + 1))
        if len(self.ends) == self.rounds and self.steps < self.wanted:
            self.runtime.hurried = True

    def batches(
        self, train: Sequence[Indices], randoms: Sequence[np.random.Generator], size: int
    ) -> Batches:
        """For a stack whose networks train on these rows."""
        streams = [_shuffled(*pair, size) for pair in zip(train, randoms, strict=True)]
        blocks = (torch.from_numpy(np.stack(parts, 1)) for parts in zip(*streams, strict=True))
        numbered = enumerate((rows for block in blocks for rows in block.unbind()), 1)

        def of_round(number: int) -> Iterator[tuple[Tensor, float]]:
            end = self.end(number)
            for step, rows in numbered:
                pace = min(step / self.steps / 0.05, 1, (1 - (step - 1) / self.steps) / 0.3)
                yield rows, 1.0 if self.steady else max(pace, 0)
                if step >= end:
                    return

        return of_round


def _rounds(epochs: int | None, steps: int, per_epoch: int) -> tuple[int, int]:
    """The numbers of checkpoints and of steps. Checkpoints fall on whole epochs if they can."""
    if epochs:
        return epochs, epochs * per_epoch
    if steps < 6 * per_epoch:
        return min(_CHECKPOINTS, steps), steps
    per_round = max(1, round(steps / per_epoch / _CHECKPOINTS)) * per_epoch
    rounds = round(steps / per_round)
    return rounds, rounds * per_round


def _shuffled(rows: Indices, random: np.random.Generator, size: int) -> Iterator[Indices]:
    """Endless passes over the rows, each in a new order, as blocks of [batches, size]."""
    waiting, wanted = rows[:0], _BLOCK * size
    while True:
        if len(waiting) < wanted:
            passes = np.tile(rows, (math.ceil((wanted - len(waiting)) / len(rows)), 1))
            waiting = np.concatenate([waiting, random.permuted(passes, axis=1).ravel()])
        yield waiting[:wanted].reshape(_BLOCK, size)
        waiting = waiting[wanted:]
