"""Which rows are held out, and that the error on them is the error on new rows."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import train_test_split

from tests.training.tables import curved, error, fit, fresh_error, held_error, held_out_by, numbers
from xlnn.errors import DataError, OptionError
from xlnn.settings import Settings
from xlnn.table.validation import Validation
from xlnn.training.base import Dataset
from xlnn.training.splits import make_plan, shared_fold
from xlnn.training.train import quick_outputs


@pytest.mark.parametrize(("rows", "share", "seed"), [(10, 0.2, 0), (569, 0.2, 42), (33, 0.45, 5)])
def test_one_split_is_scikit_learns(rows, share, seed):
    (split,) = make_plan(held_out_by(curved(rows), test_size=share, seed=seed)).splits

    train, test = train_test_split(np.arange(rows), test_size=share, random_state=seed)

    assert (split.train.tolist(), split.held.tolist()) == (train.tolist(), test.tolist())


@pytest.mark.parametrize("options", [{}, {"model": "mlp", "epochs": 3}])
def test_the_test_rows_never_reach_the_model(options):
    data = curved(120)
    first = fit(data, test_size=0.25, **options)
    x, y = data.x.copy(), data.y.copy()
    x[first.held_out, :4] *= 1000
    y[first.held_out] -= 500

    second = fit(replace(data, x=x, y=y), test_size=0.25, **options)

    np.testing.assert_array_equal(first.predictor.predict(x), second.predictor.predict(x))


def test_folds_hold_each_row_out_once_and_share_out_a_rare_class():
    data = numbers(np.arange(200), np.arange(200) < 10, 2)

    splits = make_plan(data).splits

    assert sorted(np.concatenate([split.held for split in splits])) == list(range(200))
    assert [data.y[split.held].sum() for split in splits] == [2] * 5
    assert not any(np.isin(split.held, split.train).any() for split in splits)


@pytest.mark.parametrize("options", [{}, {"test_size": 0.3}])
@pytest.mark.parametrize("classes", [0, 2])
def test_repeated_rows_of_noise_do_not_look_predictable(classes, options):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(100, 5)), random.normal(size=100)
    order = random.permutation(400) % 100
    data = numbers(x[order], (y > 0 if classes else y)[order], classes)

    trained = fit(data, **options)

    assert held_error(data, trained) > 0.93 * held_error(data, trained, trained.naive)
    assert "Repeated rows" in trained.validation


def test_rows_that_are_equal_by_chance_are_not_held_out_together():
    random = np.random.default_rng(0)
    level = random.integers(3, size=600)
    data = Dataset(level[:, None] * 1.0, ("category",), (random.random(600) < level / 2) * 1.0, 2)

    assert held_error(data, fit(data)) < np.log(2) / 3 + 0.04


@pytest.mark.parametrize("options", [{}, {"test_size": 0.3}])
def test_groups_are_held_out_whole(options):
    random = np.random.default_rng(0)
    groups = random.integers(50, size=400)
    x = random.normal(size=(50, 3))[groups] + random.normal(0, 0.01, (400, 3))
    data = numbers(x, random.normal(size=50)[groups] + random.normal(0, 0.1, 400), groups=groups)

    trained = fit(data, **options)

    assert held_error(data, trained) > 0.85 * held_error(data, trained, trained.naive)
    assert not options or not np.isin(groups[trained.held_out], groups[~trained.held_out]).any()


def days(first, last):
    day = 44000.0 + np.arange(first, last)
    y = 0.01 * (day - 44000) + 3 * np.sin(day * 2 * np.pi / 365.25) + 2 * (day % 7 < 2)
    y += np.random.default_rng(first).normal(0, 0.3, len(day))
    return Dataset(day[:, None], ("date",), y, 0, Validation(time=day))


def test_forward_folds_train_on_earlier_rows_only():
    time = np.random.default_rng(0).integers(30, size=200) * 1.0

    splits = make_plan(held_out_by(curved(200), time=time)).splits

    assert len(splits) == 5
    assert all(time[split.train].max() < time[split.held].min() for split in splits)


def test_trend_season_and_weekday_carry_on_into_the_future():
    data = days(0, 1100)

    trained = fit(data)

    assert fresh_error(trained, days(1100, 1280)) < 0.5
    assert held_error(data, trained) < 0.6


@pytest.mark.parametrize("options", [{}, {"test_size": 0.2}, {"model": "mlp", "test_size": 0.2}])
def test_the_model_for_new_rows_learns_from_the_latest_rows(options):
    random = np.random.default_rng(0)
    time = np.arange(300.0)
    new_product = (time >= 270) & (time % 2 == 0)
    x = np.c_[random.normal(size=300), new_product]
    data = numbers(x, x[:, 0] + 10 * new_product + random.normal(0, 0.3, 300), time=time)

    trained = fit(data, **options)

    assert trained.outputs[new_product].mean() < 5
    assert trained.predictor.predict(np.array([[0.0, 1.0]]))[0, 0] > 7


def test_the_time_of_day_is_learnt():
    random = np.random.default_rng(0)
    moment = 45000 + random.random(400) * 60
    y = 5 * (moment % 1 > 0.75) + random.normal(0, 0.3, 400)
    data = Dataset(moment[:, None], ("date",), y, 0)

    assert held_error(data, fit(data)) < 0.8


@pytest.mark.parametrize("model", ["auto", "linear"])
def test_test_size_zero_holds_nothing_out(model):
    trained = fit(curved(60), model=model, test_size=0)

    assert not trained.held_out.any()
    np.testing.assert_allclose(trained.outputs, trained.predictor.predict(curved(60).x))


def test_baselines_and_quick_outputs_are_held_out_alike():
    data = held_out_by(curved(200), folds=2)
    trained = fit(data, model="linear")
    first, second = make_plan(data).splits

    outputs, held = quick_outputs(data, Settings())

    np.testing.assert_allclose(trained.naive[first.held], data.y[second.held].mean())
    np.testing.assert_allclose(trained.predict_held_out(np.arange(200), data.x), trained.outputs)
    assert held.all()
    assert error(data, outputs) < error(data, trained.linear) < error(data, trained.naive)


@pytest.mark.parametrize(
    ("data", "options", "kind", "words"),
    [
        (numbers([1], [1]), {}, DataError, "Only 1 row"),
        (numbers([1, 2], [1, 2]), {"test_size": 0.9}, OptionError, "left to train"),
        (numbers([1, 2, 3], [1, 2, 4], groups=np.zeros(3, int)), {}, DataError, "only 1 group"),
        (numbers([1, 2, 3], [1, 2, 4], time=np.ones(3)), {}, DataError, "two different times"),
    ],
)
def test_rows_that_cannot_be_split_say_why(data, options, kind, words):
    with pytest.raises(kind, match=words):
        fit(data, **options)


def test_the_targets_of_a_long_table_keep_the_folds_that_they_share():
    x = np.random.default_rng(0).random((60_000, 1))
    labelled = [np.ones(len(x), bool), x[:, 0] > 0.1]
    datasets = [Dataset(x[rows], ("number",), x[rows, 0], 0) for rows in labelled]

    fold = shared_fold(datasets, labelled, Validation())

    for data, rows in zip(datasets, labelled, strict=True):
        plan = make_plan(replace(data, validation=Validation(fold=fold[rows])))
        assert (plan.fold == fold[rows]).all()
