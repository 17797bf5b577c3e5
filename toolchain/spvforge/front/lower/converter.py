"""The one type converter: what a value of each source type is in the kernel IR.

A scalar is a Value. A vector or complex number is a list of scalars, in row-major order, but a long vector is a
LongVector. A memref is a MemRef. For any other kind of type, a dialect may bring a `Representation`.

Wherever values cross control flow or a call, they travel *flat*: as a plain sequence of Values. In a signature that
others see, each is *packed* into one Value.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower import layout_maps, long_vectors
from spvforge.front.lower.layouts import layout_map, memory_type, static_layout, strided_layout
from spvforge.front.syntax.affine import AffineMap
from spvforge.front.syntax.types import Size, SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant

LIST_KINDS = ("vector", "complex")
_BUILTIN_KINDS = ("int", "index", "float", "memref", *LIST_KINDS)


class MemRef(NamedTuple):
    """`base` points to an array of scalars. The rest are indices that count the memref's elements.

    `memory.position` finds an element under any layout. Only a view needs `strides`, which are those of the dimensions
    if the layout is strided. If not, they are those of the results of its `map`.
    """

    base: Value
    offset: Value
    sizes: tuple[Value, ...]
    strides: tuple[Value, ...]
    map: AffineMap | None = None
    symbols: tuple[Value, ...] = ()  # of the map


class Unknown(NamedTuple):
    """A `?` in a memref type."""

    role: str  # "size", "offset" or "stride"
    dimension: int


def unknowns(type: SourceType) -> list[Unknown]:
    """The `?`s of a memref's `memory_type`, in the order of the kernel ABI."""
    type = memory_type(type)
    layout = strided_layout(type)
    found = [Unknown("size", i) for i, size in enumerate(type.shape) if size is None]
    if layout:
        if layout.offset is None:
            found.append(Unknown("offset", 0))
        found += [Unknown("stride", i) for i, stride in enumerate(layout.strides) if stride is None]
    return found


def fits_in(number: int, bits: int) -> bool:
    """Whether `bits` can hold `number`, with a sign or without."""
    return -(1 << (bits - 1)) <= number < 1 << bits


def scalars_in_packed(b: Builder, value: Value) -> list[Value]:
    """The elements of a vector or array of the IR, or a scalar itself."""
    return [value] if value.type.bits else [b.extract(value, i) for i in range(value.type.count)]


def _static_parts(type: SourceType) -> tuple[Size, ...]:
    """A memref type's sizes, strides and symbols. The strides of a map travel, as they may be of a larger shape."""
    if map := layout_map(type):
        return (*type.shape, *[None] * (len(map.results) + map.symbols))
    return (*type.shape, *static_layout(type).strides)


class Representation(Protocol):
    """How a dialect's own values become flat and packed. In between, a lowered value may be any object but None."""

    def flat_types(self, type: SourceType) -> list[ir.Type]: ...

    def flatten(self, b: Builder, type: SourceType, value: Any) -> list[Value]: ...

    def unflatten(self, b: Builder, type: SourceType, flat: Iterator[Value]) -> Any:
        """Takes from `flat` as many values as `flatten` gave."""

    def packed_type(self, type: SourceType) -> ir.Type: ...

    def pack(self, b: Builder, type: SourceType, value: Any) -> Value: ...

    def unpack(self, b: Builder, type: SourceType, value: Value) -> Any: ...


FindRepresentation = Callable[["Converter", str], Representation | None]  # by the kind of type


