"""Train a model as the options ask, and measure it on rows that it did not train on."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from xlnn.errors import TrainingError
from xlnn.model.ops import Floats, Indices
from xlnn.model.predictor import Predictor
from xlnn.settings import Settings
from xlnn.training.auto.fit import fit_alone, fit_auto
from xlnn.training.auto.members.additive import fit_additive, fit_linear
from xlnn.training.base import Dataset, Progress, Trained
from xlnn.training.model_fit import ModelFit, predict_out_of_fold
from xlnn.training.named import fit_named
from xlnn.training.nested import nested_validation, tuning_may_flatter
from xlnn.training.options import TrainingOptions
from xlnn.training.ranges.fit import fit_margins, held_out_ranges
from xlnn.training.ranges.hedge import fit_hedge
from xlnn.training.ranges.held_out import HeldOutRows
from xlnn.training.runtime import Runtime, running
from xlnn.training.splits import Plan, inner_plan, make_plan
from xlnn.training.text.blend import Recipe, fit_with_words
from xlnn.training.text_columns import TextColumn, carried_over


def train(data: Dataset, settings: Settings, progress: Progress | None = None) -> Trained:
    """Fit the model and its baselines, and predict each row from a model that did not see it."""
    options = TrainingOptions.from_settings(settings)
    with running(options, progress) as runtime:
        plan = make_plan(data)
        recipe = fit_auto if options.model == "auto" else _fit_named_and_line
        if data.texts:
            fit = _with_folds(partial(fit_with_words, recipe), data, plan, options, runtime)
        elif options.model == "auto":
            fit = _with_folds(recipe, data, plan, options, runtime)
            if not runtime.timed and tuning_may_flatter(data, plan, fit.outputs):
                fit = nested_validation(
                    fit, plan, lambda one: _with_folds(recipe, data, one, options, runtime, False)
                )
        else:
            fit = recipe(data, plan, options, runtime)
        if not np.isfinite(fit.outputs).all():
            raise TrainingError(
                "The predictions grew too large to hold. Lower lr, set scale to standard, or "
                "correct the huge numbers in the table."
            )
        predictor, models = fit.predictor, cache(fit.fold)
        if fit.exact_line and data.ceiling is None:  # such as cash that runs out: 0 is no bound
            predictor = replace(predictor, link=replace(predictor.link, floor=None))
        scored = data.with_word_scores(fit.word_scores)
        if data.classes and options.model == "auto" and len(plan.held):
            hedge = fit_hedge(HeldOutRows(scored, plan, fit.outputs, models))
            predictor = replace(predictor, hedge=hedge)
        elif predictor.margins is None:
            margins = fit_margins(scored, plan, fit.outputs, models, predictor, runtime)
            predictor = replace(predictor, margins=margins)
        ranges = None if data.classes else held_out_ranges(scored, plan, predictor, fit.outputs)
    assert fit.linear is not None
    warnings = fit.warnings
    if runtime.cut_short:
        warnings += (
            f"Training was cut short by the time limit of {options.time_limit:g} seconds.",
        )
    fold = plan.fold

    def predict_held_out(rows: Indices, x: Floats) -> Floats:
        return predict_out_of_fold(fold[rows], x, predictor, models)

    return Trained(
        model=options.model_name,
        description=fit.description,
        validation=plan.description,
        predictor=predictor,
        outputs=fit.outputs,
        fold=fold,
        ranges=ranges,
        naive=_naive(data, plan, np.mean),
        median=_naive(data, plan, np.median),
        linear=fit.linear,
        log=fit.log,
        predict_held_out=predict_held_out,
        full_outputs=fit.full_outputs,
        warnings=warnings,
        new_texts=tuple(_new_texts(text, plan) for text in data.texts),
        word_scores=fit.word_scores,
    )


def quick_outputs(data: Dataset, settings: Settings) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the outputs of a cheap additive model, and which rows are held out."""
    options = TrainingOptions(seed=settings.seed)
    with running(options, None) as runtime:
        plan = make_plan(data)
        recipe = partial(fit_alone, fit_additive)
        fit = _with_folds(recipe, data, plan, options, runtime, final=False)
    return fit.outputs, plan.fold >= 0


def _fit_named_and_line(
    data: Dataset, plan: Plan, options: TrainingOptions, runtime: Runtime
) -> ModelFit:
    """Fit a named model and, beside it, the straight-line baseline that `auto` brings along."""
    baseline = partial(_with_folds, partial(fit_alone, fit_linear), final=False)
    job = partial(baseline, data, plan, options, runtime)
    started = runtime.start(job)
    fit = fit_named(data, plan, options, runtime)
    (line,) = runtime.finish([(started, job)])
    return replace(fit, line=line.predictor, linear=line.outputs, exact_line=line.exact_line)


def _with_folds(
    recipe: Recipe,
    data: Dataset,
    plan: Plan,
    options: TrainingOptions,
    runtime: Runtime,
    final: bool = True,
) -> ModelFit:
    """Run a recipe that tunes itself on folds. Under a single split it makes folds of its own.

    `final` asks for a predictor that has also learnt from the latest rows, if they were held out.
    """
    if len(plan.splits) > 1:
        return recipe(data, plan, options, runtime)
    rows = plan.splits[0].train
    inner = data.take(rows)
    folds = inner_plan(inner)
    again = final and plan.forward
    with runtime.stage(0.5) if again else nullcontext():
        tested = recipe(inner, folds, options, runtime)
    last = recipe(data, inner_plan(data), options, runtime) if again else tested
    predictor = last.predictor
    if final and not len(plan.held):
        scored = inner.with_word_scores(tested.word_scores)
        margins = fit_margins(scored, folds, tested.outputs, cache(tested.fold), predictor, runtime)
        predictor = replace(predictor, margins=margins)
    word_scores = carried_over(data.texts, tested.word_scores, last.word_scores)
    x = data.with_word_scores(word_scores).x

    def outputs(model: Predictor | None) -> Floats | None:
        return None if model is None else model.predict(x)

    return replace(
        tested,
        predictor=predictor,
        fold=lambda _: tested.predictor,
        outputs=tested.predictor.predict(x),
        linear=outputs(tested.line),
        full_outputs=outputs(tested.full),
        word_scores=word_scores,
    )


def _new_texts(text: TextColumn, plan: Plan) -> NDArray[np.bool_]:
    new = np.zeros(len(text.text), bool)
    for split in plan.splits:
        new[text.unmet(split.train, split.held)] = True
    return new


def _naive(data: Dataset, plan: Plan, centre: Callable[[Floats], object]) -> Floats:
    """Each row's out-of-fold class shares, or the `centre` of the values."""

    def guess(rows: Indices) -> Floats:
        if not data.classes:
            return np.array([centre(data.y[rows])])
        counts = np.bincount(data.y[rows].astype(int), minlength=data.classes).clip(0.5)
        return np.asarray(counts / counts.sum())

    guesses = [guess(split.train) for split in plan.splits]
    return np.stack([*guesses, guesses[0]])[plan.fold]
