"""Works out the float ops on constants whose results IEEE 754 defines, rounded once to nearest, ties to even.

It never calls libm's approximations, so every machine gives the same bits.
"""

import math
import operator
from collections.abc import Callable, Sequence

from spvforge.ir.floats import FRACTION_BITS, exponent_bias, float_value, infinity_bits
from spvforge.ir.nodes import Value, constant, number, signed
from spvforge.ir.ops import FLOAT_COMPARE
from spvforge.ir.types import BOOL, Type


def _divide(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(math.inf, y)


def _square_root(x: float) -> float:
    return math.nan if x < 0 else math.sqrt(x)


def _whole(to_integer: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(to_integer(x), x) if math.isfinite(x) else x


def _round_away(x: float) -> int:
    fraction, whole = math.modf(abs(x))
    return int(whole) + 1 if fraction >= 0.5 else int(whole)


# In doubles, which have over twice the precision of the other types, so that rounding again changes nothing.
_ARITHMETIC: dict[str, Callable[..., float]] = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": _divide,
    "frem": lambda x, y: math.fmod(x, y) if y and math.isfinite(x) else math.nan,
    "sqrt": _square_root,
    "rsqrt": lambda x: _divide(1.0, _square_root(x)),
    "floor": _whole(math.floor),
    "ceil": _whole(math.ceil),
    "ftrunc": _whole(math.trunc),
    "roundeven": _whole(round),
    "round": _whole(_round_away),
    "fpext": float,
    "fptrunc": float,
}


def fold_float(op: str, type: Type, args: Sequence[Value]) -> Value | None:
    """Folds a float op whose operands are all constants. None for another op, or if the result is undefined."""
    if op in ("sitofp", "uitofp"):
        return _nearest(type, signed(args[0]) if op == "sitofp" else args[0].literal, 1)
    if any(arg.type.kind != "float" for arg in args):
        return None
    if op in ("fneg", "fabs"):
        sign = 1 << type.bits - 1
        return constant(type, args[0].literal ^ sign if op == "fneg" else args[0].literal & ~sign)
    numbers = [float_value(arg.literal, arg.type) for arg in args]
    if op in FLOAT_COMPARE:
        return constant(BOOL, _compare(op, numbers))
    if op in ("fptosi", "fptoui"):
        lowest = -(1 << type.bits - 1) if op == "fptosi" else 0
        fits = lowest - 1 < numbers[0] < lowest + (1 << type.bits)
        return constant(type, int(numbers[0])) if fits else None
    if op == "fma":
        return _fused(type, *numbers)
    return _rounded(type, _ARITHMETIC[op](*numbers)) if op in _ARITHMETIC else None


def _compare(op: str, numbers: list[float]) -> bool:
    if any(map(math.isnan, numbers)):
        return op == "isnan" or op.startswith("fu")
    return op != "isnan" and getattr(operator, op[2:])(*numbers)


def _rounded(type: Type, value: float) -> Value:
    """`value` as a constant. Each NaN becomes the same quiet one, since CPUs differ in the NaN that they make."""
    if math.isnan(value):
        return constant(type, infinity_bits(type) | 1 << FRACTION_BITS[type] - 1)
    return number(type, value)


def _fused(type: Type, x: float, y: float, z: float) -> Value:
    if not (math.isfinite(x) and math.isfinite(y) and x and y):
        return _rounded(type, x * y + z)
    if not math.isfinite(z):
        return _rounded(type, z)
    (a, b), (c, d), (e, f) = (each.as_integer_ratio() for each in (x, y, z))
    return _nearest(type, a * c * f + e * b * d, b * d * f)


def _nearest(type: Type, numerator: int, power_of_two: int) -> Value:
    """The float that is nearest to their quotient."""
    if not numerator:
        return constant(type, 0)
    fraction_bits, lowest = FRACTION_BITS[type], 1 - exponent_bias(type)
    scale = power_of_two.bit_length() - 1
    exponent = max(numerator.bit_length() - 1 - scale, lowest)
    unit = 1 << exponent - lowest + scale  # the last place, scaled like the dividend below
    significand, rest = divmod(abs(numerator) << fraction_bits - lowest, unit)
    if 2 * rest > unit or (2 * rest == unit and significand % 2 == 1):  # a tie goes to even
        significand += 1
    bits = min(((exponent - lowest) << fraction_bits) + significand, infinity_bits(type))
    sign = 1 << type.bits - 1 if numerator < 0 else 0
    return constant(type, sign | bits)
