"""A review finds each row's answer in the target's own column."""

import numpy as np
import pandas as pd

import xlnn


def test_a_header_that_only_looks_like_the_targets_is_not_taken_for_the_answers():
    area = np.random.default_rng(0).uniform(20, 90, 120)
    frame = pd.DataFrame({"Area": area, "Net Rent": 1_000 - area, "NetRent": 12 * area})
    fitted = xlnn.fit(frame[:60], target="NetRent", features="Area", model="linear")

    scored = xlnn.predict(frame[60:], model_from=fitted)

    assert scored.attrs["achieved"]["mae"] < 1
