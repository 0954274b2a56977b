"""The request with which a button starts Python."""

from __future__ import annotations

from dataclasses import dataclass

from xlnn.sheet import Area


@dataclass(frozen=True)
class Click:
    """A button, and what was selected when it was clicked."""

    action: str
    workbook: str
    sheet: str
    row: int  # 0 on a chart sheet
    column: int
    blocks: tuple[Area, ...] = ()  # all that is selected

    @classmethod
    def parse(cls, request: str) -> Click:
        """Read what vba/XlnnButtons.bas spells."""
        action, *fields = request.split(".")
        workbook, sheet = (bytes.fromhex(name).decode("utf-16-be") for name in fields[:2])
        row, column, *edges = map(int, fields[2:])
        blocks = tuple(Area(*edges[at : at + 4]) for at in range(0, len(edges), 4))
        return cls(action, workbook, sheet, row, column, blocks)
