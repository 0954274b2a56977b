"""A parsed expression: constants, columns, and calls of the functions that xlnn defines."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from xlnn.errors import ExpressionError

MAX_LENGTH = 8_192  # characters, as in an Excel formula
MAX_NESTING = 40  # brackets within brackets
MAX_DEPTH = 200  # operations applied to the results of others, as in a long sum
MAX_SIZE = 10_000  # operations and values in all

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
Plain = float | str | bool | None


class PlacedError(Exception):
    """A fault at one place in the text. The public functions turn it into an ExpressionError."""

    def __init__(self, at: int, message: str) -> None:
        self.at, self.message = at, message

    def shown_in(self, text: str) -> ExpressionError:
        """Return the error for users, with a mark beneath the place."""
        start, end = max(0, self.at - 50), self.at + 30
        before = ("..." if start else "") + text[start : self.at]
        line = before + text[self.at : end] + ("..." if text[end:] else "")
        line = "".join(character if character.isprintable() else " " for character in line)
        return ExpressionError(f"{self.message}\n    {line}\n    {' ' * len(before)}^")


@dataclass(frozen=True)
class ConstantNode:
    """A typed value. In every node, `at` is its position in the text."""

    at: int
    value: Plain


@dataclass(frozen=True)
class Reference:
    """A column, by its exact header."""

    at: int
    name: str


@dataclass(frozen=True)
class Call:
    """A function or an operator, with its arguments."""

    at: int
    name: str
    arguments: tuple[Node, ...]
    depth: int
    size: int  # an argument that is used twice counts twice


Node = ConstantNode | Reference | Call


def call(at: int, name: str, *arguments: Node | Plain) -> Call:
    """Return a call of `name`, or refuse one that passes the limits on size."""
    nodes = tuple(item if isinstance(item, Node) else ConstantNode(at, item) for item in arguments)
    calls = [node for node in nodes if isinstance(node, Call)]
    depth = 1 + max((node.depth for node in calls), default=0)
    size = 1 + len(nodes) + sum(node.size - 1 for node in calls)
    if depth > MAX_DEPTH or size > MAX_SIZE:
        raise PlacedError(
            at,
            f"This has too many steps: the limit is {MAX_DEPTH} in a row and {MAX_SIZE:,} in all. "
            "Split it into several computed columns.",
        )
    return Call(at, name, nodes, depth, size)


def walk(node: Node) -> Iterator[Node]:
    """Yield a node and all those beneath it."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Call):
            waiting += node.arguments


@dataclass(frozen=True)
class Total:
    """A figure for a whole column, such as its average, and the text that asks for it."""

    start: int
    end: int
    node: Call


@dataclass(frozen=True)
class Expression:
    """Parsed text, and the columns that it uses."""

    text: str
    root: Node
    columns: frozenset[str]
    totals: tuple[Total, ...] = ()  # with any, a row's result depends on the other rows
    condition: bool = False  # whether it must give yes or no
    start: int = 0  # where it begins, after any = or lambda
