"""Continue what is left of a series once its season and drivers are out.

The forecast is a weighted mean of five simple methods, none of which needs an optimiser. It gives
way to compound growth as far as the series has kept to that.
"""

import numpy as np

from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.autoregression import autoregress
from xlnn.forecasting.engine.growth import compounded
from xlnn.forecasting.engine.panel import Panel
from xlnn.forecasting.engine.rows import TINY, Floats, Indexes, Mask
from xlnn.forecasting.engine.scale import LogScale
from xlnn.forecasting.engine.season import cycle_length
from xlnn.forecasting.engine.smoothing import (
    ALPHAS,
    FEW_TRENDS,
    GAMMAS,
    TRENDS,
    grid,
    line_slope,
    smooth,
)

# Damped trend, Holt-Winters, Theta, and the autoregressions without and with the season.
WEIGHTS = (2.0, 1.0, 1.0, 1.0, 0.5)
GAIN_POWER = 4  # a trend that halves the one-step error has its weight multiplied by 2 to this
SMOOTHED_PERIODS = 300  # or four cycles if that is more; older ones no longer matter to smoothing
LAG_BLOCKS = (1, 2, 3, 4, 6)  # where blocks of lags end; the season adds longer ones
LONG_SEASON = 12  # beyond this, a year's lags are too many to learn
PRIOR_ERRORS = 3  # a series' own noise counts half, beside its panel's, after so many errors
LONE_NOISE = 0.3  # as a share of the level, where no series has errors to go by
LEVEL_DRIFT = 0.01  # of the variance, added each period: no level holds for ever
FEWEST_CYCLES = 1.5  # that a seasonal pattern's own error is reckoned from
FEWEST_POOLED = 10  # sparse series, for their sum to show a trend
MOST_POOLED_CHANGE = 1.5


def continued(rest: Floats, season: Floats, scale: LogScale, panel: Panel) -> tuple[Floats, Floats]:
    """Return the (S, H) forecast of exp(rest), and its standard deviation."""
    horizon, cycle = panel.horizon, cycle_length(panel)
    logs = rest[:, -max(SMOOTHED_PERIODS, 4 * cycle) :]
    ratios, count = np.exp(logs), rows.count(logs)
    damped = smooth(ratios, horizon, grid(ALPHAS, TRENDS), sharpness=1)
    gammas = GAMMAS if cycle > 1 else (0.0,)
    winters = smooth(logs, horizon, grid(ALPHAS[1::2], FEW_TRENDS, gammas), cycle=cycle)
    flat = smooth(logs, horizon, grid(ALPHAS))
    # The Theta method is flat smoothing with half the slope of the whole history.
    steps = np.arange(horizon) + (1 - (1 - flat.alpha) ** count) / flat.alpha
    theta = np.exp(flat.forecast) + line_slope(ratios) / 2 * steps
    learnt = _autoregressions(rest, season, winters.forecast, panel)
    members = np.array([damped.forecast, np.exp(winters.forecast), theta, *learnt])

    # Where a trend explains the past far better than none does, the others would only hold it back.
    weights = np.repeat(np.array(WEIGHTS)[:, None, None], len(logs), 1)
    noises = damped.deviation[:, :1] / np.exp(flat.forecast[:, :1]), winters.deviation[:, :1]
    for member, noise in enumerate(noises):
        gain = flat.deviation[:, :1] / (noise + TINY)
        weights[member] *= np.maximum(gain, 1) ** GAIN_POWER

    blend = np.average(members, 0, np.broadcast_to(weights, members.shape))
    grown, share = compounded(logs, panel)
    blend += share * (np.exp(grown) - blend)

    # Robust fits aim at the median, which would leave most of a sparse series' demand out.
    of_sparse = _with_shared_trend(np.exp(flat.forecast), ratios, scale)
    mean = np.where(scale.sparse, of_sparse, blend)
    # A model with a trend fans out too fast, and one without too slowly.
    deviation = np.sqrt(damped.deviation * flat.deviation * np.abs(mean))
    deviation *= _season_allowance(season, deviation, count / cycle)
    deviation = np.hypot(deviation, members.std(0) * ~scale.sparse)
    return mean, _steadied(deviation, count, scale.sparse)


def _autoregressions(
    rest: Floats, season: Floats, fallback: Floats, panel: Panel
) -> tuple[Floats, Floats]:
    calendar, past, coming = panel.calendar, season[:, : panel.length], season[:, panel.length :]
    short, centre = calendar.season, calendar.season
    if calendar.per_week:
        longer = [short // 4, short // 2, *(short * n for n in (1, 2, 3, 4, 7, 14, 21))]
    elif short > LONG_SEASON:
        longer, centre = [short // 6, short // 4, short // 2], LONG_SEASON
    else:
        longer = [short * 3 // 4, short, short * 3 // 2, short * 2]
    widths = sorted({*LAG_BLOCKS, *(width for width in longer if width > LAG_BLOCKS[-1])})
    cycles = sorted({short, cycle_length(panel)} - {1})
    adjusted = autoregress(rest, fallback, widths, centre)
    seasonal = autoregress(rest + past, fallback + coming, widths, short, cycles)
    return np.exp(adjusted), np.exp(seasonal - coming)


def _with_shared_trend(forecast: Floats, ratios: Floats, scale: LogScale) -> Floats:
    """Scale the sparse series' forecasts to that of their sum, which can show what none does."""
    pooled = (scale.sparse & ~scale.signed)[:, 0]
    if pooled.sum() < FEWEST_POOLED:
        return forecast
    zero, unit = (scale.shift / scale.unit)[pooled], scale.unit[pooled]
    past = np.nansum((ratios[pooled] - zero) * unit, 0, keepdims=True)
    size = np.abs(past).mean() + TINY
    whole = smooth(past / size, forecast.shape[1], grid(ALPHAS, TRENDS)).forecast * size
    parts = ((forecast[pooled] - zero) * unit).sum(0) + TINY
    change = np.clip(whole / parts, 1 / MOST_POOLED_CHANGE, MOST_POOLED_CHANGE)
    scaled = forecast.copy()
    scaled[pooled] = zero + (forecast[pooled] - zero) * change
    return scaled


def _season_allowance(season: Floats, deviation: Floats, cycles: Floats) -> Floats:
    """A pattern fitted to k cycles hides 1/k of the past's noise, and adds 1/k to the future's."""
    power = season.var(1, keepdims=True)
    fitted = power / (power + deviation[:, :1] ** 2 / 2 + TINY**2)
    cycles = np.maximum(cycles, FEWEST_CYCLES)
    return np.asarray(np.sqrt((cycles + fitted) / (cycles - fitted)))


def _steadied(deviation: Floats, count: Indexes, sparse: Mask) -> Floats:
    """Lean a short series' deviation on the other series', and let it grow with the horizon."""
    errors = np.maximum(count - 2, 0)
    voters = (errors >= PRIOR_ERRORS)[:, 0] & ~sparse[:, 0]
    prior = np.median(deviation[voters], 0) if voters.any() else LONE_NOISE * (errors == 0)
    own = errors**2 / (errors**2 + PRIOR_ERRORS**2)
    variance = np.maximum(deviation**2, own * deviation**2 + (1 - own) * prior**2)
    variance *= 1 + 1 / count + LEVEL_DRIFT * np.arange(deviation.shape[1])
    return np.asarray(np.sqrt(variance))
