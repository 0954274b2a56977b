"""Import xlwings for a process of our own, and cope with what Windows does to such a process."""

import atexit
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from xlnn.excel.places import com_cache, log_file

_ERROR_BOX_IN_FRONT = 0x10 | 0x10000  # MB_ICONERROR | MB_SETFOREGROUND


def attach() -> Any:
    """Return xlwings, without what it would do at exit.

    On Windows that is to kill every Excel that has no workbook window, and on macOS to run any
    macro called CleanUp in the workbook in front.
    """
    _use_own_com_cache()
    # xlwings imports these if they are installed, which would add a second to every click.
    unused = [name for name in ("matplotlib", "pandas", "plotly", "PIL") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]
    try:
        import xlwings
    finally:
        for name in unused:
            del sys.modules[name]
    for name in ("xlwings._xlwindows", "xlwings._xlmac"):
        if engine := sys.modules.get(name):
            atexit.unregister(engine.cleanup)
    return xlwings


def _use_own_com_cache() -> None:
    """pywin32's is in the temporary folder, where cleaning up damages it for every program."""
    if sys.platform == "win32" and "win32com.client" not in sys.modules:
        import win32com

        win32com.__gen_path__ = str(com_cache())
        win32com.gen_py.__path__ = [win32com.__gen_path__]


def mend_home() -> None:
    """xlwings' DLL passes on the environment in a code page, which may garble a user's name."""
    if sys.platform == "win32" and not Path.home().is_dir():
        import win32api
        import win32profile
        import win32security

        process = win32api.GetCurrentProcess()
        token = win32security.OpenProcessToken(process, win32security.TOKEN_QUERY)
        os.environ["USERPROFILE"] = win32profile.GetUserProfileDirectory(token)


def recover(*, tell_user: bool) -> None:
    """After xlwings has failed to reach Excel, give the next try a fresh cache, and say so.

    On macOS the launcher says so.
    """
    shutil.rmtree(com_cache(), ignore_errors=True)
    if sys.platform == "win32" and tell_user:
        import ctypes

        with suppress(Exception):  # whatever is broken may stop this too
            _free_status_bar()
        message = (
            "Python could not reach Excel. Click again, and if this comes back, run xlnn doctor "
            f"in a terminal. The details are in {log_file()}."
        )
        ctypes.windll.user32.MessageBoxW(None, message, "xlnn", _ERROR_BOX_IN_FRONT)


def _free_status_bar() -> None:
    import pythoncom

    from xlnn.books.live.com import ComObject

    excel = pythoncom.GetActiveObject("Excel.Application").QueryInterface(pythoncom.IID_IDispatch)
    ComObject(excel, "Application", {}).put(StatusBar=False)
