"""xlwings' real Windows engine on top of the in-memory Excel of `object_model`.

xlwings finds this Excel while `connected()` lasts. On Windows the live book's calls reach it
through real COM. Elsewhere COM is stood in for too.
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
from pyopenvba.apps.excel import ExcelApplication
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

from tests.excel import object_model
from tests.excel.object_model import lacking

HAS_COM = sys.platform == "win32"
if HAS_COM:
    import pythoncom

    from tests.excel.com_server import proxy_for
else:
    pythoncom = MagicMock(
        __file__="pythoncom.dll", ArgNotFound=object(), com_error=type("error", (Exception,), {})
    )

ERROR_BASE = -2146828288  # COM adds this to the number of a cell's error, and of VBA's
EXCEPTION, UNKNOWN_NAME, PUT = -2147352567, -2147352570, 4
calls = Counter()  # by member, each trip to Excel
alerts = []  # the text of each message box
statuses = []  # all that the status bar was given
refusals = {}  # a member, or the number of a call -> the errors that its next uses raise
languages = set()  # the language ids that the live book has asked in
_member_ids = {}  # by (type, member): another type's id for a member is of no use


class ComError(pythoncom.com_error):
    """Excel's own refusal comes wrapped in a general error. COM's comes bare."""

    def __init__(self, words, code=ERROR_BASE + 1004, wrapped=True):
        details = (0, "", words, "", 0, code)
        said = (EXCEPTION, "Exception occurred.", details) if wrapped else (code, words, None)
        super().__init__(*said, None)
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
    if isinstance(value, Dispatch | RawDispatch):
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


def _trip(name):
    calls[name] += 1
    for key in (name, calls.total()):
        if refusals.get(key):
            raise refusals[key].pop(0)


def _ask(inner, name, arguments=(), named=None):
    _trip(name)
    try:
        return object_model.get(inner, name, arguments, named)
    except VBARuntimeError as error:
        raise ComError(str(error), ERROR_BASE + error.number) from error


def _tell(inner, name, value):
    if name == "StatusBar":
        statuses.append(value)
    _trip(name)
    try:
        object_model.put(inner, name, to_vba(value))
    except VBARuntimeError as error:
        raise ComError(str(error), ERROR_BASE + error.number) from error


class RawDispatch:
    """An object in Excel as COM's IDispatch shows it, which is how the live book calls."""

    def __init__(self, inner):
        self.inner = inner

    def GetIDsOfNames(self, language, name):  # noqa: N802
        _trip("GetIDsOfNames")
        if not object_model.has_member(self.inner, name):
            raise ComError(f"Unknown name {name}.", UNKNOWN_NAME, wrapped=False)
        return _member_ids.setdefault((self.inner.vba_type_name, name), len(_member_ids) + 1)

    def Invoke(self, member, language, how, wanted, *arguments):  # noqa: N802
        kind, name = list(_member_ids)[member - 1]
        assert kind == self.inner.vba_type_name, f"the id of {kind}.{name} means something else"
        assert None not in arguments, "pywin32 sends None as Null, not as left out"
        languages.add(language)
        if how == PUT:
            return _tell(self.inner, name, *arguments)
        given = [MISSING if item is pythoncom.ArgNotFound else to_vba(item) for item in arguments]
        answer = to_com(_ask(self.inner, name, given))
        return RawDispatch(answer.inner) if isinstance(answer, Dispatch) else answer


class Dispatch:
    """An object in Excel as pywin32 wraps it, which is how xlwings calls."""

    def __init__(self, inner):
        vars(self)["inner"] = inner

    @property
    def _oleobj_(self):
        return proxy_for(RawDispatch(self.inner)) if HAS_COM else RawDispatch(self.inner)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "GetAddress":
            return lambda *arguments: self._get("Address", *arguments)
        member = self.inner.vba_member(name)
        takes_arguments = member and (
            member.kind == "method" or (member.parameters and name in ("Range", "Item"))
        )
        if takes_arguments:
            return lambda *arguments, **named: self._get(name, *arguments, **named)
        return self._get(name)

    def __setattr__(self, name, value):
        _tell(self.inner, name, value)

    def __call__(self, *arguments):
        return self._get("Item", *arguments)

    def __iter__(self):
        for item in self.inner.vba_iterate():
            calls["Next"] += 1
            yield to_com(item)

    def _get(self, name, *arguments, **named):
        given = [MISSING if item is None else to_vba(item) for item in arguments]
        named = {key: to_vba(item) for key, item in named.items() if item is not None}
        return to_com(_ask(self.inner, name, given, named))


def _import_engine():
    """Import xlwings' Windows modules, over mocks of pywin32 that no other module gets to see."""
    if HAS_COM:
        from xlwings import _xlwindows, com_server, udfs

        atexit.unregister(_xlwindows.cleanup)
        return _xlwindows, com_server, udfs
    com = MagicMock()
    com.client.Dispatch = lambda value: value
    for name in ("CDispatch", "DispatchBaseClass"):
        setattr(com.client, name, type(name, (), {}))
    mocks = {
        "pywintypes": MagicMock(TimeType=dt.datetime, com_error=pythoncom.com_error),
        "pythoncom": pythoncom,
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
        patch.setitem(sys.modules, "pythoncom", pythoncom)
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
    if path:  # pyOpenVBA loads neither the date system nor visibility, and has no ChartObjects
        saved = openpyxl.load_workbook(path, read_only=True)
        lacking(excel.workbook).told["Date1904"] = saved.epoch.year == 1904
        for sheet in excel.workbook.sheets_:
            sheet.vba_set("Visible", saved[sheet.name].sheet_state == "visible")
            for shape in list(sheet.vba_get("Shapes").vba_iterate()):
                if shape.vba_get("Type") == object_model.CHART:
                    shape.vba_get("Delete")
                    object_model.charts_of(sheet).append(object_model.Recorded("ChartObject"))
        saved.close()
    else:
        excel.add_workbook()
    running[:] = [Dispatch(excel.application)]
    for record in (calls, alerts, statuses, refusals, languages):
        record.clear()
    return excel, xw.apps.active.books.active
