"""Click's view of the options declared in `xlnn.settings`."""

from collections import defaultdict
from typing import Any

import click

from xlnn.cli.terminal import printable
from xlnn.errors import XlnnError
from xlnn.jobs import Job
from xlnn.settings import OPTIONS, Option

_INTERRUPTED = 130  # the status that shells give a program ended by Ctrl-C


class MistakeError(click.ClickException):
    """A user's mistake, which click shows without a traceback."""

    exit_code = 2


class Command(click.Command):
    """A command that lists its options by group, and reports a user's mistake in one message."""

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command. A mistake exits with status 2, and Ctrl-C with 130."""
        try:
            return super().invoke(ctx)
        except XlnnError as error:
            raise MistakeError(printable(str(error))) from None
        except MemoryError:
            raise MistakeError(
                "There is not enough memory for this job. Close other programs, or read less "
                "with --rows or --usecols."
            ) from None
        except KeyboardInterrupt:
            click.echo("Stopped.", err=True)
            ctx.exit(_INTERRUPTED)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the options under their groups' headings."""
        groups = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                option = OPTIONS.get(parameter.name or "")
                groups[option.group if option else "Options"].append(record)
        for group, records in groups.items():
            with formatter.section(group):
                formatter.write_dl(records)


def declared(job: Job) -> list[click.Parameter]:
    """Values stay text, for `xlnn.settings` to parse as it does for every other door."""
    return [_parameter(option) for option in job.options.values()]


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were typed, out of all that click passes."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def _parameter(option: Option) -> click.Option:
    flag = f"--{option.label}"
    if not option.metavar:
        negation = f"/--no-{option.label}" if option.on_sheet else ""
        return click.Option([flag + negation], is_flag=True, default=None, help=option.help)
    text = option.help + (f" Choices: {', '.join(option.choices)}." if option.choices else "")
    text += " Repeatable." if option.repeatable else ""
    return click.Option([flag], metavar=option.metavar, multiple=option.repeatable, help=text)
