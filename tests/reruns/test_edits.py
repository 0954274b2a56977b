"""What a user typed on xlnn's sheets survives a rerun, and unedited sheets do not pile up."""

import datetime as dt
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.comments import Comment

import xlnn
from tests.made_up import flats, orders
from tests.stored.build import FOLDER
from tests.support import labelled_row, sheet_frame, workbook

QUICK = {"model": "linear", "epochs": 30, "folds": 2}
TWO_CLASSES = QUICK | {"model": "logistic"}


def kept_names(names):
    return [name for name in names if " kept" in name]


def test_an_edited_sheet_is_kept_once_and_typed_entries_are_carried_over(kept):
    book = kept(V2=orders(80))
    xlnn.fit(book.source, **TWO_CLASSES)
    entries = {"Cut-off": 0.2, "Cost of a miss": 4321, "I can act on": 7}
    book.type("V2 predictions", P2="phoned on Monday")
    book.type("V2 summary", **{book.beside("V2 summary", k): v for k, v in entries.items()})

    scored = xlnn.predict(book.source, sheet="V2")
    first, second = (xlnn.fit(book.source, **TWO_CLASSES) for _ in range(2))

    assert kept_names(book.names) == ["V2 predictions kept"]
    assert book.cells("V2 predictions kept")["P2"] == "phoned on Monday"
    assert "P2" not in book.cells("V2 predictions")
    assert any("'V2 predictions kept'" in warning for warning in first.warnings)
    summary = book.cells("V2 summary")
    assert {label: summary[book.beside("V2 summary", label)] for label in entries} == entries
    for table in (scored, second.predictions):
        assert ((table["P(Yes)"] >= 0.2) == (table["Predicted Late"] == "Yes")).all()


def test_a_cleared_cut_off_goes_back_and_the_option_outranks_a_typed_one():
    book = workbook(V2=orders(80))
    xlnn.fit(book, **TWO_CLASSES)

    def cutoff_after(typed, **options):
        labelled_row(book["V2 summary"], "Cut-off")[0].value = typed
        xlnn.fit(book, **TWO_CLASSES, **options)
        return labelled_row(book["V2 summary"], "Cut-off")[0].value

    assert [cutoff_after(0.2), cutoff_after(None), cutoff_after(0.2, cutoff=0.7)] == [0.2, 0.5, 0.7]
    with pytest.raises(xlnn.OptionError, match=r"'V2 summary'.*'Cut-off'.*not '30"):
        cutoff_after(30)


def test_what_if_inputs_are_carried_over_and_one_with_no_place_keeps_its_sheet(make_book):
    path = make_book(V2=flats(60))
    xlnn.fit(path, formulas=True, **QUICK)
    book = openpyxl.load_workbook(path)
    labelled_row(book["V2 what if"], "Noise")[0].value = 1.25
    book.save(path)

    xlnn.fit(path, formulas=True, exclude="District", **QUICK)
    book = openpyxl.load_workbook(path, data_only=True)
    assert labelled_row(book["V2 what if"], "Noise")[0].value == 1.25
    assert labelled_row(book["V2 what if"], "Predicted Rent")[0].value is None  # and not stale
    assert kept_names(book.sheetnames) == []

    xlnn.fit(path, formulas=True, exclude="Noise", **QUICK)
    assert labelled_row(openpyxl.load_workbook(path)["V2 what if kept"], "Noise")[0].value == 1.25


def swap_two_classes(sheet):
    yes, no = (next(c for c in sheet["B"] if c.value == label) for label in ("Yes", "No"))
    yes.value, no.value = no.value, yes.value


def change_a_formula(sheet):
    labelled_row(sheet, "Total cost")[0].value += "*2"


