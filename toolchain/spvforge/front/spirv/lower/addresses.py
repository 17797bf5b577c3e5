"""Memory behind an `Address`: a pointer of OpenCL, which is a number and is stepped in bytes.

Its type only tells what the next access takes the bytes for, in C's layout. `passes.memory.addresses` later finds the
buffer or variable that each access leads into.
"""

import math
from collections.abc import Iterator, Sequence

from spvforge.diagnostics import SourceError
from spvforge.front.lower.converter import Converter
from spvforge.front.spirv.lower import integers, layouts, pointers
from spvforge.front.spirv.lower.pointers import Address, AnyPointer, into_memory
from spvforge.front.spirv.lower.types import details, holds_pointer
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant, part_at

_LONGEST_UNROLLED_COPY = 64  # accesses
_WIDEST_COPY = 4  # bytes at a time; most memory holds scalars of that width
ZERO = constant(ir.I64, 0)


def is_address(types: Converter, pointer: SourceType) -> bool:
    """Whether all pointers of this type are addresses."""
    storage = details(pointer).storage
    if storage in ("Function", "Workgroup", "UniformConstant"):
        return bool(types.address_bits) and not layouts.is_opaque(details(pointer).element)
    return storage in ("CrossWorkgroup", "Generic")


def space_of(pointer: SourceType) -> str:
    storage = details(pointer).storage
    return ir.GENERIC if storage == "Generic" else layouts.space_behind(details(pointer))


def layout_of(types: Converter, type: SourceType) -> ir.Type:
    if types.address_bits != 64 and holds_pointer(type):
        raise SourceError("memory can hold a pointer only where addresses have 64 bits; compile for spirv64")
    if any(member.row_major for member in details(type).members):
        raise SourceError("a row-major matrix cannot be addressed in bytes")
    return layouts.c_layout(type)


def room_for(size: int, space: str) -> ir.Type:
    """A pointer to that many bytes. They are declared as the widest integers that fit, which aligns them."""
    width = math.gcd(size, 8)
    return ir.elements_pointer(ir.integer(8 * width), max(1, size // width), space)


def start_of(b: Builder, memory: Value) -> Address:
    """The address of a parameter's memory, a variable or a global."""
    return Address(b.pure("address", ir.I64, (memory,)), ZERO, memory.type.space)


def of_pointer(b: Builder, pointer: AnyPointer) -> Address:
    if isinstance(pointer, Address):
        return pointer
    plain = into_memory(pointer)
    layout = plain.root.type.element
    if plain.is_transposed or not layouts.is_as_in_c(layout):
        raise SourceError("this pointer was cast, and leads into memory that has no layout in bytes")
    address = start_of(b, plain.root)
    for index in plain.path:
        address = into_part(b, address, layout, index)
        layout = part_at(layout, index)
    return address._replace(volatile=plain.volatile)


def number(b: Builder, address: Address) -> Value:
    return b("add", address.base, address.offset)


def moved(b: Builder, address: Address, count: Value, size: int = 1) -> Address:
    """`address`, moved by `count` times `size` bytes."""
    distance = b("mul", b.resize(count, ir.I64, signed=True), size)
    grain = math.gcd(address.grain, distance.literal if distance.op == "const" else size)
    return address._replace(offset=b("add", address.offset, distance), grain=grain)


def into_part(b: Builder, address: Address, layout: ir.Type, index: Value) -> Address:
    """From the start of a `layout` to the start of one of its members or elements."""
    if layout.kind == "struct":
        return moved(b, address, constant(ir.I64, ir.offsets_of(layout)[index.literal]))
    return moved(b, address, index, ir.stride_of(layout))


def pointer_to(b: Builder, address: Address, type: ir.Type, skipped: int = 0) -> Value:
    """The IR's pointer to the `type` that starts `skipped` bytes past `address`."""
    return b.pure("at", ir.pointer(type, address.space), (address.base, b("add", address.offset, skipped)))


def _scalars(layout: ir.Type, start: int = 0) -> Iterator[tuple[ir.Type, int]]:
    if layout.bits:
        yield layout, start
    for i in range(layout.count):
        offset = ir.offsets_of(layout)[i] if layout.kind == "struct" else i * ir.stride_of(layout)
        yield from _scalars(layout.part(i), start + offset)


def _pieces(b: Builder, address: Address, layout: ir.Type, alignment: int) -> Iterator[list[Value]]:
    """For each scalar a pointer to it; or, if it may be misaligned, to the narrower integers that it is made of."""
    for scalar, start in _scalars(layout):
        size = ir.size_of(scalar)
        width = math.gcd(size, alignment, start)
        piece = scalar if width == size else ir.integer(8 * width)
        yield [pointer_to(b, address, piece, start + skipped) for skipped in range(0, size, width)]


def load(b: Builder, address: Address, layout: ir.Type, alignment: int, wanted: Sequence[ir.Type]) -> list[Value]:
    """Loads the scalars of a `layout`. `wanted` has their types."""
    b.count(len(wanted))
    values = []
    for pieces, scalar in zip(_pieces(b, address, layout, alignment), wanted):
        parts = [pointers.load_scalar(b, piece, address.volatile) for piece in pieces]
        values.append(pointers.from_memory(b, parts[0] if len(parts) == 1 else integers.join(b, parts), scalar))
    return values


def store(b: Builder, address: Address, layout: ir.Type, alignment: int, values: Sequence[Value]) -> None:
    pointers.require_writable(address.space)
    b.count(len(values))
    for pieces, value in zip(_pieces(b, address, layout, alignment), values):
        parts = [value] if len(pieces) == 1 else integers.split(b, b.bits(value), pieces[0].type.element)
        for piece, part in zip(pieces, parts):
            pointers.store_scalar(b, piece, part, address.volatile)


def copy(b: Builder, target: Address, source: Address, size: Value, alignment: int) -> None:
    """C's `memcpy`. Both addresses are multiples of `alignment`."""
    pointers.require_writable(target.space)

    def move(width: int, start: Value, stop: Value) -> None:
        """Copies the integers of `width` bytes that have the indices from `start` to `stop`."""
        type = ir.integer(8 * width)

        def move_one(index: Value, _: object = ()) -> None:
            value = pointers.load_scalar(b, pointer_to(b, moved(b, source, index, width), type), source.volatile)
            pointers.store_scalar(b, pointer_to(b, moved(b, target, index, width), type), value, target.volatile)

        if start.op == stop.op == "const" and stop.literal - start.literal <= _LONGEST_UNROLLED_COPY:
            b.count(stop.literal - start.literal)
            for index in range(start.literal, stop.literal):
                move_one(constant(ir.I64, index))
        else:
            b.for_((start, stop, constant(ir.I64, 1)), (), move_one, "ult")

    size = b.resize(size, ir.I64)
    width = math.gcd(alignment, _WIDEST_COPY)
    move(width, ZERO, b("udiv", size, width))
    if width > 1:
        move(1, b("and", size, -width), size)
