"""No run replaces the results of another, and none leaves old numbers or moves a used column."""

import numpy as np
import openpyxl
import pytest

import xlnn
from tests.made_up import flats, orders
from tests.support import labelled_row, sheet_frame, sheet_text, workbook

QUICK = {"model": "linear", "epochs": 30, "folds": 2}


def test_each_target_keeps_its_own_model_and_scored_sheet(kept):
    book = kept(V2=flats(60, new=0), New=flats(5))
    for target in ("Rent", "Area", "Rent", "Area"):
        name = xlnn.load(xlnn.fit(book.source, sheet="V2", target=target, **QUICK)).name
        xlnn.predict(book.source, sheet="New", name=name)

    assert [xlnn.load(book.source, name).target for name in ("V2", "V2 Area")] == ["Rent", "Area"]
    scored = [name for name in book.names if name.endswith("scored")]
    assert scored == ["New scored", "New V2 Area scored"]
    signed = [book.cells(name)[book.column(name, "Scored by") + "2"] for name in scored]
    assert signed == ["V2", "V2 Area"]
    assert not [name for name in book.names if "kept" in name]


def test_a_name_that_is_given_for_another_target_replaces_with_a_warning():
    book = workbook(V2=flats(60, new=0))
    xlnn.fit(book, target="Rent", name="Mine", **QUICK)

    result = xlnn.fit(book, target="Area", name="Mine", **QUICK)

    assert xlnn.load(book).target == "Area"
    assert any("Replaced" in warning and "'Mine'" in warning for warning in result.warnings)


def test_long_names_are_shortened_alike_and_stay_apart():
    names = ["Patient_Hospital_Admissions", "Patient_Hospital_Discharges"]
    book = workbook(**{name: flats(40, seed=seed) for seed, name in enumerate(names)})

    runs = [xlnn.fit(book, sheet=name, **QUICK) for name in (*names, *names)]

    assert runs[0].sheets[:2] == ["Patient_Hospital summary", "Patient_Hospital predictions"]
    assert runs[1].sheets[:2] == ["Patient_Hospital 2 summary", "Patient_Hospital 2 predictions"]
    assert [run.sheets[:5] for run in runs[2:]] == [run.sheets[:5] for run in runs[:2]]
    assert [xlnn.load(book, name).name for name in names] == names


def test_sheets_that_the_first_release_named_with_a_hash_keep_their_names():
    name = "Patient_Hospital_Admissions"
    book = workbook(**{name: flats(40)})
    written = xlnn.fit(book, **QUICK).sheets
    released = [
        *("Patient_Hospital_~71a41 summary", "Patient_Hospi~71a41 predictions"),
        *("Patient_Hospital_Adm~71a41 loss", "Patient_Hospit~71a41 data check"),
        "Patient_Hospital_Ad~71a41 model",
    ]
    for old, new in zip(written, released, strict=True):
        book[old].title = new
        del book[new].defined_names["xlnn_record_1"]

    assert xlnn.load(book, name).name == name
    assert [xlnn.fit(book, **QUICK).sheets for _ in range(2)] == [released, released]


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_an_output_takes_its_own_source_again_but_not_another_of_that_name(tmp_path, suffix):
    def export(month, seed):
        (tmp_path / month).mkdir(exist_ok=True)
        path, frame = tmp_path / month / f"sales.{suffix}", flats(40, seed=seed)
        (frame.to_csv if suffix == "csv" else frame.to_excel)(path, index=False)
        return path

    output = tmp_path / "results.xlsx"
    for seed in (0, 1):
        xlnn.fit(export("jan", seed), output=output, **QUICK)
    before = output.read_bytes()

    with pytest.raises(xlnn.WorkbookError, match="left alone"):
        xlnn.fit(export("feb", 2), output=output, **QUICK)
    assert output.read_bytes() == before


def test_an_output_name_that_is_too_long_is_refused(make_book, tmp_path):
    with pytest.raises(xlnn.XlnnError, match="--output"):
        xlnn.fit(make_book(V2=flats(40)), output=tmp_path / f"{'a' * 300}.xlsx")


