"""Score the back-test beside the guesses that anyone could make."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xlnn.common.statistics import standard_error
from xlnn.forecasting.calendar import DAY
from xlnn.forecasting.engine import ranges, rows
from xlnn.forecasting.engine.backtest import Trial, same_as_before
from xlnn.forecasting.engine.panel import Panel
from xlnn.forecasting.engine.rows import Floats
from xlnn.model.targets import Metrics

LEAST_GAIN = 0.03  # of a guess's error, to count as better than it


@dataclass(frozen=True)
class Method:
    """A way to forecast, and its errors in the back-test: (origins, S, H), NaN where unscored."""

    key: str  # in the result
    label: str  # for a person
    errors: Floats


@dataclass(frozen=True)
class Accuracy:
    """How the forecast, and each baseline, did from the same earlier dates."""

    actual: Floats  # (origins, S, H)
    ours: Method
    baselines: tuple[Method, ...]
    coverage: float  # the share of actual values inside their range
    by_squares: bool  # most series are mostly zeros, where always guessing 0 has the least miss

    @property
    def count(self) -> int:
        """How many forecasts met their actual value."""
        return int((~np.isnan(self.actual)).sum())

    @property
    def reach(self) -> int:
        """The most periods ahead that were tested."""
        return int(np.flatnonzero(~np.isnan(self.actual).all((0, 1)))[-1]) + 1

    def by_horizon(self, guess: Method) -> Floats:
        """Return the mean miss at each number of periods ahead, up to `reach`."""
        misses = np.abs(guess.errors[..., : self.reach]).reshape(-1, self.reach).T
        return np.where(rows.count(misses) > 0, rows.mean(misses), np.nan)[:, 0]

    def metrics(self, guess: Method) -> Metrics:
        """Return the mean miss, its root mean square, and miss and bias as shares of the actual."""
        errors = guess.errors[~np.isnan(guess.errors)]
        size = np.nansum(np.abs(self.actual))
        return {
            "mae": float(np.abs(errors).mean()),
            "rmse": float(np.sqrt((errors**2).mean())),
            "wape": float(np.abs(errors).sum() / size) if size else None,
            "bias": float(-errors.sum() / size) if size else None,
        }

    def beats(self, guess: Method) -> bool:
        """Whether the forecast's loss is below a guess's, by more than chance would give."""
        power = 2 if self.by_squares else 1
        scored = ~np.isnan(self.ours.errors)
        theirs = np.abs(guess.errors[scored]) ** power
        gains = theirs - np.abs(self.ours.errors[scored]) ** power
        origins, series, _ = np.nonzero(scored)
        noise = standard_error(gains, origins * scored.shape[1] + series)
        return bool(gains.mean() > max(noise, LEAST_GAIN * theirs.mean()))

    def of_total(self) -> Metrics:
        """Return the figures for the sum of the series."""
        scored = ~np.isnan(self.actual).all(1, keepdims=True)
        actual, errors = (
            np.where(scored, rows.or_zero(part).sum(1, keepdims=True), np.nan)
            for part in (self.actual, self.ours.errors)
        )
        total = Method("total", "Total", errors)
        return Accuracy(actual, total, (), self.coverage, False).metrics(total)


def measure(panel: Panel, trials: Sequence[Trial]) -> Accuracy | None:
    """Return the back-test's figures, or None if nothing could be tested."""
    actual = np.array([trial.actual for trial in trials])
    if np.isnan(actual).all():
        return None
    ours = Method("xlnn", "This forecast", np.array([trial.errors for trial in trials]))
    known = panel.length - (int(panel.ends.max()) - trials[-1].origin)
    baselines = tuple(
        Method(key, label, actual - [same_as_before(panel, trial, lag) for trial in trials])
        for key, label, lag in _lags(panel, known)
    )
    by_squares = bool(trials[-1].sparse.mean() > 0.5)
    return Accuracy(actual, ours, baselines, _coverage(trials), by_squares)


def _lags(panel: Panel, known: int) -> list[tuple[str, str, int]]:
    """Return the baselines that `known` periods allow: a key, a label and a lag for each."""
    calendar = panel.calendar
    cycles = [("year", calendar.per_year), ("week", calendar.per_week)]
    cycles += [("day", calendar.season)] if calendar.minutes < DAY else []
    usable = [(name, lag) for name, lag in cycles if 1 < lag <= known][:2]
    if not calendar.is_named:
        usable = [("season", calendar.season)] * bool(usable)
    keys = ["seasonal_naive", *(f"last_{name}" for name, _ in usable[1:])]
    seasonal = [
        (key, f"The same as last {name}".replace("last day", "the day before"), lag)
        for key, (name, lag) in zip(keys, usable, strict=False)
    ]
    last = "the last" if calendar.minutes <= DAY else "last"
    return [*seasonal, ("naive", f"The same as {last} {calendar.name}", 1)]


def _coverage(trials: Sequence[Trial]) -> float:
    """Each origin's ranges are set from the errors that were known by then."""
    inside = scored = 0
    for place, trial in enumerate(trials):
        earlier = [other.known_by(trial.origin) for other in trials[:place]]
        below, above = ranges.margins(trial.deviation, trial.sparse, earlier)
        slack = np.abs(trial.forecast) * np.sqrt(rows.TINY)
        inside += int(((trial.errors >= -below - slack) & (trial.errors <= above + slack)).sum())
        scored += int((~np.isnan(trial.errors)).sum())
    return inside / scored
