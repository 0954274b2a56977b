"""Say where on the sheet something is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xlnn.common.wording import counted, first_few
from xlnn.sheet import address
from xlnn.table.base import Finding
from xlnn.table.cells.labels import as_text

IN_MESSAGE = 5
IN_FULL = 50
_LONGEST_SHOWN = 40  # characters of a cell


@dataclass(frozen=True)
class Place:
    """Where one column's cells are."""

    sheet: str
    name: str
    position: int | None
    rows: NDArray[np.int64]
    hidden: bool = False

    def cell(self, row: int) -> str:
        """Return the address of the column's cell in one of the table's rows."""
        number = int(self.rows[row])
        return f"row {number}" if self.position is None else address(number, self.position)

    def cell_with(self, row: int, value: str) -> str:
        """Return an address and what stands there, unless the column is hidden."""
        return self.cell(row) if self.hidden else f"{self.cell(row)} ({value})"

    def at(self, row: int) -> str:
        """Return the start of a message about one cell."""
        if not self.sheet:
            return f"In {self.cell(row)} of the table"
        return f"Sheet '{self.sheet}', cell {self.cell(row)}"

    def dtype(self, spelling: str) -> str:
        """Return the option that gives this column a type, ready to paste."""
        return f'--dtype "{self.name}={spelling}"'


def shown(cell: object) -> str:
    """Return a cell in quotes, on one short line."""
    text = " ".join(as_text(cell).split())
    return f"'{text if len(text) <= _LONGEST_SHOWN else text[: _LONGEST_SHOWN - 3] + '...'}'"


def listing(first: Sequence[str], count: int, most: int = IN_MESSAGE) -> str:
    """List `count` things, given only the first of them."""
    names = list(first[:most])
    if count > len(names):
        names.append(f"{count - len(names):,} more")
    return first_few(names, len(names))


def about_rows(sentence: str, rows: NDArray[np.int64], *, warning: bool = True) -> Finding:
    """Fill in a sentence's {count} ('2 rows') and {rows} ('rows 4 and 9')."""
    numbers = [str(row) for row in rows[:IN_FULL]]
    noun = "row" if len(rows) == 1 else "rows"
    message = sentence.replace("{count}", counted(len(rows), "row"), 1)
    message = message.replace("{rows}", f"{noun} {listing(numbers, len(rows))}", 1)
    return Finding(message, f"{noun} {listing(numbers, len(rows), IN_FULL)}", warning)
