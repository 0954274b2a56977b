"""Every option, declared once for the command line, Python and the settings sheet.

`xlnn.jobs` says which job takes which.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, Literal

from xlnn.errors import OptionError
from xlnn.settings import values
from xlnn.settings.values import LINEAR_MODELS, MODELS, Computed
from xlnn.sheet import MAX_ROWS

SETTINGS_SHEET = "xlnn settings"


class Group(StrEnum):
    """A heading under which options are listed. A job can take a whole group."""

    READING = "Rows and columns"
    ROLES = "Roles"
    COMPUTED = "Computed columns"
    MODEL = "Model"
    TRAINING = "Training"
    VALIDATION = "Validation"
    FORECAST = "Forecast"
    DECISIONS = "Decisions"
    GOALS = "Goals"
    OUTPUT = "Output"


@dataclass(frozen=True)
class Option:
    """How one field of `Settings` is typed, parsed and explained."""

    name: str  # as Python spells it
    group: Group
    help: str
    parse: Callable[[object], object]
    metavar: str  # empty for a flag
    choices: tuple[str, ...]
    repeatable: bool
    on_sheet: bool  # a workbook may not say where files go or how the process runs
    default: object

    @property
    def label(self) -> str:
        """The name on the settings sheet and, after two dashes, on the command line."""
        return self.name.replace("_", "-")


_POSITIVE = values.as_number("a number above 0", lambda number: number > 0)
_SHARE = values.as_number(
    "a number from 0 up to, but not including, 1", lambda number: 0 <= number < 1
)


def _option(
    group: Group,
    metavar: str,
    help: str,
    parse: Callable[[object], object] | None = None,
    *,
    choices: tuple[str, ...] = (),
    repeatable: bool = False,
    on_sheet: bool = True,
    default: object = None,
) -> Any:
    parse = parse or (values.as_choice(choices) if choices else values.as_text)
    declared = (group, help, parse, metavar, choices, repeatable, on_sheet, default)
    return field(default=default, metadata={"option": declared})


@dataclass(frozen=True)
class Settings:
    """The options of one run. None means that it was not given, and xlnn chooses."""

    sheet: str | None = _option(
        Group.READING, "NAME", "The sheet to read. Optional when only one holds data."
    )
    range: str | None = _option(
        Group.READING,
        "RANGE",
        "An A1 range, table or defined name. By default the table is found.",
    )
    header: int | Literal["none"] | None = _option(
        Group.READING,
        "ROW",
        "The row number of the headers, or none. By default it is found.",
        values.as_whole_or("none", 0, MAX_ROWS),
    )
    encoding: str | None = _option(
        Group.READING,
        "NAME",
        "A text file's encoding, such as utf-8, cp1250 or shift_jis. By default it is found.",
        values.as_encoding,
        on_sheet=False,
    )
    usecols: tuple[str | int, ...] | Callable[[str], bool] | None = _option(
        Group.READING,
        "COLUMNS",
        "The columns to read: headers, positions from 0, or letters such as B:D.",
        values.as_columns,
    )
    index_col: str | int | None = _option(
        Group.READING,
        "COLUMN",
        "The column that labels rows: a header, or a position among the columns read.",
        values.as_column,
    )
    # (column, type) pairs. The column "*" stands for every column.
    dtype: tuple[tuple[str, str], ...] = _option(
        Group.READING,
        "COL=TYPE",
        "A column's type, such as Cost=float, Zip=text, Grade=category or Day=date:dmy.",
        values.as_dtypes,
        repeatable=True,
        default=(),
    )
    query: str | None = _option(
        Group.READING, "EXPR", "Keep the rows where this holds, such as Width > 20."
    )
    rows: slice | None = _option(
        Group.READING,
        "A:B",
        "Keep these data rows, counted from 0 as in iloc, before the query.",
        values.as_rows,
    )

    # Text is kept whole, since only the table shows whether its commas are part of a header.
    target: str | tuple[str, ...] | None = _option(
        Group.ROLES,
        "COLUMNS",
        "The column to predict, or several, such as Yield,Cost. By default the last.",
        values.as_text_or_names,
    )
    features: tuple[str, ...] | None = _option(
        Group.ROLES,
        "COLUMNS",
        "Predict from exactly these columns. By default from every useful one.",
        values.as_names,
    )
    exclude: tuple[str, ...] = _option(
        Group.ROLES,
        "COLUMNS",
        "Never predict from these.",
        values.as_names,
        default=(),
    )
    task: str | None = _option(
        Group.ROLES,
        "TASK",
        "Predict a number or a class. By default the target decides.",
        choices=("regression", "classification", "binary", "multiclass"),
    )
    keep_outliers: bool = _option(
        Group.ROLES,
        "",
        "Use every number as typed, even one that looks like a slip or a code such as -999.",
        values.as_flag,
        choices=("yes", "no"),
        default=False,
    )

    apply: tuple[Computed, ...] = _option(
        Group.COMPUTED,
        "'NAME = EXPR'",
        "Add a column, such as Net = Cost * 0.9. NAME @ 2 = EXPR puts it at position 2.",
        values.as_computed,
        repeatable=True,
        default=(),
    )

    model: str | Callable[..., Any] = _option(
        Group.MODEL,
        "MODEL",
        "By default auto, which needs no tuning. The command line also takes package.module:Class.",
        values.as_model,
        choices=MODELS,
        default="auto",
    )
    hidden: tuple[int, ...] | None = _option(
        Group.MODEL, "WIDTHS", "The widths of the hidden layers, such as 20,10.", values.as_widths
    )
    activation: str | None = _option(
        Group.MODEL,
        "NAME",
        "The function between layers. By default relu.",
        choices=("relu", "leaky-relu", "tanh", "sigmoid", "silu", "gelu", "none"),
    )

    optimizer: str | None = _option(
        Group.TRAINING,
        "NAME",
        "How weights are updated.",
        choices=("sgd", "adam", "adamw", "lbfgs"),
    )
    lr: float | None = _option(Group.TRAINING, "RATE", "The learning rate.", _POSITIVE)
    momentum: float | None = _option(Group.TRAINING, "SHARE", "The momentum of sgd.", _SHARE)
    weight_decay: float | None = _option(
        Group.TRAINING,
        "RATE",
        "How hard weights are pulled towards zero.",
        values.as_number("a number, 0 or more", lambda number: number >= 0),
    )
    epochs: int | None = _option(
        Group.TRAINING,
        "N",
        "Make exactly this many passes over the rows. By default the best weights are kept.",
        values.as_whole(1, 1_000_000),
    )
    batch_size: int | Literal["full"] | None = _option(
        Group.TRAINING, "N", "Rows in each step, or full.", values.as_whole_or("full", 1, MAX_ROWS)
    )
    loss: str | None = _option(
        Group.TRAINING,
        "NAME",
        "What training minimises. By default mse, bce or cross-entropy, by task.",
        choices=("mse", "mae", "huber", "bce", "cross-entropy"),
    )
    scale: str | None = _option(
        Group.TRAINING,
        "NAME",
        "How numbers are scaled, from training rows only.",
        choices=("standard", "minmax", "none"),
    )
    time_limit: float | None = _option(
        Group.TRAINING,
        "SECONDS",
        "Stop training after this long, with the best model so far.",
        _POSITIVE,
    )
    seed: int = _option(
        Group.TRAINING,
        "N",
        "The same seed gives the same numbers. By default 0.",
        values.as_whole(0, 2**32 - 1),
        default=0,
    )
    device: str = _option(
        Group.TRAINING,
        "NAME",
        "Where to train. By default cpu.",
        values.as_device,
        choices=("cpu", "cuda", "mps"),
        default="cpu",
    )

    folds: int | None = _option(
        Group.VALIDATION,
        "N",
        "Cross-validate in this many parts. By default 5, or 3 from 50,000 rows.",
        values.as_whole(2, 100),
    )
    test_size: float | None = _option(
        Group.VALIDATION,
        "SHARE",
        "Hold out this share of the rows once, such as 0.2. With 0, train on every row.",
        _SHARE,
    )
    group: str | None = _option(
        Group.VALIDATION,
        "COLUMN",
        "Hold out together the rows that share this column's value. none turns it off.",
    )
    time: str | None = _option(
        Group.VALIDATION,
        "COLUMN",
        "The column of dates, or a pair such as Year,Month. fit tests on the later rows; none "
        "turns that off.",
    )

    by: str | tuple[str, ...] | None = _option(
        Group.FORECAST,
        "COLUMNS",
        "The columns that tell series apart, or none. By default those that make each row unique.",
        values.as_text_or_names,
    )
    per: str | None = _option(
        Group.FORECAST,
        "PERIOD",
        "The period to forecast in. By default the dates' own step, or one that suits their span.",
        choices=("hour", "day", "week", "month", "quarter", "year"),
    )
    combine: str | None = _option(
        Group.FORECAST,
        "HOW",
        "How the rows of one period join. By default sum; mean for a price, last for a balance.",
        choices=("sum", "mean", "last", "count"),
    )
    ahead: int | None = _option(
        Group.FORECAST,
        "N",
        "The periods to forecast. By default to the last future row, or else one season.",
        values.as_whole(1, 2_000),
    )

    top: int | None = _option(
        Group.DECISIONS,
        "N",
        "List the best N rows to act on, on a top sheet.",
        values.as_whole(1, MAX_ROWS - 1),
    )
    rank_by: str | None = _option(
        Group.DECISIONS,
        "EXPR",
        "What makes a row best, such as P(Yes) * Value. By default the prediction.",
    )
    cutoff: float | None = _option(
        Group.DECISIONS,
        "SHARE",
        "Of two classes, flag a row from this probability. It outranks the one on the summary.",
        values.as_number("a probability between 0 and 1", lambda number: 0 < number < 1),
    )

    goal: tuple[str, ...] = _option(
        Group.GOALS,
        "GOAL",
        "What to optimize for, such as Yield max, Cost <= 5 or Price * Units max.",
        values.as_goals,
        repeatable=True,
        default=(),
    )
    fix: tuple[str, ...] = _option(
        Group.GOALS,
        "COL=VALUE",
        "Keep an input at one value, such as Line = A.",
        values.as_assignments,
        repeatable=True,
        default=(),
    )
    vary: tuple[str, ...] = _option(
        Group.GOALS,
        "COL=RANGE",
        "What an input may be, such as Temp = 40:80 or Line = A,B. By default as in the data.",
        values.as_assignments,
        repeatable=True,
        default=(),
    )

    name: str | None = _option(
        Group.OUTPUT,
        "NAME",
        "The model's name, which starts its sheets' names. By default the data sheet's.",
    )
    model_from: object = _option(
        Group.OUTPUT,
        "FILE",
        "Take the stored model from this other workbook.",
        values.as_model_holder,
        on_sheet=False,
    )
    output: str | None = _option(
        Group.OUTPUT,
        "FILE",
        "Write to this file and leave the workbook as it is.",
        on_sheet=False,
    )
    formulas: bool = _option(
        Group.OUTPUT,
        "",
        "Also write the model as plain Excel formulas, on a what if sheet.",
        values.as_flag,
        choices=("yes", "no"),
        default=False,
    )
    json: bool = _option(
        Group.OUTPUT,
        "",
        "Print the result as one JSON object.",
        values.as_flag,
        on_sheet=False,
        default=False,
    )
    quiet: bool = _option(
        Group.OUTPUT,
        "",
        "Print nothing but errors.",
        values.as_flag,
        on_sheet=False,
        default=False,
    )
    jobs: int = _option(
        Group.OUTPUT,
        "N",
        "Work on this many workbooks at once. -1 uses every core.",
        values.as_whole(-1, 4096),
        on_sheet=False,
        default=1,
    )

    def __post_init__(self) -> None:
        if self.folds is not None and self.test_size is not None:
            raise OptionError("Give folds or test-size, not both: each says how to hold rows out.")
        if self.momentum is not None and self.optimizer != "sgd":
            raise OptionError("Only sgd takes momentum. Set optimizer to sgd, or drop momentum.")
        if self.model in LINEAR_MODELS:
            for name in ("hidden", "activation"):
                if getattr(self, name) is not None:
                    raise OptionError(
                        f"The {self.model} model has no hidden layers, so it cannot take {name}. "
                        f"Set model to mlp, or drop {name}."
                    )
        if self.jobs == 0:
            raise OptionError("Option jobs cannot be 0. Give 1 or more, or -1 for every core.")


OPTIONS = {item.name: Option(item.name, *item.metadata["option"]) for item in fields(Settings)}
