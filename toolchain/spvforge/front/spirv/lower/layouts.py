"""Lays SPIR-V's types out as types of the kernel IR. A matrix is an array of columns or, if row-major, of rows."""

from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from spvforge.diagnostics import SourceError
from spvforge.front.lower import matrices
from spvforge.front.lower.converter import Converter
from spvforge.front.spirv.lower.types import Details, Member, details, holds_pointer
from spvforge.front.syntax.types import SourceType
from spvforge.interning import RECENT
from spvforge.ir import types as ir
from spvforge.ir.layout import Footprint, footprint, natural_offsets, packed_offsets, struct_footprint

_SCALARS = Converter(ir.I32)  # no type of SPIR-V depends on the index width
_SPACES = {
    "StorageBuffer": ir.BUFFER, "CrossWorkgroup": ir.BUFFER, "Generic": ir.BUFFER, "Uniform": ir.UNIFORM,
    "PushConstant": ir.PUSH_CONSTANT, "Workgroup": ir.WORKGROUP, "Function": ir.FUNCTION, "Private": ir.PRIVATE,
    "UniformConstant": ir.CONSTANT, "Input": "Input", "Output": "Output",
}  # fmt: skip
_LARGEST = 1 << 62


class Spacing(Enum):
    """What becomes of offsets and strides. All but DROPPED keep those that the source states."""

    DROPPED = auto()
    OPEN = auto()  # the others are left out where they can be
    PACKED = auto()  # the others leave no gaps
    NATURAL = auto()  # the others are as in OpenCL C


class Style(NamedTuple):
    spacing: Spacing
    shared: bool = False  # with the host, so that a boolean is a byte
    plain_vectors: bool = False  # a vector is an array, for which Vulkan asks only the alignment of its scalars


class _LaidOut(NamedTuple):
    type: ir.Type
    in_c: Footprint  # which `type` does not tell, since only the source knows what is CPacked


AS_STATED = Style(Spacing.OPEN)
_AS_IN_C = Style(Spacing.NATURAL, shared=True)


def space_of_class(storage: str) -> str:
    """The IR's address space for a storage class."""
    if storage == "PhysicalStorageBuffer":
        raise SourceError("buffer device addresses (PhysicalStorageBuffer) are not supported; bind the buffer instead")
    if storage not in _SPACES:
        raise SourceError(f"the storage class {storage} is not part of SPIR-V's compute subset")
    return _SPACES[storage]


def space_behind(pointer: Details) -> str:
    """The address space that a pointer leads into."""
    if pointer.storage == "Uniform" and "BufferBlock" in details(pointer.element).decorations:
        return ir.BUFFER  # a storage buffer, as it is written before SPIR-V 1.3
    return space_of_class(pointer.storage)


def in_memory(types: Converter, type: SourceType, space: str) -> ir.Type:
    """The type of a variable or buffer in `space` that holds a `type`."""
    shared = space in ir.HOST_VISIBLE
    if types.has_kernels and not shared:  # nobody else sees this memory, and Vulkan forbids it a layout
        return laid_out(type, Style(Spacing.DROPPED))
    if types.api == "opencl":
        style = Style(Spacing.NATURAL, shared)
    elif shared:
        style = Style(Spacing.PACKED, shared, plain_vectors=types.has_kernels and space != ir.UNIFORM)
    else:
        style = AS_STATED
    whole = laid_out(type, style)
    if space == ir.BUFFER and whole.offsets == (0,) and _is_runtime_array(whole.members[0]):
        return whole.members[0]  # the IR has no struct around a buffer of plain elements
    return whole


def _is_runtime_array(type: ir.Type) -> bool:
    return type.kind == "array" and not type.count


def elements_in_memory(types: Converter, element: SourceType, space: str) -> ir.Type:
    """An array of unknown length: what a pointer of OpenCL leads into."""
    part = c_layout(element)
    if _is_runtime_array(part):
        raise SourceError(f"OpenCL has no runtime arrays such as {element}")
    return ir.array(part, 0, c_size(element) if space in ir.HOST_VISIBLE else 0)


def c_layout(type: SourceType) -> ir.Type:
    """As OpenCL C lays it out, where the source states no layout."""
    return laid_out(type, _AS_IN_C)


def c_size(type: SourceType) -> int:
    return _lay_out(type, _AS_IN_C).in_c.size


def c_alignment(type: SourceType) -> int:
    return _lay_out(type, _AS_IN_C).in_c.alignment


def is_as_in_c(type: ir.Type) -> bool:
    """Whether memory of this type has the layout that it states, or else that of C."""
    if type.kind == "struct":
        is_natural = ir.offsets_of(type) == natural_offsets([footprint(member) for member in type.members])
        return (type.offsets is not None or is_natural) and all(map(is_as_in_c, type.members))
    if type.kind == "array":
        return is_as_in_c(type.element) and (type.stride > 0 or ir.stride_of(type) == footprint(type.element).size)
    return ir.BOOL not in ir.scalars_in(type) and type.kind != "matrix"


def is_opaque(type: SourceType) -> bool:
    """Whether it holds a cooperative matrix, which has no bytes."""
    found = details(type)
    return found.form == "cooperative" or (found.form == "array" and is_opaque(found.element))


