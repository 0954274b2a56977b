"""Read the HTML and XML Spreadsheet 2003 files that programs export under the name .xls."""

from __future__ import annotations

import datetime as dt
import email
import email.policy
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from lxml import etree

from xlnn.books import grids
from xlnn.books.base import Grid, SheetInfo
from xlnn.books.checks import legal_name
from xlnn.books.xlsx.package import damaged
from xlnn.errors import WorkbookError
from xlnn.sheet import MAX_COLUMNS, MAX_ROWS, Area, CellError

Element = etree._Element
Sheets = dict[SheetInfo, Grid]

_SPREADSHEET = "{urn:schemas-microsoft-com:office:spreadsheet}"
_HTML = re.compile(r"<(?:!doctype html|html|table|body|head|meta|style|div)\b", re.IGNORECASE)
_DECLARATION = re.compile(r"^\s*<\?xml[^<>]*>")  # the text is decoded already
_TIME_ONLY = dt.date(1899, 12, 31)
_START = 5_000  # characters, which show what kind of file it is


@dataclass
class _Cells:
    """The cells of one sheet, as they are met."""

    rows: list[int] = field(default_factory=list)
    columns: list[int] = field(default_factory=list)
    values: list[object] = field(default_factory=list)
    merged: list[Area] = field(default_factory=list)

    def add(self, area: Area, value: object) -> None:
        if value not in (None, "") and area.top <= MAX_ROWS and area.left <= MAX_COLUMNS:
            self.rows.append(area.top)
            self.columns.append(area.left)
            self.values.append(value)
            if area.size > 1:
                self.merged.append(area)

    def grid(self, sheet: str) -> Grid:
        places = np.array(self.rows, np.int64), np.array(self.columns, np.int64)
        return grids.scattered(sheet, *places, np.array(self.values, object), merged=self.merged)


def read_markup(text: str, label: str, sheet: str) -> Sheets | None:
    """Return the sheets of a web page or an XML spreadsheet, or None if the text is neither."""
    start = text[:_START].lstrip()
    if start.lower().startswith("mime-version:"):  # Excel's Single File Web Page
        message = email.message_from_bytes(text.encode(), policy=email.policy.default)
        pages = (part for part in message.walk() if part.get_content_type() == "text/html")
        with suppress(LookupError):
            return _read_html("".join(page.get_content() for page in pages), label, sheet)
    if not start.startswith("<"):
        return None
    text = _DECLARATION.sub("", text)
    if re.search(r"<(?:\w+:)?Workbook\b", start) and not re.search("<html", start, re.IGNORECASE):
        return _read_xml(text, label)
    return _read_html(text, label, sheet) if _HTML.search(start) or "<?xml" in start else None


def _count(element: Element, attribute: str, default: int) -> int:
    text = element.get(attribute, "").strip()
    return (int(text) or default) if re.fullmatch("[0-9]{1,7}", text) else default


def _read_html(text: str, label: str, sheet: str) -> Sheets:
    """Put the page's tables one under another, as Excel does."""
    page = etree.fromstring(f"<html>{text}".encode(), etree.HTMLParser(encoding="utf-8"))
    etree.strip_elements(page, "script", "style", with_tail=False)
    for line_break in page.iter("br", "p", "div"):
        line_break.tail = f" {line_break.tail or ''}"
    cells, row = _Cells(), 0
    # A table that holds another only lays out the page.
    for table in (table for table in page.iter("table") if table.find(".//table") is None):
        busy_until: dict[int, int] = {}  # by column, the last row of a cell that spans rows
        for line in _html_rows(table):
            row, column = row + 1, 1
            for cell in line:
                while busy_until.get(column, 0) >= row:
                    column += 1
                right = min(column + _count(cell, "colspan", 1) - 1, MAX_COLUMNS)
                area = Area(row, column, row + _count(cell, "rowspan", 1) - 1, right)
                if area.bottom > row:
                    busy_until |= dict.fromkeys(range(column, right + 1), area.bottom)
                cells.add(area, " ".join("".join(map(str, cell.itertext())).split()))
                column = right + 1
        row += 1
    if not cells.values:
        raise WorkbookError(
            f"'{label}' is a web page or XML with no table in it. Open it in Excel, and save it "
            "as .xlsx."
        )
    return {SheetInfo(sheet): replace(cells.grid(sheet), delimiter="")}


def _html_rows(table: Element) -> Iterator[list[Element]]:
    """Yield the cells of each row. A footer may be written before the body, but stands last."""
    groups = (g for g in table.iter("tr", "thead") if g.tag == "tr" or g.find("tr") is None)
    for group in sorted(groups, key=lambda group: any(True for _ in group.iterancestors("tfoot"))):
        yield list(group.iter("td", "th"))


def _read_xml(text: str, label: str) -> Sheets:
    # Exports often leave an & unescaped. Entities of the file's own are never expanded.
    text = re.sub(r"&(?!#?\w+;)", "&amp;", re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", text))
    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
    try:
        workbook = etree.fromstring(text.strip().encode(), parser)
    except etree.XMLSyntaxError as error:
        raise damaged(label, error) from error
    sheets: Sheets = {}
    for number, worksheet in enumerate(workbook.iter("{*}Worksheet"), 1):
        name = legal_name(worksheet.get(_attribute(worksheet, "Name"), f"Sheet{number}"))
        hidden = "Hidden" in worksheet.findtext(".//{*}Visible", "")
        grid = _xml_cells(worksheet).grid(name)
        columns = [at for span in _xml_hidden(worksheet) for at in span if at in grid.columns]
        sheets[SheetInfo(name, hidden)] = replace(grid, hidden_columns=columns)
    return sheets


def _xml_hidden(worksheet: Element) -> Iterator[range]:
    """Yield the runs of hidden columns."""
    last = 0
    for column in worksheet.iter("{*}Column"):
        first = max(_count(column, _attribute(column, "Index"), 0), last + 1)
        last = min(first + _count(column, _attribute(column, "Span"), 0), MAX_COLUMNS)
        if column.get(_attribute(column, "Hidden")) == "1":
            yield range(first, last + 1)


def _attribute(element: Element, name: str) -> str:
    return name if name in element.attrib else _SPREADSHEET + name


def _xml_cells(worksheet: Element) -> _Cells:
    cells, row = _Cells(), 0
    for line in worksheet.iter("{*}Row"):
        row, column = _count(line, _attribute(line, "Index"), row + 1), 0
        for cell in line.iterchildren("{*}Cell"):
            left = _count(cell, _attribute(cell, "Index"), column + 1)
            column = left + _count(cell, _attribute(cell, "MergeAcross"), 0)
            bottom = row + _count(cell, _attribute(cell, "MergeDown"), 0)
            if (data := cell.find("{*}Data")) is not None:
                cells.add(Area(row, left, bottom, column), _xml_value(data))
        row += _count(line, _attribute(line, "Span"), 0)
    return cells


def _xml_value(data: Element) -> object:
    text, kind = "".join(map(str, data.itertext())), data.get(_attribute(data, "Type"))
    with suppress(ValueError):
        if kind == "Number" and math.isfinite(number := float(text)):
            return number
        if kind == "DateTime":
            moment = dt.datetime.fromisoformat(text.strip()).replace(tzinfo=None)
            return moment.time() if moment.date() == _TIME_ONLY else moment
    if kind == "Boolean":
        return text.strip().lower() in ("1", "true")
    return CellError(text) if kind == "Error" and text else text
