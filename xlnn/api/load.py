"""Find the stored model that a job is to use, and read a sheet as that model expects."""

from dataclasses import replace
from pathlib import Path

from xlnn.books import open_book
from xlnn.books.base import Book, takes_sheets
from xlnn.errors import StoredModelError
from xlnn.model.model import Model
from xlnn.model.store.format import decode
from xlnn.model_sheet import load_model
from xlnn.report.results import FitResult
from xlnn.settings import Settings
from xlnn.table import read_table
from xlnn.table.base import Table


def load(source: object, name: str | None = None) -> Model:
    """Return the model of a book, or of a fit's result. With only one, the name is optional."""
    return _model_in(source, Settings(name=name))


def stored_model(book: Book, settings: Settings) -> Model:
    """Return the model that `name`, `model-from` and `sheet` point to."""
    return _model_in(book if settings.model_from is None else settings.model_from, settings)


def read_for_model(book: Book, settings: Settings, model: Model) -> Table:
    """Read a table with the column types that the model was trained on."""
    items = (*model.inputs, *model.sources)
    spans = {item.name: (item.low, item.high) for item in items if item.type.kind == "number"}
    # Naming the features lets a column that the model does not use be as untidy as it likes.
    settings = replace(settings, features=tuple(item.name for item in items))
    return read_table(book, settings, types=dict(model.types), spans=spans, predictions=True)


def _model_in(holder: object, settings: Settings) -> Model:
    if isinstance(holder, Model):
        return holder
    if isinstance(holder, FitResult):
        return decode(list(holder.stored))
    book = open_book(holder)
    if not book.holds_data and book.destination and Path(book.destination).exists():
        # A file that cannot take sheets has its models in the workbook beside it.
        book = open_book(book.destination)
    elif not takes_sheets(book):
        raise StoredModelError(
            "A DataFrame holds no trained model. Pass what xlnn.fit returned, or the workbook that "
            "it wrote, as model_from."
        )
    return load_model(book, settings.name, hint=settings.sheet)
