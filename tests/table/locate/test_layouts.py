"""Layouts in which the header, or the sheet, is easily mistaken. All the values are made up."""

import datetime as dt
import re
import zipfile

import pytest

import xlnn
from tests.support import workbook
from tests.table.helpers import (
    HEADER,
    assert_reads_as,
    csv_file,
    frame,
    roles,
    sales,
    table,
    warnings,
)
from xlnn.errors import ExpressionError, OptionError

ANSWERS = [
    [
        7_000 + 137 * n,
        "AB"[n % 2],
        "Bike" if n % 3 else None,
        "Car" if n % 5 < 2 else None,
        "YN"[n % 4 < 2],
    ]
    for n in range(30)
]


@pytest.mark.parametrize("filler", ["Response", "Open-Ended Response", "Answer"])
def test_a_surveys_row_of_choices_is_no_respondent(filler):
    header = ["Respondent ID", "Your plan?", "What do you own?", None, "Buy again?"]
    read = frame([header, [None, filler, "Bike", "Car", filler], *ANSWERS])
    assert len(read) == len(ANSWERS)
    assert [name.removesuffix(" Answer") for name in read] == [
        *header[:2],
        "Bike",
        "Car",
        header[4],
    ]


@pytest.mark.parametrize("with_tags", [True, False])
@pytest.mark.parametrize("labels_only", [True, False])
def test_a_surveys_columns_are_named_by_its_first_row(with_tags, labels_only):
    rows = [
        ["AB"[n % 2], "CDE"[n % 3], "FG"[n % 5 < 2] if labels_only else n * 7 % 11]
        for n in range(30)
    ]
    names, questions = ["Q1", "Q2", "Q3"], ["Which plan?", "Where do you live?", "How was it?"]
    tags = [[f'{{"ImportId":"QID{n}"}}' for n in range(3)]] * with_tags
    sheet = [names, questions, *tags, *rows]
    assert_reads_as(sheet, rows, names)
    assert len(frame(sheet, query="Q1 = 'A'")) == 15
    assert roles(sheet, target="How was it?").target == "How was it?"


@pytest.mark.parametrize(
    "above",
    [
        [["min", None, 1, 2.5, 3], ["max", None, 90, 2999.5, 8000], ["blanks", None, 0, 0, 0]],
        [["Report"], ["Total", None, 950, 30_000.5, 90_000], []],
        [[None, None, 950, 30_000.5, 90_000]],
        [HEADER, ["Mean", None, 45.5, 1500.25, 4000], ["Std dev", None, 20.5, 800.25, 2500]],
        [["Mittelwert", None, 45.5, 1500.25, 4000], ["Streuung", None, 20.5, 800.25, 2500], []],
    ],
)
def test_statistics_above_the_header(above):
    assert_reads_as([*above, HEADER, *sales()], sales())


def test_a_header_whose_words_recur_below():
    header = ["Male", "Smoker", "Churn"]
    rows = [
        [("Male", "Female")[n % 2], ("Smoker", "Non-smoker")[n % 3 > 0], "YN"[n % 5 < 2]]
        for n in range(30)
    ]
    assert_reads_as([header, *rows], rows, header)
    assert len(frame([header, *rows, ["Male", "Smoker"]])) == 31
    assert len(frame(rows)) == 30


@pytest.mark.parametrize(
    ("name", "dated"), [("Holiday", True), ("Occasion", True), ("Note", False)]
)
def test_a_sparse_first_column_is_not_filled_down(name, dated):
    named = {0: "New Year", 13: "Fair", 31: "Carnival"}
    days = [dt.date(2024, 1, 1) + dt.timedelta(n if dated else n * 7 % 40) for n in range(40)]
    rows = [[named.get(n), day, n % 11 * 1.5] for n, day in enumerate(days)]
    assert table([[name, "Date", "Sales"], *rows])[name].filled.sum() == 3


def test_uneven_groups_are_filled_down_where_their_rows_start_afresh():
    rows = [
        [city, 2000 + n, n * 7 % 11]
        for city, size in (("Rome", 40), ("Oslo", 31))
        for n in range(size)
    ]
    once = [[row[0] if row[1] == 2000 else None, *row[1:]] for row in rows]
    assert_reads_as([["Where", "Year", "Sales"], *once], rows, ["Where", "Year", "Sales"])


