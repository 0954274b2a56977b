"""Expressions over columns and predictions agree with the same sums in pandas."""

import numpy as np
import pytest

import xlnn
from tests.made_up import trials
from tests.support import workbook
from xlnn.model.expressions import ModelExpression
from xlnn.table import from_frame


@pytest.fixture(scope="module")
def worked_out():
    frame = trials(rows=60).drop(columns="Cost").rename(columns={"Time": "Time (min)"})
    book = workbook(Trials=frame)
    xlnn.fit(book, target="Yield,Grade")
    model = xlnn.load(book)
    scored = model.score(from_frame(frame, dict(model.types)))

    def numbers(text):
        parsed = ModelExpression.parse(text, list(frame), [head.target for head in model.heads])
        return parsed.numbers(scored.table, scored.predictions)

    return numbers, frame.join(model.predict(frame))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Predicted Yield * Temp", lambda t: t["Predicted Yield"] * t["Temp"]),
        ("High - low yield", lambda t: t["High Yield"] - t["Low Yield"]),
        ("P(Pass) * Temp", lambda t: t["P(Grade = Pass)"] * t["Temp"]),
        ('1 - p(grade=="Pass")', lambda t: t["P(Grade = Fail)"]),
        ("Yield", lambda t: t["Yield"].fillna(t["Predicted Yield"])),
        ("time (min)", lambda t: t["Time (min)"]),
        ('Predicted Grade = "Pass"', lambda t: t["Predicted Grade"] == "Pass"),
    ],
)
def test_an_expression_names_columns_and_predictions(worked_out, text, expected):
    numbers, table = worked_out
    assert np.allclose(numbers(text), expected(table))


@pytest.mark.parametrize(
    ("text", "message"),
    [("P(Pas)", r"Did you mean 'P\(Pass\)'"), ("Grade", "gives text"), ("prediction", "no column")],
)
def test_what_gives_no_one_number_is_refused(worked_out, text, message):
    with pytest.raises(xlnn.ExpressionError, match=message):
        worked_out[0](text)
