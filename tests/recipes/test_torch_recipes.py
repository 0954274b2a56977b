"""Each tutorial job, from options alone, against the same steps in plain torch."""

import gzip
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from torch import nn

import xlnn
from tests.support import sheet_frame

SGD = {"optimizer": "sgd", "lr": 0.01, "epochs": 100, "batch_size": "full"}
SPLIT = {"scale": "standard", "test_size": 0.2, "seed": 42}
SONAR = SGD | SPLIT | {"model": "perceptron", "momentum": 0.9, "batch_size": 32}


def tensor(values):
    return torch.tensor(np.asarray(values, np.float32))


def sgd(net, loss, x, y, *, lr=0.01, epochs=100, momentum=0, batch=None):
    """Train as the tutorials do, and return each epoch's mean loss over its batches."""
    optimizer, losses = torch.optim.SGD(net.parameters(), lr, momentum), []
    for _ in range(epochs):
        total = 0
        for rows in torch.randperm(len(x)).split(batch) if batch else [slice(None)]:
            optimizer.zero_grad()
            value = loss(net(x[rows]), y[rows])
            value.backward()
            optimizer.step()
            total += value.item() * len(y[rows])
        losses.append(total / len(y))
    return losses


def assert_same_losses(result, losses):
    assert result.loss_log["Epoch"].tolist() == list(range(1, len(losses) + 1))
    np.testing.assert_allclose(result.loss_log["Train loss"], losses, rtol=1e-3, atol=1e-7)


def assert_same_classifier(result, layers, x, y, **options):
    """Split 80/20, standardise by the training rows, and train with BCE on a final sigmoid."""
    train, test = train_test_split(np.arange(len(y)), test_size=0.2, random_state=42)
    x, y = tensor(StandardScaler().fit(x[train]).transform(x)), tensor(y)[:, None]
    torch.manual_seed(42)
    net = nn.Sequential(*(nn.Linear(*sizes) for sizes in layers), nn.Sigmoid())

    assert_same_losses(result, sgd(net, nn.BCELoss(), x[train], y[train], **options))
    held_out = result.predictions.query("Basis == 'held out'")
    assert held_out.index.tolist() == sorted(test)
    probabilities = net(x[sorted(test)]).detach()[:, 0]
    np.testing.assert_allclose(held_out.filter(like="P(").iloc[:, 1], probabilities, atol=1e-4)
    accuracy = (net(x[test]).round() == y[test]).double().mean().item()
    assert result.metrics["accuracy"] == pytest.approx(accuracy)


def scatters(path, sheet):
    charts = openpyxl.load_workbook(path)[sheet]._charts
    return [chart for chart in charts if chart.tagname == "scatterChart"]


def test_line(example):
    options = SGD | {"model": "linear", "lr": 0.1, "loss": "mse", "scale": "none", "test_size": 0}
    result = xlnn.fit(example("line.xlsx"), **options)

    torch.manual_seed(0)
    net, x = nn.Linear(1, 1), tensor([[1], [2], [3], [4]])
    assert_same_losses(result, sgd(net, nn.MSELoss(), x, 2 * x + 1, lr=0.1))
    predicted = result.predictions["Predicted y"].iloc[-1]
    assert predicted == pytest.approx(net(tensor([5])).item(), abs=1e-4)
    assert predicted == pytest.approx(11, abs=0.05)


def test_line_with_no_options(example):
    predictions = xlnn.fit(example("line.xlsx")).predictions
    assert predictions["Predicted y"].iloc[-1] == pytest.approx(11, abs=1e-3)


def test_temperatures(example):
    book = example("temperatures.xlsx")
    known = pd.read_excel(book, engine="openpyxl").dropna()
    options = {"model": "linear", "lr": 0.5, "epochs": 200, "scale": "minmax", "test_size": 0}
    result = xlnn.fit(book, loss="mse", **SGD | options)

    x, y = tensor(MinMaxScaler().fit_transform(known)).split(1, 1)
    torch.manual_seed(0)
    assert_same_losses(result, sgd(nn.Linear(1, 1), nn.MSELoss(), x, y, lr=0.5, epochs=200))
    new = result.predictions.query("Basis == 'new'")
    np.testing.assert_allclose(new["Predicted Fahrenheit"], [98.6, 212], atol=0.01)
    drawn_as_lines = [
        [not series.graphicalProperties.line.noFill for series in chart.series]
        for chart in scatters(book, "Temperatures summary")
        if chart.x_axis.title.tx.rich.p[0].r[0].t == "Celsius"
    ]
    assert any(False in lines and True in lines for lines in drawn_as_lines)