EDITS = {
    "a last digit": ("predictions", lambda s: s.cell(5, 3, s.cell(5, 3).value * (1 + 1e-8))),
    "two classes swapped": ("predictions", swap_two_classes),
    "a row deleted": ("predictions", lambda sheet: sheet.delete_rows(4)),
    "a note": ("loss", lambda sheet: setattr(sheet["B2"], "comment", Comment("Why?", "Me"))),
    "a formula changed": ("summary", change_a_formula),
    "a formula added": ("data check", lambda sheet: sheet.cell(40, 1, "=1+1")),
}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    path = tmp_path_factory.mktemp("fitted") / "book.xlsx"
    workbook(V2=orders(80)).save(path)
    xlnn.fit(path, **TWO_CLASSES)
    return path


@pytest.mark.parametrize("edit", EDITS)
def test_each_kind_of_edit_is_noticed(fitted, tmp_path, edit):
    (part, change), book = EDITS[edit], openpyxl.load_workbook(fitted)
    change(book[f"V2 {part}"])
    book.save(tmp_path / "book.xlsx")

    xlnn.fit(tmp_path / "book.xlsx", **TWO_CLASSES)

    after = openpyxl.load_workbook(tmp_path / "book.xlsx")
    assert kept_names(after.sheetnames) == [f"V2 {part} kept"]
    for chart in after[f"V2 {part} kept"]._charts:
        assert f"V2 {part} kept" in (chart.series[0].yVal or chart.series[0].val).numRef.f


def test_a_sheet_whose_record_is_damaged_is_kept(fitted):
    book = openpyxl.load_workbook(fitted)
    book["V2 loss"].defined_names["xlnn_record_1"].attr_text = '"not a record"'

    xlnn.fit(book, **TWO_CLASSES)

    assert kept_names(book.sheetnames) == ["V2 loss kept"]


def test_sorting_filtering_and_saving_in_other_programs_are_no_edits(
    make_book, libreoffice, tmp_path
):
    rng = np.random.default_rng(0)
    frame = flats(80).assign(
        Seen=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.random(80) * 900, "D").round("s"),
        Lift=rng.random(80) < 0.5,
        Walk=[dt.timedelta(minutes=int(minutes)) for minutes in rng.integers(5, 90, 80)],
        Remark=[" two\nlines ", "plain", "#N/A", "00123"] * 20,
    )
    path = make_book(V2=frame, Orders=orders(80))
    runs = [
        {"sheet": "V2", "target": "Rent", "apply": "Big = Area > 1e-5", "formulas": True, **QUICK},
        {"sheet": "Orders", "top": 5, **TWO_CLASSES},
    ]
    for options in runs:
        xlnn.fit(path, **options)
    book = openpyxl.load_workbook(path)
    table = book["Orders predictions"]
    ranked = sorted(table.iter_rows(min_row=2, values_only=True), key=lambda row: row[2])
    for cells, values in zip(table.iter_rows(min_row=2), ranked, strict=True):
        for cell, value in zip(cells, values, strict=True):
            cell.value = value
    table.row_dimensions[3].hidden = True
    book.save(path)
    (saved,) = libreoffice([path], tmp_path / "saved")

    for options in runs:
        xlnn.fit(saved, **options)

    assert openpyxl.load_workbook(saved).sheetnames == book.sheetnames


def test_a_row_typed_on_the_copy_of_a_csv_is_kept(tmp_path):
    flats(40).to_csv(tmp_path / "rents.csv", index=False)
    xlnn.fit(tmp_path / "rents.csv", **QUICK)
    for row in ([], [55, "West", 0, 777_777]):
        book = openpyxl.load_workbook(tmp_path / "rents.xlsx")
        book["rents"].append(row)
        book.save(tmp_path / "rents.xlsx")

        xlnn.predict(tmp_path / "rents.csv")

    book = openpyxl.load_workbook(tmp_path / "rents.xlsx")
    assert kept_names(book.sheetnames) == ["rents kept"]
    assert sheet_frame(book, "rents kept")["Rent"].iloc[-1] == 777_777


