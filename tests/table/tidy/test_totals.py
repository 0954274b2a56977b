"""Rows that sum up others are left out, and rows that only look as if they might are kept."""

import random
import statistics

import pytest
import xlsxwriter

from tests.table.helpers import HEADER, assert_reads_as, sales, table, total, warnings

ROWS = sales()
GROUPS = [ROWS[:7], ROWS[7:9], ROWS[9:20], ROWS[20:]]


@pytest.mark.parametrize("label", ["Total", "GRAND TOTAL:", "Gesamt", "合计", "Iomlán", None])
def test_totals_and_subtotals_in_any_language_or_none(label):
    assert_reads_as([HEADER, *ROWS, total(ROWS, label)], ROWS)
    assert_reads_as([HEADER, total(ROWS, label), *ROWS], ROWS)
    beneath = [row for group in GROUPS for row in (*group, total(group, label))]
    assert_reads_as([HEADER, *beneath, [], total(ROWS, label)], ROWS)
    above = [row for group in GROUPS for row in (total(group, label), *group)]
    assert_reads_as([HEADER, *above], ROWS)


def test_subtotals_within_subtotals():
    rows = [HEADER]
    for first, second in (GROUPS[:2], GROUPS[2:]):
        rows += [*first, total(first), *second, total(second), total(first + second)]
    assert_reads_as([*rows, total(ROWS)], ROWS)


@pytest.mark.parametrize("label", ["{}", "{} Total"])
def test_a_total_for_each_label_beneath_unsorted_rows(label):
    regions = ("North", "South", "East")
    sums = [total([row for row in ROWS if row[0] == r], label.format(r)) for r in regions]
    assert_reads_as([HEADER, *ROWS, [], *sums, total(ROWS)], ROWS)


def test_a_total_of_one_column_or_rounded_or_beside_an_average():
    _, _, units, price, amount = total(ROWS)
    for last in (
        [None, None, None, None, amount],
        ["Total", None, units, round(price), round(amount)],
        ["Total", None, units, price / len(ROWS), amount],
        [None, None, None, "Total:", amount],
    ):
        assert_reads_as([HEADER, *ROWS, last], ROWS)


def test_an_unlabelled_total_in_a_table_of_numbers():
    rows = [row[2:] for row in ROWS]
    assert_reads_as([HEADER[2:], *rows, total(ROWS)[2:]], rows, HEADER[2:])


def test_statistics_beneath_the_table():
    measures = {"Average": statistics.mean, "Min": min, "Max": max, "St dev": statistics.stdev}
    beneath = [
        [name, None, *(measure([row[column] for row in ROWS]) for column in (2, 3, 4))]
        for name, measure in measures.items()
    ]
    assert_reads_as([HEADER, *ROWS, total(ROWS), *beneath], ROWS)


@pytest.mark.parametrize("label", ["Total", None])
def test_formulas_show_a_total_whatever_value_is_saved(tmp_path, make_book, label):
    formulas = [label, None, "=SUM(C2:C25)", "=AVERAGE(D2:D25)", "=SUBTOTAL(9,E2:E25)"]
    assert_reads_as(make_book(Data=[HEADER, *ROWS, formulas]), ROWS)
    with xlsxwriter.Workbook(tmp_path / "stale.xlsx", {"default_date_format": "d/m/yy"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, *ROWS]):
            sheet.write_row(number, 0, row)
        sheet.write(25, 0, label)
        sheet.write_formula("E26", "=SUM(E2:E25)", None, 12345)
    assert_reads_as(tmp_path / "stale.xlsx", ROWS)


def test_a_region_called_total_stays():
    rows = [["Total" if row[0] == "East" else row[0], *row[1:]] for row in ROWS]
    assert_reads_as([HEADER, *rows], rows)
    assert warnings(table([HEADER, *rows])) == []
    assert_reads_as([HEADER, *rows, total(rows)], rows)


def test_a_rating_called_average_stays():
    rows = [["Average", 1 + n % 3, 1 + n * n % 3, 1 + n // 3 % 3] for n in range(12)]
    assert len(table([["Rating", "a", "b", "c"], *rows]).rows) == 12


def test_a_total_that_does_not_add_up_is_kept_with_a_warning():
    read = table([HEADER, *ROWS, total(ROWS[:18])])
    assert len(read.rows) == len(ROWS) + 1
    assert "Kept row 26 as data" in warnings(read)[0]


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 2], [2, 4], [3, 6]],
        [[0, "a"], [0, "b"], [0, "a"], [123_456, "b"], [123_456, "a"]],
        [[10, 25.4], [20, 50.8], [30, 76.2], [60, 152.4]],
        [[0, 32], [10, 50], [10, 50], [20, 68], [40, 104]],
        [[1, 1], [1, 1], [2, 2], [4, 4], [8, 8]],
        [[100, 1000], [200, 2000], [300, 3000], [400, 4000], [1000, 10_000]],
        [[1, 3], [2, 5], [3, 7], [4, 9], [10, None]],
        [[100, 30], [200, 50], [300, 70], [400, 90], [1000, None]],
    ],
)
def test_numbers_that_happen_to_add_up_are_data(rows):
    assert len(table([["x", "y"], *rows]).rows) == len(rows)


def test_small_counts_with_blanks_never_lose_a_row():
    for seed in range(150):
        rng = random.Random(seed)
        labels = rng.choice([["A", "B", None], ["A", "B", "Total"], ["A", "B"]])
        rows = [
            [rng.choice(labels), *(rng.randint(-2, 6) for _ in range(1 + seed % 3))]
            for _ in range(40)
        ]
        header = ["Kind", "a", "b", "c"][: len(rows[0])]
        assert len(table([header, *rows]).rows) == len(rows), seed
