"""Each hand-written derivative against autograd."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from tests.training.tables import curved
from xlnn.training.auto.calibration import solve_weights
from xlnn.training.auto.members.kernel_space import KernelSpace
from xlnn.training.auto.members.ridge import Ridge
from xlnn.training.auto.tuning import TUNING
from xlnn.training.encoding.columns import Columns, encode
from xlnn.training.nets.losses import LOSSES
from xlnn.training.nets.networks import Stack

ACTIVATIONS = {
    "relu": functional.relu,
    "leaky-relu": functional.leaky_relu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "none": lambda x: x,
}


def normal(*shape, seed=0, dtype=torch.float64):
    return torch.tensor(np.random.default_rng([seed, *shape]).normal(size=shape), dtype=dtype)


def targets(loss, *shape):
    values = normal(*shape, seed=1)
    if loss == "cross-entropy":
        return functional.one_hot(values.argmax(-1), shape[-1]).double()
    return (values > 0).double() if loss == "bce" else values


@pytest.mark.parametrize(
    ("activation", "loss"),
    [(name, "mse") for name in ACTIVATIONS] + [("relu", name) for name in LOSSES if name != "mse"],
)
def test_backpropagation_through_a_stack_with_column_gains(activation, loss):
    outputs, columns = 3 if loss == "cross-entropy" else 1, torch.tensor([0, 0, 1, 2, 2])
    stack = Stack(2, [5, 4, 3, outputs], activation, torch.device("cpu"), columns)
    stack.weights.copy_(normal(len(stack.weights)))
    x, y = normal(2, 9, 5).float(), targets(loss, 2, 9, outputs).float()
    weights = stack.weights.clone().requires_grad_()
    (first, *others), gains = stack.parts(weights)
    scores = (x * gains[:, columns].mT) @ first.weight + first.bias
    for layer in others:
        scores = ACTIVATIONS[activation](scores) @ layer.weight + layer.bias
    sum(map(LOSSES[loss].value, scores, y)).backward()

    stack.backward(x, y, LOSSES[loss])

    torch.testing.assert_close(stack.gradient, weights.grad, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("outputs", [1, 3])
def test_the_gradient_of_the_marginal_likelihood(outputs):
    columns = Columns(curved(40).x, (False,) * 4 + (True,), most_flags=8)
    encoder = columns.shaped(3)
    features, y = encode(encoder, columns.x, torch.float64), normal(40, outputs)
    space = KernelSpace(encoder, features, TUNING.kernel)
    space.logs += 0.3 * normal(len(space.logs))
    logs = space.logs.clone().requires_grad_()
    scales, warps, shape = logs.split([len(space.scales), len(space.warps), 5])
    z = space.place(
        features, space.initial_slopes * (scales[space.columns] + warps + shape[0]).exp()
    )
    _, signal, noise, trend, roughness = shape.exp()
    distance = (z[:, None] - z).square().sum(2).clamp_min(1e-6).sqrt()
    k = signal * (-distance).exp() * (1 + distance / (1 + roughness)) + trend * z @ z.T
    k = k + (noise + TUNING.kernel.least_noise) * torch.eye(40)
    (outputs * k.logdet() + (y * torch.linalg.solve(k, y)).sum()).backward()

    torch.testing.assert_close(space.gradient(features, y), logs.grad, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("logistic", [False, True])
def test_a_ridges_newton_step(logistic):
    design, y = normal(50, 4), targets("bce", 50, 1)
    penalty, start = torch.tensor([0.1, 1, 2, 3]).double(), 0.2 * normal(4)

    def objective(w):
        scores = design @ w
        losses = (
            functional.softplus(scores) - y[:, 0] * scores
            if logistic
            else (scores - y[:, 0]) ** 2 / 2
        )
        return losses.sum() + (penalty * w**2).sum() / 2

    hessian = torch.autograd.functional.hessian(objective, start)
    step = torch.linalg.solve(hessian, torch.autograd.functional.jacobian(objective, start))

    weights, _ = Ridge(design, y, penalty, logistic).newton(start[None])

    torch.testing.assert_close(weights[0], start - step)


@pytest.mark.parametrize(("loss", "outputs"), [("mse", 1), ("bce", 1), ("cross-entropy", 3)])
def test_the_blends_weights_leave_no_gradient(loss, outputs):
    y = targets(loss, 200, outputs)
    design, mean = normal(2, 200, outputs) + y, np.array([0.7, 0.3])

    found, _ = solve_weights(design.numpy(), y.numpy(), loss != "mse", mean, 5 * np.eye(2))

    weights = torch.tensor(found, requires_grad=True)
    total = LOSSES[loss].value(torch.tensordot(weights, design, 1), y) * (
        100 if loss == "mse" else 200
    )
    (total + 2.5 * (weights - torch.tensor(mean)).square().sum()).backward()
    assert weights.grad.abs().max() < 0.02
