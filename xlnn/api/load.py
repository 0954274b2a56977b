"""Find the stored model that a job is to use."""

from pathlib import Path

from xlnn.books import open_book
from xlnn.books.base import Book
from xlnn.model.model import Model
from xlnn.model_sheet import load_model
from xlnn.settings import Settings


def load(source: object, name: str | None = None) -> Model:
    """Return a book's stored model. The name is optional when it holds only one."""
    return stored_model(open_book(source), Settings(name=name))


def stored_model(book: Book, settings: Settings) -> Model:
    """Return the model that `name`, `model-from` and `sheet` point to."""
    if settings.model_from:
        book = open_book(settings.model_from)
    elif not book.holds_data and book.destination and Path(book.destination).exists():
        # A file that cannot take sheets has its models in the workbook beside it.
        book = open_book(book.destination)
    return load_model(book, settings.name, hint=settings.sheet)
