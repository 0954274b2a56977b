"""The zip that a workbook is: its parts, the links between them, and a copy with changes.

Parts that are not changed are copied as they are packed, so they cost nothing and lose nothing.
"""

from __future__ import annotations

import codecs
import copy
import itertools
import posixpath
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO
from urllib.parse import unquote

from isal import isal_zlib
from lxml import etree

from xlnn.books import limits
from xlnn.books.xlsx.markup import DECLARATION
from xlnn.errors import WorkbookError

Element = etree._Element

TYPES = "[Content_Types].xml"
RELATIONSHIPS = "http://schemas.openxmlformats.org/package/2006/relationships"
BLOCK = 1 << 19  # small enough to stay in the processor's cache
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_SIZES_FOLLOW = 0x08  # the flag of an entry whose sizes come after its data


def damaged(label: str, cause: object) -> WorkbookError:
    """Return the error for a file that is no readable workbook."""
    return WorkbookError(
        f"'{label}' is damaged or is not a workbook ({cause}). Open it in Excel and save it as "
        "an .xlsx file."
    )


def encrypted(label: str) -> WorkbookError:
    """Return the error for a file that has a password."""
    return WorkbookError(
        f"'{label}' is encrypted with a password. In Excel, remove the password (File > Info > "
        "Protect Workbook) and save a copy."
    )


def key(part: str) -> str:
    """Part names ignore case and escaping, and some programs write them with backslashes."""
    return unquote(part).replace("\\", "/").lstrip("/").lower()


def links_part(part: str) -> str:
    """Return the name of the part that lists this part's relationships."""
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def child(parent: Element, name: str, /, **attributes: str) -> Element:
    """Append an element in its parent's namespace."""
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name), attributes)


def section(root: Element, name: str, after: Iterable[str]) -> Element:
    """Return a child of `root`, made where the schema wants it if it is missing."""
    found = root.find(f"{{*}}{name}")
    if found is None:
        earlier = [root.index(other) for tag in after for other in root.findall(f"{{*}}{tag}")]
        found = child(root, name)
        root.insert(max(earlier, default=-1) + 1, found)
    return found


@dataclass(frozen=True)
class Relationship:
    """A link from one part of the package to another."""

    id: str
    kind: str  # the last word of the relationship's type, such as "worksheet"
    target: str


