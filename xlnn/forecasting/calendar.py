"""Number the periods of a regular calendar, so that neighbouring periods differ by one.

Everything after reading works on these ordinals. Closed days and hours have none, so Monday
follows Friday in a calendar of working days.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Dates = NDArray[np.datetime64]
Ordinals = NDArray[np.int64]

HOUR = 60  # in minutes, like the three below
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 365.2425 * DAY
WEEKS_A_YEAR = 52
FIRST_MONDAY = 4 * DAY  # numpy counts from Thursday, 1 January 1970

_NAMES = {
    ("m", 15): "quarter-hour",
    ("m", 30): "half-hour",
    ("m", HOUR): "hour",
    ("m", DAY): "day",
    ("m", WEEK): "week",
    ("m", 2 * WEEK): "fortnight",
    ("M", 1): "month",
    ("M", 3): "quarter",
    ("M", 6): "half-year",
    ("M", 12): "year",
}


@dataclass(frozen=True)
class Calendar:
    """Periods of `step` units each, one of which starts `offset` units after 1970 began."""

    unit: Literal["m", "M"]  # numpy's codes for minutes and months
    step: int
    offset: int = 0
    # For days and shorter steps: the periods of a week that exist, counted from the one at
    # `offset`, which is then on a Monday. Empty if all of them do.
    open_slots: tuple[int, ...] = ()
    is_nominal: bool = False  # the sheet gives no real dates, so Easter and weekdays are unknown
    is_named: bool = True  # False if the sheet does not even say what its periods are

    @classmethod
    def per(cls, name: str) -> Calendar:
        """Return the plain calendar of a named period. Its weeks start on Monday."""
        unit, step = next(key for key, known in _NAMES.items() if known == name)
        return cls("M", step) if unit == "M" else cls("m", step, FIRST_MONDAY)

    @property
    def name(self) -> str:
        """What users call one period."""
        if not self.is_named:
            return "period"
        if known := _NAMES.get((self.unit, self.step)):
            return known
        units = {"year": 12, "month": 1}
        if self.unit == "m":
            units = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": 1}
        word = next(word for word, size in units.items() if self.step % size == 0)
        return f"{self.step // units[word]}-{word} period"

    @property
    def minutes(self) -> float:
        """The usual length of a period."""
        return self.step if self.unit == "m" else self.step * YEAR / 12

    @property
    def per_week(self) -> int:
        """How many periods a week holds; 0 unless they are days or shorter, and divide it."""
        if self.minutes > DAY or DAY % self.step:
            return 0
        return len(self.open_slots) or WEEK // self.step

    @property
    def per_year(self) -> int:
        """How many periods lie between one and the same weekday, or month, a year later."""
        return WEEKS_A_YEAR * self.per_week or max(1, round(YEAR / self.minutes))

    @property
    def season(self) -> int:
        """The periods in the shortest cycle: a day of hours, a week of days, or else a year."""
        if not self.per_week:
            return self.per_year if self.minutes >= WEEK else 1
        if self.step == DAY:
            return self.per_week
        days = len({slot * self.step // DAY for slot in self.open_slots}) or 7
        return self.per_week if self.per_week % days else self.per_week // days

    def is_open(self, dates: Dates) -> NDArray[np.bool_]:
        """Return whether each date lies within a period."""
        return np.asarray(self.starts(self.ordinals(dates)) <= dates)

    def ordinals(self, dates: Dates) -> Ordinals:
        """Return the period that holds each date; for a closed time, the next open period."""
        ticks = dates.astype(f"datetime64[{self.unit}]").astype(np.int64)
        periods = (ticks - self.offset) // self.step
        if not self.open_slots:
            return periods
        weeks, slots = np.divmod(periods, WEEK // self.step)
        return np.asarray(weeks * self.per_week + np.searchsorted(self.open_slots, slots))

    def starts(self, ordinals: ArrayLike) -> Dates:
        """Return the first minute of each period."""
        periods = np.asarray(ordinals, np.int64)
        if self.open_slots:
            weeks, places = np.divmod(periods, self.per_week)
            periods = weeks * (WEEK // self.step) + np.array(self.open_slots)[places]
        ticks = np.asarray(periods * self.step + self.offset)
        return ticks.astype(f"datetime64[{self.unit}]").astype("datetime64[m]")

    def ends(self, ordinals: ArrayLike) -> Dates:
        """Return the first minute after each period."""
        starts = self.starts(ordinals).astype(f"datetime64[{self.unit}]")
        return np.asarray(starts + self.step).astype("datetime64[m]")


def easter(dates: Dates) -> Dates:
    """Return Easter Sunday of each date's year, by Gauss's rule for the Gregorian calendar."""
    years = dates.astype("datetime64[Y]")
    year = years.astype(np.int64) + 1970
    golden, century = year % 19, year // 100
    skipped_leap_days = century - century // 4
    full_moon = (19 * golden + 15 + skipped_leap_days - (8 * century + 13) // 25) % 30
    full_moon -= (full_moon == 29) | ((full_moon == 28) & (golden > 10))  # days after 21 March
    moon = (years.astype("datetime64[M]") + 2).astype("datetime64[D]") + 20 + full_moon
    return np.asarray(np.busday_offset(moon + 1, 0, roll="forward", weekmask="Sun"))