class Converter:
    def __init__(
        self,
        index: ir.Type,
        api: str = "vulkan",
        has_kernels: bool = False,
        find_representation: FindRepresentation = lambda types, kind: None,
        address_bits: int = 0,
    ) -> None:
        self.address_bits = address_bits
        self.index = index
        self.api = api
        self.has_kernels = has_kernels
        self.has_vectors = False  # among the types so far
        self.has_long_vectors = True  # false in host code, whose passes know only lists
        self._find_representation = find_representation
        self._representations: dict[str, Representation | None] = dict.fromkeys(_BUILTIN_KINDS)

    @property
    def index_hint(self) -> str:
        """Ends a message about a number that is too large for an index."""
        return "; pass --index-bits 64" if self.index.bits < 64 else ""

    def representation(self, type: SourceType) -> Representation | None:
        """None unless the values of `type` are a dialect's own."""
        if type.kind not in self._representations:
            self._representations[type.kind] = self._find_representation(self, type.kind)
        return self._representations[type.kind]

    def scalar(self, type: SourceType) -> ir.Type:
        if type.kind == "index":
            return self.index
        if type.kind == "float":
            return ir.FLOATS[type.name]
        if type.kind == "int" and 0 < type.bits <= limits.INTEGER_BITS:
            return ir.integer(type.bits)
        hints = {
            "int": f"integers have 1 to {limits.INTEGER_BITS} bits",
            "tensor": "it is a tensor",
            "unranked_memref": "give it a rank",
        }
        raise SourceError(
            f"the type {type} is not supported here" + (f"; {hints[type.kind]}" if type.kind in hints else "")
        )

    def scalars(self, type: SourceType) -> tuple[ir.Type, int]:
        """The scalar type of a scalar, vector or complex type, and how many of them it has."""
        if type.kind not in LIST_KINDS:
            return self.scalar(type), 1
        if type.element_count > limits.VECTOR_ELEMENTS:
            raise SourceError(f"{type} is longer than the limit of {limits.VECTOR_ELEMENTS:,} elements")
        self.has_vectors |= type.kind == "vector"
        count = 2 if type.kind == "complex" else type.element_count
        return self.scalar(type.element), count

    def is_long(self, elements: int) -> bool:
        return elements > long_vectors.LONGEST_LIST and self.has_long_vectors

    def vector(self, b: Builder, lanes: Sequence[Value]) -> Any:
        """`lanes`, in the form that their number asks for."""
        return long_vectors.of(b, lanes) if self.is_long(len(lanes)) else list(lanes)

    def stored(self, type: SourceType) -> tuple[ir.Type, int]:
        """Like `scalars`, in memory, where an `i1` is a byte."""
        scalar, count = self.scalars(type)
        if scalar.bits not in (1, 2, 4, 8, 16, 32, 64) and scalar.kind == "int":
            raise SourceError(f"{scalar} works as a value but not in memory; store it as i{ir.size_of(scalar) * 8}")
        return (ir.I8 if scalar is ir.BOOL else scalar), count

    def passed(self, type: SourceType) -> tuple[ir.Type, int]:
        """Like `stored`, for what a host passes: a memref's elements, or a value, whose scalars never share a byte."""
        if type.kind == "memref":
            return self.stored(type.element)
        scalar, count = self.stored(type)
        return ir.held_as(scalar), count

    def index_constant(self, number: int) -> Value:
        if not fits_in(number, self.index.bits):
            raise SourceError(f"{number} does not fit in an index of {self.index.bits} bits{self.index_hint}")
        return constant(self.index, number)

    # Memrefs

    def memref(self, b: Builder, type: SourceType, base: Value, unknown: Iterator[Value]) -> MemRef:
        """The memref of `type` at `base`. `unknown` gives a value for each of its `unknowns`."""
        if through := layout_map(type):
            return self._mapped(b, type, through, self.memref(b, memory_type(type), base, unknown))

        def known(size: Size) -> Value:
            return next(unknown) if size is None else self.index_constant(size)

        self._check_extent(type)
        sizes = tuple(map(known, type.shape))
        layout = strided_layout(type)
        if layout:
            return MemRef(base, known(layout.offset), sizes, tuple(map(known, layout.strides)))
        return MemRef(base, known(0), sizes, self.row_major(b, sizes))

    def _mapped(self, b: Builder, type: SourceType, map: AffineMap, memory: MemRef) -> MemRef:
        """The memref of `type` that indexes `memory` through `map`. A `?` is the most whole tiles that fit there."""
        self.check_steps(type, map, layout_maps.index_ranges(type.shape))
        sizes = {i: self.index_constant(size) for i, size in enumerate(type.shape) if size is not None}
        for growth in layout_maps.growths(map, type.shape):
            period, first, step = (self.index_constant(n) for n in (growth.period, growth.first, growth.step))
            room = b("smax", b("sub", memory.sizes[growth.result], b("sub", first, step)), 0)
            size = b("mul", b("udiv", room, step), period)
            sizes[growth.dimension] = b("smin", sizes[growth.dimension], size) if growth.dimension in sizes else size
        unused = (self.index_constant(0),) * map.symbols
        return memory._replace(sizes=tuple(sizes[i] for i in range(len(sizes))), map=map, symbols=unused)

    def check_steps(self, type: SourceType, map: AffineMap, inputs: Sequence[layout_maps.Range]) -> None:
        if layout_maps.largest_step(map, inputs) >= 1 << self.index.bits - 1:
            raise SourceError(f"the layout of {type} overflows an index of {self.index.bits} bits{self.index_hint}")

    def _check_extent(self, type: SourceType) -> None:
        """Refuses a memref that an index cannot reach all of.

        An index counts scalars, and also those that a layout skips. A `?` is checked at the launch.
        """
        layout = None if layout_map(type) else strided_layout(type)
        steps = zip(type.shape, layout.strides) if layout else ()
        offset = (layout.offset or 0) if layout else 0
        reach = 1 + sum(max(stride or 0, 0) * max((size or 1) - 1, 0) for size, stride in steps)
        extent = max(type.element_count, reach + offset)
        if extent * self.stored(type.element)[1] > 1 << (self.index.bits - 1):
            raise SourceError(f"{type} has too many elements for an index of {self.index.bits} bits{self.index_hint}")

    def row_major(self, b: Builder, sizes: Sequence[Value]) -> tuple[Value, ...]:
        """The strides of the row-major layout."""
        strides = [constant(self.index, 1)]
        for size in reversed(sizes[1:]):
            strides.append(b.binary("mul", strides[-1], size))
        return tuple(reversed(strides[: len(sizes)]))

    def unknown_values(self, type: SourceType, memref: MemRef) -> list[Value]:
        """What `memref` has for each `?` of `type`, whose layout must be strided if it has any."""
        parts = {"size": memref.sizes, "offset": (memref.offset,), "stride": memref.strides}
        return [parts[role][dimension] for role, dimension in unknowns(type)]

    # Flat form. A memref's offset always travels, because sources exist whose types leave a dynamic one out. So do the
    # dynamic strides of the row-major layout: MLIR gives that type to the corner of a larger memref too.

    def flat_indices(self, type: SourceType, memref: MemRef) -> list[Value]:
        """What follows a memref's base in the flat form: its offset, and its dynamic sizes and strides."""
        values = zip((*memref.sizes, *memref.strides, *memref.symbols), _static_parts(type))
        return [memref.offset, *(value for value, static in values if static is None)]

    def from_flat(self, type: SourceType, base: Value, indices: Iterator[Value]) -> MemRef:
        """The memref at `base`, with what `flat_indices` gave."""
        self._check_extent(type)
        offset = next(indices)
        rank = len(type.shape)
        parts = tuple([next(indices) if n is None else self.index_constant(n) for n in _static_parts(type)])
        map = layout_map(type)
        end = rank + (len(map.results) if map else rank)
        return MemRef(base, offset, parts[:rank], parts[rank:end], map, parts[end:])

    def flat_types(self, types: Iterable[SourceType]) -> list[ir.Type]:
        flat = []
        for type in types:
            if type.kind == "memref":
                flat.append(ir.elements_pointer(self.stored(type.element)[0], 0, ir.GENERIC))
                flat += [self.index] * (1 + _static_parts(type).count(None))
            elif own := self.representation(type):
                flat += own.flat_types(type)
            else:
                scalar, count = self.scalars(type)
                flat += [ir.long_vector(scalar, count)] if self.is_long(count) else [scalar] * count
        return flat

    def flatten(self, b: Builder, types: Iterable[SourceType], values: Iterable[Any]) -> list[Value]:
        flat: list[Value] = []
        for type, value in zip(types, values):
            if type.kind == "memref":
                flat += (b.generic(value.base), *self.flat_indices(type, value))
            elif type.kind == "vector" and self.is_long(len(value)):
                flat.append(long_vectors.of(b, value).whole())
            elif type.kind in LIST_KINDS:
                b.count(len(value))
                flat += value
            elif own := self.representation(type):
                flat += own.flatten(b, type, value)
            else:
                flat.append(value)
        return flat

    def unflatten(self, b: Builder, types: Iterable[SourceType], flat: Iterable[Value]) -> list[Any]:
        remaining = iter(flat)
        values: list[Any] = []
        for type in types:
            if type.kind == "memref":
                values.append(self.from_flat(type, next(remaining), remaining))
            elif type.kind == "vector" and self.is_long(self.scalars(type)[1]):
                values.append(long_vectors.of_whole(b, next(remaining)))
            elif type.kind in LIST_KINDS:
                values.append([next(remaining) for _ in range(self.scalars(type)[1])])
            elif own := self.representation(type):
                values.append(own.unflatten(b, type, remaining))
            else:
                values.append(next(remaining))
        return values

    # Packed form: one value, for signatures that others see.

    def packed_type(self, type: SourceType) -> ir.Type:
        if own := self.representation(type):
            return own.packed_type(type)
        scalar, count = self.scalars(type)
        if count == 1:
            return scalar
        return ir.vector(scalar, count) if count <= 4 else ir.array(scalar, count, 0)

    def pack(self, b: Builder, type: SourceType, value: Any) -> Value:
        if own := self.representation(type):
            return own.pack(b, type, value)
        parts: list[Value] = list(value) if type.kind in LIST_KINDS else [value]
        return parts[0] if len(parts) == 1 else b.construct(self.packed_type(type), parts)

    def unpack(self, b: Builder, type: SourceType, value: Value) -> Any:
        if own := self.representation(type):
            return own.unpack(b, type, value)
        return self.vector(b, scalars_in_packed(b, value)) if type.kind in LIST_KINDS else value
