"""Importance on a very wide, made-up table."""

import numpy as np
import pandas as pd

import xlnn


def test_the_inputs_that_matter_are_found_among_very_many():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(900, 450)).round(2)).add_prefix("Band ")
    frame["Yield"] = 3 * frame["Band 7"] + 2 * frame["Band 8"] - 2 * frame["Band 449"]
    shares = xlnn.load(xlnn.fit(frame, model="linear")).heads[0].importance
    np.testing.assert_allclose(np.take(shares, [7, 8, 449]), np.array([9, 4, 4]) / 17, atol=0.12)
    assert np.take(shares, [7, 8, 449]).sum() > 0.99
