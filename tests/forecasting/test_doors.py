"""Each way to ask for a forecast, the sheets that it writes, and what it refuses."""

import json
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import xlnn
from tests.forecasting.series import MONTHS, monthly, noisy, numbers, panel, said
from tests.support import ROOT, labelled_row, sheet_frame, sheet_text, workbook, xlnn_command
from xlnn.api.forecast import forecast_values


def test_the_command_writes_both_sheets_and_replaces_them(make_book):
    path = make_book(Sales=panel())
    xlnn_command("forecast", path)

    done = xlnn_command("forecast", path, "--by", "Region", "--ahead", "3", "--json")

    book = openpyxl.load_workbook(path)
    assert book.sheetnames == ["Sales", "Sales forecast", "Sales outlook"]
    expected = xlnn.forecast(panel(), by="Region", ahead=3)
    written = sheet_frame(book, "Sales forecast")
    pd.testing.assert_frame_equal(written, expected.forecast, check_dtype=False)
    assert json.loads(done.stdout)["metrics"] == pytest.approx(expected.metrics)
    assert labelled_row(book["Sales outlook"], "All periods")[2].value == pytest.approx(
        written["Forecast Sales"].sum()
    )


def test_the_example_has_every_part_of_the_outlook(tmp_path):
    path = shutil.copy(ROOT / "workbooks" / "sales.xlsx", tmp_path)

    result = xlnn.forecast(path)

    assert (result.series, result.ahead, result.drivers) == (6, 6, ["Promotion"])
    assert result.warnings == []
    text = sheet_text(openpyxl.load_workbook(path), "Sales outlook")
    for part in (result.verdict[0], "Seasonal pattern", "Error at each horizon", "Jun 2024"):
        assert part in text
    with zipfile.ZipFile(path) as package:
        charts = [package.read(name) for name in package.namelist() if "charts/chart" in name]
    assert sum(b"<c:dateAx>" in chart for chart in charts) == 5  # the total, and four series


def test_the_settings_sheet_gives_options():
    settings = [["Option", "Value"], ["by", "Product"], ["per", "quarter"], ["ahead", 2]]

    result = xlnn.forecast(workbook(Data=panel(), **{"xlnn settings": settings}))

    assert (result.by, result.per, len(result.forecast)) == (["Product"], "quarter", 6)


def test_many_workbooks_and_one_that_is_bad(make_book):
    paths = [make_book("good.xlsx", Data=monthly()), make_book("bad.xlsx", Data=monthly()[:2])]

    good, bad = xlnn.forecast_many(paths, ahead=2)

    assert len(good.result.forecast) == 2
    assert "too little history" in bad.error


def test_a_text_file_gives_the_same_forecast(tmp_path):
    panel().to_csv(
        tmp_path / "sales.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y"
    )

    result = xlnn.forecast(tmp_path / "sales.csv")

    np.testing.assert_allclose(numbers(result), numbers(xlnn.forecast(panel())))


def test_the_command_imports_neither_torch_nor_pandas(make_book):
    code = (
        "import sys, xlnn; xlnn.forecast(sys.argv[1]); print({'torch', 'pandas'} & {*sys.modules})"
    )

    done = subprocess.run(
        [sys.executable, "-c", code, make_book(Data=panel())], capture_output=True
    )

    assert done.stdout.strip() == b"set()"


def test_bare_cells_with_dates_serial_numbers_or_nothing():
    expected, values = numbers(xlnn.forecast(monthly(), ahead=3)), monthly().Sales.tolist()
    serials = (MONTHS - pd.Timestamp("1899-12-30")).days.tolist()

    for dates in (MONTHS.to_pydatetime().tolist(), serials):
        time, *columns = forecast_values(values, dates, 3)

        assert time.values[0] == np.datetime64("2024-01-01")
        np.testing.assert_allclose(np.transpose([column.values for column in columns]), expected)
    time, forecast, *_ = forecast_values(values, None, 3)
    assert time.values.tolist() == [37, 38, 39]
    np.testing.assert_allclose(forecast.values, expected[:, 0], rtol=0.03)


