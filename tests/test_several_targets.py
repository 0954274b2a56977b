"""One model for several columns."""

import json

import numpy as np
import pandas as pd
import pytest

import xlnn
from tests.made_up import trials
from tests.support import sheet_frame, sheet_text, workbook, xlnn_command

TARGETS = ["Yield", "Cost", "Grade"]


@pytest.fixture(scope="module")
def frame():
    frame = trials()
    frame.loc[:19, "Cost"] = None
    return frame


@pytest.fixture(scope="module")
def fitted(frame):
    book = workbook(Trials=frame)
    return book, xlnn.fit(book, target="Yield,Cost,Grade")


def test_no_target_is_an_input_and_each_has_its_own_task_and_blanks(fitted):
    _, result = fitted
    assert result.features == ["Temp", "Time", "Line"]
    assert [target.task for target in result.targets.values()] == [*["regression"] * 2, "binary"]
    assert [target.rows["predicted"] for target in result.targets.values()] == [10, 30, 10]
    assert result.predictions.loc[0, ["Basis Yield", "Basis Cost"]].tolist() == ["held out", "new"]
    assert json.loads(json.dumps(result.as_dict()))["targets"]["Grade"]["task"] == "binary"


def test_each_targets_metrics_are_those_of_its_own_column_on_the_sheet(fitted):
    book, result = fitted
    sheet = sheet_frame(book, "Trials predictions")
    for name in ("Yield", "Cost"):
        misses = (sheet[f"Predicted {name}"] - sheet[name]).abs()
        assert result.targets[name].metrics["mae"] == pytest.approx(misses.mean())
        assert result.targets[name].metrics["r2"] > 0.95
        assert (sheet[f"Low {name}"] < sheet[f"High {name}"]).all()
    known = sheet.dropna(subset="Grade")
    right = (known["Predicted Grade"] == known["Grade"]).mean()
    assert result.targets["Grade"].metrics["accuracy"] == pytest.approx(right)
    assert np.allclose(sheet["P(Grade = Pass)"] + sheet["P(Grade = Fail)"], 1)


def test_there_is_one_set_of_sheets_and_the_summary_opens_with_a_line_for_each(fitted):
    book, result = fitted
    parts = ["summary", "predictions", "loss", "data check", "model"]
    assert book.sheetnames == ["Trials", *(f"Trials {part}" for part in parts)]
    opening = [
        line for line in sheet_text(book, "Trials summary").split("\n") if "plain guess" in line
    ]
    assert opening[:3] == result.verdict
    assert all(name in line for name, line in zip(TARGETS, result.verdict, strict=True))


def test_predict_and_load_serve_every_target(fitted, frame):
    book, result = fitted
    model = xlnn.load(book)
    assert list(model.targets) == TARGETS
    loaded = model.predict(frame.tail(10))
    scored = xlnn.predict(book, sheet="Trials").tail(10)
    for found in (scored, result.predictions.tail(10)):
        pd.testing.assert_frame_equal(found[loaded.columns[:-1]], loaded.iloc[:, :-1])


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("Cost, net", ["Cost, net"]),
        ("yield, cost", ["Yield", "Cost"]),
        ("Yield,Cost, net", ["Yield", "Cost, net"]),
        ('"Cost, net",Cost', ["Cost, net", "Cost"]),
        (["Cost, net", "Yield"], ["Cost, net", "Yield"]),
    ],
)
def test_a_header_that_holds_a_comma_matches_whole(target, expected):
    book = workbook(Trials=trials().assign(**{"Cost, net": np.arange(150) % 17 / 3}))
    assert list(xlnn.check(book, target=target).targets) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "Yield,Cots"], "Did you mean 'Cost'"),
        (["--target", "Yield,yield"], "names 'Yield' twice"),
        (["--target", "Yield,Flat"], "'Flat' of sheet 'Trials' never varies"),
        (["--target", "Yield,Cost", "--features", "Temp,Cost"], "'Cost' is to be predicted"),
        (["--target", "Grade,Cost", "--model", "logistic"], "Target 'Cost' cannot be learnt"),
        (["--target", "Yield,Few", "--folds", "5"], "Target 'Few' cannot be learnt"),
        (["--target", "Yield,Cost", "--apply", "A = prediction"], "'Predicted "),
        (["--target", ",".join(["Yield"] * 21)], "the limit is 20"),
    ],
)
def test_a_target_that_cannot_be_learnt_is_named_and_nothing_changes(make_book, options, message):
    path = make_book(Trials=trials().assign(Flat=1, Few=pd.Series([1.5, 2.5, 4.0])))
    before = path.read_bytes()
    result = xlnn_command("fit", path, *options)
    assert result.exit_code == 2
    assert message in result.output
    assert path.read_bytes() == before


def test_the_targets_share_their_folds_whatever_their_blanks_and_classes(frame):
    result = xlnn.fit(frame, target=TARGETS, test_size=0.3, model="linear")
    held = (result.predictions.filter(like="Basis") == "held out")[20:140]
    assert 25 < held["Basis Cost"].sum() < 45
    assert (held.nunique(axis=1) == 1).all()


def test_rows_that_one_target_repeats_are_held_out_together():
    twice = pd.concat([trials(60, 0)] * 2, ignore_index=True)
    twice["Yield"] += np.random.default_rng(0).normal(size=120)
    result = xlnn.fit(twice, target="Yield,Cost", exclude="Grade", test_size=0.3, model="linear")
    for header in ("Basis Yield", "Basis Cost"):
        assert result.predictions[header][:60].tolist() == result.predictions[header][60:].tolist()


def test_a_target_is_predicted_as_when_it_is_fitted_alone():
    options = {"features": "Temp,Time,Line"}
    together = xlnn.fit(trials(), target="Cost,Yield", **options)
    alone = xlnn.fit(trials(), target="Yield", **options)
    assert together.targets["Yield"].metrics == pytest.approx(alone.metrics)


def test_dates_scores_and_labels_mix_and_task_regression_leaves_the_labels_alone(frame):
    due = pd.Timestamp("2025-01-01") + pd.to_timedelta(frame.Time, "D")
    mixed = frame.assign(Due=due, Score=(frame.Temp // 10 - 3))
    result = xlnn.fit(mixed, target="Due,Score,Grade", task="regression", model="linear")
    assert [target.task for target in result.targets.values()] == [*["regression"] * 2, "binary"]
    assert (result.predictions["Predicted Due"] - due).abs().max() < pd.Timedelta(days=1)


def test_a_regressor_takes_a_y_of_several_columns(frame):
    x, y = frame[["Temp", "Time", "Line"]], frame[["Yield", "Cost"]]
    regressor = xlnn.Regressor("linear").fit(x, y)
    sheet = xlnn.fit(frame, target="Yield,Cost", exclude="Grade", model="linear").predictions[-10:]
    assert np.allclose(regressor.predict(x[-10:]), sheet[["Predicted Yield", "Predicted Cost"]])
    assert np.allclose(regressor.predict_range(x[-10:])[:, 1], sheet[["Low Cost", "High Cost"]])


def test_a_computed_column_names_the_prediction_of_any_target(frame):
    book = workbook(Trials=frame)
    value = "Value = Predicted Yield / predicted cost"
    fitted = xlnn.fit(book, target="yield,cost", model="linear", apply=value, formulas=True)
    for table in (fitted.predictions, xlnn.predict(book, sheet="Trials")):
        assert np.allclose(table["Value"], table["Predicted Yield"] / table["Predicted Cost"])
    formula = sheet_frame(book, "Trials predictions")["Value"][0]
    assert "B2/E2" in formula
