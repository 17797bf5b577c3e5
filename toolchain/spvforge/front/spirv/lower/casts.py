"""Memory behind a pointer that was cast to another type, which is how LLVM writes most arithmetic on addresses.

Such a pointer is a `BytePointer`: a number of bytes from its root. The layout of the root turns that back into a path
to a scalar. An access that is narrower than that scalar shifts its bits, and one that is wider is made in two halves.
"""

import math
from collections.abc import Iterator, Sequence

from spvforge.diagnostics import SourceError
from spvforge.front.spirv.lower import integers, layouts, pointers
from spvforge.front.spirv.lower.pointers import BytePointer, Pointer, into_memory
from spvforge.front.spirv.lower.types import details
from spvforge.front.syntax.types import SourceType, integer_type
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.layout import footprint
from spvforge.ir.nodes import Value, constant, part_at, signed, undefined

_SEARCH_DEPTH = 6  # of the arithmetic that is searched for factors of two
_MOST_USEFUL_ZEROS = 7  # no scalar or vector has more than 2^7 bytes


class _PaddingError(SourceError):
    """No scalar lies at a place."""


class _FourthLaneError(_PaddingError):
    """The place is the fourth lane of a variable's vector of three, which has one only in a kernel for OpenCL."""


def _refusal(what: str, kind: type[SourceError] = SourceError) -> SourceError:
    return kind(f"this goes through a pointer that was cast, and {what}; that is not supported")


def _outside() -> SourceError:
    return _refusal("leads to padding or outside its variable", _PaddingError)


# Layouts


def _root_layout(pointer: Pointer) -> ir.Type:
    return layouts.c_layout(pointer.declared) if pointer.declared else pointer.root.type.element


def _offsets(struct: ir.Type) -> tuple[int, ...]:
    if struct.offsets is None:
        raise _refusal("leads into a struct that has no layout")
    return struct.offsets


def _stride(array_or_vector: ir.Type) -> int:
    return array_or_vector.stride or footprint(array_or_vector.element).size


# From a path to bytes


def _trailing_zeros(value: Value, depth: int = _SEARCH_DEPTH) -> int:
    """How many of an integer's lowest bits are known to be zero."""
    if value.op == "const":
        lowest_set = value.literal & -value.literal
        return lowest_set.bit_length() - 1 if lowest_set else value.type.bits
    if depth == 0:
        return 0

    def zeros(operand: Value) -> int:
        return _trailing_zeros(operand, depth - 1)

    match value.op, value.args:
        case "sext" | "zext", [x]:
            return zeros(x)
        case "add" | "sub" | "or", [x, y]:
            return min(zeros(x), zeros(y))
        case "select", [_, x, y]:
            return min(zeros(x), zeros(y))
        case "and", [x, y]:
            return max(zeros(x), zeros(y))
        case "mul", [x, y]:
            return zeros(x) + zeros(y)
        case "shl", [x, amount] if amount.op == "const":
            return zeros(x) + amount.literal
        case "ashr" | "lshr", [x, amount] if amount.op == "const":
            return max(0, zeros(x) - amount.literal)
    return 0


