"""Settle what each part of an expression means, once the kinds of its columns are known.

Evaluating and printing both start from these steps, so they read an expression alike.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xlnn.common.yes_no import NO, TRUE_IN_EXPRESSIONS
from xlnn.expr.functions import dates, labels
from xlnn.expr.functions.operation import Kind, Operation
from xlnn.expr.functions.operations import CONVERSIONS, OPERATIONS
from xlnn.expr.tree import (
    COMPARISONS,
    ConstantNode,
    Expression,
    Node,
    PlacedError,
    Plain,
    Reference,
)

_WORDS: dict[Kind, str] = {
    "number": "a number",
    "date": "a date",
    "flag": "a yes or no",
    "text": "text",
    "label": "text",
}
# Of an operation's forms, the one whose conversions lose the least is chosen.
_COSTS: dict[tuple[Kind, Kind], float] = {
    ("flag", "number"): 1,
    ("label", "text"): 2,
    ("label", "flag"): 2.5,
    ("label", "number"): 3,
    ("number", "flag"): 4,
    ("text", "label"): 5,
    ("number", "label"): 5,
    ("flag", "label"): 5,
    ("number", "text"): 20,
    ("flag", "text"): 20,
    ("date", "text"): 20,
}
_QUOTED = 10  # the cost of reading quoted text as a number or a date
_CHOICES = ("if", "iferror")


@dataclass(frozen=True)
class TypedStep:
    """A part of an expression, with the kind of value that it gives."""

    at: int
    kind: Kind
    source: Operation | Reference | ConstantNode
    arguments: tuple[TypedStep, ...] = ()

    @property
    def is_blank(self) -> bool:
        """Whether it is the constant None or ""."""
        return isinstance(self.source, ConstantNode) and self.source.value in (None, "")

    @property
    def is_tick(self) -> bool:
        """Whether it is a tick-or-blank column."""
        return self.kind == "flag" and isinstance(self.source, Reference)

    @property
    def is_wary(self) -> bool:
        """Whether it, or a step that it reads, may refuse values that look like a slip."""
        conversion = (self.arguments[0].kind, self.kind) if self.name in ("", "yes or no") else None
        doubts = conversion in (("label", "number"), ("label", "flag"))
        doubts |= self.name == "yes or no" and conversion == ("number", "flag")
        watched = self.arguments[1:] if self.name == "iferror" else self.arguments
        return doubts or any(argument.is_wary for argument in watched)

    @property
    def quoted(self) -> str | None:
        """Its text, if it is a constant in quotes."""
        value = self.source.value if isinstance(self.source, ConstantNode) else None
        return value if isinstance(value, str) else None

    @property
    def name(self) -> str | None:
        """Its operation's, which is "" for a conversion."""
        return self.source.name if isinstance(self.source, Operation) else None


def plan(expression: Expression, kinds: Mapping[str, Kind]) -> TypedStep:
    """Choose each operation's form for these kinds of column, and put in the conversions."""
    step = _planned(expression.root, kinds)
    if expression.condition:
        step = _applied(step.at, "bool", [_as_condition(step)])
    return step


def _as_condition(step: TypedStep) -> TypedStep:
    if step.name == "&":  # as in Active & Paid, which elsewhere joins text
        parts = [part.arguments[0] if part.name == "" else part for part in step.arguments]
        return _applied(step.at, "and", [_as_condition(part) for part in parts])
    if step.kind == "number":
        return _applied(step.at, "yes or no", [step])
    return _converted(step, "flag")


def _constant(at: int, value: Plain, kind: Kind | None = None) -> TypedStep:
    if kind is None:
        kind = "flag" if isinstance(value, bool) else "text" if isinstance(value, str) else "number"
    return TypedStep(at, kind, ConstantNode(at, value))


def _planned(node: Node, kinds: Mapping[str, Kind]) -> TypedStep:
    if isinstance(node, ConstantNode):
        return _constant(node.at, node.value)
    if isinstance(node, Reference):
        return TypedStep(node.at, kinds[node.name], node)
    if node.name in ("list", "dict"):
        raise PlacedError(node.at, 'A list belongs after in or isin, as in Region in ["A", "B"].')
    arguments = [_planned(argument, kinds) for argument in node.arguments]
    if node.name == "in":
        return _membership(node.at, arguments[0], arguments[1:])
    return _applied(node.at, node.name, arguments)


def _membership(at: int, subject: TypedStep, choices: list[TypedStep]) -> TypedStep:
    is_text = subject.kind in ("text", "label")
    words = [choice for choice in choices if is_text and choice.quoted]
    others = [choice for choice in choices if not (is_text and choice.quoted)]
    tests = [_applied(choice.at, "=", [subject, choice]) for choice in others]
    if words:
        tests.append(_applied(at, "among", [subject, *words]))
    return _applied(at, "or", tests or [_constant(at, False)])


