"""Cut a sheet, at its empty rows and columns, into the pieces that might each be a table."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from xlnn.common.names import name_key
from xlnn.table.base import Indexes, Mask
from xlnn.table.locate.block import CellBlock
from xlnn.table.locate.row_signs import are_years

MOST_PIECES = 40  # only the largest are looked at, so a littered sheet takes no longer
_NEAR = 200
_PREAMBLE = 10  # rows in which a table's first header is looked for


def cut_up(sheet: CellBlock, *, headed: bool) -> list[CellBlock]:
    """Return the pieces. With `headed`, a new header after a blank row starts one too."""
    pieces = []
    for band in _largest(list(_bands(sheet))):
        for section in _sections(band) if headed else [band]:
            # A title or another table may have bridged the gap between two of them.
            body = section.take(slice(int((section.counts > 1).argmax()), None))
            parts = list(_bands(body))
            pieces += parts if len(parts) > 1 else [trimmed(section)]
    return _largest(pieces)


def _largest(blocks: list[CellBlock]) -> list[CellBlock]:
    if len(blocks) <= MOST_PIECES:
        return blocks
    return sorted(blocks, key=lambda block: -block.counts.sum())[:MOST_PIECES]


def trimmed(block: CellBlock) -> CellBlock:
    """Return a block without its empty rows and columns."""
    used = block.filled.any(axis=0)
    return (block if used.all() else block.take(columns=np.flatnonzero(used))).without_blank_rows()


def _bands(block: CellBlock) -> Iterator[CellBlock]:
    """Split a block at its empty columns."""
    used = np.flatnonzero(block.filled.any(axis=0))
    for run in np.split(used, np.flatnonzero(np.diff(block.columns[used]) > 1) + 1):
        band = block if len(run) == len(block.columns) else block.take(columns=run)
        yield band.without_blank_rows()


def _sections(band: CellBlock) -> list[CellBlock]:
    """Split a block where, after a blank row, a different header starts another table."""
    after_gap = band.gaps > 0
    for _ in range(2):  # up to two lines of title may stand between the gap and the header
        after_gap[1:] |= after_gap[:-1] & (band.counts[:-1] == 1)
    rows = np.flatnonzero(after_gap[:-1] & (band.counts[:-1] > 1))
    if not len(rows):
        return [band]
    starts, seen = [0], [_row_keys(band, row) for row in range(min(_PREAMBLE, len(band.rows)))]
    for row in rows[_could_head(band, rows)].tolist():
        keys = _row_keys(band, row)
        # Rows to predict may come under a copy of the header that lacks the target.
        if not any(keys <= header for header in seen[:row]) and not _is_data(band, row, starts[-1]):
            starts.append(row)
            seen = [keys]
    if len(starts) == 1:
        return [band]
    spans = sorted(pairwise([*starts, len(band.rows)]), key=lambda span: span[0] - span[1])
    return [band.take(slice(*span)) for span in sorted(spans[:MOST_PIECES])]


def _could_head(band: CellBlock, rows: Indexes) -> Mask:
    """Which of these rows hold words, or a run of years, above most values of the next."""
    values, below = band.values[rows].sum(axis=1), band.values[rows + 1]
    over_values = (band.words[rows] & below).sum(axis=1)
    worded = (values == 0) & (2 * over_values >= below.sum(axis=1))
    numbers, later = (np.array([scan.point[r] for scan in band.scans]) for r in (rows, rows + 1))
    years = are_years(numbers[:-1]) & (np.diff(numbers, axis=0) == 1)
    dated = (values > 1) & (years.sum(axis=0) == values - 1) & ~are_years(later).any(axis=0)
    return np.asarray(worded | dated)


def _row_keys(block: CellBlock, row: int) -> set[tuple[int, str]]:
    cells = enumerate(block.cells(row))
    return {(column, name_key(str(cell))) for column, cell in cells if cell is not None}


def _is_data(band: CellBlock, row: int, start: int) -> bool:
    """Whether a row of words belongs with the rows above it, as a row with a typo would."""
    above, below = slice(max(start + 1, row - _NEAR), row), slice(row + 1, row + _NEAR)
    cells = {column: band.scans[column].cells for column in np.flatnonzero(band.words[row])}
    labels = {column: cells[column][above].tolist() for column in cells}
    if any(labels[column].count(cells[column][row]) > 1 for column in cells):
        return True
    if band.values[row + 1].any():
        return False
    # A table of nothing but text starts with words that are labels neither above nor below it.
    if any(cells[c][row] in (*labels[c], *cells[c][below]) for c in cells):
        return True
    if sum(cells[c][row + 1] in labels[c] for c in cells) > max(1, len(cells) / 2):
        return True
    repeating = any(len(set(seen)) <= len(seen) / 2 for seen in labels.values() if seen)
    return not (repeating or (band.words[row : row + 2] & band.value_columns).any(axis=1).all())