def moved(b: Builder, at: BytePointer, count: Value, size: int) -> BytePointer:
    """`at`, moved by `count` times `size` bytes."""
    if size == 0:
        return at
    if count.op == "const":
        return at.plus(signed(count) * size)
    # Factors of two go from the count to the size: the larger the unit, the more is known of where the pointer leads.
    zeros = min(_trailing_zeros(count), _MOST_USEFUL_ZEROS, count.type.bits - 1)
    count = b.resize(b("ashr", count, zeros), at.units.type, signed=True)
    size <<= zeros
    unit = math.gcd(at.unit, size)
    units = b("add", b("mul", at.units, at.unit // unit), b("mul", count, size // unit))
    return at._replace(units=units, unit=unit)


def into_part(b: Builder, at: BytePointer, layout: ir.Type, index: Value) -> BytePointer:
    """From the start of a `layout` to the start of one of its members or elements."""
    if layout.kind == "struct":
        return at.plus(_offsets(layout)[index.literal])
    return moved(b, at, index, _stride(layout))


def in_bytes(b: Builder, pointer: Pointer, index_type: ir.Type) -> BytePointer:
    """The same place, counted in bytes from the root."""
    at = BytePointer(pointer._replace(path=()), constant(index_type, 0))
    layout = _root_layout(pointer)
    for index in pointer.path:
        at = into_part(b, at, layout, index)
        layout = part_at(layout, index)
    return at


# From bytes to a path


def _split_element(b: Builder, at: BytePointer, stride: int) -> tuple[Value, BytePointer]:
    """The index of the element that `at` lies in, and the offset within that."""
    index_type = at.units.type
    if at.unit % stride == 0:
        index = b("add", b("mul", at.units, at.unit // stride), at.bytes // stride)
        return index, BytePointer(at.start, constant(index_type, 0), unit=0, bytes=at.bytes % stride)
    unit = math.gcd(at.unit, stride)
    units = b("add", b("mul", at.units, at.unit // unit), at.bytes // unit)
    units_per_element = constant(index_type, stride // unit)
    within = BytePointer(at.start, compound.modulo(b, units, units_per_element), unit, at.bytes % unit)
    return compound.floor_divide(b, units, units_per_element), within


def _split_member(at: BytePointer, struct: ir.Type) -> tuple[Value, BytePointer]:
    """The index of the member that `at` lies in, and the offset within that."""
    offsets = _offsets(struct)
    if not at.is_static:
        if offsets != (0,):
            raise _refusal("leads to a member of a struct that is chosen at run time")
        return constant(ir.I32, 0), at
    started = [(start, member) for member, start in enumerate(offsets) if start <= at.bytes]
    if not started:
        raise _outside()
    start, member = max(started)
    return constant(ir.I32, member), at.plus(-start)


def _require_inside(at: BytePointer, layout: ir.Type, room: int) -> None:
    """Refuses an offset that may lie outside a `layout`. The offset's dynamic part is known to be below `room`."""
    if layout.kind == "struct" or (layout.kind == "array" and not layout.count):
        return  # a struct leaves the check to its members, and a runtime array has no end
    size = layout.count * _stride(layout) if layout.kind == "array" else footprint(layout).size
    if not at.is_static and room > size:
        raise _refusal("may lead to padding")
    if at.is_static and not 0 <= at.bytes < size:
        raise _outside()


def _require_lane(vector: Pointer, index: Value) -> None:
    """Refuses the fourth lane of a vector of three in a variable. Its layout has room for that, but its memory not."""
    root = vector.root
    is_variable = root.op in ("variable", "global") and root.type.space not in ir.HOST_VISIBLE
    if not is_variable or vector.held().count != 3:
        return
    if index.op != "const":
        raise _refusal("may lead past a vector of three")
    if index.literal >= 3:
        raise _refusal("may lead past a vector of three", _FourthLaneError)


def _located(b: Builder, at: BytePointer, wanted: ir.Type | None = None) -> BytePointer:
    """The same place, counted from the scalar that it lies in; or from a part of the layout `wanted` that it starts."""
    layout = _root_layout(at.start)
    room = 0  # the stride of the last array or vector on the way
    _require_inside(at, layout, room)
    while not layout.bits and not (layout is wanted and at.is_at_start):
        if layout.kind == "struct":
            index, at = _split_member(at, layout)
        else:
            room = _stride(layout)
            if room == 0:
                raise _refusal("leads into an array of empty structs")
            index, at = _split_element(b, at, room)
        if layout.kind == "vector":
            _require_lane(at.start, index)
        at = at._replace(start=at.start._replace(path=(*at.start.path, index)))
        layout = part_at(layout, index)
        _require_inside(at, layout, room)
    if at.start.held() is ir.BOOL:
        raise _refusal("leads to a boolean")
    return at


def settled(b: Builder, at: BytePointer, type: SourceType) -> Pointer | BytePointer:
    """A plain pointer, if a `type` or a scalar as wide is known to start at `at`. Otherwise `at`."""
    try:
        found = _located(b, at, layouts.c_layout(type))
    except SourceError:  # which matters only once memory is touched
        return at
    held = found.start.held()
    is_other_scalar = held.bits and held.bits != type.bits
    if is_other_scalar or not found.is_at_start:
        return at
    return found.start._replace(was_cast=True)


# Loads, stores and copies


def _first_bit(b: Builder, found: BytePointer, bits: int) -> Value | None:
    """At which bit of its scalar an access of `bits` starts. None unless it is known to end in that scalar too."""
    held = ir.integer(found.start.held().bits)
    known_alignment_in_bits = 8 * math.gcd(found.unit, found.bytes)
    if held.bits < bits or known_alignment_in_bits % bits:
        if found.start.volatile:
            raise _refusal("splits a volatile access")
        return None
    return b("add", b("mul", b.resize(found.units, held), found.unit * 8), found.bytes * 8)


def _load_scalar(b: Builder, pointer: Pointer, bits: int) -> Value:
    """The whole scalar at `pointer`, as an integer."""
    return pointers.load(b, pointer, integer_type(bits), [ir.integer(bits)])[0]


def _load_bits(b: Builder, at: BytePointer, bits: int) -> Value:
    found = _located(b, at)
    shift = _first_bit(b, found, bits)
    if shift is None:
        half = bits // 2
        low = _load_bits(b, at, half)
        high = _load_bits(b, at.plus(half // 8), half)
        return integers.join(b, [low, high])
    whole = _load_scalar(b, found.start, shift.type.bits)
    return b.resize(b("lshr", whole, shift), ir.integer(bits))


def _store_bits(b: Builder, at: BytePointer, value: Value) -> None:
    bits = value.type.bits
    found = _located(b, at)
    shift = _first_bit(b, found, bits)
    if shift is None:
        half = bits // 2
        low, high = integers.split(b, value, ir.integer(half))
        _store_bits(b, at, low)
        _store_bits(b, at.plus(half // 8), high)
        return
    held = shift.type
    if held.bits > bits:
        if found.start.root.type.space not in (ir.FUNCTION, ir.PRIVATE):  # others may be writing the rest of it
            raise _refusal(f"may write a part of a scalar of {held.bits} bits in shared memory")
        old = _load_scalar(b, found.start, held.bits)
        value = integers.insert_field(b, old, b.resize(value, held), shift, constant(ir.I32, bits))
    pointers.store(b, found.start, integer_type(held.bits), [value])


def _scalar_places(at: BytePointer, layout: ir.Type) -> Iterator[BytePointer]:
    if layout.bits:
        yield at
    for i in range(layout.count):
        start = _offsets(layout)[i] if layout.kind == "struct" else i * _stride(layout)
        yield from _scalar_places(at.plus(start), layout.part(i))


def _places(b: Builder, at: BytePointer, type: SourceType, scalars: Sequence[ir.Type]) -> Iterator[BytePointer]:
    """Where each scalar of a `type` at `at` lies."""
    if ir.BOOL in scalars or details(type).form == "matrix":
        raise _refusal("takes its memory for a boolean or a matrix")
    b.count(len(scalars))
    return _scalar_places(at, layouts.c_layout(type))


def load(b: Builder, at: BytePointer, type: SourceType, wanted: Sequence[ir.Type]) -> list[Value]:
    """Loads the scalars of a `type`. `wanted` has their types."""
    values = []
    for i, (place, scalar) in enumerate(zip(_places(b, at, type, wanted), wanted)):
        try:
            values.append(b.convert("bitcast", _load_bits(b, place, scalar.bits), scalar))
        except _FourthLaneError:
            is_last_of_four = len(wanted) == 4 and i == 3
            if not is_last_of_four:
                raise
            values.append(undefined(scalar))  # nothing can have been stored there
    return values


def store(b: Builder, at: BytePointer, type: SourceType, values: Sequence[Value]) -> None:
    into_memory(at.start, writes=True)  # refuses memory that can only be read
    for place, value in zip(_places(b, at, type, [value.type for value in values]), values):
        if value.op != "undef":
            _store_bits(b, place, b.bits(value))


def copy(b: Builder, target: BytePointer, source: BytePointer, size: int) -> None:
    """Copies `size` bytes, in whole scalars of the target where it can. The target's padding stays as it is."""
    into_memory(target.start, writes=True)  # refuses memory that can only be read
    b.count(size)
    parts = []
    position = 0
    while position < size:
        try:
            found = _located(b, target.plus(position))
        except _PaddingError:
            position += 1
            continue
        width = ir.size_of(found.start.held())
        if not found.is_at_start or position + width > size:
            width = 1
        parts.append((target.plus(position), _load_bits(b, source.plus(position), width * 8)))
        position += width
    for place, value in parts:
        _store_bits(b, place, value)
