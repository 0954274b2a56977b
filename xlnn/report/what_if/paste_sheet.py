"""The paste sheet: rows pasted into it get their predictions from plain formulas.

From left to right it holds the predictions, the area to paste into, and the working cells. Each
input is found by its header, so the pasted columns may come in any order and with others between.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.common.wording import first_few
from xlnn.expr.excel.code import text_code
from xlnn.model.model import Head, Model
from xlnn.model.targets import ClassTarget
from xlnn.report.what_if.formula_answers import (
    chosen_class,
    doubts,
    first_doubt,
    shown_output,
    traced,
    traced_inputs,
)
from xlnn.report.what_if.formula_arrays import FormulaOps, Term
from xlnn.report.what_if.formula_cells import WORKING, heading
from xlnn.report.what_if.formula_inputs import case_values, computed_formula, entries
from xlnn.report.what_if.formula_labels import LabelLists
from xlnn.report.what_if.formula_rows import RowLayout, in_row
from xlnn.report.what_if.formula_steps import Steps
from xlnn.report.what_if.sweeps import input_format, label_format
from xlnn.sheet import (
    ASIDE,
    EDITABLE,
    HEADER,
    MAX_COLUMNS,
    ROW,
    TITLE,
    Area,
    Block,
    Formula,
    Sheet,
    Style,
    address,
)

LIST_ROWS = 200
_MOST_CELLS = 500_000
_STATUS, _HEADER = 3, 4  # rows
_ROWS = range(_HEADER + 1, _HEADER + 1 + LIST_ROWS)
_UNDER = _ROWS.stop + 4  # the first row of labels and weights
_SPARE_COLUMNS = 5  # beyond as many as the data had
_LONGEST_NOTE = 1_000
_NARROWEST, _WIDEST, _NOTE_WIDTH = 13, 40, 44
_ANSWER = Style(bold=True, colour="#1F3864", fill="#DDE6F3", rule=True, align="right")
_DETAIL = Style(rule=True, align="right")
_WARNING = Style(colour="#C23B3B")
_HELP = (
    f"Paste up to {LIST_ROWS} rows into the yellow cells, under the headers. Or paste your own "
    "headers with them: columns are found by name, in any order."
)
_TOO_MANY = f"Only the first {LIST_ROWS} rows are predicted. Paste the others in a second round."
_TOO_LARGE = (
    f"This model is too large to be worked out for {LIST_ROWS} rows in formulas. Use fewer input "
    "columns or narrower hidden layers, or use the what if sheet or xlnn predict."
)
_NOTICE = "Working cells. The predictions are worked out here: leave them as they are."


@dataclass(frozen=True)
class _Column:
    """A column of the list. Its formula has ROW for each row's number."""

    header: str
    formula: Formula
    style: Style = WORKING


def paste_sheet(name: str, model: Model, hidden: Collection[str] = ()) -> Sheet:
    """The sheet for a model whose members can all be written as formulas."""
    layout = _Layout(model, hidden)
    if layout.right > MAX_COLUMNS or layout.right * LIST_ROWS > _MOST_CELLS:
        return Sheet(name, blocks=(Block(1, 1, [[_TOO_LARGE]], ASIDE),), gridlines=False)
    front = [*layout.answers(), layout.note()]
    widths = {n: _width(column.header) for n, column in enumerate(front, 1)}
    widths[len(front)] = _NOTE_WIDTH
    widths |= {n: _width(entry.name) for n, entry in enumerate(layout.typed, layout.area.left)}
    for head, (first, _) in zip(model.heads, layout.answer_columns(), strict=True):
        widths[first] = _width(head.target.header, *head.target.output_names)
    blocks = [
        Block(1, 1, [[f"Predict {first_few(model.targets, 3)} for a list"]], TITLE),
        Block(2, 1, [[_HELP]], ASIDE),
        Block(_STATUS, 1, [[layout.status()]], replace(_WARNING, bold=True)),
        *_front(front),
        *layout.paste_area(),
        Block(_ROWS.stop, 1, [["End of the list"]], ASIDE),
        *layout.working_cells(),
    ]
    return Sheet(
        name,
        blocks=tuple(blocks),
        widths=widths | layout.lists.hidden_columns(layout.listed),
        heights={1: 26},
        gridlines=False,
        print_area=Area(1, 1, _ROWS[-1], layout.area.left + len(layout.typed) - 1),
    )


def _width(*texts: str) -> float:
    return min(max(_NARROWEST, *map(len, texts)) + 3, _WIDEST)


