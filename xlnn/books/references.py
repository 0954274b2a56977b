"""Read and move the A1 references in formulas and defined names."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping

from xlnn.books.base import Region
from xlnn.sheet import MAX_COLUMNS, MAX_ROWS, Area, column_letters, column_number, quoted

_COLUMN, _ROW = r"\$?[A-Za-z]{1,3}", r"\$?[0-9]{1,7}"
_AREA = rf"{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW}"
_SHEET = r"'(?:[^']|'')++'|[\w.]++(?::[\w.]++)?"
_CORNER = re.compile(r"(?:(\$?)([A-Za-z]+))?(?:(\$?)([0-9]+))?")
# Text, table columns and names are matched only so that nothing inside them is taken for a cell.
_TOKEN = re.compile(
    rf"""
    "(?:[^"]|"")*+"?
    | \[(?:[^\[\]']|'.)*+\]?
    | (?P<area>{_AREA})(?![\w.(!\[])
    | (?P<sheet>{_SHEET})!(?:(?P<there>{_AREA})(?![\w.(]))?
    | (?P<name>[\w.\\]++)
    | '(?:[^']|'')*+'?
    """,
    re.VERBOSE,
)


def parse_area(text: str) -> Area | None:
    """Return the cells of 'B2', '$B$2:$D$9', 'B:D' or '2:9'; None for anything else."""
    if not re.fullmatch(_AREA, text):
        return None
    corners = [_CORNER.findall(corner)[0] for corner in text.split(":")]
    rows = [int(corner[3]) for corner in corners if corner[3]] or [1, MAX_ROWS]
    columns = [column_number(corner[1]) for corner in corners if corner[1]] or [1, MAX_COLUMNS]
    if min(rows) < 1 or max(rows) > MAX_ROWS or max(columns) > MAX_COLUMNS:
        return None
    return Area(min(rows), min(columns), max(rows), max(columns))


def named_region(name: str, formula: str) -> Region | None:
    """Return the rectangle that a user's defined name refers to, if it is one."""
    token = _TOKEN.fullmatch(formula.strip().removeprefix("="))
    if name.startswith("_xl") or not token or not (area := parse_area(token["there"] or "")):
        return None
    return Region(name, _unquoted(token["sheet"]), area)


def mentioned(formula: str) -> Iterator[tuple[str | None, Area | str | None]]:
    """Yield (sheet, area or name) for what a formula refers to. No sheet means its own."""
    for token in _TOKEN.finditer(formula):
        if token["sheet"]:
            yield _unquoted(token["sheet"]), parse_area(token["there"] or "")
        elif word := token["area"] or token["name"]:
            yield None, parse_area(word) or word


def moved(formula: str, down: int, right: int) -> str:
    """Return a formula as it reads once filled this many cells down and to the right."""

    def move_corner(corner: re.Match[str]) -> str:
        fixed_column, letters, fixed_row, row = corner.groups("")
        if letters and not fixed_column:
            letters = column_letters((column_number(letters) + right - 1) % MAX_COLUMNS + 1)
        if row and not fixed_row:
            row = str((int(row) + down - 1) % MAX_ROWS + 1)
        return fixed_column + letters + fixed_row + row

    def move(token: re.Match[str]) -> str:
        area = token["area"] or token["there"]
        if not area or not parse_area(area):
            return token[0]
        return token[0].removesuffix(area) + _CORNER.sub(move_corner, area)

    return _TOKEN.sub(move, formula)


def renamed(formula: str, names: Mapping[str, str]) -> str:
    """Return a formula with new names for some sheets. `names` has the old ones in lower case."""

    def rename(token: re.Match[str]) -> str:
        new = token["sheet"] and names.get(_unquoted(token["sheet"]).lower())
        return quoted(new) + token[0].removeprefix(token["sheet"]) if new else token[0]

    return _TOKEN.sub(rename, formula)


def with_columns(formula: str, own: str, sheet: str, move: Callable[[Area], Area]) -> str:
    """Return a formula on sheet `own`, with the columns that `move` gives the areas of `sheet`."""

    def shift(token: re.Match[str]) -> str:
        text = token["area"] or token["there"]
        there = _unquoted(token["sheet"]) if token["sheet"] else own
        if there != sheet or not (area := parse_area(text or "")):
            return token[0]
        edges = iter(map(column_letters, (move(area).left, move(area).right)))
        return token[0].removesuffix(text) + re.sub("[A-Za-z]+", lambda _: next(edges), text)

    return _TOKEN.sub(shift, formula)


def with_areas_replaced(formula: str, spell: Callable[[Area], str]) -> str:
    """Return a formula in which each reference to its own sheet is spelt in another way."""

    def replaced(token: re.Match[str]) -> str:
        area = parse_area(token["area"] or "")
        return spell(area) if area else token[0]

    return _TOKEN.sub(replaced, formula)


def _unquoted(sheet: str) -> str:
    return sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet
