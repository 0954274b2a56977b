"""xlwings' real Windows engine on top of pyOpenVBA's in-memory Excel.

Only COM itself is stood in for. xlwings finds this Excel while `connected()` lasts.
"""

import atexit
import ctypes
import datetime as dt
import importlib
import math
import sys
import types
from collections import Counter
from contextlib import contextmanager
from decimal import Decimal
from unittest.mock import MagicMock

import openpyxl
import pytest
import xlwings as xw
from pyopenvba.apps.excel import Application, ExcelApplication, Workbook
from pyopenvba.exceptions import VBARuntimeError
from pyopenvba.interpreter import (
    EMPTY,
    MISSING,
    NOTHING,
    NULL,
    VBAArray,
    VBADate,
    VBAErrorValue,
    VBAInt,
    VBAObject,
)
from pyopenvba.interpreter._inventory import member_exists
from pyopenvba.interpreter._objects import MemberSpec

ERROR_BASE = -2146828288  # COM adds this to the number of a cell's error
ANY_VALIDATION = -4174
calls = Counter()  # by member, each trip to Excel
alerts = []  # the text of each message box
statuses = []  # all that the status bar was given
refusals = {}  # member -> the errors that its next uses raise
languages = {}  # member -> the language id that it was last asked for in


class ComError(Exception):
    def __init__(self, words, code=-2146827284):
        super().__init__(-2147352567, "Exception occurred.", (0, "", words, "", 0, code), None)
        self.hresult, self.excepinfo = self.args[0], self.args[2]


def to_com(value):
    """A VBA value as pywin32 hands it to Python."""
    if type(value) in (float, str, bool):
        return value
    if any(value is nothing for nothing in (EMPTY, NULL, NOTHING)):
        return None
    if isinstance(value, VBAObject):
        return Dispatch(value)
    if isinstance(value, VBAArray):
        items = tuple(map(to_com, value.items))
        if value.dimensions == 1:
            return items
        height = value.bounds[0][1] - value.bounds[0][0] + 1
        return tuple(items[row::height] for row in range(height))
    if isinstance(value, VBADate):
        return value.to_datetime().replace(tzinfo=dt.UTC)
    if isinstance(value, VBAErrorValue):
        return ERROR_BASE + value.number
    if value is MISSING:
        return -2147352572
    return next((kind(value) for kind in (int, float, Decimal) if isinstance(value, kind)), value)


def to_vba(value):
    """A Python value as pywin32 hands it to Excel. What COM cannot carry is refused."""
    if isinstance(value, Dispatch):
        return value.inner
    if isinstance(value, list | tuple):
        if not isinstance(value[0], list | tuple):
            return VBAArray([(0, len(value) - 1)], items=[to_vba(item) for item in value])
        items = [to_vba(item) for column in zip(*value, strict=True) for item in column]
        return VBAArray([(0, len(value) - 1), (0, len(value[0]) - 1)], items=items)
    if value is None:
        return EMPTY
    if type(value) is int:
        return VBAInt(value)
    if isinstance(value, dt.datetime):
        return VBADate.from_datetime(value.replace(tzinfo=None))
    assert type(value) in (float, str, bool), f"COM cannot carry {value!r}"
    assert type(value) is not float or math.isfinite(value), "no cell holds that number"
    return value


class Recorded(VBAObject):
    """A part of Excel that pyOpenVBA lacks. It keeps what it is told.

    Names are checked against Excel's type library, so a misspelt member fails as it would there.
    """

    def __init__(self, kind, parent=None, **told):
        self.vba_type_name, self.parent, self.told, self.items = kind, parent, told, []

    def vba_set(self, name, value, args=(), named=None, **_):
        self._check(name)
        self.told[name] = value

    def vba_get(self, name, args=(), named=None):
        self._check(name)
        kind = self.vba_type_name
        if name == "Count":
            return VBAInt(len(self.items))
        if name == "Item":
            return self.items[args[0] - 1]
        if (kind, name) == ("ChartObjects", "Add"):
            place = dict(zip(("Left", "Top", "Width", "Height"), args, strict=True))
            self.items.append(Recorded("ChartObject", self, **place))
            return self.items[-1]
        if name == "Delete":
            return self.parent.items.remove(self)
        if name == "SetSourceData":
            width = args[0].vba_get("Columns").vba_get("Count")
            self.vba_get("SeriesCollection").items = [Recorded("Series") for _ in range(width)]
        if name == "HasAxis":
            return True
        if name in PARTS:
            key = (name, *map(int, args[:1])) if args else name
            return self.told.setdefault(key, Recorded(PARTS[name], self))
        return self.told.get(name, EMPTY)

    def vba_iterate(self):
        return iter(list(self.items))

    def _check(self, name):
        shared_with_office = self.vba_type_name == "Office"
        assert shared_with_office or member_exists(self.vba_type_name, name, "excel"), name


