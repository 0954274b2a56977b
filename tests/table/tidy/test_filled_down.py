"""Formulas that run past the data, and labels that are written once for several rows."""

import pytest
import xlsxwriter

from tests.table.helpers import HEADER, assert_reads_as, roles, sales, table, warnings

NAMES = ["Item", "Units", "Price", "Sales"]
ROWS = [[f"A{n}", units, price, units * price] for n, (*_, units, price, _) in enumerate(sales())]


def saved(folder, rows):
    """A cell is a value, or a formula for row {n} with its saved value."""
    with xlsxwriter.Workbook(folder / "book.xlsx") as book:
        book.calc_on_load = False  # or its zeros would be taken for values yet to be worked out
        sheet = book.add_worksheet()
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                if isinstance(cell, tuple):
                    sheet.write_formula(row, column, cell[0].format(n=row + 1), None, cell[1])
                else:
                    sheet.write(row, column, cell)
    return folder / "book.xlsx"


@pytest.mark.parametrize(
    "unused",
    [
        [None, None, None, ("=B{n}*C{n}", 0)],
        [None, None, None, ("=B{n}*C{n}+5", 5)],
        [None, None, None, ("=B{n}/C{n}", "#DIV/0!")],
        [("=Sheet2!A{n}", 0)] * 4,
        [None, None, None, 0],
    ],
)
def test_formulas_filled_down_past_the_data_make_no_rows(tmp_path, unused):
    book = saved(tmp_path, [NAMES, *ROWS, *[unused] * 5])
    assert_reads_as(book, ROWS, NAMES)
    assert "rows 26, 27, 28, 29 and 30" in warnings(table(book))[0]


def test_a_row_with_only_its_label_does_not_teach_the_zero_beside_it(tmp_path):
    later = [[f"B{n}", None, None, ("=B{n}*C{n}", 0)] for n in range(5)]
    found = roles(saved(tmp_path, [NAMES, *ROWS, *later]))
    assert (found.labelled.sum(), found.features) == (len(ROWS), ("Units", "Price"))


def test_a_real_zero_and_a_formula_on_the_label_stay(tmp_path):
    last = [["B1", 3, None, ("=B{n}*C{n}", 0)], ["B2", ("=LEN(A{n})", 2), 5, None]]
    expected = [*ROWS, ["B1", 3, None, 0], ["B2", 2, 5, None]]
    assert_reads_as(saved(tmp_path, [NAMES, *ROWS, *last]), expected, NAMES)


def test_figures_worked_out_from_the_columns_or_their_totals_are_no_data(tmp_path):
    beneath = [
        ["Mean", ("=AVERAGE(B2:B25)", 41.5), ("=AVERAGE(C2:C25)", 1500.5)],
        ["With tax", ("=B26*1.2", 49.8), ("=C26*1.2", 1800.6)],
        ["Link", ("=CORREL(B2:B25,D2:D25)", 0.6), ("=CORREL(C2:C25,D2:D25)", 0.7)],
    ]
    book = saved(tmp_path, [NAMES, *ROWS, *beneath])
    assert_reads_as(book, ROWS, NAMES)
    assert roles(book).features == ("Units", "Price")


def test_a_group_that_is_named_once_covers_its_rows():
    rows = sorted(sales())
    once = [[row[0] if n % 8 == 0 else None, *row[1:]] for n, row in enumerate(rows)]
    assert_reads_as([HEADER, *once], rows)
    sparse = [[row[0] if n % 4 == 0 else None, *row[1:]] for n, row in enumerate(rows)]
    assert table([HEADER, *sparse])["Region"].filled.sum() == 6


@pytest.mark.parametrize(
    ("formula", "shown", "labelled"),
    [
        ("=B{n}*C{n}", 0, 24),
        ("=B{n}-C{n}", -9.5, 24),
        ("=Orders[[#This Row],[Units]]*2", 0, 24),
        ("=SUM(B{n}:C{n})", 9.5, 28),
        ("=IF(ISBLANK(B{n}),1,B{n})*C{n}", 9.5, 28),
    ],
)
def test_a_target_worked_out_from_cells_yet_to_be_typed_is_to_be_predicted(
    tmp_path, formula, shown, labelled
):
    later = [[f"B{n}", None, 9.5, (formula, shown)] for n in range(4)]
    found = roles(saved(tmp_path, [NAMES, *ROWS, *later]))
    assert (found.labelled.sum(), found.new.sum()) == (labelled, 28 - labelled)


def test_blanks_that_sorting_put_last_are_not_waiting_to_be_typed(tmp_path):
    rows = sorted(ROWS, key=lambda row: row[1])
    last = [[f"B{n}", None, 9.5, ("=C{n}-B{n}", 9.5)] for n in range(4)]
    assert roles(saved(tmp_path, [NAMES, *rows, *last])).labelled.all()
