"""Fuzz the reading of text files and typed cells: `python -m tests.fuzz.text SECONDS SEED`.

Any more arguments are .xls or .xlsb files, whose bytes are damaged too.
"""

import random
import resource
import shutil
import sys
import tempfile
import time
import warnings
import zipfile
from collections import Counter
from pathlib import Path

from tests.fuzz.mutate import MOST_BYTES, outcome_of
from xlnn.books import open_book
from xlnn.settings import Settings
from xlnn.table import convert, read_table

SPELLINGS = (
    *("{n}.5", "{n},5", "$ {n},200.50", "{n} kg", "{n}00 g", "{n}h {n}m", "PT{n}H", "{n}'{n}\""),
    *("{n}.25 CR", "{n} DR", "{n} Lakh", "<0.0{n}", "{n} °F", "{n} mg/L", "{n}e9{n} km", "$ -"),
    *("Jan-{n}", "{n}-ago", "{n}/{n}", "{n}-Jun-{n}", "29 Feb", "{n} März 2024", "Aa", "AA", "x"),
    *("2024/03/{n} 1:00 PM EST", "31/12/9999 23:{n} Asia/Tokyo", "{n}月{n}日", "Late", "", "N/A"),
)
PIECES = [*'"""\\,;\t|\n\r =-:/.\'<>()0 9²٣\0\x1a', '="', "<td>", "<table>", "9" * 400, "," * 300]
SPACE = "urn:schemas-microsoft-com:office:spreadsheet"


def table_of(chance):
    columns = [
        chance.sample(SPELLINGS, chance.choice([1, 1, 2])) for _ in range(chance.randint(1, 4))
    ]
    if chance.random() < 0.5:  # neighbours are of one kind
        start = chance.randrange(len(SPELLINGS))
        columns.append(SPELLINGS[start : start + 2])
    rows = [
        [chance.choice(spellings).format(n=chance.randrange(40)) for spellings in columns]
        for _ in range(chance.choice([1, 3, 30]))
    ]
    return [["Date", "Size", "Born", "Kind", "Cost"][: len(columns)], *rows]


def text_of(rows, chance):
    def joined(row_form, cell_form, gap=""):
        return "".join(row_form.format(gap.join(map(cell_form.format, row))) for row in rows)

    kind = chance.random()
    if kind < 0.1:
        return f"<table>{joined('<tr>{}</tr>', '<td rowspan=1 colspan=1>{}</td>')}</table>"
    if kind < 0.2:
        cells = joined(
            "<Row>{}</Row>", '<Cell ss:MergeDown="0"><Data ss:Type="Number">{}</Data></Cell>'
        )
        sheet = f'<Worksheet ss:Name="S"><Table>{cells.replace("<0", "0")}</Table></Worksheet>'
        return f'<Workbook xmlns="{SPACE}" xmlns:ss="{SPACE}">{sheet}</Workbook>'
    return joined("{}\n", chance.choice(["{}", '"{}"', "{:>24}"]), chance.choice(",;\t| "))


def damaged_text(chance):
    text = text_of(table_of(chance), chance)
    for _ in range(chance.choice([0, 1, 2, 8])):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice(PIECES) + text[at + chance.choice([0, 1, 9]) :]
    return text.encode(chance.choice(["utf-8"] * 6 + ["utf-16", "cp1252", "gbk"]), "replace")


def damaged_bytes(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 3, 20]) if data else 0):
        data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
    return bytes(data)


def save_damaged(original, path, chance):
    if not zipfile.is_zipfile(original):
        path.write_bytes(damaged_bytes(original.read_bytes(), chance))
        return
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(path, "w") as new:
        part = chance.choice([name for name in old.namelist() if name.endswith(".bin")])
        for name in old.namelist():
            new.writestr(
                name, damaged_bytes(old.read(name), chance) if name == part else old.read(name)
            )


def read_twice(path):
    """Read a file, and then its cells by the types that a model would store."""
    for column in read_table(open_book(path), Settings()).columns:
        convert(column.type, column.cells.astype(object))


def main(seconds, seed, *originals):
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    warnings.simplefilter("error", RuntimeWarning)
    chance, folder, outcomes = random.Random(seed), Path(tempfile.mkdtemp()), Counter()
    end = time.process_time() + int(seconds)
    while time.process_time() < end:
        if originals and chance.random() < 0.3:
            original = Path(chance.choice(originals))
            save_damaged(original, path := folder / f"case{original.suffix}", chance)
        else:
            (path := folder / "case.txt").write_bytes(damaged_text(chance))
        outcome = outcome_of(read_twice, path, folder / "before")
        if outcome not in outcomes and outcome not in ("done", "refused"):
            print(
                shutil.copy(path, folder / f"find{len(outcomes)}{path.suffix}"), outcome, flush=True
            )
        outcomes[outcome] += 1
    print(dict(outcomes))
    sys.exit(bool(outcomes.keys() - {"done", "refused"}))


if __name__ == "__main__":
    main(*sys.argv[1:])
