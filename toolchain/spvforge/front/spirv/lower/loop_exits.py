"""Keeps a group op inside the loop that its source puts it in.

In `for (;;) { if (c) { op; break; } }` no path leads from the op back to the header, so by its branches alone the op
comes after the loop, where all invocations meet. In SPIR-V it comes before the loop's merge, and only the invocations
that leave in the same iteration take part. An edge to the header that is never taken says so to the `structure` pass.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.tree import Operation, Region, Rule, SourceBlock
from spvforge.ir.nodes import Edge, Exit, constant, undefined
from spvforge.ir.types import I32


class Loop(NamedTuple):
    header: SourceBlock
    merge: SourceBlock


class Loops(list[Loop]):
    """The attribute `loops` of a function that was read from a binary."""


def _lower_stay(lowering: Lowering, op: Operation, args: list[Any]) -> Exit:
    """A switch on 0 that goes on to its successor by default, and has the cases 1, 2, ... for the loops' headers."""
    edges = [lowering.edge(op, op.successors[0], ())]
    for source in op.attrs["headers"]:
        if header := lowering.blocks.get(source):
            edges.append(Edge(header, tuple(undefined(param.type) for param in header.params)))
    return Exit("case", selector=constant(I32, 0), edges=tuple(edges), cases=tuple(range(1, len(edges))))


_STAY = Rule(forms.nothing, _lower_stay, terminator=True)


def _reach(
    start: SourceBlock, edges: Mapping[SourceBlock, Sequence[SourceBlock]], barred: SourceBlock | None = None
) -> set[SourceBlock]:
    """The blocks that `edges` lead to from `start`, without passing `barred`."""
    seen = {start}
    pending = [start]
    while pending:
        found = set(edges[pending.pop()]) - seen - {barred}
        seen |= found
        pending += found
    return seen


@cache
def _may_be_group_op(name: str) -> bool:
    return "group" in name.lower() or name == "spirv.FunctionCall"


def keep_group_ops_in_loops(region: Region, loops: Sequence[Loop]) -> None:
    """Gives an edge to a loop's header to each of its blocks that has a group op but only leads out of it."""
    holders = [block for block in region if any(_may_be_group_op(op.name) for op in block.ops)]
    if not holders:
        return
    successors = {block: block.ops[-1].successors if block.ops else () for block in region}
    predecessors: dict[SourceBlock, list[SourceBlock]] = {block: [] for block in region}
    for block, targets in successors.items():
        for target in targets:
            predecessors[target].append(block)
    headers: dict[SourceBlock, list[SourceBlock]] = {}
    for header, merge in loops:
        inside = _reach(header, successors, merge)
        backwards = {block: [other for other in predecessors[block] if other in inside] for block in inside}
        repeating = _reach(header, backwards)
        for block in holders:
            if block in inside and block not in repeating:
                headers.setdefault(block, []).append(header)
    for block, stays_in in headers.items():
        terminator = block.ops.pop()
        rest = SourceBlock(block.at)
        rest.ops = [terminator]
        stay = Operation(terminator.name, _STAY, terminator.at)
        stay.successors = [rest]
        stay.attrs["headers"] = stays_in
        block.ops.append(stay)
        region.append(rest)
