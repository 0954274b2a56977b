"""Dates on whole columns, held as serial numbers. NaN is blank."""

import datetime as dt
import re
from collections.abc import Callable

import numpy as np

from xlnn.common.serials import to_moments, to_serials
from xlnn.expr.excel.code import Code, filled
from xlnn.expr.functions.operation import Array, operation
from xlnn.expr.functions.texts import each

_DAYS = ("%Y-%m-%d", "%Y-%m", "%Y", "%Y%m%d", "%d-%m-%Y", "%m-%d-%Y")
_NAMED_DAYS = ("%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%b-%Y", "%B-%Y")


def _counted(days: Array, unit: str, within: str) -> Array:
    """How many whole units have passed since the start of the year, month, day or hour."""
    when = to_moments(days)
    start = when.astype(f"datetime64[{within}]").astype(f"datetime64[{unit}]")
    return np.where(np.isnat(when), np.nan, (when.astype(start.dtype) - start).astype(float))


def part(unit: str, within: str, first: int) -> Callable[[Array], Array]:
    """Return the function that counts a date's `unit` within a larger one, from `first`."""
    return lambda days: _counted(days, unit, within) + first


month, day, day_of_year = part("M", "Y", 1), part("D", "M", 1), part("D", "Y", 1)


def year(days: Array) -> Array:
    """Return each date's year."""
    years = to_moments(days).astype("datetime64[Y]") - np.datetime64("1970", "Y")
    return np.asarray(years / np.timedelta64(1, "Y") + 1970)


def from_monday(days: Array) -> Array:
    """Return the day of the week, from 0 for Monday."""
    return np.asarray((np.floor(days) - 2) % 7)


