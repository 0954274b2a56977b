"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import gc
import glob
import os
from functools import partial
from pathlib import Path
from typing import Any

import click

from xlnn import __version__
from xlnn.cli.options import Command, declared, given
from xlnn.cli.terminal import progress_bar, show, show_batch, show_json
from xlnn.jobs import JOBS, Job


class _Commands(click.Group):
    command_class = Command
    group_class = type


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def main() -> None:
    """Predict a column of an Excel table, and get the results back as new sheets.

    \b
    Example:
      xlnn fit workbook.xlsx --sheet V2 --target Cost
    """


def _command(job: Job) -> Command:
    books = (
        click.Argument(["books"], metavar="BOOK...", nargs=-1, required=True)
        if job.writes
        else click.Argument(["books"], metavar="BOOK", callback=lambda *call: (call[-1],))
    )
    heading = "Examples:" if len(job.examples) > 1 else "Example:"
    examples = (f"  xlnn {job.name} {example}" for example in job.examples)
    return Command(
        job.name,
        callback=partial(_run, job),
        params=[*declared(job), books],
        help="\n".join([job.help, "", "\b", heading, *examples]),
    )


def _matching(pattern: str) -> list[str]:
    """Return the workbooks that a pattern such as *.xlsx names, or else the pattern itself."""
    whole = os.path.expanduser(os.path.expandvars(pattern))  # noqa: PTH111
    if Path(whole).exists():  # a name may hold [ and ]
        return [whole]
    found = sorted(glob.glob(whole, recursive=True))  # noqa: PTH207
    return [path for path in found if not Path(path).name.startswith("~$")] or [pattern]


def _run(job: Job, /, books: tuple[str, ...], **typed: Any) -> None:
    options = given(typed)
    as_json, quiet = options.pop("json", False), options.pop("quiet", False)
    if os.name == "nt":  # whose shells leave patterns to the program
        books = tuple(path for pattern in books for path in _matching(pattern))
    if len(books) > 1 and not job.writes:
        raise click.UsageError(f"{job.name} takes one workbook, and {len(books)} match.")
    if len(books) > 1:
        from xlnn.batch import run_many

        gc.enable()  # one workbook's garbage must not pile on the next
        items = run_many(job, books, options, tables=False)
        click.get_current_context().exit(show_batch(items, as_json=as_json, quiet=quiet))

    with progress_bar(job.reports_progress and not quiet) as progress:
        result = job.run(books[0], **options, **({"progress": progress} if progress else {}))
    if as_json:
        show_json(result.as_dict())
    elif not quiet:
        show(result.lines())


for _job in JOBS.values():
    if _job.help:
        main.add_command(_command(_job))


@main.command()
@click.argument("book", type=Path)
def new(book: Path) -> None:
    """Write a starter workbook: .xlsm with buttons, .xlsx without.

    \b
    Example:
      xlnn new starter.xlsm
    """
    from xlnn.excel.setup.starter import write_starter

    write_starter(book)
    show([f"Wrote {book}. Open it, or train on its example with xlnn fit."])


@main.group()
def addin() -> None:
    """Install or remove the Excel add-in.

    \b
    Example:
      xlnn addin install
    """


@addin.command()
def install() -> None:
    """Add the xlnn tab and worksheet functions to Excel."""
    from xlnn.excel.setup import addin

    show(addin.install())


@addin.command()
def remove() -> None:
    """Take the add-in out of Excel."""
    from xlnn.excel.setup import addin

    show(addin.remove())


@main.command()
@click.option("--self-test", is_flag=True, help="Also train and predict in a scratch workbook.")
def doctor(self_test: bool) -> None:
    """Check the Excel side, and name each missing piece.

    \b
    Example:
      xlnn doctor --self-test
    """
    from xlnn.excel.setup.doctor import diagnose

    lines, is_well = diagnose(self_test)
    show(lines)
    click.get_current_context().exit(0 if is_well else 2)
