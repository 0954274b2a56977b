"""Install and remove the add-in, for this user only."""

import locale
import sys
from pathlib import Path

from xlnn.errors import ExcelSetupError
from xlnn.excel import places


def pieces() -> dict[Path, bytes]:
    """Return what each installed file should hold."""
    places.need_excel_system()
    files = {
        places.addin_file(): (places.SHIPPED / places.ADDIN).read_bytes(),
        places.conf_file(): _conf(),
    }
    if places.is_mac():
        files[places.script_file()] = (places.SOURCES / places.SCRIPT).read_bytes()
    return files


def install() -> list[str]:
    """Write the files, and return the lines to show."""
    files = pieces()
    for path, contents in files.items():
        try:
            # Excel locks an add-in that it has loaded, and it may well be this very one.
            if not (path.exists() and path.read_bytes() == contents):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(contents)
        except OSError as error:
            raise _refused("written", path, error) from error
    if places.is_private_copy(places.addin_file()):
        places.addin_file().unlink()
        raise ExcelSetupError(hidden_by_the_store())
    return [
        *(f"Installed {path}" for path in files),
        f"The buttons will run {sys.executable}",
        "Restart Excel to see the xlnn tab. To prove that it works, run: xlnn doctor --self-test",
    ]


def remove() -> list[str]:
    """Delete the files, and return the lines to show."""
    places.need_excel_system()
    paths = (places.addin_file(), places.script_file(), places.conf_file())
    present = [path for path in paths if path.exists()]
    for path in present:
        try:
            path.unlink()
        except OSError as error:
            raise _refused("removed", path, error) from error
    return [f"Removed {path}" for path in present] or ["The add-in is not installed."]


def hidden_by_the_store() -> str:
    """Return how to install the add-in when this Python cannot."""
    folder = places.addin_file().parent
    return (
        "This Python is the Microsoft Store's, and Excel cannot see what it writes to Excel's "
        f"startup folder. In File Explorer, copy {places.SHIPPED / places.ADDIN} into {folder}. "
        "Or install Python from python.org, and xlnn in that."
    )


def _conf() -> bytes:
    # Not resolved: a virtual environment's python is a link to one that lacks its packages.
    line = f'"INTERPRETER_{"MAC" if places.is_mac() else "WIN"}","{sys.executable}"\n'
    try:
        if '"' not in sys.executable and "$(" not in sys.executable:  # the DLL expands $(...)
            # VBA reads, and xlwings' DLL starts programs, in Windows' own code page.
            return line.encode("utf-8" if places.is_mac() else locale.getencoding())
    except UnicodeEncodeError:
        pass
    raise ExcelSetupError(
        f"Excel cannot start {sys.executable}, because of an unusual character in that path. "
        "Install xlnn in a virtual environment whose path has only plain letters."
    )


def _refused(done: str, path: Path, error: OSError) -> ExcelSetupError:
    return ExcelSetupError(
        f"'{path}' cannot be {done}: {error.strerror}. Quit Excel, and run the command again."
    )
