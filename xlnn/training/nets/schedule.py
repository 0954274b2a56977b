"""The batches and the learning rate of a stack of networks, step by step."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from xlnn.model.ops import Indices
from xlnn.training.nets.loop import Batches, Round
from xlnn.training.options import NetworkOptions

_CHECKPOINTS = 12
_WARM_UP, _COOL_DOWN = 0.05, 0.3  # shares of the steps
_BLOCK = 64  # batches drawn at a time


@dataclass(frozen=True)
class Schedule:
    """A short warm-up, then the full learning rate, which falls to zero as the steps run out."""

    rounds: int  # each ends in a checkpoint
    steps: int
    constant_lr: bool

    @classmethod
    def of(cls, steps: int, per_epoch: int, options: NetworkOptions) -> Self:
        """Plan about this many steps, with checkpoints on whole epochs if there are enough."""
        if options.epochs:
            rounds, steps = options.epochs, options.epochs * per_epoch
        elif steps < _CHECKPOINTS / 2 * per_epoch:
            rounds = min(_CHECKPOINTS, steps)
        else:
            per_round = max(1, round(steps / per_epoch / _CHECKPOINTS)) * per_epoch
            rounds = round(steps / per_round)
            steps = rounds * per_round
        return cls(rounds, steps, constant_lr=options.lr is not None)

    def batches(
        self, train: Sequence[Indices], randoms: Sequence[np.random.Generator], size: int
    ) -> Batches:
        """Return the batches of a stack whose networks train on these rows."""
        streams = [_shuffled(*pair, size) for pair in zip(train, randoms, strict=True)]
        blocks = (torch.from_numpy(np.stack(parts, 1)) for parts in zip(*streams, strict=True))
        numbered = enumerate((rows for block in blocks for rows in block.unbind()), 1)

        def of_round(number: int) -> Round:
            last = round(self.steps * (number + 1) / self.rounds)
            for step, rows in numbered:
                yield rows, self._lr_factor(step)
                if step >= last:
                    return

        return of_round

    def _lr_factor(self, step: int) -> float:
        if self.constant_lr:
            return 1.0
        return min(step / self.steps / _WARM_UP, 1, (1 - (step - 1) / self.steps) / _COOL_DOWN)


def _shuffled(rows: Indices, random: np.random.Generator, size: int) -> Iterator[Indices]:
    """Endless passes over the rows, each in a new order, as blocks of [batches, size]."""
    waiting, wanted = rows[:0], _BLOCK * size
    while True:
        if len(waiting) < wanted:
            passes = np.tile(rows, (math.ceil((wanted - len(waiting)) / len(rows)), 1))
            waiting = np.concatenate([waiting, random.permuted(passes, axis=1).ravel()])
        yield waiting[:wanted].reshape(_BLOCK, size)
        waiting = waiting[wanted:]
