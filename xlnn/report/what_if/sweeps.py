"""The what if sheet's charts: each varies one input, and holds the others as the user set them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from xlnn.books.number_formats import COUNT, DATE, PERCENT, own_format, shows_percent
from xlnn.common.statistics import thinned
from xlnn.model.inputs import Input, input_matrix
from xlnn.model.model import Head, Model
from xlnn.model.ops import Floats
from xlnn.model.targets import ClassTarget, DateTarget, NumberTarget, Target
from xlnn.report.page import short
from xlnn.report.what_if.formula_inputs import Entry, Values, case_values
from xlnn.sheet import Area, Axis, Chart, ChartKind, SeriesMark
from xlnn.table.base import Label

_BARS, _CLASSES = 10, 5
_POINTS, _DATE_POINTS = 21, 49  # dates need more, to show the seasons
_MOST_TRIED = 200  # levels, among which the bars are chosen
CHART_WIDTH, CHART_HEIGHT = 420, 300
_WEEKLY_SPAN, _WHOLE_SPAN = 100, 4  # from which steps are whole weeks, and whole numbers
_RARE_CHANCE = 0.4
_MONTHS_SPAN, _DAYS_SPAN = 180, 5  # days, beyond which an axis shows no days, and no times
_GROUPED_SPREAD, _GROUPED_SPAN = 1_000, 5_000  # from which an axis separates thousands


@dataclass(frozen=True)
class Sweep:
    """A run of cases in which one input goes through its values, for one chart."""

    item: Input
    points: Floats  # as the model reads them
    first: int  # the number of its first case; case 0 is the user's own inputs

    @property
    def cases(self) -> range:
        """The numbers of its cases."""
        return range(self.first, self.first + len(self.points))


def chart_count(model: Model) -> int:
    """The most charts that one target has."""
    return 2 if model.qualified else 4


def sweeps(model: Model, head: Head, listed: Sequence[Entry]) -> list[Sweep]:
    """For the editable inputs that matter most."""
    weight = dict(zip(model.features, head.importance, strict=False))
    matters = {entry.name: 0.0 for entry in listed if not entry.expression}
    for entry in listed:
        for name in entry.edited:
            matters[name] += weight.get(entry.name, 0.0)
    items = [e.item for e in listed if e.item and not (e.expression or e.hidden)]
    varied = [item for item in items if len(item.levels) > 1 or item.high > item.low]
    chosen = sorted(varied, key=lambda item: -matters[item.name])[: chart_count(model)]
    points = [
        _levels(model, head, listed, item) if item.levels else _steps(item) for item in chosen
    ]
    firsts = accumulate(map(len, points), initial=1)
    return [Sweep(*parts) for parts in zip(chosen, points, firsts, strict=False)]


def all_cases(listed: Sequence[Entry], swept: Sequence[Sweep]) -> Values:
    """Return every entry's value in the user's own case, and then in those of each sweep."""
    count = 1 + sum(len(sweep.points) for sweep in swept)
    changes = {sweep.item.name: np.full(count, sweep.item.typical) for sweep in swept}
    for sweep in swept:
        changes[sweep.item.name][sweep.cases] = sweep.points
    return case_values(listed, changes, count)


def _steps(item: Input) -> Floats:
    """Across the training range, and through the typical value, where the dot starts out."""
    count, span = _DATE_POINTS if item.kind == "date" else _POINTS, item.high - item.low
    offsets = np.linspace(item.low, item.high, count) - item.typical
    if item.kind == "date" and span >= _WEEKLY_SPAN:
        offsets = 7 * np.trunc(offsets / 7)  # one day of the week throughout, or it would zigzag
    elif _is_whole(item) and span >= _WHOLE_SPAN:
        offsets = offsets.round()
    return np.unique(item.typical + np.append(offsets, 0))


def _is_whole(item: Input) -> bool:
    return not any(value % 1 for value in (item.low, item.typical, item.high))


def _levels(model: Model, head: Head, listed: Sequence[Entry], item: Input) -> Floats:
    """Every level or, of many, a few that span the predictions."""
    codes = np.arange(len(item.levels), dtype=float)
    if len(codes) <= _BARS:
        return codes
    codes = thinned(codes, _MOST_TRIED)
    values = case_values(listed, {item.name: codes}, len(codes))
    x = input_matrix(model.inputs, [values[name] for name in model.features])
    ranked = codes[np.argsort(-head.predictor.predict(x)[:, -1], kind="stable")]
    return np.take(ranked, np.linspace(0, len(ranked) - 1, _BARS).round().astype(int))


def charted_outputs(target: Target, outputs: Floats) -> list[int]:
    """The value, the class that is watched for, or the few classes that come out likeliest."""
    if isinstance(target, ClassTarget) and target.is_binary:
        return [target.positive]
    return sorted(np.argsort(-outputs.max(0), kind="stable")[:_CLASSES].tolist())


def input_format(item: Input | None, *, typed: bool = False) -> str | None:
    """Return the number format of an input's cell. `typed` is for one that the user edits."""
    if item is None:
        return None
    if item.kind == "date":
        return DATE if _is_whole(item) else DATE + " hh:mm"
    if item.kind == "category":
        return label_format(item.levels, typed=typed)
    return own_format(item.number_format)