def test_a_refit_refreshes_scored_sheets_with_the_options_that_made_them(kept):
    new = flats(30, new=30, seed=1)
    book = kept(V2=flats(60), New=new)
    xlnn.fit(book.source, sheet="V2", **QUICK)
    xlnn.predict(book.source, sheet="New", query="Area > 60", top=3)

    result = xlnn.fit(book.source, sheet="V2", exclude="District", **QUICK)

    expected = xlnn.load(result).predict(new.query("Area > 60"))["Predicted Rent"].tolist()
    scored, top = book.cells("New scored"), book.cells("V2 top")
    assert [scored[f"B{row}"] for row in range(2, len(expected) + 2)] == pytest.approx(expected)
    assert top["B2"] == pytest.approx(max(expected))


def test_a_scored_sheet_that_the_new_model_cannot_fill_is_set_aside_once():
    book = workbook(V2=flats(60), New=flats(5).drop(columns="Noise"))
    xlnn.fit(book, sheet="V2", exclude="Noise", **QUICK)
    old = xlnn.predict(book, sheet="New")

    results = [xlnn.fit(book, sheet="V2", **QUICK) for _ in range(2)]

    assert any("'New scored'" in text and "'Noise'" in text for text in results[0].warnings)
    assert [name for name in book.sheetnames if "kept" in name] == ["New scored kept"]
    assert np.allclose(
        sheet_frame(book, "New scored kept")["Predicted Rent"], old["Predicted Rent"]
    )
    assert sheet_frame(book, "New scored")["Predicted Rent"].isna().all()
    assert "trained again" in sheet_text(book, "New scored")


def test_columns_that_a_formula_refers_to_stay_in_their_places(kept):
    frame = orders(80).assign(Order=[f"A-{number}" for number in range(80)])
    book = kept(V2=frame, Mine=[["Mine"]])
    options = {"sheet": "V2", "target": "Late", **QUICK, "model": "logistic"}
    xlnn.fit(book.source, usecols="Weight,Late", **options)
    headers = ["Predicted Late", "P(Yes)", "Weight", "Late"]
    letters = [book.column("V2 predictions", header) for header in headers]
    book.type("Mine", A2="=VLOOKUP(2,'V2 predictions'!A:D,4,FALSE)")

    result = xlnn.fit(book.source, **options)

    assert [book.column("V2 predictions", header) for header in headers] == letters
    cells = book.cells("V2 predictions")
    assert cells[book.column("V2 predictions", "Order") + "2"] == "A-0"
    assert cells[letters[1] + "2"] == pytest.approx(result.predictions["P(Yes)"][0])


def test_xlnns_own_formulas_follow_columns_that_stay_in_their_places(
    make_book, libreoffice, tmp_path
):
    frame = orders(80).assign(Order=[f"A-{number}" for number in range(80)])
    path = make_book(V2=frame, Mine=[["='V2 predictions'!B2"]])
    options = {"sheet": "V2", "target": "Late", **QUICK, "model": "logistic"}
    xlnn.fit(path, usecols="Weight,Late", **options)
    xlnn.fit(path, apply="Twice = 2 * Distance", formulas=True, **options)
    written = openpyxl.load_workbook(path, data_only=True)
    openpyxl.load_workbook(path).save(path)  # which drops every saved result

    found = openpyxl.load_workbook(libreoffice([path], tmp_path / "saved")[0], data_only=True)

    counts = [
        [cell.value for cell in labelled_row(book["V2 summary"], "Actually Yes")[:2]]
        for book in (found, written)
    ]
    assert counts[0] == counts[1]
    assert np.allclose(sheet_frame(found, "V2 predictions")["Twice"], 2 * frame["Distance"])


def test_a_scored_sheet_whose_rows_are_gone_is_set_aside_once_and_by_name():
    book = workbook(V2=flats(60), New=flats(5, new=5))
    xlnn.fit(book, sheet="V2", **QUICK)
    xlnn.predict(book, sheet="New")
    del book["New"]

    first, second = (" ".join(xlnn.fit(book, sheet="V2", **QUICK).warnings) for _ in range(2))

    assert "now on 'New scored kept'" in first
    assert "New scored" not in second