def is_open(type: ir.Type) -> bool:
    """Whether it is or holds a runtime array."""
    if type.kind == "array":
        return not type.count or is_open(type.element)
    return any(map(is_open, type.members))


def checked(type: SourceType) -> SourceType:
    """`type`, if none of its parts overlap."""
    if not details(type).refusal and not holds_pointer(type):
        laid_out(type, AS_STATED)
    return type


def laid_out(type: SourceType, style: Style) -> ir.Type:
    return _lay_out(type, style).type


@lru_cache(RECENT)
def _lay_out(type: SourceType, style: Style, row_major: bool = False, matrix_stride: int = 0) -> _LaidOut:
    """`row_major` and `matrix_stride` come from the member of a struct, and hold for all matrices in it."""
    found = details(type)
    if found.form == "pointer" and style == _AS_IN_C and not found.refusal:
        return _plain(ir.I64)
    if found.refusal or found.form == "pointer":
        raise SourceError(
            found.refusal or "a pointer inside an array or struct is supported only in the memory of OpenCL"
        )
    if found.form == "scalar":
        return _plain(ir.I8 if style.shared and type.bits == 1 else _SCALARS.scalar(type))
    if found.form == "cooperative":
        if style.shared:
            raise SourceError(f"a {type} can only be in the memory of one invocation")
        return _plain(matrices.checked_type(_SCALARS.scalar(found.element), *found.layout))
    if found.form == "struct":
        return _struct(type, found, style)
    if found.form == "vector":
        return _plain(_vector(laid_out(found.element, style), found.length, style))
    if found.form == "array":
        element = _lay_out(found.element, style, row_major, matrix_stride)
        array = _array(type, element, found.length, found.stride, style)
        return _LaidOut(array, Footprint(ir.size_of(array), element.in_c.alignment))
    rows = found.element.element_count
    lines, line_length = (rows, found.length) if row_major else (found.length, rows)
    line = _vector(laid_out(found.element.element, style), line_length, style)
    return _plain(_array(type, _plain(line), lines, matrix_stride, style))


def _plain(type: ir.Type) -> _LaidOut:
    """For a type that has no struct in it."""
    return _LaidOut(type, footprint(type))


def _vector(scalar: ir.Type, length: int, style: Style) -> ir.Type:
    if style.plain_vectors or length == 1:
        return ir.array(scalar, length, ir.size_of(scalar) if style.shared else 0)
    return ir.vector(scalar, length)


def _fitted(part: ir.Type, room: int, style: Style) -> ir.Type:
    """In LLVM a vector of three takes the room of four, which a layout may not leave it."""
    tight = part.kind == "vector" and room < footprint(part).size
    return ir.array(part.element, part.count, 0) if tight and style == AS_STATED else part


def _array(type: SourceType, element: _LaidOut, length: int, stride: int, style: Style) -> ir.Type:
    """`stride` is 0 unless the source states one."""
    size = ir.size_of(element.type)
    if 0 < stride < size:
        raise SourceError(f"the elements of {type} overlap: each has {size} bytes, but the stride is {stride}")
    if max(size, stride) * length >= _LARGEST:
        raise SourceError(f"{type} is larger than any memory")
    if style.spacing is Spacing.DROPPED:
        return ir.array(element.type, length, 0)
    if stride:
        return ir.array(_fitted(element.type, stride, style), length, stride)
    is_padded = style.spacing is Spacing.NATURAL or element.type.kind == "vector"
    stride = element.in_c.size if is_padded else size
    return ir.array(element.type, length, 0 if style.spacing is Spacing.OPEN and stride == size else stride)


def _struct(type: SourceType, found: Details, style: Style) -> _LaidOut:
    parts = [_lay_out(member.type, style, member.row_major, member.matrix_stride) for member in found.members]
    members = tuple(part.type for part in parts)
    footprints = [part.in_c for part in parts]
    is_packed = "CPacked" in found.decorations
    has_offsets = any(member.offset is not None for member in found.members)
    if has_offsets and style.spacing is not Spacing.DROPPED:
        struct = _with_stated_offsets(type, found.members, list(members), style)
    elif style.spacing is Spacing.NATURAL:
        struct = ir.struct(members, packed_offsets(footprints) if is_packed else natural_offsets(footprints))
    elif style.spacing is Spacing.PACKED:
        struct = ir.struct(members, ir.offsets_of(ir.struct(members, None)))
    else:
        struct = ir.struct(members, None)
    return _LaidOut(struct, struct_footprint(footprints, ir.offsets_of(struct), is_packed))


def _with_stated_offsets(type: SourceType, stated: tuple[Member, ...], members: list[ir.Type], style: Style) -> ir.Type:
    offsets = tuple(member.offset or 0 for member in stated)
    by_offset = sorted(range(len(members)), key=lambda i: offsets[i])
    for first, second in pairwise(by_offset):
        room = offsets[second] - offsets[first]
        size = ir.size_of(members[first])
        endless = _is_runtime_array(members[first])
        if size > room or endless:
            reach = "has no end" if endless else f"ends at byte {offsets[first] + size}"
            raise SourceError(
                f"members {first} and {second} of {type} overlap: "
                f"the first {reach}, and the second starts at byte {offsets[second]}"
            )
        members[first] = _fitted(members[first], room, style)
    return ir.struct(tuple(members), offsets)
