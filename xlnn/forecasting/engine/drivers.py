"""Estimate what drivers, such as a price or a holiday, and the calendar itself do to each series.

It is a robust ridge regression between short-term movements: trend and season are first taken out
of both sides, so that a driver gets no credit for merely drifting along with the series.
"""

from collections.abc import Iterator

import numpy as np

from xlnn.forecasting.calendar import DAY, WEEK, easter
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.panel import Panel
from xlnn.forecasting.engine.rows import TINY, Floats
from xlnn.forecasting.engine.season import cycle_length

REACH = 0.5  # of its past range: a driver further outside it than this counts as being there
CLEARLY_OUTSIDE = 0.2  # of its past range
LEAST_LEVELS = 10  # a driver with more distinct values may act along a curve
SKEWED = 2.0  # a driver with more skewness, such as rainfall, acts through its logarithm
CURVE_LIMIT = 3.0  # standard deviations, beyond which the curve goes on straight
TREND_WIDTH = 9  # periods in the moving mean, where the season gives no width
SHARED_PENALTY = 1.0
OWN_PENALTY = 10.0  # on a series' departure from the slopes that all series share
FLAG_SIZE = 3.0  # a yes or no counts as this many standard deviations of another driver
HUBER = 1.5  # spreads of error, beyond which a period loses weight
REWEIGHTINGS = 4
MOST_PRECISION = 3.0  # how many times the median series' weight a quiet series may have
MOST_MEMORY = 0.9  # the highest autocorrelation of the errors that is believed
EVIDENCE = 2.0  # how far a doubtful term must stand out of the noise, as a ratio of variances
LONGEST_SHORT_SEASON = 24
LEAST_CYCLES = 3  # to take the season out of the movements
# Days from Easter Sunday, the last one left out. Weeks can tell the run-up from the weekend.
EASTER_IN_WEEKS, EASTER_IN_MONTHS = ((-7, 0), (-2, 2)), ((-6, 2),)


def driver_effects(z: Floats, season: Floats, panel: Panel) -> Floats:
    """Return (S, T + H, D + 1) additions to the logarithms `z`: by driver, then the calendar's."""
    count = panel.drivers.shape[2]
    terms = [
        (driver, term)
        for driver in range(count)
        for term in _driver_terms(panel.drivers[..., driver], season, panel)
    ]
    terms += [(count, np.broadcast_to(term, season.shape)) for term in _calendar_terms(panel)]
    effects = np.zeros((*season.shape, count + 1))
    if not terms:
        return effects
    design = np.stack([term for _, term in terms], -1)
    unknown = np.isnan(z)
    past = [np.where(unknown, np.nan, term[:, : panel.length]) for _, term in terms]
    movements = np.stack([_movements(term, panel) for term in past], -1)
    owners = np.array([owner for owner, _ in terms])
    # The user vouches for a driver's first term. Its others, and the calendar's, need evidence.
    doubtful = (owners == count) | (np.diff(owners, prepend=-1) == 0)
    slopes = _slopes(movements, _movements(z, panel), doubtful)
    return np.asarray(design @ (slopes * (owners[:, None] == np.arange(count + 1))))


def beyond_history(panel: Panel) -> rows.Mask:
    """Return (S, H, D): the coming values that lie clearly outside their series' past ones."""
    lowest, highest = _limits(panel.drivers, panel.length)
    # A series that never saw the driver move has only the others to go by.
    is_fixed = lowest == highest
    lowest = np.where(is_fixed, np.fmin.reduce(lowest, 0), lowest)
    highest = np.where(is_fixed, np.fmax.reduce(highest, 0), highest)
    coming, slack = panel.drivers[:, panel.length :], CLEARLY_OUTSIDE * (highest - lowest)
    return np.asarray((coming < lowest - slack) | (coming > highest + slack))


def _limits(driver: Floats, length: int) -> tuple[Floats, Floats]:
    """Return each series' lowest and highest past value of a (S, T + H) driver, as columns."""
    past = driver[:, :length]
    return np.fmin.reduce(past, 1, keepdims=True), np.fmax.reduce(past, 1, keepdims=True)


