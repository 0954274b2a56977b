"""The hidden sheets on which a book keeps its models."""

from contextlib import suppress

from xlnn.books.base import Book
from xlnn.common.wording import first_few, suggestion
from xlnn.errors import StoredModelError
from xlnn.model.model import Model
from xlnn.model.store.format import decode
from xlnn.reruns.naming import SheetNames, hashed_name, sheet_names
from xlnn.reruns.previous import Typed, previous_sheets
from xlnn.reruns.record import records
from xlnn.sheet import Block, Sheet
from xlnn.typed_cells import typed_on, with_typed_cutoffs

_PART = "model"


def model_sheet(names: SheetNames, lines: list[str]) -> Sheet:
    """The hidden sheet that holds an encoded model."""
    block = Block(1, 1, [[line] for line in lines])
    return Sheet(names(_PART), blocks=(block,), hidden=True)


def _stored_names(book: Book) -> dict[str, str]:
    """The sheet of each model, by the model's name: in full, or else as that sheet spells it."""
    full = {record.sheet.lower(): record.owner.name for record in records(book)}
    return {
        full.get(sheet.name.lower(), sheet.name[: -len(_PART) - 1]): sheet.name
        for sheet in book.sheets()
        if sheet.name.casefold().endswith(f" {_PART}") and sheet.mark == "result"
    }


def _find_model(book: Book, name: str | None, hint: str | None = None) -> str:
    """Return the sheet of the named model, else of the only one, else of the one named `hint`."""
    stored = _stored_names(book)
    if name is None and len(stored) == 1:
        return next(iter(stored.values()))
    if wanted := name or hint:
        sheets = {sheet.name.casefold(): sheet.name for sheet in book.sheets()}
        sheets |= {f"{full} {_PART}".casefold(): sheet for full, sheet in stored.items()}
        for spelling in (f"{wanted} {_PART}", hashed_name(wanted, _PART)):
            if found := sheets.get(spelling.casefold()):
                return found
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
    """Return the named model, else the book's only one, else the one named `hint`.

    It has the cut-off that is typed on its summary.
    """
    sheet = _find_model(book, name, hint)
    model = _read(book, sheet)
    names = sheet_names(book, model.name)
    if names(_PART).lower() != sheet.lower() or all(h.task != "binary" for h in model.heads):
        return model  # a model whose sheet was renamed has parted from its summary
    return with_typed_cutoffs(model, typed_on_summary(book, names))


def typed_on_summary(book: Book | None, names: SheetNames) -> Typed:
    """Return what a user typed on the summary of these names."""
    if (summary := previous_sheets(book).get(names("summary").lower())) is None:
        return {}
    return typed_on(summary, released_model(book, names))


def released_model(book: Book | None, names: SheetNames) -> Model | None:
    """Return the model of these names if xlnn 0.1 stored it, since only it can say what it is."""
    earlier = previous_sheets(book).get(names(_PART).lower())
    if earlier and not earlier.record:
        with suppress(StoredModelError):
            return _read(earlier.book, earlier.info.name)
    return None


def other_models(book: Book | None, names: SheetNames) -> list[Model]:
    """Return the book's models but this one. A damaged one is left for its own use to report."""
    if book is None:
        return []
    models = []
    for sheet in _stored_names(book).values():
        if sheet.lower() != names(_PART).lower():
            with suppress(StoredModelError):
                models.append(_read(book, sheet))
    return models


def _read(book: Book, sheet: str) -> Model:
    grid = book.read(sheet)
    return decode(grid.cells[:, :1].ravel().tolist(), grid.sheet)