PARTS = {name: name for name in ("Chart", "ChartTitle", "AxisTitle", "TickLabels", "Legend")}
PARTS |= {name: name for name in ("SeriesCollection", "PageSetup", "ChartObjects")}
PARTS |= {"Axes": "Axis", "ChartGroups": "ChartGroup", "MajorGridlines": "Gridlines"}
PARTS |= {"Format": "ChartFormat", "Line": "Office", "Fill": "Office", "ForeColor": "Office"}
METHODS = {"Add", "Axes", "ChartGroups", "ChartObjects", "Delete", "Item", "SeriesCollection"}
METHODS |= {"CountA", "SetSourceData", "Solid"}
# Members of objects that pyOpenVBA does have, which it does not implement.
LACKING = {"ChartObjects", "PageSetup", "PageBreak", "ResetAllPageBreaks", "CalculateFull"}
LACKING |= {"Hwnd", "International", "ReferenceStyle"}


def lacking(inner):
    """The record of what an object was told that pyOpenVBA cannot act on."""
    if inner.vba_type_name == "Range":
        return lacking(inner.vba_get("Worksheet")).told.setdefault(
            inner.vba_get("Address"), Recorded("Range")
        )
    if "recorded" not in vars(inner):
        inner.recorded = Recorded(inner.vba_type_name, International=(",",) * 9, ReferenceStyle=1)
    return inner.recorded


def _add_property(kind, name, usual):
    def get(inner):
        return lacking(inner).told.get(name, usual)

    kind.vba_add_member(MemberSpec(name, "property", get))


_add_property(Workbook, "Date1904", False)
_add_property(Application, "OperatingSystem", "Windows (64-bit) NT 10.00")
_add_property(Application, "Caller", VBAErrorValue(2023))  # as when a macro calls


class Dispatch:
    """An object in Excel, as pywin32 shows it."""

    def __init__(self, inner):
        vars(self)["inner"] = inner

    @property
    def _oleobj_(self):
        def invoke(name, language, how, wanted, *arguments):
            languages[name] = language
            if how == 4:
                return setattr(self, name, arguments[-1])
            return self._get(name, *arguments)

        return types.SimpleNamespace(GetIDsOfNames=lambda _, name: name, Invoke=invoke)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "GetAddress":
            return lambda *arguments: self._get("Address", *arguments)
        member = self.inner.vba_member(name)
        takes_arguments = member and (
            member.kind == "method" or (member.parameters and name in ("Range", "Item"))
        )
        if takes_arguments or name in METHODS:
            return lambda *arguments, **named: self._get(name, *arguments, **named)
        return self._get(name)

    def __setattr__(self, name, value):
        self._trip(name, "vba_set", to_vba(value))

    def __call__(self, *arguments):
        return self._get("Item", *arguments)

    def __iter__(self):
        for item in self.inner.vba_iterate():
            calls["Next"] += 1
            yield to_com(item)

    def _get(self, name, *arguments, **named):
        given = [MISSING if item is None else to_vba(item) for item in arguments]
        named = {key: to_vba(item) for key, item in named.items() if item is not None}
        return to_com(self._trip(name, "vba_get", given, named))

    def _trip(self, name, how, *arguments):
        calls[name] += 1
        if name == "StatusBar" and how == "vba_set":
            statuses.append(arguments[0])
        if refusals.get(name):
            raise refusals[name].pop(0)
        if name == "SpecialCells" and arguments[0] == [ANY_VALIDATION]:
            raise ComError("No cells were found.")  # xlwings asks only about a cell that has none
        if name == "Intersect":  # pyOpenVBA's looks only at the first area of each range
            many, one = arguments[0]
            areas = many.vba_get("Areas").vba_iterate()
            parts = [self.inner.Intersect(area, one) for area in areas]
            return self.inner.Union(*parts) if any(parts) else NOTHING
        if name == "Run":  # pyOpenVBA has one project, and takes no workbook's name
            arguments = ([arguments[0][0].rpartition("!")[2]], {})
        inner = lacking(self.inner) if name in LACKING else self.inner
        try:
            return getattr(inner, how)(name, *arguments)
        except VBARuntimeError as error:
            raise ComError(str(error)) from error


