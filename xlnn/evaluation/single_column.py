"""How much of a target one column explains alone. Cheap enough to ask of every column."""

import numpy as np

from xlnn.model.ops import Floats, Indices


def single_column_outputs(
    column: Floats, y: Floats, fold: Indices, *, is_category: bool
) -> list[Floats]:
    """Return cross-validated outputs, [rows, outputs] like `y`, of each one-column model.

    The models are a lookup table and, for a number, a straight line. Rows of fold -1 only train.
    """
    models = [_levels] if is_category else [_interpolated, _line]
    outputs = [np.tile(y.mean(0), (len(y), 1)) for _ in models]
    is_blank = np.isnan(column)
    for number in np.unique(fold[fold >= 0]):
        held = fold == number
        train, blanks = ~held & ~is_blank, ~held & is_blank
        for model, output in zip(models, outputs, strict=True):
            if train.any():
                output[held & ~is_blank] = model(column[train], y[train], column[held & ~is_blank])
            if blanks.any():
                output[held & is_blank] = y[blanks].mean(0)
    return outputs


def _means(x: Floats, y: Floats) -> tuple[Floats, Floats, Indices]:
    """Each different value, rising, with its mean of `y` and its count."""
    values, places, counts = np.unique(x, return_inverse=True, return_counts=True)
    sums = np.zeros((len(values), y.shape[1]))
    np.add.at(sums, places, y)
    return values, sums / counts[:, None], counts


def _levels(x: Floats, y: Floats, new: Floats) -> Floats:
    """A level never seen is most like those seen once."""
    values, means, counts = _means(x, y)
    unseen = means[counts == 1].mean(0) if (counts == 1).any() else y.mean(0)
    places = values.searchsorted(new).clip(0, len(values) - 1)
    return np.asarray(np.where((values[places] == new)[:, None], means[places], unseen))


def _interpolated(x: Floats, y: Floats, new: Floats) -> Floats:
    values, means, _ = _means(x, y)
    place = np.interp(new, values, np.arange(len(values)))
    below, share = place.astype(int), (place % 1)[:, None]
    return np.asarray(means[below] * (1 - share) + means[np.ceil(place).astype(int)] * share)


def _line(x: Floats, y: Floats, new: Floats) -> Floats:
    centred = x - x.mean()
    slopes = centred @ y / (centred @ centred or 1)
    return np.asarray(y.mean(0) + np.outer(new - x.mean(), slopes))
