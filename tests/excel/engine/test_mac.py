"""The live book's Apple events, sent to the in-memory Excel by way of Excel's Mac dictionary.

This shows that every term is in the dictionary, and stands for the member that was meant. It
cannot show how Excel for Mac answers.
"""

import importlib
import types
from unittest.mock import MagicMock

import pytest

from tests.books import samples
from tests.books.contract import cells_of
from tests.excel import stand_in
from xlnn.books import open_book
from xlnn.books.live import apple, com
from xlnn.books.live.remote import ExcelConstant
from xlnn.sheet import CellError

_DICTIONARY = importlib.import_module("xlwings.mac_dict")
_NOUNS = (*_DICTIONARY.properties, *_DICTIONARY.elements, *_DICTIONARY.classes, *_DICTIONARY.enums)
COMMANDS = {name: {word for word, _ in given} for name, _, given in _DICTIONARY.commands}
TERMS = {name for name, _ in _NOUNS} | {"missing_value"}


class Keywords:
    def __getattr__(self, name):
        assert name in TERMS, name
        return name


class Reference:
    """An appscript reference that knows only the dictionary's words, and answers anything."""

    def __getattr__(self, name):
        if name in ("get", "set", "make", "delete", "properties", "AS_aemreference"):
            return MagicMock(return_value=self if name == "make" else MagicMock())
        if name in COMMANDS and name not in TERMS:
            return lambda **given: self._obey(name, given)
        assert name in TERMS or name in ("after", "ID"), name
        return self

    def __getitem__(self, key):
        return self

    def __call__(self, *_, **__):
        return self

    def _obey(self, command, given):
        assert given.keys() <= COMMANDS[command], (command, given)
        return {"evaluate": 0, "get_address": "$A$1"}.get(command, self)


@pytest.fixture
def mac():
    book = types.SimpleNamespace(api=Reference(), app=types.SimpleNamespace(api=Reference()))
    return apple.AppleConnection(book, Keywords())


def test_all_that_is_asked_on_windows_has_words_in_the_dictionary(mac, monkeypatch):
    asked = set()

    def mirror(name):
        on_windows = getattr(com.ComObject, name)

        def on_both(self, *arguments, **named):
            if not set(arguments) & {"Application", "WorksheetFunction", "CalculateFull", "Count"}:
                has_own_way = named.keys() & {"RefersTo", "SubAddress", "Before"}  # on each system
                sent = {key: _on_mac(value, mac) for key, value in named.items()}
                has_own_way or getattr(mac.workbook, name)(*arguments, **sent)
                asked.update(arguments[:1], named)
            return on_windows(self, *arguments, **named)

        monkeypatch.setattr(com.ComObject, name, on_both)

    for name in ("get", "put", "call", "part", "items"):
        mirror(name)
    book = open_book(stand_in.start()[1])

    book.write(samples.results(1))
    book.write(samples.results(2), {"V2 summary": "One kept", "V2 loss": "Another kept"})
    book.regions()
    assert book.read("V2 summary").formulas

    assert len(asked) > 70


def _on_mac(value, mac):
    if isinstance(value, ExcelConstant):
        assert value.keyword in TERMS
    return mac.workbook if isinstance(value, com.ComObject) else value


def test_the_jobs_that_a_mac_does_in_its_own_way_use_only_words_of_the_dictionary(mac):
    sheet = mac.add_sheet("New", after=mac.active_sheet(mac.app))
    cells = sheet.part("Range", "A1")

    mac.add_hidden_name("name", "=1")
    mac.add_chart(sheet, (0, 0, 10, 10))
    mac.delete_charts(sheet)
    mac.add_links(sheet, [(cells, "New!A1")])
    mac.copy_sheet(sheet, after=sheet)

    assert (mac.areas(cells), mac.count_filled(cells)) == (["$A$1"], 0)


def test_error_values_are_read_apart_where_they_would_spoil_a_block(monkeypatch):
    workbook = stand_in.start()[1]
    book = open_book(workbook)
    book.write(samples.results())
    expected, sheet = cells_of(book.read("V2 predictions")), workbook.sheets["V2 predictions"]
    get = com.ComObject.get

    def errors(_, cells):
        return sheet.api.Evaluate(f"SUMPRODUCT(--ISERROR({cells.get('Address')}))")

    def like_a_mac(cells, member):
        if member == "StringValue":
            return [cell.api.Text for cell in sheet.range(cells.get("Address"))]
        assert member not in ("Value", "Value2") or not errors(None, cells)
        return get(cells, member)

    monkeypatch.setattr(com.ComConnection, "count_unreadable", errors)
    monkeypatch.setattr(com.ComObject, "get", like_a_mac)

    assert cells_of(book.read("V2 predictions")) == expected
    assert CellError("#N/A") in expected.values()
