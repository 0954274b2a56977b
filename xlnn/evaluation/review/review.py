"""What scored rows show of a stored model: which it trained on, and whether it still holds."""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np

from xlnn.evaluation.promise import holds
from xlnn.evaluation.review.fingerprints import checksum, known_rows, row_hashes, take_fingerprints
from xlnn.evaluation.review.shift import Shift, find_shifts, histograms
from xlnn.evaluation.scorecard import Scorecard
from xlnn.evaluation.segments import Breakdown, by_period, by_position, by_segment, by_size
from xlnn.model.model import Head, Model, Scored
from xlnn.model.ops import Floats
from xlnn.model.reference import Estimate, Promise, TrainingRecord
from xlnn.model.targets import ClassTarget, Prediction
from xlnn.table import convert
from xlnn.table.base import Column, Finding, Mask, Table
from xlnn.table.places import about_rows
from xlnn.table.roles.target import is_asking
from xlnn.table.roles.wild_values import wild_targets

_ASSUMED_ROWS = 100  # behind the figure of a model that does not record how sure it is


@dataclass(frozen=True)
class TargetReview:
    """The evidence on one target."""

    head: Head
    answered: Mask  # the rows of the table that hold an answer
    card: Scorecard  # those of them that test the model: not trained on, and inside its query
    outside_query: Scorecard  # those of them about which it promised nothing
    holds: bool | None
    over_time: list[Breakdown]
    segments: list[Breakdown]


@dataclass(frozen=True)
class Review:
    """A scored table, set beside what its model was trained and tested on."""

    trained: Mask | None  # the rows that the model trained on; None if it cannot tell
    targets: list[TargetReview]
    shifts: list[Shift]
    findings: list[Finding]


def remember(model: Model, x: Floats, trained: Mask, identifier: Column | None) -> TrainingRecord:
    """Return what `review` will need to know of the `trained` rows of the matrix `x`."""
    hashes = row_hashes(model, x)
    return TrainingRecord(
        dt.date.today().isoformat(),
        int(trained.sum()),
        checksum(hashes[trained]),
        take_fingerprints(hashes, trained, identifier),
        histograms(model, x[trained]),
    )


def review(scored: Scored) -> Review:
    """Judge a model on the rows that it did not train on."""
    model, table, reference = scored.model, scored.table, scored.model.reference
    findings: list[Finding] = []
    cards = []
    for prediction in scored.predictions:
        y, left_out = _answers(table, prediction)
        cards.append(_scorecard(prediction, y))
        findings += left_out
    trained, shifts = None, []
    if reference:
        trained = _trained_rows(scored, reference, cards)
        comparable = ~trained & ~scored.outside_query
        shifts = find_shifts(model, reference.histograms, scored.x[comparable])
    targets = [
        _judge(scored, head, card, trained) for head, card in zip(model.heads, cards, strict=True)
    ]
    return Review(trained, targets, shifts, findings)


def _answers(table: Table, prediction: Prediction) -> tuple[Floats, list[Finding]]:
    """Each row's `y`, or NaN. A class that the model does not know is the one after its last."""
    target, y = prediction.target, np.full(len(table.rows), np.nan)
    if (column := table.find(target.name)) is None:
        return y, []
    if not isinstance(target, ClassTarget):
        if column.type.kind != target.column_type.kind:
            values, _ = convert(target.column_type, column.cells.astype(object))
            column = replace(column, type=target.column_type, values=values)
        wild, findings = wild_targets(table, column, column.filled)
        return np.where(wild, np.nan, target.encode(column.values)), findings
    y = np.where(column.unreadable, np.nan, target.encode(column.values))
    if not (unknown := np.isnan(y) & column.filled & ~is_asking(column)).any():
        return y, []
    sentence = f"'{column.name}' holds a class that the model does not know in {{rows}}."
    if target.is_binary:  # a third answer to a yes/no question says that it is still open
        return y, [about_rows(f"{sentence} That is taken as no answer.", table.rows[unknown])]
    y[unknown] = target.class_count
    return y, [about_rows(f"{sentence} That counts as a miss.", table.rows[unknown])]


def _scorecard(prediction: Prediction, y: Floats) -> Scorecard:
    outputs = prediction.outputs
    if prediction.target.class_count and (y == prediction.target.class_count).any():
        outputs = np.pad(outputs, [(0, 0), (0, 1)])
    return Scorecard(prediction.target, y, outputs, prediction.ends)


def _trained_rows(scored: Scored, reference: TrainingRecord, cards: list[Scorecard]) -> Mask:
    answered = np.any([~np.isnan(card.y) for card in cards], axis=0)
    known = known_rows(reference, row_hashes(scored.model, scored.x), scored.table, answered)
    # A model does not do far worse on its own training rows. So these have been measured anew.
    for head, card in zip(scored.model.heads, cards, strict=True):
        if head.promise and holds(head.promise, card.take(known & ~np.isnan(card.y))) is False:
            return np.zeros_like(known)
    return known


def _judge(scored: Scored, head: Head, card: Scorecard, trained: Mask | None) -> TargetReview:
    answered = ~np.isnan(card.y)
    fresh = answered if trained is None else answered & ~trained
    # Where the query left out every fresh row, as "Part = 'train'" does, it kept them for this.
    apart = fresh & scored.outside_query & (fresh & ~scored.outside_query).any()
    fresh = fresh & ~apart
    outside, card = card.take(apart), card.take(fresh)
    if not fresh.any():
        return TargetReview(head, answered, card, outside, None, [], [])
    promised = head.promise or _bare_promise(head)
    verdict = holds(promised, card) if promised else None
    if trained is None and verdict:  # training rows would hold, whatever the world has done
        verdict = None
    table = scored.table
    dates = [c for c in table.columns if c.type.kind == "date" and c.name != head.target.name]
    over_time = [by_period(c.name, c.values[fresh], card) for c in dates[:1]]
    segments = [*by_segment(scored.model, head, scored.x[fresh], card), *by_size(card)]
    in_order = next(iter(over_time), None) or by_position(table.rows[fresh], card)
    return TargetReview(head, answered, card, outside, verdict, in_order, segments)


def _bare_promise(head: Head) -> Promise | None:
    """For a model of format 1, which stored its figure and nothing else."""
    metrics = head.metrics
    if (accuracy := metrics.get("accuracy")) is not None:
        mean, spread = 1 - accuracy, max(accuracy * (1 - accuracy), 0) ** 0.5
    elif (miss := metrics.get("mae")) is not None:
        rmse = metrics.get("rmse") or 0
        mean, spread = miss, max((rmse - miss) * (rmse + miss), 0) ** 0.5
    else:
        return None
    return Promise(_ASSUMED_ROWS, (Estimate(mean, spread / _ASSUMED_ROWS**0.5),), np.zeros(1), 0)
