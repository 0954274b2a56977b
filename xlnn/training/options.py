"""The options that training obeys. Importing this module does not import torch."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from xlnn.model.members import Activation
from xlnn.settings import MODELS, Settings


@dataclass(frozen=True)
class NetworkOptions:
    """The shape of a network and how it trains. None leaves the choice to the model."""

    hidden: tuple[int, ...] | None = None
    activation: Activation | None = None
    optimizer: str | None = None
    lr: float | None = None
    momentum: float | None = None
    weight_decay: float | None = None
    epochs: int | None = None
    batch_size: int | Literal["full"] | None = None
    loss: str | None = None
    scale: str | None = None

    @property
    def any_given(self) -> bool:
        """Whether the user chose anything about the networks."""
        return self != NetworkOptions()

    @property
    def hidden_activation(self) -> Activation:
        """The function between layers."""
        return self.activation or "relu"


@dataclass(frozen=True)
class TrainingOptions:
    """What to train, and with what means."""

    model: str | Callable[..., Any] = "auto"
    network: NetworkOptions = NetworkOptions()
    formulas: bool = False  # the model must be one that Excel formulas can express
    seed: int = 0
    time_limit: float | None = None  # seconds
    device: str = "cpu"
    light: bool = False  # a model of the words does much of the work, so `auto` may do less

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """Pick out the options that concern training."""
        network = {field.name: getattr(settings, field.name) for field in fields(NetworkOptions)}
        return cls(
            settings.model,
            NetworkOptions(**network),
            settings.formulas,
            settings.seed,
            settings.time_limit,
            settings.device,
        )

    @property
    def own_module(self) -> bool:
        """Whether the model is the user's own `nn.Module`."""
        return self.model not in MODELS

    @property
    def model_name(self) -> str:
        """The model's name as users see it."""
        if isinstance(self.model, str):
            return self.model
        return str(getattr(self.model, "__name__", type(self.model).__name__))
