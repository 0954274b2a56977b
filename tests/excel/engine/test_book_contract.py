import pytest

from tests.books.contract import BookContract, RerunContract
from tests.excel import stand_in
from xlnn.books import open_book


class TestLive(BookContract, RerunContract):
    @pytest.fixture
    def open_as_book(self):
        return lambda path: open_book(stand_in.start(path)[1])
