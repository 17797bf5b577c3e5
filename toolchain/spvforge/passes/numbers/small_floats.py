"""Emulates the floats of 8, 6 and 4 bits: a value is its bits, and each op computes in `f32` and rounds once.

    %r = fadd %x, %y : f8E5M2     ->     %r = narrow(fadd widen(%x), widen(%y)) : i8

Six bits take an `i8`, whose others mean nothing. Afterwards none of these types is left.
"""

from spvforge.float_formats import FORMATS, Specials
from spvforge.ir import types
from spvforge.ir.attributes import FastMath, Update
from spvforge.ir.formulas import compound
from spvforge.ir.formulas.small_floats import SCALE_ARITHMETIC, narrow, scale_arithmetic, widen
from spvforge.ir.nodes import Function, Value
from spvforge.ir.ops import FLOAT_ARITHMETIC, FLOAT_COMPARE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import F32, F64, I8, I32, SMALL_FLOATS, Type, scalar_of
from spvforge.passes.numbers.half_floats import fused_to_odd, integer_to_odd, round_to_odd

_INSTRUCTIONS = 50  # that an op takes


class SmallFloats(Rewriter):
    def applies(self, function: Function) -> bool:
        return not SMALL_FLOATS.isdisjoint(function.scalars)

    def scalar_type(self, type: Type) -> Type:
        if type not in SMALL_FLOATS:
            return type
        return types.integer(4) if type.bits == 4 else I8

    def _widened(self, value: Value, type: Type) -> Value:
        """As an `f32` that rounds to a small float just as `value` would."""
        if type in SMALL_FLOATS:
            return widen(self.b, self.b.resize(value, I32), FORMATS[type.name])
        return round_to_odd(self.b, value) if type is F64 else self.b.convert("fpext", value, F32)

    def _rounded(self, value: Value, type: Type) -> Value:
        if type in SMALL_FLOATS:
            self.b.count(_INSTRUCTIONS)
            return self.b.resize(narrow(self.b, value, FORMATS[type.name]), self.type(type))
        return self.b.convert("fpext" if type is F64 else "fptrunc", value, type)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b, op, type = self.b, old.op, scalar_of(old.type)
        source = scalar_of(old.args[0].type) if old.args else type
        if source not in SMALL_FLOATS and type not in SMALL_FLOATS:
            return super().instruction(old, args)
        if op in ("fneg", "fabs") and (format := FORMATS[type.name]).sign and format.specials != Specials.SIGN_IS_NAN:
            return b("xor", args[0], format.sign) if op == "fneg" else b("and", args[0], format.sign - 1)
        if op in SCALE_ARITHMETIC and (format := FORMATS[type.name]).is_scale:
            return b.resize(scale_arithmetic(b, op, b.resize(args[0], I32), b.resize(args[1], I32), format), I8)
        if op == "fma":
            return self._rounded(fused_to_odd(b, *(self._widened(arg, source) for arg in args)), type)
        if op in FLOAT_ARITHMETIC or op in FLOAT_COMPARE:
            flags = FastMath(afn=True) if old.fastmath.afn else None
            result = b(op, *(self._widened(arg, source) for arg in args), flags=flags)
            return result if op in FLOAT_COMPARE else self._rounded(result, type)
        if op in ("fpext", "fptrunc"):
            return self._rounded(self._widened(args[0], source), type)
        if op in ("fptosi", "fptoui"):
            return b.convert(op, self._widened(args[0], source), type)
        if op in ("sitofp", "uitofp"):
            is_exact = source.bits <= 24 or not FORMATS[type.name].is_scale  # the others overflow before an f32 rounds
            wide = b.convert(op, args[0], F32) if is_exact else integer_to_odd(b, args[0], op == "sitofp")
            return self._rounded(wide, type)
        if op == "bitcast" and type.bits == source.bits == 6:
            return b.resize(args[0], self.type(type))
        if op == "reduce":
            wide = self._widened(args[0], type)
            return self._rounded(b.effect(op, wide.type, (wide,), old.attr), type)
        if op == "atomic" and (combiner := old.attribute(Update).combiner) != "exchange":

            def update(found: Value) -> Value:
                operands = [self._widened(each, type) for each in (found, args[1])]
                return self._rounded(compound.combine(b, combiner, *operands), type)

            return compound.update_atomically(b, args[0], update)
        return super().instruction(old, args)
