"""Forecast a panel: take out all that can be foreseen, continue the rest, and put it back.

log(value) = season + drivers + calendar + rest
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from xlnn.forecasting.engine import outliers, rows, zeros
from xlnn.forecasting.engine.anniversaries import yearly_effect
from xlnn.forecasting.engine.drivers import driver_effects
from xlnn.forecasting.engine.members import continued
from xlnn.forecasting.engine.panel import Panel
from xlnn.forecasting.engine.rows import TINY, Floats, Indexes, Mask
from xlnn.forecasting.engine.scale import LogScale
from xlnn.forecasting.engine.season import cycle_length, seasonal_effect

BATCH_CELLS = 400_000  # series times periods in hand at once, so that memory does not grow
EFFECT_DOUBT = 0.5  # the share of a driver's or a special day's effect that may be wrong


@dataclass(frozen=True)
class PanelForecast:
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


@dataclass(frozen=True)
class Decomposition:
    """The parts that a panel's logarithms are the sum of."""

    scale: LogScale
    season: Floats  # (S, T + H)
    events: Floats  # (S, T + H) the drivers, the calendar, and the yearly pattern of days
    by_driver: Floats  # (S, T + H, D + 1)
    rest: Floats  # (S, T)


def predict(panel: Panel) -> PanelForecast:
    """Forecast every series. Each must have at least one known value."""
    count = len(panel.values)
    batches = min(count, -(-count * (panel.length + panel.horizon) // BATCH_CELLS))
    members = [np.arange(start, count, batches) for start in range(batches)]
    parts = [_predict_batch(panel.take(series)) for series in members]
    order = np.argsort(np.concatenate(members))
    joined = (np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(PanelForecast))
    return PanelForecast(*(array[order] for array in joined))


def _predict_batch(panel: Panel) -> PanelForecast:
    length, closed = panel.length, zeros.closed(panel)
    values = np.where(closed[:, :length], np.nan, panel.values)
    stopped = zeros.stopped(values, panel)
    values[zeros.before_launch(values)] = np.nan
    values[rows.count(values)[:, 0] == 0, -1] = 0  # it was never open

    parts = _decomposed(values, panel)
    left_out = outliers.one_offs(parts.rest, parts.season[:, :length], parts.scale, panel)
    dropped = panel.may_be_unfinished and outliers.drops_at_the_end(parts.rest, parts.scale)
    left_out[:, -1:] |= dropped & (rows.count(values) > 1)
    if left_out.any():
        parts = _decomposed(np.where(left_out, np.nan, values), panel)
    scale, rest, foreseen = parts.scale, parts.rest, parts.season + parts.events
    usual = outliers.usual_values(rest, panel)
    tamed = np.where(scale.sparse, rest, outliers.tamed(rest, usual, panel))

    ratios, deviation = continued(tamed, parts.season, scale, panel)
    surprise = np.abs(parts.events[:, length:] - rows.median(parts.events[:, :length]))
    deviation = np.hypot(deviation, EFFECT_DOUBT * surprise * ratios * ~scale.sparse)
    factors, selling = np.exp(foreseen[:, length:]), ~(closed[:, length:] | stopped)
    unusual = left_out | (np.abs(tamed - rest) > 0)
    level = np.exp(rows.or_zero(rows.median(tamed))) * scale.unit
    as_share = level / np.maximum(np.abs(level - scale.shift), TINY)
    return PanelForecast(
        mean=scale.back(ratios * factors) * selling,
        deviation=deviation * factors * scale.unit * selling,
        sparse=scale.sparse,
        stopped=stopped,
        dropped=np.full_like(stopped, dropped),
        ages=rows.count(values),
        expected=np.where(unusual, scale.back(np.exp(usual + foreseen[:, :length])), np.nan),
        season=_by_place(np.where(closed, 0, level * np.exp(parts.season) - scale.shift), panel),
        effects=_slopes(parts.by_driver, closed, panel) * as_share,
    )


def _decomposed(values: Floats, panel: Panel) -> Decomposition:
    length, cycle = panel.length, panel.calendar.season
    scale = LogScale.of(values, cycle if length > 2 * cycle else 1)
    z = scale.forward(values)
    season = seasonal_effect(z, panel)
    by_driver = driver_effects(z, season, panel)
    events = by_driver.sum(2)
    if events.any():
        season = seasonal_effect(z - events[:, :length], panel)
    events += yearly_effect(z - (season + events)[:, :length], panel)
    return Decomposition(scale, season, events, by_driver, z - (season + events)[:, :length])


def _by_place(values: Floats, panel: Panel) -> Floats:
    """Return the mean of (S, T + H) values at each place in the cycle."""
    cycle = cycle_length(panel)
    phases = panel.phases(cycle)
    counts = rows.group_sums(np.ones_like(values), phases, cycle)
    return rows.group_sums(values, phases, cycle) / np.where(counts > 0, counts, np.nan)


def _slopes(by_driver: Floats, closed: Mask, panel: Panel) -> Floats:
    """Return (S, D): the straight line that best sums up each driver's effect on the logarithm.

    A driver that closes the shop has a slope of minus infinity.
    """
    slopes = np.zeros((len(by_driver), panel.drivers.shape[2]))
    for place in range(slopes.shape[1]):
        driver = panel.drivers[:, : panel.length, place]
        moves = driver - rows.mean(driver)
        covariance = rows.mean(moves * by_driver[:, : panel.length, place])
        slopes[:, place] = (covariance / np.maximum(rows.mean(moves**2), TINY**2))[:, 0]
        is_on = rows.or_zero(driver) != 0
        slopes[is_on.any(1) & (closed[:, : panel.length] | ~is_on).all(1), place] = -np.inf
    return slopes
