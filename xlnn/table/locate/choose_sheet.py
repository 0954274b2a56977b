"""Choose the sheet and the cells to read, from the `sheet` and `range` options."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from xlnn.books.base import Book, Grid, Region
from xlnn.books.files.text.delimited import with_lines_split
from xlnn.books.references import named_region, parse_area
from xlnn.common.names import name_key
from xlnn.common.wording import first_few, suggestion
from xlnn.errors import DataError, OptionError, WorkbookError
from xlnn.settings import SETTINGS_SHEET, Settings
from xlnn.sheet import address
from xlnn.table.locate.block import CellBlock
from xlnn.table.locate.search import Candidate, TableSearch
from xlnn.table.places import IN_MESSAGE, listing
from xlnn.table.selection import ColumnNames


@dataclass(frozen=True)
class LocatedTable:
    """The table that is meant, and the sheet around it."""

    grid: Grid
    scanned: CellBlock  # the whole sheet, or the range that was given
    found: Candidate
    origin: int  # the sheet column from which positions are counted


def open_source(book: Book, settings: Settings, known: Collection[str]) -> LocatedTable:
    """`known` holds the keys of names that the table is expected to have."""
    sheet = None if settings.sheet is None else _find_sheet(book, settings.sheet)
    region = None if settings.range is None else _find_range(book, settings.range, sheet)
    if sheet := (region and region.sheet) or sheet:
        return _source(book, book.read(sheet), region, settings, known)
    names = [
        info.name
        for info in book.sheets()
        if not info.hidden and info.mark != "result" and info.name.casefold() != SETTINGS_SHEET
    ]
    if len(names) == 1:
        return _source(book, book.read(names[0]), region, settings, known)
    source = _only_source(book, names, settings, known)
    return _source(book, source.grid, region, settings, known) if region else source


def _find_sheet(book: Book, name: str) -> str:
    names = [info.name for info in book.sheets()]
    for key in (str, str.casefold, name_key):
        for candidate in names:
            if key(candidate) == key(name):
                return candidate
    raise WorkbookError(f"'{book.label}' has no sheet '{name}'. {suggestion(name, names)}")


def _find_range(book: Book, text: str, sheet: str | None) -> Region:
    """Return the region; its name is empty for plain cells, and its sheet if that is not known."""
    text = text.strip().removeprefix("=")
    prefix, _, name = text.rpartition("!")
    if prefix:
        there = named_region("", f"{prefix}!A1")
        named = _find_sheet(book, there.sheet if there else prefix)
        sheet = _same_sheet(text, named, sheet)
    key = name_key(re.sub(r"\[(#All)?\]$", "", name, flags=re.IGNORECASE))
    if regions := [region for region in book.regions() if name_key(region.name) == key]:
        region = next((region for region in regions if region.sheet == sheet), regions[0])
        _same_sheet(text, region.sheet, sheet)
        return region
    if ":" in name and (area := parse_area(name.replace(" ", ""))):
        return Region("", sheet or "", area)
    names = [region.name for region in book.regions()]
    raise OptionError(
        f"Option range takes cells such as B3:F80, an Excel table or a defined name, and "
        f"'{text}' is none of these. {suggestion(name, names) if names else ''}".strip()
    )


def _same_sheet(text: str, actual: str, given: str | None) -> str:
    if given not in (None, actual):
        raise OptionError(
            f"Range {text} is on sheet '{actual}', but option sheet says '{given}'. "
            "Drop the sheet option, or name another range."
        )
    return actual


def _source(
    book: Book, grid: Grid, region: Region | None, settings: Settings, known: Collection[str]
) -> LocatedTable:
    grid = grid if region else with_lines_split(grid)
    search = TableSearch(grid, settings.header, known)
    scanned = CellBlock.of(grid, region.area if region else None)
    if region:
        found = search.in_region(scanned, region)
    else:
        found = search.anywhere(scanned, [r for r in book.regions() if r.sheet == grid.sheet])
    if found is None:
        if grid.unsaved:
            raise unsaved_error(grid.sheet, grid.unsaved)
        where = f"Range {settings.range} of sheet" if region else "Sheet"
        raise DataError(
            f"{where} '{grid.sheet}' is empty. Type or paste the table there, or name another."
        )
    return LocatedTable(grid, scanned, found, region.area.left if region else 1)


def unsaved_error(sheet: str, cells: Sequence[tuple[int, int]]) -> DataError:
    """Return the error for formula cells that have no saved value."""
    first = [address(*cell) for cell in cells[:IN_MESSAGE]]
    return DataError(
        f"Sheet '{sheet}' has formulas with no saved value, in {listing(first, len(cells))}. Open "
        "the file in Excel or LibreOffice and save it, so that they are worked out."
    )


def _only_source(
    book: Book, names: Sequence[str], settings: Settings, known: Collection[str]
) -> LocatedTable:
    """Return the one sheet that holds a table, as opposed to nothing or a few notes."""
    tables: dict[str, LocatedTable | DataError] = {}
    lesser: dict[str, LocatedTable | DataError] = {}
    for name in names:
        grid = book.read(name)
        try:
            source = _source(book, grid, None, settings, known)
        except (DataError, OptionError) as error:
            if grid.cells.size > 4 and isinstance(error, DataError):
                tables[name] = error
        else:
            (tables if _is_table(source.found) else lesser)[name] = source
        if len(tables) > 1 and not settings.target:
            break
    having = {name: table for name, table in tables.items() if _has_the_target(table, settings)}
    choices = having or tables or lesser
    if len(choices) > 1:
        listed = first_few((f"'{name}'" for name in having or names), 12)
        raise OptionError(
            f"More than one sheet of '{book.label}' holds data. Say which of {listed} to read, "
            f'such as --sheet "{next(iter(choices))}".'
        )
    if not choices:
        raise DataError(
            f"No visible sheet of '{book.label}' holds data: they are empty, or are xlnn's own. "
            "Add a sheet with the table, or name a hidden one with --sheet."
        )
    (only,) = choices.values()
    if isinstance(only, DataError):
        raise only
    return only


def _has_the_target(table: LocatedTable | DataError, settings: Settings) -> bool:
    if isinstance(table, DataError) or not settings.target or not table.found.heading.rows:
        return False
    columns = ColumnNames(table.found.texts, table.found.block.columns.tolist())
    return all(map(columns.find, columns.listed(settings.target)))


def _is_table(found: Candidate) -> bool:
    body = found.body
    rows = int((body.counts > 1).sum())
    return rows >= (2 if body.value_columns.any() and found.heading.rows else 10)
