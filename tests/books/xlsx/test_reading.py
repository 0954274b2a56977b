"""Reading .xlsx files as programs other than Excel write them, too."""

import datetime as dt
import struct
import tracemalloc
import zipfile

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.formula.translate import Translator

from tests.books.contract import cells_of
from tests.books.packages import MAIN, SHEET, add_part, edit, parts_of, save_parts, with_rows
from tests.support import workbook
from xlnn.books import open_book
from xlnn.errors import LimitError, WorkbookError
from xlnn.sheet import Area, CellError, column_letters


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book.xlsx"


def read(path):
    return open_book(path).read("S")


PLAIN = (
    '<row r="2"><c r="A2"><v>1</v></c><c r="B2" t="inlineStr"><is><t>a&lt;b</t></is></c></row>'
    '<row r="3" hidden="1"><c r="A3" s="1"><v>45000</v></c><c r="B3"><f>A2*2</f><v>2</v></c></row>'
)
WHOLE = (
    f'<worksheet xmlns="{MAIN}"><dimension ref="A1"/><sheetData>{PLAIN}</sheetData>'
    '<mergeCells><mergeCell ref="D1:E1"/></mergeCells></worksheet>'
)
SPELLINGS = {
    "plain": WHOLE,
    "prefixed": WHOLE.replace("<", "<x:").replace("<x:/", "</x:").replace("xmlns", "xmlns:x"),
    "no addresses": WHOLE.replace(' r="A2"', "").replace(' r="B2"', "").replace(' r="3"', ""),
    "address last": WHOLE.replace('r="A3" s="1"', 's="1" r="A3"'),
    "single quotes": WHOLE.replace('"', "'"),
    "indented": WHOLE.replace("><", ">\n  <"),
    "lower case": WHOLE.replace('"B3"', '"b3"'),
    "comments": WHOLE.replace("<v>1", '<!-- <c r="Z9"><v>9</v></c> --><v>1'),
    "cdata": WHOLE.replace("a&lt;b", "<![CDATA[a<b]]>"),
    "rich text": WHOLE.replace(
        "<t>a&lt;b</t>",
        '<r><rPr><color rgb="FF000000"/><family val="2"/></rPr><t>a</t></r><r><t>&lt;b</t></r>',
    ),
    "utf-16": f'<?xml version="1.0" encoding="UTF-16"?>{WHOLE}'.encode("utf-16"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_of_the_xml_reads_the_same(path, spelling):
    grid = read(with_rows(path, "", SPELLINGS[spelling]))

    assert cells_of(grid) == {(2, 1): 1, (2, 2): "a<b", (3, 1): dt.datetime(2023, 3, 15), (3, 2): 2}
    assert dict(grid.formulas) == {(3, 2): "A2*2"}
    assert (list(grid.hidden_rows), list(grid.merged)) == ([3], [Area(1, 4, 1, 5)])
    assert grid.number_format(3, 1) == "yyyy-mm-dd"


@given(
    st.dictionaries(
        st.tuples(
            st.integers(1, 9) | st.integers(1, 1_048_576),
            st.integers(1, 9) | st.integers(1, 16_384),
        ),
        st.integers(0, 99),
        max_size=200,
    )
)
def test_cells_anywhere_come_back_at_their_addresses(tmp_path_factory, cells):
    rows = "".join(
        f'<row r="{row}"><c r="{column_letters(column)}{row}"><v>{value}</v></c></row>'
        for (row, column), value in sorted(cells.items())
    )

    assert cells_of(read(with_rows(tmp_path_factory.getbasetemp() / "far.xlsx", rows))) == cells


def test_a_long_sheet_is_whole_across_the_pieces_it_is_read_in(path):
    rows = "".join(
        f'<row r="{n}"><c r="A{n}"><v>{n}</v></c><c r="C{n}"><f t="shared" si="0"/><v>{-n}</v></c>'
        f'<c r="XFD{n}" s="1"/></row>'
        for n in range(1, 30_001)
    ).replace('si="0"/>', 'si="0" ref="C1:C30000">-A1</f>', 1)

    grid = read(with_rows(path, rows))

    assert grid.cells.tolist() == [[n, -n] for n in range(1, 30_001)]
    assert (len(grid.formulas), grid.formulas[29_999, 3]) == (30_000, "-A29999")


def test_formatting_down_the_sheet_takes_no_memory(path):
    empty = "".join(f'<row r="{n}"><c r="A{n}" s="1"/></row>' for n in range(4, 500_000))
    with_rows(path, PLAIN + empty)

    tracemalloc.start()
    grid = read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert grid.cells.shape == (2, 2)
    assert peak < len(empty) * 0.7


@pytest.mark.parametrize(
    "formula",
    [
        "A1+$B2*C$3-$D$4",
        "SUM(A1:B2,C:C,$D:E,2:3)",
        'LOG10(A1)&"B2 ""C3"""',
        "'Q1 A1'!B2+Q1x!C3",
        "Sales[[#This Row],[A1]]+Tax2024x+1E5+ATAN2(A1,B1)",
    ],
)
def test_a_shared_formula_moves_as_openpyxl_moves_it(path, formula):
    first = f'<f t="shared" ref="F6:G8" si="3">{formula.replace("&", "&amp;")}</f>'
    rows = (
        f'<row r="6"><c r="F6">{first}<v>1</v></c></row>'
        '<row r="8"><c r="G8"><f t="shared" si="3"/><v>1</v></c></row>'
    )

    assert dict(read(with_rows(path, rows)).formulas) == {
        (6, 6): formula,
        (8, 7): Translator(f"={formula}", "F6").translate_formula("G8")[1:],
    }


def test_an_array_formula_covers_the_cells_it_fills(path):
    rows = (
        '<row r="1"><c r="B1"><f t="array" ref="B1:B2">C1:C2*2</f><v>1</v></c></row>'
        '<row r="2"><c r="B2"><v>2</v></c></row><row r="3"><c r="B3"><v>3</v></c></row>'
    )

    assert dict(read(with_rows(path, rows)).formulas) == {(1, 2): "C1:C2*2", (2, 2): "C1:C2*2"}


def test_a_formula_without_a_result_is_unsaved_but_empty_text_is_a_result(path):
    rows = (
        '<row r="1"><c r="A1"><f>1</f></c><c r="B1"><f>1</f><v/></c>'
        '<c r="C1" t="str"><f>""</f><v></v></c><c r="D1"><f>0</f><v>0</v></c></row>'
    )

    grid = read(with_rows(path, rows))

    assert list(grid.unsaved) == [(1, 1), (1, 2)]
    assert grid.cells.tolist() == [[None, None, "", 0]]


def test_xlsxwriters_placeholder_zeros_are_not_results(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("S")
        for row in range(2):
            sheet.write_formula(row, 0, "=1+1")
            sheet.write_formula(row, 1, "=ROW()-1", None, row)

    grid = read(path)

    assert list(grid.unsaved) == [(1, 1), (2, 1)]
    assert grid.cells.tolist() == [[None, 0], [None, 1]]


def test_new_errors_and_negative_dates_keep_their_meaning(path):
    rows = (
        '<row r="1"><c r="A1" t="e"><v>#SPILL!</v></c><c r="B1" s="1"><v>-364</v></c>'
        '<c r="C1" s="2"><v>-0.25</v></c><c r="D1" s="2"><v>0.25</v></c>'
        '<c r="E1"><v>-1</v></c></row>'
    )

    assert read(with_rows(path, rows)).cells.tolist() == [
        [CellError("#SPILL!"), dt.date(1898, 12, 31), dt.timedelta(hours=-6), dt.time(6), -1]
    ]


def test_dates_are_dates_whatever_the_styles_part_is_named(path):
    parts = parts_of(with_rows(path, PLAIN))
    parts["xl/looks.xml"] = parts.pop("xl/styles.xml")
    save_parts(path, parts)
    edit(path, "xl/_rels/workbook.xml.rels", "styles.xml", "looks.xml")

    assert read(path).cells[1, 0] == dt.date(2023, 3, 15)


@pytest.mark.parametrize("prefix", ["", "x:"])
def test_a_small_sheet_finds_its_text_among_very_many_shared_strings(path, prefix):
    wanted = [0, 2, 41_234, 59_999]
    rows = "".join(f'<row><c t="s"><v>{number}</v></c></row>' for number in wanted)
    items = "".join("<si/>" if n == 1 else f"<si><t>text {n}</t></si>" for n in range(60_000))
    strings = f"<sst>{items}</sst>".replace("<", f"<{prefix}").replace(f"<{prefix}/", f"</{prefix}")
    add_part(with_rows(path, rows), "xl/words.xml", strings, "sharedStrings")

    assert read(path).cells[:, 0].tolist() == [f"text {number}" for number in wanted]


def test_chart_sheets_are_not_listed(path):
    book = workbook(S=[[1]])
    book.create_chartsheet("Chart").add_chart(openpyxl.chart.BarChart())
    book.save(path)

    assert [info.name for info in open_book(path).sheets()] == ["S"]


def test_a_missing_file_gets_the_nearest_name(path):
    with_rows(path, PLAIN)

    with pytest.raises(WorkbookError, match=r"no file.*Did you mean 'book.xlsx'"):
        open_book(path.with_name("bok.xlsx"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", b"", "it is empty"),
        ("a.xlsx", b"x,y\n1,2", "not a zip file"),
        ("a.xlsx", b"PK\x03\x04 cut short", "damaged"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("a.xls", b"<html><table></table></html>", "with no table in it"),
        ("a.pdf", b"%PDF", "not a kind of file"),
    ],
)
def test_what_is_no_workbook_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(WorkbookError, match=message):
        open_book(tmp_path / name).sheets()


@pytest.mark.parametrize(
    "xml",
    [
        WHOLE.partition("</sheetData>")[0],
        WHOLE.replace('"B3"', '"XFE3"'),
        WHOLE.replace('"B3"', '"B1048577"'),
        WHOLE.replace("<v>1</v>", '<v>1</v></c><c r="C2" t="s"><v>99</v>'),
    ],
    ids=["cut short", "past the last column", "past the last row", "no such string"],
)
def test_a_damaged_sheet_is_refused(path, xml):
    with pytest.raises(WorkbookError, match="damaged"):
        read(with_rows(path, "", xml))


def test_a_number_far_too_large_for_a_date_is_explained(path):
    with_rows(path, '<row r="1"><c r="A1" s="1"><v>-1e300</v></c></row>')

    with pytest.raises(WorkbookError, match="too large for its date or time format"):
        read(path)


def test_endless_styles_are_refused_before_they_are_parsed(path):
    edit(with_rows(path, PLAIN), "xl/styles.xml", "</cellXfs>", "<xf/>" * 2_000_000 + "</cellXfs>")

    with pytest.raises(LimitError, match="2,000,000 entries"):
        read(path)


def declare_size(path, size):
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(SHEET.encode()) - 22, size)
    path.write_bytes(data)


def test_a_sheet_that_unpacks_past_the_limit_is_refused_unread(path):
    declare_size(with_rows(path, PLAIN), 3_000_000_000)

    with pytest.raises(LimitError, match=r"unpacks to 2,861 MB"):
        read(path)


def test_a_sheet_larger_than_it_claims_is_refused(path):
    declare_size(with_rows(path, PLAIN + " " * 5_000_000), 1_000)
    assert zipfile.ZipFile(path).getinfo(SHEET).file_size == 1_000

    with pytest.raises(WorkbookError, match="checksum"):
        read(path)


def test_cells_that_span_too_many_rows_and_columns_are_refused(path):
    diagonal = (
        f'<row r="{n}"><c r="{column_letters(n)}{n}"><v>1</v></c></row>' for n in range(1, 16_000)
    )

    with pytest.raises(LimitError, match="limit is 100,000,000 cells"):
        read(with_rows(path, "".join(diagonal)))


def test_entities_are_never_expanded(path):
    parts = parts_of(with_rows(path, PLAIN))
    root = parts["xl/workbook.xml"][parts["xl/workbook.xml"].index(b"<workbook") :]
    save_parts(path, {**parts, "xl/workbook.xml": b'<!DOCTYPE w [<!ENTITY a "b">]>' + root})

    with pytest.raises(WorkbookError, match="document type"):
        open_book(path).sheets()
