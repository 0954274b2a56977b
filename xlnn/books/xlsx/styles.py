"""A workbook's list of cell styles: read its number formats, and add styles to it.

Records are only ever appended, and one that is there already is used again.
"""

from __future__ import annotations

import re

from lxml import etree

from xlnn.books.limits import SMALLER
from xlnn.books.xlsx.markup import attributes, coded, decoded
from xlnn.books.xlsx.package import Element, child, section
from xlnn.errors import LimitError
from xlnn.sheet import Style

RULE_COLOUR = "#BFBFBF"
BLANK = """<styleSheet xmlns="{}"><fonts count="1"><font><sz val="11"/><name val="Calibri"/>\
<family val="2"/></font></fonts><fills count="2"><fill><patternFill patternType="none"/></fill>\
<fill><patternFill patternType="gray125"/></fill></fills><borders count="1"><border><left/><right/>\
<top/><bottom/><diagonal/></border></borders><cellStyleXfs count="1"><xf numFmtId="0" fontId="0" \
fillId="0" borderId="0"/></cellStyleXfs><cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" \
borderId="0" xfId="0"/></cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" \
builtinId="0"/></cellStyles></styleSheet>"""

# The formats that a file may use by number alone (ECMA-376 part 1, 18.8.30), as US Excel has them.
_BUILT_IN = {
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    5: '"$"#,##0_);("$"#,##0)',
    6: '"$"#,##0_);[Red]("$"#,##0)',
    7: '"$"#,##0.00_);("$"#,##0.00)',
    8: '"$"#,##0.00_);[Red]("$"#,##0.00)',
    12: "# ?/?",
    13: "# ??/??",
    14: "mm-dd-yy",
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    22: "m/d/yy h:mm",
    37: "#,##0_);(#,##0)",
    38: "#,##0_);[Red](#,##0)",
    39: "#,##0.00_);(#,##0.00)",
    40: "#,##0.00_);[Red](#,##0.00)",
    45: "mm:ss",
    46: "[h]:mm:ss",
    47: "mmss.0",
    48: "##0.0E+0",
    49: "@",
    41: '_(* #,##0_);_(* \\(#,##0\\);_(* "-"_);_(@_)',
    42: '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_);_(@_)',
    43: '_(* #,##0.00_);_(* \\(#,##0.00\\);_(* "-"??_);_(@_)',
    44: '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)',
}
_FIRST_CUSTOM = 164
_MAX_STYLES = 65_490
_ORDER = ("numFmts", "fonts", "fills", "borders", "cellStyleXfs", "cellXfs")
_FONT_ORDER = ("b", "i", "sz", "color", "name", "family", "charset", "scheme")


def _records(root: Element | None, name: str) -> list[Element]:
    """Return a list's records. One wrapped in alternatives for other programs counts once."""
    records = [] if root is None else root.findall(f"{{*}}{name}/*")
    return [
        next(record.iterfind("{*}Fallback/*"), next(record.iterfind("{*}Choice/*"), record))
        if etree.QName(record).localname == "AlternateContent"
        else record
        for record in records
    ]


def _whole(text: str | None) -> int:
    return int(text) if text and re.fullmatch("[0-9]{1,9}", text) else 0


class NumberFormats:
    """The number format of each cell style in a workbook."""

    def __init__(self, root: Element | None) -> None:
        self.custom = {
            _whole(record.get("numFmtId")): decoded(record.get("formatCode", ""))
            for record in _records(root, "numFmts")
        }
        self.by_style = [_whole(record.get("numFmtId")) for record in _records(root, "cellXfs")]

    def of(self, cell: bytes) -> str | None:
        """Return the format of a cell, given its XML; None for General."""
        style = _whole(attributes(cell.partition(b">")[0]).get(b"s", b"").decode("latin-1"))
        number = self.by_style[style] if style < len(self.by_style) else 0
        code = self.custom.get(number) or _BUILT_IN.get(number)
        return code if code and code.lower() != "general" else None


