"""The estimators behave as scikit-learn expects, and give what `xlnn fit` gives."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import xlnn
from tests.support import workbook
from xlnn.settings import OPTIONS


def mixed(rows=120):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "Size": rng.normal(size=rows).round(3),
            "Region": rng.choice(["NA", "EU", "Asia"], rows),
            "Day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D"),
            "Member": rng.random(rows) < 0.5,
        }
    )
    y = frame["Size"] + 3 * (frame["Region"] == "NA") + frame["Day"].dt.day_of_year / 50
    y += rng.normal(0, 0.2, rows)
    return frame.mask(rng.random(frame.shape) < [0.03, 0.03, 0.03, 0]), y.round(3)


@parametrize_with_checks([xlnn.Regressor(), xlnn.Classifier()])
def test_scikit_learns_own_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without it, one check skips itself
    check(estimator)


@pytest.mark.parametrize("estimator", [xlnn.Regressor(), xlnn.Classifier()])
def test_parameters_are_the_declared_options(estimator):
    groups = ("Model", "Training", "Validation")
    declared = {name: o.default for name, o in OPTIONS.items() if o.group in groups}
    assert estimator.get_params() == declared


@pytest.mark.parametrize("options", [{}, {"model": "mlp", "hidden": (8,), "epochs": 5, "seed": 3}])
def test_a_regressor_gives_the_numbers_of_fit(options):
    x, y = mixed()
    book = workbook(Data=x.assign(y=y))
    xlnn.fit(book, time="none", **options)  # the estimators take rows as independent
    expected = xlnn.load(book).predict(x)

    model = xlnn.Regressor(**options).fit(x, y)

    np.testing.assert_allclose(model.predict(x), expected["Predicted y"], rtol=1e-9)
    np.testing.assert_allclose(model.predict_range(x), expected[["Low", "High"]], rtol=1e-9)


def test_a_classifier_gives_the_probabilities_of_fit():
    x, y = mixed()
    labels = pd.qcut(y, 3, ["low", "mid", "high"]).astype(str)
    book = workbook(Data=x.assign(y=labels))
    xlnn.fit(book)

    model = xlnn.Classifier().fit(x, labels)

    expected = xlnn.load(book).predict(x)[[f"P({label})" for label in model.classes_]]
    np.testing.assert_allclose(model.predict_proba(x), expected, rtol=1e-9)


def test_text_dates_and_blanks_are_learnt_from_in_cross_validation():
    assert cross_val_score(xlnn.Regressor(), *mixed(), cv=2).min() > 0.85


def test_a_grid_search_over_a_pipeline_picks_the_network_for_a_ring():
    x = np.random.default_rng(0).normal(size=(200, 2))
    inside = (x**2).sum(1) < 1.4
    pipeline = make_pipeline(StandardScaler(), xlnn.Classifier(test_size=0.2))

    search = GridSearchCV(pipeline, {"classifier__model": ["logistic", "mlp"]}, cv=2).fit(x, inside)

    assert search.best_params_ == {"classifier__model": "mlp"}
    assert search.best_score_ > 0.85
    assert search.predict(x).dtype == bool


def test_lists_arrays_and_categoricals_give_the_same_model():
    x, y = mixed()
    x = x[["Size", "Region"]]
    forms = [
        x,
        x.astype({"Region": "category"}),
        x.convert_dtypes(),
        x.to_numpy(),
        x.values.tolist(),
    ]
    first, *others = (xlnn.Regressor("linear").fit(form, y).predict(form) for form in forms)
    for other in others:
        np.testing.assert_allclose(other, first)


def test_a_row_is_predicted_alike_whatever_rows_come_with_it():
    x, y = mixed()
    model = pickle.loads(pickle.dumps(xlnn.Regressor().fit(x, y)))
    new = x[:4].assign(Region=["Mars", None, "EU", "NA"], Size=[0, 1, None, 2])

    together = model.predict(new)

    assert np.isfinite(together).all()
    np.testing.assert_allclose([model.predict(new[i : i + 1])[0] for i in range(4)], together)


def test_names_and_labels_that_differ_only_in_case_stay_apart():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "A"])
    y = np.where(x["A"] > x["a"], "yes", "Yes")
    assert xlnn.Classifier("logistic").fit(x, y).score(x, y) > 0.9


def test_a_value_that_cannot_be_read_is_a_blank_and_is_named():
    x, y = mixed()
    with pytest.warns(UserWarning, match="'Size' has 1 value .* position 0"):
        model = xlnn.Regressor("linear").fit(x.assign(Size=[np.inf, *x["Size"][1:]]), y)
    with pytest.warns(UserWarning, match="'Size' has 1 value .* position 1"):
        predicted = model.predict(x[:2].assign(Size=[1, "ask"]))
    assert predicted.tolist() == model.predict(x[:2].assign(Size=[1, None])).tolist()


def test_identifiers_and_the_group_are_not_inputs():
    x, y = mixed()
    x["Order"] = [f"K{number}" for number in range(len(x))]
    x["Shop"] = np.arange(len(x)) % 12
    model = xlnn.Regressor("linear", group="shop").fit(x, y)
    assert model.features_ == ["Size", "Region", "Day", "Member"]


def test_an_own_module_survives_cloning():
    x = np.random.default_rng(0).normal(size=(80, 3))
    model = xlnn.Regressor(torch.nn.Linear(3, 1), optimizer="sgd", lr=0.1, epochs=30, test_size=0)
    assert cross_val_score(model, x, x @ [1, 2, 3], cv=2).min() > 0.99


def test_fitting_leaves_random_state_and_threads_as_they_were():
    def state():
        generators = random.getstate(), np.random.get_state()[1].tobytes()
        return *generators, torch.get_rng_state().tolist(), torch.get_num_threads()

    before = state()
    xlnn.Regressor().fit(*mixed())
    xlnn.Regressor(torch.nn.Linear, epochs=2).fit(*mixed())
    assert state() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lr": -1}, "Option lr takes a number above 0"),
        ({"model": "forest"}, "Option model takes"),
        ({"loss": "bce"}, "bce"),
        ({"group": "Regoin"}, "Did you mean 'Region'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(xlnn.XlnnError, match=message):
        xlnn.Regressor(**options).fit(*mixed())
