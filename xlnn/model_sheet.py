"""The hidden sheets on which a book keeps its models."""

from contextlib import suppress

from xlnn.books.base import Book
from xlnn.common.wording import first_few, suggestion
from xlnn.errors import StoredModelError
from xlnn.model.model import Model
from xlnn.model.store.format import decode
from xlnn.sheet import Block, Sheet, sheet_name

_PART = "model"


def model_sheet(name: str, lines: list[str]) -> Sheet:
    """The hidden sheet that holds an encoded model."""
    block = Block(1, 1, [[line] for line in lines])
    return Sheet(sheet_name(name, _PART), blocks=(block,), hidden=True)


def _stored_names(book: Book) -> dict[str, str]:
    """The sheet of each model, by the model's name as that sheet spells it."""
    return {
        sheet.name[: -len(_PART) - 1]: sheet.name
        for sheet in book.sheets()
        if sheet.name.casefold().endswith(f" {_PART}") and sheet.mark == "result"
    }


def _find_model(book: Book, name: str | None, hint: str | None = None) -> str:
    """Return the sheet of the named model, else of the only one, else of the one named `hint`."""
    stored = _stored_names(book)
    if name is None and len(stored) == 1:
        return next(iter(stored.values()))
    if wanted := name or hint:
        key = sheet_name(wanted, _PART).casefold()
        for sheet in book.sheets():
            if sheet.name.casefold() == key:
                return sheet.name
    if not stored:
        raise StoredModelError(
            f"{book.label} holds no trained model. Train one with xlnn fit, or name the workbook "
            "that holds it with --model-from."
        )
    if name is None:
        raise StoredModelError(
            f"{book.label} holds several models: {first_few(map(repr, stored), 12)}. "
            "Choose one with --name."
        )
    raise StoredModelError(f"{book.label} holds no model '{name}'. {suggestion(name, stored)}")


def load_model(book: Book, name: str | None, hint: str | None = None) -> Model:
    """Return the named model, else the book's only one, else the one named `hint`."""
    return _read(book, _find_model(book, name, hint))


def other_models(book: Book, name: str) -> list[Model]:
    """Return the book's models but this one. A damaged one is left for its own use to report."""
    models = []
    for sheet in _stored_names(book).values():
        if sheet.casefold() != sheet_name(name, _PART).casefold():
            with suppress(StoredModelError):
                models.append(_read(book, sheet))
    return models


def _read(book: Book, sheet: str) -> Model:
    grid = book.read(sheet)
    return decode(grid.cells[:, :1].ravel().tolist(), grid.sheet)
