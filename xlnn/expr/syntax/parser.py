"""Parse an expression by recursive descent, from the loosest operator to the tightest."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from xlnn.common.names import Headers, name_key
from xlnn.expr.functions.operations import TOTALS
from xlnn.expr.syntax import aliases
from xlnn.expr.syntax.aliases import Arguments
from xlnn.expr.syntax.conditions import Chain, all_of, gives, with_ampersands
from xlnn.expr.syntax.references import KEYWORDS, References
from xlnn.expr.syntax.scanner import Scanner, Token
from xlnn.expr.tree import (
    COMPARISONS,
    MAX_LENGTH,
    MAX_NESTING,
    Call,
    ConstantNode,
    Expression,
    Node,
    PlacedError,
    Reference,
    Total,
    call,
    walk,
)

_LISTS = {"[": "]", "(": ")", "{": "}"}


def parse(text: str, columns: Sequence[str], *, condition: bool = False) -> Expression:
    """Parse `text`, whose names must be among `columns`.

    With `condition`, as for a filter, it must give yes or no, and evaluates to a bool array.
    """
    try:
        if len(text) > MAX_LENGTH:
            raise PlacedError(
                MAX_LENGTH,
                f"An expression can have {MAX_LENGTH:,} characters at most, and this has "
                f"{len(text):,}. Split it into several computed columns.",
            )
        parser = _Parser(text, columns)
        root = parser.whole(condition)
    except PlacedError as error:
        raise error.shown_in(text) from None
    used = frozenset(node.name for node in walk(root) if isinstance(node, Reference))
    return Expression(text, root, used, tuple(parser.totals), condition, parser.start)


class _Parser:
    def __init__(self, text: str, columns: Sequence[str]) -> None:
        self.scanner = Scanner(text)
        self.references = References(self.scanner, Headers(columns))
        self.totals: list[Total] = []
        self.frames: dict[int, str] = {}  # "df" or "row", where a column is spelt as df.X or row.X
        self.nesting = self.start = 0

    def whole(self, condition: bool) -> Node:
        scanner = self.scanner
        scanner.take("=")
        if start := re.match(r"\s*lambda\s+(\w+)\s*:", scanner.text):
            self.references.frames.add(start[1].lower())
            scanner.at = start.end()
        self.start = scanner.at
        if condition and re.match(
            r"\s*df(\.loc)?\[\s*[(~]*\s*df\b", scanner.text
        ):  # df[df.Cost > 1]
            scanner.at = scanner.text.index("[") + 1
            root = self.choice()
            scanner.expect("]")
        else:
            root = self.choice()
        if scanner.next.kind != "end":
            raise scanner.unexpected("an operator such as + or >")
        return root

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise PlacedError(
                self.scanner.at,
                f"This is nested more than {MAX_NESTING} deep. "
                "Split it into several computed columns.",
            )
        yield
        self.nesting -= 1

    def choice(self) -> Node:
        with self.nested():
            value = self.either()
            if word := self.scanner.take("if"):
                test = self.either()
                self.scanner.expect("else")
                return call(word.start, "if", test, value, self.choice())
            return value

    def either(self) -> Node:
        groups = [[self.negation()]]
        while word := self.scanner.take("and", "or"):
            if word.key == "or":
                groups.append([])
            groups[-1].append(self.negation())
        return all_of("or", [all_of("and", group) for group in groups])

    def negation(self) -> Node:
        # NOT(x) is a function like any other, so that NOT(x) * 2 is as in Excel.
        word = self.scanner.next
        if word.key != "not" or self.scanner.text.startswith("NOT(", word.start):
            return self.ampersands()
        self.scanner.advance()
        with self.nested():
            return call(word.start, "not", self.negation())

    def ampersands(self) -> Node:
        chains = [self.chain()]
        while self.scanner.take("&"):
            chains.append(self.chain())
        return with_ampersands(chains, self.frames)

    def chain(self) -> Chain:
        scanner = self.scanner
        chain = Chain([self.sum()], [])
        while word := scanner.take(*COMPARISONS, "in", "not", "is"):
            sign = word.key
            if sign == "not":
                scanner.expect("in")
                sign = "not in"
            elif sign == "is":
                sign = "<>" if scanner.take("not") else "="
            elif word.text in ("==", "!=") and self.several_follow():  # as in DataFrame.query
                sign = "in" if word.text == "==" else "not in"
            listed = sign.endswith("in") and self.list_follows()
            chain.signs.append((word.start, sign))
            chain.values.append(self.list() if listed else self.sum())
        return chain

    def list_follows(self) -> bool:
        """Tell ["A", "B"] from [Unit Price], and ("A", "B") from (A & B).lower()."""
        opening = self.scanner.next
        if opening.key == "(":
            return self.scanner.after_brackets(opening).key not in (".", "[", "+", "-", "*", "/")
        if opening.key != "[":
            return opening.key == "{"
        if self.scanner.after(opening).kind in ("text", "number"):
            return True
        inside = self.scanner.text[opening.end :].partition("]")[0]
        return "@" not in inside[:1] and self.references.headers.find(inside) is None

    def several_follow(self) -> bool:
        """Whether a list such as ["A", "B"] is next. ["A"] is a column."""
        scanner = self.scanner
        if scanner.next.key != "[":
            return False
        first = scanner.after(scanner.next)
        return first.kind in ("text", "number") and scanner.after(first).key == ","

    def list(self) -> Node:
        """A list, or a dict as its keys and values in turn."""
        scanner = self.scanner
        opening = scanner.advance()
        name, items = "list", []
        while not scanner.take(_LISTS[opening.key]):
            items.append(self.choice())
            if opening.key == "{" and scanner.take(":"):
                name = "dict"
                items.append(self.choice())
            if not scanner.take(",", ";") and scanner.next.key != _LISTS[opening.key]:
                raise scanner.unexpected(f"a comma or '{_LISTS[opening.key]}'")
        return call(opening.start, name, *items)

    def sum(self) -> Node:
        node = self.product()
        while sign := self.scanner.take("+", "-"):
            node = call(sign.start, sign.key, node, self.product())
        return node

    def product(self) -> Node:
        node = self.signed(self.power)
        while sign := self.scanner.take("*", "/", "//", "%"):
            name = "mod" if sign.key == "%" else sign.key
            node = call(sign.start, name, node, self.signed(self.power))
        return node

    def signed(self, operand: Callable[[], Node]) -> Node:
        sign = self.scanner.take("-", "+", "~")
        if sign is None:
            return operand()
        with self.nested():
            node = self.signed(operand)
        if sign.key == "-" and isinstance(node, ConstantNode) and isinstance(node.value, float):
            return ConstantNode(node.at, -node.value)
        if sign.key == "~":
            return call(sign.start, "not", call(node.at, "yes or no", node))
        return node if sign.key == "+" else call(sign.start, "negative", node)

    def power(self) -> Node:
        """As at home, 2^3^2 works from the left and 2**3**2 from the right."""
        node = self.suffixed()
        while sign := self.scanner.take("^", "**"):
            with self.nested():
                exponent = self.signed(self.suffixed if sign.key == "^" else self.power)
            node = call(sign.start, "power", node, exponent)
        return node

    def suffixed(self) -> Node:
        scanner = self.scanner
        start = scanner.next.start
        node = self.noted(self.value(), start)
        while True:
            token = scanner.next
            if token.key == ".":
                node = self.noted(self.method(node), start)
            elif token.key == "[" and token.start == scanner.at:
                node = self.slice(node)
            elif token.key == "%" and self.is_percent(token):
                scanner.advance()
                node = call(token.start, "percent", node)
            else:
                return node

    def noted(self, node: Node, start: int) -> Node:
        is_total = isinstance(node, Call) and node.name in TOTALS
        if isinstance(node, Call) and is_total and all(t.node is not node for t in self.totals):
            self.totals.append(Total(start, self.scanner.at, node))
        return node

    def is_percent(self, sign: Token) -> bool:
        """10% and 10% - 1 are percentages; x % 2 and x % -2 are remainders."""
        following = self.scanner.after(sign)
        if following.key in ("-", "+"):
            attached = self.scanner.after(following).start == following.end
            return sign.start == self.scanner.at or not attached
        if following.kind == "sign":
            return following.key not in ("(", "[")
        if following.text.isupper() and self.scanner.text.startswith("(", following.end):
            return False  # IF( is a function
        return following.kind == "end" or following.key in KEYWORDS

    def slice(self, node: Node) -> Node:
        scanner = self.scanner
        opening = scanner.token_at(scanner.at)
        match = re.compile(r"\[ *(-?[0-9]{1,5})? *(:)? *(-?[0-9]{1,5})? *\]").match(
            scanner.text, opening.start
        )
        if not match or not (match[2] or (match[1] and not match[3])):
            raise PlacedError(opening.start, "Take part of a text as in [0], [:3], [2:5] or [-2:].")
        scanner.at = match.end()
        first, stop = (int(match[group]) if match[group] else None for group in (1, 3))
        if not match[2] and first is not None:
            stop = first + 1 or None
        return aliases.sliced(opening.start, node, first, stop)

    def method(self, subject: Node) -> Node:
        scanner = self.scanner
        scanner.advance()
        if scanner.next.kind != "word":
            raise scanner.unexpected("a method such as isna()")
        name = scanner.advance()
        if week := re.compile(r"isocalendar\(\)\.week\b").match(scanner.text, name.start):
            scanner.at = week.end()
            return call(name.start, "isoweeknum", subject)
        if name.key in ("str", "dt"):
            return call(name.start, "str", subject) if name.key == "str" else subject
        given = self.arguments(name.key) if scanner.next.key == "(" else Arguments([], {})
        if name.key == "replace" and [*map(gives, given.listed)] == [{"text"}] * 2:
            subject = self.replaced_in(name, subject)
        given.listed.insert(0, subject)
        return aliases.method(name.start, name.text, given)

    def replaced_in(self, name: Token, subject: Node) -> Node:
        """A pandas column's replace swaps whole values, and a text's swaps parts."""
        if gives(subject) == {"text"} or self.frames.get(subject.at) == "row":
            return call(name.start, "str", subject)
        if subject.at not in self.frames:
            raise PlacedError(
                name.start,
                'Write .str.replace("a", "b") to swap parts of the text, or '
                '.replace({"a": "b"}) to swap whole values.',
            )
        return subject

    def arguments(self, function: str) -> Arguments:
        scanner = self.scanner
        scanner.expect("(")
        given, separators = Arguments([], {}), set()
        while not scanner.take(")"):
            word = scanner.next
            sign = scanner.after(word)
            if sign.text == "=" and word.text in aliases.keywords(function):
                scanner.at = sign.end
                given.named[word.text] = self.choice()
            elif function in aliases.TAKE_LISTS and self.list_follows():
                given.listed.append(self.list())
            elif function == "astype" and word.kind == "word":
                given.listed.append(ConstantNode(word.start, scanner.advance().text))
            else:
                given.listed.append(self.choice())
            if separator := scanner.take(",", ";"):
                separators.add(separator.key)
                # Either would otherwise cut one number in two without a word.
                if len(separators) > 1 or re.match(r",0[0-9]{2}\b", scanner.text[scanner.at - 1 :]):
                    raise PlacedError(
                        separator.start,
                        "Write numbers without commas, such as 1234.5, and put one kind of "
                        "separator between arguments.",
                    )
            elif scanner.next.key != ")":
                raise scanner.unexpected("a comma or ')'")
        return given

    def value(self) -> Node:
        scanner = self.scanner
        token = scanner.next
        if token.kind == "word":
            return self.word(token)
        if token.key == "[":
            return self.references.bracketed()
        if token.kind in ("sign", "end") and token.key != "(":
            raise scanner.unexpected("a column, a number or some quoted text")
        if token.kind == "number" and scanner.after(token).kind == "word":  # 2nd Floor
            before, found = scanner.at, self.references.bare()
            if found and scanner.at > token.end:
                return found
            scanner.at = before
        scanner.advance()
        if token.kind == "header":
            return self.references.named(token.text, token.start)
        if token.kind == "text":
            return ConstantNode(token.start, token.text)
        if token.kind == "number":
            if not math.isfinite(float(token.text)):
                raise PlacedError(token.start, "This number is too large for Excel.")
            return ConstantNode(token.start, float(token.text))
        node = self.choice()
        scanner.expect(")")
        return node

    def word(self, token: Token) -> Node:
        scanner, references = self.scanner, self.references
        if token.key == "p" and scanner.after(token).key == "(":
            return references.probability()
        is_header = token.text in references.headers.names
        prefix = None if is_header else aliases.MODULE.match(scanner.text, token.start)
        if not prefix and scanner.after(token).key != "(":
            if token.key not in references.frames and (found := references.bare()):
                return found
            if found := references.of_frame():
                is_row = token.key != "df" and token.key in references.frames
                self.frames[found.at] = "row" if is_row else "df"
                return found
            if found := references.bare():
                return found
        if prefix:
            scanner.at = prefix.end()
        name = scanner.advance()
        # Some of Excel's names have dots in them.
        if dotted := aliases.DOTTED.match(scanner.text, name.start):
            name, scanner.at = Token("word", dotted[0], *dotted.span()), dotted.end()
        if scanner.next.key == "(" and (name.key in aliases.NAMES or not self.longer(name)):
            aliases.known(token.start, name.text, "function")
            given = self.arguments(name.key)
            return aliases.function(token.start, name.text, given, python=bool(prefix))
        # Alone, E and NA are more likely to be a column's letter and text without its quotes.
        if name.key in aliases.CONSTANTS and (prefix or name.key not in ("e", "na")):
            return ConstantNode(token.start, aliases.CONSTANTS[name.key])
        if name.key in KEYWORDS:
            scanner.at = token.start
            raise scanner.unexpected("a column, a number or some quoted text")
        return references.named(name.text, name.start, self.hint(name))

    def longer(self, name: Token) -> str | None:
        """The header of which this word is only the start, as Cost is of Cost ($)."""
        typed = name_key(self.scanner.text[name.start :])
        starting = (h for h in self.references.headers.names if typed.startswith(name_key(h)))
        return next((h for h in starting if len(name_key(h)) > len(name_key(name.text))), None)

    def hint(self, name: Token) -> str:
        if header := self.longer(name):
            return f" A header with signs in it goes in brackets: [{header[:200]}]."
        if re.fullmatch(r"[A-Z]|[A-Z]{1,2}[0-9]+", name.text):
            return " Name a column by its header, not by its letter or a cell's address."
        if self.scanner.text[: name.start].rstrip().endswith(("=", "<>")):
            return f' If it is text, put it in quotes: "{name.text[:40]}".'
        return ""
