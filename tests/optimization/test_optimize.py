"""`optimize`, judged against the stored model tried on a grid, and against the true rules."""

import itertools
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import xlnn
from tests.made_up import trials
from tests.optimization.tables import cars, mixtures, plots, sales, trained
from tests.support import sheet_text, workbook, xlnn_command

CHANCE = "Chance of meeting the limits"


@pytest.fixture(scope="module")
def book():
    return trained(trials(), target="Yield,Cost,Grade")


@pytest.fixture(scope="module")
def grid(book):
    """The model's predictions for nearly every choice in the data's range."""
    temp = trials().Temp[:140]
    cases = itertools.product(np.linspace(temp.min(), temp.max(), 80), range(10, 51), "ABC")
    frame = pd.DataFrame(cases, columns=["Temp", "Time", "Line"])
    return frame.join(xlnn.load(book).predict(frame))


@pytest.fixture(scope="module")
def car_book():
    return trained(cars())


@pytest.fixture(scope="module")
def mixture_book():
    return trained(mixtures())


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({"goal": "Yield max"}, "Temp > 0"),
        ({"goal": ["maximise yield", "Cost ≤ 5"]}, "`Predicted Cost` <= 5"),
        ({"goal": {"Yield": "max", "High Cost": "<= 5"}}, "`High Cost` <= 5"),
        ({"goal": ["Yield max", "6.5 <= Cost <= 7"]}, "6.5 <= `Predicted Cost` <= 7"),
        ({"goal": ["Yield max", "Temp + Time < 80"]}, "Temp + Time < 80"),
        (
            {"goal": "Yield max", "fix": "line = a", "vary": "Temp = :55"},
            "Line == 'A' and Temp <= 55",
        ),
        (
            {"goal": "Yield max", "fix": {"Time": 12}, "vary": {"Line": ["A", "C"]}},
            "Time == 12 and Line != 'B'",
        ),
    ],
    ids=str,
)
def test_the_best_choice_is_the_models_own_optimum_among_those_allowed(
    book, grid, options, allowed
):
    result = xlnn.optimize(book, **options)

    best, reachable = result.best, grid.query(allowed)["Predicted Yield"].max()
    assert best["Predicted Yield"][0] >= reachable - 0.002 * np.ptp(grid["Predicted Yield"])
    assert len(best.query(allowed)) == len(best[["Temp", "Time", "Line"]].drop_duplicates()) == 5
    assert best["Predicted Yield"].is_monotonic_decreasing
    assert (result.met, result.warnings) == (True, [])


def test_the_sheet_holds_the_inputs_then_what_the_model_predicts_for_them(book):
    result = xlnn.optimize(book, goal=["Yield max", "Cost <= 7"])

    best, sheet = result.best, book["Data best"]
    predicted = xlnn.load(book).predict(best[["Temp", "Time", "Line"]]).drop(columns="Note")
    pd.testing.assert_frame_equal(best.iloc[:, 3 : 3 + predicted.shape[1]], predicted)
    assert (best.Line[0], best.Time.dtype.kind) == ("B", "i")
    assert best.Temp[0] == pytest.approx(65, abs=3)
    assert [cell.value for cell in sheet[2]][:4] == pytest.approx(best.iloc[0, :4].tolist())
    assert len(sheet._charts) >= 2
    assert "need not be a cause" in sheet_text(book, "Data best")
    nearest = trials().iloc[best["Nearest row"][0] - 2]
    assert nearest.Yield == best["Yield in that row"][0] > 87


@pytest.mark.parametrize(("limit", "chance"), [("Cost <= 5", 0.5), ("High Cost <= 5", 0.95)])
def test_the_chance_of_meeting_a_limit_follows_the_range(book, limit, chance):
    assert xlnn.optimize(book, goal=["Yield max", limit]).best[CHANCE][0] == pytest.approx(
        chance, abs=0.04
    )


