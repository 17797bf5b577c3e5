"""Converts between `f32` and the bits of a float of 8, 6 or 4 bits, which are the low ones of an `i32`.

Rounding is done on integers, so it is the same on a device that flushes subnormals.
"""

from spvforge.float_formats import FORMATS, Format, Specials
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import F32, I32, Type

NEAREST_EVEN = "to_nearest_even"
SCALE_ARITHMETIC = frozenset({"fadd", "fsub", "fmul", "fdiv"})

_FRACTION, _BIAS = 23, 127  # of an f32
_INFINITY, _NAN = 0x7F800000, 0x7FC00000
_LEAST_NORMAL = 1 << _FRACTION
_LONGEST_SHIFT = _FRACTION + 3  # leaves less than half of the last place


def widen(b: Builder, word: Value, format: Format) -> Value:
    """The `f32` that has exactly the value of these bits."""
    if format.is_scale:
        bits = b("umax", b("shl", word, _FRACTION), _LEAST_NORMAL >> 1)
        return b.convert("bitcast", b.select(b("eq", word, format.nan), _NAN, bits), F32)
    size = b("and", word, format.sign - 1)
    normal = b("add", b("shl", size, _FRACTION - format.fraction_bits), _BIAS - format.bias << _FRACTION)
    subnormal = b.bits(b("fmul", b.convert("sitofp", size, F32), format.value(1)))
    bits = b.select(b("ult", size, format.least_normal), subnormal, normal)
    if format.specials is Specials.SIGN_IS_NAN:
        bits = b.select(b("eq", word, format.nan), _NAN, bits)
    elif format.specials is not Specials.NONE:
        bits = b.select(b("ugt", size, format.largest), _NAN, bits)
    if format.specials is Specials.IEEE:
        bits = b.select(b("eq", size, format.overflow), _INFINITY, bits)
    return b.convert("bitcast", b("or", bits, b("shl", b("and", word, format.sign), 32 - format.bits)), F32)


def narrow(b: Builder, value: Value, format: Format, mode: str = NEAREST_EVEN) -> Value:
    """Rounds an `f32` to the bits of a small float. `mode` is MLIR's name of a rounding mode.

    `Format.nearest` says what becomes of numbers that do not fit.
    """
    word = b.bits(value)
    magnitude, is_negative = b("and", word, 0x7FFFFFFF), b("slt", word, 0)
    if format.is_scale:
        # The lowest power is a subnormal f32, which is normalised here as if the exponent's field 0 were like the rest.
        normalised = b("smax", b("sub", b("shl", magnitude, 1), _LEAST_NORMAL), 0)
        magnitude = b.select(b("ult", magnitude, _LEAST_NORMAL), normalised, magnitude)
        mode = "to_nearest_away" if mode == NEAREST_EVEN else mode  # every significand is odd
        size = _shift_and_round(b, magnitude, constant(word.type, _FRACTION), is_negative, mode)
        return b.select(b("ugt", word, 0x80000000), format.nan, b("umin", size, format.nan))
    lowest = _BIAS + 1 - format.bias  # the f32's exponent field for the least normal number
    field = b("umin", b("umax", b("lshr", magnitude, _FRACTION), 1), lowest)
    significand = b("sub", magnitude, b("shl", b("sub", field, 1), _FRACTION))
    shift = b("umin", b("sub", _FRACTION - format.fraction_bits + lowest, field), _LONGEST_SHIFT)
    size = b("umin", _shift_and_round(b, significand, shift, is_negative, mode), format.overflow)
    if not mode.startswith("to_nearest"):
        stays_finite = b("and", b.not_(_rounds_outwards(b, is_negative, mode)), b("ult", magnitude, _INFINITY))
        size = b.select(stays_finite, b("umin", size, format.largest), size)
    size = b.select(b("ugt", magnitude, _INFINITY), format.nan, size)
    sign = b("and", b("lshr", word, 32 - format.bits), format.sign)
    if format.specials is Specials.SIGN_IS_NAN:
        return b.select(b("eq", size, 0), 0, b("or", size, sign))
    return b("xor", size, sign)


def _rounds_outwards(b: Builder, is_negative: Value, mode: str) -> Value:
    """Whether a directed mode rounds a number of this sign away from zero."""
    by_mode = {"downward": is_negative, "upward": b.not_(is_negative), "toward_zero": constant(is_negative.type, 0)}
    return by_mode[mode]


def _shift_and_round(b: Builder, size: Value, shift: Value, is_negative: Value, mode: str) -> Value:
    half = b("shl", 1, b("sub", shift, 1))
    if mode == NEAREST_EVEN:
        increment = b("add", b("sub", half, 1), b("and", b("lshr", size, shift), 1))
    elif mode == "to_nearest_away":
        increment = half
    else:
        increment = b.select(_rounds_outwards(b, is_negative, mode), b("sub", b("shl", half, 1), 1), 0)
    return b("lshr", b("add", size, increment), shift)


def rounded(b: Builder, value: Value, type: Type, mode: str) -> Value:
    """An `f32` as a value of a small `type`."""
    return compound.from_low_bits(b, narrow(b, value, FORMATS[type.name], mode), type)


def scale_arithmetic(b: Builder, op: str, x: Value, y: Value, format: Format) -> Value:
    """Computes an op of SCALE_ARITHMETIC on the bits of two `f8E8M0FNU`. As an `f32`, the least may be flushed."""
    larger = b("umax", x, y)
    distance = b("sub", larger, b("umin", x, y))
    if op == "fmul":
        field = b("sub", b("add", x, y), format.bias)
    elif op == "fdiv":
        field = b("add", b("sub", x, y), format.bias)
    elif op == "fadd":  # a tie, which is at a distance of 1, rounds up
        field = b.select(b("ule", distance, 1), b("add", larger, 1), larger)
    else:
        field = b.select(b("eq", distance, 0), 0, b.select(b("eq", distance, 1), y, x))
        field = b.select(b("ult", x, y), format.nan, field)
    return b.select(b("eq", larger, format.nan), format.nan, b("smin", b("smax", field, 0), format.nan))


def times_scale(b: Builder, value: Value, scale: Value, inverse: bool = False) -> Value:
    """The product of an `f32` and an `f8E8M0FNU`, or their quotient. No factor is subnormal, so none is flushed."""
    format, field = FORMATS[scale.type.name], b.resize(b.bits(scale), I32)
    if inverse:
        field = b("and", b("sub", format.largest, field), format.nan)  # NaN stays as it is
    halved = b.select(b("eq", field, 0), b("fmul", value, 0.5), value)
    return b("fmul", halved, widen(b, b("umax", field, 1), format))
