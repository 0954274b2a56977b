"""What the held-out rows say about a model: its error, its rivals' and which columns it needs."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from xlnn.evaluation.metrics import (
    Metrics,
    class_metrics,
    regression_metrics,
    row_losses,
    standard_error,
)
from xlnn.learning import Learnt
from xlnn.model.model import Model
from xlnn.model.ops import Floats
from xlnn.settings import Settings
from xlnn.training.base import Dataset

Z90 = 1.645  # standard errors either side that hold 90%
_GIVEN_AWAY = 0.03  # a column gives the target away if, alone, it leaves this share of naive error
_SAMPLE = 2_000
_FEWEST_FOR_CLASSES = 20  # rows; among fewer, a column may part the classes by chance


@dataclass(frozen=True)
class Giveaway:
    columns: tuple[str, ...]
    without: Metrics  # of a quick model on the other columns


@dataclass(frozen=True)
class Evidence:
    rows: NDArray[np.int64]  # the held-out rows of the dataset
    y: Floats  # their targets
    outputs: Floats
    metrics: Metrics
    naive: Metrics
    linear: Metrics
    full: Metrics | None  # of the model that a compact one stands in for
    on_training_rows: Metrics | None  # only when no row was held out
    interval: tuple[float, float] | None = None  # 90%, for the typical miss or the accuracy
    beats_naive: bool = False
    beats_linear: bool = False
    importance: tuple[float, ...] = ()  # one an input, adding up to 1 unless all are 0
    giveaway: Giveaway | None = None


def weigh(learnt: Learnt, settings: Settings) -> Evidence:
    model, data, trained = learnt.model, learnt.data, learnt.trained
    rows = np.flatnonzero(trained.held_out)
    y, outputs = data.y[rows], trained.outputs[rows]
    naive, linear, full = trained.naive[rows], trained.linear[rows], trained.full_outputs
    evidence = Evidence(
        rows,
        y,
        outputs,
        _measure(model, y, outputs),
        naive=_measure(replace(model, cutoff=0.5), y, naive),
        linear=_measure(model, y, linear),
        full=None if full is None else _measure(model, y, full[rows]),
        on_training_rows=None if len(rows) else _measure(model, data.y, trained.outputs),
    )
    if not len(rows):
        return evidence
    groups = data.validation.take(rows).groups
    rng = np.random.default_rng(settings.seed)
    importance = _importance(learnt, rows, rng)
    return replace(
        evidence,
        interval=_interval(model, y, outputs, groups),
        beats_naive=_beats(y, outputs, _fair_guess(data, naive), groups),
        beats_linear=_beats(y, outputs, linear, groups),
        importance=tuple(importance.tolist()),
        giveaway=_giveaway(learnt, settings, importance, rng),
    )


def _measure(model: Model, y: Floats, outputs: Floats) -> Metrics:
    if model.classes:
        return class_metrics(y, outputs, model.chosen(outputs))
    return regression_metrics(y, outputs)


def _interval(
    model: Model, y: Floats, outputs: Floats, groups: NDArray[np.int64] | None
) -> tuple[float, float] | None:
    if len(y) < 3:
        return None
    if not model.classes:
        misses = np.abs(outputs[:, 0] - y)
        mean, margin = float(misses.mean()), Z90 * standard_error(misses, groups)
        return max(mean - margin, 0.0), mean + margin
    # Wilson's interval, which stays open when every row is right.
    right = (model.chosen(outputs) == y).astype(float)
    share, error = float(right.mean()), standard_error(right, groups)
    rows = min(len(y), share * (1 - share) / error**2) if error > 1e-9 else len(y)
    centre = (share + Z90**2 / (2 * rows)) / (1 + Z90**2 / rows)
    margin = Z90 * (share * (1 - share) / rows + (Z90 / (2 * rows)) ** 2) ** 0.5
    margin /= 1 + Z90**2 / rows
    return max(centre - margin, 0.0), min(centre + margin, 1.0)


def _fair_guess(data: Dataset, naive: Floats) -> Floats:
    """Holding rows out pulls the others' average away from them, so that it is too easy to beat."""
    if data.validation.time is not None:
        return naive
    shares = np.bincount(data.y.astype(int), minlength=data.classes) if data.classes else None
    return np.broadcast_to(data.y.mean() if shares is None else shares / len(data.y), naive.shape)


