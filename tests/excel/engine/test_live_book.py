import dataclasses
import datetime as dt

import numpy as np
import pytest

import xlnn
from tests.books import samples
from tests.excel import stand_in
from tests.excel.object_model import Recorded, lacking
from tests.excel.stand_in import ComError
from xlnn.books import open_book
from xlnn.books.live import read as live_read
from xlnn.books.live import write as live_write
from xlnn.books.live.remote import LayoutWarning
from xlnn.sheet import Area, Block, CellError, Field, Formula, Sheet, Style


@pytest.fixture
def workbook():
    return stand_in.start()[1]


def cells_of(grid):
    return {
        (row, column): cell
        for row, cells in zip(grid.rows.tolist(), grid.cells.tolist(), strict=True)
        for column, cell in zip(grid.columns.tolist(), cells, strict=True)
        if cell is not None
    }


def charts_of(sheet):
    return [item.told["Chart"] for item in lacking(sheet.api.inner).told["ChartObjects"].items]


def test_what_a_user_typed_is_read_exactly(workbook):
    sheet = workbook.sheets[0]
    typed = ["'001", "'=1+1", "=1/0", "=NA()", 0.123456789, "2024-01-31 09:30:15", "10:30", 1.5]
    sheet.range("B2:I2").api.Formula = [typed]
    sheet.range("F2").number_format = "$#,##0.00"
    sheet.range("I2").number_format = "[h]:mm"

    grid = open_book(workbook).read("Sheet1")

    assert grid.cells.tolist() == [
        [
            *("001", "=1+1", CellError("#DIV/0!"), CellError("#N/A"), 0.123456789),
            *(dt.datetime(2024, 1, 31, 9, 30, 15), dt.time(10, 30), dt.timedelta(hours=36)),
        ]
    ]
    assert dict(grid.formulas) == {(2, 4): "1/0", (2, 5): "NA()"}


def test_an_error_that_xlwings_does_not_know_is_still_an_error(workbook):
    workbook.sheets[0].range("A1").api.Formula2 = "=SEQUENCE(2)"
    workbook.sheets[0].range("A2").value = "in the way"

    assert open_book(workbook).read("Sheet1").cells[0, 0] == CellError("#SPILL!")


def test_a_number_too_large_for_its_date_format_is_read_as_a_number(workbook):
    sheet = workbook.sheets[0]
    sheet.range("A1:B2").api.Value2 = [[45322.0, 1.0], [20240131.0, 2.0]]
    sheet.range("A1:A2").number_format = "yyyy-mm-dd"

    cells = open_book(workbook).read("Sheet1").cells

    assert cells.tolist() == [[dt.datetime(2024, 1, 31), 1], [20240131, 2]]


def test_dates_count_from_1904_in_a_workbook_that_does(workbook):
    lacking(workbook.api.inner).told["Date1904"] = True
    book, day = open_book(workbook), dt.datetime(2024, 1, 31)

    book.write([samples.plain_sheet("Out", [[day]])])

    assert workbook.sheets["Out"].range("A1").api.Value2 == 45322 - 1462
    assert book.read("Out").cells[0, 0] == day


def test_a_stray_cell_at_the_far_corner_costs_a_few_calls(workbook):
    workbook.sheets[0].range("A1").value = [["x", "y"], [1, 2]]
    workbook.sheets[0].range("XFD1048576").value = "stray"
    stand_in.calls.clear()

    grid = open_book(workbook).read("Sheet1")

    assert cells_of(grid) == {(1, 1): "x", (1, 2): "y", (2, 1): 1, (2, 2): 2} | {
        (1048576, 16384): "stray"
    }
    assert stand_in.calls["Value2"] <= 4
    assert stand_in.calls.total() < 500


def test_times_are_found_among_many_columns_in_few_calls(workbook):
    sheet = workbook.sheets[0]
    sheet.range("A1").value = [[0.5] * 500] * 4
    sheet.range((1, 300), (4, 300)).number_format = "hh:mm"
    sheet.range((3, 7)).number_format = "[h]:mm"
    stand_in.calls.clear()

    found = cells_of(open_book(workbook).read("Sheet1"))

    times = {(row, 300): dt.time(12) for row in range(1, 5)} | {(3, 7): dt.timedelta(hours=12)}
    assert {at: cell for at, cell in found.items() if cell != 0.5} == times
    assert stand_in.calls["NumberFormat"] < 80


