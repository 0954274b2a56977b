"""Columns that will not be there when they are needed, and formulas that read the target."""

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import xlnn
from tests.made_up import flats


@pytest.mark.parametrize("future", [1, 3, 12])
def test_sister_columns_that_are_blank_in_the_rows_to_predict_are_all_left_out(future):
    rng, months = np.random.default_rng(0), np.arange(48)
    frame = pd.DataFrame({"Month": pd.date_range("2021-01-01", periods=48, freq="MS")})
    for region, base in [("North", 500), ("South", 700), ("West", 900)]:
        frame[region] = (base + 12 * months + rng.normal(0, 60, 48)).round()
    frame["Total"] = frame["North"] + frame["South"] + frame["West"]
    frame.iloc[-future:, 1:] = np.nan

    assert xlnn.check(frame, target="West").features == ["Month"]


@pytest.mark.parametrize(
    ("known", "placeholder"),
    [
        (lambda rent: (12 * rent).round(), 0),
        (lambda rent: np.where(rent > 800, "Dear", "Cheap"), "Pending"),
        (lambda rent: (rent // 100).map("Band {:.0f}".format), "TBD"),
    ],
)
def test_a_placeholder_in_every_row_to_predict_is_a_leak(known, placeholder):
    frame = flats()
    later = pd.Series(known(frame["Rent"])).where(frame["Rent"].notna(), placeholder)
    frame.insert(0, "Later", later)

    checked = xlnn.check(frame)

    assert checked.features == ["Area", "District", "Noise"]
    assert [warning for warning in checked.warnings if "'Later'" in warning]


def test_rows_to_predict_may_share_an_ordinary_value():
    frame = flats()
    frame.loc[frame["Rent"].isna(), "District"] = "West"

    assert "District" in xlnn.check(frame).features


LAGS = ["=C{earlier}", "=SUMIFS(C:C,A:A,A{row}-7)"]


def weekly(path, formula, *, future=1, newest_first=False, lag=1):
    """Sales for 60 weeks. `formula` makes column B from a row's number and the earlier one's."""
    sales = (100 + np.cumsum(np.random.default_rng(0).normal(0, 5, 60))).round(1).tolist()
    sales[-future:] = [None] * future
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("V2")
        sheet.write_row(0, 0, ["Week", "Helper", "Sales"])
        for week in range(60):
            row = 61 - week if newest_first else week + 2
            day = pd.Timestamp("2024-01-01") + pd.Timedelta(weeks=week)
            sheet.write_row(row - 1, 0, [f"{day:%Y-%m-%d}", None, sales[week]])
            if week:
                text = formula.format(row=row, earlier=row + 1 if newest_first else row - 1)
                sheet.write_formula(row - 1, 1, text, None, sales[week - lag] or 0)
    return path


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("formula", LAGS)
def test_a_formula_that_looks_at_earlier_rows_is_a_lag(tmp_path, formula, newest_first):
    path = weekly(tmp_path / "book.xlsx", formula, newest_first=newest_first)

    assert "Helper" in xlnn.check(path).features


@pytest.mark.parametrize(
    "formula", ["=C{row}-C{earlier}", "=AVERAGE(C$2:C$61)+A{row}", '=XLNN_PREDICT("V2",A{row})']
)
def test_a_formula_that_reads_its_own_rows_target_or_a_prediction_is_a_leak(tmp_path, formula):
    assert xlnn.check(weekly(tmp_path / "book.xlsx", formula, lag=0)).features == ["Week"]


@pytest.mark.parametrize("formula", LAGS)
def test_the_zero_of_a_lag_that_looks_at_a_blank_is_not_believed(tmp_path, formula):
    path = weekly(tmp_path / "book.xlsx", formula, future=4)

    result = xlnn.fit(path)

    assert [warning for warning in result.warnings if "rows 59, 60 and 61" in warning]
    fitted = result.predictions["Predicted Sales"][-3:]
    assert (fitted > 70).all()
    assert xlnn.predict(path, sheet="V2")["Predicted Sales"][-3:].tolist() == pytest.approx(fitted)


def test_a_record_that_was_never_filled_in_costs_no_column():
    frame = flats(new=0)
    frame.loc[[3, 120], ["Area", "Noise", "Rent"]] = np.nan

    assert xlnn.check(frame).features == ["Area", "District", "Noise"]
