"""The XML of a worksheet, around its rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from xlnn.books.cells import Strip, merges, table_area, widths
from xlnn.books.xlsx.dialect import Dialect
from xlnn.books.xlsx.markup import DECLARATION, escaped
from xlnn.books.xlsx.write.rows import RowWriter
from xlnn.sheet import MAX_COLUMNS, Area, Sheet, address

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
        f'<col min="{column}" max="{column}" width="{width:.2f}" customWidth="1"'
        + ("/>" if width else ' hidden="1"/>')
        for column, width in widths(sheet).items()
    )
    yield (
        f'{DECLARATION}<worksheet xmlns="{dialect.sheets}" xmlns:r="{dialect.links}">'
        f'<sheetPr{code}>{fit}</sheetPr><dimension ref="{Area(1, 1, bottom, right).address()}"/>'
        f'{_view(sheet, selected)}<sheetFormatPr defaultRowHeight="15"/>'
        f"{_listed('cols', columns, counted=False)}<sheetData>"
    ).encode()
    yield from writer.rows(strips, sheet.heights)
    table = table_area(sheet)
    merged = (f'<mergeCell ref="{area.address()}"/>' for area in merges(sheet))
    yield "".join(
        (
            "</sheetData>",
            f'<autoFilter ref="{table.address()}"/>' if table else "",
            _listed("mergeCells", merged),
            _listed("dataValidations", _drop_downs(sheet)),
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
    frozen = (
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
        '<selection pane="bottomLeft" activeCell="A2" sqref="A2"/>'
    ) * bool(sheet.fields)
    return f'<sheetViews><sheetView{options} workbookViewId="0">{frozen}</sheetView></sheetViews>'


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
