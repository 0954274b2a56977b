"""Describe a table's inputs and make their matrix. Without text, this imports no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.model.inputs import FEWEST_ROWS, Input, describe_input, input_slices
from xlnn.model.ops import NUMPY, Floats
from xlnn.model.text.input import TextInput
from xlnn.settings import Settings
from xlnn.table.base import Mask, Roles, Table
from xlnn.table.roles.text import FEWEST_CELLS, is_read_by_words
from xlnn.training.base import Trained
from xlnn.training.text_columns import CountedText, TextColumn

# What the texts, the predictors and the rows' hashes may take between them. With the small parts,
# and a third more for its spelling as text, a stored model stays under 2.5 MB.
_ALL_BYTES = 1_700_000
_LEAST_BYTES = 850_000  # for the first two, however many rows there are
_ROW_BYTES = 4
_TEXT_SHARE, _TEXT_SHARE_ALONE = 0.55, 0.9
_PREDICTOR_BYTES = 100_000  # that the texts leave to each predictor, as far as they can
_LEAST_TEXT_SHARE = 0.3


@dataclass(frozen=True)
class InputMatrix:
    """The inputs and the matrix of every row. Word scores are blank until they are learnt."""

    inputs: tuple[Input, ...]
    x: Floats
    texts: dict[int, CountedText]  # by the number of the input
    # Each target has a table of word scores in each text input. If it has a second model, for known
    # groups, that model's table is this many further on.
    familiar_offset: int = 0
    spare_bytes: int = 0  # of the stored model, that the texts leave to each predictor

    def text_columns(self, target: int, labelled: Mask) -> tuple[TextColumn, ...]:
        """The text inputs of one target's dataset."""
        return tuple(
            TextColumn(
                counted.bags,
                counted.text[labelled],
                counted.wording[labelled],
                input_slices(self.inputs)[number],
                self._score_columns(number, target),
                self._score_columns(number, target + self.familiar_offset),
                self.spare_bytes,
            )
            for number, counted in self.texts.items()
        )

    def with_word_scores(self, target: int, labelled: Mask, trained: Trained) -> "InputMatrix":
        """Add what one target learnt, so that every row is as the stored model will encode it."""
        if not self.texts:
            return self
        learnt = {target + self.familiar_offset: trained.familiar_word_scores}
        learnt[target] = trained.word_scores
        inputs, x = list(self.inputs), self.x.copy("F")
        every_row = self.text_columns(target, np.ones(len(x), bool))
        for place, (number, column) in enumerate(zip(self.texts, every_row, strict=True)):
            item = inputs[number]
            assert isinstance(item, TextInput)
            tables, average = list(item.scores), np.r_[np.nan, item.average]
            for table, found in learnt.items():
                tables[table] = found.weights[place] if found else tables[table]
                x[:, self._score_columns(number, table)] = scores = column.scores(tables[table])
                average[item.score_columns(table)] = scores[labelled].mean(0)
            inputs[number] = replace(item, scores=tuple(tables), average=average[1:])
        return replace(self, inputs=tuple(inputs), x=x)

    def _score_columns(self, number: int, table: int) -> slice:
        first = input_slices(self.inputs)[number].start
        own = self.texts[number].item.score_columns(table)
        return slice(first + own.start, first + own.stop)


def describe_inputs(
    table: Table, roles: Roles, class_counts: Sequence[int], settings: Settings
) -> InputMatrix:
    """Learn the inputs from the labelled rows.

    `class_counts` has an item for each target. `auto` leaves a table of nothing but free text to
    the word model, so that it needs no components.
    """
    columns, texts, rows = [table[name] for name in roles.features], roles.texts, roles.labelled
    counted, familiar_offset = {}, len(class_counts) if roles.validation.identity else 0
    class_counts = [*class_counts, *class_counts[:familiar_offset]]
    budget = max(_ALL_BYTES - _ROW_BYTES * int(rows.sum()), _LEAST_BYTES)
    if texts:
        from xlnn.training.text.vocabulary import describe_text, has_levels

        alone = settings.model == "auto" and all(
            column.name in texts and not has_levels(column, rows) for column in columns
        )
        left = 1 - _PREDICTOR_BYTES * len(class_counts) / budget
        share = _TEXT_SHARE_ALONE if alone else np.clip(left, _LEAST_TEXT_SHARE, _TEXT_SHARE)
        room = int(share * budget) // len(texts)
        counted = {
            number: describe_text(column, rows, class_counts, room, with_components=not alone)
            for number, column in enumerate(columns)
            if column.name in texts
        }
    inputs: list[Input] = []
    blocks = []
    for number, column in enumerate(columns):
        if text := counted.get(number):
            inputs.append(text.item)
            blocks.append(text.block[text.text])
        else:
            # A text that formulas take as a whole label is no less private for that.
            is_text = settings.formulas and is_read_by_words(column, rows)
            fewest = FEWEST_CELLS if is_text else FEWEST_ROWS
            plausible = roles.plausible.get(column.name)
            inputs.append(describe_input(column, rows, plausible, fewest_rows=fewest))
            blocks.append(inputs[-1].encode(column.values))
    spare = (budget - sum(text.stored_bytes for text in counted.values())) // len(class_counts)
    return InputMatrix(tuple(inputs), NUMPY.concat(blocks), counted, familiar_offset, spare)
