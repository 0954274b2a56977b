"""Time whole processes, imports and file writing included. Needs Linux or macOS.

    speed.py script   xlnn beside the scripts in yardsticks/, which a user might write instead
    speed.py doors    each interface and feature, on small, large and odd-shaped tables
    speed.py full     a sheet of 1,048,575 rows beside one of 100,000

This process imports nothing heavy, because a child's peak memory starts from its parent's.
"""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
DATA = HERE / "data" / "speed"
SCRIPTS = HERE / "yardsticks"
MAKERS = HERE / "makers"
PYTHON = [sys.executable]
XLNN = [str(Path(sys.executable).with_name("xlnn"))]
MLP = "--model mlp --hidden 64 --optimizer adam --lr 0.001 --epochs 20 --batch-size 256"
MLP += " --test-size 0.2"

FIT, PREDICT = ([*XLNN, command, "BOOK", "--sheet", "V2"] for command in ("fit", "predict"))
BASELINE = [*PYTHON, SCRIPTS / "baseline.py", "BOOK"]
# name: (the script, the xlnn command for the same job)
YARDSTICKS = {
    "quick": ([*PYTHON, SCRIPTS / "quick.py", "BOOK"], FIT),
    "catboost": ([*BASELINE, "catboost"], FIT),
    "torch": ([*BASELINE, "torch"], FIT + MLP.split()),
    "predict": ([*BASELINE, "predict"], PREDICT),
}
LONG = 50_000  # rows, from which each job runs once


def python(code):
    return [*PYTHON, "-c", f"import sys, xlnn; book = sys.argv[1]; {code}", "BOOK"]


FRAME = "frame = xlnn.read(book, sheet='V2').dropna(); y = frame.pop('Sales'); "
# name: (command, whether it starts from a trained workbook)
DOORS = {
    "check": ([*XLNN, "check", "BOOK", "--sheet", "V2"], False),
    "fit": (FIT, False),
    "fit again": (FIT, True),
    "predict": (PREDICT, True),
    "fit, query": ([*FIT, "--query", "x0 > 40 and x1 < 90"], False),
    "fit, apply": ([*FIT, "--apply", "Net = IF(x0 > 50, prediction * 0.9, x1)"], False),
    "fit, formulas": ([*FIT, "--formulas"], False),
    "fit, CSV": ([*XLNN, "fit", "CSV"], False),
    "Python read": (python("xlnn.read(book, sheet='V2')"), False),
    "pandas read": (
        python("import pandas; pandas.read_excel(book, 'V2', engine='calamine')"),
        False,
    ),
    "Python fit": (python("xlnn.fit(book, sheet='V2').predictions"), False),
    "Python load and predict": (python(FRAME + "xlnn.load(book).predict(frame)"), True),
    "Regressor": (python(FRAME + "xlnn.Regressor().fit(frame, y).predict(frame)"), False),
    "openpyxl load alone": (python("import openpyxl; openpyxl.load_workbook(book)"), False),
    "openpyxl load and fit": (
        python("import openpyxl; xlnn.fit(openpyxl.load_workbook(book), sheet='V2')"),
        False,
    ),
}
ODD_SHAPES = ("wide", "broad", "text", "classes", "heavy")


def measure(command):
    """Wall seconds and peak megabytes of one process."""
    start = time.perf_counter()
    child = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    megabyte = 2**20 if sys.platform == "darwin" else 2**10  # macOS counts bytes, and Linux KB
    return time.perf_counter() - start, usage.ru_maxrss / megabyte


def built(name, *command):
    path = DATA / name
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        measure([path if word == "OUT" else word for word in command])
    return path


def shape_book(shape, suffix=".xlsx"):
    return built(shape + suffix, *PYTHON, MAKERS / "speed_books.py", shape, "OUT")


