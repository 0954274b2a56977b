"""Tell the zeros that mean "not on sale" from those that are ordinary demand.

A run of zeros counts as the former only if the series' own rate of zeros could hardly give it.
"""

import numpy as np

from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.panel import Panel
from xlnn.forecasting.engine.rows import Floats, Mask
from xlnn.forecasting.engine.season import cycle_length

BY_CHANCE = 0.002
LAUNCH_BY_CHANCE = 0.01
STOP_BY_CHANCE = 0.001
ALWAYS = 0.95  # the share of a weekday's or a holiday's values that are 0 if it is closed
MOST_ZEROS_WHEN_OPEN = 0.6
MOST_ZEROS_AFTER_LAUNCH = 0.3
LEAST_PRIOR = 0.25  # for the rate of zeros
LEAST_STOP = 3  # periods, or for days and hours this many weeks


def closed(panel: Panel) -> Mask:
    """Return (S, T + H): the periods of a kind that is always 0, such as Sundays or holidays."""
    values, length, cycle = panel.values, panel.length, cycle_length(panel)
    shut = np.zeros((len(values), length + panel.horizon), bool)
    if not (values == 0).any():
        return shut
    groupings = [(panel.phases(cycle), cycle)] if cycle > 1 else []
    for driver in np.moveaxis(panel.drivers, 2, 0):
        groupings.append(((rows.or_zero(driver) != 0).astype(np.int64), 2))
    for groups, size in groupings:
        counts = rows.group_counts(values, groups[:, :length], size)
        zeros = rows.group_sums((values == 0) * 1.0, groups[:, :length], size)
        suspects = (zeros >= ALWAYS * counts) & (counts > 1)
        rate = _rate(*((part * ~suspects).sum(1, keepdims=True) for part in (zeros, counts)))
        proven = suspects & (rate**zeros < BY_CHANCE) & (rate < MOST_ZEROS_WHEN_OPEN)
        shut |= rows.ungrouped(proven * 1.0, groups) > 0
    return shut


def before_launch(values: Floats) -> Mask:
    """Return (S, T): the zeros with which a new product's row is padded."""
    leading, rate, run = _leading_zeros(values)
    return np.asarray(leading & (rate < MOST_ZEROS_AFTER_LAUNCH) & (rate**run < LAUNCH_BY_CHANCE))


def stopped(values: Floats, panel: Panel) -> Mask:
    """Return (S, 1): the series that have been 0 for too long to go on, and not for the season."""
    trailing, rate, run = _leading_zeros(values[:, ::-1])
    trailing, year = trailing[:, ::-1], panel.calendar.per_year
    a_year_before = np.where(trailing[:, year:], values[:, :-year], np.nan)
    out_of_season = (rows.mean(np.abs(np.sign(a_year_before))) < 0.5) & (run < year)
    out_of_season &= rows.count(a_year_before) > 0
    is_long = (run >= LEAST_STOP * max(1, panel.calendar.per_week)) & (rate**run < STOP_BY_CHANCE)
    return np.asarray(is_long & ~out_of_season)


def _leading_zeros(values: Floats) -> tuple[Mask, Floats, Floats]:
    """Return what precedes the first other value, the rate of zeros after it, and their number."""
    leading = np.cumsum(rows.or_zero(values) != 0, 1) == 0
    leading &= ~leading[:, -1:]  # nothing but zeros is no run
    zeros = values == 0
    counts = rows.count(np.where(leading, np.nan, values)).astype(float)
    later = (zeros & ~leading).sum(1, keepdims=True)
    # One sale may be a launch among steady products, but is one of few among slow ones.
    rate = _rate(later, counts, max(LEAST_PRIOR, later.sum() / max(counts.sum(), 1)))
    return leading, rate, (zeros & leading).sum(1, keepdims=True)


def _rate(zeros: Floats, counts: Floats, prior: float = 0.5) -> Floats:
    """Laplace's estimate, which is never 0."""
    return (zeros + 2 * prior) / (counts + 2)
