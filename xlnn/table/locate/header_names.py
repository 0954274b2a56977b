"""Make readable, unique names of the cells that head a table."""

import re
from collections import Counter
from collections.abc import Sequence

from xlnn.common.names import name_key
from xlnn.sheet import Area, column_letters
from xlnn.table.cells.labels import as_text
from xlnn.table.cells.scan import visible
from xlnn.table.locate.block import CellBlock

FILLERS = ("response", "open-ended response")  # beneath a question, in SurveyMonkey's exports


def header_text(cell: object) -> str:
    """Return a header cell as one line of text."""
    return "" if cell is None else " ".join(visible(as_text(cell)).replace("_x000D_", " ").split())


def unnamed(column: int) -> str:
    """Return the name of a column that has no header, such as 'Column C'."""
    return f"Column {column_letters(column)}"


def header_texts(block: CellBlock, rows: Sequence[int], merged: Sequence[Area]) -> list[str]:
    """Return each column's header, which may be blank or repeated.

    The name of a group of columns is added only where their own names need it.
    """
    if not rows:
        return [""] * len(block.columns)
    texts, _ = _spread(block, rows[-1], merged, onward=False)
    if len(rows) > 1:
        texts = ["" if text.casefold() in FILLERS else text for text in texts]
    for row in reversed(rows[:-1]):
        groups, starts = _spread(block, row, merged, onward=True)
        uses = Counter(map(name_key, texts))
        unclear = {
            start
            for start, text in zip(starts, texts, strict=True)
            if text and (uses[name_key(text)] > 1 or not re.search(r"[^\W\d]", text))
        }
        wrapped = len(set(starts)) == len(starts)  # long names, typed over two rows
        for column, (group, start) in enumerate(zip(groups, starts, strict=True)):
            if (wrapped or start in unclear or not texts[column]) and group != texts[column]:
                texts[column] = f"{group} {texts[column]}".strip()
    return texts


def _spread(
    block: CellBlock, row: int, merged: Sequence[Area], *, onward: bool
) -> tuple[list[str], list[int]]:
    """Return a row's text over each column, and the column in which that text starts."""
    texts = [header_text(cell) for cell in block.cells(row)]
    starts = list(range(len(texts)))
    merges = [area for area in merged if area.top == block.rows[row]]
    for column in range(1, len(texts)):
        if texts[column] in ("", texts[column - 1]):
            number = block.columns[column]
            if any(area.left < number <= area.right for area in merges) or (onward and not merges):
                texts[column], starts[column] = texts[column - 1], starts[column - 1]
    return texts, starts


def unique_names(texts: Sequence[str], columns: Sequence[int]) -> list[str]:
    """Name blank headers by their letter, and number repeats: Cost, Cost 2."""
    taken = {name_key(text) for text in texts}
    uses: Counter[str] = Counter()
    names = []
    for text, column in zip(texts, columns, strict=True):
        name = stem = text or unnamed(column)
        key = name_key(stem)
        uses[key] += 1
        if uses[key] > 1 or (not text and key in taken):
            while name_key(name := f"{stem} {max(uses[key], 2)}") in taken:
                uses[key] += 1
        taken.add(name_key(name))
        names.append(name)
    return names
