"""Replace a file in one step, so that it is always the old one or the new one."""

from __future__ import annotations

import errno
import os
import shutil
import sys
import tempfile
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

from xlnn.books.files.access import inherit
from xlnn.errors import WorkbookError

T = TypeVar("T")

_ATTEMPTS = 50
# Antivirus tools, OneDrive and search indexers hold a file for a moment after it has changed.
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.5, 2.0)  # seconds
_NEW_FILE = os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
ELSEWHERE = "write to another file with --output"


def check_replaceable(path: Path) -> None:
    """Raise unless a file can be written at this path now."""
    real = Path(os.path.realpath(path))
    if not real.parent.is_dir() or real.is_dir():
        cause = "is a folder" if real.is_dir() else "is in a folder that does not exist"
        raise WorkbookError(f"'{path}' {cause}. Give --output a file in a folder that exists.")
    if not _takes_new_files(real.parent):
        raise WorkbookError(
            f"The folder of '{path.name}' is read-only. Move the file, or {ELSEWHERE}."
        )
    if not real.exists():
        return
    if not _is_writable(real):
        raise WorkbookError(f"'{path.name}' is read-only. Make it writable, or {ELSEWHERE}.")
    disk = shutil.disk_usage(real.parent)
    if disk.total and disk.free < real.stat().st_size:  # some network drives report no sizes
        raise WorkbookError(
            f"The disk that holds '{path.name}' is full. Free some space, or {ELSEWHERE}."
        )
    for place in (path, real):
        for program, name in (("Excel", "~${}"), ("LibreOffice", ".~lock.{}#")):
            if os.path.lexists(sign := place.with_name(name.format(place.name))):
                raise WorkbookError(
                    f"'{path.name}' is open in {program}. Close it, or {ELSEWHERE}. If it is not "
                    f"open, delete the hidden file '{sign.name}' beside it."
                )
    try:
        _when_free(lambda: real.open("r+b").close())  # Windows refuses while a program holds it
    except OSError as error:
        raise _refused(path, error) from error


def replace(path: Path, write: Callable[[IO[bytes]], None], like: Path | None = None) -> None:
    """Put what `write` writes at `path`. It is called again if the file changed meanwhile.

    A file that is replaced keeps its permissions, and a new one is as private as `like`. It is
    marked as coming from the internet if either was.
    """
    real = Path(os.path.realpath(path))
    try:
        for _ in range(_ATTEMPTS):
            before = _version(real)
            with _unnamed_file(real.parent) as draft:
                try:
                    write(draft)
                except WorkbookError:
                    if _version(real) == before:
                        raise
                    continue  # it only looked damaged because it was being saved
                draft.flush()
                os.fsync(draft.fileno())
                with _locked(real):
                    if _commit(draft, real, like, before):
                        return
    except OSError as error:
        raise _refused(path, error) from error
    raise WorkbookError(f"Another program keeps changing '{path.name}'. Try again, or {ELSEWHERE}.")


def _is_writable(path: Path) -> bool:
    # An administrator may write anywhere, but read-only still says what the owner wants.
    flagged = not path.stat().st_mode & 0o222 and not (os.name == "nt" and path.is_dir())
    return os.access(path, os.W_OK) and not flagged


def _takes_new_files(folder: Path) -> bool:
    """Only trying tells: os.access knows nothing of Windows' access lists and shares."""
    try:
        _unnamed_file(folder).close()
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS)
    return _is_writable(folder)


def _when_free(action: Callable[[], T]) -> T:
    """Do something to a file, waiting a few seconds if another program holds it."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def _refused(path: Path, error: OSError) -> WorkbookError:
    remedy = "Close it if it is open" if isinstance(error, PermissionError) else "Check the disk"
    return WorkbookError(
        f"'{path.name}' cannot be written ({error.strerror or error}), and is as it was. {remedy}, "
        f"or {ELSEWHERE}."
    )


def _version(path: Path) -> tuple[int, ...] | None:
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _unnamed_file(folder: Path) -> IO[bytes]:
    """Return a file that the system removes even if this process is killed."""
    if sys.platform == "linux":
        with suppress(OSError):  # unlike tempfile's, this one can be given a name later
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
    if sys.platform == "win32":  # where tempfile, if it is refused, tries two billion other names
        name = folder / f".xlnn-{uuid.uuid4().hex}.tmp"
        return os.fdopen(os.open(name, _NEW_FILE | os.O_TEMPORARY), "w+b")
    return tempfile.TemporaryFile(dir=folder)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Keep other runs of xlnn from replacing the file, without leaving a lock file beside it."""
    if sys.platform == "win32":
        from filelock import FileLock

        name = f"xlnn-{zlib.crc32(os.fsencode(os.path.normcase(path))):08x}.lock"
        with FileLock(Path(tempfile.gettempdir(), name)):
            yield
    else:
        import fcntl

        folder = os.open(path.parent, os.O_RDONLY)
        try:
            with suppress(OSError):  # some network drives have no locks
                fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)


def _commit(
    draft: IO[bytes], path: Path, like: Path | None, version: tuple[int, ...] | None
) -> bool:
    """Put the draft in the file's place, unless the file is no longer that version."""

    def rename() -> bool:
        if is_unchanged := _version(path) == version:
            named.replace(path)
        return is_unchanged

    # The name is always the same, so what a kill leaves here goes at the next write.
    named = path.with_name(f".xlnn-{zlib.crc32(os.fsencode(path.name)):08x}.tmp")
    named.unlink(missing_ok=True)
    try:
        if not _name(draft, named, path, like):
            with os.fdopen(os.open(named, _NEW_FILE, 0o666), "wb") as file:
                inherit(file.fileno(), named, path, like)
                draft.seek(0)
                shutil.copyfileobj(draft, file)
                file.flush()
                os.fsync(file.fileno())
        return _when_free(rename)
    finally:
        named.unlink(missing_ok=True)


def _name(draft: IO[bytes], name: Path, path: Path, like: Path | None) -> bool:
    """Give the draft a name where the system can, which spares a copy."""
    if sys.platform == "linux":
        with suppress(OSError):
            inherit(draft.fileno(), name, path, like)
            # Given a folder, even one it does not use, os.link follows the link in /proc.
            os.link(f"/proc/self/fd/{draft.fileno()}", name, src_dir_fd=draft.fileno())
            return True
    return False