def iso_week(days: Array) -> Array:
    """Return the ISO 8601 week, which belongs to the year of its Thursday."""
    thursday = np.floor(days) - from_monday(days) + 3
    return np.asarray((day_of_year(thursday) - 1) // 7 + 1)


def _month_start(years: Array, months: Array) -> Array:
    count = (np.trunc(years) - 1970) * 12 + np.trunc(months) - 1
    count = np.where(np.abs(count) < 120_000, count, np.nan)
    return to_serials(np.datetime64("1970-01", "M") + count.astype("timedelta64[M]"))


def date(years: Array, months: Array, days: Array) -> Array:
    """As in Excel, month 13 is January of the next year."""
    in_excel = (years >= 1900) & (years < 10_000)
    return np.where(in_excel, _month_start(years, months) + np.trunc(days) - 1, np.nan)


def month_end(days: Array, months: Array) -> Array:
    """Return the last day of the month, so many months on, as EOMONTH does."""
    return _month_start(year(days), month(days) + np.trunc(months) + 1) - 1


def months_later(days: Array, months: Array) -> Array:
    """Return the same day so many months on, or that month's last, as EDATE does."""
    same_day = _month_start(year(days), month(days) + np.trunc(months)) + day(days) - 1
    return np.asarray(np.minimum(same_day, month_end(days, months)))


def whole_months(start: Array, end: Array) -> Array:
    """Return the complete months between two dates, as DATEDIF does."""
    months = (year(end) - year(start)) * 12 + month(end) - month(start) - (day(end) < day(start))
    return np.where(np.floor(start) <= np.floor(end), months, np.nan)


def whole_days(start: Array, end: Array) -> Array:
    """Return the days between two dates, or a blank if they are in the wrong order."""
    days = np.floor(end) - np.floor(start)
    return np.where(days >= 0, days, np.nan)


def iso_text(days: Array) -> Array:
    """Return each date as text such as 2024-01-31."""
    texts = np.datetime_as_string(to_moments(days), unit="D")
    return np.where(texts == "NaT", "", texts).astype(object)


def from_iso_text(text: str) -> float:
    """Return the date with which text such as 2024-01-31 starts, or NaN."""
    match = re.match(r"(19\d\d|[2-9]\d{3})-(\d\d)-(\d\d)", text, re.ASCII)
    return float(date(*np.array(match.groups(), float))) if match else np.nan


def readings(text: str) -> set[float]:
    """Every date that typed text could mean: two when the day and the month could be swapped."""
    match = re.fullmatch(r"(.*?)(?:[ T](\d\d?):(\d\d)(?::(\d\d))?)?", text.strip()[:60], re.DOTALL)
    assert match
    hours, minutes, seconds = (int(number or 0) for number in match.groups()[1:])
    found = set()
    for form in (*_DAYS, *_NAMED_DAYS):
        if form == "%Y%m%d" and len(match[1]) != 8:
            continue
        try:
            when = dt.datetime.strptime(re.sub(r"[-/., ]+", "-", match[1]), form)
            when = when.replace(hour=hours, minute=minutes, second=seconds)
        except ValueError:
            continue
        found.add(float(to_serials(np.array(when, "datetime64[us]"))))
    return found


def _date_formula(*parts: Code) -> Code:
    template = "DATE({0},{1},{2})"
    if not 1900 <= (parts[0].number or 0) < 10_000:  # Excel would read the year 24 as 1924
        template = f"IF(OR({{0}}<1900,{{0}}>=10000),NA(),{template})"
    return filled(template, parts, fails=True)


_FROM_ISO_TEXT = (
    'IF(AND(MID({0},5,1)="-",MID({0},8,1)="-",LEN({0})>9,LEFT({0},4)*1>=1900),'
    "DATE(LEFT({0},4)*1,MID({0},6,2)*1,MID({0},9,2)*1),NA())"
)
_WHOLE = 'DATEDIF(INT({{0}}),INT({{1}}),"{}")'.format

OPERATIONS = [
    operation("+", "dn>d", np.add, "{0}+{1}"),
    operation("+", "nd>d", np.add, "{0}+{1}"),
    operation("-", "dd>n", np.subtract, "{0}-{1}"),
    operation("-", "dn>d", np.subtract, "{0}-{1}"),
    operation(
        "today", ">d", lambda: to_serials(np.array(dt.date.today(), "datetime64[D]")), "TODAY()"
    ),
    operation("date", "nnn>d", date, _date_formula),
    operation("datevalue", "d>d", np.asarray, "{0}"),
    operation("datevalue", "t>d?", each(from_iso_text), _FROM_ISO_TEXT),
    operation("normalize", "d>d", np.floor, "INT({0})"),
    operation("int", "d>d", np.floor, "INT({0})"),
    operation("year", "d>n", year, "YEAR({0})"),
    operation("quarter", "d>n", lambda days: (month(days) + 2) // 3, "INT((MONTH({0})+2)/3)"),
    operation("month", "d>n", month, "MONTH({0})"),
    operation("day", "d>n", day, "DAY({0})"),
    operation("hour", "d>n", part("h", "D", 0), "HOUR({0})"),
    operation("minute", "d>n", part("m", "h", 0), "MINUTE({0})"),
    operation("second", "d>n", part("s", "m", 0), "SECOND({0})"),
    operation("dayofyear", "d>n", day_of_year, "INT({0})-DATE(YEAR({0}),1,1)+1"),
    operation("isoweeknum", "d>n", iso_week, "WEEKNUM({0},21)"),
    operation("weekday 1", "d>n", lambda days: from_monday(days + 1) + 1, "WEEKDAY({0})"),
    operation("weekday 2", "d>n", lambda days: from_monday(days) + 1, "WEEKDAY({0},2)"),
    operation("weekday 3", "d>n", from_monday, "WEEKDAY({0},3)"),
    operation(
        "days", "dd>n", lambda end, start: np.floor(end) - np.floor(start), "INT({0})-INT({1})"
    ),
    operation("edate", "dn>d?", months_later, "EDATE(INT({0}),{1})"),
    operation("eomonth", "dn>d?", month_end, "EOMONTH(INT({0}),{1})"),
    operation("whole d", "dd>n?", whole_days, _WHOLE("D")),
    operation("whole m", "dd>n?", whole_months, _WHOLE("M")),
    operation("whole y", "dd>n?", lambda start, end: whole_months(start, end) // 12, _WHOLE("Y")),
]
