"""Lay recorded terms out as working cells: a row for each quantity, and a column for each case.

The first case is the user's own inputs. The others come in sweeps, each of which varies one input
for a chart. A sweep has cells only for what changes in it, and reads the rest from the first case.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from xlnn.errors import LimitError
from xlnn.report.what_if.formula_arrays import Constants, Span, Term
from xlnn.report.what_if.formula_steps import Steps
from xlnn.sheet import MAX_COLUMNS, Area, Block, Formula, Style, Value, column_letters

MAX_WORKING_CELLS = 1_000_000
WORKING = Style(colour="#595959")
TOP = 3  # the first row of working cells, under two of headings
# In a formula's text, MARK stands either side of a number that names a term or a span, and COLUMN
# for the letters of the case's own column.
_MARK, _COLUMN = "\x01", "\x02"


def heading(column: int, *titles: str, row: int = TOP - 1) -> Block:
    """Return bold titles for the working cells, from this column on."""
    return Block(row, column, [titles], replace(WORKING, bold=True))


def too_large(what: str) -> LimitError:
    """Return the error for a model that is past a limit. `what` says which, as a clause."""
    return LimitError(
        f"This model is too large to write as formulas: {what}. Use fewer input columns or "
        "narrower hidden layers, or drop the formulas option."
    )


class CellLayout:
    """Labels in column `left`, then the cases, then the weights."""

    def __init__(
        self,
        terms: Sequence[Term],
        shown: Sequence[Term],
        charted: Sequence[Term],
        sweep_sizes: Sequence[int],
        left: int,
    ) -> None:
        """`shown` are wanted for the first case, and `charted` for every case."""
        self.left = left
        starts = list(accumulate(sweep_sizes, initial=1))
        # The cases of each sweep, by its bit.
        self._sweeps = {1 << n: range(*ends) for n, ends in enumerate(pairwise(starts))}
        self._letters = [column_letters(left + 1 + case) for case in range(starts[-1])]
        self._charted = {*Steps(terms, charted).live}
        self._steps = Steps(terms, shown)
        self._rows = {term: row for row, term in enumerate(self._steps.placed, TOP)}
        self._grids: dict[Constants, tuple[int, int]] = {}
        self.right = left + starts[-1] + 1
        self._place_grids()
        self._marked: list[Term | Span] = []
        self._known_runs: dict[tuple[int, int], list[tuple[str, int, int]]] = {}

    def cell(self, term: Term, case: int = 0) -> str:
        """Return the fixed address that holds a term's value in one case."""
        changes = any(case in cases for bit, cases in self._sweeps.items() if bit & term.sweeps)
        return f"${self._letters[case if changes else 0]}${self._rows[term]}"

    def blocks(self, sources: Mapping[Term, Mapping[int, str]]) -> Iterator[Block]:
        """`sources` holds each input's formula, by case."""
        parts = {term: text.split(_MARK) for term, text in self._steps.formulas(self._mark)}
        values = {term: [v if v == v else "" for v in term.values.tolist()] for term in self._rows}

        def cells(term: Term, sweep: int, cases: range) -> list[Value]:
            if not term.template:
                return [Formula(sources[term][case], values[term][case]) for case in cases]
            text, known = self._resolved(parts[term], sweep), values[term]
            return [Formula(text.replace(_COLUMN, self._letters[c]), known[c]) for c in cases]

        first = [[term.about or "Step", *cells(term, 0, range(1))] for term in self._rows]
        yield Block(TOP, self.left, first, WORKING)
        for sweep, cases in self._sweeps.items():
            for run in self._changing(sweep):
                rows = [cells(term, sweep, cases) for term in run]
                yield Block(self._rows[run[0]], self.left + 1 + cases.start, rows, WORKING)
        for grid, (row, column) in self._grids.items():
            yield Block(row, column, grid.numbers.tolist(), WORKING)

    def headings(self, sweep_names: Sequence[str]) -> Iterator[Block]:
        """Yield the titles above the cases and the weights."""
        yield heading(self.left, "Quantity", "Your inputs")
        for cases, name in zip(self._sweeps.values(), sweep_names, strict=True):
            yield heading(self.left + 1 + cases.start, f"As {name} varies")
        for grid, (_, column) in self._grids.items():
            yield heading(column, "Weights" if grid.beside else "Look-up")

    def _changing(self, sweep: int) -> list[list[Term]]:
        """The runs of rows in which a sweep has cells."""
        groups = groupby(self._rows, lambda t: bool(t.sweeps & sweep) and t in self._charted)
        return [list(run) for changes, run in groups if changes]

    def _place_grids(self) -> None:
        """Weights stand level with what they multiply."""
        for grid in self._steps.grids:
            row = self._rows[grid.beside[0]] if grid.beside else TOP
            self._grids[grid] = row, self.right + 1
            self.right += grid.numbers.shape[1] + 1
        swept = sum(
            len(cases) * len(run)
            for sweep, cases in self._sweeps.items()
            for run in self._changing(sweep)
        )
        count = len(self._rows) + swept + sum(grid.numbers.size for grid in self._grids)
        if count > MAX_WORKING_CELLS:
            raise too_large(f"it needs {count:,} cells, and the limit is {MAX_WORKING_CELLS:,}")
        if self.right > MAX_COLUMNS:
            raise too_large(f"it needs {self.right:,} columns, and Excel has {MAX_COLUMNS:,}")

    def _mark(self, item: Term | Span) -> str:
        self._marked.append(item)
        return f"{_MARK}{len(self._marked) - 1}{_MARK}"

    def _resolved(self, parts: list[str], sweep: int) -> str:
        parts = parts.copy()
        for place in range(1, len(parts), 2):
            item = self._marked[int(parts[place])]
            if isinstance(item, Term):
                parts[place] = f"{self._column(item, sweep)}{self._rows[item]}"
            else:
                parts[place] = self._ranges(item, sweep)
        return "".join(parts)

    def _column(self, term: Term, sweep: int) -> str:
        return _COLUMN if not sweep or term.sweeps & sweep else f"${self._letters[0]}"

    def _ranges(self, span: Span, sweep: int) -> str:
        grid = span.grid
        if grid and not span.terms and grid.numbers.size:
            top, column = self._grids[grid]
            bottom = top + len(grid.numbers) - 1
            return Area(top, column + span.column, bottom, column + span.column).address(fixed=True)
        runs = self._runs(span.terms, sweep)
        if grid is None or not runs:
            return ",".join(f"{own}{top}:{own}{bottom}" for own, top, bottom in runs) or "0"
        weights = "$" + column_letters(self._grids[grid][1] + span.column)
        products = [
            f"SUMPRODUCT({own}{top}:{own}{bottom},{weights}{top}:{weights}{bottom})"
            for own, top, bottom in runs
        ]
        return f"SUM({','.join(products)})" if products[1:] else products[0]

    def _runs(self, terms: Sequence[Term], sweep: int) -> list[tuple[str, int, int]]:
        """The stretches of rows that a case reads from its own column, and from the first."""
        key = id(terms), sweep
        if key not in self._known_runs:
            groups = groupby(terms, lambda term: self._column(term, sweep))
            stretches = [(own, [self._rows[term] for term in group]) for own, group in groups]
            self._known_runs[key] = [(own, rows[0], rows[-1]) for own, rows in stretches]
        return self._known_runs[key]