def on_copy(source, folder, command, beside=()):
    """Run a command on a fresh copy of a file. Return the figures and the copy."""
    copy = Path(tempfile.mkdtemp(dir=folder), source.name)
    shutil.copy(source, copy)
    for path in beside:
        shutil.copy(path, copy.parent)
    return measure([copy if word in ("BOOK", "CSV") else word for word in command]), copy


def middle(figures):
    return [statistics.median(column) for column in zip(*figures, strict=True)]


def starting_points(job, source, folder):
    """For each side, the workbook that it starts from and the files that lie beside it."""
    if job != "predict":
        return [(source, []), (source, [])]
    weights = f"{on_copy(source, folder, YARDSTICKS['torch'][0])[1]}.pt"
    return [(source, [weights]), (on_copy(source, folder, FIT)[1], [])]


def beside_script(folder, sizes, jobs, repeats):
    print("| Script | Table | Its time | xlnn | Times faster | Its memory | xlnn's |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for size in sizes:
        rows, columns = map(int, size.split("x"))
        make = [*PYTHON, SCRIPTS / "make_book.py", "OUT", rows, "--columns", columns]
        source = built(f"script-{size}.xlsx", *make)
        for job in jobs:
            sides = list(zip(YARDSTICKS[job], starting_points(job, source, folder), strict=True))
            turns = [
                [on_copy(start, folder, command, beside)[0] for command, (start, beside) in sides]
                for _ in range(repeats if rows < LONG else 1)
            ]
            (theirs, their_peak), (own, own_peak) = map(middle, zip(*turns, strict=True))
            times = f"{theirs:.2f} s | {own:.2f} s | {theirs / own:.1f}"
            peaks = f"{their_peak:.0f} MB | {own_peak:.0f} MB"
            print(f"| {job} | {rows:,} x {columns} | {times} | {peaks} |", flush=True)
    seconds, _ = middle([measure([*XLNN, "--help"]) for _ in range(9)])
    print(f"\nxlnn --help: {seconds:.3f} s")


def doors(folder, shapes, names):
    print("| Job | " + " | ".join(shapes) + " |\n|---|" + "--:|" * len(shapes))
    trained = {}
    for name in names:
        command, needs_model = DOORS[name]
        cells = []
        for shape in shapes:
            if shape not in ("small", "large") and name not in ("check", "fit", "predict"):
                cells.append("")
                continue
            if needs_model and shape not in trained:
                trained[shape] = on_copy(shape_book(shape), folder, FIT)[1]
            source = shape_book(shape, ".csv" if "CSV" in command else ".xlsx")
            (seconds, peak), copy = on_copy(
                trained[shape] if needs_model else source, folder, command
            )
            trained |= {shape: copy} if name == "fit" else {}
            cells.append(f"{seconds:.2f} s, {peak:.0f} MB")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=("script", "doors", "full"))
    parser.add_argument("--sizes", nargs="+", default=["1500x14", "80000x24"], help="for script")
    parser.add_argument("--against", nargs="+", default=list(YARDSTICKS), choices=YARDSTICKS)
    parser.add_argument("--repeats", type=int, default=5, help="for script, below 50,000 rows")
    parser.add_argument("--shapes", nargs="+", default=["small", "large", *ODD_SHAPES])
    parser.add_argument("--jobs", nargs="+", default=list(DOORS), choices=DOORS, metavar="JOB")
    arguments = parser.parse_args()
    # As pip does on install; an editable install may have no bytecode yet.
    compileall.compile_dir(HERE.parent / "xlnn", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.part == "script":
            beside_script(folder, arguments.sizes, arguments.against, arguments.repeats)
        elif arguments.part == "full":
            doors(folder, ["large", "full"], ["fit", "predict"])
        else:
            doors(folder, arguments.shapes, arguments.jobs)
            print("\nThe live Book and the worksheet functions:\n", flush=True)
            if arguments.jobs == list(DOORS):
                subprocess.run([*PYTHON, HERE / "excel.py"], check=True)


if __name__ == "__main__":
    main()
