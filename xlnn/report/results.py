"""What a run hands back: figures for a program, and a few plain lines for a person."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING

from xlnn.common.wording import counted, first_few
from xlnn.evaluation.metrics import Metrics
from xlnn.sheet import Field

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Result:
    task: str
    target: str
    features: list[str]
    model: str
    metrics: Metrics  # on the rows held out in training
    rows: dict[str, int]  # read, trained and predicted
    warnings: list[str]
    notes: list[str]  # what was assumed
    sheets: list[str]
    output: str | None  # the file written
    table: Sequence[Field] = field(repr=False)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The predictions sheet, or the scored sheet."""
        return _frame(self.table)

    def lines(self) -> list[str]:
        where = f" to {self.output}" if self.output else ""
        return [
            *self._story(),
            *self.notes,
            *(f"Warning: {warning}" for warning in self.warnings),
            f"Wrote {first_few(map(repr, self.sheets), 10)}{where}.",
        ]

    def as_dict(self) -> dict[str, object]:
        """What `--json` prints."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.repr}

    def _story(self) -> list[str]:
        rows = counted(self.rows["predicted"], "row")
        return [f"Predicted {self.target} for {rows} from {first_few(self.features, 8)}."]


@dataclass(frozen=True)
class FitResult(Result):
    baselines: dict[str, Metrics]  # "naive" and "linear", on the same rows
    importance: dict[str, float]
    verdict: list[str]
    log: Sequence[Field] = field(repr=False)

    @cached_property
    def loss_log(self) -> pd.DataFrame:
        """The loss sheet."""
        return _frame(self.log)

    def _story(self) -> list[str]:
        trained, new = self.rows["trained"], self.rows["predicted"]
        return [
            f"Learnt {self.target} from {first_few(self.features, 8)} in {counted(trained, 'row')}"
            + (f", and predicted it for {counted(new, 'new row')}." if new else "."),
            *self.verdict,
        ]


def _frame(table: Sequence[Field]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame({column.header: column.values for column in table}).infer_objects()
