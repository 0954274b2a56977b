"""Add sheets to a workbook, or replace xlnn's own, and leave every other part as it is."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lxml import etree

from xlnn.books.base import SheetInfo, is_own_name, own_names
from xlnn.books.cells import strips, table_area
from xlnn.books.checks import check_names, would_be_lost
from xlnn.books.xlsx import styles
from xlnn.books.xlsx.dialect import Dialect
from xlnn.books.xlsx.earlier import PART_NAME, part_stamp
from xlnn.books.xlsx.markup import coded, exact, unescaped
from xlnn.books.xlsx.package import Element, Package, child, links_part, section
from xlnn.books.xlsx.structure import Structure, Tab
from xlnn.books.xlsx.write import cached_results
from xlnn.books.xlsx.write.charts import ChartWriter, drawing_xml
from xlnn.books.xlsx.write.keep import exchange
from xlnn.books.xlsx.write.rows import RowWriter
from xlnn.books.xlsx.write.worksheet import sheet_xml
from xlnn.sheet import Sheet, quoted

_FILTER, _PRINT_AREA = "_xlnm._FilterDatabase", "_xlnm.Print_Area"
_SMALL_TABLE = 30_000  # bytes
_MOST_SHARED, _LONGEST_SHARED = 100, 60  # texts and their characters, in a table that xlnn starts
_BEFORE_NAMES = ("sheets", "functionGroups", "externalReferences")
# Other parts of a workbook point at these, and Excel calls the file damaged once they are gone.
_ANCHORED = {"pivotTable": "a PivotTable", "slicer": "a slicer", "timeline": "a timeline"}


def replaced_tabs(structure: Structure, names: Sequence[str]) -> dict[str, Tab]:
    """Return the marked sheets that sheets of these names replace, or raise why they cannot."""
    tabs, label = structure.tabs(), structure.package.label
    check_names(names, (tab.info for tab in tabs), label)
    by_name = {tab.info.name.lower(): tab for tab in tabs}
    replaced = {name: by_name[name.lower()] for name in names if name.lower() in by_name}
    for tab in replaced.values():
        added = [
            _ANCHORED[link.kind] for link in structure.package.links(tab.part or "", *_ANCHORED)
        ]
        tables = [table.name for table in structure.tables(tab)]
        if tables and cached_results.is_mentioned(structure, tables, list(replaced.values())):
            added.append("an Excel table that formulas refer to")
        if added:
            raise would_be_lost(tab.info.name, label, added[0])
    return replaced


def graft(
    structure: Structure, sheets: Sequence[Sheet], keep: Mapping[str, str] | None = None
) -> None:
    """Add the sheets to a package, or replace ours of the same names, as `Book.write` says."""
    replaced = replaced_tabs(structure, [sheet.name for sheet in sheets])
    package, dialect = structure.package, Dialect(structure.strict)
    package.edit(structure.part)
    if replaced:
        cached_results.forget_results(structure, list(replaced.values()))
        _drop_calculation_chain(structure, list(replaced.values()))
    style_book = styles.StyleBook(_only_part(structure, dialect, "styles", styles.BLANK))
    writer = RowWriter(style_book, _shared_strings(structure, dialect, sheets), structure.date1904)
    kept = {old.lower(): new for old, new in (keep or {}).items()}
    check_names(
        [*kept.values()], (replace(t.info, mark=None) for t in structure.tabs()), package.label
    )
    for sheet in sheets:
        tab = replaced.get(sheet.name) or _new_tab(structure, dialect, sheet.name)
        code_name = _code_name(package, tab.part or "") if sheet.name in replaced else None
        if sheet.name.lower() in kept:
            spare = _new_tab(structure, dialect, kept[sheet.name.lower()])
            tab = exchange(structure, tab, spare, kept)
        elif sheet.name in replaced:
            _remove_contents(package, tab.part or "")
        part = tab.part or ""
        selected = structure.active == str(tab.position)
        tab.element.set("name", coded(sheet.name))
        tab.element.attrib.pop("state", "")
        if sheet.hidden and not selected:  # the sheet that a workbook opens on must be visible
            tab.element.set("state", "hidden")
        cells = strips(sheet)
        charts = ChartWriter(sheet.name, cells, dialect, structure.date1904, style_book.typeface)
        drawing = _add_charts(structure, part, sheet, charts) if sheet.charts else None
        package.put(
            part,
            sheet_xml(
                sheet,
                cells,
                writer,
                dialect,
                drawing=drawing,
                selected=selected,
                code_name=code_name,
            ),
        )
        _name_ranges(structure, sheet, tab)
        if not sheet.results_known:
            cached_results.recalculate_on_load(structure)


def _free_part(structure: Structure, pattern: str, content_type: str) -> str:
    package = structure.package
    part = package.free_name(posixpath.join(posixpath.dirname(structure.part), pattern))
    package.declare(part, f"officedocument.{content_type}+xml")
    return part


def _only_part(structure: Structure, dialect: Dialect, kind: str, blank: str) -> Element:
    """Return the workbook's styles or shared strings for editing; `blank` if it has none."""
    package = structure.package
    part = package.linked(structure.part, kind)
    if part is None:
        part = posixpath.join(posixpath.dirname(structure.part), f"{kind}.xml")
        for link in package.links(structure.part, kind):
            package.unlink(structure.part, link.id)
        package.declare(part, f"officedocument.spreadsheetml.{kind}+xml")
        package.link(structure.part, f"{dialect.links}/{kind}", part)
    return package.edit(part, blank.format(dialect.sheets))


