"""Decide what may be added up: the rows of a period, and the series into a total."""

from typing import cast

import numpy as np

from xlnn.forecasting.calendar import WEEK
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.rows import Floats
from xlnn.forecasting.history import measures
from xlnn.forecasting.history.grid import SUMS, Combine
from xlnn.forecasting.history.layout import LongTable
from xlnn.forecasting.history.records import Records
from xlnn.table.base import Finding
from xlnn.table.cells.labels import as_text
from xlnn.table.places import about_rows

_MOST_MEASURES = 50
_CARRIED_OVER = 0.5  # the correlation of each row with the next, in a balance or a quoted price
_NEARLY_THE_REST = (0.8, 1.5)  # a series called Total, as a multiple of the sum of the others
_HOW = {
    "sum": "The rows of each {} were added up.",
    "mean": "The rows of each {} were averaged.",
    "last": "The last row of each {} was taken.",
    "count": "The rows of each {} were counted.",
}


def choose_combine(long: LongTable, records: Records, asked: str | None) -> Combine:
    """Add the rows up, unless that means nothing, as it does of a price or a balance."""
    if long.counts_rows:
        return "count"
    if asked:
        return cast(Combine, asked)
    target = long.target
    # Among transactions, each invoice may have a balance of its own, and each sale a price.
    stand_alone = records.periods.are_transactions and not _carries_over(records)
    if measures.is_stock(target.name):
        return "sum" if stand_alone else "last"
    if stand_alone and measures.is_what_was_paid(target, long.others):
        return "sum"
    return "mean" if measures.is_rate(target) else "sum"


def adds_up(long: LongTable, records: Records, combine: Combine) -> bool:
    """Whether the series are the parts of a whole, and not prices, or Revenue and Costs."""
    are_takings = records.periods.are_transactions and combine == "sum"
    if combine == "mean" or (measures.is_rate(long.target) and not are_takings):
        return False
    sizes = np.bincount(records.series, np.abs(rows.or_zero(records.values)))
    low, high = _NEARLY_THE_REST
    for labels in records.by.values():
        names, places = np.unique_inverse([as_text(label) for label in labels])
        if len(names) <= _MOST_MEASURES and measures.are_measures(names.tolist()):
            return False
        # A total that holds more than the listed parts has not been left out.
        named = np.array([measures.is_total(name) for name in names.tolist()])[places]
        if low * sizes[~named].sum() < sizes[named].sum() < high * sizes[~named].sum():
            return False
    return True


def _carries_over(records: Records) -> bool:
    """Whether each row's value is close to that of the row before it in its series."""
    order = np.lexsort((records.dates, records.series))
    order = order[~np.isnan(records.values[order])]
    values, series = records.values[order], records.series[order]
    values = values - np.bincount(series, values)[series] / np.bincount(series)[series]
    return bool(values[1:] @ values[:-1] >= _CARRIED_OVER * (values @ values))


def about_combining(
    long: LongTable, records: Records, counts: Floats, combine: Combine, asked: str | None
) -> list[Finding]:
    """Say how rows were joined. `counts` has the (S, T) rows in each period."""
    periods, name = records.periods, records.periods.calendar.name
    if counts.max() <= 1 and not periods.are_transactions:
        return []
    how = _HOW[combine].format(name)
    message = f"{how} Change that with --combine."
    if combine not in SUMS and not asked:
        kind = "a balance" if combine == "last" else "a price or a rate"
        message = f"'{long.target.name}' seems to be {kind}. {how} To add them, give --combine sum."
    if periods.are_transactions:
        return [Finding(f"Took the rows as transactions. {message}", warning=False)]
    own = periods.own.calendar if periods.own else None
    if own and own.unit == "m" and own.step >= WEEK and periods.calendar.unit == "M":
        uneven = (
            f" A {own.name} counts wholly towards the {name} of its date, so some have one more."
        )
        return [Finding(message + uneven)]
    if own or len(records.key) > len(records.by):
        return [Finding(message, warning=False)]
    cells = records.series * (np.ptp(records.ordinals) + 1) + records.ordinals
    known = ~np.isnan(records.values)
    _, places, repeats = np.unique(cells[known], return_inverse=True, return_counts=True)
    repeated = np.unique(long.table.rows[records.rows[known][repeats[places] > 1]])
    return [about_rows(f"The same {name} comes more than once, in {{rows}}. {message}", repeated)]
