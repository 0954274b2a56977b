"""What a run hands back: figures for a program, and a few plain lines for a person."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from xlnn.common.wording import counted, first_few
from xlnn.sheet import Field

if TYPE_CHECKING:
    import pandas as pd

    from xlnn.model.targets import Metrics


@dataclass(frozen=True, kw_only=True)
class Result:
    """What every job that writes sheets hands back.

    A subclass adds its figures as fields, and its tables as fields with `repr=False`.
    """

    warnings: list[str]
    notes: list[str]  # what was assumed
    # The shared write step fills in these two.
    sheets: list[str] = field(default_factory=list)
    output: str | None = None  # the file written

    def lines(self) -> list[str]:
        """Return what the terminal and a button's message box show."""
        where = f" to {self.output}" if self.output else ""
        return [
            *(f"Warning: {warning}" for warning in self.warnings),
            *(line for line in self._story() if line not in self.warnings),
            *self.notes,
            *([f"Wrote {first_few(map(repr, self.sheets), 10)}{where}."] if self.sheets else []),
        ]

    def as_dict(self) -> dict[str, object]:
        """Return what `--json` prints: every field but the tables."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.repr}

    def without_tables(self) -> Self:
        """Return a copy that is cheap to send between processes."""
        empty: dict[str, Any] = {item.name: () for item in fields(self) if not item.repr}
        return replace(self, **empty)

    def _story(self) -> list[str]:
        """What was done and how well, in a few sentences."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class TargetResult:
    """How well one target is predicted. Only a fit fills in its rows and baselines."""

    task: str
    model: str
    metrics: Metrics  # on the rows held out in training
    verdict: list[str]
    rows: dict[str, int] = field(default_factory=dict)  # trained, predicted and held_out
    baselines: dict[str, Metrics] = field(default_factory=dict)  # "naive" and "linear"
    importance: dict[str, float] = field(default_factory=dict)
    # Only `predict` fills in these two, from the rows with an answer that it did not train on.
    achieved: Metrics | None = None
    holds: bool | None = None


@dataclass(frozen=True, kw_only=True)
class ModelResult(Result):
    """Rows scored by a model. `task`, `target`, `model` and `metrics` are the first target's."""

    task: str
    target: str
    features: list[str]
    model: str
    metrics: Metrics  # on the rows held out in training
    rows: dict[str, int]  # read, trained and predicted
    targets: dict[str, TargetResult]
    table: Sequence[Field] = field(repr=False)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The predictions sheet, or the scored sheet."""
        return as_frame(self.table)

    def as_dict(self) -> dict[str, object]:
        """Return what `--json` prints, with each target's result as a dict too."""
        targets = {name: asdict(target) for name, target in self.targets.items()}
        return super().as_dict() | {"targets": targets}


@dataclass(frozen=True, kw_only=True)
class PredictResult(ModelResult):
    """Rows scored by a stored model, and what their answers show of it."""

    achieved: Metrics | None  # the first target's
    holds: bool | None  # False if any target does not hold; None if too few rows can tell

    def _story(self) -> list[str]:
        rows = counted(self.rows["predicted"], "row")
        return [
            *(line for target in self.targets.values() for line in target.verdict),
            f"Predicted {first_few(self.targets)} for {rows} from {first_few(self.features, 8)}.",
        ]


@dataclass(frozen=True, kw_only=True)
class FitResult(ModelResult):
    """A model trained, judged and used."""

    baselines: dict[str, Metrics]  # "naive" and "linear", on the same rows
    importance: dict[str, float]
    verdict: list[str]
    log: Sequence[Field] = field(repr=False)
    stored: Sequence[str] = field(repr=False)  # the encoded model, for `load` and `model_from`

    @cached_property
    def loss_log(self) -> pd.DataFrame:
        """The loss sheet."""
        return as_frame(self.log)

    def _story(self) -> list[str]:
        trained, new = self.rows["trained"], self.rows["predicted"]
        them = "them" if len(self.targets) > 1 else "it"
        return [
            *self.verdict,
            f"Learnt {first_few(self.targets)} from {first_few(self.features, 8)} in "
            + counted(trained, "row")
            + (f", and predicted {them} for {counted(new, 'new row')}." if new else "."),
        ]


def as_frame(table: Sequence[Field]) -> pd.DataFrame:
    """Return a plain table sheet's fields as a DataFrame."""
    import pandas as pd

    return pd.DataFrame({column.header: column.values for column in table}).infer_objects()
