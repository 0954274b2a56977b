"""From the add-in's macros to the result sheets. Python starts in this process, not in its own."""

import filelock
import numpy as np
import pytest

import xlnn
from tests.books.samples import data_sheet, plain_sheet
from tests.excel import shipped_vba, stand_in
from tests.excel.stand_in import ComError, alerts, statuses
from xlnn.books import new_workbook, open_book
from xlnn.excel import places
from xlnn.excel.__main__ import main
from xlnn.excel.setup import self_test
from xlnn.settings import OPTIONS, SETTINGS_SHEET
from xlnn.settings_sheet import read_settings_sheet, settings_sheet
from xlnn.sheet import Block, Field, Sheet

LINEAR = settings_sheet({"model": "linear"})
COMMAND = f'"{shipped_vba.INTERPRETER}" -E -P -m xlnn.excel '


def with_add_in(excel):
    outside = shipped_vba.load(excel)
    outside.on_start = lambda command: "serve" in command or main(command.split()[-1:])
    return outside


@pytest.fixture
def user(tmp_path):
    """user(sheets) opens a workbook, and returns it with click(macro, sheet, cell)."""

    def open_with(*sheets, name="book.xlsx"):
        new_workbook(tmp_path / name, sheets)
        excel, workbook = stand_in.start(tmp_path / name)
        outside = with_add_in(excel)

        def click(macro, sheet, cell="A1"):
            workbook.sheets[sheet].activate()
            workbook.sheets[sheet].api.Range(cell).Select()
            alerts.clear()
            excel.run(macro)
            assert not excel.dialogs
            assert workbook.app.status_bar is False
            return outside.commands[-1]

        return workbook, click

    return open_with


def test_train_learns_the_selected_column_and_shows_its_progress(user):
    workbook, click = user(data_sheet(), data_sheet("Other"))

    click("XlnnTrain", "Data", "A7")

    assert xlnn.load(workbook).target == "Width"
    assert workbook.sheets.active.name == "Data summary"
    assert any("epoch" in str(text) and "loss" in str(text) for text in statuses)
    (message,) = alerts
    assert "Learnt Width from" in message


@pytest.mark.parametrize(
    ("selected", "targets"),
    [
        ("C5:D9", ["Cost", "Weight"]),
        ("C:D", ["Cost", "Weight"]),
        ("D7,A4", ["Width", "Weight"]),
        ("D:D", ["Weight"]),
        ("A3:D63", ["Width"]),  # the whole table: its active cell
    ],
)
def test_the_selected_columns_are_the_targets(user, selected, targets):
    fields = data_sheet().fields
    rows = [
        [*row, row[0] * 2 + row[2] % 1]
        for row in zip(*(f.values.tolist() for f in fields), strict=True)
    ]
    table = Block(3, 1, [["Width", "Region", "Cost", "Weight"], *rows])
    workbook, click = user(Sheet("Data", blocks=(Block(1, 1, [["Trials"]]), table), mark=None))

    click("XlnnSettings", "Data", selected)

    on_sheet = read_settings_sheet(open_book(workbook), ["target"])
    assert on_sheet == {"target": ",".join(targets)}


def test_train_learns_several_selected_columns_and_optimize_steers_by_them(user):
    width = np.arange(60.0) * 7 % 61
    fields = Field("Width", width), Field("Cost", 2 * width + np.sin(width))
    fields += (Field("Yield", 3 * width + np.cos(width)),)
    workbook, click = user(Sheet("Data", fields, mark=None), LINEAR)

    click("XlnnTrain", "Data", "B2:C5")
    assert list(xlnn.load(workbook).targets) == ["Cost", "Yield"]
    click("XlnnOptimize", "Data summary")
    assert "goal" in alerts[0]
    settings = workbook.sheets[SETTINGS_SHEET]
    row = settings.range("A1:A99").value.index("goal") + 1
    settings.range(f"B{row}").value = [["Yield max"], ["Cost <= 50"]]
    click("XlnnOptimize", SETTINGS_SHEET)

    assert workbook.sheets.active.name == "Data best"
    rows = workbook.sheets.active.used_range.value
    top = next(at for at, row in enumerate(rows) if "Width" in row)
    assert rows[top + 1][rows[top].index("Width")] == pytest.approx(24.5, abs=1)


