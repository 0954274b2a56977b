"""Which sheet and which cells are read, and what the columns are called."""

import datetime as dt

import pytest
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

from tests.support import workbook
from tests.table.helpers import (
    HEADER,
    assert_reads_as,
    csv_file,
    frame,
    said,
    sales,
    table,
    total,
    warnings,
)
from xlnn.books import open_book
from xlnn.errors import DataError, OptionError, WorkbookError, XlnnError

ROWS = sales()
CLEAN = [HEADER, *ROWS]
RATES = [["Code", "Rate"], ["A", 0.1], ["B", 0.2]]


def beside(left, right, gap=1):
    width = max(map(len, left))
    rows = [[*row, *[None] * (width + gap - len(row))] for row in left]
    return [row + (right[n] if n < len(right) else []) for n, row in enumerate(rows)]


def test_a_clean_sheet_gives_nothing_to_report():
    assert table(CLEAN).findings == ()


@pytest.mark.parametrize(
    "rows",
    [
        [["Sales report"], ["Made up"], [], *CLEAN],
        [["Sales report"], *CLEAN],
        [["Sales", None, None, None, "Draft"], *CLEAN],
        [["Author", "Finance"], ["Year", 2024], ["Printed", dt.date(2024, 5, 1)], *CLEAN],
        [["Report"], [], [], [], *([None, None, *row] for row in CLEAN)],
        [HEADER, [], *ROWS[:5], [], [], *ROWS[5:]],
        [HEADER, *ROWS[:9], HEADER, *ROWS[9:15], [], [h.upper() for h in HEADER], *ROWS[15:]],
        [HEADER, *ROWS[:15], [], HEADER[:-1], *ROWS[15:]],
        [*CLEAN, ["-----"]],
        [HEADER, [None, None, "pcs", "(EUR)", "€"], *ROWS],
        [HEADER, ["First half"], *ROWS[:12], [], ["Second half"], *ROWS[12:]],
        [*CLEAN, ["Source: the ledger"], ["* provisional", None, "ask Finance"]],
        [*CLEAN, [], ["Prepared by", "Finance"], ["Printed", None, dt.date(2024, 5, 1)]],
        [*CLEAN, [], ["Tax rate", None, 0.2]],
        [*CLEAN, [], [], ["Rates"], *RATES],
        [*RATES, [], *CLEAN],
        [*CLEAN, [], [], ["Region", "Manager"], ["North", "Ann"], ["South", "Bob"]],
        [*CLEAN, [], ["Region", 2023, 2024], ["North", 1, 2], ["South", 3, 4]],
        [["2023"], HEADER, *ROWS[:9], [], ["2024"], HEADER, *ROWS[9:]],
        beside(CLEAN, [[f"a remark on {n}"] for n in range(25)]),
        [*CLEAN, *[["", " ", "", "", ""]] * 30],
        beside(CLEAN, RATES),
        beside(CLEAN, [[], [], ["check this"], [], ["and this"]], gap=0),
        beside(CLEAN, [["Prices are before any tax"], ["Ask Finance"]], gap=0),
        [[*row[:4], None, row[4]] for row in CLEAN],
        [[*row[:2], None, *row[2:]] for row in CLEAN],
    ],
)
def test_what_stands_around_a_table_is_left_out(rows):
    assert_reads_as(rows, ROWS)


@pytest.mark.parametrize(
    "above", [[["By", "Finance"], ["Lab", "North"]], [["By", "Me"], ["Rate", 5]]]
)
def test_details_above_a_table_of_two_columns(above):
    rows = [row[3:] for row in ROWS]
    assert_reads_as([*above, HEADER[3:], *rows], rows, HEADER[3:])


def test_a_row_of_remarks_beneath_the_header_yields_to_a_name_that_is_given():
    rows = [HEADER, ["area", "when", "how many", "each", "in all"], *ROWS]
    assert list(frame(rows))[-1] == "Sales in all"
    assert_reads_as(rows, ROWS, target="Sales")


@pytest.mark.parametrize("cell", ["XFD1048576", "A1048576", "C900000", "F5000", "ZZ3"])
@pytest.mark.parametrize("value", ["x", 1])
def test_a_stray_cell_changes_nothing(cell, value):
    book = workbook(Data=CLEAN)
    book["Data"][cell] = value
    assert_reads_as(book, ROWS)


def test_rows_keep_their_numbers_and_what_is_left_out_is_named():
    read = table([["Report"], [], *([None, *row] for row in [*CLEAN, total(ROWS)])])
    assert read.extent == "B3:F27"
    assert read.rows.tolist() == list(range(4, 28))
    assert "A1" in said(read)
    assert warnings(read) == ["Left out 1 row of totals, worked out from other rows: row 28."]


