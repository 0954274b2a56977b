"""Dates as people type them: 2024-01-31, 31/01/24, 1/31/2024 3:15 PM, 31 Jan 2024 and 2024-Q1.

A text is read in each order of day, month and year. Its column then chooses among the readings.
"""

import datetime as dt
import re

from xlnn.common.serials import LAST_DAY, MARCH_1900, UNIX_EPOCH, to_span
from xlnn.table.cells.numbers import read_clock

ORDERS = ("dmy", "mdy", "ymd")
NO_DATE = -(2**63)  # NaT, as a count of microseconds
DAY = 86_400_000_000
Readings = tuple[int, int, int]  # microseconds since 1970, in each of ORDERS

_MONTH_NAMES = (
    "january januar jänner janvier janv enero ene gennaio gen janeiro januari",
    "february februar février févr fév febrero febbraio fevereiro fev februari",
    "march märz mär mrz mars marzo março maart mrt",
    "april avril avr abril abr aprile",
    "may mai mayo maggio mag maio mei",
    "june juni juin junio giugno giu junho",
    "july juli juillet juil julio luglio lug julho",
    "august août agosto ago augustus",
    "september sept septembre septiembre settembre set setembro",
    "october oktober okt octobre octubre ottobre ott outubro out",
    "november novembre noviembre novembro",
    "december dezember dez décembre déc diciembre dic dicembre dezembro",
)
MONTHS = {
    name: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in (names[:3], *names.split())
}
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
DATE_START = rf"(?:{'|'.join(sorted({name[:3] for name in MONTHS}))})[^\W\d]*\W+\d|{_WEEKDAY}|q\d"

_STAMP = re.compile(
    rf"(?:{_WEEKDAY})?(?P<day>.+?)"
    r"(?:(?:t|,? | at )(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]\.?m\.?)?)"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_FIGURES = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?")
_YEAR_FIRST = re.compile(
    r"((?:19|20)\d\d)(?:[-/](0[1-9]|1[0-2])|[年년] ?(\d\d?)[月월] ?(?:(\d\d?)[日일])?)"
)
_MONTH_FIRST = re.compile(r"(\d\d?)[-/]((?:19|20)\d\d)")
_QUARTER = re.compile(r"(\d{4})[- /]?q([1-4])|q([1-4])[- /](\d{4})")
_WEEK = re.compile(r"((?:19|20)\d\d)[- ]?w(0[1-9]|[1-4]\d|5[0-3])")
_FILLER = re.compile(r"(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de)\b")
_START = dt.datetime(1970, 1, 1)
_START_UTC = _START.replace(tzinfo=dt.UTC)
_EPOCH = _START.toordinal()
_MICROSECOND = dt.timedelta(microseconds=1)


def midnight(year: int, month: int, day: int) -> int:
    """Return the start of a day in microseconds since 1970, or NO_DATE if there is none."""
    if year < 100:
        year += 2000 if year < 30 else 1900  # as Excel reads two digits
    try:
        start = (dt.date(year, month, day).toordinal() - _EPOCH) * DAY
    except ValueError:
        return NO_DATE
    return start if 1500 <= year <= 2500 or year == 9999 else NO_DATE


def _in_figures(first: str, mark: str, middle: str, last: str) -> Readings:
    a, b, c = int(first), int(middle), int(last)
    if len(first) == 4:
        return (midnight(a, b, c) if len(last) < 4 else NO_DATE,) * 3
    if len(last) == 1 or (mark == "." and len(last) == 2 and len(first + middle) < 4):
        return (NO_DATE,) * 3  # a version or a section, such as 1.2.10
    year_first = midnight(a, b, c) if len(first) == len(last) == 2 else NO_DATE
    return midnight(c, b, a), midnight(c, a, b), year_first


def _in_words(text: str) -> int:
    if match := _YEAR_FIRST.fullmatch(text):
        return midnight(int(match[1]), int(match[2] or match[3]), int(match[4] or 1))
    if match := _MONTH_FIRST.fullmatch(text):
        return midnight(int(match[2]), int(match[1]), 1)
    if match := _WEEK.fullmatch(text):
        fourth = midnight(int(match[1]), 1, 4)  # which is always in week 1
        return fourth + (7 * (int(match[2]) - 1) - (fourth // DAY + 3) % 7) * DAY
    if match := _QUARTER.fullmatch(text):
        return midnight(int(match[1] or match[4]), 3 * int(match[2] or match[3]) - 2, 1)
    parts = re.findall(r"\d+|[^-\d\s/.,']+", _FILLER.sub(" ", text))
    months = [MONTHS[part] for part in parts if part in MONTHS]
    figures = [part for part in parts if part.isdecimal()]
    if len(months) != 1 or len(parts) != len(figures) + 1:
        return NO_DATE
    match [len(figure) for figure in figures]:
        case [4]:
            return midnight(int(figures[0]), months[0], 1)
        case [2] if parts[0] in MONTHS and re.search(r"[-']", text):  # Excel's mmm-yy
            return midnight(int(figures[0]), months[0], 1)
        case [4, 1 | 2]:
            return midnight(int(figures[0]), months[0], int(figures[1]))
        case [1 | 2, 2 | 4]:
            return midnight(int(figures[1]), months[0], int(figures[0]))
    return NO_DATE


def read_iso(text: str) -> Readings | None:
    """Read the usual 2024-01-31 09:30:00, several times faster than `read_date`."""
    try:
        moment = dt.datetime.fromisoformat(text)
    except ValueError:
        return None
    return (microseconds(moment),) * 3 if 1500 <= moment.year <= 2500 else None


def microseconds(moment: dt.date) -> int:
    """Return a date as microseconds since 1970. One with a zone is taken in UTC."""
    if not isinstance(moment, dt.datetime):
        return (moment.toordinal() - _EPOCH) * DAY
    return (moment - (_START_UTC if moment.tzinfo else _START)) // _MICROSECOND


def read_date(text: str) -> Readings | None:
    """Read text that is in lower case, with single plain spaces. An offset gives UTC."""
    if not (stamp := _STAMP.fullmatch(text)):
        return None
    figures = _FIGURES.fullmatch(stamp["day"])
    days = _in_figures(*figures.groups()) if figures else (_in_words(stamp["day"]),) * 3
    seconds = read_clock(stamp["clock"]) if stamp["clock"] else 0
    if seconds is None or seconds > 86_400 or max(days) == NO_DATE:
        return None
    if stamp["sign"]:
        offset = int(stamp["hours"]) * 3600 + int(stamp["minutes"] or 0) * 60
        seconds -= offset if stamp["sign"] == "+" else -offset
    dmy, mdy, ymd = (day if day == NO_DATE else day + round(seconds * 1e6) for day in days)
    return dmy, mdy, ymd


def date_of_number(number: float) -> int:
    """Read a number in a column of dates: a year, 20240131, or Excel's count of days."""
    if 1900 <= number <= 2100 and number.is_integer():
        return midnight(int(number), 1, 1)
    if 15_000_101 <= number <= 25_001_231 and number.is_integer():
        return midnight(int(number) // 10_000, int(number) // 100 % 100, int(number) % 100)
    if MARCH_1900 <= number < LAST_DAY + 1:
        return to_span(number - UNIX_EPOCH) // _MICROSECOND
    return NO_DATE
