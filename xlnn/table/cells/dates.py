"""Dates as people type them: 2024-01-31, 31/01/24, 1/31/2024 3:15 PM, 31 Jan 2024 and 2024-Q1.

A text is read in each order of day, month and year. Its column then chooses among the readings.
"""

import datetime as dt
import re

from xlnn.common.serials import LAST_DAY, MARCH_1900, SECONDS_A_DAY, UNIX_EPOCH, to_span
from xlnn.table.base import EXCEL_CENTURY
from xlnn.table.cells.calendar_words import is_weekday, month_number, zone_offset
from xlnn.table.cells.numbers import read_clock

ORDERS = ("dmy", "mdy", "ymd")
NO_DATE = -(2**63)  # NaT, as a count of microseconds
_DAY = SECONDS_A_DAY * 1_000_000  # in microseconds
_YEARS = range(1500, 2501)
_NEVER = 9999  # the year that databases give to an open end
Readings = tuple[int, int, int]  # microseconds since 1970, in each of ORDERS

# A month's or a weekday's name before a day or a year, in text that is no code or address.
DATE_START = (
    r"(?=[^\d@]{3,32}+(?<=\W)(?:\d\d?|[12]\d{3})(?!\d|.*(?:@|\d{5})))(?:\S+ ){0,2}\S*\d|q\d"
)

_ZONE_NAME = r"[a-z]+/[a-z_/-]+|(?:[a-z]+ ){1,4}time|z|utc|msk|wib|(?!oct|sat|sept)[a-z]{1,4}t"
_TIME = re.compile(
    r"(?:^|(?<=\d)t|[ ,:_]+|(?<=[日일]))(?:at |um |à |- )?"
    r"(?:(?P<half>上午|下午|오전|오후|午前|午後) ?)?"
    r"(?P<clock>\d\d?[:h]\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.? ?m\b\.?)?|\d\d? ?[ap]\.?m\b\.?)"
    rf"(?: uhr)?(?: ?\(?(?P<zone>{_ZONE_NAME})\b\)?)?"
    r"(?: ?(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>\d\d)?(?: [a-z]{2,4}t$)?)?"
    r"(?: ?[(\[][^()\[\]]*[)\]])?"
)
_MAY_HOLD_A_TIME = re.compile(r":|\dh\d|\d ?[ap]\.?m")
_OTHER_CLOCKS = (
    re.compile(r"(?<=\d\d)[ -](\d\d?)\.(\d\d)\.(\d\d)(?!\d)"),  # Oracle's and Db2's 15.04.00
    re.compile(r" ?(\d\d?)[時时시] ?(\d\d?)[分분](?: ?(\d\d?)[秒초])?"),
)
_AFTERNOON = ("下午", "오후", "午後")
_BESIDE_FIGURES = re.compile(r"(?:(?P<weekday>[^\W\d]+)\.?,? )?(?P<day>.*?)(?: ?\(\w+\))?")
_FIGURES = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?")
_YEAR_FIRST = re.compile(
    r"((?:19|20)\d\d)(?:[-/](0[1-9]|1[0-2])|[年년] ?(\d\d?)[月월] ?(?:(\d\d?)[日일])?)"
)
_MONTH_FIRST = re.compile(r"(\d\d?)[-/]((?:19|20)\d\d)")
_QUARTER = re.compile(r"(\d{4})[- /]?q([1-4])|q([1-4])[- /](\d{4})")
_WEEK = re.compile(r"((?:19|20)\d\d)[- ]?w(0[1-9]|[1-4]\d|5[0-3])")
_FILLER = re.compile(r"(?<=\d)(?:st|nd|rd|th|er|o|г|r)\b|\b(?:of|del?|the|den|г|года|р|r)\b|-feira")
_START = dt.datetime(1970, 1, 1)
_START_UTC = _START.replace(tzinfo=dt.UTC)
_EPOCH = _START.toordinal()
_MICROSECOND = dt.timedelta(microseconds=1)
_LAST_MOMENT = (dt.datetime.max - _START) // _MICROSECOND


