"""The stored model: it agrees with the sheets, travels with the workbook, and fails clearly."""

import re
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import xlnn
from tests.made_up import flats, orders, seeds
from tests.support import rewrite_model, sheet_frame, stored_bytes, workbook

TARGET, CLASSES = b'"NumberTarget"[^}]*}', b'"ClassTarget","name":"Rent","classes":'


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The bytes of a trained workbook, and its predictions for the new rows."""
    path = tmp_path_factory.mktemp("trained") / "book.xlsx"
    workbook(V2=flats()).save(path)
    return path.read_bytes, xlnn.fit(path).predictions[190:]


@pytest.fixture
def path(trained, tmp_path):
    (tmp_path / "renamed.xlsx").write_bytes(trained[0]())
    return tmp_path / "renamed.xlsx"


def assert_predicts_as_trained(source, trained):
    expected = trained[1]
    found = xlnn.load(source).predict(expected[["Noise", "District", "Area"]])
    columns = ["Predicted Rent", "Low", "High"]
    pd.testing.assert_frame_equal(found[columns], expected[columns], rtol=1e-6)


def test_it_survives_a_rename_and_a_save_by_openpyxl(path, trained):
    assert_predicts_as_trained(path, trained)
    openpyxl.load_workbook(path).save(path)
    assert_predicts_as_trained(path, trained)
    assert_predicts_as_trained(openpyxl.load_workbook(path), trained)


def test_it_survives_a_save_by_libreoffice(path, trained, libreoffice, tmp_path):
    assert_predicts_as_trained(libreoffice([path], tmp_path / "out")[0], trained)


def test_predicting_imports_neither_torch_nor_scikit_learn(path):
    code = (
        "import sys, xlnn; from xlnn.cli import main\n"
        "main(['predict', sys.argv[1], '--quiet'], standalone_mode=False)\n"
        "assert 'pandas' not in sys.modules\n"
        "xlnn.load(sys.argv[1]).predict(xlnn.read(sys.argv[1]))\n"
        "assert not {'torch', 'sklearn'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 0


def test_another_workbook_is_scored_by_header_in_any_order_and_case(path, trained, make_book):
    rows = trained[1][["District", "Noise", "Area"]].rename(columns={"Area": " AREA"})
    other = make_book("other.xlsx", Leads=rows.assign(District=rows["District"].str.lower()))

    scored = xlnn.predict(other, model_from=path)

    assert scored["Predicted Rent"].tolist() == pytest.approx(trained[1]["Predicted Rent"])
    sheet = sheet_frame(openpyxl.load_workbook(other), "Leads scored")
    assert sheet["Predicted Rent"].tolist() == scored["Predicted Rent"].tolist()


def test_a_missing_column_is_named_with_the_nearest_header(path, make_book):
    other = make_book("other.xlsx", Leads=flats().rename(columns={"Area": "Aera"}))

    with pytest.raises(xlnn.DataError, match=r"Sheet 'Leads' has no column 'Area'.*'Aera'"):
        xlnn.predict(other, model_from=path)


@pytest.mark.parametrize("frame", [orders(labels=(0, 1)), seeds()], ids=["two", "many"])
def test_classes_are_predicted_as_on_the_sheet(frame):
    book = workbook(V2=frame)
    expected = xlnn.fit(book).predictions[-10:]

    found = xlnn.load(book).predict(frame[-10:]).drop(columns="Note")

    pd.testing.assert_frame_equal(found, expected[list(found)], rtol=1e-5)


def test_computed_inputs_are_worked_out_again_with_the_averages_of_training():
    frame = flats()
    book = workbook(V2=frame, Leads=frame[-3:].drop(columns="Rent"))
    apply = ["Size = Area / Area.mean()", "Yearly = 12 * prediction"]
    expected = xlnn.fit(book, sheet="V2", apply=apply, features="Size,District").predictions[-3:]

    scored = xlnn.predict(book, sheet="Leads")
    loaded = xlnn.load(book).predict(frame[-1:])

    assert scored["Yearly"].tolist() == pytest.approx(expected["Yearly"])
    assert loaded["Predicted Rent"].tolist() == pytest.approx(expected["Predicted Rent"][-1:])


def test_several_models_live_in_one_workbook():
    book = workbook(Flats=flats(), Orders=orders())
    for sheet in ("Flats", "Orders"):
        xlnn.fit(book, sheet=sheet, model="mlp", epochs=2)

    assert xlnn.load(book, name="orders").target == "Late"
    assert "Predicted Rent" in xlnn.predict(book, sheet="Flats")
    with pytest.raises(xlnn.StoredModelError, match=r"several models.*--name"):
        xlnn.load(book)
    with pytest.raises(xlnn.StoredModelError, match="Did you mean 'Flats'"):
        xlnn.load(book, name="Flat")


@pytest.mark.parametrize(
    ("cell", "edit", "message"),
    [
        ("A1", lambda text: "xlnn model format 99", "newer xlnn"),
        ("A1", lambda text: 5, "damaged"),
        ("A2", lambda text: None, "damaged"),
        ("A4", lambda text: text[:-1], "damaged"),
        ("A4", lambda text: None, "damaged"),
    ],
)
def test_a_damaged_or_newer_model_gets_a_clear_error(path, cell, edit, message):
    book = openpyxl.load_workbook(path)
    book["V2 model"][cell] = edit(book["V2 model"][cell].value)

    with pytest.raises(xlnn.StoredModelError, match=f"sheet 'V2 model'.*{message}"):
        xlnn.load(book)


def test_it_holds_no_training_rows(path):
    stored = stored_bytes(openpyxl.load_workbook(path))

    def kept(value):
        forms = (np.float64(value).tobytes(), np.float32(value).tobytes(), f":{value},".encode())
        return any(form in stored for form in forms)

    rows = flats()[["Area", "Noise", "Rent"]][:190]
    assert rows["Area"].map(kept).any()  # its ends and quantiles are there, so the search works
    assert not rows.map(kept).all(axis=1).any()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"Predictor"', b'"Popen"'),
        (b'"dtype":"<f8"', b'"dtype":"O"'),
        (b'"NumberTarget"', b'"Link"'),
        (TARGET, CLASSES + b'["a","b"],"positive":7}'),
        (TARGET, CLASSES + b'["a","b","c"]}'),
        (rb'"answers":\[]', b'"answers":["no"]'),
        (b'"below":[^,]*', b'"below":1' + b"0" * 30),
        (b'"kind":"auto"', b'"kind":' + b"[" * 100_000),
        (rb'\["r2",', b'["auc",'),
        (rb'"histograms":\[', b'"histograms":[null,'),
    ],
    ids=[
        *("class", "objects", "misplaced", "positive", "outputs", "answers", "huge", "nesting"),
        *("metrics", "histograms"),
    ],
)
def test_a_true_checksum_does_not_make_a_false_model_pass(path, old, new):
    book = openpyxl.load_workbook(path)
    rewrite_model(book, stored_bytes(book))
    assert xlnn.load(book).target == "Rent"
    rewrite_model(book, re.sub(old, new, stored_bytes(book), count=1))

    with pytest.raises(xlnn.StoredModelError, match="its parts do not fit"):
        xlnn.load(book)


def test_a_computed_category_that_is_blank_predicts_alike_alone_and_in_a_batch():
    frame = flats()
    frame.loc[::3, "District"] = None
    book = workbook(V2=frame)
    apply = "Side = IF(ISBLANK(District), None, LEFT(District, 1))"
    xlnn.fit(book, model="linear", apply=apply, features="Area,Side")

    model = xlnn.load(book)

    pd.testing.assert_frame_equal(model.predict(frame[:1]), model.predict(frame)[:1])


def test_a_code_that_excel_has_stripped_of_its_zero_is_still_known():
    frame = flats().replace({"North": "02134", "South": "10001", "West": "00501"})
    book = workbook(V2=frame)
    xlnn.fit(book, model="linear")

    typed = xlnn.load(book).predict(frame.astype({"District": int}))

    pd.testing.assert_frame_equal(typed, xlnn.load(book).predict(frame))


def test_a_blend_whose_weights_add_up_to_nothing_is_damaged():
    book = workbook(V2=flats())
    xlnn.fit(book, model="linear")
    rewrite_model(book, re.sub(rb'"weights":\[[^\]]*\]', b'"weights":[0]', stored_bytes(book)))

    with pytest.raises(xlnn.StoredModelError, match="its parts do not fit"):
        xlnn.load(book)
