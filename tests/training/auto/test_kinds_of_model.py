"""Counts, designed experiments, exact lines and shares each get the model that suits them."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures

import xlnn
from tests.training.tables import fit, held_error, numbers

rng = np.random.default_rng
CORNERS = list(itertools.product([-1, 1], repeat=3))
GRID = list(itertools.product([-1, 0, 1], repeat=3))
BOX_BEHNKEN = [run for run in GRID if sum(map(abs, run)) == 2]
DESIGNS = {
    "Box-Behnken, 15 runs": BOX_BEHNKEN + [(0, 0, 0)] * 3,
    "Box-Behnken, 17 runs": BOX_BEHNKEN + [(0, 0, 0)] * 5,
    "central composite, 20 runs": [*CORNERS, *1.68 * np.eye(3), *-1.68 * np.eye(3)]
    + [(0, 0, 0)] * 6,
    "three levels, 27 runs": GRID,
}


def repeated(*frequencies, first=0):
    return rng(0).permutation(np.repeat(np.arange(len(frequencies)) + first, frequencies))


@pytest.mark.parametrize(
    ("header", "values", "task"),
    [
        ("Claims", repeated(400, 160, 35, 5), "regression"),
        ("Faults", repeated(18, 9, 3), "regression"),
        ("Goals", repeated(60, 120, 115, 70, 28, 9, 2), "regression"),
        ("Visits", repeated(500, 30, 60, 40, 10, 2), "regression"),
        ("Guests", repeated(90, 160, 40, 30, 5, 2, first=1), "regression"),
        ("Number of children", repeated(50, 50, 50), "regression"),
        ("Outcome", repeated(50, 50, 50), "multiclass"),
        ("Outcome", repeated(5, 5, 5), "multiclass"),
        ("Outcome", repeated(700, 200, 100), "multiclass"),
        ("Outcome", repeated(40, 90, 10, 70, 2), "multiclass"),
        ("Fault type", repeated(400, 160, 35, 5), "multiclass"),
        ("Claims", repeated(400, 5), "binary"),
    ],
)
def test_counts_are_told_from_codes_for_classes(make_book, header, values, task):
    table = pd.DataFrame({"Size": rng(1).normal(size=len(values)), header: values})

    assert xlnn.check(make_book(D=table)).task == task


def test_predictions_of_small_counts_add_up(make_book):
    random = rng(0)
    table = pd.DataFrame(random.normal(size=(1200, 3)).round(2), columns=["A", "B", "C"])
    claims = random.poisson(0.4 * np.exp(0.4 * table.A))
    table["Claims"] = np.where(np.arange(1200) < 600, claims, np.nan)

    predicted = xlnn.fit(make_book(D=table)).predictions["Predicted Claims"]

    assert predicted[600:].sum() == pytest.approx(claims[600:].sum(), rel=0.2)


def experiment(coded, noise=0.4):
    a, b, c = np.array(coded, float).T
    made = 80 - 12 * a**2 - 9 * b**2 - 6 * c**2 + 3 * a + 2 * b * c
    made += rng(3).normal(0, noise, len(a))
    return pd.DataFrame({"Temp": 60 + 20 * a, "pH": 7 + 2 * b, "Minutes": 30 + 10 * c}), made


@pytest.mark.parametrize("design", DESIGNS)
def test_a_designed_experiment_gets_a_quadratic_surface(make_book, design):
    runs, made = experiment(DESIGNS[design])
    fresh, truth = experiment(rng(0).uniform(-1, 1, (200, 3)), noise=0)
    expand = PolynomialFeatures(2).fit_transform
    least_squares = LinearRegression().fit(expand(runs), made).predict(expand(fresh))
    book = make_book(D=runs.assign(Yield=made.round(1)))

    result = xlnn.fit(book)

    predicted = xlnn.load(book).predict(fresh)["Predicted Yield"]
    assert result.metrics["mae"] < 1.5
    assert np.abs(predicted - truth).mean() < 1.3 * np.abs(least_squares - truth).mean()


@pytest.mark.parametrize("replicates", [2, 3])
def test_two_factors_at_three_levels_with_rounded_results(replicates):
    a, b = np.array(list(itertools.product([-1, 0, 1], repeat=2)) * replicates, float).T
    made = 60 + 4 * a - 5 * a**2 - 3 * b**2 + 2 * a * b + rng(0).normal(0, 0.7, len(a))
    data = numbers(50 + 10 * np.c_[a, b], made.round())

    assert held_error(data, fit(data)) < 1.5


def test_a_surface_is_kept_under_formulas():
    runs, made = experiment(GRID)

    trained = fit(numbers(runs, made), formulas=True)

    assert trained.description.startswith("A quadratic surface")
    assert trained.predictor.exportable


def test_a_surface_is_seldom_preferred_to_a_line_on_noise():
    runs, _ = experiment(DESIGNS["Box-Behnken, 17 runs"])
    tables = [numbers(runs, rng(seed).normal(size=17)) for seed in range(20)]

    fits = [fit(data) for data in tables]

    ratios = [
        held_error(data, trained) / held_error(data, trained, trained.linear)
        for data, trained in zip(tables, fits, strict=True)
    ]
    assert sum("quadratic" in trained.description for trained in fits) <= 3
    assert np.mean(ratios) > 0.95


@pytest.mark.parametrize("model", ["auto", "linear"])
def test_an_exact_line_crosses_zero(make_book, model):
    cash = [1500.0 - 100 * month for month in range(15)]
    table = pd.DataFrame({"Month": [*range(15), 20], "Cash": [*cash, None]})

    last = xlnn.fit(make_book(D=table), model=model).predictions.iloc[-1]

    assert last["Predicted Cash"] == pytest.approx(-500, abs=1)
    assert "raised" not in last["Note"]


def test_a_prediction_that_is_raised_to_zero_says_so(make_book):
    price = np.arange(1.0, 41)
    sold = (200 - 4 * price + rng(0).normal(0, 8, 40)).round()
    book = make_book(D=pd.DataFrame({"Price": [*price, 20.5, 90], "Sold": [*sold, None, None]}))

    inside, beyond = xlnn.fit(book).predictions.iloc[-2:].to_dict("records")
    later = xlnn.load(book).predict(pd.DataFrame({"Price": [90]}))

    assert beyond["Predicted Sold"] == 0
    assert "Predicted Sold was raised to 0" in beyond["Note"]
    assert later["Note"].tolist() == [beyond["Note"]]
    assert pd.isna(inside["Note"])


@pytest.mark.parametrize(
    ("header", "spell", "top", "whole"),
    [
        ("Passed", "{:.1%}".format, 1.0, 1),
        ("Passed", "{:.1%}".format, 0.97, 1),
        ("Passed", "{:.3f}".format, 1.0, 1),
        ("Pass rate", "{:.3f}".format, 0.97, 1),
        ("Mark", lambda share: f"{100 * share:.1f}", 1.0, 100),
        ("Yield (%)", lambda share: f"{100 * share:.1f}", 0.97, 100),
        ("Weight", "{:.3f}".format, 0.97, None),
        ("Hourly rate", lambda share: f"{100 * share:.1f}", 0.97, None),
        ("Of quota", "{:.1%}".format, 1.2, None),
    ],
)
def test_a_share_stays_within_100_percent(tmp_path, header, spell, top, whole):
    hours = rng(0).uniform(0, 10, 80).round(1)
    shares = (0.2 + 0.095 * hours + rng(1).normal(0, 0.03, 80)).clip(0, top)
    table = pd.DataFrame({"Hours": [*hours, 14], header: [*map(spell, shares), None]})
    table.to_csv(tmp_path / "t.csv", index=False)

    predictions = xlnn.fit(tmp_path / "t.csv", model="linear").predictions

    assert ("lowered to 100%" in predictions["Note"].iloc[-1]) == bool(whole)
    if whole:
        assert predictions[[f"Predicted {header}", "High"]].max().tolist() == [whole, whole]
