"""Addresses, loads and stores through memrefs, and the memory that a kernel declares for itself."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower import layout_maps, long_vectors
from spvforge.front.lower.affine_maps import results_at
from spvforge.front.lower.converter import LIST_KINDS, Converter, MemRef
from spvforge.front.lower.layouts import as_map, layout_map, memory_type, strided_layout
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.analysis.ranges import Ranges
from spvforge.ir.attributes import Global
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant


def position(b: Builder, memref: MemRef, indices: Sequence[Value]) -> Value:
    """An element's distance from the base, in elements."""
    total = memref.offset
    if memref.map:
        indices = results_at(b, total.type, memref.map, [*indices, *memref.symbols])
    for index, stride in zip(indices, memref.strides):
        total = b.binary("add", total, b.binary("mul", index, stride))
    return total


def positions(
    b: Builder, memref: MemRef, indices: Sequence[Value], dimensions: Sequence[int], shape: Sequence[int]
) -> list[Value]:
    """The positions of a block that starts at `indices` and has `shape` along `dimensions`, in row-major order."""
    b.count(3 * math.prod(shape))
    if memref.map:
        offsets = (dict(zip(dimensions, place)) for place in product(*map(range, shape)))
        return [position(b, memref, [b("add", at, by.get(i, 0)) for i, at in enumerate(indices)]) for by in offsets]
    start = position(b, memref, indices)
    steps = [constant(start.type, 0)]
    for dimension, size in zip(dimensions, shape):
        steps = [b("add", step, b("mul", memref.strides[dimension], i)) for step in steps for i in range(size)]
    return [b("add", start, step) for step in steps]


def positions_in_row(b: Builder, memref: MemRef, indices: Sequence[Value], steps: Sequence[Value]) -> list[Value]:
    """The positions of the elements that lie `steps` further than `indices` along the last dimension."""
    b.count(4 * len(steps))
    if memref.map and indices:
        return [position(b, memref, [*indices[:-1], b("add", indices[-1], step)]) for step in steps]
    start = position(b, memref, indices)
    stride = memref.strides[-1] if memref.strides else 1
    return [b("add", start, b("mul", step, stride)) for step in steps]


def from_memory(b: Builder, value: Value, scalar: ir.Type) -> Value:
    """A `scalar`, from what memory holds for it. That is a byte for an `i1`, and for a narrow argument."""
    if value.type is scalar:
        return value
    return b("ne", value, 0) if scalar is ir.BOOL else compound.from_low_bits(b, value, scalar)


def to_memory(b: Builder, value: Value) -> Value:
    return b.resize(value, ir.I8) if value.type is ir.BOOL else value


def _addresses(b: Builder, base: Value, at: Value, count: int) -> list[Value]:
    """Where the scalars lie of an element that has `count` of them."""
    b.count(count)
    first = b("mul", at, count)
    return [b.access(base, b("add", first, i)) for i in range(count)]


def _address(b: Builder, base: Value, at: Value, count: int, lane: Value) -> Value:
    """One of `_addresses`."""
    return b.access(base, b("add", b("mul", at, count), b.resize(lane, at.type)))


def load(b: Builder, types: Converter, element: SourceType, base: Value, at: Value) -> Any:
    """The element at position `at`."""
    scalar, count = types.scalars(element)
    if element.kind not in LIST_KINDS:
        return from_memory(b, b.load(b.access(base, at)), scalar)
    if types.is_long(count):
        return long_vectors.computed(
            b, count, lambda i: from_memory(b, b.load(_address(b, base, at, count, i)), scalar)
        )
    return [from_memory(b, b.load(address), scalar) for address in _addresses(b, base, at, count)]


def store(b: Builder, value: Value | Sequence[Value], base: Value, at: Value) -> None:
    if isinstance(value, Value):
        b.store(b.access(base, at), to_memory(b, value))
    elif isinstance(value, long_vectors.LongVector):
        count, read = len(value), value.read
        long_vectors.sweep(b, count, (), lambda i, _: b.store(_address(b, base, at, count, i), to_memory(b, read(i))))
    else:
        for part, address in zip(value, _addresses(b, base, at, len(value))):
            b.store(address, to_memory(b, part))


def load_at(b: Builder, types: Converter, element: SourceType, memref: MemRef, indices: Sequence[Value]) -> Any:
    return load(b, types, element, memref.base, position(b, memref, indices))


