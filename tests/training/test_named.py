"""The named models, against the same steps in plain torch and against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from torch import nn

from tests.training.tables import curved, error, fit, fresh_error, held_error, numbers
from xlnn.errors import OptionError, TrainingError

ACTIVATIONS = {
    "relu": nn.ReLU,
    "leaky-relu": nn.LeakyReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "silu": nn.SiLU,
    "gelu": nn.GELU,
    "none": nn.Identity,
}
LOSSES = {
    "mse": nn.MSELoss,
    "mae": nn.L1Loss,
    "huber": nn.HuberLoss,
    "bce": nn.BCEWithLogitsLoss,
    "cross-entropy": nn.CrossEntropyLoss,
}
OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "none": FunctionTransformer}


def plane(rows, classes=0):
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, 3)) * [1, 2, 0.5] + [0, 1, -1]
    y = x @ [1, -0.5, 2] + random.normal(size=rows)
    edges = np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1])
    return numbers(x, np.digitize(y, edges) if classes else y, classes)


@pytest.mark.parametrize(
    ("classes", "activation", "loss", "scale", "batch", "optimizer", "extra"),
    [
        (0, "relu", "mse", "standard", 16, "sgd", {"momentum": 0.9, "weight_decay": 0.01}),
        (0, "leaky-relu", "mae", "minmax", "full", "adam", {"weight_decay": 0.1}),
        (0, "tanh", "huber", "none", 10, "adamw", {"weight_decay": 0.1}),
        (2, "sigmoid", "bce", "standard", 16, "adamw", {}),
        (2, "silu", "cross-entropy", "minmax", "full", "sgd", {}),
        (3, "gelu", "cross-entropy", "standard", 1000, "adam", {}),
        (3, "none", "cross-entropy", "none", 16, "sgd", {}),
    ],
)
def test_every_option_gives_the_losses_of_plain_torch(
    classes, activation, loss, scale, batch, optimizer, extra
):
    data = plane(102, classes)  # 81 training rows, so the last batch has one
    options = {"activation": activation, "loss": loss, "scale": scale, "optimizer": optimizer}
    options |= {"hidden": (6, 4), "lr": 0.02, "epochs": 5, "batch_size": batch, **extra}
    trained = fit(data, model="mlp", test_size=0.2, seed=7, **options)

    rows, held = train_test_split(np.arange(102), test_size=0.2, random_state=7)
    x = torch.tensor(SCALERS[scale]().fit(data.x[rows]).transform(data.x)).float()
    y = data.y[:, None]
    y = torch.tensor(y if classes else SCALERS[scale]().fit(y[rows]).transform(y)).float()
    y, outputs = (y[:, 0].long(), classes) if loss == "cross-entropy" else (y, 1)
    torch.manual_seed(7)
    bend = ACTIVATIONS[activation]
    net = nn.Sequential(nn.Linear(3, 6), bend(), nn.Linear(6, 4), bend(), nn.Linear(4, outputs))
    stepper, losses = OPTIMIZERS[optimizer](net.parameters(), lr=0.02, **extra), []
    for _ in range(5):
        total, order = 0, torch.tensor(rows)
        for part in [order] if batch == "full" else order[torch.randperm(81)].split(batch):
            stepper.zero_grad()
            value = LOSSES[loss]()(net(x[part]), y[part])
            value.backward()
            stepper.step()
            total += value.item() * len(part)
        losses.append((total / 81, LOSSES[loss]()(net(x[held]), y[held]).item()))

    np.testing.assert_allclose(np.c_[trained.log.train, trained.log.validation], losses, rtol=2e-4)
    if classes:
        assert held_error(data, trained) == pytest.approx(losses[-1][1], rel=2e-4)


def test_linear_with_no_options_is_least_squares():
    data = plane(80)
    expected = LinearRegression().fit(data.x, data.y).predict(data.x * 3)

    predicted = fit(data, model="linear").predictor.predict(data.x * 3)

    np.testing.assert_allclose(predicted[:, 0], expected, atol=1e-3)


def test_logistic_with_no_options_is_near_scikit_learns():
    data = plane(400, 2)
    scaled = StandardScaler().fit_transform(data.x)
    expected = LogisticRegression().fit(scaled, data.y).predict_proba(scaled)

    predicted = fit(data, model="logistic").predictor.predict(data.x)

    np.testing.assert_allclose(predicted, expected, atol=0.01)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_mlp_with_no_options_learns_curves(classes):
    data = curved(500, classes)

    trained = fit(data, model="mlp", test_size=0.2)

    assert held_error(data, trained) < 0.85 * held_error(data, trained, trained.linear)


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw", "lbfgs"])
def test_each_optimizer_converges_with_no_other_option(optimizer):
    data = plane(200)
    best = LinearRegression().fit(data.x, data.y).predict(data.x)[:, None]

    trained = fit(data, model="perceptron", optimizer=optimizer, test_size=0)

    assert fresh_error(trained, data) < 1.01 * error(data, best)


def test_early_stopping_keeps_the_best_epoch_and_epochs_keeps_the_last():
    data = curved(80, 2)
    options = {"model": "mlp", "hidden": (64,), "lr": 0.05}

    stopped, exact = fit(data, **options), fit(data, epochs=60, test_size=0.3, **options)

    assert held_error(data, stopped) == pytest.approx(stopped.log.validation.min(), rel=0.05)
    assert stopped.log.validation[-1] > 1.1 * stopped.log.validation.min()
    assert exact.log.epoch.tolist() == list(range(1, 61))
    assert held_error(data, exact) == pytest.approx(exact.log.validation[-1], rel=1e-3)


@pytest.mark.parametrize("model", ["mlp", "auto"])
def test_the_test_rows_answers_have_no_part_in_the_model(model):
    data = curved(80, 2)
    trained = fit(data, model=model, test_size=0.3)
    garbled = replace(data, y=np.where(trained.held_out, data.y[::-1], data.y))

    np.testing.assert_array_equal(fit(garbled, model=model, test_size=0.3).outputs, trained.outputs)


@pytest.mark.parametrize("epochs", [None, 4, 200])
def test_a_loss_that_blows_up_is_an_error_with_a_remedy(epochs):
    data = numbers(np.arange(50) * 100, np.arange(50) * 7)

    with pytest.raises(TrainingError, match="Lower lr"):
        fit(data, model="linear", optimizer="sgd", lr=0.5, scale="none", epochs=epochs)


@pytest.mark.parametrize(
    ("classes", "options", "words"),
    [
        (0, {"model": "logistic"}, "Set model to linear"),
        (0, {"loss": "bce"}, "mse or mae or huber"),
        (3, {"model": "mlp", "loss": "bce"}, "cross-entropy"),
        (0, {"model": nn.Linear, "hidden": (3,)}, "Drop hidden"),
        (0, {"model": nn.Linear, "formulas": True}, "Drop formulas"),
        (0, {"model": "mlp", "hidden": (1000, 1000), "formulas": True}, "as formulas"),
        (0, {"device": "cuda:63"}, "Set device to cpu"),
        (0, {"folds": 50}, "30 or fewer"),
    ],
)
def test_an_option_that_cannot_be_obeyed_is_refused(classes, options, words):
    with pytest.raises(OptionError, match=words):
        fit(plane(30, classes), **options)


def test_an_own_module_trains_as_the_same_named_model_does():
    def module(inputs, outputs):
        return nn.Sequential(nn.Linear(inputs, 8), nn.ReLU(), nn.Linear(8, outputs))

    options = {"optimizer": "adam", "lr": 0.01, "epochs": 4, "test_size": 0.25}

    own = fit(curved(90, 3), model=module, **options)
    named = fit(curved(90, 3), model="mlp", hidden=(8,), **options)

    np.testing.assert_allclose(own.outputs, named.outputs, atol=1e-5)


def test_batch_norm_survives_a_last_batch_of_one_row():
    def module(inputs, outputs):
        return nn.Sequential(nn.Linear(inputs, 8), nn.BatchNorm1d(8), nn.Linear(8, outputs))

    data = plane(102)
    trained = fit(data, model=module, batch_size=16, epochs=15, test_size=0.2)

    assert held_error(data, trained) < 0.8 * held_error(data, trained, trained.naive)
