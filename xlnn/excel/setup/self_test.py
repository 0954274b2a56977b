"""Do each job in a scratch workbook, to prove in Excel what tests elsewhere cannot."""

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
from xlnn.api.forecast import forecast
from xlnn.api.optimize import optimize
from xlnn.api.predict import score
from xlnn.books.live.book import LiveBook
from xlnn.books.live.remote import LayoutWarning, complaint, excel_errors
from xlnn.books.live.swap import held_still
from xlnn.books.references import parse_area
from xlnn.errors import XlnnError
from xlnn.excel import places
from xlnn.excel.attach import attach
from xlnn.excel.setup.diagnosis import Diagnosis
from xlnn.settings import MODELS, SETTINGS_SHEET
from xlnn.sheet import Block, CellError, Field, Scalar, Sheet, Style, quoted

BUTTON_SECONDS = 60
_AWKWARD: tuple[Scalar, ...] = (
    *("001", "=1+1", "'quoted", 0.123456789, True),
    *(dt.datetime(2024, 1, 31, 9, 30), CellError("#N/A")),
)
_SIZE = np.arange(41.0) * 7 % 43
_MONTHS = 36
_SERIES_REFERENCES = 3  # in a series' formula: its name, its x values and its y values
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
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", LayoutWarning)
                for trial in (_cells, _training, _optimizing, _forecasting, _buttons, _functions):
                    diagnoses.extend(trial(workbook))
            refused = (item.message for item in caught if item.category is LayoutWarning)
            diagnoses += (Diagnosis("PROBLEM", f"{message} {_REPORT}") for message in refused)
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
    cost = 3 * _SIZE + 10 + np.sin(_SIZE)
    weight = 0.5 * _SIZE + np.cos(_SIZE) / 4
    cost[-1] = weight[-1] = np.nan
    fields = Field("Size", _SIZE), Field("Cost", cost), Field("Weight", weight)
    LiveBook(workbook).write([Sheet("Data", fields, mark=None)])
    options: dict[str, Any] = {"sheet": "Data", "target": "Cost,Weight", "model": "linear"}
    fit(workbook, **options, query="Size > 9")
    sheets = workbook.sheet_names
    fit(workbook, **options)
    predicted, true = _last_prediction(workbook, "Data predictions"), 3 * _SIZE[-1] + 10
    yield Diagnosis.of(
        abs(predicted - true) < 1,
        "A model trains, and its predictions are on their sheet.",
        f"The predictions sheet shows {predicted} where {true} was due. {_REPORT}",
    )
    rows = len(LiveBook(workbook).read("Data predictions").rows) - 1
    yield Diagnosis.of(
        (workbook.sheet_names, rows) == (sheets, len(_SIZE)),
        "Training again replaces the results.",
        f"Training again left {rows} rows, and the sheets {workbook.sheet_names}. {_REPORT}",
    )
    yield _chart(workbook, "Data summary")
    score(workbook, sheet="Data")
    yield Diagnosis.of(
        math.isclose(_last_prediction(workbook, "Data scored"), predicted),
        "The stored model predicts the same.",
        f"The stored model predicts something else. {_REPORT}",
    )


def _chart(workbook: Any, sheet: str) -> Diagnosis:
    """Read back the first series of a sheet's first chart."""
    frames = LiveBook(workbook).worksheet(sheet).items("ChartObjects")
    series = frames and frames[0].part("Chart").part("SeriesCollection", 1).get("Formula")
    return Diagnosis.of(
        str(series).count(f"{quoted(sheet)}!") == _SERIES_REFERENCES,
        f"The charts of '{sheet}' are drawn from its cells.",
        f"The first chart of '{sheet}' shows {series or 'nothing'}. {_REPORT}",
    )


