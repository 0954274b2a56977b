"""What a write puts in the file, and what a rerun does to it."""

import datetime as dt
import re
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from lxml import etree
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table
from openxml_audit import OpenXmlValidator

from tests.books.contract import cells_of
from tests.books.packages import MAIN, add_part, edit, parts_of, repair_causes, with_rows
from tests.books.samples import data_sheet, objects, plain_sheet, results
from tests.support import workbook
from xlnn.books import new_workbook, open_book
from xlnn.errors import LimitError, WorkbookError
from xlnn.sheet import Block, CellError, Field, Formula, Sheet


@pytest.fixture
def path(tmp_path):
    new_workbook(tmp_path / "book.xlsx", [data_sheet(), *results()])
    return tmp_path / "book.xlsx"


def resave(path, change=lambda book: None):
    book = openpyxl.load_workbook(path)
    change(book)
    book.save(path)


def column_after_writing(folder, values, number_format=None):
    new_workbook(folder / "column.xlsx", [Sheet("S", (Field("x", values, number_format),))])
    assert not [*repair_causes(folder / "column.xlsx")]
    cells = cells_of(open_book(folder / "column.xlsx").read("S"))
    return [cells.get((row, 1)) for row in range(2, len(values) + 2)]


def test_a_new_workbook_is_valid_and_the_same_every_time(path, tmp_path):
    new_workbook(tmp_path / "again.xlsx", [data_sheet(), *results()])

    assert path.read_bytes() == (tmp_path / "again.xlsx").read_bytes()
    assert [error.description for error in OpenXmlValidator().validate(path).errors] == []
    assert not [*repair_causes(path)]


@pytest.mark.parametrize(
    ("old", "new"),
    [('r="A2"', 'r="A2" s="999"'), ('"A2"><v>1', '"A2"><v>nan'), ('<row r="2"', '<row r="99"')],
)
def test_the_search_for_causes_of_a_repair_finds_planted_ones(path, old, new):
    edit(path, "xl/worksheets/sheet4.xml", old, new)

    assert [*repair_causes(path)]


@given(
    st.lists(st.text(min_size=1) | st.text("_x0Dd \r\n\x01", min_size=1), min_size=1, max_size=30)
)
@example(["_x000D_", "_x005F_x000D_", "a\r\nb", "_x0041\x01", " ", "\x00", "x"])
def test_any_text_reads_back_exactly(tmp_path_factory, texts):
    assert column_after_writing(tmp_path_factory.getbasetemp(), objects(*texts)) == texts


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=40))
def test_any_number_reads_back_exactly(tmp_path_factory, numbers):
    folder = tmp_path_factory.getbasetemp()

    assert column_after_writing(folder, np.array(numbers)) == numbers
    assert column_after_writing(folder, objects(*numbers)) == numbers


def test_values_that_python_takes_for_equal_keep_their_types(tmp_path):
    written = column_after_writing(tmp_path, objects(*[1.0, True, "1", None] * 10))

    assert [repr(cell) for cell in written] == ["1.0", "True", "'1'", "None"] * 10


def test_what_a_cell_cannot_hold_is_written_as_its_nearest(tmp_path):
    odd = np.inf, np.nan, CellError("#SPILL!"), dt.date(1850, 1, 2), np.float32(0.5), np.True_

    written = column_after_writing(tmp_path, objects(*odd))

    assert written == [CellError("#NUM!"), None, "#SPILL!", "1850-01-02", 0.5, True]
    assert column_after_writing(tmp_path, np.array([1, -np.inf])) == [1, CellError("#NUM!")]


def test_dates_and_times_are_never_left_as_bare_numbers(tmp_path):
    moments = [dt.datetime(1900, 1, 5), dt.datetime(1900, 3, 1), dt.datetime(2024, 1, 2, 3, 4, 5)]
    mixed = [*moments, dt.time(9, 30), dt.timedelta(hours=30), 2.5]

    assert column_after_writing(tmp_path, objects(*mixed), "0.00") == mixed
    assert column_after_writing(tmp_path, np.array(moments, "datetime64[ns]"), "0.00") == moments


def test_a_long_table_is_whole_and_blocks_beside_it_keep_their_rows(tmp_path):
    numbers = np.arange(70_000)
    sheet = Sheet("S", (Field("n", numbers),), (Block(40_000, 3, [["note"]]),), heights={9: 30})
    new_workbook(tmp_path / "long.xlsx", [sheet])

    grid = open_book(tmp_path / "long.xlsx").read("S")

    assert grid.cells[1:, 0].tolist() == numbers.tolist()
    assert grid.cells[39_999, 1] == "note"
    assert zipfile.ZipFile(tmp_path / "long.xlsx").testzip() is None


