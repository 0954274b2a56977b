"""Turn the many names of functions and methods into calls of the few operations behind them."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from xlnn.common.wording import counted, suggestion
from xlnn.expr.functions.operations import OPERATIONS, TOTALS
from xlnn.expr.tree import Call, ConstantNode, Node, PlacedError, Plain, Reference, call, walk

MODULE = re.compile(r"(?:(?:np|numpy|math|pd|pandas|datetime|dt)\.)+(?=[^\W\d])(?!str\b|dt\b)")
DOTTED = re.compile(r"(?i:(?:stdev|var)\.[sp]|(?:percentile)\.inc|(?:floor|ceiling)\.math)(?=\()")
CONSTANTS: dict[str, Plain] = {
    "true": True,
    "false": False,
    "pi": math.pi,
    "e": math.e,
    **dict.fromkeys(("none", "nan", "nat", "na", "null")),
}
TAKE_LISTS = frozenset({"isin", "map", "replace", "startswith", "endswith", "select"})


@dataclass
class Arguments:
    """A call's arguments, by position and by keyword."""

    listed: list[Node]
    named: dict[str, Node]


@dataclass(frozen=True)
class _Rewrite:
    """A function that is made of other ones."""

    build: Callable[..., Node]  # takes the place in the text, then the arguments
    least: int
    most: int
    keywords: tuple[str, ...] = ()  # the names of the arguments after the first


def _other_names(listing: str) -> dict[str, str]:
    groups = (group.split() for group in listing.split(","))
    return {other: name for name, *others in groups for other in others}


_SAME = _other_names("""
    abs fabs absolute, power pow, mod remainder, asin arcsin, acos arccos, atan arctan,
    ceiling ceil ceiling.math, floor floor.math, round around, trunc fix rounddown, if where iif,
    iferror ifna fillna coalesce, isblank isna isnull isnan iserror, notna notnull,
    and logical_and, or logical_or, not logical_not, xor logical_xor, radians deg2rad,
    degrees rad2deg, min fmin, max fmax, average mean avg, stdev std stdev.s,
    stdevp stdev.p, var var.s, varp var.p, percentile percentile.inc quantile,
    concat concatenate, proper title, lower casefold, value float to_numeric,
    datevalue to_datetime timestamp, date datetime, str string, isoweeknum week weekofyear,
    dayofweek day_of_week, dayofyear day_of_year, trim strip, timedelta dateoffset
""")
# Where Python and Excel share a name but not its meaning.
_IN_PYTHON = {"log": "pylog", "int": "trunc", "atan2": "arctan2"}
_AS_METHOD = {
    "weekday": "dayofweek", "replace": "swap", "days": "floor", "date": "normalize",
    "find": "pyfind",
    "add": "+", "sub": "-", "mul": "*", "div": "/",
    "eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
}  # fmt: skip


def _fixed(node: Node, wanted: str) -> Plain:
    if not isinstance(node, ConstantNode):
        raise PlacedError(node.at, f"This must be {wanted}, typed out.")
    return node.value


def _items(node: Node, name: str = "list") -> tuple[Node, ...]:
    if isinstance(node, Call) and node.name == name:
        if name == "dict" and len(node.arguments) % 2:
            raise PlacedError(node.at, 'Give each key a value, as in {"S": 1, "M": 2}.')
        return node.arguments
    if name == "dict":
        raise PlacedError(node.at, 'This must be pairs in braces, such as {"S": 1, "M": 2}.')
    return (node,)


def _ifs(at: int, *parts: Node | Plain) -> Node:
    """Conditions and values in turn; one more at the end is the value where none holds."""
    result = parts[-1] if len(parts) % 2 else None
    for test, value in reversed(list(zip(parts[::2], parts[1::2], strict=False))):
        result = call(at, "if", test, value, result)
    return result if isinstance(result, Node) else ConstantNode(at, result)


def _switch(at: int, subject: Node, *parts: Node) -> Node:
    tests: list[Node] = list(parts)
    for place in range(0, len(parts) - 1, 2):
        tests[place] = call(parts[place].at, "=", subject, parts[place])
    return _ifs(at, *tests)


def _select(at: int, tests: Node, values: Node, default: Node | float = 0.0) -> Node:
    if len(_items(tests)) != len(_items(values)):
        raise PlacedError(values.at, "Give as many values as conditions.")
    pairs = zip(_items(tests), _items(values), strict=True)
    return _ifs(at, *(part for pair in pairs for part in pair), default)


