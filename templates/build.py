"""Build the add-in and the starter workbooks from the VBA sources: python templates/build.py

The package ships them from xlnn/excel/files. This folder has copies to take without installing.
"""

import datetime as dt
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyopenvba
import xlsxwriter
from pyopenvba.cfb import CFB

from xlnn.books import open_book
from xlnn.excel.places import ADDIN, SHIPPED, SOURCES
from xlnn.settings_sheet import settings_sheet
from xlnn.sheet import ASIDE, HEADER, TITLE

TEMPLATES = Path(__file__).resolve().parent
COPIED = (ADDIN, "starter.xlsm")
# The starter has no worksheet functions of its own: Defender may block a file that calls Windows.
BUTTON_MODULES = ("XlnnButtons", "XlnnPython")
ADDIN_MODULES = (*BUTTON_MODULES, "XlnnFunctions", "XlnnServer", "XlnnRibbon")
BUTTONS = {
    "Train": "XlnnTrain",
    "Predict": "XlnnPredict",
    "Forecast": "XlnnForecast",
    "Optimize": "XlnnOptimize",
    "Check data": "XlnnCheck",
    "Settings": "XlnnSettings",
}
VBA_PART = "xl/vbaProject.bin"
# MS-OVBA 2.3.4.1: with version 0xFFFF and no cache, any Excel compiles the sources itself.
UNCOMPILED_PROJECT = bytes.fromhex("cc61 ffff 00 0000")
RIBBON_PART = "customUI/customUI14.xml"
RIBBON_LINK = (
    f'<Relationship Id="ribbon" Target="{RIBBON_PART}" '
    'Type="http://schemas.microsoft.com/office/2007/relationships/ui/extensibility"/>'
)
PROPERTIES = (
    '<cp:coreProperties xmlns:dc="http://purl.org/dc/elements/1.1/" '
    'xmlns:cp="http://schemas.openxmlformats.org/package/2006/metadata/core-properties">'
    "<dc:title>xlnn</dc:title></cp:coreProperties>"
)
HEADER_ROW = 6


