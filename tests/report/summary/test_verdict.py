"""The verdict's words are true, and what undoes its headline comes first."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score, recall_score

import xlnn
from tests.made_up import flats, orders
from tests.support import labelled_row, sheet_text, workbook


def ledger(rows=200):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "Size": rng.uniform(0, 30, rows).round(1),
            "Sales": rng.normal(1000, 100, rows).round(),
            "Cost": rng.normal(700, 100, rows).round(),
            "Rebate": rng.choice([0, 0.05, 0.2], rows),
        }
    )


@pytest.mark.parametrize(
    ("rule", "named"),
    [
        ("Sales - Cost", "'Sales' and 'Cost'"),
        ("Cost / Sales * 1000", "'Sales' and 'Cost'"),
        ("Size * Sales * (1 - Rebate)", "'Size', 'Sales' and 'Rebate'"),
        ("100 * (Sales - Cost) / Sales", "'Sales' and 'Cost'"),
        ("Size * Sales - Cost", "'Size', 'Sales' and 'Cost'"),
    ],
)
def test_a_target_that_is_worked_out_from_inputs_says_so_first(rule, named):
    frame = ledger()
    frame["Result"] = frame.eval(rule).round(2)
    book = workbook(V2=frame)

    result = xlnn.fit(book)

    assert f"Result is worked out from {named}." in result.verdict[0]
    without = float(
        re.findall(r"misses Result by ([\d,.]+\d)", result.verdict[0])[0].replace(",", "")
    )
    assert without == pytest.approx(
        (frame["Result"] - frame["Result"].mean()).abs().mean(), rel=0.2
    )
    text = sheet_text(book, "V2 summary")
    assert text.index("is worked out from") < text.index("that it did not train on")
    assert sum("is worked out from" in line for line in result.lines()) == 1


def test_an_ordinary_relation_is_not_called_a_give_away():
    assert xlnn.fit(flats()).warnings == []


def test_every_give_away_is_named_in_one_run():
    rng = np.random.default_rng(4)
    left, why = rng.random(400) < 0.33, rng.choice([f"reason {i}" for i in range(22)], 400)
    frame = pd.DataFrame(
        {
            "Age": rng.integers(20, 60, 400),
            "Status": np.where(left, "Gone", "Active"),
            "Reason": np.where(left, why, "Still here"),
            "Last pay": np.where(left, rng.uniform(100, 900, 400).round(), np.nan),
            "Left": np.where(left, "Yes", "No"),
        }
    )
    frame.loc[frame.index[left][:9], "Reason"] = [f"rare {i}" for i in range(9)]

    assert "'Status', 'Reason' and 'Last pay' each give Left away" in xlnn.fit(frame).verdict[0]


def test_the_typical_miss_of_a_guess_is_that_of_the_median():
    rng = np.random.default_rng(12)
    frame = pd.DataFrame({"Size": rng.uniform(1, 10, 900), "Kind": rng.choice(list("ABC"), 900)})
    is_large = (frame["Kind"] == "C") & (rng.random(900) < 0.35)
    frame["Claim"] = (rng.lognormal(6, 0.5, 900) * np.where(is_large, 12, 1)).round()
    claims = frame["Claim"]

    result = xlnn.fit(frame)

    guess = result.baselines["naive"]
    assert guess["mae"] == pytest.approx((claims - claims.median()).abs().mean(), rel=0.02)
    assert guess["rmse"] == pytest.approx(claims.std(), rel=0.02)
    assert "the median is the closer guess" in " ".join(result.verdict)


def test_no_equation_is_shown_for_a_model_that_is_not_a_line():
    rng = np.random.default_rng(1)
    months = pd.date_range("2021-01-01", periods=47, freq="MS")
    frame = pd.DataFrame(
        [(month, region) for month in months for region in "ABC"], columns=["Month", "Region"]
    )
    is_peak = (frame["Region"] == "B") & (frame["Month"].dt.month == 12)
    frame["Sales"] = 1000 + 300 * (frame["Region"] == "C") + 900 * is_peak + rng.normal(0, 40, 141)
    book = workbook(V2=frame)

    xlnn.fit(book)

    assert "Sales = " not in sheet_text(book, "V2 summary")


def test_a_rare_class_is_told_by_its_finds_and_its_flags():
    result = xlnn.fit(orders(rows=1500, new=0, shift=-5))

    actual, flagged = (result.predictions[name] == "Yes" for name in ("Late", "Predicted Late"))
    assert f"({recall_score(actual, flagged):.1%})" in result.verdict[0]
    assert (
        f"{precision_score(actual, flagged):.1%} of its {flagged.sum()} flags" in result.verdict[0]
    )


def test_a_class_with_one_row_is_named():
    frame = orders(new=0)
    frame.loc[5, "Late"] = "Lost"

    assert [warning for warning in xlnn.check(frame).warnings if "'Lost' (row 7)" in warning]


def test_a_manager_gets_percentages_and_the_error_by_segment_and_size():
    book = workbook(V2=flats())

    held = xlnn.fit(book).predictions.query("Basis == 'held out'")

    miss, sheet = (held["Predicted Rent"] - held["Rent"]).abs(), book["V2 summary"]
    shown = [labelled_row(sheet, label)[0].value for label in ("Median miss", "Within 10%")]
    assert shown == pytest.approx([miss.median(), (miss <= held["Rent"] / 10).mean()])
    share = labelled_row(sheet, "Miss in percent")[0].value
    assert share == pytest.approx(miss.sum() / held["Rent"].sum())
    west = held["District"] == "West"
    assert [cell.value for cell in labelled_row(sheet, "West")[:2]] == pytest.approx(
        [west.sum(), miss[west].mean()]
    )
    first_band = labelled_row(sheet, "Predicted Rent")[0].row + 1
    smallest = held["Predicted Rent"].nsmallest(sheet.cell(first_band, 2).value).index
    assert sheet.cell(first_band, 3).value == pytest.approx(miss[smallest].mean())
