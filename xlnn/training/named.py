"""The named models: one network, trained as a hand-written torch script would train it."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from xlnn.common.wording import counted, first_few
from xlnn.errors import OptionError
from xlnn.model.features import Encoder, with_derived
from xlnn.model.members import Network
from xlnn.model.ops import NUMPY
from xlnn.model.predictor import Member, Predictor
from xlnn.settings import MODELS, Settings
from xlnn.training.base import Dataset
from xlnn.training.encoding import derive, encode, floor, link_targets, targets
from xlnn.training.nets.loop import Learner, Stopping, run, usual_batch
from xlnn.training.nets.losses import choose_loss
from xlnn.training.nets.networks import Net, Stack, activation, check_size
from xlnn.training.nets.optimizers import DEFAULT_DECAYS, DEFAULT_RATES, make_optimizer
from xlnn.training.outcome import Outcome, held_outputs
from xlnn.training.own_module.adapter import OwnNet, seeded
from xlnn.training.runtime import Runtime
from xlnn.training.splits import Plan, Split

_ROWS_A_SECOND = 150_000  # with more for each second of a time limit, encoding would use it up
_MOST_FLAGS = 256
_MOST_CELLS = 50_000_000  # of flags, in the encoded table


@dataclass(frozen=True)
class _Choices:
    """The training options, with a value for each that was not given."""

    hidden: tuple[int, ...]
    optimizer: str
    lr: float
    decay: float
    batch: int | None  # None: all rows at once
    stopping: Stopping


def fit_named(data: Dataset, plan: Plan, settings: Settings, runtime: Runtime) -> Outcome:
    own = settings.model not in MODELS
    _check(data, settings, own)
    choices = _choose(settings, len(plan.splits[0].train), bool(data.classes), own)
    splits = list(plan.splits)
    if len(splits) > 1 or plan.forward:
        splits.append(Split(np.arange(len(data.y)), np.arange(0)))
    if (step := int(len(data.y) * len(splits) / _ROWS_A_SECOND / max(runtime.limit, 1))) > 1:
        splits, runtime.hurried = [Split(one.train[::step], one.held) for one in splits], True
    began = time.perf_counter()
    with seeded(own, runtime.device):
        prepared = [_prepare(data, split, settings, choices, runtime) for split in splits]
        learners = [learner for learner, _ in prepared]
        heavy = (choices.batch or len(data.y)) * learners[0].net.weights.numel() > 2e6
        # Predicting every row and fitting the ranges take about as long as encoding did.
        reserve = (time.perf_counter() - began) * (1 + 2 / len(splits))
        log = run(
            learners,
            choices.stopping,
            runtime,
            classify=bool(data.classes),
            reserve=reserve,
            threaded=heavy and not own,
        )
        predictors = [finish() for _, finish in prepared]
    if not data.classes and settings.scale != "none":
        log = replace(log, loss=f"{log.loss} (scaled target)")
    outputs = held_outputs(data, plan, predictors[-1], predictors.__getitem__)
    description = _describe(data, settings, choices, len(log.epoch))
    return Outcome(predictors[-1], predictors.__getitem__, outputs, log, description)


def _check(data: Dataset, settings: Settings, own: bool) -> None:
    if settings.model == "logistic" and not data.classes:
        raise OptionError(
            "The logistic model predicts classes, but the target is read as a number. "
            "Set model to linear, or set task to classification."
        )
    for name in ("hidden", "activation", "formulas") if own else ():
        if getattr(settings, name):
            raise OptionError(
                f"Option {name} works with xlnn's own models only, not with your module. "
                f"Drop {name}, or set model to mlp."
            )


def _choose(settings: Settings, rows: int, classify: bool, own: bool) -> _Choices:
    hidden = settings.hidden or ((64, 64) if settings.model == "mlp" else ())
    # One layer and a smooth loss have a single best answer, which L-BFGS finds in a few steps.
    convex = not hidden and not own and settings.loss != "mae"
    stepwise = settings.lr is not None or settings.batch_size not in (None, "full")
    optimizer = settings.optimizer or ("lbfgs" if convex and not stepwise else "adam")
    decay = settings.weight_decay
    if decay is None:
        # Classes that a line can part would otherwise give endless weights.
        penalised = classify and optimizer == "lbfgs" and not settings.optimizer
        decay = 1 / rows if penalised else DEFAULT_DECAYS[optimizer]
    batch = settings.batch_size or ("full" if optimizer == "lbfgs" else usual_batch(rows))
    size = None if batch == "full" else batch
    if settings.epochs:
        stopping = Stopping(settings.epochs)
    elif optimizer == "lbfgs":
        stopping = Stopping(100, patience=3)
    else:
        steps = math.ceil(rows / (size or rows))
        patience = max(3, min(100 // steps, 50))
        slowdowns = 0 if settings.lr else 2
        stopping = Stopping(max(100, 2000 // steps), patience * (3 - slowdowns), 0.0, slowdowns)
    bolder = 1 if hidden or own or optimizer == "lbfgs" else 4
    lr = settings.lr or DEFAULT_RATES[optimizer] * bolder
    return _Choices(hidden, optimizer, lr, decay, size, stopping)


def _prepare(
    data: Dataset, split: Split, settings: Settings, choices: _Choices, runtime: Runtime
) -> tuple[Learner, Callable[[], Predictor]]:
    """A learner whose scaler and encoder saw only this split's training rows, and its export."""
    train, scale = data.take(split.train), settings.scale or "standard"
    loss, outputs = choose_loss(settings.loss, data.classes)
    link, y = targets(train, scale, outputs)
    flags = _MOST_CELLS // len(data.y) // max(data.kinds.count("category"), 1)
    derived, columns = derive(train, y, None, min(_MOST_FLAGS, max(flags, 16)), fewest_rows=1)
    encoder = columns.plain(scale)
    held = with_derived(NUMPY, data.x[split.held], derived)
    x = torch.cat([encode(encoder, columns.x), encode(encoder, held)]).to(runtime.device)
    y = np.concatenate([y, link_targets(link, data.y[split.held], data.classes)])
    net, generator, export = _network(
        encoder, outputs, bool(data.classes), settings, choices, runtime.device
    )
    rows = len(split.train)

    def batches(_: int) -> Iterator[tuple[Tensor | slice, float]]:
        if choices.batch is None:
            yield slice(rows), 1.0
            return
        order = torch.randperm(rows, generator=generator)[None]
        edges = list(range(0, rows, choices.batch))
        if rows - edges[-1] == 1 and rows > 1 and isinstance(net, OwnNet) and net.needs_two_rows:
            edges.pop()
        for start, end in pairwise([*edges, rows]):
            yield order[:, start:end], 1.0

    momentum = settings.momentum or 0
    optimizer = make_optimizer(choices.optimizer, net, choices.lr, momentum, choices.decay)
    tested = torch.arange(rows, len(x))[None]
    learner = Learner(net, optimizer, loss, x, x.new_tensor(y), batches, tested)
    link = replace(link, floor=floor(data))
    return learner, lambda: Predictor(derived, (export(),), (1.0,), link)


