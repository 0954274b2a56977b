"""Train, chart and predict in a scratch workbook, to prove in Excel what tests elsewhere cannot."""

from __future__ import annotations

import datetime as dt
import math
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from xlnn.api.fit import fit
from xlnn.api.predict import score
from xlnn.books.live.book import LiveBook
from xlnn.books.live.remote import LayoutWarning, complaint, excel_errors
from xlnn.errors import XlnnError
from xlnn.excel import places
from xlnn.excel.attach import attach
from xlnn.excel.setup.diagnosis import Diagnosis
from xlnn.settings import SETTINGS_SHEET
from xlnn.sheet import Block, CellError, Field, Scalar, Sheet, Style

BUTTON_SECONDS = 60
_AWKWARD: tuple[Scalar, ...] = (
    *("001", "=1+1", "'quoted", 0.123456789, True),
    *(dt.datetime(2024, 1, 31, 9, 30), CellError("#N/A")),
)
_REPORT = "Please report this to xlnn's maintainers. File mode is not affected."


def run_self_test() -> list[Diagnosis]:
    """The scratch workbook is closed unsaved. Excel and its other workbooks are left open."""
    xw = attach()
    diagnoses: list[Diagnosis] = []
    refusals: tuple[type[Exception], ...] = (XlnnError, *excel_errors())
    try:
        app = xw.apps.active or xw.App(visible=True)
        workbook = app.books.add()
        try:
            for trial in (_cells, _training, _add_in):
                diagnoses.extend(trial(workbook))
        finally:
            workbook.close()
    except refusals as error:
        diagnoses.append(Diagnosis("PROBLEM", f"The self-test stopped: {complaint(error)}."))
    return diagnoses


def _cells(workbook: Any) -> Iterator[Diagnosis]:
    book, written = LiveBook(workbook), list(_AWKWARD)
    blocks = [
        Block(1, column, [[value]], Style("$0.00" if isinstance(value, float) else None))
        for column, value in enumerate(written, 1)
    ]
    book.write([Sheet("Cells", blocks=tuple(blocks))])
    found = book.read("Cells").cells.ravel().tolist()
    yield Diagnosis.of(
        found == written,
        "Text, currency, dates and error values come back exactly.",
        f"Wrote {written} and read back {found}. {_REPORT}",
    )


def _training(workbook: Any) -> Iterator[Diagnosis]:
    size = np.arange(41.0) * 7 % 43
    cost = np.r_[3 * size[:-1] + 10 + np.sin(size[:-1]), np.nan]
    data = Sheet("Data", fields=(Field("Size", size), Field("Cost", cost)), mark=None)
    LiveBook(workbook).write([data])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LayoutWarning)
        fit(workbook, sheet="Data", target="Cost", model="linear")
    predicted, true = _last_prediction(workbook, "Data predictions"), 3 * size[-1] + 10
    yield Diagnosis.of(
        abs(predicted - true) < 1,
        "A model trains, and its predictions are on their sheet.",
        f"The predictions sheet shows {predicted} where {true} was due. {_REPORT}",
    )
    refused = [str(item.message) for item in caught if item.category is LayoutWarning]
    sheets = (LiveBook(workbook).worksheet(f"Data {part}") for part in ("summary", "loss"))
    charts = [len(sheet.items("ChartObjects")) for sheet in sheets]
    yield Diagnosis.of(
        all(charts) and not refused,
        f"{sum(charts)} charts are drawn.",
        " ".join([*(refused or ["Charts are missing."]), _REPORT]),
    )
    score(workbook, sheet="Data")
    yield Diagnosis.of(
        math.isclose(_last_prediction(workbook, "Data scored"), predicted),
        "The stored model predicts the same.",
        f"The stored model predicts something else. {_REPORT}",
    )


def _add_in(workbook: Any) -> Iterator[Diagnosis]:
    app = workbook.app
    if not places.is_mac():  # an Excel that a program has started loads no add-ins
        app.api.Workbooks.Open(str(places.addin_file()))
    data = workbook.sheets["Data"]
    data.activate()
    app.macro(f"{places.ADDIN}!XlnnSettings")()
    yield Diagnosis.of(
        _appears(workbook, SETTINGS_SHEET),
        "A button starts Python, and Python answers.",
        f"The Settings button added no sheet. Look in {places.log_file()}, and check that no "
        "antivirus tool stops Excel from starting Python.",
    )
    if not places.is_mac():
        data.range("D1").formula = "=XLNN_PREDICT(A42)"
        app.calculate()
        answer = data.range("D1").options(err_to_str=True).value
        expected = _last_prediction(workbook, "Data predictions")
        yield Diagnosis.of(
            isinstance(answer, float) and math.isclose(answer, expected),
            "XLNN_PREDICT agrees with the predictions sheet.",
            f"XLNN_PREDICT gives {answer}, not {expected}. Look in {places.log_file()}.",
        )


def _appears(workbook: Any, sheet: str) -> bool:
    """Wait for another Python to add a sheet, and to give the status bar back."""
    deadline = time.monotonic() + BUTTON_SECONDS
    while time.monotonic() < deadline:
        with suppress(*excel_errors()):  # the sheets shift while it works
            if sheet in workbook.sheet_names and "xlnn" not in str(workbook.app.status_bar):
                return True
        time.sleep(0.25)
    workbook.app.status_bar = False
    return False


def _last_prediction(workbook: Any, sheet: str) -> float:
    cells = LiveBook(workbook).read(sheet).cells
    return float(cells[-1, cells[0].tolist().index("Predicted Cost")])
