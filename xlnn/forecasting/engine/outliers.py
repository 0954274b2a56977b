"""Find the past values that should not steer a forecast.

All of this looks at what the season and the drivers leave, so a peak that recurs is no outlier.
"""

import numpy as np

from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.panel import Panel
from xlnn.forecasting.engine.rows import TINY, Floats, Mask
from xlnn.forecasting.engine.scale import LogScale

LIMIT = 4.0  # spreads from its neighbours' median, beyond which a value pulls no harder
ONE_OFF = 5.0  # and beyond which a lone value is left out altogether
AT_THE_END = 1.5  # times as far for the last value, which may be the start of something
LONE = 0.5  # a one-off's neighbours are at most this share as far out
NEIGHBOURS, MOST_NEIGHBOURS = 7, 29  # for days and hours, four cycles up to the most
LEAST_PERIODS = 12  # to know a series' noise well enough to leave a value out
SUDDEN, LEAST_DROP = 3.0, 0.2  # a final fall: in usual changes, and as a logarithm
RECENT = 4
ORDINARY = 2.5  # times the median step


def usual_values(rest: Floats, panel: Panel) -> Floats:
    """Return the median of each value's neighbours.

    The last two values have none after them. Weeks or longer periods that are an ordinary step
    apart bear each other out, as the end of a steep trend or a new level.
    """
    calendar = panel.calendar
    if calendar.per_week:
        return rows.moving_median(rest, min(4 * calendar.season + 1, MOST_NEIGHBOURS))
    usual = rows.moving_median(rest, NEIGHBOURS)
    usual[:, -2:] = np.where(_ends_smoothly(rest), rest[:, -2:], usual[:, -2:])
    return usual


def tamed(rest: Floats, usual: Floats, panel: Panel) -> Floats:
    """Return the values with their outliers drawn in to the limit."""
    steps = rows.robust_sd(np.diff(rest)) / (np.sqrt(2) if panel.calendar.per_week else 1)
    limit = LIMIT * np.maximum(rows.robust_sd(rest - usual), steps) + np.sqrt(TINY)
    return np.clip(rest, usual - limit, usual + limit)


def one_offs(rest: Floats, season: Floats, scale: LogScale, panel: Panel) -> Mask:
    """Return (S, T): lone values so far out that they have bent the seasonal pattern.

    With few cycles, half of a spike passes for season, and the same period of the other cycle then
    looks like a dip. Of such a pair, the one-off is the one that stands out in the series itself.
    """
    cycle = panel.calendar.season
    if panel.calendar.per_week:  # the many cycles of days and hours outvote any one
        return np.zeros(rest.shape, bool)
    away = rows.or_zero(rest - usual_values(rest, panel))
    steps = np.abs(np.diff(rest))
    noise = np.fmax(rows.MAD_TO_SD * rows.median(steps), rows.mean(steps) / 2) + np.sqrt(TINY)
    limit = ONE_OFF * noise * np.where(np.arange(rest.shape[1]) < rest.shape[1] - 1, 1, AT_THE_END)
    beside = np.maximum(*(_shifted(away, by) * np.sign(away) for by in (-1, 1)))
    found = (np.abs(away) > limit) & (beside < LONE * np.abs(away))
    if cycle > 1 and found.any():
        seasonal = rest + season
        size = np.abs(rows.or_zero(seasonal - usual_values(seasonal, panel)))
        rivals = np.abs(away) > ONE_OFF * noise
        for by in (-cycle, cycle):
            found &= ~(_shifted(rivals * size * np.sign(away), by) * -np.sign(away) > size)
    return np.asarray(found & ~scale.sparse & (rows.count(rest) >= LEAST_PERIODS))


def drops_at_the_end(rest: Floats, scale: LogScale) -> bool:
    """Whether the last period of the series' sum is so low that it is probably unfinished."""
    present = np.isfinite(rest[:, -1]).sum()
    steady = (~scale.sparse & ~scale.signed & (rows.count(rest[:, -RECENT:]) == RECENT))[:, 0]
    if rest.shape[1] < NEIGHBOURS or 2 * steady.sum() <= present:
        return False
    sums = np.log((np.exp(rows.interpolated(rest[steady])) * scale.unit[steady]).sum(0))
    fall = min(sums[-2], np.median(sums[-RECENT:-1])) - sums[-1]
    noise = rows.robust_sd(np.diff(sums[None, :-1])).item()
    return bool(fall > max(SUDDEN * noise, LEAST_DROP) and not _ends_smoothly(sums[None]).any())


def _ends_smoothly(logs: Floats) -> Mask:
    """Return (S, 1): whether the last step is of a usual size, as an amount and not as a share."""
    steps = np.diff(np.exp(logs), prepend=np.nan)
    return np.abs(steps[:, -1:]) < ORDINARY * rows.median(np.abs(steps))


def _shifted(values: Floats, by: int) -> Floats:
    """Move the columns to the right, or for a negative number to the left, and fill with 0."""
    padded = np.pad(values, ((0, 0), (abs(by), abs(by))))
    return padded[:, abs(by) - by : abs(by) - by + values.shape[1]]
