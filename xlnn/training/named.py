"""The named models: one network, trained as a hand-written torch script would train it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from xlnn.common.wording import counted, first_few
from xlnn.errors import DataError, OptionError
from xlnn.model.features import Encoder, with_derived
from xlnn.model.members import Network
from xlnn.model.ops import NUMPY, Indices
from xlnn.model.predictor import Member, Predictor
from xlnn.training.base import Dataset
from xlnn.training.encoding.columns import encode
from xlnn.training.encoding.derived import derive
from xlnn.training.encoding.links import floor, link_targets, targets
from xlnn.training.model_fit import ModelFit, predict_out_of_fold
from xlnn.training.nets.loop import Learner, Stopping, train_learners, usual_batch
from xlnn.training.nets.losses import choose_loss
from xlnn.training.nets.networks import Net, Stack, check_size
from xlnn.training.nets.optimizers import DEFAULT_DECAYS, DEFAULT_RATES, make_optimizer
from xlnn.training.options import TrainingOptions
from xlnn.training.own_module.adapter import OwnNet, seeded
from xlnn.training.runtime import Runtime
from xlnn.training.splits import Plan, Split, inner_plan

_MLP_HIDDEN = (64, 64)
_ONE_LAYER_LR_FACTOR = 4  # one layer bears a higher rate than a deep network
_LBFGS_STOPPING = Stopping(rounds=100, patience=3)
_FEWEST_EPOCHS, _FEWEST_STEPS = 100, 2000  # that early stopping may use
_PATIENCE_STEPS, _PATIENCE_EPOCHS = 100, (3, 50)
_LR_CUTS = 2
_ROWS_FOR_ONE_STOPPING_SPLIT = 500
_THREADED_WORK = 2e6  # multiplications in one step, above which the folds get threads
_FEWEST_FLAGS, _MOST_FLAGS = 16, 256  # for one category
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


def fit_named(data: Dataset, plan: Plan, options: TrainingOptions, runtime: Runtime) -> ModelFit:
    """Train one network for each split and, unless there is a single split, one on every row."""
    own = options.own_module
    check_options(data, options)
    choices = _choose(options, len(plan.splits[0].train), bool(data.classes))
    splits, watched = list(plan.splits), []
    if len(splits) == 1 and len(plan.held) and not options.network.epochs:
        # The best of many epochs on a few test rows would flatter them, so others choose it.
        watched = _stopping_splits(data, splits[0].train)
        splits = [Split(splits[0].train, np.arange(0))]
    if len(splits) > 1 or plan.forward:
        splits.append(Split(np.arange(len(data.y)), np.arange(0)))
    with seeded(own, runtime.device):
        prepared = [_prepare(data, split, options, choices, runtime) for split in watched + splits]
        learners = [learner for learner, _ in prepared]
        heavy = (choices.batch or len(data.y)) * learners[0].net.weights.numel() > _THREADED_WORK
        log = train_learners(
            learners,
            choices.stopping,
            runtime,
            classify=bool(data.classes),
            threaded=heavy and not own,
        )
        predictors = [finish() for _, finish in prepared[len(watched) :]]
    if not data.classes and options.network.scale != "none":
        log = replace(log, loss=f"{log.loss} (scaled target)")
    outputs = predict_out_of_fold(plan.fold, data.x, predictors[-1], predictors.__getitem__)
    description = _describe(data, options, choices, len(log.epoch))
    return ModelFit(predictors[-1], predictors.__getitem__, outputs, log, description)


def _stopping_splits(data: Dataset, rows: Indices) -> list[Split]:
    """Splits of the training rows, whose networks train in step and show when to stop."""
    try:
        inner = inner_plan(data.take(rows)).splits
    except DataError:  # too few rows, so the training loss decides
        return []
    count = 1 if len(rows) >= _ROWS_FOR_ONE_STOPPING_SPLIT else 2
    return [Split(rows[split.train], rows[split.held]) for split in inner[-count:]]


def check_options(data: Dataset, options: TrainingOptions) -> None:
    """Refuse a model that does not suit the target or the other options."""
    if options.model == "logistic" and not data.classes:
        raise OptionError(
            "The logistic model predicts classes, but the target is read as a number. "
            "Set model to linear, or set task to classification."
        )
    network = options.network
    given = {
        "hidden": network.hidden,
        "activation": network.activation,
        "formulas": options.formulas,
    }
    for name, value in given.items():
        if value and options.own_module:
            raise OptionError(
                f"Option {name} works with xlnn's own models only, not with your module. "
                f"Drop {name}, or set model to mlp."
            )


def _choose(options: TrainingOptions, rows: int, classify: bool) -> _Choices:
    network, own = options.network, options.own_module
    hidden = network.hidden or (_MLP_HIDDEN if options.model == "mlp" else ())
    # One layer and a smooth loss have a single best answer, which L-BFGS finds in a few steps.
    convex = not hidden and not own and network.loss != "mae"
    stepwise = network.lr is not None or network.batch_size not in (None, "full")
    optimizer = network.optimizer or ("lbfgs" if convex and not stepwise else "adam")
    decay = network.weight_decay
    if decay is None:
        # Classes that a line can part would otherwise give endless weights.
        penalised = classify and optimizer == "lbfgs" and not network.optimizer
        decay = 1 / rows if penalised else DEFAULT_DECAYS[optimizer]
    batch = network.batch_size or ("full" if optimizer == "lbfgs" else usual_batch(rows))
    size = None if batch == "full" else batch
    if network.epochs:
        stopping = Stopping(network.epochs)
    elif optimizer == "lbfgs":
        stopping = _LBFGS_STOPPING
    else:
        steps = math.ceil(rows / (size or rows))
        patience = int(np.clip(_PATIENCE_STEPS // steps, *_PATIENCE_EPOCHS))
        rounds = max(_FEWEST_EPOCHS, _FEWEST_STEPS // steps)
        if network.lr:  # a given rate is never cut, so it gets the patience of all three rates
            stopping = Stopping(rounds, patience * (_LR_CUTS + 1))
        else:
            stopping = Stopping(rounds, patience, lr_cuts=_LR_CUTS)
    factor = 1 if hidden or own or optimizer == "lbfgs" else _ONE_LAYER_LR_FACTOR
    lr = network.lr or DEFAULT_RATES[optimizer] * factor
    return _Choices(hidden, optimizer, lr, decay, size, stopping)


def _prepare(
    data: Dataset, split: Split, options: TrainingOptions, choices: _Choices, runtime: Runtime
) -> tuple[Learner, Callable[[], Predictor]]:
    """A learner whose scaler and encoder saw only this split's training rows, and its export."""
    train, scale = data.take(split.train), options.network.scale or "standard"
    loss, outputs = choose_loss(options.network.loss, data.classes)
    link, y = targets(train, scale, outputs)
    flags = _MOST_CELLS // len(data.y) // max(data.kinds.count("category"), 1)
    derived, columns = derive(
        train, y, None, min(_MOST_FLAGS, max(flags, _FEWEST_FLAGS)), fewest_rows=1
    )
    encoder = columns.plain(scale)
    held = with_derived(NUMPY, data.x[split.held], derived)
    x = torch.cat([encode(encoder, columns.x), encode(encoder, held)]).to(runtime.device)
    y = np.concatenate([y, link_targets(link, data.y[split.held], data.classes)])
    net, generator, export = _network(
        encoder, outputs, bool(data.classes), options, choices, runtime.device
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

    momentum = options.network.momentum or 0
    optimizer = make_optimizer(choices.optimizer, net, choices.lr, momentum, choices.decay)
    tested = torch.arange(rows, len(x))[None]
    learner = Learner(net, optimizer, loss, x, x.new_tensor(y), batches, tested)
    link = replace(link, floor=floor(data))
    return learner, lambda: Predictor(derived, (export(),), (1.0,), link)


def _network(
    encoder: Encoder,
    outputs: int,
    classify: bool,
    options: TrainingOptions,
    choices: _Choices,
    device: torch.device,
) -> tuple[Net, torch.Generator, Callable[[], Member]]:
    """The network, the random numbers that go on to order its batches, and its export."""
    inputs = len(encoder.columns)
    sizes = [inputs, *choices.hidden, outputs]
    if options.own_module:
        own = OwnNet(options, inputs, outputs, classify, device)
        return own, torch.default_generator, lambda: own.export(encoder)
    check_size(sizes, options.formulas)
    generator = torch.Generator().manual_seed(options.seed)
    net = Stack(1, sizes, options.network.hidden_activation, device)
    for layer in net.layers:  # the draws of nn.Linear, in its order
        bound = 1 / math.sqrt(max(layer.weight.shape[1], 1))
        for values in (layer.weight.mT, layer.bias):
            drawn = torch.empty(values.shape, dtype=torch.float32)
            values.copy_(drawn.uniform_(-bound, bound, generator=generator))
    return net, generator, lambda: Network(encoder, tuple(net.export()), net.activation)


def _describe(data: Dataset, options: TrainingOptions, choices: _Choices, epochs: int) -> str:
    if options.own_module:
        what = f"Your own network, {options.model_name}"
    elif choices.hidden:
        layers = "a hidden layer" if len(choices.hidden) == 1 else "hidden layers"
        what = f"A neural network with {layers} of {first_few(choices.hidden, 16)} units"
    elif data.classes:
        what = "A single layer that turns a weighted sum of the inputs into probabilities"
    else:
        what = "A straight-line model"
    if choices.hidden:
        what += f" (activation {options.network.hidden_activation})"
    batches = "all rows at once" if choices.batch is None else f"batches of {choices.batch:,}"
    rate = f"lr {choices.lr:g}" + (", less as progress slowed" if choices.stopping.lr_cuts else "")
    return (
        f"{what}, trained with {choices.optimizer} ({rate}) on {batches} for "
        f"{counted(epochs, 'epoch')}{'' if options.network.epochs else ', keeping the best'}."
    )
