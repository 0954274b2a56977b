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
_ADAM_BETAS = (0.9, 0.999)
_ADAM_EPSILON = 1e-8
_LBFGS_MEMORY = 12
_LBFGS_ITERATIONS = 20  # in one step
_LBFGS_HALVINGS = 30
_ARMIJO = 1e-4  # the share of the promised fall in the loss that a move must achieve
_MUON_MOMENTUM = 0.9
_MUON_ADAM_BETAS = (0.9, 0.95)
_MUON_ADAM_DIVISOR = 3.0  # of Muon's rate, for the biases and the last layer...
_MUON_GAIN_DIVISOR = 0.45  # ...and for the columns' gains
_MUON_LAST_DECAY = 0.3  # the last layer's share of the weight decay
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # the quintic's coefficients, from Muon's authors


class Batch(NamedTuple):
    """Features and targets as [networks, rows, columns], and the loss to take of them."""

    x: Tensor
    y: Tensor
    loss: Loss


class Optimizer(Protocol):
    """An update rule for the weights of one `Net`."""

    def step(self, batch: Batch, lr_factor: float) -> Tensor:
        """Move the weights once, at `lr_factor` times the rate; return the scores before it."""


def make_optimizer(name: str, net: Net, lr: float, momentum: float, decay: float) -> Optimizer:
    """Return the optimizer that users call `name`."""
    if name == "sgd":
        return Sgd(net, lr, momentum, decay)
    if name == "lbfgs":
        return Lbfgs(net, lr, decay)
    return Adam(net, lr, decay, decoupled=name == "adamw")


class Sgd:
    """Gradient descent with momentum."""

    def __init__(self, net: Net, lr: float, momentum: float, decay: float) -> None:
        self.net, self.lr, self.momentum, self.decay = net, lr, momentum, decay
        self.velocity = torch.zeros_like(net.weights)

    def step(self, batch: Batch, lr_factor: float) -> Tensor:
        scores = self.net.backward(*batch)
        weights, change = self.net.weights, self.net.gradient
        if self.decay:
            change.add_(weights, alpha=self.decay)
        if self.momentum:
            change = self.velocity.mul_(self.momentum).add_(change)
        weights.sub_(change, alpha=lr_factor * self.lr)
        return scores


class AdamMoments:
    """Adam's running means m of a gradient and v of its square, and the update that they give."""

    def __init__(self, weights: Tensor, beta1: float, beta2: float) -> None:
        self.weights, self.beta1, self.beta2, self.steps = weights, beta1, beta2, 0
        self.mean, self.square = torch.zeros_like(weights), torch.zeros_like(weights)

    def update(self, gradient: Tensor, lr: float, lr_divisor: Tensor | None = None) -> None:
        """Subtract lr * m / (sqrt(v) + epsilon) from the weights, with m and v bias-corrected."""
        self.steps += 1
        self.mean.lerp_(gradient, 1 - self.beta1)
        self.square.lerp_(gradient * gradient, 1 - self.beta2)
        bias_correction1 = 1 - self.beta1**self.steps
        root_bias_correction2 = math.sqrt(1 - self.beta2**self.steps)
        denominator = self.square.sqrt().add_(_ADAM_EPSILON * root_bias_correction2)
        if lr_divisor is not None:
            denominator.mul_(lr_divisor)
        step_size = lr * root_bias_correction2 / bias_correction1
        self.weights.addcdiv_(self.mean, denominator, value=-step_size)


class Adam:
    """Adam or, if the weight decay is `decoupled`, AdamW."""

    def __init__(self, net: Net, lr: float, decay: float, decoupled: bool) -> None:
        self.net, self.lr, self.decay, self.decoupled = net, lr, decay, decoupled
        self.moments = AdamMoments(net.weights, *_ADAM_BETAS)

    def step(self, batch: Batch, lr_factor: float) -> Tensor:
        scores = self.net.backward(*batch)
        if self.decay and self.decoupled:
            self.net.weights.mul_(1 - lr_factor * self.lr * self.decay)
        elif self.decay:
            self.net.gradient.add_(self.net.weights, alpha=self.decay)
        self.moments.update(self.net.gradient, lr_factor * self.lr)
        return scores


