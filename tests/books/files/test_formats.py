"""Input that cannot take new sheets: text files, .xls, .xlsb and .ods."""

import csv
import datetime as dt
import io

import pytest

from tests.books.contract import cells_of
from tests.books.packages import repair_causes
from tests.books.samples import plain_sheet, results
from tests.support import workbook
from xlnn.books import open_book
from xlnn.books.base import SheetInfo
from xlnn.errors import LimitError, OptionError, WorkbookError

ROWS = [
    ["Größe", "Price £", "Note"],
    *(
        [f"{n},5", f"£{n}", ["a; b", 'say "hi"', "two\nlines", "NA", "007"][n % 5]]
        for n in range(20)
    ),
]


def text_of(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        book = open_book(tmp_path / name)
        return book.read(book.sheets()[0].name)

    return read


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_delimiter_and_encoding_reads_the_same(read, delimiter, encoding):
    grid = read(text_of(ROWS, delimiter).encode(encoding))

    assert (grid.cells.tolist(), grid.delimiter) == (ROWS, delimiter)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1251", ["Город", "Москва", "Казань"]), ("cp932", ["都市", "東京", "さいたま"])],
)
def test_the_computers_own_code_page_is_read(read, monkeypatch, encoding, words):
    monkeypatch.setattr("xlnn.books.files.text.decoding._CODE_PAGE", encoding)
    rows = [[words[n % 3], str(n)] for n in range(30)]

    assert read(text_of(rows).encode(encoding)).cells.tolist() == rows


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_titles_and_ragged_rows_keep_their_places(read, delimiter, line_end):
    body = [["x", "y", "z"], ["1,5", "2,5", "3"], ["4,5"], ["6,5", "", "7"], ["8,5", "9,5", "1"]]
    text = "Sales report\r\n\r\n" + text_of(body, delimiter) + "\r\nProvisional"

    grid = read(text.replace("\r\n", line_end))

    assert grid.rows.tolist() == [1, 3, 4, 5, 6, 7, 9]
    assert grid.cells[3:5].tolist() == [["4,5", None, None], ["6,5", None, "7"]]


def test_a_tsv_is_split_at_its_tabs_however_many_commas_it_has(read):
    assert read("a\tb\n" + "x,y\tx,y\n" * 9, "data.tsv").cells[1].tolist() == ["x,y", "x,y"]


def test_excels_separator_line_is_obeyed_and_is_no_row(read):
    assert cells_of(read("sep=;\na,b;c\n")) == {(1, 1): "a,b", (1, 2): "c"}


@pytest.mark.parametrize(("text", "cells"), [("", []), ("y\n1\n2\n", [["y"], ["1"], ["2"]])])
def test_a_file_without_delimiters(read, text, cells):
    assert read(text).cells.tolist() == cells


def test_a_quote_that_never_closes_is_not_allowed_to_swallow_rows(read):
    with pytest.raises(WorkbookError, match=r"row 3.*quotation mark"):
        read('a,b\n1,2\n"3,4\n5,6\n')


def test_a_control_character_in_one_cell_is_just_text(read):
    rows = [*ROWS, ["a\0b", "c\x1a", "d"], ROWS[1]]

    assert read(text_of(rows)).cells.tolist() == rows


def test_a_file_that_is_not_text_is_refused(read):
    with pytest.raises(WorkbookError, match="not text"):
        read(bytes(range(256)) * 9)


@pytest.mark.parametrize(
    ("text", "limit"),
    [("1\n" * 1_048_577, "1,048,576 rows"), ("1," * 16_385, "16,384 columns")],
    ids=["rows", "columns"],
)
def test_a_text_file_larger_than_a_sheet_is_refused(read, text, limit):
    with pytest.raises(LimitError, match=limit):
        read(text)


def test_the_sheet_is_named_for_the_file_as_far_as_excel_allows(read):
    grid = read("a,b\n", "[draft] sales of the northern region.tsv")

    assert grid.sheet == "_draft_ sales of the northern r"