def _driver_terms(driver: Floats, season: Floats, panel: Panel) -> Iterator[Floats]:
    """Yield the (S, T + H) terms through which one driver may act."""
    length = panel.length
    past = driver[:, :length][~np.isnan(driver[:, :length])]
    if not len(past) or past.min() == past.max():
        return
    levels = len(np.unique(past))
    lowest, highest = _limits(driver, length)
    # A series that never saw the driver move may go as far as the others have.
    reach = np.where(highest > lowest, REACH * (highest - lowest), np.inf)
    margin = REACH * np.ptp(past)
    driver = driver.clip(lowest - reach, highest + reach)
    driver = driver.clip(past.min() - margin, past.max() + margin)
    skewness = np.mean((past - past.mean()) ** 3) / past.std() ** 3
    if levels > 2 and past.min() >= 0 and skewness > SKEWED:
        driver = np.log1p(np.maximum(driver, 0) / past.mean())
    centred = driver - rows.mean(driver[:, :length])
    if levels == 2:
        x = rows.or_zero(centred) / np.ptp(past) * FLAG_SIZE
    else:
        x = rows.or_zero(centred) / (np.sqrt(rows.mean(centred[:, :length] ** 2).mean()) + TINY)
    yield x
    if levels > LEAST_LEVELS:
        yield np.minimum(np.abs(x), CURVE_LIMIT) ** 2 / CURVE_LIMIT
    if not panel.calendar.per_week:
        return
    # A holiday can flatten the weekly pattern, and heat can matter more at the daily peak.
    day = panel.calendar.season
    shape = season / (season.std(1, keepdims=True) + TINY)
    yield x * shape
    if panel.calendar.minutes == DAY:
        yield np.pad(x, ((0, 0), (1, 0)))[:, :-1]  # the day after
        yield np.pad(x, ((0, 0), (0, 1)))[:, 1:] * (levels == 2)  # the eve of a holiday
        return
    if levels > 2:
        for width in (max(2, day // 6), day):
            yield rows.trailing_mean(x, width)
    angle = 2 * np.pi * (panel.ordinals % day) / day
    for harmonic in (1, 2):
        yield x * np.sin(harmonic * angle)
        yield x * np.cos(harmonic * angle)


def _calendar_terms(panel: Panel) -> Iterator[Floats]:
    """Yield what differs between one March and the next: Easter, and the days of the week."""
    calendar = panel.calendar
    divides_a_year = calendar.minutes >= WEEK and calendar.season > 2
    if calendar.is_nominal or not divides_a_year or panel.length < 2 * calendar.season:
        return
    starts = calendar.starts(panel.ordinals).astype("datetime64[D]")
    ends = calendar.ends(panel.ordinals).astype("datetime64[D]")

    def centred(term: Floats) -> Floats:
        return np.asarray(term - term[:, : panel.length].mean())

    sunday = easter(ends - 1)
    for first, last in EASTER_IN_WEEKS if calendar.unit == "m" else EASTER_IN_MONTHS:
        overlap = np.minimum(ends, sunday + last) - np.maximum(starts, sunday + first)
        yield centred(FLAG_SIZE * np.maximum(overlap.astype(float), 0) / (last - first))
    if calendar.unit == "M" and calendar.step == 1:
        days = (ends - starts).astype(float)
        yield centred(days)
        for weekdays in ("Mon Tue Wed Thu Fri", "Fri Sat"):
            share = len(weekdays.split()) / 7
            yield np.busday_count(starts, ends, weekmask=weekdays) - share * days


def _movements(values: Floats, panel: Panel) -> Floats:
    """Return what is left of (S, T) values without their trend and season."""
    season, cycle = panel.calendar.season, cycle_length(panel)
    width = 2 * season if 1 < season <= LONGEST_SHORT_SEASON else TREND_WIDTH
    if cycle > season:
        width = cycle
    rest = values - rows.moving_mean(values, width)
    if cycle > 1 and panel.length >= LEAST_CYCLES * cycle:
        phases = panel.phases(cycle)[:, : panel.length]
        rest = rest - rows.ungrouped(rows.group_means(rest, phases, cycle), phases)
    return rest


def _slopes(x: Floats, z: Floats, doubtful: rows.Mask) -> Floats:
    """Return (S, F, 1) slopes of the (S, T) `z` on the (S, T, F) terms `x`.

    A doubtful term's penalty is re-estimated from its slope, as in automatic relevance
    determination, so that one with no real effect shrinks to nothing.
    """
    known = ~np.isnan(z)
    x, errors, z = rows.or_zero(x), z, rows.or_zero(z)
    eye = np.eye(x.shape[2])
    shared_penalty, own_penalty = np.full(len(eye), SHARED_PENALTY), np.full(len(eye), OWN_PENALTY)
    for step in range(REWEIGHTINGS):
        noise = rows.robust_sd(errors)
        precision = np.minimum((np.median(noise) / noise) ** 2, MOST_PRECISION)
        weights = precision * known
        if step:
            weights = weights * HUBER * noise / np.fmax(np.abs(errors), HUBER * noise)
        weighted = (x * weights[..., None]).swapaxes(1, 2)
        gram, moment = weighted @ x, weighted @ z[..., None]
        shared = np.linalg.solve(gram.sum(0) + shared_penalty * eye, moment.sum(0))
        own = np.linalg.solve(gram + own_penalty * eye, moment - gram @ shared)
        errors = np.where(known, z - (x @ (shared + own))[..., 0], np.nan)
        variance = EVIDENCE * _long_run_variance(errors, noise)
        shared_penalty = SHARED_PENALTY + doubtful * variance / (shared[:, 0] ** 2 + TINY)
        own_penalty = OWN_PENALTY + doubtful * variance / ((own[..., 0] ** 2).mean(0) + TINY)
    return np.asarray(shared + own)


def _long_run_variance(errors: Floats, noise: Floats) -> float:
    """Errors that run in streaks hold less evidence than their number suggests."""
    scaled = errors / noise
    memory = np.nansum(scaled[:, 1:] * scaled[:, :-1]) / (np.nansum(scaled**2) + TINY)
    memory = np.clip(memory, 0, MOST_MEMORY)
    return float(np.median(rows.sd(errors)) ** 2 * (1 + memory) / (1 - memory))
