"""Cut an expression's text into words, numbers, quoted text and signs, one at a time.

Tokens are read on demand, since what stands between square brackets may be any header at all.
"""

import re
from dataclasses import dataclass
from typing import Literal, cast

from xlnn.expr.tree import PlacedError

TokenKind = Literal["number", "word", "text", "header", "sign", "end"]

_TOKEN = re.compile(
    r"""[\s\u200b\ufeff]*(?:
      (?P<number>(?:[0-9]+(?:_[0-9]{3})*(?:\.(?![^\W\deE])[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | r?(?P<text>"(?:[^"]|"")*"|'(?:\\'|[^'])*'|[“”„][^“”"]*[“”"]|"[^“”"]*”|[‘’‚][^‘’']*[‘’'])
    | (?P<word>[^\W\d][\w\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e]*)
    | (?P<header>`[^`]*`)
    | (?P<sign>\*\*|//|==|!=|<>|<=|>=|=<|=>|&&|\|\||.)
    | (?P<end>\Z))""",
    re.VERBOSE | re.DOTALL,
)
_SAME_SIGN = {
    "==": "=", "!=": "<>", "≠": "<>", "=<": "<=", "≤": "<=", "=>": ">=", "≥": ">=",
    "×": "*", "÷": "/", "−": "-", "–": "-", "&&": "and", "||": "or", "|": "or", "!": "~",
}  # fmt: skip


@dataclass(frozen=True)
class Token:
    """One word, number, quoted text or sign, and where it stands."""

    kind: TokenKind
    text: str  # without its quotes
    start: int
    end: int

    @property
    def key(self) -> str:
        """A sign or a word in its one standard spelling; empty for anything else."""
        if self.kind == "word":
            return self.text.lower()
        return _SAME_SIGN.get(self.text, self.text) if self.kind == "sign" else ""


def _unquoted(text: str) -> str:
    escape = {'"': '""', "'": "\\'"}.get(text[0])
    return text[1:-1].replace(escape, text[0]) if escape else text[1:-1]


class Scanner:
    """A position in an expression's text, from which tokens are read."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0  # the end of what has been taken

    def token_at(self, at: int) -> Token:
        """Return the token that starts at or after a position."""
        match = _TOKEN.match(self.text, at)
        assert match
        kind = cast(TokenKind, match.lastgroup)
        text = _unquoted(match[kind]) if kind in ("text", "header") else match[kind]
        return Token(kind, text, *match.span(kind))

    @property
    def next(self) -> Token:
        """The next token, which is not taken."""
        return self.token_at(self.at)

    def after(self, token: Token) -> Token:
        """Return the token that follows another."""
        return self.token_at(token.end)

    def after_brackets(self, opening: Token) -> Token:
        """Return the token after the bracket that closes `opening`."""
        token, depth = self.after(opening), 1
        while depth and token.kind != "end":
            depth += (token.key == "(") - (token.key == ")")
            token = self.after(token)
        return token

    def advance(self) -> Token:
        """Take the next token."""
        token = self.next
        self.at = token.end
        return token

    def take(self, *keys: str) -> Token | None:
        """Take the next token only if it is one of these."""
        return self.advance() if self.next.key in keys else None

    def expect(self, key: str) -> None:
        """Take this token, or refuse what stands in its place."""
        if not self.take(key):
            raise self.unexpected(f"'{key}'")

    def unexpected(self, wanted: str) -> PlacedError:
        """Return the error for a next token that is not what is `wanted`."""
        token = self.next
        if token.kind == "end":
            return PlacedError(
                token.start, f"The expression ends too soon: it needs {wanted} here."
            )
        if token.kind == "sign" and token.text in "\"'`“”„‘’‚":
            return PlacedError(token.start, "This quote is never closed. Add the closing quote.")
        found = self.text[token.start : token.end][:40]
        hint = ""
        if token.key in (",", "$", "€", "£"):
            hint = " Write numbers plainly, with a point for decimals, such as 1234.5."
        return PlacedError(token.start, f"Expected {wanted} here, but found '{found}'.{hint}")
