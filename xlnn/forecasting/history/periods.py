"""Choose the period to forecast in: the dates' own step, or one that rows are rolled up to."""

from dataclasses import dataclass, replace

import numpy as np

from xlnn.common.serials import to_moments
from xlnn.errors import DataError, OptionError
from xlnn.forecasting.calendar import DAY, HOUR, WEEK, Calendar, Dates
from xlnn.forecasting.engine.rows import Floats, Indexes, Mask
from xlnn.forecasting.history.layout import LongTable
from xlnn.forecasting.history.spelling import Spelling
from xlnn.forecasting.history.steps import Step, own_step, suited_period, with_closures
from xlnn.settings import OPTIONS
from xlnn.table.header_words import split_words

_CYCLIC = ("quarter", "day", "month", "hour", "week")  # by the length of their season
_LEAST_CORRELATION = 0.3  # of changes a season apart, to take it for the season of a count
_CLEARLY = 0.1  # how much better a longer season must correlate than one that divides it
_WILD = 3  # times as far from the median as any other value
_USUAL_PAUSE = 0.95  # a quantile of the gaps between transactions
_FAR = 20  # times the usual gap: a few dates beyond such a gap, and beyond half the span, are typos
_FAR_LIMITS = (4 * WEEK, 40 * WEEK)  # on that half
_FEW = 0.02
_LEAST_COUNTED = 0.1  # the share of a count's steps that must be present
_LEAST_CYCLES_OF_FEW = 3  # to see a season shorter than a year of months; longer ones need two
_DRIFT = np.timedelta64(900, "ms")


@dataclass(frozen=True)
class Periods:
    """The calendar of a forecast, and how the sheet's rows fall into it."""

    step: Step
    spelling: Spelling
    own: Step | None  # the finer step of the rows themselves, if they are rolled up
    are_transactions: bool

    @property
    def calendar(self) -> Calendar:
        """The forecast's calendar."""
        return self.step.calendar

    def cut_short(self, dates: Dates) -> tuple[bool, bool]:
        """Return whether the rows cover only part of their first period, and of their last."""
        if self.own is None:
            return False, False
        own, calendar = self.own, self.calendar
        present = np.unique(own.ordinals(dates))
        pause = 1.0
        if self.are_transactions and len(present) > 1:
            pause = float(np.quantile(np.diff(present), _USUAL_PAUSE, method="lower"))
        before, after = own.calendar.starts([present[0] - int(pause), present[-1] + int(pause)])
        first, last = self.step.ordinals(np.array([dates.min(), dates.max()]))
        return bool(before >= calendar.starts(first)), bool(after < calendar.ends(last))


def row_dates(long: LongTable, per: str | None) -> tuple[Dates, Spelling | None]:
    """Return each row's date, to the minute. A count gets nominal dates, and its own spelling."""
    timeline = long.timeline
    if timeline.is_calendar:
        # Hours that were filled down in Excel drift to 09:59:59.995.
        return (to_moments(timeline.values) + _DRIFT).astype("datetime64[m]"), None
    counts, name = timeline.values, timeline.names[0]
    present = np.unique(counts[~np.isnan(counts)])
    if len(present) < 2:
        raise DataError(f"{long.where}: '{name}' never varies, so it cannot be the time.")
    gaps = np.diff(present)
    step = float(np.ptp(present) / np.rint(gaps / np.median(gaps)).sum())
    ordinals = np.rint(np.nan_to_num((counts - present[0]) / step)).astype(np.int64)
    if len(present) < _LEAST_COUNTED * ordinals.max():
        raise OptionError(
            f"Option time takes dates, or a count in even steps, and '{name}' is neither. Name "
            "another column."
        )
    said = next((word for word in split_words(name) if word in OPTIONS["per"].choices), None)
    if said and per not in (None, said):
        raise OptionError(
            f"Option per is {per}, but '{name}' only counts {said}s, with no dates to roll them up "
            "by. Drop --per, or add a column of dates."
        )
    unit = said or per or _unit_by_season(ordinals, long.target.values)
    calendar = replace(Calendar.per(unit), is_nominal=True, is_named=bool(said or per))
    dates = np.where(np.isnan(counts), np.datetime64("NaT"), calendar.starts(ordinals))
    return dates, Spelling.counting(calendar, name, float(present[0]), step)


