"""Report the cells of a column that were not taken as they stand."""

from collections.abc import Iterator

import numpy as np

from xlnn.common.wording import counted
from xlnn.table.base import Column, Finding, Mask
from xlnn.table.cells.labels import as_text
from xlnn.table.cells.scan import DATE_TEXT, ERROR, MISSING, NUMBER, NUMBER_TEXT, ColumnScan
from xlnn.table.places import IN_FULL, IN_MESSAGE, Place, listing, shown


def cell_findings(
    column: Column, scan: ColumnScan, place: Place, from_text: bool
) -> Iterator[Finding]:
    """Yield a finding for each kind of cell that was blanked, converted or respelt."""

    def about(cells: Mask, what: str, *, warning: bool = True) -> Iterator[Finding]:
        if len(rows := np.flatnonzero(cells)):
            first = [f"{place.cell(r)} ({shown(scan.cells[r])})" for r in rows[:IN_MESSAGE]]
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
        if kind == "date":
            yield from about(scan.holds(NUMBER) & read, "with a number, read as a date")
    elif kind == "category" and not column.type.tick:
        respelt = (scan.kinds > ERROR) & (column.values != scan.cells)
        respelt[respelt] = [
            isinstance(label, str) and label != as_text(cell).strip()
            for label, cell in zip(column.values[respelt], scan.cells[respelt], strict=True)
        ]
        yield from about(respelt, "read as a commoner spelling of the same label")
