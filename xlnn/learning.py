"""From a table and its roles to a trained `Model`. Workbooks and the estimators share this step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xlnn.common.yes_no import POSITIVE_CLASS
from xlnn.errors import DataError
from xlnn.model.inputs import Input, describe_input, in_order, to_numbers
from xlnn.model.model import Model, input_matrix
from xlnn.model.ops import Floats
from xlnn.settings import Settings
from xlnn.sheet import address
from xlnn.table import label_key
from xlnn.table.base import Column, Label, Roles, Table
from xlnn.training.base import Dataset, Progress, Trained

RARE = 0.1  # a class with a smaller share would hardly ever reach a probability of one half
_LARGEST = 1e100  # beyond this, squared errors overflow


@dataclass(frozen=True)
class Learnt:
    model: Model
    x: Floats  # every row of the table
    data: Dataset  # the labelled rows
    trained: Trained


def learn(
    table: Table, roles: Roles, settings: Settings, progress: Progress | None = None
) -> Learnt:
    inputs = tuple(describe_input(table[name], roles.labelled) for name in roles.features)
    x = input_matrix(inputs, {name: table[name].values for name in roles.features})
    target = table[roles.target]
    y, classes = _target(target, roles)
    if np.abs(y).max() > _LARGEST:
        cell = address(table.rows[roles.labelled][np.abs(y).argmax()], target.position or 1)
        raise DataError(
            f"Sheet '{table.sheet}', cell {cell}: a target beyond {_LARGEST:g} is too large to "
            "learn from. Correct the cell, or use larger units."
        )
    data = Dataset(
        x if roles.labelled.all() else x[roles.labelled],
        tuple(item.kind for item in inputs),
        y,
        len(classes),
        roles.validation.take(roles.labelled),
    )

    # Only now, when every mistake in the sheet has been found, is torch worth its second.
    from xlnn.training.train import train

    trained = train(data, settings, progress)
    positive, cutoff = _decision(classes, y, trained.outputs) if len(classes) == 2 else (1, 0.5)
    # With averages and the like typed out, so that no later row depends on its neighbours.
    as_worked_out = {column.name: column.expression for column in table.columns}
    model = Model(
        name=settings.name or table.sheet,
        kind=trained.model,
        target=roles.target,
        task=roles.task,
        inputs=inputs,
        predictor=trained.predictor,
        classes=classes,
        positive=positive,
        cutoff=cutoff,
        target_is_date=target.type.kind == "date" and not classes,
        spread=float(y.std()),
        number_format=target.number_format,
        types=tuple((column.name, column.type) for column in table.columns),
        computed=tuple(
            (item.name, as_worked_out.get(item.name) or item.expression)
            for item in settings.apply
            if isinstance(item.expression, str)
        ),
        sources=_sources(table, roles),
    )
    return Learnt(model, x, data, trained)


def _sources(table: Table, roles: Roles) -> tuple[Input, ...]:
    used = {name for feature in roles.features for name in table[feature].sources}
    return tuple(
        describe_input(column, roles.labelled)
        for column in table.columns
        if column.name in used - {*roles.features} and column.expression is None
    )


def _target(column: Column, roles: Roles) -> tuple[Floats, tuple[Label, ...]]:
    values = column.values[roles.labelled]
    if roles.task == "regression":
        return to_numbers(values), ()
    labels = [_label(value) for value in values.tolist()]
    classes = in_order(set(labels))
    numbers = {label: float(number) for number, label in enumerate(classes)}
    return np.array([numbers[label] for label in labels]), classes


def _label(value: object) -> Label:
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    return value if isinstance(value, str | int) else str(value).removesuffix(" 00:00:00")


def _decision(classes: Sequence[Label], y: Floats, probabilities: Floats) -> tuple[int, float]:
    """Which of two classes to watch for, and the probability from which it is predicted."""
    rarer = int(y.mean() <= 0.5)
    share = float((y == rarer).mean())
    if share >= RARE:
        return next((i for i in (1, 0) if label_key(classes[i]) in POSITIVE_CLASS), rarer), 0.5
    # Flag as many rows as have the class. This looks at no row's answer, so it flatters nothing.
    cutoff = float(np.quantile(probabilities[:, rarer], 1 - share))
    return rarer, min(0.5, max(float(f"{cutoff:.2g}"), 0.001))