def test_a_released_workbook_that_nothing_has_saved_is_simply_replaced(tmp_path):
    path = shutil.copy(FOLDER / "format-1-auto-two-classes.xlsx", tmp_path)
    before = openpyxl.load_workbook(path).sheetnames

    xlnn.fit(path, **TWO_CLASSES)

    book = openpyxl.load_workbook(path)
    assert book.sheetnames == before
    assert book["V2 predictions"]["B1"].value == "Predicted Late"


def test_a_released_workbook_keeps_its_notes_entries_and_the_columns_that_formulas_use(
    kept, tmp_path
):
    (folder := tmp_path / "copy").mkdir()
    book = kept(shutil.copy(FOLDER / "format-1-auto-two-classes.xlsx", folder))
    letter = book.column("V2 predictions", "P(Yes)")
    book.type("V2", H1=f"='V2 predictions'!{letter}2")
    book.type("V2 predictions", P2="phoned on Monday")
    book.type("V2 summary", **{book.beside("V2 summary", "Cost of a miss"): 4321})

    for _ in range(2):
        xlnn.fit(book.source, usecols="A:C", **TWO_CLASSES)

    assert len(kept_names(book.names)) == 4
    assert book.cells("V2 predictions kept")["P2"] == "phoned on Monday"
    assert book.cells("V2 summary")[book.beside("V2 summary", "Cost of a miss")] == 4321
    assert book.column("V2 predictions", "P(Yes)") == letter


def test_predicted_durations_do_not_pass_for_edits(kept):
    book = kept(V2=flats(150, new=0).assign(Rent=lambda f: pd.to_timedelta(f["Rent"].round(), "s")))
    xlnn.fit(book.source, **QUICK)
    book.type("V2", A2=50)

    xlnn.fit(book.source, **QUICK)

    assert kept_names(book.names) == []


def test_loading_with_data_only_is_no_edit_and_hides_none(make_book):
    path = make_book(V2=orders(80))
    options = TWO_CLASSES | {"formulas": True}
    xlnn.fit(path, **options)

    def rerun(**typed):
        book = openpyxl.load_workbook(path, data_only=True)
        for at, value in typed.items():
            book["V2 summary"][at] = value
        xlnn.fit(book, **options)
        book.save(path)
        return kept_names(book.sheetnames)

    assert rerun() == []  # the formulas became their results
    assert rerun() == []  # and then blanks, since openpyxl saves no results
    assert rerun(K1="ask Finance") == ["V2 summary kept"]


def test_a_true_input_that_libreoffice_saved_is_not_taken_as_typed(
    make_book, libreoffice, tmp_path
):
    path = make_book(V2=flats(60).assign(Lift=np.arange(60) % 3 > 0))
    xlnn.fit(path, target="Rent", formulas=True, **QUICK)
    (saved,) = libreoffice([path], tmp_path / "saved", "xlsx")

    result = xlnn.fit(saved, target="Rent", formulas=True, **QUICK)

    assert not any("Carried over" in note for note in result.notes)
    assert labelled_row(openpyxl.load_workbook(saved)["V2 what if"], "Lift")[0].value is True


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_web_link_keeps_its_sheet(make_book, in_memory):
    xlnn.fit(path := make_book(V2=flats(60)), **QUICK)
    book = openpyxl.load_workbook(path)
    book["V2 predictions"]["A2"].hyperlink = "https://example.com/flat"
    book.save(path)

    xlnn.fit(book if in_memory else path, **QUICK)

    book = book if in_memory else openpyxl.load_workbook(path)
    assert book["V2 predictions kept"]["A2"].hyperlink.target == "https://example.com/flat"


def test_a_formula_that_may_have_used_the_edits_is_pointed_out(kept):
    book = kept(V2=flats(60))
    xlnn.fit(book.source, **QUICK)
    book.type("V2 predictions", P2=5)
    book.type("V2", K1="='V2 predictions'!P2")

    result = xlnn.fit(book.source, range="A1:E61", **QUICK)

    assert any("point it at the kept sheet" in warning for warning in result.warnings)
