"""A trained model: typed columns in, predictions out, with numpy alone.

`Model.score` is the one path from a table to predictions. The predict job, `Model.predict`, the
estimators and the worksheet functions each make a `Table` and call it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from xlnn.common.names import name_key
from xlnn.common.wording import first_few, suggestion
from xlnn.errors import DataError, ExpressionError
from xlnn.expr import parse
from xlnn.model.explain import Average
from xlnn.model.inputs import Input, input_matrix, input_slices
from xlnn.model.ops import Floats
from xlnn.model.predictor import Predictor
from xlnn.model.reference import Promise, TrainingRecord
from xlnn.model.targets import ClassTarget, Metrics, Prediction, Target
from xlnn.model.targets.classes import EVEN_CUTOFF
from xlnn.settings import Computed
from xlnn.table import from_frame, with_computed
from xlnn.table.base import Column, ColumnType, Finding, Label, Mask, Table, Task
from xlnn.table.computed import fails_query
from xlnn.table.roles.wild_values import about_wild_inputs

if TYPE_CHECKING:
    import pandas as pd

_LONGEST_NOTE = 1_000
_OUTSIDE_QUERY = "The training query left out rows like this"


@dataclass(frozen=True)
class Head:
    """The part of a model that predicts one target, from the matrix that all heads share."""

    target: Target
    kind: str  # "auto", "linear", "mlp", ...
    predictor: Predictor
    # One for each input: its share of the error that shuffling adds. Empty if none was measured.
    importance: tuple[float, ...] = ()
    measured: tuple[tuple[str, float | None], ...] = ()
    promise: Promise | None = None
    average: Average | None = None  # from which reasons are measured; format 1 has none

    @property
    def task(self) -> Task:
        """The kind of problem: regression, binary or multiclass."""
        return self.target.task

    @property
    def classes(self) -> tuple[Label, ...]:
        """Empty for a number or a date."""
        return self.target.classes if isinstance(self.target, ClassTarget) else ()

    @property
    def metrics(self) -> Metrics:
        """Errors on held-out rows; None where no rows could measure one."""
        return dict(self.measured)

    @property
    def is_measured(self) -> bool:
        """Whether any rows were held out to test it."""
        return any(value is not None for _, value in self.measured)

    def predict(self, x: Floats, *, ranges: bool = True) -> Prediction:
        """Answer for the rows of a matrix. Without `ranges`, their time is saved."""
        outputs = self.predictor.predict(x)
        ends = self.predictor.ranges(x, outputs) if ranges and self.target.has_ranges else None
        return Prediction(self.target, outputs, ends)

    def bound_notes(self, outputs: Floats) -> Iterator[tuple[Mask, str]]:
        """The rows whose prediction was held at a bound, and the note that says so."""
        link, subject = self.predictor.link, self.target.header
        if link.floor is not None:
            reason = f"{self.target.name} was never negative"
            yield outputs[:, 0] == link.floor, f"{subject} was raised to 0, as {reason}"
        if link.ceiling is not None:
            yield outputs[:, 0] == link.ceiling, f"{subject} was lowered to 100%, as it is a share"


@dataclass(frozen=True)
class Model:
    """What `xlnn.load` returns. All of it is stored in the workbook."""

    name: str
    inputs: tuple[Input, ...]
    heads: tuple[Head, ...]  # one for each target
    types: tuple[tuple[str, ColumnType], ...] = ()  # how each column of the sheet was read
    computed: tuple[tuple[str, str], ...] = ()  # (name, expression) of each `apply` column
    sources: tuple[Input, ...] = ()  # columns that are not inputs, but that inputs are made from
    reference: TrainingRecord | None = None  # format 1 has none
    identifier: str | None = None  # the column that tells a reader which row is which
    query: str = ""  # that chose the training rows

    # For users. Code that must serve every target goes through `heads`.

    @property
    def targets(self) -> dict[str, Head]:
        """Each target's `task`, `classes` and `metrics`, by its name."""
        return {head.target.name: head for head in self.heads}

    @property
    def target(self) -> str:
        """The name of the first target, which `task`, `classes` and `metrics` describe."""
        return self.heads[0].target.name

    @property
    def task(self) -> Task:
        """The first target's: regression, binary or multiclass."""
        return self.heads[0].task

    @property
    def classes(self) -> tuple[Label, ...]:
        """The first target's classes; empty for a number or a date."""
        return self.heads[0].classes

    @property
    def metrics(self) -> Metrics:
        """The first target's errors on held-out rows."""
        return self.heads[0].metrics

    @property
    def cutoff(self) -> float:
        """Of two classes, the probability from which the watched one is predicted."""
        target = self.heads[0].target
        return target.cutoff if isinstance(target, ClassTarget) else EVEN_CUTOFF

    @property
    def features(self) -> list[str]:
        """The inputs' names."""
        return [item.name for item in self.inputs]

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the prediction columns for each row. Columns match by header, in any order."""
        import pandas as pd

        if not isinstance(frame, pd.DataFrame):
            frame = pd.DataFrame(frame)
        scored = self.score(from_frame(frame, dict(self.types)))
        columns = scored.columns() | {"Note": scored.notes}
        return pd.DataFrame(columns, index=frame.index).infer_objects()

    def with_cutoffs(self, cutoffs: Mapping[str, float | None]) -> Model:
        """Return the model with these cut-offs, by target. Only two classes have one."""

        def changed(head: Head) -> Head:
            target, cutoff = head.target, cutoffs.get(head.target.name)
            if cutoff is None or not (isinstance(target, ClassTarget) and target.is_binary):
                return head
            return replace(head, target=replace(target, cutoff=cutoff))

        return replace(self, heads=tuple(map(changed, self.heads)))

    # The matrix

    @cached_property
    def slices(self) -> list[slice]:
        """The columns of the matrix that each input owns."""
        return input_slices(self.inputs)

    @cached_property
    def typical(self) -> Floats:
        """[columns]: the row of the matrix in which every input has its typical value."""
        return np.concatenate([item.typical_columns for item in self.inputs])

    @property
    def qualified(self) -> bool:
        """Whether headers such as Low must name their target, since there are several."""
        return len(self.heads) > 1

    def ranked(self, head: Head) -> list[int]:
        """The inputs' numbers, with the one that matters most to this head first."""
        importance = head.importance or [0.0] * len(self.inputs)
        return sorted(range(len(self.inputs)), key=lambda j: -importance[j])

    # Scoring

    def score(
        self, table: Table, *, heads: Sequence[Head] | None = None, ranges: bool = True
    ) -> Scored:
        """Answer for every row, with every head or with those given. Columns match by header."""
        table = self._with_computed_inputs(table)
        x = input_matrix(self.inputs, [column.values for column in self.input_columns(table)])
        predictions = tuple(head.predict(x, ranges=ranges) for head in heads or self.heads)
        return Scored(self, table, x, predictions)

    def notes(self, x: Floats, predictions: Sequence[Prediction]) -> NDArray[np.object_]:
        """For each row, what makes its predictions less sure; None if nothing does."""
        notes = np.full(len(x), "", object)
        for item, columns in zip(self.inputs, self.slices, strict=True):
            for rows, doubt in item.doubts(x[:, columns]):
                notes[rows] += f"{item.name} {doubt}; "
        for prediction in predictions:
            for rows, note in self.targets[prediction.target.name].bound_notes(prediction.outputs):
                notes[rows] += f"{note}; "
        return np.array([note[:-2][:_LONGEST_NOTE] or None for note in notes], object)

    def outside_query(self, table: Table) -> Mask:
        """The rows of a table that are of a kind that the training query left out."""
        if not self.query:
            return np.zeros(len(table.rows), bool)
        missing = self.missing_computed(table.names)
        with suppress(ExpressionError):
            table = with_computed(table, missing)
        return fails_query(table, self.query, [name for name, _ in (*self.types, *self.computed)])

    def missing_computed(self, headers: Sequence[str]) -> list[Computed]:
        """The model's `apply` columns that are not among these but can be made from them."""
        known, found = list(headers), []
        for name, text in self.computed:
            if name_key(name) not in map(name_key, known):
                try:
                    parse(text, known)
                except ExpressionError:
                    continue
                known.append(name)
                found.append(Computed(name, text))
        return found

    def _with_computed_inputs(self, table: Table) -> Table:
        headers = table.names
        if {*headers} >= {*self.features}:
            return table
        missing = self.missing_computed(headers)
        needed = {name_key(name) for name in self.features}
        last = max(
            (i for i, item in enumerate(missing) if name_key(item.name) in needed), default=-1
        )
        return with_computed(table, missing[: last + 1])

    def input_columns(self, table: Table) -> list[Column]:
        """The table's column for each input."""
        exact = {column.name: column for column in table.columns}
        if exact.keys() >= {*self.features}:
            return [exact[name] for name in self.features]
        by_key = {name_key(column.name): column for column in table.columns}
        if missing := [name for name in self.features if name_key(name) not in by_key]:
            used = {name_key(name) for name in self.features}
            spare = [column.name for key, column in by_key.items() if key not in used]
            raise self._missing_inputs(table, missing, spare)
        return [exact.get(name) or by_key[name_key(name)] for name in self.features]

    def _missing_inputs(self, table: Table, missing: list[str], spare: list[str]) -> DataError:
        where = f"Sheet '{table.sheet}'" if table.sheet else "The table"
        remedy = "Add what is missing, or rename a header to match."
        if len(missing) == len(self.inputs) > 1:
            remedy = "Columns match by header: give the table its header row."
        elif spare:
            remedy = f"{remedy} {suggestion(missing[0], spare)}".rstrip()
        return DataError(
            f"{where} has no {'columns' if missing[1:] else 'column'} "
            f"{first_few(map(repr, missing))}, which the model '{self.name}' predicts from. "
            f"{remedy}"
        )


