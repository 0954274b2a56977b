"""One line of what `xlnn doctor` prints."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnosis:
    verdict: Literal["ok", "note", "PROBLEM"]
    message: str  # unless all is well, it ends in the remedy

    @classmethod
    def of(cls, is_well: bool, good: str, bad: str) -> Diagnosis:
        return cls("ok", good) if is_well else cls("PROBLEM", bad)

    @property
    def is_well(self) -> bool:
        return self.verdict != "PROBLEM"

    def line(self) -> str:
        return f"{self.verdict:8}{self.message}"