def _shared_strings(
    structure: Structure, dialect: Dialect, sheets: Sequence[Sheet]
) -> dict[str, int]:
    """Return the texts to write as numbers in the workbook's table of shared strings.

    Text is written into its cell, so that the table neither grows nor keeps old results. Excel's
    own files always have one, though, and checkers ask for it: an empty one gets the top rows.
    """
    package = structure.package
    part = package.linked(structure.part, "sharedStrings")
    if part and package.size(part) > _SMALL_TABLE:
        return {}
    if part is None or not len(package.tree(part)):
        table = _only_part(structure, dialect, "sharedStrings", '<sst xmlns="{}"/>')
        for counter in ("count", "uniqueCount"):
            table.attrib.pop(counter, "")
        tops = (strip.values[0] for sheet in sheets for strip in strips(sheet))
        plain = (
            top for top in tops if type(top) is str and top == exact(top).strip()[:_LONGEST_SHARED]
        )
        for text in list(dict.fromkeys(plain))[:_MOST_SHARED] or [""]:
            child(child(table, "si"), "t").text = text
    else:
        table = package.tree(part)
    # A table that counts its uses is another program's, and is not ours to use.
    items = [] if "count" in table.attrib else table.findall("{*}si")
    texts = {item.findtext("{*}t"): number for number, item in enumerate(items) if len(item) == 1}
    return {text: number for text, number in texts.items() if text and text == exact(text).strip()}


def _new_tab(structure: Structure, dialect: Dialect, name: str) -> Tab:
    part = _free_part(structure, "worksheets/sheet#.xml", "spreadsheetml.worksheet")
    link_id = structure.package.link(structure.part, f"{dialect.links}/worksheet", part)
    listed = section(structure.root, "sheets", ())
    others = listed.findall("{*}sheet")
    taken = (
        int(id_) for other in others if re.fullmatch("[0-9]{1,10}", id_ := other.get("sheetId", ""))
    )
    element = etree.SubElement(
        listed, etree.QName(etree.QName(listed).namespace, "sheet"), nsmap={"r": dialect.links}
    )
    element.set("name", coded(name))
    element.set("sheetId", str(max(taken, default=0) + 1))
    element.set(f"{{{dialect.links}}}id", link_id)
    return Tab(SheetInfo(name), len(others), part, element)


def _name_ranges(structure: Structure, sheet: Sheet, tab: Tab) -> None:
    """Set the sheet's mark, record, filter and print area, which are kept as defined names."""
    position = tab.position
    wanted: dict[str, str | None] = {**own_names(sheet)}
    wanted[PART_NAME] = part_stamp(structure, tab.part or "") if sheet.record else None
    for name, area in ((_FILTER, table_area(sheet)), (_PRINT_AREA, sheet.print_area)):
        wanted[name] = coded(f"{quoted(sheet.name)}!{area.address(fixed=True)}") if area else None
    names = section(structure.root, "definedNames", _BEFORE_NAMES)
    ours = {name.lower() for name in wanted}
    for old in structure.defined_names():
        label = old.get("name", "").lower()
        if old.get("localSheetId") == str(position) and (label in ours or is_own_name(label)):
            names.remove(old)
    for name, formula in wanted.items():
        if formula:
            hidden = {} if name == _PRINT_AREA else {"hidden": "1"}
            element = child(names, "definedName", name=name, localSheetId=str(position), **hidden)
            element.text = formula
    if not len(names):
        structure.root.remove(names)


def _add_charts(structure: Structure, part: str, sheet: Sheet, writer: ChartWriter) -> str:
    package, links = structure.package, writer.dialect.links
    drawing = _free_part(structure, "drawings/drawing#.xml", "drawing")
    link_ids = []
    for chart in sheet.charts:
        chart_part = _free_part(structure, "charts/chart#.xml", "drawingml.chart")
        package.put(chart_part, [writer.xml(chart).encode()])
        link_ids.append(package.link(drawing, f"{links}/chart", chart_part))
    package.put(drawing, [drawing_xml(sheet.charts, link_ids, writer.dialect).encode()])
    return package.link(part, f"{links}/drawing", drawing)


def _code_name(package: Package, part: str) -> str | None:
    """Return the name by which the workbook's macros know a sheet."""
    found = re.search(rb'sheetPr\s[^<>]*?codeName="([^"]*)"', next(package.xml_blocks(part), b""))
    return unescaped(found[1]) if found else None


def _remove_contents(package: Package, part: str) -> None:
    """Remove a sheet's charts and whatever else it links to, unless something else uses them."""
    linked = package.reachable(part)
    package.remove(links_part(part))
    for orphan in linked - package.reachable("") if linked else ():
        package.remove(orphan)
        package.remove(links_part(orphan))


def _drop_calculation_chain(structure: Structure, replaced: Sequence[Tab]) -> None:
    """Excel rebuilds a missing chain, but calls one that lists vanished formulas damaged."""
    package = structure.package
    ids = [f"i={quote}{tab.element.get('sheetId')}{quote}" for tab in replaced for quote in "\"'"]
    for link in package.links(structure.part, "calcChain"):
        if link.target in package and cached_results.contains(package, link.target, ids):
            package.unlink(structure.part, link.id)
            package.remove(link.target)
