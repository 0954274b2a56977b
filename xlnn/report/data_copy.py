"""Copies of the data: that of a text file in the workbook beside it, and those among results."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xlnn.books.base import Book
from xlnn.books.cells import copy_of
from xlnn.sheet import Sheet
from xlnn.table import convert
from xlnn.table.base import Table

DATA_SUFFIX = " (data)"  # after a user's header that xlnn uses too


def data_copies(book: Book, table: Table) -> list[Sheet]:
    """The whole file at its own addresses, with numbers and dates as such rather than as text."""
    if book.holds_data or (grid := book.read(table.sheet)).delimiter is None:
        return []
    cells = grid.cells.copy()
    kept = np.searchsorted(grid.rows, table.rows)
    others = np.setdiff1d(np.arange(len(cells)), kept, assume_unique=True)
    for column in table.columns:
        if column.position in grid.columns and column.type.kind in ("number", "date"):
            typed = cells[:, grid.columns.tolist().index(column.position)]
            values, _ = convert(column.type, typed[others])
            typed[others[~np.isnan(values)]] = values[~np.isnan(values)]
            typed[kept] = column.cells
    return [copy_of(replace(grid, cells=cells), table.sheet)]


def free_header(header: str, taken: Sequence[str], suffix: str = DATA_SUFFIX) -> str:
    """Return a header, with a suffix for as long as another column has the same one."""
    keys = {name.casefold() for name in taken}
    while header.casefold() in keys:
        header += suffix
    return header


def with_hidden_columns(sheet: Sheet, table: Table) -> Sheet:
    """Hide a result table's copies of the columns that are hidden on the data sheet."""
    names = {column.name for column in table.columns if column.hidden}
    # A header that xlnn uses itself is xlnn's, and the copy then has a suffix.
    headers = [field.header for field in sheet.fields]
    copies = {
        f"{name}{DATA_SUFFIX}" if f"{name}{DATA_SUFFIX}" in headers else name for name in names
    }
    hidden = {at: 0 for at, header in enumerate(headers, 1) if header in copies}
    return replace(sheet, widths={**sheet.widths, **hidden})
