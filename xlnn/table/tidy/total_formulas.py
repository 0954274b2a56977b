"""Find the rows whose formulas gather the other rows of their columns."""

import re
from collections.abc import Container, Mapping

import numpy as np

from xlnn.books.references import mentioned
from xlnn.sheet import Area
from xlnn.table.base import Mask
from xlnn.table.locate.block import CellBlock

_SAMPLE = 20  # rows that show what a column's formulas usually do
_AGGREGATE = re.compile(
    r"\b(?:SUM|SUBTOTAL|AGGREGATE|AVERAGE|MEDIAN|MIN|MAX|COUNT|STDEV|VAR|MODE|QUARTILE|PERCENTILE"
    r"|LARGE|SMALL|CORREL|PEARSON|COVAR|RSQ|SLOPE|INTERCEPT|SKEW|KURT|GEOMEAN|TRIMMEAN)[A-Z.]*\(",
    re.IGNORECASE,
)


def totals_by_formulas(
    body: CellBlock, formulas: Mapping[tuple[int, int], str], labelled: Mask, suspects: Mask
) -> Mask:
    """Return those of the `suspects` whose formulas show them to be totals."""
    totals = np.zeros(len(body.rows), bool)
    if not formulas:
        return totals
    if suspects.sum() * len(body.columns) > len(formulas):
        suspects = suspects & np.isin(body.rows, [row for row, _ in formulas])
    columns = body.columns.tolist()
    # A column that sums up in every row, such as a running total, says nothing of any one row.
    sample = body.rows[~labelled][:: len(body.rows) // _SAMPLE + 1].tolist()
    columns = [
        column
        for column in columns
        if sum(sums_up(formulas, row, column) for row in sample) <= max(1, len(sample) / 2)
    ]
    above: set[int] = set()  # the sheet's rows of the totals so far
    for row in np.flatnonzero(suspects):
        number = int(body.rows[row])
        count = sum(sums_up(formulas, number, column, above) for column in columns)
        valued = body.columns[body.values[row]].tolist()
        typed = sum((number, column) not in formulas for column in valued)
        if count > 0 and (typed == 0 or (labelled[row] and count >= typed)):
            totals[row] = True
            above.add(number)
    return totals


def sums_up(
    formulas: Mapping[tuple[int, int], str], row: int, column: int, totals: Container[int] = ()
) -> bool:
    """Whether a cell's formula gathers other rows of its own column, or works on its `totals`."""
    if (row, column) not in formulas:
        return False
    formula = formulas[row, column]
    if re.fullmatch(r"SUBTOTAL\(\d+,\s*[\w.]*\[[^@]*\]\)", formula, re.IGNORECASE):
        return True
    areas = [area for sheet, area in mentioned(formula) if not sheet and isinstance(area, Area)]
    own = [area for area in areas if area.left == area.right == column]
    cells = sum(area.height for area in own)
    if own and all(area.top == area.bottom and area.top in totals for area in own):
        return True
    if _AGGREGATE.search(formula):
        return cells > 1 or (cells == 1 and formula.upper().startswith(("SUM(", "SUBTOTAL(")))
    return len(own) == len(areas) > 1 and bool(re.fullmatch(r"[\w$+ ]+", formula))
