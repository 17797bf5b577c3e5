"""Finds the variables that only ever hold one constant.

To index a constant array, SPIR-V must first copy it to a variable. Such a table needs no copy.
"""

from collections.abc import Mapping, Sequence

from spvforge.front.spirv.lower.types import details, is_pointer
from spvforge.front.syntax.tree import Operation, Region, SourceValue

_CHAINS = ("spirv.AccessChain", "spirv.InBoundsAccessChain")
_FEWEST_SCALARS = 5


def find_tables(region: Region) -> dict[Operation, Operation]:
    """Gives the constant of each such variable, and drops the variable's stores."""
    ops = [op for block in region for op in block.ops]
    variables = {op.results[0]: op for op in ops if op.name == "spirv.Variable" and _is_large(op.results[0])}
    if not variables or any(op.regions for op in ops):
        return {}
    constants = {op.results[0]: op for op in ops if op.name == "spirv.Constant"}
    tables = {}
    for pointer, values in _stored(ops, variables).items():
        value = values.pop() if len(values) == 1 else None
        if value and value in constants and value.type is details(pointer.type).element:
            tables[pointer] = constants[value]
    for block in region:
        block.ops = [op for op in block.ops if op.name != "spirv.Store" or op.operands[0] not in tables]
    return {variables[pointer]: constant for pointer, constant in tables.items()}


def _is_large(pointer: SourceValue) -> bool:
    return is_pointer(pointer.type) and details(details(pointer.type).element).scalars >= _FEWEST_SCALARS


def _stored(
    ops: Sequence[Operation], variables: Mapping[SourceValue, Operation]
) -> dict[SourceValue, set[SourceValue | None]]:
    """The values that each variable may be given as a whole. None stands for any other way to change it."""
    stored: dict[SourceValue, set[SourceValue | None]] = {}
    for pointer, variable in variables.items():
        stored[pointer] = set(variable.operands)
    chains = [op for op in ops if op.name in _CHAINS and op.operands and op.operands[0] in variables]
    variable_of_part = {chain.results[0]: chain.operands[0] for chain in chains}
    for op in ops:
        if op.name == "spirv.Load":
            continue
        for position, operand in enumerate(op.operands):
            if operand in variable_of_part:
                stored[variable_of_part[operand]].add(None)
            elif operand in variables and op.name not in _CHAINS:
                is_stored_to = op.name == "spirv.Store" and position == 0
                stored[operand].add(op.operands[1] if is_stored_to else None)
    return stored
