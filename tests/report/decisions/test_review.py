"""`predict` tells what a model achieved beside what it promised, on rows that are truly fresh."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, mean_absolute_error

import xlnn
from tests.made_up import flats, orders, seeds, trials
from tests.support import ROOT, labelled_row, sheet_text, workbook, xlnn_command
from xlnn.api.predict import score


@pytest.fixture(scope="module")
def rents():
    return xlnn.fit(flats(rows=300))


@pytest.fixture(scope="module")
def delays():
    return xlnn.fit(orders(rows=400))


def test_a_model_whose_world_has_turned_round_no_longer_holds(make_book):
    later = orders(rows=200, new=0, seed=5, labels=("Yes", "No"))
    path = make_book(V2=orders(), Later=later)
    promised = xlnn.fit(path, sheet="V2").metrics

    answer = json.loads(xlnn_command("predict", path, "--sheet", "Later", "--json").stdout)
    terminal = xlnn_command("predict", path, "--sheet", "Later").output

    scored = pd.read_excel(path, "Later scored")
    accuracy = accuracy_score(scored["Late"], scored["Predicted Late"])
    assert (answer["holds"], answer["metrics"]) == (False, promised)
    assert answer["achieved"]["accuracy"] == pytest.approx(accuracy)
    assert "no longer holds" in terminal.splitlines()[0]
    assert f"{accuracy:.1%}" in terminal
    assert f"{promised['accuracy']:.1%}" in terminal
    assert "Later review" in answer["sheets"]


def test_the_review_has_the_bias_the_ranges_and_the_error_by_period_and_segment(rents):
    later = flats(rows=240, new=0, seed=3)
    later.insert(0, "Let on", pd.date_range("2025-01-01", periods=240))
    later.loc[120:, "Rent"] += 200
    book = workbook(Later=later)

    scored = xlnn.predict(book, model_from=rents)

    sheet, error = book["Later review"], scored["Predicted Rent"] - scored["Rent"]
    inside = scored["Rent"].between(scored["Low"], scored["High"])
    assert scored.attrs["holds"] is False
    assert labelled_row(sheet, "Bias")[1].value == pytest.approx(error.mean())
    assert labelled_row(sheet, "Inside the range")[1].value == pytest.approx(inside.mean())
    assert labelled_row(sheet, "2025-07")[1].value == pytest.approx(error[181:212].abs().mean())
    west = scored["District"] == "West"
    assert labelled_row(sheet, "West")[1].value == pytest.approx(error[west].abs().mean())


@pytest.mark.parametrize("size", [8, 30, 300])
def test_an_unchanged_world_is_seldom_called_broken_or_shifted(rents, delays, size):
    for model, table in ((rents, flats), (delays, orders)):
        results = [
            score(table(rows=size, new=0, seed=seed), model_from=model) for seed in range(1, 41)
        ]

        assert sum(result.holds is False for result in results) <= 2
        assert sum("unlike" in " ".join(result.warnings) for result in results) <= 2
        assert sum(result.holds is (size > 8 or None) for result in results) >= 36
        assert size > 8 or not any(result.holds for result in results)


def test_a_much_higher_error_on_few_rows_is_not_said_to_hold(rents):
    later = flats(rows=20, new=0, seed=1)
    predicted = xlnn.predict(later, model_from=rents)["Predicted Rent"]
    later["Rent"] = predicted + 1.4 * rents.metrics["mae"]

    assert score(later, model_from=rents).holds is None


@pytest.mark.parametrize("order", ["as it was", "sorted"])
def test_rows_that_it_trained_on_are_no_evidence_and_are_not_new(rents, order):
    old, fresh = flats(rows=300), flats(rows=50, new=0, seed=7)
    table = pd.concat([old.assign(Old=old["Rent"].notna()), fresh.assign(Old=False)])
    table = table if order == "as it was" else table.sort_values("Area")

    result = score(table, model_from=rents)

    scored = result.predictions
    assert (scored["Basis"] == np.where(scored["Old"], "train", "new")).all()
    evidence = scored[~scored["Old"]].dropna(subset="Rent")
    miss = mean_absolute_error(evidence["Rent"], evidence["Predicted Rent"])
    assert (result.achieved["mae"], result.holds) == (pytest.approx(miss), True)


def test_scoring_the_training_sheet_again_proves_nothing(rents):
    result = score(flats(rows=300), model_from=rents)

    assert (result.achieved, result.holds) == (None, None)
    assert (
        score(flats(rows=300).drop(columns="Rent"), model_from=rents).predictions["Basis"]
        == "train"
    ).sum() == 290


def test_the_same_rows_with_other_answers_are_fresh_evidence(delays):
    result = score(orders(rows=400, labels=("Yes", "No")), model_from=delays)

    assert result.holds is False


def tickets(rows, seed):
    """Only twelve different rows of inputs."""
    rng = np.random.default_rng(seed)
    team, level = rng.choice(list("ABCD"), rows), rng.choice(["Low", "Mid", "High"], rows)
    is_late = rng.random(rows) < 0.2 + 0.5 * (level == "High")
    return pd.DataFrame({"Team": team, "Level": level, "Late": np.where(is_late, "Yes", "No")})


def test_rows_that_are_much_alike_are_still_told_apart():
    old, fresh = tickets(300, 0), tickets(500, 1)
    model = xlnn.fit(old)

    def trained(table):
        return (xlnn.predict(table, model_from=model)["Basis"] == "train").tolist()

    assert trained(fresh) == [False] * 500
    assert trained(pd.concat([old, fresh])) == [True] * 300 + [False] * 500
    assert trained(old.sort_values("Team")) == [True] * 300


def test_shifted_inputs_are_reported_with_no_answers_at_all(rents):
    later = flats(rows=120, seed=2).drop(columns="Rent")
    later["Area"] = later["Area"] / 2 + 60
    book = workbook(Later=later)

    result = score(book, model_from=rents)

    assert (result.achieved, result.holds) == (None, None)
    (warning,) = result.warnings
    assert "'Area'" in warning
    assert "District" not in warning
    now = labelled_row(book["Later review"], "Area")[2].value
    assert float(now) == pytest.approx(later["Area"].median(), abs=0.1)


def test_a_class_that_the_model_never_saw_counts_as_a_miss():
    model = xlnn.fit(seeds(new=0))
    later = seeds(rows=100, new=0, seed=4)
    later.loc[:49, "Kind"] = "Kind Z"

    result = score(later, model_from=model)

    right = (result.predictions["Kind"] == result.predictions["Predicted Kind"]).mean()
    assert (result.achieved["accuracy"], result.holds) == (pytest.approx(right), False)


def test_each_target_is_reviewed_on_its_own_answers():
    model = xlnn.fit(trials(), target=["Yield", "Cost"])
    later = trials(rows=80, new=0, seed=3)
    later["Cost"] *= 1.5

    result = score(later, model_from=model)

    assert {name: target.holds for name, target in result.targets.items()} == {
        "Yield": True,
        "Cost": False,
    }
    assert result.holds is False


def test_a_model_of_format_1_never_claims_to_hold(tmp_path):
    path = tmp_path / "old.xlsx"
    path.write_bytes((ROOT / "tests/stored/format-1-auto-number.xlsx").read_bytes())

    result = score(path)

    assert result.holds is None
    assert "does not record which rows it trained on" in " ".join(result.lines())
    answered = result.predictions[result.target].notna()
    assert "new" not in set(result.predictions["Basis"][answered])


def test_a_review_does_not_outlive_its_evidence(rents):
    book = workbook(Later=flats(rows=50, new=0, seed=7))
    xlnn.predict(book, model_from=rents)
    for row in range(2, 52):
        book["Later"].cell(row, 4).value = None

    xlnn.predict(book, model_from=rents)

    assert "still holds" not in sheet_text(book, "Later review")


def test_rows_outside_the_training_query_do_not_test_the_promise():
    model = xlnn.fit(flats(new=0), model="linear", query="District <> 'West'")

    scored = xlnn.predict(flats(new=0, seed=1), model_from=model)

    misses, is_west = (scored["Predicted Rent"] - scored["Rent"]).abs(), scored.District == "West"
    assert scored.attrs["holds"] is True
    assert scored.attrs["achieved"]["mae"] == pytest.approx(misses[~is_west].mean())
    assert f"misses Rent by {misses[is_west].mean():.0f}" in " ".join(scored.attrs["notes"])
    assert "unlike" not in " ".join(scored.attrs["warnings"])


def test_rows_that_the_query_kept_back_are_the_evidence_when_there_is_no_other():
    frame = flats(new=0).assign(Part=["train", "test"] * 100)
    model = xlnn.fit(frame, model="linear", target="Rent", query="Part = 'train'")

    scored = xlnn.predict(frame, model_from=model)

    misses = (scored["Predicted Rent"] - scored["Rent"]).abs()
    assert scored.attrs["achieved"]["mae"] == pytest.approx(misses[1::2].mean())


@pytest.mark.parametrize("query", ["Year = 2023", "YEAR(Day) = 2023", "2022 < Year < 2024"])
def test_rows_after_a_query_on_time_do_test_it_and_rows_before_do_not(query):
    frame = flats(rows=300, new=0)
    frame.insert(0, "Year", np.repeat([2022, 2023, 2024], 100))
    frame.insert(0, "Day", pd.to_datetime(frame["Year"].astype(str)))
    frame.loc[200:, "Rent"] += 200
    model = xlnn.fit(frame, model="linear", query=query, features="Area,District")

    scored = xlnn.predict(frame, model_from=model)

    misses = (scored["Predicted Rent"] - scored["Rent"]).abs()
    assert scored.attrs["holds"] is False
    assert scored.attrs["achieved"]["mae"] == pytest.approx(misses[200:].mean())


def test_a_moved_cutoff_is_not_set_against_the_old_promise(delays):
    later = orders(rows=200, new=0, seed=5)

    own, moved = (score(later, model_from=delays, cutoff=cutoff) for cutoff in (None, 0.02))

    assert moved.holds
    assert moved.achieved["accuracy"] < own.achieved["accuracy"] - 0.1
    assert "cut-off" not in own.targets["Late"].verdict[0]
    said = moved.targets["Late"].verdict[0]
    assert f"cut-off of 0.5, at which it would get {own.achieved['accuracy']:.1%}" in said


def test_with_several_targets_each_verdict_names_its_own():
    model = xlnn.fit(trials(new=0), target="Yield,Cost", exclude="Grade", model="linear")
    later = trials(new=0, seed=1)

    result = score(later.assign(Cost=2 * later["Cost"]), model_from=model)

    assert result.targets["Yield"].verdict[0].startswith("The model still holds for Yield.")
    assert result.warnings[0].startswith("The model no longer holds for Cost.")
