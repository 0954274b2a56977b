"""The what if sheet: inputs to edit, and the model as plain formulas that need nothing of xlnn."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from xlnn.books.number_formats import GROUPED_FROM, shows_percent
from xlnn.common.wording import counted, first_few
from xlnn.model.inputs import Input, label_text, to_dates
from xlnn.model.model import Model
from xlnn.model.targets import ClassTarget, Target
from xlnn.report.page import short
from xlnn.report.what_if.formula_answers import chosen_class, doubts, first_doubt
from xlnn.report.what_if.formula_inputs import Entry, entries
from xlnn.report.what_if.sweeps import (
    CHART_HEIGHT,
    CHART_WIDTH,
    chart_count,
    input_format,
    label_format,
)
from xlnn.report.what_if.working import Workings
from xlnn.sheet import (
    ASIDE,
    EDITABLE,
    HEADER,
    TITLE,
    Area,
    Block,
    Chart,
    DropDown,
    EditableCell,
    Formula,
    Sheet,
    Style,
    Value,
    address,
)

_FIRST_INPUT = 5
_CHART_COLUMNS, _CHART_ROWS = (6, 7), CHART_HEIGHT // 20 + 1
_WORKING = 10  # the first column of working cells
_SEEN_WIDTH = 28
_BOLD = 1.2  # how much wider the prediction's row is set
_ON_SCREEN = 20  # inputs; with more, the prediction is repeated above the charts
_LINE = Style(rule=True)
_REMARK = replace(ASIDE, rule=True)
_WARNING = Style(colour="#C23B3B", rule=True)
_ANSWER = Style(bold=True, size=12, colour="#1F3864", fill="#DDE6F3")
_HELP = "Change the yellow cells: the prediction and the charts follow. Empty means unknown."
_CHART_HELP = "Each chart varies one input and keeps your others. A dot marks your own value."


def what_if_sheet(name: str, model: Model, hidden: Collection[str] = ()) -> Sheet:
    """The sheet for a model whose members can all be written as formulas.

    The inputs that are `hidden` on the data sheet have hidden rows, and no charts.
    """
    listed = entries(model, hidden)
    rows = {entry.name: row for row, entry in enumerate(listed, _FIRST_INPUT)}
    cells = {entry: address(row, 2, fixed=True) for entry, row in rows.items()}
    parts = _side_by_side(model, listed, cells)
    workings = parts[0]  # which also serves the cells of the inputs
    working: list[Block] = []
    charts: list[Chart] = []
    answers: list[Block] = []
    answer_row = _FIRST_INPUT + len(listed)
    heights: dict[int, float] = {1: 26} | {rows[e.name]: 0 for e in listed if e.hidden}
    for part in parts:
        own_cells, own_charts = part.finished(_chart_places(len(charts), chart_count(model)))
        working += own_cells
        charts += own_charts
        row = answers[-1].row + len(answers[-1].rows) if answers else answer_row
        answers += _answers(part.head.target, part, row)
        heights[row] = 20
    blocks = [
        Block(1, 1, [[f"What if: {first_few(model.targets, 3)}"]], TITLE),
        Block(2, 1, [[_HELP]], ASIDE),
        Block(4, 1, [["Input"]], HEADER),
        Block(4, 2, [["Value"]], replace(HEADER, align="right")),
        Block(4, 3, [["  Seen in training", "Warning"]], HEADER),
        *_inputs(listed, workings, cells),
        *answers,
    ]
    if charts:
        blocks.append(Block(3, _CHART_COLUMNS[0], [[_CHART_HELP]], ASIDE))
    if len(listed) > _ON_SCREEN and not model.qualified:
        blocks += _repeated(answers[1], answer_row)
    last = max(answers[-1].row + len(answers[-1].rows), *(c.row + _CHART_ROWS for c in charts), 0)
    return Sheet(
        name,
        blocks=(*blocks, *working),
        charts=tuple(charts),
        drop_downs=tuple(
            DropDown(rows[entry.name], 2, workings.lists.choices[entry.name])
            for entry in listed
            if entry.item and entry.item.levels and not entry.expression
        ),
        entries=tuple(EditableCell(e.name, rows[e.name], 2) for e in listed if not e.expression),
        widths=_widths(listed, parts),
        heights=heights,
        gridlines=False,
        print_area=Area(1, 1, last, _CHART_COLUMNS[-1]),
    )


def _side_by_side(model: Model, listed: Sequence[Entry], cells: dict[str, str]) -> list[Workings]:
    """The working cells of each target, to the right of those of the one before."""
    parts: list[Workings] = []
    for head in model.heads:
        parts.append(
            Workings(model, head, listed, cells, parts[-1].right + 2 if parts else _WORKING)
        )
    return parts


def _chart_places(first: int, count: int) -> list[tuple[int, int]]:
    """The row and column of the next few charts, which stand two abreast."""
    return [(4 + n // 2 * _CHART_ROWS, _CHART_COLUMNS[n % 2]) for n in range(first, first + count)]


def _inputs(listed: Sequence[Entry], workings: Workings, cells: dict[str, str]) -> Iterator[Block]:
    yield Block(_FIRST_INPUT, 1, [[entry.name] for entry in listed], _LINE)
    yield Block(_FIRST_INPUT, 3, [["  " + _seen(entry)] for entry in listed], _REMARK)
    checks = [[_check(entry, workings, cells[entry.name])] for entry in listed]
    yield Block(_FIRST_INPUT, 4, checks, _WARNING)
    row = _FIRST_INPUT
    for style, alike in groupby(listed, _value_style):
        values = [
            [workings.computed(entry, cells) if entry.expression else workings.shown(entry.name)]
            for entry in alike
        ]
        yield Block(row, 2, values, style)
        row += len(values)


def _value_style(entry: Entry) -> Style:
    number_format = input_format(entry.item, typed=not entry.expression)
    style = _LINE if entry.expression else EDITABLE
    return replace(style, number_format=number_format, align="right")


def _seen(entry: Entry) -> str:
    item = entry.item
    if entry.expression or item is None:
        return "Computed from the cells above"
    if np.isnan(item.typical):
        return "Texts that do not repeat" if item.has_rare_levels else "Only blanks"
    if item.kind != "category":
        return f"{_spelt(item, item.low)} to {_spelt(item, item.high)}"
    labels = ", ".join(map(label_text, item.levels[:_SEEN_WIDTH]))
    return labels if len(labels) < _SEEN_WIDTH else counted(len(item.levels), "choice")


def _spelt(item: Input, number: float) -> str:
    if item.kind == "date":
        return str(to_dates(np.array(number)))[:10]
    if shows_percent(item.number_format):
        return f"{number * 100:.4g}%"
    is_large = GROUPED_FROM <= max(-item.low, item.high) < 1e15
    return f"{number:,.0f}" if is_large else f"{number:.5g}"


def _check(entry: Entry, workings: Workings, cell: str) -> Value:
    """What makes the prediction less sure, as in the Note column of the predictions."""
    if (item := entry.item) is None:
        return None
    term = workings.read[item.name]
    text, words = first_doubt(doubts(item, cell, workings.cell(term), term.values[0]))
    return Formula("=" + text, words)


def _answers(target: Target, workings: Workings, row: int) -> Iterator[Block]:
    """The prediction, then its range or each class's probability."""
    own_format: str | None
    if isinstance(target, ClassTarget):
        prediction = _likeliest(target, workings, row + 1)
        own_format = label_format(target.classes, typed=False)
        terms, remark = workings.outputs.terms, "The chance of each class"
        if target.is_binary:
            watched, cutoff = short(target.output_names[target.positive]), target.cutoff * 100
            remark = f"'{watched}' is predicted when its chance is {cutoff:.3g}% or more"
    else:
        prediction = workings.output(workings.outputs.terms[0])
        own_format = target.prediction_format
        terms, remark = workings.ends, "About 9 in 10 true values fall in this range"
    labels, number_format = target.detail_headers(workings.model.qualified), target.detail_format
    yield Block(row, 1, [[target.header]], _ANSWER)
    yield Block(row, 2, [[prediction]], replace(_ANSWER, align="right", number_format=own_format))
    yield Block(row, 3, [[None, None]], _ANSWER)
    if terms:
        yield Block(row + 1, 3, [["  " + remark]], ASIDE)
        yield Block(row + 1, 1, [[label] for label in labels])
        figures = [[workings.output(term)] for term in terms]
        yield Block(row + 1, 2, figures, Style(number_format=number_format, align="right"))


