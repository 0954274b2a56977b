"""From a book and the reading options to a `Table`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from xlnn.books.base import Book, Grid
from xlnn.books.number_formats import DURATION as DURATION_FORMAT
from xlnn.books.number_formats import PERCENT
from xlnn.common.names import Headers, name_key
from xlnn.common.wording import counted
from xlnn.errors import DataError
from xlnn.settings import Settings
from xlnn.table.base import Column, ColumnType, Finding, Indexes, Table
from xlnn.table.cells.scan import CLOCK, DATE, NUMBER, ColumnScan
from xlnn.table.computed import columns_mentioned, compute_and_filter, prediction_names
from xlnn.table.locate.choose_sheet import LocatedTable, open_source, unsaved_error
from xlnn.table.places import Place
from xlnn.table.selection import ColumnLayout, ColumnNames
from xlnn.table.tidy.steps import TidyTable, tidy
from xlnn.table.tidy.total_formulas import sums_up
from xlnn.table.types.amounts import DURATION
from xlnn.table.types.columns import TextFile, build_column, read_column
from xlnn.table.types.decimal_and_day_order import DecimalMark, Span, decimal_mark, mark_that_fits
from xlnn.table.types.dtypes import DtypeRequest, parse_dtype
from xlnn.table.types.findings import cell_findings


def read_table(
    book: Book,
    settings: Settings,
    *,
    types: Mapping[str, ColumnType] | None = None,
    spans: Mapping[str, Span] | None = None,
    predictions: bool = False,
) -> Table:
    """Find the table and apply the reading options to it.

    `types` are a stored model's: columns with those headers take those names and types. Its
    `spans` may settle a decimal mark. With `predictions`, computed columns that use the
    prediction are left for `with_computed`.
    """
    with np.errstate(over="ignore", invalid="ignore"):  # sums of huge numbers just fail to match
        source = open_source(book, settings, _expected(settings, types or {}))
        table = _typed(source, tidy(source), settings, types or {}, spans or {})
    predicted = _predicted(ColumnNames.of(table), settings, types or {})
    return compute_and_filter(table, settings, predicted, postpone=predictions)


def _predicted(columns: ColumnNames, settings: Settings, types: Iterable[str]) -> list[str]:
    """The names by which an expression may call for a prediction that is still to come."""
    if types:  # any of a stored model's columns may be its target
        return [*prediction_names([]), *prediction_names(list(types))]
    typed = columns.listed(settings.target)
    return prediction_names([columns.find(name) or name for name in typed])


def _expected(settings: Settings, types: Mapping[str, ColumnType]) -> set[str]:
    usecols = () if callable(settings.usecols) else settings.usecols or ()
    targets = settings.target or ()
    if isinstance(targets, str):
        targets = (targets, *targets.split(","))
    names = [*types, *targets, *(settings.features or ()), *usecols]
    return {name_key(name) for name in names if isinstance(name, str) and not name.isdecimal()}


def _typed(
    source: LocatedTable,
    found: TidyTable,
    settings: Settings,
    types: Mapping[str, ColumnType],
    spans: Mapping[str, Span],
) -> Table:
    grid, body = source.grid, found.body
    headers = Headers(found.names)
    trained = {headers.find(name): name for name in types}
    names = [trained.get(name, name) for name in found.names]
    positions = body.columns.tolist()
    layout = ColumnLayout(
        names, positions, grid.sheet, source.origin, {*names} - {*source.found.texts}
    )
    if not len(body.rows):
        raise _no_rows(grid, found)
    used = layout.used(settings.usecols)
    index = None
    if settings.index_col is not None:
        index = layout.one_of(used, settings.index_col, "index-col")
    declared = [n for n, p in zip(names, positions, strict=True) if p in grid.categories]
    requests = {name: parse_dtype(name, "category") for name in declared if name not in types}
    requests |= _requests(layout, used, settings)
    needed = _needed(layout, used, index, settings, types)
    kept = _kept_rows(grid.sheet, len(body.rows), settings.rows)
    text_file = _text_file(grid, dict(zip(names, body.scans, strict=True)), spans)
    _refuse_unsaved(grid, found, [p for n, p in zip(names, positions, strict=True) if n in needed])

    columns, wanted = [], set(used)
    findings = [Finding(notice.message, warning=notice.warning) for notice in grid.notices]
    findings += [*_about_the_header_option(source, settings), *found.findings]
    for name, position, scan in zip(names, positions, body.scans, strict=True):
        if name not in wanted:
            continue
        place = Place(grid.sheet, name, position, body.rows, position in grid.hidden_columns)
        try:
            column, scan = read_column(
                scan, place, request=requests.get(name), stored=types.get(name), text_file=text_file
            )
        except DataError:
            if name in needed or name in requests:
                raise
            column = build_column(scan, place, stored=ColumnType("text"))
            column = replace(column, reason="It can be read in two ways, and is kept as typed.")
        shown_as = _number_format(grid, column, scan, place)
        column = replace(column, number_format=shown_as, hidden=place.hidden)
        if kept is not None:
            column, scan = column.take(kept), scan.take(kept)
            place = replace(place, rows=body.rows[kept])
        for finding in cell_findings(column, scan, place, text_file is not None):
            findings.append(finding if name in needed else replace(finding, warning=False))
        if name in needed:
            findings += _about_formulas_saved_as_zero(grid, column, place)
        columns.append(column)
    rows = body.rows if kept is None else body.rows[kept]
    extent = found.area.address()
    return Table(
        grid.sheet, extent, rows, tuple(columns), index, tuple(findings), kept, grid.formulas
    )


def _no_rows(grid: Grid, found: TidyTable) -> DataError:
    if grid.unsaved:
        return unsaved_error(grid.sheet, grid.unsaved)
    return DataError(
        f"Sheet '{grid.sheet}' has no rows of data beneath the header in {found.area.address()}. "
        "Add the rows, or say where the table is with --range or --header."
    )


def _requests(
    layout: ColumnLayout, used: Sequence[str], settings: Settings
) -> dict[str, DtypeRequest]:
    requests: dict[str, DtypeRequest] = {}
    for column, spelling in sorted(settings.dtype, key=lambda pair: pair[0] != "*"):
        names = used if column == "*" else [layout.one_of(used, column, "dtype")]
        requests |= {name: parse_dtype(name, spelling) for name in names}
    return requests


def _needed(
    layout: ColumnLayout,
    used: Sequence[str],
    index: str | None,
    settings: Settings,
    types: Iterable[str],
) -> set[str]:
    """Return the columns that must be read rightly. The rest are only carried along."""

    def found(names: Sequence[str | None]) -> set[str]:
        return {match for name in names if name and (match := layout.find(name))}

    inputs = {*used} if settings.features is None else found(settings.features)
    at = dict(zip(layout.names, layout.positions, strict=True))
    last = ColumnNames(used, [at[name] for name in used]).default_target(index, settings)
    targets: Sequence[str | None] = layout.listed(settings.target) or [last]
    roles = found([*targets, settings.group, *layout.listed(settings.time)])
    predicted = _predicted(layout, settings, types)
    needed = (
        (inputs - found(settings.exclude)) | roles | columns_mentioned(used, settings, predicted)
    )
    return needed.intersection(used)


def _kept_rows(sheet: str, count: int, rows: slice | None) -> Indexes | None:
    if rows is None:
        return None
    if not len(kept := np.arange(count)[rows]):
        raise DataError(
            f"No rows are left: option rows keeps none of the {counted(count, 'data row')} of "
            f"sheet '{sheet}'. They count from 0, so 0:{count} is all of them."
        )
    return kept


def _text_file(
    grid: Grid, scans: Mapping[str, ColumnScan], spans: Mapping[str, Span]
) -> TextFile | None:
    if grid.delimiter is None:
        return None
    shown = _agreed(decimal_mark(scan).choice for scan in scans.values())
    fitting = _agreed(mark_that_fits(scans[name], spans[name]) for name in scans.keys() & spans)
    return TextFile(grid.delimiter, shown, fitting, len(scans) == 1)


def _agreed(marks: Iterable[DecimalMark | None]) -> DecimalMark | None:
    chosen = {*marks} - {None}
    return chosen.pop() if len(chosen) == 1 else None


def _refuse_unsaved(grid: Grid, found: TidyTable, columns: Sequence[int]) -> None:
    if not grid.unsaved:
        return
    cells = np.array(grid.unsaved)
    # A row of nothing but such formulas looks blank, and may go on beneath the last row found.
    beneath = np.unique(cells[cells[:, 0] > found.area.bottom, 0])
    bottom = found.area.bottom + (beneath - np.arange(len(beneath)) == found.area.bottom + 1).sum()
    wanted = (cells[:, 0] >= found.area.top) & (cells[:, 0] <= bottom)
    wanted &= np.isin(cells[:, 1], columns) & ~np.isin(cells[:, 0], found.left_out)
    missing = [
        (row, column)
        for row, column in cells[wanted].tolist()
        if row <= found.area.bottom or not sums_up(grid.formulas, row, column)
    ]
    if missing:
        raise unsaved_error(grid.sheet, missing)


def _about_formulas_saved_as_zero(grid: Grid, column: Column, place: Place) -> list[Finding]:
    """Some programs save 0 for each formula, with no sign that it was never worked out."""
    if column.type.kind != "number" or column.values.any() or place.position is None:
        return []
    if not all((int(row), place.position) in grid.formulas for row in place.rows[[0, -1]]):
        return []
    message = (
        f"Column '{column.name}' holds formulas whose saved results are all 0. If they were never "
        "worked out, open the file in Excel, press Ctrl+Alt+F9 and save it."
    )
    return [Finding(message)]


def _about_the_header_option(source: LocatedTable, settings: Settings) -> list[Finding]:
    row = int(source.found.block.rows[0])
    if not isinstance(settings.header, int) or max(settings.header, 1) == row:
        return []
    return [
        Finding(f"Row {max(settings.header, 1)} is no header, so row {row} is used.", "", False)
    ]


def _number_format(grid: Grid, column: Column, scan: ColumnScan, place: Place) -> str | None:
    if column.type.unit == DURATION:
        return DURATION_FORMAT
    typed_as_percent = scan.units is not None and (scan.units == "%").any()
    if typed_as_percent and column.type.kind == "number" and not column.type.unit:
        return PERCENT
    if grid.delimiter is not None or place.position is None:
        return None
    rows = place.rows[scan.holds(DATE) if column.type.kind == "date" else scan.holds(NUMBER, CLOCK)]
    sample = rows[[0, len(rows) // 2, -1]].tolist() if len(rows) else []
    formats = Counter(grid.number_format(row, place.position) for row in sample)
    return formats.most_common(1)[0][0] if formats else None
