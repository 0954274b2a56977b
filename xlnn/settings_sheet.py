"""The `xlnn settings` sheet: its layout, and how it ranks among the sources of options."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from xlnn.books.base import Book, Grid
from xlnn.errors import OptionError
from xlnn.settings import (
    MODELS,
    OPTIONS,
    SETTINGS_SHEET,
    Option,
    find_option,
    option_texts,
    parse_value,
)
from xlnn.sheet import (
    ASIDE,
    EDITABLE,
    HEADER,
    Area,
    Block,
    CellError,
    DropDown,
    Sheet,
    Style,
    address,
)

_HEADERS = ("Option", "Value", "What it does", "Group", "Choices")
_CHOICES_COLUMN = len(_HEADERS)  # the first of as many as an option needs
_SPARE_ROWS = 2  # for each repeatable option
_SEARCHED_COLUMNS = 8  # for the options' names, on a sheet that a user laid out


def settings_sheet(values: Mapping[str, object] | None = None) -> Sheet:
    """One row an option, holding these values."""
    given = {find_option(name).name: value for name, value in (values or {}).items()}
    rows = _option_rows(OPTIONS.values(), given, top=2)
    last = _CHOICES_COLUMN + max(len(option.choices) for option in OPTIONS.values())
    return replace(
        rows,
        blocks=(Block(1, 1, [_HEADERS], HEADER), *rows.blocks),
        widths={1: 15, 2: 32, 3: 84, 4: 20} | dict.fromkeys(range(_CHOICES_COLUMN, last), 13),
        gridlines=False,
    )


def missing_rows(grid: Grid) -> Sheet | None:
    """Return the rows to add below a settings sheet that an earlier version of xlnn laid out."""
    if grid.columns[:1].tolist() != [1] or tuple(grid.cells[0, :3]) != _HEADERS[:3]:
        return None
    present = {_as_label(label) for label in grid.cells[:, 0]}
    missing = [item for item in OPTIONS.values() if item.on_sheet and item.label not in present]
    if not missing:
        return None
    return replace(_option_rows(missing, {}, top=int(grid.rows[-1]) + 1), name=grid.sheet)


def _option_rows(options: Iterable[Option], given: Mapping[str, object], top: int) -> Sheet:
    rows: list[tuple[Option, str | None]] = []
    for option in options:
        if option.on_sheet:
            texts: list[str | None] = []
            if given.get(option.name) is not None:
                texts += option_texts(option, parse_value(option, given[option.name])) or []
            texts += [None] * (_SPARE_ROWS if option.repeatable else 1 - len(texts))
            rows += [(option, text) for text in texts]
    choices = [option.choices for option, _ in rows]
    drop_downs = tuple(
        DropDown(row, 2, Area(row, _CHOICES_COLUMN, row, _CHOICES_COLUMN + len(words) - 1))
        for row, words in enumerate(choices, top)
        if words
    )
    # Text cells, or Excel would turn 0:100 into a time and 20,100 into a number.
    typed = replace(EDITABLE, number_format="@", align="left")
    blocks = (
        Block(top, 1, [[option.label] for option, _ in rows], Style(bold=True, rule=True)),
        Block(top, 2, [[text] for _, text in rows], typed),
        Block(
            top, 3, [[option.help, option.group] for option, _ in rows], replace(ASIDE, rule=True)
        ),
        Block(top, _CHOICES_COLUMN, choices, ASIDE),
    )
    return Sheet(SETTINGS_SHEET, blocks=blocks, drop_downs=drop_downs, mark=None)


def read_settings_sheet(book: Book, wanted: Collection[str]) -> dict[str, Any]:
    """Return the wanted options that the book's settings sheet gives a value."""
    for sheet in book.sheets():
        if " ".join(sheet.name.casefold().split()) == SETTINGS_SHEET:
            found = _options_in(book.read(sheet.name))
            return {name: value for name, value in found.items() if name in wanted}
    return {}


def _options_in(grid: Grid) -> dict[str, Any]:
    found: dict[str, Any] = {}
    label_at, value_column = _layout(grid)
    if value_column not in grid.columns:
        return found
    value_at = grid.columns.tolist().index(value_column)
    for row, cells in zip(grid.rows.tolist(), grid.cells.tolist(), strict=True):
        label, value = str(cells[label_at] or "").strip(), cells[value_at]
        is_header = str(value).strip().casefold() == "value" and label.lower() not in OPTIONS
        try:
            if (row, value_column) in grid.unsaved:
                raise OptionError("Its formula has no saved result. Open and save the workbook.")
            if not (is_header or value is None or not str(value).strip()):
                _add(found, find_option(label), value)
        except OptionError as error:
            where = f"Sheet '{grid.sheet}', cell {address(row, value_column)}"
            raise OptionError(f"{where}: {error}") from None
    return found


def _as_label(cell: object) -> str:
    return str(cell).strip().lower().replace("_", "-")


def _layout(grid: Grid) -> tuple[int, int]:
    """Where the names are in `grid.cells`, and the number of the sheet column to their right."""
    labels = {option.label for option in OPTIONS.values()}
    counts = [
        sum(_as_label(cell) in labels for cell in column)
        for column in grid.cells.T[:_SEARCHED_COLUMNS]
    ]
    at = next((i for i, count in enumerate(counts) if count), 0)
    return at, int(grid.columns[at]) + 1 if counts else 0


def _add(found: dict[str, Any], option: Option, cell: object) -> None:
    if not option.on_sheet:
        raise OptionError(f"A workbook cannot set {option.label}. Clear the cell.")
    if isinstance(cell, CellError):
        raise OptionError(f"It holds {cell}. Type a value for {option.label}, or clear the cell.")
    if option.name == "model" and str(cell).strip().lower() not in MODELS:
        raise OptionError(
            f"On this sheet, model is one of {', '.join(MODELS)}. A workbook cannot name code to "
            "run: give your own module on the command line or in Python."
        )
    value = parse_value(option, cell)
    if option.name in found and not option.repeatable:
        raise OptionError(f"Option {option.label} is set twice. Clear one of the two cells.")
    found[option.name] = found[option.name] + value if option.name in found else value
