"""Dominator trees, after Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001)."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def reverse_postorder(entry: Node, successors: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """The nodes that `entry` reaches. Where the order is free, a first successor comes first."""
    order, seen = [], {entry}
    stack = [(entry, reversed(successors(entry)))]
    while stack:
        for successor in stack[-1][1]:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, reversed(successors(successor))))
                break
        else:
            order.append(stack.pop()[0])
    return order[::-1]


def dominator_tree(entry: Node, successors: Callable[[Node], Sequence[Node]]) -> dict[Node, list[Node]]:
    """For each reachable node, in reverse postorder, the nodes that it immediately dominates."""
    order = reverse_postorder(entry, successors)
    rank = {node: i for i, node in enumerate(order)}
    predecessors: list[list[int]] = [[] for _ in order]
    for node in reversed(order):  # latest first: a chain of early exits is then intersected in linear time
        for successor in successors(node):
            predecessors[rank[successor]].append(rank[node])
    parent = [0] + [-1] * (len(order) - 1)
    changed = True
    while changed:
        changed = False
        for i in range(1, len(order)):
            common, *others = (p for p in predecessors[i] if parent[p] >= 0)
            for other in others:
                while other != common:
                    if other > common:
                        other = parent[other]
                    else:
                        common = parent[common]
            changed |= parent[i] != common
            parent[i] = common
    children: dict[Node, list[Node]] = {node: [] for node in order}
    for i in range(1, len(order)):
        children[order[parent[i]]].append(order[i])
    return children
