"""Integer arithmetic that takes several instructions.

Where SPIR-V leaves a value undefined, as for a division by zero or a shift past the width, these give some value.
LLVM would trap, or take the code to be unreachable.
"""

from collections.abc import Sequence
from functools import reduce

from spvforge.ir import types
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import I8, I32, Type


def divisor(b: Builder, y: Value) -> Value:
    """`y`, or 1 in place of 0."""
    return b.select(b("eq", y, 0), 1, y)


def divide(b: Builder, x: Value, y: Value) -> Value:
    """Signed division. The lowest integer divided by -1 would trap too."""
    negates = b("eq", y, -1)
    return b.select(negates, b("sub", 0, x), b("sdiv", x, b.select(negates, 1, divisor(b, y))))


def remainder(b: Builder, x: Value, y: Value) -> Value:
    return compound.remainder(b, x, divisor(b, y))


def modulo(b: Builder, x: Value, y: Value) -> Value:
    """The remainder that has the sign of `y`."""
    rest = remainder(b, x, y)
    return b.select(b("and", b("ne", rest, 0), b("slt", b("xor", rest, y), 0)), b("add", rest, y), rest)


def shift(b: Builder, op: str, x: Value, amount: Value) -> Value:
    return b(op, x, b("and", b.resize(amount, x.type), x.type.bits - 1))


def add_with_carry(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    total = b("add", x, y)
    return total, b.resize(b("ult", total, x), x.type)


def saturate(b: Builder, op: str, x: Value, y: Value) -> Value:
    """A signed `add` or `sub` that stops at the ends of the type."""
    wrapped = b(op, x, y)
    signs = b("xor", x, y)
    overflows = b("slt", b("and", b.not_(signs) if op == "add" else signs, b("xor", wrapped, x)), 0)
    largest = (1 << (x.type.bits - 1)) - 1
    limit = b("xor", b("ashr", x, x.type.bits - 1), largest)  # the lowest integer if x is negative
    return b.select(overflows, limit, wrapped)


def add_unsigned_saturating(b: Builder, x: Value, y: Value) -> Value:
    return b("add", x, b("umin", y, b.not_(x)))


def _low_bits(b: Builder, type: Type, count: Value) -> Value:
    """A mask of the lowest `count` bits."""
    all_bits = constant(type, -1)
    return b.select(b("uge", count, type.bits), all_bits, b.not_(shift(b, "shl", all_bits, count)))


def insert_field(b: Builder, base: Value, field: Value, offset: Value, count: Value) -> Value:
    mask = shift(b, "shl", _low_bits(b, base.type, count), offset)
    return b("or", b("and", base, b.not_(mask)), b("and", shift(b, "shl", field, offset), mask))


def extract_field(b: Builder, base: Value, offset: Value, count: Value) -> Value:
    return b("and", shift(b, "lshr", base, offset), _low_bits(b, base.type, count))


def extract_signed_field(b: Builder, base: Value, offset: Value, count: Value) -> Value:
    mask = _low_bits(b, base.type, count)
    sign = b("xor", mask, b("lshr", mask, 1))
    return b("sub", b("xor", extract_field(b, base, offset, count), sign), sign)


def reverse_bits(b: Builder, x: Value) -> Value:
    """Swaps neighbouring bits, then pairs of them, and so on."""
    for width in (1 << step for step in range(x.type.bits.bit_length() - 1)):
        mask = ((1 << x.type.bits) - 1) // ((1 << width) + 1)  # 0x55..., 0x33..., 0x0F..., and so on
        x = b("or", b("and", b("lshr", x, width), mask), b("shl", b("and", x, mask), width))
    return x


def lowest_bit(b: Builder, x: Value) -> Value:
    """The position of the lowest bit that is set, or -1."""
    return b.select(b("eq", x, 0), -1, compound.count_trailing_zeros(b, x))


def highest_bit(b: Builder, x: Value) -> Value:
    """The position of the highest bit that is set, or -1."""
    return b("sub", x.type.bits - 1, b("ctlz", x))


def split(b: Builder, x: Value, part: Type) -> list[Value]:
    """Cuts an integer into narrower ones, the low bits first."""
    return [b.resize(b("lshr", x, at), part) for at in range(0, x.type.bits, part.bits)]


def join(b: Builder, parts: Sequence[Value]) -> Value:
    """Undoes `split`."""
    bits = parts[0].type.bits
    type = types.integer(bits * len(parts))
    placed = (b("shl", b.resize(part, type), i * bits) for i, part in enumerate(parts))
    return reduce(lambda x, y: b("or", x, y), placed)


def dot(b: Builder, xs: Sequence[Value], ys: Sequence[Value], x_signed: bool, y_signed: bool, type: Type) -> Value:
    """The dot product, computed in `type`. A lone i32 holds four bytes."""
    if len(xs) == 1 and xs[0].type is I32:
        xs = split(b, xs[0], I8)
        ys = split(b, ys[0], I8)
    products = (b("mul", b.resize(x, type, x_signed), b.resize(y, type, y_signed)) for x, y in zip(xs, ys))
    return reduce(lambda x, y: b("add", x, y), products)
