"""The kinds of file that can be read. None is held open between questions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from xlnn.books import limits
from xlnn.books.base import Grid, Region, SheetInfo, check_sheet
from xlnn.books.checks import legal_name
from xlnn.books.files.xls_ods import OlderSource
from xlnn.books.xlsx.package import Package, damaged, encrypted
from xlnn.books.xlsx.read.sheet import read_sheet
from xlnn.books.xlsx.structure import Structure
from xlnn.common.wording import suggestion
from xlnn.errors import WorkbookError

GRAFTABLE = (".xlsx", ".xlsm", ".xltx", ".xltm")
_TEXT = (".csv", ".tsv", ".txt", ".tab", ".prn", ".dat", ".htm", ".html", ".mht", ".xml")
_OLDER = (".xls", ".xlsb", ".ods")
_ZIP, _COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@contextmanager
def opened(path: Path) -> Iterator[Structure]:
    """Open an .xlsx file's package for the length of a `with` block."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise _unreadable(path, error) from error
    with file:
        yield Structure(Package(file, path.name))


@dataclass(frozen=True)
class XlsxSource:
    """An Office Open XML workbook, read afresh for each question."""

    path: Path

    def sheets(self) -> Sequence[SheetInfo]:
        """Return the worksheets, without chart sheets."""
        with opened(self.path) as structure:
            return [tab.info for tab in structure.tabs() if tab.part]

    def regions(self) -> Sequence[Region]:
        """Return the Excel tables and named ranges."""
        with opened(self.path) as structure:
            return structure.regions()

    def read(self, sheet: str) -> Grid:
        """Return a sheet's cells, with its formulas and formats."""
        with opened(self.path) as structure:
            parts = {tab.info.name: tab.part for tab in structure.tabs() if tab.part}
            check_sheet(sheet, list(parts), self.path.name)
            return read_sheet(structure, sheet, parts[sheet])


@dataclass(frozen=True)
class TextSource:
    """A file of text, whatever its name: delimited, a web page, or an XML spreadsheet."""

    path: Path
    encoding: str | None = None

    def sheets(self) -> Sequence[SheetInfo]:
        """Return the sheets. All but an XML spreadsheet have one, which is named for the file."""
        return list(self._sheets)

    def regions(self) -> Sequence[Region]:
        """Return nothing, since text has no named ranges."""
        return []

    def read(self, sheet: str) -> Grid:
        """Return a sheet's cells."""
        grids = {info.name: grid for info, grid in self._sheets.items()}
        check_sheet(sheet, list(grids), self.path.name)
        return grids[sheet]

    @cached_property
    def _sheets(self) -> dict[SheetInfo, Grid]:
        from xlnn.books.files.text.decoding import decoded
        from xlnn.books.files.text.delimited import read_text
        from xlnn.books.files.text.markup import read_markup

        label, name = self.path.name, legal_name(self.path.stem)
        limits.check_text_file(label, self.path.stat().st_size)
        text, notices = decoded(self.path.read_bytes(), label, self.encoding)
        sheets = read_markup(text, label, name) or {SheetInfo(name): read_text(text, label, name)}
        return {
            info: replace(grid, notices=[*notices, *grid.notices]) for info, grid in sheets.items()
        }


FileSource = XlsxSource | TextSource | OlderSource


def source_at(path: Path, encoding: str | None = None) -> FileSource:
    """Return the reader for a file, going by its first bytes as well as its name."""
    suffix = path.suffix.lower()
    try:
        with path.open("rb") as file:
            start = file.read(4)
    except OSError as error:
        raise _unreadable(path, error) from error
    # Many programs export text under the name .xls, so that Excel opens it.
    if (suffix in _TEXT or (suffix == ".xls" and start)) and start not in (_ZIP, _COMPOUND):
        return TextSource(path, encoding)
    if suffix not in (*GRAFTABLE, *_OLDER, *_TEXT):
        raise WorkbookError(
            f"'{path.name}' is not a kind of file that xlnn reads. Save it as .xlsx, .xlsm, .xls, "
            ".xlsb, .ods, .csv or .tsv."
        )
    if start == _COMPOUND and suffix != ".xls":
        # Excel wraps a workbook that has a password in the container that .xls files use.
        if "EncryptedPackage".encode("utf-16-le") in path.read_bytes():
            raise encrypted(path.name)
        raise damaged(path.name, f"it is not the {suffix} file that its name says")
    if start == _ZIP and suffix not in (".xlsb", ".ods"):
        return XlsxSource(path)  # exports are often named .xls or .csv whatever they are
    if suffix in GRAFTABLE:
        raise damaged(path.name, "it is not a zip file" if start else "it is empty")
    return OlderSource(path)


def _unreadable(path: Path, error: OSError) -> WorkbookError:
    if not isinstance(error, FileNotFoundError):
        return WorkbookError(
            f"'{path}' cannot be read ({error.strerror}). Check that it is a file you may open."
        )
    known = (*GRAFTABLE, *_OLDER, *_TEXT)
    beside = [
        other.name for other in sorted(path.parent.glob("*")) if other.suffix.lower() in known
    ]
    remedy = suggestion(path.name, beside) if beside else "Check its name and folder."
    return WorkbookError(f"There is no file '{path}'. {remedy}")