def test_labels_that_look_like_formulas_stay_text():
    frame = panel(regions=["=1+1", "@x"], products=["Tea"]).rename(columns={"Region": "Note"})
    book = workbook(Data=frame)
    for (cell,) in book["Data"].iter_rows(min_col=2, max_col=2):
        cell.data_type = "s"

    assert list(xlnn.forecast(book).forecast)[::5] == ["Note 2", "Note"]
    assert not [c for sheet in book for row in sheet for c in row if c.data_type == "f"]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (pd.DataFrame({"ID": range(30), "Sales": noisy(30)}), [], "no column of dates"),
        (monthly()[:3], [], "it has 3 whole months, and needs 4"),
        (monthly(), ["--per", "year"], "or give a shorter period"),
        (monthly(), ["--per", "week"], "a month cannot be split into weeks"),
        (monthly(), ["--per", "decade"], "Option per takes one of"),
        (monthly(), ["--ahead", "0"], "Option ahead takes a whole number"),
        (monthly(), ["--by", "Month"], "Option by cannot name 'Month'"),
        (panel(), ["--by", "Regoin"], "Did you mean 'Region'?"),
        (panel(), ["--target", "Region"], "a forecast is of amounts"),
        (monthly().assign(Ref=[*range(35), 10**12]), ["--time", "Ref"], "a count in even steps"),
        (panel(), ["--time", "Region"], "Option time takes a column of dates"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_message_and_an_untouched_workbook(make_book, frame, options, message):
    path = make_book(Data=frame)
    before = path.read_bytes()

    done = xlnn_command("forecast", path, *options)

    assert done.exit_code == 2
    assert message in done.output
    assert path.read_bytes() == before


def test_a_forecast_too_long_for_a_sheet_is_refused():
    frame = panel(regions=range(30), products=range(20))

    with pytest.raises(xlnn.LimitError, match="600 series"):
        xlnn.forecast(frame, ahead=2_000)


def test_fit_points_to_forecast_only_for_a_bare_series():
    with_more = panel().assign(Visits=noisy(216))

    assert "xlnn forecast" in said(xlnn.fit(panel(), model="linear"))
    assert "xlnn forecast" not in said(xlnn.fit(with_more, target="Sales", model="linear"))


TRUE_PATH = [(100.0 + 2 * at) * (1.25 if at % 12 in (5, 6, 7) else 1) for at in range(65)]
SEASONAL = [value + at * 7 % 5 - 2 for at, value in enumerate(TRUE_PATH[:53])]


@pytest.mark.parametrize(
    "cells",
    [
        [*SEASONAL[:40], None, *SEASONAL[41:]],
        [*SEASONAL[:20], 2_000.0, *SEASONAL[21:]],
        ["Sales", *SEASONAL, None, sum(SEASONAL), None],
        [*SEASONAL, *[None] * 30],
    ],
    ids=["gap", "spike", "header and total", "blanks at the end"],
)
def test_values_without_dates_keep_their_season_and_their_end(cells):
    _, forecast, *_ = forecast_values(cells)

    np.testing.assert_allclose(forecast.values, TRUE_PATH[53:], rtol=0.05)


def test_bare_cells_refuse_a_typing_mistake_but_not_a_header_or_a_total():
    dates, values = MONTHS.to_pydatetime().tolist(), monthly().Sales.tolist()
    expected = forecast_values(values, dates, 2)[1].values

    labelled = forecast_values(["Sales", *values, sum(values)], ["Month", *dates, "Total"], 2)

    np.testing.assert_allclose(labelled[1].values, expected)
    for mistyped in (
        ([*values[:-1], "1o5"], dates),
        ([*values[:-1], "1o5"], None),
        (values, [*dates[:-1], "1 Dce 2023"]),
    ):
        with pytest.raises(xlnn.DataError, match="Value 36 or its date"):
            forecast_values(*mistyped)
