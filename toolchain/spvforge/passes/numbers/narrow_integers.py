"""Emulates the integer widths below 64 that a target has no arithmetic for.

    %1: i8 = add %0, 1    becomes    %1: i32 = and (add %0, 1), 255
    %2: i32 = sext %1                %2: i32 = ashr (shl %1, 24), 24

Such a value lives in the low bits of an `i32` or `i64`, with zeros above. Buffers that the target can store at the
narrow width keep their type, and are converted at each load and store.

Needs `storage`. Afterwards those widths appear only in such buffers, and in their loads and stores.
"""

from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Module, Value
from spvforge.ir.ops import INT_BINARY, INT_COMPARE, SIGNED
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BOOL, F16, HOST_VISIBLE, I32, I64, Type, scalars_in

_STAY_IN_RANGE = frozenset({"and", "or", "xor", "udiv", "urem", "lshr", "umin", "umax"})


class NarrowIntegers(Rewriter):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.native = {1, 32, 64, *(bits for bits in (8, 16) if self.target.allows(f"Int{bits}"))}

    def _is_narrow(self, type: Type) -> bool:
        return type.kind == "int" and type.bits not in self.native

    def applies(self, function: Function) -> bool:
        return any(map(self._is_narrow, function.scalars))

    def scalar_type(self, type: Type) -> Type:
        return (I32 if type.bits < 32 else I64) if self._is_narrow(type) else type

    def composite_type(self, old: Type) -> Type:
        return old if old.space in HOST_VISIBLE else super().composite_type(old)

    def body(self, old: Function, params: Values) -> Values:
        for before, after in zip(old.block.params, params):
            if old.kernel and before.type is not after.type:
                bits = min(scalar.bits for scalar in scalars_in(before.type))
                raise SourceError(f"passing {bits} bits by value needs the capability Int{bits}")
        # A caller in another module may leave anything in the high bits.
        cleaned = [
            self._wrap(after, before.type) if old.linkage == "export" else after
            for before, after in zip(old.block.params, params)
        ]
        return super().body(old, cleaned)

    def _wrap(self, value: Value, type: Type) -> Value:
        return self.b("and", value, (1 << type.bits) - 1) if self._is_narrow(type) else value

    def _signed(self, value: Value, type: Type) -> Value:
        spare = value.type.bits - type.bits
        return self.b("ashr", self.b("shl", value, spare), spare) if spare else value

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b, op, type = self.b, old.op, old.type
        source = old.args[-1].type if old.args else type
        if op == "vector_load" and self._is_narrow(type.element):
            loaded = b.effect(op, types.vector(args[0].type.element, type.count), args, old.attr)
            return b.resize(loaded, self.type(type))
        if op == "vector_store" and self._is_narrow(source.element):
            return b.effect(op, type, (args[0], b.resize(args[1], args[0].type.element)), old.attr)
        if not self._is_narrow(type) and not self._is_narrow(source):
            return super().instruction(old, args)
        container = self.type(type)
        if op == "ashr":  # the count has no sign
            args = (self._signed(args[0], source), args[1])
        elif op in SIGNED and op != "fptosi":
            args = tuple(self._signed(arg, source) for arg in args)
        if op in ("smulhi", "umulhi"):
            low = b("lshr", b("mul", *args), type.bits)
            spare = container.bits - type.bits
            return self._wrap(low if spare >= type.bits else b("or", low, b("shl", b(op, *args), spare)), type)
        if op in INT_BINARY or op in INT_COMPARE:
            return b(op, *args) if op in _STAY_IN_RANGE or type is BOOL else self._wrap(b(op, *args), type)
        if op == "ctlz":
            return b("sub", b(op, *args), container.bits - type.bits)
        if op in ("zext", "sext", "trunc"):
            resized = b.resize(args[0], container, op == "sext")
            return resized if op == "zext" else self._wrap(resized, type)
        if op in ("fptosi", "fptoui"):
            return self._wrap(b.convert(op, args[0], container), type)
        if op == "bitcast":  # between an emulated i16 and a native f16
            pair = types.vector(F16, 2)
            if type is F16:
                return b.extract(b.convert(op, args[0], pair), 0)
            return self._wrap(b.convert(op, b.construct(pair, args * 2), I32), type)
        if op == "load":
            return b.resize(b.load(args[0]), container)
        if op == "store":
            return b.effect(op, type, (args[0], b.resize(args[1], args[0].type.element)))
        return super().instruction(old, args)
