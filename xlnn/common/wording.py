"""Phrases that messages share: lists, counts and suggestions."""

from collections.abc import Iterable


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
    """Return a sentence that offers the nearest known name, or else lists the first few."""
    import difflib

    by_key = {candidate.casefold(): candidate for candidate in known}
    if close := difflib.get_close_matches(name.casefold(), by_key, n=1, cutoff=0.5):
        return f"Did you mean '{by_key[close[0]]}'?"
    if not by_key:
        return "There are none to choose from."
    return f"Choose from {first_few((repr(candidate) for candidate in by_key.values()), 12)}."
