"""Books: a file, an openpyxl Workbook or a workbook open in Excel, behind one interface."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from xlnn.errors import OptionError

if TYPE_CHECKING:
    from xlnn.books.base import Book
    from xlnn.sheet import Sheet

__all__ = ["new_workbook", "open_book"]


def open_book(source: Any, *, output: str | os.PathLike[str] | None = None) -> Book:
    """Return the book for a path, an openpyxl Workbook, an xlwings Book, or a book as it is."""
    if isinstance(source, str | os.PathLike):
        from xlnn.books.files.book import FileBook

        return FileBook(source, output)
    if output is not None and os.fspath(output) != getattr(source, "destination", None):
        raise OptionError(
            "output works only when the workbook is given by its path. Leave it out, and save the "
            "workbook under another name afterwards."
        )
    # Going by the names of its classes spares importing libraries that the caller does not use.
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(source).__mro__}
    if ("openpyxl", "Workbook") in kinds:
        from xlnn.books.openpyxl_book import MemoryBook

        return MemoryBook(source)
    if ("xlwings", "Book") in kinds:
        from xlnn.books.live.book import LiveBook

        return LiveBook(source)
    if hasattr(source, "check_writable"):
        return cast("Book", source)
    raise OptionError(
        f"A {type(source).__name__} is not a workbook. Pass a file's path, an openpyxl Workbook or "
        "an xlwings Book."
    )


def new_workbook(path: str | os.PathLike[str], sheets: Sequence[Sheet]) -> None:
    """Write an .xlsx of just these sheets, over any file there. Equal sheets give equal bytes."""
    from xlnn.books.files.book import write_new

    write_new(path, sheets)
