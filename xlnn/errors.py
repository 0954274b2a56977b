"""The mistakes a user can mend. Each message names the place, the cause and the remedy."""


class XlnnError(Exception):
    """Base of every error that is the user's to mend; anything else is a fault in xlnn."""


class OptionError(XlnnError, ValueError):
    """An option is unknown, malformed or at odds with another."""


class DataError(XlnnError, ValueError):
    """The cells cannot be read or learnt from as asked."""


class ExpressionError(XlnnError, ValueError):
    """A `query` or `apply` expression cannot be parsed or evaluated."""


class WorkbookError(XlnnError):
    """A workbook or sheet is missing, unreadable or cannot be written."""


class StoredModelError(XlnnError):
    """The stored model is missing, damaged or from a newer xlnn."""


class TrainingError(XlnnError):
    """Training could not give a usable model."""


class LimitError(XlnnError):
    """The input is past one of the stated limits."""


class ExcelSetupError(XlnnError):
    """Excel, the add-in or something they need is missing."""
