"""The boosted trees: stored as LightGBM grew them, and trusted where the truth is a rule."""

import subprocess
import sys
from functools import cache

import lightgbm
import numpy as np
import pytest

from tests.training.tables import fit, fresh_error, numbers, stored_and_read
from xlnn.model.explain import effects
from xlnn.model.forest import Forest
from xlnn.model.ops import NUMPY
from xlnn.training.auto.members import lightgbm_api
from xlnn.training.auto.members.lightgbm_api import BinnedRows, Booster
from xlnn.training.auto.members.lightgbm_export import to_forest


def mixed(rows, seed):
    """A number with blanks, one without, and a category of 70 levels with blanks."""
    random = np.random.default_rng(seed)
    x = np.c_[random.normal(size=(rows, 2)), random.integers(70, size=rows)]
    x[::7, 0] = x[::11, 2] = np.nan
    return x, np.nan_to_num(x[:, 0], nan=2) * x[:, 1] + 4 * np.isin(x[:, 2], [3, 40, 69])


@pytest.mark.parametrize(("objective", "outputs"), [("l2", 1), ("binary", 1), ("multiclass", 3)])
def test_stored_trees_give_the_scores_that_lightgbm_gives(objective, outputs):
    (x, y), (fresh, _) = mixed(1500, 0), mixed(333, 1)
    y = y if objective == "l2" else np.digitize(y, [0.5, 2][: max(outputs - 1, 1)])
    parameters = {"objective": objective, "num_class": outputs, "verbosity": -1, "num_threads": 1}
    parameters |= {"max_cat_to_onehot": 1000, "min_data_in_leaf": 5, "force_col_wise": True}
    booster = Booster(BinnedRows.of(x, y, parameters | {"categorical_feature": 2}), None, seed=1)
    booster.grow(12)
    dataset = lightgbm.Dataset(x, y, categorical_feature=[2])
    expected = lightgbm.train(parameters | {"seed": 1}, dataset, 10).predict(fresh, raw_score=True)

    forest = stored_and_read(to_forest([booster.trees(10)] * 2, outputs, np.zeros(3)))

    assert {3, 40, 69} <= set(forest.high[forest.columns == 2])
    np.testing.assert_allclose(forest(NUMPY, fresh), expected.reshape(333, -1), atol=3e-3)


def rule(rows, seed):
    """A fee that steps at exact amounts of skewed numbers, with no noise."""
    x = np.random.default_rng(seed).lognormal(3, 1.2, (rows, 5)).round()
    return numbers(x, 50 * ((x[:, 0] > 45) & (x[:, 1] <= 19)) + 20 * (x[:, 2] > 10))


@cache
def fitted_rule():
    return fit(rule(1500, 0))


def test_trees_take_the_whole_weight_where_the_truth_is_a_rule():
    trained = fitted_rule()

    assert [type(member) for member in trained.predictor.members] == [Forest]
    assert fresh_error(trained, rule(3000, 1)) < 0.05


def test_the_reasons_of_trees_are_the_steps_of_the_rule():
    row, typical = np.array([[90.0, 5, 30, 7, 7]]), np.array([20.0, 30, 5, 20, 20])

    moved = effects(fitted_rule().predictor, row, [slice(j, j + 1) for j in range(5)], typical)

    np.testing.assert_allclose(moved[0, :, 0], [50, 50, 20, 0, 0], atol=2)


def test_without_lightgbm_a_fit_goes_on_and_says_so(monkeypatch):
    def fail():
        raise OSError("libomp.dylib not found")

    monkeypatch.setattr(lightgbm_api, "_library", fail)

    trained = fit(rule(100, 0))

    assert "decision trees" not in trained.description
    assert "libomp" in trained.warnings[0]


def test_fitting_imports_neither_lightgbm_nor_what_it_imports(make_book):
    book = make_book(D=[["A", "B"], *([k, k * k % 17] for k in range(80))])
    code = "import sys, xlnn; xlnn.fit(sys.argv[1]); print(*sys.modules)"

    imported = subprocess.check_output([sys.executable, "-c", code, book], text=True).split()

    assert "xlnn.training.auto.members.trees" in imported
    assert not {"lightgbm", "sklearn", "scipy", "pandas"} & set(imported)
