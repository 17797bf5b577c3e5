"""Forwards a pointer through a variable that only ever holds that one.

Without optimisation, clang stores each parameter in a variable. A pointer that is taken from the store instead is still
known to start at its buffer, so its indices can be analysed.
"""

from collections.abc import Sequence

from spvforge.front.spirv.lower.memory import cast_pointer
from spvforge.front.spirv.lower.types import details, is_pointer
from spvforge.front.syntax import forms
from spvforge.front.syntax.tree import Operation, Region, Rule, SourceValue

_CAST = Rule(forms.nothing, cast_pointer, operands=1)


def forward_pointers(region: Region) -> None:
    """Replaces the loads of each variable whose only store comes before them, in the first block, and drops that."""
    entry = region[0]
    variables = [op.results[0] for op in entry.ops if _is_pointer_variable(op)]
    ops = [op for block in region for op in block.ops]
    if not variables or any(op.regions for op in ops):
        return
    variable_at = {variable: variable for variable in variables}  # by each pointer to it
    # Clang's own back end casts the variable to each type that it takes the pointer for.
    casts = {op for op in ops if _is_pointer_cast(op) and op.operands[0] in variable_at}
    variable_at |= {cast.results[0]: cast.operands[0] for cast in casts}
    users: dict[SourceValue, list[Operation]] = {}
    for op in ops:
        for operand in op.operands:
            if operand in variable_at and op not in casts:
                users.setdefault(variable_at[operand], []).append(op)
    early_stores = {op for op in entry.ops if op.name == "spirv.Store"}
    dropped = set()
    for variable in variables:
        if variable not in users:
            continue
        store, *loads = users[variable]
        if store in early_stores and variable_at.get(store.operands[0]) is variable and _only_moves(store, loads):
            dropped.add(store)
            for load in loads:
                load.rule = _CAST
                load.operands = [store.operands[1]]
    entry.ops = [op for op in entry.ops if op not in dropped]


def _is_pointer_variable(op: Operation) -> bool:
    return op.name == "spirv.Variable" and not op.operands and _leads_to_pointer(op.results[0])


def _is_pointer_cast(op: Operation) -> bool:
    return op.name == "spirv.Bitcast" and _leads_to_pointer(op.results[0])


def _leads_to_pointer(value: SourceValue) -> bool:
    return is_pointer(value.type) and is_pointer(details(value.type).element)


def _only_moves(store: Operation, others: Sequence[Operation]) -> bool:
    """Whether `others` are all loads, and they and `store` have the types that their pointers lead to."""
    only_loads = all(op.name == "spirv.Load" and _is_pointee(op.results[0], op.operands[0]) for op in others)
    return only_loads and _is_pointee(store.operands[1], store.operands[0])


def _is_pointee(value: SourceValue, pointer: SourceValue) -> bool:
    return value.type is details(pointer.type).element
