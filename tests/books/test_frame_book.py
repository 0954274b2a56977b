"""A pandas DataFrame as the source of each job."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import xlnn
from tests.made_up import flats
from tests.support import sheet_frame


def test_a_frame_gives_what_its_sheet_gives_and_nothing_is_written(make_book, monkeypatch):
    frame = flats(60)
    path = make_book(Data=frame)
    monkeypatch.chdir(path.parent)

    result = xlnn.fit(frame, model="linear")

    assert (result.sheets, result.output, list(path.parent.iterdir())) == ([], None, [path])
    assert not any(line.startswith("Wrote") for line in result.lines())
    pd.testing.assert_frame_equal(frame, flats(60))
    pd.testing.assert_frame_equal(result.predictions, xlnn.fit(path, model="linear").predictions)


def test_a_model_fitted_on_a_frame_predicts_from_its_result_its_model_or_its_output(tmp_path):
    output, new = tmp_path / "rents.xlsx", flats(20, new=20, seed=1).drop(columns="Rent")
    result = xlnn.fit(flats(60), model="linear", output=output)
    expected = xlnn.load(result).predict(new)["Predicted Rent"]

    for holder in (result, xlnn.load(result), output, openpyxl.load_workbook(output)):
        assert np.allclose(xlnn.predict(new, model_from=holder)["Predicted Rent"], expected)
    pd.testing.assert_frame_equal(sheet_frame(openpyxl.load_workbook(output), "Data"), flats(60))


def test_predicting_a_frame_with_no_model_says_where_to_get_one():
    with pytest.raises(xlnn.StoredModelError, match="model_from"):
        xlnn.predict(flats(20))


def test_pandas_types_are_read_as_what_they_mean():
    days = pd.date_range("2024-01-01 09:00", periods=30, tz="Asia/Tokyo")
    frame = pd.DataFrame(
        {
            "Store": pd.Categorical(np.arange(30) % 15),
            "Month": pd.period_range("2020-01", periods=30, freq="M"),
            "Units": pd.array([None, *range(29)], "Int64"),
            "Open": np.arange(30) % 3 == 0,
            2024: np.linspace(0, 1, 30),
        },
        index=days,
    )

    kinds = {column.name: column.type for column in xlnn.check(frame).columns}
    read = xlnn.read(frame)

    assert kinds == {
        **dict.fromkeys(["Date", "Month"], "date"),
        **dict.fromkeys(["Store", "Open"], "category"),
        **dict.fromkeys(["Units", "2024"], "number"),
    }
    assert read["Date"].tolist() == days.tz_localize(None).tolist()
    assert read["Units"].isna().tolist() == frame["Units"].isna().tolist()


@pytest.mark.parametrize(
    "changed",
    [
        lambda frame: frame.assign(Day=frame["Day"].dt.tz_localize("Europe/Berlin")),
        lambda frame: frame.assign(Day=frame["Day"].dt.to_period("W")),
        lambda frame: frame.set_index("Day"),
        lambda frame: frame.set_index("Day").rename_axis(None),
        lambda frame: frame.rename(columns={"Area": "\u200eArea"}),
    ],
    ids=["time zone", "weeks", "named index", "index of dates", "invisible mark"],
)
def test_a_loaded_model_reads_a_frame_as_its_fit_did(changed):
    frame = flats(70).assign(Day=pd.date_range("2024-01-01", periods=70))
    frame["Rent"] += 300 * (np.arange(70) % 7 == 0) + 5 * np.arange(70)
    result = xlnn.fit(changed(frame), target="Rent", model="linear", time="none")

    predicted = xlnn.load(result).predict(changed(frame))["Predicted Rent"]

    assert predicted[-10:].tolist() == pytest.approx(
        result.predictions["Predicted Rent"][-10:].tolist()
    )


def test_an_empty_frame_is_refused():
    with pytest.raises(xlnn.DataError, match="no rows"):
        xlnn.fit(flats(0, new=0))


def test_an_output_holds_both_frames_and_a_refit_refreshes_the_scored_one(tmp_path):
    output, new = tmp_path / "rents.xlsx", flats(9, new=9, seed=1)
    xlnn.fit(flats(60), model="linear", output=output)
    xlnn.predict(new, output=output)

    result = xlnn.fit(flats(70), model="linear", exclude="District", output=output)

    book = openpyxl.load_workbook(output)
    assert [len(sheet_frame(book, name)) for name in ("Data", "New data")] == [70, 9]
    expected = xlnn.load(result).predict(new)["Predicted Rent"]
    assert np.allclose(sheet_frame(book, "New data scored")["Predicted Rent"], expected)
