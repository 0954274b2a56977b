"""The worksheet functions, through their VBA wrappers and xlwings' `call_udf`."""

import datetime as dt

import numpy as np
import pytest
from pyopenvba.interpreter import MISSING, VBAErrorValue

import xlnn
from tests.books.samples import objects
from tests.excel import shipped_vba, stand_in
from xlnn.books import new_workbook, open_book
from xlnn.excel import udfs
from xlnn.sheet import Field, Sheet

DIV0, VALUE, REF, NAME, NOT_AVAILABLE = map(VBAErrorValue, (2007, 2015, 2023, 2029, 2042))
HEADERS, NEW = "A1:G1", "A62:G65"  # the rows with no Cost, Grade or Due


def data():
    random = np.random.default_rng(1)
    width, day = random.uniform(1, 9, 64), random.integers(0, 700, 64)
    region = objects(*random.choice(["East", "West"], 62).tolist(), "North", " west")
    cost = 3 * width + 5 * (region == "West") + day / 100 + random.normal(0, 2, 64)
    grade = objects(*np.array(["=poor", "fair", "good"])[np.digitize(cost, [17, 25])].tolist())
    start = np.datetime64("2023-01-01", "us") + day * np.timedelta64(1, "D")
    due = start + (cost * 9).astype(int) * np.timedelta64(1, "D")
    width[61], cost[60:], grade[60:], due[60:] = np.nan, np.nan, None, np.datetime64("NaT")
    fields = (
        *(Field("Note", objects(*["-"] * 64)), Field("Width", width, "$#,##0.00")),
        *(Field("Region", region), Field("Day", start), Field("Cost", cost)),
        *(Field("Grade", grade), Field("Due", due)),
    )
    return Sheet("Data", fields, mark=None)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("functions") / "trained.xlsx"
    new_workbook(path, [data()])
    inputs = {"features": "Width, Region, Day", "model": "linear"}
    results = {
        "Data": xlnn.fit(path, target="Cost", **inputs),
        "Grade": xlnn.fit(path, name="Grade", target="Grade", **inputs | {"model": "logistic"}),
        "Due": xlnn.fit(path, name="Due", target="Due", **inputs),
        "Both": xlnn.fit(
            path,
            name="Both",
            target="Cost,Grade",
            features="Width, Region, Day",
            model="mlp",
            epochs=5,
        ),
        "Made": xlnn.fit(
            path,
            name="Made",
            target="Cost",
            apply=["Half = Width / 2", "Square = Half ^ 2"],
            **inputs | {"features": "Square, Region"},
        ),
    }
    return path, results


class Formulas:
    """Calls a function as a cell on the sheet Data would. Text with a colon is a range."""

    def __init__(self, path):
        self.excel, self.workbook = stand_in.start(path)
        self.outside = shipped_vba.load(self.excel)
        self.sheet = self.workbook.sheets["Data"]
        stand_in.lacking(self.excel.application).told["Caller"] = self.cells("J1")

    def cells(self, place):
        return self.sheet.range(place).api.inner

    def __call__(self, function, *arguments):
        given = [self.cells(a) if isinstance(a, str) and ":" in a else a for a in arguments]
        return self.excel.run(f"XLNN_{function}", *given)


@pytest.fixture
def formula(trained):
    udfs._models.clear()
    return Formulas(trained[0])


def new_rows(trained, name, *columns):
    return trained[1][name].predictions[list(columns)].tail(4).to_numpy()


def test_a_block_agrees_with_the_predictions_sheet(formula, trained):
    predicted, ranges = formula("PREDICT", NEW, HEADERS), formula("RANGE", NEW, HEADERS)

    assert predicted == pytest.approx(new_rows(trained, "Data", "Predicted Cost"), rel=1e-9)
    assert ranges == pytest.approx(new_rows(trained, "Data", "Low", "High"), rel=1e-9)


def test_one_case_may_be_a_row_a_column_or_typed_in(formula, trained):
    expected = new_rows(trained, "Data", "Predicted Cost", "Low", "High")[0]
    width, region, day = formula.sheet.range("B62:D62").api.Value2[0]
    formula.sheet.range("L1").value = [["day", day], [" WIDTH", width], ["\u200eRegion", region]]

    assert formula("PREDICT", "B62:D62") == pytest.approx(expected[0])
    assert formula("RANGE", "B62:D62") == pytest.approx(expected[1:])
    assert formula("PREDICT", "M1:M3", "L1:L3") == pytest.approx(expected[0])
    assert formula("PREDICT", stand_in.to_vba([width, region, day])) == pytest.approx(expected[0])


