"""The XML of a worksheet, around its rows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from xlnn.books.cells import Strip, merges, table_area, widths
from xlnn.books.xlsx.dialect import Dialect
from xlnn.books.xlsx.markup import DECLARATION, escaped, exact
from xlnn.books.xlsx.write.rows import RowWriter
from xlnn.sheet import MAX_COLUMNS, Area, Sheet, address, quoted

UNHIDDEN_WIDTH = 14  # that of a hidden column, once it is shown
_RESULT = re.compile(rb'(?: t="\w+")?(><f>[^<]*</f>)<v>[^<]*</v>')
MARGINS = {"left": 0.5, "right": 0.5, "top": 0.6, "bottom": 0.6, "header": 0.3, "footer": 0.3}


def sheet_xml(
    sheet: Sheet,
    strips: Sequence[Strip],
    writer: RowWriter,
    dialect: Dialect,
    *,
    drawing: str | None,
    selected: bool,
    code_name: str | None,
) -> Iterator[bytes]:
    """Yield the part in pieces. `drawing` is the id of the link to its charts."""
    code = f' codeName="{escaped(code_name)}"' if code_name else ""
    fit = '<pageSetUpPr fitToPage="1"/>' if sheet.print_area else ""
    bottom = max((strip.end - 1 for strip in strips), default=1)
    right = max((strip.column for strip in strips), default=1)
    columns = (
        f'<col min="{column}" max="{column}" width="{width or UNHIDDEN_WIDTH:.2f}" customWidth="1"'
        + ("/>" if width else ' hidden="1"/>')
        for column, width in widths(sheet).items()
    )
    yield (
        f'{DECLARATION}<worksheet xmlns="{dialect.sheets}" xmlns:r="{dialect.links}">'
        f'<sheetPr{code}>{fit}</sheetPr><dimension ref="{Area(1, 1, bottom, right).address()}"/>'
        f'{_view(sheet, selected)}<sheetFormatPr defaultRowHeight="15"/>'
        f"{_listed('cols', columns, counted=False)}<sheetData>"
    ).encode()
    for rows in writer.rows(strips, sheet.heights):
        yield rows if sheet.results_known else _RESULT.sub(rb"\1", rows)
    table = table_area(sheet)
    merged = (f'<mergeCell ref="{area.address()}"/>' for area in merges(sheet))
    yield "".join(
        (
            "</sheetData>",
            f'<autoFilter ref="{table.address()}"/>' if table else "",
            _listed("mergeCells", merged),
            _listed("dataValidations", _drop_downs(sheet)),
            _listed("hyperlinks", _links(sheet), counted=False),
            _page(sheet),
            # Identifiers such as 00123 are text on purpose, and need no green triangles.
            f'<ignoredErrors><ignoredError sqref="{table.address()}" numberStoredAsText="1"/>'
            "</ignoredErrors>"
            if table
            else "",
            f'<drawing r:id="{drawing}"/>' if drawing else "",
            "</worksheet>",
        )
    ).encode()


def _listed(name: str, items: Iterable[str], counted: bool = True) -> str:
    """Return a list element, or nothing: Excel takes an empty list for damage."""
    found = list(items)
    count = f' count="{len(found)}"' if counted else ""
    return f"<{name}{count}>{''.join(found)}</{name}>" if found else ""


def _view(sheet: Sheet, selected: bool) -> str:
    options = "" if sheet.gridlines else ' showGridLines="0"'
    options += ' tabSelected="1"' if selected else ""
    frozen = _frozen_panes(sheet.frozen_columns) if sheet.fields else ""
    return f'<sheetViews><sheetView{options} workbookViewId="0">{frozen}</sheetView></sheetViews>'


def _frozen_panes(columns: int) -> str:
    cell, pane = address(2, columns + 1), "bottomRight" if columns else "bottomLeft"
    split = f'xSplit="{columns}" ' if columns else ""
    return (
        f'<pane {split}ySplit="1" topLeftCell="{cell}" activePane="{pane}" state="frozen"/>'
        f'<selection pane="{pane}" activeCell="{cell}" sqref="{cell}"/>'
    )


def _links(sheet: Sheet) -> Iterator[str]:
    for link in sheet.links:
        location = exact(f"{quoted(link.sheet)}!{link.cell}")
        yield f'<hyperlink ref="{address(link.row, link.column)}" location="{location}"/>'


def _drop_downs(sheet: Sheet) -> Iterator[str]:
    for drop_down in sheet.drop_downs:
        yield (
            f'<dataValidation type="list" allowBlank="1" showErrorMessage="{drop_down.strict:d}" '
            f'sqref="{address(drop_down.row, drop_down.column)}">'
            f"<formula1>{drop_down.choices.address(fixed=True)}</formula1></dataValidation>"
        )


def _page(sheet: Sheet) -> str:
    margins = "".join(f' {side}="{inches}"' for side, inches in MARGINS.items())
    setup = '<pageSetup fitToHeight="0"/>' if sheet.print_area else ""
    rows = sorted({row - 1 for row in sheet.page_breaks if row > 1})
    breaks = "".join(f'<brk id="{row}" max="{MAX_COLUMNS - 1}" man="1"/>' for row in rows)
    if rows:
        breaks = (
            f'<rowBreaks count="{len(rows)}" manualBreakCount="{len(rows)}">{breaks}</rowBreaks>'
        )
    return f"<pageMargins{margins}/>{setup}{breaks}"
