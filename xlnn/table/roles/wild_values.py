"""Decide which outliers of a table are wild, and name their cells.

An outlier is real when the rest of its row agrees: a whale is both very heavy and very long.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from xlnn.common.statistics import thinned
from xlnn.table.base import Column, Finding, Floats, Mask, Table
from xlnn.table.cells.labels import as_text
from xlnn.table.places import IN_FULL, IN_MESSAGE, Place, listing
from xlnn.table.plausible import Plausible
from xlnn.table.roles.outliers import (
    find_codes,
    find_slips,
    find_slips_for_their_rows,
    stands_apart,
)

_FEWEST_ROWS = 30  # among fewer, the training range says too little of what is possible
_FURTHEST = 20.0  # training ranges beyond which a later value is a slip
_USUAL_CODES = (-9999.0, -999.0, -99.0, 999.0, 9999.0)
_CODE_DISTANCE = 3.0  # training ranges beyond which one of those is a code
_ROWS_A_LEVEL = 5  # a category with fewer has many rare levels, so one more proves nothing
_EXACT = 1e-3  # the share of the target's variance that a line leaves, if it is exact
_FITTED_ROWS, _FITTED_COLUMNS = 500, 50
_KEEP = "Correct each cell, or train with --keep-outliers if they are true."


def wild_targets(table: Table, target: Column, labelled: Mask) -> tuple[Mask, list[Finding]]:
    """Return the rows whose target is a code or a slipped decimal point."""
    if target.type.kind != "number":
        return np.zeros(len(labelled), bool), []
    witnesses = [c for c in table.columns if c is not target and c.position is not None]
    wild = labelled & _plausible_in_rows(target, labelled, witnesses).rejects(target.values)
    wild |= _too_high_for_their_rows(target, labelled & ~wild, witnesses)
    if not wild.any():
        return wild, []
    sentence = (
        f"Left out the rows where '{target.name}' looks like a slipped decimal point or a code "
        f"for unknown: {{cells}}. {_KEEP}"
    )
    return wild, [_about_cells(sentence, table, target, wild)]


def plausible_inputs(
    table: Table, features: Collection[str], predicted: Collection[str], labelled: Mask
) -> dict[str, Plausible]:
    """Return what each number input can really hold, in these rows and in later ones."""
    inputs = [column for column in table.columns if column.name in features]
    targets = [column for column in table.columns if column.name in predicted]
    numbers = [column for column in inputs if column.type.kind == "number"]
    # An exact formula holds however far out it is asked.
    is_exact = (_is_exactly_linear(numbers, target, labelled) for target in targets)
    is_open = labelled.sum() < _FEWEST_ROWS or any(is_exact)
    found, witnesses = {}, [*targets, *inputs]
    for column in numbers:
        seen = _plausible_in_rows(column, labelled, witnesses)
        found[column.name] = seen if is_open else _plausible_later(seen, column.values, labelled)
    return {name: plausible for name, plausible in found.items() if plausible != Plausible()}


def about_wild_inputs(table: Table, plausible: Mapping[str, Plausible]) -> list[Finding]:
    """Return a warning for each input, naming the cells that are read as blank."""
    findings = []
    for column in (column for column in table.columns if column.name in plausible):
        if (wild := plausible[column.name].rejects(column.values)).any():
            sentence = (
                f"Read '{column.name}' as blank where it looks like a slipped decimal point or a "
                f"code for unknown: {{cells}}. {_KEEP}"
            )
            findings.append(_about_cells(sentence, table, column, wild))
    return findings


def _plausible_in_rows(column: Column, rows: Mask, witnesses: Sequence[Column]) -> Plausible:
    """What sets apart the wild values that these rows hold."""
    values = np.where(rows, column.values, np.nan)
    plausible = Plausible(codes=find_codes(values))
    values = plausible.blanked(values)
    slips = find_slips(values)
    if not slips.any():
        return plausible
    rest = values[~slips & ~np.isnan(values)]
    others = [other for other in witnesses if other is not column]
    low, high = plausible.low, plausible.high
    if (below := values < rest.min()).any() and not _is_borne_out(below, rows, others):
        low = _between(values[below].max(), rest.min())
    if (above := values > rest.max()).any() and not _is_borne_out(above, rows, others):
        high = _between(values[above].min(), rest.max())
    return Plausible(low, high, plausible.codes)


def _too_high_for_their_rows(target: Column, rows: Mask, witnesses: Sequence[Column]) -> Mask:
    numbers = thinned([c for c in witnesses if c.type.kind == "number"], _FITTED_COLUMNS)
    table = np.column_stack([column.values[rows] for column in (target, *numbers)])
    slips = np.zeros(len(rows), bool)
    slips[rows] = find_slips_for_their_rows(table[:, 0], table[:, 1:])
    return slips & (slips.any() and not _is_borne_out(slips, rows, witnesses))


def _between(wild: float, real: float) -> float:
    """A limit in the gap, so near the wild end that later real values have room."""
    return float(wild + (real - wild) / 2 if abs(wild) > abs(real) else wild + abs(wild) / 2)


def _is_borne_out(suspects: Mask, rows: Mask, others: Sequence[Column]) -> bool:
    """Whether another column sets most of the suspects apart too."""
    return any(2 * _apart(other, rows, suspects).sum() > suspects.sum() for other in others)


def _apart(column: Column, rows: Mask, suspects: Mask) -> Mask:
    """Which suspects have a value in this column that the other rows do not come near."""
    own, rest = column.values[suspects], column.values[rows & ~suspects & column.filled]
    if column.type.kind == "number":
        return stands_apart(own, rest)
    levels = set(rest.tolist())
    if column.type.kind != "category" or len(levels) * _ROWS_A_LEVEL > len(rest):
        return np.zeros(len(own), bool)
    return np.array([label is not None and label not in levels for label in own.tolist()])


def _plausible_later(seen: Plausible, values: Floats, labelled: Mask) -> Plausible:
    """Add the wild values that only later rows may hold."""
    real = seen.blanked(values)
    if not labelled.all():  # the other rows show what is possible too, unless they stand alone
        real[~labelled & np.isin(real, find_codes(real))] = np.nan
        real[~labelled & find_slips(real)] = np.nan
    if np.isnan(real).all() or not (span := float(np.nanmax(real) - np.nanmin(real))):
        return seen
    least, most = float(np.nanmin(real)), float(np.nanmax(real))
    # Where values lie far from zero, as years do, a slip is a multiple of them all the same.
    reach = _FURTHEST * max(span, abs(least) / 4, abs(most) / 4)
    low, high = max(seen.low, least - reach), min(seen.high, most + reach)
    near = _CODE_DISTANCE * span
    codes = {
        code
        for code in _USUAL_CODES
        if low <= code <= high and (code < 0 <= least or not least - near <= code <= most + near)
    }
    return Plausible(low, high, tuple(sorted({*seen.codes, *codes})))


def _is_exactly_linear(numbers: Sequence[Column], target: Column, labelled: Mask) -> bool:
    """Whether the target is a straight line in these inputs, with next to nothing left over."""
    if target.type.kind != "number" or not 0 < len(numbers) <= _FITTED_COLUMNS:
        return False
    rows = thinned(np.flatnonzero(labelled), _FITTED_ROWS)
    table = np.column_stack([column.values[rows] for column in (*numbers, target)])
    table = table[np.isfinite(table).all(1)]
    if len(table) < 2 * table.shape[1]:
        return False
    with np.errstate(all="ignore"):
        table = np.nan_to_num((table - table.mean(0)) / table.std(0))
    x, y = table[:, :-1], table[:, -1]
    return bool(np.mean((x @ np.linalg.lstsq(x, y)[0] - y) ** 2) < _EXACT)


def _about_cells(sentence: str, table: Table, column: Column, wild: Mask) -> Finding:
    place = Place(table.sheet, column.name, column.position, table.rows, column.hidden)
    rows = np.flatnonzero(wild)
    cells = [place.cell(row) for row in rows[:IN_FULL]]
    valued = [place.cell_with(row, as_text(float(column.values[row]))) for row in rows[:IN_MESSAGE]]
    before, _, after = sentence.rpartition("{cells}")
    return Finding(before + listing(valued, len(rows)) + after, listing(cells, len(rows), IN_FULL))
