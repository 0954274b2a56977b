"""Update rules on flat tensors. Sgd and Adam do the arithmetic of their namesakes in torch.optim.

Those classes are not used because making one imports torch's compiler, which takes longer than
most fits.
"""

import math
from collections import deque
from itertools import groupby
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from xlnn.training.nets.losses import Loss
from xlnn.training.nets.networks import Net, Stack

DEFAULT_DECAYS = {"sgd": 0.0, "adam": 0.0, "adamw": 0.01, "lbfgs": 0.0}  # as in torch.optim
DEFAULT_RATES = {"sgd": 0.03, "adam": 0.005, "adamw": 0.005, "lbfgs": 1.0}


class Batch(NamedTuple):
    x: Tensor
    y: Tensor
    loss: Loss


class Optimizer(Protocol):
    def step(self, batch: Batch, pace: float) -> Tensor:
        """Move the weights once, at `pace` times the learning rate; return the earlier scores."""


def make_optimizer(name: str, net: Net, lr: float, momentum: float, decay: float) -> Optimizer:
    if name == "sgd":
        return Sgd(net, lr, momentum, decay)
    if name == "lbfgs":
        return Lbfgs(net, lr, decay)
    return Adam(net, lr, decay, decoupled=name == "adamw")


class Sgd:
    def __init__(self, net: Net, lr: float, momentum: float, decay: float) -> None:
        self.net, self.lr, self.momentum, self.decay = net, lr, momentum, decay
        self.velocity = torch.zeros_like(net.weights)

    def step(self, batch: Batch, pace: float) -> Tensor:
        scores = self.net.backward(*batch)
        weights, change = self.net.weights, self.net.gradient
        if self.decay:
            change.add_(weights, alpha=self.decay)
        if self.momentum:
            change = self.velocity.mul_(self.momentum).add_(change)
        weights.sub_(change, alpha=pace * self.lr)
        return scores


class Moments:
    """Adam's running means of a gradient and of its square."""

    def __init__(self, weights: Tensor, first: float, second: float) -> None:
        self.weights, self.first, self.second, self.count = weights, first, second, 0
        self.mean, self.square = torch.zeros_like(weights), torch.zeros_like(weights)

    def move(self, gradient: Tensor, lr: float, slowness: Tensor | None = None) -> None:
        self.count += 1
        self.mean.lerp_(gradient, 1 - self.first)
        self.square.lerp_(gradient * gradient, 1 - self.second)
        warmth = math.sqrt(1 - self.second**self.count)
        size = self.square.sqrt().add_(1e-8 * warmth)
        size = size if slowness is None else size.mul_(slowness)
        self.weights.addcdiv_(self.mean, size, value=-lr * warmth / (1 - self.first**self.count))


class Adam:
    def __init__(self, net: Net, lr: float, decay: float, decoupled: bool) -> None:
        self.net, self.lr, self.decay, self.decoupled = net, lr, decay, decoupled
        self.moments = Moments(net.weights, 0.9, 0.999)

    def step(self, batch: Batch, pace: float) -> Tensor:
        scores = self.net.backward(*batch)
        if self.decay and self.decoupled:
            self.net.weights.mul_(1 - pace * self.lr * self.decay)
        elif self.decay:
            self.net.gradient.add_(self.net.weights, alpha=self.decay)
        self.moments.move(self.net.gradient, pace * self.lr)
        return scores


