"""Train a model as the settings ask, and measure it on rows that it did not train on."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from xlnn.errors import TrainingError
from xlnn.model.ops import Floats, Indices
from xlnn.model.predictor import Predictor
from xlnn.settings import MODELS, Settings
from xlnn.training.auto.fit import fit_alone, fit_auto
from xlnn.training.auto.members.additive import fit_additive, fit_linear
from xlnn.training.base import Dataset, Progress, Trained
from xlnn.training.named import fit_named
from xlnn.training.outcome import Outcome, by_fold
from xlnn.training.ranges import fit_margins
from xlnn.training.runtime import Runtime, running
from xlnn.training.splits import Plan, inner_plan, make_plan

Recipe = Callable[[Dataset, Plan, Settings, Runtime], Outcome]


def train(data: Dataset, settings: Settings, progress: Progress | None = None) -> Trained:
    with running(settings, progress) as runtime:
        plan = make_plan(data)
        if settings.model == "auto":
            outcome = _with_folds(fit_auto, data, plan, settings, runtime)
        else:
            baseline = partial(_with_folds, partial(fit_alone, fit_linear), final=False)
            job = partial(baseline, data, plan, settings, runtime)
            started = runtime.start(job)
            outcome = fit_named(data, plan, settings, runtime)
            outcome = replace(outcome, linear=runtime.finish([(started, job)])[0].outputs)
        if not np.isfinite(outcome.outputs).all():
            raise TrainingError(
                "The predictions grew too large to hold. Lower lr, set scale to standard, or "
                "correct the huge numbers in the table."
            )
        predictor = outcome.predictor
        if predictor.margins is None:
            margins = fit_margins(data, plan.held, outcome.outputs, predictor, runtime)
            predictor = replace(predictor, margins=margins)
        ranges = None if data.classes else predictor.ranges(data.x, outcome.outputs)
    assert outcome.linear is not None
    warnings = outcome.warnings
    if runtime.hurried:
        warnings += (
            f"Training was cut short by the time limit of {settings.time_limit:g} seconds.",
        )
    fold, models = plan.fold, cache(outcome.fold)

    def predict_held_out(rows: Indices, x: Floats) -> Floats:
        return by_fold(fold[rows], x, lambda k: (predictor if k < 0 else models(k)).predict)

    return Trained(
        model=str(settings.model) if settings.model in MODELS else _module_name(settings.model),
        description=outcome.description,
        validation=plan.description,
        predictor=predictor,
        outputs=outcome.outputs,
        fold=fold,
        ranges=ranges,
        naive=_naive(data, plan),
        linear=outcome.linear,
        log=outcome.log,
        predict_held_out=predict_held_out,
        full_outputs=outcome.full_outputs,
        warnings=warnings,
    )


def quick_outputs(data: Dataset, settings: Settings) -> tuple[Floats, NDArray[np.bool_]]:
    """The outputs of a cheap additive model, and which rows are held out, as in `train`."""
    settings = replace(settings, time_limit=None, device="cpu")
    with running(settings, None) as runtime:
        plan = make_plan(data)
        recipe = partial(fit_alone, fit_additive)
        outcome = _with_folds(recipe, data, plan, settings, runtime, final=False)
    return outcome.outputs, plan.fold >= 0


def _with_folds(
    recipe: Recipe,
    data: Dataset,
    plan: Plan,
    settings: Settings,
    runtime: Runtime,
    final: bool = True,
) -> Outcome:
    """Run a recipe that tunes itself on folds. Under a single split it makes folds of its own.

    `final` asks for a predictor that has also learnt from the latest rows, if they were held out.
    """
    if len(plan.splits) > 1:
        return recipe(data, plan, settings, runtime)
    rows = plan.splits[0].train
    inner = data.take(rows)
    folds = inner_plan(inner)
    again = final and plan.forward
    with runtime.using(0.45 if again else 0.9 if final else 1):
        tested = recipe(inner, folds, settings, runtime)
    predictor = tested.predictor
    if again:
        predictor = recipe(data, inner_plan(data), settings, runtime).predictor
    if final and not len(plan.held):
        margins = fit_margins(inner, folds.held, tested.outputs, predictor, runtime)
        predictor = replace(predictor, margins=margins)

    def outputs(model: Predictor | None) -> Floats | None:
        return None if model is None else model.predict(data.x)

    return replace(
        tested,
        predictor=predictor,
        fold=lambda _: tested.predictor,
        outputs=tested.predictor.predict(data.x),
        linear=outputs(tested.line),
        full_outputs=outputs(tested.full),
    )


def _naive(data: Dataset, plan: Plan) -> Floats:
    def guess(rows: Indices) -> Floats:
        if not data.classes:
            return np.array([data.y[rows].mean()])
        counts = np.bincount(data.y[rows].astype(int), minlength=data.classes).clip(0.5)
        return np.asarray(counts / counts.sum())

    guesses = [guess(split.train) for split in plan.splits]
    return np.stack([*guesses, guesses[0]])[plan.fold]


def _module_name(model: object) -> str:
    return model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)
