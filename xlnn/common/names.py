"""How a typed name finds its header."""

import re
import unicodedata
from collections.abc import Sequence

_SPACING = re.compile(r"[\s\u00ad\u200b\ufeff]+")  # with soft hyphens and spaces of no width


def name_key(name: str) -> str:
    """Return what two headers share when they differ only in case, spacing or line breaks."""
    return _SPACING.sub("", unicodedata.normalize("NFC", name)).casefold()


def _loose_key(name: str) -> str:
    return name_key(name).replace("_", "").replace("’", "'")


class Headers:
    """Finds a header by its exact spelling first, so that near twins can be told apart."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._indexes = [
            (key, {key(name): name for name in reversed(names)})
            for key in (str, name_key, _loose_key)
        ]

    def find(self, typed: str) -> str | None:
        """Return the header that a typed name means, if there is one."""
        found = (index.get(key(typed)) for key, index in self._indexes)
        name = next((name for name in found if name is not None), None)
        # Of 'Net Rent' and 'NetRent', the second was numbered, and its own spelling still means it.
        twin = f"{typed} 2"
        return twin if name not in (None, typed) and twin in self.names else name
