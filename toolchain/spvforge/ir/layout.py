"""The size and alignment of types: C's `sizeof` and `alignof`, on a 64-bit target.

These include the padding at the end of a value, unlike `types.size_of`, which tells how far its bytes reach.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from spvforge.interning import RECENT
from spvforge.ir.types import Type, size_of


class Footprint(NamedTuple):
    size: int
    alignment: int


def round_up(offset: int, alignment: int) -> int:
    return offset + -offset % alignment


@lru_cache(RECENT)
def footprint(type: Type, as_stated: bool = False) -> Footprint:
    """By default as OpenCL C lays the type out, whatever strides and offsets it states.

    With `as_stated`, those are kept. An array or struct that then differs from C's is packed: it has an alignment of 1,
    and no padding but what it states. That is how LLVM IR must spell it.
    """
    if type.kind == "array":
        element = footprint(type.element, as_stated)
        if as_stated and type.stride > element.size:
            return Footprint(type.stride * type.count, 1)
        return Footprint(element.size * type.count, element.alignment)
    if type.kind == "struct":
        members = [footprint(member, as_stated) for member in type.members]
        offsets = natural_offsets(members)
        if as_stated and type.offsets != offsets:
            return struct_footprint(members, packed_offsets(members, type.offsets), is_packed=True)
        return struct_footprint(members, offsets)
    size = 1 << (size_of(type) - 1).bit_length()  # a power of two, so a vector of three takes the room of four
    return Footprint(size, size)


def struct_footprint(members: Sequence[Footprint], offsets: Sequence[int], is_packed: bool = False) -> Footprint:
    end = max((offset + member.size for member, offset in zip(members, offsets)), default=0)
    alignment = 1 if is_packed else max((member.alignment for member in members), default=1)
    return Footprint(round_up(end, alignment), alignment)


def natural_offsets(members: Sequence[Footprint]) -> tuple[int, ...]:
    """Where C puts a struct's members: each at the next multiple of its alignment."""
    offsets = []
    end = 0
    for member in members:
        offsets.append(round_up(end, member.alignment))
        end = offsets[-1] + member.size
    return tuple(offsets)


def packed_offsets(members: Sequence[Footprint], stated: Sequence[int] | None = None) -> tuple[int, ...]:
    """Where a packed struct's members lie: each at its `stated` offset, if any, but never within the one before it."""
    offsets = list(stated or [0] * len(members))
    end = 0
    for i in sorted(range(len(members)), key=lambda i: offsets[i]):
        offsets[i] = max(offsets[i], end)
        end = offsets[i] + members[i].size
    return tuple(offsets)


@lru_cache(RECENT)
def has_natural_offsets(struct: Type, as_stated: bool = False) -> bool:
    """Whether a struct states just the offsets that C would give it. `as_stated` is for the members' footprints."""
    return struct.offsets == natural_offsets([footprint(member, as_stated) for member in struct.members])
