"""Turn a text file's bytes into text."""

import locale
import re
from contextlib import suppress

from xlnn.books.base import Notice
from xlnn.errors import WorkbookError

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LATIN = ("cp1252", "cp1250", "cp1254")
_OTHER_SCRIPTS = (
    *("cp1251", "cp1253", "cp1255", "cp1256", "cp874"),
    *("cp932", "gb18030", "big5hkscs", "cp949"),
)
_NOT_LATIN = re.compile(rb"[\x81-\x9f\xa1-\xff]{3}")  # accented letters seldom come three in a row
# A stray accent cannot tell code pages apart, so the one that Excel would use here is favoured.
_PRIOR, _LEAST_CONFIDENCE = 2.5, 0.005
_CODE_PAGE = locale.getencoding() if locale.getencoding().lower().startswith("cp") else "cp1252"
_NOT_UTF_16 = re.compile(rb"[ -~]{6}\r?\n")  # which has a NUL byte beside each such character
_ACCENTED_WORD = re.compile(rb"[A-Za-z]{0,20}+[\x80-\xff][@-\xff]*")


def decoded(data: bytes, label: str, encoding: str | None) -> tuple[str, list[Notice]]:
    """Return the text, and what a user should know of an encoding that was not given."""
    notices = []
    if encoding is None and (b"\0" not in data or _NOT_UTF_16.search(data, 0, 2_000)):
        with suppress(UnicodeError):
            return data.decode("utf-8-sig"), []
    try:
        used = encoding or _detected(data)
        text = data.decode(used).removeprefix("\ufeff")
    except UnicodeError as error:
        which = f"the encoding {encoding}" if encoding else "an encoding that xlnn knows"
        raise WorkbookError(
            f"'{label}' is not text in {which}. Name its encoding with --encoding, or open it in "
            "Excel and save it as CSV UTF-8."
        ) from error
    if encoding is None and not used.startswith("utf"):
        message = (
            f"'{label}' is not Unicode, and was read in the encoding {used}. If its letters look "
            "wrong, name another with --encoding."
        )
        notices.append(Notice(message, warning=used != _CODE_PAGE))
    return text, notices


def _detected(data: bytes) -> str:
    import chardet

    # chardet knows prose. Among a table's digits it takes "Größe" for Chinese, so it is given only
    # the words in which code pages differ.
    sample = data if b"\0" in data else b" ".join(dict.fromkeys(_ACCENTED_WORD.findall(data)))
    scripts = _OTHER_SCRIPTS if _NOT_LATIN.search(sample) else ()
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample) + 1,
        compat_names=False,
        include_encodings=(*_UNICODE, *_LATIN, *scripts, _CODE_PAGE),
        no_match_encoding=_CODE_PAGE,
    )
    best = max(guesses, key=lambda g: g["confidence"] * _PRIOR ** (g["encoding"] == _CODE_PAGE))
    if best["encoding"] is None:
        raise UnicodeError("binary data")
    return best["encoding"] if best["confidence"] >= _LEAST_CONFIDENCE or scripts else _CODE_PAGE
