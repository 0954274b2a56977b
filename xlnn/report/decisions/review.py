"""What `predict` says of a model once answers are in, and the sheet that holds the evidence."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from xlnn.books.number_formats import PERCENT, edge_writer, percent
from xlnn.common.wording import counted, first_few
from xlnn.evaluation.review.review import Review, TargetReview
from xlnn.evaluation.review.shift import Shift
from xlnn.evaluation.segments import Breakdown
from xlnn.model.inputs import label_text
from xlnn.model.model import Model
from xlnn.model.targets import ClassTarget
from xlnn.report.breakdowns import breakdown_table, figure_lines, main_figure
from xlnn.report.measures import measures_table, performance
from xlnn.report.page import CAUTION, HEADLINE, Page, short
from xlnn.sheet import ASIDE, TITLE, Axis, Chart, Sheet, Value
from xlnn.table.base import Finding, Table

_MOST_SHIFTS = 30


def bases(review: Review) -> list[NDArray[np.object_]]:
    """For each target, the Basis of each row."""
    if review.trained is None:
        return [
            np.array(["new", "answered"], object)[t.answered.astype(int)] for t in review.targets
        ]
    return [np.array(["new", "train"], object)[review.trained.astype(int)]] * len(review.targets)


def outcome(found: TargetReview, review: Review) -> list[str]:
    """What was achieved beside what was promised, or else the promise alone."""
    head = found.head
    if len(found.card.y):
        return [_achievement(found, review)]
    if not head.is_measured:
        return []
    return [f"On rows held out in training, the model {head.target.performance(head.metrics)}."]


def _achievement(found: TargetReview, review: Review) -> str:
    card, target, promised = found.card, found.head.target, found.head.metrics
    rows = counted(len(card.y), "row")
    rows += " with an answer" if review.trained is None else " that it did not train on"
    achieved = f"On {rows}, it {target.performance(card.metrics)}"
    if not found.head.is_measured:
        return f"The model was never tested, so it promised nothing. {achieved}."
    achieved += f", where it promised {target.figure(promised)}."
    alike, cutoff = card.metrics, found.head.promise.cutoff if found.head.promise else None
    if isinstance(target, ClassTarget) and cutoff is not None and cutoff != target.cutoff:
        alike = replace(target, cutoff=cutoff).measure(card.y, card.outputs)
        achieved += (
            f" That promise was for a cut-off of {cutoff:g}, at which it would get "
            f"{target.figure(alike)}. The cut-off is now {target.cutoff:g}."
        )
    if card.detection:
        achieved += f" It {performance(card)}."
    holds = f"holds for {target.name}" if len(review.targets) > 1 else "holds"
    if found.holds:
        return f"The model still {holds}. {achieved}"
    if found.holds is False:
        if target.error(alike) <= target.error(promised):
            achieved += " But its probabilities are much further out than they were."
        return f"The model no longer {holds}. {achieved} Train it again on recent rows."
    if review.trained is None:
        return (
            f"The model does not record which rows it trained on, and those would flatter it. "
            f"{achieved} Train it again to have later reviews leave them out."
        )
    return f"Too few rows have an answer to tell whether the model still {holds}. {achieved}"


def review_findings(review: Review) -> list[Finding]:
    """What was left out of the evidence, and which inputs have shifted."""
    findings = list(review.findings)
    if review.trained is not None and (count := int(review.trained.sum())):
        message = (
            f"The model trained on {counted(count, 'row')} of these. Their Basis is 'train', and "
            "they are no evidence of how it does."
        )
        findings.append(Finding(message, warning=False))
    for card in (found.outside_query for found in review.targets if len(found.outside_query.y)):
        message = (
            f"The training query leaves out {counted(len(card.y), 'row')} with an answer, and the "
            f"model promised nothing for those. There it {card.target.performance(card.metrics)}."
        )
        findings.append(Finding(message, warning=False))
    if review.shifts:
        changes = (
            "'{}' ({} was {} and is {})".format(shift.item.name, *_change(shift))
            for shift in review.shifts
        )
        message = (
            f"The new rows are unlike those that the model learnt from in {first_few(changes, 3)}."
        )
        findings.append(Finding(message))
    return findings


def has_news(review: Review) -> bool:
    """Whether there is anything to put on a review sheet."""
    return bool(review.shifts) or any(len(found.card.y) for found in review.targets)


def review_sheet(name: str, model: Model, table: Table, review: Review) -> Sheet:
    """Each target's evidence, then the inputs that have shifted."""
    page = Page()
    page.paragraph("Does the model still hold?", TITLE)
    trained = f" was trained on {model.reference.day}. It" if model.reference else ""
    page.paragraph(
        f"Model '{model.name}'{trained} scored {counted(len(table.rows), 'row')} of sheet "
        f"'{table.sheet}' ({table.extent}).",
        ASIDE,
    )
    for found in review.targets:
        page.heading(found.head.target.name if model.qualified else "Verdict")
        _target(page, found, review)
    if model.reference:
        _shifts(page, review.shifts)
    if left_out := review_findings(replace(review, shifts=[])):
        page.heading("Left out")
        for finding in left_out:
            page.paragraph(finding.message)
    return page.sheet(name)