class Package:
    """An open workbook file. Changes are kept in memory until `save` writes a new one."""

    def __init__(self, file: IO[bytes], label: str) -> None:
        self.label = label
        self._file = file
        try:
            with zipfile.ZipFile(file, metadata_encoding="utf-8") as archive:
                self._entries = {key(entry.filename): entry for entry in archive.infolist()}
                self.comment = archive.comment
        except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError) as error:
            raise damaged(label, error) from error
        self._packed: dict[str, list[bytes]] = {}
        self._trees: dict[str, Element] = {}
        self._edited: dict[str, str] = {}
        self._records = 0

    def __contains__(self, part: str) -> bool:
        return key(part) in self._entries or key(part) in self._edited

    def parts(self) -> list[str]:
        """Return the parts' names, as the keys that they are looked up by."""
        return list(self._entries)

    def size(self, part: str) -> int:
        """Return a part's unpacked size in bytes."""
        return self._entries[key(part)].file_size

    def part_checksum(self, part: str) -> int:
        """Return a number that changes when this part does."""
        return self._entries[key(part)].CRC

    def checksum(self) -> int:
        """Return a number that changes when any part does."""
        self._pack_edits()
        return zlib.crc32(repr([entry.CRC for entry in self._entries.values()]).encode())

    def check_size(self, part: str, most: int = limits.MAX_UNPACKED) -> None:
        """Refuse a part that is missing or too large."""
        if key(part) not in self._entries:
            raise damaged(self.label, f"{part} is missing")
        entry = self._entries[key(part)]
        limits.check_unpacked(self.label, entry.file_size, entry.compress_size, most)

    def blocks(self, part: str) -> Iterator[bytes]:
        """Yield a part's bytes, a block at most at a time."""
        self.check_size(part)
        entry = self._entries[key(part)]
        size = checksum = 0
        for block in self._unpacked(entry):
            size, checksum = size + len(block), isal_zlib.crc32(block, checksum)
            if size > entry.file_size:
                break
            yield block
        if (size, checksum) != (entry.file_size, entry.CRC):
            raise damaged(self.label, f"{part} does not match its checksum")

    def xml_blocks(self, part: str) -> Iterator[bytes]:
        """Yield an XML part as UTF-8, though it may be stored as UTF-16."""
        blocks = self.blocks(part)
        first = next(blocks, b"")
        if not first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return itertools.chain([first], blocks)
        texts = codecs.iterdecode(itertools.chain([first], blocks), "utf-16", "replace")
        start = next(texts, "").replace("UTF-16", "UTF-8", 1).replace("utf-16", "UTF-8", 1)
        return (text.encode() for text in itertools.chain([start], texts))

    def tree(self, part: str) -> Element:
        """Return a part's XML, parsed once."""
        if key(part) not in self._trees:
            self.check_size(part, limits.MAX_STRUCTURE)
            xml = b"".join(self.blocks(part))
            self._records += xml.count(b"<") + xml.count(b"=")
            limits.check_records(self.label, self._records)
            try:
                root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
            except etree.XMLSyntaxError as error:
                raise damaged(self.label, f"{part}: {error.msg}") from error
            if root.getroottree().docinfo.doctype:
                raise damaged(self.label, f"{part} declares a document type")
            self._trees[key(part)] = root
        return self._trees[key(part)]

    def edit(self, part: str, default: str | None = None) -> Element:
        """Return a part's tree, whose changes will be saved. A missing one starts as `default`."""
        if default and part not in self:
            self._trees[key(part)] = etree.fromstring(default)
        root = self.tree(part)
        self._edited[key(part)] = part
        return root

    def links(self, part: str, *kinds: str) -> list[Relationship]:
        """Return a part's links to other parts; those of the package itself for ""."""
        if links_part(part) not in self:
            return []
        found = []
        for link in self.tree(links_part(part)).iterchildren("{*}Relationship"):
            kind = link.get("Type", "").rpartition("/")[2]
            path = posixpath.join(
                "/", posixpath.dirname(part), link.get("Target", "").replace("\\", "/")
            )
            if link.get("TargetMode") != "External" and (kind in kinds or not kinds):
                found.append(
                    Relationship(link.get("Id", ""), kind, posixpath.normpath(path).lstrip("/"))
                )
        return found

    def linked(self, part: str, kind: str) -> str | None:
        """Return the first part of this kind that `part` links to."""
        return next((link.target for link in self.links(part, kind) if link.target in self), None)

    def link(self, part: str, relationship: str, target: str) -> str:
        """Link a part to another, and return the link's id."""
        if links_part(part) not in self and not self._declares_links():
            self.declare(links_part(part), "package.relationships+xml")
        root = self.edit(links_part(part), f'<Relationships xmlns="{RELATIONSHIPS}"/>')
        taken = {link.get("Id") for link in root}
        free = next(f"rId{n}" for n in itertools.count(1) if f"rId{n}" not in taken)
        relative = posixpath.relpath(f"/{target}", f"/{posixpath.dirname(part)}")
        child(root, "Relationship", Id=free, Type=relationship, Target=relative)
        return free

    def unlink(self, part: str, link_id: str) -> None:
        """Remove one of a part's relationships."""
        root = self.edit(links_part(part))
        root[:] = [link for link in root if link.get("Id") != link_id]

    def declare(self, part: str, content_type: str) -> None:
        """Set a part's content type."""
        content_type = f"application/vnd.openxmlformats-{content_type}"
        self._undeclare(part)
        child(self.edit(TYPES), "Override", PartName=f"/{part}", ContentType=content_type)

    def free_name(self, pattern: str) -> str:
        """Return the first unused name, with a number in place of the pattern's last '#'."""
        start, _, end = pattern.rpartition("#")
        names = (f"{start}{number}{end}" for number in itertools.count(1))
        return next(name for name in names if name not in self and links_part(name) not in self)

    def put(self, part: str, blocks: Iterable[bytes]) -> None:
        """Add or replace a part, packing it as it comes."""
        blocks = iter(blocks)
        head = list(itertools.islice(blocks, 4))
        # ISA-L packs five times as fast, but only zlib gives the same bytes on every processor.
        small = len(head) < 4 and sum(map(len, head)) < 4 * limits.MEGABYTE
        packer = zlib.compressobj(6, wbits=-15) if small else isal_zlib.compressobj(1, wbits=-15)
        old = self._entries.get(key(part))
        entry = zipfile.ZipInfo(old.filename if old else unquote(part))
        entry.compress_type, entry.create_system, entry.CRC = zipfile.ZIP_DEFLATED, 0, 0
        packed = []
        for block in itertools.chain(head, blocks):
            entry.file_size += len(block)
            entry.CRC = isal_zlib.crc32(block, entry.CRC)
            packed.append(packer.compress(block))
        packed.append(packer.flush())
        entry.compress_size = sum(map(len, packed))
        self._entries[key(part)], self._packed[key(part)] = entry, packed

    def remove(self, part: str) -> None:
        """Remove a part and its content type."""
        for table in (self._entries, self._packed, self._trees, self._edited):
            table.pop(key(part), None)
        self._undeclare(part)

    def reachable(self, start: str) -> set[str]:
        """Return the parts that links lead to from a part, however many steps away."""
        seen: set[str] = set()
        waiting = [start]
        while waiting:
            targets = {key(link.target) for link in self.links(waiting.pop())} - seen
            seen |= targets
            waiting += targets
        return seen

    def save(self, out: IO[bytes]) -> None:
        """Write the zip file. Parts that were not changed are copied still packed."""
        self._pack_edits()
        written = []
        for entry in self._entries.values():
            moved = copy.copy(entry)
            moved.header_offset, moved.extra = out.tell(), b""
            moved.flag_bits &= ~_SIZES_FOLLOW
            out.write(moved.FileHeader())
            out.writelines(self._raw(entry))
            written.append(moved)
        # zipfile cannot copy packed data, but it can write the directory of what was copied.
        with zipfile.ZipFile(out, "w") as archive:
            archive.filelist.extend(written)
            archive.comment = self.comment

    def _pack_edits(self) -> None:
        for name, part in self._edited.items():
            xml = etree.tostring(self._trees[name], encoding="utf-8")
            self.put(part, [DECLARATION.encode(), xml])
        self._edited.clear()

    def _declares_links(self) -> bool:
        return any(kind.get("Extension", "").lower() == "rels" for kind in self.tree(TYPES))

    def _undeclare(self, part: str) -> None:
        root = self.edit(TYPES)
        for override in root.findall("{*}Override"):
            if key(override.get("PartName", "")) == key(part):
                root.remove(override)

    def _raw(self, entry: zipfile.ZipInfo) -> Iterator[bytes]:
        if key(entry.filename) in self._packed:
            yield from self._packed[key(entry.filename)]
            return
        header = self._read(entry.header_offset, _LOCAL_HEADER.size)
        signature, name_length, extra_length = _LOCAL_HEADER.unpack(header)
        if signature != b"PK\x03\x04" or entry.flag_bits & 1:
            raise damaged(self.label, f"{entry.filename} cannot be unpacked")
        start = entry.header_offset + len(header) + name_length + extra_length
        for offset in range(0, entry.compress_size, BLOCK):
            yield self._read(start + offset, min(BLOCK, entry.compress_size - offset))

    def _read(self, offset: int, size: int) -> bytes:
        data = b""
        if 0 <= offset < 1 << 40:
            self._file.seek(offset)
            data = self._file.read(size)
        if len(data) < size:
            raise damaged(self.label, "it ends too early")
        return data

    def _unpacked(self, entry: zipfile.ZipInfo) -> Iterator[bytes]:
        if entry.compress_type == zipfile.ZIP_STORED:
            yield from self._raw(entry)
            return
        unpacker = isal_zlib.decompressobj(-15)
        try:
            for packed in self._raw(entry):
                while not unpacker.eof and (block := unpacker.decompress(packed, BLOCK)):
                    yield block
                    packed = unpacker.unconsumed_tail
        except isal_zlib.error as error:  # type: ignore[misc]  # its stub calls it a value
            raise damaged(self.label, f"{entry.filename} cannot be unpacked") from error
