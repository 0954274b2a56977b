"""Train and test in two ways, when the rows to predict may be of new groups or of known ones."""

from dataclasses import replace

import numpy as np

from xlnn.model.ops import Floats, Indices
from xlnn.model.predictor import Familiar
from xlnn.settings import Settings
from xlnn.table.base import Mask
from xlnn.training.base import Dataset, HeldOutTest, Progress, Trained
from xlnn.training.splits import as_strangers
from xlnn.training.train import train


def train_both_ways(data: Dataset, settings: Settings, progress: Progress) -> Trained:
    """Train as the validation asks and, if it has an easier way too, once more in that way.

    The first model is the one to keep. If an input names the groups, the first does without it, and
    the second is kept as well, for the groups that it knows. So it is for the times that it knows.
    """
    validation = data.validation
    if validation.easier is None:
        return train(data, settings, progress)
    if settings.time_limit is not None:
        settings = replace(settings, time_limit=settings.time_limit / 2)
    hard_data = data
    if validation.identity:
        (column,) = data.columns_of([validation.identity])
        nameless = np.where(np.arange(data.x.shape[1]) == column, np.nan, data.x)
        hard_data = replace(data, x=nameless, validation=replace(validation, strangers=1.0))
    hard = train(hard_data, settings, lambda share, *rest: progress(share / 2, *rest))
    easy_data = replace(data.for_familiar(), validation=validation.easier)
    easy = train(easy_data, settings, lambda share, *rest: progress((1 + share) / 2, *rest))
    trials = (_trial(hard, validation.stands_for), _trial(easy, validation.easier.stands_for))
    if not validation.identity:
        return _with_the_past(replace(hard, trials=trials), easy, data, settings)
    both = _mixed(hard, easy, as_strangers(validation))
    return replace(
        both,
        predictor=replace(hard.predictor, familiar=Familiar(column, easy.predictor)),
        description=f"For a new '{validation.identity}': {hard.description} For a known one: "
        f"{easy.description}",
        warnings=tuple(dict.fromkeys((*hard.warnings, *easy.warnings))),
        trials=trials,
        familiar_word_scores=easy.word_scores,
    )


def _with_the_past(hard: Trained, easy: Trained, data: Dataset, settings: Settings) -> Trained:
    """Keep the easy model too, for rows from before the last period, if an input tells the time."""
    validation = data.validation
    is_plain = settings.model == "auto" and not (settings.formulas or data.texts)
    if not is_plain or validation.time is None or validation.groups is not None:
        return hard
    for column in data.columns_of(validation.time_inputs):
        times = data.x[np.argsort(validation.time), column]
        times = times[~np.isnan(times)]
        steps = np.diff(times)
        # A year only ever rises, but a month comes round again.
        if data.kinds[column] != "category" and (steps >= 0).all() and steps.any():
            familiar = Familiar(column, easy.predictor, until=float(times[:-1][steps > 0][-1]))
            return replace(
                hard,
                predictor=replace(hard.predictor, familiar=familiar),
                description=f"For later rows: {hard.description} For earlier ones: "
                f"{easy.description}",
            )
    return hard


def _trial(trained: Trained, stands_for: str) -> HeldOutTest:
    rows = np.flatnonzero(trained.held_out)
    return HeldOutTest(stands_for, rows, trained.outputs[rows])


def _mixed(hard: Trained, easy: Trained, strangers: Mask) -> Trained:
    """Take the strangers' held-out answers from the hard way, and the others' from the easy."""
    if strangers.all():
        return hard
    # Where one way tests fewer rows, so must the other, or their shares would shift.
    chance = np.random.default_rng(0).random(len(strangers))
    tested = hard.held_out.mean(), easy.held_out.mean()
    kept = chance * np.where(strangers, *tested) <= min(tested)

    def pick(first: Floats, second: Floats) -> Floats:
        return np.where(strangers[:, None], first, second)

    def predict_held_out(rows: Indices, x: Floats) -> Floats:
        outputs = np.empty((len(rows), hard.outputs.shape[1]))
        for trained, own in ((hard, strangers[rows]), (easy, ~strangers[rows])):
            if own.any():
                outputs[own] = trained.predict_held_out(rows[own], x[own])
        return outputs

    def pick_if_any(first: Floats | None, second: Floats | None) -> Floats | None:
        return None if first is None or second is None else pick(first, second)

    return replace(
        hard,
        validation=f"{strangers.mean():.0%} of the rows were tested as those of new groups: "
        f"{hard.validation} The others were tested as those of known ones: {easy.validation}",
        outputs=pick(hard.outputs, easy.outputs),
        fold=np.where(kept, np.where(strangers, hard.fold, easy.fold), -1),
        ranges=pick_if_any(hard.ranges, easy.ranges),
        naive=pick(hard.naive, easy.naive),
        median=pick(hard.median, easy.median),
        linear=pick(hard.linear, easy.linear),
        predict_held_out=predict_held_out,
        new_texts=tuple(
            kept & np.where(strangers, first, second)
            for first, second in zip(hard.new_texts, easy.new_texts, strict=True)
        ),
        full_outputs=pick_if_any(hard.full_outputs, easy.full_outputs),
    )
