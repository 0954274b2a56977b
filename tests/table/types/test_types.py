"""Each column gets one type, from all its cells."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from tests.support import workbook
from tests.table.helpers import csv_file, frame, one_column, said, table, warnings
from xlnn.errors import DataError, OptionError
from xlnn.sheet import CellError
from xlnn.table import convert, from_frame, label_key, level_keys
from xlnn.table.base import ColumnType

NAN = float("nan")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,234.50", "-$5", "($45.10)", 7], [1234.5, -5, -45.1, 7]),
        (["1.234,50 €", "2.000 €", "€ 3"], [1234.5, 2000, 3]),
        (["1\u00a0234,5", "12\u202f000", "1,234"], [1234.5, 12000, 1.234]),
        (["1'234.5", "CHF 20"], [1234.5, 20]),
        (["12,34,567.5", "1,000"], [1234567.5, 1000]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["$1,234", "$2,500"], [1234, 2500]),
        (["12.3%", "5 %", 0.07], [0.123, 0.05, 0.07]),
        ([12, 15, "13%"], [12, 15, 13]),
        (["(45)", "45-", "−45", "+45", " 45 ", "４５", "'45"], [-45, -45, -45, 45, 45, 45, 45]),
        (["1.5e3", "2E-2", ".5"], [1500, 0.02, 0.5]),
        (["$1.2M", "$300K", "$2 bn", "$5"], [1.2e6, 3e5, 2e9, 5]),
        (["5,801円", "1,200円"], [5801, 1200]),
        (["4 262,50 руб.", "12 руб."], [4262.5, 12]),
        (["1 night", *(f"{n} nights" for n in range(2, 14))], range(1, 14)),
        ([f"{n},5 Stück" for n in range(12)], np.arange(12) + 0.5),
        (["12 kg", "13.5kg", 14], [12, 13.5, 14]),
        (["6:00", "6:00 PM", dt.time(12)], [0.25, 0.75, 0.5]),
        ([1, 2, "n/a", "-", "?", "NA", "None", " ", 3], [1, 2, *[NAN] * 6, 3]),
    ],
)
def test_numbers_however_they_are_typed(cells, numbers):
    column = one_column(cells)
    np.testing.assert_array_equal(column.values, numbers)
    assert not column.unreadable.any()


@pytest.mark.parametrize("odd", ["about 5", "1O0", "1,23,4", "inf", "#DIV/0!", "5 km", "2M"])
def test_a_cell_that_cannot_be_read_is_listed_by_address(odd):
    cells = [f"{n} kg" for n in range(3, 9)] if odd == "5 km" else [5e5 + n for n in range(6)]
    read = table([["a", "b"], *([n, cell] for n, cell in enumerate([*cells[:2], odd, *cells[2:]]))])
    assert read["b"].unreadable.tolist() == [False, False, True, False, False, False, False]
    assert np.isnan(read["b"].values[2])
    assert f"B4 ('{odd}')" in warnings(read)[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "None", "null", "EU"] * 3,
        [0, 1, 2, "3+"] * 5,
        ["50-", "55-"] * 4,
        ["36 months", "60 months"] * 4,
        ["2008-09", "2009-10", "2010-11", "2011-12", "2012-13"] * 2,
        ["00001", "00002", "00010"],
        ["02134", 90210, 10001],
        ["4111111111111111123", "4111111111111111124"],
        ["1.2.10", "1.3.11", "2.0.10"],
        [f"{n} High Street" for n in range(12)],
        ["#yes!", "#no!"],
        ["@home", "1-2", "3-5"],
    ],
)
def test_labels_stay_as_they_were_typed(cells):
    assert one_column(cells).values.tolist() == cells


def test_spellings_of_a_label_are_one_class_in_the_commonest_spelling():
    cells = ["yes", "Yes", "Yes", "No ", "NO", "NO", "Y", True, "ｎｏ"]
    column = one_column(cells)
    assert column.values.tolist() == ["Yes"] * 3 + ["NO"] * 3 + ["Yes", "Yes", "NO"]
    assert column.cells.tolist() == cells
    assert one_column([True, "FALSE", "true", False]).values.tolist() == [True, False] * 2
    assert one_column(["New  York", "Rome", "new york.", "New  York"]).values[2] == "New  York"
    assert label_key(1) == label_key(1.0) == label_key("1") != label_key(True)


@pytest.mark.parametrize("mark", ["x", "✓", "Yes", 1, True])
def test_a_tick_or_blank_column_is_yes_or_no(mark):
    column = one_column([mark, None, None, mark])
    assert column.values.tolist() == [True, False, False, True]
    assert convert(column.type, np.array([None, "X", "no"], object))[0].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2024", "31/01/2024"],
        ["2/1/24", "1/31/24"],
        ["1.2.2024", "31.1.2024"],
        ["2024-02-01", "2024/1/31"],
        ["1 Feb 2024", "January 31st, 2024"],
        ["01-FEB-24", "Wed, 31 Jan 2024"],
        ["1. Februar 2024", "31 de enero de 2024"],
        ["2024年2月1日", "2024年1月31日"],
        [dt.date(2024, 2, 1), "31/01/2024"],
        [dt.date(2024, 2, 1), 45322],
        ["2024-02-01T05:30:00+05:30", "1/31/2024 12:00 AM"],
    ],
)
def test_dates_however_they_are_typed(cells):
    assert one_column(cells).values.tolist() == [dt.datetime(2024, 2, 1), dt.datetime(2024, 1, 31)]


def test_numbers_are_dates_only_under_a_header_that_says_so():
    for cells in ([45323, 45322], [20240201, 20240131]):
        assert one_column(cells, "Order date").values[0] == np.datetime64("2024-02-01")
        assert one_column(cells, "Sales to date").type.kind == "number"


@pytest.mark.parametrize(
    ("cells", "choices"),
    [
        (["1,234", "987", "2,500"], {"float:.": 1234, "float:,": 1.234}),
        ([f"24/01/{day}" for day in range(10, 30)], {"date:dmy": dt.datetime(2010, 1, 24)}),
        (["1.234", "2.500"], {"float:.": 1.234, "float:,": 1234}),
        (
            ["01/02/2024", dt.date(2024, 3, 20), "03/04/2024"],
            {"date:dmy": dt.datetime(2024, 2, 1), "date:mdy": dt.datetime(2024, 1, 2)},
        ),
    ],
)
def test_what_could_be_either_stops_with_the_dtype_that_settles_it(cells, choices):
    with pytest.raises(DataError, match="Sheet 'Data', cell B2") as error:
        one_column(cells)
    for spelling, first in choices.items():
        assert f'--dtype "Value={spelling}"' in str(error.value)
        assert one_column(cells, dtype=f"Value={spelling}").values.tolist()[0] == first
    assert one_column(cells, target="Weight", exclude="Value").cells.tolist() == cells


@pytest.mark.parametrize("cells", [["1.5", "2,5"] * 3, ["31/01/2024", "01/31/2024"] * 3])
def test_two_conventions_in_one_column_are_refused(cells):
    with pytest.raises(DataError, match=r"mixes two.*B2.*B3"):
        one_column(cells)


def test_dates_that_excel_half_converted_are_noticed():
    days = [dt.date(2024, 1, 1) + dt.timedelta(days=3 * n) for n in range(40)]
    cells = [dt.date(d.year, d.day, d.month) if d.day <= 12 else f"{d:%d/%m/%Y}" for d in days]
    with pytest.raises(DataError, match="swapped day and month"):
        one_column(cells)
    rightly = [d if d.day <= 12 else f"{d:%d/%m/%Y}" for d in days]
    assert one_column(rightly).values.astype("datetime64[D]").tolist() == days


def test_the_columns_of_a_text_file_share_a_decimal_mark(tmp_path):
    rows = [["a", "b"], ["1.234", "0,5"], ["2.500", "1,25"]]
    assert frame(csv_file(tmp_path, rows, ";"))["a"].tolist() == [1234, 2500]
    rows = [["a", "b"], ["1.234", "5"], ["2.500", "7"]]
    assert frame(csv_file(tmp_path, rows))["a"].tolist() == [1.234, 2.5]
    with pytest.raises(DataError, match="two ways"):
        frame(csv_file(tmp_path, rows, ";"))


def test_source_cells_are_kept_exactly_and_a_text_file_gives_typed_ones(tmp_path):
    book = workbook(Data=[["Cost", "Typed"], [19.99, "$5"], [0.1, "n/a"], [3, 2]])
    for row in (2, 3, 4):
        book["Data"][f"A{row}"].number_format = "0.00"
    read = table(book)
    assert read["Cost"].cells.tolist() == [19.99, 0.1, 3]
    assert read["Cost"].number_format == "0.00"
    assert read["Typed"].cells.tolist() == ["$5", "n/a", 2]
    rows = [["ID", "Cost", "Day", "Paid"], ["00001", "$5", "2024-01-31", "TRUE"], ["00002", "?"]]
    rows[2] += [None, "FALSE"]
    assert [column.cells.tolist()[0] for column in table(csv_file(tmp_path, rows)).columns] == [
        "00001", 5, dt.datetime(2024, 1, 31), True,
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("cells", "dtype", "error", "message"),
    [
        ([1, "ask agent", 3], "float", DataError, "cell B3.*holds 'ask agent'"),
        ([1, 2.5], "int", DataError, "cell B3.*whole number"),
        ([1, None, 2], "int64", DataError, "cell B3.*is blank"),
        ([1, 300], "uint8", DataError, "cell B3"),
        (["yes", "maybe"], "bool", DataError, "cell B3"),
        (["13/01/2024", "01/13/2024"], "date:dmy", DataError, "cell B3"),
        ([1, 2], "complex", OptionError, "Choose from float"),
        ([1, 2], "float:dmy", OptionError, "Choose from float"),
    ],
)
def test_an_unusable_dtype_is_explained(cells, dtype, error, message):
    with pytest.raises(error, match=message):
        one_column(cells, dtype={"Value": dtype})


def test_stored_types_settle_what_new_cells_leave_open_but_yield_to_what_they_show():
    types = {"Value": one_column(["31/01/2024", "05/02/2024"]).type}
    assert one_column(["01/02/2024"], types=types).values[0] == np.datetime64("2024-02-01")
    american = one_column(["01/02/2024", "01/31/2024"], types=types)
    assert american.values[0] == np.datetime64("2024-01-02")
    types = {"Value": one_column(["1,5", "2,25"]).type}
    assert one_column(["1,234"], types=types).values[0] == 1.234
    assert one_column(["1,234", "1,234.5"], types=types).values[0] == 1234
    with pytest.raises(DataError, match="two ways"):
        one_column(["1,234"], types={"Value": one_column([1.5, 2]).type})


def test_stored_types_give_their_names_and_hold_for_a_single_row():
    types = {"Unit Price": ColumnType("number"), "Grade": ColumnType("category")}
    read = table([["Quote"], ["GRADE", "unit price"], [1, "ask"]], types=types)
    assert [(c.name, c.type.kind) for c in read.columns] == [
        ("Grade", "category"),
        ("Unit Price", "number"),
    ]
    assert "B3" in said(read)


def test_convert_reads_single_cells_as_the_table_would():
    def one(kind, cell, **details):
        values, unreadable = convert(ColumnType(kind, **details), np.array([cell], object))
        return "unreadable" if unreadable[0] else values.tolist()[0]

    assert one("number", "1.234", decimal=",") == 1234
    assert one("number", "1,234") == one("number", CellError("#N/A")) == "unreadable"
    assert one("number", True) == 1
    assert one("date", 45322.5) == dt.datetime(2024, 1, 31, 12)
    assert one("date", "01/02/2024") == "unreadable"
    assert one("category", "n", answers=("No", "Yes")) == "No"
    assert one("category", " ") is None


def test_a_dataframe_with_text_blanks_dates_and_categoricals():
    data = pd.DataFrame(
        {
            "n": pd.array([1, None, 3], "Int64"),
            "text": ["a", None, "A"],
            "day": pd.to_datetime(["2024-01-31 01:00+01:00", None, "2024-02-01 01:00+01:00"]),
            "grade": pd.Categorical([1, 2, None]),
            0: [True, False, True],
        }
    )
    read = from_frame(data.assign(text=["a", None, "b"]))
    assert [c.type.kind for c in read.columns] == ["number", "category", "date", *["category"] * 2]
    assert [c.filled.tolist() for c in read.columns[:3]] == [[True, False, True]] * 3
    assert read["day"].values[0] == np.datetime64("2024-01-31T01:00")
    assert from_frame(data, {"N": ColumnType("category")})["N"].values.tolist() == [1, None, 3]


def test_a_unit_of_the_columns_own_is_read_again_in_new_cells():
    stored = one_column([f"{n} Tage" for n in range(12)]).type
    assert one_column(["7 Tage", 8], types={"Value": stored}).values.tolist() == [7, 8]
    assert convert(stored, np.array(["7 tage", "7 Wochen"], object))[1].tolist() == [False, True]


def test_padded_numbers_under_a_measurements_header_are_amounts():
    assert one_column(["07", "08", "13"], "Hour").values.tolist() == [7, 8, 13]
    assert one_column(["07", "08", "13"], "Size code").values.tolist() == ["07", "08", "13"]


def test_a_week_is_its_monday():
    weeks = [(2020, 53), (2021, 1), (2026, 1)]
    read = one_column([f"{year}-W{week:02}" for year, week in weeks]).values
    assert read.tolist() == [dt.datetime.fromisocalendar(*week, 1) for week in weeks]


@pytest.mark.parametrize("error", ["#NV", "#WERT!", "#¡DIV/0!", "#N/D", "#ЗНАЧ!"])
def test_error_values_in_other_languages_are_no_labels(error):
    assert one_column(["a", error, "b"]).unreadable.tolist() == [False, True, False]


def test_a_code_is_found_without_the_zeros_that_excel_strips():
    assert level_keys(["02134", "10001"])[label_key(2134.0)] == 0
    assert level_keys(["001", "01"]) == {"001": 0, "01": 1}
