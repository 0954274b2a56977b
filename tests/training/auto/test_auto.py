"""The default model: accurate, honest about its errors, and safe to share."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from tests.training.tables import (
    arrays,
    curved,
    error,
    fit,
    fresh_error,
    held_error,
    numbers,
    stored_and_read,
)
from xlnn.model.members import Kernel
from xlnn.model.ops import NUMPY
from xlnn.training.base import Dataset


@cache
def fitted(classes):
    return fit(curved(800, classes))


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_it_beats_boosted_trees_and_reports_its_true_error(classes):
    data, fresh, trained = curved(800, classes), curved(4000, classes, seed=1), fitted(classes)
    booster = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    peer = booster(max_iter=300, max_leaf_nodes=8, min_samples_leaf=10).fit(data.x, data.y)
    rounds = (peer.staged_predict_proba if classes else peer.staged_predict)(fresh.x)
    with_hindsight = min(error(fresh, outputs.reshape(len(fresh.y), -1)) for outputs in rounds)

    assert fresh_error(trained, fresh) < 0.9 * with_hindsight
    assert held_error(data, trained) == pytest.approx(fresh_error(trained, fresh), rel=0.15)
    assert trained.log.validation.min() < 0.8 * trained.log.validation[0]


@pytest.mark.parametrize("classes", [0, 4])
def test_a_row_gets_the_same_answer_alone_and_after_storing(classes):
    predictor, x = fitted(classes).predictor, curved(700, seed=2).x
    x[0] = [np.nan, 1e300, -1e300, np.nan, -1]

    together = predictor.predict(x)
    stored = stored_and_read(predictor)

    assert np.isfinite(together).all()
    alone = np.concatenate([stored.predict(row[None]) for row in x[::50]])
    np.testing.assert_allclose(alone, together[::50], rtol=1e-9, atol=1e-9)
    assert predictor.predict(x[:0]).shape == (0, classes or 1)


def test_the_kernels_centres_are_not_training_rows():
    data, predictor = curved(800), fitted(0).predictor
    (kernel,) = (member for member in predictor.members if isinstance(member, Kernel))
    rows = kernel.places(NUMPY, data.x)

    def nearest(points, rank):
        return np.sort(np.linalg.norm(points[:, None] - rows, axis=2))[:, rank]

    to_rows, between_rows = nearest(kernel.centres, 0), nearest(rows, 1)
    assert to_rows.min() > 0.05 * np.median(between_rows)
    assert np.median(to_rows) > 0.5 * np.median(between_rows)
    stored = np.concatenate([array.ravel() for array in arrays(predictor)])
    assert np.isin(data.x[:, :3], stored).mean() < 0.03  # the ends of ranges, and quantiles
    assert not np.isin(data.y, stored).any()


def test_probabilities_are_calibrated_with_three_percent_positives():
    random = np.random.default_rng(0)
    x = random.normal(size=(7000, 4))
    chance = 1 / (1 + np.exp(4.4 - 1.5 * x[:, 0]))
    y = random.random(7000) < chance

    predicted = fit(numbers(x[:2000], y[:2000], 2)).predictor.predict(x[2000:])[:, 1]

    assert predicted.mean() == pytest.approx(chance.mean(), rel=0.25)
    assert np.abs(predicted - chance[2000:]).mean() < 0.012


def test_ranges_cover_nine_in_ten_and_widen_with_the_noise():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (9000, 3))
    y = 3 * np.sin(x[:, 0]) + random.normal(size=9000) * np.exp(x[:, 1] / 2)
    predictor = fit(numbers(x[:1500], y[:1500])).predictor
    x, y = x[1500:], y[1500:]

    low, high = predictor.ranges(x, predictor.predict(x)).T

    inside, noisy, calm = (low <= y) & (y <= high), x[:, 1] > 1, x[:, 1] < -1
    assert 0.88 <= inside.mean() <= 0.92
    assert 0.84 <= inside[noisy].mean() <= 0.95
    assert (high - low)[noisy].mean() > 3 * (high - low)[calm].mean()


@pytest.mark.parametrize("rows", [2, 3, 4, 50])
def test_points_on_a_line_give_the_line(rows):
    x = np.arange(1.0, rows + 1)

    predicted = fit(numbers(x, 2 * x + 1)).predictor.predict(np.array([[5.0], [1000.0]]))

    np.testing.assert_allclose(predicted[:, 0], [11, 2001], rtol=1e-6)


def test_a_noisy_line_extrapolates_but_never_below_zero():
    x = np.arange(1.0, 101)
    y = 2 * x + 40 + np.random.default_rng(0).normal(0, 10, 100)
    predictor, beyond = fit(numbers(x, y)).predictor, np.array([[200.0], [-200.0], [50.0]])

    values = predictor.predict(beyond)
    ranges = predictor.ranges(beyond, values)

    assert values[0, 0] == pytest.approx(440, abs=25)
    assert values[1, 0] == ranges[1, 0] == 0
    assert np.ptp(ranges[0]) > 1.5 * np.ptp(ranges[2])


@pytest.mark.parametrize("levels_off", [True, False])
def test_a_long_tail_is_extrapolated_only_if_its_far_rows_bear_that_out(levels_off):
    random = np.random.default_rng(0)
    size, other = random.lognormal(0, 1.3, 400), random.normal(size=400)
    effect = np.minimum(size, 4) if levels_off else size
    y = 50 + effect + 8 * other + random.normal(0, 4, 400)
    predictor, far = fit(numbers(np.c_[size, other], y)).predictor, 30 * size.max()

    (predicted,) = predictor.predict(np.array([[far, 0.0]]))[:, 0]

    assert predicted == pytest.approx(54 if levels_off else 50 + far, rel=0.2)


@pytest.mark.parametrize(("rows", "columns"), [(60, 5), (60, 40), (40, 300)])
@pytest.mark.parametrize("classes", [0, 2])
def test_noise_does_not_look_like_a_signal(rows, columns, classes):
    ratios = []
    for seed in range(3):
        random = np.random.default_rng(seed)
        y = random.permutation(rows) % 2 if classes else random.normal(size=rows)
        data = numbers(random.normal(size=(rows, columns)), y, classes)
        trained = fit(data)
        ratios.append(held_error(data, trained) / held_error(data, trained, trained.naive))

    assert 0.95 < np.mean(ratios) < 1.12


@pytest.mark.parametrize("columns", [8, 200])
def test_many_classes_of_noise_do_not_look_like_a_signal(columns):
    random = np.random.default_rng(0)
    data = numbers(random.normal(size=(500, columns)), np.arange(500) % 50, 50)

    trained = fit(data)

    for outputs in (trained.outputs, trained.linear):
        assert held_error(data, trained, outputs) > 0.99 * np.log(50)


@pytest.mark.parametrize("model", ["auto", "linear"])
def test_thousands_of_levels_are_learnt_from_and_stay_small(model):
    random = np.random.default_rng(0)
    level, x = random.integers(1500, size=9000), random.normal(size=9000)
    y = random.normal(size=1500)[level] + 3 * x + random.normal(0, 0.3, 9000)
    whole = Dataset(np.c_[level, x], ("category", "number"), y, 0)
    data, fresh = (replace(whole, x=whole.x[s], y=y[s]) for s in (slice(7000), slice(7000, None)))

    trained = fit(data, model=model)

    assert fresh_error(trained, fresh) < 0.5
    assert 0.95 < held_error(data, trained) / fresh_error(trained, fresh) < 1.3
    assert sum(array.nbytes for array in arrays(trained.predictor)) < 1.3e6


def test_numbers_that_are_really_codes_are_learnt():
    random = np.random.default_rng(0)
    shop, x = random.integers(100, size=1000), random.normal(size=1000)
    data = numbers(np.c_[shop, x], random.normal(size=100)[shop] + x + random.normal(0, 0.1, 1000))

    assert held_error(data, fit(data)) < 0.4


def test_a_wide_table_gives_a_small_model():
    random = np.random.default_rng(0)
    x = random.normal(size=(150, 3000))

    predictor = fit(numbers(x, np.arange(150) % 30, 30)).predictor

    assert sum(array.nbytes for array in arrays(predictor)) < 1.3e6


ODD_TABLES = {
    "a class with one row": numbers(np.arange(41), [0] * 20 + [1] * 20 + [2], 3),
    "one positive": numbers(np.arange(30), np.arange(30) == 7, 2),
    "constant columns": numbers(np.ones((30, 2)), np.arange(30)),
    "a blank column": numbers(np.c_[np.arange(30) % 7, np.full(30, np.nan)], np.arange(30)),
    "two rows, two classes": numbers([1, 2], [0, 1], 2),
    "huge numbers": numbers(np.arange(30) % 11 * 1e30, np.arange(30) * 1e25),
    "tiny numbers": numbers(np.arange(30) % 11 * 1e-30, np.arange(30) * 1e-25),
    "a lone outlier": numbers(np.r_[np.arange(29), 1e12], np.arange(30) % 4),
    "levels seen once": Dataset(np.arange(30.0)[:, None], ("category",), np.arange(30.0), 0),
}


@pytest.mark.parametrize("options", [{}, {"model": "linear"}, {"model": "mlp", "epochs": 2}])
@pytest.mark.parametrize("name", ODD_TABLES)
def test_odd_tables_get_finite_answers(name, options):
    data = ODD_TABLES[name]

    trained = fit(data, **options)

    for outputs in (trained.outputs, trained.linear, trained.predictor.predict(data.x)):
        assert np.isfinite(outputs).all()
        assert not data.classes or np.allclose(outputs.sum(1), 1)
    assert data.classes or (trained.ranges[:, 0] <= trained.ranges[:, 1]).all()


@pytest.mark.parametrize("classes", [0, 3])
def test_formulas_give_one_small_network_that_is_nearly_as_good(classes):
    data, fresh = curved(300, classes), curved(4000, classes, seed=1)

    small, full = fit(data, formulas=True), fit(data)

    assert small.predictor.exportable
    assert sum(array.size for array in arrays(small.predictor.members)) < 20_000
    assert fresh_error(small, fresh) < 1.1 * fresh_error(full, fresh)
    assert error(data, small.outputs) > error(data, small.predictor.predict(data.x))
    assert small.full_outputs.shape == small.outputs.shape


def test_network_options_steer_the_networks():
    options = {"hidden": (7, 5), "activation": "tanh", "optimizer": "adam", "batch_size": 16}

    trained = fit(curved(200), epochs=9, loss="huber", **options)

    (network,) = trained.predictor.members
    assert [layer.weight.shape[1] for layer in network.nets[0].layers] == [7, 5, 1]
    assert network.activation == "tanh"
    assert trained.log.epoch.tolist() == list(range(1, 10))
    assert trained.log.loss.startswith("Huber")