def _likeliest(target: ClassTarget, workings: Workings, first: int) -> Formula:
    """The predicted class, from the probabilities in column B from row `first` down."""
    chances = [address(row, 2) for row in range(first, first + len(target.classes))]
    chosen = target.classes[target.chosen(workings.outputs.values[:1])[0]]
    return Formula("=" + chosen_class(target, chances, workings.lists.classes), chosen)


def _repeated(answer: Block, row: int) -> list[Block]:
    prediction = answer.rows[0][0]
    assert isinstance(prediction, Formula)
    echo = replace(prediction, text=f"={address(row, 2)}")
    label = f"The prediction (from row {row}):  "
    return [
        Block(1, _CHART_COLUMNS[0], [[label]], replace(_ANSWER, align="right")),
        Block(1, _CHART_COLUMNS[1], [[echo]], replace(answer.style, align="left")),
    ]


def _widths(listed: Sequence[Entry], parts: Sequence[Workings]) -> dict[int, float]:
    names: list[float] = [len(entry.name) for entry in listed]
    levels = (level for item in parts[0].items for level in item.levels[:50])
    values: list[float] = [len(label_text(level)) for level in levels]
    for part in parts:
        target = part.head.target
        names += [
            len(target.header) * _BOLD,
            *map(len, target.detail_headers(part.model.qualified)),
        ]
        # A number that does not fit shows as ###, so leave room for its format and for it to grow.
        number = len(f"{part.outputs.values.max():,.0f}") + len(target.detail_format)
        values.append(
            _BOLD * (max(map(len, target.output_names)) if target.class_count else number)
        )
    front = (min(max(16, *names) + 2, 60), min(max(16, *values) + 2, 40), _SEEN_WIDTH, 26, 2)
    charts = dict.fromkeys(_CHART_COLUMNS, CHART_WIDTH / 7)
    working: dict[int, float] = dict.fromkeys(range(_WORKING, parts[-1].right + 1), 18)
    for part in parts:
        working |= part.lists.hidden_columns(listed)
    return dict(enumerate(front, 1)) | charts | working
