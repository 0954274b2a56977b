"""Train a predictor for each of a model's targets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from xlnn.errors import XlnnError
from xlnn.settings import Settings
from xlnn.table.base import Roles
from xlnn.table.validation import Validation
from xlnn.training.base import Dataset, Progress, Trained
from xlnn.training.named import check_options
from xlnn.training.nets.losses import choose_loss
from xlnn.training.options import TrainingOptions
from xlnn.training.splits import make_plan, shared_fold
from xlnn.training.two_ways import train_both_ways


def train_each(
    datasets: Sequence[Dataset], roles: Roles, settings: Settings, progress: Progress | None
) -> list[Trained]:
    """Train on the dataset of each target in turn, on one set of folds.

    The targets have equal shares of the time limit and of the progress.
    """
    count = len(datasets)

    def report(number: int, share: float, epoch: int, loss: float) -> None:
        if progress:
            progress((number + share) / count, epoch, loss)

    if count == 1:
        return [train_both_ways(datasets[0], settings, partial(report, 0))]
    options = TrainingOptions.from_settings(settings)
    for role, data in zip(roles.targets, datasets, strict=True):
        with _naming(role.name):  # before any training, so that nobody waits for a refusal
            make_plan(data)
            check_options(data, options)
            choose_loss(settings.loss, data.classes)
    if settings.time_limit is not None:
        settings = replace(settings, time_limit=settings.time_limit / count)
    shared, results = _with_shared_folds(roles.validation, datasets, roles), []
    for number, (role, data) in enumerate(zip(roles.targets, datasets, strict=True)):
        with _naming(role.name):
            on_shared_folds = replace(data, validation=shared.take(role.labelled))
            results.append(train_both_ways(on_shared_folds, settings, partial(report, number)))
    return results


@contextmanager
def _naming(target: str) -> Iterator[None]:
    try:
        yield
    except XlnnError as error:
        raise type(error)(f"Target '{target}' cannot be learnt. {error}") from None


def _with_shared_folds(
    validation: Validation, datasets: Sequence[Dataset], roles: Roles
) -> Validation:
    """Folds in time need no sharing: they follow from the times of the rows alone."""
    if validation.easier is not None:
        validation = replace(
            validation, easier=_with_shared_folds(validation.easier, datasets, roles)
        )
    if validation.time is not None or validation.test_size == 0:
        return validation
    # The model for new groups is tested on whole groups, however few of them are expected.
    scheme = replace(validation, strangers=1.0) if validation.identity else validation
    return replace(
        validation, fold=shared_fold(datasets, [role.labelled for role in roles.targets], scheme)
    )
