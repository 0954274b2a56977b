"""Choose which recorded terms get a cell of their own, and spell the formula of each."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from xlnn.expr.excel.code import Code, filled, number_code
from xlnn.report.what_if.formula_arrays import Constants, Span, Term

Refer = Callable[[Term | Span], str]  # spells a reference to the cells of a term or a span


class Steps:
    """The terms that the `wanted` ones need. One that is read once is written out where it is."""

    def __init__(self, terms: Sequence[Term], wanted: Sequence[Term]) -> None:
        uses, pinned = _uses(terms, wanted)
        self.live = [term for term in terms if term in uses]
        self.placed = [t for t in self.live if uses[t] > 1 or t in pinned or not t.template]

    @property
    def grids(self) -> list[Constants]:
        """The weights and the look-up tables that the formulas read."""
        spans = (a for term in self.live for a in term.arguments if isinstance(a, Span))
        return list(dict.fromkeys(s.grid for s in spans if s.grid and s.grid.numbers.size))

    def formulas(self, refer: Refer) -> Iterator[tuple[Term, str]]:
        """Each placed term with its formula. That of an input is the caller's to supply."""
        codes: dict[Term, Code] = {}
        placed = {*self.placed}
        for term in self.live:
            code = _code(term, codes, refer) if term.template else Code("", needs=("",))
            if term in placed:
                yield term, "=" + code.otherwise('""').text
                cell = refer(term)
                code = Code(cell, needs=(f"ISNUMBER({cell})",) if code.needs else ())
            codes[term] = code


def _code(term: Term, codes: Mapping[Term, Code], refer: Refer) -> Code:
    arguments = [
        codes[argument]
        if isinstance(argument, Term)
        else Code(refer(argument))
        if isinstance(argument, Span)
        else number_code(argument)
        for argument in term.arguments
    ]
    code = filled(term.template, arguments)
    return code if term.blank_as is None else code.otherwise(number_code(term.blank_as).text)


def _uses(terms: Sequence[Term], wanted: Sequence[Term]) -> tuple[Counter[Term], set[Term]]:
    """How often each term that `wanted` needs is read, and those that must have a cell."""
    uses, pinned = Counter(wanted), set(wanted)
    for term in reversed(terms):
        if term in uses:
            for place, argument in enumerate(term.arguments):
                if isinstance(argument, Term):
                    uses[argument] += term.template.count(f"{{{place}}}")
                elif (
                    isinstance(argument, Span) and argument.terms and argument.terms[0] not in uses
                ):
                    uses.update(argument.terms)
                    pinned.update(argument.terms)
    return uses, pinned