def label_format(labels: Sequence[Label], *, typed: bool) -> str | None:
    """Keeps a typed label 001 from turning into 1, and LibreOffice from showing TRUE as 1."""
    kinds = set(map(type, labels))
    if kinds == {bool}:
        return '"TRUE";"TRUE";"FALSE"'
    # Excel would show a formula in a Text cell as text, once it is edited.
    return "@" if typed and kinds == {str} else None


def chart(
    sweep: Sweep, target: Target, x: Area, y: Area, y_axis: Axis, at: tuple[int, int]
) -> Chart:
    """For a number, the last column of `y` is the dot that marks the user's own input."""
    item, name = sweep.item, short(sweep.item.name)
    kind: ChartKind = "scatter"
    marks: list[SeriesMark] = []
    if item.kind == "category":
        kind = "column" if isinstance(target, DateTarget) else "bar"  # dates in a row overlap
        title = f"By {name}"
        if len(item.levels) > _BARS:
            title += f" ({_BARS} of {len(item.levels):,})"
    else:
        title = f"As {name} varies"
        marks += ["line"] * (y.right - y.left)
        marks.append("dots")
    axes = Axis(name, _axis_format(item)), y_axis
    size = CHART_WIDTH, CHART_HEIGHT
    return Chart(kind, title, x, y, *axes, *at, *size, tuple(marks), target.class_count > 2)


def output_axis(target: Target, charted: Floats) -> Axis:
    """The axis of the charted outputs, which all of a target's charts share."""
    if isinstance(target, ClassTarget):
        watched = short(target.output_names[target.positive])
        title = f"Chance of {watched}" if target.is_binary else "Chance"
        # On an axis up to 100%, the lines of a rare class would lie flat along the bottom.
        return Axis(title, "0%", 0, 1) if charted.max() > _RARE_CHANCE else Axis(title, PERCENT, 0)
    assert isinstance(target, NumberTarget)
    plain = COUNT if target.spread >= _GROUPED_SPREAD else "General"
    return Axis(short(target.name), target.axis_format or plain)


def _axis_format(item: Input) -> str | None:
    if item.kind == "category":
        return input_format(item)
    span = item.high - item.low
    if item.kind == "date":
        return "mmm yy" if span > _MONTHS_SPAN else "d mmm" if span > _DAYS_SPAN else "d mmm hh:mm"
    return (
        "0%" if shows_percent(item.number_format) else COUNT if span >= _GROUPED_SPAN else "General"
    )
