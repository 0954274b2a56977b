"""Books: a file, an openpyxl Workbook, a workbook open in Excel or a DataFrame, behind one face."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from xlnn.errors import OptionError

if TYPE_CHECKING:
    from xlnn.books.base import Book
    from xlnn.sheet import Sheet

__all__ = ["new_workbook", "open_book"]


def open_book(
    source: Any,
    *,
    output: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    frame_name: str = "Data",
) -> Book:
    """Return the book for a path, a DataFrame, an openpyxl or xlwings book, or a book as it is.

    `frame_name` is that of a DataFrame's one sheet.
    """
    # Going by the names of its classes spares importing libraries that the caller does not use.
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(source).__mro__}
    if is_frame := ("pandas", "DataFrame") in kinds:
        from xlnn.books.frame_book import FrameBook

        source = FrameBook(source, frame_name)
    if isinstance(source, str | os.PathLike) or (is_frame and output is not None):
        from xlnn.books.files.book import FileBook

        return FileBook(source, output, encoding)
    if output is not None and os.fspath(output) != getattr(source, "destination", None):
        raise OptionError(
            "output works only when the workbook is given by its path. Leave it out, and save the "
            "workbook under another name afterwards."
        )
    if ("openpyxl", "Workbook") in kinds:
        from xlnn.books.openpyxl_book import MemoryBook

        return MemoryBook(source)
    if ("xlwings", "Book") in kinds:
        from xlnn.books.live.book import LiveBook

        return LiveBook(source)
    if hasattr(source, "check_writable"):
        return cast("Book", source)
    raise OptionError(
        f"A {type(source).__name__} is not a workbook. Pass a file's path, a pandas DataFrame, "
        "an openpyxl Workbook or an xlwings Book."
    )


def new_workbook(path: str | os.PathLike[str], sheets: Sequence[Sheet]) -> None:
    """Write an .xlsx of just these sheets, over any file there. Equal sheets give equal bytes."""
    from xlnn.books.files.book import write_new

    write_new(path, sheets)
