"""Describe a table's inputs and make their matrix. Without text, this imports no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.model.inputs import Input, describe_input, input_slices
from xlnn.model.ops import NUMPY, Floats
from xlnn.model.text.input import TextInput
from xlnn.table.base import Mask, Roles, Table
from xlnn.training.base import Trained
from xlnn.training.text_columns import CountedText, TextColumn

# What the text inputs may take between them. With what is then left to the other members, and a
# third more for its spelling as text, a stored model stays under 2.5 MB.
_TEXT_BYTES, _TEXT_BYTES_ALONE = 900_000, 1_500_000


@dataclass(frozen=True)
class InputMatrix:
    """The inputs and the matrix of every row. Word scores are blank until they are learnt."""

    inputs: tuple[Input, ...]
    x: Floats
    texts: dict[int, CountedText]  # by the number of the input
    # Each target has a table of word scores in each text input. If it has a second model, for known
    # groups, that model's table is this many further on.
    familiar_offset: int = 0

    def text_columns(self, target: int, labelled: Mask) -> tuple[TextColumn, ...]:
        """The text inputs of one target's dataset."""
        return tuple(
            TextColumn(
                counted.bags,
                counted.text[labelled],
                input_slices(self.inputs)[number],
                self._score_columns(number, target),
                self._score_columns(number, target + self.familiar_offset),
                counted.stored_bytes,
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
    table: Table, roles: Roles, class_counts: Sequence[int], *, words_may_suffice: bool
) -> InputMatrix:
    """Learn the inputs from the labelled rows.

    `class_counts` has an item for each target. With `words_may_suffice`, a table of nothing but
    free text is left to the word model, so that it needs no components.
    """
    columns, texts, rows = [table[name] for name in roles.features], roles.texts, roles.labelled
    counted, familiar_offset = {}, len(class_counts) if roles.validation.identity else 0
    class_counts = [*class_counts, *class_counts[:familiar_offset]]
    if texts:
        from xlnn.training.text.vocabulary import describe_text, has_levels

        alone = words_may_suffice and all(
            column.name in texts and not has_levels(column, rows) for column in columns
        )
        room = (_TEXT_BYTES_ALONE if alone else _TEXT_BYTES) // len(texts)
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
            inputs.append(describe_input(column, rows, roles.plausible.get(column.name)))
            blocks.append(inputs[-1].encode(column.values))
    return InputMatrix(tuple(inputs), NUMPY.concat(blocks), counted, familiar_offset)