class Lbfgs:
    """Up to 20 quasi-Newton moves a step, each halved until the loss falls. One network only."""

    def __init__(self, net: Net, lr: float, decay: float) -> None:
        self.net, self.lr, self.decay = net, lr, decay
        self.history: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=_LBFGS_MEMORY)

    def step(self, batch: Batch, lr_factor: float) -> Tensor:
        weights = self.net.weights

        def evaluate() -> tuple[float, Tensor, Tensor]:
            scores = self.net.backward(*batch)
            # Near the best weights, float32 cannot tell one loss from the next.
            loss = batch.loss.value(scores[0].cpu().double(), batch.y[0].cpu().double())
            penalty = self.decay / 2 * float(weights @ weights)
            return float(loss) + penalty, self.net.gradient.add(weights, alpha=self.decay), scores

        loss, gradient, scores = evaluate()
        for _ in range(_LBFGS_ITERATIONS):
            start, move = weights.clone(), self._direction(gradient) * (-lr_factor * self.lr)
            for _ in range(_LBFGS_HALVINGS):
                torch.add(start, move, out=weights)
                new_loss, new_gradient, _ = evaluate()
                if new_loss <= loss + _ARMIJO * float(gradient @ move):
                    break
                move /= 2
            if not new_loss < loss:
                weights.copy_(start)
                self.history.clear()
                break
            gradient_change = new_gradient - gradient
            if (curvature := float(move @ gradient_change)) > 1e-20:
                self.history.append((move, gradient_change, curvature))
            loss, gradient = new_loss, new_gradient
        return scores

    def _direction(self, gradient: Tensor) -> Tensor:
        """The two-loop recursion: the estimated inverse Hessian times the gradient."""
        if not self.history:
            return gradient / max(1.0, float(gradient.abs().sum()))
        direction, alphas = gradient.clone(), []
        for move, gradient_change, curvature in reversed(self.history):
            alphas.append(float(move @ direction) / curvature)
            direction.sub_(gradient_change, alpha=alphas[-1])
        _, gradient_change, curvature = self.history[-1]
        direction *= curvature / (gradient_change @ gradient_change)
        for move, gradient_change, curvature in self.history:
            direction.add_(
                move, alpha=alphas.pop() - float(gradient_change @ direction) / curvature
            )
        return direction


class Muon:
    """Orthogonalises each hidden layer's update; Adam moves the other weights.

    With U the Nesterov momentum of a layer's gradient, the step is -lr * U (U' U)^(-1/2).
    """

    def __init__(self, net: Stack, lr: float, decay: float) -> None:
        self.net, self.lr, self.decay = net, lr, decay
        self.hidden = [layer.weight for layer in net.layers[:-1]]
        size = sum(weight.numel() for weight in self.hidden)  # they lead the flat tensor
        self.gradient, self.other_gradient = net.gradient[:size], net.gradient[size:]
        self.momentum = torch.zeros_like(self.gradient)
        nesterov = torch.zeros_like(net.weights)
        self.nesterov = nesterov[:size]
        self.updates = [layer.weight for layer in net.parts(nesterov)[0][:-1]]
        lr_divisor = torch.full_like(net.weights, _MUON_ADAM_DIVISOR)
        net.parts(lr_divisor)[1].fill_(_MUON_GAIN_DIVISOR)
        self.lr_divisor = lr_divisor[size:]
        self.others = AdamMoments(net.weights[size:], *_MUON_ADAM_BETAS)

    def step(self, batch: Batch, lr_factor: float) -> Tensor:
        scores = self.net.backward(*batch)
        lr = lr_factor * self.lr
        self.momentum.lerp_(self.gradient, 1 - _MUON_MOMENTUM)
        torch.lerp(self.gradient, self.momentum, _MUON_MOMENTUM, out=self.nesterov)
        whiteners: list[Tensor] = []
        for _, same_width in groupby(self.updates, lambda update: update.shape[2]):
            grams = [torch.bmm(update.mT, update) for update in same_width]
            whiteners += _inverse_roots(torch.cat(grams)).chunk(len(grams))
        for weight, update, whitener in zip(self.hidden, self.updates, whiteners, strict=True):
            weight.baddbmm_(update, whitener, beta=1 - lr * self.decay, alpha=-lr)
        self.net.layers[-1].weight.mul_(1 - _MUON_LAST_DECAY * lr * self.decay)
        self.others.update(self.other_gradient, lr, self.lr_divisor)
        return scores


def _inverse_roots(grams: Tensor) -> Tensor:
    """Roughly each of [matrices, n, n] to the power of -1/2, by three Newton-Schulz iterations.

    From G scaled to a trace of 1, each takes F = a I + b G + c G G and then G = F G F, which
    moves G's eigenvalues towards 1. The product of the three F is then near G^(-1/2).
    """
    a, b, c = _NEWTON_SCHULZ
    trace = grams.diagonal(dim1=1, dim2=2).sum(1).add_(1e-18)[:, None, None]
    grams /= trace
    factors: list[Tensor] = []
    for _ in range(3):
        if factors:
            grams = torch.bmm(factors[-1], torch.bmm(grams, factors[-1]))
        factors.append(torch.baddbmm(grams, grams, grams, beta=b, alpha=c))
        factors[-1].diagonal(dim1=1, dim2=2).add_(a)
    return torch.bmm(torch.bmm(factors[0], factors[1]), factors[2]).mul_(trace.rsqrt_())