@pytest.mark.parametrize(
    "last",
    [
        ["North"],
        ["West", None, 5],
        [None, None, None, 3.5],
        ["South", None, "lots", "?", "pending"],
        ["West", dt.datetime(2025, 1, 1), "five", 2.5, None],
    ],
)
def test_a_last_row_with_little_in_it_is_still_data(last):
    assert len(table([*CLEAN, last]).rows) == len(ROWS) + 1


def test_a_row_to_predict_after_a_blank_row_is_data():
    assert len(table([["x", "y"], [1, 3], [2, 5], [3, 7], [], [4]]).rows) == 4
    assert len(table([["Town", "y"], ["A", 3], ["B", 5], ["A", 7], [], ["C"]]).rows) == 4


@pytest.mark.parametrize(
    "first", [[0, 1, 2, 3], [2001, 2002, 2003, 2004], ["oops", 1, 1, 9], [None, None, None, 4]]
)
def test_the_first_data_row_is_never_taken_for_the_header(first):
    rows = [["a", "b", "c", "d"], first, *([n, n * n, 7 - n, n % 3] for n in range(5, 15))]
    assert frame(rows).shape == (11, 4)


def test_blank_rows_do_not_break_up_a_table_of_text():
    rows = [[f"w{n % 7}", f"v{n * 2 % 7}", f"Name {n}"] for n in range(1, 40)]
    assert len(frame([list("abc"), *(line for row in rows for line in (row, []))])) == len(rows)


def test_a_first_row_of_nothing_but_words_can_be_data():
    rows = [["Name", "Score"], ["Ann", "absent"], ["Bob", 5], ["Cy", 7], ["Di", 6]]
    assert frame(rows).Name.tolist() == ["Ann", "Bob", "Cy", "Di"]


@pytest.mark.parametrize(
    "rows",
    [
        beside(CLEAN, CLEAN),
        beside(CLEAN, [list("vwxyz"), *ROWS], gap=2),
        [*CLEAN, [], list("vwxyz"), *ROWS],
    ],
)
def test_two_equal_tables_ask_for_a_range(rows):
    with pytest.raises(DataError, match="--range A1:E25"):
        table(rows)
    assert_reads_as(rows, ROWS, range="A1:E25")


def test_a_named_column_chooses_between_two_tables():
    assert_reads_as(beside(CLEAN, [list("vwxyz"), *ROWS]), ROWS, list("vwxyz"), target="z")


def test_an_excel_table_wins_and_its_totals_row_is_left_out():
    book = workbook(Data=beside([list("vwxyz"), *ROWS, ROWS[0]], [*CLEAN, ["Sum", None, 1]]))
    book["Data"].add_table(Table(displayName="Sales", ref="G1:K26", totalsRowCount=1))
    assert_reads_as(book, ROWS)


def test_a_defined_name_wins_unless_the_table_has_outgrown_it():
    book = workbook(Data=beside([list("vwxyz"), *ROWS], CLEAN))
    book.defined_names["Mine"] = DefinedName("Mine", attr_text="Data!$G$1:$K$25")
    assert_reads_as(book, ROWS)
    book = workbook(Data=CLEAN)
    book.defined_names["Old"] = DefinedName("Old", attr_text="Data!$A$1:$E$12")
    assert_reads_as(book, ROWS)


def test_a_small_excel_table_does_not_hide_the_data_beside_it():
    book = workbook(Data=beside(CLEAN, RATES))
    book["Data"].add_table(Table(displayName="Rates", ref="G1:H3"))
    assert_reads_as(book, ROWS)


@pytest.mark.parametrize("range_", ["sales", "Block", "'My data'!$A$1:$E$25", "my data!A:E"])
def test_a_range_brings_its_sheet(range_):
    book = workbook(Other=RATES, **{"My data": CLEAN})
    book["My data"].add_table(Table(displayName="Sales", ref="A1:E25"))
    book.defined_names["Block"] = DefinedName("Block", attr_text="'My data'!$A$1:$E$25")
    assert_reads_as(book, ROWS, range=range_)
    with pytest.raises(OptionError, match="is on sheet 'My data'"):
        table(book, range=range_, sheet="Other")


def test_a_sheet_is_found_whatever_its_case_and_spacing():
    book = workbook(Other=RATES, **{"Sales 2024": CLEAN})
    assert table(book, sheet="sales2024 ").sheet == "Sales 2024"
    with pytest.raises(WorkbookError, match="Did you mean 'Sales 2024'"):
        table(book, sheet="Sale 2042")
    with pytest.raises(OptionError, match="'Other' and 'Sales 2024'"):
        table(book)