def test_formulas_keep_their_saved_results(path):
    values = openpyxl.load_workbook(path, data_only=True)

    assert [cell.value for cell in values["V2 predictions"]["E"]] == ["Twice", 4, 6, 8]
    assert values["V2 summary"]["B6"].value == "East!"


def test_charts_carry_their_values(path):
    chart = etree.fromstring(parts_of(path)["xl/charts/chart2.xml"])

    assert [v.text for v in chart.iter("{*}v")] == [
        *("Share", "Width", "Region & town", "Age", "0.6", "0.3", "-0.05")
    ]


def test_our_styles_use_the_workbooks_own_typeface(make_book):
    path = make_book(S=[[1]])
    edit(path, "xl/styles.xml", "Calibri", "Georgia")

    open_book(path).write(results())

    header = openpyxl.load_workbook(path)["V2 loss"]["A1"]
    assert (header.font.name, header.font.b, header.fill.fgColor.rgb) == (
        "Georgia",
        True,
        "FF1F3864",
    )


def test_a_workbook_with_no_room_for_more_styles_is_refused(make_book):
    path = make_book(S=[[1]])
    edit(path, "xl/styles.xml", "</cellXfs>", "<xf/>" * 65_489 + "</cellXfs>")

    with pytest.raises(LimitError, match="65,490 cell formats"):
        open_book(path).write(results())


def test_a_rerun_with_the_same_results_changes_no_part(path):
    before = parts_of(path)

    open_book(path).write(results(2))
    open_book(path).write(results())

    after = parts_of(path)
    for name in ("[Content_Types].xml", "xl/workbook.xml"):  # their lists may change order
        assert sorted(after.pop(name).split(b"<")) == sorted(before.pop(name).split(b"<"))
    assert after == before


@pytest.mark.parametrize("program", ["openpyxl", "LibreOffice"])
def test_a_rerun_after_another_program_saved_replaces_our_sheets(path, request, program):
    listed, sizes = open_book(path).sheets(), []
    for run in range(3):
        if program == "openpyxl":
            resave(path)
        else:
            request.getfixturevalue("libreoffice")([path], path.parent / "saved")[0].replace(path)
        assert open_book(path).sheets() == listed

        open_book(path).write(results(2 + run))

        parts = parts_of(path)
        sizes.append((len(parts), parts["xl/styles.xml"].count(b"<xf ")))
        assert sum("charts/chart" in name for name in parts) == 4
        assert open_book(path).sheets() == listed
        assert open_book(path).read("V2 model").cells.tolist() == [[f"weights {2 + run}"]]
        assert not [*repair_causes(path, original=path)]
    assert sizes[2] == sizes[1]


def test_the_mark_follows_a_sheet_that_is_moved_and_not_its_name(path):
    def rearrange(book):
        book.move_sheet("V2 model", -4)
        book["V2 loss"].title = "Kept"
        book.create_sheet("V2 loss")
        book.active = 1

    resave(path, rearrange)
    book = open_book(path)
    book.write([plain_sheet("V2 model", [["new"]])])

    assert book.read(book.sheets()[0].name).cells.tolist() == [["new"]]
    with pytest.raises(WorkbookError, match="already has a sheet named 'V2 loss'"):
        book.check_writable(["V2 loss"])


def test_a_chart_sheets_name_is_taken_too(tmp_path):
    book = workbook(S=[[1]])
    book.create_chartsheet("v2 LOSS").add_chart(openpyxl.chart.BarChart())
    book.save(tmp_path / "book.xlsx")

    for source in (book, tmp_path / "book.xlsx"):
        with pytest.raises(WorkbookError, match="'v2 LOSS'"):
            open_book(source).check_writable(["V2 loss"])


def test_a_calculation_chain_that_lists_our_old_cells_is_dropped(path):
    chain = f'<calcChain xmlns="{MAIN}"><c r="E2" i="3"/><c r="E3"/></calcChain>'
    add_part(path, "xl/calcChain.xml", chain, "calcChain")

    open_book(path).write([plain_sheet("V2 loss", [[1]])])
    assert "xl/calcChain.xml" in parts_of(path)
    open_book(path).write(results())

    assert not any(b"calcChain" in name.encode() + data for name, data in parts_of(path).items())


