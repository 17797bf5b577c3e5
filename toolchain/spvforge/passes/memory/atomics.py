"""Builds the atomic updates that a target has no instruction for, as compare-and-swap loops.

Needs inlined code. Afterwards each `atomic` is one that `is_native` accepts, and none is on memory that only one thread
uses.
"""

from collections.abc import Callable, Collection

from spvforge.ir.attributes import Update
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Function, Module, Value
from spvforge.ir.ops import ATOMIC
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import CONSTANT, FUNCTION, PRIVATE, PUSH_CONSTANT, UNIFORM, WORKGROUP

_INTEGER_UPDATES = ("add", "and", "or", "xor", "smin", "smax", "umin", "umax", "exchange")
_UNSHARED = (FUNCTION, PRIVATE, CONSTANT, PUSH_CONSTANT, UNIFORM, "Input", "Output")  # no one else writes these


class Atomics(Rewriter):
    def __init__(self, module: Module, is_native: Callable[[Value], bool], unshared: Collection[str]) -> None:
        super().__init__(module)
        self.is_native = is_native
        self.unshared = unshared

    def applies(self, function: Function) -> bool:
        return not ATOMIC.isdisjoint(function.ops)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        if old.op in ATOMIC and args[0].type.space in self.unshared:
            found = b.load(args[0])
            if old.op == "atomic":
                b.store(args[0], compound.combine(b, _combiner(old), found, args[1]))
            elif old.op == "cmpxchg":
                b.store(args[0], b.select(b("eq", b.bits(found), b.bits(args[1])), args[2], found))
            return found
        if old.op == "atomic" and not self.is_native(old):
            return compound.update_atomically(
                b, args[0], lambda found: compound.combine(b, _combiner(old), found, args[1])
            )
        return super().instruction(old, args)


def _combiner(atomic: Value) -> str:
    return atomic.attribute(Update).combiner


def _is_integer_update(atomic: Value) -> bool:
    return atomic.type.kind == "int" and _combiner(atomic) in _INTEGER_UPDATES


def for_spirv(module: Module) -> Atomics:
    def is_native(atomic: Value) -> bool:
        if atomic.type.bits < 32:  # `storage` does these to a whole word
            return atomic.type.kind == "int" and _combiner(atomic) in ("and", "or", "xor")
        if _combiner(atomic) == "fadd":
            return module.target.states(f"AtomicFloat{atomic.type.bits}AddEXT")
        return _is_integer_update(atomic)

    return Atomics(module, is_native, _UNSHARED)


def for_cpu(module: Module) -> Atomics:
    """One thread runs all of a workgroup."""
    return Atomics(module, _is_integer_update, (*_UNSHARED, WORKGROUP))
