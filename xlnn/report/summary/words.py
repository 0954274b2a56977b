"""The summary's lists of the words that speak for each class, or that raise and lower a number."""

from xlnn.learning import TargetFit
from xlnn.model.targets import ClassTarget
from xlnn.model.text.input import TextInput
from xlnn.model.text.terms import DOWN, UP, telling_words
from xlnn.report.page import Page
from xlnn.sheet import ASIDE
from xlnn.table.base import Table

_WORDS = 10  # in one list
_MOST_CLASSES = 100
_MOST_INPUTS = 3
_LEAST_IMPORTANCE = 0.02
_REMARK = "The strongest first. They are what the model has learnt, and need not be causes."


def word_lists(page: Page, fit: TargetFit, table: Table) -> None:
    """Add a list for each of the text inputs that matter most."""
    model, head, target = fit.model, fit.head, fit.target
    ranked = (j for j in model.ranked(head) if head.importance[j] >= _LEAST_IMPORTANCE)
    items = [item for j in ranked if isinstance(item := model.inputs[j], TextInput)]
    items = [item for item in items if not table[item.name].hidden]
    for item in items[:_MOST_INPUTS]:
        lists = telling_words(item, fit.number, table[item.name].values[fit.labelled], _WORDS)
        if isinstance(target, ClassTarget):
            title = "speak most for each class"
            rows = [*zip(target.output_names, lists, strict=True)]
        else:
            title = f"raise and lower {target.name}"
            rows = [("Raise it", lists[UP]), ("Lower it", lists[DOWN])]
        if rows := [(label, words) for label, words in rows if words]:
            page.heading(f"Words in {item.name} that {title}")
            page.paragraph(_REMARK, ASIDE)
            for label, words in rows[:_MOST_CLASSES]:
                page.labelled_text(label, ", ".join(words))
