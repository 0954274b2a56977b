"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import gc
from functools import partial
from pathlib import Path
from typing import Any, Literal

import click

from xlnn import __version__
from xlnn.cli.options import Job, declared, given
from xlnn.cli.terminal import progress_bar, show, show_batch, show_json


class _Commands(click.Group):
    command_class = Job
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


@main.command(params=declared("fit"))
@click.argument("books", metavar="BOOK...", nargs=-1, required=True)
def fit(books: tuple[str, ...], **options: Any) -> None:
    """Train on a sheet, and add the result sheets to BOOK.

    Rows whose target is blank are predicted.

    \b
    Examples:
      xlnn fit houses.xlsx --target Price
      xlnn fit book.xlsx --sheet V2 --query "Width > 20" --apply "Net = Cost * 0.9"
    """
    _run("fit", books, given(options))


@main.command(params=declared("predict"))
@click.argument("books", metavar="BOOK...", nargs=-1, required=True)
def predict(books: tuple[str, ...], **options: Any) -> None:
    """Score a sheet with a stored model, into '<sheet> scored'.

    Columns match by header, in any order.

    \b
    Example:
      xlnn predict leads.xlsx --sheet March --model-from trained.xlsx
    """
    _run("predict", books, given(options))


def _run(
    command: Literal["fit", "predict"], books: tuple[str, ...], options: dict[str, Any]
) -> None:
    as_json, quiet = options.pop("json", False), options.pop("quiet", False)
    if len(books) > 1:
        from xlnn.batch import run_many

        gc.enable()  # one workbook's garbage must not pile on the next
        outcomes = run_many(command, books, options, tables=False)
        click.get_current_context().exit(show_batch(outcomes, as_json=as_json, quiet=quiet))

    from xlnn import api

    with progress_bar(command == "fit" and not quiet) as progress:
        job = partial(api.fit, progress=progress) if command == "fit" else api.score
        result = job(books[0], **options)
    if as_json:
        show_json(result.as_dict())
    elif not quiet:
        show(result.lines())


@main.command(params=declared("check"))
@click.argument("book")
def check(book: str, json: bool | None, **options: Any) -> None:
    """Show how a sheet is understood. Trains and writes nothing.

    \b
    Example:
      xlnn check book.xlsx --sheet V2
    """
    from xlnn import api

    checked = api.check(book, **given(options))
    if json:
        show_json(checked.as_dict())
    else:
        show(checked.lines())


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
