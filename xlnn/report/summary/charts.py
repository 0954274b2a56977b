"""The summary's charts. Each puts its figures beside the page and returns an unplaced chart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from xlnn.common.statistics import commonest
from xlnn.evaluation.evaluate import Evaluation
from xlnn.learning import TargetFit
from xlnn.model.inputs import Input, label_text
from xlnn.model.ops import Floats
from xlnn.model.targets import ClassTarget, DateTarget, NumberTarget
from xlnn.model.targets.classes import roc_curve
from xlnn.report.axes import fitted_axis, input_axis
from xlnn.report.page import Page, short
from xlnn.sheet import Axis, Chart, SeriesMark, Value

_POINTS = 400  # more dots show no more, and slow Excel down
_WORST = 40  # of those, the largest misses, which a sample would leave out
_SERIES = 6
_BARS = 10
_SHARE = Axis("", "0%", 0, 1)
_MAPPED_CLASSES = 10
_LINE_POINTS, _ROC_POINTS, _RESPONSE_POINTS = 60, 41, 21
_RESPONSE_ROWS = 30  # over which a response is averaged
_CALIBRATION_BINS, _ROWS_A_BIN = 10, 20


def predicted_against_actual(page: Page, target: NumberTarget, evaluation: Evaluation) -> Chart:
    """Held-out rows, round the line on which a perfect model would put them."""
    shown = _with_worst(np.abs(evaluation.y - evaluation.outputs[:, 0]))
    actual, predicted = evaluation.y[shown], evaluation.outputs[shown, 0]
    axis = _target_axis(target, np.r_[actual, predicted])
    rows: list[list[Value]] = [[a, p, None] for a, p in np.c_[actual, predicted].tolist()]
    rows += [[end, None, end] for end in (axis.low, axis.high)]
    axes = [replace(axis, title=f"{word} {axis.title}") for word in ("Actual", "Predicted")]
    header = ["Actual", "Predicted", "Perfect"]
    return page.chart_of("Predicted against actual", header, rows, *axes, marks=("dots", "guide"))


def fitted_line(page: Page, fit: TargetFit, target: NumberTarget) -> Chart:
    """For one input: the rows, and the model's line through them."""
    item = fit.model.inputs[0]
    known = np.flatnonzero(~np.isnan(fit.data.x[:, 0]))
    shown = known[_with_worst(np.abs(fit.data.y - fit.trained.outputs[:, 0])[known])]
    x, y = fit.data.x[shown, 0], fit.data.y[shown]
    grid = np.linspace(np.nanmin(fit.x), np.nanmax(fit.x), _LINE_POINTS)
    line = fit.head.predictor.predict(grid[:, None])[:, 0]
    rows: list[list[Value]] = [[a, b, None] for a, b in np.c_[x, y].tolist()]
    rows += [[a, None, b] for a, b in np.c_[grid, line].tolist()]
    axes = input_axis(item, grid), _target_axis(target, np.r_[y, line])
    header = [item.name, "Actual", "Fitted"]
    return page.chart_of(
        "The fitted line", header, rows, *axes, marks=("dots", "line"), legend=True
    )


def class_map(page: Page, fit: TargetFit, target: ClassTarget) -> Chart:
    """For two inputs: the rows, coloured by their predicted class."""
    model, x = fit.model, fit.data.x
    known = np.flatnonzero(~np.isnan(x).any(1))
    shown = known[_sample(len(known), _POINTS)]
    chosen = target.chosen(fit.trained.outputs[shown])
    classes = commonest(chosen, _MAPPED_CLASSES).tolist()
    rows = [
        [a, *(b if own == k else None for k in classes)]
        for (a, b), own in zip(x[shown].tolist(), chosen.tolist(), strict=True)
    ]
    header = [model.inputs[0].name, *(target.output_names[k] for k in classes)]
    axes = [input_axis(item, x[:, j]) for j, item in enumerate(model.inputs)]
    marks: list[SeriesMark] = ["dots"] * len(classes)
    title = f"Predicted {short(target.name)}"
    return page.chart_of(title, header, rows, *axes, marks=marks, legend=True)


def roc(page: Page, target: ClassTarget, evaluation: Evaluation) -> Chart:
    """The share of a class that is found at each share of false alarms."""
    classes = _charted_classes(target, evaluation.y)
    grid = np.linspace(0, 1, _ROC_POINTS) ** 2  # the curve bends most near zero
    curves = [
        np.interp(grid, *roc_curve(evaluation.y == k, evaluation.outputs[:, k])) for k in classes
    ]
    rows = [[0.0] * (len(classes) + 2), *np.column_stack([grid, *curves, grid]).tolist()]
    header = ["False alarms", *(target.output_names[k] for k in classes), "Guessing"]
    axes = (
        replace(_SHARE, title="Other rows wrongly flagged"),
        replace(_SHARE, title="Rows of the class found"),
    )
    lines: list[SeriesMark] = ["line"] * len(classes)
    title = "Finds against false alarms (ROC)"
    return page.chart_of(title, header, rows, *axes, marks=(*lines, "guide"), legend=True)


