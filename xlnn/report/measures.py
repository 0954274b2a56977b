"""A target's metrics: as a phrase, and as a table with a column for each model or sample."""

from collections.abc import Mapping

from xlnn.books.number_formats import PERCENT, percent
from xlnn.common.wording import counted
from xlnn.evaluation.scorecard import Scorecard
from xlnn.model.targets import Metrics, NumberTarget, Target
from xlnn.report.page import CELL, Page
from xlnn.sheet import HEADER

MEASURES = {
    "mae": ("Typical miss (MAE)", "The average size of a miss. Lower is better."),
    "rmse": ("Large misses (RMSE)", "Counts big misses more. Lower is better."),
    "r2": ("Variation explained (R²)", "1 is perfect; 0 is no better than the average."),
    "accuracy": ("Right answers (accuracy)", "The share of rows given their true class."),
    "log_loss": ("Surprise (log loss)", "Judges the probabilities. Lower is better."),
    "auc": ("Ranking (AUC)", "1 is perfect; 0.5 is a coin toss."),
}


def measure_formats(target: Target, compared: list[Metrics]) -> dict[str, str]:
    """The number format of each metric that any of these has, in the order of `MEASURES`."""
    formats = {"accuracy": PERCENT}
    if isinstance(target, NumberTarget):
        misses = target.miss_format([metrics.get("mae") or 0 for metrics in compared])
        formats = {"mae": misses, "rmse": misses}
    return {key: formats.get(key, "0.000") for key in MEASURES if any(key in m for m in compared)}


def measures_table(page: Page, target: Target, columns: Mapping[str, Metrics]) -> None:
    """Add a line for each metric, with what it means."""
    page.skip()
    page.line(["Measure", *columns], HEADER)
    for key, number_format in measure_formats(target, list(columns.values())).items():
        label, meaning = MEASURES[key]
        values = [metrics.get(key) for metrics in columns.values()]
        page.remark(page.line([label, *values], CELL, [number_format]), len(columns) + 2, meaning)


def performance(card: Scorecard) -> str:
    """What a model does. With a rare class, being right is easy and finding it is what counts."""
    target, found = card.target, card.detection
    if found is None:
        return target.performance(card.metrics)
    names = target.output_names
    which = f"'{names[1 - found.common]}'" if len(names) == 2 else f"not '{names[found.common]}'"
    finds = (
        f"finds {found.hits:,} of the {found.cases:,} whose {target.name} is {which} "
        f"({percent(found.hits / found.cases)})"
    )
    if not found.flags:
        return f"{finds}: it flags no row at all"
    right = percent(found.hits / found.flags)
    return f"{finds}, and {right} of its {counted(found.flags, 'flag')} are right"