def _filled_down(formulas: Sequence[Formula], left: int, style: Style) -> Block:
    rows = [[Formula(f.text.replace(ROW, str(row)), f.value) for f in formulas] for row in _ROWS]
    return Block(_ROWS.start, left, rows, style)


def _front(columns: Sequence[_Column]) -> Iterator[Block]:
    for number, column in enumerate(columns, 1):
        yield Block(_HEADER, number, [[column.header]], replace(HEADER, align=column.style.align))
        yield _filled_down([column.formula], number, column.style)


class _Layout:
    """Where everything stands. The working cells of a row are, from left to right:

    whether it is in use, each entry's value, each entry's doubts so far, and the model's steps.
    """

    def __init__(self, model: Model, hidden: Collection[str]) -> None:
        self.model, self.listed = model, entries(model, hidden)
        self.typed = [entry for entry in self.listed if not entry.expression]
        self.computed = [entry for entry in self.listed if entry.expression]
        self.items = [entry.item for entry in self.listed if entry.item]
        # The sheet is written empty, so the one case is a row of blanks.
        self.values = case_values(self.listed, {e.name: np.full(1, np.nan) for e in self.typed}, 1)
        xp = FormulaOps()
        self.read, x = traced_inputs(xp, model, self.items, self.values, [0] * len(self.items))
        wanted = list(self.read.values())
        self.outputs: list[tuple[list[Term], list[Term]]] = []  # and the ends, for each head
        for head in model.heads:
            outputs, ends = traced(head.predictor, x)
            self.outputs.append((outputs.terms, ends))
            wanted += [*outputs.terms, *ends]

        left = self.answer_columns()[-1][1] + 2  # after the note
        width = max(len(model.types), len(self.typed)) + _SPARE_COLUMNS
        self.area = Area(_HEADER, left, _ROWS[-1], left + width - 1)
        self.gap = self.area.right + 1  # an empty column, read in place of one that is missing
        self.in_use = self.gap + 1
        self.first_doubt = self.in_use + 1 + len(self.computed)
        first_step = self.first_doubt + len(self.items)
        self.steps = RowLayout(Steps(xp.terms, wanted), first_step, _UNDER)
        classes = [label for head in model.heads for label in head.classes]
        self.lists = LabelLists(classes, self.items, self.steps.right + 2, _UNDER)
        self.right = self.steps.right + 1 + LabelLists.WIDTH

    def answer_columns(self) -> list[tuple[int, int]]:
        """The first and the last column of each head's answers."""
        found, first = [], 1
        for head, (outputs, ends) in zip(self.model.heads, self.outputs, strict=True):
            found.append((first, first + len(outputs if head.classes else ends)))
            first = found[-1][1] + 1
        return found

    def answers(self) -> Iterator[_Column]:
        """Each head's prediction, and then its range or its probabilities."""
        labels = self.lists.classes.top
        parts = zip(self.model.heads, self.outputs, self.answer_columns(), strict=True)
        for head, (outputs, ends), (first, last) in parts:
            target = head.target
            if isinstance(target, ClassTarget):
                classes = replace(self.lists.classes, top=labels, bottom=labels + len(outputs) - 1)
                chances = [in_row(column) for column in range(first + 1, last + 1)]
                prediction = chosen_class(target, chances, classes)
                own_format, labels = label_format(target.classes, typed=False), classes.bottom + 1
            else:
                prediction, own_format = self._output(head, outputs[0]), target.prediction_format
            style = replace(_ANSWER, number_format=own_format)
            yield _Column(target.header, self._if_in_use(prediction), style)
            headers = target.detail_headers(self.model.qualified)
            style = replace(_DETAIL, number_format=target.detail_format)
            for header, term in zip(headers, outputs if head.classes else ends, strict=False):
                yield _Column(header, self._if_in_use(self._output(head, term)), style)

    def note(self) -> _Column:
        """All the doubts about a row."""
        text = f"MID({in_row(self.first_doubt + len(self.items) - 1)},3,{_LONGEST_NOTE})"
        return _Column("Note", self._if_in_use(text), replace(_WARNING, rule=True, align="left"))

    def status(self) -> Formula:
        """What is wrong with the list as a whole, if anything."""
        names, places = (self._by_entry(row).address(fixed=True) for row in (1, 2))
        missing = f"INDEX({names},MATCH({self._gap_place},{places},0))"
        beyond = replace(self.area, top=_ROWS.stop, bottom=_UNDER - 2).address(fixed=True)
        no_column = f'"Row {_HEADER} has no header \'"&{missing}&"\'. Add that column."'
        too_many = f'IF(COUNTA({beyond})>0,"{_TOO_MANY}","")'
        return Formula(f"=IF({self._all_found},{too_many},{no_column})", "")

    def paste_area(self) -> Iterator[Block]:
        """Headed with the inputs' names, and otherwise empty."""
        area, style = self.area, replace(EDITABLE, bold=True, fill="#F5E6B3", align="right")
        spare = area.right - area.left + 1 - len(self.typed)
        yield Block(_HEADER, area.left, [[*(e.name for e in self.typed), *[None] * spare]], style)
        formats = [input_format(entry.item, typed=True) for entry in self.typed] + [None] * spare
        for column, number_format in enumerate(formats, area.left):
            style = replace(EDITABLE, number_format=number_format, align="right")
            yield Block(_ROWS.start, column, [[None]] * LIST_ROWS, style)

    def working_cells(self) -> Iterator[Block]:
        """Above the list, where each column was found; in it, the steps; under it, the weights."""
        yield Block(_STATUS, self.in_use, [[_NOTICE]], ASIDE)
        yield heading(self.in_use, "In use", row=_HEADER)
        yield Block(1, self.in_use, [[entry.name for entry in self.typed], self._places()], WORKING)
        row = f"${in_row(self.area.left)}:${in_row(self.gap)}"
        cells = {
            entry.name: f"INDEX({row},{address(2, column, fixed=True)})"
            for column, entry in enumerate(self.typed, self.in_use)
        }
        formulas = [Formula(f"=IF({self._all_found},COUNTA({row}),0)", 0)]
        known = {entry.name: entry for entry in self.listed}
        for column, entry in enumerate(self.computed, self.in_use + 1):
            assert entry.expression
            value = self.values[entry.name].tolist()[0]
            text = computed_formula(entry.expression, known, cells)
            formulas.append(Formula(text, value if value == value and value is not None else ""))
            cells[entry.name] = in_row(column)
        formulas += self._doubts(cells)
        sources = {self.read[i.name]: self.lists.reading(i, cells[i.name]) for i in self.items}
        yield _filled_down([*formulas, *self.steps.formulas(sources)], self.in_use, WORKING)
        yield from self.steps.constants()
        yield from self.lists.blocks()

    def _output(self, head: Head, term: Term) -> str:
        return shown_output(head.target, self.steps.cell(term))

    def _if_in_use(self, text: str) -> Formula:
        return Formula(f'=IF({in_row(self.in_use)}=0,"",{text})', "")

    def _by_entry(self, row: int) -> Area:
        return Area(row, self.in_use, row, self.in_use + len(self.typed) - 1)

    @property
    def _gap_place(self) -> int:
        return self.gap - self.area.left + 1

    @property
    def _all_found(self) -> str:
        return f"MAX({self._by_entry(2).address(fixed=True)})<{self._gap_place}"

    def _places(self) -> list[Formula]:
        """For each entry, the first column of the area that has its header; else the gap.

        MATCH would be shorter, but it takes * and ? for wildcards.
        """
        headers = replace(self.area, bottom=_HEADER).address(fixed=True)
        from_the_gap = f"({self._gap_place - 1}+MIN(COLUMN({headers}))-COLUMN({headers}))"
        found = []
        for place in range(len(self.typed)):
            name = address(1, self.in_use + place)
            same = f"EXACT(LOWER(TRIM({headers})),LOWER(TRIM({name})))"
            text = f"={self._gap_place}-SUMPRODUCT(MAX({same}*{from_the_gap}))"
            found.append(Formula(text, place + 1))
        return found

    def _doubts(self, cells: dict[str, str]) -> list[Formula]:
        """Each cell adds one input's to those before it, so that no formula grows long."""
        formulas, before, so_far = [], '""', ""
        for column, item in enumerate(self.items, self.first_doubt):
            term, start = self.read[item.name], f"; {item.name}: "
            found = doubts(item, cells[item.name], self.steps.cell(term), term.values.item())
            text, value = first_doubt([d._replace(words=start + d.words.lower()) for d in found])
            error = text_code(f"{start}an error value, taken as blank").text
            so_far = (so_far + value)[:_LONGEST_NOTE]
            text = f"=LEFT({before}&IFERROR({text},{error}),{_LONGEST_NOTE})"
            formulas.append(Formula(text, so_far))
            before = in_row(column)
        return formulas
