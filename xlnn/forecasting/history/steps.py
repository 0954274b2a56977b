"""Infer a calendar from dates: how far apart they are, and which days and hours never occur."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from xlnn.forecasting.calendar import DAY, FIRST_MONDAY, HOUR, WEEK, YEAR, Calendar, Dates, Ordinals
from xlnn.forecasting.engine.rows import Indexes

_MONTH = YEAR / 12
_ON_STEP = 0.9  # the share of gaps that must be whole steps
_FILLED = 0.6  # days and hours with fewer of their periods present are irregular
_LONGEST_IN_WEEKS = 8
_LATE_IN_MONTH = 24  # a quarter or a year that is dated from this day on is dated by its end
_RARE = 0.1  # of the usual weekday's rows
_SURE_WEEKS = 8  # a weekday that the others show so often would not be absent by chance
# The longest period for transactions that leaves enough of them, with the span that it needs.
_SUITED = (("month", 1.5 * YEAR), ("week", 16 * WEEK), ("day", WEEK))


@dataclass(frozen=True)
class Step:
    """A calendar, and how the sheet's dates fall into it."""

    calendar: Calendar
    lead: int = 0  # minutes added to dates that wander across the border of two periods

    def ordinals(self, dates: Dates) -> Ordinals:
        """Return the period of each date."""
        return self.calendar.ordinals(dates + np.timedelta64(self.lead, "m"))

    def is_open(self, dates: Dates) -> np.ndarray:
        """Return whether each date lies within a period."""
        return self.calendar.is_open(dates + np.timedelta64(self.lead, "m"))


def own_step(dates: Dates, series: Indexes) -> Step | None:
    """Return the step that the dates of each series keep to, or None if they are irregular."""
    minutes: Ordinals = dates.astype(np.int64)
    order = np.lexsort((minutes, series))
    gaps: Ordinals = np.asarray(np.diff(minutes[order]))[np.diff(series[order]) == 0]
    dates = np.unique(dates)
    gaps = np.asarray(gaps[gaps > 0] if gaps.any() else np.diff(np.unique(minutes)), np.int64)
    for calendar, slack in _candidates(gaps):
        steps = np.maximum(np.rint(gaps / calendar.minutes), 1)
        if (np.abs(gaps - steps * calendar.minutes) <= slack).mean() >= _ON_STEP:
            step = with_closures(_aligned(calendar, dates), dates, rare=_RARE)
            periods = np.unique(step.ordinals(dates))
            if calendar.minutes > DAY or len(periods) >= _FILLED * (np.ptp(periods) + 1):
                return step
    return None


def suited_period(dates: Dates) -> str:
    """Return the period to roll transactions up to."""
    span = np.ptp(dates.astype(np.int64))
    finest = "hour" if (dates.astype(np.int64) % DAY).any() else "day"
    return next((name for name, least in _SUITED if span >= least), finest)


def with_closures(step: Step, dates: Dates, rare: float = 0) -> Step:
    """Take out of a calendar the times of the week at which nothing, or next to nothing, occurs."""
    slots = step.calendar.per_week
    if not slots:
        return step
    periods = np.unique(step.ordinals(dates))
    counts = np.bincount(periods % slots, minlength=slots)
    usual, weeks = np.median(counts[counts > 0]), (np.ptp(periods) + 1) / slots
    is_open = counts > rare * usual
    if is_open.all() or usual < min(_SURE_WEEKS, max(2, weeks * _FILLED)):
        return step
    open_slots = tuple(np.flatnonzero(is_open).tolist())
    return replace(step, calendar=replace(step.calendar, open_slots=open_slots))


def mode(numbers: Ordinals) -> int:
    """Return the commonest number; of equals, the smallest."""
    values, counts = np.unique_counts(numbers)
    return int(values[counts == counts.max()].min())


def _candidates(gaps: Ordinals) -> Iterator[tuple[Calendar, float]]:
    """Yield likely calendars, each with the minutes by which a gap may miss a whole step."""
    if not len(gaps):
        return
    usual = mode(gaps)
    in_weeks = usual % WEEK == 0 and usual <= _LONGEST_IN_WEEKS * WEEK
    if in_weeks or usual < 4 * WEEK:
        yield Calendar("m", usual), HOUR if usual >= DAY else 0  # for a change of the clocks
    if months := mode(np.rint(gaps / _MONTH).astype(np.int64)):
        yield Calendar("M", months), WEEK
        yield Calendar("M", 1), WEEK
    if np.median(gaps) >= WEEK - DAY:
        yield Calendar("m", WEEK), 2 * DAY
    yield Calendar("m", DAY), DAY / 3
    if np.median(gaps) < DAY / 2:
        yield Calendar("m", HOUR), HOUR / 6


def _aligned(calendar: Calendar, dates: Dates) -> Step:
    """Start the periods where the dates do, so that each date has one to itself."""
    if calendar.unit == "M":
        months = dates.astype("datetime64[M]")
        is_late = np.median((dates - months).astype(np.int64)) >= (_LATE_IN_MONTH - 1) * DAY
        offset, half = mode((months.astype(np.int64) + is_late) % calendar.step), 15 * DAY
    else:
        minutes, half = dates.astype(np.int64) - FIRST_MONDAY, calendar.step // 2
        starts = minutes - minutes % DAY if calendar.step >= DAY else minutes
        offset = FIRST_MONDAY + mode(starts % calendar.step)
    steps = [Step(replace(calendar, offset=offset), lead) for lead in (0, half, -half)]
    return max(steps, key=lambda step: len(np.unique(step.ordinals(dates))))
