"""Find the table among everything else on a sheet."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from xlnn.books.base import Grid, Region
from xlnn.common.names import name_key
from xlnn.common.wording import first_few
from xlnn.errors import DataError, OptionError
from xlnn.sheet import MAX_COLUMNS, MAX_ROWS, Area
from xlnn.table.locate.block import CellBlock
from xlnn.table.locate.header_names import header_texts
from xlnn.table.locate.header_rows import Heading, find_heading, wide_titles
from xlnn.table.locate.row_signs import describes_columns
from xlnn.table.locate.split_sheet import MOST_PIECES, cut_up, trimmed

Header = int | str | None  # the option: a row number or "none"

_RIVAL = 0.5  # a second table with this share of the largest one's cells is as likely to be meant
_LESSER = 0.3  # the weight of a table of text alone, and again of a single column
_OUTDONE = 4  # times as many cells, with which a plain table wins over a named one
_WIDEST_GAP = 2  # empty columns within one table
_ALIKE_IN_WIDTH, _ALIKE_IN_LENGTH = 0.75, 0.97  # the smaller of two blocks, over the larger


@dataclass(frozen=True)
class Candidate:
    """A table, from its first header row down. It may still hold totals and notes."""

    block: CellBlock
    heading: Heading
    texts: list[str]  # each column's header
    region: Region | None = None  # the Excel table or defined name that it fills
    bounded: bool = False  # whether its edges were given

    @cached_property
    def body(self) -> CellBlock:
        """Its rows beneath the header."""
        return self.block.take(slice(self.heading.first_data, None))

    @property
    def size(self) -> float:
        """Its cells of data. Text alone counts for less, since notes are text."""
        weight = 1 if self.body.value_columns.any() else _LESSER
        return float(self.body.counts.sum()) * weight * (1 if len(self.texts) > 1 else _LESSER)

    @property
    def is_remarks(self) -> bool:
        """Whether it is one column of sentences, with no name above them."""
        return (
            len(self.texts) == 1 and len(self.texts[0].split()) > 2 and self.body.words.all().item()
        )

    @cached_property
    def keys(self) -> set[str]:
        """The `name_key` of each header."""
        return {name_key(text) for text in self.texts if text}


@dataclass(frozen=True)
class TableSearch:
    """The search for a table on one sheet, under the `header` option."""

    grid: Grid
    header: Header = None
    known: Collection[str] = ()  # keys of the names that the options or a stored model mention

    def in_region(self, sheet: CellBlock, region: Region) -> Candidate | None:
        """Return the table that fills a region, or None if the region is empty."""
        area = region.area
        if region.is_table:
            area = replace(area, bottom=area.bottom - region.totals_rows)
        block = sheet.within(area).without_blank_rows()
        if not len(block.rows):
            return None
        if region.is_table and self.header is None:
            heading = Heading((0,), 1) if region.has_header else Heading((), 0)
            found = Candidate(block, heading, header_texts(block, heading.rows, ()))
        else:
            found = self._headed(self._from_header(block))
        return replace(found, region=region if region.name else None, bounded=True)

    def anywhere(self, sheet: CellBlock, regions: Sequence[Region]) -> Candidate | None:
        """Return the one table that is meant. Excel's tables win, then defined names."""
        for tables in (True, False):
            chosen = [region for region in regions if region.is_table == tables]
            named = [
                found
                for region in chosen[:MOST_PIECES]
                if self._may_be_meant(sheet, region)
                and (found := self.in_region(sheet, region))
                and (tables or found.heading.rows)
                and len(found.body.rows)
            ]
            named = list({found.block.area: found for found in named}.values())
            # A small list of rates beside the real table does not win for having a name.
            if named and not self._outdone(named, sheet):
                return self._choose(named)
        candidates = self._candidates(sheet)
        return self._choose(candidates) if candidates else None

    def _may_be_meant(self, sheet: CellBlock, region: Region) -> bool:
        area = region.area
        if isinstance(self.header, int) and not area.top - 1 <= self.header <= area.top:
            return False
        if region.is_table:
            return True
        inside = sheet.within(area)
        if len(inside.rows) < 3 or len(inside.columns) < 2:
            return False
        # A name that the table has outgrown, or that covers only part of it, does not bound it.
        top, left, bottom, right = area.top, area.left, area.bottom, area.right
        for beside, length in (
            (Area(bottom + 1, left, bottom + 1, right), len(inside.columns)),
            (Area(top - 1, left, top - 1, right), len(inside.columns) + 1),
            (Area(top, left - 1, bottom, left - 1), len(inside.rows)),
            (Area(top, right + 1, bottom, right + 1), len(inside.rows)),
        ):
            if sheet.within(beside).filled.sum() >= length / 2:
                return False
        return True

    def _outdone(self, named: Sequence[Candidate], sheet: CellBlock) -> bool:
        inside = sum(int(found.block.counts.sum()) for found in named)
        if sheet.counts.sum() < (_OUTDONE + 1) * inside or any(
            self._matches(found) for found in named
        ):
            return False
        return any(found.size > _OUTDONE * inside for found in self._candidates(sheet))

    def _matches(self, found: Candidate) -> int:
        return sum(key in found.keys for key in self.known)

    def _choose(self, candidates: Sequence[Candidate]) -> Candidate:
        most = max(map(self._matches, candidates))
        candidates = [found for found in candidates if self._matches(found) == most]
        largest = max(found.size for found in candidates)
        rivals = [found for found in candidates if found.size >= _RIVAL * largest]
        if len(rivals) == 1 or not largest:
            return rivals[0]
        ranges = [f.region.name if f.region else f.block.area.address() for f in rivals]
        raise DataError(
            f"Sheet '{self.grid.sheet}' holds {len(rivals)} tables of about the same size: "
            f"{first_few(ranges)}. Say which cells to read, such as --range {ranges[0]}."
        )

    def _from_header(self, block: CellBlock) -> CellBlock:
        if not isinstance(self.header, int):
            return block
        if self.header > block.rows[-1]:
            raise OptionError(
                f"Option header names row {self.header}, but the cells read from sheet "
                f"'{self.grid.sheet}' end at row {block.rows[-1]}. Give the header's row number."
            )
        return block.within(Area(self.header, 1, MAX_ROWS, MAX_COLUMNS))

    def _headed(self, block: CellBlock) -> Candidate:
        merged = self.grid.merged
        if self.header == "none":
            first = int((block.counts >= min(2, block.counts.max())).argmax())
            heading = Heading((), 0 if block.values[0].any() else first)
        else:
            required = self.header is not None
            heading = find_heading(block, merged, required=required, known=self.known)
        top = heading.rows[0] if heading.rows else heading.first_data
        block, heading = block.take(slice(top, None)), heading.moved_up(top)
        # Where the names that were given are those of one header row, the others are only remarks.
        choices = [heading.rows, *((row,) for row in heading.rows)]
        founds = [Candidate(block, heading, header_texts(block, rows, merged)) for rows in choices]
        distinct = [found for found in founds[1:] if len(found.keys) == len(found.texts)]
        # So are the questions and tags beneath a full row of names, as in a survey's export.
        described = any(describes_columns(block, row) for row in heading.rows[1:])
        is_full = bool(distinct) and distinct[0] is founds[1]
        usual = founds[1] if described and is_full else founds[0]
        return max([usual, *distinct, founds[0]], key=self._matches)

    def _beneath_titles(self, block: CellBlock) -> Candidate:
        if self.header is None and (titles := wide_titles(block, self.known)):
            block = trimmed(block.take(slice(titles, None)))
        return self._headed(block)

    def _candidates(self, sheet: CellBlock) -> list[Candidate]:
        sheet = sheet.without_blank_rows()
        if not len(sheet.rows):
            return []
        pieces = cut_up(self._from_header(sheet), headed=self.header != "none")
        candidates: list[Candidate] = []
        for found in sorted(
            map(self._beneath_titles, pieces), key=lambda found: found.block.columns[0]
        ):
            for place, other in enumerate(candidates):
                if self._one_table(other, found):
                    left, right = other.block.area, found.block.area
                    area = Area(left.top, left.left, max(left.bottom, right.bottom), right.right)
                    candidates[place] = self._headed(trimmed(sheet.within(area)))
                    break
            else:
                candidates.append(found)
        if isinstance(self.header, int):
            tops = [found.block.rows[0] for found in candidates if len(found.body.rows) > 1]
            return [found for found in candidates if not tops or found.block.rows[0] <= min(tops)]
        return candidates

    def _one_table(self, left: Candidate, right: Candidate) -> bool:
        """Whether only an empty column, left for looks, parts two blocks."""
        a, b = left.block.area, right.block.area
        gap = b.left - a.right - 1
        lengths = sorted((len(left.body.rows), len(right.body.rows)))
        if not lengths[0] or gap < 0 or left.body.rows[0] != right.body.rows[0]:
            return False
        if bool(left.heading.rows) != bool(right.heading.rows) or left.keys & right.keys:
            return False
        if self._matches(left) and self._matches(right):
            return lengths[0] > lengths[1] / 2
        if self.grid.delimiter is None and gap > _WIDEST_GAP:
            return False
        widths = len(left.texts), len(right.texts)
        if min(widths) == 1:
            return lengths[0] > lengths[1] / 2 and not (left.is_remarks or right.is_remarks)
        twins = min(widths) >= max(widths) * (_ALIKE_IN_WIDTH if gap == 1 else _RIVAL)
        return lengths[0] >= _ALIKE_IN_LENGTH * lengths[1] and (
            not twins or self.grid.delimiter is not None
        )
