"""What every job does first and last: open the source, rank the options, and write the sheets."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from xlnn.books import open_book
from xlnn.books.base import Book, takes_sheets
from xlnn.books.files.book import FileBook, identity
from xlnn.common.names import name_key
from xlnn.common.wording import first_few
from xlnn.errors import OptionError, WorkbookError
from xlnn.jobs import Job
from xlnn.report.command import recorded_options
from xlnn.report.data_copy import data_copies, with_hidden_columns
from xlnn.report.results import Result
from xlnn.reruns.naming import SheetNames, free_name, owners_by_name, sheet_names
from xlnn.reruns.record import Owner, records
from xlnn.reruns.replace import Planned, write_results
from xlnn.reruns.stale import left_behind
from xlnn.settings import OPTIONS, SETTINGS_SHEET, Settings, parse_options
from xlnn.settings_sheet import read_settings_sheet
from xlnn.sheet import Sheet
from xlnn.table.base import Finding, Table, notes_in, warnings_in

R = TypeVar("R", bound=Result, covariant=True)
Found = TypeVar("Found", bound=Result)
_COPY = "copy"  # in place of a job's name, for the owner of a data copy


@dataclass(frozen=True)
class Report(Generic[R]):
    """What a job made of a table."""

    names: SheetNames
    sheets: Sequence[Sheet]
    table: Table
    result: R

    def planned(self) -> list[Planned]:
        """Return the sheets, ready to be written."""
        sheets = (with_hidden_columns(sheet, self.table) for sheet in self.sheets)
        return [Planned(sheet, self.names.owner) for sheet in sheets]


@dataclass(frozen=True)
class Run:
    """One job on one book."""

    job: Job
    book: Book
    settings: Settings
    notices: list[Finding]  # on where the options came from
    insists_on_name: bool = False  # `name` was given for this very target

    def earlier(self, names: Sequence[str] | None = None) -> Book | None:
        """Return the book with earlier runs' sheets, or that which sheets of these names join."""
        if isinstance(self.book, FileBook):
            return self.book.host(names)
        return self.book if takes_sheets(self.book) else None

    def names_for_targets(
        self,
        table: Table,
        targets: Sequence[str],
        has_other_targets: Callable[[SheetNames], bool] = lambda names: False,
    ) -> tuple[SheetNames, list[Finding]]:
        """Name the sheets about these targets, apart from those about others, and say so.

        `has_other_targets` is asked about sheets from xlnn 0.1, which have no record.
        """
        earlier, job, subject = self.earlier(), self.job.name, (table.sheet, *targets)
        name = wanted = self.settings.name or table.sheet

        def is_taken(name: str) -> bool:
            return has_other_targets(sheet_names(earlier, name))

        findings = []
        if self.insists_on_name:
            owner = owners_by_name(earlier, job).get(name.lower())
            if owner.subject[1:] != subject[1:] if owner else is_taken(name):
                replaced = f"Replaced the results named '{name}', which were for another target."
                findings.append(Finding(replaced))
        elif (
            name := free_name(earlier, job, subject, wanted, " ".join(targets), is_taken)
        ) != wanted:
            message = f"The results named '{wanted}' are about something else, so these are named"
            findings.append(Finding(f"{message} '{name}'.", warning=False))
        return sheet_names(earlier, name, job, subject), findings

    def names_for_model(
        self,
        table: Table,
        wanted: str,
        model: str,
        has_other_model: Callable[[SheetNames], bool] = lambda names: False,
    ) -> SheetNames:
        """Name the sheets that a stored model makes of a table, apart from other models'.

        `has_other_model` is asked about sheets from xlnn 0.1, which have no record.
        """
        earlier, job, origin = self.earlier(), self.job.name, self._model_origin()
        subject = (wanted, model, origin)
        qualifier = (
            Path(origin).stem if isinstance(self.settings.model_from, str) and origin else model
        )
        name = free_name(
            earlier,
            job,
            subject,
            wanted,
            qualifier,
            lambda n: has_other_model(sheet_names(earlier, n)),
        )
        names = sheet_names(earlier, name, job, subject)
        options = recorded_options(replace(self.settings, sheet=table.sheet, name=None))
        return replace(
            names, owner=replace(names.owner, model="" if origin else model, options=options)
        )

    def write(self, report: Report[R], refreshed: Sequence[Planned] = ()) -> R:
        """Write a report's sheets with any that it refreshes. Return its result, and say where."""
        book, result = self.book, report.result
        if not takes_sheets(book):
            return result
        planned = [*report.planned(), *refreshed]
        names = [plan.sheet.name for plan in planned]
        host = self.earlier(names)
        if "model_from" in self.job.options:
            planned += left_behind(host, report.names.owner, names)
        findings = write_results(book, host, [*self._copies(report.table, names), *planned])
        return replace(with_findings(result, findings), sheets=names, output=book.destination)

    def _model_origin(self) -> str:
        """What tells the file of `model-from` from others; empty for the book's own model."""
        holder = self.settings.model_from
        if not isinstance(holder, str):
            return "" if holder is None else "Python"
        home = self.book.destination
        if home and Path(holder).expanduser().resolve() == Path(home).resolve():
            return ""
        return identity(holder, home or holder)

    def _copies(self, table: Table, names: Sequence[str]) -> list[Planned]:
        if not isinstance(self.book, FileBook):
            return []
        typed = data_copies(self.book, table)
        copies = [*typed, *self.book.copies([*names, *(sheet.name for sheet in typed)])]
        return [Planned(sheet, Owner(_COPY, "", "", (self.book.origin,))) for sheet in copies]