def _between(at: int, x: Node, left: Node, right: Node, inclusive: Node | None = None) -> Node:
    signs = {"both": (">=", "<="), "neither": (">", "<"), "left": (">=", "<"), "right": (">", "<=")}
    word = str(_fixed(inclusive, "a word")) if inclusive else "both"
    if word not in signs:
        raise PlacedError(at, f"inclusive cannot be '{word}'. {suggestion(word, signs)}")
    return call(at, "and", call(at, signs[word][0], x, left), call(at, signs[word][1], x, right))


def _clip(at: int, x: Node, lower: Node | None = None, upper: Node | None = None) -> Node:
    held = call(at, "max", x, lower) if lower else x
    held = call(at, "min", held, upper) if upper else held
    return call(at, "if", call(at, "isblank", x), None, held)


def _contains(
    at: int,
    text: Node,
    pat: Node,
    case: Node | None = None,
    na: Node | None = None,
    regex: Node | None = None,
) -> Node:
    """Of a pattern's signs, only | ^ and $ are read, so that no pattern can take long to match."""
    exact = case is not None and bool(_fixed(case, "True or False"))
    plain = regex is not None and not _fixed(regex, "True or False")
    if plain or not (isinstance(pat, ConstantNode) and isinstance(pat.value, str)):
        found = call(at, "contains", text, pat, exact)
    else:
        choices = re.split(r"(?<!\\)\|", pat.value)
        found = call(at, "or", *(_matches(pat.at, text, choice, exact) for choice in choices))
    if na is not None and _fixed(na, "True or False"):
        return call(at, "or", found, call(at, "isblank", text))
    return found


def _matches(at: int, text: Node, pattern: str, exact: bool) -> Node:
    match = re.fullmatch(r"(\^?)((?:\\\W|[^\\^$*+?()\[\]{}])*)(\$?)", pattern)
    if not match:
        raise PlacedError(
            at,
            "A pattern can only use | for 'or', ^ for the start and $ for the end. "
            "To look for this very text, add regex=False.",
        )
    part = re.sub(r"\\(\W)", r"\1", match[2])
    if match[1] and match[3]:
        return call(at, "exact" if exact else "=", text, part)
    name = "starts" if match[1] else "ends" if match[3] else "contains"
    return call(at, name, text, part, exact)


def _at_edge(name: str) -> _Rewrite:
    def build(at: int, text: Node, pat: Node, na: Node | None = None) -> Node:
        tests = [call(at, name, text, part) for part in _items(pat)]
        if na is not None and _fixed(na, "True or False"):
            tests.append(call(at, "isblank", text))
        return call(at, "or", False, *tests) if len(tests) != 1 else tests[0]

    return _Rewrite(build, 2, 3, ("pat", "na"))


def _swap(at: int, x: Node, pat: Node, repl: Node | None = None, regex: Node | None = None) -> Node:
    """.str.replace("a", "b") swaps parts of a text; .replace({...}) swaps whole values."""
    if regex is not None and _fixed(regex, "True or False"):
        raise PlacedError(regex.at, "replace takes plain text, not a pattern. Drop regex=True.")
    if repl is None:
        return _switch(at, x, *_items(pat, "dict"), x)
    if isinstance(x, Call) and x.name == "str":
        return call(at, "substitute", x, pat, repl)
    return call(at, "if", call(at, "in", x, *_items(pat)), repl, x)


def _astype(at: int, x: Node, kind: Node) -> Node:
    word = str(_fixed(kind, "int, float, str or bool")).lower().rstrip("0123456789")
    if word not in ("int", "float", "str", "string", "bool"):
        raise PlacedError(kind.at, "astype takes int, float, str or bool.")
    number = call(at, "value", x)
    return call(at, "trunc", number) if word == "int" else call(at, _SAME.get(word, word), x)


_DAYS_IN = {"days": 1, "weeks": 7, "hours": 1 / 24, "minutes": 1 / 1440, "seconds": 1 / 86400}


def _timedelta(at: int, *listed: Node, **named: Node) -> Node:
    if {"months", "years"} & named.keys():
        raise PlacedError(at, "Months differ in length. To add some, use EDATE(Date, 3).")
    if listed or not named:
        raise PlacedError(at, "Name the unit, as in Timedelta(days=30).")
    return call(
        at, "sum", 0.0, *(call(at, "*", named[unit], _DAYS_IN[unit] + 0.0) for unit in named)
    )


