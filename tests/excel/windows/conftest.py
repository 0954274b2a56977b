"""Tests that need Windows' own Python. `.ci/windows` runs them under Wine."""

import sys

import pytest

collect_ignore_glob = [] if sys.platform == "win32" else ["test_*.py"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The programs that a test starts belong to a user of its own."""
    folder = tmp_path / "Zoë"
    folder.mkdir()
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("APPDATA", str(folder / "AppData" / "Roaming"))
    return folder