def _buttons(workbook: Any) -> Iterator[Diagnosis]:
    if not places.is_mac():  # an Excel that a program has started loads no add-ins
        workbook.app.api.Workbooks.Open(str(places.addin_file()))
    workbook.sheets["Data"].activate()
    workbook.app.macro(f"{places.ADDIN}!XlnnSettings")()
    is_there = _appears(workbook, SETTINGS_SHEET)
    yield Diagnosis.of(
        is_there,
        "A button starts Python, and Python answers.",
        f"The Settings button added no sheet. Look in {places.log_file()}, and check that no "
        "antivirus tool stops Excel from starting Python.",
    )
    if is_there:
        choices = _choices(LiveBook(workbook), "model")
        yield Diagnosis.of(
            choices == list(MODELS),
            "The settings sheet's drop-downs list their choices.",
            f"The drop-down for model lists {choices}. {_REPORT}",
        )


def _choices(book: LiveBook, option: str) -> list[object]:
    grid, sheet = book.read(SETTINGS_SHEET), book.worksheet(SETTINGS_SHEET)
    row = grid.rows[grid.cells[:, 0].tolist().index(option)]
    with held_still(book.excel):  # which has Excel spell references in A1 style
        source = sheet.part("Range", f"B{row}").part("Validation").get("Formula1")
    area = parse_area(source.removeprefix("="))
    if area is None:
        return [source]
    return list(np.ravel(sheet.part("Range", area.address()).get("Value")).tolist())


def _optimizing(workbook: Any) -> Iterator[Diagnosis]:
    optimize(workbook, goal=["Cost max", "Weight <= 10"])
    cells = LiveBook(workbook).read("Data best").cells
    row, column = np.argwhere(cells == "Size")[0]
    size = cells[row + 1, column]
    yield Diagnosis.of(
        isinstance(size, float) and abs(size - 20) < 2,
        "Optimizing finds the best choice.",
        f"Optimizing chose a Size of {size} where about 20 was due. {_REPORT}",
    )


def _forecasting(workbook: Any) -> Iterator[Diagnosis]:
    steps = np.arange(_MONTHS)
    months = (np.datetime64("2024-01") + steps).astype("M8[us]")
    fields = Field("Month", months), Field("Sold", 100 + 2 * steps + np.sin(steps))
    LiveBook(workbook).write([Sheet("Sales", fields, mark=None)])
    forecast(workbook, sheet="Sales", ahead=1)
    found, true = _last_forecast(workbook), 100 + 2 * _MONTHS
    yield Diagnosis.of(
        math.isclose(found, true, rel_tol=0.05),
        "A forecast continues its series.",
        f"The forecast sheet shows {found} where about {true} was due. {_REPORT}",
    )
    yield _chart(workbook, "Sales outlook")


def _functions(workbook: Any) -> Iterator[Diagnosis]:
    if places.is_mac():
        return
    last, history = len(_SIZE) + 1, f"Sales!B2:B{_MONTHS + 1},Sales!A2:A{_MONTHS + 1}"
    expected = {
        f'XLNN_PREDICT(A{last},,,"Weight")': _last_cell(
            workbook, "Data predictions", "Predicted Weight"
        ),
        f"XLNN_FORECAST({history},1)": _last_forecast(workbook),
    }
    cell = workbook.sheets["Data"].range("F1")
    for call, on_sheet in expected.items():
        cell.formula = f"={call}"
        workbook.app.calculate()
        answer, name = cell.options(err_to_str=True).value, call.partition("(")[0]
        yield Diagnosis.of(
            isinstance(answer, float) and math.isclose(answer, on_sheet),
            f"{name} agrees with the result sheet.",
            f"{name} gives {answer}, not {on_sheet}. Look in {places.log_file()}.",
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
    return _last_cell(workbook, sheet, "Predicted Cost")


def _last_forecast(workbook: Any) -> float:
    return _last_cell(workbook, "Sales forecast", "Forecast Sold")


def _last_cell(workbook: Any, sheet: str, header: str) -> float:
    cells = LiveBook(workbook).read(sheet).cells
    return float(cells[-1, cells[0].tolist().index(header)])
