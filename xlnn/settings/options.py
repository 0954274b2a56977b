"""Every option, declared once for the command line, Python and the settings sheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from xlnn.common.wording import suggestion
from xlnn.errors import OptionError
from xlnn.settings import values
from xlnn.settings.values import MODELS, Computed

SETTINGS_SHEET = "xlnn settings"
Command = Literal["fit", "predict", "check", "read"]


@dataclass(frozen=True)
class Option:
    name: str  # as Python spells it
    group: str
    help: str
    parse: Callable[[object], object]
    metavar: str  # empty for a flag
    choices: tuple[str, ...]
    commands: tuple[Command, ...]
    repeatable: bool
    on_sheet: bool  # a workbook may not say where files go or how the process runs
    default: object

    @property
    def label(self) -> str:
        """The name on the settings sheet and, after two dashes, on the command line."""
        return self.name.replace("_", "-")


_EVERY: tuple[Command, ...] = ("fit", "predict", "check", "read")
_PLANNING: tuple[Command, ...] = ("fit", "check")
_WRITING: tuple[Command, ...] = ("fit", "predict")
_READING, _ROLES, _COMPUTED = "Rows and columns", "Roles", "Computed columns"
_MODEL, _TRAINING, _VALIDATION, _OUTPUT = "Model", "Training", "Validation", "Output"
_POSITIVE = values.as_number("a number above 0", lambda number: number > 0)
_SHARE = values.as_number(
    "a number from 0 up to, but not including, 1", lambda number: 0 <= number < 1
)


def _option(
    group: str,
    metavar: str,
    help: str,
    parse: Callable[[object], object] | None = None,
    *,
    choices: tuple[str, ...] = (),
    commands: tuple[Command, ...] = ("fit",),
    repeatable: bool = False,
    on_sheet: bool = True,
    default: object = None,
) -> Any:
    parse = parse or (values.as_choice(choices) if choices else values.as_text)
    declared = (group, help, parse, metavar, choices, commands, repeatable, on_sheet, default)
    return field(default=default, metadata={"option": declared})


@dataclass(frozen=True)
class Settings:
    """The options of one run. None means that it was not given, and xlnn chooses."""

    sheet: str | None = _option(
        _READING, "NAME", "The sheet to read. Optional when only one holds data.", commands=_EVERY
    )
    range: str | None = _option(
        _READING,
        "RANGE",
        "An A1 range, table or defined name. By default the table is found.",
        commands=_EVERY,
    )
    header: int | Literal["none"] | None = _option(
        _READING,
        "ROW",
        "The row number of the headers, or none. By default it is found.",
        values.as_whole_or("none", 0, 1_048_576),
        commands=_EVERY,
    )
    usecols: tuple[str | int, ...] | Callable[[str], bool] | None = _option(
        _READING,
        "COLUMNS",
        "The columns to read: headers, positions from 0, or letters such as B:D.",
        values.as_columns,
        commands=_EVERY,
    )
    index_col: str | int | None = _option(
        _READING,
        "COLUMN",
        "The column that labels rows: a header, or a position among the columns read.",
        values.as_column,
        commands=_EVERY,
    )
    # (column, type) pairs. The column "*" stands for every column.
    dtype: tuple[tuple[str, str], ...] = _option(
        _READING,
        "COL=TYPE",
        "A column's type, such as Cost=float, Zip=text, Grade=category or Day=date:dmy.",
        values.as_dtypes,
        commands=_EVERY,
        repeatable=True,
        default=(),
    )
    query: str | None = _option(
        _READING, "EXPR", "Keep the rows where this holds, such as Width > 20.", commands=_EVERY
    )
    rows: slice | None = _option(
        _READING,
        "A:B",
        "Keep these data rows, counted from 0 as in iloc, before the query.",
        values.as_rows,
        commands=_EVERY,
    )

    target: str | None = _option(
        _ROLES, "COLUMN", "The column to predict. By default the last.", commands=_PLANNING
    )
    features: tuple[str, ...] | None = _option(
        _ROLES,
        "COLUMNS",
        "Predict from exactly these columns. By default from every useful one.",
        values.as_names,
        commands=_PLANNING,
    )
    exclude: tuple[str, ...] = _option(
        _ROLES,
        "COLUMNS",
        "Never predict from these.",
        values.as_names,
        commands=_PLANNING,
        default=(),
    )
    task: str | None = _option(
        _ROLES,
        "TASK",
        "Predict a number or a class. By default the target decides.",
        choices=("regression", "classification", "binary", "multiclass"),
        commands=_PLANNING,
    )

    apply: tuple[Computed, ...] = _option(
        _COMPUTED,
        "'NAME = EXPR'",
        "Add a column, such as Net = Cost * 0.9. NAME @ 2 = EXPR puts it at position 2.",
        values.as_computed,
        commands=_EVERY,
        repeatable=True,
        default=(),
    )

    model: str | Callable[..., Any] = _option(
        _MODEL,
        "MODEL",
        "By default auto, which needs no tuning. The command line also takes package.module:Class.",
        values.as_model,
        choices=MODELS,
        default="auto",
    )
    hidden: tuple[int, ...] | None = _option(
        _MODEL, "WIDTHS", "The widths of the hidden layers, such as 20,10.", values.as_widths
    )
    activation: str | None = _option(
        _MODEL,
        "NAME",
        "The function between layers. By default relu.",
        choices=("relu", "leaky-relu", "tanh", "sigmoid", "silu", "gelu", "none"),
    )

    optimizer: str | None = _option(
        _TRAINING, "NAME", "How weights are updated.", choices=("sgd", "adam", "adamw", "lbfgs")
    )
    lr: float | None = _option(_TRAINING, "RATE", "The learning rate.", _POSITIVE)
    momentum: float | None = _option(_TRAINING, "SHARE", "The momentum of sgd.", _SHARE)
    weight_decay: float | None = _option(
        _TRAINING,
        "RATE",
        "How hard weights are pulled towards zero.",
        values.as_number("a number, 0 or more", lambda number: number >= 0),
    )
    epochs: int | None = _option(
        _TRAINING,
        "N",
        "Make exactly this many passes over the rows. By default the best weights are kept.",
        values.as_whole(1, 1_000_000),
    )
    batch_size: int | Literal["full"] | None = _option(
        _TRAINING, "N", "Rows in each step, or full.", values.as_whole_or("full", 1, 1_048_576)
    )
    loss: str | None = _option(
        _TRAINING,
        "NAME",
        "What training minimises. By default mse, bce or cross-entropy, by task.",
        choices=("mse", "mae", "huber", "bce", "cross-entropy"),
    )
    scale: str | None = _option(
        _TRAINING,
        "NAME",
        "How numbers are scaled, from training rows only.",
        choices=("standard", "minmax", "none"),
    )
    time_limit: float | None = _option(
        _TRAINING,
        "SECONDS",
        "Stop training after this long, with the best model so far.",
        _POSITIVE,
    )
    seed: int = _option(
        _TRAINING,
        "N",
        "The same seed gives the same numbers. By default 0.",
        values.as_whole(0, 2**32 - 1),
        default=0,
    )
    device: str = _option(
        _TRAINING,
        "NAME",
        "Where to train. By default cpu.",
        values.as_device,
        choices=("cpu", "cuda", "mps"),
        default="cpu",
    )

    folds: int | None = _option(
        _VALIDATION,
        "N",
        "Cross-validate in this many parts. By default 5.",
        values.as_whole(2, 100),
    )
    test_size: float | None = _option(
        _VALIDATION,
        "SHARE",
        "Hold out this share of the rows once, such as 0.2. With 0, train on every row.",
        _SHARE,
    )
    group: str | None = _option(
        _VALIDATION,
        "COLUMN",
        "Hold out together the rows that share this column's value. none turns it off.",
        commands=_PLANNING,
    )
    time: str | None = _option(
        _VALIDATION,
        "COLUMN",
        "Test on rows that are later in this column than the training rows. none turns it off.",
        commands=_PLANNING,
    )

    name: str | None = _option(
        _OUTPUT,
        "NAME",
        "The model's name, which starts its sheets' names. By default the data sheet's.",
        commands=_WRITING,
    )
    model_from: str | None = _option(
        _OUTPUT,
        "FILE",
        "Take the stored model from this other workbook.",
        commands=("predict",),
        on_sheet=False,
    )
    output: str | None = _option(
        _OUTPUT,
        "FILE",
        "Write to this file and leave the workbook as it is.",
        commands=_WRITING,
        on_sheet=False,
    )
    formulas: bool = _option(
        _OUTPUT,
        "",
        "Also write the model as plain Excel formulas, on a what if sheet.",
        values.as_flag,
        choices=("yes", "no"),
        default=False,
    )
    json: bool = _option(
        _OUTPUT,
        "",
        "Print the result as one JSON object.",
        values.as_flag,
        commands=("fit", "predict", "check"),
        on_sheet=False,
        default=False,
    )
    quiet: bool = _option(
        _OUTPUT,
        "",
        "Print nothing but errors.",
        values.as_flag,
        commands=_WRITING,
        on_sheet=False,
        default=False,
    )
    jobs: int = _option(
        _OUTPUT,
        "N",
        "Work on this many workbooks at once. -1 uses every core.",
        values.as_whole(-1, 4096),
        commands=_WRITING,
        on_sheet=False,
        default=1,
    )

    def __post_init__(self) -> None:
        if self.folds is not None and self.test_size is not None:
            raise OptionError("Give folds or test-size, not both: each says how to hold rows out.")
        if self.momentum is not None and self.optimizer != "sgd":
            raise OptionError("Only sgd takes momentum. Set optimizer to sgd, or drop momentum.")
        if self.model in ("linear", "logistic", "perceptron"):
            for name in ("hidden", "activation"):
                if getattr(self, name) is not None:
                    raise OptionError(
                        f"The {self.model} model has no hidden layers, so it cannot take {name}. "
                        f"Set model to mlp, or drop {name}."
                    )
        if self.jobs == 0:
            raise OptionError("Option jobs cannot be 0. Give 1 or more, or -1 for every core.")


OPTIONS = {item.name: Option(item.name, *item.metadata["option"]) for item in fields(Settings)}


def find_option(name: str, known: Collection[str] = OPTIONS.keys()) -> Option:
    """Return the option of this name, however its case and dashes are typed."""
    key = re.sub(r"[\s-]+", "_", name.strip().lstrip("-").lower())
    if key not in known:
        labels = (OPTIONS[option].label for option in known)
        raise OptionError(f"There is no option '{name}' here. {suggestion(name, labels)}")
    return OPTIONS[key]


def parse_value(option: Option, value: object) -> object:
    try:
        return option.parse(value)
    except (ValueError, csv.Error) as wanted:
        shown = repr(value[0] if isinstance(value, tuple) and len(value) == 1 else value)
        raise OptionError(f"Option {option.label} takes {wanted}, not {shown[:200]}.") from None


def parse_options(given: Mapping[str, object], command: Command = "fit") -> dict[str, Any]:
    """Check a caller's options, and return them as `Settings` takes them."""
    known = [option.name for option in OPTIONS.values() if command in option.commands]
    parsed = {}
    for name, value in given.items():
        option = find_option(name, known)
        # As in pandas, header=None means that there is no header. Any other None means not given.
        if value is not None or option.name == "header":
            parsed[option.name] = parse_value(option, value)
    return parsed


def option_texts(option: Option, value: Any) -> list[str] | None:
    """Spell a parsed value as it would be typed, once for each use; None if only Python can."""
    if option.name == "apply":
        if any(callable(item.expression) for item in value):
            return None
        places = ("" if item.position is None else f" @ {item.position}" for item in value)
        return [f"{c.name}{at} = {c.expression}" for c, at in zip(value, places, strict=True)]
    if option.name == "dtype":
        return [kind if column == "*" else f"{column}={kind}" for column, kind in value]
    if callable(value):
        return None
    if isinstance(value, slice):
        parts = (value.start, value.stop, *([value.step] if value.step else []))
        return [":".join("" if part is None else str(part) for part in parts)]
    if isinstance(value, tuple):
        line = io.StringIO()
        csv.writer(line, lineterminator="\n").writerow(value)
        return [line.getvalue()[:-1]]
    return [("no", "yes")[value] if isinstance(value, bool) else str(value)]
