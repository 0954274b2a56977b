"""What `forecast` hands back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from xlnn.report.results import Result, as_frame
from xlnn.sheet import Field

if TYPE_CHECKING:
    import pandas as pd

    from xlnn.model.targets import Metrics


@dataclass(frozen=True, kw_only=True)
class ForecastResult(Result):
    """Series continued into the future, and how well that went from earlier dates."""

    target: str
    time: list[str]
    by: list[str]
    drivers: list[str]
    per: str
    combine: str
    ahead: int
    series: int
    metrics: Metrics  # in the back-test; empty if the history is too short for one
    baselines: dict[str, Metrics]  # "seasonal_naive" and "naive", from the same dates
    verdict: list[str]
    table: Sequence[Field] = field(repr=False)
    total_table: Sequence[Field] = field(repr=False)
    backtest_table: Sequence[Field] = field(repr=False)

    @cached_property
    def forecast(self) -> pd.DataFrame:
        """The forecast sheet: a row for each series and future period."""
        return as_frame(self.table)

    @cached_property
    def total(self) -> pd.DataFrame:
        """The sum of the series, with its own range. It is empty if they do not add up."""
        return as_frame(self.total_table)

    @cached_property
    def backtest(self) -> pd.DataFrame:
        """Every forecast that was made from an earlier date, beside what then happened."""
        return as_frame(self.backtest_table)

    def _story(self) -> list[str]:
        return self.verdict