@pytest.fixture
def source(tmp_path):
    (tmp_path / "data.csv").write_text("Title\n\nx,,y\n=1+1,,2\n")
    book = open_book(tmp_path / "data.csv")
    book.read("data")
    return book


def test_results_go_to_a_new_workbook_that_also_holds_the_data(source, tmp_path):
    source.write(results())

    made = open_book(tmp_path / "data.xlsx")
    assert (source.holds_data, source.destination) == (False, str(tmp_path / "data.xlsx"))
    assert made.sheets()[:2] == [
        SheetInfo("data", mark="data"),
        SheetInfo("V2 summary", mark="result"),
    ]
    assert cells_of(made.read("data")) == cells_of(source.read("data"))
    assert not [*repair_causes(tmp_path / "data.xlsx")]


def test_a_rerun_keeps_what_else_the_new_workbook_has_gained(source):
    source.write([plain_sheet("A", [[1]]), plain_sheet("Mine", [[2]], mark=None)])

    source.write([plain_sheet("data", [["typed"]], mark="data"), plain_sheet("B", [[3]])])

    made = open_book(source.destination)
    assert [info.name for info in made.sheets()] == ["data", "A", "Mine", "B"]
    assert made.read("data").cells.tolist() == [["typed"]]


@pytest.mark.parametrize("fitted", [False, True])
def test_a_workbook_of_the_same_name_that_xlnn_did_not_make_is_left_alone(
    source, make_book, fitted
):
    theirs = make_book("data.xlsx", Budget=[[1]])
    if fitted:
        open_book(theirs).write(results())
    before = theirs.read_bytes()

    with pytest.raises(WorkbookError, match=r"already exists.*--output"):
        source.check_writable(["A"])
    with pytest.raises(WorkbookError, match="already exists"):
        source.write([plain_sheet("A", [[1]])])

    assert theirs.read_bytes() == before


def test_the_output_of_a_text_file_is_an_xlsx(source, tmp_path):
    with pytest.raises(OptionError, match=r"must end in \.xlsx"):
        open_book(tmp_path / "data.csv", output=tmp_path / "data.csv")


def test_a_workbook_under_another_extension_is_read_for_what_it_is(make_book):
    book = open_book(make_book("export.xls", S=[["x"], [1]]))

    assert (book.read("S").cells.tolist(), book.holds_data) == ([["x"], [1]], False)


@pytest.mark.parametrize(("kind", "stray"), [("ods", "XFD1048576"), ("xls", "IV900")])
def test_older_formats_read_as_the_xlsx_they_were_saved_from(tmp_path, libreoffice, kind, stray):
    original = workbook(S=[[], [None, "x", "day"], [None, 7, dt.date(2024, 1, 31)], [None, 0.5]])
    original["S"][stray], original["S"]["GA3"] = "stray", "note"
    original.save(tmp_path / "book.xlsx")
    [path] = libreoffice([tmp_path / "book.xlsx"], tmp_path / kind, to=kind)
    book, expected = open_book(path), cells_of(open_book(tmp_path / "book.xlsx").read("S"))

    grid = book.read("S")
    book.write(results())

    assert cells_of(grid) == expected
    assert type(grid.cells[1, 0]) is float
    assert cells_of(open_book(book.destination).read("S")) == expected


@pytest.mark.parametrize("name", ["date.xls", "date.ods", "date_1904.xlsb"])
def test_dates_in_older_formats(shared, name):
    book = open_book(shared / "workbooks" / "corpus" / name)

    assert cells_of(book.read(book.sheets()[0].name))[1, 1] == dt.datetime(2021, 1, 1)


def test_a_duration_of_over_a_day_in_an_ods_file_is_a_duration(make_book, libreoffice, tmp_path):
    took = dt.timedelta(hours=27, minutes=41, seconds=45)
    (path,) = libreoffice([make_book(V2=[["Took"], [took]])], tmp_path / "out", "ods")

    assert open_book(path).read("V2").cells.tolist() == [["Took"], [took]]