@pytest.mark.parametrize(
    ("options", "layers", "lowest", "highest"),
    [
        ({"model": "logistic"}, [(30, 1)], 0.965, 0.982),
        ({"model": "mlp", "hidden": 20, "activation": "none"}, [(30, 20), (20, 1)], 0.956, 0.974),
    ],
)
def test_tumours(example, options, layers, lowest, highest):
    result = xlnn.fit(example("tumours.xlsx"), loss="bce", **SGD, **SPLIT, **options)

    x, benign = load_breast_cancer(return_X_y=True)
    assert_same_classifier(result, layers, x, 1 - benign)
    assert lowest <= round(result.metrics["accuracy"], 3) <= highest


def fit_sonar(path, **options):
    read = pd.read_csv if path.suffix == ".csv" else partial(pd.read_excel, engine="openpyxl")
    rows = read(path, header=None)
    labels = rows.pop(60)
    result = xlnn.fit(path, **SONAR, **options)

    second = labels == max(labels)
    assert_same_classifier(result, [(60, 1)], rows.to_numpy(), second, momentum=0.9, batch=32)
    assert set(result.predictions[f"Predicted {result.target}"]) == set(labels)
    assert xlnn.load(result.output).classes == tuple(sorted(set(labels)))
    loss = next(name for name in result.sheets if name.endswith(" loss"))
    assert len(sheet_frame(openpyxl.load_workbook(result.output), loss)) == 100
    return result


@pytest.mark.parametrize("name", ["made_up_sonar.csv", "sonar.xlsx"])
def test_made_up_sonar_whose_missing_header_is_noticed(example, name):
    assert fit_sonar(example(name)).rows["read"] == 208


def test_real_sonar(shared, tmp_path):
    lines = gzip.decompress((shared / "accuracy/suite/sonar.csv.gz").read_bytes()).splitlines()
    path = tmp_path / "sonar.csv"
    path.write_bytes(b"\n".join(line.rpartition(b",")[0] for line in lines[1:]))  # without the fold

    assert round(fit_sonar(path, header="none").metrics["accuracy"], 2) >= 0.79


def test_two_blobs(example):
    book = example("blobs.xlsx")
    rows = pd.read_excel(book, engine="openpyxl")
    options = {"model": "mlp", "hidden": 10, "activation": "relu", "loss": "cross-entropy"}
    result = xlnn.fit(book, scale="none", test_size=0, **SGD, **options)

    x, y = tensor(rows[["x1", "x2"]]), torch.tensor(rows["Class"])
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(2, 10), nn.ReLU(), nn.Linear(10, 2))
    assert_same_losses(result, sgd(net, nn.CrossEntropyLoss(), x, y))
    assert result.predictions["Predicted Class"].tolist() == net(x).argmax(1).tolist()
    assert result.loss_log["Train accuracy"].notna().all()
    assert result.loss_log["Train accuracy"].iloc[-1] >= 0.98
    charts = scatters(book, "Blobs summary")
    by_class = [c for c in charts if c.x_axis.title.tx.rich.p[0].r[0].t == "x1" and c.legend]
    assert [len(chart.series) for chart in by_class] == [2]


def test_the_tutorials_own_class_trains_as_in_the_tutorial(example):
    class LogisticRegression(nn.Module):
        def __init__(self, n_input_features):
            super().__init__()
            self.linear = nn.Linear(n_input_features, 1)

        def forward(self, x):
            return torch.sigmoid(self.linear(x))

    result = xlnn.fit(example("tumours.xlsx"), model=LogisticRegression, **SGD, **SPLIT)

    x, benign = load_breast_cancer(return_X_y=True)
    assert_same_classifier(result, [(30, 1)], x, 1 - benign)
