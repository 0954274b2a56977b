"""What every kind of book must do.

Subclass `BookContract` as a `Test...` class, and give it an `open_as_book` fixture: a function
from the path of an .xlsx file to a book that holds the same.
"""

import datetime as dt
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from openpyxl.comments import Comment
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

from tests.books.samples import objects, plain_sheet, results
from tests.support import workbook
from xlnn.books import open_book
from xlnn.books.base import Region, SheetInfo
from xlnn.errors import LimitError, WorkbookError
from xlnn.sheet import MAX_ROWS, Area, Block, CellError, Field, Formula, Sheet

TEXTS = [
    *("=1+1", "+1", "-x", "@home", "'quoted", "007", "1e5", "TRUE", "#N/A", "2024-01-31", "50%"),
    *(" edges ", "two\nlines", "tab\t", '<a href="x">&amp;</a>', "Größe 東京 🙂", "bell\x07"),
]
NUMBERS = [19.99, 0.1 + 0.2, 1 / 3, -1.5e-12, 1.7976931348623e307, 123456789012345.0, 0.0]


def cells_of(grid):
    """The filled cells by (row, column). A date is a datetime, whichever the book gave."""
    return {
        (int(row), int(column)): (
            dt.datetime.combine(cell, dt.time()) if type(cell) is dt.date else cell
        )
        for row, cells in zip(grid.rows, grid.cells, strict=True)
        for column, cell in zip(grid.columns, cells, strict=True)
        if cell is not None
    }


