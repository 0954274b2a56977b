"""Continue a series that grows by a steady percentage, which a line or a damped trend falls behind.

The logarithms of such a series lie on a straight line. Those of a series that grows by a steady
amount, or that is levelling off, bend down.
"""

import numpy as np

from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.panel import Panel
from xlnn.forecasting.engine.rows import TINY, Floats
from xlnn.forecasting.engine.smoothing import ALPHAS, grid, line_slope, smooth

YEARS, LEAST_WINDOW = 3, 36  # the latest years whose growth counts, or periods if that is more
LEAST_PERIODS = 5
RISE_DOUBT = 8.0  # the t statistic at which a rise is half believed
LIFETIME = 5.0  # windows, over which the rate fades: nothing compounds for ever


def compounded(logs: Floats, panel: Panel) -> tuple[Floats, Floats]:
    """Return the (S, H) forecast of (S, T) logarithms, and the (S, 1) weight that it has earned."""
    logs = logs[:, -max(YEARS * panel.calendar.per_year, LEAST_WINDOW) :]
    count, seen = rows.count(logs), (~np.isnan(logs)).cumsum(1)
    third = np.maximum(count // 3, LEAST_PERIODS - 1)
    rate = line_slope(logs).clip(min=0)
    early = line_slope(np.where(seen <= third, logs, np.nan))
    late = line_slope(np.where(seen > count - third, logs, np.nan))
    # Growth by a steady amount would have slowed so much between the first third and the last.
    slowing = np.maximum(early, rate) * -np.expm1(-rate * (count - third))
    straightness = np.clip(1 - (early - late) / (slowing + TINY), 0, 1)

    around = smooth(logs - rate * np.arange(1 - logs.shape[1], 1), 1, grid(ALPHAS[1::2]))
    wander = around.deviation * np.sqrt(1 + count * around.alpha**2)
    evidence = (rate * count / (wander + TINY) / RISE_DOUBT) ** 4
    weight = straightness**2 * evidence / (1 + evidence) * (count >= LEAST_PERIODS)
    fading = np.exp(-np.arange(panel.horizon) / (LIFETIME * np.maximum(count, 1)))
    return around.forecast + np.minimum(rate, late) * fading.cumsum(1), weight
