"""On a clean sheet, the reading options give the frame that pandas gives."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support import workbook
from tests.table.helpers import HEADER, frame, sales, table
from xlnn.books import open_book
from xlnn.errors import XlnnError
from xlnn.settings import Settings, parse_options
from xlnn.table import read_table, with_computed

CLEAN = [HEADER, *sales()]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    extra = ["ID", "Paid", "Holes", "Kind", "Tick", "Opens", "Zip"]
    rows = [
        [
            *row,
            n,
            n % 2 == 0,
            n % 5 or None,
            "ab"[n % 2] if n % 3 else None,
            "x" if n % 4 else None,
            dt.time(n, 30),
            10_001 + n % 4,
        ]
        for n, row in enumerate(sales())
    ]
    path = tmp_path_factory.mktemp("pandas") / "clean.xlsx"
    workbook(Data=[[*HEADER, *extra], *rows]).save(path)
    return path


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"header": 0},
        {"usecols": [3, 1, 2]},
        {"usecols": "B:D,F"},
        {"usecols": ["Sales", "Region"]},
        {"usecols": lambda name: "i" in name},
        {"usecols": [1, 2, 3], "index_col": 2},
        {"index_col": "Region"},
        {"index_col": 1},
        {"dtype": {"Units": float, "Price": np.float32, "ID": "int16", "Holes": "Int64"}},
        {"dtype": {"Units": str, "Kind": "string", "Region": "category", "ID": "category"}},
        {"dtype": {"Paid": bool, "Units": object, "Day": "datetime64[ns]", "Holes": str}},
        {"dtype": float, "usecols": "C:E"},
    ],
)
def test_options_mean_what_they_mean_in_pandas(path, options):
    expected = pd.read_excel(path, engine="openpyxl", **options)
    pd.testing.assert_frame_equal(frame(path, **options), expected)


@pytest.mark.parametrize("index_col", [None, 0])
def test_rows_query_and_computed_columns_keep_the_labels_that_pandas_keeps(path, index_col):
    options = {"usecols": [0, 2, 3, 4], "index_col": index_col}
    expected = pd.read_excel(path, engine="openpyxl", **options).iloc[2:-3]
    expected = expected[(expected.Units > 20) & (expected.Price > 500.0)].copy()
    expected["Net"] = expected.apply(lambda row: row.Price - (row.Price * 0.1), axis=1)
    expected.insert(2, "Twice", expected.Net * 2)
    expected["Next"] = expected.Units + 1
    for net in ("row.Price - (row.Price * 0.1)", lambda row: row.Price - (row.Price * 0.1)):
        actual = frame(
            path,
            **options,
            rows="2:-3",
            query="(df.Units > 20) & (df.Price > 500.0)",
            apply=[("Net", net), "Twice @ 2 = Net * 2", "Next = Units + 1"],
        )
        pd.testing.assert_frame_equal(actual, expected)


def test_a_header_wins_over_a_letter_or_position_of_the_same_spelling():
    rows = [["B", "Cost", "A", 1], [1.5, 2, 3, 4], [5, 6, 7.5, 9]]
    assert list(frame(rows, usecols="A")) == ["A"]
    assert list(frame(rows, usecols="1")) == ["1"]
    assert list(frame(rows, usecols="cost")) == list(frame(rows, usecols=[1])) == ["Cost"]


def test_positions_count_from_column_a_or_else_from_the_edge_of_the_table():
    rows = [[None, None, *row] for row in CLEAN]
    assert list(frame(rows, usecols=[2, 3])) == list(frame(rows, usecols=[0, 1])) == HEADER[:2]
    assert list(frame(rows, usecols=[2, 3], range="C1:G25")) == HEADER[2:4]


def test_a_query_may_use_a_computed_column_and_sees_ticks_as_typed(path):
    assert (frame(path, apply="Half = Units / 2", query="Half > 20").Units > 40).all()
    assert len(frame(path, query='Tick = "x"')) == 18
    assert len(frame(path, query="Tick == False")) == 6
    assert len(frame(path, query="Zip > 10002")) == 12


@pytest.mark.parametrize("miss", ["Sales - prediction", lambda row: row.Sales - row["prediction"]])
def test_columns_that_need_the_prediction_wait_for_it(miss):
    apply = [("Miss", miss, 0), "Size = abs(Miss)", "Twice = Units * 2"]
    settings = Settings(**parse_options({"apply": apply}))
    read = read_table(open_book(workbook(Data=CLEAN)), settings, predictions=True)
    assert [column.name for column in read.columns] == [*HEADER, "Twice"]
    done = with_computed(read, settings.apply, [replace(read["Price"], name="prediction")])
    assert [column.name for column in done.columns] == ["Miss", *HEADER, "Size", "Twice"]
    np.testing.assert_allclose(done["Size"].values, [abs(row[4] - row[3]) for row in CLEAN[1:]])


def test_a_whole_column_figure_is_typed_out_for_later_rows():
    rows = [["a", "b"], [1, 5], [3, 9]]
    assert table(rows, apply="c = a - a.mean()")["c"].expression == "a - (2.0)"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"usecols": "Prize"}, "usecols names 'Prize'.*Did you mean 'Price'"),
        ({"usecols": [9]}, "from 0 to 4"),
        ({"dtype": {"Unit": float}}, "dtype names 'Unit'.*Did you mean 'Units'"),
        ({"index_col": 7}, "positions 0 to 4"),
        ({"index_col": "Day", "usecols": "C:E"}, "which usecols leaves out"),
        ({"rows": "50:60"}, "No rows are left"),
        ({"query": "Units > 1000"}, "No rows are left.*Units > 1000"),
        ({"query": "Unts > 1"}, "(?s)Option query.*Units"),
        ({"query": "Miss > 1", "apply": "Miss = prediction"}, "worked out from the prediction"),
        ({"apply": "Miss = Sales - prediction"}, "no prediction here"),
        ({"apply": "price = 1"}, "already is one"),
        ({"apply": "New @ 9 = 1"}, "from 0 to 5"),
        ({"apply": {"New": lambda row: row.Cost}}, "failed on row 2 with AttributeError"),
    ],
)
def test_a_mistake_in_an_option_is_explained(options, message):
    with pytest.raises(XlnnError, match=message):
        table(CLEAN, **options)
