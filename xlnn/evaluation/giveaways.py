"""Inputs that give the target away, alone or together, and so may be made from it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.evaluation.identities import find_identity
from xlnn.evaluation.single_column import single_column_outputs
from xlnn.learning import TargetFit
from xlnn.model.ops import Floats, Indices
from xlnn.model.targets import DateTarget, Metrics, Target
from xlnn.settings import Settings
from xlnn.training.base import Dataset

_GIVEN_AWAY = 0.03  # a column gives the target away if, alone, it leaves this share of naive error
_WORTH_A_LOOK = 3 * _GIVEN_AWAY  # the whole model must leave no more than this
_SAMPLE = 2_000
_FOLDS = 5
_FEWEST_FOR_CLASSES = 20  # rows; among fewer, a column may part the classes by chance
_IDENTITY_ROWS, _IDENTITY_COLUMNS = 400, 100


@dataclass(frozen=True)
class Giveaway:
    """Every input that gives the target away."""

    alone: tuple[str, ...]  # each does so by itself
    together: tuple[tuple[str, ...], ...]  # the target is worked out from each of these sets
    without: Metrics  # of a quick model on the other inputs


def find_giveaway(
    fit: TargetFit, settings: Settings, importance: Floats, rng: np.random.Generator
) -> Giveaway | None:
    """Ask every input, and not only those that the model leans on: one may hide another."""
    rows = rng.permutation(len(fit.data.y))[:_SAMPLE]
    sample = fit.data.take(rows)
    alone = _alone(fit, sample)
    ranked = [j for j in np.argsort(-importance, kind="stable").tolist() if j not in alone]
    together = _together(fit, sample, ranked)
    if not alone and not together:
        return None
    guilty = {*alone}.union(*together)

    def names(inputs: Collection[int]) -> tuple[str, ...]:
        return tuple(fit.model.inputs[j].name for j in sorted(inputs))

    without = _error_without(fit, settings, np.sort(rows), guilty)
    return Giveaway(names(alone), tuple(map(names, together)), without)


def _alone(fit: TargetFit, sample: Dataset) -> list[int]:
    target, data, trained = fit.target, fit.data, fit.trained
    held = trained.held_out
    left = _error_left(target, data.y[held], trained.outputs[held], trained.naive[held])
    if left > _WORTH_A_LOOK or (target.class_count and len(data.y) < _FEWEST_FOR_CLASSES):
        return []
    y, answers = sample.y, sample.ideal_outputs
    naive = np.broadcast_to(target.best_constant(y), answers.shape)
    # A column that only tells the groups apart says nothing about a new one.
    groups = sample.validation.groups
    fold = (np.arange(len(y)) if groups is None else np.unique_inverse(groups)[1]) % _FOLDS

    def gives_away(column: int) -> bool:
        is_category = sample.kinds[column] == "category"
        tried = single_column_outputs(sample.x[:, column], answers, fold, is_category=is_category)
        return any(_error_left(target, y, outputs, naive) <= _GIVEN_AWAY for outputs in tried)

    is_amount = target.has_ranges and not isinstance(target, DateTarget)
    starts = [columns.start for columns in fit.model.slices]
    found = [j for j, at in enumerate(starts) if gives_away(at)]
    return [j for j in found if not (is_amount and _says_when_or_who(data, starts[j]))]


def _says_when_or_who(data: Dataset, column: int) -> bool:
    """An amount that follows the time is a trend, and one that follows the customer their size."""
    validation, kind = data.validation, data.kinds[column]
    named = data.columns_of([*validation.time_inputs, *filter(None, [validation.identity])])
    if kind == "date" or column in named:
        return True
    if kind != "category" or (time := validation.time) is None:
        return False
    # It names the series of a panel: each time has several rows, but only one with each name.
    cells = np.unique(np.column_stack([time, data.x[:, column]]), axis=0)
    return len(cells) == len(time) >= 2 * len(np.unique(time))


def _together(fit: TargetFit, sample: Dataset, ranked: list[int]) -> list[set[int]]:
    """Disjoint sets of inputs: that of the target's formula, then those that its values show."""
    inputs = fit.model.inputs
    named = {j for j in ranked if inputs[j].name in fit.formula_sources}
    found = [named] if len(named) > 1 and len(named) == len(fit.formula_sources) else []
    if fit.target.class_count:
        return found
    left = [j for j in ranked if inputs[j].kinds in (("number",), ("date",))][:_IDENTITY_COLUMNS]
    x, y = sample.x[:_IDENTITY_ROWS], sample.y[:_IDENTITY_ROWS]
    while len(left := [j for j in left if not any(j in used for used in found)]) > 1:
        columns = find_identity(x[:, [fit.model.slices[j].start for j in left]], y)
        if not columns:
            break
        found.append({left[column] for column in columns})
    return found


def _error_without(
    fit: TargetFit, settings: Settings, rows: Indices, guilty: Collection[int]
) -> Metrics:
    others: Sequence[slice] = [part for j, part in enumerate(fit.model.slices) if j not in guilty]
    if not others:
        held = fit.trained.held_out
        return fit.target.measure_guess(fit.data.y[held], fit.trained.guess(held))
    # Not at the top, since torch is imported only once the sheet has been checked.
    from xlnn.training.train import quick_outputs

    sample, columns = fit.data.take(rows), np.r_[*others]
    narrow = replace(
        sample,
        x=sample.x[:, columns],
        texts=(),  # the quick model reads their word scores as plain numbers
        kinds=tuple(sample.kinds[j] for j in columns),
        validation=sample.validation.with_default_folds(),  # a few test rows could be lucky
    )
    outputs, held = quick_outputs(narrow, settings)
    return fit.target.measure(sample.y[held], outputs[held])


def _error_left(target: Target, y: Floats, outputs: Floats, naive: Floats) -> float:
    """The share of the naive baseline's wrong classes, or of its squared error, that remains."""
    errors = target.row_misses if target.class_count else target.row_losses
    return float(errors(y, outputs).sum() / (errors(y, naive).sum() or 1))
