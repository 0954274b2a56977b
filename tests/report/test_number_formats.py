"""Sentences and axes show a column's numbers on the scale that its own cells do."""

import re

import numpy as np
import pandas as pd
import pytest

import xlnn
from tests.support import sheet_text, workbook


@pytest.mark.parametrize(("number_format", "scale"), [('0.0"%"', 1), ("0.0%", 100)])
def test_a_percent_sign_that_is_only_text_does_not_multiply_by_100(number_format, scale):
    shown = np.linspace(10, 20, 60)
    book = workbook(V2=pd.DataFrame({"Moisture": shown / scale, "Yield": 3 * shown + 5}))
    for (cell,) in book["V2"]["A2:A61"]:
        cell.number_format = number_format

    xlnn.fit(book, model="linear", formulas=True)
    best = xlnn.optimize(book, goal="Yield max")

    assert re.search(r"Moisture = 20\b", best.verdict[0])
    assert re.search(r"\b10%? to 20\b", sheet_text(book, "V2 what if"))
    assert not re.search(r"\d{4}\.\d%", sheet_text(book, "V2 summary"))