def test_a_sheet_moved_in_pieces_is_the_same_sheet(workbook, monkeypatch):
    for module, name in ((live_read, "_PIECE"), (live_read, "_SMALL"), (live_write, "_BAND")):
        monkeypatch.setattr(module, name, 25)
    book, data = open_book(workbook), samples.data_sheet()

    book.write([data])
    columns = book.read("Data").cells[1:].T

    assert stand_in.calls["Value2"] > 5
    assert columns.tolist() == [field.values.tolist() for field in data.fields]


def test_hidden_rows_and_merged_cells_are_found(workbook):
    sheet = workbook.sheets[0]
    sheet.range("A1").value = [["Sales", None, None], *([n, n, n] for n in range(9))]
    for merged in ("A1:C1", "B8:B9"):
        sheet.range(merged).merge()
    for rows in ("3:4", "7:7"):
        sheet.range(rows).api.Hidden = True

    grid = open_book(workbook).read("Sheet1")

    assert grid.hidden_rows == [3, 4, 7]
    assert set(grid.merged) == {Area(1, 1, 1, 3), Area(8, 2, 9, 2)}


def test_every_trait_of_a_style_reaches_its_cells_and_no_others(workbook):
    style = Style("0.0", True, True, 14, "#102030", "#405060", "center", "top", True, True)
    assert all(dataclasses.astuple(style))

    open_book(workbook).write([Sheet("S", blocks=(Block(2, 2, [[1.0, 2.0], [3.0, 4.0]], style),))])

    def look(place):
        cell = workbook.sheets["S"].range(place)
        font, rule = cell.font, cell.borders["edge_bottom"].line_style
        text = cell.number_format, font.bold, font.italic, font.size, font.color
        return (
            *text,
            cell.color,
            cell.horizontal_alignment,
            cell.vertical_alignment,
            cell.wrap_text,
            rule,
        )

    wanted = "0.0", True, True, 14, (16, 32, 48), (64, 80, 96), "center", "top", True, "continuous"
    assert look("B2") == look("C3") == wanted
    assert look("D2") == look("B4") == look("H9")


def test_the_layout_of_a_sheet_is_rendered(workbook):
    open_book(workbook).write(samples.results())
    summary, table = workbook.sheets["V2 summary"], workbook.sheets["V2 predictions"]

    assert (summary.range("B1").column_width, summary.range("A2").row_height) == (24, 48)
    assert summary.range("A2").merge_area.address == "$A$2:$H$2"
    rules = [summary.range(cell).api.Validation for cell in ("B5", "C5")]
    assert [(rule.Formula1, rule.ShowError) for rule in rules] == [
        ("=$AA$1:$AB$1", True),
        ("=$X$2:$X$4", False),
    ]
    setup = lacking(summary.api.inner).told["PageSetup"].told
    assert (setup["PrintArea"], setup["FitToPagesWide"], setup["Zoom"]) == ("$A$1:$H$58", 1, False)
    assert lacking(summary.range("42:42").api.inner).told == {"PageBreak": -4135}
    assert (summary.show_gridlines, table.show_gridlines) == (False, True)
    assert table.api.AutoFilterMode
    table.activate()
    assert (workbook.api.Windows(1).FreezePanes, workbook.api.Windows(1).SplitRow) == (True, 1)


