"""Forecast a panel: take out all that can be foreseen, continue the rest, and put it back.

    log(value) = season + drivers + calendar + rest

The rest is continued by the mean of five simple methods, none of which needs an optimiser.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from xlnn.forecasting.engine import rows, smoothing, zeros
from xlnn.forecasting.engine.anniversaries import yearly_effect
from xlnn.forecasting.engine.autoregression import autoregress
from xlnn.forecasting.engine.drivers import driver_effects
from xlnn.forecasting.engine.panel import Panel
from xlnn.forecasting.engine.rows import TINY, Floats, Indexes, Mask
from xlnn.forecasting.engine.scale import LogScale
from xlnn.forecasting.engine.season import cycle_length, seasonal_effect
from xlnn.forecasting.engine.smoothing import ALPHAS, FEW_TRENDS, GAMMAS, TRENDS, grid, smooth

BATCH_CELLS = 400_000  # series times periods in hand at once, so that memory does not grow
OUTLIER = 4.0  # spreads from its neighbours' median, beyond which a value pulls no harder
SUDDEN, LEAST_DROP = 3.0, 0.2  # a final fall: in usual changes, and as a logarithm
NEIGHBOURS, MOST_NEIGHBOURS = (
    7,
    29,
)  # in that median; for days and hours, four cycles up to the most
SMOOTHED_PERIODS = 300  # or four cycles if that is more; older ones no longer matter to smoothing
LAG_BLOCKS = (1, 2, 3, 4, 6)  # where blocks of lags end; the season adds longer ones
PRIOR_PERIODS = 3  # a series' own noise counts half, beside its panel's, after so many errors
LONE_NOISE = 0.3  # as a share of the level, where no series has errors to go by
EFFECT_DOUBT = 0.25  # the share of a driver's or a special day's effect that may be wrong
LEVEL_DRIFT = 0.01  # of the variance, added each period: no level holds for ever


@dataclass(frozen=True)
class Prediction:
    """A panel's next H periods, and what was learnt of its past."""

    mean: Floats  # (S, H)
    deviation: Floats  # (S, H) the size of error that the models expect, before calibration
    sparse: Mask  # (S, 1) mostly zeros
    stopped: Mask  # (S, 1) ends in too many zeros to go on
    dropped: Mask  # (S, 1) the last period looked incomplete, and was left out
    ages: Indexes  # (S, 1) the periods learnt from
    expected: Floats  # (S, T) where a past value is an outlier, what was usual then; else NaN
    season: Floats  # (S, C) what each place in the cycle adds, in the series' own units
    effects: Floats  # (S, D) the slope of the value on each driver, as a share of its level


