"""`xlnn addin` and `xlnn doctor`, on a made-up Windows and a made-up Mac, and how Python starts."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.conftest import need
from xlnn.errors import ExcelSetupError
from xlnn.excel import places
from xlnn.excel.places import SOURCES
from xlnn.excel.setup import addin, doctor
from xlnn.excel.setup.diagnosis import Diagnosis

EXCEL_KEY = r"Excel.Application\CLSID", ""
NO_CHILD_PROCESSES, NO_WIN32_CALLS = doctor._RULES


@pytest.fixture
def computer(tmp_path, monkeypatch):
    """computer(platform) has Excel, and Python in a virtual environment. Returns what to break."""

    def become(platform, python="env/Scripts/python.exe"):
        system = SimpleNamespace(platform=platform, executable=str(tmp_path / python), prefix="")
        for module in (places, addin, doctor):
            monkeypatch.setattr(module, "sys", system)
        monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
        monkeypatch.setenv("APPDATA", str(tmp_path / "home/AppData/Roaming"))
        (tmp_path / "home/Applications/Microsoft Excel.app").mkdir(parents=True)
        (tmp_path / "env").mkdir()
        for bits in (32, 64):
            (tmp_path / f"env/xlwings{bits}-{places.XLWINGS}.dll").touch()
        registry = {EXCEL_KEY: "{00024500}"}
        monkeypatch.setattr(doctor, "_registry", lambda _, key, name: registry.get((key, name)))
        started = SimpleNamespace(returncode=0, stderr="")
        monkeypatch.setattr(doctor, "subprocess", SimpleNamespace(run=lambda *_, **__: started))
        return registry, started

    return become


def installed(tmp_path):
    files = (path for path in (tmp_path / "home").rglob("*") if path.is_file())
    return {path.relative_to(tmp_path / "home").as_posix() for path in files}


def problems():
    lines, is_well = doctor.diagnose(self_test=False)
    found = [line for line in lines if line.startswith("PROBLEM")]
    assert is_well == (not found)
    return found


@pytest.mark.parametrize(
    ("platform", "files"),
    [
        ("win32", {"AppData/Roaming/Microsoft/Excel/XLSTART/xlnn.xlam"}),
        (
            "darwin",
            {
                "Library/Application Scripts/com.microsoft.Excel/xlnn.applescript",
                "Library/Group Containers/UBF8T346G9.Office/User Content.localized/"
                "Startup.localized/Excel/xlnn.xlam",
            },
        ),
    ],
)
def test_install_satisfies_the_doctor_and_remove_undoes_it(computer, tmp_path, platform, files):
    computer(platform)
    assert all("xlnn addin install" in problem for problem in problems())
    assert len(problems()) == len(files) + 1

    addin.install()
    assert installed(tmp_path) == files | {".xlnn/xlnn.conf"}
    assert places.conf_file().read_text().split('"')[3] == str(tmp_path / "env/Scripts/python.exe")
    assert problems() == []

    addin.remove()
    assert installed(tmp_path) == set()
    assert addin.remove() == ["The add-in is not installed."]


def test_the_doctor_names_each_missing_piece_with_its_remedy(computer, tmp_path):
    registry, started = computer("win32")
    addin.install()
    del registry[EXCEL_KEY]
    (tmp_path / f"env/xlwings64-{places.XLWINGS}.dll").unlink()
    registry[rf"Software\Policies\{doctor._DEFENDER_RULES}", NO_CHILD_PROCESSES] = "1"
    started.returncode, started.stderr = 1, "Traceback\nImportError: no pywintypes\n"
    places.addin_file().write_bytes(b"older")
    places.conf_file().write_text('"INTERPRETER_WIN","other.exe"')

    expected = [
        "no desktop Excel. Install",
        r"xlwings64-.*\.dll.*pip install",
        "Defender rule.*administrator",
        r"\(ImportError: no pywintypes\). Reinstall",
        "out of date. Run: xlnn addin install",
        "names another Python. Run: xlnn addin install",
    ]
    for pattern, problem in zip(expected, problems(), strict=True):
        assert re.search(pattern, problem)


@pytest.mark.parametrize(("state", "is_blocked"), [(0, False), (1, True), (2, False), (6, True)])
def test_the_doctor_sees_the_rules_that_intune_sets(computer, state, is_blocked):
    registry, _ = computer("win32")
    addin.install()
    rules = f"{NO_CHILD_PROCESSES}=2|{NO_WIN32_CALLS.upper()}={state}"
    registry[r"Software\Policies\Microsoft\Windows Defender\Policy Manager", "ASRRules"] = rules

    assert ["macros that call Windows" in problem for problem in problems()] == [True] * is_blocked


@pytest.mark.skipif(os.name != "posix", reason="a symbolic link stands in for the redirection")
def test_an_add_in_that_only_the_stores_python_can_see_is_not_called_installed(computer, tmp_path):
    computer("win32")
    private = tmp_path / "home/AppData/Local/Packages/Python/LocalCache/Roaming"
    private.mkdir(parents=True)
    (tmp_path / "home/AppData/Roaming").symlink_to(private)

    with pytest.raises(ExcelSetupError, match=r"Microsoft Store.*copy .*xlnn\.xlam into .*XLSTART"):
        addin.install()

    assert ["Microsoft Store" in problem for problem in problems()] == [True]


def test_the_self_test_waits_for_a_sound_setup_and_then_decides(computer, monkeypatch):
    computer("win32")
    failure = Diagnosis("PROBLEM", "Charts are missing.")
    monkeypatch.setattr("xlnn.excel.setup.self_test.run_self_test", lambda: [failure])
    assert failure.line() not in doctor.diagnose(self_test=True)[0]

    addin.install()
    lines, is_well = doctor.diagnose(self_test=True)

    assert failure.line() in lines
    assert not is_well


def test_an_add_in_that_excel_holds_open_says_to_quit_excel(computer, monkeypatch):
    computer("win32")
    addin.install()

    def locked(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "write_bytes", locked)
    monkeypatch.setattr(Path, "unlink", locked)

    assert addin.install()  # nothing needs writing
    with pytest.raises(ExcelSetupError, match="Quit Excel"):
        addin.remove()


def test_a_python_whose_path_excel_cannot_spell_is_refused(computer, tmp_path, monkeypatch):
    computer("win32", python="東京/python.exe")
    monkeypatch.setattr(addin.locale, "getencoding", lambda: "cp1252")

    with pytest.raises(ExcelSetupError, match="plain letters"):
        addin.install()
    assert installed(tmp_path) == set()


def test_on_linux_each_command_says_that_excel_is_absent_and_file_mode_works(computer):
    computer("linux")

    for command in (addin.install, addin.remove):
        with pytest.raises(ExcelSetupError, match=r"no desktop Excel.*xlnn fit"):
            command()
    assert doctor.diagnose(self_test=True) == ([places.NO_EXCEL], False)


def test_python_started_as_the_vba_starts_it_imports_nothing_from_the_workbooks_folder(tmp_path):
    for name in ("xlnn", "xlwings", "logging", "numpy", "sitecustomize"):
        (tmp_path / f"{name}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    flags = re.search(r'""" (-.*) " & request', (SOURCES / "XlnnPython.bas").read_text())[1]
    home = {name: str(tmp_path / "home") for name in ("HOME", "USERPROFILE")}
    (tmp_path / "home").mkdir()

    run = subprocess.run(
        [sys.executable, *flags.split(), "not-a-request"],
        cwd=tmp_path,
        env={**os.environ, **home, "PYTHONPATH": "."},
        capture_output=True,
    )

    assert (run.returncode, run.stderr) == (1, b"")
    assert "Click.parse" in (tmp_path / "home/.xlnn/xlnn.log").read_text()
    assert not (tmp_path / "ran").exists()


