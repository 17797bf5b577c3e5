"""Lays SPIR-V's types out as types of the kernel IR. A matrix is an array of columns or, if row-major, of rows."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

from spvforge.diagnostics import SourceError
from spvforge.front.lower.converter import Converter
from spvforge.front.spirv.lower.types import Details, Member, details
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir

_SCALARS = Converter(ir.I32)  # no type of SPIR-V depends on the index width
_SPACES = {
    "StorageBuffer": ir.BUFFER, "CrossWorkgroup": ir.BUFFER, "Generic": ir.BUFFER, "Uniform": ir.UNIFORM,
    "PushConstant": ir.PUSH_CONSTANT, "Workgroup": ir.WORKGROUP, "Function": ir.FUNCTION, "Private": ir.PRIVATE,
    "UniformConstant": ir.CONSTANT, "Input": "Input", "Output": "Output",
}  # fmt: skip
_LARGEST = 1 << 62


class Style(NamedTuple):
    """`rule` is about offsets and strides. They are "dropped"; or kept, and those that the source does not state are
    left "open", or are made "packed", or "natural" as in OpenCL C."""

    rule: str
    shared: bool = False  # with the host, so that a boolean is a byte
    plain_vectors: bool = False  # a vector is an array, for which Vulkan asks only the alignment of its scalars
    fourth_lanes: bool = False  # a vector of three has four, because compilers of OpenCL C load and store it so


AS_STATED = Style("open")


def space_of_class(storage: str) -> str:
    if storage == "PhysicalStorageBuffer":
        raise SourceError("buffer device addresses (PhysicalStorageBuffer) are not supported; bind the buffer instead")
    if storage not in _SPACES:
        raise SourceError(f"the storage class {storage} is not part of SPIR-V's compute subset")
    return _SPACES[storage]


def space_behind(pointer: Details) -> str:
    """Before SPIR-V 1.3, a storage buffer is a BufferBlock of the Uniform class."""
    is_buffer = pointer.storage == "Uniform" and "BufferBlock" in details(pointer.element).decorations
    return ir.BUFFER if is_buffer else space_of_class(pointer.storage)


def in_memory(types: Converter, type: SourceType, space: str) -> ir.Type:
    shared = space in ir.HOST_VISIBLE
    if types.has_kernels and not shared:  # nobody else sees this memory, and Vulkan forbids it a layout
        return laid_out(type, Style("dropped", fourth_lanes=types.api == "opencl"))
    if types.api == "opencl":
        whole = laid_out(type, Style("natural", shared))
    elif shared:
        whole = laid_out(type, Style("packed", shared, plain_vectors=types.has_kernels and space != ir.UNIFORM))
    else:
        whole = laid_out(type, AS_STATED)
    # The IR has no struct around a buffer of plain elements.
    only = whole.members[0] if whole.kind == "struct" and whole.offsets == (0,) and space == ir.BUFFER else whole
    return only if only.kind == "array" and not only.count else whole


def elements_in_memory(types: Converter, element: SourceType, space: str) -> ir.Type:
    """An array of unknown length: what a pointer of OpenCL leads into."""
    part = c_layout(element)
    if part.kind == "array" and not part.count:
        raise SourceError(f"OpenCL has no runtime arrays such as {element}")
    return ir.array(part, 0, _as_in_c(element, part)[0] if space in ir.HOST_VISIBLE else 0)


def c_layout(type: SourceType) -> ir.Type:
    """As OpenCL C lays it out, where the source states no layout."""
    return laid_out(type, Style("natural", True))


def c_size(type: SourceType) -> int:
    return _as_in_c(type, c_layout(type))[0]


def is_open(type: ir.Type) -> bool:
    """Whether it is or holds a runtime array."""
    if type.kind == "array":
        return not type.count or is_open(type.element)
    return any(map(is_open, type.members))


def checked(type: SourceType) -> SourceType:
    """`type`, if none of its parts overlap."""
    if not details(type).refusal and details(type).form != "pointer":
        laid_out(type, AS_STATED)
    return type


@cache
def laid_out(type: SourceType, style: Style, row_major: bool = False, matrix_stride: int = 0) -> ir.Type:
    found = details(type)
    if found.refusal or found.form == "pointer":
        raise SourceError(found.refusal or "only a variable of a function can hold a pointer")
    if found.form == "scalar":
        return ir.I8 if style.shared and type.bits == 1 else _SCALARS.scalar(type)
    if found.form == "struct":
        return _struct(type, found, style)
    if found.form == "vector":
        return _vector(laid_out(found.element, style), found.length, style)
    if found.form == "array":
        return _array(type, laid_out(found.element, style, row_major, matrix_stride), found.length, found.stride, style)
    rows, scalar = found.element.element_count, laid_out(found.element.element, style)
    lines, length = (rows, found.length) if row_major else (found.length, rows)
    return _array(type, _vector(scalar, length, style), lines, matrix_stride, style)


@cache
def _as_in_c(type: SourceType, held: ir.Type) -> tuple[int, int]:
    """The `sizeof` and `alignof` of a `type` that is laid out as `held`. Only the source tells what is packed."""
    found = details(type)
    if found.form == "array":
        return ir.size_of(held), _as_in_c(found.element, held.element)[1]
    if found.form != "struct":
        return ir.natural_size_and_alignment(held)
    end, most = 0, 1
    for member, part, offset in zip(found.members, held.members, ir.offsets_of(held)):
        size, alignment = _as_in_c(member.type, part)
        end, most = max(end, offset + size), 1 if "CPacked" in found.decorations else max(most, alignment)
    return end + -end % most, most


def _vector(scalar: ir.Type, length: int, style: Style) -> ir.Type:
    if style.plain_vectors or length == 1:
        return ir.array(scalar, length, ir.size_of(scalar) if style.shared else 0)
    return ir.vector(scalar, 4 if style.fourth_lanes and length == 3 else length)


def _fitted(part: ir.Type, room: int, style: Style) -> ir.Type:
    """In LLVM a vector of three takes the room of four, which a layout may not leave it."""
    tight = part.kind == "vector" and room < ir.natural_size_and_alignment(part)[0]
    return ir.array(part.element, part.count, 0) if tight and style is AS_STATED else part


def _array(type: SourceType, element: ir.Type, length: int, stride: int, style: Style) -> ir.Type:
    size = ir.size_of(element)
    if 0 < stride < size:
        raise SourceError(f"the elements of {type} overlap: each has {size} bytes, but the stride is {stride}")
    if max(size, stride) * length >= _LARGEST:
        raise SourceError(f"{type} is larger than any memory")
    if style.rule == "dropped":
        return ir.array(element, length, 0)
    if stride:
        return ir.array(_fitted(element, stride, style), length, stride)
    padded = style.rule == "natural" or element.kind == "vector"
    stride = _as_in_c(details(type).element, element)[0] if padded else size
    return ir.array(element, length, 0 if style.rule == "open" and stride == size else stride)


def _struct(type: SourceType, found: Details, style: Style) -> ir.Type:
    members = [laid_out(member.type, style, member.row_major, member.matrix_stride) for member in found.members]
    if style.rule == "dropped":
        return ir.struct(tuple(members), None)
    if members and found.members[0].offset is not None:
        return _placed(type, found.members, members, style)
    if style.rule == "natural":
        offsets, end = [], 0
        for member, held in zip(found.members, members):
            size, alignment = _as_in_c(member.type, held)
            offsets.append(end if "CPacked" in found.decorations else end + -end % alignment)
            end = offsets[-1] + size
        return ir.struct(tuple(members), tuple(offsets))
    packed = ir.struct(tuple(members), None)
    return packed if style.rule == "open" else ir.struct(packed.members, ir.offsets_of(packed))


def _placed(type: SourceType, stated: tuple[Member, ...], members: list[ir.Type], style: Style) -> ir.Type:
    offsets = tuple(member.offset or 0 for member in stated)
    for first, second in pairwise(sorted(range(len(members)), key=offsets.__getitem__)):
        room, size = offsets[second] - offsets[first], ir.size_of(members[first])
        endless = members[first].kind == "array" and not members[first].count
        if size > room or endless:
            reach = "has no end" if endless else f"ends at byte {offsets[first] + size}"
            raise SourceError(
                f"members {first} and {second} of {type} overlap: "
                f"the first {reach}, and the second starts at byte {offsets[second]}"
            )
        members[first] = _fitted(members[first], room, style)
    return ir.struct(tuple(members), offsets)
