"""Leave out what stands in or around a table but is not data, and say so."""

from dataclasses import dataclass

import numpy as np

from xlnn.books.base import Grid
from xlnn.common.names import name_key
from xlnn.common.wording import counted, first_few
from xlnn.sheet import Area, address, column_letters
from xlnn.table.base import Finding, Indexes, Mask
from xlnn.table.cells.labels import as_text
from xlnn.table.cells.remarks import is_note
from xlnn.table.locate.block import CellBlock
from xlnn.table.locate.choose_sheet import LocatedTable
from xlnn.table.locate.header_names import unique_names
from xlnn.table.locate.search import Candidate
from xlnn.table.places import IN_FULL, IN_MESSAGE, about_rows, listing
from xlnn.table.tidy.fill_down import filled_down
from xlnn.table.tidy.notes import find_notes
from xlnn.table.tidy.totals import find_totals
from xlnn.table.tidy.unused_formula_rows import cleared, find_unused_formula_cells

_TOP = 12  # notes beside a table stand within so many rows of its header
_SPARSE = 0.3  # the most of its rows that a column of notes fills
_NAME_WORDS, _LONG_NAME_WORDS = 3, 5  # a header with more reads as a remark
_REPEATED = "Left out {rows}, where the header is repeated."
_TOTALS = "Left out {count} of totals, worked out from other rows: {rows}."
_UNUSED_FORMULAS = (
    "In {count}, formulas work on cells not yet typed, and are read as blank: {rows}."
)
_NOTES = "Left out {count} of notes or headings: {rows}."
_DOUBTFUL = (
    "Kept {rows} as data. That reads like a total, but is not the sum of the rows above. If it is "
    "no data, correct it or leave it out with --range."
)


@dataclass(frozen=True)
class TidyTable:
    """A table's data and names, once all else is left out."""

    body: CellBlock  # the data alone
    names: list[str]
    area: Area
    left_out: list[int]  # the sheet's rows that are totals or notes
    findings: list[Finding]


def tidy(source: LocatedTable) -> TidyTable:
    """Leave out side notes, repeated headers, totals and footnotes, and name the columns."""
    found, grid = source.found, source.grid
    body, texts = found.body, found.texts
    wanted = np.flatnonzero(~_side_notes(found))
    if len(wanted) < len(texts):
        body, texts = body.take(columns=wanted), [texts[column] for column in wanted]
    every = body.without_blank_rows()
    body, findings = _data_rows(found, every, texts, grid)
    left_out = np.setdiff1d(every.rows, body.rows, assume_unique=True).tolist()
    used = np.array([bool(text) for text in texts]) | body.filled.any(axis=0)
    if not used.all():
        body = body.take(columns=np.flatnonzero(used))
        texts = [text for text, kept in zip(texts, used, strict=True) if kept]
    columns = body.columns if len(body.columns) else found.block.columns
    bottom = body.rows[-1] if len(body.rows) else found.block.rows[-1]
    area = Area(*map(int, (found.block.rows[0], columns[0], bottom, columns[-1])))
    names = unique_names(texts, body.columns.tolist())
    findings += _about_the_header(found, texts, names) + _about_the_rest(source, body, area)
    return TidyTable(body, names, area, left_out, findings)


def _data_rows(
    found: Candidate, body: CellBlock, texts: list[str], grid: Grid
) -> tuple[CellBlock, list[Finding]]:
    findings: list[Finding] = []

    def leave_out(rows: Mask, sentence: str) -> bool:
        """Return whether any rows remain."""
        nonlocal body
        if rows.any():
            findings.append(about_rows(sentence, body.rows[rows]))
            body = body.take(np.flatnonzero(~rows))
        return len(body.rows) > 0

    if not len(body.rows) or not leave_out(_repeated_headers(found, body), _REPEATED):
        return body, findings
    totals, doubts = find_totals(body, grid.formulas)
    doubtful = body.rows[doubts]
    if not leave_out(totals, _TOTALS):
        return body, findings
    if (unused := find_unused_formula_cells(body, texts, grid.formulas)).any():
        findings.append(about_rows(_UNUSED_FORMULAS, body.rows[unused.any(axis=1)]))
        body = cleared(body, unused)
    if not leave_out(find_notes(body), _NOTES):
        return body, findings
    if len(doubtful := doubtful[np.isin(doubtful, body.rows)]):
        findings.append(about_rows(_DOUBTFUL, doubtful))
    body, notices = filled_down(body, grid.merged, texts[0])
    return body, findings + notices


def _side_notes(found: Candidate) -> Mask:
    """Which columns at the table's edges hold only notes."""
    body = found.body
    if found.bounded or len(body.rows) < 3:
        return np.zeros(len(found.texts), bool)
    sparse = body.filled.sum(axis=0) <= _SPARSE * len(body.rows)
    unheaded = np.array([not text for text in found.texts])
    words = np.array([len(text.split()) + (2 if is_note(text) else 0) for text in found.texts])
    short = np.asarray(~body.filled[_TOP:].any(axis=0))
    captions = short & ~body.values.any(axis=0)
    remarks = captions & (words > _NAME_WORDS)
    # A long header over nothing at all may be a column that is yet to be filled in.
    remarks &= body.filled.any(axis=0) | (words > _LONG_NAME_WORDS)
    # 'Mean' beside 55.3, worked out next to the header.
    figures = np.flatnonzero(captions[:-1] & short[1:] & found.block.values[0, 1:])
    remarks[figures] = remarks[figures + 1] = True
    notes = sparse & (unheaded | remarks)
    if not found.heading.rows:
        notes &= ~body.value_columns | (body.filled.sum(axis=0) == 1)
    from_left = np.logical_and.accumulate(notes)
    at_edges: Mask = from_left | np.logical_and.accumulate(notes[::-1])[::-1]
    return at_edges & ~at_edges.all()


