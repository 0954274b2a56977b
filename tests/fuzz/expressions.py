"""Fuzz the expression language: python -m tests.fuzz.expressions [SECONDS] [SEED]

Whatever the text, parsing, evaluating and printing give a result or raise ExpressionError, quickly.
Well-formed expressions must also agree with plain Python. Each find belongs in tests/expr.
"""

import random
import re
import sys
import time
import traceback
import warnings

from tests.expr.cases import CASES
from tests.expr.random_expressions import settled_expressions
from tests.expr.sample import COLUMNS, KINDS, ROWS, VALUES, alike, result
from xlnn.errors import ExpressionError
from xlnn.expr import evaluate, parse, to_formula, with_totals_fixed
from xlnn.expr.syntax.aliases import NAMES

SLOWEST = 2.0  # seconds of processor time for one expression
CELLS = dict.fromkeys(COLUMNS, "B2")
SEEDS = [re.findall(r"\w+|\"[^\"]*\"|\s+|.", text) for text, _ in CASES]
ATOMS = [
    *(f"[{name}]" for name in COLUMNS),
    *("0", "-1", "0.5", "2", "1e308", "-1e308", "1e-320", "1e18", "40000", "None", "TRUE"),
    *("''", "'a'", "'1'", "'2024-01-31'", "'0001-01-01'", "'M'", "[]", "[1, 'a']", "{1: 2}"),
]
PIECES = [*{piece for seed in SEEDS for piece in seed}, *NAMES, *ATOMS, *"\0\n\ud800٣²\\`'\"“"]
PIECES.sort()


def mutated(rng):
    pieces = list(rng.choice(SEEDS))
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(pieces) + 1)
        stop = start + rng.choice((0, 1, 1, 3))
        repeated = pieces[start:stop] * rng.choice((2, 30, 1000)) if rng.random() < 0.2 else []
        pieces[start:stop] = rng.choice(([], [rng.choice(PIECES)], rng.choice(SEEDS), repeated))
    return "".join(pieces)


def called(rng, depth=2):
    """Any function or operator, on any arguments."""
    if not depth or rng.random() < 0.3:
        return rng.choice(ATOMS)
    first, *others = (called(rng, depth - 1) for _ in range(rng.choice((1, 1, 2, 2, 3, 4))))
    sign = rng.choice(["+", "-", "*", "/", "%", "^", "&", "|", "=", "<", "in", "//"])
    return rng.choice(
        (
            f"{rng.choice(NAMES)}({', '.join([first, *others])})",
            f"({first}).{rng.choice(NAMES)}({', '.join(others)})",
            f"({f' {sign} '.join([first, *others])})",
        )
    )


def exercise(text, condition):
    try:
        expression = parse(text, list(COLUMNS), condition=condition)
        assert evaluate(expression, VALUES, len(ROWS)).shape == (len(ROWS),)
        evaluate(expression, {name: column[:0] for name, column in VALUES.items()}, 0)
        to_formula(expression, CELLS, KINDS)
        with_totals_fixed(expression, VALUES)
    except ExpressionError:
        pass


def main(seconds=120, seed=0):
    warnings.simplefilter("error")
    rng, finds, tried = random.Random(seed), {}, 0
    while time.process_time() < seconds:
        tried += 1
        text, started = rng.choice((mutated, called))(rng), time.process_time()
        try:
            exercise(text, condition=tried % 4 == 0)
            assert time.process_time() - started < SLOWEST, "too slow"
            if tried % 20 == 0:
                text, answer = next(settled_expressions(rng, ROWS, 1, depth=4))
                assert result(text) == alike(answer), "wrong answer"
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            found = f"{type(error).__name__} at {place.filename}:{place.lineno}"
            finds[found] = min(finds.get(found, text), text, key=len)
    for found, text in finds.items():
        print(f"{found}\n    {text[:400]!a}")
    print(f"{tried:,} expressions, {len(finds)} kinds of fault")
    return bool(finds)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