def calibration(page: Page, target: ClassTarget, evaluation: Evaluation) -> Chart:
    """How often rows that were given about the same probability came true."""
    y, outputs = evaluation.y, evaluation.outputs
    classes = np.full(len(y), target.positive) if target.is_binary else outputs.argmax(1)
    said, happened = outputs[np.arange(len(y)), classes], y == classes
    bins = np.array_split(
        np.argsort(said), int(np.clip(len(y) // _ROWS_A_BIN, 1, _CALIBRATION_BINS))
    )
    rows: list[list[Value]] = [
        [float(said[rows].mean()), float(happened[rows].mean()), None] for rows in bins
    ]
    # The probabilities of a rare class would all sit in one corner.
    top = min(
        1.0, float(np.ceil(10 * max(said[bins[-1]].mean(), happened[bins[-1]].mean())) + 1) / 10
    )
    rows += [[0, None, 0], [top, None, top]]
    axes = (
        replace(_SHARE, title="Probability that the model gave", high=top),
        replace(_SHARE, title="How often it came true", high=top),
    )
    header, title = ["Probability", "Came true", "Perfect"], "Are the probabilities true?"
    return page.chart_of(title, header, rows, *axes, marks=("dots", "guide"))


def importance(page: Page, fit: TargetFit) -> Chart:
    """A bar for each of the inputs that matter most."""
    top = fit.model.ranked(fit.head)[:_BARS]
    rows = [(short(fit.model.inputs[j].name), fit.head.importance[j]) for j in top]
    axes = Axis("Column"), Axis("Share of the error added by shuffling it", "0%", 0)
    return page.chart_of("Which columns matter", ["Column", "Share"], rows, *axes, kind="bar")


def responses(page: Page, fit: TargetFit, numbers: Sequence[int]) -> list[Chart]:
    """A chart of each of these inputs' effect, on one axis so that their sizes compare."""
    if not numbers:
        return []
    target, curves = fit.target, [_response(fit, number) for number in numbers]
    means = np.concatenate([means for _, means in curves])
    if isinstance(target, ClassTarget):
        classes = _charted_classes(target, fit.data.y)
        names = [target.output_names[k] for k in classes]
        title = f"Probability of {short(names[0])}" if len(names) == 1 else "Probability"
        axis = replace(fitted_axis(title, np.r_[0, means[:, classes].max()], "0%"), title=title)
    else:
        assert isinstance(target, NumberTarget)
        has_bars = any(fit.model.inputs[number].kind == "category" for number in numbers)
        # A bar's length should be its value, which no date's is.
        from_zero = has_bars and not isinstance(target, DateTarget)
        classes, names = [0], ["Predicted"]
        axis = _target_axis(target, np.append(means, 0) if from_zero else means)
        axis = replace(axis, title=f"Predicted {axis.title}")
    return [
        _response_chart(page, fit.model.inputs[number], grid, means[:, classes], names, axis)
        for number, (grid, means) in zip(numbers, curves, strict=True)
    ]


def _response(fit: TargetFit, number: int) -> tuple[Floats, Floats]:
    """Values of one input, and the average outputs for some real rows when it is set to each."""
    x = fit.data.x
    item, column = fit.model.inputs[number], fit.model.slices[number].start
    known = x[:, column][x[:, column] >= (0 if item.kind == "category" else -np.inf)]
    if item.kind == "category":
        grid = commonest(known, _BARS)
    else:
        grid = np.unique(
            np.quantile(known, np.linspace(0.01, 0.99, _RESPONSE_POINTS), method="nearest")
        )
    sample = x[_sample(len(x), _RESPONSE_ROWS)]
    edited = np.tile(sample, (len(grid), 1))
    edited[:, column] = grid.repeat(len(sample))
    return grid, fit.head.predictor.predict(edited).reshape(len(grid), len(sample), -1).mean(1)


def _response_chart(
    page: Page, item: Input, grid: Floats, means: Floats, names: Sequence[str], y_axis: Axis
) -> Chart:
    header, title = [item.name, *names], f"Effect of {short(item.name)}"
    if item.kind != "category":
        rows = np.c_[grid, means].tolist()
        marks: list[SeriesMark] = ["line"] * len(names)
        axes = input_axis(item, grid), y_axis
        return page.chart_of(title, header, rows, *axes, marks=marks, legend=len(names) > 1)
    labels = [short(label_text(level)) for level in item.shown(grid)]
    rows = [[label, *row] for label, row in zip(labels, means.tolist(), strict=True)]
    axes = Axis(short(item.name)), y_axis
    return page.chart_of(title, header, rows, *axes, kind="bar", legend=len(names) > 1)


def _sample(count: int, most: int) -> NDArray[np.int64]:
    """At most this many of the numbers below `count`, at random but always the same."""
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def _with_worst(misses: Floats) -> NDArray[np.int64]:
    """The rows to draw: those with the largest misses, and a sample of the rest."""
    ranked = np.argsort(-misses, kind="stable")
    rest = ranked[_WORST:]
    return np.concatenate([ranked[:_WORST], rest[_sample(len(rest), _POINTS - _WORST)]])


def _charted_classes(target: ClassTarget, y: Floats) -> list[int]:
    return [target.positive] if target.is_binary else commonest(y.astype(int), _SERIES).tolist()


def _target_axis(target: NumberTarget, values: Floats) -> Axis:
    return fitted_axis(target.name, values, target.axis_format)
