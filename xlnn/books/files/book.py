"""A book that is a file: where its results go, and what may be overwritten to put them there."""

from __future__ import annotations

import os
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from xlnn.books.base import Grid, Region, SheetInfo
from xlnn.books.cells import copy_of
from xlnn.books.checks import check_fits, legal_name
from xlnn.books.files import atomic
from xlnn.books.files.sources import GRAFTABLE, FileSource, XlsxSource, opened, source_at
from xlnn.books.xlsx import earlier
from xlnn.books.xlsx.structure import Structure, Tab
from xlnn.books.xlsx.write.blank import blank_workbook
from xlnn.books.xlsx.write.graft import graft, replaced_tabs
from xlnn.common.wording import first_few
from xlnn.errors import OptionError, WorkbookError
from xlnn.sheet import Sheet

if TYPE_CHECKING:
    from xlnn.books.frame_book import FrameBook

StrPath = str | os.PathLike[str]


class FileBook:
    """The `Book` for a path. Results go into the file itself, or to `output`.

    A DataFrame that is given an output is like a file that cannot take sheets.
    """

    def __init__(
        self,
        source: StrPath | FrameBook,
        output: StrPath | None = None,
        encoding: str | None = None,
    ) -> None:
        self._source: FileSource | FrameBook
        if isinstance(source, str | os.PathLike):
            self._path = Path(source).expanduser()
            self._source = source_at(self._path, encoding)
        else:
            self._path, self._source = Path(source.label), source
        self._read: list[str] = []
        suffix = self._path.suffix.lower()
        self.label = self._path.name
        self.holds_data = suffix in GRAFTABLE
        beside = self._path if self.holds_data else self._path.with_suffix(".xlsx")
        self._target = beside if output is None else Path(output).expanduser()
        self.destination = str(self._target)
        if self._target.suffix.lower() != beside.suffix.lower():
            why = f"is a copy of '{self.label}'" if self.holds_data else "is a new workbook"
            raise OptionError(
                f"The output {why}, so its name must end in {beside.suffix.lower()}. Try --output "
                f"'{self._target.stem or 'results'}{beside.suffix.lower()}'."
            )
        try:
            self._target.exists()
        except OSError as error:
            raise OptionError(
                f"The output '{self._target.name[:60]}' cannot be used ({error.strerror}). Choose "
                "another name with --output."
            ) from error

    @property
    def origin(self) -> str:
        """What tells the source from other files of its name, even once both files have moved."""
        if not self._path.exists():
            return self.label
        return identity(self._path, self._target)

    def sheets(self) -> Sequence[SheetInfo]:
        """Return the worksheets in their order."""
        return self._source.sheets()

    def regions(self) -> Sequence[Region]:
        """Return the Excel tables and named ranges."""
        return self._source.regions()

    def read(self, sheet: str) -> Grid:
        """Return a sheet's cells, and note that a new workbook will need a copy of it."""
        grid = self._source.read(sheet)
        if sheet not in self._read:
            self._read.append(sheet)
        return grid

    def has_additions(self, sheet: str, charts: int) -> bool:
        """Whether a sheet has a note, a picture or a shape, or more charts than these."""
        with self._opened_at(sheet) as place:
            return earlier.has_additions(*place, charts)

    def is_as_written(self, sheet: str) -> bool:
        """Whether no other program has saved one of xlnn's sheets."""
        with self._opened_at(sheet) as place:
            return earlier.is_as_written(*place)

    def is_referred_to(self, sheet: str, ignoring: Collection[str]) -> bool:
        """Whether anything outside these sheets may refer to one of xlnn's."""
        with self._opened_at(sheet) as place:
            return earlier.is_referred_to(*place, ignoring)

    def host(self, names: Sequence[str] | None = None) -> FileBook | None:
        """Return the workbook that sheets of these names would be added to; None for a new one.

        With no names, return the one that holds the results of earlier runs.
        """
        if not (self._target.is_file() and self._target.stat().st_size):
            return FileBook(self._path) if self.holds_data else None
        if names is not None and self.holds_data and not self._target.samefile(self._path):
            return FileBook(self._for_existing_output(names)[0])
        try:
            (book := FileBook(self._target)).sheets()
        except WorkbookError:  # `check_writable` says what is wrong with it
            return None
        return book

    def copies(self, names: Sequence[str]) -> list[Sheet]:
        """Return the copies that a new workbook needs of the sheets read, besides these sheets."""
        return [copy_of(self.read(old), new) for old, new in self._to_copy(names).items()]

    def check_writable(self, names: Sequence[str]) -> None:
        """Raise what `write` would for sheets of these names."""
        names = [*self._to_copy(names).values(), *names]
        with self._host(names) as (structure, _):
            replaced_tabs(structure, names)

    def write(self, sheets: Sequence[Sheet], keep: Mapping[str, str] | None = None) -> None:
        """Add the sheets to the destination, which is replaced in one step."""
        sheets = [*self.copies([sheet.name for sheet in sheets]), *sheets]
        for sheet in sheets:
            check_fits(sheet)

        def save(out: IO[bytes]) -> None:
            with self._host([sheet.name for sheet in sheets]) as (structure, is_plain_copy):
                graft(structure, sheets, keep)
                if is_plain_copy:
                    structure.package.comment = _stamp(structure, self.origin)
                structure.package.save(out)

        atomic.check_replaceable(self._target)
        atomic.replace(self._target, save, like=self._path if self._path.exists() else None)

    @contextmanager
    def _opened_at(self, sheet: str) -> Iterator[tuple[Structure, Tab]]:
        with opened(self._path) as structure:
            yield structure, next(tab for tab in structure.tabs() if tab.info.name == sheet)

    def _to_copy(self, names: Sequence[str]) -> dict[str, str]:
        """Return the sheets that the destination needs a copy of, and their names there."""
        given = {name.lower() for name in names}
        copies = {} if self.holds_data else {name: legal_name(name) for name in self._read}
        return {old: new for old, new in copies.items() if new.lower() not in given}

    @contextmanager
    def _host(self, names: Sequence[str]) -> Iterator[tuple[Structure, bool]]:
        """Open the workbook that is to take the sheets.

        Also say whether the result will be nothing but a copy of the source with xlnn's sheets.
        """
        target = self._target
        atomic.check_replaceable(target)
        exists = target.exists() and target.stat().st_size > 0
        if not exists and not self.holds_data:
            yield blank_workbook(target.name), False
        elif exists and (not self.holds_data or target.samefile(self._path)):
            if not self.holds_data:
                self._check_made_here()
            with opened(target) as structure:
                if reason := structure.protection():
                    raise WorkbookError(f"'{target.name}' {reason}. Instead, {atomic.ELSEWHERE}.")
                yield structure, False
        else:
            host, is_plain_copy = self._for_existing_output(names) if exists else (self._path, True)
            with opened(host) as structure:
                yield structure, is_plain_copy

    def _check_made_here(self) -> None:
        try:
            marks = [info.mark for info in XlsxSource(self._target).sheets()]
        except WorkbookError:
            marks = []
        if "data" not in marks:
            raise self._in_the_way(f"xlnn did not make it from '{self.label}'")

    def _for_existing_output(self, names: Sequence[str]) -> tuple[Path, bool]:
        """Choose a fresh copy of the source or the earlier one, so that nothing is lost."""
        try:
            with opened(self._target) as output, opened(self._path) as source:
                # xlnn 0.1, which left no records, knew a source by its name alone.
                is_released = not any(tab.info.record for tab in output.tabs())
                origins = (self.origin, self.label) if is_released else (self.origin,)
                untouched = output.package.comment in (_stamp(output, each) for each in origins)
                signed_since = output.protection() not in (None, source.protection())
        except WorkbookError as error:
            raise self._in_the_way("is not a workbook that xlnn can add to") from error
        fresh = {name.lower() for name in (*names, *(info.name for info in self.sheets()))}
        results = [info.name for info in XlsxSource(self._target).sheets() if info.mark]
        kept = [name for name in results if name.lower() not in fresh]
        if untouched and not kept:
            return self._path, True
        if not signed_since and self._has_same_data(XlsxSource(self._target)):
            return self._target, untouched
        if untouched:
            older = first_few(f"'{name}'" for name in kept)
            raise self._in_the_way(f"holds {older}, made before '{self.label}' last changed")
        raise self._in_the_way(f"is not an unchanged copy of '{self.label}'")

    def _has_same_data(self, other: XlsxSource) -> bool:
        there = {info.name for info in other.sheets()}
        names = [info.name for info in self.sheets() if info.mark != "result"]
        return there.issuperset(names) and all(
            _same_cells(self._source.read(name), other.read(name)) for name in names
        )

    def _in_the_way(self, cause: str) -> WorkbookError:
        return WorkbookError(
            f"'{self._target.name}' already exists and {cause}, so it was left alone. Delete or "
            "rename it, or choose another file with --output."
        )


