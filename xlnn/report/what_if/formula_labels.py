"""Lists of a model's labels in cells, and the formulas that turn a typed label into its number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xlnn.common.yes_no import TRUE_IN_EXPRESSIONS, UNTICKED
from xlnn.expr.excel.code import number_code
from xlnn.model.inputs import UNSEEN, Input, label_text
from xlnn.report.what_if.formula_cells import MAX_WORKING_CELLS, TOP, WORKING, heading, too_large
from xlnn.report.what_if.formula_inputs import Entry, reading
from xlnn.sheet import Area, Block
from xlnn.table import convert, label_key, level_keys
from xlnn.table.base import Label


@dataclass(frozen=True)
class _Spellings:
    """The level number of each way, in lower case, in which a category's labels may be typed."""

    codes: dict[str, float]
    blank: float = np.nan  # the number of an empty cell
    other: float = UNSEEN  # and of any other text


def _spellings(item: Input) -> _Spellings:
    codes = {key: float(code) for key, code in level_keys(item.levels).items()}
    for code, level in enumerate(item.levels):
        key = label_key(level)
        if isinstance(level, str):  # it may gain a full stop, and LOWER folds less than we do
            variants = [f"{key}." if key[-1:].isalpha() else key, " ".join(level.lower().split())]
        else:  # some languages show 1.5 as 1,5
            variants = [key.replace(".", ",")]
        codes |= dict.fromkeys((key, *variants), float(code))
    if not (item.type.tick or item.type.answers):
        return _Spellings(codes)
    words = [*codes, *sorted({*TRUE_IN_EXPRESSIONS, *UNTICKED, item.type.mark} - {""})]
    labels, _ = convert(item.type, np.array([*words, None, "anything else"], object))
    *numbers, blank, other = item.numbers(labels).tolist()
    known = {word: code for word, code in zip(words, numbers, strict=True) if not np.isnan(code)}
    return _Spellings(known, blank, other)


class LabelLists:
    """A column of classes and of choices for drop-downs, and two of spellings and their numbers."""

    WIDTH = 3

    def __init__(
        self, classes: Sequence[Label], items: Sequence[Input], left: int, top: int = TOP
    ) -> None:
        self._left, self._top = left, top
        self._labels: list[list[Label]] = []
        self._keys: list[list[str | float]] = []
        self.classes = self._stack(self._labels, [[label] for label in classes], left)
        self.choices: dict[str, Area] = {}
        self._known: dict[str, tuple[_Spellings, Area]] = {}
        for item in (item for item in items if item.kind == "category"):
            # Picked from a list, the text TRUE becomes the value, and every program shows it so.
            choices = [[label_text(v) if isinstance(v, bool) else v] for v in item.levels]
            self.choices[item.name] = self._stack(self._labels, choices, left)
            known = _spellings(item)
            keys = [[key, code - known.other] for key, code in known.codes.items()]
            self._known[item.name] = known, self._stack(self._keys, keys or [["", 0.0]], left + 1)
        if len(self._keys) > MAX_WORKING_CELLS:
            raise too_large(f"its categories have {len(self._labels):,} labels")

    def blocks(self) -> Iterator[Block]:
        """Yield the lists, each under its heading."""
        for column, title, rows in ((0, "Labels", self._labels), (1, "Spellings", self._keys)):
            if rows:
                yield heading(self._left + column, title, row=self._top - 1)
                yield Block(self._top, self._left + column, rows, WORKING)

    def hidden_columns(self, listed: Sequence[Entry]) -> dict[int, float]:
        """Return widths that hide the lists, if they hold the labels of a hidden column."""
        must_hide = any(entry.hidden and entry.name in self.choices for entry in listed)
        return dict.fromkeys(range(self._left, self._left + self.WIDTH), 0) if must_hide else {}

    def reading(self, item: Input, cell: str) -> str:
        """The formula for the number that the model reads from an input's cell; "" for a blank.

        For a label, MATCH would be shorter, but it takes * and ? for wildcards, and tells 1 from
        "1".
        """
        if item.kind != "category":
            return reading(item, cell)
        known, area = self._known[item.name]
        keys, codes = (
            Area(area.top, column, area.bottom, column).address(fixed=True)
            for column in (area.left, area.left + 1)
        )
        key = f'LOWER(TRIM(SUBSTITUTE({cell},"\xa0"," ")))'
        if {"true", "false"} & known.codes.keys():  # which Excel spells in the user's language
            key = f'IF(ISLOGICAL({cell}),IF({cell},"true","false"),{key})'
        blank = '""' if np.isnan(known.blank) else number_code(known.blank).text
        code = f"SUMPRODUCT(EXACT({keys},{key})*{codes}){known.other:+.0f}"
        # On accents and line breaks LOWER and TRIM may differ from xlnn, yet a choice must match.
        is_plain = all(text.isascii() and text.isprintable() for text in map(str, item.levels))
        if item.type.cased or not is_plain:
            choices = self.choices[item.name].address(fixed=True)
            same, place = f"EXACT({choices},{cell})", f"(ROW({choices})-MIN(ROW({choices})))"
            code = f"IF(SUMPRODUCT({same}*1)=1,SUMPRODUCT({same}*{place}),{code})"
        return f'=IF({key}="",{blank},{code})'

    def _stack(self, rows: list[Any], more: Sequence[Any], column: int) -> Area:
        """Add rows to a list that starts at the top, and return where they lie."""
        rows += more
        return Area(self._top + len(rows) - len(more), column, self._top + len(rows) - 1, column)
