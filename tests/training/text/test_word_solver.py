"""The word model's hand-written descent must end where autograd finds no slope."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from xlnn.model.text.ngrams import Bags
from xlnn.training.options import TrainingOptions
from xlnn.training.runtime import Runtime
from xlnn.training.text.design import Design, SparseBlock
from xlnn.training.text.solver import Objective, Solver

ROWS, TEXTS, NGRAMS, PENALTY = 60, 40, 30, 0.5


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(
    ("outputs", "logistic", "loss"),
    [
        (1, False, lambda *pair, **how: functional.mse_loss(*pair, **how) / 2),
        (1, True, functional.binary_cross_entropy_with_logits),
        (4, True, functional.cross_entropy),
    ],
    ids=["value", "two classes", "four classes"],
)
def test_each_split_reaches_the_least_loss_of_its_own_rows(outputs, logistic, loss, scaled):
    rng = np.random.default_rng(0)
    counts = np.float32(rng.random((TEXTS, NGRAMS)) * (rng.random((TEXTS, NGRAMS)) < 0.2))
    owner, ngram = counts.nonzero()
    starts = np.searchsorted(owner, np.arange(TEXTS + 1))
    bags = Bags(starts, np.int32(ngram), counts[owner, ngram], np.zeros(TEXTS), NGRAMS)
    text, dense = rng.integers(TEXTS, size=ROWS), torch.tensor(rng.random((ROWS, 2))).float()
    x = torch.cat([torch.tensor(counts[text]), dense], 1)
    y = torch.eye(max(outputs, 2))[rng.integers(max(outputs, 2), size=ROWS), :outputs]
    trained = torch.tensor(rng.random((ROWS, 2, 1)) < 0.7).float()
    scale = torch.tensor(rng.uniform(0.5, 2, (NGRAMS + 2, 2, 1))).float() if scaled else None
    design, runtime = Design([SparseBlock(bags, text)], dense), Runtime(TrainingOptions(), None, 1)
    solver = Solver(design, trained, runtime, rng)

    weights = solver.solve(Objective(y, logistic, PENALTY, 60, scale)).clone().requires_grad_()

    total = PENALTY / 2 * (weights / (scale if scaled else 1)).square().sum()
    for split, baseline in enumerate(solver.baseline(y, logistic)):
        rows = trained[:, split, 0] > 0
        total += loss(x[rows] @ weights[:, split] + baseline, y[rows], reduction="sum")
    total.backward()
    assert weights.abs().max() > 0.1
    assert weights.grad.abs().max() < 1e-3
