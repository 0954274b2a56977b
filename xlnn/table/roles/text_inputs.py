"""Choose the inputs that are read by their words, and tell the user what becomes of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xlnn.common.wording import counted, first_few
from xlnn.errors import OptionError
from xlnn.table.base import Column, Finding, Mask, Table
from xlnn.table.cells.words import MAX_CHARACTERS
from xlnn.table.roles.text import hardly_repeats, is_read_by_words


@dataclass(frozen=True)
class TextRoles:
    """What becomes of the inputs that hold text."""

    by_words: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # free text, under `formulas`
    findings: tuple[Finding, ...] = ()


def choose_texts(table: Table, features: Sequence[str], rows: Mask, formulas: bool) -> TextRoles:
    """Formulas can match a whole label, but cannot read words."""
    wanted = {*features}
    texts = [c for c in table.columns if c.name in wanted and is_read_by_words(c, rows)]
    if not formulas:
        findings = (finding for column in texts for finding in _overlong_cells(table, column))
        return TextRoles(tuple(column.name for column in texts), (), tuple(findings))
    free = tuple(column.name for column in texts if hardly_repeats(column, rows))
    if len(free) == len(features):
        raise OptionError(
            f"Formulas cannot read the words of a text, and {first_few(map(repr, free))} "
            f"{'hold' if free[1:] else 'holds'} all that there is to learn from. Drop the formulas "
            "option; xlnn predict and =XLNN_PREDICT then work on text."
        )
    return TextRoles((), free, tuple(_under_formulas(c.name, c.name in free) for c in texts))


def _under_formulas(name: str, is_free: bool) -> Finding:
    fate = "is left out" if is_free else "is used as whole labels, and a new label tells it nothing"
    return Finding(
        f"Formulas cannot read the words of a text, so column '{name}' {fate}. To learn from its "
        "words, drop the formulas option."
    )


def _overlong_cells(table: Table, column: Column) -> list[Finding]:
    cells = column.values.tolist()
    overlong = np.flatnonzero([isinstance(c, str) and len(c) > MAX_CHARACTERS for c in cells])
    if not len(overlong):
        return []
    message = (
        f"Only the first {MAX_CHARACTERS:,} characters of a text are read. Column '{column.name}' "
        f"has {counted(len(overlong), 'longer one')}, first in row {table.rows[overlong[0]]}."
    )
    return [Finding(message, warning=False)]
