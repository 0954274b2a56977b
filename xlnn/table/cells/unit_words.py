"""Numbers followed by a word that is on no list of units: 120 Stück, 14 nights, 35 jours.

One such cell could be anything, such as the header '2024 Sales'. A column of them, all with the
same word, holds amounts.
"""

import re
from collections import Counter

import numpy as np

from xlnn.table.cells.numbers import UNIT
from xlnn.table.cells.scan import MISSING, WORD, ColumnScan, plain_text, scan_column

_COUNTED = re.compile(r"([-+]?\d[\d.,' ]*?)(?: ([^\W\d][^\s\d]*)|([^\x00-\u2fff]+))")
_LONGEST = 40
_SAMPLE = 200
_FEWEST_AMOUNTS = 11  # fewer are as well off as labels


def own_unit(scan: ColumnScan) -> str:
    """Return the word that follows the number in nearly every cell, if there is one."""
    if not scan.holds(WORD).any():
        return ""
    cells = scan.cells[scan.kinds > MISSING]
    sample = cells[:: len(cells) // _SAMPLE + 1]
    matches = [match for match in map(_split, sample) if match]
    if len({match[1] for match in matches}) < _FEWEST_AMOUNTS:
        return ""
    word, count = Counter(match[2] or match[3] for match in matches).most_common(1)[0]
    return word if count >= 0.8 * len(sample) and not UNIT.fullmatch(word) else ""


def without_unit(scan: ColumnScan, unit: str) -> ColumnScan:
    """Read the cells again as if the word were not there. It may be in the singular."""
    if not unit or UNIT.fullmatch(unit):
        return scan
    bare = scan.cells.copy()
    for row in np.flatnonzero(scan.kinds == WORD):
        match = _split(bare[row])
        if match and (match[2] or match[3]) in (unit, unit[:-1]):
            bare[row] = match[1]
    read = scan_column(bare)
    read.cells = scan.cells
    return read


def _split(cell: object) -> re.Match[str] | None:
    text = str(cell)
    return _COUNTED.fullmatch(plain_text(text)) if len(text) <= _LONGEST else None
