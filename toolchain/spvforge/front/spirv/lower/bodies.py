"""Prepares the body of a SPIR-V function for lowering, by changes to its tree."""

from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower.cells import forward_pointers
from spvforge.front.spirv.lower.loop_exits import Loop, Loops, keep_group_ops_in_loops
from spvforge.front.spirv.lower.state import FileState
from spvforge.front.spirv.lower.tables import find_tables
from spvforge.front.syntax import forms
from spvforge.front.syntax.tree import Operation, Region, Rule, SourceBlock, SourceValue
from spvforge.ir.nodes import Exit

_CONSTRUCTS = ("spirv.mlir.selection", "spirv.mlir.loop")
_GOTO = Rule(
    forms.nothing,
    lambda lowering, op, args: Exit("goto", edges=(lowering.edge(op, op.successors[0], op.operands),)),
    terminator=True,
)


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
    branch = Operation(op.name, _GOTO, op.at)
    branch.operands, branch.successors = op.operands, [target]
    return branch


def _open_constructs(region: Region) -> list[Loop]:
    """Moves the blocks of selections and loops into the function's own region, because they may return from it."""
    loops = []
    for block in list(region):
        pending = [(block, block.ops)]
        for current, ops in pending:
            current.ops = []
            for op in ops:
                if op.name not in _CONSTRUCTS or not op.regions[0]:
                    current.ops.append(op)
                    continue
                after = SourceBlock(op.at)
                after.args = list(op.results)
                current.ops.append(_goto(op, op.regions[0][0]))
                if op.name == "spirv.mlir.loop" and len(op.regions[0]) > 2:
                    loops.append((op.regions[0][1], op.regions[0][-1]))
                for inner in op.regions[0]:
                    if inner.ops and inner.ops[-1].name == "spirv.mlir.merge":
                        inner.ops[-1] = _goto(inner.ops[-1], after)
                    pending.append((inner, inner.ops))
                region += [*op.regions[0], after]
                current = after
    return loops
