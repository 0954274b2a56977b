"""The search, on a problem whose optimum is known exactly."""

from types import SimpleNamespace

import numpy as np
import pytest

from xlnn.optimization.search import Costs, minimize
from xlnn.optimization.variables import Variable

WIDTH, RADIUS, GAIN = 8, 0.12, 0.09
NUMBER = SimpleNamespace(kind="number")  # all that the search needs to know of an input


@pytest.mark.parametrize("seed", range(6))
def test_every_seed_finds_the_best_of_many_separate_pockets(seed):
    """Small balls are allowed. A limit holds only at one edge of the best, far from its centre."""
    centres = np.random.default_rng(0).uniform(0.2, 0.8, (150, WIDTH)).round(3)
    best = centres[:, 0].argmin()
    needed = np.where(centres[:, 0] > 0.5, 0, 3 * GAIN)
    needed[best] = GAIN

    def judge(points):
        distances = np.linalg.norm(points[:, None] - centres, axis=2)
        nearest = distances.argmin(1)
        violation = (distances.min(1) / RADIUS - 1).clip(0)
        violation += 2 * (needed[nearest] - (points - centres[nearest])[:, 1]).clip(0)
        return Costs(
            np.where(violation > 0, 1e6 + violation, points[:, 0]), points[:, 0], violation
        )

    variables = [Variable(NUMBER, column, 3, 0, 1) for column in centres.T]
    found = minimize(judge, variables, centres, np.random.default_rng(seed))

    optimum = centres[best, 0] - np.sqrt(RADIUS**2 - GAIN**2)
    assert found.costs[0] == pytest.approx(optimum, abs=0.01)
