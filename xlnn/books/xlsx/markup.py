"""Text in and out of a workbook's XML."""

import re

DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"}
_NOT_XML = r"\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff"
_PLAIN = re.compile(f'[&<>"\r{_NOT_XML}]')
# Excel spells what XML cannot hold as _x0007_, so text that looks like that is escaped as well.
_CODED = re.compile(f"[{_NOT_XML}]|_(?=x[0-9A-Fa-f]{{4}}[_{_NOT_XML}])")
_CODE = re.compile("_x([0-9A-Fa-f]{4})_")
_UNSTORABLE = re.compile(f"[{_NOT_XML}]")
_ENTITY = re.compile("&(?:(amp|lt|gt|quot|apos)|#([0-9]{1,7})|#x([0-9A-Fa-f]{1,6}));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_ATTRIBUTE = re.compile(rb"""\s([\w:]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")


def escaped(text: str) -> str:
    """Return text fit for XML that is only displayed; control characters become spaces."""
    return _PLAIN.sub(lambda found: _ENTITIES.get(found[0], " "), text)


def coded(text: str) -> str:
    """Return text that Excel reads back exactly and that XML can hold."""
    return _CODED.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def decoded(text: str) -> str:
    """Undo `coded`."""
    return _CODE.sub(lambda found: chr(int(found[1], 16)), text)


def exact(text: str) -> str:
    """Return the XML for a cell's text or formula."""
    return escaped(coded(text))


def unescaped(xml: bytes) -> str:
    """Undo `exact`."""

    def character(found: re.Match[str]) -> str:
        if found[1]:
            return _NAMED[found[1]]
        return chr(min(int(found[2]) if found[2] else int(found[3], 16), 0x10FFFF))

    return decoded(_ENTITY.sub(character, xml.decode(errors="replace")))


def attributes(tag: bytes) -> dict[bytes, bytes]:
    """Return a tag's attributes, with their values still escaped."""
    return {name: double or single for name, double, single in _ATTRIBUTE.findall(tag)}


def is_true(value: str | bytes | None) -> bool:
    """Whether an attribute holds XML's true."""
    return value in ("1", "true", b"1", b"true")


def coded_controls(text: str) -> str:
    """Like `coded`, for openpyxl, which stores text as it is given and refuses control codes."""
    return coded(text) if _UNSTORABLE.search(text) else text


def decoded_controls(text: str) -> str:
    """Undo `coded_controls`."""
    return decoded(text) if "_x" in text and _UNSTORABLE.search(decoded(text)) else text
