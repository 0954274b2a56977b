"""What a column's own cells show of its decimal mark and its order of day and month."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from xlnn.table.base import Indexes, Mask
from xlnn.table.cells.scan import DATE, DATE_TEXT, ColumnScan

DecimalMark = Literal[".", ","]
Span = tuple[float, float]  # the least and the greatest number seen in training
Order = Literal["dmy", "mdy", "ymd"]
T = TypeVar("T")

_SLIPS = 0.1  # up to this share of the telling cells may disagree, and count as typing mistakes
_FEWEST_MONTHS = 6
_LEEWAY = 3  # new numbers may be so many times larger or smaller than any in training
_FEWEST_FOR_SPAN = 10  # dates, for their span to say anything of their order
_MUCH_CLOSER = 5  # times
_FEWEST_SWAPPED = 5
_AS_ORDERLY = 1.2  # swapped back, the dates may jump about so many times as much as they did


@dataclass(frozen=True)
class Vote(Generic[T]):
    """The convention that a column's cells choose, or why they choose none."""

    choice: T | None = None
    open: Indexes | None = None  # without a choice, the rows that could be read either way
    clash: tuple[int, int] | None = None  # two rows that follow different conventions


def _count_votes(first: T, for_first: Mask, second: T, for_second: Mask, either: Mask) -> Vote[T]:
    first_votes, second_votes = int(for_first.sum()), int(for_second.sum())
    if (
        min(first_votes, second_votes) > max(1, _SLIPS * (first_votes + second_votes))
        or first_votes == second_votes > 0
    ):
        return Vote(clash=(int(for_first.argmax()), int(for_second.argmax())))
    if first_votes or second_votes:
        return Vote(first if first_votes > second_votes else second)
    return Vote(open=np.flatnonzero(either) if either.any() else None)


def decimal_mark(scan: ColumnScan) -> Vote[DecimalMark]:
    """Let the numbers that only one decimal mark can read choose between the two."""
    if scan.comma is scan.point:
        return Vote()
    point, comma = ~np.isnan(scan.point), ~np.isnan(scan.comma)
    either = point & comma & (scan.point != scan.comma)
    return _count_votes(".", point & ~comma, ",", comma & ~point, either)


def mark_that_fits(scan: ColumnScan, span: Span) -> DecimalMark | None:
    """Return the only decimal mark, if any, that brings numbers such as 2.125 near a known span."""
    if (rows := decimal_mark(scan).open) is None:
        return None
    low, high = span
    least, most = max(low, -high, 0) / _LEEWAY, max(high, -low) * _LEEWAY
    point, comma = (
        least <= np.median(np.abs(side[rows])) <= most for side in (scan.point, scan.comma)
    )
    return None if point == comma else "." if point else ","


def day_order(scan: ColumnScan, expected: Order | None = None) -> Vote[Order]:
    """Let the dates that only one order can read choose it. `expected` is a stored order."""
    typed = scan.kinds == DATE_TEXT
    if scan.dates is None or not typed.any():
        return Vote()
    dmy, mdy, ymd = ~np.isnat(scan.dates.T) & typed
    # 24/01/31 is taken to start with its year only where nothing else reads the column.
    if ymd.sum() > max(dmy.sum(), mdy.sum()) or (expected == "ymd" and ymd.sum() == typed.sum()):
        return Vote("ymd")
    if expected is None and ymd.sum() == typed.sum() >= _FEWEST_FOR_SPAN:
        # But it is in doubt where that puts the dates much closer together.
        spans = np.ptp(scan.dates[typed].view(np.int64).astype(float), axis=0)
        if _MUCH_CLOSER * spans[2] < spans[0 if dmy.sum() >= mdy.sum() else 1]:
            return Vote(open=np.flatnonzero(typed))
    either = dmy & mdy & (scan.dates[:, 0] != scan.dates[:, 1])
    vote: Vote[Order] = _count_votes("dmy", dmy & ~mdy, "mdy", mdy & ~dmy, either)
    if vote.open is not None and expected is None:
        orders: tuple[Order, ...] = ("dmy", "mdy")
        for place, order in enumerate(orders):
            if _are_months(scan.dates[dmy & mdy, place]):
                return Vote(order)
    return vote


def _are_months(dates: NDArray[np.datetime64]) -> bool:
    """Whether they are evenly spaced firsts of months, over the turn of a year.

    Read the other way, they would be the first days of one January and then of the next.
    """
    months = np.unique(dates.astype("datetime64[M]"))
    if len(months) < _FEWEST_MONTHS or not np.isin(dates, months).all():
        return False
    steps = np.diff(months.astype(np.int64))
    is_even = (steps == steps.min()).mean() >= 1 - 2 * _SLIPS
    return bool(is_even and np.ptp(months.astype("datetime64[Y]").astype(np.int64)))


def swapped_by_excel(scan: ColumnScan, dates: NDArray[np.datetime64]) -> int | None:
    """Return a row whose real date seems to have had its day and month exchanged.

    Excel, given dates in the other order than its own, converts those whose day could be a month
    and leaves the rest as text. So every real date has a day up to 12, and no typed one does.
    """
    real, typed = scan.kinds == DATE, scan.kinds == DATE_TEXT
    if scan.dates is None or min(real.sum(), typed.sum()) < _FEWEST_SWAPPED:
        return None
    months = dates.astype("datetime64[M]")
    day = (dates.astype("datetime64[D]") - months).astype(np.int64)
    month = months.astype(np.int64) % 12
    one_order = np.isnat(scan.dates[typed, :2]).any(axis=1)
    moved = real & (day != month)
    if not one_order.all() or (day[real] >= 12).any() or moved.sum() < _FEWEST_SWAPPED:
        return None
    mended = dates.copy()
    mended[real] = (months + (day - month))[real].astype("datetime64[D]") + month[real]
    known = ~np.isnat(dates)
    before, after = (np.abs(np.diff(days[known]).astype(float)).sum() for days in (dates, mended))
    return int(moved.argmax()) if after < _AS_ORDERLY * before else None
