"""The names of months, weekdays and time zones. Any but English are loaded when first needed."""

import datetime as dt
import re
import unicodedata
import zoneinfo
from collections import Counter
from functools import cache

ENGLISH = "en"
# Where two languages spell different months alike, the earlier one wins.
_LANGUAGES = "de fr es it pt nl sv da nb fi pl cs ro hu tr ru uk el id de_AT ar he hi"
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday tues thur thurs"
_ENGLISH_MONTHS = {"sept": 9} | {
    name: number for number, month in enumerate(_MONTHS.split(), 1) for name in (month, month[:3])
}
_ENGLISH_WEEKDAYS = {name for day in _WEEKDAYS.split() for name in (day, day[:3])}
# The zones that lend their abbreviations, such as EST and EDT. Of two alike, the earlier one wins.
_ABBREVIATED_ZONES = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("America/Anchorage", "America/Halifax", "America/St_Johns", "Pacific/Honolulu"),
    *("Europe/London", "Europe/Lisbon", "Europe/Berlin", "Europe/Athens", "Europe/Moscow"),
    *("Asia/Kolkata", "Asia/Karachi", "Asia/Jakarta", "Asia/Hong_Kong", "Asia/Seoul", "Asia/Tokyo"),
    *("Australia/Sydney", "Australia/Adelaide", "Australia/Perth", "Pacific/Auckland"),
    *("Africa/Johannesburg", "Africa/Lagos", "Africa/Nairobi", "Africa/Maputo"),
)
_WINTER_AND_SUMMER = (dt.datetime(2024, 1, 15), dt.datetime(2024, 7, 15))


def month_number(word: str) -> int | None:
    """Return the month, from 1, that a word in lower case names in any of the languages."""
    if is_english_month(word) or len(word) < 3 or re.search(r"[\d\s]", word):
        return _ENGLISH_MONTHS.get(word)
    return next(iter(_foreign_months().get(_bare(word), {}).values()), None)


def month_languages(word: str) -> set[str]:
    """Return the languages in which a word names a month."""
    return {*_foreign_months().get(_bare(word), ()), *([ENGLISH] if is_english_month(word) else ())}


def is_english_month(word: str) -> bool:
    """Whether a word in lower case names a month in English."""
    return word in _ENGLISH_MONTHS


def is_weekday(word: str) -> bool:
    """Whether a word in lower case names a day of the week."""
    return word in _ENGLISH_WEEKDAYS or _bare(word) in _foreign_weekdays()


def zone_offset(name: str, moment: dt.datetime) -> float:
    """Return the seconds by which a zone is ahead of UTC at a local time, or 0 if it is unknown.

    The name is in lower case, such as 'est', 'eastern standard time' or 'america/new_york'.
    """
    if key := "/" in name and _zone_keys().get(name):
        return _offset(moment, key)
    if " " in name:
        name = "".join(word[0] for word in name.split())
    return 0 if name in ("z", "utc", "gmt") else _abbreviations().get(name, 0)


def _bare(word: str) -> str:
    """Set aside accents, case and a full stop, which exports often drop."""
    letters = unicodedata.normalize("NFD", word.casefold().replace("ı", "i").rstrip("."))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _names(unit: str) -> list[tuple[str, int, str]]:
    """Return the language, number and name of each of the "months" or "days"."""
    from babel import Locale

    return [
        (language, number, _bare(name))
        for language in _LANGUAGES.split()
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in getattr(Locale.parse(language), unit)[context][width].items()
    ]


@cache
def _foreign_months() -> dict[str, dict[str, int]]:
    """Return, by name, the month that it is in each language."""
    names = [*_names("months"), ("de", 3, "mrz")]  # as Windows abbreviates März
    months: dict[str, dict[str, int]] = {}
    for language, number, name in names:
        months.setdefault(name, {}).setdefault(language, number)
    starts = {(language, name[:3], number): None for language, number, name in names}
    uses = Counter(start[:2] for start in starts)
    for language, start, number in starts:
        if uses[language, start] == 1:  # 'jui' is juin or juillet
            months.setdefault(start, {}).setdefault(language, number)
    return months


@cache
def _foreign_weekdays() -> set[str]:
    return {part for *_, name in _names("days") for part in (name, name.partition("-")[0])}


@cache
def _zone_keys() -> dict[str, str]:
    return {key.lower(): key for key in zoneinfo.available_timezones()}


@cache
def _abbreviations() -> dict[str, float]:
    return {
        str(zoneinfo.ZoneInfo(key).tzname(moment)).lower(): _offset(moment, key)
        for key in reversed(_ABBREVIATED_ZONES)
        for moment in _WINTER_AND_SUMMER
    }


def _offset(moment: dt.datetime, key: str) -> float:
    return (zoneinfo.ZoneInfo(key).utcoffset(moment) or dt.timedelta()).total_seconds()
