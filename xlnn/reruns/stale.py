"""An earlier run's sheet that this run does not fill would disagree with all the others."""

from collections.abc import Collection

import numpy as np

from xlnn.books.base import Book
from xlnn.reruns.previous import Previous, previous_sheets
from xlnn.reruns.record import Owner, records
from xlnn.reruns.replace import Planned
from xlnn.sheet import ASIDE, Block, Field, Sheet

_LEFT_BEHIND = "The last run did not make this sheet again, so its results were removed."


def has_result(book: Book | None, name: str) -> bool:
    """Whether an earlier run wrote a sheet of this name."""
    return name.lower() in previous_sheets(book)


def emptied(book: Book | None, name: str, notice: str) -> list[Sheet]:
    """Return a sheet with only this notice, if a fit wrote one of this name before."""
    earlier = previous_sheets(book).get(name.lower())
    if earlier is None or (earlier.record and earlier.record.owner.model):
        return []  # that of another job is refreshed instead
    return [_notice(earlier, notice)]


def left_behind(book: Book | None, owner: Owner, written: Collection[str]) -> list[Planned]:
    """Return empty sheets for those that this run made last time, and not now."""
    earlier, fresh = previous_sheets(book), {name.lower() for name in written}
    return [
        Planned(_notice(earlier[record.sheet.lower()], _LEFT_BEHIND), owner, is_emptied=True)
        for record in records(book)
        if (record.owner.job, record.owner.subject) == (owner.job, owner.subject)
        and not (record.is_emptied or record.sheet.lower() in fresh)
    ]


def outdated(book: Book | None, name: str, owner: Owner, cause: str) -> Planned:
    """Return an empty sheet for one that a new model cannot fill. The old one is to be kept."""
    earlier = previous_sheets(book)[name.lower()]
    notice = f"The model was trained again, and this sheet could not be made again. {cause}"
    has_results = not (earlier.record and earlier.record.is_emptied)
    return Planned(_notice(earlier, notice), owner, is_emptied=True, keeps_old=has_results)


def _notice(earlier: Previous, text: str) -> Sheet:
    """A table keeps its headers, so that its columns are where they were once it is filled."""
    width = earlier.record.table_width if earlier.record else 0
    fields = tuple(
        Field(header, np.empty(0)) for header in (earlier.headers[:width] if width else ())
    )
    block = Block(2 if fields else 1, 1, [[text]], ASIDE)
    return Sheet(earlier.info.name, fields, (block,), gridlines=False)
