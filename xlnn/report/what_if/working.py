"""The what if sheet's working cells: lists of labels, the charts' figures and the model itself."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from xlnn.errors import OptionError
from xlnn.model.inputs import Input, to_dates
from xlnn.model.model import Head, Model
from xlnn.model.targets import DateTarget
from xlnn.report.what_if.formula_answers import shown_output, traced, traced_inputs
from xlnn.report.what_if.formula_arrays import FormulaOps, Term
from xlnn.report.what_if.formula_cells import TOP, WORKING, CellLayout, heading
from xlnn.report.what_if.formula_inputs import (
    EPOCH_SHIFT,
    Entry,
    computed_formula,
)
from xlnn.report.what_if.formula_labels import LabelLists
from xlnn.report.what_if.sweeps import (
    Sweep,
    all_cases,
    chart,
    charted_outputs,
    input_format,
    output_axis,
    sweeps,
)
from xlnn.sheet import ASIDE, Area, Block, Chart, Formula, Scalar, Value, address

_NOTICE = (
    "Working cells. The prediction and the charts are worked out here: leave them as they are."
)


class Workings:
    """The model's formulas, given the cell that holds each entry."""

    def __init__(
        self, model: Model, head: Head, listed: Sequence[Entry], cells: Mapping[str, str], left: int
    ) -> None:
        if not head.predictor.exportable:
            raise OptionError(
                "Only xlnn's own networks can be written as formulas. Drop the formulas option, "
                "or set model to auto, linear, logistic, perceptron or mlp."
            )
        self.model, self.head, self.left = model, head, left
        self.entries = {entry.name: entry for entry in listed}
        self.items = [entry.item for entry in listed if entry.item]
        self.sweeps = sweeps(model, head, listed)
        self.values = all_cases(listed, self.sweeps)
        self._cells = cells
        self._blocks: list[Block] = [Block(1, left, [[_NOTICE]], ASIDE)]
        self.lists = LabelLists(head.classes, self.items, left)
        xp = FormulaOps()
        swept_in = [self._swept_in(item.name) for item in self.items]
        self.read, x = traced_inputs(xp, model, self.items, self.values, swept_in)
        self.outputs, self.ends = traced(head.predictor, x)
        self._series = charted_outputs(head.target, self.outputs.values)
        self._figures_left = left + LabelLists.WIDTH + 1
        widest = max((len(self._following(sweep)) for sweep in self.sweeps), default=0)
        self._cells_of_model = CellLayout(
            xp.terms,
            [*self.read.values(), *self.outputs.terms, *self.ends],
            [self.outputs.terms[k] for k in self._series],
            [len(sweep.points) for sweep in self.sweeps],
            self._figures_left + widest + len(self._series) + 2,
        )

    @property
    def right(self) -> int:
        """The last column that it takes."""
        return self._cells_of_model.right

    def cell(self, term: Term) -> str:
        """Return the address that holds a term's value for the user's own inputs."""
        return self._cells_of_model.cell(term)

    def shown(self, name: str, case: int = 0) -> Scalar:
        """An entry's value, as its cell holds it."""
        value: Any = self.values[name][case : case + 1].tolist()[0]
        return value if value == value else None

    def computed(self, entry: Entry, cells: Mapping[str, str], case: int = 0) -> Formula:
        """Return a computed entry's formula over these cells, with its value in one case."""
        assert entry.expression
        value = self.shown(entry.name, case)
        text = computed_formula(entry.expression, self.entries, cells)
        return Formula(text, "" if value is None else value)

    def output(self, term: Term, case: int = 0) -> Formula:
        """A prediction or a probability, as the user sees it."""
        cell, value = self._cells_of_model.cell(term, case), term.values[case : case + 1]
        shown = to_dates(value) if isinstance(self.head.target, DateTarget) else value
        return Formula("=" + shown_output(self.head.target, cell), shown.item())

    def finished(self, places: Sequence[tuple[int, int]]) -> tuple[list[Block], list[Chart]]:
        """The cells, and a chart at each of the first few places."""
        sources = {
            self.read[item.name]: {0: self.lists.reading(item, self._cells[item.name])}
            for item in self.items
        }
        charts, top = [], TOP - 1
        y_axis = output_axis(self.head.target, self.outputs.values[:, self._series])
        for sweep, place in zip(self.sweeps, places, strict=False):
            x, y = self._figures(sweep, top, sources)
            charts.append(chart(sweep, self.head.target, x, y, y_axis, place))
            top = y.bottom + 2
        model = self._cells_of_model
        headings = model.headings([sweep.item.name for sweep in self.sweeps])
        return [*self._blocks, *self.lists.blocks(), *headings, *model.blocks(sources)], charts

    def _swept_in(self, name: str) -> int:
        edited = self.entries[name].edited
        return sum(1 << n for n, sweep in enumerate(self.sweeps) if sweep.item.name in edited)

    def _following(self, sweep: Sweep) -> list[Entry]:
        """The swept entry, then the computed ones that it moves."""
        return [entry for entry in self.entries.values() if sweep.item.name in entry.edited]

    def _figures(
        self, sweep: Sweep, top: int, sources: dict[Term, dict[int, str]]
    ) -> tuple[Area, Area]:
        """Add a chart's figures under row `top`, and the formulas by which the model reads them."""
        following, left = self._following(sweep), self._figures_left
        rows: list[list[Value]] = []
        for row, case in enumerate(sweep.cases, top + 1):
            own = {e.name: address(row, left + j, fixed=True) for j, e in enumerate(following)}
            cells = {**self._cells, **own} if following[1:] else own
            for item in (entry.item for entry in following if entry.item):
                sources[self.read[item.name]][case] = self.lists.reading(item, own[item.name])
            rows.append(
                [
                    self.shown(sweep.item.name, case),
                    *(self.computed(entry, cells, case) for entry in following[1:]),
                    *(self.output(self.outputs.terms[k], case) for k in self._series),
                ]
            )
        names = [self.head.target.output_names[k] for k in self._series]
        header = [*(entry.name for entry in following), *names]
        if sweep.item.kind != "category":
            rows.append(
                [self._own_place(sweep.item), *[None] * (len(header) - 1), self._own_height()]
            )
            header.append("Your inputs")
        first, bottom = left + len(following), top + len(rows)
        shown = self.head.target.detail_format
        self._blocks.append(heading(left, *header, row=top))
        formats = [*(input_format(entry.item) for entry in following), shown]
        self._blocks += _by_format(top + 1, left, rows, formats)
        return Area(top + 1, left, bottom, left), Area(top, first, bottom, left + len(header) - 1)

    def _own_place(self, item: Input) -> Formula:
        """A blank input's dot stands at the typical value."""
        shift = f"-{EPOCH_SHIFT}" if item.kind == "date" else ""
        cell = self._cells[item.name]
        text = f"=IF(ISNUMBER({cell}),{cell},{item.typical!r}{shift})"
        return Formula(text, self.shown(item.name))

    def _own_height(self) -> Formula:
        heights = [self.output(self.outputs.terms[k]) for k in self._series]
        if len(heights) == 1:
            return heights[0]
        best = self.outputs.values[0, self._series].max().item()
        return Formula(f"=MAX({','.join(height.text[1:] for height in heights)})", best)


def _by_format(
    top: int, left: int, rows: Sequence[Sequence[Value]], formats: Sequence[str | None]
) -> Iterator[Block]:
    """A block for each of the first columns, and one for all the rest, in the last format."""
    for j, number_format in enumerate(formats):
        columns = slice(j, None if j == len(formats) - 1 else j + 1)
        style = replace(WORKING, number_format=number_format)
        yield Block(top, left + j, [row[columns] for row in rows], style)
