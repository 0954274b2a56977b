"""The what if sheet's layout and its limits, on models with random weights."""

import datetime as dt
import re
from dataclasses import replace

import numpy as np
import openpyxl
import pytest

import xlnn
from tests.report.what_if.made_up_models import intricate_model, made_up_model
from tests.report.what_if.tables import differences, sales
from tests.support import workbook
from xlnn.books import open_book
from xlnn.errors import LimitError
from xlnn.expr.excel.code import nesting
from xlnn.model.targets import ClassTarget
from xlnn.report.what_if.sheet import what_if_sheet
from xlnn.settings import OPTIONS
from xlnn.sheet import MAX_COLUMNS, MAX_FORMULA, Formula

EXCEL_2016 = """AND DATE ERF EXACT EXP IF INDEX INT ISLOGICAL ISNUMBER LN LOWER MATCH MAX MIN OR
ROUND ROW SIN SQRT SUBSTITUTE SUM SUMIF SUMPRODUCT TANH TRIM"""


def cells(sheet):
    placed = [
        ((block.row + i, block.column + j), value)
        for block in sheet.blocks
        for i, row in enumerate(block.rows)
        for j, value in enumerate(row)
    ]
    assert len(dict(placed)) == len(placed), "two blocks overlap"
    return dict(placed)


def test_inputs_come_first_with_typical_values_and_then_the_prediction():
    model = made_up_model()

    sheet = what_if_sheet("M what if", model)

    at = cells(sheet)
    assert [(at[row, 1], at[row, 2]) for row in (5, 6, 7)] == [
        ("x0", 0.5),
        ("x1", 0.5),
        ("Kind", "Level 0"),
    ]
    assert at[8, 1] == "Predicted y"
    assert at[8, 2].value == pytest.approx(
        model.heads[0].predict(np.array([[0.5, 0.5, 0]])).predicted[0]
    )
    (drop_down,) = sheet.drop_downs
    choices = drop_down.choices
    assert (drop_down.row, drop_down.column) == (7, 2)
    listed = [at[row, choices.left] for row in range(choices.top, choices.bottom + 1)]
    assert listed == ["Level 0", "Level 1", "Level 2"]
    assert sheet.charts[0].title == "By Kind"


@pytest.mark.parametrize(
    "shape", [{"numbers": 500}, {"classes": 50}, {"levels": 5000}, {"hidden": 512}], ids=str
)
def test_a_large_model_stays_within_what_excel_2016_allows(shape):
    at = cells(what_if_sheet("M what if", made_up_model(**shape)))

    texts = {re.sub(r"\d", "9", cell.text) for cell in at.values() if isinstance(cell, Formula)}
    assert max(map(len, texts)) < MAX_FORMULA
    assert max(map(nesting, texts)) <= 64
    assert max(column for _, column in at) <= MAX_COLUMNS
    functions = {name for text in texts for name in re.findall(r"(\w+)\(", text)}
    assert functions <= {*EXCEL_2016.split()}


def test_a_model_that_no_sheet_could_hold_is_refused_with_a_remedy():
    with pytest.raises(LimitError, match="narrower hidden layers"):
        what_if_sheet("M what if", made_up_model(numbers=500, hidden=1024))


def test_headers_and_labels_never_enter_a_formula():
    model = made_up_model(classes=3)
    odd = [replace(item, name=f'=odd"{item.name}') for item in model.inputs]
    odd[-1] = replace(odd[-1], levels=('=odd("', "@odd", "+odd"))
    head = replace(model.heads[0], target=ClassTarget("=odd", ("=odd", '"odd', "-odd")))
    model = replace(model, inputs=tuple(odd), heads=(head,))

    at = cells(what_if_sheet("M what if", model))

    assert not any("odd" in cell.text for cell in at.values() if isinstance(cell, Formula))
    assert at[5, 1] == '=odd"x0'


def test_an_input_made_by_a_python_function_is_edited_directly():
    book = workbook(D=sales().drop(columns="Region"))
    apply = {"Area": lambda row: row.Height**2, "Twice": "Area * 2"}

    xlnn.fit(book, model="linear", apply=apply, target="Price", features="Twice", formulas=True)

    area, twice, prediction = book["D what if"]["A5:B7"]
    assert (area[0].value, area[1].data_type) == ("Area", "n")
    assert (twice[0].value, twice[1].value) == ("Twice", '=IF(ISNUMBER($B$5),$B$5*2,"")')
    assert prediction[0].value == "Predicted Price"


def test_every_activation_and_part_of_the_forward_pass_is_printed(libreoffice, tmp_path):
    rows = [
        (0.2, 0.9, "level 2"),
        (None, -3.0, "Other"),
        (40.0, None, None),
        (-900.0, 0.0, "Level 1"),
    ]
    book, expected = workbook(D=[["x"]]), {}
    for number, activation in enumerate(OPTIONS["activation"].choices):
        model = intricate_model(activation, classes=3 * (number % 2))
        for row in rows:
            name = str(len(expected))
            open_book(book).write([replace(what_if_sheet(name, model), charts=())])
            for (cell,), value in zip(book[name]["B5:B7"], row, strict=True):
                cell.value = value
            predicted = model.predict([dict(zip(model.features, row, strict=True))])
            expected[name] = predicted.iloc[0].drop("Note").dropna()
    book.save(tmp_path / "models.xlsx")

    (saved,) = libreoffice([tmp_path / "models.xlsx"], tmp_path / "recalculated")

    shown = openpyxl.load_workbook(saved, data_only=True, read_only=True)
    for name, answer in expected.items():
        column = [value for (value,) in shown[name].iter_rows(8, 7 + len(answer), 2, 2, True)]
        assert not differences(column, answer), name
    shown.close()
    assert expected["2"]["Predicted y"] == 0  # the floor is reached


def test_dates_mean_the_same_in_a_workbook_that_counts_from_1904(libreoffice, tmp_path):
    book = workbook(D=sales("Due")[["Day", "Due"]])
    book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    xlnn.fit(book, model="linear", formulas=True, apply='Late = prediction > "2023-06-01"')
    book["D what if"]["B5"] = day = dt.datetime(2023, 3, 4)
    book.save(tmp_path / "mac.xlsx")

    (saved,) = libreoffice([tmp_path / "mac.xlsx"], tmp_path / "recalculated")

    shown = openpyxl.load_workbook(saved, data_only=True)
    expected = xlnn.load(book).predict({"Day": [day]})["Predicted Due"][0]
    assert abs(shown["D what if"]["B6"].value - expected) < dt.timedelta(seconds=1)
    header, *rows = shown["D predictions"].values
    predicted = header.index("Predicted Due")
    assert [row[-1] for row in rows] == [row[predicted] > dt.datetime(2023, 6, 1) for row in rows]
