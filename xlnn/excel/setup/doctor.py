"""Check each piece that the Excel side needs, and say how to mend the ones that are missing."""

from __future__ import annotations

import importlib.metadata
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from xlnn.errors import ExcelSetupError
from xlnn.excel import places
from xlnn.excel.setup import addin
from xlnn.excel.setup.diagnosis import Diagnosis

_INSTALL = "Run: xlnn addin install"
_OFFICE = r"Software\Microsoft\Office\16.0\Excel\Security"
_OFFICE_POLICY = r"Software\Policies\Microsoft\Office\16.0\Excel\Security"
_DEFENDER_RULES = r"Microsoft\Windows Defender\Windows Defender Exploit Guard\ASR\Rules"
_INTUNE_RULES = r"Microsoft\Windows Defender\Policy Manager"  # one text: "id=state|id=state"
_BLOCKING_STATES = ("1", "6")  # block, and block until the user allows it
# What each of Defender's rules stops, by its id.
_RULES = {
    "d4f940ab-401b-4efc-aadc-ad5f3c50688a": "Office from starting programs, Python among them",
    "92e97fa1-2edf-4476-bdd6-9dd0b4dddc7b": (
        "macros that call Windows, as the add-in does for its worksheet functions. The starter's "
        "own buttons make no such call"
    ),
}
_FILE_MODE = "Until then, save and close the workbook and run xlnn fit on it."


def diagnose(self_test: bool) -> tuple[list[str], bool]:
    """Return the lines to show, and whether all is well."""
    try:
        places.need_excel_system()
    except ExcelSetupError as error:
        return [str(error)], False
    diagnoses = [*(_on_mac() if places.is_mac() else _on_windows()), *_python(), *_installed()]
    if self_test and all(diagnosis.is_well for diagnosis in diagnoses):
        from xlnn.excel.setup.self_test import run_self_test

        diagnoses += run_self_test()
    is_well = all(diagnosis.is_well for diagnosis in diagnoses)
    if not is_well:
        last = "Mend the problems above and run this again. File mode works meanwhile: xlnn fit."
    elif self_test:
        last = "Everything works."
    else:
        last = "Everything is in place. To try it in Excel itself, run: xlnn doctor --self-test"
    return [*(diagnosis.line() for diagnosis in diagnoses), last], is_well


def _python() -> Iterator[Diagnosis]:
    version = importlib.metadata.version("xlwings")
    yield Diagnosis.of(
        version == places.XLWINGS,
        f"xlwings is version {version}.",
        f"The add-in needs xlwings {places.XLWINGS}, and this is {version}. "
        f"Run: python -m pip install xlwings=={places.XLWINGS}",
    )
    # Started as the buttons start it: without PYTHONPATH, and from another folder.
    probe = "import xlnn.excel.attach as a; a.attach().engines['excel']; import torch"
    command = [sys.executable, "-E", "-P", "-c", probe]
    started = subprocess.run(command, capture_output=True, text=True, errors="replace")
    cause = "".join(started.stderr.strip().splitlines()[-1:])
    driver = "appscript" if places.is_mac() else "pywin32"
    yield Diagnosis.of(
        started.returncode == 0,
        f"{sys.executable} loads xlnn, xlwings and PyTorch.",
        f"{sys.executable} does not load xlnn, xlwings and PyTorch the way Excel starts it "
        f"({cause}). Reinstall xlnn and {driver} with pip.",
    )
    if not places.is_mac() and Path(sys.prefix, "conda-meta").is_dir():
        yield Diagnosis(
            "note",
            "This is a conda environment, which Excel starts without activating it. If the "
            "buttons do nothing, install xlnn in a plain one: python -m venv",
        )


