"""Addresses, loads and stores through memrefs, and the memory that a kernel declares for itself."""

from collections.abc import Sequence
from typing import Any

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower.converter import Converter, MemRef, unknowns
from spvforge.front.lower.layouts import strided_layout
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.attributes import Global
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value


def position(b: Builder, memref: MemRef, indices: Sequence[Value]) -> Value:
    """An element's distance from the base, in elements."""
    total = memref.offset
    for index, stride in zip(indices, memref.strides):
        total = b.binary("add", total, b.binary("mul", index, stride))
    return total


def from_memory(b: Builder, value: Value, scalar: ir.Type) -> Value:
    """A `scalar`, from what memory holds for it. That is a byte for an `i1`."""
    return b("ne", value, 0) if scalar is ir.BOOL else value


def to_memory(b: Builder, value: Value) -> Value:
    return b.resize(value, ir.I8) if value.type is ir.BOOL else value


def _addresses(b: Builder, base: Value, at: Value, count: int) -> list[Value]:
    """Where the scalars lie of an element that has `count` of them."""
    b.count(count)
    first = b("mul", at, count)
    return [b.access(base, b("add", first, i)) for i in range(count)]


def load(b: Builder, types: Converter, element: SourceType, base: Value, at: Value) -> Any:
    """The element at position `at`."""
    scalar, count = types.scalars(element)
    if element.kind not in ("vector", "complex"):
        return from_memory(b, b.load(b.access(base, at)), scalar)
    return [from_memory(b, b.load(address), scalar) for address in _addresses(b, base, at, count)]


def store(b: Builder, value: Value | list[Value], base: Value, at: Value) -> None:
    if isinstance(value, Value):
        b.store(b.access(base, at), to_memory(b, value))
    else:
        for part, address in zip(value, _addresses(b, base, at, len(value))):
            b.store(address, to_memory(b, part))


def extent(type: SourceType) -> int:
    """How many elements a memref without `?` reaches over, from its base."""
    layout = strided_layout(type)
    if not layout or not type.element_count:
        return type.element_count
    reaches = [(size - 1) * (stride or 0) for size, stride in zip(type.dimensions, layout.strides)]
    offset = layout.offset or 0
    if offset + sum(reach for reach in reaches if reach < 0) < 0:
        raise SourceError(f"{type} reaches before the start of its memory")
    return 1 + offset + sum(reach for reach in reaches if reach > 0)


def allocate(b: Builder, types: Converter, type: SourceType, space: str) -> MemRef:
    """New memory in the Workgroup or Function space."""
    if unknowns(type):
        raise SourceError(
            f"a kernel cannot allocate {type}: SPIR-V needs a size that is known when compiling; "
            "allocate the largest size and take a subview, or pass the memory as an argument"
        )
    scalar, count = types.stored(type.element)
    pointer = ir.elements_pointer(scalar, max(1, extent(type) * count), space)
    if ir.size_of(pointer.element) > limits.LOCAL_MEMORY_BYTES:
        raise SourceError(f"{type} is larger than the limit of {limits.LOCAL_MEMORY_BYTES >> 20} MiB for local memory")
    base = b.variable(pointer.element) if space == ir.FUNCTION else Value("global", pointer, (), Global(), b.at)
    return types.memref(b, type, base, iter(()))
