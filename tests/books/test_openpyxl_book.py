"""An openpyxl Workbook gets the same sheets as a file."""

import openpyxl
import pandas as pd
import pytest

from tests.books.contract import TEXTS, cells_of
from tests.books.samples import plain_sheet, results
from tests.support import workbook
from xlnn.books import new_workbook, open_book
from xlnn.errors import OptionError, WorkbookError


def looks(sheet):
    """Values are cut short, because openpyxl saves only 16 digits of a number."""
    cells = {
        cell.coordinate: (
            *(
                str(cell.value)[:15].rstrip("0"),
                cell.data_type,
                cell.number_format,
                cell.font.b,
                cell.font.sz,
            ),
            *(cell.fill.fgColor.rgb, cell.alignment.wrap_text),
        )
        for row in sheet.iter_rows()
        for cell in row
        if cell.value is not None
    }
    charts = [
        (
            chart.tagname,
            chart.title.tx.rich.p[0].r[0].t,
            len(chart.series),
            chart.anchor._from.row,
            chart.anchor.ext.cx // 9_525,
        )
        for chart in sheet._charts
    ]
    return (
        *(cells, charts, sheet.freeze_panes, sheet.auto_filter.ref, sheet.print_area),
        *(sheet.sheet_state, sheet.merged_cells, [brk.id for brk in sheet.row_breaks.brk]),
        [(rule.sqref, rule.formula1) for rule in sheet.data_validations.dataValidation],
        {column: round(size.width, 2) for column, size in sheet.column_dimensions.items()},
    )


def test_once_saved_it_looks_as_a_file_does(tmp_path):
    book = workbook()
    open_book(book).write(results(2))
    open_book(book).write(results())
    book.save(tmp_path / "memory.xlsx")
    new_workbook(tmp_path / "file.xlsx", results())

    saved, file = (openpyxl.load_workbook(tmp_path / f"{name}.xlsx") for name in ("memory", "file"))

    assert [len(sheet._charts) for sheet in saved] == [3, 0, 1, 0]
    for ours, theirs in zip(saved, file, strict=True):
        assert looks(ours) == looks(theirs)
    assert open_book(tmp_path / "memory.xlsx").sheets() == open_book(book).sheets()


def test_text_is_still_text_once_saved(tmp_path):
    book = workbook()
    open_book(book).write([plain_sheet("S", [TEXTS])])
    book.save(tmp_path / "book.xlsx")

    assert open_book(tmp_path / "book.xlsx").read("S").cells.tolist() == [TEXTS]


@pytest.mark.parametrize("read_only", [False, True])
def test_formulas_have_results_only_when_it_was_loaded_for_them(tmp_path, read_only):
    new_workbook(tmp_path / "book.xlsx", results())

    formulas, values = (
        open_book(
            openpyxl.load_workbook(tmp_path / "book.xlsx", read_only=read_only, data_only=data_only)
        ).read("V2 predictions")
        for data_only in (False, True)
    )

    assert list(formulas.unsaved) == [(2, 5), (3, 5), (4, 5)]
    assert cells_of(values) == cells_of(open_book(tmp_path / "book.xlsx").read("V2 predictions"))


def test_what_pandas_put_in_cells_reads_as_plain_values():
    frame = pd.DataFrame({"n": [1], "day": pd.to_datetime(["2024-01-31 09:00"])})
    book = workbook(S=[[*frame.iloc[0], float("nan"), frame["n"].to_numpy()[0]]])

    [row] = open_book(book).read("S").cells

    assert [type(cell).__name__ for cell in row] == ["float", "datetime", "float"]


def test_a_number_formatted_as_a_date_is_a_date_as_in_a_file():
    book = workbook(S=[[45_000]])
    book["S"]["A1"].number_format = "d mmm yyyy"

    assert str(open_book(book).read("S").cells[0, 0]) == "2023-03-15"


def test_workbooks_that_cannot_serve_say_why(make_book):
    with pytest.raises(WorkbookError, match="write-only"):
        open_book(openpyxl.Workbook(write_only=True))
    with pytest.raises(WorkbookError, match="read_only=True"):
        open_book(openpyxl.load_workbook(make_book(S=[[1]]), read_only=True)).check_writable(["A"])
    with pytest.raises(OptionError, match="given by its path"):
        open_book(workbook(S=[[1]]), output="out.xlsx")
    with pytest.raises(OptionError, match="Series is not a workbook"):
        open_book(pd.Series([1]))


def test_a_sheet_that_holds_a_pivot_table_is_not_replaced():
    source = workbook(V2=[[1]])
    open_book(source).write([plain_sheet("Out", [[1]])])
    source["Out"].add_pivot(object())

    with pytest.raises(WorkbookError, match="now holds a PivotTable"):
        open_book(source).write([plain_sheet("Out", [[2]])])

    assert source["Out"]["A1"].value == 1
