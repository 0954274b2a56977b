"""A worksheet of an open workbook that is being written."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from xlnn.books.live.remote import Connection, Remote, excel_errors
from xlnn.sheet import Area

_LONGEST_ADDRESS = 255


@dataclass(frozen=True)
class Canvas:
    """Keeps the objects that Excel has handed over, so that none is asked for twice."""

    excel: Connection
    sheet: Remote
    is_new: bool
    _parts: dict[tuple[str, ...], Remote] = field(default_factory=dict)

    def range(self, place: str, member: str | None = None) -> Remote:
        """Return the cells at this address, or an object of theirs such as their Font."""
        if (place,) not in self._parts:
            self._parts[place,] = self.sheet.part("Range", place)
        if member and (place, member) not in self._parts:
            self._parts[place, member] = self._parts[place,].part(member)
        return self._parts[(place, member) if member else (place,)]

    def at_once(self, areas: Iterable[Area], action: Callable[[str], None]) -> None:
        """Call `action` with as few addresses as cover the areas, such as "A1:B2,D7"."""
        for places in _batches(_short_address(area) for area in joined(areas)):
            try:
                self.range(",".join(places))
            except excel_errors():  # an Excel for Mac may want its own language's separator
                for place in places:
                    action(place)
            else:
                action(",".join(places))


def joined(areas: Iterable[Area]) -> list[Area]:
    """Return the areas, with those that lie one under the other made one."""
    found: list[Area] = []
    for area in sorted(areas, key=lambda area: (area.left, area.right, area.top)):
        if found and found[-1] == replace(area, top=found[-1].top, bottom=area.top - 1):
            area = replace(area, top=found.pop().top)
        found.append(area)
    return found


def joined_sideways(areas: Iterable[Area]) -> list[Area]:
    """Return the areas, with those that lie side by side made one."""
    return [_transposed(area) for area in joined(map(_transposed, areas))]


def _transposed(area: Area) -> Area:
    return Area(area.left, area.top, area.right, area.bottom)


def _short_address(area: Area) -> str:
    first, last = area.address().split(":")
    return first if first == last else f"{first}:{last}"


def _batches(places: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    for place in places:
        if len(",".join([*batch, place])) > _LONGEST_ADDRESS:
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch
