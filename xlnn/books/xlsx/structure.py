"""What a workbook says about itself: its sheets, names, tables and date system."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from lxml import etree

from xlnn.books.base import Region, SheetInfo, is_own_name, sheet_info
from xlnn.books.references import named_region, parse_area
from xlnn.books.xlsx.markup import decoded, is_true
from xlnn.books.xlsx.package import Element, Package, damaged

_XLSXWRITER_ENGINE = "124519"  # the calculation engine that XlsxWriter says it is


@dataclass(frozen=True)
class Tab:
    """One of the sheets, of any kind."""

    info: SheetInfo
    position: int  # from 0, as sheet-level names count
    part: str | None  # None unless it is a worksheet with cells
    element: Element


class Structure:
    """The workbook part of a package: its sheets, names and settings."""

    def __init__(self, package: Package) -> None:
        part = package.linked("", "officeDocument")
        if part is None:
            raise damaged(package.label, "it has no list of sheets")
        self.package, self.part, self.root = package, part, package.tree(part)
        if self.root.find("{*}sheets") is None:
            raise damaged(package.label, "it has no list of sheets")

    @property
    def strict(self) -> bool:
        """Whether the file is Strict Open XML."""
        return "purl.oclc.org" in (etree.QName(self.root).namespace or "")

    @property
    def date1904(self) -> bool:
        """Whether its dates count from 1904."""
        return is_true(self._setting("workbookPr", "date1904"))

    @property
    def has_placeholders(self) -> bool:
        """Whether its maker stores 0 for formulas that it cannot calculate."""
        return self._setting("calcPr", "calcId") == _XLSXWRITER_ENGINE and is_true(
            self._setting("calcPr", "fullCalcOnLoad")
        )

    @property
    def active(self) -> str:
        """The position of the sheet that it opens on, as the file spells it."""
        return self._setting("bookViews/{*}workbookView", "activeTab") or "0"

    def protection(self) -> str | None:
        """Return why the workbook's owner would not want sheets added, if there is a reason."""
        if self.package.linked("", "origin"):
            return "is digitally signed, and new sheets would void the signature"
        if is_true(self._setting("workbookProtection", "lockStructure")):
            return "has a locked structure (Review > Protect Workbook), so it cannot take sheets"
        if any(self._setting("fileSharing", name) for name in ("reservationPassword", "hashValue")):
            return "is read-only without its password"
        return None

    def defined_names(self) -> list[Element]:
        """Return the element of each defined name."""
        return self.root.findall("{*}definedNames/{*}definedName")

    def name_formulas(self, left_out: Iterable[Tab]) -> list[str]:
        """Return the defined names' formulas, but for these sheets' filters and print areas."""
        positions = {str(tab.position) for tab in left_out}
        return [
            name.text or ""
            for name in self.defined_names()
            if name.get("localSheetId") not in positions
            or not name.get("name", "").startswith("_xlnm")
        ]

    def tabs(self) -> list[Tab]:
        """Return every sheet in order, chart sheets too."""
        own: dict[str | None, dict[str, str | None]] = defaultdict(dict)
        for name in self.defined_names():
            if is_own_name(name.get("name", "")):
                own[name.get("localSheetId")][name.get("name", "")] = name.text
        parts = {
            link.id: link.target
            for link in self.package.links(self.part, "worksheet")
            if link.target in self.package
        }
        tabs = []
        for position, element in enumerate(self.root.findall("{*}sheets/{*}sheet")):
            link_id = next((value for name, value in element.items() if name.endswith("}id")), "")
            part = parts.get(link_id)
            info = sheet_info(
                decoded(element.get("name", "")),
                element.get("state", "visible") != "visible",
                own[str(position)] if part else {},
            )
            tabs.append(Tab(info, position, part, element))
        return tabs

    def tables(self, tab: Tab) -> list[Region]:
        """Return the Excel tables on one sheet."""
        found = []
        for link in self.package.links(tab.part, "table") if tab.part else []:
            table = self.package.tree(link.target).attrib if link.target in self.package else None
            if table and (area := parse_area(table.get("ref", ""))):
                region = Region(
                    decoded(table.get("displayName") or table.get("name", "")),
                    tab.info.name,
                    area,
                    is_table=True,
                    has_header=table.get("headerRowCount") != "0",
                    totals_rows=int(table.get("totalsRowCount", "0") != "0"),
                )
                found.append(region)
        return found

    def regions(self) -> list[Region]:
        """Return the Excel tables, and the visible names of rectangles."""
        tabs = self.tabs()
        worksheets = {tab.info.name for tab in tabs if tab.part}
        named = (
            named_region(name.get("name", ""), decoded(name.text or ""))
            for name in self.defined_names()
            if not is_true(name.get("hidden"))
        )
        tables = [table for tab in tabs for table in self.tables(tab)]
        return tables + [region for region in named if region and region.sheet in worksheets]

    def _setting(self, element: str, attribute: str) -> str | None:
        found = self.root.find(f"{{*}}{element}")
        return None if found is None else found.get(attribute)
