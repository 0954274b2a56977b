"""Lay recorded terms out for a list: a column for each quantity, and a row for each case.

The weights stand under the list, each in the column of what it multiplies. So a row of the list
holds nothing that another row needs, and may be deleted.
"""

from collections.abc import Iterator, Mapping

from xlnn.report.what_if.formula_arrays import Constants, Span, Term
from xlnn.report.what_if.formula_cells import WORKING
from xlnn.report.what_if.formula_steps import Steps
from xlnn.sheet import ROW, Area, Block, Formula, column_letters


def in_row(column: int) -> str:
    """The cell of a column in the formula's own row."""
    return f"{column_letters(column)}{ROW}"


class RowLayout:
    """The quantities from column `left` on, and the constants from row `top` down."""

    def __init__(self, steps: Steps, left: int, top: int) -> None:
        self._steps = steps
        self.columns = {term: column for column, term in enumerate(steps.placed, left)}
        self.right = left + len(steps.placed) - 1
        self._grids: dict[Constants, tuple[int, int]] = {}
        for grid in steps.grids:
            self._grids[grid] = top, self.columns[grid.beside[0]] if grid.beside else left
            top += grid.numbers.shape[1 if grid.beside else 0] + 1

    def cell(self, term: Term) -> str:
        """A quantity's cell in the formula's own row."""
        return in_row(self.columns[term])

    def formulas(self, sources: Mapping[Term, str]) -> list[Formula]:
        """One row's formulas, with ROW for its number. `sources` holds those of the inputs."""
        values = (
            (term, text, term.values.item()) for term, text in self._steps.formulas(self._refer)
        )
        return [Formula(sources.get(term, text), v if v == v else "") for term, text, v in values]

    def constants(self) -> Iterator[Block]:
        """A layer's weights have a row for each of its outputs."""
        for grid, (row, column) in self._grids.items():
            numbers = grid.numbers.T if grid.beside else grid.numbers
            yield Block(row, column, numbers.tolist(), WORKING)

    def _refer(self, item: Term | Span) -> str:
        if isinstance(item, Term):
            return self.cell(item)
        if item.grid is None:
            return f"{self.cell(item.terms[0])}:{self.cell(item.terms[-1])}"
        if item.grid not in self._grids:  # it is empty
            return "0"
        (top, left), height = self._grids[item.grid], len(item.grid.numbers)
        if not item.terms:
            column = left + item.column
            return Area(top, column, top + height - 1, column).address(fixed=True)
        weights = Area(top + item.column, left, top + item.column, left + height - 1)
        return f"SUMPRODUCT({self._refer(Span(item.terms))},{weights.address(fixed=True)})"
