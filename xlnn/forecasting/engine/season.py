"""Estimate each series' seasonal pattern, and believe it only as far as it stands out of noise.

A pattern is shrunk towards what the other series say of it, which gives new products a season.
"""

import numpy as np

from xlnn.forecasting.calendar import Ordinals
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.panel import Panel
from xlnn.forecasting.engine.rows import TINY, Floats

YEARLY_MEMORY = 0.85  # a cycle's weight, against that of the cycle after it
WEEKLY_MEMORY = 0.93
LEAST_WEEKS = 3  # with fewer, hours follow a daily cycle and not a weekly one
LEAST_CYCLES = 1.2  # fewer leave no way to tell a pattern from noise
HUBER = 2.0  # deviations from the pattern beyond this many spreads lose weight
LEAST_SERIES = 3  # to share a pattern
HARMONIC_BAND = 5  # harmonics whose power is averaged, to judge each of them
SLOPE_DOUBT = 2  # changes over a cycle that it takes to half believe a slope
REWEIGHTINGS = 3
LEAST_VARIETY = 0.1  # the least share of the variance in strength that is taken to be real


def cycle_length(panel: Panel) -> int:
    """Return the longest fixed cycle that the history can show: for hours, the week."""
    week = panel.calendar.per_week
    return week if week and panel.length >= LEAST_WEEKS * week else panel.calendar.season


def seasonal_effect(z: Floats, panel: Panel) -> Floats:
    """Return the (S, T + H) seasonal part of the (S, T) logarithms `z`."""
    cycle, length = cycle_length(panel), panel.length
    if cycle == 1 or length < cycle:
        return np.zeros((len(z), length + panel.horizon))
    phases = panel.phases(cycle)
    memory = WEEKLY_MEMORY if panel.calendar.per_week else YEARLY_MEMORY
    recency = memory ** (np.arange(length)[::-1] // cycle)
    age = length - (~np.isnan(z)).argmax(1)[:, None]
    detrended = np.where(age < cycle, np.nan, z - trend(z, cycle))
    own, noise = _own_pattern(detrended, phases[:, :length], cycle, recency)
    prior = _shared_pattern(own, age[:, 0] >= cycle)
    pattern = prior + _denoised(own - prior, noise)
    is_known = np.isfinite(noise)[:, 0]
    if 0 < is_known.sum() < LEAST_SERIES:  # too few to vote, but better than no season at all
        pattern[~is_known] = pattern[is_known].mean(0)
    return rows.ungrouped(pattern, phases)


def trend(z: Floats, cycle: int) -> Floats:
    """Return the moving mean over a cycle, continued along its slope where it has no window."""
    mean, half = rows.moving_mean(z, cycle), (cycle - 1) / 2
    time, first = np.arange(z.shape[1]), (~np.isnan(z)).argmax(1)[:, None]
    if z.shape[1] <= cycle:
        return mean
    over_a_cycle = z[:, cycle:] - z[:, :-cycle]
    changes = rows.count(over_a_cycle)
    slope = rows.mean(over_a_cycle) / cycle * changes / (changes + SLOPE_DOUBT)
    return np.asarray(mean + slope * (time - time.clip(first + half, time[-1] - half)))


def _own_pattern(
    detrended: Floats, phases: Ordinals, cycle: int, recency: Floats
) -> tuple[Floats, Floats]:
    """Return robust (S, cycle) means by phase, and the (S, 1) variance of such a mean."""
    known = ~np.isnan(detrended)
    weights = known * recency
    for _ in range(REWEIGHTINGS):
        mass = rows.group_sums(weights, phases, cycle) + TINY
        pattern = rows.group_sums(detrended * weights, phases, cycle) / mass
        errors = detrended - rows.ungrouped(pattern, phases)
        limit = HUBER * rows.robust_sd(errors)
        used, weights = weights, known * recency * limit / np.fmax(np.abs(errors), limit)
    cycles = mass**2 / (rows.group_sums(used**2, phases, cycle) + TINY)
    seen = mass > 2 * TINY
    cycles = rows.mean(cycles, seen * 1.0)
    noise = rows.mean(errors**2, used) / np.maximum(cycles - 1, TINY)
    pattern = (pattern - rows.mean(pattern, seen * 1.0)) * seen
    return pattern, np.where(cycles > LEAST_CYCLES, noise, np.inf)


def _shared_pattern(own: Floats, has_cycle: rows.Mask) -> Floats:
    """Return the other series' mean shape, at the strength that suits each series.

    The strength is the slope of a series' own pattern on that shape, shrunk towards the median
    slope by its standard error. A series without a whole cycle takes the median.
    """
    voters, cycle = int(has_cycle.sum()), own.shape[1]
    if voters < LEAST_SERIES or cycle < 3:
        return np.zeros_like(own)
    shapes = own / (own.std(1, keepdims=True) + TINY)
    others = (shapes.sum(0) - shapes) / (voters - has_cycle[:, None])
    power = (others**2).sum(1) + TINY
    slope = (own * others).sum(1) / power
    variance = ((own - slope[:, None] * others) ** 2).sum(1) / (cycle - 2) / power
    usual, seen = np.median(slope[has_cycle]), slope[has_cycle].var()
    between = max(seen - variance[has_cycle].mean(), LEAST_VARIETY * seen) + TINY
    strength = usual + has_cycle * (slope - usual) * between / (between + variance)
    # The mean of n unrelated shapes would keep 1 / n of their power, and of equal ones all of it.
    kept, by_chance = power[has_cycle].mean() / cycle, 1 / (voters - 1)
    agreement = max(0.0, (kept - by_chance) / (1 - by_chance) / kept)
    return np.asarray(agreement * strength[:, None] * others)


def _denoised(pattern: Floats, noise: Floats) -> Floats:
    """Apply a Wiener filter: each harmonic keeps the share of its power that is not noise."""
    cycle = pattern.shape[1]
    spectrum = np.fft.rfft(pattern)
    power = np.abs(spectrum[:, 1:]) ** 2 / cycle
    overall = power.mean(1, keepdims=True)
    nearby = rows.moving_mean(power, HARMONIC_BAND)
    keep = [np.clip(1 - noise / (p + TINY**2), 0, 1) for p in (overall, (nearby + power) / 2)]
    spectrum[:, 1:] *= (keep[0] + keep[1]) / 2
    return np.fft.irfft(spectrum, cycle)
