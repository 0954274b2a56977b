"""Every release opens what earlier ones stored, and predicts as they did."""

import openpyxl
import pandas as pd
import pytest

import xlnn
from tests.stored.build import FOLDER, KINDS
from tests.support import sheet_frame
from xlnn.model.store.format import FORMAT


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.xlsx")), ids=lambda path: path.stem)
def test_a_stored_model_still_gives_the_predictions_that_it_wrote(path):
    book = openpyxl.load_workbook(path, data_only=True)
    written = sheet_frame(book, "V2 predictions").query("Basis == 'new'").infer_objects()

    found = xlnn.load(path).predict(sheet_frame(book, "V2").loc[written.index]).drop(columns="Note")

    assert len(found) == 10
    pd.testing.assert_frame_equal(found, written[list(found)], rtol=1e-5, check_dtype=False)


def test_todays_format_has_a_workbook_for_each_kind():
    assert [kind for kind in KINDS if not (FOLDER / f"format-{FORMAT}-{kind}.xlsx").exists()] == []
