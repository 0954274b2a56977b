"""Choose the inputs that are read by their words, and tell the user what becomes of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.common.wording import counted, first_few
from xlnn.errors import OptionError
from xlnn.table.base import Column, Finding, Indexes, Mask, Table
from xlnn.table.cells.words import MAX_CHARACTERS, distinct_texts, wordings
from xlnn.table.roles.text import hardly_repeats, is_read_by_words
from xlnn.table.validation import Validation

_FEWEST_NEW_ROWS, _FEWEST_WORDINGS = 5, 12
_LARGEST_GROUP = 1 / 3  # of the rows; a larger one would leave its fold too little to learn from
_CLEARLY_MORE, _CLEAR_Z = 0.2, 3.0  # new texts among the rows to predict than among the others
_MOST_STRANGERS = 0.8  # the rest keep the model good for texts that do come again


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


def with_new_texts_held_out(
    validation: Validation, texts: Sequence[Column], labelled: Mask, new: Mask
) -> tuple[Validation, list[Finding]]:
    """Hold out whole wordings, if the rows to predict have far more new ones than a fold would.

    So it is when someone has sorted the merchants that they know, and left the others to xlnn.
    """
    is_shuffled = validation.groups is None and validation.time is None
    if not is_shuffled or validation.test_size == 0 or not new.any():
        return validation, []
    for column in texts:
        different, text = distinct_texts(column.values)
        groups = np.where(text > 0, wordings(different)[text], -1 - np.arange(len(text)))
        known, wanted = groups[labelled & (text > 0)], groups[new & (text > 0)]
        unmet = ~np.isin(wanted, known)
        if share := _share_of_strangers(known, unmet):
            notice = (
                f"In '{column.name}', {unmet.sum():,} of the {new.sum():,} rows to predict have a "
                "new text, so rows with the same words are held out together, to measure the error "
                "on texts never seen before. Turn this off with --group none."
            )
            groups = np.unique(groups, return_inverse=True)[1]
            return replace(validation, groups=groups, strangers=share), [
                Finding(notice, warning=False)
            ]
    return validation, []


def _share_of_strangers(known: Indexes, unmet: Mask) -> float:
    """The share of the rows to hold out by wording, so that as many are new as in `unmet`."""
    sizes = np.unique(known, return_counts=True)[1]
    if len(unmet) < _FEWEST_NEW_ROWS or len(sizes) < _FEWEST_WORDINGS:
        return 0.0
    usual = (sizes == 1).sum() / len(known)
    excess, by_chance = unmet.mean() - usual, _CLEAR_Z * np.sqrt(usual * (1 - usual) / len(unmet))
    if excess <= max(_CLEARLY_MORE, by_chance) or sizes.max() > _LARGEST_GROUP * len(known):
        return 0.0
    return min(float(excess / (1 - usual)), _MOST_STRANGERS)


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
