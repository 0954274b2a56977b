"""Seeds, threads, interruption and the time limit."""

import itertools
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info
from torch import nn

from tests.training.tables import curved, fit, fresh_error, held_error
from xlnn.settings import Settings
from xlnn.training.train import train


def dropout(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 8), nn.Dropout(), nn.Linear(8, outputs))


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def surroundings():
    pools = [pool["num_threads"] for pool in threadpool_info()]
    states = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
    return torch.get_num_threads(), pools, states, threading.active_count(), torch.is_grad_enabled()


@pytest.mark.parametrize(
    "options", [{}, {"model": "mlp", "epochs": 2}, {"model": dropout, "epochs": 2}]
)
def test_the_seed_alone_decides_the_numbers_and_the_caller_is_undisturbed(options, threads):
    threads(1)
    first = fit(curved(100), **options).outputs
    threads(3)
    torch.manual_seed(99)
    before = surroundings()

    again, other = (fit(curved(100), seed=seed, **options).outputs for seed in (0, 1))

    assert surroundings() == before
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_progress_comes_on_the_callers_thread_and_an_interrupt_ends_all_work(threads):
    threads(2)
    before, callers = surroundings(), []

    def progress(share, epoch, loss):
        callers.append(threading.current_thread())
        if len(callers) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(curved(2000), Settings(), progress)

    assert callers == [threading.current_thread()] * 2
    assert surroundings() == before


@pytest.mark.parametrize("options", [{}, {"formulas": True}, {"model": "mlp", "epochs": 10_000}])
def test_the_time_limit_stops_training_with_a_usable_model(options, threads, monkeypatch):
    threads(1)
    ticks, data = itertools.count(), curved(1000)
    monkeypatch.setattr(time, "perf_counter", lambda: next(ticks) / 25)

    trained = fit(data, time_limit=4, **options)

    assert time.perf_counter() <= 4.4
    assert "time limit of 4 seconds" in trained.warnings[0]
    naive = held_error(data, trained, trained.naive)
    assert max(held_error(data, trained), fresh_error(trained, curved(500, seed=1))) < 0.8 * naive


@pytest.mark.parametrize("options", [{}, {"model": "linear"}, {"formulas": True}])
def test_no_time_at_all_still_gives_a_model(options):
    assert np.isfinite(fit(curved(200), time_limit=1e-6, **options).outputs).all()


def test_training_imports_nothing_slow():
    script = """
import sys
from tests.training.tables import curved, fit
for model in ("auto", "linear", "mlp"):
    fit(curved(60), model=model)
print(*{"torch._dynamo", "sklearn", "scipy", "pandas", "sympy"} & set(sys.modules))
"""
    root = __file__.rsplit("tests", 1)[0]
    found = subprocess.run(
        [sys.executable, "-c", script], cwd=root, capture_output=True, check=True
    )

    assert found.stdout.strip() == b""
