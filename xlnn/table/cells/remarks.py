"""Text that is written to a reader, and is neither a name nor a value."""

import re

_FOOTNOTE_MARK = r"[*†©]|#\s*[^\W\d]|\(?\d\) "  # '* provisional', '# exported', '(1) revised'
_LEAD_IN = r"(?:notes?|sources?|nb|n\.b\.|quelle|fuente)\b\s*[:.-]"  # 'Source: the ledger'
_CAPTION = r".*:\s*$"  # 'Prepared by:'
_NOTE = re.compile(rf"\s*(?:{_FOOTNOTE_MARK}|{_LEAD_IN})|{_CAPTION}", re.IGNORECASE)
STATISTIC = re.compile(
    r"\b(?:average|avg|mean|median|min|max|minimum|maximum|count|std|st\.? ?dev|sd|deviation"
    r"|mittelwert|durchschnitt|moyenne|media|média|promedio|gemiddelde?|среднее)\b|平均",
    re.IGNORECASE,
)


def is_note(cell: object) -> bool:
    """Whether a cell starts as a footnote does, or ends in a colon."""
    return isinstance(cell, str) and bool(_NOTE.match(cell))
