"""Each worksheet function as the VBA calls it: through xlwings' DLL, and the Python it starts."""

import ctypes
import datetime as dt
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pythoncom
from win32com.client import VARIANT

import xlnn
from tests.support import workbook
from xlnn.excel.places import XLWINGS

START_IF_NEEDED, STOP = 1, -1
VALUE, NOT_AVAILABLE, DIV0 = 2015, 2042, 2007
HEADERS = (("Width", "Region", "Day"),)
BLANK = VARIANT(pythoncom.VT_EMPTY, None)


def error(number):
    """pywin32 cannot send an error value. This is the number that it makes of one it receives."""
    return number - 2146828288


def as_com(moment):
    return moment.to_pydatetime().replace(tzinfo=dt.UTC)


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    """call(function, *arguments) answers as VBA gets it."""
    folders = Path(sys.executable).parents[:2]
    paths = (folder / f"xlwings64-{XLWINGS}.dll" for folder in folders)
    connect = ctypes.WinDLL(str(next(filter(Path.exists, paths)))).XLPyDLLActivateAuto
    command = f'"{sys.executable}" -E -P -m xlnn.excel serve $(CLSID)'.encode()
    variant = (ctypes.c_uint64 * 3)()  # its type, and then a pointer
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("USERPROFILE", str(tmp_path_factory.mktemp("home")))
        assert not connect(variant, command, START_IF_NEEDED), ctypes.wstring_at(variant[1])
    server = pythoncom.ObjectFromAddress(variant[1], pythoncom.IID_IDispatch)
    how = server.GetIDsOfNames("CallUDF"), 0, pythoncom.DISPATCH_METHOD, True

    def call_function(function, *arguments):
        # Each is wrapped, or pywin32 would take blocks side by side for one larger array.
        given = [
            VARIANT(pythoncom.VT_VARIANT, item) if isinstance(item, tuple) else item
            for item in arguments
        ]
        return server.Invoke(*how, "xlnn.excel.udfs", f"XLNN_{function}", given)

    yield call_function
    server = None  # releasing it later would call a Python that has gone
    connect(variant, command, STOP)


@pytest.fixture(scope="module")
def trained():
    """The stored model's cells, and the predictions for the last rows, one of which has a blank."""
    random = np.random.default_rng(1)
    width, days = random.uniform(1, 9, 80), random.integers(0, 700, 80)
    region = random.choice(["East", "Süd 南"], 80)
    cost = 3 * width + 5 * (region == "East") + days / 100 + random.normal(0, 2, 80)
    day = pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D")
    table = pd.DataFrame({"Width": width, "Region": region, "Day": day, "Cost": cost})
    table["Grade"] = np.where(cost > 21, "high", "low")
    table.loc[76:, ["Cost", "Grade"]], table.loc[77, "Width"] = None, None
    book = workbook(Data=table)
    result = xlnn.fit(book, target="Cost,Grade", model="mlp", epochs=5)
    return tuple(book["Data model"].values), result


@pytest.fixture(scope="module")
def rows(trained):
    new = trained[1].predictions.tail(4)
    return tuple(
        (BLANK if np.isnan(width) else width, region, as_com(day))
        for width, region, day in zip(new["Width"], new["Region"], new["Day"], strict=True)
    )


def test_a_block_with_dates_and_a_blank_agrees_with_the_predictions_sheet(call, trained, rows):
    stored, result = trained
    new = result.predictions.tail(4)

    def answer(function, outcome=BLANK, target=BLANK):
        return np.array(call(function, stored, False, rows, HEADERS, outcome, target))

    assert answer("PREDICT").ravel() == pytest.approx(new["Predicted Cost"])
    assert answer("PREDICT", target="Grade").ravel().tolist() == new["Predicted Grade"].tolist()
    assert answer("RANGE") == pytest.approx(new[["Low Cost", "High Cost"]].to_numpy())
    assert answer("PROBABILITY", "high").ravel() == pytest.approx(new["P(Grade = high)"])


def test_an_error_value_a_typing_mistake_and_an_empty_row_each_get_their_error(call, trained, rows):
    spoilt = (rows[0], (error(DIV0), *rows[0][1:]), ("3..1x", *rows[0][1:]), (BLANK,) * 3)

    first, *others = call("PREDICT", trained[0], False, spoilt, HEADERS, BLANK, BLANK)

    assert type(first[0]) is float
    assert [(type(cell), cell) for (cell,) in others] == [
        (int, number) for number in (DIV0, VALUE, NOT_AVAILABLE)
    ]


def test_a_model_is_asked_for_until_it_has_been_sent(call, trained):
    stored, result = trained

    def rmse(model):
        return call("METRIC", model, False, "rmse", BLANK, BLANK, BLANK)

    assert rmse("sha256 of another model") == 0
    assert rmse(stored) == rmse(stored[1][0]) == result.metrics["rmse"]


def test_a_forecast_agrees_with_the_job(call):
    steps, months = np.arange(30), pd.date_range("2024-01-01", periods=30, freq="MS")
    sold = np.where(steps == 7, np.nan, 80 + steps + 9 * np.sin(steps * np.pi / 6))
    table = xlnn.forecast(pd.DataFrame({"Month": months, "Sold": sold}), ahead=3).forecast
    values = tuple((BLANK if np.isnan(value) else value,) for value in sold.tolist())
    dates = tuple((as_com(month),) for month in months)

    details = np.array(call("FORECAST", False, values, dates, 3.0, True))

    assert details[:, 1:] == pytest.approx(table[["Forecast Sold", "Low", "High"]].to_numpy())
    assert details[0, 0] == (dt.date(2026, 7, 1) - dt.date(1899, 12, 30)).days
    assert call("FORECAST", False, ((error(DIV0),), *values[1:]), dates, 3.0, BLANK) == DIV0