def test_classes_and_their_probabilities_agree_with_the_sheet(formula, trained):
    formula.sheet.range("A66").value = ["-", 1.0, "East", dt.datetime(2023, 1, 1)]
    every = new_rows(trained, "Grade", "P(=poor)", "P(fair)", "P(good)")

    labels = formula("PREDICT", NEW, HEADERS, "grade")

    assert labels == new_rows(trained, "Grade", "Predicted Grade").tolist()
    assert formula("PREDICT", "B66:D66", MISSING, "Grade") == "=poor"
    assert formula("PROBABILITY", NEW, HEADERS, MISSING, "Grade") == pytest.approx(every)
    assert formula("PROBABILITY", NEW, HEADERS, "Good", "Grade") == pytest.approx(every[:, 2:])


def test_a_predicted_date_is_the_day_number_of_the_sheet(formula):
    sheet = formula.workbook.sheets["Due predictions"]
    column = sheet.range("A1").expand("right").value.index("Predicted Due")

    on_sheet = sheet.range((62, column + 1)).api.Value2

    assert formula("PREDICT", "B62:D62", MISSING, "Due") == pytest.approx(on_sheet, abs=1e-6)


def test_computed_inputs_are_worked_out_from_the_columns_given(formula, trained):
    predicted = formula("PREDICT", NEW, HEADERS, "Made")

    assert predicted == pytest.approx(new_rows(trained, "Made", "Predicted Cost"), rel=1e-9)


def test_metrics_and_facts_come_from_the_model(formula, trained):
    assert formula("METRIC", "RMSE") == trained[1]["Data"].metrics["rmse"]
    assert formula("METRIC", "log loss", "Grade") == trained[1]["Grade"].metrics["log_loss"]
    assert formula("METRIC", "inputs") == ["Width", "Region", "Day"]
    assert formula("METRIC", "target", "Due") == "Due"


def test_a_target_of_several_is_named_last_and_is_otherwise_the_first(formula, trained):
    def both(function, *arguments):
        return formula(function, NEW, HEADERS, *arguments)

    def on_sheet(*columns):
        return new_rows(trained, "Both", *columns)

    assert both("PREDICT", "Both", " grade") == on_sheet("Predicted Grade").tolist()
    assert both("PREDICT", "Both") == pytest.approx(on_sheet("Predicted Cost"))
    assert both("RANGE", "Both", "Cost") == pytest.approx(on_sheet("Low Cost", "High Cost"))
    for target in ("Grade", MISSING):
        chance = both("PROBABILITY", "good", "Both", target)
        assert chance == pytest.approx(on_sheet("P(Grade = good)"))
    assert formula("METRIC", "targets", "Both") == ["Cost", "Grade"]
    accuracy = trained[1]["Both"].targets["Grade"].metrics["accuracy"]
    assert formula("METRIC", "accuracy", "Both", "Grade") == accuracy
    assert both("PREDICT", "Both", "Width") == NOT_AVAILABLE


def test_a_forecast_agrees_with_the_forecast_sheet(tmp_path):
    steps = np.arange(30)
    months = (np.datetime64("2024-01") + steps).astype("M8[us]")
    sold = np.where(steps == 7, np.nan, 80 + steps + 9 * np.sin(steps * np.pi / 6))
    new_workbook(tmp_path / "a.xlsx", [Sheet("Data", (Field("Day", months), Field("Sold", sold)))])
    formula = Formulas(tmp_path / "a.xlsx")
    table = xlnn.forecast(tmp_path / "a.xlsx", sheet="Data", ahead=3).forecast
    expected = table[["Forecast Sold", "Low", "High"]].to_numpy()
    formula.sheet.range("D1").value = [*zip(*formula.sheet.range("A2:B31").value, strict=True)]

    details = np.array(formula("FORECAST", "B2:B31", "A2:A31", 3, True))

    assert details[:, 1:] == pytest.approx(expected)
    assert details[0, 0] == (dt.date(2026, 7, 1) - dt.date(1899, 12, 30)).days
    assert formula("FORECAST", "B2:B31", "A2:A31", 3) == pytest.approx(expected[:, :1])
    assert formula("FORECAST", "D2:AG2", "D1:AG1", 3) == pytest.approx(expected[:, 0])
    assert type(formula("FORECAST", "B2:B31", MISSING, 1)) is float
    for wrong in (("B2:B31", "A2:A9", 3), ("A2:B31", "A2:A31", 3), ("B2:B31", "A2:A31", 0)):
        assert formula("FORECAST", *wrong) == VALUE
    assert formula("FORECAST", "B2:B31", "A2:A31", 3, "no") == VALUE
    assert len(formula("FORECAST", "B2:B31", "A2:A31", "", "")) == 12
    formula.sheet.range("B5").formula = "=1/0"
    assert formula("FORECAST", "B2:B31", "A2:A31", 3) == DIV0


