"""Write future periods as the sheet writes past ones: month ends, 'Jan-24', 202401, Year and Month.

Text is split into words and numbers, and each piece is matched with the part of the date that
explains it in the sheet's own cells.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from xlnn.books.number_formats import shows_time
from xlnn.forecasting.calendar import DAY, WEEK, Calendar, Dates, Ordinals
from xlnn.forecasting.history.steps import mode
from xlnn.sheet import Field
from xlnn.table.base import Column
from xlnn.table.cells.calendar_words import month_number
from xlnn.table.cells.labels import as_text

Placer = Callable[[Ordinals], Dates]  # the date that stands for each period
_PartWriter = Callable[[Dates], list[str]]

_SAMPLE = 60
_AGREEING = 0.9
_PIECES = re.compile(r"^\d{4}(?=\d\d?$)|\d+|[^\W\d_]+|.")
_MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_ONE_DAY = np.timedelta64(DAY, "m")


@dataclass(frozen=True)
class Spelling:
    """How one calendar's periods are shown."""

    calendar: Calendar
    names: tuple[str, ...]
    dates: Placer
    number_format: str | None = None  # the sheet's own, for dates
    # One for each name. Without any, periods are written as dates under the first name.
    writers: tuple[Callable[[Ordinals], list[str]], ...] = ()

    @classmethod
    def plain(cls, calendar: Calendar, name: str) -> Spelling:
        """Date each period by its first day."""
        return cls(calendar, (name,), calendar.starts)

    @classmethod
    def counting(cls, calendar: Calendar, name: str, first: float, step: float) -> Spelling:
        """Number the periods, from `first` at ordinal 0."""

        def write(ordinals: Ordinals) -> list[str]:
            return [f"{number:.12g}" for number in first + step * ordinals]

        return cls(calendar, (name,), calendar.starts, writers=(write,))

    @classmethod
    def learnt(
        cls, calendar: Calendar, columns: Sequence[Column], dates: Dates, ordinals: Ordinals
    ) -> Spelling:
        """Follow the time columns, whose rows have these dates and fall in these periods."""
        latest = np.unique(ordinals, return_index=True)[1][-_SAMPLE:]
        ordinals, first = ordinals[latest], columns[0]
        place = _placer(calendar, dates[latest], ordinals)
        # A numbered week belongs to the year, and has the number, of its Thursday.
        middle = partial(_delayed, place, 3 if calendar.minutes == WEEK else 0)
        patterns = [_pattern(column.cells[latest].tolist(), middle(ordinals)) for column in columns]
        is_dated = first.type.kind == "date"
        if not all(patterns) or (is_dated and (calendar.minutes <= DAY or _names_a_day(first))):
            name = first.name if len(columns) == 1 or is_dated else calendar.name.capitalize()
            own = first.number_format if len(columns) == 1 else None
            return cls(calendar, (name,), place, own if shows_time(own) else None)
        writers = tuple(partial(_written, pattern, middle) for pattern in patterns)
        return cls(calendar, tuple(column.name for column in columns), place, writers=writers)

    @property
    def date_format(self) -> str:
        """A number format that shows no more of a date than tells the periods apart."""
        if self.calendar.unit == "M":
            return "yyyy" if self.calendar.step % 12 == 0 else "mmm yyyy"
        return "yyyy-mm-dd" if self.calendar.step % DAY == 0 else "yyyy-mm-dd hh:mm"

    def fields(self, ordinals: Ordinals) -> list[Field]:
        """Return the time's columns for a plain table."""
        periods, places = np.unique_inverse(ordinals)
        if not self.writers:
            dates = self.dates(periods).astype("datetime64[us]")
            return [Field(self.names[0], dates[places], self.number_format)]
        columns = (_as_cells(write(periods))[places] for write in self.writers)
        return [Field(name, cells) for name, cells in zip(self.names, columns, strict=True)]

    def captions(self, ordinals: ArrayLike) -> list[str]:
        """Return each period in a few words, for a sentence or a heading."""
        periods = np.atleast_1d(np.asarray(ordinals, np.int64))
        if self.writers:
            parts = zip(*(write(periods) for write in self.writers), strict=True)
            return ["-".join(part) if part[-1].isdecimal() else " ".join(part) for part in parts]
        dates = self.dates(periods).tolist()
        if self.calendar.unit == "m":
            return [date.isoformat(" ")[: len(self.date_format)] for date in dates]
        if self.calendar.step == 3 and self.calendar.offset == 0:
            return [f"Q{(date.month + 2) // 3} {date.year}" for date in dates]
        if self.calendar.step % 12 == 0:
            return [str(date.year) for date in dates]
        return [f"{_MONTH_NAMES[date.month - 1][:3]} {date.year}" for date in dates]

    def caption(self, ordinal: int) -> str:
        """Return one period in a few words."""
        return self.captions(ordinal)[0]


