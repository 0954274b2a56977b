"""The user's own `nn.Module`, made to look to the training loop like any other network."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from xlnn.model.features import Encoder
from xlnn.model.members import Own
from xlnn.settings import Settings
from xlnn.training.nets.losses import Loss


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


class OwnNet:
    def __init__(
        self, settings: Settings, inputs: int, outputs: int, classify: bool, device: torch.device
    ) -> None:
        from xlnn.training.own_module.build import build

        (torch.default_generator if device.type == "cpu" else torch).manual_seed(settings.seed)
        self.inputs = inputs
        self.module = build(settings.model, inputs, outputs, classify=classify).to(device)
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

    def scores(self, x: Tensor, weights: Tensor) -> Tensor:
        return torch.as_tensor(self.module.eval()(x[0]))[None]

    def backward(self, x: Tensor, y: Tensor, loss: Loss) -> Tensor:
        self.module.train(x.shape[1] > 1 or not self.needs_two_rows)
        with torch.enable_grad():
            scores: Tensor = self.module(x[0])
            slopes = torch.autograd.grad(
                loss.value(scores, y[0]), self.learnt, materialize_grads=True
            )
        torch.cat([slope.flatten() for slope in slopes], out=self.gradient)
        return scores.detach()[None]

    def keep(self, weights: Tensor) -> None:
        self.kept = copy.deepcopy(self.module.state_dict())

    def export(self, encoder: Encoder) -> Own:
        from xlnn.training.own_module.build import export

        self.module.load_state_dict(self.kept)
        return Own(encoder, export(self.module, self.inputs))
