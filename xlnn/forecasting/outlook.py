"""Forecast a `History`: each series with its range, their total, and the back-test behind both."""

from dataclasses import dataclass

import numpy as np

from xlnn.forecasting.calendar import Ordinals
from xlnn.forecasting.engine import ranges, rows
from xlnn.forecasting.engine.backtest import Trial, backtest
from xlnn.forecasting.engine.ensemble import PanelForecast, predict
from xlnn.forecasting.engine.rows import Floats, Mask
from xlnn.forecasting.history.gaps import within_life
from xlnn.forecasting.history.read import History


@dataclass(frozen=True)
class Band:
    """Forecasts with their 90% ranges: (S, H) for the series, or (H,) for their total."""

    forecast: Floats
    low: Floats
    high: Floats

    def of(self, series: int) -> "Band":
        """Return one series' row."""
        return Band(self.forecast[series], self.low[series], self.high[series])


@dataclass(frozen=True)
class Outlook:
    """A history, and what is expected of it."""

    history: History
    series: Band
    total: Band | None  # None for a lone series, or for series that do not add up
    discontinued: Mask  # (S,)
    prediction: PanelForecast
    trials: list[Trial]

    @property
    def whole(self) -> Band | None:
        """The one line that sums the forecast up, if there is one: the total, or a lone series."""
        return self.series.of(0) if len(self.discontinued) == 1 else self.total

    @property
    def ordinals(self) -> Ordinals:
        """(S, H): the period of each forecast."""
        panel = self.history.panel
        return panel.ends[:, None] + np.arange(1, panel.horizon + 1)

    @property
    def current(self) -> Mask:
        """(S,): the series that are forecast from the table's last period."""
        ends = self.history.panel.ends
        return np.asarray(ends == ends.max())

    @property
    def past_total(self) -> Floats:
        """(T,): the sum of the series, with their gaps bridged."""
        values = self.history.panel.values[self.current]
        alive = within_life(values)
        going_on = np.maximum.accumulate(alive, 1) & ~self.discontinued[self.current, None]
        return np.asarray((rows.interpolated(values) * (alive | going_on)).sum(0))


def make_outlook(history: History) -> Outlook:
    """Forecast every series, and set the ranges from forecasts made at earlier dates."""
    panel = history.panel
    prediction, trials = predict(panel), backtest(panel)
    below, above = ranges.margins(prediction.deviation, prediction.sparse, trials)
    discontinued = history.ended | prediction.stopped[:, 0]
    scale = np.where(discontinued, 0 if history.adds_up else np.nan, 1.0)[:, None]
    scale[rows.count(panel.values) == 0] = np.nan

    floor = np.zeros_like(below) + ranges.floor(panel.values)
    # An unfinished period cannot end below what it has reached.
    floor[:, 0] += rows.or_zero(history.so_far).clip(min=0)
    forecast = np.maximum(prediction.mean * scale, floor)
    low, high = np.maximum((prediction.mean - below) * scale, floor), forecast + above * scale
    series = Band(*(np.minimum(part, history.ceiling) for part in (forecast, low, high)))

    total = None
    if len(forecast) > 1 and history.adds_up:
        current = panel.ends == panel.ends.max()
        summed, below, above = (
            rows.or_zero(part[current]) for part in (forecast, below * scale, high - forecast)
        )
        down, up = (ranges.total_margin(margin, trials) for margin in (below, above))
        middle = summed.sum(0)
        total = Band(middle, np.maximum(middle - down, np.nansum(low[current], 0)), middle + up)
    return Outlook(history, series, total, discontinued, prediction, trials)
