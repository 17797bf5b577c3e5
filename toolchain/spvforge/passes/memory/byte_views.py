"""Removes the views of bytes as other scalars.

A kernel's own bytes that it views as one type are declared with that type. Other viewed bytes are held as the
narrowest integers that are accessed, and a wider access takes several.

Needs inlined code. Afterwards there is no `view`.
"""

from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.analysis.pointers import Origins, memory_of
from spvforge.ir.attributes import Update
from spvforge.ir.builder import Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Function, Value, instructions_in, root_of
from spvforge.ir.ops import MEMORY_ACCESS
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import Type


def _scalar(pointer: Value) -> Type:
    return pointer.type.element.element


def _retyped(function: Function) -> dict[Value, Value]:
    """The new form of each variable and global that is viewed."""
    values, origins = list(instructions_in(function.block)), Origins(function)
    used: dict[Value, set[Type]] = {memory_of(value): set() for value in values if value.op == "view"}
    for value in values:
        pointers = value.args if value.op in MEMORY_ACCESS or value.op in ("view", "call") else ()
        for pointer in (pointer for pointer in pointers if pointer.type.kind == "pointer"):
            for origin in origins.of(pointer):
                # A view itself is no use of the bytes, but a choice between them must keep its type.
                if memory_of(origin) in used and (value.op != "view" or origin is not root_of(pointer)):
                    used[memory_of(origin)].add(_scalar(origin))
    retyped = {}
    for memory, scalars in used.items():
        if memory.op in ("variable", "global") and not memory.args and scalars:
            held = scalars.pop() if len(scalars) == 1 else types.integer(min(scalar.bits for scalar in scalars))
            length = memory.type.element.count  # 0 for dynamic memory
            count = length and max(1, length // types.size_of(held))
            type = types.elements_pointer(held, count, memory.type.space)
            retyped[memory] = Value(memory.op, type, (), memory.attr, memory.at)
    return retyped


class ByteViews(Rewriter):
    def applies(self, function: Function) -> bool:
        return "view" in function.ops

    def function(self, old: Function) -> Function:
        new = super().function(old)
        if self.applies(new):
            raise SourceError(
                "this view cannot be chosen at run time; choose its shift instead",
                next(value.at for value in instructions_in(new.block) if value.op == "view"),
            )
        return new

    def body(self, old: Function, params: Values) -> Values:
        return self.body_with(_retyped(old), old, params)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        if old.op == "view":
            memory, shift = args[0].args
            if memory.op == "view":
                memory, earlier = memory.args[0].args
                shift = b("add", earlier, shift)
            if _scalar(memory) is _scalar(old) and shift.is_literal(0):
                return b.generic(memory)
            return b.pure("view", old.type, (b.access(memory, shift),))
        if old.op in MEMORY_ACCESS and root_of(args[0]).op == "view":
            return self._through_view(old, args[0], args[1:])
        return super().instruction(old, args)

    def _through_view(self, old: Value, pointer: Value, operands: Values) -> Value:
        b, (view, index) = self.b, pointer.args
        memory, shift = view.args[0].args
        scalar, piece = _scalar(view), _scalar(memory)
        count = scalar.bits // piece.bits
        first = b("add", b("udiv", shift, types.size_of(piece)), b("mul", index, count))
        addresses = [b.access(memory, b("add", first, i)) for i in range(count)]
        if scalar is piece:
            return b.effect(old.op, old.type, (addresses[0], *operands), old.attr)
        if old.op == "store":
            for i, address in enumerate(addresses):
                b.store(address, b.resize(b("lshr", b.bits(operands[0]), i * piece.bits), piece))
            return old
        if old.op == "load":
            parts = [b.resize(b.load(address), types.integer(scalar.bits)) for address in addresses]
            bits = parts[0]
            for i in range(1, count):
                bits = b("or", bits, b("shl", parts[i], i * piece.bits))
        elif count > 1:
            raise SourceError(f"this atomic needs memory of {scalar}, but its view is of memory that holds {piece}")
        elif old.op == "atomic":

            def update(found: Value) -> Value:
                combiner = old.attribute(Update).combiner
                return b.bits(compound.combine(b, combiner, b.convert("bitcast", found, scalar), operands[0]))

            bits = compound.update_atomically(b, addresses[0], update)
        else:
            bits = b.effect(old.op, piece, (addresses[0], *map(b.bits, operands)))
        return b.convert("bitcast", bits, scalar)