def project(suffix: str, modules: tuple[str, ...]) -> dict[str, bytes]:
    """Return the parts of an empty workbook or add-in that holds these modules."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"project{suffix}")
        with pyopenvba.ExcelFile.create_new(path) as book:
            for name in modules:
                source = (SOURCES / f"{name}.bas").read_text("ascii")
                book.vba_project().add_module(name, source.replace("\n", "\r\n"))
            book.vba_project().delete_module("Module1")
            book.save()
        with zipfile.ZipFile(path) as package:
            parts = {name: package.read(name) for name in package.namelist()}
    storage = CFB.from_bytes(parts[VBA_PART])
    storage.write_stream_in_storage("VBA", "_VBA_PROJECT", UNCOMPILED_PROJECT)
    return parts | {VBA_PART: storage.to_bytes()}


def build_addin(path: Path) -> None:
    parts = project(".xlam", ADDIN_MODULES)
    end = b"</Relationships>"
    parts["_rels/.rels"] = parts["_rels/.rels"].replace(end, RIBBON_LINK.encode() + end)
    parts[RIBBON_PART] = (SOURCES / "ribbon.xml").read_text("utf-8").encode()
    parts["docProps/core.xml"] = PROPERTIES.encode()
    with zipfile.ZipFile(path, "w") as package:
        for name, contents in parts.items():
            package.writestr(zipfile.ZipInfo(name), contents, zipfile.ZIP_DEFLATED)


def houses(sold: int = 150, unsold: int = 6) -> list[list[object]]:
    """Made-up sales. The last few houses have no price, and are the ones to predict."""
    random = np.random.RandomState(0)  # its numbers never change between versions of numpy
    districts = {"Centre": 1.35, "Harbour": 1.15, "Hillside": 1.0, "Outskirts": 0.8}
    rows: list[list[object]] = []
    for number in range(sold + unsold):
        district = list(districts)[random.randint(len(districts))]
        area = int(random.randint(45, 210))
        bedrooms = max(1, round(area / 42 + random.normal(0, 0.6)))
        age, garden = int(random.randint(0, 80)), bool(random.rand() < 0.5)
        price = (45_000 + 2_300 * area + 18_000 * garden) * districts[district]
        price *= (0.8 + 0.2 * np.exp(-age / 25)) * np.exp(random.normal(0, 0.04))
        known = int(round(price, -3)) if number < sold else None
        rows.append([district, "Yes" if garden else "No", area, bedrooms, age, known])
    return rows


def sales(months: int = 36) -> list[list[object]]:
    """Made-up monthly sales of two shops, which grow, and peak in summer and in December."""
    random = np.random.RandomState(1)
    season = (0.82, 0.8, 0.9, 0.97, 1.05, 1.15, 1.2, 1.12, 0.98, 0.92, 0.94, 1.15)
    rows: list[list[object]] = []
    for month in range(months):
        day = dt.date(2024 + month // 12, month % 12 + 1, 1)
        for shop, level, growth in (("Centre", 52_000, 0.006), ("Harbour", 31_000, 0.012)):
            amount = level * (1 + growth * month) * season[month % 12] * random.normal(1, 0.03)
            rows.append([day, shop, int(round(amount, -1))])
    return rows


@dataclass(frozen=True)
class Example:
    """A sheet of the starter: a title, two lines of help, buttons and an Excel table."""

    name: str
    title: str
    command: str  # what does the first button's job without macros
    lines: tuple[str, str]
    buttons: tuple[str, ...]
    formats: dict[str, str | None]  # by header; None for text
    rows: list[list[object]]


EXAMPLES = (
    Example(
        "Houses",
        "House prices",
        "xlnn fit on this file",
        (
            "The rows at the end with no Price get predictions.",
            "For your own data, change sheet and target on the sheet 'xlnn settings'.",
        ),
        ("Train", "Predict", "Optimize", "Check data", "Settings"),
        {"District": None, "Garden": None}
        | dict.fromkeys(("Area (m²)", "Bedrooms", "Age"), "General")
        | {"Price": "#,##0"},
        houses(),
    ),
    Example(
        "Sales",
        "Monthly sales",
        "xlnn forecast on this file with --sheet Sales",
        (
            "Each shop gets the next twelve months.",
            "To look further or less far, fill in ahead on the sheet 'xlnn settings'.",
        ),
        ("Forecast", "Settings"),
        {"Month": "mmm yyyy", "Shop": None, "Sales": "#,##0"},
        sales(),
    ),
)


def add_example(book: xlsxwriter.Workbook, example: Example, has_buttons: bool) -> None:
    sheet = book.add_worksheet(example.name)
    title = {"bold": True, "font_size": TITLE.size, "font_color": TITLE.colour}
    aside = book.add_format({"italic": True, "font_color": ASIDE.colour})
    start = (
        f"Click {example.buttons[0]}" if has_buttons else f"Save, close and run {example.command}"
    )
    sheet.write("A1", f"{example.title} (made-up data)", book.add_format(title))
    sheet.write("A2", f"{start}. {example.lines[0]}", aside)
    sheet.write("A3", example.lines[1], aside)
    header = {"bold": True, "font_color": HEADER.colour, "bg_color": HEADER.fill}
    columns = [
        {
            "header": name,
            "header_format": book.add_format(header | {"align": "right" if code else "left"}),
            "format": book.add_format({"num_format": code or "General"}),
        }
        for name, code in example.formats.items()
    ]
    table = {"name": example.name, "data": example.rows, "columns": columns, "autofilter": False}
    sheet.add_table(HEADER_ROW - 1, 0, HEADER_ROW - 1 + len(example.rows), len(columns) - 1, table)
    sheet.set_column(0, len(columns) - 1, 14)
    sheet.freeze_panes(HEADER_ROW, 0)
    for column, caption in enumerate(example.buttons if has_buttons else ()):
        size = {"width": 96, "height": 28, "x_offset": 2, "y_offset": 6}
        sheet.insert_button(3, column, {"caption": caption, "macro": BUTTONS[caption], **size})


def build_starter(path: Path) -> None:
    has_buttons = path.suffix == ".xlsm"
    with tempfile.TemporaryDirectory() as folder, xlsxwriter.Workbook(path) as book:
        book.set_properties({"title": "xlnn starter", "created": dt.datetime(2027, 1, 1)})
        for example in EXAMPLES:
            add_example(book, example, has_buttons)
        if has_buttons:
            vba = Path(folder, "vbaProject.bin")
            vba.write_bytes(project(".xlsm", BUTTON_MODULES)[VBA_PART])
            book.add_vba_project(vba)
            book.set_vba_name("ThisWorkbook")
            for number, sheet in enumerate(book.worksheets(), 1):
                sheet.set_vba_name(f"Sheet{number}")
    open_book(path).write([settings_sheet({"sheet": "Houses", "target": "Price"})])


def build(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    build_addin(folder / ADDIN)
    for name in ("starter.xlsm", "starter.xlsx"):
        build_starter(folder / name)


if __name__ == "__main__":
    build(SHIPPED)
    for name in COPIED:
        shutil.copyfile(SHIPPED / name, TEMPLATES / name)