def test_charts_point_at_their_cells_and_do_not_pile_up(workbook):
    for scale in (1, 2):
        open_book(workbook).write(samples.results(scale))

    scatter, bar, column = charts_of(workbook.sheets["V2 summary"])
    (line,) = charts_of(workbook.sheets["V2 loss"])

    assert [chart.told["ChartType"] for chart in (scatter, bar, column, line)] == [-4169, 57, 51, 4]
    assert scatter.told["Title"] == "Predicted & actual"
    dots, guide = (series.told for series in scatter.told["SeriesCollection"].items)
    assert dots["Formula"] == (
        "=SERIES('V2 summary'!$U$1,'V2 summary'!$T$2:$T$21,'V2 summary'!$U$2:$U$21,1)"
    )
    assert guide["Border"].told["LineStyle"] == -4115
    # An axis shows its cells' format, unless they have another.
    assert workbook.sheets["V2 summary"].range("U2:V21").number_format == "#,##0"
    assert line.told["Axes", 2].told["TickLabels"].told["NumberFormat"] == "0.0"
    assert bar.told["Axes", 1].told["ReversePlotOrder"]
    assert ("Axes", 2) not in bar.told  # with its labels set "low", the scale would go to the top
    assert (scatter.told["HasLegend"], line.told["HasLegend"]) == (False, True)


def test_a_chart_title_that_looks_like_a_formula_stays_text(workbook):
    loss = samples.results()[2]
    chart = dataclasses.replace(loss.charts[0], title="=Sheet1!A1")

    open_book(workbook).write([dataclasses.replace(loss, charts=(chart,))])

    (drawn,) = charts_of(workbook.sheets["V2 loss"])
    assert drawn.told["Title"] == " =Sheet1!A1"


def test_a_chart_that_excel_refuses_is_a_warning_and_the_results_stay(workbook):
    stand_in.refusals["ChartWizard"] = [ComError("Parameter not valid")]

    with pytest.warns(LayoutWarning, match="Predicted & actual.*Parameter not valid"):
        open_book(workbook).write(samples.results())

    assert len(charts_of(workbook.sheets["V2 loss"])) == 1


def test_a_rerun_leaves_nothing_of_a_filter_or_of_the_old_layout(workbook):
    book = open_book(workbook)
    book.write([Sheet("S", (Field("x", np.arange(9)),), widths={1: 40}, heights={3: 60})])
    sheet = workbook.sheets["S"]
    sheet.range("A1:A10").api.AutoFilter(1, ">5")

    book.write([samples.plain_sheet("S", [[1.0], [2.0], [3.0]])])

    assert book.read("S").cells.tolist() == [[1], [2], [3]]
    assert not book.read("S").hidden_rows
    fresh = workbook.sheets[0].range("A3")
    assert sheet.range("A3").row_height == fresh.row_height
    assert sheet.range("A3").column_width == fresh.column_width


def test_new_formulas_are_worked_out_though_the_user_calculates_by_hand(workbook):
    workbook.app.calculation = "manual"

    open_book(workbook).write([samples.plain_sheet("S", [[2.0, Formula("=A1*3", 6.0)]])])

    assert (workbook.sheets["S"].range("B1").value, workbook.app.calculation) == (6, "manual")
    assert stand_in.calls["Calculate"] == 1


def test_protection_is_refused_before_training(workbook):
    book = open_book(workbook)
    book.write([samples.plain_sheet("S", [[1.0]])])
    workbook.sheets["S"].api.Protect()
    with pytest.raises(xlnn.WorkbookError, match="Unprotect Sheet"):
        book.check_writable(["s"])
    workbook.api.Protect(None, True)
    with pytest.raises(xlnn.WorkbookError, match="Protect Workbook"):
        book.check_writable(["Other"])


def test_a_sheet_that_holds_a_pivot_table_is_not_replaced(workbook):
    book = open_book(workbook)
    book.write([samples.plain_sheet("S", [[1.0]])])
    lacking(workbook.sheets["S"].api.inner).vba_get("PivotTables").items = [Recorded("PivotTable")]

    with pytest.raises(xlnn.WorkbookError, match="now holds a PivotTable"):
        book.write([samples.plain_sheet("S", [[2.0]])])

    assert workbook.sheets["S"].range("A1").value == 1


def test_a_sheet_that_the_user_adds_during_a_run_is_not_replaced(workbook):
    book = open_book(workbook)
    book.check_writable(["S"])
    workbook.sheets[0].name = "S"

    with pytest.raises(xlnn.WorkbookError, match="already has a sheet named 'S'"):
        book.write([samples.plain_sheet("S", [[2.0]])])