def test_goals_that_cannot_all_be_met_are_told_with_the_closest_choice(book):
    result = xlnn.optimize(book, goal=["Yield >= 89", "Cost <= 4"])

    assert not result.met
    assert "cannot all be met" in result.warnings[0]
    assert "misses" in result.best.Note[0]
    assert result.best[CHANCE][0] < 0.02


def test_two_objectives_give_a_compromise_that_no_choice_beats_on_both(book, grid):
    result = xlnn.optimize(book, goal=["Yield max", "Cost min"])

    gain, cost = result.best.loc[0, ["Predicted Yield", "Predicted Cost"]]
    assert grid.query(f"`Predicted Yield` > {gain + 0.2} and `Predicted Cost` < {cost}").empty
    assert 3.5 < cost < 5.8
    assert "compromise" in " ".join(result.verdict)


def test_a_goal_can_be_a_value_or_a_class(book, grid):
    exact = xlnn.optimize(book, goal=["Yield = 80", "Cost min"]).best
    assert exact["Predicted Yield"].tolist() == pytest.approx([80] * 5, abs=0.1)
    assert (
        exact["Predicted Cost"][0]
        <= grid.query("`Predicted Yield` >= 80")["Predicted Cost"].min() + 0.03
    )
    assert (
        xlnn.optimize(book, goal="P(Fail) max").best["P(Grade = Fail)"][0]
        >= grid["P(Grade = Fail)"].max() - 0.002
    )
    assert set(xlnn.optimize(book, goal=["Cost min", "Grade = pass"]).best["Predicted Grade"]) == {
        "Pass"
    }


def test_no_light_car_gets_a_huge_engine(car_book):
    best, real = xlnn.optimize(car_book, goal="Speed max").best, cars()

    assert (best.Engine - best.Weight / 500).max() < (real.Engine - real.Weight / 500).max() + 0.1
    assert best["Predicted Speed"][0] > real.Speed.quantile(0.95)
    assert xlnn.optimize(car_book, goal="Speed max", fix="Weight = 900").best.Engine.max() < 2.6


def test_fix_and_vary_reach_further_with_a_note(car_book):
    beyond = xlnn.optimize(car_book, goal="Speed max", vary="Engine = 2:7")
    assert beyond.best.Engine[0] > cars().Engine.max()
    assert "Engine is above the training range" in beyond.best.Note[0]
    assert "beyond your rows" in beyond.warnings[0]

    odd = xlnn.optimize(car_book, goal="Speed max", fix="Weight = 900", vary="Engine = 4:4.5")
    assert odd.best.Engine[0] > 4.4
    assert "no real row combines Weight and Engine" in odd.best.Note[0]


def test_a_category_keeps_to_the_values_that_go_with_it():
    rng = np.random.default_rng(0)
    oven = rng.choice(["Gas", "Electric"], 150)
    heat = np.where(oven == "Gas", rng.uniform(200, 300, 150), rng.uniform(100, 180, 150)).round()
    tray = np.where(
        oven == "Gas", rng.choice(["Iron", "Stone"], 150), rng.choice(["Glass", "Stone"], 150)
    )
    crust = heat / 10 + 5 * (oven == "Electric") + 2 * (tray == "Glass") + rng.normal(0, 0.2, 150)
    frame = pd.DataFrame({"Oven": oven, "Tray": tray, "Heat": heat, "Crust": crust})

    best = xlnn.optimize(trained(frame, model="linear"), goal="Crust max").best

    assert best.Oven[0] == "Gas"
    assert best.query(
        "Oven == 'Gas' and Tray == 'Glass' or Oven == 'Electric' and Heat > 200"
    ).empty


@pytest.mark.parametrize("options", [{}, {"fix": "Water = 40"}, {"vary": "Sand = 35:50"}], ids=str)
def test_shares_still_add_up(mixture_book, options):
    best = xlnn.optimize(mixture_book, goal="Strength max", **options).best

    assert (best.Cement + best.Sand + best.Water).tolist() == pytest.approx([100] * 5, abs=1e-9)
    assert best.Cement[0] == pytest.approx(37.5 if "fix" in options else 45, abs=4)