def predict(panel: Panel) -> Prediction:
    """Forecast every series. Each must have at least one known value."""
    count = len(panel.values)
    batches = min(count, -(-count * (panel.length + panel.horizon) // BATCH_CELLS))
    members = [np.arange(start, count, batches) for start in range(batches)]
    parts = [_predict_batch(panel.take(series)) for series in members]
    order = np.argsort(np.concatenate(members))
    joined = (np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Prediction))
    return Prediction(*(array[order] for array in joined))


def _predict_batch(panel: Panel, *, may_drop: bool = True) -> Prediction:
    length, cycle = panel.length, panel.calendar.season
    closed = zeros.closed(panel)
    values = np.where(closed[:, :length], np.nan, panel.values)
    stopped = zeros.stopped(values, panel)
    values[zeros.before_launch(values)] = np.nan
    values[rows.count(values)[:, 0] == 0, -1] = 0  # it was never open
    scale = LogScale.of(values, cycle if length > 2 * cycle else 1)
    z = scale.forward(values)

    season = seasonal_effect(z, panel)
    by_driver = driver_effects(z, season, panel)
    events = by_driver.sum(2)
    if events.any():
        season = seasonal_effect(z - events[:, :length], panel)
    events += yearly_effect(z - (season + events)[:, :length], panel)
    foreseen = season + events
    rest = z - foreseen[:, :length]
    if may_drop and _drops_at_the_end(rest, scale):
        values = np.where(np.arange(length) < length - 1, panel.values, np.nan)
        without = _predict_batch(replace(panel, values=values), may_drop=False)
        return replace(without, dropped=np.ones_like(stopped))
    usual, tamed = _tamed(rest, panel)
    tamed = np.where(scale.sparse, rest, tamed)

    ratios, deviation = _continued(tamed, season, scale.sparse, panel)
    surprise = np.abs(events[:, length:] - rows.median(events[:, :length]))
    deviation = np.hypot(deviation, EFFECT_DOUBT * surprise * ratios * ~scale.sparse)
    factors, selling = np.exp(foreseen[:, length:]), ~(closed[:, length:] | stopped)
    expected = scale.back(np.exp(usual + foreseen[:, :length]))
    level = np.exp(rows.or_zero(rows.median(tamed))) * scale.unit
    return Prediction(
        mean=scale.back(ratios * factors) * selling,
        deviation=deviation * factors * scale.unit * selling,
        sparse=scale.sparse,
        stopped=stopped,
        dropped=np.zeros_like(stopped),
        ages=rows.count(values),
        expected=np.where(np.abs(tamed - rest) > 0, expected, np.nan),
        season=_by_place(np.where(closed, 0, level * np.exp(season) - scale.shift), panel),
        effects=_slopes(by_driver, panel) * level / np.maximum(np.abs(level - scale.shift), TINY),
    )


def _drops_at_the_end(rest: Floats, scale: LogScale) -> bool:
    """Whether the last period of the series' sum is so low that it is probably unfinished."""
    steady = ~(scale.sparse | scale.signed)[:, 0] & (rows.count(rest[:, -4:])[:, 0] == 4)
    if (
        rest.shape[1] < NEIGHBOURS
        or steady.sum() < np.isfinite(rest[:, -1]).sum() / 2
        or not steady.any()
    ):
        return False
    sums = np.log((np.exp(rows.interpolated(rest[steady])) * scale.unit[steady]).sum(0))
    fall = min(sums[-2], np.median(sums[-4:-1])) - sums[-1]
    noise = rows.robust_sd(np.diff(sums[None, :-1])).item()
    return bool(fall > max(SUDDEN * noise, LEAST_DROP))


def _tamed(rest: Floats, panel: Panel) -> tuple[Floats, Floats]:
    """Return the median of each value's neighbours, and the values with outliers drawn in."""
    width = NEIGHBOURS
    if panel.calendar.per_week:
        width = min(4 * panel.calendar.season + 1, MOST_NEIGHBOURS)
    usual = rows.moving_median(rest, width)
    steps = rows.robust_sd(np.diff(rest)) / (np.sqrt(2) if panel.calendar.per_week else 1)
    limit = OUTLIER * np.maximum(rows.robust_sd(rest - usual), steps) + np.sqrt(TINY)
    return usual, np.clip(rest, usual - limit, usual + limit)


def _continued(rest: Floats, season: Floats, sparse: Mask, panel: Panel) -> tuple[Floats, Floats]:
    """Return the (S, H) forecast of exp(rest), and its standard deviation."""
    horizon, length, cycle = panel.horizon, panel.length, cycle_length(panel)
    logs = rest[:, -max(SMOOTHED_PERIODS, 4 * cycle) :]
    ratios, count = np.exp(logs), rows.count(logs)
    damped = smooth(ratios, horizon, grid(ALPHAS, TRENDS), sharpness=1)
    gammas = GAMMAS if cycle > 1 else (0.0,)
    winters = smooth(logs, horizon, grid(ALPHAS[1::2], FEW_TRENDS, gammas), cycle=cycle)
    flat = smooth(logs, horizon, grid(ALPHAS))
    # The Theta method is flat smoothing with half the slope of the whole history.
    steps = np.arange(horizon) + (1 - (1 - flat.alpha) ** count) / flat.alpha
    theta = np.exp(flat.forecast) + smoothing.line_slope(ratios) / 2 * steps

    short = panel.calendar.season
    widths, cycles = _lag_blocks(panel), sorted({short, cycle} - {1})
    centre = short if panel.calendar.per_week else min(short, 12)
    adjusted = autoregress(rest, horizon, widths, centre)
    seasonal = autoregress(rest + season[:, :length], horizon, widths, short, cycles)
    learnt = np.exp(adjusted), np.exp(seasonal - season[:, length:])
    mean = np.mean([damped.forecast, np.exp(winters.forecast), theta, *learnt], 0)
    # Robust fits aim at the median, which would leave most of a sparse series' demand out.
    mean = np.where(sparse, np.exp(flat.forecast), mean)
    return mean, _steadied(damped.deviation, count, sparse)


def _lag_blocks(panel: Panel) -> list[int]:
    season = panel.calendar.season
    if panel.calendar.per_week:
        longer = [season // 4, season // 2, *(season * n for n in (1, 2, 3, 4, 7, 14, 21))]
    elif season > 12:
        longer = [season // 6, season // 4, season // 2]
    else:
        longer = [season * 3 // 4, season, season * 3 // 2, season * 2]
    return sorted({*LAG_BLOCKS, *(width for width in longer if width > LAG_BLOCKS[-1])})


def _steadied(deviation: Floats, count: Indexes, sparse: Mask) -> Floats:
    """Lean a short series' deviation on the other series', and let it grow with the horizon."""
    errors = np.maximum(count - 2, 0)
    voters = (errors >= PRIOR_PERIODS)[:, 0] & ~sparse[:, 0]
    prior = np.median(deviation[voters], 0) if voters.any() else LONE_NOISE * (errors == 0)
    own = errors**2 / (errors**2 + PRIOR_PERIODS**2)
    variance = np.maximum(deviation**2, own * deviation**2 + (1 - own) * prior**2)
    variance *= 1 + 1 / count + LEVEL_DRIFT * np.arange(deviation.shape[1])
    return np.asarray(np.sqrt(variance))


def _by_place(values: Floats, panel: Panel) -> Floats:
    """Return the mean of (S, T + H) values at each place in the cycle."""
    cycle = cycle_length(panel)
    phases = panel.phases(cycle)
    counts = rows.group_sums(np.ones_like(values), phases, cycle)
    return rows.group_sums(values, phases, cycle) / np.where(counts > 0, counts, np.nan)


def _slopes(by_driver: Floats, panel: Panel) -> Floats:
    """Return (S, D): the straight line that best sums up each driver's effect on the logarithm."""
    slopes = np.zeros((len(by_driver), panel.drivers.shape[2]))
    for place in range(slopes.shape[1]):
        driver = panel.drivers[:, : panel.length, place]
        moves = driver - rows.mean(driver)
        covariance = rows.mean(moves * by_driver[:, : panel.length, place])
        slopes[:, place] = (covariance / np.maximum(rows.mean(moves**2), TINY**2))[:, 0]
    return slopes
