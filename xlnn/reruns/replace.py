"""Write result sheets over those of earlier runs, and lose nothing that a user put there.

Typed entries are carried over. A sheet with any other edit is kept under a new name. A table that
something refers to keeps its columns in their places.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from xlnn.books.base import Book
from xlnn.books.cells import column_cells, strips
from xlnn.common.wording import first_few
from xlnn.reruns.checksum import cell_code, sheet_checksums
from xlnn.reruns.columns import pinned
from xlnn.reruns.naming import kept_name
from xlnn.reruns.previous import Previous, Typed, previous_sheets
from xlnn.reruns.record import EntryRecord, Owner, Record, headers_checksum
from xlnn.sheet import Block, EditableCell, Sheet
from xlnn.table.base import Finding

_STILL_POINTING = (
    " Formulas on other sheets now read the new one: if any used your edits, point it at the kept"
    " sheet."
)


@dataclass(frozen=True)
class Planned:
    """A sheet to write, and whose it is."""

    sheet: Sheet
    owner: Owner
    is_emptied: bool = False  # it only says that its results went out of date
    keeps_old: bool = False  # what it replaces cannot be made again, so is kept even if unedited


def write_results(book: Book, host: Book | None, planned: Sequence[Planned]) -> list[Finding]:
    """Write the sheets to `book`. `host` holds the earlier sheets that they will replace."""
    earlier = previous_sheets(host)
    replaced = {
        plan.sheet.name: previous
        for plan in planned
        if (previous := earlier.get(plan.sheet.name.lower())) and not plan.sheet.hidden
    }
    keep = _kept_names(host, planned, replaced)
    sheets, fixed = _with_pinned_columns([plan.sheet for plan in planned], replaced, keep)
    typed = {name: previous.typed for name, previous in replaced.items()}
    finished = [
        _recorded(_with_entries(sheet, typed.get(sheet.name, {})), plan, typed.get(sheet.name, {}))
        for sheet, plan in zip(sheets, planned, strict=True)
    ]
    hidden = {name for name, previous in replaced.items() if previous.info.hidden}
    finished = [replace(s, hidden=True) if s.name in hidden else s for s in finished]
    warnings = _about_kept(keep, replaced)
    book.write(finished, {replaced[old].info.name: new for old, new in keep.items()})
    notes = [*_about_pinned(fixed), *_about_carried(sheets, typed)]
    return [*map(Finding, warnings), *(Finding(n, warning=False) for n in notes)]


def _kept_names(
    host: Book | None, planned: Sequence[Planned], replaced: Mapping[str, Previous]
) -> dict[str, str]:
    """Return a new name for each earlier sheet that must not be lost."""
    keep: dict[str, str] = {}
    for plan in planned:
        if (previous := replaced.get(plan.sheet.name)) is None:
            continue
        keys = {entry.key for entry in plan.sheet.entries}
        has_no_place = any(
            key not in keys and value is not None for key, value in previous.typed.items()
        )
        if plan.keeps_old or has_no_place or previous.is_edited:
            assert host is not None
            names = [*(info.name for info in host.sheets()), *(p.sheet.name for p in planned)]
            taken = {name.lower() for name in (*names, *keep.values())}
            keep[plan.sheet.name] = kept_name(previous.info.name, taken)
    return keep


def _with_pinned_columns(
    sheets: list[Sheet], replaced: Mapping[str, Previous], keep: Collection[str]
) -> tuple[list[Sheet], list[str]]:
    """Also return the names of the sheets whose columns were kept in their places."""
    fixed = []
    for sheet in tuple(sheets):
        previous, headers = replaced.get(sheet.name), [field.header for field in sheet.fields]
        if previous is None or not headers:
            continue
        record = previous.record
        if record and record.headers == headers_checksum(headers) and not previous.is_edited:
            continue
        # A kept sheet's formulas follow the sheets that are kept with it, and no others.
        rewritten = [
            other.info.name
            for name, other in replaced.items()
            if name not in keep or sheet.name in keep
        ]
        old = _table_headers(previous, headers)
        if old != headers[: len(old)] and previous.book.is_referred_to(
            previous.info.name, rewritten
        ):
            sheets = pinned(sheets, sheet.name, old)
            fixed.append(sheet.name)
    return sheets, fixed


def _table_headers(previous: Previous, new: Collection[str]) -> list[str]:
    """Return row 1 as far as the table went, with any columns that the user put inside it."""
    old = previous.headers
    last_shared = max((at for at, header in enumerate(old, 1) if header in new), default=0)
    return old[: max(last_shared, previous.record.table_width if previous.record else len(old))]


def _with_entries(sheet: Sheet, typed: Typed) -> Sheet:
    """Put what was typed into the entries, unless the job has it there or has set it aside.

    A user may go on typing in Excel while the job runs.
    """
    entries = [cell for cell in sheet.entries if cell.key in typed and cell.is_typed is not False]
    cells, blocks = strips(sheet) if entries else [], []
    for entry in entries:
        if column_cells(cells, entry.column, entry.row, entry.row) != [typed[entry.key]]:
            under = [s for s in cells if s.column == entry.column and s.row <= entry.row < s.end]
            blocks.append(Block(entry.row, entry.column, [[typed[entry.key]]], under[-1].style))
    return replace(sheet, blocks=(*sheet.blocks, *blocks), results_known=False) if blocks else sheet


def _is_typed(entry: EditableCell, typed: Typed) -> bool:
    return entry.key in typed if entry.is_typed is None else entry.is_typed


def _recorded(sheet: Sheet, plan: Planned, typed: Typed) -> Sheet:
    cells = strips(sheet) if sheet.entries else []

    def entry_record(entry: EditableCell) -> EntryRecord:
        (label,) = column_cells(cells, entry.column - 1, entry.row, entry.row)
        (value,) = column_cells(cells, entry.column, entry.row, entry.row)
        default = None if _is_typed(entry, typed) else cell_code(value)
        return EntryRecord(entry.key, str(label), entry.row, entry.column, default)

    record = Record(
        sheet.name,
        plan.owner,
        sheet_checksums(sheet, [(entry.row, entry.column) for entry in sheet.entries]),
        len(sheet.fields),
        headers_checksum([field.header for field in sheet.fields]),
        len(sheet.charts),
        tuple(map(entry_record, sheet.entries)),
        plan.is_emptied,
    )
    return replace(sheet, record=record.encode())


def _about_kept(keep: Mapping[str, str], replaced: Mapping[str, Previous]) -> list[str]:
    warnings, unsure = [], []
    for old, new in keep.items():
        previous = replaced[old]
        if previous.record is None:
            unsure.append(repr(new))
        elif previous.is_edited or previous.typed:
            is_used = previous.book.is_referred_to(previous.info.name, [*replaced])
            warnings.append(
                f"Sheet '{old}' holds edits of yours, so it was kept as '{new}' beside the new one."
                + (_STILL_POINTING if is_used else "")
            )
        else:
            warnings.append(f"The old results of sheet '{old}' are now on '{new}'.")
    if unsure:
        warnings.append(
            f"Kept the earlier results as {first_few(unsure, 10)}: they are from an older xlnn, "
            "which left no way to tell whether you typed on them. Delete any that you do not need."
        )
    return warnings


def _about_pinned(names: Sequence[str]) -> list[str]:
    return [
        f"Something in the workbook refers to sheet '{name}', so its columns stay in their places."
        for name in names
    ]


def _about_carried(sheets: Sequence[Sheet], typed: Mapping[str, Typed]) -> list[str]:
    carried = [
        repr(sheet.name)
        for sheet in sheets
        if any(_is_typed(entry, typed.get(sheet.name, {})) for entry in sheet.entries)
    ]
    return [f"Carried over the cells that you typed on {first_few(carried)}."] if carried else []
