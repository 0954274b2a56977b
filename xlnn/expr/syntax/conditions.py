"""Chains of comparisons, and the two meanings of the & between them."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from xlnn.expr.functions.operations import OPERATIONS
from xlnn.expr.tree import COMPARISONS, Call, ConstantNode, Node, Reference, call


@dataclass
class Chain:
    """Values with comparisons between them, as in 1 < x <= 5. It may be one value alone."""

    values: list[Node]
    signs: list[tuple[int, str]]

    def node(self) -> Node:
        """Return the comparisons joined by and, as Python reads 1 < x < 5."""
        pairs = zip(self.signs, self.values, self.values[1:], strict=False)
        tests = [_compared(at, sign, left, right) for (at, sign), left, right in pairs]
        return all_of("and", tests) if tests else self.values[0]


def _compared(at: int, sign: str, left: Node, right: Node) -> Node:
    if sign == "not in":
        return call(at, "not", _compared(at, "in", left, right))
    if sign != "in":
        return call(at, sign, left, right)
    if isinstance(right, Call) and right.name == "list":
        return call(at, "in", left, *right.arguments)
    return call(at, "contains", right, left)


def all_of(name: str, nodes: Sequence[Node]) -> Node:
    """Join the nodes by `name`, such as "and". One alone stays as it is."""
    return call(nodes[0].at, name, *nodes) if len(nodes) > 1 else nodes[0]


def gives(node: Node) -> set[str]:
    """The kinds of result that can be told without seeing the columns."""
    if isinstance(node, ConstantNode):
        return {str: {"text"}, bool: {"flag"}}.get(type(node.value), set())
    if isinstance(node, Reference):
        return set()
    if node.name in (*COMPARISONS, "in"):
        return {"flag"}
    return {operation.gives for operation in OPERATIONS.get(node.name, ())}


def with_ampersands(chains: Sequence[Chain], in_frames: Container[int]) -> Node:
    """In pandas & means 'and'; in Excel it joins text, and binds tighter than = does.

    `in_frames` holds the places in the text where a column is spelt as in pandas.
    """
    nodes = [chain.node() for chain in chains]
    if len(nodes) == 1:
        return nodes[0]
    kinds = [gives(node) for node in nodes]
    conditions = {"flag"} in kinds or all(node.at in in_frames for node in nodes)
    if conditions and {"text"} not in kinds:
        return all_of("and", [call(node.at, "yes or no", node) for node in nodes])
    # Joining binds first, except between two comparisons that stand side by side.
    joined = [chains[0]]
    for chain in chains[1:]:
        last = joined[-1]
        if last.signs and chain.signs:
            joined.append(chain)
        else:
            last.values[-1] = call(chain.values[0].at, "&", last.values[-1], chain.values[0])
            last.values += chain.values[1:]
            last.signs += chain.signs
    return all_of("and", [chain.node() for chain in joined])
