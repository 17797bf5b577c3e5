"""Memory behind a pointer that was cast to another type, which is how LLVM writes most arithmetic on addresses.

Such a pointer is a number of bytes from its root. The layout of the root turns that back into a path.
"""

import math
from collections.abc import Iterator, Sequence

from spvforge.diagnostics import SourceError
from spvforge.front.spirv.lower import integers, layouts, pointers
from spvforge.front.spirv.lower.pointers import Offset, Pointer, into_memory
from spvforge.front.spirv.lower.types import details
from spvforge.front.syntax.types import SourceType, integer_type
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant, literal_or_zero, signed, undefined

_DEEPEST = 6  # of the arithmetic that is searched for factors of two


class _PaddingError(SourceError):
    """No scalar lies at a place."""


class _FourthLaneError(_PaddingError):
    """A variable's vector of three has a fourth lane only in a kernel for OpenCL."""


def _refusal(what: str, kind: type[SourceError] = SourceError) -> SourceError:
    return kind(f"this goes through a pointer that was cast, and {what}; that is not supported")


def _zero_bits(value: Value, depth: int = _DEEPEST) -> int:
    """How many of the lowest bits are known to be zero."""
    op, args = value.op, value.args
    if op == "const":
        return int((value.literal & -value.literal).bit_length() - 1 if value.literal else value.type.bits)
    if not depth or op not in ("add", "sub", "or", "and", "mul", "shl", "ashr", "lshr", "sext", "zext", "select"):
        return 0
    found = [_zero_bits(arg, depth - 1) for arg in args[op == "select" :]]
    if op in ("shl", "ashr", "lshr"):
        return max(0, found[0] + (args[1].literal if op == "shl" else -args[1].literal)) if args[1].op == "const" else 0
    return sum(found) if op == "mul" else max(found) if op == "and" else min(found)


