"""The options of a run. Nothing heavy is imported here, so that `xlnn --help` answers at once."""

from xlnn.settings.options import OPTIONS, SETTINGS_SHEET, Group, Option, Settings
from xlnn.settings.parsing import find_option, option_texts, parse_options, parse_value
from xlnn.settings.values import LINEAR_MODELS, MODELS, Computed

__all__ = [
    "LINEAR_MODELS",
    "MODELS",
    "OPTIONS",
    "SETTINGS_SHEET",
    "Computed",
    "Group",
    "Option",
    "Settings",
    "find_option",
    "option_texts",
    "parse_options",
    "parse_value",
]