def _applied(at: int, name: str, arguments: Sequence[TypedStep]) -> TypedStep:
    if name in ("=", "<>") and any(argument.is_blank for argument in arguments):
        test = _applied(at, "isblank", [arguments[arguments[0].is_blank]])
        return test if name == "=" else _applied(at, "not", [test])
    if name in ("=", "<>"):
        arguments = [_as_flag_if_meant(*arguments), _as_flag_if_meant(*reversed(arguments))]
    if name in ("and", "or", "yes or no"):
        _refuse_numbers(arguments)
    if name == "isblank" and arguments[0].is_tick:
        return _applied(at, "not", arguments)
    count = len(arguments)
    forms = [f for f in OPERATIONS[name] if f.least <= count and (f.repeats or count <= f.most)]
    costs = [sum(_cost(name, *pair) for pair in _paired(form, arguments, at)) for form in forms]
    if len(forms) > 1 and min(costs) == math.inf:
        raise _mismatch(at, name, arguments)
    form = forms[costs.index(min(costs))]
    converted = tuple(_converted(*pair) for pair in _paired(form, arguments, at))
    return TypedStep(at, form.gives, form, converted)


def _refuse_numbers(conditions: Sequence[TypedStep]) -> None:
    """In Python, Qty == 1 or 2 holds for every row."""
    for step in conditions:
        if step.kind == "number" and isinstance(step.source, ConstantNode) and not step.is_blank:
            raise PlacedError(
                step.at, "A number is not a condition. To allow several, write Qty in [1, 2]."
            )


def _as_flag_if_meant(step: TypedStep, other: TypedStep) -> TypedStep:
    """Compared as text, TRUE would be spelt differently by LibreOffice and by each language."""
    word = (step.quoted or "").lower()
    meant = {"flag": (*TRUE_IN_EXPRESSIONS, *NO), "label": ("true", "false")}.get(other.kind, ())
    return _constant(step.at, word in TRUE_IN_EXPRESSIONS) if word in meant else step


def _paired(
    form: Operation, arguments: Sequence[TypedStep], at: int
) -> list[tuple[TypedStep, Kind]]:
    """Each argument, with the defaults of any left out, and the kind that the form takes there."""
    left_out = form.defaults[len(arguments) - form.least :]
    steps = [*arguments, *(_constant(at, value) for value in left_out)]
    return [(step, form.takes[min(place, len(form.takes) - 1)]) for place, step in enumerate(steps)]


def _cost(name: str, step: TypedStep, kind: Kind) -> float:
    if step.quoted and kind == "date" and name == "datevalue":
        return -1  # typed dates have more spellings than a formula could read
    if step.kind == kind or step.is_blank:
        return 0
    if step.quoted and kind == "date" and name != "+":
        return _QUOTED
    if kind == "flag" and step.name == "&":
        return _COSTS["number", "flag"]
    if name in _CHOICES:  # either result is passed on as it is
        if kind == "label" and step.kind != "date":
            return 0.5
        if kind == "text":
            return math.inf
    elif step.quoted and kind == "number" and name != "+" and _spells_number(step.quoted):
        return _QUOTED
    if (
        name in (*COMPARISONS, "+")
        and kind in ("text", "label")
        and step.kind in ("number", "date")
    ):
        return math.inf  # Cost = "West" is a slip, not a comparison of texts
    return _COSTS.get((step.kind, kind), math.inf)


def _spells_number(text: str) -> bool:
    return math.isfinite(labels.number(text))


def _converted(step: TypedStep, kind: Kind) -> TypedStep:
    if step.is_blank:
        return _constant(step.at, None, kind)
    if step.kind == kind:
        return step
    if text := step.quoted:
        if kind == "date":
            return _constant(step.at, _typed_date(step.at, text), kind)
        if kind == "number" and _spells_number(text):
            return _constant(step.at, labels.number(text))
        if kind == "label":
            return _constant(step.at, text, kind)
    if kind == "flag" and step.name == "&":
        return _as_condition(step)
    if (step.kind, kind) not in CONVERSIONS:
        needed = f"This is {_WORDS[step.kind]}, but {_WORDS[kind]} is needed here."
        raise PlacedError(step.at, f"{needed} {_remedy({step.kind, kind})}")
    return TypedStep(step.at, kind, CONVERSIONS[step.kind, kind], (step,))


def _typed_date(at: int, text: str) -> float:
    found = dates.readings(text)
    if len(found) != 1:
        cause = "could have the day or the month first" if found else "is not a date"
        raise PlacedError(at, f"'{text[:40]}' {cause}. Write the year first, as \"2024-01-31\".")
    return found.pop()


def _mismatch(at: int, name: str, arguments: Sequence[TypedStep]) -> PlacedError:
    kinds = [step.kind for step in arguments if not step.is_blank]
    if name == "if":  # it is the test that is wrong, or else the two results
        _converted(arguments[0], "flag")
        kinds = [step.kind for step in arguments[1:]]
    words = " and ".join(dict.fromkeys(_WORDS[kind] for kind in kinds))
    return PlacedError(at, f"This cannot work on {words}. {_remedy(set(kinds))}")


def _remedy(kinds: set[Kind]) -> str:
    if "date" in kinds:
        return (
            'A date is a column of dates or is typed in quotes, as "2024-01-31". '
            "YEAR(Date) and the like give its parts as numbers."
        )
    if "flag" in kinds or len(kinds) == 1:
        return 'Compare it with something, as in Region = "West".'
    return "VALUE(...) reads text as a number, and & joins anything to text."
