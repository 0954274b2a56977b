"""Parse an option's value from typed text, a cell or Python.

A parser's ValueError says what it wants, in words that follow "takes".
"""

from __future__ import annotations

import csv
import math
import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from xlnn.common.wording import first_few
from xlnn.common.yes_no import NO, YES
from xlnn.sheet import MAX_COLUMNS

LINEAR_MODELS = ("linear", "logistic", "perceptron")  # those without hidden layers
MODELS = ("auto", *LINEAR_MODELS, "mlp")
_MOST_LAYERS, _WIDEST_LAYER = 16, 4096


@dataclass(frozen=True)
class Computed:
    """One `apply` column."""

    name: str
    expression: str | Callable[[Any], Any]  # a function takes a row, as in DataFrame.apply(axis=1)
    position: int | None = None  # as in DataFrame.insert; last by default


def as_text(value: object) -> str:
    """Text that is not blank. A cell's 2024.0 is "2024"."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if not isinstance(value, str | numbers.Real) or not str(value).strip():
        raise ValueError("some text")
    return str(value)


def as_number(wanted: str, allowed: Callable[[float], bool]) -> Callable[[object], float]:
    """Make a parser of finite numbers that are `allowed`. 20% is 0.2."""

    def parse(value: object) -> float:
        text = str(value).strip()
        try:
            number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            raise ValueError(wanted) from None
        if not math.isfinite(number) or not allowed(number):
            raise ValueError(wanted)
        return number

    return parse


def as_whole(low: int, high: int, also: str = "") -> Callable[[object], int]:
    """Make a parser of whole numbers from `low` to `high`. `also` ends its message."""
    wanted = f"a whole number from {low:,} to {high:,}{also}"
    parse = as_number(wanted, lambda number: number.is_integer() and low <= number <= high)
    return lambda value: int(parse(value))


def as_whole_or(word: str, low: int, high: int) -> Callable[[object], int | str]:
    """Make a parser that takes one word as well as whole numbers."""
    parse = as_whole(low, high, f", or '{word}'")
    return lambda value: word if str(value).strip().lower() == word else parse(value)


def as_flag(value: object) -> bool:
    """Yes or no, in any of the usual spellings."""
    word = as_text(value).strip().lower()
    if word not in (*YES, *NO):
        raise ValueError("yes or no")
    return word in YES


def _listed(value: object) -> list[object]:
    """Text is split at commas; a name that holds a comma goes in double quotes."""
    if isinstance(value, str):
        lines = csv.reader(value.splitlines(), skipinitialspace=True)
        return [item.strip() for line in lines for item in line if item.strip()]
    return list(value) if isinstance(value, Iterable) else [value]


def as_names(value: object) -> tuple[str, ...]:
    """One or more headers, as a list or as text with commas."""
    if not (names := tuple(as_text(item) for item in _listed(value))):
        raise ValueError("one or more headers")
    return names


def as_text_or_names(value: object) -> str | tuple[str, ...]:
    """A list of headers, or text that is left whole since a header may hold a comma."""
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    return as_names(value) if is_list else as_text(value)


def as_column(value: object) -> str | int:
    """A header or a position."""
    return int(value) if isinstance(value, numbers.Integral) else as_text(value)


def as_columns(value: object) -> tuple[str | int, ...] | Callable[[str], bool]:
    """Headers, positions or letters, or from Python a function that picks headers."""
    if callable(value):
        return value
    if not (columns := tuple(as_column(item) for item in _listed(value))):
        raise ValueError("one or more headers, positions or letters")
    return columns


def _lines(value: object) -> list[Any]:
    """The uses of a repeatable option: a list of them, or one to a line."""
    if isinstance(value, str):
        return [line for line in value.splitlines() if line.strip()]
    if isinstance(value, Mapping):
        return list(value.items())
    return list(value) if isinstance(value, list | tuple) else [value]


def as_dtypes(value: object) -> tuple[tuple[str, str], ...]:
    """(column, type) pairs. A type that names no column is for "*", which means all."""

    def one(item: object) -> tuple[str, str]:
        if isinstance(item, str) and "=" in item:
            item = tuple(item.rsplit("=", 1))
        column, kind = item if isinstance(item, tuple) and len(item) == 2 else ("*", item)
        return as_text(column).strip(), str(getattr(kind, "__name__", kind)).strip()

    return tuple(one(item) for item in _lines(value))


def as_rows(value: object) -> slice:
    """A slice that runs forward, from START:STOP or START:STOP:STEP."""
    if isinstance(value, slice | range):
        value = (value.start, value.stop, value.step)
    parts = value if isinstance(value, tuple | list) else str(value).split(":")
    words = ["" if part is None else str(part).strip() for part in parts]
    if len(words) in (2, 3) and all(re.fullmatch(r"(-?\d{1,9})?", word) for word in words):
        rows = slice(*(int(word) if word else None for word in words))
        if rows.step is None or rows.step > 0:
            return rows
    raise ValueError("START:STOP, counted from 0 with STOP left out, such as 0:100 (as text)")


def as_computed(value: object) -> tuple[Computed, ...]:
    """Columns to add, each as NAME = EXPRESSION or as a (name, expression, position) tuple."""

    def one(item: object) -> Computed:
        if isinstance(item, Computed):
            return item
        if isinstance(item, str):
            item = tuple(item.split("=", 1))
        if not isinstance(item, tuple | list) or len(item) not in (2, 3):
            raise ValueError("NAME = EXPRESSION, or NAME @ POSITION = EXPRESSION")
        name, expression, *position = item
        if placed := re.fullmatch(r"(.*)@\s*(\d+)\s*", as_text(name)):
            name, position = placed[1], [placed[2]]
        name = re.sub(r"^\[(.*)\]$|^`(.*)`$", r"\1\2", as_text(name).strip())
        expression = expression if callable(expression) else as_text(expression).strip()
        return Computed(name, expression, *map(as_whole(0, MAX_COLUMNS - 1), position))

    return tuple(one(item) for item in _lines(value))


def as_goals(value: object) -> tuple[str, ...]:
    """From Python, also {"Yield": "max", "Cost": "<= 5"}."""
    lines = _lines(value)
    return tuple(" ".join(map(as_text, g)) if isinstance(g, tuple) else as_text(g) for g in lines)


def as_assignments(value: object) -> tuple[str, ...]:
    """From Python, also {"Line": "A"}, in which a pair of numbers is a range."""

    def spelt(given: object) -> str:
        if isinstance(given, tuple) and len(given) == 2 and str not in map(type, given):
            return ":".join("" if end is None else str(end) for end in given)
        if isinstance(given, list | tuple | set):
            return ",".join('"' + str(item).replace('"', '""') + '"' for item in given)
        return str(given)

    return tuple(
        f"{as_text(item[0])} = {spelt(item[1])}"
        if isinstance(item, tuple) and len(item) == 2
        else as_text(item)
        for item in _lines(value)
    )


def as_model(value: object) -> str | Callable[..., Any]:
    """The name of a built-in model, package.module:Class, or from Python a class or module."""
    if callable(value):
        return value
    name = as_text(value).strip()
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        return name
    if name.lower() not in MODELS:
        raise ValueError(f"{', '.join(MODELS)}, or package.module:Class")
    return name.lower()


def as_model_holder(value: object) -> object:
    """A path as text. From Python it may also be a workbook, a model or the result of a fit."""
    return as_text(value) if isinstance(value, str | os.PathLike | numbers.Real) else value


def as_widths(value: object) -> tuple[int, ...]:
    """The widths of the hidden layers."""
    widths = tuple(
        map(as_whole(1, _WIDEST_LAYER, " for each layer, such as 20,10"), _listed(value))
    )
    if not 1 <= len(widths) <= _MOST_LAYERS:
        raise ValueError(f"the widths of 1 to {_MOST_LAYERS} layers, such as 20,10")
    return widths


def as_encoding(value: object) -> str:
    """The name of a text encoding that Python knows."""
    name = as_text(value).strip()
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("an encoding's name, such as utf-8, cp1250, gbk or shift_jis") from None
    return name


def as_device(value: object) -> str:
    """A device's name as torch spells it."""
    name = as_text(value).strip().lower()
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", name):
        raise ValueError("cpu, cuda, cuda:N or mps")
    return name


def as_choice(choices: tuple[str, ...]) -> Callable[[object], str]:
    """Make a parser of one of these words, in any letter case."""

    def parse(value: object) -> str:
        word = str(value).strip().lower().replace("_", "-")
        if word not in choices:
            raise ValueError(f"one of {first_few(choices, 20)}")
        return word

    return parse
