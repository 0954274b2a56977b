"""What the command shows: a progress bar, a result's lines or JSON, and a batch's closing table."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from xlnn.batch import BatchItem
    from xlnn.report.results import Result
    from xlnn.training.base import Progress

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Cells can hold escape codes, which a terminal would obey."""
    return _CONTROL.sub(" ", text)


def show(lines: Iterable[str], *, err: bool = False) -> None:
    """Print lines, with any control codes made harmless."""
    click.echo(printable("\n".join(lines)), err=err)


def show_json(value: object) -> None:
    """Print a value as one line of strict JSON."""
    click.echo(json.dumps(value, allow_nan=False))


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Progress | None]:
    """Give a callback that draws a progress bar, or None if there is no terminal to draw on."""
    if not (wanted and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    with Bar(*columns, console=Console(stderr=True), transient=True, refresh_per_second=8) as bar:
        task = bar.add_task("Reading the sheet", total=None)

        def report(share: float, epoch: int, loss: float) -> None:
            bar.update(
                task, total=1, completed=share, description=f"Epoch {epoch:,}  loss {loss:.4g}"
            )

        yield report


def show_batch(items: Iterable[BatchItem[Result]], *, as_json: bool, quiet: bool) -> int:
    """Report each workbook as it ends, then all of them in a table. Return the exit status."""
    done = []
    for item in items:
        done.append(item)
        if item.result is None:
            show([f"Error in {item.path}: {item.error}"], err=True)
        elif not (quiet or as_json):
            show([item.path, *(f"  {line}" for line in item.result.lines())])
    if as_json:
        show_json({"workbooks": [_as_dict(item) for item in done]})
    elif not quiet:
        width = max(len("Workbook"), *(len(item.path) for item in done))
        rows = [("Workbook", "Result"), *((item.path, _gist(item)) for item in done)]
        show(["", *(f"{path:<{width}}  {gist}" for path, gist in rows)])
    return min((item.status for item in done if item.status), default=0)


def _as_dict(item: BatchItem[Result]) -> dict[str, object]:
    result = item.result.as_dict() if item.result else {}
    return {"workbook": item.path, "status": item.status, "error": item.error, **result}


def _gist(item: BatchItem[Result]) -> str:
    if item.result:
        return "done"
    lines = (item.error or "").strip().splitlines()
    return f"FAILED: {lines[-1 if item.status == 1 else 0][:100]}"