@pytest.mark.parametrize(
    ("cell", "target"), [("B9", "Units"), ("C9", "Revenue"), ("A9", "Revenue"), ("H2", "Revenue")]
)
def test_forecast_continues_the_selected_amount_and_otherwise_finds_one(user, cell, target):
    steps = np.arange(24)
    months = (np.datetime64("2024-01") + steps).astype("M8[us]")
    fields = Field("Month", months), Field("Units", 50 + steps + steps % 3)
    fields += (Field("Revenue", 900.5 + 20 * steps + steps % 5),)
    workbook, click = user(Sheet("Sales", fields, mark=None), settings_sheet({"ahead": 2}))

    click("XlnnForecast", "Sales", cell)

    header, *rows = workbook.sheets["Sales forecast"].used_range.value
    assert (header[1], len(rows)) == (f"Forecast {target}", 2)


def test_the_starters_forecast_button_is_not_misled_by_the_settings_for_houses():
    excel, workbook = stand_in.start(places.SHIPPED / "starter.xlsm")
    with_add_in(excel)
    workbook.sheets[SETTINGS_SHEET].activate()
    excel.run("XlnnForecast")
    assert "select a cell in it, and click Forecast again" in alerts[0]
    workbook.sheets["Sales"].activate()

    excel.run("XlnnForecast")

    header, *rows = workbook.sheets["Sales forecast"].used_range.value
    assert (header[:3], len(rows)) == (["Shop", "Month", "Forecast Sales"], 24)


def test_settings_adds_the_options_that_an_older_sheet_lacks_below_it(user):
    older = [["Option", "Value", "What it does", "Group"], ["model", "linear"], ["My own note"]]
    workbook, click = user(data_sheet(), plain_sheet(SETTINGS_SHEET, older, mark=None))

    for _ in range(2):
        click("XlnnSettings", "Data")

    sheet = workbook.sheets[SETTINGS_SHEET]
    labels, values, *_ = zip(*sheet.used_range.value, strict=True)
    assert (labels[:3], values[1]) == (("Option", "model", "My own note"), "linear")
    assert [labels.count(label) for label in ("model", "ahead", "goal")] == [1, 1, 2]
    source = sheet.range(f"B{labels.index('per') + 1}").api.Validation.Formula1
    assert sheet.range(source[1:]).value == list(OPTIONS["per"].choices)


def test_train_takes_the_table_round_the_selection_and_reads_past_a_blank_row(user):
    x = np.arange(20.0) * 7 % 23
    rows = np.c_[x, 2 * x + np.sin(x)].tolist()
    left = Block(3, 1, [["Size", "Cost"], *rows[:9], [], *rows[9:]])
    right = Block(2, 6, [["Speed", "Fuel"], *rows])
    one, two = (
        Sheet("One", blocks=(left,), mark=None),
        Sheet("Two", blocks=(left, right), mark=None),
    )
    workbook, click = user(one, two, LINEAR)

    click("XlnnCheck", "One", "B5")
    assert "range A3:B24: 20 rows" in alerts[0]
    click("XlnnTrain", "Two", "G5")

    model = xlnn.load(workbook)
    assert (model.target, model.features) == ("Fuel", ["Speed"])


@pytest.mark.parametrize("cell", ["A1", "A2", "C30", "K200"])
def test_the_starter_is_understood_wherever_the_selection_is(cell):
    excel, workbook = stand_in.start(places.SHIPPED / "starter.xlsm")
    with_add_in(excel)
    workbook.sheets["Houses"].range(cell).select()

    excel.run("XlnnCheck")

    assert "range A6:F162" in alerts[0]
    assert "The target is Price" in alerts[0]


