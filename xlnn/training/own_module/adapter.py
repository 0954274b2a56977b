"""The user's own `nn.Module`, made to look to the training loop like any other network."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from xlnn.errors import TrainingError
from xlnn.model.features import Encoder
from xlnn.model.members import OwnModule
from xlnn.training.nets.losses import Loss
from xlnn.training.options import TrainingOptions

_TESTED_TORCH = "2.13.0"  # as in constraints.txt


@contextmanager
def seeded(own: bool, device: torch.device) -> Iterator[None]:
    """A module needs autograd, and draws from torch's global generator, which is put back after."""
    if not own:
        yield
        return
    devices = [] if device.type == "cpu" else [device]
    kind = "cuda" if device.type == "cpu" else device.type
    forked = torch.random.fork_rng(devices, device_type=kind)
    with torch.inference_mode(False), torch.no_grad(), forked:
        yield


def _check_tracer() -> None:
    """The tracer uses private parts of torch, which a later version may change. Try it out."""
    try:
        from xlnn.training.own_module.build import export

        export(nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 1)), 2)
    except Exception as error:
        raise TrainingError(
            f"xlnn cannot store a module of your own with torch {torch.__version__}, whose "
            f"internals differ from those it knows. Run: python -m pip install "
            f"torch=={_TESTED_TORCH}. The built-in models work as they are."
        ) from error


class OwnNet:
    """A `Net` whose module's parameters are views of one flat tensor."""

    def __init__(
        self,
        options: TrainingOptions,
        inputs: int,
        outputs: int,
        classify: bool,
        device: torch.device,
    ) -> None:
        _check_tracer()
        from xlnn.training.own_module.build import build

        (torch.default_generator if device.type == "cpu" else torch).manual_seed(options.seed)
        self.inputs = inputs
        self.module = build(options.model, inputs, outputs, classify=classify).to(device)
        self.learnt = [weight for weight in self.module.parameters() if weight.requires_grad]
        self.weights = torch.cat([weight.flatten() for weight in self.learnt])
        self.gradient = torch.zeros_like(self.weights)
        views = self.weights.split_with_sizes([weight.numel() for weight in self.learnt])
        for weight, view in zip(self.learnt, views, strict=True):
            weight.data = view.view(weight.shape)
        self.kept = self.module.state_dict()
        self.needs_two_rows = any(
            isinstance(part, nn.modules.batchnorm._BatchNorm) for part in self.module.modules()
        )

    def forward(self, x: Tensor, weights: Tensor) -> Tensor:
        """Return the module's scores in eval mode; `weights` are always its own."""
        return torch.as_tensor(self.module.eval()(x[0]))[None]

    def backward(self, x: Tensor, y: Tensor, loss: Loss) -> Tensor:
        """Fill `gradient` by autograd, and return the scores."""
        self.module.train(x.shape[1] > 1 or not self.needs_two_rows)
        with torch.enable_grad():
            scores: Tensor = self.module(x[0])
            gradients = torch.autograd.grad(
                loss.value(scores, y[0]), self.learnt, materialize_grads=True
            )
        torch.cat([gradient.flatten() for gradient in gradients], out=self.gradient)
        return scores.detach()[None]

    def keep(self, weights: Tensor) -> None:
        """Remember the module's state, buffers included, as the best so far."""
        self.kept = copy.deepcopy(self.module.state_dict())

    def export(self, encoder: Encoder) -> OwnModule:
        """Return the kept state as a member that predicts without torch."""
        from xlnn.training.own_module.build import export

        self.module.load_state_dict(self.kept)
        return OwnModule(encoder, export(self.module, self.inputs))
