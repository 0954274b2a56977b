"""Find the columns that options name: by header first, then by position or letter."""

import csv
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from xlnn.books.references import parse_area
from xlnn.common.names import Headers
from xlnn.common.wording import suggestion
from xlnn.errors import OptionError
from xlnn.settings import Settings
from xlnn.settings.values import as_names
from xlnn.sheet import column_letters
from xlnn.table.base import Column, Table
from xlnn.table.locate.header_names import unnamed


@dataclass(frozen=True)
class ColumnNames:
    """Some columns' headers, and where each stands on its sheet."""

    names: Sequence[str]
    positions: Sequence[int | None]  # None for a computed column

    @classmethod
    def of(cls, table: Table) -> "ColumnNames":
        """Return those of a table's columns."""
        return ColumnNames(table.names, [column.position for column in table.columns])

    def find(self, name: str) -> str | None:
        """Return the header that a name means.

        A column with no header also answers to its letter, and to its position from 0.
        """
        if found := self._headers.find(name):
            return found
        for place, (candidate, position) in enumerate(zip(self.names, self.positions, strict=True)):
            headless = position and candidate == unnamed(position)
            if headless and name.strip().upper() in (column_letters(position or 0), str(place)):
                return candidate
        return None

    def listed(self, option: str | Sequence[str] | None) -> list[str]:
        """Return the names in an option, as typed. A header that holds a comma matches whole."""
        if not isinstance(option, str):
            return list(option or ())
        if self.find(option):
            return [option]
        try:
            parts = list(as_names(option))
        except (ValueError, csv.Error):
            return [option]
        widest = 1 + max(name.count(",") for name in self.names)
        found = []
        while parts:
            longest_first = range(min(widest, len(parts)), 1, -1)
            count = next((n for n in longest_first if self.find(",".join(parts[:n]))), 1)
            found.append(",".join(parts[:count]))
            del parts[:count]
        return found

    def default_target(self, index: str | None, settings: Settings) -> str | None:
        """Return the column to predict when none is named: the sheet's last with no other use."""
        taken = {index, *map(self.find, [*(settings.features or ()), *settings.exclude])}
        pairs = zip(self.names, self.positions, strict=True)
        free = [name for name, position in pairs if position is not None and name not in taken]
        return free[-1] if free else None

    @cached_property
    def _headers(self) -> Headers:
        return Headers(self.names)


def no_such_column(sheet: str, name: str, option: str, names: Sequence[str]) -> OptionError:
    """Return the error for an option that names no column, with the nearest header."""
    where = f"sheet '{sheet}'" if sheet else "the table"
    return OptionError(
        f"Option {option} names '{name}', but no column read from {where} has that header. "
        f"{suggestion(name, names)}"
    )


def find_column(table: Table, name: str, option: str) -> Column:
    """Return the column that an option names, or refuse the name."""
    if (found := ColumnNames.of(table).find(name)) is None:
        raise no_such_column(table.sheet, name, option, table.names)
    return table[found]


@dataclass(frozen=True)
class ColumnLayout(ColumnNames):
    """The columns of a table as it stands on its sheet."""

    positions: Sequence[int]
    sheet: str
    origin: int  # the sheet column that position 0 stands for
    renamed: Collection[str] = ()  # the names that were made for repeated headers

    def used(self, usecols: Sequence[str | int] | Callable[[str], bool] | None) -> list[str]:
        """Return the names that `usecols` keeps, in the sheet's order as pandas does."""
        if usecols is None:
            return list(self.names)
        if callable(usecols):
            chosen = {name for name in self.names if usecols(name)}
        else:
            chosen, counts = set(), []
            for item in usecols:
                if isinstance(item, str) and (name := self._headers.find(item)):
                    chosen.add(name)
                elif re.fullmatch(r"-?\d+", str(item)):
                    counts.append(int(item))
                else:
                    chosen.update(self._span(str(item)))
            chosen.update(self._counted(counts))
        if not chosen:
            raise OptionError(f"Option usecols keeps none of the columns of sheet '{self.sheet}'.")
        return [name for name in self.names if name in chosen]

    def _span(self, item: str) -> list[str]:
        """Return the names in 'C', 'B:D' or 'Cost:Width'."""
        ends = [end.strip() for end in item.split(":")]
        first, last = self._headers.find(ends[0]), self._headers.find(ends[-1])
        area = parse_area(f"{ends[0]}:{ends[-1]}") if "".join(ends).isalpha() else None
        if area and len(ends) <= 2 and area.left <= self.positions[-1]:
            left, right = area.left, area.right
        elif first and last and len(ends) == 2:
            left, right = sorted(self.positions[self.names.index(end)] for end in (first, last))
        else:
            raise no_such_column(self.sheet, item, "usecols", self.names)
        pairs = zip(self.names, self.positions, strict=True)
        if not (names := [name for name, position in pairs if left <= position <= right]):
            raise OptionError(
                f"Option usecols names {item}, but the table on sheet '{self.sheet}' is in columns "
                f"{column_letters(self.positions[0])} to {column_letters(self.positions[-1])}."
            )
        return names

    def _counted(self, counts: Sequence[int]) -> list[str]:
        """Count from column A as pandas does, or else, if that misses the table, from its edge."""
        for origin in (self.origin, self.positions[0]):
            by_count = {
                p - origin: name for name, p in zip(self.names, self.positions, strict=True)
            }
            if all(count in by_count for count in counts):
                return [by_count[count] for count in counts]
        missing = next(count for count in counts if count not in by_count)
        raise OptionError(
            f"Option usecols names position {missing}, but the table on sheet '{self.sheet}' has "
            f"no column there. Its positions run from 0 to {max(by_count)}."
        )

    def one_of(self, used: Sequence[str], item: str | int, option: str) -> str:
        """Return the name that a header, or a position among the columns read, stands for."""
        if isinstance(item, str) and (name := self.find(item)):
            if name in used:
                return name
            if option == "dtype":  # of twin headers, it means the one that is read
                twin = re.compile(rf"{re.escape(name)} \d+")
                return next(
                    (other for other in used if other in self.renamed and twin.fullmatch(other)),
                    name,
                )
            raise OptionError(f"Option {option} names '{name}', which usecols leaves out. Add it.")
        if not re.fullmatch(r"-?\d+", str(item)):
            raise no_such_column(self.sheet, str(item), option, self.names)
        if not -len(used) <= int(item) < len(used):
            raise OptionError(
                f"Option {option} names position {item}, but the columns read from sheet "
                f"'{self.sheet}' have positions 0 to {len(used) - 1}."
            )
        return used[int(item)]
