"""Slipped decimal points and codes for unknown are set aside by name; real heavy tails are not."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import xlnn
from tests.made_up import flats
from tests.support import labelled_row, workbook

BEST_MISS = 16  # the noise in the rents of `flats`


def miss_on_fresh_flats(result):
    fresh = flats(rows=500, new=0, seed=9)
    predicted = xlnn.load(result).predict(fresh.drop(columns="Rent"))["Predicted Rent"]
    return (predicted - fresh["Rent"]).abs().mean()


@pytest.mark.parametrize("factor", [1000, 100, 10, 0.001])
def test_a_slipped_target_is_left_out_and_named(factor):
    frame = flats()
    frame.loc[17, "Rent"] *= factor

    result = xlnn.fit(workbook(V2=frame))

    assert [warning for warning in result.warnings if "D19" in warning]
    assert result.predictions["Basis"].tolist().count("left out") == 1
    assert result.predictions["Basis"][17] == "left out"
    assert miss_on_fresh_flats(result) < 1.3 * BEST_MISS


@pytest.mark.parametrize("factor", [10, 1000])
def test_three_slipped_targets_in_a_short_table(factor):
    frame = flats(rows=60, new=0)
    frame.loc[[3, 17, 40], "Rent"] *= factor

    (warning,) = xlnn.check(workbook(V2=frame)).warnings

    assert all(cell in warning for cell in ("D5 ", "D19 ", "D42 "))


@pytest.mark.parametrize("code", [-999, -1, -9999, 99999, -999.25])
def test_a_code_for_an_unknown_target_is_left_out_however_often_it_is_typed(code):
    frame = flats(new=0)
    frame.loc[::7, "Rent"] = code

    checked = xlnn.check(workbook(V2=frame))

    assert checked.rows == {"read": 200, "trained": 171, "predicted": 0}
    assert [w for w in checked.warnings if f"D2 ({code})" in w and "24 more" in w]


@pytest.mark.parametrize("wild", [8450, -999])
@pytest.mark.parametrize("row", [34, 195], ids=["to learn from", "to predict"])
def test_a_wild_input_is_read_as_blank_by_fit_and_by_predict(wild, row):
    frame = flats()
    frame.loc[row, "Area"] = wild
    book = workbook(V2=frame)

    result = xlnn.fit(book)

    assert [warning for warning in result.warnings if f"A{row + 2} ({wild})" in warning]
    assert result.predictions["Area"][row] == wild
    assert 400 < result.predictions["Predicted Rent"][row] < 1400
    assert miss_on_fresh_flats(result) < 1.3 * BEST_MISS
    later = xlnn.load(book).predict(frame.iloc[[row, row]].assign(Area=[wild, np.nan]))
    assert later["Predicted Rent"].nunique() == 1


def test_keep_outliers_uses_every_number_as_typed():
    frame = flats(new=0)
    frame.loc[3, "Rent"], frame.loc[4, "Area"] = -999, 8450

    checked = xlnn.check(workbook(V2=frame), keep_outliers=True)

    assert (checked.rows["trained"], checked.warnings) == (200, [])


def test_heavy_tails_keep_every_row():
    flagged = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "Staff": np.ceil(rng.pareto(1.2, 400) * 5),
                "Price": rng.choice(
                    [9, 19, 49, 99, 199, 999], 400, p=[0.3] * 3 + [0.05, 0.04, 0.01]
                ),
                "Claim": rng.lognormal(6, 2, 400).round(2),
            }
        )
        flagged += bool(xlnn.check(frame).warnings)

    assert flagged <= 1


def test_an_outlier_that_its_row_bears_out_is_real():
    frame = flats(new=0)
    frame.loc[5, ["Area", "Rent"]] = 9000, 72_000

    checked = xlnn.check(frame)

    assert (checked.rows["trained"], checked.warnings) == (200, [])


def test_a_law_is_followed_however_far_out_it_is_asked():
    celsius = np.r_[np.arange(60.0) * 7 % 61, 5000]
    frame = pd.DataFrame({"Celsius": celsius, "Fahrenheit": np.r_[celsius[:-1] * 1.8 + 32, np.nan]})

    assert xlnn.fit(frame).predictions["Predicted Fahrenheit"].iloc[-1] == pytest.approx(9032, 1e-3)


def test_an_input_that_varies_in_one_row_does_not_wreck_that_rows_prediction():
    frame = flats(rows=60, new=0)
    frame.insert(0, "Rebate", 900 * (frame.index == 7))

    predicted = xlnn.fit(frame, model="linear").predictions["Predicted Rent"]

    assert predicted[7] == pytest.approx(frame["Rent"][7], abs=100)


def test_rows_to_predict_that_spread_far_beyond_training_are_not_wild():
    frame = flats(new=60)
    frame.loc[140:, "Area"] = np.geomspace(100, 9000, 60).round()

    assert xlnn.check(frame).warnings == []


def test_the_what_if_sheet_reads_a_wild_input_as_the_model_does(make_book, libreoffice, tmp_path):
    path = make_book(V2=flats()[["Area", "Rent"]])
    xlnn.fit(path, formulas=True)
    book = openpyxl.load_workbook(path)
    labelled_row(book["V2 what if"], "Area")[0].value = -999
    book.save(path)

    (recalculated,) = libreoffice([path], tmp_path / "out")

    sheet = openpyxl.load_workbook(recalculated, data_only=True)["V2 what if"]
    expected = xlnn.load(path).predict({"Area": [np.nan]})["Predicted Rent"][0]
    assert pytest.approx(expected) in [cell for row in sheet.values for cell in row]


def test_a_tail_that_trails_down_to_near_zero_is_not_a_slip():
    frame = flats(rows=3000, new=0)
    frame["Noise"] += 0.005 - frame["Noise"].min()

    assert xlnn.check(frame).warnings == []
