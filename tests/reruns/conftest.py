"""One user's workbook, kept as a file, as an openpyxl Workbook or open in Excel."""

import openpyxl
import pytest

from tests.excel import stand_in
from xlnn.books import open_book
from xlnn.sheet import address


class Kept:
    """`source` is what a job is given. Cells are typed as that kind of user would type them."""

    def __init__(self, source):
        self.source = source

    @property
    def names(self):
        return [info.name for info in open_book(self.source).sheets()]

    def cells(self, sheet):
        grid = open_book(self.source).read(sheet)
        return {
            address(row, column): cell
            for row, cells in zip(grid.rows.tolist(), grid.cells.tolist(), strict=True)
            for column, cell in zip(grid.columns.tolist(), cells, strict=True)
            if cell is not None
        }

    def column(self, sheet, header):
        """The letter of the column under this header."""
        cells = self.cells(sheet)
        return next(at[:-1] for at in cells if cells[at] == header and at[:-1].isalpha())

    def beside(self, sheet, label):
        """The address to the right of a label in column A."""
        cells = self.cells(sheet)
        return next(f"B{row}" for row in range(1, 999) if cells.get(f"A{row}") == label)

    def type(self, sheet, **cells):
        for at, value in cells.items():
            self.source[sheet][at] = value


class KeptInFile(Kept):
    def type(self, sheet, **cells):
        loaded = Kept(openpyxl.load_workbook(self.source))
        loaded.type(sheet, **cells)
        loaded.source.save(self.source)


class KeptInExcel(Kept):
    def type(self, sheet, **cells):
        for at, value in cells.items():
            self.source.sheets[sheet].range(at).api.Formula = "" if value is None else value


@pytest.fixture(params=["file", "openpyxl", "live"])
def kept(request, make_book):
    """kept(V2=frame, ...) or kept(path) gives the workbook in each of the three forms."""
    with stand_in.connected():

        def make(path=None, /, **sheets):
            path = path or make_book(**sheets)
            if request.param == "live":
                return KeptInExcel(stand_in.start(path)[1])
            if request.param == "openpyxl":
                return Kept(openpyxl.load_workbook(path))
            return KeptInFile(path)

        yield make