def _datedif(at: int, start: Node, end: Node, unit: Node) -> Node:
    word = str(_fixed(unit, '"Y", "M" or "D"')).lower()
    if word not in ("y", "m", "d"):
        raise PlacedError(unit.at, 'DATEDIF counts in "Y", "M" or "D".')
    return call(at, f"whole {word}", start, end)


def _weekday(at: int, day: Node, kind: Node | None = None) -> Node:
    number = _fixed(kind, "1, 2 or 3") if kind else 1.0
    if number not in (1, 2, 3):
        raise PlacedError(at, "The second argument of WEEKDAY is 1, 2 or 3.")
    return call(at, f"weekday {number:.0f}", day)


def sliced(at: int, text: Node, first: int | None, stop: int | None) -> Node:
    """Python's text[first:stop]."""

    def place(index: int) -> Node | float:
        from_end = call(at, "max", 0.0, call(at, "-", call(at, "len", text), float(-index)))
        return float(index) if index >= 0 else from_end

    if first and first < 0 and stop is None:
        return call(at, "right", text, float(-first))
    head = call(at, "str", text) if stop is None else call(at, "left", text, place(stop))
    return call(at, "replace", head, 1.0, place(first), "") if first else head


def _constant(value: Plain) -> _Rewrite:
    return _Rewrite(lambda at: ConstantNode(at, value), 0, 0)


def _pylog(at: int, x: Node, base: Node | None = None) -> Node:
    return call(at, "log", x, base) if base else call(at, "ln", x)


def _pyfind(at: int, text: Node, part: Node) -> Node:
    return call(at, "-", call(at, "iferror", call(at, "find", part, text), 0.0), 1.0)


def _unless_blank(name: str) -> _Rewrite:
    def build(at: int, *values: Node) -> Node:
        blank = call(at, "or", *(call(at, "isblank", value) for value in values))
        return call(at, "if", blank, None, call(at, name, *values))

    return _Rewrite(build, 2, 2)


def _join(at: int, *parts: Node) -> Node:
    return reduce(
        lambda left, right: call(at, "&", left, right), parts[1:], call(at, "str", parts[0])
    )


_MANY = 255
_REWRITES = {
    "if": _Rewrite(lambda at, test, yes, no=None: _ifs(at, test, yes, no), 2, 3),
    "ifs": _Rewrite(_ifs, 2, _MANY),
    "switch": _Rewrite(_switch, 3, _MANY),
    "select": _Rewrite(_select, 2, 3, ("choicelist", "default")),
    "map": _Rewrite(lambda at, x, pairs: _switch(at, x, *_items(pairs, "dict")), 2, 2),
    "iferror": _Rewrite(
        lambda at, *values: reduce(lambda x, y: call(at, "iferror", x, y), values), 2, _MANY
    ),
    "notna": _Rewrite(lambda at, x: call(at, "not", call(at, "isblank", x)), 1, 1),
    "isin": _Rewrite(lambda at, x, items: call(at, "in", x, *_items(items)), 2, 2),
    "between": _Rewrite(_between, 3, 4, ("left", "right", "inclusive")),
    "clip": _Rewrite(_clip, 1, 3, ("lower", "upper")),
    "contains": _Rewrite(_contains, 2, 3, ("pat", "case", "na", "regex")),
    "startswith": _at_edge("starts"),
    "endswith": _at_edge("ends"),
    "swap": _Rewrite(_swap, 2, 3, ("pat", "repl", "regex")),
    "astype": _Rewrite(_astype, 2, 2),
    "concat": _Rewrite(_join, 1, _MANY),
    "round": _Rewrite(
        lambda at, x, decimals=0.0: call(at, "round", x, decimals), 1, 2, ("decimals",)
    ),
    "pylog": _Rewrite(_pylog, 1, 2),
    "pyfind": _Rewrite(_pyfind, 2, 2),
    "minimum": _unless_blank("min"),
    "maximum": _unless_blank("max"),
    "log2": _Rewrite(lambda at, x: call(at, "log", x, 2.0), 1, 1),
    "log1p": _Rewrite(lambda at, x: call(at, "ln", call(at, "+", 1.0, x)), 1, 1),
    "expm1": _Rewrite(lambda at, x: call(at, "-", call(at, "exp", x), 1.0), 1, 1),
    "square": _Rewrite(lambda at, x: call(at, "power", x, 2.0), 1, 1),
    "arctan2": _Rewrite(lambda at, y, x: call(at, "atan2", x, y), 2, 2),
    "timedelta": _Rewrite(_timedelta, 0, 1, (*_DAYS_IN, "months", "years")),
    "total_seconds": _Rewrite(lambda at, days: call(at, "*", days, 86400.0), 1, 1),
    "datedif": _Rewrite(_datedif, 3, 3),
    "weekday": _Rewrite(_weekday, 1, 2),
    "dayofweek": _Rewrite(lambda at, day: call(at, "weekday 3", day), 1, 1),
    "pi": _constant(math.pi),
    "true": _constant(True),
    "false": _constant(False),
    "na": _constant(None),
}
_HIDDEN = frozenset({"pylog", "pyfind", "swap", "starts", "ends", "percent", "among", "negative"})
NAMES = sorted(
    name
    for name in {*OPERATIONS, *_REWRITES, *_SAME, *(total.split()[-1] for total in TOTALS)}
    - _HIDDEN
    if re.fullmatch(r"[\w.]+", name)
)


