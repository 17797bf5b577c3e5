"""Keeps a group op inside the loop that its source puts it in.

In `for (;;) { if (c) { op; break; } }` no path leads from the op back to the header, so by its branches alone the op
comes after the loop, where all invocations meet. In SPIR-V it comes before the loop's merge, and only the invocations
that leave in the same iteration take part. An edge to the header that is never taken says so to `passes.structure`.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.tree import Operation, Region, Rule, SourceBlock
from spvforge.ir.nodes import Edge, Exit, constant, undefined
from spvforge.ir.types import I32

Loop = tuple[SourceBlock, SourceBlock]  # the header and the merge


class Loops(list[Loop]):
    """The attribute `loops` of a function that was read from a binary."""


def _lower_stay(lowering: Lowering, op: Operation, args: list[Any]) -> Exit:
    edges = [lowering.edge(op, op.successors[0], ())]
    for header in filter(None, map(lowering.blocks.get, op.attrs["headers"])):
        edges.append(Edge(header, tuple(undefined(param.type) for param in header.params)))
    return Exit("case", (), constant(I32, 0), tuple(edges), tuple(range(1, len(edges))))


_STAY = Rule(forms.nothing, _lower_stay, terminator=True)


def _reach(
    start: SourceBlock, edges: Mapping[SourceBlock, Sequence[SourceBlock]], barred: SourceBlock | None = None
) -> set[SourceBlock]:
    pending, seen = [start], {start}
    for block in pending:
        found = set(edges[block]) - seen - {barred}
        seen |= found
        pending += found
    return seen


@cache
def _may_be_group_op(name: str) -> bool:
    return "group" in name.lower() or name == "spirv.FunctionCall"


def keep_group_ops_in_loops(region: Region, loops: Sequence[Loop]) -> None:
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
        repeating = _reach(header, {block: [p for p in predecessors[block] if p in inside] for block in inside})
        for block in holders:
            if block in inside and block not in repeating:
                headers.setdefault(block, []).append(header)
    for block, stays_in in headers.items():
        rest, stay = SourceBlock(block.at), Operation(block.ops[-1].name, _STAY, block.ops[-1].at)
        rest.ops, block.ops[-1] = [block.ops[-1]], stay
        stay.successors, stay.attrs["headers"] = [rest], stays_in
        region.append(rest)
