"""Between the options as users give them and as `Settings` holds them, in both directions."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from typing import Any

from xlnn.common.wording import suggestion
from xlnn.errors import OptionError
from xlnn.settings.options import OPTIONS, Option


def find_option(name: str, known: Collection[str] = OPTIONS.keys()) -> Option:
    """Return the option of this name, however its case and dashes are typed."""
    key = re.sub(r"[\s-]+", "_", name.strip().lstrip("-").lower())
    if key not in known:
        labels = (OPTIONS[option].label for option in known)
        raise OptionError(f"There is no option '{name}' here. {suggestion(name, labels)}")
    return OPTIONS[key]


def parse_value(option: Option, value: object) -> object:
    """Parse one value, or say what the option takes."""
    try:
        return option.parse(value)
    except (ValueError, csv.Error) as wanted:
        shown = repr(value[0] if isinstance(value, tuple) and len(value) == 1 else value)
        raise OptionError(f"Option {option.label} takes {wanted}, not {shown[:200]}.") from None


def parse_options(
    given: Mapping[str, object], known: Collection[str] = OPTIONS.keys()
) -> dict[str, Any]:
    """Check a caller's options against the `known` names. Return them as `Settings` takes them."""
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
    if option.repeatable:
        return list(value)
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
