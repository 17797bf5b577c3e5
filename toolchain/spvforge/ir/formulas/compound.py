"""Operations that take several instructions on every target, built so that they keep MLIR's meaning at the edges."""

import math
from collections.abc import Callable

from spvforge.diagnostics import SourceError
from spvforge.float_formats import FORMATS
from spvforge.ir.attributes import FastMath
from spvforge.ir.builder import Builder, Values
from spvforge.ir.floats import FRACTION_BITS, infinity_bits
from spvforge.ir.nodes import Value, constant, number, signed
from spvforge.ir.types import F32, SMALL_FLOATS, Type, integer, scalar_of


def _log2(value: Value) -> int | None:
    """The exponent of a constant that is a positive power of two, or else None."""
    is_power = value.op == "const" and signed(value) > 0 and value.literal.bit_count() == 1
    return value.literal.bit_length() - 1 if is_power else None


def _rest(b: Builder, x: Value, y: Value) -> Value:
    """The signed remainder, as `x - x / y * y`, because Vulkan leaves OpSRem undefined for negative operands.

    LLVM makes one instruction of this again.
    """
    return b("sub", x, b("mul", b("sdiv", x, y), y))


def remainder(b: Builder, x: Value, y: Value) -> Value:
    """The signed remainder. The lowest integer leaves 0 when divided by -1, where a CPU would trap."""
    return _rest(b, x, b.select(b("eq", y, -1), 1, y))


def _divide_and_round(b: Builder, x: Value, y: Value, upward: bool) -> Value:
    """Divides toward zero, and then steps by one if that has rounded the wrong way."""
    quotient, rest = b("sdiv", x, y), _rest(b, x, y)
    is_inexact = b("ne", rest, 0)
    went_wrong_way = b("sge" if upward else "slt", b("xor", rest, y), 0)  # the sign of the exact quotient tells
    return b("add" if upward else "sub", quotient, b.resize(b("and", is_inexact, went_wrong_way), x.type))


def floor_divide(b: Builder, x: Value, y: Value) -> Value:
    shift = _log2(y)
    return _divide_and_round(b, x, y, upward=False) if shift is None else b("ashr", x, shift)


def ceil_divide(b: Builder, x: Value, y: Value) -> Value:
    return _divide_and_round(b, x, y, upward=True)


def ceil_divide_unsigned(b: Builder, x: Value, y: Value) -> Value:
    return b.select(b("eq", x, 0), x, b("add", b("udiv", b("sub", x, 1), y), 1))


def modulo(b: Builder, x: Value, y: Value) -> Value:
    """The remainder that is never negative, for a positive `y`."""
    if _log2(y) is not None:
        return b("and", x, y.literal - 1)
    rest = _rest(b, x, y)
    return b.select(b("slt", rest, 0), b("add", rest, y), rest)


def count_trailing_zeros(b: Builder, x: Value) -> Value:
    """The zeros below the lowest set bit, or the width if `x` is zero."""
    return b("ctpop", b("and", b.not_(x), b("sub", x, 1)))


def choose(b: Builder, index: Value, choices: Values) -> Value:
    """`choices[index]`, or the first of them if the index is out of range."""
    chosen = choices[0]
    for position, other in enumerate(choices[1:], 1):
        chosen = b.select(b("eq", index, position), other, chosen)
    return chosen


def from_low_bits(b: Builder, word: Value, type: Type) -> Value:
    """The scalar of `type` that has the low bits of an integer."""
    return b.convert("bitcast", b.resize(word, integer(type.bits)), type)


def _as_ieee(b: Builder, x: Value) -> Value:
    """A small float may lack a sign bit or an infinity, so it becomes an `f32`."""
    return b.convert("fpext", x, F32) if scalar_of(x.type) in SMALL_FLOATS else x


def sign_bit(b: Builder, x: Value) -> Value:
    return b("slt", b.bits(_as_ieee(b, x)), 0)


def is_infinite(b: Builder, x: Value) -> Value:
    return b("foeq", b("fabs", _as_ieee(b, x)), math.inf)


def is_finite(b: Builder, x: Value) -> Value:
    return b("folt", b("fabs", _as_ieee(b, x)), math.inf)


def is_normal(b: Builder, x: Value) -> Value:
    if format := FORMATS.get(scalar_of(x.type).name):
        return b("and", b("uge", b("and", b.bits(x), ~format.sign), format.least_normal), is_finite(b, x))
    smallest = constant(x.type, 1 << FRACTION_BITS[x.type])
    if x.type.bits == 64:  # the bound is 0 once it is demoted, so it must not be included
        return b("and", b("fogt", b("fabs", x), constant(x.type, smallest.literal - 1)), is_finite(b, x))
    return b("and", b("foge", b("fabs", x), smallest), is_finite(b, x))


def absolute(b: Builder, x: Value) -> Value:
    return b("smax", x, b("sub", 0, x))


def convert_float(b: Builder, x: Value, type: Type, flags: FastMath | None = None) -> Value:
    """Converts between any two float types. Between two of one width, it goes through `f32`."""
    if x.type.bits == type.bits and x.type is not type:
        x = b.convert("fpext", x, F32)
    return b.convert("fpext" if x.type.bits < type.bits else "fptrunc", x, type, flags)


