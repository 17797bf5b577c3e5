"""Conversions between Python's floats and the bits of the IR's float types."""

import math
import struct

from spvforge.float_formats import FORMATS
from spvforge.ir.types import BF16, F16, F32, F64, Type

FRACTION_BITS = {F16: 10, BF16: 7, F32: 23, F64: 52}
_CODES = {F16: "<e", F32: "<f", F64: "<d"}


def exponent_bias(type: Type) -> int:
    """What is added to an exponent to make its field. It equals the type's highest exponent."""
    return (1 << type.bits - FRACTION_BITS[type] - 2) - 1


def infinity_bits(type: Type) -> int:
    return (1 << type.bits - 1) - (1 << FRACTION_BITS[type])


def float_bits(number: float, type: Type) -> int:
    """`number`, rounded once to the nearest value of `type`, ties to even."""
    if type.bits <= 8:
        return FORMATS[type.name].nearest(number)
    if type is BF16:
        if math.isfinite(number) and number:
            quantum = 2.0 ** (max(math.frexp(number)[1], -125) - 8)
            number = math.copysign(round(number / quantum) * quantum, number)
        return float_bits(number, F32) >> 16
    try:
        return int.from_bytes(struct.pack(_CODES[type], number), "little")
    except OverflowError:
        sign = 1 << type.bits - 1 if number < 0 else 0
        return sign | infinity_bits(type)


def float_value(bits: int, type: Type) -> float:
    if type.bits <= 8:
        return FORMATS[type.name].value(bits)
    if type is BF16:
        return float_value(bits << 16, F32)
    return float(struct.unpack(_CODES[type], bits.to_bytes(type.bits // 8, "little"))[0])
