"""A trained model: typed columns in, predictions out, with numpy alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from xlnn.common.names import name_key
from xlnn.common.wording import first_few, suggestion
from xlnn.errors import DataError, ExpressionError
from xlnn.expr import parse
from xlnn.model.inputs import UNSEEN, Input, to_dates
from xlnn.model.ops import Floats
from xlnn.model.predictor import Predictor
from xlnn.settings import Computed
from xlnn.table import from_frame, with_computed
from xlnn.table.base import ColumnType, Label, Table, Task

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Scores:
    """A model's answers for some rows."""

    outputs: Floats  # [rows, 1] of values, or [rows, classes] of probabilities
    predicted: NDArray[Any]  # numbers, dates or class labels
    ranges: NDArray[Any] | None  # [rows, 2]: the 90% range, of the same kind as `predicted`


@dataclass(frozen=True)
class Model:
    """What `xlnn.load` returns. All of it is stored in the workbook."""

    name: str
    kind: str  # "auto", "linear", "mlp", ...
    target: str
    task: Task
    inputs: tuple[Input, ...]
    predictor: Predictor
    classes: tuple[Label, ...] = ()
    # Of two classes, this one is predicted when its probability is at least the cut-off.
    positive: int = 1
    cutoff: float = 0.5
    target_is_date: bool = False
    spread: float = 1.0  # the standard deviation of a target that is a number
    number_format: str | None = None  # the target's
    types: tuple[tuple[str, ColumnType], ...] = ()  # how each column of the sheet was read
    computed: tuple[tuple[str, str], ...] = ()  # (name, expression) of each `apply` column
    sources: tuple[Input, ...] = ()  # columns that are not inputs, but that inputs are made from
    importance: tuple[float, ...] = ()  # one an input: the error that shuffling it adds, as a share
    measured: tuple[tuple[str, float | None], ...] = ()

    @property
    def metrics(self) -> dict[str, float | None]:
        """Errors on held-out rows; None where no rows could measure one."""
        return dict(self.measured)

    @property
    def features(self) -> list[str]:
        return [item.name for item in self.inputs]

    def ranked(self) -> list[int]:
        """The inputs' numbers, the most important first."""
        importance = self.importance or [0.0] * len(self.inputs)
        return sorted(range(len(self.inputs)), key=lambda j: -importance[j])

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the prediction columns for each row. Columns match by header, in any order."""
        import pandas as pd

        if not isinstance(frame, pd.DataFrame):
            frame = pd.DataFrame(frame)
        x = self.table_matrix(self.complete(from_frame(frame, dict(self.types))))
        columns = self.columns(self.answer(x)) | {"Note": self.notes(x)}
        return pd.DataFrame(columns, index=frame.index).infer_objects()

    def score(self, values: Mapping[str, NDArray[Any]]) -> Scores:
        """Answer for typed values, given by input name."""
        return self.answer(self.matrix(values))

    def matrix(self, values: Mapping[str, NDArray[Any]]) -> Floats:
        return input_matrix(self.inputs, values)

    def answer(self, x: Floats) -> Scores:
        outputs = self.predictor.predict(x)
        return self.scores(outputs, None if self.classes else self.predictor.ranges(x, outputs))

    def scores(self, outputs: Floats, ranges: Floats | None) -> Scores:
        if self.classes:
            return Scores(outputs, np.array(self.classes, object)[self.chosen(outputs)], None)
        if self.target_is_date:
            days = None if ranges is None else to_dates(ranges)
            return Scores(outputs, to_dates(outputs[:, 0]), days)
        return Scores(outputs, outputs[:, 0], ranges)

    def chosen(self, probabilities: Floats) -> NDArray[np.intp]:
        """The number of the class that is predicted for each row."""
        if len(self.classes) != 2:
            return np.asarray(probabilities.argmax(1))
        flagged = probabilities[:, self.positive] >= self.cutoff
        return np.where(flagged, self.positive, 1 - self.positive)

    def columns(self, scores: Scores) -> dict[str, NDArray[Any]]:
        """The prediction columns by header."""
        columns = {f"Predicted {self.target}": scores.predicted}
        if scores.ranges is not None:
            columns |= {"Low": scores.ranges[:, 0], "High": scores.ranges[:, 1]}
        for label, probabilities in zip(self.classes, scores.outputs.T, strict=False):
            columns[f"P({label_text(label)})"] = probabilities
        return columns

    def notes(self, x: Floats) -> NDArray[np.object_]:
        """For each row, what makes its prediction less sure; None if nothing does."""
        notes = np.full(len(x), "", object)
        for item, column in zip(self.inputs, x.T, strict=True):
            notes[np.isnan(column)] += f"{item.name} is blank; "
            if item.kind == "category":
                notes[column == UNSEEN] += f"{item.name} was not seen in training; "
            else:
                notes[column < item.low] += f"{item.name} is below the training range; "
                notes[column > item.high] += f"{item.name} is above the training range; "
        return np.array([note[:-2][:1000] or None for note in notes], object)

    def complete(self, table: Table) -> Table:
        """Add the computed inputs that a table lacks."""
        missing = self.missing_computed([column.name for column in table.columns])
        needed = {name_key(name) for name in self.features}
        last = max(
            (i for i, item in enumerate(missing) if name_key(item.name) in needed), default=-1
        )
        return with_computed(table, missing[: last + 1], None)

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

    def table_matrix(self, table: Table) -> Floats:
        columns = {name_key(column.name): column for column in table.columns}
        if missing := [name for name in self.features if name_key(name) not in columns]:
            where = f"Sheet '{table.sheet}'" if table.sheet else "The table"
            used = {name_key(name) for name in self.features}
            spare = [column.name for key, column in columns.items() if key not in used]
            remedy = "Add what is missing, or rename a header to match."
            if len(missing) == len(self.inputs) > 1:
                remedy = "Columns match by header: give the table its header row."
            elif spare:
                remedy += f" {suggestion(missing[0], spare)}"
            raise DataError(
                f"{where} has no column{'s' * (len(missing) > 1)} {first_few(map(repr, missing))}, "
                f"which the model '{self.name}' predicts from. {remedy}"
            )
        return self.matrix({name: columns[name_key(name)].values for name in self.features})


def input_matrix(inputs: Sequence[Input], values: Mapping[str, NDArray[Any]]) -> Floats:
    """[rows, inputs], as `Dataset.x` describes it."""
    return np.array([item.numbers(values[item.name]) for item in inputs]).T


def label_text(label: object) -> str:
    """A class or level as a sheet shows it."""
    if isinstance(label, bool):
        return str(label).upper()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