def _installed() -> Iterator[Diagnosis]:
    try:
        pieces = addin.pieces()
    except ExcelSetupError as error:
        yield Diagnosis("PROBLEM", str(error))
        return
    if places.is_private_copy(places.addin_file()):
        yield Diagnosis("PROBLEM", addin.hidden_by_the_store())
        del pieces[places.addin_file()]
    for path, contents in pieces.items():
        try:
            is_current = path.read_bytes() == contents
        except FileNotFoundError:
            removed = " If it was there before, an antivirus tool may have removed it."
            why = removed if path.name == places.ADDIN else ""
            yield Diagnosis("PROBLEM", f"{path} is missing.{why} {_INSTALL}")
        except OSError as error:
            yield Diagnosis("PROBLEM", f"{path} cannot be read: {error.strerror}. {_INSTALL}")
        else:
            other = "names another Python" if path == places.conf_file() else "is out of date"
            yield Diagnosis.of(is_current, f"{path} is installed.", f"{path} {other}. {_INSTALL}")


def _on_mac() -> Iterator[Diagnosis]:
    from xlnn.books.live.remote import complaint, excel_errors
    from xlnn.excel.attach import attach

    folders = (Path("/Applications"), Path.home() / "Applications")
    yield Diagnosis.of(
        any((folder / "Microsoft Excel.app").exists() for folder in folders),
        "Excel is installed.",
        "Excel is not in Applications. Install Excel 2016 or later.",
    )
    xw = attach()
    for app in xw.apps if xw.engines.active else ():
        try:
            yield Diagnosis("ok", f"Excel {app.version} answers.")
        except excel_errors() as error:
            yield Diagnosis(
                "PROBLEM",
                f"Excel does not answer: {complaint(error)}. In System Settings > Privacy & "
                "Security > Automation, let your terminal and Excel control Microsoft Excel.",
            )


def _on_windows() -> Iterator[Diagnosis]:
    is_installed = _registry("HKEY_CLASSES_ROOT", r"Excel.Application\CLSID", "") is not None
    yield Diagnosis.of(
        is_installed,
        "Excel is installed.",
        "Windows knows no desktop Excel. Install Excel 2016 or later.",
    )
    if list((Path.home() / "AppData/Local/Packages").glob("Microsoft.Office.Desktop_*")):
        yield Diagnosis(
            "note",
            "Office seems to come from the Microsoft Store. That edition cannot start Python for "
            "the worksheet functions: for them, install Office from office.com in its place.",
        )
    folders = Path(sys.executable).parents[:2]
    dlls = [f"xlwings{bits}-{places.XLWINGS}.dll" for bits in (32, 64)]  # as Excel is, not Python
    missing = [dll for dll in dlls if not any((folder / dll).exists() for folder in folders)]
    yield Diagnosis.of(
        not missing,
        "The DLLs for the worksheet functions are in place.",
        f"The worksheet functions need {' and '.join(missing)} in {folders[0]}. Install xlnn in a "
        f"virtual environment, or run: python -m pip install --force-reinstall --no-deps "
        f"xlwings=={places.XLWINGS}",
    )
    for rule in filter(_is_blocking, _RULES):
        yield Diagnosis(
            "PROBLEM",
            f"A Microsoft Defender rule stops {_RULES[rule]}. Ask your administrator to exempt "
            f"{sys.executable} and {places.addin_file()} from rule {rule}. {_FILE_MODE}",
        )
    if any(
        _registry("HKEY_CURRENT_USER", key, "VBAWarnings") == 4 for key in (_OFFICE, _OFFICE_POLICY)
    ):
        yield Diagnosis(
            "note",
            "Excel turns macros off without asking. The xlnn tab should still work, but the "
            "starter's own buttons will not: see File > Options > Trust Center > Macro Settings.",
        )


def _is_blocking(rule: str) -> bool:
    """Whether the computer itself, group policy or Intune has turned a Defender rule on."""
    states = []
    for root in ("Software", r"Software\Policies"):
        states.append(str(_registry("HKEY_LOCAL_MACHINE", rf"{root}\{_DEFENDER_RULES}", rule)))
        listed = str(_registry("HKEY_LOCAL_MACHINE", rf"{root}\{_INTUNE_RULES}", "ASRRules"))
        states += re.findall(rf"{rule}=(\d)", listed, re.IGNORECASE)
    return any(state in _BLOCKING_STATES for state in states)


def _registry(hive: str, key: str, name: str) -> object:
    if sys.platform != "win32":
        return None
    import winreg

    try:
        with winreg.OpenKey(getattr(winreg, hive), key) as opened:
            return winreg.QueryValueEx(opened, name)[0]
    except OSError:
        return None
