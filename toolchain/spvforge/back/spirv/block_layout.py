"""Checks a buffer's layout against Vulkan's rules ("Offset and Stride Assignment" in its specification)."""

from functools import lru_cache

from spvforge.diagnostics import SourceError
from spvforge.interning import RECENT
from spvforge.ir import types
from spvforge.ir.layout import footprint
from spvforge.ir.types import Type
from spvforge.target import Target


def check_block(pointer: Type, target: Target) -> None:
    block = pointer.element
    if fault := _fault(block, pointer.space == types.UNIFORM, target.spirv_minor > 0, pointer.space == types.BUFFER):
        raise SourceError(
            f"Vulkan cannot lay out {block} in {pointer.space} memory: {fault}. Only the CPU can run this"
        )


@lru_cache(RECENT)
def _alignment(type: Type, extended: bool) -> int:
    if type.kind == "vector" and type.count <= 4:
        return footprint(type).alignment
    if type.bits:
        return types.size_of(type)
    parts = type.members if type.kind == "struct" else (type.element,)
    return max([16 if extended else 1, *(_alignment(part, extended) for part in parts)])


@lru_cache(RECENT)
def _fault(type: Type, extended: bool, relaxed: bool, may_be_open: bool) -> str | None:
    if type.kind == "vector" and type.count > 4:
        return f"it has no {type}"
    if type.kind == "array":
        if not type.count and not may_be_open:
            return "only a storage buffer's last member can be a runtime array"
        if type.stride % _alignment(type, extended) or not type.stride:
            return f"the stride of {type} is not a multiple of {_alignment(type, extended)}"
        return _fault(type.element, extended, relaxed, False)
    end = 0
    for offset, i in sorted(zip(types.offsets_of(type), range(len(type.members)))) if type.members else ():
        member = type.members[i]
        alignment, size = _alignment(member, extended), types.size_of(member)
        if relaxed and member.kind == "vector" and offset % 16 + size <= 16:
            alignment = types.size_of(member.element)
        if offset % alignment or offset < end:
            return f"{member} cannot be at offset {offset}"
        is_last = may_be_open and i == len(type.members) - 1 and member.kind == "array"
        if fault := _fault(member, extended, relaxed, is_last):
            return fault
        end = offset + size + (-size % alignment if member.kind in ("array", "struct") else 0)
    return None