def test_results_that_the_user_made_a_table_of_are_replaced(workbook):
    open_book(workbook).write([Sheet("S", (Field("x", np.arange(9.0)),))])
    sheet = workbook.sheets["S"]
    sheet.api.AutoFilterMode = False
    sheet.api.ListObjects.Add(1, sheet.range("A1:A10").api, None, 1)

    open_book(workbook).write([Sheet("S", (Field("y", np.arange(2.0)),))])

    assert open_book(workbook).read("S").cells.tolist() == [["y"], [0], [1]]
    assert open_book(workbook).regions() == []


def test_a_formula_of_the_users_follows_a_replaced_sheet(workbook):
    open_book(workbook).write([samples.plain_sheet("S", [[1.0]])])
    workbook.sheets[0].range("A1").formula = "=S!A1*10"

    open_book(workbook).write([samples.plain_sheet("S", [[2.0]])])

    assert workbook.sheets[0].range("A1").value == 20


def test_formats_and_formulas_are_given_in_english_whatever_the_locale(workbook):
    rows = [[Formula('=_xlfn.IFNA(NA(),"_xlfn.")', None)]]

    open_book(workbook).write([Sheet("S", blocks=(Block(1, 1, rows, Style("0.00")),))])

    assert stand_in.languages == {0x409}
    assert workbook.sheets["S"].range("A1").formula == '=IFNA(NA(),"_xlfn.")'


def test_a_fit_reads_unsaved_edits_and_adds_what_file_mode_adds(tmp_path):
    path = tmp_path / "book.xlsx"
    xlnn.books.new_workbook(path, [samples.data_sheet()])
    before = path.read_bytes()
    _, workbook = stand_in.start(path)
    workbook.sheets["Data"].range("A62").value = [4.5, "West"]

    result = xlnn.fit(workbook, model="linear")

    assert result.predictions["Predicted Cost"].iloc[-1] == pytest.approx(18.5, abs=0.3)
    assert path.read_bytes() == before
    assert not {"Save", "SaveAs", "FullName", "Path"} & set(stand_in.calls)
    assert workbook.sheets.active.name == "Data"
    twin = tmp_path / "twin.xlsx"
    stand_in.start(path)[1].sheets["Data"].range("A62").value = [4.5, "West"]
    stand_in.running[0].inner.vba_get("ActiveWorkbook").vba_get("SaveAs", [str(twin)])
    xlnn.fit(twin, model="linear")
    on_file, in_excel = open_book(twin), open_book(workbook)
    listed = [[(s.name, s.hidden, s.mark) for s in book.sheets()] for book in (in_excel, on_file)]
    assert listed[0] == listed[1]
    for part in ("predictions", "loss", "data check", "model"):
        expected = cells_of(on_file.read(f"Data {part}"))
        found = cells_of(in_excel.read(f"Data {part}"))
        assert found == pytest.approx({at: cell for at, cell in expected.items() if cell != ""})


def test_the_calls_of_a_fit_do_not_grow_with_the_rows():
    counts = []
    for rows in (500, 2_000):
        workbook = stand_in.start()[1]
        open_book(workbook).write([samples.data_sheet(rows=rows)])
        stand_in.calls.clear()
        xlnn.fit(workbook, sheet="Data", model="linear")
        counts.append(stand_in.calls.total())

    assert counts[1] < counts[0] * 1.05  # the summary's wording may differ by a line
    assert counts[1] < 600


def test_a_rerun_replaces_unedited_sheets_and_keeps_an_edited_one():
    workbook = stand_in.start()[1]
    open_book(workbook).write([samples.data_sheet()])
    xlnn.fit(workbook, model="linear")
    names = workbook.sheet_names
    workbook.sheets["Data predictions"].range("Z2").value = "Phoned on Monday"
    stand_in.calls.clear()

    xlnn.fit(workbook, model="linear")

    assert stand_in.calls.total() < 900
    assert set(workbook.sheet_names) == {*names, "Data predictions kept"}
    assert workbook.sheets["Data predictions kept"].range("Z2").value == "Phoned on Monday"
    assert workbook.sheets["Data predictions"].range("Z2").value is None