@dataclass(frozen=True)
class Scored:
    """A model's answers for the rows of a table."""

    model: Model
    table: Table  # with the computed inputs that it lacked
    x: Floats  # [rows, columns]: its matrix
    predictions: tuple[Prediction, ...]  # one for each head that was asked

    @cached_property
    def notes(self) -> NDArray[np.object_]:
        """For each row, what makes its predictions less sure; None if nothing does."""
        notes = self.model.notes(self.x, self.predictions)
        for row in np.flatnonzero(self.outside_query):
            notes[row] = "; ".join(filter(None, (_OUTSIDE_QUERY, notes[row])))
        return notes

    @cached_property
    def outside_query(self) -> Mask:
        """The rows of a kind that the model never saw."""
        return self.model.outside_query(self.table)

    def wild_inputs(self) -> list[Finding]:
        """A warning for each input that has cells read as blank, which it names."""
        pairs = zip(self.model.inputs, self.model.input_columns(self.table), strict=True)
        limits = {column.name: item.plausible for item, column in pairs if item.plausible}
        return about_wild_inputs(self.table, limits)

    def columns(self) -> dict[str, NDArray[Any]]:
        """The prediction columns of each target in turn, by header."""
        parts = (prediction.columns(self.model.qualified) for prediction in self.predictions)
        return {header: values for part in parts for header, values in part.items()}
