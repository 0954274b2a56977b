import warnings
from pathlib import Path

import pytest

from tests.excel import stand_in
from xlnn.books.live.remote import LayoutWarning


@pytest.fixture(autouse=True, scope="module")
def windows_engine():
    with stand_in.connected():
        yield


@pytest.fixture(autouse=True)
def no_unexpected_refusals():
    with warnings.catch_warnings(action="error", category=LayoutWarning):
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The lock and the log go to a home of the test's own."""
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path
