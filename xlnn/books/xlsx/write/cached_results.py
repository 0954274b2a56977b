"""Make formulas that depend on replaced sheets forget their saved results.

Excel is told to recalculate when it opens the file. Other programs show whatever result is saved,
so those results are removed too. A workbook with no such formula is not touched.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from xlnn.books.references import mentioned, parse_area
from xlnn.books.xlsx.markup import attributes
from xlnn.books.xlsx.package import Package, damaged, section
from xlnn.books.xlsx.read.cell_index import MalformedSheetError, index_sheet
from xlnn.books.xlsx.read.formulas import Formulas
from xlnn.books.xlsx.structure import Structure, Tab
from xlnn.sheet import Area

Cell = tuple[int, int]
# What a formula can depend on, in lower case: a sheet, one of its columns, or a name.
Precedent = tuple[str, int] | str
_ANY_COLUMN, _WHOLE_SHEET = 0, -1
_WIDEST_TRACKED = 50  # columns; a wider range depends on any column of its sheet
_FUNCTIONS = "xlnn_"  # how the names of our worksheet functions start
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")
_PREFIX = rb"(?:[\w.-]{1,40}:)?"
_CELL_WITH_VALUE = re.compile(
    rb"(<%bc)((?:\s[^<>]*+)?)(?<!/)>(\s*+<%bf\b[^<>]*+(?:(?<=/)>|>[^<]*+<[^<>]*+>))?"
    rb"\s*+<%bv\b[^<>]*+(?<!/)>[^<]*+<[^<>]*+>" % (_PREFIX, _PREFIX, _PREFIX)
)
_VALUE_KIND = re.compile(rb"""\s(?:t|vm)=["'][^"']*["']""")


def contains(package: Package, part: str, words: Iterable[str], near: bytes = b"") -> bool:
    """Whether a part may hold one of the words, in any case. `near` saves most of the search."""
    # Anything but plain ASCII can be spelt in several ways in XML.
    needles = [max(re.split(r"[^ -~]|[&<>]", word), key=len).lower().encode() for word in words]
    before = b""
    for block in package.xml_blocks(part):
        if near in block or near in before + block[:10]:
            text = (before + block).lower()
            if any(needle in text for needle in needles):
                return True
        before = block[-20_000:]
    return False


def is_mentioned(structure: Structure, names: Sequence[str], left_out: Sequence[Tab]) -> bool:
    """Whether a formula outside these sheets may refer to one of the names."""
    words = [max(re.split("['\"]", name), key=len) for name in names]
    texts = [formula.lower() for formula in structure.name_formulas(left_out)]
    return any(word.lower() in text for word in words for text in texts) or any(
        contains(structure.package, part, words, near=b"f>")
        for part in _others(structure, left_out).values()
    )


def forget_results(structure: Structure, replaced: Sequence[Tab]) -> None:
    """Drop the saved results of the formulas that depend on the replaced sheets."""
    names = [tab.info.name for tab in replaced]
    if not is_mentioned(structure, [*names, _FUNCTIONS], replaced):
        return
    parts = _others(structure, replaced)
    found = _dependents(structure, parts, [name.lower() for name in names])
    for sheet, cells in found.items():
        xml = b"".join(structure.package.xml_blocks(parts[sheet]))
        structure.package.put(parts[sheet], [_without_results(xml, cells)])
    if found:
        recalculate_on_load(structure)


def recalculate_on_load(structure: Structure) -> None:
    """Have Excel work out every formula when it opens the file."""
    section(structure.root, "calcPr", _BEFORE_CALCULATION).set("fullCalcOnLoad", "1")


def _others(structure: Structure, left_out: Sequence[Tab]) -> dict[str, str]:
    positions = {tab.position for tab in left_out}
    tabs = (tab for tab in structure.tabs() if tab.position not in positions)
    return {tab.info.name.lower(): tab.part for tab in tabs if tab.part}


def _dependents(
    structure: Structure, parts: dict[str, str], replaced: Sequence[str]
) -> dict[str, set[Cell]]:
    """Return the formula cells that may depend on the replaced sheets, however indirectly.

    A column with one such cell counts as changed all the way down. That takes in a few formulas
    too many, and keeps the work in proportion to their number.
    """
    cells: dict[Precedent, list[tuple[str, Cell]]] = defaultdict(list)
    names: dict[Precedent, set[Precedent]] = defaultdict(set)
    for name in structure.defined_names():
        for source in _precedents(name.text or "", "", replaced):
            names[source].add(name.get("name", "").lower())
    for table in (region for region in structure.regions() if region.is_table):
        for column in range(table.area.left, table.area.right + 1):
            names[table.sheet.lower(), column].add(table.name.lower())
    for sheet, part in parts.items():
        for cell, formula in _formulas(structure.package, sheet, part):
            for source in set(_precedents(formula, sheet, replaced)):
                cells[source].append((sheet, cell))
    found: dict[str, set[Cell]] = defaultdict(set)
    waiting: list[Precedent] = [(sheet, _WHOLE_SHEET) for sheet in replaced]
    while waiting:
        source = waiting.pop()
        waiting += names.pop(source, ())
        for sheet, cell in cells.pop(source, ()):
            found[sheet].add(cell)
            waiting += (sheet, cell[1]), (sheet, _ANY_COLUMN)
    return found


def _formulas(package: Package, sheet: str, part: str) -> Iterable[tuple[Cell, str]]:
    if not contains(package, part, ["f>"], near=b"f>"):
        return ()
    try:
        return Formulas(index_sheet(package.xml_blocks(part), sheet)).items()
    except MalformedSheetError as error:
        raise damaged(package.label, f"sheet '{sheet}': {error}") from error


def _precedents(formula: str, own: str, replaced: Sequence[str]) -> Iterator[Precedent]:
    formula = formula.lower()
    for sheet, what in mentioned(formula):
        sheet = sheet or own
        if isinstance(what, str):
            yield what
        if sheet in replaced:
            yield sheet, _WHOLE_SHEET
        elif ":" in sheet or (isinstance(what, str) and (what == "indirect" or _FUNCTIONS in what)):
            # A run of sheets, a reference made from text, or a stored model found by its name.
            yield from ((name, _WHOLE_SHEET) for name in replaced)
        elif isinstance(what, Area) and what.width <= _WIDEST_TRACKED:
            yield from ((sheet, column) for column in range(what.left, what.right + 1))
        elif not isinstance(what, str) or what == "offset":
            yield sheet, _ANY_COLUMN


def _without_results(xml: bytes, cells: set[Cell]) -> bytes:
    def forget(cell: re.Match[bytes]) -> bytes:
        area = parse_area(attributes(cell[2]).get(b"r", b"").decode("latin-1"))
        if (area.top, area.left) in cells if area else cell[3]:
            return cell[1] + _VALUE_KIND.sub(b"", cell[2]) + b">" + (cell[3] or b"")
        return cell[0]

    return _CELL_WITH_VALUE.sub(forget, xml)
