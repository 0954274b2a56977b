"""What every job does first and last: open the source, rank the options, and write the sheets."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from xlnn.books import open_book
from xlnn.books.base import Book, takes_sheets
from xlnn.common.wording import first_few
from xlnn.errors import OptionError
from xlnn.jobs import Job
from xlnn.report.data_copy import data_copies
from xlnn.report.results import Result
from xlnn.settings import OPTIONS, SETTINGS_SHEET, Settings, parse_options
from xlnn.settings_sheet import read_settings_sheet
from xlnn.sheet import Sheet
from xlnn.table.base import Finding, Table

R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class Run:
    """One job on one book."""

    book: Book
    settings: Settings
    notices: list[Finding]  # on where the options came from

    def write(self, sheets: Sequence[Sheet], table: Table, result: R) -> R:
        """Write the sheets made from `table`, and return `result` with where they went."""
        if not takes_sheets(self.book):
            return result
        self.book.write([*data_copies(self.book, table), *sheets])
        names = [sheet.name for sheet in sheets]
        return replace(result, sheets=names, output=self.book.destination)


def start(
    job: Job,
    source: object,
    options: Mapping[str, object],
    defaults: Mapping[str, object] | None = None,
    *,
    from_sheet: Callable[[Collection[str]], Collection[str]] | None = None,
) -> Run:
    """Open a source and rank the options: defaults, then its settings sheet, then arguments.

    The settings sheet may give any option of the job, unless `from_sheet`, called with the names
    of the arguments, says which.
    """
    given = parse_options(options, job.options)
    if given.get("json"):
        raise OptionError("Option json is for the command line. In Python, call result.as_dict().")
    book = open_book(source, output=given.get("output"), encoding=given.get("encoding"))
    wanted = {*(from_sheet(given) if from_sheet else job.options)} - {*given}
    if "folds" in given or "test_size" in given:  # either one settles how rows are held out
        wanted -= {"folds", "test_size"}
    on_sheet = read_settings_sheet(book, wanted)
    settings = Settings(**parse_options(defaults or {}, job.options) | on_sheet | given)
    labels = first_few((OPTIONS[name].label for name in on_sheet), 30)
    notice = Finding(f"Took {labels} from sheet '{SETTINGS_SHEET}'.", warning=False)
    return Run(book, settings, [notice] if on_sheet else [])
