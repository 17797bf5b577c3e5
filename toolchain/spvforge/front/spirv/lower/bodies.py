"""Prepares the body of a SPIR-V function for lowering, by changes to its tree."""

from collections import deque
from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower.forwarding import forward_pointers
from spvforge.front.spirv.lower.loop_exits import Loop, Loops, keep_group_ops_in_loops
from spvforge.front.spirv.lower.state import FileState
from spvforge.front.spirv.lower.tables import find_tables
from spvforge.front.syntax import forms
from spvforge.front.syntax.tree import Operation, Region, Rule, SourceBlock, SourceValue
from spvforge.ir.nodes import Exit

_CONSTRUCTS = ("spirv.mlir.selection", "spirv.mlir.loop")


def _lower_goto(lowering: Lowering, op: Operation, args: list[Any]) -> Exit:
    return Exit("goto", edges=(lowering.edge(op, op.successors[0], op.operands),))


_GOTO = Rule(forms.nothing, _lower_goto, terminator=True)


def begin_body(lowering: Lowering, function: Operation) -> dict[SourceValue, Any]:
    """The `begin` of a `spirv.func`. It prepares the body once, however often that is inlined."""
    state = lowering.file.states[FileState]
    if function not in state.prepared:
        state.prepared.add(function)
        body = function.regions[0]
        loops = _open_constructs(body) + function.attribute("loops", Loops, Loops())
        keep_group_ops_in_loops(body, loops)
        state.table_constants |= find_tables(body)
        forward_pointers(body)  # last, since it hides where a pointer is stored
    return {}


def _goto(op: Operation, target: SourceBlock) -> Operation:
    """A branch in place of `op`, which passes on its operands."""
    branch = Operation(op.name, _GOTO, op.at)
    branch.operands = op.operands
    branch.successors = [target]
    return branch


def _open_constructs(region: Region) -> list[Loop]:
    """Moves the blocks of selections and loops into the function's own region, because they may return from it.

    A block is cut in two at each construct. The first half branches into it, and its merge branches to the second.
    """
    loops = []
    for outermost in list(region):
        pending = deque([outermost])
        while pending:
            block = pending.popleft()
            ops = block.ops
            block.ops = []
            for op in ops:
                if op.name not in _CONSTRUCTS or not op.regions[0]:
                    block.ops.append(op)
                    continue
                inside = op.regions[0]
                after = SourceBlock(op.at)
                after.args = list(op.results)
                block.ops.append(_goto(op, inside[0]))
                if op.name == "spirv.mlir.loop" and len(inside) > 2:
                    loops.append(Loop(header=inside[1], merge=inside[-1]))
                for inner in inside:
                    if inner.ops and inner.ops[-1].name == "spirv.mlir.merge":
                        inner.ops[-1] = _goto(inner.ops[-1], after)
                pending += inside
                region += [*inside, after]
                block = after
    return loops
