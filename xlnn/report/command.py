"""Spell a run's settings as the command that repeats it."""

import os
import re
import shlex

from xlnn.settings import OPTIONS, Settings, find_option, option_texts

_IN_PYTHON = "(given in Python)"


def typed_options(settings: Settings, *, with_defaults: bool = False) -> list[tuple[str, str]]:
    """(name, value) for each use of each option that shapes the results."""
    found = []
    for option in OPTIONS.values():
        value = getattr(settings, option.name)
        if (
            option.on_sheet
            and value not in (None, ())
            and (with_defaults or value != option.default)
        ):
            texts = option_texts(option, value) or [_IN_PYTHON]
            found += [(option.label, text) for text in texts]
    return found


def recorded_options(settings: Settings) -> tuple[tuple[str, str], ...] | None:
    """The options that repeat a run, or None if one of them cannot be spelt."""
    options = tuple(typed_options(settings))
    return None if any(text == _IN_PYTHON for _, text in options) else options


def repeat_command(book: str, settings: Settings) -> str:
    """The `xlnn fit` command, quoted for this system's shell."""
    words = ["xlnn", "fit", _quoted(book)]
    for label, text in typed_options(settings):
        words += [f"--{label}", _quoted(text)] if find_option(label).metavar else [f"--{label}"]
    return " ".join(words)


def _quoted(text: str) -> str:
    """Headers come from the workbook, and must stay text when the command is pasted."""
    if os.name != "nt":
        return shlex.quote(text)
    if re.fullmatch(r"[\w.:=-]+", text):
        return text
    # Double quotes suit both cmd and PowerShell, unless either would expand something in them.
    if re.search(r'["$`%“”„]', text):
        return "'" + re.sub(r"['‘’‚‛]", r"\g<0>\g<0>", text) + "'"
    return f'"{text}"'