def keywords(name: str) -> tuple[str, ...]:
    """The arguments that may be given by name. Anywhere else, x=1 is a comparison."""
    rewrite = _REWRITES.get("swap" if name == "replace" else _SAME.get(name, name))
    return rewrite.keywords if rewrite else ()


def function(at: int, typed: str, given: Arguments, *, python: bool) -> Node:
    """Return the node for a function's call. With `python`, it was spelt as np.log is."""
    name = known(at, typed, "function")
    # LOG and INT are Excel's; log and int are Python's.
    if python or typed.islower():
        name = _IN_PYTHON.get(name, name)
    if python and name in ("stdev", "var"):
        name += "p"  # numpy divides by n, where pandas and Excel divide by n - 1
    if python and typed == "percentile" and len(given.listed) == 2:
        given.listed[1] = call(at, "percent", given.listed[1])
    return _built(at, typed, name, given)


def method(at: int, typed: str, given: Arguments) -> Node:
    """Return the node for a method's call, whose first argument is the subject."""
    if typed.lower() == "where":  # x.where(test, other)
        given.listed[:2] = reversed(given.listed[:2])
    name = _AS_METHOD.get(typed.lower()) or known(at, typed, "method")
    return _built(at, typed, _IN_PYTHON.get(name, name), given)


def known(at: int, typed: str, what: str) -> str:
    """Return a function's standard name, or refuse one that there is not."""
    name = typed.lower()
    if name not in NAMES:
        names = [known.upper() for known in NAMES] if typed.isupper() else NAMES
        raise PlacedError(at, f"There is no {what} '{typed[:40]}'. {suggestion(typed[:40], names)}")
    return _SAME.get(name, name)


def _built(at: int, typed: str, name: str, given: Arguments) -> Node:
    listed = given.listed
    if f"column {name}" in TOTALS and (len(listed) == 1 or name not in OPERATIONS):
        if not listed or not isinstance(listed[0], Reference):
            raise PlacedError(
                at,
                f"{typed} of one argument works down a whole column, so it takes a column's "
                "name. Make a computed column first, and name that.",
            )
        if any(isinstance(node, Reference) for other in listed[1:] for node in walk(other)):
            raise PlacedError(at, f"{typed} works down one column, and cannot take a second.")
        name = f"column {name}"
    rewrite = _REWRITES.get(name)
    if rewrite:
        least, most = rewrite.least, rewrite.most
    elif name in OPERATIONS:
        least = min(operation.least for operation in OPERATIONS[name])
        most = max(operation.most for operation in OPERATIONS[name])
    else:
        least = most = 2
    if len(listed) + len(given.named) < least or len(listed) > most:
        wanted = counted(least, "argument") if least == most else f"{least} to {most} arguments"
        raise PlacedError(at, f"{typed} takes {wanted}, but has {len(listed)} here.")
    if rewrite is None:
        if given.named:
            raise PlacedError(at, f"{typed} takes no arguments by name.")
        return call(at, name, *listed)
    _check_named(at, typed, rewrite, given)
    return rewrite.build(at, *listed, **given.named)


def _check_named(at: int, typed: str, rewrite: _Rewrite, given: Arguments) -> None:
    import inspect

    try:
        inspect.signature(rewrite.build).bind(at, *given.listed, **given.named)
    except TypeError:
        raise PlacedError(at, f"An argument of {typed} is missing or is given twice.") from None
