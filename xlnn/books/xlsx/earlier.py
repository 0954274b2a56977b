"""What has happened to one of xlnn's sheets since it was written, as far as the package shows."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import chain, pairwise

from xlnn.books.xlsx.markup import DECLARATION
from xlnn.books.xlsx.package import key, links_part
from xlnn.books.xlsx.structure import Structure, Tab

PART_NAME = "xlnn_part"  # a sheet-level name: the checksum of the sheet's XML as it was written
_OVERLAP = 100  # bytes of one block that are searched again with the next
# xlnn 0.1 noted no checksum, but no spreadsheet program starts a sheet's XML as it did.
_RELEASED_START = re.compile(
    re.escape(DECLARATION.encode()) + rb'<worksheet xmlns="[^"]*" xmlns:r="[^"]*"><sheetPr>'
    rb'(?:<pageSetUpPr fitToPage="1"/>)?</sheetPr><dimension ref="[\w:]*"/><sheetViews>'
)
_ATTACHMENT = re.compile(
    rb"<(?:[\w.-]{1,40}:)?(?:comment|(?:one|two)CellAnchor|absoluteAnchor)[\s>]"
)


def part_stamp(structure: Structure, part: str) -> str:
    """Return the formula of a sheet's `PART_NAME`."""
    return f'"{structure.package.part_checksum(part):08x}"'


def is_as_written(structure: Structure, tab: Tab) -> bool:
    """Whether no other program has saved the sheet."""
    assert tab.part is not None
    if not tab.info.record:
        return bool(_RELEASED_START.match(next(structure.package.xml_blocks(tab.part), b"")))
    return any(
        (name.get("name"), name.get("localSheetId"), name.text)
        == (PART_NAME, str(tab.position), part_stamp(structure, tab.part))
        for name in structure.defined_names()
    )


def has_additions(structure: Structure, tab: Tab, charts: int) -> bool:
    """Whether the sheet has a note, a picture, a shape or a web link, or more charts than these."""
    package, listed = structure.package, links_part(tab.part or "")
    if listed in package and any(
        link.get("Type", "").endswith("/hyperlink") for link in package.tree(listed)
    ):
        return True
    links = package.links(tab.part or "", "comments", "drawing")
    parts = [link.target for link in links if link.target in package]
    attached = sum(len(_ATTACHMENT.findall(b)) for part in parts for b in package.xml_blocks(part))
    drawn = sum(len(package.links(part, "chart")) for part in parts)
    return attached > min(drawn, charts)


def is_referred_to(structure: Structure, tab: Tab, ignoring: Collection[str]) -> bool:
    """Whether a name, or a sheet, chart or PivotTable outside these, holds the sheet's name."""
    package, mention = structure.package, _mention(tab.info.name)
    ignored = [t for t in structure.tabs() if t.info.name in (tab.info.name, *ignoring)]
    if any(mention.search(formula.encode()) for formula in structure.name_formulas(ignored)):
        return True
    starts = {
        key(link.target)
        for link in package.links(structure.part, "worksheet", "chartsheet", "pivotCacheDefinition")
    } - {key(other.part or "") for other in ignored}
    parts = starts.union(*map(package.reachable, starts))
    return any(
        mention.search(before[-_OVERLAP:] + block)
        for part in parts
        if part.endswith(".xml") and part in package
        for before, block in pairwise(chain([b""], package.xml_blocks(part)))
    )


def _mention(sheet: str) -> re.Pattern[bytes]:
    """The end of a sheet's name, as a reference or a PivotTable's source ends it.

    Only plain ASCII has a single spelling in XML, and xlnn's names all end in that.
    """
    ending = re.split(r"[^ -~]|[&<>'\"]", sheet)[-1]
    return re.compile(
        re.escape(ending.encode()) + rb"""(?:(?:'|&\w+;|&#\w+;)?!|")""", re.IGNORECASE
    )