def test_blanks_and_a_typing_mistake_do_not_hide_that_shares_add_up():
    frame = mixtures()
    frame.loc[::6, "Sand"] = None
    frame.loc[1, "Water"] += 20
    best = xlnn.optimize(trained(frame, model="linear"), goal="Strength max").best
    assert (best.Cement + best.Sand + best.Water).tolist() == pytest.approx([100] * 5, abs=1e-9)


def test_an_outcome_far_beyond_every_real_one_is_doubted():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 12))).add_prefix("x")
    book = trained(frame.assign(Sum=frame.sum(axis=1) + np.arange(80) % 3), model="linear")
    assert "No real row comes near" in xlnn.optimize(book, goal="Sum max").warnings[0]


def test_shares_that_cannot_add_up_are_refused(mixture_book):
    with pytest.raises(xlnn.OptionError, match="Cement, Sand and Water follow from each other"):
        xlnn.optimize(mixture_book, goal="Strength max", fix=["Cement = 70", "Sand = 60"])


@pytest.mark.parametrize("made_by", ["apply", "values", "formulas"])
def test_a_computed_input_is_worked_out(made_by, libreoffice, tmp_path):
    frame, options, extra = plots(), {}, 0
    if made_by == "apply":
        options = {"apply": "Area = Width * Length", "features": "Width,Length,Area"}
    elif made_by == "values":
        frame.insert(2, "Area", (frame.Width * frame.Length).round(2))
    else:  # which neither a sum nor a product would match
        frame.insert(2, "Area", [f"=A{row}*B{row}+20" for row in frame.index + 2])
        extra = 20
    path = tmp_path / "plots.xlsx"
    workbook(Data=frame).save(path)
    if made_by == "formulas":
        (path,) = libreoffice([path], tmp_path / "saved")
    xlnn.fit(path, model="linear", **options)

    best = xlnn.optimize(path, goal=["Crop max", "Area <= 60"]).best

    assert best.Area.tolist() == pytest.approx(best.Width * best.Length + extra, abs=0.006)
    assert best.Area.max() <= 60
    assert best.Length[0] > 9


def test_a_goal_mixes_inputs_and_predictions_and_dates_stay_still():
    frame = sales()
    fitted = xlnn.fit(frame, model="linear", apply="Profit = (Price - Unit cost) * prediction")

    revenue = xlnn.optimize(frame, model_from=fitted, goal="Price * Units max").best
    profit = xlnn.optimize(frame, model_from=fitted, goal="Profit max").best

    assert [revenue.Price[0], profit.Price[0]] == pytest.approx([5, 6], abs=0.25)
    assert revenue["Price * Units"].tolist() == pytest.approx(
        revenue.Price * revenue["Predicted Units"]
    )
    assert revenue["Low Price * Units"].tolist() == pytest.approx(
        revenue.Price * revenue.Low, rel=1e-3
    )
    assert set(revenue.Day) == {frame.Day.max()}


@pytest.mark.parametrize("answers", [np.arange(80.0) * 7 % 23, ["Yes", "No"] * 40])
def test_a_model_that_knows_nothing_is_called_too_weak(answers):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["A", "B"])
    goal = "P(Yes) max" if isinstance(answers, list) else "Y max"
    result = xlnn.optimize(trained(frame.assign(Y=answers), model="linear"), goal=goal)
    assert "too weak to steer by" in result.warnings[0]


