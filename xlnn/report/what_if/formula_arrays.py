"""An array whose columns are Excel formulas, so that the forward pass that predicts can print.

Running `Predictor.forward` on one records each step as a `Term`, while numpy works out its value
for every case (a set of inputs) that the sheet will hold.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from xlnn.model.ops import NUMPY, Floats, Numbers, Ops


@dataclass(eq=False, slots=True)
class Term:
    """One quantity of the forward pass."""

    template: str  # as `xlnn.expr.excel.code.filled` takes it
    arguments: Sequence[Term | Span | float]
    values: Floats  # for each case; NaN is blank
    sweeps: int  # a bit for each sweep, which is a run of cases, in which it changes
    about: str  # the input that it comes from, if only one
    blank_as: float | None = None


@dataclass(eq=False)
class Constants:
    """Numbers that formulas read from cells: a layer's weights, or a table to look up."""

    numbers: Floats
    beside: Sequence[Term] = ()  # for weights, the term that each row multiplies


@dataclass(eq=False, slots=True)
class Span:
    """Terms in adjoining cells, one column of a grid, or the sum of their products."""

    terms: Sequence[Term] = ()
    grid: Constants | None = None
    column: int = 0


@dataclass(eq=False)
class Symbolic:
    """[cases, columns]. It offers just what `xlnn.model.ops` lets a forward pass use."""

    xp: FormulaOps
    terms: list[Term]
    values: Floats
    gathered: tuple[list[Term], list[int]] | None = field(default=None, repr=False)

    __array_ufunc__ = None  # so that numpy leaves `vector * self` to us

    def __getitem__(self, index: tuple[slice, Sequence[int]]) -> Symbolic:
        return Symbolic(self.xp, [self.terms[j] for j in index[1]], self.values[:, index[1]])

    def _with(self, template: str, compute: Any, other: Any, idle: float | None) -> Symbolic:
        values = compute(self.values, other.values if isinstance(other, Symbolic) else other)
        return self.xp.each(template, values, self, other, idle=idle)

    def __add__(self, other: Any) -> Symbolic:
        return self._with("{0}+{1}", np.add, other, 0.0)

    def __sub__(self, other: Any) -> Symbolic:
        return self._with("{0}-{1}", np.subtract, other, 0.0)

    def __mul__(self, other: Any) -> Symbolic:
        return self._with("{0}*{1}", np.multiply, other, 1.0)

    def __truediv__(self, other: Any) -> Symbolic:
        return self._with("{0}/{1}", np.divide, other, 1.0)

    def __rsub__(self, other: Any) -> Symbolic:
        return self._with("{1}-{0}", lambda a, b: b - a, other, None)

    def __rtruediv__(self, other: Any) -> Symbolic:
        return self._with("{1}/{0}", lambda a, b: b / a, other, None)

    def __neg__(self) -> Symbolic:
        return self.xp.each("-{0}", -self.values, self)

    __radd__, __rmul__ = __add__, __mul__


def _function(template: str, compute: Callable[[Floats], Floats]) -> Any:
    return lambda xp, x: xp.each(template, compute(x.values), x)


