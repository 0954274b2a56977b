"""Describe a table's inputs and make their matrix. Without text, this imports no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.model.inputs import Input, describe_input, input_slices
from xlnn.model.ops import NUMPY, Floats
from xlnn.model.text.input import TextInput
from xlnn.table.base import Mask, Roles, Table
from xlnn.training.text_columns import CountedText, TextColumn, WordScores

# What the text inputs may take between them. With the other members' share of a stored model, and
# a third more for its spelling as text, that stays under 2.5 MB.
_TEXT_BYTES, _TEXT_BYTES_ALONE = 600_000, 1_600_000


@dataclass(frozen=True)
class InputMatrix:
    """The inputs and the matrix of every row. Word scores are blank until they are learnt."""

    inputs: tuple[Input, ...]
    x: Floats
    texts: dict[int, CountedText]  # by the number of the input

    def text_columns(self, target: int, labelled: Mask) -> tuple[TextColumn, ...]:
        """The text inputs of one target's dataset."""
        slices, found = input_slices(self.inputs), []
        for number, counted in self.texts.items():
            own, first = counted.item.score_columns(target), slices[number].start
            scores = slice(first + own.start, first + own.stop)
            found.append(TextColumn(counted.bags, counted.text[labelled], slices[number], scores))
        return tuple(found)

    def with_word_scores(
        self, target: int, labelled: Mask, learnt: WordScores | None
    ) -> "InputMatrix":
        """Add what one target learnt, so that every row is as the stored model will encode it."""
        if not self.texts:
            return self
        inputs, x = list(self.inputs), self.x.copy("F")
        columns = self.text_columns(target, np.ones(len(x), bool))
        for place, (number, column) in enumerate(zip(self.texts, columns, strict=True)):
            item, scores = inputs[number], x[:, column.score_columns]
            assert isinstance(item, TextInput)
            tables = list(item.scores)
            if learnt is None:
                scores[:] = 0
            else:
                tables[target] = learnt.weights[place]
                scores[:] = column.scores(tables[target])
            average = np.r_[np.nan, item.average]
            average[item.score_columns(target)] = scores[labelled].mean(0)
            inputs[number] = replace(item, scores=tuple(tables), average=average[1:])
        return replace(self, inputs=tuple(inputs), x=x)


def describe_inputs(
    table: Table, roles: Roles, class_counts: Sequence[int], *, words_may_suffice: bool
) -> InputMatrix:
    """Learn the inputs from the labelled rows.

    `class_counts` has an item for each target. With `words_may_suffice`, a table of nothing but
    free text is left to the word model, so that it needs no components.
    """
    columns, texts, rows = [table[name] for name in roles.features], roles.texts, roles.labelled
    counted = {}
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
    return InputMatrix(tuple(inputs), NUMPY.concat(blocks), counted)
