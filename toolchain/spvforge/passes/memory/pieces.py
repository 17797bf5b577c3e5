"""Reaches a scalar in memory that holds others, for the memory and the targets in which a pointer cannot be cast.

A wider scalar is joined from several, and a narrower one is shifted out of the one that it lies in.
"""

import math
from collections.abc import Callable, Collection, Iterable
from functools import partial, reduce

from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.attributes import Update
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, aggregate, constant
from spvforge.ir.types import BUFFER, I32, VOID, WORKGROUP, Type

Visit = Callable[[Value | None, Value], Values]  # given a pointer to a scalar, and the index of a piece of that


def element_for(scalars: Collection[Type], atomics: Iterable[Type] = ()) -> Type:
    """What to declare memory as, if it is accessed as `scalars`, and atomically as `atomics`."""
    if len(scalars) == 1:
        return next(iter(scalars))
    widths = {scalar.bits for scalar in scalars}
    return types.integer(widths.pop() if len(widths) == 1 else max([32, *(scalar.bits for scalar in atomics)]))


def retyped(memory: Value, element: Type) -> Value:
    """A variable or global with the same bytes, as an array of `element`."""
    size, width = types.size_of(memory.type.element), types.size_of(element)
    count = -(-size // width) if memory.type.element.kind == "array" else max(1, -(-size // width))
    type = types.elements_pointer(element, count, memory.type.space)
    if not memory.args:
        return Value(memory.op, type, (), memory.attr, memory.at)
    data = bytearray(count * width)
    _put(data, 0, memory.args[0])
    parts = [constant(element, int.from_bytes(data[at : at + width], "little")) for at in range(0, len(data), width)]
    return Value(memory.op, type, (aggregate(type.element, parts),), memory.attr, memory.at)


def _put(data: bytearray, start: int, content: Value) -> None:
    type = content.type
    if content.op == "const":
        data[start : start + types.size_of(type)] = content.literal.to_bytes(types.size_of(type), "little")
    for i, part in enumerate(content.args):
        _put(data, start + (types.offsets_of(type)[i] if type.kind == "struct" else i * types.stride_of(type)), part)


def access(b: Builder, old: Value, memory: Value, index: Value, operands: Values) -> Value:
    """Does the load, store or atomic `old` to `memory`, at an `index` that counts scalars of its own type."""
    scalar = old.args[0].type.element
    width = math.gcd(types.size_of(scalar), _grain(memory.type.element))
    count = types.size_of(scalar) // width
    if count == 1:
        found = _descend(b, memory, index, width, partial(_within, b, old, scalar, operands))
        return found[0] if found else old
    if old.op not in ("load", "store") and (old.op != "atomic_load" and old.attr != Update("exchange")):
        raise SourceError(f"an atomic of {scalar.bits} bits needs memory of its width, and this holds narrower scalars")
    piece, whole = types.integer(8 * width), types.integer(scalar.bits)
    parts = []
    for i in range(count):
        given = [b.resize(b("lshr", b.bits(operand), i * piece.bits), piece) for operand in operands]
        place = b("add", b("mul", index, count), i)
        found = _descend(b, memory, place, width, partial(_within, b, old, piece, given))
        parts += [b("shl", b.resize(part, whole), i * piece.bits) for part in found]
    return b.convert("bitcast", reduce(partial(b, "or"), parts), scalar) if parts else old


def _grain(type: Type) -> int:
    """The most bytes that never straddle two scalars of a `type`, if they start at a multiple of their number."""
    if type.kind == "struct":
        return math.gcd(*types.offsets_of(type), *map(_grain, type.members))
    return types.size_of(type) if type.bits else math.gcd(types.stride_of(type), _grain(type.element))


def _descend(b: Builder, pointer: Value, index: Value, width: int, visit: Visit) -> Values:
    """Visits the scalar that the piece `index` lies in. Each piece has `width` bytes."""
    type = pointer.type.element
    if type.bits:
        return visit(pointer, index)
    if type.kind != "struct":
        pieces = types.stride_of(type) // width
        if pieces.bit_count() == 1:
            element, rest = b("ashr", index, pieces.bit_length() - 1), b("and", index, pieces - 1)
        else:
            divisor = constant(index.type, pieces)
            element, rest = compound.floor_divide(b, index, divisor), compound.modulo(b, index, divisor)
        return _descend(b, b.access(pointer, element), rest, width, visit)
    members = [(start // width, i) for i, start in enumerate(types.offsets_of(type)) if types.size_of(type.part(i))]

    def among(rest: list[tuple[int, int]]) -> Values:
        if len(rest) > 1:
            half = len(rest) // 2
            return b.if_(b("slt", index, rest[half][0]), partial(among, rest[:half]), partial(among, rest[half:]))
        start, i = rest[0]
        inner, member = b("sub", index, start), b.access(pointer, constant(I32, i))
        is_padding = b("uge", inner, types.size_of(type.part(i)) // width)
        b.count(1)
        return b.if_(is_padding, partial(visit, None, inner), partial(_descend, b, member, inner, width, visit))

    return among(sorted(members))


def _within(b: Builder, old: Value, scalar: Type, operands: Values, pointer: Value | None, index: Value) -> Values:
    """Does `old` to the `scalar` at `index` within the one that `pointer` leads to. None leads to padding."""
    if pointer is None:
        return [] if old.type is VOID else [constant(scalar, 0)]
    held = pointer.type.element
    if held is scalar:
        found = b.effect(old.op, VOID if old.type is VOID else held, (pointer, *operands), old.attr)
        return [] if old.type is VOID else [found]
    word, field = types.integer(held.bits), types.integer(scalar.bits)
    shift = b("mul", b.resize(index, word), scalar.bits)

    def part_of(whole: Value) -> Value:
        return b.convert("bitcast", b.resize(b("lshr", b.bits(whole), shift), field), scalar)

    def replaced(whole: Value | None, part: Value) -> Value:
        bits = b("shl", b.resize(b.bits(part), word), shift)
        if whole and word is not field:
            bits = b("or", bits, b("and", b.bits(whole), b.not_(b("shl", (1 << scalar.bits) - 1, shift))))
        return b.convert("bitcast", bits, held)

    def updated(whole: Value) -> Value:
        if old.op == "store":
            return replaced(whole, operands[0])
        found = part_of(whole)
        if old.op == "cmpxchg":
            return replaced(whole, b.select(b("eq", b.bits(found), b.bits(operands[0])), operands[1], found))
        return replaced(whole, compound.combine(b, old.attribute(Update).combiner, found, operands[0]))

    if old.op in ("load", "atomic_load"):
        return [part_of(b.effect(old.op, held, (pointer,)))]
    if old.op != "store":
        return [part_of(compound.update_atomically(b, pointer, updated))]
    if word is field or pointer.type.space not in (BUFFER, WORKGROUP):
        b.store(pointer, replaced(None if word is field else b.load(pointer), operands[0]))
    elif held is word:  # neighbours may be storing into the same word
        b.effect("atomic", word, (pointer, replaced(constant(word, -1), constant(field, 0))), Update("and"))
        b.effect("atomic", word, (pointer, replaced(None, operands[0])), Update("or"))
    else:
        compound.update_atomically(b, pointer, updated)
    return []
