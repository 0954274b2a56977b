"""The sheet that compares a workbook's models, and says which differences could be luck."""

from collections.abc import Sequence

from xlnn.books.number_formats import COUNT
from xlnn.common.wording import first_few
from xlnn.evaluation.promise import are_paired, differs
from xlnn.model.model import Head, Model
from xlnn.report.measures import MEASURES, measure_formats
from xlnn.report.page import HEADLINE, Page
from xlnn.sheet import ASIDE, TITLE, Sheet, Value

MODELS_SHEET = "xlnn models"
_Rival = tuple[Model, Head]


def comparison_sheet(models: Sequence[Model]) -> Sheet:
    """A section for each target. Only models of the same target can be compared."""
    by_target: dict[tuple[str, str], list[_Rival]] = {}
    for model in models:
        for head in model.heads:
            by_target.setdefault((head.target.name, head.task), []).append((model, head))
    page = Page()
    page.paragraph("The models in this workbook", TITLE)
    page.paragraph("Each figure is from rows that its model did not train on.", ASIDE)
    for (name, _), entries in by_target.items():
        page.heading(f"Predicting {name}", keep=2 * len(entries) + 2)
        _section(page, sorted(entries, key=lambda entry: _loss(entry[1])))
    return page.sheet(MODELS_SHEET)


def _loss(head: Head) -> float:
    """What `differs` compares: the typical miss, or the log loss."""
    loss = head.metrics.get("mae", head.metrics.get("log_loss"))
    return float("inf") if loss is None else loss


def _section(page: Page, entries: list[_Rival]) -> None:
    best, *others = entries
    formats = measure_formats(best[1].target, [head.metrics for _, head in entries])
    rows: list[list[Value]] = [
        [
            model.name,
            head.kind,
            head.promise.rows if head.promise else None,
            *(head.metrics.get(key) for key in formats),
            model.reference.day if model.reference else None,
        ]
        for model, head in entries
    ]
    header = ["Model", "Kind", "Rows tested", *(MEASURES[key][0] for key in formats), "Trained on"]
    for other in others:
        page.paragraph(_against(best, other), HEADLINE)
    page.skip()
    page.table(header, rows, [None, COUNT, *formats.values(), None])
    for model, _ in entries:
        page.paragraph(f"'{model.name}' predicts from {first_few(model.features, 12)}.", ASIDE)


def _against(best: _Rival, other: _Rival) -> str:
    ours, theirs = best[1].promise, other[1].promise
    first, second = f"'{best[0].name}'", f"'{other[0].name}'"
    if ours is None or theirs is None:
        unknown = first if ours is None else second
        return (
            f"Nothing shows whether {first} and {second} really differ: {unknown} has no record "
            "of its held-out rows. Train it again, with rows held out."
        )
    measure = "log loss" if best[1].classes else "typical miss"
    lead = 1 - _loss(best[1]) / _loss(other[1]) if _loss(other[1]) else 0
    sentence = f"The {measure} of {first} is {lead:.1%} lower than that of {second}"
    sentence += ": more than luck explains." if differs(ours, theirs) else ", which could be luck."
    if not are_paired(ours, theirs):
        sentence += " They were tested on other rows or in another way, which may be the cause."
    return sentence
