"""Train one network for each split of a table, stacked so that they share each step's overhead."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from xlnn.common.statistics import thinned
from xlnn.model.features import Encoder
from xlnn.model.members import Layer, Layers
from xlnn.model.ops import Floats
from xlnn.training.auto.problem import Problem
from xlnn.training.base import LossLog
from xlnn.training.encoding.columns import encode
from xlnn.training.nets.loop import Learner, Stopping, side_by_side, train_learners
from xlnn.training.nets.networks import Stack, check_size
from xlnn.training.nets.optimizers import (
    DEFAULT_DECAYS,
    DEFAULT_RATES,
    Muon,
    Optimizer,
    make_optimizer,
)
from xlnn.training.nets.schedule import Schedule
from xlnn.training.splits import Split

# Multiplications in one network's forward pass over a batch, above which it pays...
_HALF_PRECISION_WORK = 1.2e6  # ...to convert to bfloat16
_TWO_STACKS_WORK = 5e6  # ...to share the networks between two threads
_LARGE_TABLE = 10_000_000  # features, above which they are held in bfloat16 on any processor
_LOGGED_ROWS = 200  # of each network's training rows
_CENTRING_ROWS = 5_000
_LARGEST_HALF = 1e4  # a weight that float16 holds with room to spare


@dataclass(frozen=True)
class StackRecipe:
    """What the networks are, unless an option says otherwise."""

    encoder: Encoder
    hidden: tuple[int, ...]
    steps: int
    batch: int
    decay: float


@dataclass(frozen=True)
class StackData:
    """The rows that the networks learn from and are tested on, with one split for each."""

    table: Floats
    targets: Floats
    splits: Sequence[Split]  # those with held rows come first


def train_stacks(
    problem: Problem, recipe: StackRecipe, data: StackData
) -> tuple[list[Layers], LossLog]:
    """Return a trained network for each split, and their pooled log."""
    runtime, encoder = problem.runtime, recipe.encoder
    options, tuning = problem.options.network, problem.tuning.networks
    sizes = [len(encoder.columns), *recipe.hidden, data.targets.shape[1]]
    check_size(sizes, problem.options.formulas)
    longest = max(len(split.train) for split in data.splits)
    batch = options.batch_size or recipe.batch
    size = longest if batch == "full" else min(batch, longest)
    per_epoch, work = math.ceil(longest / size), size * sum(a * b for a, b in pairwise(sizes))
    narrow = work > _HALF_PRECISION_WORK and not options.scale and _has_bfloat16(runtime.device)
    precision = torch.bfloat16 if narrow else torch.float32
    mean, scale, variance = _centring(encoder, data.table, centre=not options.scale)
    large = len(data.table) * sizes[0] > _LARGE_TABLE and not options.scale
    x = encode(encoder, data.table, torch.bfloat16 if large else precision, mean, scale).to(
        runtime.device
    )
    y = torch.as_tensor(data.targets, dtype=torch.float32).to(runtime.device)
    schedule = Schedule.of(recipe.steps, per_epoch, options)
    columns = torch.from_numpy(np.unique(encoder.columns, return_inverse=True)[1])
    threaded = work > _TWO_STACKS_WORK and runtime.device.type == "cpu"
    stacks, learners = [], []
    for numbers in _stack_members(data.splits, threaded, singly=options.optimizer == "lbfgs"):
        stack = Stack(
            len(numbers), sizes, options.hidden_activation, runtime.device, columns, precision
        )
        randoms = [problem.random(f"network {number}") for number in numbers]
        _initialise(stack, randoms, variance, problem)
        train = [data.splits[number].train for number in numbers]
        learner = Learner(
            stack,
            _optimizer(stack, problem, recipe),
            problem.loss(options.loss),
            x,
            y,
            schedule.batches(train, randoms, size),
            held=side_by_side([data.splits[number].held for number in numbers]),
            logged=side_by_side(train, _LOGGED_ROWS),
            precision=precision,
            averaging=max(1.0, tuning.averaged_steps * schedule.steps),
        )
        stacks.append(stack)
        learners.append(learner)
    # Earlier rows cannot tell when the networks for new rows have learnt what is new in the latest.
    whole_way = options.epochs or problem.plan.forward
    log = train_learners(
        learners,
        Stopping(
            schedule.rounds,
            patience=None if whole_way else tuning.patience,
            tolerance=tuning.tolerance,
        ),
        runtime,
        classify=problem.classify,
        threaded=threaded,
        epochs=lambda _: round(learners[0].steps / per_epoch, 2),
    )
    return [_stored(net, mean, scale) for stack in stacks for net in stack.export()], log


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the processor multiplies it natively, which is several times faster than float32."""
    has = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(has.get("avx512_bf16") or has.get("amx_bf16"))


def _centring(encoder: Encoder, table: Floats, centre: bool) -> tuple[Tensor, Tensor, float]:
    """What to take from each feature and multiply it by, and the variance that all then have."""
    features = encode(encoder, thinned(table, _CENTRING_ROWS))
    mean, spread = features.mean(0), features.std(0, correction=0)
    scale, lines = torch.ones_like(mean), slice(len(encoder.numbers))
    if centre:
        scale[lines] /= spread[lines] + 1e-6
    else:
        mean.zero_()
    return mean, scale, float((spread * scale).square().sum())


def _stack_members(splits: Sequence[Split], threaded: bool, singly: bool) -> list[list[int]]:
    """Which networks share a stack. The count of cores plays no part, so it changes no number."""
    if singly:
        return [[number] for number in range(len(splits))]
    tested = sum(len(split.held) > 0 for split in splits)
    cuts = [0, (tested + 1) // 2 if threaded else tested, tested, len(splits)]
    return [list(range(start, end)) for start, end in pairwise(cuts) if end > start]


def _initialise(
    stack: Stack, randoms: list[np.random.Generator], variance: float, problem: Problem
) -> None:
    """LeCun's normal weights, and a last bias that predicts the average."""
    for number, layer in enumerate(stack.layers):
        shape = layer.weight.shape[1:]
        gain = (shape[0] if number else variance + 1e-6) ** -0.5
        gain *= problem.tuning.networks.last_layer_gain if layer is stack.layers[-1] else 1
        drawn = np.stack([random.standard_normal(shape, np.float32) for random in randoms])
        layer.weight.copy_(torch.from_numpy(drawn) * gain)
    stack.layers[-1].bias.copy_(problem.inverse_link(torch.from_numpy(problem.y.mean(0))))


def _optimizer(stack: Stack, problem: Problem, recipe: StackRecipe) -> Optimizer:
    options = problem.options.network
    decay = options.weight_decay
    if options.optimizer is None:
        return Muon(
            stack,
            options.lr or problem.tuning.networks.lr,
            recipe.decay if decay is None else decay,
        )
    lr = options.lr or DEFAULT_RATES[options.optimizer]
    decay = DEFAULT_DECAYS[options.optimizer] if decay is None else decay
    return make_optimizer(options.optimizer, stack, lr, options.momentum or 0, decay)


def _stored(net: Layers, mean: Tensor, scale: Tensor) -> Layers:
    """Fold the features' centring into the first layer, and keep the weights in half precision."""
    first, *others = net.layers
    weights = [first.weight * scale.numpy()[:, None], *(layer.weight for layer in others)]
    if all(np.abs(weight).max(initial=0) < _LARGEST_HALF for weight in weights):
        weights = [weight.astype(np.float16) for weight in weights]
    biases = [first.bias - mean.numpy() @ weights[0], *(layer.bias for layer in others)]
    return Layers(tuple(map(Layer, weights, biases)))
