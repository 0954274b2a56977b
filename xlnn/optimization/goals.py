"""Read goals such as `Yield max`, `Cost <= 5` and `Price * Units max`."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, cast

from xlnn.errors import ExpressionError, OptionError
from xlnn.expr.tree import Call, Reference
from xlnn.model.expressions import ModelExpression
from xlnn.model.ops import Floats
from xlnn.model.targets import ClassTarget, Target
from xlnn.optimization.typed_values import read_amount, read_label
from xlnn.table.base import ColumnType, Table
from xlnn.table.computed import blamed

Sense = Literal["max", "min", "=", "<=", "<", ">=", ">"]

MAX_GOALS = 20
_DIRECTION = r"(max|min)(?:imum|imi[sz]e)?"
_COMPARISON = r"<=|=<|>=|=>|==|<>|!=|[=<>≤≥≠]"
_PIECE = re.compile(rf"""(?<!\w)(?:"[^"]*"|'[^']*')|`[^`]*`|[(\[{{}}\])]|{_COMPARISON}""")
_SPELLINGS = {"=<": "<=", "≤": "<=", "=>": ">=", "≥": ">=", "==": "="}
_MIRRORED = {"=": "=", "<=": ">=", "<": ">", ">=": "<=", ">": "<"}
_TESTS = {
    "=": operator.eq,
    "<=": operator.le,
    "<": operator.lt,
    ">=": operator.ge,
    ">": operator.gt,
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LIKELY = 0.5  # a limit on a class is met when it is at least as likely as not


@dataclass(frozen=True)
class Goal:
    """A quantity, and which way it should go or what it should keep to."""

    text: str  # as the user would recognise it
    label: str  # of the quantity
    quantity: ModelExpression
    sense: Sense
    bound: ModelExpression | float = 0.0  # unused by max and min

    @property
    def is_objective(self) -> bool:
        """Whether it asks for the most or the least. Any other goal is a limit."""
        return self.sense in ("max", "min")

    @property
    def expressions(self) -> list[ModelExpression]:
        """The quantity, and the bound if that is worked out too."""
        return [side for side in (self.quantity, self.bound) if isinstance(side, ModelExpression)]

    @property
    def name(self) -> str | None:
        """The column or prediction that the quantity is, if it is just one."""
        return _name(self.quantity)

    def gains(self, values: Floats, bounds: Floats | float) -> Floats:
        """Return a figure that is higher for better values. For a limit it is 0 at the bound."""
        if self.sense == "=":
            return -abs(values - bounds)
        return values - bounds if self.sense in ("max", ">=", ">") else bounds - values


def parse_goals(
    texts: Sequence[str], table: Table, targets: Sequence[Target], names: Sequence[str]
) -> list[Goal]:
    """Parse each goal, whose columns must be among `names`. `3 <= Cost <= 5` is two goals."""
    if len(texts) > MAX_GOALS:
        raise OptionError(
            f"There are {len(texts):,} goals, and the limit is {MAX_GOALS}. Drop some."
        )
    reader, goals = _GoalReader(table, targets, names), []
    for text in dict.fromkeys(texts):
        with blamed(f"goal, '{text[:200]}'"):
            goals += reader.goals(text.strip())
    return goals


def _name(quantity: ModelExpression) -> str | None:
    root = quantity.expression.root
    return root.name if isinstance(root, Reference) else None


def _split(text: str) -> tuple[list[str], list[str]]:
    """Cut at each comparison outside brackets and quotes. Return the sides and the signs."""
    sides, signs, depth, start = [], [], 0, 0
    for piece in _PIECE.finditer(text):
        depth += (piece[0] in "([{") - (piece[0] in ")]}")
        if depth == 0 and re.fullmatch(_COMPARISON, piece[0]):
            sides.append(text[start : piece.start()].strip())
            signs.append(_SPELLINGS.get(piece[0], piece[0]))
            start = piece.end()
    return [*sides, text[start:].strip()], signs


class _GoalReader:
    def __init__(self, table: Table, targets: Sequence[Target], names: Sequence[str]) -> None:
        self.types = {column.name: column.type for column in table.columns}
        self.targets = {target.name: target for target in targets}
        self.names = names

    def goals(self, text: str) -> list[Goal]:
        sides, signs = _split(text)
        if signs == ["="] and re.fullmatch(_DIRECTION, sides[1], re.IGNORECASE):
            return [self.objective(*sides)]
        if signs and {*signs} <= _MIRRORED.keys():
            return [
                self.limit(a, sign, b) for (a, b), sign in zip(pairwise(sides), signs, strict=True)
            ]
        if not signs and (last := re.fullmatch(rf"(?is)(.*[^\s:])[\s:]+{_DIRECTION}", text)):
            return [self.objective(last[1], last[2])]
        if not signs and (first := re.fullmatch(rf"(?is){_DIRECTION}[\s:]+(.+)", text)):
            return [self.objective(first[2], first[1])]
        example = next(iter(self.targets))
        raise ExpressionError(
            f"End a goal with max, min, = value, <= value or >= value, such as '{example} max'."
        )

    def objective(self, text: str, direction: str) -> Goal:
        sense = cast(Sense, direction[:3].lower())
        quantity = self.parsed(text)
        label = _name(quantity) or text
        if target := self.class_target(quantity):
            # The likeliest class moves in jumps, and would leave most choices tied.
            terms = [f"{float(c)!r} * {p}" for c, p in self.numbered_classes(target).items()]
            quantity, label = self.parsed(" + ".join(terms)), f"Expected {target.name}"
        return Goal(f"{label} {sense}", label, quantity, sense)

    def limit(self, left: str, sign: str, right: str) -> Goal:
        if read_amount(left, ColumnType("number")) is not None or _ISO_DATE.fullmatch(left):
            left, sign, right = right, _MIRRORED[sign], left
        quantity = self.parsed(left)
        label = _name(quantity) or left
        text = f"{label} {sign} {right}"
        if target := self.class_target(quantity):
            return self.class_limit(text, target, sign, right)
        kind = self.type_of(quantity)
        if kind.kind not in ("number", "date"):
            raise ExpressionError(
                f"'{label}' holds labels. Choose among them with --fix or --vary."
            )
        bound = read_amount(right, ColumnType("date") if _ISO_DATE.match(right) else kind)
        return Goal(
            text, label, quantity, cast(Sense, sign), self.parsed(right) if bound is None else bound
        )

    def class_limit(self, text: str, target: ClassTarget, sign: str, right: str) -> Goal:
        """A limit on a class becomes one on the probability of the classes that pass it."""
        if sign == "=":
            kind = self.types.get(target.name, target.column_type)
            number = read_label(right, kind, target.classes, target.name)
            passing = [target.detail_headers(True)[number]]
        else:
            bound = read_amount(right, ColumnType("number"))
            classes = self.numbered_classes(target).items()
            passing = [p for c, p in classes if bound is not None and _TESTS[sign](c, bound)]
        if not passing:
            raise ExpressionError(f"No class of '{target.name}' is {sign} {right}.")
        quantity = self.parsed(" + ".join(passing))
        return Goal(text, _name(quantity) or f"P({text})", quantity, ">=", _LIKELY)

    def parsed(self, text: str) -> ModelExpression:
        found = ModelExpression.parse(text, self.names, list(self.targets.values()))
        root = found.expression.root
        if isinstance(root, Call) and root.name in ("and", "or"):
            raise ExpressionError("A goal has one limit. Give each of these as a goal of its own.")
        if found.expression.totals:
            raise ExpressionError(
                "A goal speaks of one choice, not of a whole column. Type the figure."
            )
        return found

    def target_of(self, quantity: ModelExpression) -> Target | None:
        output = quantity.outputs.get(_name(quantity) or "")
        if output is None:
            return None
        target = self.targets[output.target]
        return target if output.detail is None or target.has_ranges else None

    def class_target(self, quantity: ModelExpression) -> ClassTarget | None:
        target = self.target_of(quantity)
        return target if isinstance(target, ClassTarget) else None

    def type_of(self, quantity: ModelExpression) -> ColumnType:
        if target := self.target_of(quantity):
            return self.types.get(target.name, target.column_type)
        return self.types.get(_name(quantity) or "", ColumnType("number"))

    def numbered_classes(self, target: ClassTarget) -> dict[Any, str]:
        """The name of each class's probability, by the class, which must be a number."""
        probabilities = target.detail_headers(len(self.targets) > 1)
        if any(isinstance(label, str) for label in target.classes):
            raise ExpressionError(
                f"'{target.name}' holds classes, which are neither more nor less than each other. "
                f"Name one, such as '{probabilities[-1]} max'."
            )
        return dict(zip(target.classes, target.detail_headers(True), strict=True))
