"""Notice that the rows to predict come from another world than the rows that a model learnt."""

from collections import Counter
from collections.abc import Iterator

from xlnn.common.wording import counted, first_few
from xlnn.model.inputs import UNSEEN, Input, label_text
from xlnn.model.model import Scored
from xlnn.model.ops import Floats
from xlnn.table.base import Column, Finding
from xlnn.table.places import about_rows, shown

_FEW_LEVELS = 30  # among more, such as customers, a new one now and then is no news
_COMMON = 0.05  # the share of rows from which a new label is news among any number of them


def changes_since_training(scored: Scored) -> list[Finding]:
    """Warn of rows outside the training query, and of labels that are new."""
    model, table = scored.model, scored.table
    findings = []
    if scored.outside_query.any():
        sentence = "The model may be far out for {count} of a kind that it never saw: {rows}. "
        found = about_rows(sentence, table.rows[scored.outside_query])
        message = f"{found.message}It learnt only from rows where {model.query}."
        findings.append(Finding(message, found.where))
    for item, column, at in zip(
        model.inputs, model.input_columns(table), model.slices, strict=True
    ):
        if item.kind == "category" and item.width == 1:
            findings += _new_labels(item, column, scored.x[:, at.start])
    return findings


def _new_labels(item: Input, column: Column, codes: Floats) -> Iterator[Finding]:
    new = Counter(column.values[codes == UNSEEN].tolist()).most_common()
    if len(item.levels) > _FEW_LEVELS:
        new = [(label, rows) for label, rows in new if rows >= max(2, _COMMON * len(codes))]
    if not new:
        return
    named = first_few(f"{shown(label)} ({counted(rows, 'row')})" for label, rows in new)
    present = set(codes.tolist())
    gone = [
        shown(label_text(label)) for code, label in enumerate(item.levels) if code not in present
    ]
    if item.type.tick:
        advice = "It had only one mark and blanks, so type that mark for yes, and nothing for no."
    elif 0 < len(gone) <= len(new) + 1:
        advice = f"No row has {first_few(gone)}: if that was renamed, change it back or fit again."
    else:
        advice = "If that is a known label under a new name, change it back or fit again."
    yield Finding(f"Column '{item.name}' holds {named}, which the model never saw. {advice}")
