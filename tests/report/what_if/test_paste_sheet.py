"""Rows pasted into the paste sheet must get, from LibreOffice, what the stored model predicts."""

import datetime as dt

import openpyxl
import pandas as pd
import pytest

import xlnn
from tests.made_up import trials
from tests.report.what_if.made_up_models import made_up_model
from tests.report.what_if.tables import JOBS, differences, sales, saved
from xlnn.report.what_if.paste_sheet import paste_sheet

SHEET, HEADER = "D paste", 4
CASES = ["auto value", "unscaled", "logistic", "linear date", "computed"]
STRANGE = {"Width": -400, "Height": "tall", "Region": "West*", "Shop": "SHOP 7", "Rush": True}


def pasted_rows(count):
    """As the data sheet has them, but in another order and with a column that is no input."""
    frame = sales(rows=count, shops=8, seed=1).drop(columns="Price").astype(object)
    frame = frame.where(frame.notna(), None).assign(Day=frame.Day.map(pd.Timestamp.to_pydatetime))
    for name, value in STRANGE.items():
        frame.loc[1, name] = value
    frame.loc[2:, "Shop"] = "  " + frame.Shop[2:] + " "
    return frame.assign(Remark="call back").iloc[:, ::-1]


def paste(path, frame, *, headers=True):
    """Saving through openpyxl drops every saved result, so that none can survive unchecked."""
    book = openpyxl.load_workbook(path)
    sheet = book[SHEET]
    left = [cell.value for cell in sheet[HEADER]].index("Note") + 2
    rows = [list(frame.columns)] * headers + frame.to_numpy(object).tolist()
    for row, values in enumerate(rows, HEADER + (not headers)):
        for column, value in enumerate(values, left):
            cell = sheet.cell(row, column)
            cell.value = value
            cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    for name in {*book.sheetnames} - {SHEET}:
        del book[name]
    book.active = 0
    book.save(pasted := path.with_stem(f"{path.stem} pasted"))
    return pasted


def shown(path):
    """The line above the list, and the columns up to Note."""
    book = openpyxl.load_workbook(path, data_only=True, read_only=True)
    (status, *_), header, *rows = book[SHEET].iter_rows(3, HEADER + 200, 1, 14, values_only=True)
    book.close()
    return status, pd.DataFrame(rows, columns=header, dtype=object).loc[:, :"Note"]


@pytest.fixture(scope="module")
def lists(libreoffice, tmp_path_factory):
    """For each case: the model, the rows that were pasted, and what the sheet then shows."""
    folder, jobs = tmp_path_factory.mktemp("paste"), {}
    for name in CASES:
        target, options = JOBS[name]
        path = saved(sales(target, shops=8 if "model" in options else 40), folder / f"{name}.xlsx")
        xlnn.fit(path, target=target, formulas=True, **options)
        rows = pasted_rows({"linear date": 201, "logistic": 200}.get(name, 12))
        jobs[name] = xlnn.load(path), rows, paste(path, rows)

    path = saved(trials(), folder / "several.xlsx")
    xlnn.fit(path, target="Grade,Yield,Cost", formulas=True, model="mlp", hidden=4, epochs=20)
    model, rows = xlnn.load(path), trials()[:5]
    jobs["several"] = model, rows, paste(path, rows[model.features], headers=False)
    path = path.rename(folder / "renamed.xlsx")
    jobs["renamed"] = model, rows, paste(path, rows[model.features].rename(columns={"Time": "T"}))

    results = libreoffice([path for *_, path in jobs.values()], folder / "recalculated")
    return {
        name: (model, rows, *shown(result))
        for (name, (model, rows, _)), result in zip(jobs.items(), results, strict=True)
    }


@pytest.mark.parametrize("case", [*CASES, "several"])
def test_pasted_rows_get_what_predict_gives(lists, case):
    model, rows, _, found = lists[case]
    expected = model.predict(rows[:200]).drop(columns="Note")

    assert list(found) == [*expected, "Note"]
    for name, values in expected.items():
        values = [v.to_pydatetime() if isinstance(v, dt.datetime) else v for v in values]
        assert not differences(found[name][: len(values)], values)


def test_rows_that_are_not_in_use_stay_empty(lists):
    *_, status, found = lists["auto value"]

    assert not status
    assert not found[12:].to_numpy().any()


def test_the_note_names_each_doubtful_input(lists):
    *_, found = lists["auto value"]

    assert found.Note[1] == (
        "Width: implausible: taken as blank; Height: not a number: taken as blank; "
        "Region: not seen in training"
    )


def test_a_missing_column_is_named_and_nothing_is_predicted(lists):
    *_, status, found = lists["renamed"]

    assert status == "Row 4 has no header 'Time'. Add that column."
    assert not found.to_numpy().any()


def test_rows_beyond_the_end_are_not_passed_over_in_silence(lists):
    assert not lists["logistic"][2]
    assert "Only the first 200 rows" in lists["linear date"][2]


def test_a_model_too_large_for_a_list_says_so():
    sheet = paste_sheet(SHEET, made_up_model(numbers=1_000))

    assert [block.rows[0][0][:23] for block in sheet.blocks] == ["This model is too large"]