def test_a_replaced_sheet_stays_the_open_one_and_keeps_its_name_in_macros(path):
    def open_on_the_model(book):
        book["V2 model"].sheet_state, book["V2 model"].sheet_properties.codeName = (
            "visible",
            "Sheet7",
        )
        book.active, book["Data"].sheet_view.tabSelected = 4, False

    resave(path, open_on_the_model)
    open_book(path).write(results())

    book = openpyxl.load_workbook(path)
    assert [sheet.title for sheet in book if sheet.sheet_view.tabSelected] == ["V2 model"]
    assert (book.active.sheet_state, book.active.sheet_properties.codeName) == ("visible", "Sheet7")


def test_a_table_made_on_our_sheet_goes_with_it_unless_formulas_need_it(path):
    def add_table(book):
        book["V2 loss"].add_table(Table(displayName="Losses", ref="A1:C41"))

    resave(path, add_table)
    open_book(path).write(results())
    assert not any("tables/" in name for name in parts_of(path))

    resave(path, lambda book: (add_table(book), book["Data"].append(["=SUM(Losses[Epoch])"])))
    with pytest.raises(WorkbookError, match="an Excel table that formulas refer to"):
        open_book(path).check_writable(["V2 loss"])


def test_a_pivot_table_on_our_sheet_is_never_lost(path):
    add_part(path, "xl/pivot.xml", "<pivot/>", "pivotTable", source="xl/worksheets/sheet4.xml")

    with pytest.raises(WorkbookError, match=r"'V2 loss'.*PivotTable"):
        open_book(path).write(results())


def test_formulas_that_depend_on_our_sheets_lose_their_old_results(tmp_path, libreoffice):
    path, book = tmp_path / "book.xlsx", workbook(Blank=[])
    book.defined_names.add(DefinedName("Best", attr_text="'it''s V2 loss'!$B$2"))
    book.save(path)
    mine = ["='it''s V2 loss'!B2", "=A1*10", "=Best+1", "=INDIRECT(\"'it''s V2 loss'!B2\")", "=6*7"]
    sheets = [
        plain_sheet("Mine", [[*map(Formula, mine, [1, 10, 2, 1, 42])]], mark=None),
        plain_sheet("Far", [[Formula("=SUM(Mine!B:B)", 10), Formula("=Mine!E1", 42)]], mark=None),
    ]
    open_book(path).write([*sheets, *results(name="it's V2")])

    open_book(path).write(results(3, name="it's V2"))

    [opened] = libreoffice([path], tmp_path / "opened")
    for file, expected in (
        (path, [None] * 4 + [42, None, 42]),
        (opened, [3, 30, 4, 3, 42, 30, 42]),
    ):
        values = openpyxl.load_workbook(file, data_only=True)
        assert [cell.value for name in ("Mine", "Far") for cell in values[name][1]] == expected


@pytest.mark.parametrize(
    ("formula", "stale"),
    [("Out!A1", True), ("oUT!A1", True), ('XLNN_PREDICT("V2",B1)', True), ('"Out"&amp;B1', False)],
)
def test_excel_is_told_to_recalculate_only_when_a_formula_needs_it(tmp_path, formula, stale):
    rows = (
        f'<row r="1"><c r="A1" t="str"><f t="shared" ref="A1:A2" si="0">{formula}</f><v>a</v></c>'
        '</row><row r="2"><c r="A2"><f t="shared" si="0"/><v>1</v></c></row>'
    )
    book = open_book(path := with_rows(tmp_path / "book.xlsx", rows))
    book.write([plain_sheet("Out", [[1]])])

    book.write([plain_sheet("Out", [[2]])])

    assert list(book.read("S").unsaved) == [(1, 1), (2, 1)] * stale
    assert bool(re.search(b'fullCalcOnLoad="1"', parts_of(path)["xl/workbook.xml"])) == stale


def test_reading_and_writing_a_file_imports_nothing_heavy(path):
    code = (
        "import sys; from xlnn.books import open_book; from xlnn.sheet import Sheet;"
        "book = open_book(sys.argv[1]); book.read('Data'); book.write([Sheet('V2 loss')]);"
        "print(*{'openpyxl', 'pandas', 'xlwings', 'xlsxwriter', 'clevercsv'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", code, path]).strip() == b""