def _repeated_headers(found: Candidate, body: CellBlock) -> Mask:
    repeated = np.zeros(len(body.rows), bool)
    head = found.block.take(slice(found.heading.first_data))
    head = head.take(columns=np.flatnonzero(np.isin(head.columns, body.columns)))
    for header in range(len(head.rows)):
        keys = [None if cell is None else name_key(as_text(cell)) for cell in head.cells(header)]
        count = head.counts[header]
        alike = ~(body.values & ~head.values[header]).any(axis=1)
        rows = np.flatnonzero(alike & (body.counts >= min(count, max(2, count - 1))))
        for column, key in enumerate(keys):
            cells = body.scans[column].cells[rows].tolist()
            same = {cell: name_key(as_text(cell)) == key for cell in set(cells)}
            rows = rows[np.array([same[cell] for cell in cells], bool) | ~body.filled[rows, column]]
        # 'Male', 'Smoker' with a blank target is a row to predict, under 'Male', 'Smoker', 'Churn'.
        if len(partial := rows[body.counts[rows] < count]) and _are_labels_too(body, rows):
            rows = np.setdiff1d(rows, partial)
        repeated[rows] = True
    # A title between a blank row and the repeated header goes with it.
    repeated[:-1] |= repeated[1:] & (body.counts[:-1] == 1) & (body.gaps[:-1] > 0)
    return repeated


def _are_labels_too(body: CellBlock, rows: Indexes) -> bool:
    """Whether every word of these rows stands in the same column of some other row."""
    others = np.setdiff1d(np.arange(len(body.rows)), rows)
    row = rows[body.counts[rows].argmin()]
    cells = (body.scans[column].cells for column in np.flatnonzero(body.filled[row]))
    return all((column[others] == column[row]).any() for column in cells)


def _about_the_header(found: Candidate, texts: list[str], names: list[str]) -> list[Finding]:
    rows, heading = found.block.rows, found.heading
    findings = []
    if not heading.rows:
        sentence = (
            f"There is no header, so row {rows[0]} is data and the columns are named by their "
            f"letters, such as '{names[-1]}'."
        )
        body = found.body
        sideways = len(names) > 2 * len(body.rows) > 2 and body.words[:, 0].all()
        if sideways:
            sentence += (
                " If each column is one case, turn the table with Paste Special > Transpose: xlnn "
                "takes each row as a case."
            )
        return [Finding(sentence, warning=bool(sideways))] if names else []
    if len(heading.rows) > 1:
        sentence = "The header takes up {rows}."
        findings.append(about_rows(sentence, rows[list(heading.rows)], warning=False))
    if heading.units is not None:
        sentence = "Left out {rows}, which holds the columns' units or numbers."
        findings.append(about_rows(sentence, rows[[heading.units]]))
    if renamed := [f"'{name}'" for text, name in zip(texts, names, strict=True) if text != name]:
        sentence = f"Blank or repeated headers were named {first_few(renamed)}."
        findings.append(Finding(sentence, warning=False))
    return findings


def _about_the_rest(source: LocatedTable, body: CellBlock, area: Area) -> list[Finding]:
    sheet, found = source.scanned, source.found
    findings = []
    if found.region:
        kind = "Excel table" if found.region.is_table else "defined name"
        findings.append(Finding(f"Read the {kind} {found.region.name}.", warning=False))
        if found.region.totals_rows:
            last = np.array([found.region.area.bottom])
            findings.append(about_rows("Left out the table's row of totals, {rows}.", last))
    empty = np.setdiff1d(np.arange(area.left, area.right), body.columns)
    if len(body.columns) and len(empty):
        letters = listing(
            [column_letters(int(column)) for column in empty[:IN_MESSAGE]], len(empty)
        )
        findings.append(Finding(f"Read across the empty column {letters}.", warning=False))
    if len(hidden := body.rows[np.isin(body.rows, source.grid.hidden_rows)]):
        findings.append(
            about_rows("Read {count} hidden or filtered out on the sheet: {rows}.", hidden)
        )
    inside = np.isin(sheet.rows, found.block.rows)[:, None] & np.isin(sheet.columns, body.columns)
    if found.region and found.region.totals_rows:
        inside[sheet.rows == found.region.area.bottom] = True
    rows, columns = np.nonzero(sheet.filled & ~inside)
    if len(rows):
        cells = list(map(address, sheet.rows[rows[:IN_FULL]], sheet.columns[columns[:IN_FULL]]))
        # Titles and notes are text. Values outside the table may be data that was meant.
        values = int(sheet.values[rows, columns].sum())
        findings.append(
            Finding(
                f"Left out {counted(len(rows), 'cell')} outside the table {area.address()}: "
                f"{listing(cells, len(rows))}.",
                listing(cells, len(rows), IN_FULL),
                warning=values > 1,
            )
        )
    return findings
