"""From a table and its roles to a trained `Model`. Workbooks and the estimators share this step."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from xlnn.common.yes_no import POSITIVE_CLASS
from xlnn.errors import DataError
from xlnn.model.chunks import LARGEST
from xlnn.model.inputs import Input, describe_input, in_order, to_numbers
from xlnn.model.model import Head, Model
from xlnn.model.ops import Floats
from xlnn.model.targets import ClassTarget, DateTarget, NumberTarget, Target
from xlnn.model.targets.classes import EVEN_CUTOFF, as_class
from xlnn.settings import Settings
from xlnn.sheet import address
from xlnn.table import label_key
from xlnn.table.base import Column, Mask, Roles, Table, Task
from xlnn.table.roles.amounts import whole_of_share
from xlnn.training.base import Dataset, Progress, Trained
from xlnn.training.matrix import describe_inputs

RARE = 0.1  # a class with a smaller share would hardly ever reach a probability of one half
_LOWEST_CUTOFF = 0.001


@dataclass(frozen=True)
class TargetFit:
    """One target of a fit. Evaluation and the reports take one of these at a time."""

    model: Model
    number: int  # of its head in the model
    x: Floats  # [rows, columns]: the matrix of every row of the table
    labelled: Mask  # the rows of the table that are in `data`
    new: Mask  # those to predict
    data: Dataset
    trained: Trained
    formula_sources: tuple[str, ...] = ()  # the columns from which its own formulas work it out

    @property
    def head(self) -> Head:
        """The part of the model that predicts this target."""
        return self.model.heads[self.number]

    @property
    def target(self) -> Target:
        """The column to predict."""
        return self.head.target


@dataclass(frozen=True)
class Fit:
    """A new model, and what training found out on the way, which is not stored."""

    model: Model
    targets: tuple[TargetFit, ...]

    def with_model(self, model: Model) -> Fit:
        """Return the same fit, speaking of a later version of its model."""
        return Fit(model, tuple(replace(target, model=model) for target in self.targets))


def learn(table: Table, roles: Roles, settings: Settings, progress: Progress | None = None) -> Fit:
    """Describe the inputs, make their matrix, and train a predictor on it for each target."""
    labelled, table = roles.labelled, table.blanked(roles.unknown_lags)
    coded = tuple(c.as_category() if c.name in roles.codes else c for c in table.columns)
    targets = describe_targets(table, roles)
    class_counts = [target.class_count for target in targets]
    matrix = describe_inputs(replace(table, columns=coded), roles, class_counts, settings)
    datasets = [
        Dataset(
            matrix.x if role.labelled.all() else matrix.x[role.labelled],
            tuple(kind for item in matrix.inputs for kind in item.kinds),
            target.encode(table[role.name].values[role.labelled]),
            target.class_count,
            roles.validation.take(role.labelled),
            ceiling=_ceiling(table[role.name], role.task, role.labelled),
            texts=matrix.text_columns(number, role.labelled),
            names=tuple(item.name for item in matrix.inputs for _ in item.kinds),
        )
        for number, (role, target) in enumerate(zip(roles.targets, targets, strict=True))
    ]

    # Only now, when every mistake in the sheet has been found, is torch worth its second.
    from xlnn.training.targets import train_each

    results = train_each(datasets, roles, settings, progress)
    for number, (role, trained) in enumerate(zip(roles.targets, results, strict=True)):
        matrix = matrix.with_word_scores(number, role.labelled, trained)
        data = datasets[number].with_word_scores(trained.word_scores)
        familiar = data.for_familiar().with_word_scores(trained.familiar_word_scores)
        datasets[number] = replace(data, x=familiar.x)
    x = matrix.x
    heads = tuple(
        Head(_with_decision(target, data.y, trained.outputs), trained.model, trained.predictor)
        for target, data, trained in zip(targets, datasets, results, strict=True)
    )
    model = Model(
        name=settings.name or table.sheet,
        inputs=matrix.inputs,
        heads=heads,
        types=tuple((column.name, column.type) for column in table.columns),
        query=table.query,
        computed=_computed(table, settings),
        sources=_sources(table, roles.features, labelled),
    )
    fits = (
        TargetFit(
            model, n, x, role.labelled, role.new, datasets[n], results[n], role.formula_sources
        )
        for n, role in enumerate(roles.targets)
    )
    return Fit(model, tuple(fits))


def describe_targets(table: Table, roles: Roles) -> list[Target]:
    """Each target as its labelled rows show it, before any training."""
    return [_describe_target(table, table[r.name], r.task, r.labelled) for r in roles.targets]


def _describe_target(table: Table, column: Column, task: Task, labelled: Mask) -> Target:
    values = column.values[labelled]
    if task != "regression":
        return ClassTarget(column.name, in_order({*map(as_class, set(values.tolist()))}))
    y = to_numbers(values)
    if np.abs(y).max() > LARGEST:
        cell = address(table.rows[labelled][np.abs(y).argmax()], column.position or 1)
        raise DataError(
            f"Sheet '{table.sheet}', cell {cell}: a target beyond {LARGEST:g} is too large to "
            "learn from. Correct the cell, or use larger units."
        )
    kind = DateTarget if column.type.kind == "date" else NumberTarget
    return kind(column.name, float(y.std()), column.number_format)


def _ceiling(column: Column, task: Task, labelled: Mask) -> float | None:
    is_amount = task == "regression"
    return whole_of_share(column, to_numbers(column.values[labelled])) if is_amount else None


def _with_decision(target: Target, y: Floats, probabilities: Floats) -> Target:
    """Choose which of two classes to watch for, and the probability from which it is predicted."""
    if not (isinstance(target, ClassTarget) and target.is_binary):
        return target
    rarer = int(y.mean() <= 0.5)
    share = float((y == rarer).mean())
    if share >= RARE:
        says_yes = (i for i in (1, 0) if label_key(target.classes[i]) in POSITIVE_CLASS)
        return replace(target, positive=next(says_yes, rarer))
    # Flag as many rows as have the class. This looks at no row's answer, so it flatters nothing.
    cutoff = float(f"{np.quantile(probabilities[:, rarer], 1 - share):.2g}")
    return replace(target, positive=rarer, cutoff=min(EVEN_CUTOFF, max(cutoff, _LOWEST_CUTOFF)))


def _computed(table: Table, settings: Settings) -> tuple[tuple[str, str], ...]:
    """With averages and the like typed out, so that no later row depends on its neighbours."""
    as_worked_out = {column.name: column.expression for column in table.columns}
    return tuple(
        (item.name, as_worked_out.get(item.name) or item.expression)
        for item in settings.apply
        if isinstance(item.expression, str)
    )


def _sources(table: Table, features: tuple[str, ...], rows: Mask) -> tuple[Input, ...]:
    used = {name for feature in features for name in table[feature].sources} - {*features}
    return tuple(
        describe_input(column, rows)
        for column in table.columns
        if column.name in used and column.expression is None
    )
