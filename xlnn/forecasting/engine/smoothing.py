"""Exponential smoothing without an optimiser.

Every point of a grid of parameters runs on every series at once, and the points' forecasts are
averaged by their likelihood. That is faster than a search, and steadier on short series.

    error  = value - (level + phi * trend + season)
    level += phi * trend + alpha * error
    trend  = phi * trend + beta * error
    season += gamma * error
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.rows import TINY, Floats

ALPHAS = (0.02, 0.05, 0.1, 0.17, 0.27, 0.4, 0.55, 0.7, 0.85, 1.0)
NO_TREND = (0.0, 0.0)  # a trend is (beta / alpha, phi)
TRENDS = (NO_TREND, (0.001, 1.0), (0.05, 1.0), (0.02, 0.98), (0.1, 0.95), (0.3, 0.9))
FEW_TRENDS = (NO_TREND, (0.03, 0.98), (0.2, 0.9))
GAMMAS = (0.0, 0.1, 0.3)  # as shares of 1 - alpha
START_PERIODS = 10  # the first values, from which the first level and trend are taken
TREND_DOUBT = 9.0  # the squared t statistic at which a short series' slope is half believed
TREND_COST, SEASON_COST = 2.0, 1.0  # in log likelihood: the parameters that each adds, as in AIC
HALF_LIFE = 30  # periods, or four cycles if that is more: older errors count half


@dataclass(frozen=True)
class ParameterGrid:
    """G sets of parameters, each field (G,)."""

    alpha: NDArray[np.float32]
    beta: NDArray[np.float32]
    phi: NDArray[np.float32]
    gamma: NDArray[np.float32]


def grid(
    alphas: tuple[float, ...],
    trends: tuple[tuple[float, float], ...] = (NO_TREND,),
    gammas: tuple[float, ...] = (0.0,),
) -> ParameterGrid:
    """Return every combination of the choices."""
    points = [
        (alpha, alpha * beta, phi, gamma * (1 - alpha))
        for alpha, (beta, phi), gamma in product(alphas, trends, gammas)
    ]
    return ParameterGrid(*np.array(points, np.float32).T.copy())


@dataclass(frozen=True)
class Smoothed:
    """The likelihood-weighted mean of a grid's forecasts."""

    forecast: Floats  # (S, H)
    deviation: Floats  # (S, H) the standard deviation that the model expects of its error
    alpha: Floats  # (S, 1)


def smooth(
    values: Floats, horizon: int, points: ParameterGrid, *, cycle: int = 1, sharpness: float = 0.5
) -> Smoothed:
    """Forecast (S, T) values. `sharpness` is the power of the likelihood in a point's weight."""
    alpha, beta, phi, gamma = points.alpha, points.beta, points.phi, points.gamma
    length, known = values.shape[1], ~np.isnan(values)
    level, trend = _start(values, points)  # (S, G)
    season = np.zeros((cycle, *level.shape), np.float32)
    squares = np.zeros_like(level)
    recency = 0.5 ** (np.arange(length)[::-1] / max(HALF_LIFE, 4 * cycle))
    seasonal, complete = bool(gamma.any()), np.asarray(known.all(0)).tolist()
    started = np.maximum.accumulate(known, 1).T[..., None]
    columns = rows.or_zero(values).T[..., None].astype(np.float32)
    for time, weight in enumerate(recency.tolist()):
        if complete[time]:
            trend *= phi
            level += trend
        else:
            np.multiply(trend, phi, out=trend, where=started[time])
            np.add(level, trend, out=level, where=started[time])
        error = columns[time] - level
        if seasonal:
            error -= season[time % cycle]
        if not complete[time]:
            error *= known[:, time, None]
        level += alpha * error
        trend += beta * error
        if seasonal:
            season[time % cycle] += gamma * error
        error *= error
        squares += weight * error

    mass = (known * recency).sum(1, keepdims=True)
    cost = TREND_COST * (phi > 0) + SEASON_COST * (gamma > 0)
    log_weights = -sharpness * (mass / 2 * np.log(squares + TINY**2) + cost)
    weights = _softmax(log_weights)
    damped = np.cumsum(phi[:, None].astype(float) ** np.arange(1, horizon + 1), 1)  # (G, H)
    forecast = (weights * level).sum(1, keepdims=True) + (weights * trend) @ damped
    forecast += (season * weights).sum(2)[(length + np.arange(horizon)) % cycle].T
    # An error j periods before the target is carried into it alpha + beta * damped[j] times.
    carried = np.cumsum((alpha[:, None] + beta[:, None] * damped[:, :-1]) ** 2, 1)
    growth = 1 + np.pad(carried, ((0, 0), (1, 0)))
    variance = (weights * squares / np.maximum(mass - 2, 1)) @ growth
    return Smoothed(forecast, np.sqrt(variance), weights @ alpha[:, None])


def _softmax(logits: Floats) -> Floats:
    weights = np.exp(logits.astype(float) - logits.max(1, keepdims=True))
    return np.asarray(weights / weights.sum(1, keepdims=True))


def _start(
    values: Floats, points: ParameterGrid
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the level and trend before each series' first value, by smoothing backwards."""
    steps = np.arange(START_PERIODS)
    padded = np.pad(values, ((0, 0), (0, START_PERIODS)), constant_values=np.nan)
    head = np.take_along_axis(padded, (~np.isnan(values)).argmax(1)[:, None] + steps, 1)
    slope = (line_slope(head) + rows.mean(np.diff(values))) / 2
    # A handful of values says little about a trend, unless they all move alike.
    changes = np.diff(values)
    evidence = rows.mean(changes) ** 2 * np.maximum(rows.count(changes) - 2, 0)
    steadiness = evidence / (evidence + TREND_DOUBT * rows.sd(changes) ** 2 + TINY**2)
    slope *= np.clip((rows.count(values) / START_PERIODS) ** 2, steadiness, 1)
    trend = slope * (points.phi > 0)
    decay = (1 - points.alpha.clip(0.1, 0.999).astype(float)) ** steps[:, None]  # (steps, G)
    known = ~np.isnan(head)
    mass = known @ decay + TINY
    level = (rows.or_zero(head) @ decay - trend * ((known * (steps + 1)) @ decay)) / mass
    return level.astype(np.float32), trend.astype(np.float32)


def line_slope(values: Floats) -> Floats:
    """Return the slope of each row's least-squares line, as a column."""
    time = np.where(np.isnan(values), np.nan, np.arange(values.shape[1]))
    time -= rows.mean(time)
    return rows.mean(time * values) / (rows.mean(time**2) + TINY)