def test_the_only_sheet_with_data_needs_no_name():
    sheets = {"Read me": [["Made up"], ["for a test"]], "xlnn settings": RATES}
    book = workbook(Empty=[], Hidden=RATES, **sheets, Data=CLEAN)
    book["Hidden"].sheet_state = "hidden"
    assert table(book).sheet == "Data"


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([], {}, "is empty"),
        ([HEADER], {}, "no rows of data"),
        (CLEAN, {"range": "K1:M9"}, "is empty"),
        (CLEAN, {"range": "Nowhere"}, "none of these"),
        (CLEAN, {"header": 99}, "end at row 25"),
    ],
)
def test_nothing_to_read_is_a_clear_error(rows, options, message):
    with pytest.raises(XlnnError, match=message):
        table(rows, **options)


@pytest.mark.parametrize("header", [0, 1, 2, 3])
def test_header_counted_as_excel_or_as_pandas_does_finds_the_same_row(header):
    rows = [["Report"], [], *CLEAN]
    assert_reads_as(rows, ROWS, header=header)
    assert ("row 3 is used" in said(table(rows, header=header))) == (header != 3)


def test_a_header_row_that_is_given_is_obeyed():
    rows = [[10, 30, 70], [1.5, 2, 3], [4, 5.5, 6]]
    assert list(frame(rows, header=1)) == ["10", "30", "70"]
    assert frame([["a", "b"], [1, 2]], header=None).shape == (2, 2)


def test_a_file_with_no_header_is_found_out(tmp_path):
    rows = [[n / 7, n * n / 9, 1 / (n + 1), "RM"[n > 5]] for n in range(12)]
    path = csv_file(tmp_path, rows)
    assert_reads_as(path, rows, ["Column A", "Column B", "Column C", "Column D"])
    assert frame(path, index_col="D", dtype={0: "float32"}).dtypes.iloc[0] == "float32"


def test_a_table_of_nothing_but_text_with_and_without_a_header():
    rows = [["ab"[n % 2], "cde"[n % 3], "fg"[n > 4]] for n in range(12)]
    assert_reads_as([["One", "Two", "Three"], *rows], rows, ["One", "Two", "Three"])
    assert len(frame(rows)) == 12
    key = [[], ["Key", "Meaning"], ["a", "apple"], ["b", "pear"]]
    assert len(frame([["One", "Two", "Three"], *rows[:6], [], *rows[6:], *key])) == 12


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (["Unit\nPrice ", "cost", "Cost", None], ["Unit Price", "cost", "Cost 2", "Column D"]),
        (["Shop", 2021, 2022, 2023], ["Shop", "2021", "2022", "2023"]),
        ([2020, 2021, 2022, 2023], ["2020", "2021", "2022", "2023"]),
        (["Sample", 400, 412, 450], ["Sample", "400", "412", "450"]),
        ([0, 1, 2, 3], ["0", "1", "2", "3"]),
        (["Shop", *(dt.date(2024, m, 1) for m in (1, 2, 3))], ["Shop", "2024-01-01"]),
        (["#", "NA", "None", "y"], ["#", "NA", "None", "y"]),
    ],
)
@pytest.mark.parametrize("title", [[], [["Report"]]])
def test_headers_become_readable_unique_names(title, header, names):
    rows = [[n * 1.5, n * n, 100 - n, n % 4] for n in range(3, 12)]
    read = frame([*title, header, *rows])
    assert list(read)[: len(names)] == names
    assert len(read) == len(rows)


@pytest.mark.parametrize("merge", [True, False])
@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        ([None, 2023, None, 2024], ["Shop", *"ABAB"], ["2023 A", "2023 B", "2024 A", "2024 B"]),
        (["Shop", "Old", None, "New"], [None, *"ABAB"], ["Old A", "Old B", "New A", "New B"]),
        ([None, "Size", None, "Money"], ["Shop", *"ABCD"], list("ABCD")),
        (
            [None, "In", None, "Out"],
            ["Shop", 2023, 2024, 2023, 2024],
            ["In 2023", "In 2024", "Out 2023", "Out 2024"],
        ),
    ],
)
def test_two_header_rows(upper, lower, names, merge):
    rows = [[f"S{n % 3}", n, n * n, 9.5 - n, n % 4] for n in range(3, 12)]
    book = workbook(Data=[upper, lower, *rows])
    for cells in ("B1:C1", "D1:E1") if merge else ():
        book["Data"].merge_cells(cells)
    assert_reads_as(book, rows, ["Shop", *names])


