"""Where the pieces of the Excel side live, in the package and on the user's computer."""

import os
import sys
from pathlib import Path

from xlnn.errors import ExcelSetupError

SOURCES = Path(__file__).parent / "vba"
SHIPPED = Path(__file__).parent / "files"  # made by templates/build.py
ADDIN = "xlnn.xlam"
SCRIPT = "xlnn.applescript"
XLWINGS = "0.37.8"  # the version whose DLL the VBA names
NO_EXCEL = (
    "There is no desktop Excel on this system: it runs only on Windows and macOS. File mode works "
    "here: xlnn fit BOOK.xlsx adds the same sheets to a saved workbook."
)


def is_mac() -> bool:
    """Whether this is macOS."""
    return sys.platform == "darwin"


def need_excel_system() -> None:
    """Refuse a system on which desktop Excel does not run."""
    if sys.platform not in ("win32", "darwin"):
        raise ExcelSetupError(NO_EXCEL)


def user_folder() -> Path:
    """Holds the name of the Python to run, the lock and the log. The VBA knows this path too."""
    return Path.home() / ".xlnn"


def conf_file() -> Path:
    """Tells the VBA which Python to start."""
    return user_folder() / "xlnn.conf"


def addin_file() -> Path:
    """Excel opens every add-in in this folder when it starts."""
    if is_mac():
        office = Path.home() / "Library/Group Containers/UBF8T346G9.Office"
        return office / "User Content.localized/Startup.localized/Excel" / ADDIN
    roaming = os.environ.get("APPDATA") or Path.home() / "AppData/Roaming"
    return Path(roaming, "Microsoft/Excel/XLSTART", ADDIN)


def script_file() -> Path:
    """The one folder from which Excel for Mac runs an AppleScript."""
    return Path.home() / "Library/Application Scripts/com.microsoft.Excel" / SCRIPT


def com_cache() -> Path:
    """Where pywin32 keeps the code that it generates from Excel's type library."""
    return user_folder() / "gen_py" / f"{sys.version_info.major}.{sys.version_info.minor}"


def is_private_copy(path: Path) -> bool:
    """Whether only this Python sees the file: the Microsoft Store's keeps its own AppData."""
    return "LocalCache" in Path(os.path.realpath(path)).parts and "LocalCache" not in path.parts


def log_file() -> Path:
    """Where a button or a worksheet function records a fault."""
    return user_folder() / "xlnn.log"
