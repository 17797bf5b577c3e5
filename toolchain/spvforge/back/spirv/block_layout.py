"""Checks a buffer's layout against Vulkan's rules ("Offset and Stride Assignment" in its specification)."""

from functools import lru_cache

from spvforge.diagnostics import SourceError
from spvforge.interning import RECENT
from spvforge.ir import types
from spvforge.ir.layout import footprint, round_up
from spvforge.ir.types import Type
from spvforge.target import Target


def check_block(pointer: Type, target: Target) -> None:
    block = pointer.element
    extended, relaxed = pointer.space == types.UNIFORM, target.spirv_minor > 0  # the specification's terms
    if fault := _fault(block, extended, relaxed, may_be_open=pointer.space == types.BUFFER):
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
    """The first rule that `type` breaks, if any. With `may_be_open`, it may end in a runtime array."""
    if type.kind == "vector" and type.count > 4:
        return f"it has no {type}"
    if type.kind == "array":
        if not type.count and not may_be_open:
            return "only a storage buffer's last member can be a runtime array"
        if type.stride % _alignment(type, extended) or not type.stride:
            return f"the stride of {type} is not a multiple of {_alignment(type, extended)}"
        return _fault(type.element, extended, relaxed, False)
    if type.kind != "struct":
        return None
    end = 0
    for offset, i in sorted((offset, i) for i, offset in enumerate(types.offsets_of(type))):
        member = type.members[i]
        alignment, size = _alignment(member, extended), types.size_of(member)
        if relaxed and member.kind == "vector" and offset % 16 + size <= 16:
            alignment = types.size_of(member.element)
        if offset % alignment or offset < end:
            return f"{member} cannot be at offset {offset}"
        is_last = may_be_open and i == len(type.members) - 1 and member.kind == "array"
        if fault := _fault(member, extended, relaxed, is_last):
            return fault
        end = offset + (round_up(size, alignment) if member.kind in ("array", "struct") else size)
    return None
