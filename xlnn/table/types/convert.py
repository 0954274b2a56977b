"""Read cells as a type that is already decided."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.common.yes_no import NO, TRUE_IN_EXPRESSIONS, UNTICKED, YES
from xlnn.table.base import ColumnType, Label, Mask
from xlnn.table.cells.dates import NO_DATE, ORDERS, date_of_number
from xlnn.table.cells.labels import as_label, as_text, cased_key, commonest_labels, label_key
from xlnn.table.cells.numbers import MEASURE, unit_key
from xlnn.table.cells.scan import (
    BLANK,
    BOOL,
    ERROR,
    MISSING,
    ColumnScan,
    distinct,
    scan_column,
    visible,
)
from xlnn.table.types.amounts import read_amounts
from xlnn.table.types.decimal_and_day_order import day_order, decimal_mark
from xlnn.table.types.short_dates import read_short_dates, with_years


def convert(type: ColumnType, cells: NDArray[np.object_]) -> tuple[NDArray[Any], Mask]:
    """Return the cells as `Column.values`, and which of them could not be read."""
    if type.kind == "number" and all(cell.__class__ is float for cell in cells):
        numbers = cells.astype(np.float64)
        infinite = np.isinf(numbers)
        numbers[infinite] = np.nan
        return numbers, infinite
    scan = respelt(type, scan_column(cells))
    return read_as(adapted(type, scan), scan)


def respelt(type: ColumnType, scan: ColumnScan) -> ColumnScan:
    """Read again the cells that mean something only in a column of this type."""
    if type.kind == "number":
        return read_amounts(scan, type.unit)
    return read_short_dates(scan, type) if type.kind == "date" else scan


def adapted(type: ColumnType, scan: ColumnScan) -> ColumnType:
    """Return a stored type, with the convention that these cells show if they show one."""
    if type.kind == "number":
        return replace(type, decimal=decimal_mark(scan).choice or type.decimal)
    if type.kind == "date":
        return replace(type, day_order=day_order(scan, type.day_order).choice or type.day_order)
    return type


def read_as(type: ColumnType, scan: ColumnScan) -> tuple[NDArray[Any], Mask]:
    """Return the scanned cells as `Column.values`, and which of them could not be read."""
    if type.kind in ("category", "text"):
        return _labels(type, scan), scan.kinds == ERROR
    values = _numbers(type, scan) if type.kind == "number" else _dates(type, scan)
    return values, np.isnan(values) & ~scan.holds(BLANK, MISSING)


def _numbers(type: ColumnType, scan: ColumnScan) -> NDArray[np.float64]:
    numbers = (scan.comma if type.decimal == "," else scan.point).copy()
    if type.decimal is None and scan.comma is not scan.point:
        numbers[np.abs(scan.point) > np.abs(scan.comma)] = np.nan  # 1,234 could be either
    if scan.units is not None:
        percent = scan.units == "%"
        if type.unit == "%":
            numbers[percent] = np.round(numbers[percent] * 100, 12)
        numbers[~in_unit(scan, type.unit)] = np.nan
    if (flags := scan.kinds == BOOL).any():
        numbers[flags] = [label_key(cell) == "true" for cell in scan.cells[flags]]
    return numbers


def in_unit(scan: ColumnScan, unit: str) -> Mask:
    """Which cells carry no unit but this one. Bare numbers may be money, but not kilograms."""
    if scan.units is None:
        return np.ones(len(scan.cells), bool)
    found, places = distinct(scan.units.tolist())
    same = ("", unit_key(unit))
    fits = [unit_key(mark) in same or not (unit or MEASURE.fullmatch(mark)) for mark in found]
    return np.array(fits)[places]


def _dates(type: ColumnType, scan: ColumnScan) -> NDArray[np.datetime64]:
    if scan.dates is None:
        dates = np.full(len(scan.cells), NO_DATE).view("datetime64[us]")
    else:
        dates = scan.dates[:, ORDERS.index(type.day_order or "dmy")].copy()
        if type.day_order is None:
            dates[dates != scan.dates[:, 1]] = np.datetime64("NaT")
    if (counted := ~np.isnan(scan.numbers)).any():
        stamps = [date_of_number(number) for number in scan.numbers[counted].tolist()]
        dates[counted] = np.array(stamps, np.int64).view("datetime64[us]")
    return with_years(type, scan, dates)


def _labels(type: ColumnType, scan: ColumnScan) -> NDArray[np.object_]:
    values = np.full(len(scan.cells), None, object)
    filled = scan.kinds > ERROR
    found, places = scan.spellings
    labels: list[Label]
    if type.tick:
        values[scan.kinds == BLANK] = False
        labels = [_ticked(cell, type.mark) for cell in found]
    elif type.kind == "text":
        labels = [visible(as_text(cell)) for cell in found]
    else:
        labels = [as_label(cell) for cell in found]
        keys = list(map(cased_key if type.cased else label_key, labels))
        chosen = commonest_labels(labels, keys, np.bincount(places))
        if type.answers:
            chosen |= dict.fromkeys(NO, type.answers[0]) | dict.fromkeys(YES, type.answers[1])
        labels = [chosen[key] for key in keys]
    values[filled] = np.array(labels, object)[places]
    return values


def _ticked(cell: object, mark: str) -> Label:
    """Return whether a cell is ticked, or its own label if the column never had such an answer."""
    key = label_key(cell)
    if key in UNTICKED:
        return False
    return True if key in (mark, *TRUE_IN_EXPRESSIONS) or not mark else as_label(cell)