def midnight(year: int, month: int, day: int) -> int:
    """Return the start of a day in microseconds since 1970, or NO_DATE if there is none."""
    if year < 100:
        year = EXCEL_CENTURY + (year - EXCEL_CENTURY) % 100
    try:
        start = (dt.date(year, month, day).toordinal() - _EPOCH) * _DAY
    except ValueError:
        return NO_DATE
    return start if year in _YEARS or year == _NEVER else NO_DATE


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
        return fourth + (7 * (int(match[2]) - 1) - (fourth // _DAY + 3) % 7) * _DAY
    if match := _QUARTER.fullmatch(text):
        return midnight(int(match[1] or match[4]), 3 * int(match[2] or match[3]) - 2, 1)
    parts = re.findall(r"\d+|[^-\d\s/.,']+", _FILLER.sub(" ", text))
    figures = [part for part in parts if part.isdecimal()]
    words = [part for part in parts if not part.isdecimal()]
    if not 1 <= len(words) <= len(figures):
        return NO_DATE
    match [len(figure) for figure in figures]:
        case [4] if figures[0][0] in "12":
            year, day = figures[0], "1"
        case [2] if parts[0] == words[0] and re.search(r"[-']", text):  # Excel's mmm-yy
            year, day = figures[0], "1"
        case [4, 1 | 2]:
            year, day = figures
        case [1 | 2, 2 | 4]:
            day, year = figures
        case _:
            return NO_DATE
    if len(words) == 2:  # a weekday comes first, or else last
        words = words[1:] if is_weekday(words[0]) else words[:1] if is_weekday(words[1]) else [""]
    month = month_number(words[0])
    return midnight(int(year), month, int(day)) if month else NO_DATE


def read_iso(text: str) -> Readings | None:
    """Read the usual 2024-01-31 09:30:00, several times faster than `read_date`."""
    try:
        moment = dt.datetime.fromisoformat(text)
    except ValueError:
        return None
    return (microseconds(moment),) * 3 if moment.year in _YEARS else None


def microseconds(moment: dt.date) -> int:
    """Return a date as microseconds since 1970. One with a zone is taken in UTC."""
    if not isinstance(moment, dt.datetime):
        return (moment.toordinal() - _EPOCH) * _DAY
    return (moment - (_START_UTC if moment.tzinfo else _START)) // _MICROSECOND


def read_date(text: str) -> Readings | None:
    """Read text that is in lower case, with single plain spaces. An offset or a zone gives UTC."""
    for clock in () if ":" in text else _OTHER_CLOCKS:
        text = clock.sub(lambda at: " {}:{:0>2}:{:0>2}".format(*at.groups("0")), text, 1)
    time = _TIME.search(text) if _MAY_HOLD_A_TIME.search(text) else None
    if time:
        text = f"{text[: time.start()]} {text[time.end() :]}".strip(" ,")
    days = _days(text)
    if max(days) == NO_DATE:
        return None
    if time is None:
        return days
    seconds = _seconds(time)
    if seconds is None or seconds > SECONDS_A_DAY:
        return None
    dmy, mdy, ymd = (day if day == NO_DATE else _in_utc(day, seconds, time) for day in days)
    return dmy, mdy, ymd


def _days(text: str) -> Readings:
    figures = _FIGURES.fullmatch(text)
    if not figures and (beside := _BESIDE_FIGURES.fullmatch(text)):
        figures = _FIGURES.fullmatch(beside["day"])
        if figures and beside["weekday"] and not is_weekday(beside["weekday"]):
            return (NO_DATE,) * 3
    return _in_figures(*figures.groups()) if figures else (_in_words(text),) * 3


def _seconds(time: re.Match[str]) -> float | None:
    clock = time["clock"].replace("h", ":").replace(",", ".").replace(" ", "")
    if ":" not in clock:
        clock = re.sub(r"\d+", r"\g<0>:00", clock)
    if time["half"]:
        clock += "pm" if time["half"] in _AFTERNOON else "am"
    return read_clock(clock)


def _in_utc(day: int, seconds: float, time: re.Match[str]) -> int:
    local, offset = day + round(seconds * 1e6), 0.0
    if time["sign"]:
        offset = int(time["hours"]) * 3600 + int(time["minutes"] or 0) * 60
        offset *= -1 if time["sign"] == "-" else 1
    elif time["zone"]:
        offset = zone_offset(time["zone"], _START + min(local, _LAST_MOMENT) * _MICROSECOND)
    return local - round(offset * 1e6)


def date_of_number(number: float) -> int:
    """Read a number in a column of dates: a year, 20240131, or Excel's count of days."""
    if 1900 <= number <= 2100 and number.is_integer():
        return midnight(int(number), 1, 1)
    if 15_000_101 <= number <= 25_001_231 and number.is_integer():
        return midnight(int(number) // 10_000, int(number) // 100 % 100, int(number) % 100)
    if MARCH_1900 <= number < LAST_DAY + 1:
        return to_span(number - UNIX_EPOCH) // _MICROSECOND
    return NO_DATE