def test_a_bad_cell_spoils_only_its_own_row(formula):
    formula.sheet.range("A62:B64").api.Formula = [["=NA()", 2.0], ["-", "=1/0"], ["-", "3..1x"]]
    formula.sheet.range("A67").value = "end"  # or pyOpenVBA drops the blank row from the range

    first, *rest, last, blank = (row[0] for row in formula("PREDICT", "A62:G66", HEADERS))

    assert (type(first), type(last)) == (float, float)
    assert [*rest, blank] == [DIV0, VALUE, NOT_AVAILABLE]
    assert formula("RANGE", "B63:D63") == [DIV0, DIV0]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (("PREDICT", "B62:C62"), VALUE),
        (("PREDICT", "B62:C62", "B1:C1"), VALUE),
        (("PREDICT", NEW, "B1:D1"), VALUE),
        (("PREDICT", NEW, HEADERS, "No such"), REF),
        (("PROBABILITY", NEW, HEADERS), NOT_AVAILABLE),
        (("PROBABILITY", NEW, HEADERS, "awful", "Grade"), NOT_AVAILABLE),
        (("RANGE", NEW, HEADERS, "Grade"), NOT_AVAILABLE),
        (("METRIC", "accuracy"), NOT_AVAILABLE),
    ],
)
def test_a_question_with_no_answer_gets_a_real_error(formula, call, error):
    assert formula(*call) == error


def test_a_damaged_model_and_a_missing_dll_get_errors(formula):
    formula.workbook.sheets["Data model"].range("A4").value = "m:edited"
    assert formula("PREDICT", "B62:D62") == REF

    formula = Formulas(formula.excel.workbook.path + "/trained.xlsx")
    formula.outside.dll = None
    assert formula("PREDICT", "B62:D62") == NAME


def test_a_model_is_sent_and_decoded_once_and_one_python_serves_all(formula, monkeypatch):
    decoded = []
    monkeypatch.setattr(
        udfs, "decode", lambda cells, real=udfs.decode: decoded.append(1) or real(cells)
    )

    for row in range(2, 7):
        formula("PREDICT", f"B{row}:D{row}")

    assert len(decoded) == 1
    assert [type(sent[0]) for sent in formula.outside.sent] == [str, tuple, str, str, str, str]
    assert set(formula.outside.commands) == {
        f'"{shipped_vba.INTERPRETER}" -E -P -m xlnn.excel serve $(CLSID)'
    }


def test_retraining_has_excel_recalculate_and_changes_the_answer(formula):
    before = formula("PREDICT", "B62:D62")

    options = {"sheet": "Data", "features": "Width, Region, Day", "model": "linear"}
    result = xlnn.fit(formula.workbook, target="Cost", query="Width > 4", **options)

    new = result.predictions.set_index("Row")["Predicted Cost"]
    row = new.index[-1]
    assert stand_in.calls["CalculateFull"] == 1
    assert formula("PREDICT", f"B{row}:D{row}") == pytest.approx(new[row])
    assert formula("PREDICT", "B62:D62") != pytest.approx(before)


def test_the_model_is_the_calling_workbooks_and_not_the_active_ones(formula, trained):
    other = formula.workbook.app.books.add()
    open_book(other).write([data()])
    xlnn.fit(other, sheet="Data", target="Width", features="Cost", model="linear")
    other.activate()

    assert formula("METRIC", "target") == "Cost"
    assert formula("METRIC", "target", other.sheets["Data model"].range("A1").api.inner) == "Width"
    told = stand_in.lacking(formula.excel.application).told
    told["Caller"] = other.sheets["Sheet1"].range("A1").api.inner
    assert formula("METRIC", "target") == "Width"  # its only model
    told["Caller"] = formula.workbook.sheets["Data loss"].range("A1").api.inner
    assert formula("METRIC", "target") == REF  # several, and none named after that sheet


def test_times_of_day_and_exact_currency_are_scored_as_on_the_sheet(tmp_path):
    random = np.random.default_rng(2)
    minutes, price = random.integers(0, 1440, 31), random.uniform(0, 1e-4, 31)
    times = objects(*(dt.time(*divmod(minute, 60)) for minute in minutes.tolist()))
    load = np.r_[(minutes / 100 + price * 1e5 + random.normal(size=31))[:-1], np.nan]
    fields = Field("Start", times), Field("Price", price, "$0.00"), Field("Load", load)
    new_workbook(tmp_path / "times.xlsx", [Sheet("Data", fields, mark=None)])

    on_sheet = xlnn.fit(tmp_path / "times.xlsx", model="linear").predictions["Predicted Load"]

    assert Formulas(tmp_path / "times.xlsx")("PREDICT", "A32:B32") == pytest.approx(on_sheet[30])
