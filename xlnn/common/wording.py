"""Phrases that messages share: lists, counts and suggestions."""

import re
from collections.abc import Iterable

_LONG_NAME = 9  # characters; from here on a near miss may hold two slips


def first_few(items: Iterable[object], most: int = 5) -> str:
    """Return 'a, b, c and 4 more'."""
    names = [str(item) for item in items]
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def counted(count: int, noun: str) -> str:
    """Return '1 row' or '1,200 rows'."""
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers a known name that is a near miss, or else lists a few."""
    import difflib

    typed, by_key = name.casefold(), {candidate.casefold(): candidate for candidate in known}
    for key in difflib.get_close_matches(typed, by_key, n=5, cutoff=0.5):
        matching = difflib.SequenceMatcher(None, typed, key).get_matching_blocks()
        unmatched = len(typed) + len(key) - 2 * sum(block.size for block in matching)
        slips = 1 if len(typed) < _LONG_NAME else 2
        # A wrong letter, or two that are swapped, leaves one unmatched in each name.
        if unmatched <= 2 * slips or _has_words(key, typed) or _has_words(typed, key):
            return f"Did you mean '{by_key[key]}'?"
    if not by_key:
        return "There are none to choose from."
    return f"Choose from {first_few((repr(candidate) for candidate in by_key.values()), 12)}."


def _has_words(whole: str, part: str) -> bool:
    """Whether one name is the other with more words, as 'Sales 2024' is of 'Sales'."""
    return re.search(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", whole) is not None
