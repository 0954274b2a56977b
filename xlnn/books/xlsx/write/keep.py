"""Move a sheet's cells, with all that is attached to them, to a tab of another name."""

from __future__ import annotations

import re
from collections.abc import Mapping
from copy import deepcopy

from xlnn.books.base import is_own_name
from xlnn.books.references import renamed
from xlnn.books.xlsx.markup import coded, decoded, exact, unescaped
from xlnn.books.xlsx.structure import Structure, Tab

# The text of a cell's or a chart's formula, or the place that a link leads to.
_REFERENCE = re.compile(rb'(<(?:[\w.-]{1,40}:)?f(?:\s[^<>]*)?>)([^<!]*![^<]*)|( location=")([^"]*)')
# Only one sheet may have a code name, and a second selected one would join it in a group.
_SINGULAR = re.compile(rb"""\s(?:codeName|tabSelected)=["'][^"'<>]*["']""")


def exchange(structure: Structure, old: Tab, new: Tab, names: Mapping[str, str]) -> Tab:
    """Give `new` the part of `old`, and return `old` with the part of `new`.

    `names` holds the new name of each sheet that is kept, by its old one in lower case.
    """
    link = next(name for name in map(str, old.element.attrib) if name.endswith("}id"))
    old_id, new_id = old.element.attrib[link], new.element.attrib[link]
    old.element.set(link, new_id)
    new.element.set(link, old_id)
    for name in structure.defined_names():
        label = name.get("name", "")
        is_its_own = is_own_name(label) or label.startswith("_xlnm")
        if is_its_own and name.get("localSheetId") == str(old.position):
            name.addnext(copy := deepcopy(name))
            copy.set("localSheetId", str(new.position))
            copy.text = coded(renamed(decoded(name.text or ""), names))
    _rename_within(structure, old.part or "", names)
    return Tab(old.info, old.position, new.part, old.element)


def _rename_within(structure: Structure, part: str, names: Mapping[str, str]) -> None:
    def rename(found: re.Match[bytes]) -> bytes:
        text = unescaped(found[2] or found[4])
        return (found[1] or found[3]) + exact(renamed(text, names)).encode()

    package = structure.package
    drawings = [link.target for link in package.links(part, "drawing")]
    charts = [link.target for drawing in drawings for link in package.links(drawing, "chart")]
    for each in filter(package.__contains__, (part, *charts)):
        head, start, rest = b"".join(package.xml_blocks(each)).partition(b"sheetData")
        package.put(each, [_REFERENCE.sub(rename, _SINGULAR.sub(b"", head) + start + rest)])