def test_the_button_and_xlnn_fit_read_the_settings_sheet_alike(user, tmp_path):
    options = {"sheet": "Data", "target": "Cost", "model": "linear", "query": "Width > 2"}
    options |= {"rows": "0:50", "apply": "Net = Cost * 0.9", "folds": 3, "name": "Mine"}
    workbook, click = user(data_sheet(), data_sheet("Other"), settings_sheet(options))

    click("XlnnTrain", "Other", "A2")
    result = xlnn.fit(tmp_path / "book.xlsx")

    live, saved = (open_book(book).read("Mine predictions") for book in (workbook, result.output))
    assert "Net" in live.cells[0]
    assert len(live.cells) < 50
    assert live.cells.ravel().tolist() == pytest.approx(saved.cells.ravel().tolist())


def test_a_cell_cannot_name_code_to_run(user, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("open('ran', 'w')\nclass Net: ...")
    monkeypatch.syspath_prepend(tmp_path)
    settings = plain_sheet(SETTINGS_SHEET, [["model", "planted:Net"]], mark=None)
    _, click = user(data_sheet(), settings)

    click("XlnnTrain", "Data", "C2")

    assert "cannot name code" in alerts[0]
    with pytest.raises(xlnn.OptionError, match="cannot name code"):
        xlnn.fit(tmp_path / "book.xlsx")
    assert not list(tmp_path.rglob("ran"))


def test_no_name_or_sheet_of_a_workbook_changes_the_command(user):
    sheet = 'a" & $(b) %c% ü😀'
    conf = plain_sheet("xlnn.conf", [["INTERPRETER_WIN", "other.exe"]], mark=None)
    code = plain_sheet("code.py", [["raise SystemExit"]], mark=None)
    workbook, click = user(data_sheet(sheet), conf, code, name="a=b & 'c' $(d) %e%.xlsx")

    command = click("XlnnCheck", sheet, "C2")

    assert command.startswith(COMMAND)
    assert set(command.removeprefix(COMMAND + "check")) <= set("0123456789ABCDEF.")
    assert alerts[0].startswith(f"Sheet '{sheet}', range A1:C61")
    assert len(workbook.sheets) == 3


def test_settings_adds_a_row_for_each_option_once_and_fills_in_the_selection(user):
    workbook, click = user(data_sheet())

    click("XlnnSettings", "Data", "B4")
    sheet = workbook.sheets[SETTINGS_SHEET]
    given = {label: value for label, value, *_ in sheet.used_range.value[1:]}
    sheet.range("B2").value = "edited"
    click("XlnnSettings", "Data", "C4")

    assert set(given) == {option.label for option in OPTIONS.values() if option.on_sheet}
    assert (given["sheet"], given["target"]) == ("Data", "Region")
    assert workbook.sheets.active.name == SETTINGS_SHEET
    assert (sheet.range("B2").value, alerts) == ("edited", [])


def test_predict_scores_the_selected_sheet(user):
    fresh = plain_sheet("New", [["Region", "Width"], ["West", 2.0], ["East", 4.0]], mark=None)
    workbook, click = user(
        data_sheet(), fresh, settings_sheet({"sheet": "Data", "model": "linear"})
    )
    click("XlnnPredict", "New")
    assert "no trained model" in alerts[0]
    click("XlnnTrain", "Data", "C2")

    click("XlnnPredict", "New", "B3")

    header, *rows = workbook.sheets.active.used_range.value
    at = header.index("Predicted Cost")
    assert workbook.sheets.active.name == "New scored"
    assert [row[at] for row in rows] == pytest.approx([11, 12], abs=0.3)


@pytest.mark.parametrize(
    ("sheet", "cell", "said"),
    [
        ("Data", "H3", "Select a cell in the column to predict"),
        (SETTINGS_SHEET, "B2", "Select a cell in the column to predict"),
        ("Empty", "A1", "is empty"),
    ],
)
def test_a_mistake_is_one_plain_message_and_changes_nothing(user, sheet, cell, said):
    workbook, click = user(data_sheet(), Sheet("Empty", mark=None), LINEAR)

    click("XlnnTrain", sheet, cell)

    (message,) = alerts
    assert said in message
    assert len(workbook.sheets) == 3


def test_a_fault_of_our_own_goes_to_the_log_and_not_on_screen(user, monkeypatch, caplog):
    _, click = user(data_sheet())
    monkeypatch.setattr("xlnn.api.fit.fit", lambda *_, **__: 1 / 0)

    click("XlnnTrain", "Data", "C2")

    (message,) = alerts
    assert str(places.log_file()) in message
    assert "ZeroDivisionError" in caplog.text
    assert "ZeroDivisionError" not in message


def test_a_chart_that_excel_refuses_is_named_in_the_message(user):
    _, click = user(data_sheet(), LINEAR)
    stand_in.refusals["ChartWizard"] = [ComError("Parameter not valid")]

    click("XlnnTrain", "Data", "C2")

    assert "Warning: Excel could not finish the chart" in alerts[0]


def test_a_click_waits_for_an_excel_that_is_busy_as_python_starts(user):
    _, click = user(data_sheet())
    click("XlnnCheck", "Data", "C2")
    request = ".".join(name.encode("utf-16-be").hex() for name in ("book.xlsx", "Data"))
    stand_in.refusals["Name"] = [ComError("", -2146777998)]

    assert main([f"check.{request}.2.3"]) == 0

    assert alerts[1] == alerts[0]


def test_a_second_click_during_a_run_only_says_so(user):
    workbook, _ = user(data_sheet(), LINEAR)
    places.user_folder().mkdir()
    request = ".".join(name.encode("utf-16-be").hex() for name in ("book.xlsx", "Data"))

    with filelock.FileLock(places.user_folder() / "running.lock"):
        main([f"train.{request}.2.3"])
    assert "still working" in alerts[0]
    assert (len(workbook.sheets), statuses) == (2, [])
    main([f"train.{request}.2.3"])
    assert "Data summary" in workbook.sheet_names


def test_a_check_of_many_columns_fits_in_its_box(user):
    values = np.random.default_rng(0).normal(size=(30, 80)).tolist()
    _, click = user(plain_sheet("Wide", [[f"Column number {n}" for n in range(80)], *values], None))

    click("XlnnCheck", "Wide", "C2")

    assert len(alerts[0].splitlines()) <= 25
    assert alerts[0].endswith("more lines)")


def test_without_python_the_macro_names_the_remedy():
    excel, workbook = stand_in.start()
    excel.add_module("Public Function Shell(a, b)\nErr.Raise 53\nEnd Function", name="Missing")
    shipped_vba.load(excel)

    excel.run("XlnnTrain")

    ((_, message, _, _),) = excel.dialogs
    assert "xlnn addin install" in message
    assert workbook.app.status_bar is False


def test_the_self_test_reports_each_part_and_closes_its_workbook(monkeypatch):
    excel, workbook = stand_in.start()
    with_add_in(excel)
    places.addin_file().parent.mkdir(parents=True)
    places.addin_file().write_bytes((places.SHIPPED / places.ADDIN).read_bytes())

    outcomes = self_test.run_self_test()

    # pyOpenVBA cannot call a VBA function from a cell, so that part must be seen to fail.
    assert [outcome.verdict for outcome in outcomes] == ["ok"] * 10 + ["PROBLEM"] * 2, outcomes
    assert all("gives #NAME?" in outcome.message for outcome in outcomes[-2:])
    assert [book.name for book in workbook.app.books if "xlnn" not in book.name] == [workbook.name]
