"""SPIR-V's own values: composites as lists of scalars, and the flat and packed forms of those and of pointers."""

from collections.abc import Iterator, Sequence
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.lower.converter import Converter
from spvforge.front.spirv.lower import addresses, layouts
from spvforge.front.spirv.lower.pointers import Address, AnyPointer, Pointer, into_memory
from spvforge.front.spirv.lower.types import details, holds_pointer, is_pointer, scalar_types
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant, undefined

_AGGREGATES = ("array", "struct")


def scalars_of(value: Any) -> list[Value]:
    """The scalars of a lowered scalar or composite."""
    return [value] if isinstance(value, Value) else value


def stored_scalars(b: Builder, type: SourceType, value: Any) -> list[Value]:
    """Like `scalars_of`, for what may also be a pointer, as memory and composites hold it."""
    return [addresses.number(b, addresses.of_pointer(b, value))] if is_pointer(type) else scalars_of(value)


def from_scalars(type: SourceType, scalars: Sequence[Value]) -> Any:
    """Undoes `scalars_of` and `stored_scalars`."""
    if is_pointer(type):
        return Address(scalars[0], addresses.ZERO, addresses.space_of(type))
    return list(scalars) if type.kind in ("vector", "spirv") else scalars[0]


def ir_scalars(types: Converter, type: SourceType) -> list[ir.Type]:
    """The IR's type for each scalar of a `type`."""
    return [stored_type(types, each) for each in scalar_types(type)]


def stored_type(types: Converter, scalar: SourceType) -> ir.Type:
    if is_pointer(scalar):
        return addresses.layout_of(types, scalar)
    return layouts.laid_out(scalar, layouts.AS_STATED) if scalar.kind == "spirv" else types.scalar(scalar)


def assemble(b: Builder, whole: ir.Type, type: SourceType, scalars: Sequence[Value]) -> Value:
    """One value of the layout `whole`, from the scalars of a `type`."""
    if layouts.is_open(whole):
        raise SourceError(f"{type} has no fixed size, so it cannot be made as a value; pass a pointer to it")
    places = Pointer(undefined(whole)).scalars(type)
    by_path = {tuple(index.literal for index in place.path): value for place, value in zip(places, scalars)}
    filled = {path[:steps] for path in by_path for steps in range(len(path))}  # the parts that have any scalar

    def build(part: ir.Type, path: tuple[int, ...]) -> Value:
        if path in by_path and by_path[path].op != "undef":
            return b.resize(by_path[path], part) if by_path[path].type is ir.BOOL else by_path[path]
        if path not in filled:
            return constant(part, 0) if part.bits else undefined(part)
        return b.construct(part, [build(part.part(i), (*path, i)) for i in range(part.count)])

    return build(whole, ())


class SpirvValues:
    """The `Representation` of SPIR-V's types.

    An address travels as its two numbers, and a logical pointer as a pointer of the IR.
    """

    def __init__(self, types: Converter) -> None:
        self.types = types

    def flat_types(self, type: SourceType) -> list[ir.Type]:
        if not is_pointer(type):
            return ir_scalars(self.types, type)
        return [ir.I64, ir.I64] if addresses.is_address(self.types, type) else [self.packed_type(type)]

    def flatten(self, b: Builder, type: SourceType, value: Any) -> list[Value]:
        if not is_pointer(type):
            b.count(len(value))
            return list(value)
        if not addresses.is_address(self.types, type):
            return [self.pack(b, type, value)]
        address = addresses.of_pointer(b, value)
        return [address.base, address.offset]

    def unflatten(self, b: Builder, type: SourceType, flat: Iterator[Value]) -> AnyPointer | list[Value]:
        if not is_pointer(type):
            return [next(flat) for _ in range(details(type).scalars)]
        if addresses.is_address(self.types, type):
            return Address(next(flat), next(flat), addresses.space_of(type))
        return Pointer(next(flat))

    def packed_type(self, type: SourceType) -> ir.Type:
        found = details(type)
        if not is_pointer(type):
            return layouts.laid_out(type, layouts.AS_STATED)
        space = layouts.space_behind(found)
        if found.storage in ("CrossWorkgroup", "Generic"):
            return ir.pointer(layouts.elements_in_memory(self.types, found.element, space), space)
        if self.types.address_bits and holds_pointer(found.element):
            return ir.pointer(addresses.layout_of(self.types, found.element), space)
        return ir.pointer(layouts.in_memory(self.types, found.element, space), space)

    def pack(self, b: Builder, type: SourceType, value: Any) -> Value:
        if not is_pointer(type):
            return assemble(b, self.packed_type(type), type, value)
        if isinstance(value, Address):
            return b.pure("at", self.packed_type(type), (value.base, value.offset))
        pointer = into_memory(value)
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
            if details(type).storage in ("CrossWorkgroup", "Generic"):
                return addresses.start_of(b, value)._replace(space=addresses.space_of(type))
            return Pointer(value)  # until it is cast or moved, so that Vulkan too can follow its path
        b.count(len(scalar_types(type)))
        scalars = []
        for place in Pointer(value).scalars(type):
            part = value
            for index in place.path:
                part = b.extract(part, index.literal)
            scalars.append(part)
        return scalars
