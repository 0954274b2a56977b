"""Read a column's name, in any of the ways that pandas and Excel spell one."""

import re

from xlnn.common.names import Headers
from xlnn.common.wording import suggestion
from xlnn.expr.syntax.scanner import Scanner, Token
from xlnn.expr.tree import PlacedError, Reference

KEYWORDS = frozenset({"and", "or", "not", "in", "is", "if", "else"})
_MOST_PARTS = 12  # words and dots in a header that is typed bare; ] signs in a bracketed one


class References:
    """Takes columns' names from a scanner."""

    def __init__(self, scanner: Scanner, headers: Headers) -> None:
        self.scanner, self.headers = scanner, headers
        self.frames = {"df", "row"}  # and the name after `lambda`

    def named(self, typed: str, at: int, hint: str = "") -> Reference:
        """Return the reference to a typed name, or refuse it and offer the nearest header."""
        name = self.headers.find(typed)
        if name is None:
            nearest = suggestion(typed[:200], self.headers.names)
            raise PlacedError(at, f"There is no column '{typed[:200]}'. {nearest}{hint}")
        return Reference(at, name)

    def bare(self) -> Reference | None:
        """Take the longest run of words that is a header, such as Unit Price or Sepal.Length."""
        scanner = self.scanner
        first = token = scanner.next
        found = None
        for _ in range(_MOST_PARTS):
            following = scanner.after(token)
            name = self.headers.find(scanner.text[first.start : token.end])
            if name is not None and following.key != "(":
                found, scanner.at = Reference(first.start, name), token.end
            joins = following.kind in ("word", "number") or following.key == "."
            if not joins or (found and following.key in KEYWORDS):
                break
            token = following
        return found

    def bracketed(self) -> Reference:
        """Take [Unit Price], [@Cost], [@[Unit Price]] or ["Cost"]."""
        scanner = self.scanner
        opening = scanner.advance()
        inner = scanner.next
        if inner.kind == "text" and scanner.after(inner).key == "]":
            scanner.at = scanner.after(inner).end
            return self.named(inner.text, opening.start)
        # A header may hold brackets of its own, as Speed [m/s] does.
        ends = [match.end() for match in re.compile("]").finditer(scanner.text, opening.end)]
        if not ends:
            raise PlacedError(
                opening.start, "This [ is never closed. Add ] after the column's name."
            )
        for end in ends[:_MOST_PARTS]:
            for typed in _readings(scanner.text[opening.end : end - 1]):
                if (name := self.headers.find(typed)) is not None:
                    scanner.at = end
                    return Reference(opening.start, name)
        return self.named(scanner.text[opening.end : ends[0] - 1].lstrip("@["), opening.start)

    def probability(self) -> Reference:
        """Take P(Yes), P("Yes") or P(Grade = A), which need no square brackets round them."""
        scanner = self.scanner
        start = scanner.advance().start
        scanner.expect("(")
        ends = [match.end() for match in re.compile(r"\)").finditer(scanner.text, scanner.at)]
        for end in ends[:_MOST_PARTS]:  # a class may hold brackets of its own
            typed = scanner.text[start:end]
            plain = re.sub(r"""["'“”‘’`\[\]]|(?<==)=""", "", typed)
            if name := self.headers.find(typed) or self.headers.find(plain):
                scanner.at = end
                return Reference(start, name)
        return self.named(scanner.text[start : ends[0] if ends else None], start)

    def of_frame(self) -> Reference | None:
        """Take df.Cost, row["Cost"] or Table1[@Cost], whatever the frame or table is called."""
        scanner = self.scanner
        start, frame = scanner.at, scanner.advance()
        is_column = self.headers.find(frame.text) is not None
        if frame.key in self.frames or not is_column:
            if scanner.next.key == "[" and not (is_column and self._slices(scanner.next)):
                return Reference(frame.start, self.bracketed().name)
            if scanner.take(".") and scanner.next.kind == "word":
                if found := self.bare():
                    return Reference(frame.start, found.name)
                if frame.key in self.frames and not is_column:
                    name = scanner.advance()
                    return self.named(name.text, name.start)
        scanner.at = start
        return None

    def _slices(self, opening: Token) -> bool:
        return self.scanner.after(opening).kind != "text"


def _readings(inside: str) -> list[str]:
    """The text between brackets as it stands, and as Excel's structured references escape it."""
    structured = re.sub(r"^\s*@?\s*\[(.*)\]\s*$|^\s*@(.*)$", r"\1\2", inside, flags=re.DOTALL)
    return [inside, structured, re.sub(r"'([\[\]#'@])", r"\1", structured)]
