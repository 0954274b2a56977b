"""Every release opens what earlier ones stored, and predicts as they did."""

import openpyxl
import pandas as pd
import pytest

import xlnn
from tests.stored.build import FOLDER, KINDS
from tests.stored.schema import is_released
from tests.support import labelled_row, sheet_frame
from xlnn.model.store.migrations import FORMAT


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.xlsx")), ids=lambda path: path.stem)
def test_a_stored_model_still_gives_the_predictions_that_it_wrote(path):
    book = openpyxl.load_workbook(path, data_only=True)
    written = sheet_frame(book, "V2 predictions")
    written = written[written.filter(regex="^Basis").iloc[:, 0] == "new"].infer_objects()

    found = xlnn.load(path).predict(sheet_frame(book, "V2").loc[written.index]).drop(columns="Note")

    assert len(found) == 10
    pd.testing.assert_frame_equal(found, written[list(found)], rtol=1e-5, check_dtype=False)


def test_every_released_format_has_its_workbooks():
    assert all(is_released(number) for number in range(1, FORMAT))
    if is_released(FORMAT):
        assert [k for k in KINDS if not (FOLDER / f"format-{FORMAT}-{k}.xlsx").exists()] == []


@pytest.mark.parametrize(
    ("kind", "target", "task"),
    [("auto-number", "Rent", "regression"), ("auto-two-classes", "Late", "binary")],
)
def test_a_migrated_model_keeps_what_it_knew_of_its_target(kind, target, task):
    path = FOLDER / f"format-1-{kind}.xlsx"
    summary = openpyxl.load_workbook(path, data_only=True)["V2 summary"]
    label, key = ("Ranking (AUC)", "auc") if task == "binary" else ("Typical miss (MAE)", "mae")

    model = xlnn.load(path)

    assert (model.target, model.task, list(model.targets)) == (target, task, [target])
    assert model.metrics[key] == pytest.approx(labelled_row(summary, label)[0].value)
