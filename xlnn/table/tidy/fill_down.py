"""Give each row the label that is written only once for several rows."""

from collections.abc import Sequence

import numpy as np

from xlnn.common.wording import first_few
from xlnn.sheet import Area
from xlnn.table import header_words
from xlnn.table.base import Finding, Indexes
from xlnn.table.cells.scan import DATE, DATE_TEXT, distinct
from xlnn.table.locate.block import EVERY, CellBlock
from xlnn.table.places import IN_FULL, about_rows

_FEWEST_ROWS = 12  # in fewer, a few blanks fall into that pattern by chance
_LONGEST_GROUP = 25  # rows on average, where nothing but the blanks speaks for groups


def filled_down(
    body: CellBlock, merged: Sequence[Area], first_name: str
) -> tuple[CellBlock, list[Finding]]:
    """Fill merged cells and a pivot table's row labels downwards, and say which."""
    sources, findings = _merged(body, merged)
    if 0 not in sources and _names_groups_once(body, first_name) and _are_groups(body, first_name):
        blank = ~body.filled[:, 0]
        sources[0] = np.maximum.accumulate(np.where(blank, 0, np.arange(len(blank))))
        sentence = "The first column names each group once, so blanks take the one above: {rows}."
        findings.append(about_rows(sentence, body.rows[blank]))
    if not sources:
        return body, []
    scans = [scan.take(sources.get(column, EVERY)) for column, scan in enumerate(body.scans)]
    kinds = np.array([scan.kinds for scan in scans]).T
    return CellBlock(body.rows, body.columns, kinds, tuple(scans)), findings


def _merged(body: CellBlock, merged: Sequence[Area]) -> tuple[dict[int, Indexes], list[Finding]]:
    """Return, by column, the row whose cell each row takes."""
    tall = [a for a in merged if a.bottom > a.top and a.left == a.right and a.top >= body.rows[0]]
    sources: dict[int, Indexes] = {}
    cells = []
    for area in tall:
        column = int(body.columns.searchsorted(area.left))
        top, end = body.rows.searchsorted((area.top, area.bottom + 1))
        if end > top + 1 and body.rows[top] == area.top and area.left in body.columns:
            if column not in sources:
                sources[column] = np.arange(len(body.rows))
            sources[column][top:end] = top
            cells.append(area.address())
    if not cells:
        return {}, []
    sentence = f"Each row of a merged cell takes its value: {first_few(cells)}."
    return sources, [Finding(sentence, first_few(cells, IN_FULL))]


def _names_groups_once(body: CellBlock, name: str) -> bool:
    """Whether the first column is as a pivot table leaves it: a new name, then blanks."""
    starts = np.flatnonzero(body.filled[:, 0])
    if len(body.rows) < _FEWEST_ROWS or not 2 <= len(starts) <= len(body.rows) / 3:
        return False
    steps = np.abs(np.diff(body.scans[0].numbers[starts]))
    are_years = header_words.names_a_year(name) and (steps == 1).all()
    if starts[0] or not (body.words[starts, 0].all() or are_years):
        return False
    labels = body.scans[0].cells[starts].tolist()
    alone = np.diff(starts, append=len(body.rows)) == 1
    brief = all(len(str(label).split()) < 4 for label in labels)
    return bool(brief and len(set(labels)) == len(labels) and alone.mean() <= 0.1)


def _are_groups(body: CellBlock, name: str) -> bool:
    """Whether the other columns start afresh at each name, as they do not at a holiday's."""
    starts = body.filled[:, 0]
    groups = np.cumsum(starts)
    runs_through = False
    for scan, is_value in zip(body.scans[1:], body.value_columns[1:], strict=True):
        if not is_value:
            labels, places = distinct(scan.cells.tolist())
            once_in_each = len(np.unique(groups * len(labels) + places)) == len(places)
            if once_in_each and len(labels) < len(places):
                return True
            continue
        dated = scan.dates is not None and scan.holds(DATE, DATE_TEXT).all()
        readings = (
            scan.dates.T.astype(float) if scan.dates is not None and dated else [scan.numbers]
        )
        for steps in map(np.diff, readings):
            if (steps[~starts[1:]] >= 0).all() and steps.any():
                if (steps[starts[1:]] < 0).any():
                    return True
                runs_through |= bool(dated or (steps == steps[0]).all())
    sizes = np.bincount(groups)[1:]
    if header_words.names_an_event(name):
        return False
    is_plain = not runs_through and sizes.mean() <= _LONGEST_GROUP
    return bool(is_plain or header_words.names_a_group(name) or np.ptp(sizes) == 0)
