"""What is hidden stays hidden, and a stored model carries no single row's text."""

import numpy as np
import openpyxl
import pytest

import xlnn
from tests.made_up import flats
from tests.support import stored_bytes, workbook
from xlnn.books import open_book

QUICK = {"model": "linear", "epochs": 30, "folds": 2}


def with_hidden_area(path):
    book = workbook(V2=flats(60))
    book["V2"].column_dimensions["A"].hidden = True
    book.save(path)
    return path


def hidden_headers(source, sheet):
    grid = open_book(source).read(sheet)
    headers = dict(zip(grid.columns.tolist(), grid.cells[0], strict=True))
    return [headers[column] for column in grid.hidden_columns]


def test_a_hidden_column_is_used_and_said_so_but_its_values_show_nowhere(kept, tmp_path):
    book = kept(with_hidden_area(tmp_path / "book.xlsx"))

    result = xlnn.fit(book.source, top=3, **QUICK)
    xlnn.predict(book.source, sheet="V2")

    assert any("hidden column 'Area'" in warning for warning in result.warnings)
    for part in ("predictions", "top", "scored"):
        assert hidden_headers(book.source, f"V2 {part}") == ["Area"]
    reasons = " ".join(result.predictions["Main reasons"].dropna())
    assert "Area: " in reasons
    assert "Area = " not in reasons
    assert "(hidden)" in book.cells("V2 data check").values()
    summary = set(book.cells("V2 summary").values())
    assert summary.isdisjoint(flats(60)["Area"])
    assert "Effect of Area" not in summary
    assert "Effect of District" in summary


def test_hidden_columns_of_older_formats_stay_hidden_in_the_copy(libreoffice, tmp_path):
    path = with_hidden_area(tmp_path / "book.xlsx")
    for suffix in ("xls", "ods"):
        (older,) = libreoffice([path], tmp_path / suffix, suffix)

        output = xlnn.fit(older, **QUICK).output

        assert hidden_headers(output, "V2") == hidden_headers(output, "V2 predictions") == ["Area"]


@pytest.mark.parametrize("formulas", [False, True])
def test_the_model_stores_no_text_behind_a_computed_input_and_no_label_of_one_row(formulas):
    frame = flats(60).assign(Remark=[f"private matter {'x' * (row % 9)}" for row in range(60)])
    frame.loc[7, "District"] = "Okonkwo Manor"
    book = workbook(V2=frame)
    options = {"target": "Rent", "features": "Area,District,Size", "apply": "Size = LEN(Remark)"}

    result = xlnn.fit(book, formulas=formulas, **options, **QUICK)

    stored = stored_bytes(book)
    assert b"North" in stored
    assert b"private" not in stored
    assert b"Okonkwo" not in stored
    again = xlnn.load(book).predict(frame[50:])["Predicted Rent"]
    assert np.allclose(again, result.predictions["Predicted Rent"][50:])
    assert "too seldom" in result.predictions["Note"][7]


def test_a_warning_about_a_hidden_cell_gives_its_address_alone():
    frame = flats(100).astype({"Area": object})
    frame.loc[3, "Area"], frame.loc[5, "Area"] = 77_777_000, "ask Ms Okonkwo"
    book = workbook(V2=frame)
    book["V2"].column_dimensions["A"].hidden = True

    said = " ".join(xlnn.check(book).warnings)

    assert "A5" in said
    assert "A7" in said
    assert "77777" not in said
    assert "Okonkwo" not in said


def test_no_equation_names_the_labels_of_a_hidden_column():
    book = workbook(V2=flats(60))
    book["V2"].column_dimensions["B"].hidden = True

    xlnn.fit(book, **QUICK)

    assert not any("West" in str(cell) for row in book["V2 summary"].values for cell in row)


def test_a_result_sheet_that_was_hidden_stays_hidden(kept, make_book):
    path = make_book(V2=flats(60))
    xlnn.fit(path, **QUICK)
    saved = openpyxl.load_workbook(path)
    saved["V2 predictions"].sheet_state = saved["V2 loss"].sheet_state = "hidden"
    saved["V2 loss"]["K9"] = "mine"
    saved.save(path)
    book = kept(path)

    xlnn.fit(book.source, **QUICK)

    hidden = {info.name for info in open_book(book.source).sheets() if info.hidden}
    assert hidden - {"V2 loss kept"} == {"V2 predictions", "V2 loss", "V2 model"}
    assert "mine" in book.cells("V2 loss kept").values()


def visible_text(source, sheet):
    grid = open_book(source).read(sheet)
    rows, columns = np.isin(grid.rows, grid.hidden_rows), np.isin(grid.columns, grid.hidden_columns)
    return " ".join(str(cell) for cell in grid.cells[~rows][:, ~columns].flat if cell is not None)


@pytest.mark.parametrize("hide", [False, True])
def test_the_calculators_and_the_best_sheet_show_no_hidden_label(tmp_path, hide):
    saved = workbook(V2=flats(60))
    saved["V2"].column_dimensions["B"].hidden = hide
    saved.save(path := tmp_path / "book.xlsx")

    xlnn.fit(path, formulas=True, **QUICK)
    xlnn.optimize(path, goal="Rent max")

    for part in ("what if", "paste", "best"):
        text = visible_text(path, f"V2 {part}").lower()
        assert any(label.lower() in text for label in flats(60)["District"]) != hide, part