def moved(b: Builder, at: Offset, count: Value, size: int) -> Offset:
    """By `count` times `size` bytes."""
    if count.op == "const" or not size:
        return at.plus(size and signed(count) * size)
    zeros = min(_zero_bits(count), 7, count.type.bits - 1)  # no scalar or vector has more than 128 bytes
    count, size = b.resize(b("ashr", count, zeros), at.units.type, signed=True), size << zeros
    unit = math.gcd(at.unit, size)
    return at._replace(units=b("add", b("mul", at.units, at.unit // unit), b("mul", count, size // unit)), unit=unit)


def _spacing(layout: ir.Type) -> tuple[int, ...]:
    """A struct's offsets, or else the stride."""
    if layout.kind != "struct":
        return (layout.stride or ir.natural_size_and_alignment(layout.element)[0],)
    if layout.offsets is None:
        raise _refusal("leads into a struct that has no layout")
    return layout.offsets


def into_part(b: Builder, at: Offset, layout: ir.Type, index: Value) -> Offset:
    spacing = _spacing(layout)
    return at.plus(spacing[index.literal]) if layout.kind == "struct" else moved(b, at, index, spacing[0])


def _layout(pointer: Pointer) -> ir.Type:
    return layouts.c_layout(pointer.declared) if pointer.declared else pointer.root.type.element


def offset_of(b: Builder, pointer: Pointer, index_type: ir.Type) -> Offset:
    at, layout = Offset(pointer._replace(path=()), constant(index_type, 0)), _layout(pointer)
    for index in pointer.path:
        at, layout = into_part(b, at, layout, index), layout.part(literal_or_zero(index))
    return at


def _divided(b: Builder, at: Offset, stride: int) -> tuple[Value, Offset]:
    """The element that `at` lies in, and the offset within that."""
    zero = constant(at.units.type, 0)
    if not at.unit % stride:
        index = b("add", b("mul", at.units, at.unit // stride), at.bytes // stride)
        return index, Offset(at.start, zero, 0, at.bytes % stride)
    unit = math.gcd(at.unit, stride)
    units, each = b("add", b("mul", at.units, at.unit // unit), at.bytes // unit), constant(zero.type, stride // unit)
    rest = Offset(at.start, compound.modulo(b, units, each), unit, at.bytes % unit)
    return compound.floor_divide(b, units, each), rest


def _require_inside(at: Offset, layout: ir.Type, room: int) -> None:
    """Of a part that has `room` bytes to itself. A struct leaves that to its members."""
    if layout.kind == "struct" or (layout.kind == "array" and not layout.count):
        return
    size = layout.count * _spacing(layout)[0] if layout.kind == "array" else ir.natural_size_and_alignment(layout)[0]
    if at.unit and room > size:
        raise _refusal("may lead to padding")
    if not at.unit and not 0 <= at.bytes < size:
        raise _refusal("leads to padding or outside its variable", _PaddingError)


def _member(at: Offset, layout: ir.Type) -> tuple[Value, Offset]:
    """The member that `at` lies in, and the offset within that."""
    offsets = _spacing(layout)
    if at.unit and offsets != (0,):
        raise _refusal("leads to a member of a struct that is chosen at run time")
    before = [(start, i) for i, start in enumerate(offsets) if start <= at.bytes or at.unit]
    if not before:
        raise _refusal("leads to padding or outside its variable", _PaddingError)
    start, member = max(before)
    return constant(ir.I32, member), at.plus(-start)


def _located(b: Builder, at: Offset, wanted: ir.Type | None = None) -> Offset:
    """The same place, counted from the scalar that it lies in, or from a part of the layout `wanted` that it starts."""
    layout, room = _layout(at.start), 0
    _require_inside(at, layout, room)
    while not layout.bits and (layout is not wanted or at.unit or at.bytes):
        if layout.kind == "struct":
            index, at = _member(at, layout)
        elif room := _spacing(layout)[0]:
            index, at = _divided(b, at, room)
        else:
            raise _refusal("leads into an array of empty structs")
        own = at.start.root.op in ("variable", "global") and at.start.root.type.space not in ir.HOST_VISIBLE
        if (
            own
            and layout.kind == "vector"
            and at.start.held().count == 3
            and (index.op != "const" or index.literal > 2)
        ):
            raise _refusal("may lead past a vector of three", _FourthLaneError if index.op == "const" else SourceError)
        at, layout = (
            at._replace(start=at.start._replace(path=(*at.start.path, index))),
            layout.part(literal_or_zero(index)),
        )
        _require_inside(at, layout, room)
    if at.start.held() is ir.BOOL:
        raise _refusal("leads to a boolean")
    return at


def settled(b: Builder, at: Offset, type: SourceType) -> Pointer | Offset:
    """A plain pointer, if a `type` or a scalar as wide is known to start there."""
    try:
        wanted = layouts.c_layout(type)
        found = _located(b, at, wanted)
    except SourceError:  # which matters only once memory is touched
        return at
    held = found.start.held()
    fits = held.bits == type.bits if held.bits else True
    return found.start._replace(was_cast=True) if fits and not found.unit and not found.bytes else at


def _scalars(at: Offset, layout: ir.Type) -> Iterator[tuple[Offset, ir.Type]]:
    if layout.bits:
        yield at, layout
    for i in range(layout.count):
        start = _spacing(layout)[i] if layout.kind == "struct" else i * _spacing(layout)[0]
        yield from _scalars(at.plus(start), layout.part(i))


def _within(b: Builder, found: Offset, bits: int) -> Value | None:
    """At which bit of its scalar an access starts, if it is known to end there too."""
    held = ir.integer(found.start.held().bits)
    if held.bits < bits or math.gcd(found.unit, found.bytes) * 8 % bits:
        if found.start.volatile:
            raise _refusal("splits a volatile access")
        return None
    return b("add", b("mul", b.resize(found.units, held), found.unit * 8), found.bytes * 8)


def _load_whole(b: Builder, pointer: Pointer, bits: int) -> Value:
    return pointers.load(b, pointer, integer_type(bits), [ir.integer(bits)])[0]


def _load_bits(b: Builder, at: Offset, bits: int) -> Value:
    found = _located(b, at)
    if shift := _within(b, found, bits):
        return b.resize(b("lshr", _load_whole(b, found.start, shift.type.bits), shift), ir.integer(bits))
    return integers.join(b, [_load_bits(b, half, bits // 2) for half in (at, at.plus(bits // 16))])


def _store_bits(b: Builder, at: Offset, value: Value) -> None:
    found, bits = _located(b, at), value.type.bits
    if not (shift := _within(b, found, bits)):
        for half, part in zip((at, at.plus(bits // 16)), integers.split(b, value, ir.integer(bits // 2))):
            _store_bits(b, half, part)
        return
    held = shift.type
    if held.bits > bits:
        if found.start.root.type.space not in (ir.FUNCTION, ir.PRIVATE):  # others may be writing the rest of it
            raise _refusal(f"may write a part of a scalar of {held.bits} bits in shared memory")
        old = _load_whole(b, found.start, held.bits)
        value = integers.insert_field(b, old, b.resize(value, held), shift, constant(ir.I32, bits))
    pointers.store(b, found.start, integer_type(held.bits), [value])


def _places(b: Builder, at: Offset, type: SourceType, scalars: Sequence[ir.Type]) -> Iterator[Offset]:
    if ir.BOOL in scalars or details(type).form == "matrix":
        raise _refusal("takes its memory for a boolean or a matrix")
    b.count(len(scalars))
    return (place for place, _ in _scalars(at, layouts.c_layout(type)))


def load(b: Builder, at: Offset, type: SourceType, wanted: Sequence[ir.Type]) -> list[Value]:
    values = []
    for place, scalar in zip(_places(b, at, type, wanted), wanted):
        try:
            values.append(b.convert("bitcast", _load_bits(b, place, scalar.bits), scalar))
        except _FourthLaneError:  # nothing can have been stored there
            if len(wanted) != 4 or len(values) != 3:
                raise
            values.append(undefined(scalar))
    return values


def store(b: Builder, at: Offset, type: SourceType, values: Sequence[Value]) -> None:
    into_memory(at.start, writes=True)
    for place, value in zip(_places(b, at, type, [value.type for value in values]), values):
        if value.op != "undef":
            _store_bits(b, place, b.bits(value))


def copy(b: Builder, target: Offset, source: Offset, size: int) -> None:
    """In the scalars of the target, whose padding stays as it is."""
    into_memory(target.start, writes=True)
    b.count(size)
    position, parts = 0, []
    while position < size:
        try:
            found = _located(b, target.plus(position))
        except _PaddingError:
            position += 1
            continue
        width = ir.size_of(found.start.held())
        width = 1 if found.unit or found.bytes or position + width > size else width
        parts.append((target.plus(position), _load_bits(b, source.plus(position), width * 8)))
        position += width
    for place, value in parts:
        _store_bits(b, place, value)
