"""Periods as people label them: 2024, FY24 Q1, 202401, Mar and Week 7."""

import re
from dataclasses import dataclass
from typing import Literal

from xlnn.table.cells.calendar_words import month_number
from xlnn.table.cells.labels import as_text

Period = Literal["year", "quarter", "month", "week", "day"]
EARLIEST_SHORT_YEAR = 40  # a lower number under Year is as likely an age, or a count
IN_A_YEAR: dict[Period, int] = {"quarter": 4, "month": 12, "week": 53}
_NUMBERED_PART = re.compile(r"([^\W\d_]*)\W*(\d\d?)\W*([^\W\d_]*)\W*([^\W\d_]*)")  # Q3, 3rd qtr
_PART_INITIALS: dict[str, Period] = {
    **dict.fromkeys("qt", "quarter"),
    **dict.fromkeys("mp月", "month"),
    **dict.fromkeys("wk", "week"),
}
_HALF = re.compile(r"[hs]\W*([12])|([12])\W*[hs]")
_YEAR_IN_A_LABEL = (  # 2024, FY2024/25 and 202401; FY24; Jan 24 and Q1-24; 24Q1
    re.compile(r"(?:[fc]y ?)?(?<!\d)((?:18|19|20|21)\d\d)(?P<next>[-/](?:20)?\d\d(?![-/]?\d))?"),
    re.compile(r"[fc]y ?'?(\d\d)(?:[-/]\d\d)?(?!\d)"),
    re.compile(r"(?:(?<=[^\W\d]{3})|(?<=[qh]\d)|(?<=\d[qh]))[-/ '.]*(\d\d)$"),
    re.compile(r"^(\d\d)(?=[- ]?[qh][1-4]$)"),
)


@dataclass(frozen=True)
class SpeltPeriod:
    """What a label such as 'FY24 Q1', 'Mar' or '2024' says."""

    year: int | None
    number: int  # within the year, from 1
    per: Period


def read_period(label: object) -> SpeltPeriod | None:
    """Read a year, a part of one, or both. A bare number beside a year is taken for a month."""
    text = as_text(label).casefold().strip(" .")
    number, per = read_part(text)
    if per and not _is_month_of_year(text):
        return SpeltPeriod(None, number, per)
    if not (match := next(filter(None, (p.search(text) for p in _YEAR_IN_A_LABEL)), None)):
        return None
    year, end = int(match[1]), match.end()
    year += 0 if year > 100 else 2000 if year < EARLIEST_SHORT_YEAR else 1900
    if (following := match.groupdict().get("next")) and int(following[-2:]) != (year + 1) % 100:
        end = match.start("next")
    if not (rest := f"{text[: match.start()]} {text[end:]}".strip(" -/_.,'")):
        return SpeltPeriod(year, 1, "year")
    if re.fullmatch(r"\d\d", rest) and 1 <= int(rest) <= IN_A_YEAR["week"]:
        return SpeltPeriod(year, int(rest), "month" if int(rest) <= IN_A_YEAR["month"] else "week")
    number, per = read_part(rest)
    return SpeltPeriod(year, number, per) if per else None


def _is_month_of_year(text: str) -> bool:
    """'Jan 10' is January 2010, where '10-Jan' may number the month."""
    return bool(
        re.fullmatch(r"[^\W\d]{3,}\W+\d\d", text) and month_number(re.split(r"\W", text)[0])
    )


def read_part(label: str) -> tuple[int, Period | None]:
    """Read a label in lower case as a month, quarter or week, from 1; (0, None) if it is none."""
    if month := month_number(label):
        return month, "month"
    if half := _HALF.fullmatch(label):  # it starts with the first or the third quarter
        return 2 * int(half[1] or half[2]) - 1, "quarter"
    if match := _NUMBERED_PART.fullmatch(label):
        number, word = int(match[2]), match[1] or match[4] or match[3]
        per = "month" if month_number(word) else _PART_INITIALS.get(word[:1])  # as in 03-Mar
        if per and 1 <= number <= IN_A_YEAR[per]:
            return number, per
    return 0, None
