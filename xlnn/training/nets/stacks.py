"""Train one network for each split of a table, stacked so that they share each step's overhead."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from xlnn.model.features import Encoder
from xlnn.model.members import Layer, Layers
from xlnn.model.ops import Floats
from xlnn.settings import Settings
from xlnn.training.auto.members.schedule import Schedule
from xlnn.training.auto.problem import Problem
from xlnn.training.base import LossLog
from xlnn.training.encoding import encode
from xlnn.training.nets.loop import Learner, Stopping, run, side_by_side
from xlnn.training.nets.networks import Stack, activation, check_size
from xlnn.training.nets.optimizers import (
    DEFAULT_DECAYS,
    DEFAULT_RATES,
    Muon,
    Optimizer,
    make_optimizer,
)
from xlnn.training.splits import Split

# Multiplications in one network's forward pass over a batch, above which it pays...
_HALF_PRECISION_WORK = 1.2e6  # ...to convert to bfloat16
_TWO_STACKS_WORK = 2e6  # ...to share the networks between two threads
_LARGE_TABLE = 10_000_000  # features, above which they are held in bfloat16 on any processor


@dataclass(frozen=True)
class Recipe:
    """What the networks are, unless an option says otherwise."""

    encoder: Encoder
    hidden: tuple[int, ...]
    steps: int
    batch: int
    decay: float


@dataclass(frozen=True)
class Lessons:
    table: Floats
    targets: Floats
    splits: Sequence[Split]  # those with held rows come first


def train_stacks(
    problem: Problem, settings: Settings, recipe: Recipe, lessons: Lessons
) -> tuple[list[Layers], LossLog]:
    runtime, began, encoder = problem.runtime, time.perf_counter(), recipe.encoder
    sizes = [len(encoder.columns), *recipe.hidden, lessons.targets.shape[1]]
    check_size(sizes, settings)
    longest = max(len(split.train) for split in lessons.splits)
    batch = settings.batch_size or recipe.batch
    size = longest if batch == "full" else min(batch, longest)
    per_epoch, work = math.ceil(longest / size), size * sum(a * b for a, b in pairwise(sizes))
    narrow = work > _HALF_PRECISION_WORK and not settings.scale and _has_bfloat16(runtime.device)
    precision = torch.bfloat16 if narrow else torch.float32
    mean, scale, variance = _centring(encoder, lessons.table, settings)
    large = len(lessons.table) * sizes[0] > _LARGE_TABLE and not settings.scale
    x = encode(encoder, lessons.table, torch.bfloat16 if large else precision, mean, scale).to(
        runtime.device
    )
    y = torch.as_tensor(lessons.targets, dtype=torch.float32).to(runtime.device)
    # Scoring every row afterwards, and giving it a range, takes a few times as long as encoding.
    reserve = (time.perf_counter() - began) * 2 * max(1, len(problem.y) / len(x))
    reserve += 0.03 * settings.time_limit if settings.time_limit else 0
    schedule = Schedule(recipe.steps, per_epoch, settings, runtime, reserve)
    columns = torch.from_numpy(np.unique(encoder.columns, return_inverse=True)[1])
    threaded = work > _TWO_STACKS_WORK and runtime.device.type == "cpu"
    stacks, learners = [], []
    for team in _teams(lessons.splits, threaded, singly=settings.optimizer == "lbfgs"):
        stack = Stack(len(team), sizes, activation(settings), runtime.device, columns, precision)
        randoms = [problem.random(f"network {number}") for number in team]
        _initialise(stack, randoms, variance, problem)
        train = [lessons.splits[number].train for number in team]
        learner = Learner(
            stack,
            _optimizer(stack, settings, recipe),
            problem.loss(settings.loss),
            x,
            y,
            schedule.batches(train, randoms, size),
            held=side_by_side([lessons.splits[number].held for number in team]),
            shown=side_by_side(train, 200),
            precision=precision,
            memory=max(1.0, 0.1 * schedule.steps),
        )
        stacks.append(stack)
        learners.append(learner)
    # Earlier rows cannot tell when the networks for new rows have learnt what is new in the latest.
    whole_way = settings.epochs or problem.plan.forward
    log = run(
        learners,
        Stopping(schedule.rounds, patience=None if whole_way else 3, margin=0.01),
        runtime,
        classify=problem.classify,
        reserve=reserve,
        threaded=threaded,
        epochs=lambda _: round(learners[0].steps / per_epoch, 2),
    )
    return [_stored(net, mean, scale) for stack in stacks for net in stack.export()], log


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the processor multiplies it natively, which is several times faster than float32."""
    has = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(has.get("avx512_bf16") or has.get("amx_bf16"))


def _centring(encoder: Encoder, table: Floats, settings: Settings) -> tuple[Tensor, Tensor, float]:
    """What to take from each feature and multiply it by, and the variance that all then have."""
    features = encode(encoder, table[:: 1 + len(table) // 5000])
    mean, spread = features.mean(0), features.std(0, correction=0)
    scale, lines = torch.ones_like(mean), slice(len(encoder.numbers))
    if settings.scale:
        mean.zero_()
    else:
        scale[lines] /= spread[lines] + 1e-6
    return mean, scale, float((spread * scale).square().sum())


def _teams(splits: Sequence[Split], threaded: bool, singly: bool) -> list[list[int]]:
    """Which networks share a stack. The count of cores plays no part, so it changes no number."""
    if singly:
        return [[number] for number in range(len(splits))]
    tested = sum(len(split.held) > 0 for split in splits)
    cuts = [0, (tested + 1) // 2 if threaded else tested, tested, len(splits)]
    return [list(range(start, end)) for start, end in pairwise(cuts) if end > start]


def _initialise(
    stack: Stack, randoms: list[np.random.Generator], variance: float, problem: Problem
) -> None:
    for number, layer in enumerate(stack.layers):
        shape = layer.weight.shape[1:]
        gain = (shape[0] if number else variance + 1e-6) ** -0.5
        gain *= 0.1 if layer is stack.layers[-1] else 1
        drawn = np.stack([random.standard_normal(shape, np.float32) for random in randoms])
        layer.weight.copy_(torch.from_numpy(drawn) * gain)
    stack.layers[-1].bias.copy_(problem.guess(torch.from_numpy(problem.y.mean(0))))


def _optimizer(stack: Stack, settings: Settings, recipe: Recipe) -> Optimizer:
    decay = settings.weight_decay
    if settings.optimizer is None:
        return Muon(stack, settings.lr or 0.035, recipe.decay if decay is None else decay)
    lr = settings.lr or DEFAULT_RATES[settings.optimizer]
    decay = DEFAULT_DECAYS[settings.optimizer] if decay is None else decay
    return make_optimizer(settings.optimizer, stack, lr, settings.momentum or 0, decay)


def _stored(net: Layers, mean: Tensor, scale: Tensor) -> Layers:
    """Fold the features' centring into the first layer, and keep the weights in half precision."""
    first, *others = net.layers
    weights = [first.weight * scale.numpy()[:, None], *(layer.weight for layer in others)]
    if all(np.abs(weight).max(initial=0) < 1e4 for weight in weights):
        weights = [weight.astype(np.float16) for weight in weights]
    biases = [first.bias - mean.numpy() @ weights[0], *(layer.bias for layer in others)]
    return Layers(tuple(map(Layer, weights, biases)))
