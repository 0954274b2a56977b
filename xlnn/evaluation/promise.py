"""Record a model's held-out error, and test later errors and other models against it."""

import zlib

import numpy as np

from xlnn.common.statistics import Groups, standard_error
from xlnn.evaluation.scorecard import Scorecard
from xlnn.model.ops import Indices
from xlnn.model.reference import Estimate, Promise
from xlnn.model.targets import ClassTarget
from xlnn.table.validation import Validation

_BATCHES = 30
_TOLERATED = 0.1  # an error that is higher by this share is no news
_BROKEN = 2.33  # standard errors: an unchanged world reaches this once in 100 samples
# An error that is higher by this share, and by so many standard errors, needs more rows to judge.
_DOUBTFUL, _DOUBTFUL_ERRORS = 0.3, 1.645
_FEWEST_IF_DOUBTFUL = 100
_FEWEST_TO_HOLD, _FEWEST_TO_BREAK = 20, 5
_BEYOND_LUCK = 2.05  # Student's t for 95%, at the number of batches


def promise(card: Scorecard, validation: Validation) -> Promise:
    """Return what held-out rows promise of later ones. `validation` is for those rows."""
    errors, rows = card.target.row_errors(card.y, card.outputs), len(card.y)
    batch, clusters = _batches(validation, rows), error_clusters(validation, rows)
    return Promise(
        rows,
        tuple(Estimate(float(row.mean()), standard_error(row, clusters)) for row in errors),
        np.bincount(batch, errors[-1]).astype(float),
        zlib.crc32(card.y.tobytes() + batch.astype(np.int64).tobytes()),
        card.target.cutoff if isinstance(card.target, ClassTarget) else None,
    )


def error_clusters(validation: Validation, rows: int) -> Groups:
    """Number the held-out rows so that those which err alike share a number."""
    return validation.groups if validation.time is None else _batches(validation, rows)


def _batches(validation: Validation, rows: int) -> Indices:
    if validation.groups is not None:
        return np.unique_inverse(validation.groups)[1] % _BATCHES
    if validation.time is not None:  # neighbours in time err alike
        return np.argsort(validation.time, kind="stable").argsort() * _BATCHES // rows
    return np.arange(rows) % _BATCHES


def holds(promised: Promise, card: Scorecard) -> bool | None:
    """Whether these rows' errors keep the promise; None if they are too few to tell."""
    rows, rounding = len(card.y), 1e-6 * card.target.scale
    if rows < _FEWEST_TO_BREAK:
        return None
    errors = card.target.row_errors(card.y, card.outputs)
    needed = _FEWEST_TO_HOLD
    for estimate, row in zip(promised.estimates, errors, strict=False):
        # A few rows may all be lucky in their spread, and heavy tails hide in the promised one.
        sampling = max(estimate.error * (promised.rows / rows) ** 0.5, standard_error(row, None))
        error = float(np.hypot(estimate.error, sampling))
        excess = float(row.mean()) - estimate.mean - rounding
        if excess > _TOLERATED * estimate.mean + _BROKEN * error:
            return False
        if excess > max(_DOUBTFUL * estimate.mean, _DOUBTFUL_ERRORS * error):
            needed = _FEWEST_IF_DOUBTFUL
    return True if rows >= needed else None


def differs(first: Promise, second: Promise) -> bool:
    """Whether two models' errors lie further apart than luck explains."""
    ours, theirs = first.estimates[-1], second.estimates[-1]
    error = float(np.hypot(ours.error, theirs.error))
    if are_paired(first, second):
        gaps = first.batches - second.batches
        error = standard_error(gaps, None) * len(gaps) / first.rows
    return abs(ours.mean - theirs.mean) > _BEYOND_LUCK * error


def are_paired(first: Promise, second: Promise) -> bool:
    """Whether both were tested on the same rows, in the same way."""
    return first.pairing == second.pairing and len(first.batches) == len(second.batches) > 1
