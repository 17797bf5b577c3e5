"""SPIR-V's own values: composites as lists of scalars, and the flat and packed forms of those and of pointers."""

from collections.abc import Iterator, Sequence
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.lower.converter import Converter
from spvforge.front.spirv.lower import layouts
from spvforge.front.spirv.lower.pointers import ZERO, AnyPointer, Pointer, into_memory
from spvforge.front.spirv.lower.types import details, is_pointer, scalar_types
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant, undefined

_AGGREGATES = ("array", "struct")


def scalars_of(value: Any) -> list[Value]:
    """The scalars of a lowered scalar or composite."""
    return [value] if isinstance(value, Value) else value


def from_scalars(type: SourceType, scalars: Sequence[Value]) -> Value | list[Value]:
    """Undoes `scalars_of`."""
    return list(scalars) if type.kind in ("vector", "spirv") else scalars[0]


def ir_scalars(types: Converter, type: SourceType) -> list[ir.Type]:
    """The IR's type for each scalar of a `type`."""
    return [
        layouts.laid_out(each, layouts.AS_STATED) if each.kind == "spirv" else types.scalar(each)
        for each in scalar_types(type)
    ]


def assemble(b: Builder, whole: ir.Type, type: SourceType, scalars: Sequence[Value]) -> Value:
    """One value of the layout `whole`, from the scalars of a `type`."""
    if layouts.is_open(whole):
        raise SourceError(f"{type} has no fixed size, so it cannot be made as a value; pass a pointer to it")
    places = Pointer(undefined(whole)).scalars(type)
    by_path = {tuple(index.literal for index in place.path): value for place, value in zip(places, scalars)}
    filled = {path[:steps] for path in by_path for steps in range(len(path))}  # the parts that have any scalar

    def build(part: ir.Type, path: tuple[int, ...]) -> Value:
        if path in by_path:
            return b.resize(by_path[path], part) if by_path[path].type is ir.BOOL else by_path[path]
        if path not in filled:
            return constant(part, 0) if part.bits else undefined(part)
        return b.construct(part, [build(part.part(i), (*path, i)) for i in range(part.count)])

    return build(whole, ())


class SpirvValues:
    """The `Representation` of SPIR-V's types.

    A pointer of OpenCL travels as an array and a position in it, like a memref. Others are pointers of the IR.
    """

    def __init__(self, types: Converter) -> None:
        self.types = types

    def _has_position(self, type: SourceType) -> bool:
        storage = details(type).storage
        return storage in ("CrossWorkgroup", "Generic") or (self.types.api == "opencl" and self.types.has_kernels)

    def flat_types(self, type: SourceType) -> list[ir.Type]:
        if not is_pointer(type):
            return ir_scalars(self.types, type)
        if not self._has_position(type):
            return [self.packed_type(type)]
        found = details(type)
        space = layouts.space_behind(found)
        if space in ir.HOST_VISIBLE:
            elements = layouts.elements_in_memory(self.types, found.element, space)
        else:
            elements = ir.array(layouts.in_memory(self.types, found.element, space), 0, 0)
        return [ir.generic_pointer(elements), self.types.index]

    def flatten(self, b: Builder, type: SourceType, value: Any) -> list[Value]:
        if not is_pointer(type):
            b.count(len(value))
            return list(value)
        pointer = into_memory(value)
        if not self._has_position(type):
            return [self.pack(b, type, pointer)]
        generic, index = self.flat_types(type)
        if (
            len(pointer.path) != 1
            or pointer.root.type.element.kind != "array"
            or b.generic(pointer.root).type is not generic
        ):
            raise SourceError("a pointer that is chosen at run time must lead to an element of a buffer or an array")
        return [b.generic(pointer.root), b.resize(pointer.path[0], index, signed=True)]

    def unflatten(self, b: Builder, type: SourceType, flat: Iterator[Value]) -> AnyPointer | list[Value]:
        if not is_pointer(type):
            return [next(flat) for _ in range(details(type).scalars)]
        root = next(flat)
        return Pointer(root, path=(next(flat),)) if self._has_position(type) else Pointer(root)

    def packed_type(self, type: SourceType) -> ir.Type:
        found = details(type)
        if not is_pointer(type):
            return layouts.laid_out(type, layouts.AS_STATED)
        space = layouts.space_behind(found)
        if self._has_position(type):
            return ir.pointer(layouts.elements_in_memory(self.types, found.element, space), space)
        return ir.pointer(layouts.in_memory(self.types, found.element, space), space)

    def pack(self, b: Builder, type: SourceType, value: Any) -> Value:
        if not is_pointer(type):
            return assemble(b, self.packed_type(type), type, value)
        pointer = into_memory(value)
        if self._has_position(type) and len(pointer.path) == 1 and pointer.path[0].is_literal(0):
            pointer = Pointer(pointer.root)
        address = pointer.address(b)
        # On Vulkan a whole buffer has a type of its own, which no part of a buffer shares.
        inner = pointer.path and address.type.space in ir.HOST_VISIBLE and address.type.element.kind in _AGGREGATES
        if address.type is not self.packed_type(type) or inner or pointer.is_transposed:
            raise SourceError(
                f"this {type} leads to a part of a buffer or array, or was cast, so it cannot be chosen at run time "
                "or leave the file; use the whole and an index"
            )
        return address

    def unpack(self, b: Builder, type: SourceType, value: Value) -> AnyPointer | list[Value]:
        if is_pointer(type):
            return Pointer(value, (ZERO,) if self._has_position(type) else ())
        b.count(len(scalar_types(type)))
        scalars = []
        for place in Pointer(value).scalars(type):
            part = value
            for index in place.path:
                part = b.extract(part, index.literal)
            scalars.append(part)
        return scalars