def test_the_applescripts_shell_lines_start_the_users_python_and_return(tmp_path):
    need(shutil.which("sh"), "a POSIX shell")
    script = (SOURCES / places.SCRIPT).read_text("ascii")
    program = re.search(r'set program to "(.*?)(?<!\\)"\n', script, re.DOTALL)[1].replace(
        '\\"', '"'
    )
    folder, python = tmp_path / ".xlnn", tmp_path / "my $python"
    folder.mkdir()
    python.write_text(
        '#!/bin/sh\nuntil [ -e go ]; do sleep 0.05; done; printf "%s|" "$@" >out; mv out ran'
    )
    python.chmod(0o755)

    def run():
        command = ["sh", "-c", program, "xlnn", "a b; $(c)"]
        home = {**os.environ, "HOME": str(tmp_path)}
        return subprocess.run(command, env=home, capture_output=True, timeout=60).returncode

    assert run() == 1  # which VBA gets as an error
    (folder / "xlnn.conf").write_text(f'"INTERPRETER_MAC","{python}"\n')
    try:
        assert run() == 0
    finally:
        (folder / "go").touch()
    for _ in range(600):
        time.sleep(0.0 if (folder / "ran").exists() else 0.05)
    assert (folder / "ran").read_text() == "-E|-P|-m|xlnn.excel|a b; $(c)|"