class BookContract:
    @pytest.fixture
    def book_of(self, open_as_book, tmp_path):
        def make(source):
            source.save(tmp_path / "book.xlsx")
            return open_as_book(tmp_path / "book.xlsx")

        return make

    @pytest.fixture
    def book(self, book_of):
        return book_of(workbook(V2=[["x", "y"], [1, 2]], Notes=[["mine"]]))

    def test_a_book_opens_as_itself(self, book):
        assert open_book(book) is book
        assert book.holds_data

    def test_sheets_are_listed_in_order_with_their_visibility(self, book_of):
        source = workbook(B=[[1]], A=[[1]], Empty=[])
        source["A"].sheet_state = "hidden"

        listed = list(book_of(source).sheets())

        assert listed == [SheetInfo("B"), SheetInfo("A", hidden=True), SheetInfo("Empty")]

    def test_cells_keep_their_types_and_addresses(self, book_of):
        moment = dt.datetime(2024, 2, 29, 13, 30, 15)
        source = workbook(S=[[], [None, "NA", 7, None, True], [], [None, moment, "#DIV/0!"]])

        grid = book_of(source).read("S")

        assert (grid.rows.tolist(), grid.columns.tolist()) == ([2, 4], [2, 3, 5])
        assert grid.cells.tolist() == [["NA", 7, True], [moment, CellError("#DIV/0!"), None]]
        assert [type(cell) for cell in grid.cells[0]] == [str, float, bool]

    def test_an_empty_sheet_has_no_cells(self, book_of):
        grid = book_of(workbook(S=[])).read("S")

        assert (grid.cells.shape, len(grid.rows), len(grid.columns)) == ((0, 0), 0, 0)

    def test_a_missing_sheet_gets_the_nearest_name(self, book):
        with pytest.raises(WorkbookError, match=r"'Note'.*Did you mean 'Notes'"):
            book.read("Note")

    def test_a_stray_cell_in_the_far_corner_adds_one_row_and_one_column(self, book_of):
        source = workbook(S=[["x", "y"], [1, 2]])
        source["S"]["XFD1048576"] = "stray"

        grid = book_of(source).read("S")

        assert (grid.rows.tolist(), grid.columns.tolist()) == ([1, 2, 1048576], [1, 2, 16384])
        assert grid.cells.tolist() == [["x", "y", None], [1, 2, None], [None, None, "stray"]]

    def test_formulas_formats_hidden_rows_and_merges_are_reported(self, book_of):
        source = workbook(S=[["Title"], [1, 0.25], [2, "=A3*2"]])
        sheet = source["S"]
        sheet.merge_cells("A1:B1")
        sheet["B2"].number_format = "0.0%"
        sheet.row_dimensions[2].hidden = True

        grid = book_of(source).read("S")

        assert dict(grid.formulas) == {(3, 2): "A3*2"}
        assert (grid.number_format(2, 2), grid.number_format(2, 1)) == ("0.0%", None)
        assert list(grid.hidden_rows) == [2]
        assert list(grid.merged) == [Area(1, 1, 1, 2)]

    def test_tables_and_named_rectangles_are_regions(self, book_of):
        source = workbook(**{"Q1 'sales' list": [["x", "y"], [1, 2], [3, 4], ["Total", 6]]})
        source.active.add_table(Table(displayName="Sales", ref="A1:B4", totalsRowCount=1))
        for name, formula in {"Data": "'Q1 ''sales'' list'!$A$1:$B$3", "Rate": "0.2"}.items():
            source.defined_names.add(DefinedName(name, attr_text=formula))

        assert set(book_of(source).regions()) == {
            Region("Sales", "Q1 'sales' list", Area(1, 1, 4, 2), is_table=True, totals_rows=1),
            Region("Data", "Q1 'sales' list", Area(1, 1, 3, 2)),
        }

    def test_new_sheets_come_last_and_are_marked(self, book):
        book.write([*results(), plain_sheet("Yours", [[1]], mark=None)])

        assert list(book.sheets()) == [
            *(SheetInfo("V2"), SheetInfo("Notes")),
            *(
                SheetInfo(f"V2 {part}", mark="result")
                for part in ("summary", "predictions", "loss")
            ),
            *(SheetInfo("V2 model", hidden=True, mark="result"), SheetInfo("Yours")),
        ]
        assert book.read("V2").cells.tolist() == [["x", "y"], [1, 2]]
        assert list(book.regions()) == []

    def test_text_stays_text_in_headers_tables_and_blocks(self, book):
        fields = (Field("=A2", objects(*TEXTS)),)
        block = Block(1, 3, [[text] for text in TEXTS])

        book.write([Sheet("Out", fields, (block,))])

        grid = book.read("Out")
        assert grid.cells[:, 0].tolist() == ["=A2", *TEXTS]
        assert grid.cells[:-1, 1].tolist() == TEXTS
        assert not grid.formulas

    def test_numbers_are_copied_exactly(self, book):
        block = Block(2, 2, [[number] for number in NUMBERS])

        book.write([Sheet("Out", (Field("n", np.array(NUMBERS)),), (block,))])

        assert book.read("Out").cells[1:].tolist() == [[number] * 2 for number in NUMBERS]

    def test_every_kind_of_column_reads_back(self, book):
        book.write(results())

        grid = book.read("V2 predictions")
        assert {place: cell for place, cell in cells_of(grid).items() if place[1] != 5} == {
            (1, 1): "Row",
            (2, 1): 2,
            (3, 1): 3,
            (4, 1): 4,
            (1, 2): "Day",
            (2, 2): dt.datetime(2024, 1, 31),
            (4, 2): dt.datetime(1999, 12, 31),
            (1, 3): "Note",
            (2, 3): "=1+1",
            (3, 3): " <a & b> ",
            (4, 3): CellError("#N/A"),
            (1, 4): "Predicted",
            (2, 4): 1.5,
            (4, 4): 0.1 + 0.2,
            (1, 6): "Odd",
            (2, 6): False,
            (3, 6): True,
            (4, 6): False,
        }
        assert dict(grid.formulas) == {(row, 5): f"A{row}*2" for row in (2, 3, 4)}
        assert grid.number_format(2, 4) == '#,##0.00 "kr"'

    def test_blocks_land_at_their_addresses(self, book):
        blocks = (
            Block(2, 2, [["wide"]], span=3),
            Block(4, 1, [[1, None, "c"], [Formula("=A4+1", 2)]]),
        )

        book.write([Sheet("Out", blocks=blocks)])

        grid = book.read("Out")
        assert cells_of(grid).items() >= {(2, 2): "wide", (4, 1): 1, (4, 3): "c"}.items()
        assert dict(grid.formulas) == {(5, 1): "A4+1"}
        assert list(grid.merged) == [Area(2, 2, 2, 4)]

    def test_dates_keep_their_day_in_the_1904_system(self, book_of):
        source = workbook(S=[[dt.datetime(2001, 2, 3)]])
        source.epoch = openpyxl.utils.datetime.MAC_EPOCH
        book = book_of(source)

        book.write([Sheet("Out", (Field("Day", np.array(["2024-01-31"], "datetime64[us]")),))])

        assert cells_of(book.read("S")) == {(1, 1): dt.datetime(2001, 2, 3)}
        assert cells_of(book.read("Out"))[2, 1] == dt.datetime(2024, 1, 31)

    def test_a_rerun_replaces_its_sheet_in_place_and_leaves_nothing_of_the_old(self, book):
        book.write([plain_sheet("Out", [[1, 2], [3, 4]]), plain_sheet("Last", [[0]], mark=None)])

        book.write([plain_sheet("OUT", [["new"]])])

        assert [info.name.lower() for info in book.sheets()] == ["v2", "notes", "out", "last"]
        assert book.read(book.sheets()[2].name).cells.tolist() == [["new"]]

    @pytest.mark.parametrize("name", ["Notes", "NOTES"])
    def test_the_users_sheet_is_never_replaced(self, book, name):
        with pytest.raises(WorkbookError, match=r"'Notes'.*Rename.*--name"):
            book.check_writable(["Out", name])
        with pytest.raises(WorkbookError, match="'Notes'"):
            book.write([plain_sheet("Out", [[1]]), plain_sheet(name, [[1]])])

        assert [info.name for info in book.sheets()] == ["V2", "Notes"]
        assert book.read("Notes").cells.tolist() == [["mine"]]

    @pytest.mark.parametrize("name", ["a/b", "x" * 32, "", "'x'", "History"])
    def test_a_name_that_excel_forbids_is_refused(self, book, name):
        with pytest.raises(WorkbookError, match="does not allow"):
            book.check_writable([name])

    @pytest.mark.parametrize(
        "sheet",
        [
            Sheet("Out", (Field("n", np.zeros(MAX_ROWS)),)),
            Sheet("Out", blocks=(Block(1, 16_384, [[1, 2]]),)),
            Sheet("Out", (Field("t", objects("x" * 32_768)),)),
            plain_sheet("Out", [["🙂" * 16_384]]),
            plain_sheet("Out", [[Formula("=" + "1+" * 4_096 + "1", 0)]]),
            plain_sheet("Out", [[Formula('="' + "x" * 256 + '"', 0)]]),
            plain_sheet("Out", [[Formula("=" + "ABS(" * 65 + "1" + ")" * 65, 1)]]),
        ],
        ids=["rows", "columns", "text", "emoji", "formula", "text in a formula", "nesting"],
    )
    def test_what_passes_excels_limits_is_refused_and_nothing_is_written(self, book, sheet):
        with pytest.raises(LimitError, match="Sheet 'Out'"):
            book.write([plain_sheet("First", [[1]]), sheet])

        assert [info.name for info in book.sheets()] == ["V2", "Notes"]