def _beats(y: Floats, ours: Floats, theirs: Floats, groups: NDArray[np.int64] | None) -> bool:
    """Whether our lead is worth having and is more than luck."""
    pairs = [(row_losses(y, ours), row_losses(y, theirs))]
    if ours.shape[1] == 1:  # a few huge misses can hide a steady lead in squared errors
        pairs.append((np.sqrt(pairs[0][0]), np.sqrt(pairs[0][1])))
    else:  # and a few overconfident mistakes can hide a lead in right answers
        pairs.append(((ours.argmax(1) != y).astype(float), (theirs.argmax(1) != y).astype(float)))
    for own, other in pairs:
        lead = float((other - own).mean())
        luck = min(Z90 * standard_error(other - own, groups), 0.75 * float(other.mean()))
        if lead > max(luck, 0.01 * float(other.mean()), 1e-9 * float(y.std())):
            return True
    return False


def _importance(learnt: Learnt, held_out: NDArray[np.int64], rng: np.random.Generator) -> Floats:
    """Each column's share of the error that is added when columns are shuffled one at a time."""
    data, predict = learnt.data, learnt.trained.predict_held_out
    columns = data.x.shape[1]
    size = int(np.clip(max(6_000, len(data.y)) // columns, 100, _SAMPLE))
    rows = rng.permutation(held_out)
    # Each fold's model takes time to build, so the rows come from as few folds as will do.
    rows = rows[np.argsort(-learnt.trained.fold[rows], kind="stable")]
    rows = np.resize(rows, size)  # a small table is shuffled several times
    x, y = data.x[rows], data.y[rows]
    donors = data.x[rng.integers(len(data.y), size=size)]
    before = row_losses(y, predict(rows, x)).mean()
    added = []
    for chunk in np.array_split(np.arange(columns), -(-columns * size * columns // 1_000_000)):
        edited = np.tile(x, (len(chunk), 1, 1))
        edited[np.arange(len(chunk)), :, chunk] = donors[:, chunk].T
        outputs = predict(np.tile(rows, len(chunk)), edited.reshape(-1, columns))
        losses = row_losses(np.tile(y, len(chunk)), outputs).reshape(len(chunk), size)
        added.append(losses.mean(1) - before)
    shares = np.concatenate(added).clip(0)
    return np.asarray(shares / (shares.sum() or 1))


def _giveaway(
    learnt: Learnt, settings: Settings, importance: Floats, rng: np.random.Generator
) -> Giveaway | None:
    model, data, trained = learnt.model, learnt.data, learnt.trained

    def share_left(y: Floats, outputs: Floats, naive: Floats) -> float:
        if model.classes:
            return float((outputs.argmax(1) != y).sum() / max((naive.argmax(1) != y).sum(), 1))
        return float(row_losses(y, outputs).sum() / (row_losses(y, naive).sum() or 1))

    held = trained.held_out
    if share_left(data.y[held], trained.outputs[held], trained.naive[held]) > 3 * _GIVEN_AWAY:
        return None
    if model.classes and len(data.y) < _FEWEST_FOR_CLASSES:
        return None
    # Not at the top: `predict` loads this module too, and must not load the training code.
    from xlnn.training.train import quick_outputs

    rows = np.sort(rng.permutation(len(data.y))[:_SAMPLE])
    sample = data.take(rows)
    # A few test rows could be lucky.
    sample = replace(sample, validation=sample.validation.with_default_folds())

    def quick(columns: list[int]) -> tuple[Floats, Floats, Floats]:
        kinds = tuple(data.kinds[j] for j in columns)
        outputs, kept = quick_outputs(
            replace(sample, x=sample.x[:, columns], kinds=kinds), settings
        )
        return sample.y[kept], outputs[kept], trained.naive[rows][kept]

    suspects = [int(j) for j in np.argsort(-importance)[:3] if importance[j] > 0.1]
    guilty = [j for j in suspects if share_left(*quick([j])) <= _GIVEN_AWAY]
    if not guilty:
        return None
    others = [j for j in range(len(importance)) if j not in guilty]
    y, outputs = quick(others)[:2] if others else (data.y[held], trained.naive[held])
    return Giveaway(tuple(model.inputs[j].name for j in guilty), _measure(model, y, outputs))