def _import_engine():
    """Import xlwings' Windows modules, over mocks of pywin32 that no other module gets to see."""
    com = MagicMock()
    com.client.Dispatch = lambda value: value
    for name in ("CDispatch", "DispatchBaseClass"):
        setattr(com.client, name, type(name, (), {}))
    mocks = {
        "pywintypes": MagicMock(TimeType=dt.datetime, com_error=ComError),
        "pythoncom": MagicMock(__file__="pythoncom.dll"),
        "win32timezone": MagicMock(**{"TimeZoneInfo.utc": lambda: dt.UTC}),
        "xlwings._win32patch": MagicMock(CoClassBaseClass=type("CoClassBaseClass", (), {})),
        "win32com": com,
        "win32com.client": com.client,
    }
    for name in ("api", "con", "gui", "process", "event", "com.server"):
        mocks[f"win32{name}"] = MagicMock()
    for name in ("dispatcher", "policy", "util"):
        mocks[f"win32com.server.{name}"] = MagicMock()
    with pytest.MonkeyPatch.context() as patch:
        for name, mock in mocks.items():
            patch.setitem(sys.modules, name, mock)
        for name in ("oledll", "windll", "PyDLL"):
            patch.setattr(ctypes, name, MagicMock(), raising=False)
        from xlwings import _xlwindows, com_server, udfs

    atexit.unregister(_xlwindows.cleanup)
    return _xlwindows, com_server, udfs


_xlwindows, _com_server, _udfs = _import_engine()
running = []  # the one Excel that xlwings finds
server = _com_server.XLPython()


def _message_box(window, text, *_):
    alerts.append(text)
    return 1


@contextmanager
def connected():
    """Have xlwings take the Excel of `start` for the one that is running on Windows."""
    engine, apps = xw.Engine(impl=_xlwindows.engine), _xlwindows.Apps
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "pywintypes", _xlwindows.pywintypes)
        patch.setattr(_xlwindows, "win32api", types.SimpleNamespace(MessageBox=_message_box))
        patch.setattr(_xlwindows.App, "pid", 1)
        patch.setattr(apps, "__iter__", lambda _: (_xlwindows.App(xl=excel) for excel in running))
        patch.setattr(apps, "__len__", lambda _: len(running))
        patch.setattr(_xlwindows, "is_range_instance", lambda value: False)
        patch.setattr(_com_server, "FromVariant", lambda value: value)
        patch.setitem(xw.engines.engines_by_name, "excel", engine)
        patch.setattr(xw.engines, "active", engine)
        for name in ("func", "arg", "ret"):  # which do nothing on other systems
            patch.setattr(xw, name, getattr(_udfs, f"xl{name}"))
        importlib.reload(importlib.import_module("xlnn.excel.udfs"))
        yield


def start(path=None):
    """Start a new Excel with this file or a blank workbook, and return (Excel, xlwings Book)."""
    excel = ExcelApplication.open(path, with_vba=False) if path else ExcelApplication()
    if path:  # pyOpenVBA does not load these two
        saved = openpyxl.load_workbook(path, read_only=True)
        lacking(excel.workbook).told["Date1904"] = saved.epoch.year == 1904
        for sheet in excel.workbook.sheets_:
            sheet.vba_set("Visible", saved[sheet.name].sheet_state == "visible")
        saved.close()
    else:
        excel.add_workbook()
    running[:] = [Dispatch(excel.application)]
    for record in (calls, alerts, statuses, refusals):
        record.clear()
    return excel, xw.apps.active.books.active
