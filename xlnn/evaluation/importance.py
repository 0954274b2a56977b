"""Which inputs a model needs: permutation importance on held-out rows."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from xlnn.learning import TargetFit
from xlnn.model.ops import Floats, Indices

_SHUFFLED_ROWS = 6_000  # over all inputs; a longer table may spend as many as it has
_FEWEST_ROWS, _MOST_ROWS = 100, 2_000  # for one input
_ONE_BY_ONE = 400  # inputs
_FIRST_GROUPS, _SPLIT_GROUPS, _PARTS = 128, 32, 4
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

    def added_loss(groups: Sequence[range]) -> Floats:
        """[groups]: what shuffling each run of inputs adds to the loss."""
        batches = min(math.ceil(len(groups) * x.size / _CELLS_AT_ONCE), len(groups))
        added = []
        for batch in np.array_split(np.arange(len(groups)), batches):
            edited = np.tile(x, (len(batch), 1, 1))
            for copy, group in zip(edited, (groups[number] for number in batch), strict=True):
                columns = slice(slices[group[0]].start, slices[group[-1]].stop)
                copy[:, columns] = donors[:, columns]
            outputs = predict(np.tile(rows, len(batch)), edited.reshape(-1, x.shape[1]))
            losses = fit.target.row_losses(np.tile(y, len(batch)), outputs)
            added.append(losses.reshape(len(batch), size).mean(1) - before)
        return np.asarray(np.concatenate(added).clip(0))

    shares = _by_group_testing(len(slices), added_loss)
    return np.asarray(shares / (shares.sum() or 1))


def _by_group_testing(count: int, added_loss: Callable[[Sequence[range]], Floats]) -> Floats:
    """[inputs]: the loss that each adds, without the time growing as the square of their number.

    Very many inputs are shuffled in runs, and only the runs that matter most are split further.
    The others share their loss evenly.
    """
    losses, groups = np.zeros(count), [range(count)]
    length = 1 if count <= _ONE_BY_ONE else math.ceil(count / _FIRST_GROUPS)
    while groups:
        groups = [run[at : at + length] for run in groups for at in range(0, len(run), length)]
        added = added_loss(groups)
        for group, loss in zip(groups, added, strict=True):
            losses[group.start : group.stop] = loss / len(group)
        groups = [groups[at] for at in np.argsort(-added)[:_SPLIT_GROUPS]] if length > 1 else []
        length = math.ceil(length / _PARTS)
    return losses
