"""Damage workbooks at random, and report anything that comes of it but one of xlnn's own errors."""

import random
import re
import resource
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from tests.books.packages import parts_of, save_parts
from tests.books.samples import data_sheet, plain_sheet, results
from tests.support import SHARED
from xlnn.books import new_workbook
from xlnn.errors import XlnnError
from xlnn.sheet import Formula

VALUES = [
    *(
        b"",
        b"0",
        b"1",
        b"-1",
        b"1e999",
        b"-1e300",
        b"nan",
        b"4294967296",
        b"9" * 5_000,
        b"A0",
        b"XFD1048576",
    ),
    *(b"A1:XFD1048576", b"ZZZZ9", b"shared", b"array", b"s", b"e", b"d", b"../..", b"/", b"\xff"),
    *(b"&#0;", b"&#xD800;", b"_xD800_", b"&amp;", "²".encode(), b"'" * 3_000, b"[" * 3_000),
]
MARKUP = [
    b"<",
    b">",
    b'"',
    b"<!--",
    b"<![CDATA[",
    b"<row>",
    b"<c>",
    b"</c>",
    b"<f/>",
    b"<c " * 3_000,
]
SPOTS = re.compile(rb'(?<==")[^"<]*|(?<=>)[^<]+')
TAGS = re.compile(rb"<[^<>]+/>|<([\w:]+)[^<>]*>[^<]*</\1>|\s[\w:]+=\"[^\"<]*\"")
MOST_SECONDS, MOST_BYTES = 2, 1_500_000_000


def mutated(data, chance):
    for _ in range(chance.choice([1, 1, 2, 5])):
        values, tags = [*SPOTS.finditer(data)], [*TAGS.finditer(data)]
        kind = chance.random()
        if kind < 0.5 and values:
            (start, end), new = (
                chance.choice(values).span(),
                chance.choice([*VALUES, chance.choice(values)[0]]),
            )
        elif kind < 0.85 and tags:
            start, end = chance.choice(tags).span()
            new = chance.choice([b"", data[start:end] * 2, chance.choice(tags)[0]])
        else:
            start = chance.randrange(len(data) + 1)
            end, new = (
                start + chance.choice([0, 1, 50]),
                chance.choice([*MARKUP, chance.randbytes(2)]),
            )
        data = data[:start] + new + data[end:]
    return data


def seeds(folder):
    mine = plain_sheet("Mine", [[Formula("='V2 loss'!B2", 1), Formula("=A1*2", 2)]], mark=None)
    new_workbook(folder / "seed.xlsx", [data_sheet(rows=9), mine, *results()])
    corpus = sorted(SHARED.glob("workbooks/corpus/*.xlsx"))
    real = [path for path in corpus if path.stat().st_size < 30_000 and "pass" not in path.name]
    return [parts_of(path) for path in [folder / "seed.xlsx"] * (1 + len(real) // 2) + real]


def run(attempt, parts_pattern):
    """Call attempt(path) on damaged workbooks. The arguments are the seconds to run and a seed."""
    seconds, seed = int(sys.argv[1]), int(sys.argv[2])
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    chance, folder, outcomes = random.Random(seed), Path(tempfile.mkdtemp()), Counter()
    originals, path, end = seeds(folder), folder / "case.xlsx", time.process_time() + seconds
    while time.process_time() < end:
        parts = dict(chance.choice(originals))
        part = chance.choice([name for name in parts if re.search(parts_pattern, name)])
        parts[part] = mutated(parts[part], chance)
        if chance.random() < 0.03:
            del parts[part]
        save_parts(path, parts)
        if chance.random() < 0.1:
            data = bytearray(path.read_bytes())
            data[-chance.randrange(1, min(len(data), chance.choice([1_500, 99_999])))] = (
                chance.randrange(256)
            )
            path.write_bytes(data)
        outcome = outcome_of(attempt, path, folder / "before.xlsx")
        if outcome not in outcomes and outcome not in ("done", "refused"):
            kept = shutil.copy(folder / "before.xlsx", folder / f"find{len(outcomes)}.xlsx")
            print(kept, part, outcome, flush=True)
        outcomes[outcome] += 1
    print(dict(outcomes))
    sys.exit(bool(outcomes.keys() - {"done", "refused"}))


def outcome_of(attempt, path, backup):
    shutil.copy(path, backup)
    start, outcome = time.process_time(), "done"
    try:
        attempt(path)
    except XlnnError:
        outcome = "refused"
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if "xlnn" in Path(frame.filename).parts or "fuzz" in frame.filename
        ]
        outcome = f"{type(error).__name__} at {Path(frames[-1].filename).name}:{frames[-1].lineno}"
    return "slow" if time.process_time() - start > MOST_SECONDS else outcome