class Lbfgs:
    """Up to 20 quasi-Newton moves a step, each halved until the loss falls. One network only."""

    def __init__(self, net: Net, lr: float, decay: float) -> None:
        self.net, self.lr, self.decay = net, lr, decay
        self.history: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=12)

    def step(self, batch: Batch, pace: float) -> Tensor:
        weights = self.net.weights

        def measure() -> tuple[float, Tensor, Tensor]:
            scores = self.net.backward(*batch)
            # Near the best weights, float32 cannot tell one loss from the next.
            loss = batch.loss.value(scores[0].cpu().double(), batch.y[0].cpu().double())
            penalty = self.decay / 2 * float(weights @ weights)
            return float(loss) + penalty, self.net.gradient.add(weights, alpha=self.decay), scores

        loss, gradient, scores = measure()
        for _ in range(20):
            start, move = weights.clone(), self._direction(gradient) * (-pace * self.lr)
            for _ in range(30):
                torch.add(start, move, out=weights)
                new_loss, new_gradient, _ = measure()
                if new_loss <= loss + 1e-4 * float(gradient @ move):
                    break
                move /= 2
            if not new_loss < loss:
                weights.copy_(start)
                self.history.clear()
                break
            turn = new_gradient - gradient
            if (curvature := float(move @ turn)) > 1e-20:
                self.history.append((move, turn, curvature))
            loss, gradient = new_loss, new_gradient
        return scores

    def _direction(self, gradient: Tensor) -> Tensor:
        if not self.history:
            return gradient / max(1.0, float(gradient.abs().sum()))
        direction, shares = gradient.clone(), []
        for move, turn, curvature in reversed(self.history):
            shares.append(float(move @ direction) / curvature)
            direction.sub_(turn, alpha=shares[-1])
        _, turn, curvature = self.history[-1]
        direction *= curvature / (turn @ turn)
        for move, turn, curvature in self.history:
            direction.add_(move, alpha=shares.pop() - float(turn @ direction) / curvature)
        return direction


class Muon:
    """Evens out each hidden layer's update over its directions; Adam moves the other weights."""

    def __init__(self, net: Stack, lr: float, decay: float) -> None:
        self.net, self.lr, self.decay = net, lr, decay
        self.hidden = [layer.weight for layer in net.layers[:-1]]
        size = sum(weight.numel() for weight in self.hidden)
        self.gradient, self.other_gradient = net.gradient[:size], net.gradient[size:]
        self.momentum = torch.zeros_like(self.gradient)
        ahead, slowness = (
            torch.zeros_like(net.weights),
            torch.full_like(net.weights, 3.0),
        )
        self.ahead = ahead[:size]
        self.updates = [layer.weight for layer in net.parts(ahead)[0][:-1]]
        net.parts(slowness)[1].fill_(0.45)
        self.slowness = slowness[size:]
        self.others = Moments(net.weights[size:], 0.9, 0.95)

    def step(self, batch: Batch, pace: float) -> Tensor:
        scores = self.net.backward(*batch)
        lr = pace * self.lr
        self.momentum.lerp_(self.gradient, 0.1)
        torch.lerp(self.gradient, self.momentum, 0.9, out=self.ahead)
        whiteners: list[Tensor] = []
        for _, alike in groupby(self.updates, lambda update: update.shape[2]):
            grams = [torch.bmm(update.mT, update) for update in alike]
            whiteners += _inverse_roots(torch.cat(grams)).chunk(len(grams))
        for weight, update, whitener in zip(self.hidden, self.updates, whiteners, strict=True):
            weight.baddbmm_(update, whitener, beta=1 - lr * self.decay, alpha=-lr)
        self.net.layers[-1].weight.mul_(1 - 0.3 * lr * self.decay)
        self.others.move(self.other_gradient, lr, self.slowness)
        return scores


def _inverse_roots(grams: Tensor) -> Tensor:
    """Roughly each matrix to the power of -1/2, by three rounds of the Newton-Schulz iteration."""
    size = grams.diagonal(dim1=1, dim2=2).sum(1).add_(1e-18)[:, None, None]
    grams /= size
    factors = []
    for turn in range(3):
        factor = torch.baddbmm(grams, grams, grams, beta=-4.775, alpha=2.0315)
        factor.diagonal(dim1=1, dim2=2).add_(3.4445)
        factors.append(factor)
        if turn < 2:
            grams = torch.bmm(factor, torch.bmm(grams, factor))
    return torch.bmm(torch.bmm(factors[0], factors[1]), factors[2]).mul_(size.rsqrt_())