def _stamp(structure: Structure, origin: str) -> bytes:
    """Return a zip comment that stops being true once anything else has saved the file."""
    return f"xlnn {structure.package.checksum():08x} ".encode() + os.fsencode(origin)


def identity(path: StrPath, seen_from: StrPath) -> str:
    """Return a file's name and, unless it is beside `seen_from`, a hash of the way there."""
    path = Path(path).expanduser()
    folder, start = (os.path.realpath(Path(file).parent) for file in (path, seen_from))
    with suppress(ValueError):  # on Windows, no path leads to another drive
        folder = os.path.relpath(folder, start)
    way = os.fsencode(Path(folder).as_posix())
    return path.name if folder == os.curdir else f"{path.name} {zlib.crc32(way):08x}"


def write_new(path: StrPath, sheets: Sequence[Sheet]) -> None:
    """Write an .xlsx of just these sheets, over any file there."""
    visible = [position for position, sheet in enumerate(sheets) if not sheet.hidden]
    if not visible:
        raise ValueError("a workbook needs a visible sheet")
    for sheet in sheets:
        check_fits(sheet)

    def save(out: IO[bytes]) -> None:
        structure = blank_workbook(Path(path).name, active=visible[0])
        graft(structure, sheets)
        structure.package.save(out)

    atomic.check_replaceable(Path(path))
    atomic.replace(Path(path), save)


def _same_cells(one: Grid, other: Grid) -> bool:
    pairs = (one.rows, other.rows), (one.columns, other.columns), (one.cells, other.cells)
    return all(np.array_equal(*pair) for pair in pairs)