class RerunContract:
    """What `xlnn.reruns` needs of a book. Mix it into the same classes as `BookContract`."""

    def test_a_long_record_comes_back_and_is_replaced_whole(self, book):
        book.write([replace(plain_sheet("Out", [[1]]), record="Ab+/" * 200)])
        assert book.sheets()[-1] == SheetInfo("Out", mark="result", record="Ab+/" * 200)

        book.write([replace(plain_sheet("Out", [[1]]), record="c2hvcnQ=")])
        assert book.sheets()[-1].record == "c2hvcnQ="

    def test_a_kept_sheet_comes_last_and_follows_those_kept_with_it(self, book):
        one = replace(plain_sheet("One", [["old"]]), record="b2xk")
        book.write([one, plain_sheet("Two", [[Formula("=One!A1", "old")]])])
        book.write([plain_sheet("Yours", [[Formula("=One!A1", "old")]], mark=None)])

        new = [plain_sheet(name, [["new"]]) for name in ("One", "Two")]
        book.write(new, {"One": "One kept", "Two": "Two kept"})

        names = [info.name for info in book.sheets()]
        assert names[2:] == ["One", "Two", "Yours", "One kept", "Two kept"]
        assert book.sheets()[-2] == SheetInfo("One kept", mark="result", record="b2xk")
        assert [book.read(name).cells[0, 0] for name in ("One", "One kept")] == ["new", "old"]
        assert book.read("Two kept").formulas[1, 1] == "'One kept'!A1"
        assert book.read("Yours").formulas[1, 1] == "One!A1"

    def test_a_note_or_a_further_chart_is_an_addition(self, book_of):
        source = workbook(S=[[1]])
        source["S"]["A1"].comment = Comment("Phoned on Monday", "A reader")
        book = book_of(source)

        book.write(results())

        assert book.has_additions("S", charts=5)
        assert not any(book.has_additions(sheet.name, len(sheet.charts)) for sheet in results())
        assert book.has_additions("V2 summary", len(results()[0].charts) - 1)

    def test_references_from_other_sheets_and_from_names_are_found(self, book_of):
        source = workbook(Prices=[[1]], Rates=[[2]], Price=[[3]], Mine=[["=Prices!A1"]])
        source.defined_names.add(DefinedName("Rate", attr_text="Rates!$A$1"))
        book = book_of(source)

        found = [book.is_referred_to(name, ()) for name in ("Prices", "Rates", "Price")]

        assert found == [True, True, False]
        assert not book.is_referred_to("Prices", ["Mine"])

    def test_hidden_columns_are_read_and_written(self, book_of):
        source = workbook(S=[[1, 2, 3, 4]])
        source["S"].column_dimensions.group("B", "C", hidden=True)
        book = book_of(source)

        book.write([replace(plain_sheet("Out", [[1, 2]]), widths={1: 0})])

        assert [list(book.read(name).hidden_columns) for name in ("S", "Out")] == [[2, 3], [1]]
