"""Train a predictor for each of a model's targets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from xlnn.settings import Settings
from xlnn.training.base import Dataset, Progress, Trained
from xlnn.training.two_ways import train_both_ways


def train_each(
    datasets: Sequence[Dataset], settings: Settings, progress: Progress | None
) -> list[Trained]:
    """Train on each dataset in turn. They have equal shares of the time limit and the progress."""
    count = len(datasets)
    if settings.time_limit is not None:
        settings = replace(settings, time_limit=settings.time_limit / count)

    def report(number: int, share: float, epoch: int, loss: float) -> None:
        if progress:
            progress((number + share) / count, epoch, loss)

    return [train_both_ways(data, settings, partial(report, n)) for n, data in enumerate(datasets)]