class FormulaOps(Ops):
    """The operations of a forward pass, each of which records a `Term` for every column."""

    def __init__(self) -> None:
        self.terms: list[Term] = []  # each after those that it reads

    def source(self, values: Floats, sweeps: Sequence[int], names: Sequence[str]) -> Symbolic:
        """The table of inputs, whose own formulas the caller supplies."""
        terms = [Term("", (), *parts) for parts in zip(values.T, sweeps, names, strict=True)]
        self.terms += terms
        return Symbolic(self, terms, values)

    def _term(
        self, template: str, arguments: Sequence[Term | Span | float], values: Floats
    ) -> Term:
        sweeps, names = 0, set()
        for argument in arguments:
            if isinstance(argument, Term):
                sweeps |= argument.sweeps
                names.add(argument.about)
        about = names.pop() if len(names) == 1 else ""
        self.terms.append(Term(template, arguments, values, sweeps, about))
        return self.terms[-1]

    def each(
        self, template: str, values: Floats, *operands: Any, idle: float | None = None
    ) -> Symbolic:
        """Apply a template to each column, unless its last operand is the `idle` constant."""
        width = values.shape[1]
        columns = [
            operand.terms * (width if len(operand.terms) == 1 else 1)
            if isinstance(operand, Symbolic)
            else np.broadcast_to(np.asarray(operand, float), width).tolist()
            for operand in operands
        ]
        terms = [
            arguments[0] if arguments[-1] == idle else self._term(template, arguments, column)
            for column, *arguments in zip(values.T, *columns, strict=True)
        ]
        return Symbolic(self, terms, np.asarray(values, float))

    def _unblanked(self, template: str, x: Symbolic, fallback: Any, *more: Any) -> list[Term]:
        terms = self.each(template, x.values, x, *more).terms
        for term, value in zip(terms, np.broadcast_to(fallback, len(terms)).tolist(), strict=True):
            term.blank_as = value
        return terms

    def _valued(self, terms: list[Term], values: Floats) -> Symbolic:
        values = np.asarray(values, float)
        for term, column in zip(terms, values.T, strict=True):
            term.values = column
        return Symbolic(self, terms, values)

    def blank(self, x: Symbolic) -> Symbolic:
        return self._valued(self._unblanked("0*{0}", x, 1.0), NUMPY.blank(x.values))

    def fill(self, x: Symbolic, values: Floats) -> Symbolic:
        return self._valued(self._unblanked("{0}", x, values), NUMPY.fill(x.values, values))

    def equal(self, x: Symbolic, values: Floats) -> Symbolic:
        terms = self._unblanked("IF({0}={1},1,0)", x, 0.0, values)
        return self._valued(terms, NUMPY.equal(x.values, values))

    def lookup(self, x: Symbolic, keys: Numbers, table: Numbers) -> Symbolic:
        values = NUMPY.lookup(x.values, keys, table)
        grid = Constants(np.column_stack([keys.astype(float), table.astype(float)]))
        terms = [
            self._term(
                "SUMIF({1},{0},{2})", (x.terms[0], Span(grid=grid), Span((), grid, j)), column
            )
            for j, column in enumerate(values.T, 1)
        ]
        for term in terms:
            term.blank_as = 0.0
        return Symbolic(self, terms, values)

    def clip(
        self, x: Symbolic, low: Floats | float | None, high: Floats | float | None
    ) -> Symbolic:
        if low is not None:
            x = self.each("MAX({0},{1})", np.maximum(x.values, low), x, low, idle=-np.inf)
        if high is not None:
            x = self.each("MIN({0},{1})", np.minimum(x.values, high), x, high, idle=np.inf)
        return x

    def concat(self, parts: Sequence[Symbolic]) -> Symbolic:
        terms = [term for part in parts for term in part.terms]
        return Symbolic(self, terms, NUMPY.concat([part.values for part in parts]))

    def _gathered(self, x: Symbolic) -> tuple[list[Term], list[int]]:
        """Copies of the terms for adjoining cells, and their order.

        Those that change in the same sweeps stand together, so that a case needs few ranges.
        """
        if x.gathered is None:
            order = sorted(range(len(x.terms)), key=lambda j: x.terms[j].sweeps)
            x.gathered = [self._term("{0}", [x.terms[j]], x.values[:, j]) for j in order], order
        return x.gathered

    def _across(self, template: str, spans: Sequence[Span], values: Floats) -> Symbolic:
        sweeps = 0
        for term in spans[0].terms:
            sweeps |= term.sweeps
        pairs = zip(spans, values.T, strict=True)
        terms = [Term(template, [span], column, sweeps, "") for span, column in pairs]
        self.terms += terms
        return Symbolic(self, terms, values)

    def affine(self, x: Symbolic, weight: Numbers, bias: Numbers) -> Symbolic:
        terms, order = self._gathered(x)
        grid = Constants(np.asarray(weight, float)[order], terms)
        spans = [Span(terms, grid, j) for j in range(weight.shape[1])]
        sums = self._across("{0}", spans, x.values @ weight.astype(float))
        return sums + np.asarray(bias, float)

    def row_max(self, x: Symbolic) -> Symbolic:
        return self._across("MAX({0})", [Span(self._gathered(x)[0])], NUMPY.row_max(x.values))

    def row_sum(self, x: Symbolic) -> Symbolic:
        return self._across("SUM({0})", [Span(self._gathered(x)[0])], NUMPY.row_sum(x.values))

    floor = _function("INT({0})", NUMPY.floor)
    sqrt = _function("SQRT({0})", NUMPY.sqrt)
    exp = _function("EXP({0})", NUMPY.exp)
    log = _function("LN({0})", NUMPY.log)
    sin = _function("SIN({0})", NUMPY.sin)
    tanh = _function("TANH({0})", NUMPY.tanh)
    erf = _function("ERF({0})", NUMPY.erf)