def with_findings(result: Found, findings: Sequence[Finding]) -> Found:
    """Return a result with more warnings and notes."""
    return replace(
        result,
        warnings=[*result.warnings, *warnings_in(findings)],
        notes=[*result.notes, *notes_in(findings)],
    )


def _check_same_source(book: FileBook) -> None:
    """Refuse to put a file's copy and results over those of another file of its name."""
    own = {info.name.lower() for info in book.sheets()}
    for record in records(book.host()):
        is_copy = record.owner.job == _COPY and record.sheet.lower() in own
        if is_copy and record.owner.subject != (book.origin,):
            raise WorkbookError(
                f"'{Path(book.destination).name}' holds sheet '{record.sheet}' and its results "
                f"from another source than this '{book.label}', so it was left alone. Delete or "
                "rename it, or choose another file with --output."
            )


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
    book = open_book(
        source,
        output=given.get("output"),
        encoding=given.get("encoding"),
        frame_name=given.get("sheet", job.frame_name),
    )
    if job.writes and isinstance(book, FileBook) and not book.holds_data:
        _check_same_source(book)
    wanted = {*(from_sheet(given) if from_sheet else job.options)} - {*given}
    if "folds" in given or "test_size" in given:  # either one settles how rows are held out
        wanted -= {"folds", "test_size"}
    on_sheet = read_settings_sheet(book, {*wanted, "sheet"})
    sheets = {name_key(named["sheet"]) for named in (given, on_sheet) if "sheet" in named}
    if job.on_other_data and len(sheets) > 1:
        wanted = {name for name in wanted if OPTIONS[name].group == job.on_other_data}
    on_sheet = {name: value for name, value in on_sheet.items() if name in wanted}
    settings = Settings(**parse_options(defaults or {}, job.options) | on_sheet | given)
    labels = first_few((OPTIONS[name].label for name in on_sheet), 30)
    notice = Finding(f"Took {labels} from sheet '{SETTINGS_SHEET}'.", warning=False)
    insists = "name" in given or ("name" in on_sheet and "target" not in given)
    return Run(job, book, settings, [notice] if on_sheet else [], insists)
