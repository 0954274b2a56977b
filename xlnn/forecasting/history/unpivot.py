"""Stack columns that hold the same kind of amount: one for each period, or for each series."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlnn.forecasting.history.measures import common_words
from xlnn.table.base import Column, ColumnType, Table
from xlnn.table.cells.calendar_words import month_number
from xlnn.table.cells.dates import read_date
from xlnn.table.cells.periods import read_period
from xlnn.table.cells.scan import plain_text, scan_column
from xlnn.table.locate.header_names import unique_names
from xlnn.table.places import Place
from xlnn.table.timeline import Timeline
from xlnn.table.types.columns import build_column
from xlnn.table.types.convert import convert

_FEWEST_PERIODS = 3
_MOST_IN_A_YEAR = 53  # a count that goes no higher numbers the weeks or months of each year
_NUMBER = ColumnType("number")


def period_columns(table: Table, timelines: Sequence[Timeline]) -> dict[str, str]:
    """Return the periods that head columns, by header; none unless the table is laid out so.

    Where months stand beside quarters or years, the most numerous kind is taken. The others are
    their totals.
    """
    headers = [column.name for column in table.columns if column.type.kind != "date"]
    dated = [header for header in headers if re.search(r"\d", header)] or headers
    uses = Counter(word for header in dated for word in common_words([header]))
    shared = [w for w, n in uses.items() if 2 * n > len(dated) and not month_number(w.casefold())]
    kinds: dict[str, tuple[str, tuple[str, bool]]] = {}
    for header in headers:
        for text in (_without_count(header), header, _without(header, shared)):
            if (kind := _period_kind(text)) and _holds_amounts(table[header]):
                kinds.setdefault(header, (text, kind))
    if not kinds:
        return {}
    (per, has_year), count = Counter(kind for _, kind in kinds.values()).most_common(1)[0]
    # Beside dates, P1 and P2 are products and 2001 and 2002 are codes. Beside months, years aren't.
    finer = [timeline for timeline in timelines if timeline.per != "year"]
    finer = [timeline for timeline in finer if timeline.names[0] not in kinds]  # 'FY24' is no count
    is_dated = any(t.has_year and np.nanmax(t.values) > _MOST_IN_A_YEAR for t in finer)
    if count < _FEWEST_PERIODS - (not timelines) or (finer and not has_year):
        return {}
    if is_dated and per == "year":
        return {}
    return {header: text for header, (text, kind) in kinds.items() if kind == (per, has_year)}


def period_header(periods: Sequence[str]) -> str:
    """Return a name for the column that the periods are stacked into."""
    per, has_year = _period_kind(periods[0]) or ("", True)
    return per.capitalize() if per == "year" or not has_year else "Period"


def stacked(
    table: Table, labels: dict[str, str], kept: Sequence[Column], names: tuple[str, str]
) -> Table:
    """Return a long table: the `kept` columns, then one of the `labels`, then one of amounts."""
    amounts = [table[header] for header in labels]
    *_, label_name, amount_name = unique_names(
        [*(column.name for column in kept), *names], range(1, len(kept) + 3)
    )
    cells = np.array([_as_cell(text) for text in labels.values()], object)
    place = Place("", label_name, None, np.arange(len(cells)))
    label = build_column(scan_column(cells), place)
    rows, columns = np.divmod(np.arange(len(table.rows) * len(amounts)), len(amounts))
    values = np.column_stack([_numbers(column) for column in amounts]).ravel()
    first = max(amounts, key=lambda column: column.type.kind == "number")
    amount = replace(
        first,
        type=first.type if first.type.kind == "number" else _NUMBER,
        name=amount_name,
        values=values,
        cells=values,
        unreadable=np.zeros(len(rows), bool),
    )
    every = (*(column.take(rows) for column in kept), label.take(columns), amount)
    return replace(table, rows=table.rows[rows], columns=every, index=None, places=None)


def _period_kind(text: str) -> tuple[str, bool] | None:
    """Return what a header divides time into, and whether it says which year."""
    period = read_period(text)
    if period and (period.per != "month" or period.year is None):
        return period.per, period.year is not None
    return ("date", True) if period or read_date(plain_text(text)) else None


def _without(header: str, words: Sequence[str]) -> str:
    for word in words:
        header = header.replace(word, "")
    return header.strip(" _-:()")


def _without_count(header: str) -> str:
    """A second year's 'Jan' has been named 'Jan 2'."""
    return re.sub(r"(?<=\w\w) \d$", "", header)


def _as_cell(text: str) -> str | float:
    return float(text) if text.isdecimal() and not text.startswith("0") else text


def _holds_amounts(column: Column) -> bool:
    """A period of little but dashes and ones is read as labels, though it holds amounts."""
    return column.type.kind == "number" or not convert(_NUMBER, column.cells)[1].any()


def _numbers(column: Column) -> NDArray[Any]:
    return column.values if column.type.kind == "number" else convert(_NUMBER, column.cells)[0]
