import random

import numpy as np
import pytest

from tests.expr.cases import CASES
from tests.expr.random_expressions import settled_expressions
from tests.expr.sample import COLUMNS, ROWS, VALUES, alike, plain, result
from xlnn.common.names import name_key
from xlnn.expr import evaluate, parse, with_totals_fixed


@pytest.mark.parametrize(("text", "answer"), CASES, ids=[ascii(text)[:60] for text, _ in CASES])
def test_a_spelling_gives_its_answer(text, answer):
    assert result(text) == alike(answer)


def test_random_expressions_agree_with_plain_python():
    for text, answer in settled_expressions(random.Random(0), ROWS, 1000):
        assert result(text) == alike(answer), text


@pytest.mark.parametrize(
    ("text", "dtype"),
    [("Cost * 2", "f8"), ("Cost > 1", bool), ("Start + 1", "M8[us]"), ("'a'", object), ("1", "f8")],
)
@pytest.mark.parametrize("rows", [0, 1, 6])
def test_the_result_is_one_plain_column(text, dtype, rows):
    values = {name: column[:rows] for name, column in VALUES.items()}

    column = evaluate(parse(text, list(COLUMNS)), values, rows)

    assert (column.dtype, column.shape) == (np.dtype(dtype), (rows,))


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Active", [0, 3, 4]),
        ("df[(df.Cost > 0.5) & (df['Qty'] > 1)]", [1, 5]),
        ("~Paid", [1, 3, 5]),
        ("Active & Paid", [0, 4]),
        ("Qty * 0 + 1", [0, 1, 2, 4, 5]),
    ],
)
def test_a_filter_reads_yes_or_no_columns_and_takes_a_blank_for_no(text, kept):
    assert result(text, condition=True) == [row in kept for row in range(6)]


@pytest.mark.parametrize(
    ("header", "typed"),
    [
        ("Speed [m/s]", "[Speed [m/s]]"),
        ("Speed [m/s]", "[@[Speed '[m/s']]]"),
        ("Owner's age", "[Owner’s age]"),
        ("Cost\n(net)", "`cost (NET)`"),
        ("Sepal.Length", "Sepal.Length"),
        ("Sepal.Length", "df.Sepal.Length.abs()"),
        ("2024", "[2024]"),
        ("2nd floor", "2nd floor"),
        ("Profit and loss", "Profit and loss"),
        ("Größe", "GRÖSSE"),
        ("价格", "row.价格"),
        ("Year", "year"),
        ("e", "e"),
        ("Row", "Row"),
        ("df", "df.abs()"),
        ("Math", "Math.abs()"),
        ("dt", "dt.abs()"),
        ("In", "[In]"),
    ],
)
def test_any_header_can_be_named(header, typed):
    expression = parse(f"{typed} + 1", ["Other", header])

    assert expression.columns == {header}
    assert evaluate(expression, {header: np.array([2.0])}, 1).tolist() == [3.0]


def test_an_exact_header_wins_over_its_near_twin():
    assert parse("a_b + AB", ["a b", "A B", "a_b", "AB"]).columns == {"a_b", "AB"}


def test_headers_match_whatever_their_case_and_spacing():
    assert (
        len(set(map(name_key, ["Unit Price", "unit\nprice ", "UNIT\xa0PRICE", "UnitPrice"]))) == 1
    )
    assert name_key("Unit Price") != name_key("Unit Prices")


@pytest.mark.parametrize(
    "text", ["(Cost - df.Cost.mean()) / STDEV(Cost)", "Start.max() - Start", "Qty - (Qty).min()^2"]
)
def test_with_its_totals_fixed_a_row_no_longer_depends_on_the_others(text):
    fixed = with_totals_fixed(parse(text, list(COLUMNS)), VALUES)
    second_row = {name: column[1:2] for name, column in VALUES.items()}

    assert not fixed.totals
    assert plain(evaluate(parse(fixed.text, list(COLUMNS)), second_row, 1)) == result(text)[1:2]


@pytest.mark.parametrize("text", ['=IF(Grade = "X", 0, Grade * 2)', "lambda r: r.Grade * 2"])
def test_a_lone_new_row_is_not_taken_for_a_slip(text):
    fixed = with_totals_fixed(parse(text, list(COLUMNS)), VALUES)
    only_x = {"Grade": VALUES["Grade"][2:3]}

    assert plain(evaluate(parse(fixed.text, ["Grade"]), only_x, 1)) == result(text)[2:3]
    assert with_totals_fixed(fixed, VALUES).text == fixed.text
