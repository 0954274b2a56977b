"""The predictions and loss sheets, and the figures reported with them."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn import metrics

import xlnn
from tests.made_up import flats, orders, seeds
from tests.support import sheet_frame, workbook


def test_the_sheet_holds_each_row_with_its_source_values_and_a_prediction():
    frame = flats()
    book = workbook(V2=frame)

    result = xlnn.fit(book)

    sheet = sheet_frame(book, "V2 predictions")
    assert list(sheet) == [
        *("Row", "Predicted Rent", "Low", "High", "Basis", "Note", "Main reasons"),
        *("Area", "District", "Noise", "Rent"),
    ]
    assert sheet["Row"].tolist() == list(range(2, 202))
    pd.testing.assert_frame_equal(sheet[list(frame)], frame, check_exact=True)
    assert sheet["Basis"].tolist() == ["held out"] * 190 + ["new"] * 10
    truth = 200 + 8 * frame["Area"] + 150 * (frame["District"] == "West")
    assert (sheet["Predicted Rent"] - truth).abs().max() < 40
    assert (sheet["Low"] < sheet["Predicted Rent"]).all()
    assert (sheet["Predicted Rent"] < sheet["High"]).all()
    assert result.predictions["Predicted Rent"].tolist() == sheet["Predicted Rent"].tolist()
    assert result.rows == {"read": 200, "trained": 190, "predicted": 10, "held_out": 190}
    assert book["V2 predictions"].freeze_panes == "E2"
    assert book["V2 model"].sheet_state == "hidden"


def test_regression_metrics_are_those_of_the_held_out_rows():
    result = xlnn.fit(workbook(V2=flats()), model="linear", test_size=0.25)

    held = result.predictions.query("Basis == 'held out'")
    actual, predicted = held["Rent"], held["Predicted Rent"]
    assert result.predictions["Basis"].value_counts().to_dict() == {
        "train": 142,
        "held out": 48,
        "new": 10,
    }
    assert result.metrics == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(actual, predicted),
            "mae": metrics.mean_absolute_error(actual, predicted),
            "r2": metrics.r2_score(actual, predicted),
        }
    )


@pytest.mark.parametrize(("frame", "task"), [(orders(), "binary"), (seeds(), "multiclass")])
def test_class_metrics_are_those_of_the_held_out_rows(frame, task):
    result = xlnn.fit(workbook(V2=frame))

    held = result.predictions.query("Basis == 'held out'")
    actual, probabilities = held[result.target], held.filter(regex=r"^P\(")
    expected = {
        "accuracy": metrics.accuracy_score(actual, held[f"Predicted {result.target}"]),
        "log_loss": metrics.log_loss(actual, probabilities),
    }
    if task == "binary":
        expected["auc"] = metrics.roc_auc_score(actual, held["P(Yes)"])
    assert result.task == task
    assert result.metrics == pytest.approx(expected)
    assert list(result.loss_log)[3:] == ["Train accuracy", "Validation accuracy"]


def test_with_no_rows_held_out_no_error_is_reported():
    result = xlnn.fit(workbook(V2=flats()), model="linear", test_size=0)

    assert result.metrics == {"rmse": None, "mae": None, "r2": None}
    assert set(result.predictions["Basis"]) == {"train", "new"}
    assert "No rows were held out" in result.verdict[0]


def test_the_loss_sheet_has_a_row_for_each_epoch_and_a_chart(make_book):
    path = make_book(V2=flats())

    result = xlnn.fit(path, model="mlp", epochs=12)

    book = openpyxl.load_workbook(path)
    log = sheet_frame(book, "V2 loss")
    assert list(log) == ["Epoch", "Train loss", "Validation loss"]
    assert log["Epoch"].tolist() == list(range(1, 13))
    assert log["Train loss"].iloc[-1] < log["Train loss"].iloc[0]
    assert len(book["V2 loss"]._charts) == 1
    pd.testing.assert_frame_equal(log, result.loss_log)


def test_filtered_rows_keep_their_row_numbers():
    frame = flats()

    result = xlnn.fit(workbook(V2=frame), model="linear", query="Area > 60")

    assert result.predictions["Row"].tolist() == (frame.index[frame["Area"] > 60] + 2).tolist()


def test_computed_columns_take_their_places_and_may_use_the_prediction():
    apply = [
        "Double @ 1 = row.Area * 2",
        "Gap = prediction - Double",
        ("Half", lambda row: row.Area / 2),
    ]

    result = xlnn.fit(workbook(V2=flats()), model="linear", apply=apply)

    table = result.predictions
    assert list(table)[7:9] == ["Area", "Double"]
    assert list(table)[-2:] == ["Gap", "Half"]
    assert table["Gap"].tolist() == pytest.approx(table["Predicted Rent"] - 2 * table["Area"])
    assert table["Half"].tolist() == pytest.approx(table["Area"] / 2)
    assert result.features == ["Area", "District", "Noise"]


def test_doubtful_inputs_are_predicted_with_a_note():
    frame = flats()
    frame.loc[197, "Area"], frame.loc[198, "District"], frame.loc[199, "Area"] = None, "Moon", 900

    table = xlnn.fit(workbook(V2=frame)).predictions

    assert "Area is blank" in table["Note"][197]
    assert "District was not seen" in table["Note"][198]
    assert "Area is above the training range" in table["Note"][199]
    assert table["Note"][:190].isna().all()
    assert table["Predicted Rent"].notna().all()


def test_reasons_name_the_inputs_that_moved_a_prediction_and_by_how_much():
    frame = flats()
    average = frame["Area"][:190].mean()
    frame.loc[199, ["Area", "District"]] = 115, "North"

    table = xlnn.fit(workbook(V2=frame), model="linear").predictions

    said = dict(reason.split(": ") for reason in table["Main reasons"][199].split("; "))
    assert float(said["Area = 115"]) == pytest.approx(8 * (115 - average), rel=0.05)
    west = (frame["District"][:190] == "West").mean()
    assert float(said["District = North"]) == pytest.approx(-150 * west, rel=0.15)


def test_a_reason_is_measured_from_the_mix_of_levels_even_where_effects_multiply():
    frame = flats(400, new=40)
    rates = frame["District"].map({"North": 4, "South": 9, "West": 11})
    frame["Rent"] = (frame["Area"] * rates).where(frame["Rent"].notna())

    table = xlnn.fit(frame).predictions[-40:]

    said = table["Main reasons"].str.extract(r"District = \w+: ([+-]\d+)")[0].astype(float)
    truth = (frame["Area"] * (rates - rates[:-40].mean()))[said.index]
    assert said.tolist() == pytest.approx(truth.tolist(), rel=0.15, abs=15)


def test_reasons_for_two_classes_always_speak_of_the_flagged_one():
    frame = orders()

    table = xlnn.fit(frame, model="logistic").predictions

    points = table["Main reasons"].str.extract(r"Distance = \S+: ([+-]\d+) point")[0].astype(float)
    clear = frame["Distance"].abs() > 0.3
    assert (np.sign(points[clear]) == np.sign(frame["Distance"][clear])).all()


def test_the_row_its_identifier_and_the_prediction_come_first():
    frame = flats(60).assign(**{"Flat ID": [f"F-{number}" for number in range(60)]})
    result = xlnn.fit(frame, target="Rent", model="linear")

    for table in (result.predictions, xlnn.predict(frame, model_from=result)):
        assert list(table.columns[:5]) == ["Row", "Flat ID", "Predicted Rent", "Low", "High"]


def test_an_error_in_the_target_is_neither_learnt_nor_predicted():
    book = workbook(V2=flats())
    book["V2"]["D5"] = "#DIV/0!"

    result = xlnn.fit(book, model="linear")

    row = result.predictions.set_index("Row").loc[5]
    assert row["Basis"] == "left out"
    assert np.isnan(row["Predicted Rent"])
    assert any("D5" in warning for warning in result.warnings)


def test_headers_that_match_our_own_stay_apart():
    frame = flats().rename(
        columns={"Area": "Low", "District": "Note", "Noise": "row", "Rent": "High"}
    )

    table = xlnn.fit(workbook(V2=frame), model="linear").predictions

    assert list(table)[7:] == ["Low (data)", "Note (data)", "row (data)", "High (data)"]
    assert table["Low (data)"].tolist() == frame["Low"].tolist()


def test_text_that_looks_like_a_formula_stays_text_on_every_sheet(make_book):
    book = workbook(V2=orders(labels=("=1+1", "@home")).rename(columns={"Weight": "=A1"}))
    for row in book["V2"].iter_rows():
        for cell in row:
            cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type
    path = make_book(Empty=[])
    book.save(path)

    result = xlnn.fit(path, model="logistic")

    saved = openpyxl.load_workbook(path)
    cells = [cell for name in result.sheets for row in saved[name].iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value in ("=1+1", "@home", "=A1")} == {"s"}
    assert set(sheet_frame(saved, "V2 predictions")["Predicted Late"]) == {"=1+1", "@home"}


def test_predictions_take_the_number_format_of_the_target():
    book = workbook(V2=flats())
    for cell in book["V2"]["D"][1:]:
        cell.number_format = '"$"#,##0.00'

    result = xlnn.fit(book, model="linear")

    assert {cell.number_format for cell in book["V2 predictions"][2][1:4]} == {'"$"#,##0.00'}
    assert "misses Rent by $1" in result.verdict[0]


def test_a_date_is_predicted_as_a_date():
    days = np.random.default_rng(0).permutation(60)
    rows = [[int(day) * 1.5, dt.datetime(2024, 1, 1) + dt.timedelta(int(day))] for day in days]

    result = xlnn.fit(workbook(V2=[["Work", "Due"], *rows, [45.0, None]]), target="Due")

    missed_by = result.predictions["Predicted Due"].iloc[-1] - pd.Timestamp("2024-01-31")
    assert abs(missed_by) < pd.Timedelta(hours=1)


def test_a_rare_class_keeps_true_probabilities_and_a_lower_cut_off():
    frame = orders(rows=2000, shift=-6)
    book = workbook(V2=frame)

    table = xlnn.fit(book).predictions

    share = (frame["Late"] == "Yes").mean()
    assert 0.01 < share < 0.05
    assert table["P(Yes)"].mean() == pytest.approx(share, rel=0.2)
    assert (table["Predicted Late"] == "Yes").mean() == pytest.approx(share, rel=0.2)
    assert ((table["P(Yes)"] >= xlnn.load(book).cutoff) == (table["Predicted Late"] == "Yes")).all()


def test_long_names_are_shortened_without_clashes():
    book = workbook(V2=flats())
    names = [f"Quarterly rents in the old town {year}" for year in (2023, 2024)]

    results = [xlnn.fit(book, model="linear", name=name) for name in names]

    sheets = [sheet for result in results for sheet in result.sheets]
    assert len(set(sheets) - {"xlnn models"}) == 10
    assert max(map(len, sheets)) <= 31
    assert [xlnn.load(book, name).name for name in names] == names


def test_a_text_file_gives_a_workbook_beside_it_with_the_typed_data(tmp_path):
    frame = flats()
    frame.to_csv(tmp_path / "flats.csv", index=False, sep=";", decimal=",")

    result = xlnn.fit(tmp_path / "flats.csv", model="linear", query="Area > 50")
    scored = xlnn.predict(tmp_path / "flats.csv")

    assert result.output == str(tmp_path / "flats.xlsx")
    pd.testing.assert_frame_equal(pd.read_excel(result.output, "flats", engine="calamine"), frame)
    assert len(scored) == len(frame)


def test_reasons_for_a_blend_agree_with_predicting_again():
    frame = flats(400, new=40)
    frame["Rent"] += 200 * frame["Noise"] * (frame["District"] == "South") + 600
    book = workbook(V2=frame)
    table = xlnn.fit(book).predictions[-40:]

    typical = frame[-40:].assign(Area=frame["Area"][:-40].mean())
    moved = table["Predicted Rent"] - xlnn.load(book).predict(typical)["Predicted Rent"]
    said = table["Main reasons"].str.extract(r"Area = \S+: ([+-]\d+)")[0].astype(float).dropna()
    assert len(said) > 30
    assert said.tolist() == pytest.approx(moved[said.index], abs=0.15 * moved.abs().max())


def test_a_miss_in_a_duration_is_told_in_minutes(make_book):
    frame = flats(new=0).assign(Rent=lambda frame: pd.to_timedelta(frame["Rent"].round(), "min"))

    result = xlnn.fit(make_book(V2=frame), model="linear")

    assert result.verdict[0].endswith(" minutes.")
    assert float(result.verdict[0].split()[-2]) == pytest.approx(16, rel=0.2)
