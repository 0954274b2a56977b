"""Which inputs a model needs: permutation importance on held-out rows."""

import math

import numpy as np

from xlnn.learning import TargetFit
from xlnn.model.ops import Floats, Indices

_SHUFFLED_ROWS = 6_000  # over all inputs; a longer table may spend as many as it has
_FEWEST_ROWS, _MOST_ROWS = 100, 2_000  # for one input
_CELLS_AT_ONCE = 1_000_000


def permutation_importance(fit: TargetFit, held_out: Indices, rng: np.random.Generator) -> Floats:
    """[inputs]: each one's share of the loss that is added by shuffling them one at a time.

    The columns of an input's slice are shuffled together. The shares add up to 1, or are all 0.
    """
    data, slices, predict = fit.data, fit.model.slices, fit.trained.predict_held_out
    size = int(np.clip(max(_SHUFFLED_ROWS, len(data.y)) // len(slices), _FEWEST_ROWS, _MOST_ROWS))
    rows = rng.permutation(held_out)
    # Each fold's model takes time to build, so the rows come from as few folds as will do.
    rows = rows[np.argsort(-fit.trained.fold[rows], kind="stable")]
    rows = np.resize(rows, size)  # a small table is shuffled several times
    x, y = data.x[rows], data.y[rows]
    donors = data.x[rng.integers(len(data.y), size=size)]
    before = fit.target.row_losses(y, predict(rows, x)).mean()
    batches = min(math.ceil(len(slices) * x.size / _CELLS_AT_ONCE), len(slices))
    added = []
    for batch in np.array_split(np.arange(len(slices)), batches):
        edited = np.tile(x, (len(batch), 1, 1))
        for copy, number in zip(edited, batch, strict=True):
            copy[:, slices[number]] = donors[:, slices[number]]
        outputs = predict(np.tile(rows, len(batch)), edited.reshape(-1, x.shape[1]))
        losses = fit.target.row_losses(np.tile(y, len(batch)), outputs)
        added.append(losses.reshape(len(batch), size).mean(1) - before)
    shares = np.concatenate(added).clip(0)
    return np.asarray(shares / (shares.sum() or 1))