class StyleBook:
    """Gives each `Style` its number in the workbook, adding the records that are missing."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self._numbers: dict[Style, int] = {}
        self._known: dict[str, dict[object, int]] = {}
        self._counts: dict[str, int] = {}
        blank = etree.fromstring(BLANK.format(etree.QName(root).namespace or ""))
        for name in _ORDER[1:]:
            # The first records mean "no style", and Excel reserves the first two fills.
            missing = _records(blank, name)[len(_records(root, name)) :]
            for record in missing:
                self._add(name, record, always=True)
        self._formats = {
            number: code for number, code in _BUILT_IN.items() if number not in range(5, 9)
        }
        self._formats |= NumberFormats(root).custom
        fonts = _records(root, "fonts")
        font = _whole(_records(root, "cellXfs")[0].get("fontId"))
        self._font_number = font if font < len(fonts) else 0
        self._font = fonts[self._font_number]
        names = self._font.iterfind("{*}name")
        self.typeface = next((name.get("val") for name in names), None) or "Calibri"

    def number(self, style: Style) -> int:
        """Return a style's index, adding the style if the workbook lacks it."""
        if style not in self._numbers:
            self._numbers[style] = 0 if style == Style() else self._add("cellXfs", self._xf(style))
        return self._numbers[style]

    def _xf(self, style: Style) -> Element:
        xf = self._new("xf")
        xf.set("numFmtId", str(self._format_number(style.number_format)))
        styled = style.bold or style.italic or style.size or style.colour
        xf.set(
            "fontId", str(self._add("fonts", self._font_of(style)) if styled else self._font_number)
        )
        xf.set("fillId", str(self._add("fills", self._fill(style.fill)) if style.fill else 0))
        xf.set("borderId", str(self._add("borders", self._rule()) if style.rule else 0))
        xf.set("xfId", "0")
        wrap = "1" if style.wrap else None
        placing = {"horizontal": style.align, "vertical": style.valign, "wrapText": wrap}
        if given := {name: value for name, value in placing.items() if value}:
            child(xf, "alignment", **given)
        applied = (style.number_format, styled, style.fill, style.rule, given)
        for name, used in zip(
            ("NumberFormat", "Font", "Fill", "Border", "Alignment"), applied, strict=True
        ):
            if used:
                xf.set(f"apply{name}", "1")
        return xf

    def _font_of(self, style: Style) -> Element:
        font = self._new("font")
        own = {
            "b": {} if style.bold else None,
            "i": {} if style.italic else None,
            "sz": {"val": f"{style.size:g}"} if style.size else None,
            "color": {"rgb": argb(style.colour)} if style.colour else None,
        }
        for name in _FONT_ORDER:
            inherited = None if name in ("b", "i") else self._font.find(f"{{*}}{name}")
            if (given := own.get(name)) is not None:
                child(font, name, **given)
            elif inherited is not None:
                child(font, name).attrib.update(dict(inherited.attrib))
        return font

    def _fill(self, colour: str) -> Element:
        fill = self._new("fill")
        pattern = child(fill, "patternFill", patternType="solid")
        child(pattern, "fgColor", rgb=argb(colour))
        child(pattern, "bgColor", indexed="64")
        return fill

    def _rule(self) -> Element:
        border = self._new("border")
        child(child(border, "bottom", style="thin"), "color", rgb=argb(RULE_COLOUR))
        return border

    def _format_number(self, code: str | None) -> int:
        if not code or code.lower() == "general":
            return 0
        if code not in self._formats.values():
            # Conditional formats number their own number formats from the same series.
            taken = (_whole(record.get("numFmtId")) for record in self._root.iter("{*}numFmt"))
            number = max([_FIRST_CUSTOM - 1, *taken]) + 1
            self._add("numFmts", self._new("numFmt", numFmtId=str(number), formatCode=coded(code)))
            self._formats[number] = code
        return next(number for number, known in self._formats.items() if known == code)

    def _new(self, name: str, /, **attributes: str) -> Element:
        return etree.Element(etree.QName(etree.QName(self._root).namespace, name), attributes)

    def _add(self, name: str, record: Element, always: bool = False) -> int:
        if name not in self._known:
            records = _records(self._root, name)
            self._known[name] = {_shape(old): number for number, old in enumerate(records)}
            self._counts[name] = len(records)
        known, shape = self._known[name], _shape(record)
        if always or shape not in known:
            if name == "cellXfs" and self._counts[name] >= _MAX_STYLES:
                raise LimitError(
                    f"The workbook has all the {_MAX_STYLES:,} cell formats that Excel allows, so "
                    f"the results cannot have theirs. {SMALLER}"
                )
            listed = section(self._root, name, _ORDER[: _ORDER.index(name)])
            listed.append(record)
            known[shape] = self._counts[name]
            self._counts[name] += 1
            listed.set("count", str(self._counts[name]))
        return known[shape]


def argb(colour: str) -> str:
    """Return a colour such as #1f77b4 as the opaque ARGB that files hold."""
    return "FF" + colour.removeprefix("#").upper()


def _shape(record: Element) -> object:
    """Return what a record means, without the defaults that other programs spell out."""
    name = etree.QName(record).localname
    said = {("val", "1")} if name in ("b", "i") else {("pivotButton", "0"), ("quotePrefix", "0")}
    settings = frozenset(
        item for item in record.items() if item not in said and not item[0].startswith("apply")
    )
    parts = (
        part for part in record.iterchildren("*") if name != "border" or len(part) or part.attrib
    )
    return name, settings, frozenset(map(_shape, parts))
