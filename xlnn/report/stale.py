"""An earlier run's sheet that this run does not fill would disagree with all the others."""

from xlnn.books.base import Book
from xlnn.sheet import ASIDE, Block, Sheet


def has_result(book: Book, name: str) -> bool:
    """Whether an earlier run wrote a sheet of this name."""
    return any(s.name.casefold() == name.casefold() and s.mark == "result" for s in book.sheets())


def emptied(book: Book, name: str, notice: str) -> list[Sheet]:
    """Return a sheet with only this notice, if an earlier run wrote one of this name."""
    sheet = Sheet(name, blocks=(Block(1, 1, [[notice]], ASIDE),), gridlines=False)
    return [sheet] if has_result(book, name) else []
