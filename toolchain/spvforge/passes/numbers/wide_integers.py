"""Emulates `i64` where the target lacks Int64, as a vector of two words, which has the same bytes in memory.

    %z: i64 = add %x, %y    becomes    %low: i32 = add %x.low, %y.low
                                       %high: i32 = add (add %x.high, %y.high), (zext (ult %low, %x.low))
                                       %z: <2 x i32> = construct %low, %high

Needs `narrow_integers`, which leaves no width between 32 and 64. Afterwards there is no `i64`.
"""

from functools import cached_property, partial

from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.builder import Values
from spvforge.ir.formulas import word_pairs as pairs
from spvforge.ir.formulas.word_pairs import Pair
from spvforge.ir.nodes import Function, Nest, Value, aggregate, constant
from spvforge.ir.ops import ATOMIC, INT_COMPARE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32, I64, Type

_WORDS = types.vector(I32, 2)
_CHOOSE_FIRST_IF = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}
_NEEDS_INT64 = {
    **dict.fromkeys(ATOMIC, "a 64-bit atomic needs the capabilities Int64 and Int64Atomics"),
    "builtin": "OpenCL's ids have 64 bits, so they need the capability Int64",
    "reduce": "reducing 64 bits over a subgroup needs the capability Int64",
    "printf": "printing a 64-bit integer needs the capability Int64",
    "spec": "a 64-bit specialisation constant needs the capability Int64",
}


class WideIntegers(Rewriter):
    def applies(self, function: Function) -> bool:
        return I64 in function.scalars and not self.target.allows("Int64")

    def scalar_type(self, type: Type) -> Type:
        return _WORDS if type is I64 else type

    def unplaced(self, old: Value) -> Value:
        if old.type is I64 and old.op == "spec":
            raise SourceError(_NEEDS_INT64["spec"])
        if old.type is I64 and old.op == "const":
            return aggregate(_WORDS, [constant(I32, old.literal), constant(I32, old.literal >> 32)])
        return super().unplaced(old)

    @cached_property
    def _division(self) -> Function:
        return pairs.division()

    def _pair(self, value: Value) -> Pair:
        return Pair(self.b.extract(value, 0), self.b.extract(value, 1))

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op != "switch" or old.args[0].type is not I64:
            return super().nest(old, args)
        position = constant(I32, 0)
        for i, case in enumerate(old.cases, 1):
            equal = pairs.compare(self.b, "eq", self._pair(args[0]), self._pair(self.value(constant(I64, case))))
            position = self.b.select(equal, i, position)
        return self.b.switch(position, range(1, len(old.blocks)), [partial(self.inline, block) for block in old.blocks])

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.type is not I64 and all(arg.type is not I64 for arg in old.args):
            return super().instruction(old, args)
        if old.op in _NEEDS_INT64:
            raise SourceError(_NEEDS_INT64[old.op])
        if old.op == "access":  # no buffer has 2^31 elements where addresses have 32 bits
            if self.target.api == "opencl" and any(arg.type is I64 and arg.op != "const" for arg in old.args):
                raise SourceError("a 64-bit index needs the capability Int64; add it, or pass --index-bits 32")
            return self.b.access(*(self._pair(arg).low if arg.type is _WORDS else arg for arg in args))
        if old.op in ("load", "store", "construct", "extract", "bitcast"):
            return super().instruction(old, args)
        wide = [self._pair(new) for new, arg in zip(args, old.args) if arg.type is I64]
        result = self._binary(old.op, *wide) if len(wide) == len(args) == 2 else self._other(old, args, wide)
        return self.b.construct(_WORDS, result) if isinstance(result, Pair) else result

    def _divide(self, x: Pair, y: Pair) -> Pair:
        return Pair(*self.b.call(self._division, [*x, *y]))

    def _binary(self, op: str, x: Pair, y: Pair) -> Pair | Value:
        b = self.b
        if op in INT_COMPARE:
            return pairs.compare(b, op, x, y)
        if op in _CHOOSE_FIRST_IF:
            return pairs.select(b, pairs.compare(b, _CHOOSE_FIRST_IF[op], x, y), x, y)
        match op:
            case "and" | "or" | "xor":
                return Pair(b(op, x.low, y.low), b(op, x.high, y.high))
            case "shl" | "lshr" | "ashr":
                return pairs.shift(b, op, x, y.low)
            case "smulhi" | "umulhi":
                return pairs.multiply_high(b, x, y, op == "smulhi")
            case "udiv":
                return self._divide(x, y)
            case "urem":
                return pairs.subtract(b, x, pairs.multiply(b, self._divide(x, y), y))
            case "sdiv":
                quotient = self._divide(pairs.magnitude(b, x), pairs.magnitude(b, y))
                return pairs.negate_if(b, b("slt", b("xor", x.high, y.high), 0), quotient)
        return {"add": pairs.add, "sub": pairs.subtract, "mul": pairs.multiply}[op](b, x, y)

    def _other(self, old: Value, args: tuple[Value, ...], wide: list[Pair]) -> Pair | Value:
        b = self.b
        match old.op:
            case "select":
                return pairs.select(b, args[0], *wide)
            case "zext" | "sext":
                low = b.resize(args[0], I32, old.op == "sext")
                return Pair(low, b("ashr", low, 31)) if old.op == "sext" else pairs.widen(low)
            case "trunc":
                return b.resize(wide[0].low, old.type)
            case "ctpop" | "ctlz":
                return pairs.widen(pairs.count_bits(b, old.op, wide[0]))
            case "uitofp":
                return pairs.to_float(b, wide[0], old.type)
            case "sitofp":
                size = pairs.to_float(b, pairs.magnitude(b, wide[0]), old.type)
                return b.select(pairs.is_negative(b, wide[0]), b("fneg", size), size)
            case "fptoui" | "fptosi":
                return pairs.negate_if(b, b("folt", args[0], 0), pairs.from_float(b, b("fabs", args[0])))
        assert old.op == "shuffle", old.op
        return Pair(*(b.effect("shuffle", I32, (word, args[1])) for word in wide[0]))
