"""The formulas by which a sheet shows a prediction, and the doubts about its inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xlnn.common.serials import FIRST_DAY, LAST_DAY, SECONDS_A_DAY
from xlnn.expr.excel.code import number_code, text_code
from xlnn.model.inputs import UNSEEN, Input
from xlnn.model.model import Model
from xlnn.model.predictor import Predictor
from xlnn.model.targets import ClassTarget, DateTarget, Target
from xlnn.report.what_if.formula_arrays import FormulaOps, Symbolic, Term
from xlnn.report.what_if.formula_inputs import EPOCH_SHIFT, Values
from xlnn.sheet import Area


class Doubt(NamedTuple):
    """Something about an input's cell that makes the prediction less sure."""

    test: str
    holds: bool  # for the value that the sheet is written with
    words: str


def traced_inputs(
    xp: FormulaOps, model: Model, items: Sequence[Input], values: Values, sweeps: Sequence[int]
) -> tuple[dict[str, Term], Symbolic]:
    """The term that reads each item, by name, and the model's matrix of those that are inputs."""
    names = [item.name for item in items]
    numbers = np.column_stack([item.numbers(values[item.name]) for item in items])
    table = xp.source(numbers, sweeps, names)
    x = table[:, [names.index(name) for name in model.features]]
    return dict(zip(names, table.terms, strict=True)), x


def traced(predictor: Predictor, x: Symbolic) -> tuple[Symbolic, list[Term]]:
    """The outputs, and the ends of their range if the model has one."""
    outputs = predictor.forward(x.xp, x)
    return outputs, predictor.ends(x.xp, x, outputs).terms if predictor.margins else []


def shown_output(target: Target, cell: str) -> str:
    """From the cell of an output to what the user sees."""
    if not isinstance(target, DateTarget):
        return cell
    shown = f"MIN(MAX({cell},{FIRST_DAY}),{LAST_DAY})"
    return f"ROUND({shown}*{SECONDS_A_DAY},0)/{SECONDS_A_DAY}-{EPOCH_SHIFT}"  # as to_dates does it


def chosen_class(target: ClassTarget, chances: Sequence[str], classes: Area) -> str:
    """The predicted class, from the adjoining cells of its probabilities and a column of labels."""
    if target.is_binary:
        flagged = f"{chances[target.positive]}>={number_code(target.cutoff).text}"
        place = f"IF({flagged},{target.positive + 1},{2 - target.positive})"
    else:
        cells = f"{chances[0]}:{chances[-1]}"
        place = f"MATCH(MAX({cells}),{cells},0)"
    return f"INDEX({classes.address(fixed=True)},{place})"


def doubts(item: Input, cell: str, read: str, value: float) -> list[Doubt]:
    """As in the Note column of the predictions. `read` is the cell of the number, `value`."""
    found = [] if item.type.tick else [Doubt(f'{cell}=""', value != value, "Blank")]
    if item.kind == "category":
        return [*found, Doubt(f"{read}={UNSEEN:.0f}", value == UNSEEN, "Not seen in training")]
    if item.plausible:
        wild = f'AND(ISNUMBER({cell}),{read}="")'
        found.append(Doubt(wild, False, "Implausible: taken as blank"))
    found.append(Doubt(f'{read}=""', False, f"Not a {item.kind}: taken as blank"))
    if item.low == item.low:
        low, high = number_code(item.low).text, number_code(item.high).text
        found.append(Doubt(f"{read}<{low}", value < item.low, "Below the training range"))
        found.append(Doubt(f"{read}>{high}", value > item.high, "Above the training range"))
    return found


def first_doubt(found: Sequence[Doubt]) -> tuple[str, str]:
    """The formula for the words of the first doubt that holds, if any does, and its value."""
    tests = "".join(f"IF({doubt.test},{text_code(doubt.words).text}," for doubt in found)
    return tests + '""' + ")" * len(found), next((d.words for d in found if d.holds), "")