def store_at(b: Builder, value: Value | Sequence[Value], memref: MemRef, indices: Sequence[Value]) -> None:
    store(b, value, memref.base, position(b, memref, indices))


def extent(type: SourceType) -> int:
    """How many elements a memref without `?` reaches over, from its base."""
    type = memory_type(type)
    layout = strided_layout(type)
    if not layout or not type.element_count:
        return type.element_count
    reaches = [(size - 1) * (stride or 0) for size, stride in zip(type.dimensions, layout.strides)]
    offset = layout.offset or 0
    if offset + sum(reach for reach in reaches if reach < 0) < 0:
        raise SourceError(f"{type} reaches before the start of its memory")
    return 1 + offset + sum(reach for reach in reaches if reach > 0)


def allocate(
    b: Builder,
    types: Converter,
    type: SourceType,
    space: str,
    operands: Sequence[Value] = (),
    ranges: Ranges | None = None,
) -> MemRef:
    """New memory in the Workgroup or Function space. `operands` are the dynamic sizes, and then the layout's symbols.

    It has room for the most that `ranges` allows them to be.
    """
    map, mapped = as_map(type), layout_map(type)
    dynamic = type.shape.count(None)
    bounds = [_as_integers(ranges.of(operand)) if ranges else (None, None) for operand in operands]
    bounds += [(None, None)] * (dynamic + map.symbols - len(bounds))
    most = (high if high is None else max(high, 0) for _, high in bounds)
    shape = [next(most) if size is None else size for size in type.shape]
    inputs = [*layout_maps.index_ranges(shape), *bounds[dynamic:]]
    extents = [0 if 0 in shape else layout_maps.extent_of(result, inputs) for result in map.results]
    if None in extents or len(operands) < dynamic:
        raise SourceError(
            f"a kernel cannot allocate {type}: SPIR-V needs a size that is known when compiling; "
            "allocate the largest size and take a subview, or pass the memory as an argument"
        )
    scalar, count = types.stored(type.element)
    pointer = ir.elements_pointer(scalar, max(1, math.prod(n or 0 for n in extents) * count), space)
    if ir.size_of(pointer.element) > limits.LOCAL_MEMORY_BYTES:
        raise SourceError(f"{type} is larger than the limit of {limits.LOCAL_MEMORY_BYTES >> 20} MiB for local memory")
    base = b.variable(pointer.element) if space == ir.FUNCTION else Value("global", pointer, (), Global(), b.at)
    if mapped:
        types.check_steps(type, map, inputs)
    return in_new_memory(b, types, type, base, operands, [types.index_constant(n or 0) for n in extents if mapped])


def in_new_memory(
    b: Builder, types: Converter, type: SourceType, base: Value, operands: Sequence[Value], extents: Sequence[Value]
) -> MemRef:
    """The memref of `type` in the new memory at `base`.

    `operands` are as for `allocate`. `extents` is the shape of the memory, for a layout that is not strided.
    """
    map, zero, given = as_map(type), types.index_constant(0), iter(operands)
    sizes = tuple([next(given) if size is None else types.index_constant(size) for size in type.shape])
    symbols = tuple([next(given, zero) for _ in range(map.symbols)])
    if layout_map(type):
        return MemRef(base, zero, sizes, types.row_major(b, extents), map, symbols)
    if not map.symbols:
        return types.memref(b, type, base, iter(operands))
    return _with_symbols(b, types, type, MemRef(base, zero, sizes, (types.index_constant(1),), map, symbols))


def _as_integers(ends: tuple[float, float]) -> layout_maps.Range:
    low, high = (end if isinstance(end, int) else None for end in ends)
    return low, high


def _with_symbols(b: Builder, types: Converter, type: SourceType, mapped: MemRef) -> MemRef:
    """The strided form of a memref whose map has one linear result."""
    rank = len(type.shape)
    corner = [types.index_constant(0)] * rank
    offset = position(b, mapped, corner)
    steps = [position(b, mapped, [*corner[:i], types.index_constant(1), *corner[i + 1 :]]) for i in range(rank)]
    strided = MemRef(mapped.base, offset, mapped.sizes, tuple([b("sub", step, offset) for step in steps]))
    return types.memref(b, type, mapped.base, iter(types.unknown_values(type, strided)))
