"""Reads the bits of a row of scalars as scalars of another width. The first has the lowest bits."""

from collections.abc import Sequence

from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import Type, integer

_DEEPEST = 6


def _cut_from(piece: Value) -> tuple[Value, int] | None:
    """The integer that `repack` has cut `piece` from, and the bit at which it starts there."""
    bits = piece.args[0] if piece.op == "bitcast" else piece
    if bits.op != "trunc":
        return None
    whole = bits.args[0]
    return (whole.args[0], whole.args[1].literal) if whole.op == "lshr" and whole.args[1].op == "const" else (whole, 0)


def whole_of(pieces: Sequence[Value]) -> Value | None:
    """The integer that has just these pieces, if they were cut from one."""
    first = _cut_from(pieces[0])
    if first is None:
        return None
    whole, width = first[0], pieces[0].type.bits
    are_its_own = all(_cut_from(piece) == (whole, i * width) for i, piece in enumerate(pieces))
    return whole if are_its_own and whole.type.bits == width * len(pieces) else None


def repack(b: Builder, scalars: Sequence[Value], new: Type) -> list[Value]:
    old = scalars[0].type
    packed = []
    for start in range(0, len(scalars) * old.bits, new.bits):
        first, end = start // old.bits, (start + new.bits - 1) // old.bits + 1  # those that overlap this one
        if new.bits % old.bits == 0 and (whole := whole_of(scalars[first:end])):
            packed.append(b.convert("bitcast", whole, new))
            continue
        bits = constant(integer(new.bits), 0)
        for i in range(first, end):
            shift = i * old.bits - start
            piece = b.resize(b("lshr", b.bits(scalars[i]), max(0, -shift)), bits.type)
            bits = b("or", bits, b("shl", piece, max(0, shift)))
        packed.append(b.convert("bitcast", bits, new))
    return packed


def elements(b: Builder, value: Value) -> list[Value]:
    """The elements of a vector, or else the value alone."""
    return [b.extract(value, i) for i in range(value.type.count)] if value.type.kind == "vector" else [value]


def wider_index(b: Builder, index: Value, count: int) -> Value:
    """The index of the element that `count` narrow ones make, which start at `index`, a multiple of that power of two.

    A factor is divided where there is one, as a shift would hide from a driver which accesses are neighbours. So the
    bits that overflowed in a product stay in the index, and overflow again in the offset in bytes.
    """
    shift = count.bit_length() - 1

    def divided(value: Value, depth: int) -> Value | None:
        if value.op == "const":
            return b("ashr", value, shift) if value.literal % count == 0 else None
        if value.op == "and" and value.args[1] is constant(value.type, -count):
            return b("ashr", value.args[0], shift)
        if value.op == "shl" and value.args[1].op == "const" and value.args[1].literal >= shift:
            return b("shl", value.args[0], value.args[1].literal - shift)
        if value.op not in ("add", "sub", "mul") or not depth:
            return None
        x, y = value.args
        right = divided(y, depth - 1)
        if value.op == "mul":
            left = None if right else divided(x, depth - 1)
            return b("mul", left or x, right or y) if left or right else None
        left = divided(x, depth - 1)
        return b(value.op, left, right) if left and right else None

    def quotient(value: Value, depth: int) -> Value:
        if exact := divided(value, _DEEPEST):
            return exact
        if value.op == "add" and depth and any(divided(term, _DEEPEST) for term in value.args):
            return b("add", *(quotient(term, depth - 1) for term in value.args))  # the other is a multiple too
        return b("ashr", value, shift)

    return quotient(index, _DEEPEST)
