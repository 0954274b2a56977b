"""One linear map from a series' recent past to each period ahead, shared by all the series.

It learns from the panel's own history how far a movement lasts, and how much of it falls back.
An example is one series at one past origin; there are E of them, followed by the S present ones.
"""

from collections.abc import Sequence

import numpy as np

from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.rows import TINY, Floats, Indexes

MOST_EXAMPLES = 2500  # the latest are kept
LEAST_HORIZONS = 2  # that their origins span, or in a large panel none would see the far periods
LEAST_PAST = 4  # periods before an example's origin
RIDGE = 0.003  # of the mean variance of the inputs
RIDGE_EXAMPLES = 0.5  # and this many examples' worth, for each input
HUBER = 1.5  # mean misses, beyond which an example loses weight
WILD = 4.0  # times the median power of the inputs, at which an example counts half
UNLIKE = 1.5  # the leverage of the present at which the map counts half
EARLIER_CYCLES = 3  # before the last, whose same periods are averaged
MOST_FITS = 14  # a longer horizon is fitted in runs of periods that share their slopes


def autoregress(
    z: Floats, fallback: Floats, widths: Sequence[int], centre: int, cycles: Sequence[int] = ()
) -> Floats:
    """Forecast (S, T) values from blocks of lags that end at `widths`.

    Everything is measured from the mean of the last `centre` values. For each of `cycles`, the
    same period of earlier cycles is an input too. Where the present is unlike every example, as
    after a sudden step, the map would run wild, and gives way to the (S, H) `fallback`.
    """
    (count, length), horizon = z.shape, fallback.shape[1]
    age = np.maximum.accumulate(~np.isnan(z), 1).cumsum(1)
    filled = np.where(age > 0, rows.interpolated(z), np.nan)
    series, origins = np.nonzero(age[:, :-1] >= max(LEAST_PAST, min(widths[-1] // 3, length // 5)))
    pool = max(MOST_EXAMPLES, count * LEAST_HORIZONS * horizon)
    latest = np.argsort(-origins, kind="stable")[:pool]
    if len(latest) > MOST_EXAMPLES:
        latest = latest[np.linspace(0, len(latest) - 1, MOST_EXAMPLES).astype(int)]
    examples = len(latest)
    series = np.concatenate([series[latest], np.arange(count)])[:, None]
    origins = np.concatenate([origins[latest], np.full(count, length - 1)])[:, None]
    level = rows.trailing_mean(filled, centre)[series, origins]
    if not examples:
        return fallback

    scale = (rows.mean(np.abs(np.diff(filled))) + np.sqrt(TINY))[series[:, 0]]
    lags = (_block_means(filled, series, origins, age[series, origins], widths) - level) / scale
    lags = np.column_stack([lags, np.ones(len(lags))])
    ahead = np.arange(1, horizon + 1)
    echoes = [e / scale for c in cycles for e in _same_periods(filled, series, origins, ahead, c)]
    padded = np.pad(z, ((0, 0), (0, horizon)), constant_values=np.nan)
    targets = ((padded[series, origins + ahead] - level) / scale)[:examples]
    power = (lags[:examples] ** 2).mean(1)
    prior = 1 / (1 + power / (WILD * np.median(power) + TINY))

    moves, trust = np.zeros((2, count, horizon))
    fitted = None
    stride = -(-horizon // MOST_FITS)
    for step in range(horizon):
        design = np.column_stack([lags, *(echo[:, step] for echo in echoes)])
        known = ~np.isnan(targets[:, step])
        if known.sum() > 1 and (step < 2 or step % stride == 0):
            fitted = _robust_ridge(design[:examples], rows.or_zero(targets[:, step]), prior * known)
        if fitted is not None:
            present, (slopes, inverse) = design[examples:], fitted
            leverage = ((present @ inverse) * present).sum(1)
            moves[:, step], trust[:, step] = present @ slopes, 1 / (1 + (leverage / UNLIKE) ** 2)
    forecast = moves * scale[examples:] + level[examples:]
    return np.asarray(trust * forecast + (1 - trust) * fallback)


def _block_means(
    z: Floats, series: Indexes, origins: Indexes, ages: Indexes, widths: Sequence[int]
) -> Floats:
    """Return each example's means between neighbouring widths; past its start, its whole mean."""
    sums = np.pad(rows.or_zero(z).cumsum(1), ((0, 0), (1, 0)))
    reach = np.minimum(np.array([0, *widths]), ages)
    totals, sizes = sums[series, origins + 1 - reach], np.diff(reach)
    overall = (totals[:, :1] - totals[:, -1:]) / reach[:, -1:]
    return np.asarray(np.where(sizes > 0, -np.diff(totals) / np.maximum(sizes, 1), overall))


def _same_periods(
    z: Floats, series: Indexes, origins: Indexes, ahead: Indexes, cycle: int
) -> list[Floats]:
    """Return how far each period ahead stood from its cycle's mean: last time, and before."""
    means = rows.trailing_mean(z, cycle)
    within = (ahead - 1) % cycle + 1 - cycle  # counted back from the origin
    stood = []
    for back in range(1 + EARLIER_CYCLES):
        end = origins - back * cycle
        values = z[series, np.maximum(end + within, 0)] - means[series, np.maximum(end, 0)]
        stood.append(np.where(end + within >= 0, values, np.nan))
    earlier = np.stack(stood[1:])
    seen = np.maximum((~np.isnan(earlier)).sum(0), 1)
    return [rows.or_zero(stood[0]), rows.or_zero(earlier).sum(0) / seen]


def _robust_ridge(design: Floats, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the slopes, and the inverse of the penalised Gram matrix.

    The examples that a first fit misses by far lose weight in a second.
    """
    for _ in range(2):
        weighted = design.T * weights
        gram = weighted @ design
        penalty = np.trace(gram) * (RIDGE / len(gram) + RIDGE_EXAMPLES / weights.sum()) + TINY
        inverse = np.linalg.inv(gram + penalty * np.eye(len(gram)))
        slopes = inverse @ (weighted @ target)
        miss = np.abs(target - design @ slopes) + TINY
        weights = weights * np.minimum(1, HUBER * (miss @ weights) / weights.sum() / miss)
    return slopes, inverse
