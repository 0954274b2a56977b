"""Read a value that is typed in an option, as a cell of its column would be read."""

from collections.abc import Sequence

import numpy as np

from xlnn.common.wording import suggestion
from xlnn.errors import OptionError
from xlnn.model.inputs import label_text, to_numbers
from xlnn.table import convert, label_key
from xlnn.table.base import ColumnType, Label

_QUOTES = "\"'“”‘’"


def read_amount(text: str, kind: ColumnType) -> float | None:
    """Return a number, or a date's serial number. None if the text is neither."""
    cell: object = text.strip().strip(_QUOTES)
    if kind.kind == "number":
        try:  # a point is a decimal point here, whatever the column's own cells use
            cell = float(str(cell))
        except ValueError:
            kind = ColumnType("number", kind.decimal or ".", unit=kind.unit)
    number = float(to_numbers(convert(kind, np.array([cell], object))[0])[0])
    return number if np.isfinite(number) else None


def read_label(text: str, kind: ColumnType, labels: Sequence[Label], column: str) -> int:
    """Return the place of the typed label among `labels`, or refuse one that is not there."""
    places = {label_key(label): place for place, label in enumerate(labels)}
    for spelling in (text.strip(), text.strip().strip(_QUOTES)):
        (value,) = convert(kind, np.array([spelling], object))[0].tolist()
        for key in (label_key(spelling), label_key(value)):
            if key in places:
                return places[key]
    nearest = suggestion(text.strip(), map(label_text, labels))
    raise OptionError(
        f"Column '{column}' has no value '{text.strip()}' in the rows that the model learnt from. "
        f"{nearest}"
    )
