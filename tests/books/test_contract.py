import openpyxl
import pytest

from tests.books.contract import BookContract, RerunContract
from xlnn.books import open_book


class TestFile(BookContract, RerunContract):
    @pytest.fixture
    def open_as_book(self):
        return open_book


class TestWorkbookInMemory(BookContract, RerunContract):
    @pytest.fixture
    def open_as_book(self):
        return lambda path: open_book(openpyxl.load_workbook(path))
