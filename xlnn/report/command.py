"""Spell a run's settings as the command that repeats it."""

import os
import re
import shlex

from xlnn.settings import OPTIONS, Settings, find_option, option_texts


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
            texts = option_texts(option, value) or ["(given in Python)"]
            found += [(option.label, text) for text in texts]
    return found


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