def test_the_target_picks_the_only_sheet_that_has_it():
    notes = [["Field", "Meaning"], *([name, f"What {name} means"] for name in HEADER * 3)]
    other = [["Town", "Rate"], *([f"Town {n}", n / 2] for n in range(30))]
    book = workbook(Notes=notes, Rates=other, Data=[HEADER, *sales()])
    assert xlnn.check(book, target="sales").rows["read"] == 24
    with pytest.raises(OptionError, match="which of 'A' and 'B' to read"):
        xlnn.check(
            workbook(Rates=other, A=[HEADER, *sales()], B=[HEADER, *sales()]), target="Sales"
        )


@pytest.mark.parametrize("options", [{"query": "2024 > 5"}, {"apply": "Rise = 2024 - [2023]"}])
def test_a_number_that_heads_a_column_is_questioned(options):
    rows = [["Town", 2023, 2024], *([f"T{n}", n % 7, n % 11] for n in range(22))]
    with pytest.raises(ExpressionError, match=re.escape("[2024] for the column, or 2024.0")):
        frame(rows, **options)
    assert len(frame(rows, query="[2024] > 5")) == 10
    assert len(frame(rows, query="[2024] < 2024.0")) == 22


def test_a_dtype_is_for_the_twin_that_is_read():
    rows = [["Size", "Size", "Cost"], *([n, n % 5, n * 1.5] for n in range(12))]
    assert table(rows, usecols="B:C", dtype={"Size": "text"})["Size 2"].type.kind == "text"


def test_formulas_that_were_all_saved_as_zero_are_pointed_out(make_book, tmp_path):
    plain = make_book(
        Data=[["Width", "Depth", "Cost"], *([n, f"={n}+1", n * 1.5] for n in range(9))]
    )
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(tmp_path / "zeros.xlsx", "w") as new:
        for name in old.namelist():
            part = re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>0</v>", old.read(name))
            new.writestr(name, re.sub(rb"<calcPr[^>]*>", b"", part))
    assert "'Depth' holds formulas" in warnings(table(tmp_path / "zeros.xlsx"))[0]


@pytest.mark.parametrize(
    "title",
    [
        "Sales report, north, south, east, west",
        "Report, March 3, 2024\n",
        "TOA5,Station,CR1000,1234,CR1000.Std.32,Table1",
        "Report,,,Printed,today",
        "Sales,north,south,east\nBy Ann,Bob,Cy,Di,Ed",
    ],
)
@pytest.mark.parametrize(
    "columns", [("Region", "Units", "Sales"), ("Region", "Size", "Churn"), ("Cost", "Sales")]
)
def test_a_title_of_many_cells_is_no_header(tmp_path, title, columns):
    cells = {
        "Region": ["North", "South", "East"] * 8,
        "Size": ["Big", "Big", "Small", "Small"] * 6,
        "Churn": ["Yes", "No"] * 12,
        "Units": [n * 7 % 23 for n in range(24)],
        "Cost": [n * 5 % 17 + 0.25 for n in range(24)],
        "Sales": [n * 11 % 19 + 0.5 for n in range(24)],
    }
    rows = [list(row) for row in zip(*map(cells.get, columns), strict=True)]
    above = [[cell or None for cell in line.split(",")] for line in title.split("\n")]
    sheet = [*above, list(columns), *rows]
    assert_reads_as(sheet, rows, list(columns))
    assert_reads_as(csv_file(tmp_path, sheet), rows, list(columns))


@pytest.mark.parametrize("first", [["Ann", 31], ["Ann", "pending"]])
def test_a_name_over_an_empty_column_makes_no_title_of_its_header(first):
    rows = [["Name", "Age", "Score"], first, *([f"P{n}", 20 + n * 7 % 31] for n in range(20))]
    assert list(frame(rows)) == ["Name", "Age", "Score"]


def test_rows_to_predict_under_a_shorter_copy_of_the_header_make_no_title_of_the_rest():
    rows = sales(12)
    read = frame([HEADER, *rows[:6], [], HEADER[:-1], *(row[:-1] for row in rows[6:])])
    assert list(read) == HEADER
    assert read["Sales"][:6].tolist() == [row[-1] for row in rows[:6]]
