"""Make a typed column of a scanned one, or say why its cells cannot be read without a guess."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.common.yes_no import NO, YES
from xlnn.errors import DataError
from xlnn.table.base import Column, ColumnType, Mask
from xlnn.table.cells.labels import as_text, label_key
from xlnn.table.cells.scan import (
    BLANK,
    BOOL,
    DATE,
    DATE_TEXT,
    ERROR,
    NUMBER,
    NUMBER_TEXT,
    ColumnScan,
)
from xlnn.table.places import Place, listing, shown
from xlnn.table.types.amounts import KINDS, find_amounts
from xlnn.table.types.convert import adapted, read_as, respelt
from xlnn.table.types.decimal_and_day_order import (
    DecimalMark,
    Vote,
    day_order,
    decimal_mark,
    swapped_by_excel,
)
from xlnn.table.types.dtypes import DtypeRequest
from xlnn.table.types.inference import infer_type, label_type, unit_of
from xlnn.table.types.lookalikes import looks_like
from xlnn.table.types.short_dates import find_short_dates, with_years_chosen

_USUAL_MARKS: dict[str, DecimalMark] = {",": ".", ";": ","}  # by delimiter
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class TextFile:
    """What is known of a file in which every cell is text."""

    delimiter: str
    # One program wrote all its columns, so they can speak for each other.
    decimal: DecimalMark | None
    fitting: DecimalMark | None = None  # that which brings its numbers near a model's training
    is_one_column: bool = False  # so that its delimiter shows nothing


def build_column(scan: ColumnScan, place: Place, *, stored: ColumnType | None = None) -> Column:
    """Read a column as the stored type, or else as its own."""
    return read_column(scan, place, request=None, stored=stored, text_file=None)[0]


def read_column(
    scan: ColumnScan,
    place: Place,
    *,
    request: DtypeRequest | None,
    stored: ColumnType | None,
    text_file: TextFile | None,
) -> tuple[Column, ColumnScan]:
    """Read a column as the type that was asked for, else the stored one, else its own.

    Also return the cells as they were read in the end.
    """
    asked = request if request and request.dtype != "object" else None  # which changes no cell
    if stored and asked and asked.type.kind != stored.kind:
        stored = None
    if stored:
        scan = respelt(stored, scan)
        type, reason = _as_in_training(stored, scan, text_file), "It is read as it was in training."
    else:
        scan, type, reason = _own_type(scan, place.name, asked)
    if request and (request.type.decimal or request.type.day_order):
        type = replace(type, decimal=request.type.decimal, day_order=request.type.day_order)
    elif type.kind == "number":
        is_weighed = stored and stored.decimal  # against the file, which has no more to say
        type = _with_decimal_mark(type, scan, place, None if is_weighed else text_file)
    elif type.kind == "date":
        type = _with_day_order(type, scan, place)
    if type.kind == "date" and not stored and scan.holds(DATE_TEXT).any():
        type = with_years_chosen(type, place.name, scan, read_as(type, scan)[0])
    if type.kind == "category" and not type.tick and _only_plain_numbers(scan):
        scan = replace(scan, cells=np.where(np.isnan(scan.point), scan.cells, scan.point))
    values, unreadable = read_as(type, scan)
    if asked:
        _check(asked, scan, place, values, unreadable)
    is_labels = type.kind in ("category", "text") and not (stored or asked)
    column = Column(
        place.name,
        place.position,
        type,
        values,
        _cells_to_copy(type, scan, values, text_file is not None),
        unreadable,
        reason + _convention(type),
        dtype=request.dtype if request else None,
        looks_like=looks_like(place.name, scan) if is_labels else "",
    )
    return column, scan


def _own_type(
    scan: ColumnScan, name: str, asked: DtypeRequest | None
) -> tuple[ColumnScan, ColumnType, str]:
    """Return the cells as their whole column explains them, their type, and the reason for it."""
    unit, dates = "", None
    if asked is None or asked.type.kind == "date":
        scan, dates = find_short_dates(name, scan, asked=asked is not None)
    if not dates and (asked is None or asked.type.kind == "number"):
        scan, unit = find_amounts(scan)
    if asked:
        type, reason = _requested(asked, scan), f"It was asked for as {asked.spelling}."
    else:
        type, reason = infer_type(name, scan)
    if unit and type.kind == "number":
        type = replace(type, unit=unit)
    return scan, dates if dates and type.kind == "date" else type, reason


def _as_in_training(stored: ColumnType, scan: ColumnScan, text_file: TextFile | None) -> ColumnType:
    """Return the stored type, with the decimal mark of the new cells, or none if it is in doubt."""
    vote = decimal_mark(scan)
    if not text_file or stored.kind != "number" or vote.choice:
        return adapted(stored, scan)
    if text_file.decimal or vote.open is None:
        return replace(stored, decimal=text_file.decimal or stored.decimal)
    row = vote.open[0]
    typed: DecimalMark = "." if abs(scan.point[row]) < abs(scan.comma[row]) else ","
    # A file keeps its decimal mark apart from its delimiter: 2.125,a or 2,125;a.
    usual = None if text_file.is_one_column else _USUAL_MARKS.get(text_file.delimiter)
    if stored.decimal and usual in (typed, stored.decimal):
        return replace(stored, decimal=usual)
    return replace(
        stored, decimal=text_file.fitting or (typed if typed == stored.decimal else None)
    )


def _requested(request: DtypeRequest, scan: ColumnScan) -> ColumnType:
    if request.type.kind == "number":
        return replace(request.type, unit=unit_of(scan))
    if request.dtype.startswith("bool"):
        ticked = request.dtype == "bool" and label_type(scan)[0].tick
        return ColumnType("category", tick=ticked, answers=(False, True))
    if request.type.kind == "category":
        return replace(request.type, cased=label_type(scan)[0].cased)
    return request.type


def _only_plain_numbers(scan: ColumnScan) -> bool:
    """Whether the labels are numbers typed as text, that would be typed the same way again."""
    typed = scan.kinds == NUMBER_TEXT
    if not typed.any() or not scan.holds(NUMBER_TEXT, NUMBER, BLANK, ERROR).all():
        return False
    pairs = set(zip(scan.cells[typed].tolist(), scan.point[typed].tolist(), strict=True))
    return all(label_key(text) == as_text(number) for text, number in pairs)


def _refuse_a_clash(vote: Vote[Any], scan: ColumnScan, place: Place, what: str) -> None:
    if vote.clash:
        one, other = (f"{place.cell(row)} holds {shown(scan.cells[row])}" for row in vote.clash)
        raise DataError(
            f"{place.at(vote.clash[1])}: column '{place.name}' mixes two {what}. {one}, but "
            f"{other}. Retype them one way, or keep them as text with {place.dtype('text')}."
        )


def _undecided(rows: NDArray[Any], scan: ColumnScan, place: Place) -> str:
    first = int(rows[0])
    others = listing([place.cell(row) for row in rows[1:4]], len(rows) - 1)
    also = f" (as also in {others})" if others else ""
    return (
        f"{place.at(first)}: {shown(scan.cells[first])} in column "
        f"'{place.name}' can be read in two ways{also}, and no other cell settles it."
    )


def _with_decimal_mark(
    type: ColumnType, scan: ColumnScan, place: Place, text_file: TextFile | None
) -> ColumnType:
    vote = decimal_mark(scan)
    _refuse_a_clash(vote, scan, place, "decimal marks")
    if type.decimal or vote.open is None:
        return replace(type, decimal=type.decimal or vote.choice)
    row = vote.open[0]
    point, comma = float(scan.point[row]), float(scan.comma[row])
    if text_file and text_file.decimal:
        return replace(type, decimal=text_file.decimal)
    if text_file and text_file.delimiter == "," and abs(point) < abs(comma):
        return replace(type, decimal=".")
    raise DataError(
        f"{_undecided(vote.open, scan, place)} Give {place.dtype('float:.')} if it is "
        f"{as_text(point)}, or {place.dtype('float:,')} if it is {as_text(comma)}."
    )


def _with_day_order(type: ColumnType, scan: ColumnScan, place: Place) -> ColumnType:
    vote = day_order(scan, type.day_order)
    _refuse_a_clash(vote, scan, place, "orders of day and month")
    type = replace(type, day_order=type.day_order or vote.choice)
    if type.day_order is None and vote.open is not None:
        raise DataError(
            f"{_undecided(vote.open, scan, place)} Give {place.dtype('date:dmy')} if the day "
            f"comes first, or {place.dtype('date:mdy')} if the month does (date:ymd for the year)."
        )
    if vote.choice and (row := swapped_by_excel(scan, read_as(type, scan)[0])) is not None:
        raise DataError(
            f"{place.at(row)}: Excel seems to have swapped day and "
            f"month in column '{place.name}'. Every date up to the 12th is a real date, and every "
            "later one was left as text. Import the column again with the right date order, or, "
            f"if the dates are right, give {place.dtype(f'date:{vote.choice}')}."
        )
    return type


def _check(
    request: DtypeRequest, scan: ColumnScan, place: Place, values: NDArray[Any], unreadable: Mask
) -> None:
    """Refuse the first cell that the type asked for cannot hold."""
    wrong = unreadable & (scan.kinds != ERROR)
    remedy = f"Type the {request.type.kind}, clear the cell"
    if request.whole and not wrong.any():
        limits = np.iinfo(request.dtype.lower())
        wrong = (values != np.rint(values)) | (values < limits.min) | (values > limits.max)
        if request.dtype[0].isupper():
            wrong &= ~np.isnan(values)
        remedy = f"Type a whole number that fits, give {place.dtype('float')}"
    elif request.dtype.startswith("bool"):
        allowed = {*YES, *NO} | ({"none"} if request.dtype == "boolean" else set())
        wrong = np.array([label_key(value) not in allowed for value in values.tolist()])
        remedy = "Type TRUE or FALSE"
    if wrong.any():
        row = int(wrong.argmax())
        holds = "is blank" if scan.kinds[row] == BLANK else f"holds {shown(scan.cells[row])}"
        raise DataError(
            f"{place.at(row)}: column '{place.name}' was asked for "
            f"as {request.spelling}, but this cell {holds}. {remedy}, or drop "
            f"{place.dtype(request.spelling)}."
        )


def _cells_to_copy(
    type: ColumnType, scan: ColumnScan, values: NDArray[Any], from_text: bool
) -> NDArray[Any]:
    cells = scan.cells
    if type.kind in ("number", "date"):
        if scan.holds(BLANK, NUMBER if type.kind == "number" else DATE).all():
            return values
        if from_text and not (type.kind == "number" and _typed_as_times(scan)):
            unread = np.isnan(values) & (scan.kinds != BLANK)
            if not unread.any():
                return values
            cells = np.where(unread, cells, values.astype(object))
    elif from_text and type.kind == "category" and not type.tick:
        cells = np.where(scan.kinds == BOOL, values, cells)
    # A copy, since a view would keep every cell of the sheet alive.
    return np.where(scan.kinds == BLANK, np.array(None), cells)


def _typed_as_times(scan: ColumnScan) -> bool:
    return ":" in str(scan.cells[(scan.kinds == NUMBER_TEXT).argmax()])


def _convention(type: ColumnType) -> str:
    if type.day_order:
        return f" Those typed as text are read {_ORDER_WORDS[type.day_order]}."
    comma = " The decimal mark is a comma." if type.decimal == "," else ""
    if type.unit in KINDS:
        return f"{comma} {KINDS[type.unit]}"
    return comma + (f" The unit is {type.unit}." if type.unit else "")