def _placer(calendar: Calendar, dates: Dates, ordinals: Ordinals) -> Placer:
    """Return the rule that best gives the sheet's dates, such as the month's last working day."""
    delay = np.timedelta64(mode((dates - calendar.starts(ordinals)).astype(np.int64)), "m")

    def fixed(periods: Ordinals) -> Dates:
        starts = calendar.starts(periods)
        return starts + delay if calendar.unit == "m" else np.minimum(starts + delay, last(periods))

    def last(periods: Ordinals) -> Dates:
        return calendar.ends(periods) - _ONE_DAY

    def last_working_day(periods: Ordinals) -> Dates:
        return np.busday_offset(last(periods).astype("M8[D]"), 0, "backward").astype("M8[m]")

    def first_working_day(periods: Ordinals) -> Dates:
        starts = calendar.starts(periods).astype("M8[D]")
        return np.busday_offset(starts, 0, "forward").astype("M8[m]")

    rules = [last, fixed, last_working_day, first_working_day] if calendar.unit == "M" else [fixed]
    return max(rules, key=lambda rule: int((rule(ordinals) == dates).sum()))


def _delayed(place: Placer, days: int, ordinals: Ordinals) -> Dates:
    return place(ordinals) + days * _ONE_DAY


def _names_a_day(column: Column) -> bool:
    """Whether its cells are whole dates, which are better continued as real dates than as text."""
    cell = column.cells[column.filled.argmax()]
    if not isinstance(cell, str):
        return True
    return sum(piece.isdecimal() or _month(piece) > 0 for piece in _PIECES.findall(cell)) > 2


def _pattern(cells: Sequence[object], dates: Dates) -> list[_PartWriter]:
    """Return a piece for each word, number and mark of the cells; none if one is unexplained."""
    split = [_PIECES.findall(as_text(cell).strip()) for cell in cells]
    alike = [place for place, pieces in enumerate(split) if len(pieces) == len(split[-1])]
    pattern = []
    for texts in zip(*(split[place] for place in alike), strict=True):
        pieces = list(_pieces(texts))
        agreeing = [np.mean(np.array(piece(dates[alike])) == texts) for piece in pieces]
        if max(agreeing) < _AGREEING:
            return []
        pattern.append(pieces[np.argmax(agreeing)])
    return pattern


def _pieces(texts: Sequence[str]) -> Iterator[_PartWriter]:
    """Yield the ways to explain one piece of the cells, the likeliest first."""
    last = texts[-1]
    if last.isdecimal():
        width = min(map(len, texts))
        for part in _parts():
            yield partial(_number, part, width)
    elif _month(last):
        is_short = all(len(text) <= 4 for text in texts) and any(_month(t) != 5 for t in texts)
        case = str.upper if last.isupper() else str.lower if last.islower() else str
        names = {n: case(name[:3] if is_short else name) for n, name in enumerate(_MONTH_NAMES, 1)}
        names |= {_month(text): text for text in texts}
        yield lambda dates: [names[month] for month in (_months(dates) % 12 + 1).tolist()]
    yield lambda dates: [last] * len(dates)


def _parts() -> Iterator[Callable[[Dates], Ordinals]]:
    """Yield the numbers that a date is written with. A financial year starts in any month."""
    for months in (1, 3, 6):
        yield partial(_part_of_year, months)
    yield lambda dates: (dates.astype("M8[D]") - dates.astype("M8[M]")).astype(np.int64) + 1
    yield lambda dates: np.array([date.isocalendar().week for date in dates.tolist()])
    for modulus in (10_000, 100):
        for shift in sorted(range(-11, 13), key=abs):
            yield partial(_year, shift, modulus)


def _months(dates: Dates) -> Ordinals:
    return dates.astype("datetime64[M]").astype(np.int64)


def _part_of_year(months: int, dates: Dates) -> Ordinals:
    return _months(dates) % 12 // months + 1


def _year(shift: int, modulus: int, dates: Dates) -> Ordinals:
    return ((_months(dates) + shift) // 12 + 1970) % modulus


def _month(word: str) -> int:
    return month_number(word.casefold()) or 0


def _number(part: Callable[[Dates], Ordinals], width: int, dates: Dates) -> list[str]:
    return [f"{number:0{width}}" for number in part(dates).tolist()]


def _written(pattern: Sequence[_PartWriter], place: Placer, ordinals: Ordinals) -> list[str]:
    dates = place(ordinals)
    return ["".join(texts) for texts in zip(*(piece(dates) for piece in pattern), strict=True)]


def _as_cells(texts: list[str]) -> np.ndarray:
    """Numbers go back as numbers, unless they would lose a leading zero."""
    if all(re.fullmatch(r"-?(?:0|[1-9]\d*)", text) for text in texts):
        return np.array(texts).astype(np.int64)
    if all(re.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.\d+)?", text) for text in texts):
        return np.array(texts).astype(float)
    return np.array(texts, object)
