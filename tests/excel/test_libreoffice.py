"""The shipped starter's button and macros, unchanged, in another program's VBA."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

from tests.conftest import need
from tests.support import ROOT

OFFICE = ["/usr/bin/python3", Path(__file__).with_name("office.py")]


def has_uno():
    probe = [OFFICE[0], "-c", "import uno"]
    return Path(OFFICE[0]).exists() and not subprocess.run(probe, capture_output=True).returncode


def test_the_train_button_starts_python_and_the_result_sheets_appear(tmp_path):
    need(shutil.which("soffice") and has_uno(), "LibreOffice and python3-uno")
    home, received, copies = (tmp_path / name for name in ("home", "received", "copies"))
    for folder in (home / ".xlnn", received / ".xlnn", copies):
        folder.mkdir(parents=True)
    book = Path(shutil.copy(ROOT / "templates/starter.xlsm", received / "it's $(a) & b=c.xlsm"))
    pipe, log = f"xlnn{uuid.uuid4().hex}", tmp_path / "python.log"
    start = shlex.join([sys.executable, "-m", "tests.excel.office_python", pipe, str(copies)])
    python = program(
        home / "my python",
        f'cd "{ROOT}"; HOME="{home}" {start} "$@" > "{log}" 2>&1; touch "{received}/finished"',
    )
    (home / ".xlnn/xlnn.conf").write_text(f'"INTERPRETER_WIN","{python}"\n')
    planted = program(received / "python", f'touch "{received}/ran" "{received}/finished"')
    for conf in ("xlnn.conf", "xlwings.conf", ".xlnn/xlnn.conf"):
        (received / conf).write_text(f'"INTERPRETER_WIN","{planted}"\n')
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"

    with subprocess.Popen(
        ["soffice", "--headless", profile, f"--accept=pipe,name={pipe};urp;"],
        cwd=received,
        env={**os.environ, "USERPROFILE": str(home)},
        start_new_session=True,
    ) as office:
        try:
            shown = subprocess.check_output([*OFFICE, pipe, "click", book], timeout=300)
        finally:
            os.killpg(office.pid, 9)  # soffice is only a launcher

    assert not (received / "ran").exists()
    assert "Learnt Price from" in log.read_text()
    sheets = json.loads(shown)
    parts = ("summary", "predictions", "loss", "data check", "model")
    assert list(sheets) == [
        "Houses",
        "Sales",
        "xlnn settings",
        *(f"Houses {part}" for part in parts),
    ]
    header, *rows = sheets["Houses predictions"]
    last = dict(zip(header, rows[-1], strict=True))
    assert (last["Area (m²)"], last["Basis"]) == (123, "new")  # typed, and never saved
    assert 200_000 < last["Predicted Price"] < 500_000


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path