def stray_dates(dates: Dates) -> Mask:
    """Return the few dates that lie far from all the others, as 2042 does when 2024 was meant."""
    present = np.unique(dates).astype(np.int64)
    few = max(1, int(_FEW * len(present)))
    if len(present) <= 2 * few + 3:
        return np.zeros(len(dates), bool)
    gaps = np.diff(present)
    span = present[-few - 1] - present[few]
    far = np.flatnonzero(gaps > max(_FAR * np.median(gaps), np.clip(span / 2, *_FAR_LIMITS)))
    low = present[far[far < few].max(initial=-1) + 1]
    high = present[far[far >= len(gaps) - few].min(initial=len(gaps))]
    return np.asarray((dates.astype(np.int64) < low) | (dates.astype(np.int64) > high))


def choose_periods(
    long: LongTable, rows: Indexes, dates: Dates, series: Indexes | None, per: str | None
) -> Periods:
    """`rows` have these `dates`. `series` numbers them by their key; transactions have none."""
    step = own_step(dates, np.zeros(len(dates), np.intp) if series is None else series)
    if step is not None and not long.timeline.has_year:
        step = replace(step, calendar=replace(step.calendar, is_nominal=True))
    are_transactions = series is None or step is None
    # Such dates say when something happened, and do not stand for periods.
    are_moments = step is None or (are_transactions and step.calendar.minutes <= DAY)
    wanted = None if per is None else Calendar.per(per)
    columns = [long.table[name].take(rows) for name in long.timeline.names]
    if step and not are_moments and (wanted is None or wanted.minutes == step.calendar.minutes):
        spelling = Spelling.learnt(step.calendar, columns, dates, step.ordinals(dates))
        return Periods(step, spelling, None, are_transactions)

    per = per or suited_period(dates)
    wanted = Calendar.per(per)
    is_daily = not (dates.astype(np.int64) % DAY).any()
    finest = step.calendar if step else Calendar.per("day") if is_daily else None
    if finest and finest.minutes > wanted.minutes:
        raise OptionError(
            f"Option per is {per}, but '{columns[0].name}' goes by the {finest.name}, and a "
            f"{finest.name} cannot be split into {per}s. Give a longer period, or drop --per."
        )
    own = step
    if are_moments:
        grain = Calendar.per("day" if wanted.minutes > DAY else "hour")
        is_finer = wanted.minutes > (DAY if is_daily else HOUR)
        own = with_closures(Step(grain), dates) if is_finer else None
    rolled = with_closures(Step(wanted), dates)
    name = columns[0].name if len(columns) == 1 else wanted.name.capitalize()
    return Periods(rolled, Spelling.plain(rolled.calendar, name), own, are_transactions)


def _unit_by_season(ordinals: Indexes, values: Floats) -> str:
    """Return the period whose season the counted values show; a year has none."""
    known = ~np.isnan(values)
    present = np.unique(ordinals[known])
    if len(present) < _LEAST_CYCLES_OF_FEW:
        return "year"
    totals = np.bincount(ordinals[known], values[known])[present]
    # One gap or one wild value would outweigh all the rest, so both are bridged.
    distances = np.abs(totals - np.median(totals))
    usual = distances <= _WILD * np.sort(distances)[-2]
    steps = np.arange(present[0], present[-1] + 1)
    changes = np.diff(np.interp(steps, present[usual], totals[usual]))
    best, highest = "year", _LEAST_CORRELATION
    for unit in _CYCLIC:
        lag = Calendar.per(unit).season
        cycles = 2 if lag >= Calendar.per("month").season else _LEAST_CYCLES_OF_FEW
        if len(changes) + 1 >= cycles * lag and changes.std() > 0:
            centred = changes - changes.mean()
            correlation = (centred[lag:] * centred[:-lag]).mean() / centred.var()
            if correlation > max(highest, 2 / np.sqrt(len(changes) - lag)):
                best, highest = unit, correlation + _CLEARLY
    return best
