"""Forecast again from earlier dates, with nothing later in reach, and keep what came of it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from xlnn.forecasting.calendar import Ordinals
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.ensemble import predict
from xlnn.forecasting.engine.panel import Panel
from xlnn.forecasting.engine.rows import Floats, Mask

FEWEST_ORIGINS, MOST_ORIGINS = 3, 6
CELL_BUDGET = 20_000  # series times periods, over all origins; a larger panel gets the fewest
LEAST_PAST = 3  # known values before an origin, for a series to be tested there
KEPT_SHARE = 0.5  # of the history, that lies before every origin


@dataclass(frozen=True)
class Trial:
    """The forecast from one origin. Arrays are (S, H), and NaN where there is nothing to score."""

    origin: int  # the last period that was known
    forecast: Floats
    deviation: Floats
    actual: Floats
    sparse: Mask  # (S, 1)

    @property
    def periods(self) -> Ordinals:
        """The H periods that were forecast."""
        return self.origin + 1 + np.arange(self.forecast.shape[1])

    @property
    def errors(self) -> Floats:
        """How far the actual values were above the forecast."""
        return self.actual - self.forecast

    def known_by(self, period: int) -> Trial:
        """Return the trial without the actual values that came after a period."""
        return replace(self, actual=np.where(self.periods <= period, self.actual, np.nan))


def backtest(panel: Panel) -> list[Trial]:
    """Return a trial for each of several origins, earliest first. A short history has none."""
    trials = (_trial(panel, origin) for origin in _origins(panel))
    return [trial for trial in trials if trial is not None]


def same_as_before(panel: Panel, trial: Trial, lag: int) -> Floats:
    """Return the trial's periods as they were `lag` periods earlier, or a multiple of it.

    Where that is unknown, the last known value stands in.
    """
    past = panel.as_of(trial.origin, 0).values
    last = rows.interpolated(past)[:, -1:]
    steps = np.arange(len(trial.periods))
    before = panel.during(panel.values, trial.origin + 1 - lag + steps % lag)
    return np.where(np.isnan(before), last, before)


def _origins(panel: Panel) -> list[int]:
    """Spread the origins back from the end. They depend on the panel's shape, not its values."""
    length, horizon, season = panel.length, panel.horizon, panel.calendar.season
    kept = max(LEAST_PAST, int(KEPT_SHARE * length))
    if length > season + FEWEST_ORIGINS:  # a forecast that has seen no whole season is another job
        kept = max(kept, season + 1)
    wanted = int(np.clip(CELL_BUDGET // panel.values.size, FEWEST_ORIGINS, MOST_ORIGINS))
    # Steps that are whole cycles would test from the same month or weekday every time.
    step = max(horizon, season // 3) + (horizon % season == 0 and season > 1)
    furthest = min(length - kept, horizon + (wanted - 1) * step)
    nearest = min(horizon, max(1, furthest // 3))
    backs = np.unique(np.linspace(nearest, furthest, wanted).round().astype(int))
    return [int(panel.ends.max()) - back for back in backs[::-1].tolist() if furthest > 0]


def _trial(panel: Panel, origin: int) -> Trial | None:
    then = panel.as_of(origin, panel.horizon)
    actual = panel.during(panel.values, origin + 1 + np.arange(panel.horizon))
    tested = np.flatnonzero((rows.count(then.values)[:, 0] >= LEAST_PAST) & (panel.ends > origin))
    if not len(tested):
        return None
    prediction = predict(then.take(tested))
    forecast, deviation = np.full((2, *actual.shape), np.nan)
    sparse = np.zeros((len(actual), 1), bool)
    forecast[tested], deviation[tested] = prediction.mean, prediction.deviation
    sparse[tested] = prediction.sparse
    return Trial(origin, forecast, deviation, np.where(np.isnan(forecast), np.nan, actual), sparse)
