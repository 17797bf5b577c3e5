"""Holds arrays of `i4` and `i2` in bytes, with the first element in the lowest bits.

    store (access %m, %i), %x : i4     ->     atomic and (access %m, %i / 2), ~(15 << %shift)
                                              atomic or (access %m, %i / 2), %x << %shift

A store is atomic because neighbours may be storing into the same byte. Needs `small_floats`. Afterwards no array in
memory has such elements.
"""

from spvforge.ir import types
from spvforge.ir.attributes import Update
from spvforge.ir.builder import Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Function, Value, aggregate, constant
from spvforge.ir.ops import MEMORY_ACCESS
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I8, PACKED, Type

_COUNTED = ("new_buffer", "copy", "unique")  # their last operand is a buffer's number of elements


def _packed_in(pointer: Type) -> Type | None:
    """The element, if `pointer` leads to a packed array."""
    is_packed = pointer.kind == "pointer" and pointer.element.kind == "array" and pointer.element.element in PACKED
    return pointer.element.element if is_packed else None


def _is_packed_element(pointer: Value) -> bool:
    return pointer.op == "access" and _packed_in(pointer.args[0].type) is not None


def _pack(numbers: list[int], bits: int) -> bytes:
    count = 8 // bits
    rows = (numbers[start : start + count] for start in range(0, len(numbers), count))
    return bytes(sum(number << i * bits for i, number in enumerate(row)) for row in rows)


class PackedBits(Rewriter):
    def applies(self, function: Function) -> bool:
        return not PACKED.isdisjoint(function.scalars) and any(map(_packed_in, function.types))

    def composite_type(self, old: Type) -> Type:
        if element := _packed_in(old):
            return types.elements_pointer(I8, -(-old.element.count * element.bits // 8), old.space)
        return old

    def unplaced(self, old: Value) -> Value:
        element = _packed_in(old.type)
        if not element or old.op != "global" or not old.args:
            return super().unplaced(old)
        type, data = self.type(old.type), _pack([part.literal for part in old.args[0].args], element.bits)
        return Value(old.op, type, (aggregate(type.element, [constant(I8, byte) for byte in data]),), old.attr, old.at)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        if old.op in _COUNTED and (element := _packed_in((old.args[0] if old.op == "copy" else old).type)):
            in_byte = 8 // element.bits
            args = (*args[:-1], b("udiv", b("add", args[-1], in_byte - 1), in_byte))
        elif _is_packed_element(old):
            return self._place(old, 0)[0]
        elif old.args and _is_packed_element(old.args[0]):
            if old.op in MEMORY_ACCESS:
                return self._access(old, *self._place(old.args[0], 0), args[1:])
            if old.op in ("vector_load", "vector_store"):
                return self._access_vector(old, args[1:])
        return super().instruction(old, args)

    def _place(self, old: Value, step: int) -> tuple[Value, Value]:
        """The byte and the lowest bit of the element that lies `step` after the `access`."""
        b, bits = self.b, old.type.element.bits
        base, index = self.operands(old.args)
        index = b("add", index, step)
        shift = b("and", b("mul", b.resize(index, I8), bits), 7)
        return b.access(base, b("lshr", index, 1 if bits == 4 else 2)), shift

    def _load(self, type: Type, byte: Value, shift: Value) -> Value:
        return self.b.resize(self.b("lshr", self.b.load(byte), shift), type)

    def _store(self, value: Value, byte: Value, shift: Value) -> None:
        b = self.b
        b.effect("atomic", I8, (byte, b.not_(b("shl", (1 << value.type.bits) - 1, shift))), Update("and"))
        b.effect("atomic", I8, (byte, b("shl", b.resize(value, I8), shift)), Update("or"))

    def _access(self, old: Value, byte: Value, shift: Value, operands: Values) -> Value:
        b, type = self.b, old.args[0].type.element
        if old.op == "load":
            return self._load(type, byte, shift)
        if old.op == "store":
            self._store(operands[0], byte, shift)
            return old

        def element_of(whole: Value) -> Value:
            return b.resize(b("lshr", whole, shift), type)

        def update(whole: Value) -> Value:
            found = element_of(whole)
            if old.op == "cmpxchg":
                new = b.select(b("eq", found, operands[0]), operands[1], found)
            else:
                new = compound.combine(b, old.attribute(Update).combiner, found, operands[0])
            return b("xor", whole, b("shl", b.resize(b("xor", found, new), I8), shift))

        is_read = old.op == "atomic_load"
        return element_of(b.effect(old.op, I8, (byte,)) if is_read else compound.update_atomically(b, byte, update))

    def _access_vector(self, old: Value, operands: Values) -> Value:
        b, is_load = self.b, old.op == "vector_load"
        type, masks = (old.type, operands) if is_load else (operands[0].type, operands[1:])
        b.count(10 * type.count)

        def access(i: int) -> Values:
            def move() -> Values:
                if is_load:
                    return [self._load(type.element, *self._place(old.args[0], i))]
                self._store(b.extract(operands[0], i), *self._place(old.args[0], i))
                return []

            skipped = [constant(type.element, 0)] if is_load else []
            return b.if_(b.extract(masks[0], i), move, lambda: skipped) if masks else move()

        loaded = [value for i in range(type.count) for value in access(i)]
        return b.construct(type, loaded) if is_load else old
