"""One line of what `xlnn doctor` prints."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnosis:
    """The outcome of one check."""

    verdict: Literal["ok", "note", "PROBLEM"]
    message: str  # unless all is well, it ends in the remedy

    @classmethod
    def of(cls, is_well: bool, good: str, bad: str) -> Diagnosis:
        """Return the good message, or the bad one as a problem."""
        return cls("ok", good) if is_well else cls("PROBLEM", bad)

    @property
    def is_well(self) -> bool:
        """Whether there is nothing to mend."""
        return self.verdict != "PROBLEM"

    def line(self) -> str:
        """Return the verdict and the message, lined up with the others."""
        return f"{self.verdict:8}{self.message}"
