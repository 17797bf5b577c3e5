"""Converts between an `f32` and the bits of an `f64`, with integer ops on 32 bits. So a device needs no Float64."""

from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value
from spvforge.ir.types import F32, I32, I64

_REBIAS = 1023 - 127
_SIGN = 1 << 31
_INFINITY = 0xFF << 23
_WIDE_INFINITY = 0x7FF << 20  # in the high word


def narrowed(b: Builder, bits: Value) -> Value:
    """The nearest `f32`, with ties to even. A NaN becomes quiet."""
    low, high = b.resize(bits, I32), b.resize(b("lshr", bits, 32), I32)
    magnitude = b("and", high, _SIGN - 1)
    exponent = b("sub", b("lshr", magnitude, 20), _REBIAS)
    # The leading 1, the 23 bits that stay, and 7 to round by. The last also stands for all below it.
    significand = b("or", b("or", b("shl", b("and", high, (1 << 20) - 1), 10), b("lshr", low, 22)), 1 << 30)
    significand = b("or", significand, b.resize(b("ne", b("shl", low, 10), 0), I32))
    normal = b("smax", exponent, 1)
    dropped = b("add", b("sub", normal, exponent), 7)
    shift = b("umin", dropped, 31)
    almost_half = b("sub", b("shl", 1, b("sub", shift, 1)), 1)
    is_odd = b("and", b("lshr", significand, shift), 1)
    rounded = b("lshr", b("add", significand, b("add", almost_half, is_odd)), shift)
    result = b("add", b("shl", b("sub", normal, 1), 23), rounded)  # a carry rightly reaches the exponent
    result = b.select(b("ugt", dropped, 31), 0, b.select(b("sge", exponent, 0xFF), _INFINITY, result))
    is_nan = b("ugt", b("or", magnitude, b.resize(b("ne", low, 0), I32)), _WIDE_INFINITY)
    result = b.select(is_nan, b("or", b("lshr", significand, 7), _INFINITY | 1 << 22), result)
    return b.convert("bitcast", b("or", result, b("and", high, _SIGN)), F32)


def widened(b: Builder, value: Value) -> Value:
    """The bits of the same number as an `f64`."""
    bits = b.bits(value)
    magnitude = b("and", bits, _SIGN - 1)
    shift = b("smax", b("sub", b("ctlz", magnitude), 8), 0)  # makes a subnormal number normal
    normal = b("shl", magnitude, shift)
    high = b("add", b("lshr", normal, 3), b("shl", b("sub", _REBIAS, shift), 20))
    high = b.select(b("uge", magnitude, _INFINITY), b("or", high, _WIDE_INFINITY), high)
    high = b("or", b.select(b("eq", magnitude, 0), 0, high), b("and", bits, _SIGN))
    return b("or", b("shl", b.resize(high, I64), 32), b.resize(b("shl", normal, 29), I64))
