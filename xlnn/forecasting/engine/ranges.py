"""Turn the models' own idea of their error into 90% ranges that match the back-test.

Each past error is divided by the deviation that was expected of it. Pooled over the series, those
scores show how much the deviations must be stretched, and how much more above than below.
"""

from collections.abc import Sequence

import numpy as np

from xlnn.common.statistics import Z90
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.backtest import Trial
from xlnn.forecasting.engine.rows import TINY, Floats, Mask

TAILS = (0.05, 0.95)
NORMAL_ENDS = (-Z90, Z90)
SPARSE_ENDS = (-1.0, 2.2)  # mostly-zero demand has no room below, and a long tail above
POOL_DOUBT = 4.0  # independent scores that it takes to half believe the pool
SKEW_DOUBT = 30.0  # and to half believe that one side is longer
OWN_DOUBT = 40.0  # and that one series differs from the pool
MOST_SKEW = 0.2  # of the width: a lasting bias in the back-test need not go on
SURPRISE = 1.08  # a few recent years seldom show all that can happen
WILDEST = 10.0  # a score beyond this says no more about the others
USUAL_CORRELATION = 0.3  # between the errors of two series
CORRELATION_DOUBT = 2.0


def margins(deviation: Floats, sparse: Mask, trials: Sequence[Trial]) -> tuple[Floats, Floats]:
    """Return how far below and above the (S, H) forecasts their ranges reach."""
    below, above = np.zeros((2, *deviation.shape))
    scores = np.full((len(deviation), len(trials), deviation.shape[1]), np.nan)
    for place, trial in enumerate(trials):
        np.divide(trial.errors, trial.deviation, out=scores[:, place], where=trial.deviation > 0)
    scores = scores.clip(-WILDEST, WILDEST)
    for members, prior in ((sparse[:, 0], SPARSE_ENDS), (~sparse[:, 0], NORMAL_ENDS)):
        if members.any():
            stretch, (low, high) = _calibrated(scores[members], prior)
            below[members] = -low * stretch * deviation[members]
            above[members] = high * stretch * deviation[members]
    return below, above


def floor(values: Floats) -> Floats:
    """Return (S, 1): 0 for a series that was never negative, and no limit for any other."""
    return np.where((values < 0).any(1, keepdims=True), -np.inf, 0.0)


def total_margin(margin: Floats, trials: Sequence[Trial]) -> Floats:
    """Return the (H,) margin of the series' sum. Errors cancel, unless they are shared."""
    own = shared = possible = evidence = 0.0
    for trial in trials:
        errors = rows.or_zero(trial.errors)
        sizes = np.sqrt(rows.mean(trial.errors**2)) * ~np.isnan(trial.errors)
        own += (errors**2).sum()
        shared += _cross_products(errors).sum()
        possible += _cross_products(sizes).sum()
        evidence += np.sqrt(sizes.any(0).sum())
    correlation = USUAL_CORRELATION
    if possible > 0:
        # The two are blended as variances of the sum, whose errors are in proportion to them.
        measured, usual = own + max(shared, 0), own + USUAL_CORRELATION * possible
        belief = evidence / (evidence + CORRELATION_DOUBT)
        correlation = np.clip((measured**belief * usual ** (1 - belief) - own) / possible, 0, 1)
    return np.asarray(np.sqrt((margin**2).sum(0) + correlation * _cross_products(margin)))


def _cross_products(values: Floats) -> Floats:
    """Return, for each column, the sum of the products of all pairs of different rows."""
    return np.asarray(values.sum(0) ** 2 - (values**2).sum(0))


def _calibrated(scores: Floats, prior: tuple[float, float]) -> tuple[Floats, tuple[float, float]]:
    """From (S, origins, H) scores, return an (S, 1) stretch and the ends of the stretched range."""
    count = len(scores)
    known = ~np.isnan(scores)
    if not known.any():
        return np.ones((count, 1)), prior
    # The errors of one forecast run together, and so do those of series at the same date.
    own_evidence = np.sqrt(known.sum(2)).sum(1, keepdims=True)
    evidence = own_evidence.sum() / np.sqrt((own_evidence > 0).sum())

    flat = scores.reshape(count, -1)
    sizes = rows.mean(np.abs(flat))
    usual = np.median(sizes[own_evidence > 0]) + TINY
    belief = own_evidence / (own_evidence + OWN_DOUBT)
    own = belief * sizes / usual + 1 - belief
    low, high = np.quantile((flat / own)[~np.isnan(flat)], TAILS)

    width = prior[1] - prior[0]
    width += (high - low - width) * evidence / (evidence + POOL_DOUBT)
    width *= SURPRISE
    upper = prior[1] / (prior[1] - prior[0])
    measured = np.clip(high / (high - low + TINY), upper - MOST_SKEW, upper + MOST_SKEW)
    upper += (measured - upper) * evidence / (evidence + SKEW_DOUBT)
    return own, (width * (upper - 1), width * upper)