@pytest.fixture(scope="module")
def saved(book, tmp_path_factory):
    path = tmp_path_factory.mktemp("optimize") / "trials.xlsx"
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Say what to aim for"),
        ("--goal|Yeild max", "Did you mean 'Yield'"),
        ("--goal|Yield", "End a goal with max, min"),
        ("--goal|Yield <> 3", "End a goal with max, min"),
        ("--goal|Temp max", "No goal speaks of what the model predicts"),
        ("--goal|Grade max", "P(Grade = Pass) max"),
        ("--goal|Grade = Good", "no value 'Good'"),
        ("--goal|Cost <= 5 and Yield >= 3", "a goal of its own"),
        ("--goal|Yield / 0 max", "cannot be worked out"),
        ("--goal|__import__('os') max", "Option goal"),
        ("--goal|Yield max|--vary|Temp = 80:40", "empty range"),
        ("--goal|Yield max|--vary|Time = 20.2:20.8", "takes whole numbers"),
        ("--goal|Yield max|--vary|Temp =", "empty range"),
        ("--goal|Yield max|--vary|Temp = hot:cold", "a range of numbers"),
        ("--goal|Yield max|--fix|Line = D", "Choose from 'A', 'B' and 'C'"),
        ("--goal|Yield max|--fix|Tempr = 50", "Did you mean 'Temp'"),
        ("--goal|Yield max|--fix|Cost = 5", "Make it a goal"),
        ("--goal|Yield max|--fix|Temp = 50|--vary|Temp = 40:60", "already fixed or varied"),
        ("--goal|Yield max|--name|Other", "holds no model 'Other'"),
    ],
)
def test_a_mistake_gets_one_message_and_an_untouched_workbook(saved, options, message):
    before = saved.read_bytes()
    result = xlnn_command("optimize", saved, *filter(None, options.split("|")))
    assert result.exit_code == 2
    assert message in result.output
    assert saved.read_bytes() == before


def test_an_outcome_that_the_model_does_not_predict_cannot_be_chosen():
    book = trained(trials(), target="Yield", exclude="Cost,Grade", model="linear")
    with pytest.raises(xlnn.OptionError, match='train with --target "Yield,Cost"'):
        xlnn.optimize(book, goal=["Yield max", "Cost <= 5"])


def test_goals_on_the_settings_sheet_give_json_without_torch(saved, tmp_path):
    book = openpyxl.load_workbook(saved)
    settings = book.create_sheet("xlnn settings")
    for row in (["goal", "Yield max"], ["goal", "Cost <= 5"], ["fix", "Line = C"]):
        settings.append(row)
    book.save(tmp_path / "goals.xlsx")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "xlnn",
        "optimize",
        tmp_path / "goals.xlsx",
        "--json",
    ]

    done = subprocess.run(command, capture_output=True, text=True, check=True)

    found = json.loads(done.stdout)
    assert found["goals"] == ["Yield max", "Cost <= 5"]
    assert {choice["Line"] for choice in found["best"]} == {"C"}
    assert {"torch", "sklearn", "pandas"}.isdisjoint(done.stderr.split())


def test_choices_and_nearest_rows_keep_to_the_training_query():
    frame = trials(rows=300, new=0)
    query = "(Temp < 58 or Temp > 72) and Site = 'Old'"
    frame.insert(0, "Site", np.resize(["Old", "New"], len(frame)))
    book = trained(frame, target="Yield", exclude="Cost,Grade", query=query)

    best = xlnn.optimize(book, goal="Yield max").best
    forced = xlnn.optimize(book, goal="Yield max", fix="Temp = 65")

    assert not best["Temp"].between(58, 72).any()
    assert set(frame["Site"][best["Nearest row"] - 2]) == {"Old"}
    assert forced.warnings
    assert set(forced.best["Note"]) == {"The training query left out rows like this"}


def test_the_nearest_row_is_not_just_the_one_that_lent_its_text():
    rng = np.random.default_rng(0)
    size, is_good = rng.uniform(1, 10, 150), rng.random(150) < 0.5
    size[0] = 1
    words = ["the", "table", "waiter", "soup", "was", "very", "today", "again", "wine", "dessert"]
    moods = np.where(is_good, "great lovely service", "slow cold food")
    comments = [" ".join([mood, *rng.choice(words, 6)]) for mood in moods]
    tip = size + 20 * is_good + rng.normal(0, 0.1, 150)
    frame = pd.DataFrame({"Size": size, "Comment": comments, "Tip": tip})
    book = workbook(Data=frame)
    xlnn.fit(book, target="Tip", model="linear")

    best = xlnn.optimize(book, goal="Tip max").best

    assert frame.Size[best["Nearest row"][0] - 2] > 9.5
