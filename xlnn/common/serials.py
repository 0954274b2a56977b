"""Dates as Excel holds them: serial numbers, which count days from the workbook's epoch.

Inside xlnn a serial number always counts from 30 December 1899. Only the cells of a workbook
can count from 1904, or skip over the 29 February 1900 that Excel believes in.
"""

from __future__ import annotations

import datetime as dt
from typing import Any

import numpy as np
from numpy.typing import NDArray

DAY = dt.timedelta(days=1)
SECONDS_A_DAY = 86_400
EPOCH = dt.datetime(1899, 12, 30)
EPOCH_1904 = dt.datetime(1904, 1, 1)

FIRST_DAY = 2  # 1 January 1900, the first that Excel shows
MARCH_1900 = 61  # from this day on, Excel's count agrees with the calendar
UNIX_EPOCH = 25_569  # 1 January 1970
LAST_DAY = 2_958_465  # 31 December 9999
_YEAR_1 = -693_593  # the first day that Python can hold


def epoch(date1904: bool) -> dt.datetime:
    """Return the moment from which a workbook counts."""
    return EPOCH_1904 if date1904 else EPOCH


def to_serials(moments: NDArray[Any], date1904: bool = False) -> NDArray[np.float64]:
    """Return the days from the epoch to each datetime64, and NaN for NaT."""
    return np.asarray((moments - np.datetime64(epoch(date1904), "us")) / np.timedelta64(1, "D"))


def to_moments(days: NDArray[Any]) -> NDArray[np.datetime64]:
    """Invert `to_serials` to the millisecond, with NaT outside the years 1 to 9999."""
    in_range = (days >= _YEAR_1) & (days < LAST_DAY + 1)
    milliseconds = np.rint(np.where(in_range, days * (SECONDS_A_DAY * 1000), np.nan))
    return np.asarray(np.datetime64(EPOCH, "us") + milliseconds.astype("timedelta64[ms]"))


def to_span(days: float) -> dt.timedelta:
    """Return a number of days as a duration, to the millisecond that Excel keeps."""
    return dt.timedelta(milliseconds=round(days * (SECONDS_A_DAY * 1000)))


def is_cell_date(serial: float, date1904: bool) -> bool:
    """Whether a cell that holds this number can show it as a date or a time."""
    return 0 <= serial < LAST_DAY + 1 - (epoch(date1904) - EPOCH).days


def from_cell_serial(serial: float, date1904: bool) -> dt.datetime | dt.time | float:
    """Return the moment that a cell's number shows as, or the number if it shows as none."""
    if not is_cell_date(serial, date1904):
        return serial
    moment = epoch(date1904) + min(to_span(serial), dt.datetime.max - epoch(date1904))
    if serial < 1:
        return moment.time()
    return moment + DAY if serial < MARCH_1900 - 1 and not date1904 else moment


def to_cell_serial(value: dt.date | dt.time | dt.timedelta, date1904: bool) -> float | str:
    """Return the number for a cell, or ISO text for a date before the first that Excel shows."""
    if isinstance(value, dt.timedelta):
        return value / DAY
    if isinstance(value, dt.time):
        return (dt.datetime.combine(dt.date.min, value, None) - dt.datetime.min) / DAY
    time = value.time() if isinstance(value, dt.datetime) else dt.time()
    moment = dt.datetime.combine(value, time)
    days = (moment - epoch(date1904)) / DAY
    if days < (0 if date1904 else FIRST_DAY):
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    # Excel counts a 29 February 1900 that never was, so the days before it are one lower.
    return days if date1904 or days >= MARCH_1900 else days - 1