def flush_subnormal(b: Builder, x: Value) -> Value:
    """A zero with the sign of `x`, if that is subnormal."""
    if scalar_of(x.type) in SMALL_FLOATS:
        return b.select(b("and", is_finite(b, x), b.not_(is_normal(b, x))), copy_sign(b, number(x.type, 0), x), x)
    bits = b.bits(x)
    is_small = b("eq", b("and", bits, infinity_bits(x.type)), 0)
    return b.convert("bitcast", b.select(is_small, b("and", bits, 1 << x.type.bits - 1), bits), x.type)


def copy_sign(b: Builder, magnitude: Value, sign: Value) -> Value:
    if scalar_of(sign.type) in SMALL_FLOATS:
        return b.select(sign_bit(b, sign), b("fneg", b("fabs", magnitude)), b("fabs", magnitude))
    mask = 1 << magnitude.type.bits - 1
    bits = b("or", b("and", b.bits(magnitude), mask - 1), b("and", b.bits(sign), mask))
    return b.convert("bitcast", bits, magnitude.type)


def minimum(b: Builder, x: Value, y: Value) -> Value:
    """The lesser float, or NaN if either is. -0 is below +0."""
    first = b.select(sign_bit(b, x), b("fole", x, y), b("folt", x, y))
    return b.select(b("or", first, b("isnan", x)), x, y)


def maximum(b: Builder, x: Value, y: Value) -> Value:
    first = b.select(sign_bit(b, x), b("fogt", x, y), b("foge", x, y))
    return b.select(b("or", first, b("isnan", x)), x, y)


def minnum(b: Builder, x: Value, y: Value) -> Value:
    """The lesser float, or the other one if either is NaN. Of -0 and +0, MLIR allows either."""
    return b.select(b("or", b("folt", x, y), b("isnan", y)), x, y)


def maxnum(b: Builder, x: Value, y: Value) -> Value:
    return b.select(b("or", b("fogt", x, y), b("isnan", y)), x, y)


def minimumnum(b: Builder, x: Value, y: Value) -> Value:
    """The lesser float, or the other one if either is NaN. -0 is below +0."""
    first = b.select(sign_bit(b, x), b("fole", x, y), b("folt", x, y))
    return b.select(b("or", first, b("isnan", y)), x, y)


def maximumnum(b: Builder, x: Value, y: Value) -> Value:
    first = b.select(sign_bit(b, x), b("fogt", x, y), b("foge", x, y))
    return b.select(b("or", first, b("isnan", y)), x, y)


def retype(b: Builder, value: Value, type: Type, convert: Callable[[Value, Type], Value]) -> Value:
    """`value` as a `type` of the same shape, with `convert` applied to each scalar that differs."""
    if value.type is type or type.kind == "pointer":
        return value
    if type.bits:
        return convert(value, type)
    return b.construct(type, [retype(b, b.extract(value, i), type.part(i), convert) for i in range(type.count)])


_FLOAT_CHOICES = {choose.__name__: choose for choose in (minimum, maximum, minnum, maxnum, minimumnum, maximumnum)}


def combine(b: Builder, reduction: str, x: Value, y: Value) -> Value:
    """One step of a reduction or atomic update. `reduction` is in ops.REDUCTIONS, or is "exchange"."""
    if reduction in _FLOAT_CHOICES:
        return _FLOAT_CHOICES[reduction](b, x, y)
    return y if reduction == "exchange" else b(reduction, x, y)


def identity(reduction: str, type: Type) -> Value:
    """The value that `combine` leaves all others unchanged with."""
    sign = 1 << type.bits - 1
    values = {
        "add": 0, "or": 0, "xor": 0, "umax": 0, "mul": 1, "and": -1, "umin": -1, "smin": sign - 1, "smax": sign,
        "fadd": -0.0, "fmul": 1.0, "minimum": math.inf, "maximum": -math.inf, "minnum": math.nan, "maxnum": math.nan,
        "minimumnum": math.nan, "maximumnum": math.nan,
    }  # fmt: skip
    value, format = values[reduction], FORMATS.get(type.name)
    if format and format.is_scale and reduction == "fadd":
        raise SourceError(f"{type} has no zero to start a sum from; add in a wider type")
    if format and not math.isfinite(value) and not format.has(value):  # the end of the range stands for it
        lowest = format.sign | format.largest if format.sign else 0
        return constant(type, format.largest if reduction.startswith("min") else lowest)
    return number(type, value)


def update_atomically(b: Builder, pointer: Value, update: Callable[[Value], Value]) -> Value:
    """Replaces what is at `pointer` by `update` of it. Gives the value that was replaced."""
    type = pointer.type.element

    def attempt(params: Values) -> tuple[Value, Values]:
        at = b.at
        new = update(params[0])
        b.at = at
        found = b.effect("cmpxchg", type, (pointer, params[0], new))
        return b("ne", b.bits(found), b.bits(params[0])), [found]

    return b.loop([b.effect("atomic_load", type, (pointer,))], attempt, lambda _, found: found)[0]
