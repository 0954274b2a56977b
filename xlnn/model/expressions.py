"""Expressions over a table's columns and a model's predictions, as goals and rankings use them.

Beside the columns, an expression can name `Predicted Yield`, `Low Yield`, `High Yield` and
`P(Grade = A)`. Where only one target fits, `prediction`, `Low`, `High` and `P(A)` will do. A
target's own name stands for its value where the table has one, and else for its prediction.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from xlnn.common.names import Headers, name_key
from xlnn.errors import ExpressionError
from xlnn.expr import Expression, evaluate, parse
from xlnn.expr.tree import Reference
from xlnn.model.inputs import to_numbers
from xlnn.model.ops import Floats
from xlnn.model.targets import Prediction, Target
from xlnn.table.base import Table
from xlnn.table.computed import PREDICTION


@dataclass(frozen=True)
class Output:
    """One of a target's prediction columns."""

    target: str
    detail: int | None = None  # which end of the range, or which class; None for the prediction


@dataclass(frozen=True)
class ModelExpression:
    """A parsed expression, and which of its names stand for predictions."""

    expression: Expression
    outputs: dict[str, Output]

    @classmethod
    def parse(cls, text: str, columns: Sequence[str], targets: Sequence[Target]) -> Self:
        """Parse `text`, or raise an ExpressionError that marks the place of the fault."""
        outputs = _output_names(columns, targets)
        names = list(dict.fromkeys([*columns, *outputs]))
        if name := Headers(names).find(text):  # alone, a header with signs needs no brackets
            expression = Expression(text, Reference(0, name), frozenset([name]))
        else:
            expression = parse(text, names)
        return cls(expression, {n: outputs[n] for n in sorted(expression.columns) if n in outputs})

    @property
    def columns(self) -> set[str]:
        """The table's columns that it needs."""
        return set(self.expression.columns - self.outputs.keys())

    @property
    def targets(self) -> set[str]:
        """The targets whose predictions it needs."""
        return {output.target for output in self.outputs.values()}

    def values(self, table: Table, predictions: Sequence[Prediction]) -> NDArray[Any]:
        """Return one result a row, as `xlnn.expr.evaluate` does. `predictions` match the rows."""
        by_target = {prediction.target.name: prediction for prediction in predictions}
        own = {column.name: column for column in table.columns}
        operands = {
            name: own[name].filled if own[name].type.tick else own[name].values
            for name in self.columns
        }
        for name, output in self.outputs.items():
            operands[name] = _output_values(by_target[output.target], output.detail)
            if name == output.target and name in own:
                operands[name] = np.where(own[name].filled, own[name].values, operands[name])
        return evaluate(self.expression, operands, len(table.rows))

    def numbers(self, table: Table, predictions: Sequence[Prediction]) -> Floats:
        """Return `values` as numbers, with NaN for a blank. A result that is text is refused."""
        values = self.values(table, predictions)
        if values.dtype == object and any(isinstance(value, str) for value in values.tolist()):
            raise ExpressionError(
                f"{self.expression.text} gives text, but a number is needed here. For a class, "
                "use its probability, such as P(Yes)."
            )
        return to_numbers(values)


def _output_names(columns: Sequence[str], targets: Sequence[Target]) -> dict[str, Output]:
    """Every name that stands for a prediction. A column of the user's own keeps its name."""
    names: list[tuple[str, Output]] = []
    for target in targets:
        names += [(name, Output(target.name)) for name in (target.header, PREDICTION)]
        for qualified in (True, False):
            headers = enumerate(target.detail_headers(qualified))
            names += [(header, Output(target.name, detail)) for detail, header in headers]
    uses, taken = Counter(name for name, _ in names), set(map(name_key, columns))
    found = {n: output for n, output in names if uses[n] == 1 and name_key(n) not in taken}
    return found | {target.name: Output(target.name) for target in targets}


def _output_values(prediction: Prediction, detail: int | None) -> NDArray[Any]:
    if detail is None:
        is_number = prediction.target.column_type.kind == "number"
        return np.asarray(prediction.predicted, float) if is_number else prediction.predicted
    details = prediction.ranges if prediction.target.has_ranges else prediction.outputs
    assert details is not None
    return details[:, detail]
