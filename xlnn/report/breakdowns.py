"""Tables of a model's error by segment, size or period, for the summary and the review."""

from collections.abc import Callable
from dataclasses import dataclass

from xlnn.books.number_formats import COUNT, PERCENT
from xlnn.evaluation.scorecard import CLOSE, Scorecard
from xlnn.evaluation.segments import Breakdown
from xlnn.model.targets import ClassTarget, NumberTarget
from xlnn.report.page import CELL, Page


@dataclass(frozen=True)
class Statistic:
    """One thing that can be said of any scorecard of a target."""

    label: str
    of: Callable[[Scorecard], float | None]
    number_format: str
    meaning: str = ""


def main_figure(card: Scorecard) -> Statistic:
    """The typical miss, or the share of right answers."""
    if isinstance(card.target, NumberTarget):
        return Statistic("Typical miss", lambda part: part.metrics["mae"], _miss_format(card))
    return Statistic("Right", lambda part: part.metrics["accuracy"], PERCENT)


def further_figures(card: Scorecard) -> list[Statistic]:
    """What a manager asks of these rows beside the main figure."""
    target = card.target
    if isinstance(target, ClassTarget):
        return _class_figures(target) if target.is_binary else []
    figures = []
    if card.has_percentages:
        meaning = "All misses, as a share of all actual values."
        figures.append(
            Statistic("Miss in percent", lambda part: part.relative_miss, PERCENT, meaning)
        )
    meaning = "Above 0, the predictions are too high on average."
    figures.append(Statistic("Bias", lambda part: part.bias, _miss_format(card), meaning))
    if card.coverage is not None:
        meaning = "The ranges are meant to hold 90%."
        figures.append(Statistic("Inside the range", lambda part: part.coverage, PERCENT, meaning))
    return figures


def figure_lines(page: Page, card: Scorecard, column: int = 2) -> None:
    """Add a line for each further figure of all the rows, with the figure in this column."""
    figures = further_figures(card)
    if isinstance(card.target, NumberTarget):
        meaning = "Half of the misses are smaller."
        first = [
            Statistic("Median miss", lambda part: part.median_miss, _miss_format(card), meaning)
        ]
        if card.has_percentages:
            label, meaning = f"Within {CLOSE:.0%}", "The share of predictions that come so close."
            first.append(Statistic(label, lambda part: part.share_close, PERCENT, meaning))
        figures = [*first, *figures]
    for figure in figures:
        values = [figure.label, *[None] * (column - 2), figure.of(card)]
        page.remark(page.line(values, CELL, [figure.number_format]), column + 1, figure.meaning)


def breakdown_table(page: Page, whole: Scorecard, breakdown: Breakdown) -> None:
    """Add a line for each part of the `whole`."""
    figures = [main_figure(whole), *further_figures(whole)]
    page.skip()
    page.table(
        [breakdown.by, "Rows", *(figure.label for figure in figures)],
        [[label, len(part.y), *(f.of(part) for f in figures)] for label, part in breakdown.parts],
        [COUNT, *(figure.number_format for figure in figures)],
    )


def _class_figures(target: ClassTarget) -> list[Statistic]:
    name, positive = target.output_names[target.positive], target.positive
    return [
        Statistic(
            f"Expected {name}",
            lambda part: float(part.outputs[:, positive].mean()),
            PERCENT,
            "The average of the probabilities.",
        ),
        Statistic(
            f"Actually {name}",
            lambda part: float((part.y == positive).mean()),
            PERCENT,
            "A gap between these two is the bias.",
        ),
    ]


def _miss_format(card: Scorecard) -> str:
    assert isinstance(card.target, NumberTarget)
    return card.target.miss_format([card.metrics["mae"] or 0])
