"""What the held-out rows say about one target: its error, its baselines' and what it needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.evaluation.baselines import beats, fair_guess
from xlnn.evaluation.giveaways import Giveaway, find_giveaway
from xlnn.evaluation.importance import permutation_importance
from xlnn.evaluation.intervals import figure_interval
from xlnn.evaluation.new_texts import NewTexts, measure_new_texts
from xlnn.evaluation.promise import error_clusters, promise
from xlnn.evaluation.scorecard import Scorecard
from xlnn.learning import TargetFit
from xlnn.model.model import Model
from xlnn.model.ops import Floats, Indices
from xlnn.model.reference import Promise
from xlnn.model.targets import Guess, Metrics
from xlnn.settings import Settings

_SAMPLED_NEW_ROWS = 200


@dataclass(frozen=True)
class Evaluation:
    """One target's evidence. The fields with defaults keep them when no row was held out."""

    rows: Indices  # the held-out rows of the dataset
    card: Scorecard  # of those rows
    naive: Metrics
    linear: Metrics
    full: Metrics | None  # of the model that a compact one stands in for
    on_training_rows: Metrics | None  # only when no row was held out
    interval: tuple[float, float] | None = None  # 90%, for the typical miss or the accuracy
    windows: tuple[Metrics, ...] = ()  # of each stretch of time, if it was tested forward
    beats_naive: bool = False
    beats_linear: bool = False
    importance: tuple[float, ...] = ()  # one an input, adding up to 1 unless all are 0
    giveaway: Giveaway | None = None
    promise: Promise | None = None
    # If it was tested in two ways, the rows that each stands for, the cautious way first.
    trials: tuple[tuple[str, Scorecard], ...] = ()
    difficulty: float = 1.0  # how many times as large a miss the rows to predict are likely to have
    new_texts: NewTexts | None = None  # only where texts repeat

    @property
    def y(self) -> Floats:
        """The answers of the held-out rows."""
        return self.card.y

    @property
    def outputs(self) -> Floats:
        """The model's outputs for the held-out rows."""
        return self.card.outputs

    @property
    def metrics(self) -> Metrics:
        """The model's metrics on the held-out rows."""
        return self.card.metrics


def evaluate(fit: TargetFit, settings: Settings) -> Evaluation:
    """Measure one target's predictor and its baselines on the rows that were held out."""
    target, data, trained = fit.target, fit.data, fit.trained
    rows = np.flatnonzero(trained.held_out)
    y, outputs = data.y[rows], trained.outputs[rows]
    naive, linear, full = trained.guess(rows), trained.linear[rows], trained.full_outputs
    evaluation = Evaluation(
        rows,
        Scorecard(target, y, outputs, None if trained.ranges is None else trained.ranges[rows]),
        naive=target.measure_guess(y, naive),
        linear=target.measure(y, linear),
        full=None if full is None else target.measure(y, full[rows]),
        on_training_rows=None if len(rows) else target.measure(data.y, trained.outputs),
    )
    if not len(rows):
        return evaluation
    validation = data.validation.take(rows)
    groups = validation.groups
    rng = np.random.default_rng(settings.seed)
    importance = permutation_importance(fit, rows, rng)
    return replace(
        evaluation,
        interval=figure_interval(target, y, outputs, error_clusters(validation, len(rows))),
        windows=_windows(fit) if validation.time is not None else (),
        beats_naive=beats(target, y, outputs, fair_guess(fit, naive), groups),
        beats_linear=beats(target, y, outputs, Guess(linear, linear), groups),
        importance=tuple(importance.tolist()),
        giveaway=find_giveaway(fit, settings, importance, rng),
        promise=promise(evaluation.card, validation),
        trials=tuple(
            (trial.stands_for, Scorecard(target, data.y[trial.rows], trial.outputs, None))
            for trial in trained.trials
        ),
        difficulty=_difficulty(fit, evaluation.card),
        new_texts=measure_new_texts(fit, importance),
    )


def _windows(fit: TargetFit) -> tuple[Metrics, ...]:
    fold, y, outputs = fit.trained.fold, fit.data.y, fit.trained.outputs
    folds = (fold == number for number in np.unique(fold[fold >= 0]))
    return tuple(fit.target.measure(y[rows], outputs[rows]) for rows in folds)


def _difficulty(fit: TargetFit, held_out: Scorecard) -> float:
    """The mean width of the ranges of the rows to predict, over that of the held-out rows'."""
    if held_out.ends is None or not fit.new.any():
        return 1.0
    rows = np.random.default_rng(0).permutation(np.flatnonzero(fit.new))[:_SAMPLED_NEW_ROWS]
    ends = fit.head.predict(fit.x[rows]).ends
    usual = float(np.diff(held_out.ends).mean())
    return float(np.diff(ends).mean()) / usual if ends is not None and usual > 0 else 1.0


def with_evaluations(model: Model, evaluations: Sequence[Evaluation]) -> Model:
    """Return the model with the part of each target's evidence that is stored."""
    heads = (
        replace(
            head,
            importance=found.importance,
            measured=tuple(found.metrics.items()),
            promise=found.promise,
        )
        for head, found in zip(model.heads, evaluations, strict=True)
    )
    return replace(model, heads=tuple(heads))
