"""Finds the variables that only ever hold one pointer.

Without optimisation, clang stores each parameter in a variable. A pointer that is taken from the store instead need not
have a flat form, so it may lead to anything.
"""

from spvforge.front.spirv.lower.memory import cast_pointer
from spvforge.front.spirv.lower.types import details, is_pointer
from spvforge.front.syntax import forms
from spvforge.front.syntax.tree import Operation, Region, Rule, SourceValue

_CAST = Rule(forms.nothing, cast_pointer, 1, 1)


def _holds_pointer(value: SourceValue) -> bool:
    return is_pointer(value.type) and is_pointer(details(value.type).element)


def _is_held(value: SourceValue, pointer: SourceValue) -> bool:
    return value.type is details(pointer.type).element


def forward_pointers(region: Region) -> None:
    """Replaces the loads of a variable whose only store comes before them, in the first block."""
    first = region[0].ops
    cells = [op for op in first if op.name == "spirv.Variable" and _holds_pointer(op.results[0]) and not op.operands]
    ops = [op for block in region for op in block.ops] if cells else []
    if not cells or any(op.regions for op in ops):
        return
    # Clang's own back end casts the variable to each type that it takes the pointer for.
    aliases = {cell.results[0]: cell for cell in cells}
    casts = {op for op in ops if op.name == "spirv.Bitcast" and op.operands[0] in aliases}
    casts = {op for op in casts if _holds_pointer(op.results[0])}
    aliases |= {op.results[0]: aliases[op.operands[0]] for op in casts}
    uses: dict[Operation, list[Operation]] = {cell: [] for cell in cells}
    for op in ops:
        for operand in filter(aliases.__contains__, () if op in casts else op.operands):
            uses[aliases[operand]].append(op)
    stores, dropped = {op for op in first if op.name == "spirv.Store"}, set()
    for cell, (store, *loads) in (item for item in uses.items() if item[1] and item[1][0] in stores):
        only_loaded = all(op.name == "spirv.Load" and _is_held(op.results[0], op.operands[0]) for op in loads)
        if only_loaded and aliases.get(store.operands[0]) is cell and _is_held(store.operands[1], store.operands[0]):
            dropped.add(store)
            for op in loads:
                op.rule, op.operands = _CAST, [store.operands[1]]
    region[0].ops = [op for op in first if op not in dropped]
