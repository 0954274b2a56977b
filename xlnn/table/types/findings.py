"""Report the cells of a column that were not taken as they stand."""

from collections.abc import Iterator

import numpy as np

from xlnn.common.wording import counted
from xlnn.table.base import EXCEL_CENTURY, Column, Finding, Mask
from xlnn.table.cells.labels import as_text
from xlnn.table.cells.scan import (
    DATE_TEXT,
    ERROR,
    MISSING,
    NUMBER,
    NUMBER_TEXT,
    ColumnScan,
    plain_text,
    scan_column,
    visible,
)
from xlnn.table.places import IN_FULL, IN_MESSAGE, Place, listing, shown
from xlnn.table.types.amounts import CREDIT_NEGATIVE, SCALED, meaning_of_cr
from xlnn.table.types.lookalikes import lookalike_findings


def cell_findings(
    column: Column, scan: ColumnScan, place: Place, from_text: bool
) -> Iterator[Finding]:
    """Yield a finding for each kind of cell that was blanked, converted or respelt."""

    def about(cells: Mask, what: str, *, warning: bool = True) -> Iterator[Finding]:
        if len(rows := np.flatnonzero(cells)):
            first = [place.cell_with(r, shown(scan.cells[r])) for r in rows[:IN_MESSAGE]]
            yield Finding(
                f"Column '{column.name}' has {counted(len(rows), 'cell')} {what}: "
                f"{listing(first, len(rows))}.",
                listing([place.cell(row) for row in rows[:IN_FULL]], len(rows), IN_FULL),
                warning,
            )

    kind = column.type.kind
    errors = scan.kinds == ERROR
    yield from about(errors, "with an error value, read as blank")
    if kind in ("number", "date"):
        yield from about(column.unreadable & ~errors, f"with no readable {kind}, read as blank")
        yield from about(scan.kinds == MISSING, "marked as missing, read as blank", warning=False)
        read = ~column.unreadable
        if not from_text:
            typed = scan.holds(NUMBER_TEXT, DATE_TEXT) & read
            yield from about(typed, f"stored as text, read as {kind}s", warning=False)
        if scan.bounded is not None:
            what = "with a limit, read as half of it after < and as itself after >"
            yield from about(scan.bounded, what)
        if column.type.unit in (SCALED, CREDIT_NEGATIVE):
            yield from _about_cr(column, scan, place)
        if kind == "date":
            yield from _about_the_years(column, scan, place)
            yield from about(scan.holds(NUMBER) & read, "with a number, read as a date")
    yield from lookalike_findings(column, scan, place)
    if kind == "category" and not column.type.tick:
        respelt = (scan.kinds > ERROR) & (column.values != scan.cells)
        respelt[respelt] = [
            isinstance(label, str) and label != visible(as_text(cell)).strip()
            for label, cell in zip(column.values[respelt], scan.cells[respelt], strict=True)
        ]
        yield from about(respelt, "read as a commoner spelling of the same label")


def _about_cr(column: Column, scan: ColumnScan, place: Place) -> Iterator[Finding]:
    """Warn if Cr could as well be crore as a credit."""
    meaning = meaning_of_cr(scan_column(scan.cells))
    if meaning and not (meaning.is_sure and meaning.kind == column.type.unit):
        row = next(at for at, cell in enumerate(scan.cells) if "cr" in plain_text(str(cell)))
        read_as = "crore" if column.type.unit == SCALED else "a credit, which is negative"
        yield Finding(
            f"In column '{column.name}', Cr could mean crore or credit. "
            f"{place.cell_with(row, shown(scan.cells[row]))} is read as {read_as}. If that is "
            "wrong, replace Cr with Crore or Credit.",
            place.cell(row),
        )


def _about_the_years(column: Column, scan: ColumnScan, place: Place) -> Iterator[Finding]:
    """Warn of a year that was assumed, or of a century that Excel would not have chosen."""
    type, years = column.type, column.values.astype("M8[Y]").astype(np.int64) + 1970
    assumed = (scan.kinds == DATE_TEXT) & column.filled
    if not type.yearless_from:
        assumed &= (years < EXCEL_CENTURY) | (years >= EXCEL_CENTURY + 100)
        assumed &= (years >= type.century_from) & (years < type.century_from + 100)
    if assumed.any() and (type.yearless_from or type.century_from != EXCEL_CENTURY):
        row = int(assumed.argmax())
        lack = "no year" if type.yearless_from else "two digits for the year"
        read_as = f"in {years[row]}" if place.hidden else column.values[row].astype("M8[D]")
        yield Finding(
            f"Column '{column.name}' has dates with {lack}. "
            f"{place.cell_with(row, shown(scan.cells[row]))} is read as {read_as}. "
            "If that is wrong, type the years in full.",
            place.cell(row),
        )