def _network(
    encoder: Encoder,
    outputs: int,
    classify: bool,
    settings: Settings,
    choices: _Choices,
    device: torch.device,
) -> tuple[Net, torch.Generator, Callable[[], Member]]:
    """The network, the random numbers that go on to order its batches, and its export."""
    inputs = len(encoder.columns)
    sizes = [inputs, *choices.hidden, outputs]
    if settings.model not in MODELS:
        own = OwnNet(settings, inputs, outputs, classify, device)
        return own, torch.default_generator, lambda: own.export(encoder)
    check_size(sizes, settings)
    generator = torch.Generator().manual_seed(settings.seed)
    net = Stack(1, sizes, activation(settings), device)
    for layer in net.layers:  # the draws of nn.Linear, in its order
        bound = 1 / math.sqrt(max(layer.weight.shape[1], 1))
        for values in (layer.weight.mT, layer.bias):
            drawn = torch.empty(values.shape, dtype=torch.float32)
            values.copy_(drawn.uniform_(-bound, bound, generator=generator))
    return net, generator, lambda: Network(encoder, tuple(net.export()), net.activation)


def _describe(data: Dataset, settings: Settings, choices: _Choices, epochs: int) -> str:
    if settings.model not in MODELS:
        what = f"Your own network, {getattr(settings.model, '__name__', settings.model)}"
    elif choices.hidden:
        layers = "a hidden layer" if len(choices.hidden) == 1 else "hidden layers"
        what = f"A neural network with {layers} of {first_few(choices.hidden, 16)} units"
    elif data.classes:
        what = "A single layer that turns a weighted sum of the inputs into probabilities"
    else:
        what = "A straight-line model"
    if choices.hidden:
        what += f" (activation {activation(settings)})"
    batches = "all rows at once" if choices.batch is None else f"batches of {choices.batch:,}"
    rate = f"lr {choices.lr:g}" + (", less as progress slowed" * bool(choices.stopping.slowdowns))
    return (
        f"{what}, trained with {choices.optimizer} ({rate}) on {batches} for "
        f"{counted(epochs, 'epoch')}{'' if settings.epochs else ', keeping the best'}."
    )
