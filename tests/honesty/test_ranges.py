"""A range widens for what its row lacks, by as much as it takes and no more."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pytest

import xlnn
from tests.honesty.tables import accounts, houses, random_walk, rng, tried, with_blank_answers
from tests.report.what_if.tables import differences
from tests.support import labelled_row

FRESH = houses(1, 1000)


def widths(result, rows):
    predicted = xlnn.load(result).predict(rows)
    return (predicted.High - predicted.Low).to_numpy()


@pytest.fixture(scope="module", params=["auto", "linear"])
def prices(request):
    return xlnn.fit(houses(0, 400), model=request.param)


@pytest.mark.parametrize(
    "lack",
    [
        {},
        {"Area": np.nan},
        {"Rooms": np.nan},
        {"Town": None},
        {"Town": "Elsewhere"},
        dict.fromkeys(["Area", "Rooms", "Town"]),
    ],
    ids=str,
)
def test_nine_in_ten_are_covered_whatever_a_row_lacks(prices, lack):
    assert 0.83 < tried(prices, FRESH.assign(**lack)).covered < 0.98


def graded(table, cuts):
    return table.assign(Price=[f"Band {band}" for band in np.digitize(table.Price, cuts)])


@pytest.mark.parametrize("cuts", [[320e3], [440e3], [250e3, 380e3]], ids=["even", "rare", "three"])
def test_probabilities_are_no_surer_than_they_are_right_without_the_main_input(cuts):
    model, fresh = xlnn.load(xlnn.fit(graded(houses(0, 300), cuts))), graded(FRESH, cuts)

    chances = model.predict(fresh.assign(Area=np.nan)).filter(like="P(")

    shares = fresh.Price.value_counts(normalize=True).sort_index()
    assert chances.mean().tolist() == pytest.approx(shares.tolist(), abs=0.08)
    right = chances.idxmax(axis=1) == "P(" + fresh.Price + ")"
    assert chances.max(axis=1).mean() < right.mean() + 0.08


def test_inputs_that_stand_in_for_each_other_cost_more_together_than_apart():
    def twice(table):
        return table.assign(Floor=table.Area + rng(0).normal(0, 3, len(table)))[["Floor", *table]]

    result = xlnn.fit(twice(houses(0, 400)), model="mlp")

    assert tried(result, twice(FRESH).assign(Area=np.nan, Floor=np.nan)).covered > 0.82


def test_blanks_in_training_show_what_a_blank_costs():
    known = houses(0, 400)
    result = xlnn.fit(known.assign(Area=known.Area.where(known.index % 8 > 0)))

    assert tried(result, FRESH.assign(Area=np.nan)).covered > 0.8
    assert 0.83 < tried(result, FRESH).covered < 0.96


def test_a_curve_beyond_the_training_range():
    def orders(low, high):
        random = rng(low)
        price, count = random.uniform(5, 50, 300).round(2), random.integers(low, high, 300)
        total = price * count * random.normal(1, 0.02, 300)
        return pd.DataFrame({"Price": price, "Count": count, "Total": total.round(2)})

    result, far = xlnn.fit(orders(1, 20)), orders(25, 40)

    found = tried(result, far)
    assert found.covered > 0.7
    assert widths(result, far).mean() < 12 * found.miss


def test_a_true_line_keeps_a_narrow_range_beyond_the_training_range(prices):
    far = FRESH.assign(Area=FRESH.Area + 100, Price=FRESH.Price + 200_000)

    assert tried(prices, far).covered > 0.85
    assert widths(prices, far).mean() < 3 * widths(prices, FRESH).mean()


def test_the_range_of_a_random_walk_grows_with_the_lead_and_does_not_explode():
    table = random_walk(0, 590)

    result = xlnn.fit(with_blank_answers(table[:500], table[500:]))

    found = widths(result, table[500:].assign(Promo=5))
    assert 1.5 * found[0] < found[-1] < 3 * (2 * 1.645 * 2 * np.sqrt(90))


def test_the_verdict_says_when_the_rows_to_predict_are_harder():
    fresh = FRESH[:200].assign(Area=FRESH.Area.where(FRESH.index % 2 == 0))

    result = xlnn.fit(with_blank_answers(houses(0, 400), fresh))

    (sentence,) = (line for line in result.verdict if "harder" in line)
    expected = float(sentence.split("about ")[1].split()[0].replace(",", ""))
    assert expected == pytest.approx(tried(result, fresh).miss, rel=0.3)


def test_the_sheets_and_the_stored_model_give_the_same_ranges(make_book, libreoffice, tmp_path):
    history = accounts(20)
    history.insert(2, "Calls", rng(0).integers(0, 20, len(history)))
    history["Sales"] += 9 * history.Calls
    later = dt.datetime(2024, 6, 1)
    typed = [
        {"Customer": "C03", "Month": later, "Calls": None},
        {"Customer": "C03", "Month": dt.datetime(2023, 9, 1), "Calls": 45},
        {"Customer": "Newcomer", "Month": later, "Calls": 5},
    ]
    path = make_book(D=history)
    xlnn.fit(path, formulas=True)
    expected = xlnn.load(path).predict(pd.DataFrame(typed)).drop(columns="Note")
    book = openpyxl.load_workbook(path)
    for number, row in enumerate(typed):
        sheet = book.copy_worksheet(book["D what if"])
        sheet.title = str(number)
        for label, value in row.items():
            labelled_row(sheet, label)[0].value = value
    book.save(path)

    (result,) = libreoffice([path], tmp_path / "recalculated")

    book = openpyxl.load_workbook(result, data_only=True)
    for number, row in expected.iterrows():
        shown = [labelled_row(book[str(number)], name)[0].value for name in row.index]
        assert not differences(shown, row)
    known, _, stranger = expected.High - expected.Low
    assert stranger > 4 * known
