"""Modules as tutorials write them are built, and their mistakes are named before training."""

import copy
import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from xlnn.errors import XlnnError
from xlnn.training.own_module.build import build, export

X = torch.randn(40, 4, generator=torch.Generator().manual_seed(3))


class Ends(nn.Module):
    def __init__(self, outputs, ending):
        super().__init__()
        self.layer, self.ending = nn.Linear(4, outputs), ending

    def forward(self, x):
        self.last_scores = self.layer(x)
        return self.ending(self.last_scores)


@pytest.mark.parametrize(
    "factory",
    [
        nn.Linear,
        nn.LazyLinear,
        lambda a, b, /: nn.Linear(a, b),
        lambda n_input_features: nn.Linear(n_input_features, 3),
        lambda n: nn.Linear(n, 3),
        lambda: nn.Linear(4, 3),
        lambda num_classes, input_dim: nn.Linear(input_dim, num_classes),
        lambda num_classes: nn.Linear(4, num_classes),
        lambda *, D_in=784, hidden_size=9, D_out=10: nn.Linear(D_in, D_out + hidden_size - 9),
        lambda width=3, **_: nn.Linear(4, width),
        "torch.nn:Linear",
    ],
)
def test_constructors_get_their_sizes_and_plain_torchs_weights(factory):
    torch.manual_seed(5)
    module = build(factory, 4, 3, classify=True)
    drawn_next = torch.rand(1)

    torch.manual_seed(5)
    assert torch.equal(module(X), nn.Linear(4, 3)(X))
    assert torch.rand(1) == drawn_next


def test_an_instance_keeps_its_weights_and_is_left_unchanged():
    own = nn.Sequential(nn.BatchNorm1d(4), Ends(1, torch.clone)).eval()
    expected, before = own(X), copy.deepcopy(own.state_dict())

    module = build(own, 4, 1)
    assert torch.equal(module.eval()(X), expected)
    module.train()(X).sum().backward()
    with torch.no_grad():
        for weight in module.parameters():
            weight -= weight.grad

    assert not own.training
    assert all(torch.equal(before[key], value) for key, value in own.state_dict().items())


def two(p):
    return torch.cat([1 - p, p], 1)


@pytest.mark.parametrize(
    ("width", "ending", "probabilities"),
    [
        (1, torch.clone, lambda z: two(z.sigmoid())),
        (1, torch.sigmoid, lambda z: two(z.sigmoid())),
        (1, lambda z: 1 / (1 + torch.exp(-z)).squeeze(), lambda z: two(z.sigmoid())),
        (2, torch.clone, lambda z: z.softmax(1)),
        (2, nn.Softmax(1), lambda z: z.softmax(1)),
        (3, nn.Softmax(1), lambda z: z.softmax(1)),
        (3, nn.LogSoftmax(1), lambda z: z.softmax(1)),
        (3, nn.Sigmoid(), lambda z: z.softmax(1)),
        (3, nn.ReLU(), lambda z: z.relu().softmax(1)),
    ],
)
def test_a_modules_own_sigmoid_or_softmax_is_not_applied_twice(width, ending, probabilities):
    own = Ends(width, ending)
    expected = probabilities(own.layer(X)).detach()
    for outputs in (1, 2) if width < 3 else (3,):
        module = build(own, 4, outputs, classify=True)
        for scores in (module(X).detach(), torch.tensor(export(module, 4)(X.numpy()))):
            found = two(scores.sigmoid()) if outputs == 1 else scores.softmax(1)
            np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_final_sigmoid_gives_the_tutorials_loss_and_gradient():
    own, y = Ends(1, torch.sigmoid), (X[:, :1] > 0).float()
    module = build(own, 4, 1, classify=True)

    ours = functional.binary_cross_entropy_with_logits(module(X), y)
    theirs = nn.BCELoss()(own(X), y)
    (ours + theirs).backward()

    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(next(module.parameters()).grad, own.layer.weight.grad)


def test_a_very_sure_module_is_stored_with_finite_scores():
    own = Ends(1, torch.sigmoid)
    own.layer.weight.data *= 500
    scores = export(build(own, 4, 1, classify=True), 4)(X.numpy())
    assert np.isfinite(scores).all()
    assert np.array_equal(scores > 0, own(X) > 0.5)


def test_a_final_sigmoid_stays_in_a_regression():
    own = Ends(1, torch.sigmoid)
    assert torch.equal(build(own, 4, 1)(X), own(X))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nn.Linear(30, 1), r"failed on 7 rows of 4 inputs: .*shapes.*takes \(inputs, outputs\)"),
        (nn.Linear(4, 2), r"returns the shape \[7, 2\].*needs \[7, 1\]"),
        (Ends(1, torch.sum), r"returns the shape \[\]"),
        (Ends(1, lambda z: (z, z)), "one float tensor, not tuple"),
        (Ends(1, lambda z: z.argmax(1)), "one float tensor, not torch.int64"),
        (Ends(1, torch.detach), "no weights to train"),
        (Ends(1, lambda z: z.exp().mul_(2)), "while its gradients"),
        (Ends(1, lambda z: z.nope), r"test_build.py, line \d+\): AttributeError"),
        (Ends(1, lambda z: z - z.mean()), "cannot be stored"),
        (lambda: 1 / 0, "while it was built.*ZeroDivisionError"),
        (lambda: sys.exit(3), "while it was built.*SystemExit"),
        (lambda: [nn.ReLU()], "gives a list, not a torch.nn.Module"),
        (lambda inputs, hidden: None, r"takes \(inputs, hidden\).*default values"),
        (lambda a, b, c: None, "default values"),
        ("no_such_file:Net", "no Python module 'no_such_file'"),
        ("torch.nn:Linnear", "has no 'Linnear'. Did you mean 'Linear'"),
        ("math:pi", "gives a float"),
    ],
)
def test_mistakes_are_named(model, message):
    with pytest.raises(XlnnError, match=message):
        build(model, 4, 1)


def test_files_in_the_current_folder_are_found(tmp_path, monkeypatch):
    (tmp_path / "good_nets.py").write_text("from torch.nn import Linear as Net\n")
    (tmp_path / "bad_nets.py").write_text("\nimport not_installed\n")
    monkeypatch.chdir(tmp_path)
    path = list(sys.path)

    assert build("good_nets:Net", 4, 2)(X).shape == (40, 2)
    with pytest.raises(XlnnError, match=r"imported \(bad_nets.py, line 2\).*not_installed"):
        build("bad_nets:Net", 4, 2)
    assert sys.path == path