def test_a_cell_merged_down_rows_belongs_to_each():
    rows = sorted(ROWS, key=lambda row: row[0])
    book = workbook(Data=[HEADER, *rows])
    for top in (2, 10, 18):
        book["Data"].merge_cells(f"A{top}:A{top + 7}")
    assert_reads_as(book, rows)


def test_hidden_rows_are_read_and_counted():
    book = workbook(Data=CLEAN)
    for row in (3, 4):
        book["Data"].row_dimensions[row].hidden = True
    assert len(table(book).rows) == len(ROWS)
    assert "2 rows hidden" in warnings(table(book))[0]


def test_formulas_with_no_saved_value_stop_only_the_columns_in_use(make_book):
    path = make_book(Data=[[*HEADER, "Twice"], *([*r, f"=C{n}*2"] for n, r in enumerate(ROWS, 2))])
    with pytest.raises(DataError, match=r"no saved value, in F2, F3.*save it"):
        table(path)
    assert_reads_as(path, ROWS, usecols="A:E")
    assert len(table(path, target="Sales", exclude="Twice").rows) == len(ROWS)


REFUSED_IN_THE_CORPUS = {
    "IRPPCalc": "2 tables of about the same size",
    "Hedge detail - Nominal": "2 tables of about the same size",
    "Hedge detail - ILB": "2 tables of about the same size",
    "My sheet": "no rows of data",
    "picture_richdata.xlsx Sheet1": "no rows of data",
    "inputfile.xlsx Sheet1": "no saved value",
}


def expected_refusal(book, sheet):
    cells = book.read(sheet).cells
    if not any(cell is not None and str(cell).strip() for cell in cells.flat):
        return "is empty"
    if len(cells) == 1 and all(isinstance(cell, str) for cell in cells[0]):
        return "no rows of data"
    return REFUSED_IN_THE_CORPUS.get(sheet) or REFUSED_IN_THE_CORPUS.get(f"{book.label} {sheet}")


def test_every_sheet_of_the_real_workbooks_gives_a_table_unless_it_holds_none(shared):
    read = {}
    for path in sorted((shared / "workbooks" / "corpus").glob("*.[xo]*")):
        if path.name == "pass_protected.xlsx":
            continue
        book = open_book(path)
        for sheet in book.sheets():
            if refusal := expected_refusal(book, sheet.name):
                with pytest.raises(DataError, match=refusal):
                    frame(book, sheet=sheet.name)
            else:
                read[path.name, sheet.name] = frame(book, sheet=sheet.name).shape
    assert len(read) > 70
    assert all(rows and columns for rows, columns in read.values())
    assert read["deaths.xlsx", "arts"] == read["deaths.xlsx", "other"] == (10, 6)
    assert read["los-angeles-arrests-xlsx.xlsx", "Sheet1"] == (193, 36)
    assert read["type-me.xlsx", "numeric_coercion"] == (7, 2)
    assert read["type-me.xlsx", "text_coercion"] == (6, 2)
    assert read["loadExample.xlsx", "mtCars Pivot"] == (3, 4)


def test_a_row_that_numbers_the_columns_is_left_out():
    rows = sales()
    assert_reads_as([HEADER, [1, 2, 3, 4, 5], *rows], rows)
    assert_reads_as([HEADER, ["(1)", "(2)", "(3)", "(4)", "(5)"], *rows], rows)
    assert_reads_as([[1, 2, 3, 4, 5], HEADER, *rows], rows)


def test_figures_worked_out_beside_the_header_are_no_columns():
    first, *rest = rows = sales()
    assert_reads_as([[*HEADER, "Mean", 55.3], [*first, "Max", 99], *rest], rows)


def test_years_head_columns_of_numbers_that_look_like_years():
    rows = [[f"C{n}", 1900 + 7 * n, 2050 - 3 * n, 1950 + n * n] for n in range(9)]
    assert_reads_as([["Town", 2021, 2022, 2023], *rows], rows, ["Town", "2021", "2022", "2023"])


def test_rows_of_text_to_predict_may_start_with_new_labels_after_a_gap():
    rows = [["red", "flat", "a"], ["blue", "round", "b"]] * 6
    read = table([["Colour", "Shape", "Kind"], *rows, [], ["green", "oval"], ["red", "round"]])
    assert len(read.rows) == 14


def test_a_table_on_its_side_is_pointed_out():
    rows = [[name, *(n * n % 17 + 0.5 for n in range(20))] for name in ("Area", "Rooms", "Price")]
    assert "Transpose" in warnings(table(rows))[0]
