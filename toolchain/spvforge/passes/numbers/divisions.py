"""Keeps each divisor within the range in which Vulkan bounds the error of a division.

    fdiv %x, %y    becomes    %k: f32 = select (fogt (fabs %y), 2^126), 0.25, 1.0
                              fdiv (fmul %x, %k), (fmul %y, %k)

That range is 2^-126 to 2^126 in `f32`, and 2^-14 to 2^14 in `f16`. A GPU multiplies by the reciprocal, which past it is
subnormal or infinite, so that 1e38 / 2e38 can come out as 0. Both operands are scaled by one power of two, which rounds
the dividend only where the quotient is zero or infinite anyway. `arcp` and `afn` leave a division as it is.

Needs `half_floats`. The expansions of `math.vulkan` keep their own divisors in range.
"""

from spvforge.ir.floats import FRACTION_BITS, exponent_bias, float_value
from spvforge.ir.interface import Kernel
from spvforge.ir.modes import float_controls
from spvforge.ir.nodes import Function, Module, Value, all_functions, instructions_in, number
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import F16
from spvforge.passes.numbers.exact_floats import ExactFloats
from spvforge.passes.numbers.float_controls import for_each_set_of_controls


def _may_leave_range(value: Value) -> bool:
    if value.op != "fdiv" or value.fastmath.arcp or value.fastmath.afn:
        return False
    limit = 2.0 ** (exponent_bias(value.type) - 1)
    x, y = (abs(float_value(arg.literal, arg.type)) if arg.op == "const" else None for arg in value.args)
    return x != 0 and y != 0 and (y is None or not 1 / limit <= y <= limit)  # `exact_floats` takes the zeros


class _Divisions(Rewriter):
    def __init__(self, module: Module, kernel: Kernel | None) -> None:
        super().__init__(module)
        self.kernel = kernel

    def applies(self, function: Function) -> bool:
        return "fdiv" in function.ops and any(map(_may_leave_range, instructions_in(function.block)))

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if not _may_leave_range(old):
            return super().instruction(old, args)
        b, type = self.b, old.type
        limit, size = 2.0 ** (exponent_bias(type) - 1), b("fabs", args[1])
        factor = b.select(b("fogt", size, limit), number(type, 0.25), 1)
        if type is F16 or "DenormPreserve" in float_controls(self.kernel, self.target, type.bits):
            factor = b.select(b("folt", size, 1 / limit), 2.0 ** FRACTION_BITS[type], factor)
        return b("fdiv", *(b("fmul", arg, factor) for arg in args), flags=old.fastmath)


def within_range(module: Module) -> Module:
    if module.target.api != "vulkan" or not any("fdiv" in function.ops for function in all_functions(module)):
        return module
    # Scaling would hide an operand that comes out as a constant zero.
    return for_each_set_of_controls(ExactFloats(module).run(), _Divisions)
