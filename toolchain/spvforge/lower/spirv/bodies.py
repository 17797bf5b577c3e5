"""Prepares the body of a SPIR-V function for lowering, by changes to its tree."""

from spvforge.ir.nodes import Exit
from spvforge.lower.spirv.loop_exits import Loop, Loops, keep_group_ops_in_loops
from spvforge.lower.spirv.types import details
from spvforge.syntax import forms
from spvforge.syntax.tree import Operation, Region, Rule, SourceBlock, SourceValue

_CONSTRUCTS = ("spirv.mlir.selection", "spirv.mlir.loop")
_CHAINS = ("spirv.AccessChain", "spirv.InBoundsAccessChain")
_SMALLEST_TABLE = 5
_GOTO = Rule(
    forms.nothing,
    lambda lowering, op, args: Exit("goto", edges=(lowering.edge(op, op.successors[0], op.operands),)),
    terminator=True,
)


def prepare(function: Operation) -> None:
    if function.attrs.get("prepared") is not function:
        function.attrs["prepared"] = function
        loops = _open_constructs(function.regions[0])
        keep_group_ops_in_loops(function.regions[0], loops + function.attribute("loops", Loops, Loops()))
        _find_tables(function.regions[0])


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


def _find_tables(region: Region) -> None:
    """Marks each variable that only ever holds one constant, and drops its stores.

    To index a constant array, SPIR-V must first copy it to a variable. Such a table then needs no copy.
    """
    ops = [op for block in region for op in block.ops]
    variables = [op for op in ops if op.name == "spirv.Variable" and details(op.results[0].type).form == "pointer"]
    roots = {
        op.results[0]: op for op in variables if details(details(op.results[0].type).element).scalars >= _SMALLEST_TABLE
    }
    if not roots or any(op.regions for op in ops):
        return
    constants = {op.results[0]: op for op in ops if op.name == "spirv.Constant"}
    stored: dict[Operation, set[SourceValue | None]] = {op: set(op.operands) for op in roots.values()}
    chains = {op.results[0]: op.operands[0] for op in ops if op.name in _CHAINS and op.operands}
    parts = {chain: roots[base] for chain, base in chains.items() if base in roots}
    for op in ops:
        for position, operand in enumerate(op.operands):
            if operand in roots and position == 0 and op.name == "spirv.Store":
                stored[roots[operand]].add(op.operands[1])
            elif op.name != "spirv.Load" and (operand in parts or (operand in roots and op.name not in _CHAINS)):
                stored[parts.get(operand) or roots[operand]].add(None)
    for variable, (value, *others) in ((op, values) for op, values in stored.items() if values):
        if not others and value in constants and value.type is details(variable.results[0].type).element:
            variable.attrs["table"] = constants[value]
    tables = {pointer for pointer, variable in roots.items() if isinstance(variable.attrs.get("table"), Operation)}
    for block in region if tables else ():
        block.ops = [op for op in block.ops if op.name != "spirv.Store" or op.operands[0] not in tables]
