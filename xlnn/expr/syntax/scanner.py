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
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0  # the end of what has been taken

    def token_at(self, at: int) -> Token:
        match = _TOKEN.match(self.text, at)
        assert match
        kind = cast(TokenKind, match.lastgroup)
        text = _unquoted(match[kind]) if kind in ("text", "header") else match[kind]
        return Token(kind, text, *match.span(kind))

    @property
    def next(self) -> Token:
        return self.token_at(self.at)

    def after(self, token: Token) -> Token:
        return self.token_at(token.end)

    def after_brackets(self, opening: Token) -> Token:
        token, depth = self.after(opening), 1
        while depth and token.kind != "end":
            depth += (token.key == "(") - (token.key == ")")
            token = self.after(token)
        return token

    def advance(self) -> Token:
        token = self.next
        self.at = token.end
        return token

    def take(self, *keys: str) -> Token | None:
        return self.advance() if self.next.key in keys else None

    def expect(self, key: str) -> None:
        if not self.take(key):
            raise self.unexpected(f"'{key}'")

    def unexpected(self, wanted: str) -> PlacedError:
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
