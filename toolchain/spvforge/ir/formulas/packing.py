"""Reads the bits of a row of scalars as scalars of another width. The first has the lowest bits."""

from collections.abc import Sequence

from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import Type, integer


def _cut_from(piece: Value) -> tuple[Value, int] | None:
    """The integer that `repack` has cut `piece` from, and the bit at which it starts there."""
    bits = piece.args[0] if piece.op == "bitcast" else piece
    if bits.op != "trunc":
        return None
    whole = bits.args[0]
    return (whole.args[0], whole.args[1].literal) if whole.op == "lshr" and whole.args[1].op == "const" else (whole, 0)


def whole_of(pieces: Sequence[Value]) -> Value | None:
    """The integer that has just these pieces, if they were cut from one."""
    whole, width = (_cut_from(pieces[0]) or (pieces[0], 0))[0], pieces[0].type.bits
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
    """Those of a vector, or else the value alone."""
    return [b.extract(value, i) for i in range(value.type.count)] if value.type.kind == "vector" else [value]
