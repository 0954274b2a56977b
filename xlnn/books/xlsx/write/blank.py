"""A workbook with no sheets yet, for the graft to fill."""

import io
import zipfile

from xlnn.books.xlsx.dialect import Dialect
from xlnn.books.xlsx.markup import DECLARATION
from xlnn.books.xlsx.package import TYPES, Package
from xlnn.books.xlsx.structure import Structure
from xlnn.sheet import SERIES_COLOURS


def blank_workbook(label: str, active: int = 0) -> Structure:
    """`active` is the position, from 0, of the sheet that the workbook will open on."""
    file = io.BytesIO()
    zipfile.ZipFile(file, "w").close()
    package, dialect = Package(file, label), Dialect()
    workbook, theme = "xl/workbook.xml", "xl/theme/theme1.xml"
    package.edit(
        TYPES,
        '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
        '<Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/></Types>',
    )
    package.link("", f"{dialect.links}/officeDocument", workbook)
    package.declare(workbook, "officedocument.spreadsheetml.sheet.main+xml")
    package.edit(
        workbook,
        f'<workbook xmlns="{dialect.sheets}" xmlns:r="{dialect.links}"><workbookPr/><bookViews>'
        f'<workbookView windowWidth="24000" windowHeight="14000" activeTab="{active}"/>'
        "</bookViews><sheets/></workbook>",
    )
    package.link(workbook, f"{dialect.links}/theme", theme)
    package.declare(theme, "officedocument.theme+xml")
    package.put(theme, [_theme(dialect).encode()])
    return Structure(package)


def _theme(dialect: Dialect) -> str:
    """Return a theme in xlnn's colours, so that charts the user adds match those beside them."""
    colours = {"dk1": "#000000", "lt1": "#FFFFFF", "dk2": "#1F3864", "lt2": "#E7E7E7"}
    colours |= {f"accent{n}": colour for n, colour in enumerate(SERIES_COLOURS[:6], 1)}
    colours |= {"hlink": "#0563C1", "folHlink": "#8064A2"}
    scheme = "".join(f'<a:{use}><a:srgbClr val="{c[1:]}"/></a:{use}>' for use, c in colours.items())
    font = '<a:latin typeface="Calibri"/><a:ea typeface=""/><a:cs typeface=""/>'
    fill = '<a:solidFill><a:schemeClr val="phClr"/></a:solidFill>'
    line, effect = f'<a:ln w="9525">{fill}</a:ln>', "<a:effectStyle><a:effectLst/></a:effectStyle>"
    return (
        f'{DECLARATION}<a:theme xmlns:a="{dialect.drawing("main")}" name="xlnn"><a:themeElements>'
        f'<a:clrScheme name="xlnn">{scheme}</a:clrScheme><a:fontScheme name="xlnn">'
        f"<a:majorFont>{font}</a:majorFont><a:minorFont>{font}</a:minorFont></a:fontScheme>"
        f'<a:fmtScheme name="xlnn"><a:fillStyleLst>{fill * 3}</a:fillStyleLst>'
        f"<a:lnStyleLst>{line * 3}</a:lnStyleLst><a:effectStyleLst>{effect * 3}</a:effectStyleLst>"
        f"<a:bgFillStyleLst>{fill * 3}</a:bgFillStyleLst></a:fmtScheme></a:themeElements></a:theme>"
    )
