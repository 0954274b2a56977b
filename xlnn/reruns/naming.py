"""Choose the names of a run's sheets, so that it replaces its own and never another run's."""

from __future__ import annotations

import itertools
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from xlnn.books.base import Book
from xlnn.books.checks import legal_name
from xlnn.reruns.record import Owner, Subject, records
from xlnn.sheet import MAX_SHEET_NAME, MAX_STEM, sheet_name, shortened, text_length

_LONGEST_QUALIFIER = 10
_STEM_AND_PART = re.compile(r"(.+?)(?:~[0-9a-f]{5})?( data check| what if| [a-z]{1,11})")
_HASH_DIGITS = 5


@dataclass(frozen=True)
class SheetNames:
    """The names of one run's sheets. Call it with a part, such as "summary"."""

    owner: Owner
    present: frozenset[str]  # xlnn's sheets in the book, in lower case

    def __call__(self, part: str) -> str:
        """Return '<stem> <part>', or the name that xlnn 0.1 gave the sheet in this book."""
        name = self.owner.name
        hashed = hashed_name(name, part)
        is_released = text_length(name) > MAX_STEM and hashed.lower() in self.present
        return hashed if is_released else sheet_name(self.owner.stem, part)


def sheet_names(book: Book | None, name: str, job: str = "", subject: Subject = ()) -> SheetNames:
    """Return the names that the sheets of `name` have in this book, or are to have."""
    present = frozenset(info.name.lower() for info in (book.sheets() if book else ()) if info.mark)
    owners = [record.owner for record in records(book) if record.owner.stem]
    taken = {owner.stem.lower() for owner in owners}
    own = (owner.stem for owner in owners if owner.name.lower() == name.lower())
    # A model from xlnn 0.1 has no record, and is known by its sheet alone.
    free = (
        stem
        for stem in _numbered(shortened(name))
        if stem.lower() not in taken and (stem == name or f"{stem.lower()} model" not in present)
    )
    return SheetNames(Owner(job, name, next(itertools.chain(own, free)), subject), present)


def owners_by_name(book: Book | None, job: str) -> dict[str, Owner]:
    """Return this job's earlier runs, by their names in lower case."""
    owners = (record.owner for record in records(book))
    return {owner.name.lower(): owner for owner in owners if owner.job == job}


def free_name(
    book: Book | None,
    job: str,
    subject: Subject,
    wanted: str,
    qualifier: str,
    is_taken: Callable[[str], bool],
) -> str:
    """Return the name that this job gave this subject before, or else one that is free.

    `qualifier` tells the subject from others that want the name. `is_taken` says whether a name
    belongs to another subject's sheets from xlnn 0.1, which have no record.
    """
    owners = owners_by_name(book, job)
    others = _numbered(wanted if qualifier == wanted else _qualified(wanted, qualifier))
    choices = [wanted, *itertools.islice(others, len(book.sheets()) + 1 if book else 0)]
    for name in choices:
        if (owner := owners.get(name.lower())) and owner.subject == subject:
            return owner.name
    return next(name for name in choices if name.lower() not in owners and not is_taken(name))


def _qualified(name: str, qualifier: str) -> str:
    """Return a stem of both, such as 'Houses Age'."""
    if qualifier.lower().startswith(f"{name.lower()} "):
        return shortened(qualifier)
    room = max(MAX_STEM - len(name) - 1, _LONGEST_QUALIFIER)
    qualifier = shortened(legal_name(qualifier), room)
    return f"{shortened(name, MAX_STEM - len(qualifier) - 1)} {qualifier}"


def kept_name(name: str, taken: Collection[str]) -> str:
    """Return a name such as 'Houses predictions kept'. `taken` holds names in lower case."""
    stem, part = match.groups() if (match := _STEM_AND_PART.fullmatch(name)) else (name, "")
    endings = itertools.chain(["kept"], (f"kept {number}" for number in itertools.count(2)))
    tails = (f"{part} {ending}" for ending in endings)
    names = (shortened(stem, MAX_SHEET_NAME - len(tail)) + tail for tail in tails)
    return next(name for name in names if name.lower() not in taken)


def hashed_name(name: str, part: str) -> str:
    """Return the name that xlnn 0.1 gave a sheet: one that was too long ended in a hash."""
    room = MAX_SHEET_NAME - len(part) - 1
    units = name.encode("utf-16-le", "replace")
    if len(units) > 2 * room:
        digest = zlib.crc32(name.casefold().encode(errors="replace")) % 16**_HASH_DIGITS
        start = units[: 2 * (room - 1 - _HASH_DIGITS)].decode("utf-16-le", "ignore")
        name = f"{start}~{digest:0{_HASH_DIGITS}x}"
    return f"{name} {part}"


def _numbered(stem: str) -> Iterator[str]:
    yield stem
    for number in itertools.count(2):
        yield f"{shortened(stem, MAX_STEM - len(str(number)) - 1)} {number}"
