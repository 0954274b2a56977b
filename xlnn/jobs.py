"""The table of jobs. The commands, `xlnn.<job>`, `xlnn.<job>_many` and the buttons follow from it.

A job's steps are in `xlnn.api.<name>`, which is imported only when the job runs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from xlnn.settings import OPTIONS, Group, Option


@dataclass(frozen=True)
class Button:
    """A job's button in Excel. The VBA sends its label in lower case."""

    label: str
    # What it works on: the selected target, the table round the selection, that table's series,
    # or the stored model. With None, the selection fills in what the settings sheet leaves out.
    needs: Literal["target", "table", "series", "model"] | None = None


@dataclass(frozen=True)
class Job:
    """One thing that xlnn does with a sheet."""

    name: str
    takes: tuple[Group | str, ...]  # whole groups of options, and single ones by name
    help: str = ""  # the command's; a job without it is for Python only
    examples: tuple[str, ...] = ()
    button: Button | None = None
    reports_progress: bool = False
    # The function that returns the whole result, where `xlnn.<name>` returns only a part of it.
    runner: str | None = None
    frame_name: str = "Data"  # of the sheet that a DataFrame is taken for
    # The only options that the settings sheet gives it when that sheet names other data than the
    # arguments do. With None, it gives them all.
    on_other_data: Group | None = None

    @property
    def options(self) -> dict[str, Option]:
        """The options that it takes, in the order of their declaration."""
        return {
            name: option
            for name, option in OPTIONS.items()
            if option.group in self.takes or name in self.takes
        }

    @property
    def writes(self) -> bool:
        """Whether it adds sheets. Such a job returns a `Result`, and takes many workbooks."""
        return "output" in self.takes

    def function(self, name: str | None = None) -> Callable[..., Any]:
        """Return `xlnn.<job>`, or another function of the job's module."""
        function: Callable[..., Any] = getattr(
            import_module(f"xlnn.api.{self.name}"), name or self.name
        )
        return function

    def run(self, source: object, **options: Any) -> Any:
        """Do the job, and return its whole result."""
        return self.function(self.runner)(source, **options)


_READING = (Group.READING, Group.COMPUTED)
_WRITING = ("name", "output", "json", "quiet", "jobs")

FIT = Job(
    "fit",
    takes=(
        *_READING,
        Group.ROLES,
        Group.MODEL,
        Group.TRAINING,
        Group.VALIDATION,
        Group.DECISIONS,
        *_WRITING,
        "formulas",
    ),
    help="Train on a sheet, and add the result sheets to BOOK.\n\n"
    "Rows whose target is blank are predicted.",
    examples=(
        "houses.xlsx --target Price",
        'book.xlsx --sheet V2 --query "Width > 20" --apply "Net = Cost * 0.9"',
    ),
    button=Button("Train", needs="target"),
    reports_progress=True,
)
PREDICT = Job(
    "predict",
    takes=(*_READING, Group.DECISIONS, *_WRITING, "model_from"),
    help="Score a sheet with a stored model, into '<sheet> scored'.\n\n"
    "Columns match by header, in any order. Rows that have their answer show whether the model "
    "still holds.",
    examples=("leads.xlsx --sheet March --model-from trained.xlsx",),
    button=Button("Predict", needs="table"),
    runner="score",
    frame_name="New data",  # so that in an output it joins the rows that were trained on
)
FORECAST = Job(
    "forecast",
    takes=(*_READING, "target", "features", "exclude", "time", Group.FORECAST, *_WRITING),
    help="Continue a sheet's series into the future, and add two sheets to BOOK.\n\n"
    "It finds the dates, the series and the period, and says what it assumed.",
    examples=(
        "sales.xlsx",
        'orders.xlsx --target Sales --time "Order Date" --by Region --per month --ahead 6',
    ),
    button=Button("Forecast", needs="series"),
    on_other_data=Group.FORECAST,
)
OPTIMIZE = Job(
    "optimize",
    takes=(*_READING, Group.GOALS, "seed", *_WRITING, "model_from"),
    help="Find the inputs that best meet some goals, into '<name> best'.\n\n"
    "It uses the stored model, and keeps to combinations like those on the data sheet.",
    examples=(
        'trials.xlsx --goal "Yield max" --goal "Cost <= 5"',
        'sales.xlsx --goal "Price * Units max" --fix "Region = North" --vary "Price = 4:9"',
    ),
    button=Button("Optimize", needs="model"),
)
CHECK = Job(
    "check",
    # With every option that changes the task or the roles that `fit` would choose.
    takes=(*_READING, Group.ROLES, "model", "loss", "test_size", "group", "time", "json"),
    help="Show how a sheet is understood. Trains and writes nothing.",
    examples=("book.xlsx --sheet V2",),
    button=Button("Check"),
)
READ = Job("read", takes=_READING)

JOBS = {job.name: job for job in (FIT, PREDICT, FORECAST, OPTIMIZE, CHECK, READ)}
