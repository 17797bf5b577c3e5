"""Rewrites the float arithmetic that Vulkan lets a driver simplify to a value that MLIR does not allow.

    fsub %x, %x    becomes    0.0 if the bits of %x are those of a finite number, and else NaN

Without SignedZeroInfNanPreserve a driver may take `x * 0` for 0, `x - x` for 0, `x + 0` for x and `x / 0` for
anything, and Mesa does. It also takes a sum with a constant infinity for impossible. Each is worked out here from the
operand's bits. A driver may also round twice from `f64` to `f16`.
"""

from spvforge.ir.floats import infinity_bits
from spvforge.ir.nodes import Function, Value, instructions_in
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import F16, F64
from spvforge.passes.numbers.half_floats import round_to_odd

_ARITHMETIC = frozenset({"fadd", "fsub", "fmul", "fdiv"})


def _is_zero(value: Value) -> bool:
    return value.op == "const" and value.literal in (0, 1 << value.type.bits - 1)


def _is_infinite(value: Value) -> bool:
    return value.op == "const" and value.literal & ~(1 << value.type.bits - 1) == infinity_bits(value.type)


def _is_at_risk(op: str, args: tuple[Value, ...]) -> bool:
    x, y = args
    return _is_zero(x) or _is_zero(y) or _is_infinite(x) or _is_infinite(y) or (x is y and op == "fsub")


class ExactFloats(Rewriter):
    def applies(self, function: Function) -> bool:
        if self.target.api != "vulkan":
            return False
        if "fptrunc" in function.ops and {F16, F64} <= function.types:
            return True
        values = instructions_in(function.block)
        return any(_is_at_risk(value.op, value.args) for value in values if value.op in _ARITHMETIC)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        if old.op == "fptrunc" and (old.args[0].type, old.type) == (F64, F16):
            return b.convert("fptrunc", round_to_odd(b, args[0]), F16, old.fastmath)
        if old.op in _ARITHMETIC and any(map(_is_infinite, args)):
            return b.convert("bitcast", self._with_infinity(old.op, *args), old.type)
        adds_zero = old.op in ("fadd", "fsub") and args[0] is not args[1]
        relaxed = old.fastmath.nsz and (old.fastmath.nnan or adds_zero)
        if old.op not in _ARITHMETIC or relaxed or not _is_at_risk(old.op, args):
            return super().instruction(old, args)
        sign, infinity = 1 << old.type.bits - 1, infinity_bits(old.type)
        nan, (x, y) = infinity | infinity >> 1, map(b.bits, args)
        size = b("and", y if _is_zero(args[0]) else x, sign - 1)  # of the operand that is not zero
        if old.op in ("fmul", "fdiv"):
            defined = b("ult", size, infinity) if old.op == "fmul" else b("ult", b("sub", size, 1), infinity)
            magnitude = infinity if old.op == "fdiv" and _is_zero(args[1]) else 0
            result = b.select(defined, b("or", b("and", b("xor", x, y), sign), magnitude), nan)
        elif old.op == "fsub" and args[0] is args[1]:
            result = b.select(b("ult", size, infinity), b("and", x, 0), nan)
        else:
            y = b("xor", y, sign) if old.op == "fsub" else y
            result = b.select(b("eq", size, 0), b("and", x, y), y if _is_zero(args[0]) else x)
        return b.convert("bitcast", result, old.type)

    def _with_infinity(self, op: str, first: Value, second: Value) -> Value:
        """The result's bits."""
        b, sign, infinity = self.b, 1 << first.type.bits - 1, infinity_bits(first.type)
        x, y = b.bits(first), b("xor", b.bits(second), sign if op == "fsub" else 0)
        infinite, other = (x, y) if _is_infinite(first) else (y, x)
        size, nan = b("and", other, sign - 1), infinity | infinity >> 1
        if op in ("fadd", "fsub"):
            return b.select(b("or", b("ult", size, infinity), b("eq", x, y)), infinite, nan)
        defined = b("ult", b("sub", size, 1) if op == "fmul" else size, infinity)
        magnitude = infinity if op == "fmul" or _is_infinite(first) else 0
        return b.select(defined, b("or", b("and", b("xor", x, y), sign), magnitude), nan)
