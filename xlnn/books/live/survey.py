"""The sheets and defined names of an open workbook, asked for once."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from xlnn.books.base import Region, SheetInfo, is_own_name, sheet_info
from xlnn.books.live.remote import FORM_CONTROL, VISIBLE, Remote
from xlnn.books.references import named_region, parse_area

# Excel drops the _xlnm prefix that marks its own names in a file.
_EXCELS_OWN_NAMES = ("_FilterDatabase", "Print_Area", "Print_Titles", "Criteria", "Extract")


@dataclass(frozen=True)
class OpenSheet:
    """A worksheet in Excel."""

    info: SheetInfo
    remote: Remote
    own_names: dict[str, str]  # the formulas of those that hold its mark and record

    def may_draw_on_other_sheets(self) -> bool:
        """Whether it has a PivotTable, or is the user's and has a chart."""
        has_own_charts = self.info.mark is None and self.remote.count("ChartObjects")
        return bool(has_own_charts or self.remote.count("PivotTables"))

    def attachments(self) -> list[Remote]:
        """Return its notes, charts, pictures and shapes."""
        # Excel lists the arrows of filters and drop-downs among the shapes, as controls of a form.
        return [shape for shape in self.remote.items("Shapes") if shape.get("Type") != FORM_CONTROL]


@dataclass(frozen=True)
class DefinedName:
    """A name in Excel's Name Manager."""

    scope: str  # the sheet that it belongs to; empty for the whole workbook
    name: str
    remote: Remote

    @property
    def formula(self) -> str:
        """What it refers to."""
        return str(self.remote.get("RefersTo") or "")


class Survey:
    """A workbook as it was when each part was first asked for."""

    def __init__(self, workbook: Remote) -> None:
        self._workbook = workbook

    @cached_property
    def date1904(self) -> bool:
        """Whether the workbook counts its dates from 1904."""
        return bool(self._workbook.get("Date1904"))

    @cached_property
    def worksheets(self) -> dict[str, OpenSheet]:
        """The worksheets in their order, by name in lower case."""
        own: dict[str, dict[str, str]] = defaultdict(dict)
        for defined in self.names:
            if is_own_name(defined.name):
                own[defined.scope][defined.name.lower()] = defined.formula
        found = {}
        for sheet in self._workbook.items("Worksheets"):
            name = sheet.get("Name")
            info = sheet_info(name, sheet.get("Visible") != VISIBLE, own[name])
            found[name.lower()] = OpenSheet(info, sheet, own[name])
        return found

    @cached_property
    def tabs(self) -> list[SheetInfo]:
        """The worksheets and then the chart sheets."""
        charts = [SheetInfo(chart.get("Name")) for chart in self._workbook.items("Charts")]
        return [*(sheet.info for sheet in self.worksheets.values()), *charts]

    @cached_property
    def names(self) -> list[DefinedName]:
        """The defined names, hidden ones too."""
        found = []
        for remote in self._workbook.items("Names"):
            scope, _, name = remote.get("Name").rpartition("!")
            if scope.startswith("'"):
                scope = scope[1:-1].replace("''", "'")
            found.append(DefinedName(scope, name, remote))
        return found

    @cached_property
    def regions(self) -> list[Region]:
        """The Excel tables, and the defined names that refer to one rectangle."""
        tables = [
            Region(
                table.get("Name"),
                sheet.info.name,
                area,
                is_table=True,
                has_header=table.get("ShowHeaders"),
                totals_rows=int(table.get("ShowTotals")),
            )
            for sheet in self.worksheets.values()
            for table in sheet.remote.items("ListObjects")
            if (area := parse_area(table.part("Range").get("Address")))
        ]
        named = (
            named_region(name.name, name.formula)
            for name in self.names
            if name.name not in _EXCELS_OWN_NAMES and not is_own_name(name.name)
        )
        return [*tables, *filter(None, named)]
