"""The yearly pattern of daily data: slow swings, and special days that nobody marked."""

from itertools import pairwise

import numpy as np

from xlnn.forecasting.calendar import DAY, WEEKS_A_YEAR, Dates, Ordinals, easter
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.panel import Panel
from xlnn.forecasting.engine.rows import TINY, Floats
from xlnn.forecasting.engine.season import trend

LEAST_WEEKS = 57  # a year, and enough of the next to see whether it repeats
SPECIAL = 3.0  # spreads from the surrounding weeks that make a day special
ORDINARY = 2.0  # spreads, beyond which a single day does not move the slow swings
SWING_WEEKS = (1, 9)  # swings are split into bands at these widths, and each is judged alone
OVERLAP_DOUBT = 8  # weeks seen twice that it takes to half believe a band
DAYS_A_YEAR = 365
HOLY_WEEK = -7  # days from Easter Sunday, like the feasts: to Tuesday, Ascension, Whitsun, Corpus
MOVABLE_FEASTS = (*range(HOLY_WEEK, 3), 39, 49, 50, 60)


def yearly_effect(z: Floats, panel: Panel) -> Floats:
    """Return the (S, T + H) yearly part of (S, T) logarithms that have lost their weekly one."""
    calendar, length, week = panel.calendar, panel.length, panel.calendar.per_week
    effect = np.zeros((len(z), length + panel.horizon))
    if calendar.minutes != DAY or calendar.is_nominal or length < LEAST_WEEKS * week:
        return effect
    days = calendar.starts(panel.ordinals).astype("datetime64[D]")
    local = rows.moving_median(z, 2 * week + 1)
    spread = rows.robust_sd(z - local)
    for keys in _anniversaries(days):
        effect += _special_days(z - local - effect[:, :length], spread, keys)

    limit = ORDINARY * spread
    ordinary = local + np.clip(z - local - effect[:, :length], -limit, limit)
    day_of_year = (days - days.astype("datetime64[Y]")).astype(np.int64).clip(max=DAYS_A_YEAR - 1)
    smooths = [rows.moving_mean(ordinary, weeks * week) for weeks in SWING_WEEKS]
    for fine, coarse in pairwise([*smooths, trend(ordinary, WEEKS_A_YEAR * week)]):
        effect += _repeating(np.where(np.isnan(z), np.nan, fine - coarse), day_of_year, week)
    return effect


def _anniversaries(days: Dates) -> list[Ordinals]:
    """Number the days in each way in which a holiday can recur. 0 is none."""
    months = days.astype("datetime64[M]")
    month, day = months.astype(np.int64) % 12, (days - months).astype(np.int64)
    weekday = days.astype(np.int64) % 7
    from_easter = (days - easter(days)).astype(np.int64)
    same_date = 1 + month * 31 + day
    same_feast = np.where(np.isin(from_easter, MOVABLE_FEASTS), 1 + from_easter - HOLY_WEEK, 0)
    same_weekday_of_month = 1 + (month * 5 + day // 7) * 7 + weekday  # the fourth Thursday
    return [same_date, same_feast, same_weekday_of_month]


def _special_days(rest: Floats, spread: Floats, keys: Ordinals) -> Floats:
    """Return the mean of each key whose days stood out, as far as such days tend to recur."""
    size, past = int(keys.max()) + 1, keys[:, : rest.shape[1]]
    counts, mean = rows.group_counts(rest, past, size), rows.group_means(rest, past, size)
    stands_out = (np.abs(rest) > SPECIAL * spread) & (rest * rows.ungrouped(mean, past) > 0)
    hits = rows.group_sums(stands_out * 1.0, past, size)
    # How often was a special day special in another year too?
    chances, repeats = (hits * (counts - 1))[:, 1:].sum(), (hits * (hits - 1))[:, 1:].sum()
    recurrence = repeats / (chances + 2)
    belief = np.where(hits > 1, hits >= counts / 2, (hits == 1) * (counts <= 2) * recurrence)
    belief[:, 0] = 0
    return rows.ungrouped(belief * mean, keys)


def _repeating(band: Floats, day_of_year: Ordinals, week: int) -> Floats:
    """Return a band's mean by day of the year, shrunk by how well one year matches another."""
    past = day_of_year[:, : band.shape[1]]
    counts = rows.group_counts(band, past, DAYS_A_YEAR)
    sums, squares = (rows.group_sums(values, past, DAYS_A_YEAR) for values in (band, band**2))
    other_years = np.maximum(counts - 1, 0)
    covariance = (sums**2 - squares).sum(1, keepdims=True)
    variance = (squares * other_years).sum(1, keepdims=True) + TINY
    correlation = np.clip(covariance / variance, 0, 1)
    correlation = (correlation + correlation.mean()) / 2
    overlap = other_years.sum(1, keepdims=True)
    correlation *= overlap / (overlap + OVERLAP_DOUBT * week)
    pattern = sums * correlation / (1 + other_years * correlation)
    return rows.ungrouped(rows.interpolated(np.where(counts > 0, pattern, np.nan)), day_of_year)
