"""`xlnn addin`, `xlnn doctor` and the buttons' Python, against Windows' own registry calls."""

import ctypes
import subprocess
import sys
import winreg
from pathlib import Path

import pytest

from tests.support import xlnn_command
from xlnn.excel import attach, places

DEFENDER = r"Software\Policies\Microsoft\Windows Defender"
NO_CHILD_PROCESSES = "d4f940ab-401b-4efc-aadc-ad5f3c50688a"
NO_WIN32_CALLS = "92e97fa1-2edf-4476-bdd6-9dd0b4dddc7b"


@pytest.fixture
def set_value():
    """set_value(hive, key, name, text) lasts for one test."""
    if not hasattr(ctypes.windll.ntdll, "wine_get_version"):
        pytest.skip("changes the computer's registry, so it runs only under Wine")
    made = []

    def set_one(hive, key, name, text):
        with winreg.CreateKey(hive, key) as opened:
            winreg.SetValueEx(opened, name, 0, winreg.REG_SZ, text)
        made.append((hive, key))

    yield set_one
    for hive, key in made:
        winreg.DeleteKey(hive, key)


def problems():
    shown = xlnn_command("doctor")
    found = [line for line in shown.output.splitlines() if line.startswith("PROBLEM")]
    assert shown.exit_code == (2 if found else 0)
    return found


def test_the_doctor_passes_an_installed_add_in_until_defender_blocks_it(home, set_value):
    set_value(winreg.HKEY_CLASSES_ROOT, r"Excel.Application\CLSID", "", "{00024500}")

    assert xlnn_command("addin", "install").exit_code == 0
    assert (home / r"AppData\Roaming\Microsoft\Excel\XLSTART\xlnn.xlam").is_file()
    assert places.conf_file().read_text().split('"')[3] == sys.executable
    assert problems() == []

    machine = winreg.HKEY_LOCAL_MACHINE
    rules = rf"{DEFENDER}\Windows Defender Exploit Guard\ASR\Rules"
    set_value(machine, rules, NO_CHILD_PROCESSES, "1")
    set_value(machine, rf"{DEFENDER}\Policy Manager", "ASRRules", f"{NO_WIN32_CALLS}=1")
    assert xlnn_command("addin", "remove").exit_code == 0
    first, second, *missing = problems()

    assert NO_CHILD_PROCESSES in first
    assert NO_WIN32_CALLS in second
    assert ["is missing" in line for line in missing] == [True, True]


def test_pywin32_keeps_its_cache_where_nothing_else_damages_it(home):
    script = "import xlnn.excel.attach as a; a.attach(); from win32com.client import gencache as g"
    command = [sys.executable, "-c", f"{script}; print(ascii(g.GetGeneratePath()))"]

    shown = subprocess.check_output(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)

    assert shown.decode().strip() == ascii(str(places.com_cache()))


def test_a_click_that_cannot_reach_excel_says_so_and_drops_the_cache(home, monkeypatch):
    from xlnn.excel.__main__ import main

    def damaged():
        raise AttributeError("module 'win32com.gen_py.00020813' has no 'CLSIDToClassMap'")

    boxes = []
    monkeypatch.chdir(home)
    monkeypatch.setattr(attach, "attach", damaged)
    monkeypatch.setattr(ctypes.windll.user32, "MessageBoxW", lambda *box: boxes.append(box[1]))
    places.com_cache().mkdir(parents=True)

    assert main(["train.0041.0042.1.1"]) == 1

    assert ["could not reach Excel" in box for box in boxes] == [True]
    assert not places.com_cache().exists()


def test_a_home_whose_name_was_garbled_on_the_way_is_found(monkeypatch):
    real = Path.home()
    monkeypatch.setenv("USERPROFILE", r"C:\Users\??")

    attach.mend_home()

    assert Path.home() == real