def _target(page: Page, found: TargetReview, review: Review) -> None:
    card, head = found.card, found.head
    if not len(card.y):
        page.paragraph(
            f"No new row has its {head.target.name} yet. Fill those in as they become known, and "
            "predict again to see what the model achieved."
        )
        return
    page.paragraph(_achievement(found, review), CAUTION if found.holds is False else HEADLINE)
    measures_table(page, head.target, {"Promised": head.metrics, "Achieved": card.metrics})
    figure_lines(page, card, column=3)
    for breakdown in found.over_time:
        page.heading("The error over time", keep=18)
        page.charts([_over_time(page, found, breakdown)])
        breakdown_table(page, card, breakdown)
    if found.segments:
        page.heading("The error by segment", keep=8)
    for breakdown in found.segments:
        breakdown_table(page, card, breakdown)


def _over_time(page: Page, found: TargetReview, breakdown: Breakdown) -> Chart:
    figure, metrics = main_figure(found.card), found.head.metrics
    promised = metrics.get("mae", metrics.get("accuracy"))
    rows: list[list[Value]] = [[when, figure.of(part), promised] for when, part in breakdown.parts]
    title = f"{figure.label}, by {short(breakdown.by)}"
    header = [breakdown.by, "Achieved", "Promised"]
    top = 1 if found.head.classes else None
    axes = Axis(short(breakdown.by)), Axis(figure.label, figure.number_format, 0, top)
    return page.chart_of(title, header, rows, *axes, kind="line", legend=True)


def _shifts(page: Page, shifts: list[Shift]) -> None:
    page.heading("Inputs that have shifted")
    if not shifts:
        page.paragraph("None has moved further than luck explains.")
        return
    page.paragraph(
        "The model may still be right about such rows, but its error was measured on others.", ASIDE
    )
    rows: list[list[Value]] = [
        [shift.item.name, *_change(shift), shift.moved] for shift in shifts[:_MOST_SHIFTS]
    ]
    header = ["Column", "What changed most", "In training", "Now", "Rows moved"]
    page.table(header, rows, [None, None, None, PERCENT])


def _change(shift: Shift) -> tuple[str, str, str]:
    """What changed most, and its value before and now."""
    item, gaps = shift.item, np.abs(shift.now - shift.before)
    if 2 * gaps[-1] > shift.moved:
        at, what = -1, "the share of blanks"
    elif item.kind == "category":
        at = int(gaps[:-1].argmax())
        labels = (f"'{label_text(label)}'" for label in item.shown(np.array(shift.marks)))
        what = f"the share of {[*labels, 'rare or new labels'][at]}"
    else:
        spell = edge_writer(item.number_format, np.array([item.low, item.high, shift.median]))
        # A wider or a narrower spread leaves the median where it was.
        below = np.cumsum(shift.now - shift.before)[:-2]
        has_moved = not len(below) or 2 * abs(below[len(below) // 2]) > shift.moved
        if has_moved and spell(item.typical) != spell(shift.median):
            return "the median", spell(item.typical), spell(shift.median)
        at = int(np.abs(below).argmax()) if len(below) else 0
        before, now = (percent(shares[: at + 1].sum()) for shares in (shift.before, shift.now))
        return f"the share up to {spell([*shift.marks, item.high][at])}", before, now
    return what, percent(shift.before[at]), percent(shift.now[at])
